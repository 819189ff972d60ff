"""Training batches, and the loss that weighs their errors by frequency."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import toeplitz
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from sim.dpd.amplifiers import pairs
from sim.dpd.polynomial import real_form
from sw.dpd.band import Band

f32 = np.float32

#: Peaks are rare and hardest to correct, so a third of the windows are drawn by their peak.
PEAK_SHARE, PEAK_POWER = 1 / 3, 8
ADJACENT, MOST_TILT = 3, 20  # a channel's weight against another's: at first, and at most
BINS = 1024


class Windows:
    """Random stretches of a signal and its target, each turned by a random phase."""

    def __init__(self, x: np.ndarray, target: np.ndarray, length: int) -> None:
        self._signals = np.stack([x, target], dtype=np.complex64)
        self._length = length
        peaks = maximum_filter1d(np.abs(x).astype(float), length)[length // 2 :]
        peaks = peaks[: len(x) - length + 1] ** PEAK_POWER
        self._odds = 1 - PEAK_SHARE + PEAK_SHARE * peaks / peaks.mean()
        self._cumulative = self._odds.cumsum()

    def draw(self, rng: np.random.Generator, rows: int) -> tuple[np.ndarray, ...]:
        """Inputs and targets as [time, I and Q, row], and the weights that undo the bias."""
        starts = np.searchsorted(self._cumulative, rng.random(rows) * self._cumulative[-1])
        x, target = self._signals[:, starts + np.arange(self._length)[:, None]]
        turn = np.exp(2j * np.pi * rng.random(rows)).astype(np.complex64)
        return pairs(x * turn), pairs(target * turn), (1 / self._odds[starts]).astype(f32)


@dataclass(frozen=True)
class BandWeights:
    """Of error power, against that in the carriers."""

    channels: float = 20.0  # of all neighbouring channels together
    far: float = 0.3  # beyond them


class BandLoss:
    """Error power, weighted by frequency.

    An emission mask is judged by its worst channel, so `review` shifts weight towards that one.
    """

    def __init__(self, band: Band, weights: BandWeights, *, observed_only: bool = False) -> None:
        # A short window blurs the spectrum, so the heavy parts reach a little past their edges.
        main, channels = band.main(BINS), band.neighbours(BINS)
        channels |= maximum_filter1d(channels, 7, mode="wrap") & main
        rest = np.where(main, 1, weights.far) * ~channels.any(0)
        if observed_only and band.observed_hz:
            rest *= np.abs(band.frequencies(BINS)) < band.observed_hz / 2
        self._parts = uniform_filter1d(np.array([*channels, rest], float), 3, mode="wrap")
        self._total = weights.channels
        adjacent = np.array([abs(it.offset) == 1 for it in band.channels])
        self._usual = np.where(adjacent, ADJACENT, 1)
        self._tilt = np.ones(len(channels))
        self._forms: dict[int, np.ndarray] = {}

    def gradient(self, error: np.ndarray) -> np.ndarray:
        """Half the gradient of the loss in [time, I and Q, row]: times `error`, it is the loss."""
        steps, _, rows = error.shape
        if steps not in self._forms:
            shares = self._usual * self._tilt
            weights = np.append(self._total * shares / shares.sum(), 1) @ self._parts
            self._forms[steps] = real_form(toeplitz(np.fft.ifft(weights)[:steps]))
        return (self._forms[steps] @ error.reshape(-1, rows)).reshape(error.shape)

    def review(self, error: np.ndarray) -> float:
        """The mean loss of a long complex error, as if every channel were the worst one."""
        bins = np.round(np.fft.fftfreq(len(error)) * BINS).astype(int) % BINS
        power = np.bincount(bins, np.abs(np.fft.fft(error) / len(error)) ** 2, BINS)
        powers = self._parts @ power + 1e-30
        channels, rest = powers[:-1], powers[-1]
        if np.isfinite(rest):
            tilt = self._tilt * (channels / channels.max()).clip(0.5)
            self._tilt = (tilt / tilt.max()).clip(1 / MOST_TILT)
            self._forms.clear()
        return float(self._total * channels.max() + rest)
