"""The model of the PA that a predistorter is trained through and scored on."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.linalg

from rtl.dpd.spec import DpdSpec
from sim.dpd import polynomial
from sim.dpd.amplifiers import Amplifier, ArenaAmplifier, NetworkAmplifier, Wire
from sim.dpd.polynomial import Polynomial, Transmitter, real_form
from sw.dpd.band import Band
from sw.dpd.data import Capture, PaData
from sw.dpd.fit import Schedule, fit
from sw.dpd.learner import random_start
from sw.dpd.metrics import adjacent_db, decibels, leakage_db, mean_power, spectrum
from sw.dpd.problem import Problem
from sw.dpd.receiver import undone
from sw.dpd.windows import BandLoss

#: Its state only sets gains, so it is silent on silence and nearly linear on small signals.
SPEC = DpdSpec(
    cell="janet",
    hidden=10,
    features=tuple((signal, k) for k in (0, 1) for signal in ("i", "q", "magnitude")),
    readout="gains",
    gain_taps=(0, 1, -1),
    tables=((0, 0), (0, 1), (0, -1), (1, 1), (-1, -1)),
    table_pieces=12,
    table_bits=11,
    filter_delays=(1, *range(3, 31, 3)),
)
SCHEDULE = Schedule(steps=3000, decay=2e-4)
#: A capture has few samples near its peak, or none in the training split. Limp tables go anywhere
#: there; these go on straight.
STIFFNESS = 1.0
#: The memory polynomial that takes up what the network leaves.
TAPS, ORDERS = range(-14, 4), 5
#: The filter that stands for a PA on small signals, and the level at which it is fitted.
QUIET_TAPS, QUIET_LEVEL = range(-28, 4), 10 ** (-16 / 20)
MAX_TRAINING, MAX_VALIDATION = 1 << 20, 1 << 15  # samples; more teach these networks nothing
_PROBE = 1 << 13  # samples
#: The price of straying from the network's response to white noise: a stray of −20 dB must win
#: 0.4 dB. On a clean signal, huge weights can win half of that, and ruin the predistorter.
_STRAYING = 10


@dataclass(frozen=True)
class PaModel:
    """An amplifier on the core's scale, and the way to it from the user's."""

    amplifier: Amplifier
    input_unit: float
    output_unit: float

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        return self.amplifier.amplify(signal / self.input_unit) * self.output_unit


def modelling(data: PaData, image: complex = 0) -> Problem:
    """The problem of copying the PA, behind a modulator that adds this I/Q image."""

    def scaled(capture: Capture, limit: int) -> tuple[np.ndarray, np.ndarray]:
        sent, output = capture.input[:limit], capture.output[:limit]
        return (sent + image * sent.conj()) / data.peak, output / output_unit(data)

    return Problem(
        train=scaled(data.train, MAX_TRAINING),
        validation=scaled(data.validation, MAX_VALIDATION),
        amplifier=Wire(),
        loss=BandLoss(data.band, SCHEDULE.weights, observed_only=True),
        stiffness=STIFFNESS,
    )


def output_unit(data: PaData) -> float:
    return data.peak * math.sqrt(mean_power(data.train.output) / mean_power(data.train.input))


def pa_model(data: PaData, *, effort: float = 1.0, progress: bool = False) -> PaModel:
    """The data's own frozen model, or else one fitted to its training split."""
    if data.frozen_pa is not None:
        return PaModel(ArenaAmplifier(data.frozen_pa), 1.0, 1.0)
    sent, output = data.train.input[:MAX_TRAINING], data.train.output[:MAX_TRAINING]
    image = undone(sent, output, 0)[1].transmitter_image
    rng, problem = np.random.default_rng(0), modelling(data, image)
    schedule = replace(SCHEDULE, steps=round(SCHEDULE.steps * effort))
    start, label = random_start(SPEC, rng, gain=1), "PA model" if progress else None
    network = NetworkAmplifier(
        SPEC, fit(SPEC, start, problem, schedule, rng, label=label).parameters
    )
    share, rest = _what_is_left(network, problem, data.band)
    return PaModel(Transmitter(image, share, network, rest), data.peak, output_unit(data))


class _Rows(NamedTuple):
    terms: np.ndarray  # the polynomial's
    targets: np.ndarray  # [row, 2]: the network's error, and its output


