"""The members of the stack. Each tunes itself on the runs that it is given, and on no others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stratauq.chaos import Expansion, SparsePCE
from stratauq.chaos.factors import Factors
from stratauq.chaos.fitting import Design, fit_output
from stratauq.chaos.process import Process, fit_process
from stratauq.chaos.settings import read_settings
from stratauq.chaos.spectrum import Spectra, highest_degree
from stratauq.chaos.warp import Warp
from stratauq.forecast.averaging import DEGREE, average_polynomial
from stratauq.forecast.stationary import Stationaries

Columns = Sequence[NDArray]


@dataclass(frozen=True)
class KernelMember:
    """A Gaussian process on the values of ``factors``."""

    factors: Factors
    process: Process

    def mean(self, columns: Columns) -> NDArray:
        """The prediction."""
        process = self.process
        return process.warp.inverse(process.mean(self.points(columns)), process.noise * process.scale)

    def variance(self, columns: Columns) -> NDArray:
        """The member's own estimate of its squared error."""
        process, points = self.process, self.points(columns)
        return process.variance(points) * process.warp.slope(process.mean(points)) ** 2

    def points(self, columns: Columns) -> NDArray:
        """The kernel's features."""
        return self.factors(columns)[1:]


@dataclass(frozen=True)
class PolynomialMember:
    """An expansion of the warped output, whose squared error on that scale is ``error``."""

    expansion: Expansion
    warp: Warp
    error: float

    def mean(self, columns: Columns) -> NDArray:
        """The prediction."""
        return self.warp.inverse(self.expansion(columns), self.error)

    def variance(self, columns: Columns) -> NDArray:
        """The member's own estimate of its squared error."""
        return self.error * self.warp.slope(self.expansion(columns)) ** 2


Member = KernelMember | PolynomialMember


def fit_members(design: Design, y: NDArray) -> dict[str, Member]:
    """Every member, fitted to ``y``."""
    z = (y - y.mean()) / (y.std() or 1)
    spectral = design.factors(highest_degree(len(design.laws)), z, chebyshev=False)
    linear = design.factors(1, z, chebyshev=False)
    points = linear(design.columns)[1:]
    chaos = fit_process(Spectra(spectral), spectral(design.columns)[1:], y, warped=True)
    plain, warp = Warp.spanning(y), chaos.warp
    return {
        "B": KernelMember(spectral, chaos),
        "Bp": KernelMember(spectral, fit_process(Spectra(spectral), spectral(design.columns)[1:], y, False)),
        "G": KernelMember(linear, fit_process(Stationaries(linear.inputs[1:], False), points, y, True)),
        "Gp": KernelMember(linear, fit_process(Stationaries(linear.inputs[1:], False), points, y, False)),
        "D": KernelMember(linear, fit_process(Stationaries(linear.inputs[1:], True), points, y, True)),
        "S": _sparse(design, y, warp),
        "Sp": _sparse(design, y, plain),
        "A": _averaged(design, y, warp),
        "Ap": _averaged(design, y, plain),
    }


def _sparse(design: Design, y: NDArray, warp: Warp) -> PolynomialMember:
    t = warp(y)
    fit = fit_output(design, t, read_settings(SparsePCE().get_params()))
    return PolynomialMember(fit.expansion, warp, float(fit.cv_error * t.var()))


def _averaged(design: Design, y: NDArray, warp: Warp) -> PolynomialMember:
    t = warp(y)
    factors = design.factors(DEGREE, t, chebyshev=False)
    terms, coefficients, error = average_polynomial(factors, factors(design.columns), t)
    expansion = Expansion(tuple(design.laws), factors, terms, np.array([len(terms)]), coefficients[None], 0)
    return PolynomialMember(expansion, warp, error)
