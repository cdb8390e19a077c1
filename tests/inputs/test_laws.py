import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import stratauq as sq
from stratauq.errors import InputError, SupportError
from stratauq.inputs.encoding import encode
from stratauq.inputs.inference import dependent_pairs, infer_laws

INPUTS = {
    "porosity": stats.uniform(0.1, 0.2),
    "k": stats.lognorm(0.5, scale=440),
    "relperm": sq.Categorical({"low": 0.3, "base": 0.5, "high": 0.2}),
}


@given(tens=st.integers(1, 20), seed=st.integers(0, 99))
def test_a_latin_hypercube_has_one_run_in_each_stratum(tens, seed):
    X = sq.sample(INPUTS, 10 * tens, random_state=seed)
    assert sorted((INPUTS["k"].cdf(X.k) * len(X)).astype(int)) == list(range(len(X)))
    assert X.relperm.value_counts().to_dict() == {
        "low": 3 * tens,
        "base": 5 * tens,
        "high": 2 * tens,
    }


@pytest.mark.parametrize("method", ["random", "sobol"])
def test_a_larger_design_extends_a_smaller_one_and_follows_the_laws(method):
    large = sq.sample(INPUTS, 1000, method, random_state=1)
    pd.testing.assert_frame_equal(large[:30], sq.sample(INPUTS, 30, method, random_state=1))
    assert stats.kstest(large.k, INPUTS["k"].cdf).pvalue > 0.01


@pytest.mark.parametrize(
    "levels", [{"a": 30, "b": 70}, {"a": 1.2, "b": -0.2}, {"a": "x"}, [], ["a", "a"], "abc", 3]
)
def test_impossible_levels_are_refused(levels):
    with pytest.raises(InputError):
        sq.Categorical(levels)


@pytest.mark.parametrize("law", [(0, 1), stats.lognorm, stats.uniform(1, -1), stats.norm([0, 1])])
def test_what_is_no_law_is_refused_by_name(law):
    with pytest.raises(InputError, match="'k'"):
        sq.sample({"k": law}, 5)


def test_rounded_bounds_pass_but_wrong_units_do_not():
    laws = {"x": stats.uniform(-np.pi, 2 * np.pi), "p": stats.norm(200, 10)}
    assert encode(pd.DataFrame({"x": [3.1416], "p": [230]}), laws, declared=True)[0] == 3.1416
    with pytest.raises(SupportError, match="'p'"):
        encode(pd.DataFrame({"x": [0], "p": [2e7]}), laws, declared=True)


@pytest.mark.parametrize(
    "law", [stats.uniform(5, 2), stats.norm(9, 4), stats.lognorm(1), stats.loguniform(1, 100)]
)
def test_a_law_is_recognised_from_its_runs(law):
    (found,) = infer_laws(sq.sample({"x": law}, 100, random_state=0)).values()
    assert found.dist.name == law.dist.name
    assert np.allclose(found.ppf([0.1, 0.5, 0.9]), law.ppf([0.1, 0.5, 0.9]), rtol=0.05)


def test_runs_that_follow_no_named_law_stand_for_themselves():
    values = np.r_[np.linspace(-1, 0, 80), np.linspace(9, 10, 20)]
    (found,) = infer_laws(pd.DataFrame({"x": values})).values()
    assert (found.mean(), found.var()) == pytest.approx((values.mean(), values.var()))


def test_chance_correlations_are_not_dependence_but_a_copy_is():
    laws = {f"x{i}": stats.uniform() for i in range(12)}
    for seed in range(20):
        columns = list(sq.sample(laws, 60, "random", seed).to_numpy().T)
        assert dependent_pairs(laws, columns) == []
    assert dependent_pairs(laws, [columns[1], *columns[1:]]) == [("x0", "x1")]
