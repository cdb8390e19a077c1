"""The update of a population on data, with the model's own error in the likelihood.

The true data and targets are those predicted for one member i of the population, plus errors like
those of the held-out runs. The data d are then measured with noise::

    (z, y) = (z_i, y_i) + (e_z, e_y),      d = z + noise
    Sigma = cov(e_z) + cov(noise) + ridge x D

D is the covariance that e_z would have if it were independent between observations.

1. e_y is regressed on d - z_i, with the gain G = inv(Sigma) cov(e_z, e_y).
2. The members are weighted by N(d; z_i, Sigma) to the highest power that leaves enough of them.
3. An ensemble Kalman update among the weighted members applies the power that is left. It is one
   step of ES-MDA, with Sigma inflated by 1 / (1 - power).

Every residual is that of a regression which never saw its row, so few rows give a wide posterior.
With no model the members are all alike, and this is a ridge regression on the runs. With an exact
linear model and normal inputs it is the exact posterior, whatever the power.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize

from stratauq.forecast.regression import covariance_root, held_out_errors

LEAST_VARIANCE = 1e-3  # of the members along a direction, in errors: with less it is left out
LEAST_EIGENVALUE = 1e-14  # of Sigma's largest: less is rounding
FEWEST_MEMBERS = 30  # the effective sample size that weighting leaves at least
LEAST_WEIGHT = 1e-4  # of an effective member's: lighter members are dropped, for speed
# The power is sought from where all log-weights are within FLAT of each other, to within a factor
# exp(POWER_TOLERANCE). Log-weights are cut off at -STEEPEST, since underflow is slow.
FLAT, POWER_TOLERANCE, STEEPEST = 1e-3, 0.05, 50


@dataclass(frozen=True)
class Joint:
    """The prior of some summaries of the data, and of the targets that are to be forecast.

    Attributes
    ----------
    data, targets
        z_i and y_i: one row a member.
    data_errors, target_errors, groups
        e_z and e_y: one row a held-out run.
    noise, independent_errors
        The covariance of the noise, and D.
    """

    data: NDArray
    targets: NDArray
    data_errors: NDArray
    target_errors: NDArray
    groups: NDArray
    noise: NDArray
    independent_errors: NDArray


@dataclass(frozen=True)
class Draws:
    """Posterior ``values`` (draws, targets), each from one of the ``members``.

    ``effective`` is the effective sample size of the weighted members.
    """

    values: NDArray
    members: NDArray
    effective: float


@dataclass(frozen=True)
class Update:
    """All of an update that does not depend on the observed values.

    Attributes
    ----------
    centre, whitening
        ``(z - centre) @ whitening`` has Sigma = I. Its columns are the members' principal axes.
    data
        The members' whitened data, along the leading axes in which they vary.
    targets
        y_i - z_i G. Adding d G completes step 1.
    gain, noise_gain
        G for whitened data, and what G makes of the noise, written in standard normal numbers.
    residuals
        What step 1 leaves of each run's e_y.
    """

    centre: NDArray
    whitening: NDArray
    data: NDArray
    targets: NDArray
    gain: NDArray
    noise_gain: NDArray
    residuals: NDArray

    @classmethod
    def of(cls, joint: Joint, ridge: float) -> Update:
        """``ridge`` times D stands for the patterns of error that no run has shown."""
        n_runs = len(joint.data_errors)
        sigma = joint.data_errors.T @ joint.data_errors / n_runs + joint.noise
        sigma += ridge * joint.independent_errors
        centre = joint.data.mean(axis=0)
        data = joint.data - centre
        whitening, n_varying = _whitening(sigma, data.T @ data / len(data))

        errors = joint.data_errors @ whitening
        gain = errors.T @ joint.target_errors / n_runs
        smoother = errors @ errors.T / n_runs
        residuals = joint.target_errors - errors @ gain
        return cls(
            centre=centre,
            whitening=whitening,
            data=data @ whitening[:, :n_varying],
            targets=joint.targets - data @ (whitening @ gain),
            gain=gain,
            noise_gain=covariance_root(whitening.T @ joint.noise @ whitening).T @ gain,
            residuals=held_out_errors(np.eye(n_runs) - smoother, residuals, joint.groups),
        )

    def distances(self, observed: NDArray) -> NDArray:
        """The squared Mahalanobis distance of each member from the ``observed`` summaries."""
        varying, fixed = np.split(self._whitened(observed), [self.data.shape[1]])
        return np.sum((self.data - varying) ** 2, axis=1) + fixed @ fixed

    def means(self, observed: NDArray) -> NDArray:
        """The targets' expectation with no weighting, for each row of ``observed``."""
        white = self._whitened(observed)
        n_members, n_varying = self.data.shape
        # Along principal axes the Kalman gain needs no inverse.
        kalman = self.data.T @ self.targets / (np.sum(self.data**2, axis=0) + n_members)[:, None]
        return self.targets.mean(axis=0) + white[:, :n_varying] @ kalman + white @ self.gain

    def draws(self, observed: NDArray, share: float, count: int, rng: np.random.Generator) -> Draws:
        """The posterior, with weights whose effective size is ``share`` of the members."""
        white = self._whitened(observed)
        n_members, n_varying = self.data.shape
        wanted = max(share * n_members, FEWEST_MEMBERS)
        power, weights = _tempered_weights(self.distances(observed), wanted)
        kept = np.flatnonzero(weights > LEAST_WEIGHT / max(wanted, _effective_size(weights)))
        weights = weights[kept] / weights[kept].sum()
        data, targets = self.data[kept], self.targets[kept]
        data_mean, target_mean = weights @ data, weights @ targets

        # Scaled so that the part of the likelihood that is left has standard errors.
        anomalies = np.sqrt(1 - power) * (data - data_mean)
        innovation = np.sqrt(1 - power) * (white[:n_varying] - data_mean)
        weighted = anomalies.T * weights
        inverse = linalg.inv(weighted @ anomalies + np.eye(n_varying))
        kalman = inverse @ (weighted @ targets)

        picks = _resampled(weights, count, rng)
        picked = anomalies[picks]
        leverage = weights[picks] * np.sum(picked @ inverse * picked, axis=1)
        values = (targets[picks] - target_mean - picked @ kalman) / (1 - leverage)[:, None]
        of_noise = np.vstack([kalman, self.noise_gain])  # perturbed observations, in steps 3 and 1
        values += _antithetic(count, len(of_noise), rng) @ of_noise
        values += self.residuals[rng.permutation(count) % len(self.residuals)]
        values += target_mean + innovation @ kalman + white @ self.gain
        return Draws(values, kept[picks], _effective_size(weights))

    def _whitened(self, observed: NDArray) -> NDArray:
        return (observed - self.centre) @ self.whitening


