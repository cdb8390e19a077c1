"""The forecast as a function of any fitted model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

import stratauq as sq
from stratauq.cases import calibration
from stratauq.cases.awkward import FAMILIES
from stratauq.errors import ColumnError, InputError
from stratauq.forecast import PERCENTILES, Population, held_out, plain_forecast, propagate

LAWS = dict.fromkeys("abc", stats.norm())


def noisy_line(n, seed, noise=0.5):
    X = sq.sample(LAWS, n, "random", seed)
    return X, X.a + noise * np.random.default_rng([seed, 1]).normal(size=n)


def test_an_exact_regressor_gives_the_exact_quantiles():
    X, y = noisy_line(15, 0, noise=0)
    found = propagate(held_out(LinearRegression(), X, y + X.b, inputs=LAWS)).forecast.quantiles()
    exact = 2**0.5 * stats.norm.ppf(PERCENTILES)
    np.testing.assert_allclose(found, np.outer(exact, np.ones(3)), atol=0.02)


def test_with_no_skill_the_forecast_is_the_plain_sample():
    X, y = noisy_line(30, 0)
    ensemble = propagate(held_out(DummyRegressor(), X, y, inputs=LAWS))
    assert not ensemble.skilled.any() and ensemble.forecast.mean == pytest.approx(y.mean())
    np.testing.assert_allclose(ensemble.forecast.quantiles()["value"], y.quantile(PERCENTILES))


def test_bars_cover_and_a_surrogate_narrows_them():
    truth, bars = stats.norm.ppf(PERCENTILES) * 1.25**0.5, []
    for seed in range(40):
        fit = held_out(LinearRegression(), *noisy_line(60, seed), inputs=LAWS)
        both = propagate(fit, Population.of(fit, 4096)).forecast, plain_forecast(fit.actual)
        bars.append([x.quantiles()[["low", "high"]] for x in both])
    low, high = np.moveaxis(bars, 3, 0)
    assert 0.82 <= np.mean((low < truth) & (truth < high), axis=(0, 2))[0] <= 0.98
    assert np.divide(*np.mean(high - low, axis=(0, 2))) < 0.7


@pytest.mark.parametrize("seed", range(4))
def test_spreads_far_beyond_the_runs_own_do_not_blow_up_the_forecast(seed):
    fit = held_out(LinearRegression(), *noisy_line(12, seed, noise=0.3), inputs=LAWS)
    doubtful = replace(fit, spread=lambda table: np.where(table[["b"]] > 0.5, 1000.0, 1.0))
    found = propagate(doubtful).forecast.quantiles()["value"]
    np.testing.assert_allclose(found, stats.norm.ppf(PERCENTILES) * 1.09**0.5, atol=0.8)


def test_a_straight_line_is_corrected_where_the_runs_pile_up():
    X, y = noisy_line(60, 0, noise=0.2)
    found = propagate(held_out(LinearRegression(), X, y.clip(0), inputs=LAWS)).forecast
    assert found.quantiles([0.1, 0.25]).eq(0).all(axis=None) and found.draws.min() == 0
    passing = found.exceedance(0)
    assert passing["low"] < 0.5 < passing["high"] < passing["low"] + 0.2


@settings(max_examples=8)
@given(st.floats(-9, 9), st.floats(-100, 100), st.booleans())
def test_a_forecast_moves_with_the_unit_and_the_offset(power, offset, floored):
    X, y = noisy_line(25, 3)
    y = y.clip(0) if floored else stats.norm.cdf(y)
    first, second = (
        propagate(held_out(LinearRegression(), X, values, inputs=LAWS)).forecast.quantiles()
        for values in (y, 10**power * (y + offset))
    )
    np.testing.assert_allclose(second / 10**power - offset, first, atol=2e-3)


def test_draws_are_joint_over_inputs_times_and_outputs():
    X, y = noisy_line(200, 0, noise=1)
    error = y - X.a
    series = np.column_stack([y, X.b + error, X.c - error])
    fit, other = (held_out(LinearRegression(), X, x, inputs=LAWS) for x in (series, error + X.c))
    population = Population.of(fit)
    ensemble = propagate(fit, population)
    draws = np.column_stack(
        [ensemble.values, propagate(other, population).values, ensemble.inputs.a]
    )
    np.testing.assert_allclose(np.corrcoef(draws.T)[0], [1, 0.5, -0.5, 0.5, 0.5**0.5], atol=0.1)
    medians = ensemble.bands()["value"].xs(0.5, level="quantile")
    np.testing.assert_allclose(np.median(ensemble.values, axis=0), medians, atol=0.01)


def test_a_population_that_was_run_whole_is_known():
    X, y = noisy_line(40, 0)
    found = propagate(held_out(LinearRegression(), X, y), X).forecast.quantiles()
    np.testing.assert_allclose(found, np.outer(y.quantile(PERCENTILES), np.ones(3)), atol=0.02)


def test_bad_runs_and_populations_are_refused():
    X, y = noisy_line(20, 0)
    with pytest.raises(InputError, match="leave failed runs out"):
        held_out(LinearRegression(), X, y.mask(y > 1))
    with pytest.raises(ColumnError, match="lacks the columns"):
        propagate(held_out(LinearRegression(), X, y), pd.DataFrame({"a": [1.0]}))


def test_a_part_of_the_calibration_bench():
    covered, errors = [], []
    for seed, name in enumerate(["smooth", "noisy", "floor", "cap", "jump", "heavy tail"] * 2):
        family = FAMILIES[name][1]
        runs, exact = family.runs(30, 100 + seed), np.quantile(calibration.truth(name), PERCENTILES)
        fit = sq.AutoSurrogate(family.laws).fit(runs[family.names], runs.y).fitted_
        found = propagate(fit, Population.of(fit, 4096)).forecast.quantiles()
        covered += [(found["low"] <= exact) & (exact <= found["high"])]
        errors += [
            np.abs([found["value"] - exact, runs.y.quantile(PERCENTILES) - exact]) / np.ptp(exact)
        ]
    assert np.mean(covered) >= 0.75
    assert np.divide(*np.mean(errors, axis=(0, 2))) < 0.7
