"""Choose the full runs among a population that a proxy has run.

The population is cut into as many equal strata as there are runs, each alike in all the proxy's
outputs, and one member of each is drawn. Every member has the same chance, so the chosen runs are
a fair sample however poor the proxy is.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MAX_COMPONENTS = 12  # more directions than the halvings that make 4,096 strata


def choose(
    outputs: pd.DataFrame, count: int, kept: Sequence[int], rng: np.random.Generator
) -> list[int]:
    """The positions of ``count`` rows of ``outputs``: first those ``kept``, then new ones.

    New rows are a stratified sample of the rest. Filling the gaps between those kept would spread
    them better, but the chances would no longer be equal. They come in random order, so that a
    study that is stopped half way has a fair sample too. Rows with no outputs, where the proxy
    failed, form strata of their own.
    """
    missing = min(count, len(outputs)) - len(kept)
    if missing <= 0:
        return list(kept[:count])
    rest = rng.permutation(np.setdiff1d(np.arange(len(outputs)), kept))  # ties fall at random
    ran = outputs.notna().any(axis=1).to_numpy()[rest]
    strata = max(1, round(missing * ran.mean()))
    order = np.concatenate([_ordered(_scores(outputs), rest[ran], strata), rest[~ran]])
    new = order[_pivotal(len(order), missing, rng)]
    return [*kept, *rng.permutation(new).tolist()]


def _scores(outputs: pd.DataFrame) -> NDArray:
    """Ranks, so that no outlier rules, with each output as heavy as any other, series or not."""
    ranks = outputs.rank(pct=True)
    centred = (ranks - ranks.mean()).fillna(0).to_numpy(float)
    names, _ = pd.factorize(np.array([str(x).split("@")[0] for x in outputs.columns], object))
    variances = np.bincount(names, centred.var(axis=0), len(names))[names]
    scores = np.divide(centred, np.sqrt(variances), np.zeros_like(centred), where=variances > 0)
    return scores @ _axes(scores)[:MAX_COMPONENTS].T


def _axes(scores: NDArray) -> NDArray:
    """The principal directions, as rows, each pointing the way that its largest part does."""
    axes = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)[2]
    return axes * np.sign([row[np.abs(row).argmax()] for row in axes])[:, None]


def _ordered(scores: NDArray, members: NDArray, strata: int) -> NDArray:
    """Halve along the direction of widest spread, and each half again, down to single strata."""
    if len(members) < 2 or not scores.size:
        return members
    members = members[np.argsort(scores[members] @ _axes(scores[members])[0], kind="stable")]
    if strata == 1:
        return members
    lower = strata // 2
    cut = round(len(members) * lower / strata)
    return np.concatenate(
        [_ordered(scores, members[:cut], lower), _ordered(scores, members[cut:], strata - lower)]
    )


def _pivotal(size: int, count: int, rng: np.random.Generator) -> list[int]:
    """``count`` of ``size`` positions, each with the same chance, about one from each stretch.

    This is ordered pivotal sampling: each position in turn contests its share of a place with the
    one that holds the shares so far. Shares are whole multiples of 1 / size, so none is lost.
    """
    chosen = []
    holder = share = 0
    for position in range(size):
        share += count
        if share < size:  # less than a place between them: one of the two takes it all
            if rng.random() * share < count:
                holder = position
            continue
        # One of the two gets a place, and the other holds what is left over.
        if rng.random() * (2 * size - share) < size - count:
            chosen.append(holder)
            holder = position
        else:
            chosen.append(position)
        share -= size
    return chosen
