"""The posterior's mode, by Newton's method with damping. It needs a fifth of L-BFGS's steps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stratauq.gaussian.likelihood import BEND, BEND_SD, KERNEL, NOISE, NOISE_UNIT, Family, Posterior
from stratauq.gaussian.warp import bend_range

FIRST_NOISE = 0.01
MAX_STEPS = 40
SETTLED = 0.5  # smaller gains of the log posterior fit the noise, and raise the test error
LONGEST_STEP = 1.0  # in prior deviations
FURTHEST = 8.0  # prior deviations
LOG_NOISE_RANGE = -36.0, 6.0  # from rounding, to a kernel that holds a quarter of a percent


@dataclass(frozen=True)
class Mode:
    """The vector that a search ``found``.

    ``cost`` is minus the log posterior. ``freedom`` counts the parameters that the runs decided,
    and not the prior.
    """

    found: NDArray
    cost: float = np.inf
    freedom: float = 0.0

    @property
    def parameters(self) -> NDArray:
        """The kernel's."""
        return self.found[KERNEL]

    @property
    def noise(self) -> float:
        """The noise's variance over the kernel's mean variance."""
        return float(np.exp(NOISE_UNIT * self.found[NOISE]))

    @property
    def bend(self) -> float:
        """As in ``Warp``."""
        return float(BEND_SD * self.found[BEND])


def most_probable(
    family: Family, points: NDArray, u: NDArray, warped: bool, start: Mode | None = None
) -> Mode:
    """For outputs ``u`` (runs, outputs), within [0, 1], that share a kernel.

    ``start`` is a mode of this family, or of one that has only its first parameters.
    """
    first = np.append(family.start(points, u[:, 0]), [np.log(FIRST_NOISE) / NOISE_UNIT, 0.0])
    if not np.ptp(u, axis=0).all() or not len(points):
        return Mode(first)
    if start is not None:
        first[: len(start.parameters)] = start.parameters
        first[NOISE:] = start.found[NOISE:]
    bounds = np.outer([-FURTHEST, FURTHEST], np.ones(len(first)))
    bounds[:, NOISE] = np.divide(LOG_NOISE_RANGE, NOISE_UNIT)
    bounds[:, BEND] = np.divide(bend_range(u), BEND_SD) if warped else 0
    posterior = partial(Posterior, family=family, points=points, u=u, bends=tuple(bounds[:, BEND]))
    here = posterior(first.clip(*bounds))
    if not np.isfinite(here.cost):
        return Mode(here.found)
    damping, idle_steps = 1.0, 0
    for _ in range(MAX_STEPS):
        gradient, information = here.derivatives()
        before = here
        here, damping = _step(
            posterior, here, gradient, information, bounds, damping, family.settled
        )
        idle_steps = idle_steps + 1 if before.cost - here.cost < family.settled else 0
        if idle_steps == 2 or here is before:
            break
    from_prior = np.trace(np.linalg.inv(information + np.eye(len(information))))
    return Mode(here.found, here.cost, float(len(information) - from_prior))


def _step(
    posterior: Callable[[NDArray], Posterior],
    here: Posterior,
    gradient: NDArray,
    information: NDArray,
    bounds: NDArray,
    damping: float,
    settled: float,
) -> tuple[Posterior, float]:
    """A better point if there is one worth having, and the next damping (Levenberg-Marquardt)."""
    free = np.where(gradient > 0, here.found > bounds[0], here.found < bounds[1])
    curvature = (information + np.eye(len(free))) * np.outer(free, free)
    expected = np.inf
    while expected > settled / 10:
        step = np.linalg.solve(curvature + np.diag(damping + ~free), -gradient * free)
        step /= max(1, np.abs(step).max() / LONGEST_STEP)
        expected = -step @ (gradient + curvature @ step / 2)
        there = posterior((here.found + step).clip(*bounds))
        gain = here.cost - there.cost
        if gain > expected * 3 / 4:
            return there, damping / 3
        if gain > expected / 4:
            return there, damping
        if gain > 0:
            return there, max(4 * damping, 1.0)
        damping = max(8 * damping, 2.0)
    return here, damping
