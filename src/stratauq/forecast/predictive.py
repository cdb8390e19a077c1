"""The prior predictive law of data and outputs: predictions for members, and held-out errors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stratauq.forecast.assimilation import Joint
from stratauq.forecast.emulation import Emulator
from stratauq.forecast.problem import Problem
from stratauq.forecast.regression import TINY, inverse_deviations, principal_components
from stratauq.forecast.summaries import Summaries

PROXY_AXES = 20  # of a proxy's values, as features from which its errors are learned
SPANNING_MEMBERS = 200  # of a proxy's population, which with the runs span the data
FAITHFUL_SLOPES = (0.5, 2.0)  # a proxy whose median slope lies here is on the runs' own scale


@dataclass(frozen=True)
class Predictive:
    """One model of a ``problem``: an ``emulator`` of what a line on the proxy leaves.

    Attributes
    ----------
    covariance
        The emulator's kernel: (members, runs).
    data_trend, output_trend
        That line at the members; the first as summaries. They are zero if there is no line.
    """

    problem: Problem
    emulator: Emulator
    covariance: NDArray
    summaries: Summaries
    data_trend: NDArray
    output_trend: NDArray

    @classmethod
    def of(cls, problem: Problem, follow_proxy: bool) -> Predictive:
        """A proxy is always a feature. With ``follow_proxy``, each column also starts from it."""
        features, member_features = list(problem.features), list(problem.member_features)
        weights = _column_weights(problem)
        values, spanning, trend = problem.values, problem.data, None
        if problem.proxy is not None:
            centre = problem.proxy.runs.mean(axis=0)
            at_runs, at_members = problem.proxy.runs - centre, problem.proxy.members - centre
            axes = _proxy_axes(at_members[:SPANNING_MEMBERS], weights * values.std(axis=0))
            features.append(at_runs @ axes)
            member_features.append(at_members @ axes)
            if follow_proxy:
                slopes, values = _proxy_lines(at_runs, at_members, values)
                spanning, trend = spanning_data(problem), at_members * slopes

        emulator = Emulator.of(features, values, weights, problem.groups)
        data_errors = emulator.trained().errors[problem.fair, : problem.n_data]
        summaries = Summaries.of(problem.observed, spanning, data_errors)
        if trend is None:
            data_trend = output_trend = np.zeros((len(problem.members), 1))
        else:
            data_trend = trend[:, : problem.n_data] @ summaries.projection
            output_trend = trend[:, problem.n_data :]
        covariance = emulator.kernel(member_features)
        return cls(problem, emulator, covariance, summaries, data_trend, output_trend)

    def joint(self, kept: NDArray, count: int | None = None) -> Joint:
        """From the runs ``kept``, on the first ``count`` members less those that are other runs."""
        problem, summaries = self.problem, self.summaries
        data, outputs = slice(problem.n_data), slice(problem.n_data, None)
        trained = self.emulator.trained(kept)
        scores = trained.scores(self.covariance[:count])
        member_data = scores @ (trained.basis[:, data] @ summaries.projection)
        member_data += self.data_trend[:count]
        member_outputs = scores @ trained.basis[:, outputs] + self.output_trend[:count]
        used = ~np.isin(problem.member_groups[:count], problem.groups[~kept])
        fair = problem.fair[kept]
        return Joint(
            data=member_data[used] + summaries(trained.level[data]),
            targets=member_outputs[used] + trained.level[outputs],
            data_errors=trained.errors[fair, data] @ summaries.projection,
            target_errors=trained.errors[fair, outputs],
            groups=problem.groups[kept][fair],
            noise=summaries.noise,
            independent_errors=summaries.independent_errors,
        )


def spanning_data(problem: Problem) -> NDArray:
    """The runs' data and, with a proxy, some members' as a line on the proxy gives them."""
    if problem.proxy is None:
        return problem.data
    at_runs = problem.proxy.runs[:, : problem.n_data]
    at_members = problem.proxy.members[:, : problem.n_data]
    centre = at_runs.mean(axis=0)
    slopes, _ = _proxy_lines(at_runs - centre, at_members, problem.data)
    trend = (at_members[:SPANNING_MEMBERS] - centre) * slopes
    return np.vstack([problem.data, problem.data.mean(axis=0) + trend])


def _column_weights(problem: Problem) -> NDArray:
    """Scales under which the data count as much as the outputs, and each output as any other.

    An observation whose noise hides its variation counts for little.
    """
    outputs = problem.values[:, problem.n_data :]
    n_times = np.bincount(problem.owners)[problem.owners]
    of_data = 1 / np.hypot(problem.data.std(axis=0), problem.observed.errors)
    of_outputs = inverse_deviations(outputs) / np.sqrt(n_times)

    def normalized(weights: NDArray, values: NDArray) -> NDArray:
        total = np.linalg.norm(values.std(axis=0) * weights)
        return weights / total if total else weights

    return np.concatenate([normalized(of_data, problem.data), normalized(of_outputs, outputs)])


def _proxy_axes(proxy: NDArray, importance: NDArray) -> NDArray:
    """Shape (columns, axes): the principal axes of the standardized columns, by importance."""
    scales = importance * inverse_deviations(proxy)
    scaled = (proxy - proxy.mean(axis=0)) * scales
    components, sizes = principal_components(scaled, PROXY_AXES)
    return scales[:, None] * (scaled.T @ (components / sizes))


def _proxy_lines(proxy: NDArray, at_members: NDArray, values: NDArray) -> tuple[NDArray, NDArray]:
    """Each column's slope on the centred ``proxy``, and what a slope from the other runs leaves.

    The slopes are shrunk, as by James and Stein, to 1 if most columns are near that, and else to 0.
    """
    n = len(values)
    level = values.mean(axis=0)
    squares = np.sum(proxy**2, axis=0) + TINY
    plain_slopes = np.sum(proxy * (values - level), axis=0) / squares
    plain_slopes = plain_slopes[np.ptp(proxy, axis=0) > 0]
    low, high = FAITHFUL_SLOPES
    prior_slope = 1.0 if len(plain_slopes) and low < np.median(plain_slopes) < high else 0.0

    left = values - level - prior_slope * proxy
    # A ridge worth one more run, since a few may miss all that varies in the population.
    squares += at_members.var(axis=0)
    departures = np.sum(proxy * left, axis=0) / squares
    noise = np.sum((left - departures * proxy) ** 2, axis=0) / (n - 2)
    kept = 1 - noise / np.maximum(departures**2 * squares, noise + TINY)
    leverage = np.minimum(kept * proxy**2 / squares, 1 - 1 / n)
    held_out = (left - kept * departures * proxy) / (1 - leverage)
    return prior_slope + kept * departures, level + held_out
