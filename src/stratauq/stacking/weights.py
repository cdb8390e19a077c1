"""The members' weights: a prior, times a factor that falls with the cross-validated error.

With tens of runs, weights that minimise the held-out error follow its luck, and erred more on the
tuning decks than this rule does. Its numbers were chosen on the tuning tables and functions.
"""

import math
from collections.abc import Mapping

from stratauq.stacking.members import NEARLY_EXACT

TREND = "trend alone"
PLAIN, PLAIN_LOG = "Gaussian process", "Gaussian process, log scale"
LEARNED = "Gaussian process, learned coordinates"
BAYESIAN, BAYESIAN_LOG = "Bayesian PCE", "Bayesian PCE, log scale"
SPARSE, SPARSE_LOG = "sparse PCE", "sparse PCE, log scale"
AVERAGED = "averaged polynomial"

PRIORS = {
    LEARNED: 3.0,
    PLAIN: 1.0,
    PLAIN_LOG: 0.8,
    SPARSE: 0.5,
    SPARSE_LOG: 0.5,
    BAYESIAN: 0.2,
    BAYESIAN_LOG: 0.2,
}
# These gain only where much is left unexplained, so their priors are multiplied by that share.
PRIORS_IN_NOISE = {AVERAGED: 3.0, TREND: 0.6}
# With d the logarithm of an error over the least, the factor is exp(-runs d / RUNS - d^2 / 2). A
# normal likelihood would have 2 for RUNS. The square lets even a few runs decide a large gap.
RUNS = 40.0
LEAST_WEIGHT = 0.1  # a member with less would change little, and slow every prediction


def member_weights(errors: Mapping[str, float], n_runs: int) -> dict[str, float]:
    """From each member's squared error, as a share of the variance of ``n_runs`` runs."""
    least = min(errors.values())
    priors = PRIORS | {name: prior * min(least, 1) for name, prior in PRIORS_IN_NOISE.items()}
    if least < NEARLY_EXACT:  # the priors are for outputs with kinks or scatter
        priors = dict.fromkeys(priors, 1.0)
    gaps = {name: math.log(error / least) for name, error in errors.items()}
    odds = {
        name: priors[name] * math.exp(-n_runs * d / RUNS - d**2 / 2) for name, d in gaps.items()
    }
    kept = {name: x for name, x in odds.items() if x >= LEAST_WEIGHT * sum(odds.values())}
    return {name: x / sum(kept.values()) for name, x in kept.items()}
