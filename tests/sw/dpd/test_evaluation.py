"""Through a known PA in place of a fitted model, so that every figure has a true value."""

from dataclasses import replace

import numpy as np
import pytest

from sw import api
from sw.dpd import training
from sw.dpd.evaluation import LEVELS_DB, evaluate
from sw.dpd.kind import Predistorter
from sw.dpd.metrics import aclr_db
from sw.running import jobs
from tests.helpers_bench import observed, waveform
from tests.helpers_models import small_model

SENT = waveform(30_000)


@pytest.fixture(autouse=True)
def untrained_peer(monkeypatch):
    monkeypatch.setattr(training, "table_peer", lambda *_: small_model("dpd", hidden=2))


def cubic(sent):
    return sent * (1 - 0.2 * np.abs(sent) ** 2)


def data_of(sent=SENT, snr_db=80):
    return api.Source(sent, observed(cubic(sent), snr_db=snr_db)).pa_data()


def evaluated(model, data):
    gain = np.vdot(SENT, cubic(SENT)) / np.vdot(SENT, SENT)
    return evaluate(model, data, jobs.runner(jobs.Target()), lambda it: cubic(it) / gain)


def test_every_channel_and_level_is_scored():
    model, data = small_model("dpd"), data_of()
    summary = evaluated(model, data).summary()
    assert [row["offset"] for row in summary["channels"]] == [-2, -1, 1, 2]
    assert max(row["leakage_db"] for row in summary["channels"]) == summary["worst_channel_db"]
    sweep = {row["level_db"]: row for row in summary["sweep"]}
    assert tuple(sweep) == LEVELS_DB
    # Third-order products fall by 2 dB against the carrier for each decibel of back-off.
    fall_db = sweep[-10]["without_dpd_aclr_db"] - sweep[-20]["without_dpd_aclr_db"]
    assert fall_db == pytest.approx(20, abs=0.1)
    weak = cubic(api.run(model, 0.1 * data.test.signal).outputs)
    assert sweep[-20]["aclr_db"] == pytest.approx(aclr_db(weak, data.band), abs=0.01)


def test_the_idle_output_is_the_models_own():
    model, data = small_model("dpd"), data_of()
    idle = api.run(model, np.zeros(4096, complex)).outputs[64:]
    level_db = 10 * np.log10(np.mean(np.abs(idle) ** 2) / data.test.signal.var())
    assert evaluated(model, data).idle == (pytest.approx(level_db, abs=0.1), None)
    mute = {name: 0 * model.parameters[name] for name in ("readout", "filter")}
    silent = evaluated(replace(model, parameters=model.parameters | mute), data).idle
    assert silent.level_db is None and silent.silent_after_samples < 8


def test_a_figure_beyond_the_pa_models_own_error_is_named():
    def perfect(model, signal):
        drive = signal
        for _ in range(30):
            drive = drive + 0.75 * signal - cubic(drive)  # below the target, which NMSE counts
        return drive, dict.fromkeys(model.spec.events, 0)

    gain = np.vdot(SENT, cubic(SENT)) / np.vdot(SENT, SENT)
    data = data_of(snr_db=40)
    summary = evaluate(small_model("dpd"), data, perfect, lambda it: cubic(it) / gain).summary()
    assert summary["beyond_pa_model"] == ["aclr_db", "worst_channel_db", "evm_db"]
    assert (summary["supported_aclr_db"], summary["supported_evm_db"]) == pytest.approx(
        (-47, -47), abs=0.7
    )
    assert summary["supported_nmse_db"] == summary["nmse_db"]


def test_only_samples_that_training_never_saw_are_called_held_out():
    unknown = small_model("dpd")
    model = Predistorter().finished(unknown, data_of())
    assert evaluated(unknown, data_of()).held_out is None
    assert evaluated(model, data_of()).held_out is True
    assert evaluated(model, data_of(waveform(30_000, seed=1))).held_out is True
    assert evaluated(model, data_of(0.5 * SENT[:20_000])).held_out is False
    shorter = evaluated(model, data_of(SENT[5:-200]))
    assert shorter.held_out is True
    assert np.array_equal(shorter.signal[:9], data_of().test.signal[:9])
