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


def otl_circuit(x):
    rb1, rb2, rf, rc1, rc2, beta = x.T
    gain = beta * (rc2 + 9)
    base = (12 * rb2 / (rb1 + rb2) + 0.74) * gain + 11.35 * rf + 0.74 * rf * gain / rc1
    return base / (gain + rf)


def robot_arm(x):
    return np.abs(np.sum(x[:, 4:] * np.exp(1j * np.cumsum(x[:, :4], axis=1)), axis=1))


def franke(x):
    a, b = 9 * x.T
    first = 0.75 * np.exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4)
    second = 0.75 * np.exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
    third = 0.5 * np.exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
    return first + second + third - 0.2 * np.exp(-((a - 4) ** 2) - (b - 7) ** 2)


def branin(x):
    a, b = x.T
    bowl = (b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6) ** 2
    return bowl + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def hartmann3(x):
    widths = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    squares = widths * (x[:, None] - 1e-4 * np.array(centres)) ** 2
    return -np.exp(-squares.sum(axis=2)) @ [1, 1.2, 3, 3.2]


def dette_pepelyshev(x):
    a, b, c = x.T[:3]
    valley = 4 * (a - 2 + 8 * b - 8 * b**2) ** 2 + (3 - 4 * b) ** 2
    logs = np.log1p(np.cumsum(x[:, 2:], axis=1))[:, 1:] @ np.arange(4, 9)
    return valley + 16 * np.sqrt(c + 1) * (2 * c - 1) ** 2 + logs


def welch(x):
    slopes = np.zeros(20)
    slopes[[1, 2, 4, 5, 6, 8, 9]] = 0.05, 0.08, 1, -0.03, 0.03, -0.09, -0.01
    slopes[[10, 13, 14, 16, 17, 18]] = -0.07, -0.04, 0.06, -0.01, -0.03, -5
    curved = 5 * (x[:, 3] - x[:, 19]) ** 2 + 40 * x[:, 18] ** 3 + 0.25 * x[:, 12] ** 2
    return 5 * x[:, 11] / (1 + x[:, 0]) + curved + x @ slopes


def oscillator(x):
    mass, c1, c2, reach, force, time = x.T
    frequency = np.sqrt((c1 + c2) / mass)
    return 3 * reach - np.abs(2 * force / (mass * frequency**2) * np.sin(frequency * time / 2))


def short_column(x):
    strength, moment, load = x.T
    return 1 - 4 * moment / (5 * 15**2 * strength) - (load / (5 * 15 * strength)) ** 2


def flood_height(x):
    flow, strickler, downstream, upstream, dyke, bank, length, width = x.T
    slope = np.sqrt((upstream - downstream) / length)
    return downstream + (flow / (width * strickler * slope)) ** 0.6 - dyke - bank


def currin(x):
    a, b = x.T
    ratio = (2300 * a**3 + 1900 * a**2 + 2092 * a + 60) / (100 * a**3 + 500 * a**2 + 4 * a + 20)
    return -np.expm1(-1 / (2 * b)) * ratio


def park(x):
    a, b, c, d = x.T
    return a / 2 * (np.sqrt(1 + (b + c**2) * d / a**2) - 1) + (a + 3 * d) * np.exp(1 + np.sin(c))


def unit(n_inputs):
    return box(*[(0, 1)] * n_inputs)


def named(*laws):
    return {f"x{i}": law for i, law in enumerate(laws, 1)}


def triangle(low, high):
    return stats.triang(0.5, low, high - low)


FUNCTIONS |= {
    "OTL circuit": (
        box((50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)),
        otl_circuit,
    ),
    "Robot arm": (box(*[(0, 2 * np.pi)] * 4, *[(0, 1)] * 4), robot_arm),
    "Franke": (unit(2), franke),
    "Branin": (box((-5, 10), (0, 15)), branin),
    "Hartmann 3": (unit(3), hartmann3),
    "Dette-Pepelyshev": (unit(8), dette_pepelyshev),
    "Welch": (box(*[(-0.5, 0.5)] * 20), welch),
    "Currin": (unit(2), currin),
    "Park": (unit(4), park),
    "Corner peak": (unit(6), lambda x: (1 + x @ np.linspace(0.5, 0.1, 6)) ** -7),
    "Oscillatory": (unit(6), lambda x: np.cos(1 + x @ np.linspace(2.5, 0.5, 6))),
    "Morokoff": (unit(10), lambda x: 1.1**10 * np.prod(x**0.1, axis=1)),
    "Oscillator": (
        named(
            *map(stats.norm, [1, 1, 0.1, 0.5, 1, 1], [0.05, 0.1, 0.01, 0.05, 0.2, 0.2], strict=True)
        ),
        oscillator,
    ),
    "Short column": (
        named(stats.lognorm(0.1, scale=5), stats.norm(2000, 400), stats.norm(500, 100)),
        short_column,
    ),
    "Flood": (
        named(
            *[stats.truncnorm(-1, 3, 1300, 700), stats.truncnorm(-1.9, 9, 30, 8)],
            *[triangle(49, 51), triangle(54, 56), stats.uniform(7, 2), triangle(55, 56)],
            *[triangle(4990, 5010), triangle(295, 305)],
        ),
        flood_height,
    ),
}

# The default surrogate's priors and members were chosen on the first half only.
TUNING = {
    **{"Ishigami": 60, "Ackley": 200, "Borehole": 80, "Piston": 100, "Wing weight": 100},
    **{"Sobol g": 200, "Friedman": 100, "Exponential": 100, "Franke": 40, "Robot arm": 200},
    "Short column": 40,
}
HELD_OUT = {
    **{"OTL circuit": 60, "Branin": 40, "Hartmann 3": 80, "Dette-Pepelyshev": 100, "Welch": 150},
    **{"Currin": 40, "Park": 40, "Corner peak": 80, "Oscillatory": 100, "Morokoff": 200},
    **{"Oscillator": 60, "Flood": 80},
}


def noisy_table(n_runs, n_inputs, unexplained, active, seed):
    """Runs, then 2,000 test runs, of a mildly curved function of ``active`` inputs plus noise."""
    rng = np.random.default_rng(seed)
    inputs = box(*[(-1, 1)] * n_inputs)
    slopes = rng.normal(size=active) / np.sqrt(np.arange(1, active + 1))
    x = rng.uniform(-1, 1, (n_runs + 2000, n_inputs))
    signal = x[:, :active] @ slopes + 0.4 * x[:, 0] ** 2 + 0.4 * x[:, 1] * x[:, 2]
    noise = signal.std() * np.sqrt(unexplained / (1 - unexplained))
    return inputs, x, signal + noise * rng.normal(size=len(x))
