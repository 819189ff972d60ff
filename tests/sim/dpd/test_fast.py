import numpy as np
import pytest
import torch

from rtl.dpd.spec import PAPER_FEATURES
from sim.dpd import fast, reference
from sim.dpd.gradients import Gradients, signal_gradient
from sw.dpd.fit import respond
from tests.helpers_dpd import CODED, GAINS, TABLES, random_parameters, random_words, small_spec
from tests.helpers_rtl import assert_same_run

PAPER = {"cell": "gru", "activation": "tanh", "features": PAPER_FEATURES}
SPECS = {
    "janet": {},
    "groups of four": {"hidden": 7, "slots": 2, "gain_taps": (0, -2), "filter_delays": (1, 5)},
    "gru": PAPER | {"policy": "exact", "slots": None},
    "plain": PAPER | {"linear_taps": (), "gain_taps": (), "filter_delays": ()},
    "narrow": PAPER | {"state_bits": 9, "weight_bits": 10, "weight_integer_bits": 3},
    "serial": {"block": None, "warmup": 0, "cell": "gru"},
    "gains": GAINS,
    "magnitudes": GAINS | {"tables": (), "magnitude_taps": (0, -2)},
    "coded": CODED,
    "coded values": CODED | {"policy": "coded-values", "step_bits": 5},
    "coded, narrow": CODED | {"state_bits": 10, "weight_bits": 12, "activation": "tanh"},
    "tables": TABLES,
}


@pytest.mark.parametrize("spread", [0.5, 8])
@pytest.mark.parametrize("changes", SPECS.values(), ids=SPECS)
def test_the_compiled_evaluator_equals_the_reference(changes, spread):
    spec = small_spec(**changes)
    parameters = random_parameters(spec, spread=spread)
    words = random_words(spec, 100_000 if spec.block else 2000)
    assert_same_run(fast.run(spec, parameters, words), reference.run(spec, parameters, words))


def test_a_serial_stream_does_not_depend_on_chunking():
    spec = small_spec(block=None, warmup=0)
    parameters, words = random_parameters(spec), random_words(spec, 500)
    stream = fast.Stream(spec, parameters)
    parts = [stream.process(part).words for part in np.split(words, [0, 1, 2, 5, 300])]
    assert np.array_equal(np.concatenate(parts), fast.run(spec, parameters, words).words)


def test_the_limiter_leaves_a_signal_below_any_peak_alone():
    spec = small_spec()
    parameters, words = random_parameters(spec, spread=0.1), random_words(spec, 32)
    runs = (
        reference.run(spec, parameters | {"peak": np.int32([p])}, words)
        for p in range(32700, 32768)
    )
    assert len({run.words.tobytes() for run in runs}) == 1


def test_no_output_passes_the_peak():
    spec = small_spec()
    parameters = random_parameters(spec, spread=2) | {"peak": np.int32([12345])}
    run = fast.run(spec, parameters, random_words(spec, 50_000))
    assert 12340 < np.abs(spec.decode(run.words).astype(complex)).max() <= 12345
    assert run.counters["saturations"] > 1000


def test_a_magnitude_tap_gives_its_gain_times_the_magnitude():
    spec = small_spec(**SPECS["magnitudes"] | {"magnitude_taps": (-2,)})
    parameters = {name: 0 * it for name, it in random_parameters(spec).items()}
    parameters["gain"][2:, -1], parameters["peak"][:] = (
        [spec.weight.one // 2, 0],
        spec.state.highest,
    )
    x = 0.3 * np.random.default_rng(0).uniform(-1, 1, (500, 2)) @ [1, 1j]
    assert respond(spec, parameters, x)[2:] == pytest.approx(
        (0.5 + 0.5j) * np.abs(x[:-2]), abs=2e-4
    )


@pytest.mark.parametrize(
    "name", ["janet", "groups of four", "gru", "gains", "magnitudes", "coded", "tables"]
)
def test_gradients_equal_autograd_through_the_reference(name):
    spec = small_spec(**SPECS[name])
    parameters = random_parameters(spec, spread=0.3) | {"peak": np.int32([9000])}
    parameters["threshold"][: spec.feature_count] = 0
    rng = np.random.default_rng(1)
    angle = rng.uniform(0, 2 * np.pi, (23, 5))
    x = np.stack([np.cos(angle), np.sin(angle)], 1) * rng.uniform(0.1, 0.8, (23, 1, 5))
    d_y = rng.normal(size=x.shape).astype("f")
    network = fast.Network(spec, parameters)
    ours = Gradients(network, network.forward(x), d_y)

    module = reference.DeltaNetwork(spec, parameters)
    given = torch.tensor(x.transpose(0, 2, 1), requires_grad=True)
    (module(given)[0] * torch.tensor(d_y.transpose(0, 2, 1))).sum().backward()
    matrices = (module.weights[name] for name in spec.matrices)
    weights = np.concatenate([matrix.grad.ravel() for matrix in matrices if matrix.numel()])
    # The table's straight pieces have not quite the slope of tanh.
    assert np.linalg.norm(ours.weights.sum(1) - weights) < 0.02 * np.linalg.norm(weights)
    if not spec.tables:  # autograd finds no slope in an address
        wanted = given.grad.mT.numpy()
        assert np.linalg.norm(ours.input - wanted) < 0.02 * np.linalg.norm(wanted)


def test_an_unknown_signal_has_no_gradient():
    with pytest.raises(KeyError):
        signal_gradient("tan", np.ones((1, 2, 1), "f"), np.ones((1, 1, 1), "f"))
