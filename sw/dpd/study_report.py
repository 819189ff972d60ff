"""The table and the figures of the DeltaDPD study."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sw.dpd import opendpd
from sw.dpd import report as predistorter
from sw.dpd.data import Capture, PaData
from sw.dpd.evaluation import evaluate
from sw.dpd.pa_model import PaModel
from sw.model_file.model import Model
from sw.report.page import Page
from sw.report.style import Picture
from sw.running import jobs
from sw.running.assessment import Assessment

Row = dict[str, Any]

COLUMNS = {
    "sparsity": ("Sparsity", "{:.0%}"),
    "active_parameters": ("Active", "{}"),
    "nmse_db": ("NMSE dB", "{:.1f}"),
    "evm_db": ("EVM dB", "{:.1f}"),
    "aclr_db": ("ACPR dBc", "{:.1f}"),
    "operations": ("MUL/ADD/MEM", "{0[0]}/{0[1]}/{0[2]}"),
    "energy_nj": ("nJ", "{:.2f}"),
    "rtl_cycles_per_sample": ("RTL clocks a sample", "{:.2f}"),
}


def markdown(results: dict[str, Any]) -> str:
    def cell(row: Row, name: str) -> str:
        ours, theirs = (
            "" if row.get(key) is None else COLUMNS[name][1].format(row[key]).replace("-", "−")
            for key in (name, f"paper_{name}")
        )
        return f"{ours} ({theirs})".strip() if theirs else ours

    def table(labels: dict[str, str], rows: list[Row]) -> str:
        titles = [*labels.values(), *(title for title, _ in COLUMNS.values())]
        lines = [titles, ["---"] * len(titles)]
        for row in rows:
            names = ["" if row[key] is None else str(row[key]) for key in labels]
            lines.append(names + [cell(row, name) for name in COLUMNS])
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    pa = f"{results['pa_nmse_db']:.1f} dB ({results['paper_pa_nmse_db']})".replace("-", "−")
    return "\n".join(
        [
            f"{results['note']} They stand in brackets. The PA model's NMSE is {pa}.\n",
            table({"network": "Network", "hidden_threshold": "Θh"}, results["table"]),
            table({"feature_threshold": "DeltaGRU's Θφ"}, results["feature_thresholds"]),
        ]
    )


def page(results: dict[str, Any], model: Model, data: PaData, pa: PaModel, effort: float) -> Page:
    """`effort` is that of the table predistorter, which stands beside `model`."""
    data = _with_whole_symbols(data)
    evaluation = replace(
        evaluate(model, data, jobs.runner(jobs.Target()), pa), tables_effort=effort
    )
    pictured = Assessment(
        name="",
        model=model,
        samples=evaluation.signal,
        data=data,
        evaluation=evaluation,
        on="reference",
    )
    trends = [
        Picture(
            f"{COLUMNS[name][0]} against active parameters",
            "Solid: ours. Dashed: the paper's.",
            partial(_trend, results["table"], name),
            2,
        )
        for name in ("aclr_db", "nmse_db", "energy_nj")
    ]
    return Page(
        title="DeltaDPD on APA_200MHz",
        subtitle="Table I as curves, then DeltaGRU at Θh = 0.05 with and without predistortion.",
        headlines=[],
        caveat=f"{results['note']} The test split holds no whole OFDM symbol, so the last four "
        "pictures show the last two thirds of the capture, part of which was trained on.",
        pictures=trends + predistorter.pictures(pictured),
    )


def _with_whole_symbols(data: PaData) -> PaData:
    """The Arena's capture has the same input, and knows where its symbols lie."""
    arena, splits = opendpd.load("arena"), (data.train, data.validation, data.test)
    signal = arena.test.signal
    output = np.concatenate([split.output for split in splits])[-len(signal) :]
    return replace(data, band=arena.band, test=Capture(input=signal, output=output, signal=signal))


def _trend(table: list[Row], name: str, axes: Axes) -> None:
    for colour, network in enumerate(dict.fromkeys(row["network"] for row in table)):
        for prefix, style in ("", "o-"), ("paper_", "x--"):
            points = [
                (row[f"{prefix}active_parameters"], row[prefix + name])
                for row in table
                if row["network"] == network and row[prefix + name] is not None
            ]
            label = None if prefix else network
            if points:
                axes.plot(*np.transpose(points), f"C{colour}{style}", markersize=3, label=label)
    axes.set(xlabel="Active parameters", ylabel=COLUMNS[name][0])
    axes.legend(fontsize="x-small", markerscale=1)
