"""Whole predistorters under Verilator, against the PyTorch reference."""

import pytest

from rtl.dpd.spec import PAPER_FEATURES
from rtl.spec import CoreShape
from sim import core
from sim.dpd import reference
from soc.verilog import emit_core
from tests.helpers_dpd import CODED, GAINS, TABLES, random_parameters, random_words, small_spec
from tests.helpers_rtl import assert_same_run

GRU = {"cell": "gru", "activation": "tanh", "features": PAPER_FEATURES, "hidden": 2}
EXACT = {"policy": "exact", "slots": None}
SERIAL = {"block": None, "warmup": 0}
NARROW = {"state_bits": 10, "weight_bits": 9, "weight_integer_bits": 3}
PLAIN = {"linear_taps": (), "gain_taps": (), "filter_delays": ()}
VALUES = {"policy": "coded-values", "step_bits": 5}
EVERY_TAP = {"linear_taps": (1,), "magnitude_taps": (2, 0), "filter_delays": (9, 1)}
CORES = {
    "janet, budget, 3 lanes": (small_spec(), CoreShape(lanes=3)),
    "janet, exact, narrow": (small_spec(**EXACT, **NARROW, gain_taps=(0, -1)), CoreShape(slots=2)),
    "gru, exact, 2 lanes": (small_spec(**GRU, **EXACT, **PLAIN), CoreShape(lanes=2, slots=3)),
    "gru, budget, one bank": (small_spec(**GRU | {"hidden": 3}, slots=1), CoreShape(banks=1)),
    "coded, 2 lanes": (small_spec(**CODED), CoreShape(lanes=2)),
    "coded values, narrow, one bank": (
        small_spec(**CODED | NARROW | VALUES | EVERY_TAP),
        CoreShape(banks=1),
    ),
    "gains, exact": (small_spec(**GAINS, **EXACT, magnitude_taps=(-1,)), CoreShape(slots=3)),
    "tables": (small_spec(**TABLES), CoreShape()),
}


@pytest.mark.parametrize("spread", [0.5, 8])
@pytest.mark.parametrize(("spec", "shape"), CORES.values(), ids=CORES)
def test_the_rtl_equals_the_reference_under_stalls(spec, shape, spread):
    parameters, words = random_parameters(spec, spread=spread), random_words(spec, 100_000)
    run = core.run(spec, shape, parameters, words, stall=0.3)
    assert_same_run(run, reference.run(spec, parameters, words))


@pytest.mark.parametrize("changes", [{}, EXACT, CODED], ids=["budget", "exact", "coded"])
def test_serial_mode_equals_the_reference(changes):
    spec = small_spec(**SERIAL, **changes)
    parameters, words = random_parameters(spec), random_words(spec, 3000)
    run = core.run(spec, CoreShape(slots=2, banks=1), parameters, words, stall=0.3)
    assert_same_run(run, reference.run(spec, parameters, words))


@pytest.mark.parametrize("name", ["janet, budget, 3 lanes", "coded, 2 lanes"])
def test_each_bank_holds_a_whole_model(name):
    spec, shape = CORES[name]
    models, words = [random_parameters(spec, seed) for seed in (1, 2)], random_words(spec, 2000)
    compiled = core.CompiledCore(spec, shape)
    for bank, parameters in enumerate(models):
        compiled.load(parameters, bank)
    for bank, parameters in enumerate(models):
        compiled.restart()
        compiled.bench.bank = bank
        assert_same_run(compiled.process(words), reference.run(spec, parameters, words))


def test_skipped_columns_cost_no_cycles():
    spec, shape = CORES["janet, exact, narrow"]
    words = random_words(spec, 50_000)
    dense, sparse = (
        core.run(spec, shape, random_parameters(spec, threshold=threshold), words).counters
        for threshold in (0, 0.4)
    )
    assert sparse["skipped_hidden_columns"] > dense["skipped_hidden_columns"]
    assert dense["cycles"] > 1.5 * sparse["cycles"]


def test_tables_of_any_number_of_pieces_load_into_one_core():
    coarse, fine = (small_spec(**TABLES | {"table_pieces": n}) for n in (2, 7))
    assert coarse.parameter_count < fine.parameter_count
    assert emit_core(coarse, CoreShape()) == emit_core(fine, CoreShape())  # with its identity
