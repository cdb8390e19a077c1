"""Standard test functions of uncertainty quantification: name -> (inputs, function of an array)."""

import numpy as np
from scipy import stats

from stratauq.cases import analytic


def box(*bounds):
    return {f"x{i}": stats.uniform(low, high - low) for i, (low, high) in enumerate(bounds, 1)}


def borehole(x):
    rw, r, tu, hu, tl, hl, length, kw = x.T
    log = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))


def piston(x):
    mass, area, volume, k, pressure, ambient, filling = x.T
    force = pressure * area + 19.62 * mass - k * volume / area
    gas = pressure * volume * ambient / filling
    swept = area / (2 * k) * (np.sqrt(force**2 + 4 * k * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (k + area**2 * gas / swept**2))


def wing_weight(x):
    area, fuel, aspect, sweep, q, taper, thickness, load, gross, paint = x.T
    cos = np.cos(np.radians(sweep))
    shape = (aspect / cos**2) ** 0.6 * taper**0.04 * (100 * thickness / cos) ** -0.3
    rest = area**0.758 * fuel**0.0035 * q**0.006 * (load * gross) ** 0.49
    return 0.036 * shape * rest + area * paint


def sobol_g(x):
    a = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])
    return np.prod((np.abs(4 * x - 2) + a) / (1 + a), axis=1)


def friedman(x):
    wave = 10 * np.sin(np.pi * x[:, 0] * x[:, 1])
    return wave + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]


def exponential(x):
    return np.exp(0.5 * x @ (1 / np.arange(1, x.shape[1] + 1)))


FUNCTIONS = {
    "Ishigami": (analytic.ishigami_inputs(), analytic.ishigami),
    "Ackley": (analytic.ackley_inputs(), analytic.ackley),
    "Borehole": (
        box(
            *[(0.05, 0.15), (100, 50_000), (63_070, 115_600), (990, 1110)],
            *[(63.1, 116), (700, 820), (1120, 1680), (9855, 12_045)],
        ),
        borehole,
    ),
    "Piston": (
        box(
            *[(30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000)],
            *[(90_000, 110_000), (290, 296), (340, 360)],
        ),
        piston,
    ),
    "Wing weight": (
        box(
            *[(150, 200), (220, 300), (6, 10), (-10, 10), (16, 45)],
            *[(0.5, 1), (0.08, 0.18), (2.5, 6), (1700, 2500), (0.025, 0.08)],
        ),
        wing_weight,
    ),
    "Sobol g": (box(*[(0, 1)] * 8), sobol_g),
    "Friedman": (box(*[(0, 1)] * 20), friedman),
    "Exponential": ({f"x{i}": stats.norm() for i in range(1, 13)}, exponential),
}


def truss_inputs():
    """The laws of the truss data set: lognormal stiffnesses and areas, and six Gumbel loads."""
    sigma, spread = np.sqrt(np.log(1.01)), 7.5e3 * np.sqrt(6) / np.pi
    means = {"E1": 2.1e11, "E2": 2.1e11, "A1": 2e-3, "A2": 1e-3}
    laws = {name: stats.lognorm(sigma, scale=mean / 1.01**0.5) for name, mean in means.items()}
    load = stats.gumbel_r(5e4 - np.euler_gamma * spread, spread)
    return laws | {f"P{i}": load for i in range(1, 7)}
