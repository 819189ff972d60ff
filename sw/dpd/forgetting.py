"""Makes a network forget its state within the warm-up, so that block restarts leave no spur."""

from dataclasses import fields

import numpy as np
from scipy.signal import welch

from rtl.dpd.spec import DpdSpec
from rtl.spec import Parameters
from sim.dpd import fast
from sim.dpd.amplifiers import pairs
from sim.dpd.gradients import Gradients

#: The signals of a sweep, and how many of its worst are trained on until the next.
SWEPT, SUSPECTS = 256, 8
#: Spurs, as shares of their tone's amplitude: one that is left alone, and the highest of a clean
#: sweep. That leaves room below −55 dBc for the signals that a sweep misses.
HARMLESS, CLEAN = 10 ** (-66 / 20), 10 ** (-62 / 20)
#: The pull on a spur, against that on the loss.
WEAKEST, STRONGEST = 2.0, 64.0
#: Of a tone's gradient, against a window's. The optimiser would drop a much larger one.
LARGEST = 20
#: The most of its state that a unit may keep each sample, on average.
MOST_KEPT = 0.9
#: Tones lie where the signal has this share of its highest density.
IN_BAND = 0.01
_PROBE = 1 << 15  # samples


def half_restarted(spec: DpdSpec, end: fast.State) -> fast.State:
    """Every other window goes on from an unrelated one's state, and has to forget it.

    Without that, a network can learn to count from its reset, and fail on a long stream.
    """
    state = fast.State.reset(spec, end.h.shape[1])
    state.h[:, ::2], state.sent[:, ::2] = end.h[:, ::2], end.sent[:, ::2]
    return state


class Tones:
    """One tone or two, each run on and restarted as a block is: the two runs must agree.

    No modulated signal stays at one level for long, so there a state may linger unnoticed. The
    levels at fault may be few, so a sweep finds them, and only those are trained on.
    """

    def __init__(self, spec: DpdSpec, signal: np.ndarray, rng: np.random.Generator) -> None:
        assert spec.block
        self._spec, self._block, self._rng = spec, spec.block, rng
        probe = signal[:_PROBE]
        frequencies, powers = welch(probe, nperseg=256, detrend=False, return_onesided=False)
        self._turns = 2 * np.pi * frequencies[powers > IN_BAND * powers.max()]
        self._peak = np.abs(signal).max()
        self._suspects, self._pull = self._draw(SUSPECTS), WEAKEST

    def sweep(self, parameters: Parameters) -> float:
        """The highest spur. While that is not clean, the pull grows."""
        signals = np.concatenate([self._suspects, self._draw(SWEPT - SUSPECTS)], 2)
        lines = self._lines(self._both_runs(fast.Network(self._spec, parameters), signals))
        spurs = np.abs(lines).max(0)
        self._suspects = signals[..., spurs.argsort()[-SUSPECTS:]]
        spur = float(spurs.max())
        self._pull = np.clip(self._pull * (0.9 if spur <= CLEAN else 1.5), WEAKEST, STRONGEST)
        return spur

    def pull(self, network: fast.Network, gradients: np.ndarray) -> None:
        """Add the suspects' gradients to the first of a batch's, [weight, window]."""
        if self._pull == WEAKEST:  # the last few sweeps were clean
            return
        trace = self._both_runs(network, self._suspects)
        each = self._of_latches(trace)
        if (d_y := self._of_spurs(trace)).any():
            each += self._pull * Gradients(network, trace, d_y).weights
        each = np.nan_to_num(each[:, ::2] + each[:, 1::2], posinf=0, neginf=0)
        largest = LARGEST * np.median(np.abs(gradients).max(0))
        gradients[:, :SUSPECTS] += each * largest / np.abs(each).max(0).clip(largest + 1e-30)

    def _both_runs(self, network: fast.Network, signals: np.ndarray) -> fast.Trace:
        """Even rows have had a block of their signal before, and odd ones start from a reset."""
        before, now = np.split(signals, [self._block])
        end, start = network.forward(before).end, fast.State.reset(self._spec, 2 * now.shape[2])
        for part in fields(start):
            getattr(start, part.name)[..., ::2] = getattr(end, part.name)
        return network.forward(now.repeat(2, 2), start)

    def _lines(self, trace: fast.Trace) -> np.ndarray:
        """[frequency, signal]: the spectrum of what a restart adds, against the highest tone."""
        kept = trace.y[-self._block :, 0] + 1j * trace.y[-self._block :, 1]
        own, restarted = np.fft.fft([kept[:, ::2], kept[:, 1::2]], 2 * self._block, 1)
        return (own - restarted) / (np.abs(own).max(0) + 1e-30)

    def _of_spurs(self, trace: fast.Trace) -> np.ndarray:
        """The gradient in the output of each signal's highest line, where that does harm."""
        lines, d_y = self._lines(trace), np.zeros(trace.y.shape, np.float32)
        highest = np.abs(lines) >= np.abs(lines).max(0).clip(HARMLESS)
        tones = np.fft.ifft(highest * np.sign(lines), axis=0, norm="forward")[: self._block]
        d_y[-self._block :, :, ::2] = pairs(tones / np.sqrt(self._block))
        d_y[..., 1::2] = -d_y[..., ::2]
        return d_y

    def _of_latches(self, trace: fast.Trace) -> np.ndarray:
        """No loss's gradient passes a saturated keep gate, so this one goes to its sum."""
        spec, rows = self._spec, 2 * SUSPECTS
        kept = (1 + trace.gates[:, 0].mean(0).reshape(spec.hidden, 1, rows)) / 2
        parts = {name: np.zeros((*size, rows)) for name, size in spec.matrices.items()}
        sent = np.split(trace.sent[1:].mean(0), [spec.feature_count + 1])
        for name, inputs in zip(("feature", "hidden"), sent, strict=True):
            parts[name][: spec.hidden] = (kept - MOST_KEPT).clip(0) * inputs
        return np.concatenate([part.reshape(-1, rows) for part in parts.values()])

    def _draw(self, count: int) -> np.ndarray:
        rng, size = self._rng, (2, 1, count)
        steps = np.arange(2 * self._block + self._spec.warmup)[:, None]
        phases = rng.choice(self._turns, size) * steps + 2 * np.pi * rng.random(size)
        first, other = np.exp(1j * phases)
        second = rng.integers(2, size=count) * 0.5
        levels = self._peak * rng.uniform(0.02, 1, count)
        return pairs(levels * ((1 - second) * first + second * other))
