"""PAs, links and instruments written for the tests. No recipe is tuned to them but to `doherty`."""

import numpy as np
import scipy.signal


def waveform(count, seed=0, occupied=0.18, centre=0.0):
    """Band-limited noise with a peak of 1, as OFDM looks after crest factor reduction."""
    random = np.random.default_rng(seed)
    band = np.abs(np.fft.fftfreq(count) - centre) < occupied / 2
    signal = np.fft.ifft(band * (random.standard_normal((count, 2)) @ [1, 1j]))
    limit = 10 ** (9.5 / 20) * signal.std()
    for _ in range(4):
        signal = np.fft.ifft(band * np.fft.fft(signal / np.maximum(np.abs(signal) / limit, 1)))
    return signal / np.abs(signal).max()


def clipped(signal, crest_db=7, occupied=0.18):
    """Crest factor reduction by clipping and filtering, which leaves many equal peaks."""
    band = np.abs(np.fft.fftfreq(len(signal))) < occupied / 2
    for _ in range(20):
        limit = 10 ** (crest_db / 20) * signal.std()
        signal = np.fft.ifft(band * np.fft.fft(signal / np.maximum(np.abs(signal) / limit, 1)))
    return signal / np.abs(signal).max()


def wifi(symbols, seed=0, oversampling=5):
    """802.11a's OFDM, interpolated: its symbols' sidelobes reach to the edge of its channel."""
    random = np.random.default_rng(seed)
    subcarriers = np.zeros((symbols, 64), complex)
    subcarriers[:, np.r_[-26:0, 1:27]] = (2 * random.integers(4, size=(symbols, 52, 2)) - 3) @ [
        1,
        1j,
    ]
    bodies = np.fft.ifft(subcarriers)
    native = np.concatenate([bodies[:, -16:], bodies], axis=1).ravel()
    signal = scipy.signal.resample(native, oversampling * len(native))
    return signal / np.abs(signal).max()


def memory_polynomial(sent):
    weights = {
        1: [1.0, 0.06 - 0.03j, -0.02 + 0.01j],
        3: [-0.26 + 0.17j, -0.04 + 0.02j, 0.015j],
        5: [0.07 - 0.06j, 0.01, -0.005],
    }
    return sum(
        scipy.signal.lfilter(taps, 1, sent * np.abs(sent) ** (order - 1))
        for order, taps in weights.items()
    )


def wiener_hammerstein(sent):
    inner = scipy.signal.lfilter([0.92, 0.1 + 0.03j, -0.02], 1, sent)
    power = np.abs(inner) ** 2
    rapp = inner / (1 + (power / 1.1) ** 2) ** 0.25 * np.exp(0.3j * power / (1 + 0.5 * power))
    return scipy.signal.lfilter([1, 0.05j], [1, -0.08], rapp)


def _lagging(values, samples):
    """A first-order low-pass with this time constant."""
    kept = np.exp(-1 / samples)
    return scipy.signal.lfilter([1 - kept], [1, -kept], values)


def _limited(drive, ceiling, sharpness):
    """Rapp's saturating device."""
    return drive / (1 + (np.abs(drive) / ceiling) ** (2 * sharpness)) ** (0.5 / sharpness)


def _trapped(power, capture=12, emission=300):
    """Charge in a GaN device's traps, which fill at a peak and empty slowly."""
    charge, held = np.empty(len(power)), 0.0
    for n, level in enumerate(power.tolist()):
        charge[n] = held = held + (level - held) / (capture if level > held else emission)
    return charge


def doherty(sent):
    """A class AB device, and a class C one that takes over from half the peak amplitude.

    The supply sags with the current through a bias network of 40 samples, and trapped charge
    lowers the gain. It is compressed by about 2 dB at an input of 1.
    """
    drive = scipy.signal.lfilter([0.95, 0.06 - 0.03j, -0.01], 1, sent)
    level = np.abs(drive)
    supply = 1 - 0.12 * _lagging(level, 40)
    carrier = _limited(drive, 0.56 * supply, 1.6) * np.exp(0.2j * level**2)
    # The peaking path is longer by part of a sample, and its phase is not quite the carrier's.
    opened = np.logaddexp(0, 12 * (level - 0.5)) / 12 - np.logaddexp(0, -6) / 12
    peaking = _limited(drive * 0.95 * opened / np.maximum(level, 0.25), 0.6 * supply, 2)
    peaking = scipy.signal.lfilter([0.8, 0.2], 1, peaking) * np.exp(0.5j)
    combined = (carrier + peaking) * (1 - (0.1 - 0.06j) * _trapped(level**2))
    return scipy.signal.lfilter([1, 0.04j], [1, -0.05], combined)


