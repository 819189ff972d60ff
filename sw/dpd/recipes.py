"""What each shipped predistorter is, and how long it trains."""

from dataclasses import dataclass, replace

from rtl.dpd.spec import DpdSpec
from rtl.spec import CoreShape
from sw.dpd.fit import Schedule
from sw.dpd.windows import BandWeights


@dataclass(frozen=True, kw_only=True)
class Recipe:
    spec: DpdSpec
    shape: CoreShape
    schedule: Schedule


def _tables(magnitudes: dict[int, tuple[int, ...]]) -> tuple[tuple[int, int], ...]:
    """From each tap's magnitudes."""
    return tuple((tap, it) for tap, own in magnitudes.items() for it in own)


_REALTIME = DpdSpec(
    cell="janet",
    hidden=8,
    activation="clip",
    # A coded cell's gains take the state of the sample before, so its features are one ahead.
    features=tuple((signal, k) for k in (1, 2) for signal in ("i", "q", "magnitude")),
    policy="coded",
    readout="gains",
    gain_taps=(0, 1, -1, -4, -10),
    # A table costs a block RAM and few LUTs, but a tap costs four DSPs.
    tables=_tables(
        {0: (0, 1, -1, 2, -2, 3, -3, -4, -6, -8), 1: (1, 0, 2, -1, -2), -1: (-1, 0, 1, -2, 2)}
        | {2: (2, 1, 0), -2: (-2, -1, 0), -4: (-4, 0), -7: (-7, 0)}
        | {k: (k,) for k in (4, -10, -13, -16)}
    ),
    table_pieces=10,  # fewer miss a Doherty's knee
    filter_delays=(0, 1, *range(3, 28, 3)),  # evenly, since each PA has its echo elsewhere
    weight_bits=14,
    weight_integer_bits=2,
    block=128,
    warmup=28,
)

#: A cell with multipliers for its weights. It needs larger ones, and has a longer loop.
_MULTIPLYING = replace(
    _REALTIME,
    features=tuple((signal, k - 1) for signal, k in _REALTIME.features),
    policy="exact",
    table_pieces=4,
    weight_bits=18,
    weight_integer_bits=4,
    block=256,
    warmup=40,
)
#: What radios use, at its best: the same taps and filter, and more tables.
_TABLES = replace(
    _REALTIME,
    hidden=0,
    features=(),
    policy="exact",
    gain_taps=(),
    tables=_REALTIME.tables
    + _tables({0: (-12, -16), -4: (-2,), -7: (-4,), -10: (-5, 0), -13: (0,), -16: (0,), 4: (0,)}),
    block=256,
    warmup=48,
)
_SCHEDULE = Schedule(steps=6000, rate=0.008, decay=6e-4, weights=BandWeights(20, 0.15))

RECIPES = {
    "dpd-realtime": Recipe(spec=_REALTIME, shape=CoreShape(lanes=4), schedule=_SCHEDULE),
    "dpd-tables": Recipe(
        spec=_TABLES, shape=CoreShape(lanes=4), schedule=replace(_SCHEDULE, steps=1500, rate=0.011)
    ),
    "dpd-sparse": Recipe(
        spec=replace(_MULTIPLYING, hidden=10, policy="budget", slots=5, gain_taps=(0, 1, -1, -4)),
        shape=CoreShape(lanes=3),
        schedule=Schedule(steps=9000, decay=1e-4, weights=BandWeights(12, 0.15)),
    ),
    "dpd-best": Recipe(
        spec=replace(
            _MULTIPLYING,
            hidden=16,
            policy="budget",
            slots=16,
            activation="tanh",
            features=(*_MULTIPLYING.features, ("cube", 0)),
            # The Arena's PA model has a path that looks 16 samples ahead.
            linear_taps=(16, 2, -2, -4, -7, -10, -13, -16),
            gain_taps=(0,),
            magnitude_taps=(0,),  # that model takes |x| as a feature, and adds it to its output
            tables=_tables({0: (0, 1, -1), 1: (1,), -1: (-1,)}),
            table_pieces=3,
            filter_delays=(0, 2, 4, 7, 10, 12, 14, 16, 18, 21, 25, 28),
            warmup=56,
        ),
        shape=CoreShape(lanes=1),
        schedule=Schedule(steps=90_000, decay=6e-5, weights=BandWeights(10, 0.15)),
    ),
    "dpd-paper": Recipe(
        spec=DpdSpec(block=256, warmup=32),
        shape=CoreShape(lanes=1, slots=4),
        schedule=Schedule(steps=10_000, rate=0.012, sparsity=0.52),
    ),
}
