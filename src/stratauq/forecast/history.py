"""Condition forecasts on observations, from the runs that exist.

``problem`` gathers the arrays, ``predictive`` makes a joint prior of the data and the outputs,
``rehearsal`` chooses how to update it, ``assimilation`` does so, and ``posterior`` turns the draws
into forecasts.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from stratauq.forecast.assimilation import Draws, Joint, Update
from stratauq.forecast.coding import Coding
from stratauq.forecast.marginals import input_quantiles, level_shares, observation_quantiles
from stratauq.forecast.matches import Check
from stratauq.forecast.observed import Observed
from stratauq.forecast.population import SINGLE_POINTS, Population
from stratauq.forecast.posterior import like_prior, with_bars
from stratauq.forecast.predictive import Predictive, spanning_data
from stratauq.forecast.problem import Members, Problem
from stratauq.forecast.propagation import Ensemble
from stratauq.forecast.regression import TINY
from stratauq.forecast.rehearsal import NEAR_MEMBERS, NEAREST_MEMBERS, Rehearsal
from stratauq.inputs import Categorical

# Data that the prior cannot explain show that it is wrong somewhere. An even mixture with the prior
# has two thirds of its range at least.
MOST_TRUST_IN_CONFLICT = 0.5
# The model errs more for data that lie far from its runs, so its errors are scaled by the surprise,
# within these bounds.
ERROR_SCALES = (0.8, 2.5)
DATA_DRAWS = 400  # for the posterior's quantiles of each observation
DESIGN_POINTS = 20
BEST_MEMBERS = 200


@dataclass(frozen=True)
class Posterior:
    """What ``condition`` gives.

    Attributes
    ----------
    ensembles, checks
        For each output: its draws, which are joint with all the others', and its self-check.
    observations, surprise, conflict, trust
        As in ``History``.
    runs
        The misfit of each run that was used, best first.
    members, misfits
        The likeliest points of the prior, best first, and each one's misfit as predicted.
    points
        A few posterior values of the inputs, each as close to the data as the model can place it.
    """

    ensembles: dict[str, Ensemble]
    checks: dict[str, Check]
    observations: pd.DataFrame
    surprise: float
    conflict: bool
    trust: float
    runs: pd.Series
    members: pd.DataFrame
    misfits: NDArray
    points: pd.DataFrame

    @property
    def inputs(self) -> pd.DataFrame:
        """The draws of the inputs, which all the outputs share."""
        return next(iter(self.ensembles.values())).inputs

    def marginals(self, prior: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """``History.inputs`` and ``History.levels``, for the inputs that ``prior`` has draws of."""
        laws = next(iter(self.ensembles.values())).fit.space.laws
        levelled = [name for name in prior if isinstance(laws[name], Categorical)]
        numeric = [name for name in prior if name not in levelled]
        return (
            input_quantiles(prior[numeric], self.inputs[numeric]),
            level_shares(prior[levelled], self.inputs[levelled]),
        )


@threadpool_limits.wrap(limits=1)  # the matrices are small, and threads only wait for each other
def condition(
    priors: Mapping[str, Ensemble],
    observed: Observed,
    members: Members | None = None,
    seed: int = 0,
) -> Posterior:
    """Condition the forecasts of some outputs, and their inputs, on observations.

    Parameters
    ----------
    priors
        From ``propagate``, for any fitted models of the same runs.
    members
        By default, points drawn from the input laws.
    """
    if members is None:
        first = next(iter(priors.values()))
        members = Members(Population.of(first.fit, SINGLE_POINTS, seed).table)
    problem = Problem.of({name: x.fit for name, x in priors.items()}, observed, members)
    # A proxy's population may come near data that none of the few full runs does.
    unexplained = observed.out_of_reach(problem.data)
    unexplained &= observed.out_of_reach(spanning_data(problem))
    problem = replace(problem, observed=observed.doubting(unexplained))
    believed = np.where(unexplained, np.median(problem.data, axis=0), observed.values)

    ways = [False] if problem.proxy is None else [True, False]
    rehearsal = Rehearsal.of([Predictive.of(problem, follow_proxy) for follow_proxy in ways], seed)
    surprise, conflict = rehearsal.surprise(believed)
    trust = _trust(surprise, conflict, unexplained)

    rng = np.random.default_rng(seed)
    sampler = _Sampler.of(rehearsal, believed, surprise)
    ensembles, data_draws = sampler.ensembles(priors, trust, rng)
    best, best_data = sampler.likeliest_members()
    table = observed.table.drop(columns="link", errors="ignore")
    table = table.assign(**observation_quantiles(problem, data_draws), unexplained=unexplained)
    return Posterior(
        ensembles=ensembles,
        checks=dict(zip(priors, rehearsal.checks, strict=True)),
        observations=table,
        surprise=surprise,
        conflict=conflict,
        trust=trust,
        runs=pd.Series(observed.misfits(problem.data), problem.rows).sort_values(kind="stable"),
        members=best,
        misfits=observed.misfits(best_data),
        points=sampler.design(rng),
    )


def _trust(surprise: float, conflict: bool, unexplained: NDArray) -> float:
    """The posterior's share of a mixture with the prior."""
    if not conflict and not unexplained.any():
        return 1.0
    trust = min(MOST_TRUST_IN_CONFLICT, surprise**-2) if conflict else MOST_TRUST_IN_CONFLICT
    return trust * float(1 - unexplained.mean())


