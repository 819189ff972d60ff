"""The recurrent loop with no multiplier for its weights: coded deltas address their products."""

from collections.abc import Sequence

import numpy as np
from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from rtl.dpd import codes
from rtl.dpd.arithmetic import exceeds, for_a_dsp, narrowed, overflows
from rtl.dpd.control import Tags
from rtl.dpd.gates import Gates
from rtl.dpd.image import HALF_BITS
from rtl.dpd.section import Datapath, Section
from rtl.dpd.spec import CODED_WEIGHTS
from rtl.dpd.weights import WeightColumns, page_writes
from rtl.pipeline import broadcast, delayed, kept, registered
from rtl.sums import Term, bounded, tree_delay
from rtl.tables import Lookup, collected, table_sums

_LARGEST_WEIGHT = max(number.highest for number in CODED_WEIGHTS.values())
_LARGEST_PRODUCT = _LARGEST_WEIGHT * codes.SIZES[-1]
_NEAR_BITS = codes.SIZES[-1].bit_length()  # of a delta that may have a code but the largest


def _constant_table(values: np.ndarray, address: Value, bits: int) -> Value:
    """`values[address]`, as one LUT for each bit."""
    columns = (sum(int(v >> bit & 1) << n for n, v in enumerate(values)) for bit in range(bits))
    return Cat(Const(column, len(values)).bit_select(address, 1) for column in columns)


