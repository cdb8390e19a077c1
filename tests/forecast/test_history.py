import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import stratauq as sq
from stratauq.errors import TooFewRunsError
from stratauq.forecast import PERCENTILES, Members, Observed, condition, held_out, judged, propagate
from stratauq.forecast.emulation import Emulator

LAWS = {name: stats.norm() for name in "abcd"}


def prior_of(X, y, estimator=LinearRegression):
    return {"y": propagate(held_out(estimator(), X, y, inputs=LAWS))}


def observed(data, values, errors, link=0.0):
    table = pd.DataFrame({"value": values, "error": errors, "link": link})
    return Observed(table, pd.DataFrame(np.asarray(data)))


def emulated(emulator, blocks):
    trained = emulator.trained()
    return trained.level + trained.scores(emulator.kernel(blocks)) @ trained.basis


def linear(seed, m=12):
    rng = np.random.default_rng(seed)
    X, slopes = sq.sample(LAWS, 30, "random", rng), rng.normal(size=(m, 4))
    return X, slopes, rng.normal(size=4), slopes @ rng.normal(size=4) + rng.normal(size=m)


@pytest.mark.parametrize(("seed", "link"), [(0, 0.0), (1, 0.8)])
def test_a_linear_model_has_the_exact_posterior(seed, link):
    X, slopes, weights, values = linear(seed)
    found = condition(prior_of(X, X @ weights), observed(X @ slopes.T, values, 2.0, link))
    noise = 4 * link ** np.abs(np.subtract.outer(range(12), range(12)))
    covariance = np.linalg.inv(np.eye(4) + slopes.T @ np.linalg.solve(noise, slopes))
    mean, ensemble = covariance @ slopes.T @ np.linalg.solve(noise, values), found.ensembles["y"]
    pairs = zip(
        [weights, *np.eye(4)],
        [ensemble.values[:, 0], *ensemble.inputs[list(LAWS)].T.values],
        strict=True,
    )
    for view, draws in pairs:
        exact = stats.norm(view @ mean, np.sqrt(view @ covariance @ view))
        assert np.quantile(draws, PERCENTILES) == pytest.approx(
            exact.ppf(PERCENTILES), abs=0.1 * exact.std()
        )
    assert found.trust == 1
    assert 0.65 < found.checks["y"].held < 0.93


def test_data_that_allow_two_answers_keep_both():
    X = sq.sample(LAWS, 60, "sobol", 0)
    found = condition(prior_of(X, X["a"]), observed(X[["a"]] ** 2, [1.5], 0.1))
    draws = found.ensembles["y"].values
    assert np.mean(np.abs(draws) < 0.6) < 0.05
    assert 0.4 < np.mean(draws > 0) < 0.6


def test_data_that_tell_nothing_leave_the_prior_with_its_plateau():
    X = sq.sample(LAWS, 50, "sobol", 0)
    prior = prior_of(X, np.minimum(X["a"], 0.3), KNeighborsRegressor)
    after = condition(prior, observed(X[["a"]], [0.0], 1000.0)).ensembles["y"].forecast
    before = prior["y"].forecast
    assert after.draws.max() == 0.3
    assert after.quantiles().to_numpy() == pytest.approx(before.quantiles().to_numpy(), abs=0.06)


def test_hundreds_of_observations_and_twenty_runs_do_not_collapse():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(60, 40)) * 0.9 ** np.arange(40)  # which no input describes
    data, y = latent @ rng.normal(size=(40, 400)), latent @ rng.normal(size=40)
    prior = prior_of(sq.sample(LAWS, 20, "sobol", 0), y[:20], DummyRegressor)
    nothing, outcomes = Members(pd.DataFrame(index=[0])), []
    for truth in range(20, 40):
        given = observed(data[:20], data[truth] + 0.1 * rng.normal(size=400), 0.1)
        outcomes.append(judged(condition(prior, given, nothing).ensembles["y"].values, y[[truth]]))
    held, width, _ = np.mean(outcomes, axis=0)
    assert held >= 0.65
    assert width < 0.9 * np.ptp(np.quantile(y, [0.1, 0.9]))


def test_an_observation_out_of_reach_is_named_and_the_forecast_stays_wide():
    X, slopes, weights, values = linear(0)
    values[3], prior = 60, prior_of(X, X @ weights)
    found = condition(prior, observed(X @ slopes.T, values, 1.0))
    assert np.flatnonzero(found.observations["unexplained"]).tolist() == [3]
    assert found.ensembles["y"].forecast.variance > 0.5 * prior["y"].forecast.variance


def test_data_that_contradict_each_other_are_a_conflict():
    X = sq.sample(LAWS, 30, "sobol", 0)
    prior = prior_of(X, X["a"])
    found = condition(prior, observed(X[["a", "a"]], [-1.0, 1.0], 0.05))
    assert found.conflict
    assert not found.observations["unexplained"].any()
    assert found.ensembles["y"].forecast.variance == pytest.approx(1, abs=0.1)


def test_too_few_runs_with_the_observations_are_refused():
    X, slopes, weights, values = linear(0)
    data = (X @ slopes.T).mask(X.index.to_series() > 5, axis=0)
    with pytest.raises(TooFewRunsError, match="Only 6 runs"):
        condition(prior_of(X, X @ weights), observed(data, values, 1.0))


def test_the_emulator_keeps_linear_ties_between_columns():
    x = np.random.default_rng(0).normal(size=(40, 2))
    parts = np.column_stack([np.sin(2 * x[:, 0]), np.abs(x[:, 1])])
    values = np.column_stack([parts, parts.sum(axis=1)])[:30]
    emulator = Emulator.of([x[:30]], values, np.ones(3), np.arange(30) // 2)
    for rows in (emulated(emulator, [x[30:]]), emulator.trained().errors):
        assert rows @ [1, 1, -1] == pytest.approx(0, abs=1e-8)


def test_an_input_that_never_varied_in_the_runs_moves_no_prediction():
    x, y = np.random.default_rng(0).normal(size=(2, 30, 1))
    emulator = Emulator.of([x, np.full_like(x, 0.1)], np.sin(x), np.ones(1), np.arange(30))
    assert emulated(emulator, [x, y]) == pytest.approx(np.sin(x), abs=0.01)


def test_an_odd_number_of_draws_is_conditioned():
    X = sq.sample(LAWS, 30, "sobol", 0)
    fit = held_out(LinearRegression(), X, X["a"], inputs=LAWS)
    prior = propagate(fit, fit.space.sample(4097, 0))  # as when a region that fails is left out
    draws = condition({"y": prior}, observed(X[["a"]], [1.0], 1.0)).ensembles["y"].values
    assert len(draws) % 2
    assert [draws.mean(), draws.var()] == pytest.approx([0.5, 0.5], abs=0.05)


def test_a_single_number_borrows_no_tail_from_the_next_row():
    runs = np.random.default_rng(0).normal(size=(30, 2)) * [0.1, 1000]
    table = pd.DataFrame({"value": [50.0, 0.0], "error": 0.1, "series": None})
    assert Observed(table, pd.DataFrame(runs)).out_of_reach(runs).tolist() == [True, False]


def test_the_score_is_that_of_a_normal_law():
    draws = stats.norm.ppf((np.arange(4000) + 0.5) / 4000)[:, None]
    exact = 2 * stats.norm.cdf(1) - 1 + 2 * stats.norm.pdf(1) - 1 / np.sqrt(np.pi)
    assert judged(draws, np.ones(1))[:, 0] == pytest.approx([1, 2.563, exact], abs=2e-3)
