"""A predistorter's parameters while it trains: unrounded, in one vector."""

import math

import numpy as np

from rtl.dpd.spec import CODED_WEIGHTS, DpdSpec
from rtl.spec import Parameters
from sw.dpd.optimiser import Whitener

_DAMPING = 1e-5  # against the mean variance


def random_start(spec: DpdSpec, rng: np.random.Generator, gain: float = 0.85) -> Parameters:
    """A network that passes its input on with this gain, if it has a path that can."""
    weights = {name: np.zeros(size) for name, size in spec.matrices.items()}
    spreads = {"feature": 0.45 if spec.adds_state else 0.7, "readout": 0.01, "gain": 0.01}
    for name, spread in (spreads | {"hidden": 0.3 / math.sqrt(spec.hidden or 1)}).items():
        weights[name] = rng.normal(0, spread, spec.matrices[name])
    weights["feature"][: spec.hidden, -1] = -1  # a PA's memory is short, so keep little
    weights["hidden"][:, -1] = 0
    tabled = [tap for tap, _ in spec.tables]
    if 0 in tabled:
        weights["table"][2 * tabled.index(0)] = gain
    elif 0 in spec.gain_taps:
        weights["gain"][2 * spec.gain_taps.index(0), -1] = gain
    elif 0 in spec.linear_taps:
        first = spec.adds_state * spec.hidden + 2 * spec.linear_taps.index(0)
        weights["readout"][:, first : first + 2] = gain * np.eye(2)
    codes = {
        name: (w * spec.formats[name].one).round().clip(*spec.tensors[name][1:])
        for name, w in weights.items()
    }
    codes |= {"threshold": np.zeros(spec.columns), "peak": np.array([spec.state.highest])}
    return {name: values.astype(np.int32) for name, values in codes.items()}


class Learner:
    """A coded cell's weights are too coarse to round at each step: they wait for `settle`.

    Attributes
        free: the weights that `move` moves.
        whole: whether `parameters` are all integers, and so a model's.
    """

    def __init__(self, spec: DpdSpec, start: Parameters) -> None:
        self.spec, self._peak = spec, start["peak"]
        self._sizes = [rows * columns for rows, columns in spec.matrices.values()]
        self._one = self._each([it.one for it in spec.formats.values()])
        tensors = [spec.tensors[name] for name in spec.matrices]
        self._range = [
            self._each([it.lowest for it in tensors]),
            self._each([it.highest for it in tensors]),
        ]
        self._in_cell = self._each([name in ("feature", "hidden") for name in spec.matrices])
        self._coarse = self._each([spec.coded and name in CODED_WEIGHTS for name in spec.matrices])
        self._codes = np.concatenate([start[name].ravel() for name in spec.matrices], dtype=float)
        self.threshold = start["threshold"].astype(float)
        self.free, self.whole = np.ones_like(self._coarse), not self._coarse.any()

    @property
    def cell_moves(self) -> bool:
        return bool(self.free[self._in_cell].any())

    def _each(self, values: list[int] | list[bool]) -> np.ndarray:
        return np.repeat(values, self._sizes)

    def parameters(self) -> Parameters:
        codes = self._codes.round().astype(np.int32) if self.whole else self._codes.copy()
        parts = np.split(codes, np.cumsum(self._sizes)[:-1])
        sizes = self.spec.matrices.items()
        matrices = {name: it.reshape(size) for (name, size), it in zip(sizes, parts, strict=True)}
        return matrices | {"threshold": self.threshold.round().astype(np.int32), "peak": self._peak}

    def move(self, step: np.ndarray, decay: float, optimiser: Whitener) -> None:
        one = self._one[self.free]
        self._codes[self.free] -= step * one
        self._codes[self.free & self._in_cell] *= 1 - decay
        if (excess := (self._codes - self._codes.clip(*self._range))[self.free]).any():
            self._codes[self.free] -= optimiser.taking_back(excess / one) * one
        self._codes.clip(*self._range, out=self._codes)

    def settle(self, covariance: np.ndarray) -> None:
        """Round the coarse weights one by one, and fix them. The rest make up for each error.

        The gradients' covariance stands for the loss's curvature, as in Babai's nearest plane.
        """
        # Rounding leaves a covariance of few windows with variances below zero.
        variances, basis = np.linalg.eigh(covariance.astype(float))
        curvature = basis * variances.clip(0) @ basis.T
        curvature += np.eye(len(curvature)) * (_DAMPING * curvature.diagonal().mean() + 1e-30)
        curvature /= np.outer(self._one, self._one)
        # Those that matter most go first, while the most others can still move.
        order = np.lexsort([-curvature.diagonal(), ~self._coarse])
        factor = np.linalg.cholesky(np.linalg.inv(curvature[np.ix_(order, order)]))
        lowest, highest = self._range
        for n, weight in enumerate(order[: self._coarse.sum()]):
            code = self._codes[weight]
            error = code - np.clip(code.round(), lowest[weight], highest[weight])
            self._codes[order] -= error / factor[n, n] * factor[:, n]
        self._codes.clip(lowest, highest, out=self._codes)
        self.free, self.whole = ~self._coarse, True

    def make_room(self, share: float) -> None:
        """Scale the filter's input by `share` and the filter by its inverse: no output changes."""
        spec = self.spec
        if 0 not in spec.filter_delays or self._coarse[~self.free].any():
            return
        parts = dict(
            zip(spec.matrices, np.split(self._codes, np.cumsum(self._sizes)[:-1]), strict=True)
        )
        echoes = parts["filter"].reshape(2, -1, 2)
        direct = echoes[:, spec.filter_delays.index(0)]
        if direct.trace() < 0:  # else it is not the filter that calls for so large an input
            for name in "table", "gain", "readout":
                parts[name] *= share
            echoes /= share
            direct += np.eye(2) * spec.formats["filter"].one * (1 / share - 1)

    def steer(self, shortfall: float) -> None:
        """Raise the hidden threshold while too few columns are skipped."""
        hidden = self.threshold[self.spec.feature_count :]
        hidden[:] = (hidden * math.exp(0.5 * shortfall)).clip(1, self.spec.state.highest)
