"""Where each of a predistorter's parameters lies in a weight bank."""

from typing import NamedTuple

import numpy as np

from rtl.dpd import codes
from rtl.dpd.spec import DpdSpec
from rtl.spec import Parameters

#: A word of a page holds two numbers, the first in its low half.
HALF_BITS = 16


class Pages(NamedTuple):
    """Page n has the addresses from n × 2^`bits` on."""

    numbers: range
    bits: int

    @classmethod
    def after(cls, words: int, *, count: int, bits: int) -> "Pages":
        first = -(-words >> bits)
        return cls(range(first, first + count), bits)

    @property
    def end(self) -> int:
        return self.numbers.stop << self.bits


class Image:
    """A bank starts with lines; row r of a line has address line × 2^`row_bits` + r.

    Attributes
        accumulators: rows of the cell. A GRU keeps the hidden columns' part of the candidate in
            rows of its own, after the gates, because the reset gate scales that part alone.
        cell, readout, filter: the line of each column of that layer that has multipliers. The
            readout's rows are I and Q, then the gains.
        cell_bias, readout_bias, threshold, peak: a line each.
        products: a page for each column of a coded cell. For each code it has 2^`product_bits`
            words, which end with the code times the column's gains, then times its gates.
        tables: a page for each table, with a word for each entry.
    """

    def __init__(self, spec: DpdSpec) -> None:
        self.spec = spec
        self.accumulators = spec.hidden * (4 if spec.cell == "gru" else 2)
        self.readout_rows = 2 + 2 * spec.state_gains
        self.row_bits = (max(self.accumulators, spec.columns, self.readout_rows) - 1).bit_length()
        self.state_lines = 0 if spec.coded else spec.hidden
        self.cell = range(0 if spec.coded else spec.columns)
        self.cell_bias = self.cell.stop
        self.readout_bias = self.cell_bias + 1 + self.state_lines + 2 * len(spec.linear_taps)
        self.readout = range(self.cell_bias + 1, self.readout_bias)
        self.threshold = self.readout_bias + 1
        self.peak = self.threshold + 1
        self.filter = range(self.peak + 1, self.peak + 1 + 2 * len(spec.filter_delays))
        self.product_bits = (spec.hidden + spec.state_gains - 1).bit_length()
        self.products = Pages.after(
            self.filter.stop << self.row_bits,
            count=spec.coded * spec.columns,
            bits=spec.coded * (codes.CODE_BITS + self.product_bits),
        )
        self.tables = Pages.after(
            self.products.end, count=len(spec.tables), bits=spec.table_bits if spec.tables else 0
        )

    def cell_rows(self, column: int) -> list[int]:
        """The accumulator that each of a column's weights adds to."""
        units = self.spec.hidden
        rows = list(range(self.spec.matrices["hidden"][0]))
        if self.spec.cell == "gru" and column >= self.spec.feature_count:
            rows[units : 2 * units] = range(3 * units, 4 * units)
        return rows

    def words(self, parameters: Parameters) -> np.ndarray:
        words, lines = np.zeros(self.tables.end, np.int32), self._lines(parameters).ravel()
        words[: len(lines)] = lines
        for pages, numbers in (self.products, self._products), (self.tables, self._entries):
            if pages.numbers:
                pairs = np.ascontiguousarray(numbers(parameters), "<i2").view("<i4")
                words[pages.numbers.start << pages.bits : pages.end] = pairs.ravel()
        return words.view(np.uint32)

    def _lines(self, parameters: Parameters) -> np.ndarray:
        spec = self.spec
        table = np.zeros((self.filter.stop, 1 << self.row_bits), np.int32)
        for name, first in ("feature", 0), ("hidden", spec.feature_count):
            rows, columns = self.cell_rows(first), parameters[name].T
            table[self.cell_bias, rows] += columns[-1]
            if self.cell:
                table[first : first + len(columns) - 1, rows] = columns[:-1]
        end = self.readout_bias + spec.adds_state
        table[end - spec.matrices["readout"][1] : end, :2] = parameters["readout"].T
        gains, of_state = slice(2, self.readout_rows), self.readout[: self.state_lines]
        table[list(of_state), gains] = parameters["gain"].T[: self.state_lines]
        table[self.readout_bias, gains] = parameters["gain"][:, -1]
        table[self.threshold, : spec.columns] = parameters["threshold"]
        table[self.peak, :1] = parameters["peak"]
        table[self.filter.start :, :2] = parameters["filter"].T
        return table

    def _products(self, parameters: Parameters) -> np.ndarray:
        """[column, code, row]."""
        of_state = np.concatenate([parameters["gain"], parameters["hidden"]])
        columns = [
            np.pad(matrix.T[:-1], ((0, 0), ((2 << self.product_bits) - len(matrix), 0)))
            for matrix in (parameters["feature"], of_state)
        ]
        return np.concatenate(columns)[:, None] * codes.STEPS[:, None]

    def _entries(self, parameters: Parameters) -> np.ndarray:
        """[table, entry, part]."""
        entries = self.spec.table_entries(parameters["table"])
        return entries.reshape(len(self.spec.tables), 2, -1).transpose(0, 2, 1)
