"""The training loop: the fixed-point network, through a frozen PA, towards a target."""

from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from rtl.dpd.spec import DpdSpec
from rtl.spec import Parameters
from sim.dpd import fast
from sim.dpd.amplifiers import advanced
from sim.dpd.gradients import Gradients
from sw.dpd import forgetting
from sw.dpd.keeper import PASSABLE, Keeper
from sw.dpd.learner import Learner
from sw.dpd.metrics import decibels
from sw.dpd.optimiser import Whitener
from sw.dpd.problem import Batches, Problem, is_review
from sw.dpd.windows import BandWeights

SPARSITY_TOLERANCE = 0.01
DIVERGED = 30  # times the best validation loss
SLOWER = 0.7  # the rate after that, against the one before
USUAL_WEIGHTS = BandWeights()
PULL_EVERY = 4  # steps, on tones
MOST_DEMERIT = 10  # times the loss, for a spur
#: The filter's input saturates at 2. Training drifts towards that, since a larger input and a
#: smaller filter round less, and its gradients do not see the clipping.
MOST_UNFILTERED = 1.6


@dataclass(frozen=True, kw_only=True)
class Schedule:
    steps: int
    rate: float = 0.009
    rows: int = 32
    decay: float = 5e-5  # of the cell's weights, each step
    weights: BandWeights = USUAL_WEIGHTS
    #: The share of all columns to skip. The hidden threshold is steered there.
    sparsity: float | None = None


class Fitted(NamedTuple):
    parameters: Parameters  # the best on validation, the start's included
    loss: float
    spur: float  # the highest that restarts add to a tone, as a share of its amplitude
    setbacks: int = 0  # times that the loss exploded, and the run went back

    @property
    def demerit(self) -> float:
        """A spur that is not passable counts decibel for decibel, up to a point."""
        return self.loss * min(max(self.spur / PASSABLE, 1) ** 2, MOST_DEMERIT)


def respond(spec: DpdSpec, parameters: Parameters, x: np.ndarray) -> np.ndarray:
    words = spec.encode(np.pad(x, (0, spec.lookahead)) * spec.sample.one)
    return spec.decode(fast.run(spec, parameters, words).words)[spec.lookahead :] / spec.sample.one


def _bending(knots: np.ndarray) -> np.ndarray:
    """Half the gradient of the sum of the knots' squared second differences."""
    return np.diff(np.pad(np.diff(knots, 2), ((0, 0), (2, 2))), 2)


def fit(
    spec: DpdSpec,
    start: Parameters,
    problem: Problem,
    schedule: Schedule,
    rng: np.random.Generator,
    *,
    label: str | None,
) -> Fitted:
    """`label` shows progress."""

    def validate(parameters: Parameters) -> float:
        return problem.review(respond(spec, parameters, problem.validation[0]))

    # Each window starts as a block does, so a restart's cost is part of the loss.
    batches = Batches(problem, warmup=spec.warmup, lookahead=spec.lookahead)
    restarts = problem.quiet and spec.hidden and spec.block
    tones = forgetting.Tones(spec, problem.train[0], rng.spawn(1)[0]) if restarts else None
    learner, optimiser = Learner(spec, start), Whitener(spec.parameter_count)
    keeper = Keeper(tones, schedule.steps, learner)
    best = Fitted(start, validate(start), keeper.spur)
    sound, sound_loss = deepcopy(learner), best.loss  # where to go back to
    state, setbacks = fast.State.reset(spec, schedule.rows), 0
    # A model that skips too little scores better, and must not win for that.
    best_on_target = on_target = schedule.sparsity is None

    bar = tqdm(range(schedule.steps), label, disable=label is None, mininterval=1)
    for step in bar:
        unrounded, learner = not learner.whole, keeper.kept(learner, step, optimiser.covariance)
        if unrounded and learner.whole:
            optimiser = optimiser.narrowed(learner.free)
        x, gradient = batches.draw(rng, schedule.rows)
        network = fast.Network(spec, learner.parameters())
        trace = network.forward(x, state)
        d_u = gradient(advanced(trace.y, spec.lookahead))
        gradients = Gradients(network, trace, advanced(d_u, -spec.lookahead)).weights
        if tones and learner.cell_moves and step % PULL_EVERY == 0:
            tones.pull(network, gradients)
        if problem.stiffness:  # the tables come last
            bending = _bending(network.weights["table"]).reshape(-1, 1)
            gradients[-len(bending) :] += problem.stiffness / schedule.rows * bending
        pace = keeper.pace(step)
        rate = schedule.rate * SLOWER**setbacks * pace
        learner.move(
            rate * optimiser.step(gradients[learner.free]), schedule.decay * pace, optimiser
        )
        state = forgetting.half_restarted(spec, trace.end)
        if (largest := np.abs(trace.v).max()) > MOST_UNFILTERED:
            learner.make_room(max(MOST_UNFILTERED / largest, 0.98))

        if schedule.sparsity is not None:
            # The network learns its task first, and to do with fewer columns as it goes.
            wanted = schedule.sparsity * min(1, step / (0.3 * schedule.steps))
            skipped = 1 - trace.fired[batches.scored].mean()
            learner.steer(max(pace, 0.05) * (wanted - skipped))
            on_target = skipped > schedule.sparsity - SPARSITY_TOLERANCE
        if is_review(step, schedule.steps):
            loss = validate(learner.parameters())
            bar.set_postfix_str(f"validation {decibels(loss):.1f} dB", refresh=False)
            if learner.whole:
                spur = keeper.sweep(learner) if learner.cell_moves else keeper.spur
                found = Fitted(learner.parameters(), loss, spur)
                if (found.demerit < best.demerit and on_target) or not best_on_target:
                    best, best_on_target = found, on_target
            if loss < sound_loss:
                sound, sound_loss = deepcopy(learner), loss
            elif not loss < DIVERGED * sound_loss:
                learner, optimiser = deepcopy(sound), Whitener(sound.free.sum())
                setbacks += 1
    return best._replace(setbacks=setbacks)