class CodedEncoder(Section):
    """The delta rule in codes. What a code misses stays pending, and a zero code is a skip.

    Ports
        values: each of `columns`' own.
        codes: see `rtl.dpd.codes`.
    """

    delay = 2

    def __init__(self, datapath: Datapath, columns: range) -> None:
        self.columns = columns
        super().__init__(
            datapath,
            {
                "values": In(datapath.states(len(columns))),
                "codes": Out(data.ArrayLayout(codes.CODE_BITS, len(columns))),
            },
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spec, tags, stored = self.spec, Tags(m, self.tag), self.delay + 1
        dropped = spec.state.fraction - spec.step_bits
        lines = [self.datapath.image.threshold]
        thresholds = self.read(
            m, "thresholds", lines, self.columns, bits=spec.state_bits - 1, bank=tags[0].bank
        )
        # A delta's low bits, as a signed number, count up from zero and then down.
        sizes = np.r_[codes.NEAREST[:-1], codes.NEAREST[:0:-1]]
        for value, threshold, code in zip(self.values, thresholds, self.codes, strict=True):
            now_sent = Signal(signed(spec.stepped.bits + 1), name="sent", reset_less=True)
            sent: Value = Const(0)
            if spec.policy == "coded":
                carried = self.datapath.carry(m, now_sent, valid=tags[stored].valid, late=stored)
                sent = Mux(tags[0].restart, 0, carried)
                steps = _constant_table(codes.STEPS, code, _NEAR_BITS + 1).as_signed()
                m.d.sync += now_sent.eq(delayed(m, sent, self.delay) + steps)
            delta = registered(m, value.shift_right(dropped) - sent, name="delta")
            near = _constant_table(sizes, delta[:_NEAR_BITS], codes.CODE_BITS - 1)
            size = near | overflows(delta, _NEAR_BITS).replicate(len(near))
            chosen = Mux(exceeds(delta, threshold[dropped:]), Cat(size, delta[-1]), 0)
            m.d.comb += code.eq(broadcast(m, chosen, name="code"))
        return m


class CodedCell(Section):
    """The features' products are added first, outside the loop; then those of the state.

    Attributes
        loop: the least period that it can run at.

    Ports
        features: φ.
        gains: the part that the state sets, in the spec's `gain` format, but not yet saturated.
        fired: the columns that this sample sends.
    """

    retry_delay = None

    def __init__(self, datapath: Datapath) -> None:
        spec = datapath.spec
        count, reach = spec.feature_count, 2 * spec.stepped.one + codes.SIZES[-1]
        # Of each sum: the state reaches half as far as a feature, and there are two biases.
        self._bound = _LARGEST_WEIGHT * (reach * count + (reach + 1) // 2 * (spec.hidden + 4))
        self._of_features = CodedEncoder(datapath, range(count))
        self._of_state = CodedEncoder(datapath, range(count, spec.columns))
        self._to_state = spec.state.fraction - spec.step_bits - CODED_WEIGHTS["hidden"].fraction
        self._to_gain = spec.weight.fraction - spec.step_bits - CODED_WEIGHTS["gain"].fraction
        bits = bounded(self._bound).width
        self._gates = Gates(datapath, signed(bits + max(self._to_state, 0)))

        self._state_stage = tree_delay(count + 1)
        self.delay = self._state_stage + CodedEncoder.delay + tree_delay(spec.hidden + 1)
        self._end = self.delay + self._gates.delay
        # In serial mode a state waits in a register of its own.
        self.loop = max(self._end - self._state_stage + (spec.block is None), self.delay)
        gain = signed(bits + max(self._to_gain, 0))
        super().__init__(
            datapath,
            {
                "features": In(datapath.states(count)),
                "gains": Out(data.ArrayLayout(gain, 2 * spec.state_gains)),
                "fired": Out(spec.columns),
            },
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        tags, gates, stage = Tags(m, self.tag), self._gates, self._state_stage
        self.attach(m, "of_features", self._of_features, tags[0])
        self.attach(m, "of_state", self._of_state, tags[stage])
        self.attach(m, "gates", gates, tags[self.delay])
        h = Value.cast(gates.new)
        carried = self.datapath.carry(m, h, valid=tags[self._end].valid, late=self._end - stage)
        old = Mux(tags[stage].restart, 0, carried)
        gains, sums = self._sums(m, tags)
        m.d.comb += [
            self._of_features.values.eq(self.features),
            self._of_state.values.eq(old),
            gates.old.eq(for_a_dsp(m, old, self.delay + gates.old_delay - stage)),
            *(a.eq(b.shift_left(self._to_state)) for a, b in zip(gates.sums, sums, strict=True)),
            *(a.eq(b.shift_left(self._to_gain)) for a, b in zip(self.gains, gains, strict=True)),
        ]
        fired = (
            delayed(
                m, Cat(code.any() for code in encoder.codes), self.delay - encoder.delay - start
            )
            for encoder, start in ((self._of_features, 0), (self._of_state, stage))
        )
        m.d.comb += self.fired.eq(Cat(fired))
        return m

    def _sums(self, m: Module, tags: Tags) -> tuple[list[Signal], list[Signal]]:
        """The gains' and the gates'. They keep every bit, so they never drift."""
        image, shape = self.datapath.image, bounded(self._bound)
        gains = [Signal(shape, name="gain") for _ in self.gains]
        gates = [Signal(shape, name="gate") for _ in range(image.accumulators)]
        first, second = CodedEncoder.delay, self._state_stage + CodedEncoder.delay
        row, lookups = self._products(m, tags)
        count = self.spec.feature_count
        starts = self._starts(m, tags, gates, image.cell_bias, 0, first)
        partial = table_sums(m, lookups[:count], row[len(gains) :], starts)
        others = self._starts(m, tags, gains, image.readout_bias, 2, second)
        others += [Term(narrowed(it, shape.width), self._bound) for it in partial]
        totals = table_sums(m, lookups[count:], row, others)
        m.d.comb += [own.eq(total) for own, total in zip(gains + gates, totals, strict=True)]
        return gains, gates

    def _starts(
        self, m: Module, tags: Tags, sums: Sequence[Signal], line: int, first_row: int, stage: int
    ) -> list[Term]:
        """What these sums start from at this stage: their last values, or else their biases."""
        spec, early = self.spec, stage - 1
        biases = self.read(
            m,
            f"biases{line}",
            [line],
            range(first_row, first_row + len(sums)),
            bits=bounded(2 * _LARGEST_WEIGHT).width,
            bank=tags[early - WeightColumns.delay].bank,
        )
        starts = []
        for total, bias in zip(sums, biases, strict=True):
            start = bias.shift_left(spec.step_bits)
            if spec.policy == "coded":
                valid = tags[self.delay].valid
                carried = self.datapath.carry(m, total, valid=valid, late=self.delay - early)
                start = Mux(tags[early].restart, start, carried)
            starts.append(Term(registered(m, start, name="start"), self._bound))
        return starts

    def _products(self, m: Module, tags: Tags) -> tuple[list[Value], list[Lookup]]:
        """The row that is being loaded, and each column's table."""
        image, bank_bits = self.datapath.image, self.datapath.banks - 1
        write = page_writes(m, self.write, image.products, bank_bits)
        count = (len(self.gains) + image.accumulators) // 2
        words = collected(m, write.data, valid=write.valid, count=count)
        row = [word.word_select(half, HALF_BITS) for word in words for half in range(2)]
        last, target = write.place[: image.product_bits].all(), write.place[image.product_bits :]
        lookups = []
        for encoder, start in (self._of_features, 0), (self._of_state, self._state_stage):
            for column, code in zip(encoder.columns, encoder.codes, strict=True):
                bank = [kept(m, tags[start + encoder.delay - 1].bank) for _ in range(bank_bits)]
                enable = registered(m, write.pages[column] & last, name="enable")
                address = kept(m, target, name="write_address")
                lookups.append(Lookup(Cat(code, *bank), address, enable, _LARGEST_PRODUCT))
        return row, lookups