def _whitening(sigma: NDArray, of_members: NDArray) -> tuple[NDArray, int]:
    """W that makes ``sigma`` I and ``of_members`` diagonal, and how many of its axes vary."""
    variances, axes = np.linalg.eigh(sigma)
    whitening = axes / np.sqrt(variances.clip(LEAST_EIGENVALUE * variances.max()))
    variances, axes = np.linalg.eigh(whitening.T @ of_members @ whitening)
    return whitening @ axes[:, ::-1], int(np.sum(variances > LEAST_VARIANCE))


def _tempered_weights(distances: NDArray, wanted: float) -> tuple[float, NDArray]:
    """The highest power of the likelihood that leaves ``wanted`` members, and their weights."""
    misfits = (distances - distances.min()) / 2

    def weights(power: float) -> NDArray:
        likelihoods = np.exp(-np.minimum(power * misfits, STEEPEST))
        return likelihoods / likelihoods.sum()

    def log_surplus(log_power: float) -> float:
        return np.log(_effective_size(weights(np.exp(log_power))) / wanted)

    lowest = np.log(FLAT / (misfits.max() + 1))
    if wanted >= len(distances) or log_surplus(lowest) <= 0:
        power = 0.0
    elif log_surplus(0) >= 0:
        power = 1.0
    else:
        power = np.exp(optimize.brentq(log_surplus, lowest, 0, xtol=POWER_TOLERANCE))
    return power, weights(power)


def _effective_size(weights: NDArray) -> float:
    return float(1 / (weights @ weights))


def _resampled(weights: NDArray, count: int, rng: np.random.Generator) -> NDArray:
    """Systematic resampling: ``count`` positions in ``weights``, in a random order."""
    comb = (np.arange(count) + rng.random()) / count
    return rng.permutation(np.cumsum(weights)[:-1].searchsorted(comb))


def _antithetic(count: int, width: int, rng: np.random.Generator) -> NDArray:
    """Standard normal rows in opposite pairs, so that they do not move a mean."""
    half = rng.standard_normal((math.ceil(count / 2), width))
    return np.vstack([half, -half])[:count]
