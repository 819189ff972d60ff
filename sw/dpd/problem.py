"""What a network is trained to do. Signals are on the core's scale, with a peak near 1."""

import math
from dataclasses import dataclass

import numpy as np

from sim.dpd.amplifiers import Amplifier, Backward
from sw.dpd.metrics import MARGIN
from sw.dpd.windows import BandLoss, Windows

SERIAL_WARMUP = 32  # samples that a window leaves unscored, for a network without blocks
SCORED = 96
REVIEWS = 20  # of the validation signal, in one run

#: The levels, in dB, from which the last windows of each batch are drawn. The last two are quiet.
LEVELS_DB = np.array([[-1, -8], [-8, -16], [-16, -24], [-24, -34]])
QUIET = slice(-2, None)
LEVEL_WEIGHT = 0.1  # of such a window's error against its own power


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Given the first of each pair, drive `amplifier` so that it puts out the second."""

    train: tuple[np.ndarray, np.ndarray]
    validation: tuple[np.ndarray, np.ndarray]
    amplifier: Amplifier
    loss: BandLoss
    drive: float = 1.0  # the amplifier's input for an output of 1 from the network
    #: The amplifier on small signals. With it, some windows are scaled down, and their targets.
    quiet: Amplifier | None = None
    stiffness: float = 0.0  # of the tables: the loss's weight on their bends

    def respond(self, u: np.ndarray) -> tuple[np.ndarray, Backward]:
        """The amplifier's response to a batch."""
        y, backward = self.amplifier.respond(u)
        if not self.quiet:
            return y, backward
        y[..., QUIET], quietly = self.quiet.respond(u[..., QUIET].copy())

        def both(d_y: np.ndarray) -> np.ndarray:
            d_u = backward(d_y)
            d_u[..., QUIET] = quietly(d_y[..., QUIET])
            return d_u

        return y, both

    def plain_gain(self) -> complex:
        """The one factor on the input that comes nearest to the target, with no network."""
        x, target = (it[-(1 << 12) :] for it in self.validation)
        gain = 1 + 0j
        for _ in range(6):
            output = self.amplifier.amplify(self.drive * gain * x)
            gain *= complex(np.vdot(target, target) / np.vdot(target, output))
        return gain

    def review(self, output: np.ndarray) -> float:
        """The loss of the network's output for the validation input, against the target's power."""
        target = self.validation[1]
        error = self.amplifier.amplify(self.drive * output) - target
        margin = min(MARGIN, len(target) // 8)
        return self.loss.review(error[margin:-margin]) / float(np.mean(np.abs(target) ** 2))


def is_review(step: int, steps: int) -> bool:
    return (steps - 1 - step) % -(-steps // REVIEWS) == 0


class Batches:
    """Windows of the training signal, for a network with this warm-up and look-ahead."""

    def __init__(self, problem: Problem, *, warmup: int = 0, lookahead: int = 0) -> None:
        first = max((warmup or SERIAL_WARMUP) - lookahead, 0)
        spoilt = lookahead + max(it.lookahead for it in (problem.amplifier, problem.quiet) if it)
        length = first + SCORED + spoilt
        self.scored = slice(first, length - spoilt)
        self._problem = problem
        self._windows = Windows(*problem.train, length)

    def draw(self, rng: np.random.Generator, rows: int) -> tuple[np.ndarray, Backward]:
        """The network's input, and a function from its output to the loss's gradient in that."""
        x, target, importance = self._windows.draw(rng, rows)
        problem, scored = self._problem, self.scored
        if problem.quiet:
            first, last = LEVELS_DB.T
            levels = 10 ** ((first + (last - first) * rng.random(len(first))) / 20)
            x[..., -len(levels) :] *= levels
            target[..., -len(levels) :] *= levels
            importance[-len(levels) :] *= LEVEL_WEIGHT / levels**2

        def gradient(output: np.ndarray) -> np.ndarray:
            y, backward = problem.respond((problem.drive * output).astype(np.float32))
            error, d_y = (y - target)[scored], np.zeros_like(y)
            d_y[scored] = problem.loss.gradient(error) * importance
            # Descending the loss's root keeps the gradients of one size as it falls by 40 dB.
            d_y /= math.sqrt(np.vdot(d_y[scored], error) + 1e-20)
            return backward(d_y)

        return x, gradient
