"""Thirteen families of outputs on which error bars go wrong, each with a known distribution.

Every family has two members: one on which the forecast's constants were chosen, and one that is
reported. Inputs are uniform on [0, 1].
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special, stats

type Formula = Callable[[NDArray, NDArray], NDArray]  # of inputs (inputs, runs) and normal noise
type Sampler = Callable[[int, int, np.random.Generator], tuple[NDArray, NDArray]]

HALVES = ("tuning", "reported")
TRUTH_RUNS = 400_000
TIMES = np.arange(1, 7)
GROUP_RUNS = 4
CORRELATION = 0.7  # of the first two inputs' normal scores, where they are correlated


def _random(n: int, n_inputs: int, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    return rng.random((n_inputs, n)), rng.standard_normal(n)


def _correlated(n: int, n_inputs: int, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    z = rng.standard_normal((n_inputs, n))
    z[1] = CORRELATION * z[0] + np.sqrt(1 - CORRELATION**2) * z[1]
    return special.ndtr(z), rng.standard_normal(n)


def _curved(n: int, n_inputs: int, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    x, noise = _random(n, n_inputs, rng)
    x[1] = (2 * x[0] - 1) ** 2 + 0.05 * rng.standard_normal(n)
    return x, noise


def _grouped(n: int, n_inputs: int, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Each ``GROUP_RUNS`` runs share a geology, whose effect is the noise."""
    return rng.random((n_inputs, n)), rng.standard_normal(n)[np.arange(n) // GROUP_RUNS]


@dataclass(frozen=True)
class Family:
    """``levels`` makes the runs a factorial design. With no laws ``declared`` they are inferred."""

    formula: Formula
    n_inputs: int = 4
    sampler: Sampler = _random
    declared: bool = True
    levels: tuple[float, ...] = ()

    @property
    def names(self) -> list[str]:
        """The inputs."""
        return [f"x{k + 1}" for k in range(self.n_inputs)]

    @property
    def laws(self) -> dict[str, object] | None:
        """What the user declares."""
        return dict.fromkeys(self.names, stats.uniform()) if self.declared else None

    def runs(self, n: int, seed: int) -> pd.DataFrame:
        """A table with the inputs and ``y``, or ``y@1`` and so on for a series."""
        rng = np.random.default_rng([seed, n])
        x, noise = self.sampler(n, self.n_inputs, rng)
        if self.levels:  # a random fraction of the full design
            shape = (len(self.levels),) * self.n_inputs
            cells = rng.choice(np.prod(shape), n, replace=False)
            x = np.array(self.levels)[np.array(np.unravel_index(cells, shape))]
        table = pd.DataFrame(x.T, columns=self.names)
        if self.sampler is _grouped:
            table.insert(0, "realization", np.arange(n) // GROUP_RUNS)
        y = self.formula(x, noise)
        outputs = {"y": y} if y.ndim == 1 else {f"y@{t}": y[k] for k, t in enumerate(TIMES)}
        return table.assign(**outputs)

    def truth(self) -> NDArray:
        """The output by brute force: shape (times, runs)."""
        x, noise = self.sampler(TRUTH_RUNS, self.n_inputs, np.random.default_rng(0))
        return np.atleast_2d(self.formula(x, noise))


def _front(arrival: NDArray, width: float, top: NDArray) -> NDArray:
    return top * special.expit((TIMES[:, None] - arrival) / width)


FAMILIES: dict[str, tuple[Family, Family]] = {
    "smooth": (
        Family(lambda x, e: np.sin(2.5 * x[0] + x[1]) + x[2] / (0.5 + x[3]) + x[0] * x[3]),
        Family(lambda x, e: np.sqrt(0.2 + x[0] + x[1] * x[2]) * np.cos(x[3] - x[4]) + x[1], 5),
    ),
    "noisy": (
        Family(lambda x, e: x[0] + 0.6 * x[1] + 0.3 * x[2] * x[3] + 0.25 * e),
        Family(lambda x, e: 2 * x[0] * x[1] + x[2] ** 2 + (0.1 + 0.3 * x[0]) * e, 6),
    ),
    "floor": (
        Family(lambda x, e: np.maximum(0, x[0] + 0.6 * x[1] + 0.3 * x[2] * x[3] - 0.875)),
        Family(
            lambda x, e: np.maximum(
                1000, 4e3 * np.sqrt(x[0]) / (1 + x[1] * x[2]) - 900 * x[3] + 100 * e
            ),
            5,
        ),
    ),
    "cap": (
        Family(lambda x, e: np.minimum(1100, 500 * np.exp(x[0] + 0.5 * x[1]) + 200 * x[2] * x[3])),
        Family(lambda x, e: np.minimum(50, 90 * (x[0] + x[1] + x[2]) / (2 + x[3] + x[4])), 5),
    ),
    "jump": (
        Family(lambda x, e: x[0] + 0.3 * x[3] + 1.5 * (x[1] + x[2] > 1.2)),
        Family(lambda x, e: (1 + x[0] + x[3] / 2) * np.where(x[1] * (1 + x[2]) > 0.4, 1, 0.4)),
    ),
    "two modes": (
        Family(lambda x, e: 2 * (e > 0.3) + 0.7 * x[0] + 0.4 * x[1]),
        Family(lambda x, e: np.tanh(10 * (x[0] - x[1] + 0.1 + 0.15 * e)) + 0.5 * x[2]),
    ),
    "heavy tail": (
        Family(lambda x, e: np.exp(special.ndtri(x[0]) + x[1] * x[2] + 0.3 * e)),
        Family(
            lambda x, e: (1 + x[1] + 0.2 * np.sin(5 * x[2] * x[3])) / (1 - x[0]) ** 0.7 + 0.1 * e**2
        ),
    ),
    "moving front": (
        Family(lambda x, e: _front(1 + 3 * x[0] + 1.5 * x[1] * x[2], 0.3, 0.85 + 0.1 * x[3])),
        Family(
            lambda x, e: _front(6 / (1 + 2 * x[0] + x[1]) + x[2], 0.2, 0.8 + 0.15 * x[3] * x[0])
        ),
    ),
    "dependent": (
        Family(lambda x, e: 20 + special.ndtri(x[0]) - special.ndtri(x[1]), 6, _correlated, False),
        Family(lambda x, e: x[0] ** 2 + x[1] + 0.4 * x[2], 4, _curved, False),
    ),
    "inferred laws": (
        Family(lambda x, e: x[0] + x[1] * x[2] + 0.5 * x[3] + 0.1 * e, 6, declared=False),
        Family(lambda x, e: np.exp(x[0] + 0.7 * x[1]) - x[2] + x[3] * x[4], 8, declared=False),
    ),
    "grouped": (
        Family(lambda x, e: e + x[0] + 0.5 * x[1], 3, _grouped),
        Family(lambda x, e: (2 + x[0] + x[1] * x[2]) * np.exp(0.2 * e), 3, _grouped),
    ),
    "factorial": (
        Family(
            lambda x, e: 3 * x[0] + 4 * x[1] * (1 - x[1]) + np.sqrt(x[2]) + x[3:].sum(0) / 2,
            7,
            levels=(0, 1),
        ),
        Family(
            lambda x, e: np.log(0.1 + x[0]) + np.exp(x[1] * x[2]) + np.sin(2 * x[3:]).sum(0) / 2,
            7,
            levels=(0.05, 0.95),
        ),
    ),
    "no skill": (
        Family(lambda x, e: e, 6),
        Family(lambda x, e: np.exp(0.6 * e), 8),
    ),
}
