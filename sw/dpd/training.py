"""From a PA's capture to a trained predistorter."""

import logging
from dataclasses import asdict, replace

import numpy as np
from threadpoolctl import threadpool_limits

from rtl.dpd.spec import DpdSpec
from rtl.errors import SparsephyError
from rtl.spec import CoreShape, CoreSpec
from sw.dpd import backoff
from sw.dpd.data import PaData
from sw.dpd.fit import fit, respond
from sw.dpd.kind import Predistorter
from sw.dpd.learner import random_start
from sw.dpd.metrics import decibels
from sw.dpd.pa_model import MAX_TRAINING, MAX_VALIDATION, PaModel, on_small_signals, pa_model
from sw.dpd.problem import Problem
from sw.dpd.recipes import RECIPES
from sw.dpd.surrogate import joined, surrogate
from sw.dpd.windows import BandLoss, BandWeights
from sw.kinds.training import core_to_train
from sw.model_file.model import Model, Scaling

REFINING_STEPS, REFINING_RATE = 4000, 0.003
SURROGATE_SAMPLES = 1 << 19
SAME_LEVEL = 1.06  # two captures at one level differ by this much in their peaks
MOST_SETBACKS = 8
LINEAR_LOSS_DB = -50
MOST_SPUR_DBC = -55

_log = logging.getLogger("sparsephy")


@threadpool_limits.wrap(1)  # faster on matrices this small, and the result repeats
def train(
    data: PaData,
    *,
    recipe: str = "dpd-realtime",
    like: Model | None = None,
    start: Model | None = None,
    spec: CoreSpec | None = None,
    shape: CoreShape | None = None,
    feature_threshold: float | None = None,
    hidden_threshold: float | None = None,
    sparsity: float | None = None,
    backoff_db: float | None = None,
    pa: PaModel | None = None,
    seed: int = 0,
    effort: float = 1.0,
    progress: bool = True,
) -> Model:
    """`like` lends its spec and shape, `start` its weights and thresholds too.

    Thresholds are shares of the capture's peak. `sparsity` is the share of all columns to skip,
    which the hidden threshold is then steered to. `backoff_db` is the power to give up: by default
    the least that will do, or what a published set's own target gain says.
    `pa` replaces the model fitted to `data`.
    """
    spec, shape = core_to_train(
        Predistorter(), recipe, like=like, start=start, effort=effort, spec=spec, shape=shape
    )
    schedule = RECIPES[recipe].schedule
    unit, limit = _scale(data, start)
    if start and unit == _unit_of(start):
        schedule = replace(schedule, steps=REFINING_STEPS, rate=REFINING_RATE)
    if sparsity is not None or hidden_threshold is not None:
        schedule = replace(schedule, sparsity=sparsity)
    schedule = replace(schedule, steps=max(1, round(schedule.steps * effort)))
    reach = spec.hidden / (spec.columns or 1)
    if schedule.sparsity is not None and not 0 <= schedule.sparsity < reach:
        raise SparsephyError(f"the sparsity must be at least 0 and less than {reach:.2f}")
    if not 0 <= (backoff_db or 0) <= backoff.MOST_BACKOFF_DB:
        raise SparsephyError(f"the back-off must be from 0 to {backoff.MOST_BACKOFF_DB} dB")

    threshold = threshold_codes(spec, start, feature_threshold, hidden_threshold)

    pa = pa or pa_model(data, progress=progress)
    if data.alignment:
        backoff_db = backoff.chosen_db(pa, data, limit, backoff_db)
    if backoff_db is not None:
        data = backoff.backed_off(pa, data, backoff_db)
    problem = predistortion(data, pa, unit, schedule.weights, levels=not spec.adds_state)

    rng, plain = np.random.default_rng(seed), problem.plain_gain()
    parameters = dict(start.parameters if start else random_start(spec, rng, abs(plain)))
    peak = min(limit / unit * spec.state.one, spec.state.highest)
    parameters |= {"threshold": threshold, "peak": np.array([peak], np.int32)}
    label = "predistorter" if progress else None
    fitted = fit(spec, parameters, problem, schedule, rng, label=label)

    x = problem.validation[0]
    losses = {"validation": fitted.loss, "without_dpd": problem.review(plain * x)}
    if start:
        ratio = unit / _unit_of(start)
        losses["start"] = problem.review(respond(spec, start.parameters, x * ratio) / ratio)
    return Model(
        spec=spec,
        parameters=fitted.parameters,
        shape=shape,
        scaling=Scaling(input_scale=spec.sample.one / unit, output_scale=unit / spec.sample.one),
        training={
            "data": data.name,
            "recipe": recipe,
            "seed": seed,
            "schedule": asdict(schedule),
            "setbacks": fitted.setbacks,
            **({"restart_spur_dbc": round(decibels(fitted.spur**2), 1)} if fitted.spur else {}),
            "backoff_db": round(backoff.backoff_db(pa, data), 4),
            **{f"{name}_loss_db": round(decibels(loss), 2) for name, loss in losses.items()},
        },
    )


