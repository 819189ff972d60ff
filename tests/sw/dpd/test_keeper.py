"""What a run does about its sweeps of tones."""

import numpy as np
import pytest

from sw.dpd.fit import Fitted
from sw.dpd.keeper import PASSABLE, Keeper
from sw.dpd.learner import Learner, random_start
from tests.helpers_dpd import CODED, small_spec

SPEC, STEPS = small_spec(**CODED), 1600  # a sweep every 20 steps


class Scripted:
    """Tones whose spur is a function of the step. A learner's threshold is its last step."""

    def __init__(self, spur_dbc):
        self.spur_dbc, self.step = spur_dbc, 0

    def sweep(self, parameters):
        return 10 ** (self.spur_dbc(self.step) / 20)


def events(spur_dbc):
    """Each step on which the learner is replaced: (step, the step it is from, whether rounded)."""
    learner, tones = Learner(SPEC, random_start(SPEC, np.random.default_rng(0))), Scripted(spur_dbc)
    keeper, found = Keeper(tones, STEPS, learner), []
    for tones.step in range(STEPS):
        learner.threshold[:] = tones.step
        kept = keeper.kept(learner, tones.step, np.eye(SPEC.parameter_count))
        if kept is not learner:
            found.append((tones.step, kept.threshold[0], kept.whole))
        learner = kept
    return found


@pytest.mark.parametrize(
    ("spur_dbc", "expected"),
    [
        (lambda step: -70, [(1359, 1359, True)]),
        (lambda step: -59 if step < 1400 else -70, [(1419, 1419, True)]),
        (lambda step: -30 if 500 < step < 570 else -70, [(1359, 1359, True)]),
        (lambda step: -30 if 500 < step < 590 else -70, [(579, 499, False), (1359, 1359, True)]),
        (lambda step: -70 if step < 1300 else -50, [(1536, 1299, True)]),
        (lambda step: -70 if step < 300 else -50, [(1536, 1536, True)]),
    ],
    ids=["clean", "waits", "bears", "runaway", "overdue", "too much to undo"],
)
def test_a_cell_is_rounded_when_clean_and_a_lasting_spur_is_undone(spur_dbc, expected):
    assert events(spur_dbc) == expected


def test_a_spur_costs_a_model_its_lead_but_never_makes_an_untrained_one_win():
    passable = Fitted({}, 1, PASSABLE).demerit
    assert passable == Fitted({}, 1, 0).demerit < Fitted({}, 0.5, 2 * PASSABLE).demerit
    assert Fitted({}, 0.01, 1).demerit < passable
