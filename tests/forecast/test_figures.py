import numpy as np
import pytest
from scipy import stats

from stratauq import forecast
from stratauq.cases import analytic
from stratauq.forecast.distribution import with_scatter


def test_sobol_indices_of_any_function():
    found = forecast.sobol_indices(analytic.ishigami, analytic.ishigami_inputs())
    np.testing.assert_allclose(found, analytic.ishigami_statistics()[2], atol=0.005)


def test_shapley_effects_of_a_correlated_pair_have_their_closed_form():
    inputs = dict.fromkeys("abc", stats.norm())
    found = forecast.shapley_effects(lambda X: X.a + X.c, inputs, {("a", "b"): 0.6})
    np.testing.assert_allclose(found["shapley"], [0.41, 0.09, 0.5], atol=0.02)


def test_representatives_weigh_their_clusters():
    centres = np.repeat([[0, 0], [10, 0], [0, 10]], [80, 15, 5], axis=0)
    chosen = forecast.representatives(
        centres + np.random.default_rng(0).normal(0, 0.5, (100, 2)), 3
    )
    assert chosen.tolist() == [0.8, 0.15, 0.05]
    assert chosen.index[0] < 80 <= chosen.index[1] < 95 <= chosen.index[2]


def test_error_bars_cover_and_a_surrogate_narrows_them():
    rng, truth = np.random.default_rng(0), stats.norm.ppf(0.9) * 1.25**0.5
    population, bars = stats.norm.ppf((rng.permutation(2000) + 0.5) / 2000), []
    for _ in range(100):
        signal = rng.normal(size=65)
        runs = signal + rng.normal(0, 0.5, 65)
        biased = (0.8 * population + 0.3, np.ones(2000)), (0.8 * signal + 0.3, np.ones(65))
        both = with_scatter(*biased, runs, n_replicates=100), forecast.plain_forecast(runs)
        bars.append([x.quantiles(0.9).iloc[0, 1:] for x in both])
    low, high = np.moveaxis(bars, 2, 0)
    assert np.all(np.mean((low < truth) & (truth < high), axis=0) >= 0.85)
    assert np.divide(*np.mean(high - low, axis=0)) == pytest.approx(0.6, abs=0.2)
