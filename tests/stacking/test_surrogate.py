import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

import stratauq as sq
from stratauq.cases import analytic
from stratauq.errors import DependentInputsError, SupportError, TooFewRunsError

BOX = stats.uniform(-1, 2)


def box(n_inputs, n_runs=60, seed=0, law=BOX):
    inputs = {f"x{k + 1}": law for k in range(n_inputs)}
    return inputs, sq.sample(inputs, n_runs, "random", seed)


def noise(n, seed=1):
    return np.random.default_rng(seed).normal(size=n)


def test_units_offsets_names_and_order_do_not_matter():
    _, X = box(3, 40)
    y = np.sin(2 * X.x1) + X.x2 * X.x3 + 0.1 * noise(40)
    other = (1e4 * X + 1e6).iloc[::-1, ::-1].set_axis(["a", "b", "c"], axis=1)
    first, second = sq.AutoSurrogate().fit(X, y), sq.AutoSurrogate().fit(other, 1e-5 * y[::-1] - 3)
    np.testing.assert_allclose(
        (second.predict(other)[::-1] + 3) / 1e-5, first.predict(X), atol=0.02
    )
    np.testing.assert_allclose(second.sobol()[::-1], first.sobol(), atol=0.01)


def test_a_constant_output_is_predicted_and_has_no_indices():
    _, X = box(2)
    model = sq.AutoSurrogate().fit(X, np.full(60, 0.1))
    assert np.all(model.predict(X) == 0.1) and np.isnan(model.q2_)
    assert model.sensitivity().isna().all(axis=None)
    np.testing.assert_allclose(model.forecast().quantiles(), 0.1)


def test_ishigami():
    X = sq.sample(analytic.ishigami_inputs(), 120, random_state=0)
    model = sq.AutoSurrogate(analytic.ishigami_inputs()).fit(X, analytic.ishigami(X))
    assert model.variance_ == pytest.approx(13.8446, rel=0.01) and model.linear_q2_ < 0.4
    np.testing.assert_allclose(model.sobol(), analytic.ishigami_statistics()[2], atol=0.01)


def test_three_inputs_of_45_are_recovered_exactly():
    inputs, X = box(45, 100)
    model, (_, new) = sq.AutoSurrogate(inputs).fit(X, X.x1 + X.x2 * X.x45), box(45, 50, 1)
    np.testing.assert_allclose(model.predict(new), new.x1 + new.x2 * new.x45, atol=1e-6)
    assert model.sobol().loc["x1", "first"] == pytest.approx(0.75, abs=0.01)


def test_three_runs_are_refused():
    with pytest.raises(TooFewRunsError, match="at least 10"):
        sq.AutoSurrogate().fit(box(2, 3)[1], [1, 2, 3])


def test_pure_noise_shows_no_skill():
    scores = [sq.AutoSurrogate().fit(box(20, 30, k)[1], noise(30, k + 9)).q2_ for k in range(3)]
    assert np.mean(scores) < 0.02


def test_a_held_out_run_does_not_move_its_own_prediction():
    _, X = box(2, 30)
    y = (X.x1 + 0.3 * noise(30)).to_numpy()
    changed = np.where(y == y.max(), y + 50, y)  # which keeps the order, and so the folds
    before, after = (sq.AutoSurrogate().fit(X, values).held_out_ for values in (y, changed))
    assert before[y.argmax()] == pytest.approx(after[y.argmax()], abs=1e-9)
    assert not np.allclose(before, after)


def test_scatter_is_a_share_of_the_variance_and_is_put_back():
    inputs, X = box(2, 300)
    model = sq.AutoSurrogate(inputs).fit(X, y := 3**0.5 * X.x1 + noise(300))
    table, (_, new) = model.sensitivity(), box(2, 4000, 5)
    assert model.unexplained_ == pytest.approx(0.5, abs=0.08)
    assert table.loc["x1", "first_low"] < 0.5 < table.loc["x1", "first_high"]
    assert model.variance_ == pytest.approx(y.var(), rel=0.05)
    (low, high), truth = model.predict_interval(new), 3**0.5 * new.x1 + noise(4000, 7)
    assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.9, abs=0.045)


def test_a_threshold_that_no_run_passes_keeps_an_upper_bound():
    _, X = box(2, 65)
    found = sq.AutoSurrogate().fit(X, X.x1).forecast().exceedance(5)
    assert (found["count"], found["runs"]) == (0, 65) and found["high"] == pytest.approx(
        0.045, 0.01
    )


@pytest.mark.parametrize("told", [True, False])
def test_a_repeated_realization_does_not_inflate_q2(told):
    ids = np.repeat(np.arange(20), 4)
    X = box(3, 20)[1].iloc[ids, : 1 if told else 3].reset_index(drop=True).assign(rate=noise(80))
    assert sq.AutoSurrogate().fit(X, noise(20, 4)[ids], ids if told else None).q2_ < 0.15


