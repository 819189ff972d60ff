"""The predistorter, as the shared code sees it."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rtl.dpd.spec import DpdSpec
from sw.dpd.data import NAMES, PaData
from sw.dpd.options import OPTIONS
from sw.kinds import parts
from sw.kinds.kind import Kind

if TYPE_CHECKING:
    from sw.energy import Workload
    from sw.explore.subject import Subject
    from sw.files.columns import Column
    from sw.files.roles import Role
    from sw.kinds.options import Choices
    from sw.kinds.training import Order
    from sw.model_file.model import Model
    from sw.sources import Source

#: The stimulus is like the Arena's signal: a fifth of the band, and peaks 10 dB up.
OCCUPIED_BAND = 0.2
PEAK_TO_AVERAGE_DB = 10

_log = logging.getLogger("sparsephy")


class Predistorter(Kind[DpdSpec, PaData]):
    spec_type = DpdSpec
    noun = "a predistorter"
    default_recipe = "dpd-realtime"
    data_help = f"several captures of a PA, an OpenDPD folder, {', '.join(NAMES)}"
    joins_captures = True
    options = OPTIONS

    @property
    def commands(self) -> Mapping[str, parts.Command]:
        from sw.dpd.commands import adapt, measure

        return {"measure": measure, "adapt": adapt}

    @property
    def recipes(self) -> Mapping[str, parts.Recipe]:
        from sw.dpd.recipes import RECIPES

        return RECIPES

    def changed_spec(self, spec: DpdSpec, changes: Choices) -> DpdSpec:
        """What must follow a change does: a budget keeps its share of the hidden columns."""
        policy, hidden = changes.get("policy", spec.policy), changes.get("hidden", spec.hidden)
        multiplies = changes.get("slots") or changes.get("cell") == "gru"
        follows: dict[str, object] = {}
        if hidden == 0:
            policy = "exact"
            follows = {"policy": policy, "features": (), "gain_taps": (), "magnitude_taps": ()}
        elif spec.coded and multiplies and "policy" not in changes:
            policy = follows["policy"] = "budget"
        if policy != "budget":
            follows["slots"] = None
        elif isinstance(hidden, int) and spec.hidden:
            follows["slots"] = -(-hidden * (spec.slots or spec.hidden) // spec.hidden)
        if spec.coded and hidden and policy in ("exact", "budget"):
            follows |= {"weight_bits": 18, "weight_integer_bits": 4}
        if spec.tables and isinstance(bits := changes.get("state_bits"), int):
            follows |= {
                name: min(getattr(spec, name), bits - 2) for name in ("table_bits", "step_bits")
            }
        changes = {**follows, **changes}
        return super().changed_spec(spec, changes)

    def has_slots(self, spec: DpdSpec) -> bool:
        return spec.policy == "exact" and spec.hidden > 0

    def read(self, source: Source, model: Model | None) -> PaData:
        from sw.dpd.source import read

        return read(source, model)

    def describe(self, data: PaData) -> dict[str, Any]:
        from sw.dpd.capture import describe

        return describe(data)

    def train(self, data: PaData, order: Order, options: Choices) -> Model:
        from sw.dpd.training import require_improvement, train

        model, start = require_improvement(train(data, **order, **options)), order["start"]
        earlier = start.training.get("seen", [None]) if start else []
        return replace(model, training=model.training | {"seen": earlier})

    def finished(self, model: Model, data: PaData) -> Model:
        from sw.dpd.seen import remembered

        seen = remembered(data, model.training.get("seen", []))
        return super().finished(replace(model, training=model.training | {"seen": seen}), data)

    def adapt(self, model: Model, source: Source) -> tuple[Model, dict[str, Any]]:
        from sw.dpd.adaptation import adapt
        from sw.dpd.source import one_recording

        return adapt(model, one_recording(source.checked(self)))

    @property
    def reference(self) -> parts.Evaluator[DpdSpec]:
        from sim.dpd import reference

        return reference

    @property
    def fast(self) -> parts.StreamingEvaluator[DpdSpec]:
        from sim.dpd import fast

        return fast

    @property
    def input_role(self) -> Role:
        from sw.files.roles import PA_INPUT

        return PA_INPUT

    def admitted(self, model: Model, signal: Column, options: Choices) -> Column:
        from sw.dpd.admission import admitted

        return admitted(model, signal, options.get("scale", 1.0), options.get("sample_rate_hz"))

    def stimulus(self, spec: DpdSpec, count: int) -> np.ndarray:
        spectrum = np.random.default_rng(0).normal(size=(count, 2)) @ [1, 1j]
        signal = np.fft.ifft(spectrum * (abs(np.fft.fftfreq(count)) < OCCUPIED_BAND / 2))
        signal *= 10 ** (-PEAK_TO_AVERAGE_DB / 20) / signal.std()
        return spec.encode(signal / np.maximum(abs(signal), 1) * spec.sample.one)

    def evaluate(
        self, model: Model, data: PaData, run: parts.Runner, seed: int, options: Choices
    ) -> parts.Scored:
        from sw.dpd.evaluation import evaluate

        evaluation = evaluate(model, data, run)
        if floors := evaluation.unsupported.items():
            listed = ", ".join(f"{name} {floor:.1f}" for name, floor in floors)
            _log.warning("the PA model vouches for no better than %s; `measure` can tell", listed)
        return parts.Scored(model, evaluation.signal, evaluation)

    @property
    def report(self) -> parts.Report:
        from sw.dpd import report

        return report

    @property
    def checkpoints(self) -> parts.Checkpoints:
        from sw.dpd import checkpoints

        return checkpoints

    @property
    def showcase(self) -> parts.Showcase:
        from sw.dpd import showcase

        return showcase

    def search(self, data: PaData) -> Subject:
        from sw.dpd.search import Predistorters

        return Predistorters(data)

    def reproduce(self, folder: Path, *, quick: bool, effort: float) -> dict[str, Any]:
        from sw.dpd.reproduce import reproduce

        return reproduce(folder, quick=quick, effort=effort)

    def workload(self, spec: DpdSpec, activity: Mapping[str, float]) -> Workload:
        from sw.dpd.operations import workload

        return workload(spec, activity)