@dataclass(frozen=True)
class _Sampler:
    """The chosen update, from all the runs, on the summaries of the real ``data``.

    Its targets are the outputs, then the summaries themselves, then the inputs' scores.
    """

    rehearsal: Rehearsal
    model: Predictive
    coding: Coding
    joint: Joint
    update: Update
    data: NDArray

    @classmethod
    def of(cls, rehearsal: Rehearsal, values: NDArray, surprise: float) -> _Sampler:
        model = rehearsal.trials.model
        coding = Coding.of(model.problem.laws)
        scores = coding.scores(model.problem.members)
        joint = model.joint(np.ones(len(model.problem.rows), bool))
        no_errors = np.zeros((len(joint.groups), scores.shape[1]))
        joint = replace(
            joint,
            targets=np.hstack([joint.targets, joint.data, scores]),
            target_errors=np.hstack([joint.target_errors, joint.data_errors, no_errors]),
        )
        update = Update.of(joint, rehearsal.ridge)
        update = replace(update, residuals=update.residuals * np.clip(surprise, *ERROR_SCALES))
        return cls(rehearsal, model, coding, joint, update, model.summaries(values))

    def ensembles(
        self, priors: Mapping[str, Ensemble], trust: float, rng: np.random.Generator
    ) -> tuple[dict[str, Ensemble], NDArray]:
        """Each output's draws, mixed with the prior's; and some such draws of the observations."""
        problem = self.model.problem
        count = len(next(iter(priors.values())).values)
        share = self.rehearsal.share
        if len(problem.members) >= SINGLE_POINTS:
            # There are members to spare, and the inputs follow the data least linearly.
            share = min(share, NEAR_MEMBERS)
        after = self.update.draws(self.data, share, count, rng)
        before = self._prior_draws(count, rng)
        trusted = rng.permutation(count) < trust * count
        mixed = np.where(trusted[:, None], after.values, before.values)
        outputs, summaries, scores = self._split(mixed)
        members = problem.members.iloc[np.where(trusted, after.members, before.members)]
        inputs = self.coding.values(scores, members)

        mean_errors = self.rehearsal.jackknife(self.data)
        sampling = self._sampling_variance(outputs, after.effective)
        ensembles = {}
        for k, (name, prior) in enumerate(priors.items()):
            own = np.flatnonzero(problem.owners == k)
            values = like_prior(prior, outputs[:, own], before.values[:, own])
            ensemble = with_bars(prior, values, mean_errors[own], sampling[own], rng)
            ensembles[name] = replace(ensemble, inputs=inputs)
        return ensembles, self.model.summaries.restored(summaries[:DATA_DRAWS])

    def likeliest_members(self) -> tuple[pd.DataFrame, NDArray]:
        """Best first, with the observations as predicted for them."""
        best = np.argsort(self.update.distances(self.data), kind="stable")[:BEST_MEMBERS]
        predicted = self.model.summaries.restored(self.joint.data[best])
        return self.model.problem.members.iloc[best], predicted

    def design(self, rng: np.random.Generator) -> pd.DataFrame:
        """Posterior inputs, from the members nearest to the data."""
        draws = self.update.draws(self.data, NEAREST_MEMBERS, DESIGN_POINTS, rng)
        _, _, scores = self._split(draws.values)
        return self.coding.values(scores, self.model.problem.members.iloc[draws.members])

    def _prior_draws(self, count: int, rng: np.random.Generator) -> Draws:
        """With no data: members at random, and the runs' errors in turn."""
        targets, errors = self.joint.targets, self.joint.target_errors
        members = rng.permutation(max(count, len(targets)))[:count] % len(targets)
        values = targets[members] + errors[np.arange(count) % len(errors)]
        return Draws(values, members, len(targets))

    def _sampling_variance(self, outputs: NDArray, effective_members: float) -> NDArray:
        """Of a probability, over p (1 - p): the runs and the members are both finite samples."""
        residuals, _, _ = self._split(self.update.residuals)
        share_from_runs = residuals.var(axis=0) / (outputs.var(axis=0) + TINY)
        variance = share_from_runs.clip(max=1) / len(set(self.joint.groups))
        if len(self.joint.targets) > 1:
            variance += 1 / effective_members
        return variance

    def _split(self, targets: NDArray) -> list[NDArray]:
        n_outputs = len(self.model.problem.owners)
        return np.split(targets, [n_outputs, n_outputs + len(self.data)], axis=1)