def test_a_lognormal_output_is_described_on_its_own_scale():
    inputs, X = box(2, law=stats.norm())
    model = sq.AutoSurrogate(inputs).fit(X, np.exp(X.x1 + X.x2))
    assert model.mean_ == pytest.approx(np.e, rel=0.02)
    np.testing.assert_allclose(model.sobol()["first"], 0.2689, atol=0.015)
    assert model.forecast().quantiles([0.001]).min(axis=None) >= 0


def test_a_log_scale_that_predicts_well_is_followed_past_the_runs():
    laws = dict.fromkeys("ab", stats.norm())
    X = sq.sample(laws, 60, random_state=0)
    scatter = 0.2 * np.random.default_rng(0).normal(size=60)
    model = sq.AutoSurrogate(laws).fit(X, np.exp(1.5 * X.a + scatter))
    beyond = pd.DataFrame({"a": [X.a.max() + 0.7], "b": 0.0})
    np.testing.assert_allclose(model.predict(beyond), np.exp(1.5 * beyond.a), rtol=0.3)


def test_a_fraction_stays_a_fraction_but_chance_positives_do_not_bound():
    inputs, X = box(2)
    model = sq.AutoSurrogate(inputs).fit(X, np.clip(0.5 + X.x1 + 0.1 * noise(60), 0, 1))
    values = np.concatenate([*model.predict_interval(box(2, 500, 1)[1]), model.forecast().draws])
    assert values.min() == 0 and values.max() == 1
    y = X.x1 + X.x2
    line = sq.AutoSurrogate(inputs).fit(X, y - y.min())
    assert line.predict([[-1, -1]])[0] == pytest.approx(-2 - y.min())


def test_a_solver_s_near_zeros_are_a_floor():
    inputs, X = box(2)
    exact = np.maximum(X.x1 + 0.5 * X.x2, 0)
    models = [sq.AutoSurrogate(inputs).fit(X, exact + x * noise(60) ** 2) for x in (0, 1e-12)]
    new = box(2, 200, 1)[1]
    np.testing.assert_allclose(models[1].predict(new), models[0].predict(new), atol=0.01)
    assert models[1].predict_interval(new)[0].min() >= 0


def test_far_rows_are_marked_and_unseen_levels_refused():
    X = box(1)[1].assign(level=["rare", *["a", "b"] * 29, "a"])
    model = sq.AutoSurrogate().fit(X, X.x1 + (X.level == "b"))
    new = pd.DataFrame({"x1": [0.0, 5.0], "level": "a"})
    assert model.outside(new).tolist() == [False, True] and model.q2_ > 0.95
    with pytest.warns(UserWarning, match="Rows 1 are far"):
        model.predict(new)
    with pytest.raises(SupportError, match="'c'"):
        model.predict(new.assign(level="c"))


def test_a_copy_shares_one_effect():
    X = box(2)[1].rename(columns={"x1": "PERMX"})
    X = X.assign(PERMY=X.PERMX, fixed=3.0)
    model = sq.AutoSurrogate().fit(X, 2 * X.PERMX + X.x2)
    first = model.sobol()["first"]
    assert first.to_dict() == pytest.approx({"PERMX + PERMY": 0.8, "x2": 0.2, "fixed": 0}, abs=0.04)
    assert (
        model.outside(X.assign(PERMY=-X.PERMX)).any() and not model.outside(model.suggest()).any()
    )


def test_dependence_is_carried_and_gets_shapley_effects():
    z = np.linalg.qr(np.column_stack([np.ones(60), noise((60, 2))]))[0][:, 1:] * 59**0.5
    X = pd.DataFrame({"x1": z[:, 0], "x2": 0.8 * z[:, 0] + 0.6 * z[:, 1]})
    model = sq.AutoSurrogate().fit(X, X.x1 + X.x2)
    assert model.variance_ == pytest.approx(3.6, rel=0.1)
    np.testing.assert_allclose(model.sensitivity()["shapley"], 0.5, atol=0.03)
    with pytest.raises(DependentInputsError, match="Shapley"):
        model.sobol()


def test_chance_correlations_are_not_dependence_and_a_factorial_is_not_overfitted():
    _, X = box(12)
    assert sq.AutoSurrogate().fit(X, X.x1).sobol().loc["x1", "first"] > 0.99
    grid = pd.DataFrame(np.indices((3, 3, 2)).reshape(3, -1).T - 1.0, columns=["a", "b", "c"])
    model = sq.AutoSurrogate().fit(grid, grid.a**2 + grid.b + grid.c)
    assert model.predict([[0.5, 0.5, -0.5]])[0] == pytest.approx(0.25, abs=1e-3)


