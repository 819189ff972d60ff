"""The shipped predistorters on the Arena's test signal."""

from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pytest

from rtl.spec import CoreShape
from sim import core, steady
from sim.dpd import reference
from sw import api
from sw.building import hardware
from sw.dpd.metrics import MARGIN, decibels
from sw.dpd.recipes import RECIPES
from sw.running.assessment import assess
from tests.helpers_opendpd import arena_judge, opendpd_data
from tests.helpers_rtl import assert_same_run

every_model = pytest.mark.parametrize("name", RECIPES)


@cache
def evaluated(name, *, serial=False):
    opendpd_data()
    return assess(name, api.load(name), api.Source("arena"), api.Target(serial=serial)).evaluation


@every_model
def test_a_shipped_model_follows_its_recipe(name):
    model, recipe = api.load(name), RECIPES[name]
    spec, steps = recipe.spec, recipe.schedule.steps
    if name == "dpd-realtime":  # as the manual says
        spec, steps = replace(spec, table_pieces=4), 6 * steps
    assert (model.spec, model.shape) == (spec, recipe.shape)
    assert model.spec.identity == recipe.spec.identity
    recorded, wanted = model.training["schedule"], asdict(replace(recipe.schedule, steps=steps))
    assert wanted.pop("weights").items() <= recorded.pop("weights").items()
    assert recorded == wanted


@pytest.mark.parametrize(
    ("name", "aclr_db", "evm_db"),
    [
        ("dpd-realtime", -54.95, -52),
        ("dpd-tables", -51, -49.5),
        ("dpd-best", -57.2, -54.6),
        ("dpd-sparse", -54.7, -52.3),
        ("dpd-paper", -46, -40),
    ],
)
def test_opendpds_own_judge_finds_the_targets_met(name, aclr_db, evm_db):
    judge, result = arena_judge(), evaluated(name)
    drive = np.stack([result.predistorted.real, result.predistorted.imag], 1)
    ((*_, output),) = judge.outputs(drive)
    theirs = judge.metrics(output, "test")
    theirs["aclr_db"] = max(theirs["aclr_l_db"], theirs["aclr_r_db"])
    ours = {name: it for name, it in asdict(result.after).items() if name != "worst_channel_db"}
    assert ours == pytest.approx({name: theirs[name] for name in ours}, abs=0.05)
    assert theirs["aclr_db"] <= aclr_db and theirs["evm_db"] <= evm_db
    assert abs(theirs["power_error_db"]) <= 0.5
    assert np.abs(result.predistorted).max() <= judge.peak


def test_the_default_clears_every_channel_and_beats_the_tables():
    ours, tables = evaluated("dpd-realtime").after, evaluated("dpd-tables").after
    assert ours.worst_channel_db <= min(-54.95, tables.worst_channel_db - 3)


def test_sizes_and_shares_of_skipped_columns():
    assert RECIPES["dpd-paper"].spec.parameter_count == 1067
    assert RECIPES["dpd-best"].spec.parameter_count <= 1000
    assert evaluated("dpd-paper").activity["columns_skipped"] >= 0.45
    assert evaluated("dpd-sparse").activity["hidden_columns_skipped"] >= 0.5


@every_model
def test_blocks_cost_at_most_a_fifth_of_a_decibel(name):
    blocks, serial = evaluated(name).after, evaluated(name, serial=True).after
    assert blocks.aclr_db <= serial.aclr_db + 0.2
    assert blocks.evm_db <= serial.evm_db + 0.2


def folded_error(spec, result):
    """The PA's error, a row for each block."""
    error = result.ours.output - opendpd_data().gain * result.signal
    error = error[spec.block - spec.lookahead : -MARGIN]
    return error[: len(error) // spec.block * spec.block].reshape(-1, spec.block)


@every_model
def test_the_error_does_not_rise_at_the_start_of_a_block(name):
    spec = RECIPES[name].spec
    blocks, serial = (
        np.mean(np.abs(folded_error(spec, result)[:, :16]) ** 2)
        for result in (evaluated(name), evaluated(name, serial=True))
    )
    assert decibels(blocks / serial) <= 0.5


def spur_db(error):
    """How far the lines at multiples of fs / L stand above the bins around each, on average."""
    power = np.abs(np.fft.fft(error.ravel())) ** 2
    around = np.roll(power, 16).reshape(-1, len(error))[:, :33]
    rise = around[:, 16] / np.delete(around, 16, 1).mean(1)
    # The bin at 0 Hz holds the PA's own offset.
    return decibels(rise[1:].mean()), decibels(rise[1:].max())


@every_model
def test_block_restarts_leave_no_spur(name):
    """The largest of 255 bins of noise is about 8 dB above their mean."""
    mean_db, worst_db = spur_db(folded_error(RECIPES[name].spec, evaluated(name)))
    assert mean_db <= 1 and worst_db <= 10.5


def test_the_measure_of_spurs_finds_those_of_a_short_warm_up():
    model = api.load("dpd-paper")  # only a state that is added to the signal makes lines
    model = replace(model, spec=replace(model.spec, warmup=2))
    opendpd_data()
    result = assess("", model, api.Source("arena"), api.Target()).evaluation
    assert spur_db(folded_error(model.spec, result))[1] > 10.5


@pytest.mark.slow
@every_model
def test_the_rtl_equals_pytorch_on_the_whole_test_signal(name):
    model = api.load(name)
    words = model.encode(opendpd_data().test.signal)
    actual = core.run(model.spec, model.shape, model.parameters, words, stall=0.2)
    assert len(words) == 66_270
    assert_same_run(actual, reference.run(model.spec, model.parameters, words))


@pytest.mark.slow
def test_the_default_takes_the_line_rate_on_a_quarter_of_the_chip():
    model, signal = api.load("dpd-realtime"), opendpd_data().test.signal
    figures = hardware.measure(model, signal)
    assert figures.rate_msps >= 983.04 and figures.latency_us <= 6
    assert figures.resources.dsp <= 432 and figures.resources.lut <= 57_600
    assert model.shape.banks == 2
    doubled = replace(model, shape=replace(model.shape, lanes=2 * model.shape.lanes))
    assert hardware.measure(doubled, signal).rate_msps >= 2 * 983.04


@pytest.mark.slow
def test_the_papers_model_saves_cycles_by_skipping():
    model = api.load("dpd-paper")
    words = model.encode(opendpd_data().test.signal)
    dense = model.parameters | {"threshold": 0 * model.parameters["threshold"]}
    rates = [
        steady.speed(model.spec, CoreShape(slots=4), parameters, words).samples_per_clock
        for parameters in (model.parameters, dense)
    ]
    print(f"samples a clock: {rates}")
    assert rates[0] >= 1.6 * rates[1]
