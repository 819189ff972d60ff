"""Back-propagation through `fast.Network`, with every rounding passed straight through."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sim.dpd import kernels
from sim.dpd.fast import Network, Trace, aligned, length

f32 = np.float32

#: The phase of a smaller sample is taken to move no faster than at this magnitude.
PHASE_FLOOR = 0.02


def with_ones(*parts: np.ndarray) -> np.ndarray:
    """The inputs of a matrix whose last column is its bias."""
    return np.concatenate([*parts, np.ones((len(parts[0]), 1, parts[0].shape[2]), f32)], 1)


def turned(x: np.ndarray) -> np.ndarray:
    """I and Q, times j."""
    return x[:, ::-1] * np.array([[-1], [1]], f32)


def signal_gradient(signal: str, x: np.ndarray, d_signal: np.ndarray) -> np.ndarray:
    """The gradient in I and Q, given that in one of the signals derived from them."""
    if signal in ("i", "q"):
        return d_signal * np.array([[signal == "i"], [signal == "q"]], f32)
    size = np.maximum(length(x), f32(1e-9))
    if signal in ("magnitude", "cube"):
        return d_signal * (1 / size if signal == "magnitude" else 3 * size) * x
    across = turned(x) / size
    turn = {"cos": across[:, :1], "sin": across[:, 1:]}[signal]
    return d_signal * turn / np.maximum(size, f32(PHASE_FLOOR)) * across


def limiter_gradient(d_y: np.ndarray, y: np.ndarray, scale: np.ndarray, peak: float) -> np.ndarray:
    """Where the limiter acts, only the phase gets through."""
    outward = (scale < 1) * (d_y * y).sum(1, keepdims=True) * f32(peak**-2)
    return scale * (d_y - outward * y)


class Gradients:
    """Of a loss whose gradient in `trace.y` is `d_y`. The pass's starting state is held fixed."""

    def __init__(self, network: Network, trace: Trace, d_y: np.ndarray) -> None:
        self._spec = spec = network.spec
        self._trace = trace
        self._weights = weights = {name: w.astype(f32) for name, w in network.weights.items()}

        y, scale = trace.y.astype(f32), trace.scale.astype(f32)
        self._d_filter = limiter_gradient(d_y, y, scale, network.peak)
        # A filter's gradient is its transpose, run backwards in time.
        backwards = np.concatenate([np.zeros_like(trace.end.v, f32), self._d_filter[::-1]])
        transposed = network.echoes.transpose(0, 2, 1).astype(f32, "C")
        self._d_v = kernels.echoed(backwards, network.delays, transposed)[::-1].copy()
        self._d_gain = kernels.times_conjugate(self._d_v, trace.taps)
        if trace.saturated.any():
            self._d_gain *= np.abs(trace.gain) < spec.gain.highest / spec.gain.one
        self._d_own = self._d_recurrent = np.empty((len(d_y), 0, d_y.shape[2]), f32)
        if not spec.hidden:
            return

        d_h = weights["gain"][:, :-1].T @ self._d_gain[:, : len(weights["gain"])]
        if spec.adds_state:
            d_h += weights["readout"][:, : spec.hidden].T @ self._d_v
        if spec.coded:  # its gains take the state of the sample before
            d_h = np.concatenate([d_h[1:], np.zeros_like(d_h[:1])])
        self._d_own, self._d_recurrent = kernels.cell_backward(
            d_h,
            trace.h,
            trace.gates,
            trace.fired[: 0 if spec.coded else None],
            weights["hidden"][:, :-1].T.copy(),
            f32(1 - 1 / spec.state.one if spec.activation == "clip" else 0),
        )

    @cached_property
    def weights(self) -> np.ndarray:
        """[weight, row]: the matrices flattened in the spec's order, for each row apart."""
        spec, trace, count = self._spec, self._trace, self._spec.feature_count
        read = with_ones(trace.state, trace.linear) if spec.adds_state else trace.linear
        layers = (
            (self._d_own, trace.sent[1:, : count + 1].copy()),
            (self._d_recurrent, trace.sent[1:, count + 1 :].copy()),
            (self._d_v, read),
            (self._d_gain[:, : 2 * spec.state_gains].copy(), with_ones(trace.state)),
        )
        parts = [kernels.weight_gradients(*layer) for layer in layers]
        return np.concatenate([*parts, self._of_filter(), *self._of_tables()])

    def _of_filter(self) -> np.ndarray:
        v, (steps, _, rows) = self._trace.v.astype(f32), self._d_filter.shape
        gradients = np.empty((2, len(self._spec.filter_delays), 2, rows), f32)
        for n, delay in enumerate(self._spec.filter_delays):
            echo = v[len(v) - steps - delay :]
            gradients[:, n] = kernels.weight_gradients(self._d_filter, echo).reshape(2, 2, rows)
        return gradients.reshape(-1, rows)

    def _of_tables(self) -> Iterator[np.ndarray]:
        spec, d_gains = self._spec, self._d_gains()
        shares = self._looked_up(spec.table_basis.T)
        for tap, magnitude in spec.tables:
            own = aligned(spec, shares, magnitude, len(self._d_v))
            yield kernels.weight_gradients(d_gains[tap], own)

    def _d_gains(self) -> dict[int | None, np.ndarray]:
        taps = enumerate(self._spec.taps)
        return {tap: self._d_gain[:, 2 * n : 2 * n + 2].copy() for n, tap in taps}

    def _looked_up(self, curves: np.ndarray) -> np.ndarray:
        """[time, curve, row], from [curve, entry]."""
        return curves.astype(f32).take(self._trace.addresses, 1).transpose(1, 0, 2).copy()

    @cached_property
    def input(self) -> np.ndarray:
        """In the pass's input, for a network whose features fire whenever they change."""
        spec, trace, weights = self._spec, self._trace, self._weights
        first_linear = spec.hidden if spec.adds_state else 0
        linear = weights["readout"][:, first_linear:][:, : trace.linear.shape[1]]
        d_operands = np.concatenate(
            [
                weights["feature"][:, :-1].T @ self._d_own,
                linear.T @ self._d_v,
                kernels.times_conjugate(self._d_v, trace.gain),
            ],
            1,
        )
        x, steps = trace.x.astype(f32), len(d_operands)
        d_signals = {signal: np.zeros_like(x[:, :1]) for signal, _ in spec.operands}
        for n, (signal, offset) in enumerate(spec.operands[: d_operands.shape[1]]):
            aligned(spec, d_signals[signal], offset, steps)[:, 0] += d_operands[:, n]
        if spec.tables:
            d_gains = self._d_gains()
            slopes = self._looked_up(spec.table_slopes)
            for knots, (tap, magnitude) in zip(
                weights["table"].reshape(len(spec.tables), 2, -1), spec.tables, strict=True
            ):
                slope = knots @ aligned(spec, slopes, magnitude, steps)
                d_size = (slope * d_gains[tap]).sum(1, keepdims=True)
                aligned(spec, d_signals["magnitude"], magnitude, steps)[:] += d_size
        return np.sum([signal_gradient(name, x, d) for name, d in d_signals.items()], 0)[-steps:]
