import numpy as np
import pytest
from numpy.polynomial import chebyshev, hermite_e, legendre
from scipy import integrate, special, stats

import stratauq as sq
from stratauq.chaos import chebyshev_nodes, orthonormal_functions


def with_constant(values):
    return np.vstack([np.ones(values.shape[1]), values])


def test_uniform_gives_legendre_and_normal_gives_hermite():
    t, degrees = np.linspace(-1, 1, 9), np.arange(1, 21)
    expected = legendre.legvander(t, 20)[:, 1:] * np.sqrt(2 * degrees + 1)
    assert np.allclose(orthonormal_functions(stats.uniform(3, 4), 20)(5 + 2 * t), expected.T)
    expected = hermite_e.hermevander(3 * t, 20)[:, 1:] / np.sqrt(special.factorial(degrees))
    assert np.allclose(orthonormal_functions(stats.norm(5, 2), 20)(5 + 6 * t), expected.T)


def test_exponential_gives_laguerre():
    x = np.linspace(0, 12, 7)
    expected = [(-1) ** k * special.eval_laguerre(k, x) for k in range(1, 11)]
    assert np.allclose(orthonormal_functions(stats.expon(), 10)(x), expected, atol=1e-8)


@pytest.mark.parametrize(
    "law",
    [
        stats.lognorm(0.8, loc=2, scale=440),
        stats.loguniform(1e-3, 10),
        stats.loguniform(1, 10, loc=5),
        stats.gumbel_r(5e4, 6e3),
        stats.beta(0.5, 2),
        stats.triang(0.3, 1, 2),
        stats.truncnorm(-1, 2),
        stats.weibull_min(1.5),
        stats.gamma(2, scale=1e-15),
        stats.t(3),
        stats.cauchy(),
        stats.pareto(2.5),
    ],
    ids=lambda law: law.dist.name,
)
@pytest.mark.filterwarnings("ignore:Error in function boost")
def test_continuous_laws_are_orthonormal_under_adaptive_quadrature(law):
    functions = orthonormal_functions(law, 6)

    def integrand(z):
        x = law.ppf(special.ndtr(z)) if z < 0 else law.isf(special.ndtr(-z))
        p = with_constant(functions([x]))[:, 0]
        return np.append(np.outer(p, p), p[1:3] ** 4) * stats.norm.pdf(z)

    moments = integrate.quad_vec(integrand, -11, 11, epsabs=1e-6, epsrel=1e-7)[0]
    assert np.allclose(moments[:49].reshape(7, 7), np.eye(7), atol=1e-4)
    assert np.allclose(moments[49:], functions.fourth_moments[:2], rtol=1e-4)


@pytest.mark.parametrize(
    ("law", "values", "count"),
    [
        (stats.bernoulli(0.2), [0, 1], 1),
        (stats.randint(3, 8), np.arange(3, 8), 4),
        (stats.binom(30, 0.3), np.arange(31), 8),
        (stats.poisson(4), np.arange(150), 8),
        (stats.rv_discrete(values=([0.5, 2.0, 7.25], [0.2, 0.5, 0.3])), [0.5, 2.0, 7.25], 2),
    ],
)
def test_discrete_laws_are_orthonormal_up_to_their_number_of_values(law, values, count):
    p = with_constant(orthonormal_functions(law, 8)(values))
    assert np.allclose((p * law.pmf(values)) @ p.T, np.eye(count + 1), atol=1e-8)


def test_equally_likely_levels_give_chebyshev_polynomials():
    values = orthonormal_functions(sq.Categorical(list("abcde")), 10)(range(5))
    assert np.allclose(values, np.sqrt(2) * chebyshev.chebvander(chebyshev_nodes(5), 4)[:, 1:].T)


def test_many_unequal_levels_stay_orthonormal():
    weights = np.random.default_rng(0).dirichlet(np.ones(60))
    law = sq.Categorical(dict(enumerate(weights)))
    p = with_constant(orthonormal_functions(law, 60)(range(60)))
    assert np.allclose((p * weights) @ p.T, np.eye(60))
