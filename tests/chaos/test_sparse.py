import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

import stratauq as sq
from stratauq import errors
from stratauq.cases import analytic

SOLVERS = ["auto", "rank", "omp", "lars"]


def uniform(n_inputs, n_runs=60, seed=0):
    inputs = {f"x{i}": stats.uniform(-1, 2) for i in range(1, n_inputs + 1)}
    return inputs, sq.sample(inputs, n_runs, random_state=seed)


@parametrize_with_checks([sq.SparsePCE(), sq.SparsePCE(solver="lars", degree=2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("solver", SOLVERS)
def test_ishigami_statistics(solver):
    inputs = analytic.ishigami_inputs()
    X = sq.sample(inputs, 300, random_state=0)
    pce = sq.SparsePCE(inputs, solver=solver).fit(X, analytic.ishigami(X))
    assert (pce.mean_, pce.variance_) == pytest.approx((3.5, 13.8446), rel=2e-3)
    assert np.allclose(pce.sobol(), [[0.3139, 0.5576], [0.4424, 0.4424], [0, 0.2437]], atol=1e-3)
    assert np.allclose(pce.sobol(), analytic.ishigami_statistics()[2], atol=1e-3)
    pairs = [[0.3139, 0, 0.2437], [0, 0.4424, 0], [0.2437, 0, 0]]
    assert np.allclose(pce.sobol_pairs(), pairs, atol=1e-3)
    groups = pce.sobol({"1 and 3": ["x1", "x3"], "2 and 3": ["x2", "x3"]})
    assert np.allclose(groups, [[0.5576, 0.5576], [0.4424, 0.6861]], atol=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_one_fit_holds_the_fits_of_every_size(solver):
    inputs, X = uniform(4, 80)
    _, test = uniform(4, 50, seed=1)
    y, truth = (np.exp(table.sum(axis=1)) for table in (X, test))
    settings = {"degree": 4, "solver": solver, "l1": 0, "l2": 0}
    path = sq.SparsePCE(inputs, n_terms=30, **settings).fit(X, y).error_path(test, truth)
    shorter = sq.SparsePCE(inputs, n_terms=15, **settings).fit(X, y)
    assert path.loc[15, "mse"] == pytest.approx(np.mean((shorter.predict(test) - truth) ** 2))


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_sparse_function_of_45_inputs_is_recovered(solver):
    inputs, X = uniform(45, 100)
    pce = sq.SparsePCE(inputs, solver=solver).fit(X, X.x1 + X.x2 * X.x45)
    assert list(pce.terms().index[:2]) == ["p1(x1)", "p1(x2) p1(x45)"]
    assert pce.sobol().loc["x1", "first"] == pytest.approx(0.75, abs=1e-5)


@pytest.mark.parametrize("declared", [True, False])
def test_shuffled_rows_and_swapped_columns_change_nothing(declared):
    inputs, X = uniform(2)
    X = X.sample(frac=1, random_state=0)
    pce = sq.SparsePCE(inputs if declared else None).fit(X, X.x1 + 2 * X.x2)
    assert np.allclose(pce.sobol()["first"], [0.2, 0.8], atol=1e-9 if declared else 0.01)
    assert np.allclose(pce.predict(X[["x2", "x1"]]), X.x1 + 2 * X.x2)


@given(scale=st.sampled_from([1e-15, 1e-3, 1e12]), offset=st.sampled_from([0, 3, -1e3]))
def test_units_offsets_names_and_order_change_nothing(scale, offset):
    _, X = uniform(3)
    y = np.sin(2 * X.x1) + X.x2 * X.x3**2 + 0.1 * np.random.default_rng(0).normal(size=60)
    other = (scale * (X + offset)).add_prefix("<b>").iloc[::-1, ::-1]
    expected = sq.SparsePCE().fit(X, y).predict(X)
    found = sq.SparsePCE().fit(other, scale * (y[::-1] + offset)).predict(other)
    assert np.allclose(found[::-1] / scale - offset, expected, atol=1e-8)


def test_the_logarithm_of_a_lognormal_input_is_exact_at_degree_one():
    inputs = {"k": stats.lognorm(0.5, scale=440)}
    X = sq.sample(inputs, 20, random_state=0)
    pce = sq.SparsePCE(inputs, degree=1).fit(X, np.log(X.k))
    assert (pce.mean_, pce.variance_) == pytest.approx((np.log(440), 0.25))


@pytest.mark.parametrize("order", ["abc", "cab", "bac"])
def test_levels_with_unequal_probabilities(order):
    chances, effects = {"a": 0.5, "b": 0.3, "c": 0.2}, {"a": 0, "b": 10, "c": 1}
    inputs = {"rock": sq.Categorical({k: chances[k] for k in order}), "x1": stats.uniform(-1, 2)}
    X = sq.sample(inputs, 60, random_state=0)
    pce = sq.SparsePCE(inputs, degree=1).fit(X, X.rock.map(effects) + X.x1)
    assert (pce.mean_, pce.variance_) == pytest.approx((3.2, 20.2933), abs=1e-4)
    assert pce.sobol().loc["rock", "first"] == pytest.approx(0.98357, abs=1e-5)


def test_only_the_chebyshev_option_depends_on_the_order_or_names_of_levels():
    _, X = uniform(1)
    X["rock"] = np.arange(60) % 5
    y = np.exp(X.x1 * X.rock / 3) + X.rock**2 / 9

    def predictions(labels, **options):
        inputs = {"x1": stats.uniform(-1, 2), "rock": sq.Categorical(sorted(labels))}
        table = X.assign(rock=[labels[code] for code in X.rock])
        return sq.SparsePCE(inputs, degree=3, n_terms=6, **options).fit(table, y).predict(table)

    assert np.allclose(predictions("abcde"), predictions("daecb"))
    chebyshev = {"categories": "chebyshev"}
    assert not np.allclose(predictions("abcde", **chebyshev), predictions("daecb", **chebyshev))


def test_coded_levels_one_of_them_seen_once():
    _, X = uniform(1)
    X["rock"] = [3] + [1, 2] * 29 + [1]
    inputs = {"x1": stats.uniform(-1, 2), "rock": sq.Categorical([1, 2, 3])}
    y = X.x1 + X.rock.map({1: 0, 2: 5, 3: 1})
    pce = sq.SparsePCE(inputs).fit(X, y)
    assert np.allclose(pce.predict(X), y) and pce.mean_ == pytest.approx(2)
    with pytest.raises(errors.SupportError, match="'rock' has the unknown level 4"):
        pce.predict(X.assign(rock=4))
    with pytest.raises(errors.TooFewRunsError, match="level 3 of input 'rock'"):
        pce.fit(X[1:], y[1:])


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_factorial_design_gets_no_degree_that_it_cannot_tell_apart(solver):
    inputs, _ = uniform(2)
    X = pd.DataFrame([(a, b) for a in (-1, 1) for b in (-1, 0, 1)] * 3, columns=list(inputs))
    pce = sq.SparsePCE(inputs, degree=6, n_terms=15, solver=solver).fit(X, np.exp(X.x1 + X.x2))
    assert set(" ".join(pce.terms().index).split()) == {"p1(x1)", "p1(x2)", "p2(x2)"}


@pytest.mark.parametrize("solver", ["auto", "omp", "lars"])
def test_of_confounded_terms_the_simpler_is_taken(solver):
    X = pd.DataFrame(list(np.ndindex(2, 2, 2, 2)), columns=list("abcd")) * 2.0 - 1
    X["e"] = X.a * X.b * X.c
    pce = sq.SparsePCE(degree=3, n_terms=2, solver=solver).fit(X, 2 * X.e + X.a)
    assert list(pce.terms().index) == ["p1(e)", "p1(a)"]


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_constant_output_has_undefined_indices(solver):
    inputs, X = uniform(2)
    pce = sq.SparsePCE(inputs, solver=solver).fit(X, np.full(60, 0.1))
    assert (pce.predict(X) == 0.1).all() and pce.variance_ == 0
    assert pce.sobol().isna().all(axis=None) and pce.sobol_pairs().isna().all(axis=None)


def test_pure_noise_is_not_claimed_to_be_fitted():
    inputs, X = uniform(20, 30)
    noise = np.random.default_rng(0).normal(size=(30, 12))
    pce = sq.SparsePCE(inputs).fit(X, noise)
    assert np.median(pce.cv_error_) > 0.9 and np.median(pce.n_terms_) <= 1


def test_several_outputs_equal_separate_fits():
    inputs, X = uniform(2)
    Y = pd.DataFrame({f"t={t}": t * X.x1 + t**2 * X.x2 for t in (0, 1, 2)})
    pce = sq.SparsePCE(inputs).fit(X, Y)
    assert np.allclose(pce.predict(X), Y) and np.allclose(pce.variance_, [0, 2 / 3, 20 / 3])
    first = pce.sobol().xs("x1", level="input")["first"]
    assert list(first.index) == list(Y) and np.allclose(first, [np.nan, 0.5, 0.2], equal_nan=True)


def test_dependent_runs_keep_their_variance_and_get_no_sobol_indices():
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 2000)
    pce = sq.SparsePCE().fit(X, X.sum(axis=1))
    assert pce.variance_ == pytest.approx(3.6, rel=0.06)
    with pytest.raises(errors.DependentInputsError, match="x0"):
        pce.sobol()


def test_arrays_with_levels_are_taken_in_the_declared_order():
    inputs = {"x": stats.uniform(), "rock": sq.Categorical(["sand", "shale"])}
    X = sq.sample(inputs, 20, random_state=0)
    pce = sq.SparsePCE(inputs).fit(X.to_numpy(), X.x + (X.rock == "sand"))
    assert np.allclose(pce.predict([[0.5, "sand"], [0.25, "shale"]]), [1.5, 0.25])


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda X, y: (X.mask(X.x2[7] == X), y), errors.InputError, "'x2' is NaN .* rows 7"),
        (lambda X, y: (X, y.mask(y.index == 3)), errors.InputError, "y is NaN .* rows 3"),
        (lambda X, y: (X.rename(columns={"x2": "X2"}), y), errors.ColumnError, "lacks .*'x2'"),
        (lambda X, y: (X.assign(run=1), y), errors.ColumnError, "no declared law: 'run'"),
        (lambda X, y: (X.to_numpy()[:, :1], y), errors.ColumnError, "1 features"),
        (lambda X, y: (X.replace(X.x1[5], 1.2), y), errors.SupportError, "'x1'.* 1.2 in rows 5"),
        (lambda X, y: (X.assign(x1="n/a"), y), errors.InputError, "should hold numbers"),
        (lambda X, y: (X[:3], y[:3]), errors.TooFewRunsError, "at least 5 runs"),
        (lambda X, y: (X, y[:-1]), errors.InputError, "60 runs but y has 59"),
        (lambda X, y: (X, y[::-1]), errors.InputError, "different orders"),
    ],
)
def test_bad_data_gets_a_named_error(spoil, error, message):
    inputs, X = uniform(2)
    with pytest.raises(error, match=message):
        sq.SparsePCE(inputs).fit(*spoil(X, X.x1 + X.x2))


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"degree": 12}, errors.LimitError, "limit is 20,000,000"),
        ({"degree": 30, "q": 0.9}, errors.LimitError, "limit is 20,000,000"),
        ({"degree": 1000}, errors.LimitError, "limit of 30"),
        ({"degree": 2.5}, errors.InputError, "degree must be"),
        ({"n_terms": 0}, errors.InputError, "n_terms must be"),
        ({"q": 1.5}, errors.InputError, "q must be"),
        ({"l1": -1}, errors.InputError, "l1 must be"),
        ({"solver": "lasso"}, errors.InputError, "solver must be"),
        ({"solver": "lars", "l1": 0.1}, errors.InputError, "LARS takes no penalty"),
    ],
)
def test_bad_settings_get_a_named_error(settings, error, message):
    inputs, X = uniform(45)
    with pytest.raises(error, match=message):
        sq.SparsePCE(inputs, **settings).fit(X, X.x1)


def test_finite_element_runs_with_all_defaults(public_data):
    train, test = (
        pd.read_csv(public_data / "truss" / f"truss_{part}.csv") for part in ("train", "validation")
    )
    means = {"E1": 2.1e11, "E2": 2.1e11, "A1": 2e-3, "A2": 1e-3}
    inputs = {name: stats.lognorm(0.09975, scale=0.99504 * mean) for name, mean in means.items()}
    inputs |= {f"P{i}": stats.gumbel_r(46_625, 5848) for i in range(1, 7)}
    pce = sq.SparsePCE(inputs).fit(train.drop(columns="Y"), train.Y)
    assert 1 - pce.score(test, test.Y) < 7e-5
