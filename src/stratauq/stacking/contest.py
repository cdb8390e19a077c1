"""Which members are fitted to an output, and how their held-out errors weigh them."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from stratauq.gaussian import Family, Mode, Spectra, Stationaries, Warp, fit_process
from stratauq.stacking import members
from stratauq.stacking.members import Member, Task, Trained
from stratauq.stacking.screening import screened

GUIDE = "Bayesian PCE"  # the member whose covariance suggests runs
TREND = "trend alone"
AVERAGED = "averaged polynomial"
LEARNED = "Gaussian process, learned coordinates"
CAUTIOUS = TREND, AVERAGED  # the members to lean on when the runs are noisy
NOISY = 0.01  # of the variance: an error under this leaves the averaged polynomial no chance
HOPELESS = 30.0  # times the best member's squared error
BAGS = 24
LEAST_WEIGHT = 0.03
DECISIVE = 0.01
HANDICAP = 2.0
SHRINKAGE = 60.0  # as many runs' worth of belief that the members' errors are unrelated


def fit_members(task: Task, with_sparse: bool) -> dict[str, Trained]:
    """The members that stand a chance. The cheap ones go first, and set the error to beat."""
    found = {TREND: members.constant(task)}
    single, actual = task.y.ndim == 1, task.tried.y
    narrow, spent = screened(task)
    full, linear = narrow.factors(), narrow.factors(1)

    def error(trained: Trained) -> float:
        """As a share of the variance."""
        return float(np.mean((trained.crossed - actual) ** 2) / (actual.var() or 1))

    def least() -> float:
        return min(map(error, found.values()))

    def add(name: str, family: Family, warped: bool, *starts: Mode | None) -> Mode:
        factors = full if isinstance(family, Spectra) else linear
        fitted, mode = fit_process(family, factors, task.design.columns, task.y, warped, starts)
        found[name] = members.process(task, fitted, mode.freedom + spent)
        return mode

    spectra, plain = Spectra(full), Stationaries(linear, rich=False)
    spectrum = add(GUIDE, spectra, False, None)
    lengths = add("Gaussian process", plain, False, None)
    if single:
        lengths = add("Gaussian process, log scale", plain, True, lengths)
    # A nearly exact fit has several modes, and the simpler kernel points to a good one. On noisier
    # runs a fresh start errs in other ways than that kernel, and so averages better with it.
    smooth = least() < NOISY
    add(LEARNED, Stationaries(linear, rich=True), single, lengths if smooth else None)
    scales = {"sparse PCE": Warp.spanning(task.y)}
    if single and smooth:
        scales["sparse PCE, log scale"] = Warp.spanning(
            task.y, add("Bayesian PCE, log scale", spectra, True, spectrum, None).bend
        )
    elif single:
        add("Bayesian PCE, log scale", spectra, True, spectrum)
        found[AVERAGED] = members.averaged(task)
    for name, warp in scales.items() if with_sparse else ():
        if trained := members.sparse(task, warp, least()):
            found[name] = trained
    worst = HOPELESS * least()
    return {
        name: trained
        for name, trained in found.items()
        if name == GUIDE or min(error(trained), _proven(trained.member)) <= worst
    }


def stacking_weights(fitted: dict[str, Member], errors: dict[str, NDArray]) -> dict[str, float]:
    """The convex weights with the least squared error, averaged over resamplings of the runs.

    ``errors`` holds each member's out-of-fold errors, whose squares sum along a row to a share of
    the variance. Resampling keeps one unlucky run from deciding between members that are about as
    good.
    """
    stacked = np.array(list(errors.values()))
    n_runs, least = stacked.shape[1], np.min(np.mean(np.sum(stacked**2, axis=2), axis=1))
    # Sparse recovery sets in abruptly, so all the runs can succeed where the folds fell short.
    surest = min(fitted, key=lambda name: _proven(fitted[name]))
    if _proven(fitted[surest]) < DECISIVE * least:
        return {surest: 1.0}
    stacked /= np.sqrt(least * n_runs) or 1
    # On a few noisy runs a flexible member often wins by luck, so it must win by a margin.
    flexible = np.array([name not in CAUTIOUS for name in errors])
    handicap = flexible * HANDICAP * min(least, 1) / np.sqrt(n_runs) / 2
    apart = np.diag(np.sqrt(SHRINKAGE / n_runs * np.sum(stacked**2, axis=(1, 2))))
    total = np.zeros(len(errors))
    roots = np.sqrt(np.random.default_rng(0).exponential(size=(BAGS, 1, n_runs, 1)))
    for root in roots:
        matrix = np.vstack([(stacked * root).reshape(len(errors), -1).T, apart])
        # The last row asks for a sum of one, and rescaling then meets it exactly. Entries below
        # one there make a member's weight cost more.
        system = np.vstack([matrix, 1 / (1 + handicap)])
        found = optimize.nnls(system, np.append(np.zeros(len(matrix)), 1), maxiter=1000)[0]
        total += found / found.sum()
    total[total < LEAST_WEIGHT * BAGS] = 0
    return {name: float(x / total.sum()) for name, x in zip(errors, total, strict=True) if x}


def _proven(member: Member) -> float:
    return getattr(member, "proven", np.inf)
