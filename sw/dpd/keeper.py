"""Keeps a run clean on tones, and picks the moment to round a coded cell."""

from copy import deepcopy

import numpy as np

from sw.dpd.forgetting import CLEAN, Tones
from sw.dpd.learner import Learner
from sw.dpd.optimiser import RISE, rate_at

SWEEPS = 80  # in a run of middling length
#: A coded cell's weights are fixed between these shares of a run, as soon as it is clean.
EARLIEST, LATEST = 0.85, 0.96
#: Its rate falls to nothing by then, and starts anew at this share, to make up for the rounding.
RESUMED = 0.6
SHORTEST_FALL = 5 * RISE  # steps; a shorter run needs all the rate that it can get
#: Spurs: one that will do if time runs out, and one of a state that no pull may bring back.
PASSABLE, RUNAWAY = 10 ** (-57 / 20), 10 ** (-42 / 20)
#: In sweeps: how long a runaway is borne, and the most that is undone to be rid of a spur.
PATIENCE, MOST_UNDONE = 4, 15


class Keeper:
    """`spur` is that of the last sweep. Without tones, every network counts as clean."""

    def __init__(self, tones: Tones | None, steps: int, start: Learner) -> None:
        self._tones, self._steps, self._coded = tones, steps, start.spec.coded
        self._every = min(max(steps // SWEEPS, 15), 200)
        self._earliest = int(EARLIEST * steps) // self._every * self._every - 1  # a sweep's step
        self._passable: Learner | None = None
        self._age = self._runaway = 0
        self.spur = 0.0
        self.sweep(start)

    def pace(self, step: int) -> float:
        """The share of the full rate."""
        if not self._coded or self._earliest < SHORTEST_FALL:
            return rate_at(step, self._steps)
        if step < self._earliest:
            return rate_at(step, self._earliest)
        return RESUMED * rate_at(step, self._steps)

    def sweep(self, learner: Learner) -> float:
        self.spur = self._tones.sweep(learner.parameters()) if self._tones else 0.0
        return self.spur

    def kept(self, learner: Learner, step: int, covariance: np.ndarray) -> Learner:
        """The learner to go on with: this one, an earlier one, or either with its cell rounded."""
        overdue = not learner.whole and step >= int(LATEST * self._steps)
        if not overdue and (not learner.cell_moves or (step + 1) % self._every):
            return learner
        learner = self._passable_one(learner, overdue)
        if learner.whole or not (overdue or (step >= self._earliest and self.spur <= CLEAN)):
            return learner
        rounded = deepcopy(learner)
        rounded.settle(covariance)
        return rounded if self.sweep(rounded) <= CLEAN or overdue else learner

    def _passable_one(self, learner: Learner, overdue: bool) -> Learner:
        self._age += 1
        self._runaway = self._runaway + 1 if self.sweep(learner) > RUNAWAY else 0
        if self.spur <= PASSABLE:
            self._passable, self._age = deepcopy(learner), 0
        elif self._passable and self._age <= MOST_UNDONE and (overdue or self._runaway >= PATIENCE):
            self._age = self._runaway = 0
            return deepcopy(self._passable)
        return learner