def _what_is_left(network: Amplifier, problem: Problem, band: Band) -> tuple[float, Polynomial]:
    """A share of the network and a polynomial, fitted together: no worse than either alone."""

    def rows(x: np.ndarray, wanted: np.ndarray) -> _Rows:
        modelled, kept = network.amplify(x), _rows(len(x))
        error = wanted - modelled
        if band.observed_hz:
            seen = np.abs(band.frequencies(len(x))) < band.observed_hz / 2
            error = np.fft.ifft(np.fft.fft(error) * seen)
        terms = polynomial.terms(x.astype(complex), kept, TAPS, ORDERS)
        return _Rows(terms, np.column_stack([error, modelled])[kept])

    # A capture says little of how the PA passes what lies outside its band, and a predistorter's
    # corrections lie there. So the fit is pulled to the network's response to a little white noise.
    probe = problem.train[0][:_PROBE]
    noisy, plain = (rows(x, network.amplify(x)) for x in (_with_white_noise(probe), probe))
    prior = _Rows(noisy.terms - plain.terms, noisy.targets - plain.targets)
    share, weights = _ridge(rows(*problem.train), rows(*problem.validation), prior)
    return share, Polynomial(TAPS, real_form(weights.reshape(len(TAPS), ORDERS)))


def _with_white_noise(x: np.ndarray) -> np.ndarray:
    return x + 0.05 * x.std() * np.random.default_rng(0).normal(size=(len(x), 2)) @ [1, 1j]


def on_small_signals(amplifier: Amplifier, signal: np.ndarray) -> Polynomial:
    """A filter, as a true PA is there. A model has seen too little of that, and may be anything."""
    x = QUIET_LEVEL * _with_white_noise(signal[:_PROBE])  # it ties down the rest of the band
    rows = _rows(len(x))
    # I and Q are fitted apart, which keeps a transmitter's image.
    terms = polynomial.terms(x, rows, QUIET_TAPS, 1).view(float)
    output = amplifier.amplify(x)[rows, None].astype(complex).view(float)
    weights = np.linalg.lstsq(terms, output, rcond=None)[0]
    return Polynomial(QUIET_TAPS, weights.reshape(-1, 2, 2).transpose(0, 2, 1).reshape(-1, 2))


def _rows(length: int) -> np.ndarray:
    """Up to 65,536, spread evenly over a signal but for its ends."""
    return np.arange(32, length - 8, -(-length // (1 << 16)))


def _ridge(train: _Rows, validation: _Rows, prior: _Rows) -> tuple[float, np.ndarray]:
    """Least squares, with the strongest pull to the prior that costs validation nothing.

    Validation also sets the network's share, since the network has learnt the training's noise.
    """
    gram, penalty = (it.terms.conj().T @ it.terms for it in (train, prior))
    penalty += np.eye(len(penalty)) * (1e-9 * penalty.trace().real + 1e-30)
    powers, basis = scipy.linalg.eigh(gram, penalty)
    own, pulled = (basis.conj().T @ (it.terms.conj().T @ it.targets) for it in (train, prior))
    fits = []
    for pull in powers[-1] * np.logspace(0, -13, 27):
        weights = basis @ ((own + pull * pulled) / (powers[:, None] + pull))
        error, unlike = (validation.targets - validation.terms @ weights).T
        best = -np.vdot(unlike, error).real / np.vdot(unlike, unlike).real
        handed_over = float(np.clip(best, -0.2, 1))  # by the network, to the polynomial
        both, heard = weights @ [1, handed_over], prior.targets[:, 1]
        stray = mean_power(prior.terms @ both - handed_over * heard) / mean_power(heard)
        loss = mean_power(error + handed_over * unlike) * (1 + _STRAYING * stray)
        fits.append((loss, 1 - handed_over, both))
    least = min(loss for loss, *_ in fits)
    return next((share, weights) for loss, share, weights in fits if loss <= 1.002 * least)


def pa_errors(pa: PaModel, capture: Capture, band: Band) -> tuple[float, float]:
    """The model's NMSE, and its error in the worse adjacent channel against the best carrier."""
    error = pa(capture.input) - capture.output
    nmse = spectrum(error, band).sum() / spectrum(capture.output, band).sum()
    return decibels(nmse), adjacent_db(leakage_db(error, band, capture.output), band)
