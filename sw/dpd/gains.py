"""What a predistorter's tables and filter do to a signal, as far as NumPy alone can tell.

The hidden state is not run: it counts as a constant gain. Signals are on the core's scale.
"""

import numpy as np

from rtl.dpd.spec import DpdSpec
from sw.dpd.regression import terms
from sw.model_file.model import Model

_TYPICAL_MAGNITUDE = 1 / 3
_PEAK_ROWS, _MEAN_ROWS = 16, 512


def as_complex(rows: np.ndarray) -> np.ndarray:
    return rows[0::2] + 1j * rows[1::2]


class Gains:
    """A model's, for one wanted signal. Knots are complex, [table, knot], and 1 is a gain of 1."""

    def __init__(self, spec: DpdSpec, model: Model, wanted: np.ndarray) -> None:
        self._spec = spec
        self.knots = as_complex(model.parameters["table"]) / spec.table.one
        # The filter's weights that pass the signal, and not its image.
        weights = as_complex(model.parameters["filter"])[0] / spec.weight.one
        self.filter = np.eye(1, max(spec.filter_delays, default=0) + 1, dtype=complex)[0]
        np.add.at(self.filter, list(spec.filter_delays), (weights[0::2] - 1j * weights[1::2]) / 2)
        # Of each table's knots, what a tone in the middle of the signal's band gets.
        turn = np.exp(1j * np.angle(np.vdot(wanted[:-1], wanted[1:])))
        self._passed = self.filter @ turn ** -np.arange(len(self.filter))
        self._shares = self._passed * turn ** np.array(spec.tables)[:, 0]
        self._others = self._beside_the_tables(model)

        magnitude = np.abs(wanted)
        full, below = wanted / min(magnitude.max(), 1), magnitude.cumsum()
        spread = np.searchsorted(below, (np.arange(_MEAN_ROWS) + 0.5) / _MEAN_ROWS * below[-1])
        peaks = np.argpartition(magnitude, -_PEAK_ROWS)[-_PEAK_ROWS:]
        self._peaks, self._mean = terms(spec, full, peaks), terms(spec, full, spread)

    @property
    def curve(self) -> np.ndarray:
        """The whole predistorter's gain for that tone, at each table entry."""
        return self._spec.table_basis @ (self._shares @ (self.knots + self._others))

    def mean_change(self, knots: np.ndarray, trained: np.ndarray) -> complex:
        """Of the drive at full level, as a share of that which the knots `trained` give."""
        return self._share(self._mean, knots - trained, trained)

    def within_drive(self, knots: np.ndarray, trained: np.ndarray) -> np.ndarray:
        """The same predistorter, for the greatest gain that drives the PA no harder than `trained`.

        A receiver's gain is unknown, so a capture leaves the target gain open. Both the mean and
        the peaks count: a PA that has come to compress more must give up power, or be clipped.
        """
        basis, whole = self._spec.table_basis, knots + self._others
        slopes = self._spec.table_slopes * (np.arange(len(basis)) + 0.5) / len(basis)
        louder = whole + whole @ slopes @ np.linalg.pinv(basis).T
        room = min(
            -self._share(rows, knots - trained, trained).real
            / max(self._share(rows, louder, trained).real, 0.5)
            for rows in (self._peaks, self._mean)
        )
        return knots + room * louder - 1j * self.mean_change(knots, trained).imag * whole

    def _share(self, rows: np.ndarray, change: np.ndarray, trained: np.ndarray) -> complex:
        drive = rows @ (trained + self._others).ravel()
        return complex(np.vdot(drive, rows @ change.ravel()) / np.vdot(drive, drive))

    def _beside_the_tables(self, model: Model) -> np.ndarray:
        """Each tap's constant gain, as an addition to the first of its tables."""
        spec, others = self._spec, np.zeros((len(self.knots), 1), complex)
        taps = [tap for tap, _ in spec.tables]
        biases = as_complex(model.parameters["gain"])[:, -1] / spec.formats["gain"].one
        for tap, bias in zip(spec.gain_taps, biases, strict=False):
            if tap in taps:
                others[taps.index(tap)] += bias
        if spec.hidden or spec.linear_taps:
            # They must give what the rest lacks of the gain that training aimed at.
            typical = spec.table_basis[int(_TYPICAL_MAGNITUDE * len(spec.table_basis))]
            aim = 10 ** (-model.training.get("backoff_db", 0) / 20)
            main = int(np.abs(taps).argmin())
            lacking = aim - self._shares @ (self.knots + others) @ typical
            others[main] += lacking / self._shares[main]
        return others
