"""Five ways to forecast the 3-D field from a few full runs, each scored against all of them."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.boosting import ComponentwiseBoosting
from stratauq.cases import field, field_deck
from stratauq.cases.channel_forecasts import CLAIMED_COMPONENTS
from stratauq.cases.quantiles import ROUGH_CORRELATION, miss, weighted_quantiles
from stratauq.cases.runs import remake, simulated
from stratauq.cases.splits import repeat_seeds
from stratauq.ensembles import choose
from stratauq.errors import InputError
from stratauq.fields import KernelPCA
from stratauq.forecast import PERCENTILES, representatives
from stratauq.runs import MIN_RUNS
from stratauq.stacking import AutoSurrogate

END = f"{field.DATES[-1]:%Y-%m-%d}"
OUTPUTS = ("FOPT", "FWPT", "WOPT:P2")  # each at the END
GUIDED = ("Proxy alone", "Distance-based", "AutoSurrogate")
UNGUIDED = ("Plain sample", "Boosting")
METHODS = (*UNGUIDED, *GUIDED)
PROXIES = ("ours", "rough")
SIZES, LARGER_SIZES, N_REPEATS = (10, 20, 40), (80, 160), 10
LEARNERS = ("linear", "spline", "tree")  # those that the paper allows
WIDTHS = (0.1, 0.2, 0.5)  # of the distance-based method's kernel
ROUGH_BIAS = 0.5  # of the rough proxy, in standard deviations


@cache
def finals() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ``OUTPUTS`` of every realization, from OPM Flow and from the proxy."""
    table = field.runs()
    names = list(OUTPUTS)
    full, cheap = (table[[f"{kind}{x}@{END}" for x in names]] for kind in ("", "proxy:"))
    return full.set_axis(names, axis=1).astype(float), cheap.set_axis(names, axis=1).astype(float)


@cache
def components() -> NDArray:
    """The kernel principal components of ln k, one row a realization."""
    maps = [field_deck.rock(k)[0][field_deck.active()] for k in range(field.N_RUNS)]
    return KernelPCA(CLAIMED_COMPONENTS).fit_transform(np.log(maps))


def guide(quality: str, seed: int) -> pd.DataFrame:
    """Our proxy's outputs or, if ``"rough"``, those with the noise and bias of a poorer one."""
    cheap = finals()[1]
    if quality != "rough":
        return cheap
    noise = np.random.default_rng([seed, 1]).normal(size=cheap.shape)
    blurred = ROUGH_CORRELATION * (cheap - cheap.mean()) / cheap.std()
    blurred += np.sqrt(1 - ROUGH_CORRELATION**2) * noise
    return cheap.mean() + cheap.std() * (blurred + ROUGH_BIAS)


def forecast(method: str, output: str, cheap: pd.DataFrame, n_runs: int, seed: int) -> NDArray:
    """A method's P10, P50 and P90, from ``n_runs`` full runs and the proxy's ``cheap`` ones."""
    full = finals()[0][output].to_numpy()
    rng = np.random.default_rng(seed)
    if method == "Proxy alone":
        return np.quantile(cheap[output], PERCENTILES)
    if not MIN_RUNS <= n_runs <= len(full):
        raise InputError(f"Use from {MIN_RUNS} to {len(full)} runs, not {n_runs}.")
    if method == "AutoSurrogate":
        rows = choose(cheap, n_runs, [], rng)
        population = cheap[[output]]
        model = AutoSurrogate(proxy=output, random_state=seed).fit(
            population.iloc[rows], full[rows]
        )
        return np.quantile(model.forecast(population).draws, PERCENTILES)
    if method == "Distance-based":
        # It may pick runs for this output alone, with the kernel that best serves the proxy itself.
        own = cheap[output].to_numpy()
        picks = (representatives(own, n_runs, width, seed) for width in WIDTHS)
        return _weighted(full, min(picks, key=lambda x: miss(_weighted(own, x), own)))
    sample = rng.permutation(len(full))[:n_runs]
    if method == "Plain sample":
        return np.quantile(full[sample], PERCENTILES, method="hazen")
    X = components()
    fits = (ComponentwiseBoosting(x).fit(X[sample], full[sample]) for x in LEARNERS)
    return np.quantile(min(fits, key=_validated_loss).predict(X), PERCENTILES)


def trial(row: Mapping[str, Any]) -> dict[str, float]:
    """One method's ``miss`` for each of the ``OUTPUTS``."""
    cheap = guide(row["proxy"], row["repeat"])
    full = finals()[0]
    return {
        x: miss(forecast(row["method"], x, cheap, row["runs"], row["repeat"]), full[x])
        for x in OUTPUTS
    }


def design(sizes: Sequence[int] = SIZES, n_repeats: int = N_REPEATS, seed: int = 0) -> pd.DataFrame:
    """Every trial. The methods that need no proxy also get the runs that its cost would buy."""
    seeds = repeat_seeds(seed, n_repeats)
    counts = {"Proxy alone": [0]} | dict.fromkeys(UNGUIDED, (*sizes, *LARGER_SIZES))
    rows = [
        (method, quality, n_runs, repeat)
        for method in METHODS
        for quality in (PROXIES if method in GUIDED else ["none"])
        for n_runs in sorted(set(counts.get(method, sizes)))
        for repeat in seeds
    ]
    return pd.DataFrame(rows, columns=["method", "proxy", "runs", "repeat"])


def trials(sizes: Sequence[int] = SIZES, n_repeats: int = N_REPEATS, seed: int = 0) -> pd.DataFrame:
    """The ``design`` with each output's miss, and their mean as ``error``."""
    table = simulated("field_forecasts", trial, design(sizes, n_repeats, seed))
    return table.assign(error=table[list(OUTPUTS)].mean(axis=1))


def reproduce() -> None:
    """Remake this study's table in data/."""
    remake("field_forecasts", trial, design())


def _weighted(values: NDArray, weights: pd.Series) -> NDArray:
    """The quantiles of the chosen ``values``, each standing for its share of all."""
    return weighted_quantiles(values[weights.index], weights.to_numpy())


def _validated_loss(model: ComponentwiseBoosting) -> float:
    assert model.criterion_ is not None
    return model.criterion_.min()
