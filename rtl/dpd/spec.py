"""The predistorter's spec: its network, its number formats and where its weights lie."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from rtl.dpd import splines
from rtl.errors import SparsephyError
from rtl.formats import Fixed
from rtl.spec import CoreShape, CoreSpec, Parameters, Tensor, added, require_choice, require_range

if TYPE_CHECKING:
    from rtl.engine import Engine

#: What a feature can be of a sample x: Re x, Im x, |x|, |x|³, sin ∠x, cos ∠x.
SIGNALS = ("i", "q", "magnitude", "cube", "sin", "cos")
PAPER_FEATURES = tuple((signal, 0) for signal in SIGNALS)

MAX_HIDDEN = 48
MAX_OFFSET = 32
MAX_TAPS = 24
MAX_GROUP = 4
MAX_TABLES = 48
MAX_WEIGHT_BITS = 18
GAIN_INTEGER_BITS = 4

#: The first two multiply deltas as they are. The others look products up by a code.
POLICIES = ("exact", "budget", "coded", "coded-values")
#: The weights of a coded cell. Their products with any code have 14 bits, and fill one SLICEM.
CODED_WEIGHTS = {"feature": Fixed(9, 6), "hidden": Fixed(9, 6), "gain": Fixed(9, 8)}

#: The rows of the matrices `feature` and `hidden`, a gate for every `hidden` rows.
GATES = {"janet": ("keep", "candidate"), "gru": ("keep", "candidate", "reset")}

#: tanh is a table of 2^7 straight pieces over [−4, 4), and constant beyond.
TANH_INDEX_BITS = 7
TANH_INTEGER_BITS = 3


@dataclass(frozen=True, kw_only=True)
class DpdSpec(CoreSpec):
    """Features φ → delta cell → gains and readout → output filter → peak limiter.

    An offset k means the sample k later than the one being predistorted. The defaults are the
    paper's DeltaGRU. A matrix that takes φ or h has its bias as its last column.

        g_k = gain_k · [h, 1] + Σ table_kj(|x[n + j]|)
        v   = Σ g_k × x[n + k] + readout · [h, I and Q at each of `linear_taps`, 1]
        y   = v + filter · [I and Q of v at each of `filter_delays`]

    With `readout="gains"` the readout has neither h nor the 1, so silence gives silence. A filter
    delay of 0 can cancel a transmitter's I/Q image. Each of `magnitude_taps` is one more term of
    the sum in v, with (1 + j) |x[n + k]| in the place of x[n + k], for distortion of even order.

    Under the "exact" policy every column whose delta exceeds its threshold fires. Under "budget",
    hidden column c belongs to slot c mod `slots`, and only each slot's largest delta may fire.
    Under "coded" a column sends the code nearest to its delta, and the gains take the state as it
    was sent, which is that of the sample before. "coded-values" sends the code of the value itself.
    """

    kind: ClassVar[str] = "dpd"
    kind_code = 0
    is_complex = True
    events: ClassVar[tuple[str, ...]] = (
        "saturations",
        "skipped_feature_columns",
        "skipped_hidden_columns",
    )
    input_word: ClassVar[np.dtype] = np.dtype("<u4")
    output_word: ClassVar[np.dtype] = np.dtype("<u4")
    sample: ClassVar[Fixed] = Fixed(16, 14)

    cell: str = "gru"
    hidden: int = 15
    activation: str = "tanh"  # or "clip", which needs no multiplier
    features: tuple[tuple[str, int], ...] = PAPER_FEATURES
    linear_taps: tuple[int, ...] = ()
    gain_taps: tuple[int, ...] = ()
    filter_delays: tuple[int, ...] = ()
    policy: str = "exact"
    slots: int | None = None  # the budget policy's slots for hidden columns
    state_bits: int = 16
    weight_bits: int = 18
    weight_integer_bits: int = 4
    readout: str = added("state")  # or "gains"
    tables: tuple[tuple[int, int], ...] = added(())  # the offsets of a tap and of a magnitude
    table_pieces: int = added(4, in_circuit=False)  # the core gets its tables ready-made
    table_bits: int = added(8)  # of a table's address
    magnitude_taps: tuple[int, ...] = added(())  # the state sets a gain for each of these too
    step_bits: int = added(6)  # a code counts steps of 2^−step_bits

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("cell", self.cell, tuple(GATES))
        require_choice("activation", self.activation, ("tanh", "clip"))
        require_choice("policy", self.policy, POLICIES)
        require_choice("readout", self.readout, ("state", "gains"))
        require_range("hidden", self.hidden, 0, MAX_HIDDEN)
        require_range("state_bits", self.state_bits, 8, self.sample.bits)
        require_range("weight_bits", self.weight_bits, 8, MAX_WEIGHT_BITS)
        require_range("weight_integer_bits", self.weight_integer_bits, 2, self.weight_bits - 2)
        self._check_cell()
        self._check_taps()

    def _check_cell(self) -> None:
        if self.policy == "budget":
            require_range("slots", self.slots, -(-self.hidden // MAX_GROUP), self.hidden)
        elif self.slots is not None:
            raise SparsephyError("only the budget policy has slots in the spec")
        if self.coded:
            require_choice("a coded cell", self.cell, ("janet",))
            require_choice("a coded cell's readout", self.readout, ("gains",))
            require_range("step_bits", self.step_bits, 4, min(8, self.state.fraction))
        if self.hidden:
            require_range("the number of features", len(self.features), 1, MAX_TAPS)
            if self.readout == "gains" and not self.gain_taps:
                raise SparsephyError("the hidden state sets no gain: give gain_taps, or hidden=0")
        elif self.features or self.state_gains or self.readout != "gains" or not self.tables:
            raise SparsephyError(
                "with no hidden units a predistorter needs tables and readout=gains, and has "
                "no features, gain_taps or magnitude_taps"
            )
        for signal, offset in self.features:
            require_choice("a feature", signal, SIGNALS)
            require_range("a feature's offset", offset, -MAX_OFFSET, MAX_OFFSET)

    def _check_taps(self) -> None:
        require_range("the number of tables", len(self.tables), 0, MAX_TABLES)
        require_range("table_pieces", self.table_pieces, 1, 32)
        require_range("table_bits", self.table_bits, 4, 12)
        if self.tables:
            require_range("table_bits", self.table_bits, 4, self.state.fraction)
        for tap, magnitude in self.tables:
            for offset in (tap, magnitude):
                require_range("a table's offset", offset, -MAX_OFFSET, MAX_OFFSET)
        require_range("the number of taps", len(self.taps), 0, MAX_TAPS)
        for name in ("linear_taps", "gain_taps", "magnitude_taps", "filter_delays"):
            require_range(f"the number of {name}", len(getattr(self, name)), 0, MAX_TAPS)
            lowest = 0 if name == "filter_delays" else -MAX_OFFSET
            for offset in getattr(self, name):
                require_range(f"each of {name}", offset, lowest, MAX_OFFSET)

    @property
    def coded(self) -> bool:
        return self.policy.startswith("coded")

    @property
    def adds_state(self) -> bool:
        """Whether the state and a bias go into the signal itself, as in the paper."""
        return self.readout == "state"

    @property
    def state(self) -> Fixed:
        """Features, hidden state, thresholds and everything else that a weight multiplies."""
        return Fixed(self.state_bits, self.state_bits - 2)

    @property
    def weight(self) -> Fixed:
        return Fixed(self.weight_bits, self.weight_bits - self.weight_integer_bits)

    @property
    def gain(self) -> Fixed:
        """Neighbouring samples are much alike, so their gains can be large and nearly cancel."""
        wide = min(self.weight.fraction + GAIN_INTEGER_BITS, MAX_WEIGHT_BITS)
        bits = self.weight_bits if self.adds_state else max(self.weight_bits, wide)
        return Fixed(bits, self.weight.fraction)

    @property
    def stepped(self) -> Fixed:
        """A feature or a state in whole steps, as a coded cell takes it."""
        return Fixed(self.step_bits + 2, self.step_bits)

    @property
    def table(self) -> Fixed:
        """Each part of a table's entry, and of its knots."""
        fraction = min(self.weight.fraction, self.sample.fraction)
        return Fixed(fraction + 2, fraction)

    @property
    def unfiltered(self) -> Fixed:
        """v. Two more bits keep its rounding from adding to the noise on a small signal."""
        more = 2 if self.filter_delays and not self.adds_state else 0
        return Fixed(self.state.bits + more, self.state.fraction + more)

    @property
    def argument(self) -> Fixed:
        """What tanh is taken of."""
        return Fixed(self.state.fraction + TANH_INTEGER_BITS, self.state.fraction)

    @property
    def feature_count(self) -> int:
        return len(self.features)

    @property
    def columns(self) -> int:
        return self.feature_count + self.hidden

    @property
    def hidden_groups(self) -> list[range]:
        """The hidden columns that compete for each slot."""
        slots = self.slots or self.hidden
        return [range(slot, self.hidden, slots) for slot in range(slots)]

    @property
    def state_gains(self) -> int:
        """How many of `taps`, from the first, get a gain from the state."""
        return len(self.gain_taps) + len(self.magnitude_taps)

    @cached_property
    def taps(self) -> tuple[int | None, ...]:
        """`gain_taps`, a None for each of `magnitude_taps`, then the samples with tables alone."""
        tabled = dict.fromkeys(tap for tap, _ in self.tables if tap not in self.gain_taps)
        return (*self.gain_taps, *(None for _ in self.magnitude_taps), *tabled)

    @cached_property
    def magnitudes(self) -> tuple[int, ...]:
        """The samples whose magnitudes address tables."""
        return tuple(sorted({magnitude for _, magnitude in self.tables}))

    @cached_property
    def operands(self) -> tuple[tuple[str, int], ...]:
        """All that the network takes from the input, in the groups of `operand_counts`."""
        sizes = iter(self.magnitude_taps)
        parts: tuple[tuple[str, int], ...] = ()
        for tap in self.linear_taps + self.taps:
            parts += (("magnitude", next(sizes)),) * 2 if tap is None else (("i", tap), ("q", tap))
        return self.features + parts + tuple(("magnitude", offset) for offset in self.magnitudes)

    @property
    def operand_counts(self) -> tuple[int, int, int, int]:
        """Features, I and Q of the linear taps, I and Q of `taps`, and `magnitudes`."""
        pairs = 2 * len(self.linear_taps), 2 * len(self.taps)
        return self.feature_count, *pairs, len(self.magnitudes)

    @cached_property
    def lookahead(self) -> int:
        return max(0, *(offset for _, offset in self.operands))

    @property
    def input_bits(self) -> int:
        return 2 * self.sample.bits

    @property
    def output_bits(self) -> int:
        return 2 * self.sample.bits

    @cached_property
    def tanh_table(self) -> np.ndarray:
        """tanh at both ends of every piece, as state codes."""
        reach = 1 << (TANH_INTEGER_BITS - 1)
        knots = np.linspace(-reach, reach, (1 << TANH_INDEX_BITS) + 1)
        return np.round(np.tanh(knots) * self.state.one).astype(np.int64)

    @cached_property
    def table_basis(self) -> np.ndarray:
        """[entry, knot]: what each knot adds to each of a table's entries."""
        return splines.basis(self.table_pieces, 1 << self.table_bits)

    @cached_property
    def table_slopes(self) -> np.ndarray:
        """[knot, entry]: the slope of `table_basis` in the magnitude. The last entry is flat."""
        size = len(self.table_basis)
        return np.gradient(self.table_basis.T, 1 / size, axis=1) * (np.arange(size) < size - 1)

    def table_entries(self, knots: np.ndarray) -> np.ndarray:
        """The tables as the core holds them, [row, entry], from the parameter `table`."""
        return np.floor(knots @ self.table_basis.T + 0.5).astype(np.int64)

    @cached_property
    def matrices(self) -> dict[str, tuple[int, int]]:
        """The trained parameters, with their rows and columns. Complex ones take two rows."""
        rows = len(GATES[self.cell]) * self.hidden
        tables = {"table": (2 * len(self.tables), self.table_basis.shape[1])}
        return {
            "feature": (rows, self.feature_count + 1),
            "hidden": (rows, self.hidden + 1),
            "readout": (2, 2 * len(self.linear_taps) + self.adds_state * (self.hidden + 1)),
            "gain": (2 * self.state_gains, self.hidden + 1),
            "filter": (2, 2 * len(self.filter_delays)),
        } | (tables if self.tables else {})

    @cached_property
    def formats(self) -> dict[str, Fixed]:
        """Of each matrix."""
        own = {"table": self.table} | (CODED_WEIGHTS if self.coded else {})
        return {name: own.get(name, self.weight) for name in self.matrices}

    @property
    def tensors(self) -> dict[str, Tensor]:
        weights = {}
        for name, number in self.formats.items():
            # A coded weight is also multiplied by a negative code.
            lowest = number.lowest + (self.coded and name in CODED_WEIGHTS)
            weights[name] = Tensor(self.matrices[name], lowest, number.highest)
        return weights | {
            "threshold": Tensor((self.columns,), 0, self.state.highest),
            "peak": Tensor((1,), 1, self.state.highest),
        }

    @property
    def parameter_count(self) -> int:
        return sum(rows * columns for rows, columns in self.matrices.values())

    def weight_words(self, parameters: Parameters) -> np.ndarray:
        from rtl.dpd.image import Image

        return Image(self).words(parameters)

    def engine(self, shape: CoreShape) -> Engine:
        from rtl.dpd.engine import DeltaEngine

        return DeltaEngine(self, shape)

    def encode(self, scaled: np.ndarray) -> np.ndarray:
        parts = np.ascontiguousarray(scaled, np.result_type(scaled, np.complex64))
        codes = np.rint(parts.view(parts.real.dtype))
        np.clip(codes, self.sample.lowest, self.sample.highest, out=codes)
        return codes.astype("<i2").view(self.input_word)

    def decode(self, words: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(words).view("<i2").astype(np.float32).view(np.complex64)

    def activity(self, counters: Mapping[str, int], samples: int) -> dict[str, float]:
        hidden = counters["skipped_hidden_columns"]
        skipped = counters["skipped_feature_columns"] + hidden
        return {
            "columns_skipped": skipped / (samples * self.columns or 1),
            "hidden_columns_skipped": hidden / (samples * self.hidden or 1),
        }