def table_peer(data: PaData, pa: PaModel, effort: float) -> Model:
    """`dpd-tables`, trained for the gain that `data` has as its target."""
    data = replace(data, alignment=None)  # or training would choose a back-off of its own
    return train(data, recipe="dpd-tables", pa=pa, effort=effort, progress=False)


def require_improvement(model: Model) -> Model:
    """Refuse a trained model that should not go near a PA."""
    found, advice = model.training, "try a higher --effort or more --backoff"
    if found["setbacks"] > MOST_SETBACKS:
        raise SparsephyError(f"training diverged {found['setbacks']} times; {advice}")
    loss = found["validation_loss_db"]
    if found["without_dpd_loss_db"] < LINEAR_LOSS_DB:
        advice = "the PA is already linear in this capture, so drive it at its real power"
    for name, rival in ("without_dpd", "no predistorter"), ("start", "the model it started from"):
        if not loss <= (theirs := found.get(f"{name}_loss_db", np.inf)):
            raise SparsephyError(
                f"the trained model is worse than {rival} (a loss of {loss} dB against "
                f"{theirs}); {advice}"
            )
    if (spur := found.get("restart_spur_dbc", -np.inf)) > MOST_SPUR_DBC:
        _log.warning(
            "block restarts add a spur of %.0f dBc to some tones; try a higher --effort, "
            "another --seed or a longer warmup",
            spur,
        )
    return model


def _unit_of(model: Model) -> float:
    return DpdSpec.sample.one / model.scaling.input_scale


def _scale(data: PaData, start: Model | None) -> tuple[float, float]:
    """On the user's scale: the network's 1, where its tables end, and the limit on its output."""
    if start is None:
        return data.peak, data.peak
    assert isinstance(start.spec, DpdSpec)
    unit = _unit_of(start)
    limit = start.parameters["peak"][0] / start.spec.state.one * unit
    if not 0.5 < data.peak / limit < 2:
        raise SparsephyError(
            f"the capture's peak is {data.peak:.3g} and that of the model to start from "
            f"{limit:.3g}; bring the capture to that scale, or train anew with --like"
        )
    highest = float(np.abs(data.train.signal).max())
    limit = limit if 1 <= limit / data.peak < SAME_LEVEL else data.peak
    return highest if highest > SAME_LEVEL * unit else unit, limit


def threshold_codes(
    spec: DpdSpec, start: Model | None, feature: float | None, hidden: float | None
) -> np.ndarray:
    codes = start.parameters["threshold"].copy() if start else np.zeros(spec.columns, np.int32)
    for part, value in zip(np.split(codes, [spec.feature_count]), (feature, hidden), strict=True):
        if value is not None:
            if not 0 <= value <= 1:
                raise SparsephyError(f"a threshold must be from 0 to 1, not {value}")
            part[:] = round(value * spec.state.one)
    return codes


def predistortion(
    data: PaData, pa: PaModel, unit: float, weights: BandWeights, *, levels: bool = False
) -> Problem:
    """The problem of making the PA linear, for a network whose 1 is the user's `unit`."""
    rng, own = np.random.default_rng(0), data.train.signal[:MAX_TRAINING]
    peak = backoff.signal_peak(data) if data.alignment else None

    def labelled(signal: np.ndarray, more: int) -> tuple[np.ndarray, np.ndarray]:
        x = joined(signal, surrogate(own, more, rng, peak))
        return x / np.float32(unit), x * np.float32(data.gain / pa.output_unit)

    return Problem(
        train=labelled(own, SURROGATE_SAMPLES),
        validation=labelled(data.validation.signal[:MAX_VALIDATION], MAX_VALIDATION),
        amplifier=pa.amplifier,
        loss=BandLoss(data.band, weights),
        drive=unit / pa.input_unit,
        quiet=on_small_signals(pa.amplifier, own / pa.input_unit) if levels else None,
    )
