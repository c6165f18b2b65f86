"""Annealed TAP, the strongest trainer, for any channel and for real or positive weights. A step is one pass."""

import numpy as np

from capacitas.model.machines import Machine
from capacitas.model.rules import BalancedSum, Product, Vote, sign_patterns
from capacitas.numerics.types import Floats
from capacitas.training.certificates import Findings, GaveUp
from capacitas.training.channels import compiled_channel
from capacitas.training.channels.arrays import any_sum
from capacitas.training.channels.sums import Sums
from capacitas.training.channels.supplied import Supplied
from capacitas.training.coordinates import Preconditioned, Whitened
from capacitas.training.kernels import tap as kernel
from capacitas.training.kernels.channel import ROWS, specialised
from capacitas.training.kernels.lanes import LANES
from capacitas.training.kernels.priors import Prior
from capacitas.training.kernels.tiles import Singles, aligned_zeros
from capacitas.training.problem import Problem
from capacitas.training.trainers.pacing import STEPS_BETWEEN_COUNTS, anneal_lengths, portions
from capacitas.training.trainers.patience import LOOKS, Patience
from capacitas.training.trainers.tiling import restart, tiled
from capacitas.training.trainers.tuning import tuning_for


def anneal(problem: Problem) -> Findings:
    """Independent anneals until the budget ends, or until more seem hopeless if the run may give up."""
    tap, budget = Tap(problem), problem.budget
    patience, usual = Patience(problem, len(tap.tiles.weights), tap.tuning.finished_share), tap.tuning.steps
    hasty = min(patience.length, usual)
    for length in anneal_lengths(budget, hasty, hasty) if patience.may_give_up else anneal_lengths(budget, usual):
        tap.reset()
        restart(tap.coordinates, tap.tiles)
        for times in portions(tap.coordinates, length, tap.channel.cost, LOOKS if patience.may_give_up else 2):
            budget.spend(tap.run(times))
            if tap.tiles.fewest_errors[0] == 0 or patience.abandons(times[-1], tap.squared_scores(times[-1]), length):
                break
        yield tap.coordinates.restore(tap.tiles.best_weights)
        if not patience.tries_again():
            yield GaveUp("The trainer gave up, since its anneals showed little promise. Others may yet succeed.")
            return


class Tap:
    """A problem as the kernel takes it: a channel, a prior, the tiles and the iteration's state."""

    def __init__(self, problem: Problem) -> None:
        machine, K = problem.machine, problem.machine.hidden
        can_whiten = machine.channel.is_scale_free and machine.weights == "real"
        self.coordinates = coordinates = Whitened(problem) if can_whiten else Preconditioned(problem)
        self.tiles = tiled(coordinates)
        count, weights = len(self.tiles.patterns), len(self.tiles.weights)
        self.tuning = tuning_for(
            machine, weights, coordinates.spread if isinstance(coordinates, Preconditioned) else 1.0
        )
        metric = coordinates.metric.astype(np.float32)
        self.prior = Prior(metric, machine.weights == "positive", int(machine.bias), _common_mode(machine))
        has_zeros = not (machine.bias or all(view.block.any(axis=1).all() for view in problem.views))
        self.channel = compiled_channel(machine.channel, coordinates.unit, has_zeros=has_zeros) or Supplied(
            aligned_zeros(3, K, count * LANES)
        )
        if isinstance(self.channel, Sums):
            self.channel = self.channel._replace(common_cut=self.tuning.noise_cut)
        shapes = (count, K, LANES), (K,), (K,), (K,), (2, K, LANES), (weights,), (ROWS, K, LANES)
        self.state = kernel.State(*(aligned_zeros(*shape) for shape in shapes))

    def reset(self) -> None:
        """Forget everything but the weights."""
        for array in self.state:
            array[:] = 0

    def run(self, times: Floats) -> int:
        """Take a step at each of these times of an anneal, stopping at zero errors. Returns the steps taken."""
        schedule = self.tuning.schedule(times)
        schedule[:, kernel.RATE] /= self.coordinates.correlation
        if not isinstance(self.channel, Supplied):
            return self.iterate(schedule)
        for step, row in enumerate(schedule, start=1):
            if not self._supply(self.channel, row, counts=(len(schedule) - step) % STEPS_BETWEEN_COUNTS == 0):
                break
            self.iterate(row[None])
            if self.tiles.fewest_errors[0] == 0 or not self.coordinates.problem.budget.allows():
                return step
        return len(schedule)

    def squared_scores(self, time: float) -> float:
        """The sum of the patterns' squared scores, after a step at this time."""
        noise = self.tuning.schedule(np.array([time]))[0, kernel.NOISE_LEVEL]
        return float(self.state.sums[kernel.SQUARES].sum() / noise**2)

    def iterate(self, schedule: Singles) -> int:
        """Call the kernel."""
        return specialised(kernel.iterate, self.channel)(self.channel, self.prior, self.tiles, self.state, schedule)

    def _supply(self, channel: Supplied, row: Singles, *, counts: bool) -> bool:
        """Evaluate the channel at the cavity fields of the next step, unless the weights have overflowed."""
        problem, unit, tiles = self.coordinates.problem, self.coordinates.unit, self.tiles
        K, views, count = problem.machine.hidden, len(problem.views), len(tiles.patterns)
        fields = tiles.weights.reshape(views, K // views, -1) @ tiles.patterns.reshape(count, views, -1, LANES)
        fields, terms = (
            it.reshape(count, K, LANES).swapaxes(0, 1).reshape(K, -1)[:, : tiles.size].astype(np.float64)
            for it in (fields, self.state.onsager_terms)
        )
        lengths = np.sqrt((self.prior.metric * tiles.weights**2).reshape(K, -1).sum(axis=1, keepdims=True))
        scales = np.exp(self.state.log_scales)[:, None] * lengths
        fields /= lengths
        cavities = fields - row[kernel.ONSAGER] * terms / scales
        if not np.isfinite(cavities).all():
            return False
        noises, cut = row[kernel.NOISE_LEVEL] / scales, self.tuning.noise_cut
        channel.answers[:2, :, : tiles.size] = any_sum(
            problem.machine.channel, problem.labels, unit, cavities, noises, cut
        )
        channel.answers[2, 0, : tiles.size] = counts and problem.machine.channel.is_right(
            fields.T * unit, problem.labels
        )
        return True


def _common_mode(machine: Machine) -> Singles:
    """Each unit's correlation with the output, at length 1; or less, if the rule is far from a weighted vote.

    It is zero for a sum of activations, whose channel cuts that mode itself.
    """
    rule, K = machine.channel.rule, machine.hidden
    if isinstance(rule, Vote | Product | BalancedSum):
        mode = np.full(K, float(isinstance(rule, Vote)))
    else:
        mode = machine.channel.sign_rule.outputs.astype(float) @ sign_patterns(K) / 2**K
    # A wide majority has the correlations of length √(2/π).
    return (mode / max(float(np.linalg.norm(mode)), 0.8)).astype(np.float32)
