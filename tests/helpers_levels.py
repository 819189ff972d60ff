"""A predistorter at other levels than it was trained at, on silence, and on tones."""

import numpy as np
import scipy.signal

from sim.dpd import fast
from sim.dpd.amplifiers import pairs
from sw import api
from sw.dpd.band import Band
from sw.dpd.metrics import aclr_db, decibels, mean_power
from tests.helpers_bench import observed, waveform

BAND = Band(sample_rate_hz=1.0, bandwidth_hz=0.2)
LEVELS_DB = np.arange(0, -31, -3)
#: A level is safe if its ACLR is this close to the bare PA's, or else this good.
MOST_LOSS_DB, GOOD_DB = 1, -52
#: A state may linger in a narrow band of levels only, so tones are tried at this many.
TONE_LEVELS = 400


def trained_on(pa, *, samples=100_000, **options):
    """From one capture through a receiver of 50 dB SNR. The peak is 1."""
    sent = waveform(samples)
    source = api.Source(sent, observed(pa(sent), snr_db=50))
    return api.train("dpd", source, progress=False, **options)


def predistorted(model, signal):
    return api.run(model, signal).outputs.astype(complex)


def sweep(model, pa):
    """The ACLR with the predistorter and without, at each of `LEVELS_DB`, on a fresh signal."""
    signals = [waveform(40_000, seed=9) * 10 ** (db / 20) for db in LEVELS_DB]
    ours = [aclr_db(pa(predistorted(model, it)), BAND) for it in signals]
    return np.array(ours), np.array([aclr_db(pa(it), BAND) for it in signals])


def margins_db(ours, bare):
    """By how much each level is safe."""
    return np.maximum(bare + MOST_LOSS_DB, GOOD_DB) - ours


def power_lost_db(model, pa):
    signal = waveform(40_000, seed=9)
    return decibels(mean_power(pa(signal)) / mean_power(pa(predistorted(model, signal))))


def peak_compression_db(pa):
    """The gain on a small signal, against that on its highest sample."""
    signal = waveform(40_000, seed=9)
    peaks = np.abs(signal) == np.abs(signal).max()
    return decibels(mean_power(100 * pa(signal / 100)[peaks]) / mean_power(pa(signal)[peaks]))


def silent_after(model, burst):
    """Samples from the end of a burst to the last output that is not zero."""
    return len(np.trim_zeros(predistorted(model, np.pad(burst, (0, 4000)))[len(burst) :], "b"))


def restart_spur_dbc(model, peak=1.0):
    """The highest line that blocks add to serial mode's output, on one tone or on two."""
    spec, random = model.spec, np.random.default_rng(0)
    size, steps = (2, 1, TONE_LEVELS), np.arange(6 * spec.block)[:, None]
    turns = random.uniform(-0.09, 0.09, size) * steps + random.random(size)
    first, other = np.exp(2j * np.pi * turns)
    signals = np.where(np.arange(TONE_LEVELS) % 3, first, (first + other) / 2)
    signals *= (
        np.linspace(0.02, 1, TONE_LEVELS) * peak * model.scaling.input_scale / spec.sample.one
    )
    network = fast.Network(spec, model.parameters)

    def from_reset(start, end):
        y = network.forward(pairs(signals[start:end])).y
        return y[:, 0] + 1j * y[:, 1]

    whole = from_reset(0, None)[2 * spec.block :]
    starts = steps[2 * spec.block :: spec.block, 0]
    blocks = [from_reset(it - spec.warmup, it + spec.block)[spec.warmup :] for it in starts]
    return decibels((_highest_line(np.concatenate(blocks) - whole) / _highest_line(whole)).max())


def _highest_line(signals):
    window = scipy.signal.get_window("hann", len(signals))[:, None]
    return np.abs(np.fft.fft(signals * window, 4 * len(signals), 0)).max(0) ** 2