def test_a_proxy_guides_the_fit_and_is_no_input():
    inputs, X = box(6, 1000)
    X["cheap"] = np.sin(9 * X.x1 * X.x2) + np.cos(7 * X.x3)
    y = 1.5 * X.cheap + 0.2 * X.x4
    model = sq.AutoSurrogate(inputs, proxy="cheap").fit(X[:30], y[:30])
    assert model.score(X, y) > 0.9999 and list(model.sobol().index) == list(inputs)
    found = model.forecast(X).quantiles()["value"]
    np.testing.assert_allclose(found, y.quantile(found.index), atol=0.01)


def test_a_proxy_with_a_long_tail_is_followed_by_its_line_alone():
    cheap = pd.DataFrame({"cheap": np.exp(2 * noise(500))})
    y = cheap.cheap + 0.05 * np.sin(3 * cheap.cheap)
    model = sq.AutoSurrogate({}, proxy="cheap").fit(cheap[:20], y[:20])
    assert cheap.cheap.max() > 10 * cheap.cheap[:20].max() and model.score(cheap, y) > 0.999


@pytest.mark.filterwarnings("ignore:Rows")
def test_a_sum_of_lognormal_inputs_is_found():
    inputs, X = box(4, 540, law=stats.lognorm(0.8))
    y = np.tanh(np.log((2 * X.x1 + X.x2 + 3 * X.x3) / 8) * 2) + 0.2 * np.log(X.x4)
    model = sq.AutoSurrogate(inputs).fit(X[:40], y[:40])
    assert "learned coordinates" in model.weights_.index[0]
    assert model.score(X[40:], y[40:]) > 0.995


@pytest.mark.filterwarnings("ignore:Rows")
@pytest.mark.parametrize("seed", range(6))
def test_a_few_runs_of_a_capped_output_never_give_wild_predictions(seed):
    inputs, X = box(6, 515, seed, stats.norm())
    y = np.minimum(X.x1 + 0.7 * X.x2 - 0.5 * (X.x3 - X.x4) ** 2 + 0.4 * X.x5 * X.x6, 0)
    assert sq.AutoSurrogate(inputs).fit(X[:15], y[:15]).score(X[15:], y[15:]) > -0.5


def test_hundreds_of_inputs_are_screened_inside_the_folds():
    inputs, X = box(100, 50)
    assert sq.AutoSurrogate(inputs).fit(X, noise(50)).q2_ < 0.05
    assert sq.AutoSurrogate(inputs).fit(X, np.exp(X.x7 + X.x90)).q2_ > 0.9


def test_among_many_inputs_one_that_acts_rarely_keeps_its_index():
    inputs = box(70, 1)[0]
    found = sq.forecast.sobol_indices(lambda X: X.x1 + 5 * (X.x70 > 0.98), inputs)
    rare = 25 * 0.01 * 0.99
    assert found.loc["x70", "total"] == pytest.approx(rare / (rare + 1 / 3), abs=0.1)
    assert found["total"].drop(["x1", "x70"]).max() == 0


def test_the_number_of_threads_changes_nothing(monkeypatch):
    (_, X), (_, new), found = box(3, 100), box(3, 9000, 1), []
    y = np.column_stack([np.tanh(3 * X.x1 + X.x2 * X.x3 - time) for time in range(3)])
    for count in (1, 3):
        monkeypatch.setattr("stratauq.stacking.threads._allowed_threads", lambda count=count: count)
        model = sq.AutoSurrogate().fit(X, y)
        found.append(np.vstack([model.held_out_, *model.predict_interval(new)]))
    np.testing.assert_array_equal(*found)


def test_a_field_gets_one_index_and_reaches_realizations_never_run():
    scores = pd.DataFrame(noise((300, 3)), index=[f"r{k}" for k in range(300)])
    X = box(1, 300)[1].assign(geology=scores.index)
    y = X.x1 * 3**0.5 + scores.sum(axis=1).to_numpy()
    model = sq.AutoSurrogate({"x1": BOX}, fields={"geology": scores}).fit(X[:40], y[:40])
    assert model.score(X[40:], y[40:]) > 0.999
    assert model.sobol()["first"].to_dict() == pytest.approx(
        {"x1": 0.25, "geology": 0.75}, abs=0.04
    )


def test_suggested_runs_fill_the_gap():
    inputs, X = box(2, 80)
    X = X[(X.x1 < 0.2)][:30]
    suggested = sq.AutoSurrogate(inputs).fit(X, np.sin(4 * X.x1) * np.cos(2 * X.x2)).suggest(5)
    assert (suggested.x1 > 0.2).sum() >= 4 and not suggested.duplicated().any()


@parametrize_with_checks([sq.AutoSurrogate()])
@pytest.mark.filterwarnings("ignore:Rows")
def test_scikit_learn_conventions(estimator, check, monkeypatch):
    monkeypatch.setattr("stratauq.gaussian.newton.MAX_STEPS", 2)  # these test the interface
    check(estimator)