def asymmetric_doherty(sent):
    """A peaking device of twice the size, which opens at a third of the peak amplitude.

    The bias network rings every 25 samples, and heat turns the phase over 150.
    """
    drive = scipy.signal.lfilter([0.96, 0.04 + 0.04j], [1, 0.02j], sent)
    level, pole = np.abs(drive), 0.85 * np.exp(2j * np.pi / 25)
    poles = np.poly([pole, pole.conjugate()]).real
    supply = 1 - 0.06 * scipy.signal.lfilter([poles.sum()], poles, level)
    carrier = _limited(drive, 0.4 * supply, 1.8)
    opened = np.logaddexp(0, 14 * (level - 1 / 3)) / 14 * level / np.hypot(level, 0.1) ** 2
    peaking = _limited(0.9 * drive * opened, 0.75 * supply, 2) * np.exp(-0.35j)
    combined = carrier + scipy.signal.lfilter([0.9, 0.15, -0.05], 1, peaking)
    return combined * np.exp(0.15j * _lagging(level**2, 150) - 0.15j * level**2)


def saturated(sent):
    """A solid-state PA driven so hard that it is compressed by 5 dB at an input of 1."""
    drive = scipy.signal.lfilter([0.97, 0.05 + 0.02j, -0.02], 1, sent)
    power = np.abs(drive) ** 2
    output = _limited(drive, 0.6, 1.5) * np.exp(0.25j * power / (0.4 + power))
    return scipy.signal.lfilter([1, -0.03j], 1, output)


def drifted(pa, amount=1.0):
    """`pa` as it is when hotter: it has less gain, compresses and turns more, and is detuned."""

    def warm(sent):
        detuned = scipy.signal.lfilter([1 - 0.01j * amount, 0.01j * amount], 1, sent)
        output = pa(detuned)
        return output * (1 - amount * (0.01 + (0.04 - 0.07j) * np.abs(output) ** 2))

    return warm


def with_image(pa, image=0.025 - 0.015j):
    """`pa` behind a modulator whose I and Q differ in gain and are not at right angles."""
    return lambda sent: pa(sent + image * np.conj(sent))


def delayed(signal, delay):
    padded = np.pad(signal, (0, 4096))
    shifted = np.fft.ifft(
        np.fft.fft(padded) * np.exp(-2j * np.pi * np.fft.fftfreq(len(padded)) * delay)
    )
    return shifted[: len(signal)]


def looped(pa, period, count, trigger):
    """`count` samples from a PA whose generator plays `period` over and over."""
    settled = pa(np.tile(period, 2))[len(period) :]
    return np.resize(np.roll(settled, -trigger), count)


def observed(
    output,
    *,
    delay=37.3,
    gain=-0.008 + 0.018j,
    dc=0.03 - 0.02j,
    frequency=2e-6,
    snr_db=55,
    image=0,
    rate_ratio=1,
    seed=7,
):
    """A PA's output as a receiver records it."""
    level = output.std()
    output = delayed(output, delay) * np.exp(2j * np.pi * frequency * np.arange(len(output)))
    if rate_ratio != 1:
        output = scipy.signal.resample(output, round(rate_ratio * len(output)))
    noise = np.random.default_rng(seed).standard_normal((len(output), 2)) @ [1, 1j] / np.sqrt(2)
    mixed = gain * (output + level * (dc + noise * 10 ** (-snr_db / 20)))
    return mixed + image * mixed.conj()


def band_limited_link(count, seed=0, samples_per_symbol=1, noise=0.07, cutoff=0.36):
    """PAM-4 through a saturating modulator and a slow receiver: samples, and level indices."""
    random = np.random.default_rng(seed)
    symbols = random.integers(4, size=count)
    held = np.repeat(symbols / 1.5 - 1, 12)
    driven = scipy.signal.lfilter(*scipy.signal.bessel(2, 0.5, norm="mag", fs=12), held)
    light = (1 + 0.45 * np.sin(1.1 * driven)) ** 2
    current = scipy.signal.lfilter(*scipy.signal.butter(4, cutoff, fs=12), light)
    samples = current[2 :: 12 // samples_per_symbol]
    return samples + noise * random.standard_normal(len(samples)), symbols
