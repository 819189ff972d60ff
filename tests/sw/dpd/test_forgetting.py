"""Tones find a state that outlasts the warm-up."""

from dataclasses import replace

import numpy as np
import pytest

from sim.dpd import fast
from sw import api
from sw.dpd import forgetting, optimiser
from sw.dpd.learner import random_start
from sw.dpd.metrics import decibels
from sw.dpd.recipes import RECIPES
from sw.dpd.training import require_improvement
from tests import helpers_levels as levels
from tests.helpers_bench import doherty, waveform

SPEC = RECIPES["dpd-realtime"].spec


def keeping(keep):
    """Each unit keeps this share of its state, and is otherwise drawn to the magnitude."""
    parameters = random_start(SPEC, np.random.default_rng(0))
    feature, one = parameters["feature"], SPEC.formats["feature"].one
    feature[:], parameters["hidden"][:] = 0, 0
    feature[: SPEC.hidden, -1] = round(4 * (keep - 0.5) * one)
    feature[SPEC.hidden :, SPEC.features.index(("magnitude", 1))] = one
    parameters["gain"][0, :-1] = 20
    return parameters


def tones():
    return forgetting.Tones(SPEC, waveform(4000), np.random.default_rng(0))


def pull_on_keep_biases(own, parameters):
    """[unit, suspect], after a sweep, beside windows whose gradients are all 1."""
    own.sweep(parameters)
    gradients = np.ones((SPEC.parameter_count, 32))
    own.pull(fast.Network(SPEC, parameters), gradients)
    assert np.abs(gradients - 1).max() <= forgetting.LARGEST + 1e-6 < optimiser.LARGEST_GRADIENT
    biases = gradients[SPEC.feature_count :: SPEC.feature_count + 1]
    return biases[: SPEC.hidden, : forgetting.SUSPECTS] - 1


def test_a_network_that_forgets_is_left_alone():
    assert not pull_on_keep_biases(tones(), keeping(0)).any()


def test_a_state_that_lingers_is_pulled_to_forget_and_harder_after_each_sweep():
    own = tones()
    first, _, third = (pull_on_keep_biases(own, keeping(0.93)).sum(1) for _ in range(3))
    assert first.min() > 0 and 1.2 * first.sum() < third.sum()


def test_a_latch_is_pulled_open_though_no_gradient_passes_it():
    parameters = keeping(0.93)
    parameters["feature"][0, -1] *= 2
    assert pull_on_keep_biases(tones(), parameters)[0].min() > 0


def test_no_pull_is_so_large_that_the_optimiser_drops_it():
    own, parameters = tones(), keeping(0.98)
    parameters["gain"][0, :-1] = 250
    pulls = [np.abs(pull_on_keep_biases(own, parameters)).max() for _ in range(9)]
    assert forgetting.LARGEST / 10 < pulls[-1] <= forgetting.LARGEST + 1e-6


def test_a_sweep_finds_the_spur_that_the_blocks_leave():
    model = replace(api.load("dpd-realtime"), spec=SPEC, parameters=keeping(0.93))
    model.parameters["feature"][SPEC.hidden :, -1] = 32  # so that no level is worse than another
    model.parameters["feature"][SPEC.hidden :, :-1] = 0
    peak = SPEC.sample.one / model.scaling.input_scale
    found = decibels(tones().sweep(model.parameters) ** 2)
    assert -55 < found == pytest.approx(levels.restart_spur_dbc(model, peak), abs=1)


@pytest.mark.parametrize(("spur", "warned"), [(-56, False), (-48.2, True)])
def test_a_spur_that_training_could_not_remove_is_named(spur, warned, caplog):
    model = api.load("dpd-realtime")
    require_improvement(replace(model, training=model.training | {"restart_spur_dbc": spur}))
    assert ("a spur of -48 dBc" in caplog.text) == warned


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_a_full_run_on_a_pa_with_slow_memory_leaves_no_spur(seed):
    """0.1.0's default reaches an ACLR of −64.4 dB here."""
    model = levels.trained_on(doherty, seed=seed)
    assert levels.restart_spur_dbc(model) <= -55
    assert levels.sweep(model, doherty)[0][0] <= -63.4
