import numpy as np
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

import stratauq as sq
from stratauq.cases import analytic
from stratauq.chaos import Design
from stratauq.gaussian.coordinates import Stationaries
from stratauq.gaussian.likelihood import Posterior
from stratauq.gaussian.spectrum import Spectra
from stratauq.gaussian.warp import Warp, bend_range

BOX = stats.uniform(-1, 2)


def test_ishigami_has_its_exact_moments_and_indices():
    X = sq.sample(analytic.ishigami_inputs(), 150, random_state=0)
    model = sq.BayesianPCE(analytic.ishigami_inputs()).fit(X, analytic.ishigami(X))
    mean, variance, indices = analytic.ishigami_statistics()
    assert (model.mean_, model.variance_) == pytest.approx((mean, variance), rel=2e-3)
    np.testing.assert_allclose(model.sobol(), indices, atol=2e-3)


@pytest.mark.parametrize("order", ["abc", "cab"])
def test_unequal_levels_in_any_order(order):
    shares, effects = {"a": 0.5, "b": 0.3, "c": 0.2}, {"a": 0, "b": 10, "c": 1}
    inputs = {"x1": BOX, "level": sq.Categorical({x: shares[x] for x in order})}
    X = sq.sample(inputs, 60, random_state=0)
    model = sq.BayesianPCE(inputs).fit(X, X.x1 + X.level.map(effects))
    found = model.mean_, model.variance_, model.sobol().loc["level", "first"]
    assert found == pytest.approx((3.2, 20.2933, 0.98357), rel=1e-4)


def test_noise_is_learned_and_enters_the_predictive_variance():
    X = sq.sample({"x1": BOX, "x2": BOX}, 400, random_state=0)
    model = sq.BayesianPCE().fit(X, np.sin(3 * X.x1) + np.random.default_rng(0).normal(0, 0.3, 400))
    assert model.noise_variance_ == pytest.approx(0.09, rel=0.2)
    assert 1 < model.predict_variance(X).mean() / model.noise_variance_ < 1.1


def family_of(kind, rng):
    """With two logarithmic inputs, a plain one and a category, at 25 runs."""
    laws = {"a": stats.lognorm(0.5), "b": stats.loguniform(1, 9), "c": BOX}
    columns = [*(law.rvs(25, random_state=rng) for law in laws.values()), np.arange(25.0) % 3]
    design = Design(laws | {"d": sq.Categorical(list("xyz"))}, columns)
    factors = design.factors(4 if kind == "spectrum" else 1, rng.random(25), False)
    family = Spectra(factors) if kind == "spectrum" else Stationaries(factors, kind)
    return family, factors(columns)[1:]


@pytest.mark.parametrize("kind", ["spectrum", 0, 1, 3])  # or so many directions
@pytest.mark.parametrize("outputs", [1, 3])
def test_derivatives_are_slopes(kind, outputs):
    rng = np.random.default_rng(0)
    (family, points), u = family_of(kind, rng), rng.random((25, outputs))
    at = rng.normal(0, 0.3, len(family.start(points, u[:, 0])) + 2)
    step = 1e-6 * rng.normal(size=len(at))
    up, down, here = (Posterior(at + x * step, family, points, u) for x in (1, -1, 0))
    assert (up.cost - down.cost) / 2 == pytest.approx(here.derivatives()[0] @ step, rel=1e-4)
    (up, _), (down, _), (gram, slopes) = (
        family.gram((at + x * step)[:-2], points) for x in (1, -1, 0)
    )
    moved = slopes(gram, u[:, 0])[1] @ step[:-2]
    np.testing.assert_allclose((up - down) @ u[:, 0] / 2, moved, rtol=1e-4)


@pytest.mark.parametrize("bend", [-6.0, 0.5, 6.0])
def test_a_straight_warp_inverts_within_the_runs_and_is_a_line_past_them(bend):
    warp, y = Warp(2.0, 3.0, bend, straight=True), np.linspace(2, 5, 7)
    np.testing.assert_allclose(warp.inverse(warp(y)), y)
    end, past = (1.0, np.array([2.0, 9.0])) if bend > 0 else (0.0, np.array([-1.0, -8.0]))
    line = warp.inverse(np.array(end)) + warp.span * (past - end)
    np.testing.assert_allclose(warp.inverse(past), line)


def test_runs_that_tie_at_an_end_cannot_pull_the_pole_onto_them():
    u = np.append(np.zeros(20), np.linspace(0.2, 1, 5))
    pole = -1 / np.expm1(bend_range(u)[1])
    assert pole == pytest.approx(-0.1)


@parametrize_with_checks([sq.BayesianPCE()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
