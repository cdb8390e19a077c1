"""Training and test runs for each repeat of an experiment."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import InputError
from stratauq.inputs import Inputs, sample

SEED_SPACING = 1000  # between the first repeats of two seeds


@dataclass(frozen=True)
class Split:
    """One repeat's training runs and test runs."""

    X_train: pd.DataFrame
    y_train: NDArray
    X_test: pd.DataFrame
    y_test: NDArray


def fresh_splits(
    inputs: Inputs,
    function: Callable[[pd.DataFrame], NDArray],
    n_train: int,
    n_repeats: int,
    seed: int,
    n_test: int = 2000,
) -> list[Split]:
    """A new random design for each repeat of a cheap function, and one test set for all."""
    test_stream, *streams = _streams(seed, n_repeats)
    X_test = sample(inputs, n_test, "random", test_stream)
    designs = (sample(inputs, n_train, "random", stream) for stream in streams)
    return [Split(X, function(X), X_test, function(X_test)) for X in designs]


def table_splits(
    X: pd.DataFrame, y: pd.Series, n_train: int, n_repeats: int, seed: int, paper: tuple[int, int]
) -> list[Split]:
    """Random splits of a table of runs, whose test runs do not depend on ``n_train``.

    ``paper`` is the paper's number of runs and of test runs. Any further runs only train.
    """
    n_runs, n_test = paper
    splits = []
    for stream in _streams(seed, n_repeats)[1:]:
        order = np.concatenate([stream.permutation(n_runs), np.arange(n_runs, len(X))])
        test, train = order[:n_test], order[n_test : n_test + max(n_train, 0)]
        splits.append(Split(X.iloc[train], y.to_numpy()[train], X.iloc[test], y.to_numpy()[test]))
    return splits


def repeat_seeds(seed: int, n_repeats: int) -> range:
    """A seed for each repeat of an experiment. More repeats extend fewer."""
    require_repeats(seed, n_repeats)
    return range(SEED_SPACING * seed, SEED_SPACING * seed + n_repeats)


def require_repeats(seed: int, n_repeats: int) -> None:
    """Refuse a chapter's parameters if they give no repeat, or no seed."""
    if n_repeats < 1 or seed < 0:
        raise InputError(f"Use n_repeats >= 1 and seed >= 0, not {n_repeats} and {seed}.")


def _streams(seed: int, n_repeats: int) -> list[np.random.Generator]:
    """One for the test set, and then one for each repeat."""
    require_repeats(seed, n_repeats)
    return np.random.default_rng(seed).spawn(1 + n_repeats)
