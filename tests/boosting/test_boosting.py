import json

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from stratauq import ComponentwiseBoosting
from stratauq.cases.runs import data_dir
from stratauq.errors import InputError, SupportError, TooFewRunsError

NUMERIC = [f"x{k}" for k in range(1, 7)]
FITS = {
    "a_linear": ({"learner": "linear"}, NUMERIC),
    "b_spline": ({"learner": "spline"}, NUMERIC),
    "c_spline_factor": ({"learner": "spline"}, [*NUMERIC, "f"]),
    "d_quantile": ({"quantile": 0.9, "scale_steps": False}, NUMERIC),
    "e_stumps": ({"learner": "tree"}, NUMERIC),
}


def oracle(name):
    return pd.read_csv(data_dir() / "oracles" / "mboost" / f"{name}.csv")


DATA = oracle("data")


@pytest.mark.parametrize("name", FITS)
def test_mboost_is_matched_step_for_step(name):
    options, columns = FITS[name]
    model = ComponentwiseBoosting(n_steps=200, **options).fit(DATA[columns], DATA.y)
    chosen = oracle("selected")[name].str.replace(r"^\w+\((.*)\)", r"\1", regex=True)
    assert model.selected_.tolist() == chosen.replace("(Intercept)", "(constant)").tolist()
    np.testing.assert_allclose(model.predict(DATA), oracle("fitted")[name], atol=1e-7)
    new = oracle("predicted")
    np.testing.assert_allclose(model.predict(new), new[name], atol=1e-7)
    if name in (coefficients := oracle("coefficients")):
        np.testing.assert_allclose([model.intercept_, *model.coef_], coefficients[name], atol=1e-10)


@pytest.mark.parametrize("name", ["a_linear", "b_spline"])
def test_the_corrected_aic_is_mboosts(name):
    model = ComponentwiseBoosting(n_steps="aic", max_steps=200, **FITS[name][0])
    model.fit(DATA[NUMERIC], DATA.y)
    np.testing.assert_allclose(model.criterion_[1:], oracle("aicc")[name], atol=1e-7)


def test_the_published_bodyfat_results(public_data):
    X = pd.read_csv(public_data / "bodyfat/bodyfat.csv")
    y, expected = X.pop("DEXfat"), json.loads((public_data / "bodyfat/expected.json").read_text())
    for steps, key in ((100, "glmboost_100"), ("aic", "glmboost_45")):
        model = ComponentwiseBoosting(n_steps=steps, max_steps=100).fit(X, y)
        np.testing.assert_allclose(model.coef_, [expected[key][name] for name in X], atol=1e-6)
    smooth = ComponentwiseBoosting("spline", "aic", max_steps=100).fit(X, y)
    assert smooth.n_steps_ == expected["gamboost_bbs_aic_mstop"]
    assert set(smooth.selected_[:33]) == set(expected["gamboost_bbs_selected_at_33"])


@pytest.mark.parametrize("quantile", [None, 0.9])
@pytest.mark.parametrize("learner", ["linear", "spline", "tree"])
def test_the_outputs_unit_does_not_matter(learner, quantile):
    model, X = ComponentwiseBoosting(learner, 100, quantile=quantile), DATA.drop(columns="y")
    base = model.fit(X, DATA.y).predict(X)
    np.testing.assert_allclose(model.fit(X, 1e6 * DATA.y).predict(X) / 1e6, base, rtol=1e-8)


def test_effects_add_up_and_importances_find_the_true_inputs():
    X = DATA.drop(columns="y")
    model = ComponentwiseBoosting("spline").fit(X, DATA.y)
    total = model.offset_ + sum(model.partial_effect(name, X[name]) for name in X)
    np.testing.assert_allclose(total, model.predict(X))
    assert model.importances_[["x1", "x2", "f"]].sum() > 0.98


@pytest.mark.parametrize("setting", [{"quantile": "0.9"}, {"n_folds": 2.5}, {"n_folds": None}])
def test_a_setting_of_the_wrong_type_is_named(setting):
    with pytest.raises(InputError, match=f"^{next(iter(setting))} must"):
        ComponentwiseBoosting(**setting).fit(DATA[NUMERIC], DATA.y)


def test_an_unseen_level_and_too_few_runs_are_refused():
    model = ComponentwiseBoosting().fit(DATA[["x1", "f"]], DATA.y)
    with pytest.raises(SupportError, match="'Z'"):
        model.predict(DATA.assign(f="Z"))
    with pytest.raises(TooFewRunsError, match="10 folds"):
        model.fit(DATA[NUMERIC][:6], DATA.y[:6])


@parametrize_with_checks([ComponentwiseBoosting(x, 100) for x in ("linear", "spline", "tree")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
