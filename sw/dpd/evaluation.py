"""A predistorter's scores on a test split, through a model of the PA."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rtl.dpd.spec import DpdSpec
from sim.dpd import fast
from sw.dpd import training
from sw.dpd.backoff import as_trained
from sw.dpd.data import PaData
from sw.dpd.metrics import (
    FIGURE_NAMES,
    Scores,
    adjacent_db,
    channel_rows,
    compare,
    decibels,
    leakage_db,
    mean_power,
    score,
)
from sw.dpd.pa_model import PaModel, pa_errors, pa_model
from sw.dpd.seen import is_held_out, without_seen_start
from sw.kinds.parts import Runner
from sw.model_file import SHIPPED, load, shipped_names
from sw.model_file.model import Model

PROBE_SAMPLES = 4096
LEVELS_DB = (0, -3, -6, -10, -15, -20, -25, -30)
SWEPT_SAMPLES = 1 << 17
BURST, SILENCE = 2048, 8192  # samples, of which the later half of the silence counts as idle


class Idle(NamedTuple):
    """What a predistorter puts out on the silence after a burst."""

    level_db: float | None  # against the signal's power; None where it is exactly zero
    silent_after_samples: int | None  # None where it never is


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """One way of driving the PA model."""

    data: PaData
    amplified: Callable[[np.ndarray], np.ndarray]  # from any wanted signal to the PA's output
    output: np.ndarray  # for the test split

    @cached_property
    def scores(self) -> Scores:
        return score(self.output, self.data.test.signal, self.data, "test")

    @cached_property
    def channels_db(self) -> np.ndarray:
        return leakage_db(self.output, self.data.band)

    @cached_property
    def sweep(self) -> list[Scores]:
        """At each of `LEVELS_DB`."""
        signals = (self.data.test.signal[:SWEPT_SAMPLES] * 10 ** (db / 20) for db in LEVELS_DB[1:])
        return [self.scores, *(score(self.amplified(it), it, self.data, "test") for it in signals)]


@dataclass(frozen=True, kw_only=True)
class DpdEvaluation:
    """What is slow to find and seldom needed, as a sweep is, is found when it is first read."""

    model: Model
    data: PaData
    pa: PaModel
    predistorted: np.ndarray
    bare: Outcome  # backed off to the target power, for a fair comparison
    ours: Outcome
    counters: dict[str, Any]
    activity: dict[str, float]
    tables_effort: float = 1.0

    @property
    def signal(self) -> np.ndarray:
        return self.data.test.signal

    @property
    def before(self) -> Scores:
        return self.bare.scores

    @property
    def after(self) -> Scores:
        return self.ours.scores

    @cached_property
    def tables(self) -> Outcome:
        """The table predistorter of today's radios, trained on the same data for the same power."""
        peer = _table_peer(self.data, self.pa, self.tables_effort)

        def amplified(signal: np.ndarray) -> np.ndarray:
            return self.pa(_reference(peer, signal))

        return Outcome(data=self.data, amplified=amplified, output=amplified(self.signal))

    @cached_property
    def signal_channels_db(self) -> np.ndarray:
        """A linear PA would put out no less."""
        return leakage_db(self.signal, self.data.band)

    @cached_property
    def power_change_db(self) -> float:
        """Of the output, against the PA driven by the signal as it is."""
        return decibels(mean_power(self.ours.output) / mean_power(self.pa(self.signal)))

    @cached_property
    def held_out(self) -> bool | None:
        return is_held_out(self.data, self.model.training)

    @cached_property
    def pa_channels_db(self) -> np.ndarray:
        """The PA model's error against the measured output, noise included."""
        measured = self.data.test.output
        return leakage_db(self._modelled - measured, self.data.band, measured)

    @cached_property
    def pa_errors_db(self) -> dict[str, float]:
        """That error, as each figure would count it."""
        data = self.data
        evm_db = compare(self._modelled, data.test.output, data.band).evm_db
        errors = adjacent_db(self.pa_channels_db, data.band), float(self.pa_channels_db.max())
        nmse_db = pa_errors(self.pa, data.test, data.band)[0]
        return dict(zip(FIGURE_NAMES, (*errors, evm_db, nmse_db), strict=True))

    @cached_property
    def _modelled(self) -> np.ndarray:
        return self.pa(self.data.test.input)

    @property
    def pa_nmse_db(self) -> float:
        return self.pa_errors_db["nmse_db"]

    @property
    def pa_adjacent_error_db(self) -> float:
        return self.pa_errors_db["aclr_db"]

    @property
    def unsupported(self) -> dict[str, float]:
        """The figures that are better than the capture is evidence for, each with its floor."""
        errors = self.pa_errors_db.items()
        return {name: floor for name, floor in errors if getattr(self.after, name) < floor}

    @cached_property
    def idle(self) -> Idle:
        burst = self.signal[: np.abs(self.signal).argmax() + 1][-BURST:]  # it ends at the peak
        after = _reference(self.model, np.pad(burst, (0, SILENCE)))[len(burst) :]
        if after[SILENCE // 2 :].any():
            level = mean_power(after[SILENCE // 2 :]) / mean_power(self.signal)
            return Idle(decibels(level), None)
        return Idle(None, len(np.trim_zeros(after, "b")))

    def summary(self) -> dict[str, Any]:
        band = self.data.band
        floors = {
            name: self.unsupported.get(name, getattr(self.after, name)) for name in FIGURE_NAMES
        }
        return {
            **asdict(self.after),
            "signal_aclr_db": adjacent_db(self.signal_channels_db, band),
            "power_change_db": self.power_change_db,
            "without_dpd": asdict(self.before),
            "tables": asdict(self.tables.scores),
            "channels": channel_rows(
                band,
                leakage_db=self.ours.channels_db,
                without_dpd_db=self.bare.channels_db,
                tables_db=self.tables.channels_db,
                signal_db=self.signal_channels_db,
                pa_error_db=self.pa_channels_db,
            ),
            "sweep": [self._level(index) for index in range(len(LEVELS_DB))],
            "idle": self.idle._asdict(),
            "method": "simulated through a PA model; not a measurement on a PA",
            "pa_nmse_db": self.pa_nmse_db,
            "pa_adjacent_error_db": self.pa_adjacent_error_db,
            **{f"supported_{name}": floor for name, floor in floors.items()},
            "beyond_pa_model": list(self.unsupported),
            "samples": len(self.signal),
            "held_out": self.held_out,
            **self.activity,
        }

    def _level(self, index: int) -> dict[str, float]:
        ours, bare = self.ours.sweep[index], self.bare.sweep[index]
        return {
            "level_db": LEVELS_DB[index],
            "aclr_db": ours.aclr_db,
            "worst_channel_db": ours.worst_channel_db,
            "evm_db": ours.evm_db,
            "without_dpd_aclr_db": bare.aclr_db,
            "without_dpd_evm_db": bare.evm_db,
            "tables_aclr_db": self.tables.sweep[index].aclr_db,
        }


def evaluate(model: Model, data: PaData, run: Runner, pa: PaModel | None = None) -> DpdEvaluation:
    """`run` gives the scores at full level. Every backend has the reference's bits for the rest."""
    amplifier = pa or pa_model(data)
    data = as_trained(amplifier, without_seen_start(data, model.training), model)
    signal, drive = data.test.signal, _backed_off(amplifier, data)
    predistorted, counters = run(model, signal)
    return DpdEvaluation(
        model=model,
        data=data,
        pa=amplifier,
        predistorted=predistorted,
        bare=Outcome(
            data=data, amplified=lambda it: amplifier(drive * it), output=amplifier(drive * signal)
        ),
        ours=Outcome(
            data=data,
            amplified=lambda it: amplifier(_reference(model, it)),
            output=amplifier(predistorted),
        ),
        counters=counters,
        activity=model.spec.activity(counters, len(signal) + model.spec.lookahead),
    )


def _table_peer(data: PaData, pa: PaModel, effort: float) -> Model:
    """The shipped one serves for the published set that it was trained on."""
    if data.frozen_pa is not None and "dpd-tables" in shipped_names():
        shipped = load(SHIPPED / "dpd-tables.safetensors")
        if shipped.training["data"] == data.name:
            return shipped
    return training.table_peer(data, pa, effort)


def _reference(model: Model, signal: np.ndarray) -> np.ndarray:
    """Without `run`'s checks of the level, which a sweep would set off."""
    spec = model.spec
    assert isinstance(spec, DpdSpec)
    words = np.pad(model.encode(signal), (0, spec.lookahead))
    return model.decode(fast.run(spec, model.parameters, words).words[spec.lookahead :])


def _backed_off(pa: PaModel, data: PaData) -> complex:
    """The one complex factor on the input that gives the PA its target gain."""
    probe = data.train.signal[:PROBE_SAMPLES]
    factor = 1 + 0j
    for _ in range(6):
        output = pa(factor * probe)
        phase = np.angle(np.vdot(probe, output))
        factor *= data.gain * np.sqrt(mean_power(probe) / mean_power(output)) * np.exp(-1j * phase)
    return factor
