"""DeltaDPD's study, through its DGRU model of the PA in place of the PA itself."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from rtl.dpd.spec import DpdSpec
from sim import steady
from sw import energy, model_file
from sw.dpd import opendpd, paper, study_report, training
from sw.dpd.evaluation import evaluate
from sw.dpd.pa_model import PaModel, modelling, output_unit, pa_errors
from sw.dpd.peers import PredistortingPeer, networks, trained_scores
from sw.dpd.peers.dgru import Dgru
from sw.dpd.recipes import RECIPES
from sw.files import atomic
from sw.model_file.model import Model
from sw.running import jobs

RECIPE = RECIPES["dpd-paper"]
SPECS = {"DeltaGRU": RECIPE.spec, "DeltaJANET": replace(RECIPE.spec, cell="janet", hidden=19)}
PEERS: dict[str, Callable[[], PredistortingPeer]] = {
    "RVTDCNN": networks.Rvtdcnn,
    "PG-JANET": networks.PgJanet,
    "DVR-JANET": networks.DvrJanet,
}
FEATURE_THRESHOLDS = (0.004, 0.016, 0.05)
PICTURED = ("DeltaGRU", 0.05)
NOTE = "Ours are simulated through a model of the PA. The paper's were measured on the PA itself."


class Size(NamedTuple):
    """Training steps, and whether the cores are compiled to count their cycles."""

    pa: int
    delta: int
    peer: int
    rtl: bool


FULL, QUICK = Size(4000, 8000, 3000, rtl=True), Size(800, 400, 400, rtl=False)


class Study:
    """Each result is kept in `folder` as soon as it exists, and read from there afterwards."""

    def __init__(self, folder: Path, size: Size) -> None:
        self.folder, self.size = folder, size
        self.data = opendpd.load("APA_200MHz")

    @cached_property
    def pa(self) -> PaModel:
        path, dgru = self.folder / "pa.npy", Dgru()
        if not path.exists():
            dgru.fit(modelling(self.data), steps=self.size.pa, rate=0.008)
            with atomic.replacing(path) as draft:
                np.save(draft, dgru.weights)
        dgru.weights = np.load(path)
        return PaModel(dgru, self.data.peak, output_unit(self.data))

    def model(self, network: str, hidden_threshold: float, feature_threshold: float = 0) -> Model:
        path = self.folder / f"{network}-{hidden_threshold:g}-{feature_threshold:g}.safetensors"
        if not path.exists():
            model = training.train(
                self.data,
                recipe="dpd-paper",
                spec=SPECS[network],
                feature_threshold=feature_threshold,
                hidden_threshold=hidden_threshold,
                pa=self.pa,
                effort=self.size.delta / RECIPE.schedule.steps,
                progress=False,
            )
            model_file.save(model, path)
        return model_file.load(path)

    def row(self, network: str, hidden: float | None, feature: float = 0) -> dict[str, Any]:
        path = self.folder / f"{network}-{hidden}-{feature}.json"
        if not path.exists():
            if hidden is None:
                figures = self._peer(network)
            else:
                figures = self._delta(self.model(network, hidden, feature))
            atomic.write_text(path, json.dumps(figures))
        return json.loads(path.read_text("utf-8"))

    def _delta(self, model: Model) -> dict[str, Any]:
        assert isinstance(model.spec, DpdSpec)
        result = evaluate(model, self.data, jobs.runner(jobs.Target()), self.pa)
        cost, cycles = energy.estimate(model.spec, result.activity), None
        if self.size.rtl:
            words = model.encode(result.signal)
            speed = steady.speed(model.spec, model.shape, model.parameters, words)
            cycles = 1 / speed.samples_per_clock
        return asdict(result.after) | {
            "sparsity": result.activity["columns_skipped"],
            "active_parameters": round(cost["active_parameters"]),
            "operations": [round(cost[name]) for name in energy.Operations._fields],
            "energy_nj": cost["energy_nj_7nm_fp32"],
            "rtl_cycles_per_sample": cycles,
        }

    def _peer(self, network: str) -> dict[str, Any]:
        peer, steps = PEERS[network](), self.size.peer
        rate = min(0.025, 0.5 / math.sqrt(steps))  # a long run at a high rate diverges
        scores = trained_scores(peer, self.data, self.pa, steps=steps, rate=rate)
        return asdict(scores) | {"active_parameters": len(peer.weights)}


@threadpool_limits.wrap(1)
def reproduce(folder: Path, *, quick: bool = False, effort: float = 1.0) -> dict[str, Any]:
    *steps, rtl = QUICK if quick else FULL
    pa_steps, delta_steps, peer_steps = (max(1, round(n * effort)) for n in steps)
    folder /= f"{'quick' if quick else 'full'}-effort-{effort:g}"
    study = Study(folder, Size(pa_steps, delta_steps, peer_steps, rtl))
    table = [
        _beside(study.row(theirs.network, theirs.hidden_threshold), theirs)
        for theirs in tqdm(paper.TABLE, "Table I", disable=None)
    ]
    sweep = [
        {"feature_threshold": threshold} | study.row("DeltaGRU", 0, threshold)
        for threshold in tqdm((0, *FEATURE_THRESHOLDS), "Θφ", disable=None)
    ]
    results = {
        "note": NOTE,
        "pa_nmse_db": pa_errors(study.pa, study.data.test, study.data.band)[0],
        "paper_pa_nmse_db": paper.PA_NMSE_DB,
        "table": table,
        "feature_thresholds": sweep,
        "folder": str(folder),
    }
    atomic.write_text(folder / "results.json", json.dumps(results, indent=1))
    atomic.write_text(folder / "table.md", study_report.markdown(results))
    share = delta_steps / FULL.delta
    page = study_report.page(results, study.model(*PICTURED), study.data, study.pa, share)
    atomic.write_text(folder / "figures.html", page.html())
    return results


def _beside(ours: dict[str, Any], theirs: paper.Published) -> dict[str, Any]:
    published = theirs._asdict()
    row = {name: published.pop(name) for name in ("network", "hidden_threshold")}
    for name, value in published.items():
        row |= {name: ours.get(name), f"paper_{name}": value}
    return row | {"rtl_cycles_per_sample": ours.get("rtl_cycles_per_sample")}
