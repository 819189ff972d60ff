"""Predistorters trained from one capture, and judged through the true PA at every level."""

from tests import helpers_bench
from tests import helpers_levels as levels
from tests.bench.markdown import markdown
from tests.bench.memo import remembered

PAS = {
    "doherty": "Doherty with slow memory",
    "asymmetric_doherty": "Asymmetric Doherty with a ringing supply",
    "wiener_hammerstein": "Wiener–Hammerstein",
    "memory_polynomial": "Memory polynomial",
}
SHOWN_DB = [0, -6, -15, -30]


def rows(name):
    pa, found = getattr(helpers_bench, name), []
    shown = [list(levels.LEVELS_DB).index(db) for db in SHOWN_DB]
    for recipe in ("dpd-tables", "dpd-realtime"):
        model = levels.trained_on(pa, recipe=recipe)
        ours, bare = levels.sweep(model, pa)
        figures = [*ours[shown], levels.margins_db(ours, bare).min()]
        figures += [levels.power_lost_db(model, pa), levels.restart_spur_dbc(model)]
        found.append(["", f"`{recipe}`", *(f"{it:.1f}" if it > -200 else "none" for it in figures)])
    title = f"{PAS[name]}, compressed {levels.peak_compression_db(pa):.1f} dB"
    return [[title, "None", *(f"{it:.1f}" for it in bare[shown]), "", "", ""], *found]


def table():
    header = ["True PA", "Predistorter", *(f"ACLR at {db} dB" for db in SHOWN_DB)]
    header += ["Least margin, dB", "Power lost, dB", "Restart spur, dBc"]
    return markdown(header, [row for name in PAS for row in remembered(f"{__name__}:rows", name)])
