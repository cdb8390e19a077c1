"""Cross-validation of the update: each run in turn plays the truth.

That chooses how to update, says how well it works, and shows how far data usually lie from a prior.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from stratauq.forecast.assimilation import Joint, Update
from stratauq.forecast.distribution import PERCENTILES, midpoints
from stratauq.forecast.matches import Check
from stratauq.forecast.predictive import Predictive
from stratauq.forecast.problem import Problem
from stratauq.forecast.regression import TINY

RIDGES = (0.001, 0.02, 0.1, 0.5, 2.5, 12.0, 60.0)
# The shares of the members that weighting may leave. With all, it is the Kalman update alone.
ALL_MEMBERS, NEAR_MEMBERS, NEAREST_MEMBERS = 1.0, 1 / 6, 1 / 40
SHARES = (ALL_MEMBERS, NEAR_MEMBERS, NEAREST_MEMBERS)
SLIGHT_GAIN = 0.02  # of the best score: no reason for a smaller share, which has more noise

FOLDS, FOLDS_OF_MANY, MANY_RUNS = 10, 5, 100
TRIAL_MEMBERS, TRIAL_DRAWS = 2048, 128
FEWEST_TRIALS = 60  # a run plays several times, with new noise, until there are this many
MOST_TRUTHS = 200

FALSE_ALARM = 0.002  # of a conflict, for data from the prior
HARMLESS = 1.5  # with thousands of data a smaller surprise can be beyond chance, and change little
SLACK = 4.0  # added to squared distances, so that a miss of two errors is never a surprise

CRPS = 2  # its row in what ``judged`` returns


def judged(draws: NDArray, truth: NDArray) -> NDArray:
    """Shape (3, columns): whether P10 to P90 holds the truth, its width, and the CRPS.

    The continuous ranked probability score is twice the mean pinball loss over all quantiles.
    """
    ordered = np.sort(draws, axis=0)
    first, _, last = PERCENTILES
    n_outside = int(first * len(draws))
    low, high = ordered[n_outside], ordered[-1 - n_outside]
    levels = midpoints(len(draws))[:, None]
    crps = 2 * np.mean((truth - ordered) * np.where(truth < ordered, levels - 1, levels), axis=0)
    # On a plateau the truth ties with many draws. It then takes a rank among them at random.
    below, up_to = np.mean(ordered < truth, axis=0), np.mean(ordered <= truth, axis=0)
    overlap = (up_to.clip(first, last) - below.clip(first, last)) / np.maximum(up_to - below, TINY)
    held = np.where(up_to > below, overlap, (low <= truth) & (truth <= high))
    return np.array([held, high - low, crps])


@dataclass(frozen=True)
class Trials:
    """Runs (``truths``, by number) with their ``folds``, their noisy ``data`` and its summaries.

    ``joints`` has the prior that lacks each fold.
    """

    model: Predictive
    truths: NDArray
    folds: NDArray
    data: NDArray
    summaries: NDArray
    joints: list[Joint]

    @classmethod
    def of(cls, model: Predictive, seed: int) -> Trials:
        """With one seed, all models of a problem face the same trials."""
        problem = model.problem
        rng = np.random.default_rng(seed)
        fair = np.flatnonzero(problem.fair)
        fair_groups = np.unique(problem.groups[fair])
        n_folds = min(FOLDS if len(fair) < MANY_RUNS else FOLDS_OF_MANY, len(fair_groups))
        fold_of_group = np.full(problem.groups.max() + 1, -1)  # the others are never held out
        fold_of_group[rng.permutation(fair_groups)] = np.arange(len(fair_groups)) % n_folds
        folds = fold_of_group[problem.groups]

        truths = np.tile(rng.permutation(fair)[:MOST_TRUTHS], math.ceil(FEWEST_TRIALS / len(fair)))
        data = problem.data[truths] + problem.observed.noise(len(truths), rng)
        joints = [model.joint(folds != k, TRIAL_MEMBERS) for k in range(n_folds)]
        return cls(model, truths, folds[truths], data, model.summaries(data), joints)

    def updates(self, ridge: float) -> list[Update]:
        """The update that lacks each fold."""
        return [Update.of(joint, ridge) for joint in self.joints]

    def mean_error(self, updates: Sequence[Update]) -> float:
        """The mean absolute error of the Kalman update's expectation, over the prior's."""
        problem = self.model.problem
        actual = problem.outputs[self.truths]
        means = np.empty_like(actual)
        for fold, update in enumerate(updates):
            means[self.folds == fold] = update.means(self.summaries[self.folds == fold])
        errors = np.abs(means.clip(*problem.limits) - actual)
        return _relative_loss(errors, np.abs(actual - actual.mean(axis=0)), problem)

    def outcomes(self, updates: Sequence[Update], share: float, trials: range) -> NDArray:
        """The posterior as ``judged``: (3, trials, columns of the outputs)."""
        problem = self.model.problem
        outcomes = np.empty((3, len(trials), len(problem.owners)))
        for k, trial in enumerate(trials):
            update, rng = updates[self.folds[trial]], np.random.default_rng(trial)
            draws = update.draws(self.summaries[trial], share, TRIAL_DRAWS, rng).values
            truth = problem.outputs[self.truths[trial]]
            outcomes[:, k] = judged(draws.clip(*problem.limits), truth)
        return outcomes

    def prior_outcomes(self) -> NDArray:
        """The same for every trial, with the fair runs as the forecast."""
        problem = self.model.problem
        sample = problem.outputs[problem.fair]
        outcomes = np.stack([judged(sample, x) for x in problem.outputs[self.truths]], axis=1)
        # As if the truth were not in the sample.
        outcomes[CRPS] *= (len(sample) / (len(sample) - 1)) ** 2
        return outcomes


@dataclass(frozen=True)
class Rehearsal:
    """The best of the ``trials``: its settings, each fold's update, and each output's check."""

    trials: Trials
    ridge: float
    share: float
    updates: list[Update]
    checks: list[Check]

    @classmethod
    def of(cls, models: Sequence[Predictive], seed: int) -> Rehearsal:
        """Choose among the ``models`` of one problem and the ridges, then among the shares."""
        every_model = (Trials.of(model, seed) for model in models)
        candidates = ((x, ridge, x.updates(ridge)) for x in every_model for ridge in RIDGES)
        trials, ridge, updates = min(candidates, key=lambda x: x[0].mean_error(x[2]))

        problem, prior = trials.model.problem, trials.prior_outcomes()
        tried = {share: trials.outcomes(updates, share, range(FEWEST_TRIALS)) for share in SHARES}
        losses = {x: _relative_loss(tried[x][CRPS], prior[CRPS], problem) for x in SHARES}
        good_enough = min(losses.values()) * (1 + SLIGHT_GAIN)
        share = next((x for x in SHARES if losses[x] <= good_enough), ALL_MEMBERS)

        others = trials.outcomes(updates, share, range(FEWEST_TRIALS, len(trials.truths)))
        outcomes = np.hstack([tried[share], others])
        checks = []
        for output in np.unique(problem.owners):
            own = problem.owners == output
            checks.append(_check(len(set(trials.truths)), outcomes[..., own], prior[..., own]))
        return cls(trials, ridge, share, updates, checks)

    def surprise(self, values: NDArray) -> tuple[float, bool]:
        """The data's distance from the prior over a run's, and whether that is beyond chance.

        The distance is Mahalanobis's, to the nearest member. A run's is taken to be lognormal.
        """
        trials, summaries = self.trials, self.trials.model.summaries
        pairs = zip(trials.folds, trials.summaries, strict=True)
        of_runs = np.array([self.updates[fold].distances(x).min() for fold, x in pairs])
        of_runs += summaries.remainder(trials.data, self.ridge) + SLACK
        of_data = np.median([x.distances(summaries(values)).min() for x in self.updates])
        of_data += summaries.remainder(values, self.ridge) + SLACK

        logs = np.log(of_runs)
        freedom = len(set(trials.truths)) - 1
        rare = np.exp(logs.mean() + stats.t.isf(FALSE_ALARM, freedom) * logs.std())
        surprise = float(np.sqrt(of_data / np.median(of_runs)))
        return surprise, bool(of_data > max(rare, of_runs.max()) and surprise > HARMLESS)

    def jackknife(self, summaries: NDArray) -> NDArray:
        """The standard error of the outputs' posterior means, from the updates that lack a fold."""
        means = np.vstack([update.means(summaries[None]) for update in self.updates])
        return np.sqrt((len(means) - 1) * means.var(axis=0))


def _relative_loss(losses: NDArray, prior: NDArray, problem: Problem) -> float:
    """The trials' mean loss over the prior's: averaged over varying times, then over outputs."""
    varies = np.ptp(problem.outputs[problem.fair], axis=0) > 0
    ratios = np.where(varies, losses.mean(axis=0), 0) / (prior.mean(axis=0) + TINY)
    n_varying = np.bincount(problem.owners, varies)
    return float(np.mean(np.bincount(problem.owners, ratios) / n_varying.clip(1)))


def _check(runs: int, outcomes: NDArray, prior: NDArray) -> Check:
    held, width, crps = outcomes.mean(axis=1)
    _, prior_width, prior_crps = prior.mean(axis=1)
    varies = prior_width > 0
    held_by_time = np.where(varies, held, np.nan)
    width_by_time = width / np.where(varies, prior_width, np.nan)
    if not varies.any():
        return Check(runs, np.nan, np.nan, np.nan, held_by_time, width_by_time)
    return Check(
        runs=runs,
        held=float(np.nanmean(held_by_time)),
        width=float(width.sum() / prior_width.sum()),
        score=float(crps.sum() / prior_crps.sum()),
        held_by_time=held_by_time,
        width_by_time=width_by_time,
    )
