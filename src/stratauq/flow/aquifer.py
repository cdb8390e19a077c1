"""CO2 injected into a vertical section of an aquifer, and then left to migrate."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stratauq.errors import InputError, require_positive
from stratauq.flow.curves import Corey
from stratauq.flow.fluids import Fluids
from stratauq.flow.section import Section
from stratauq.grid import checked_permeability, rectangular_grid
from stratauq.units import BAR, DAY, GRAVITY, MILLIDARCY, TONNE, YEAR

GROWTH = 1.3  # of a time step over the last
FIRST_STEP = DAY


@dataclass(frozen=True)
class Aquifer:
    """A horizontal aquifer, sealed above and below.

    Attributes
    ----------
    shape, size_m
        Columns and layers; and length, thickness and width.
    permeability_md
        Horizontal: one number, or a map of ``shape`` whose second axis points down.
    hydraulic_gradient
        The fall in head per metre along the section, which drives a regional flow.
    open_sides
        Whether the two ends stay at the regional pressure, or are sealed.
    """

    permeability_md: ArrayLike = 200.0
    porosity: float = 0.2
    kv_over_kh: float = 0.1
    hydraulic_gradient: float = 0.0
    corey: Corey = field(default_factory=lambda: Corey(2, 4, residual=0.2))
    fluids: Fluids = field(default_factory=Fluids)
    shape: tuple[int, int] = (100, 20)
    size_m: tuple[float, float, float] = (2000.0, 50.0, 100.0)
    open_sides: bool = True


@dataclass(frozen=True)
class Storage:
    """A storage site's history.

    Attributes
    ----------
    inventory
        Tonnes of CO2 by year: ``mobile``, ``trapped``, ``dissolved`` and ``escaped`` (through the
        ends of the section). They add up to ``injected``, which counts any initial gas.
    saturation, concentration
        Gas saturation, and dissolved CO2 as a share of the solubility: (years, columns, layers).
    pressure_bar, darcy_velocity
        At the end: the pressure above hydrostatic, and the flux between columns in m/year.
    """

    inventory: pd.DataFrame
    saturation: NDArray
    concentration: NDArray
    pressure_bar: NDArray
    darcy_velocity: NDArray
    n_steps: int

    @property
    def gas_phase(self) -> pd.Series:
        """Tonnes not dissolved, whether mobile or trapped, by year."""
        return self.inventory["mobile"] + self.inventory["trapped"]


def co2_storage(
    aquifer: Aquifer,
    years: ArrayLike,
    *,
    tonnes_per_year: float = 10_000.0,
    injection_years: float = 2.0,
    well_position: float = 0.495,
    initial_saturation: ArrayLike = 0.0,
    max_change: float = 0.05,
    max_step_days: float = 60.0,
) -> Storage:
    """Inject evenly into the lowest quarter of one column, and follow the CO2.

    Parameters
    ----------
    years
        The rising times at which to report. The run ends at the last.
    well_position
        As a fraction of the length.
    max_change, max_step_days
        Time steps adapt so that no saturation changes by much more than the first.
    """
    times = np.atleast_1d(np.asarray(years, dtype=float))
    if not (times.size and np.all(np.diff(times) > 0) and times[0] >= 0 and times[-1] < np.inf):
        raise InputError(f"years must be rising times from 0 on, got {years!r}.")
    require_positive(max_change=max_change, max_step_days=max_step_days)
    if not (tonnes_per_year >= 0 and injection_years >= 0 and 0 <= well_position < 1):
        raise InputError("Give a rate and a duration of 0 or more, and a well_position in [0, 1).")
    if not aquifer.open_sides and tonnes_per_year * injection_years:
        raise InputError("A sealed aquifer has no room: open its sides, or inject nothing.")
    section = _section(aquifer, initial_saturation)
    (nx, nz), (_, thickness, width) = aquifer.shape, aquifer.size_m
    well = np.zeros(aquifer.shape)
    well[int(well_position * nx)] = np.clip(np.arange(1, nz + 1) - 0.75 * nz, 0, 1) / (nz / 4)
    well = well.ravel() * tonnes_per_year * TONNE / YEAR / aquifer.fluids.co2_density

    initial = section.inventory().sum() / TONNE
    now, dt, n_steps, reports = 0.0, FIRST_STEP, 0, []
    for year in np.union1d(times, min(injection_years, times[-1])):
        while (left := year * YEAR - now) > 1e-3:
            step, before = left / np.ceil(left / dt), section.saturation
            section.advance(well * (year <= injection_years), step)
            change = np.abs(section.saturation - before).max()
            dt = min(GROWTH * dt, step * max_change / max(change, 1e-12), max_step_days * DAY)
            now, n_steps = now + step, n_steps + 1
        if year == injection_years:  # the flow changes abruptly
            dt = FIRST_STEP
        if year in times:
            reports.append((section.inventory(), section.saturation, section.concentration))
    masses, saturation, concentration = map(np.array, zip(*reports, strict=True))
    columns = ["mobile", "trapped", "dissolved", "escaped"]
    inventory = pd.DataFrame(masses / TONNE, pd.Index(times, name="year"), columns)
    inventory["injected"] = initial + tonnes_per_year * np.minimum(times, injection_years)
    along = section.flux[: (nx - 1) * nz].reshape(nx - 1, nz)
    return Storage(
        inventory,
        saturation.reshape(-1, nx, nz),
        concentration.reshape(-1, nx, nz),
        section.pressure.reshape(nx, nz) / BAR,
        along * YEAR / (width * thickness / nz),
        n_steps,
    )


def _section(aquifer: Aquifer, initial_saturation: ArrayLike) -> Section:
    (nx, nz), (length, thickness, width) = aquifer.shape, aquifer.size_m
    fluids, corey, dx, dz = aquifer.fluids, aquifer.corey, length / nx, thickness / nz
    try:
        permeability = np.broadcast_to(aquifer.permeability_md, aquifer.shape)
        saturation = np.broadcast_to(initial_saturation, aquifer.shape).astype(float).ravel()
    except ValueError:
        raise InputError(f"Maps must have the aquifer's shape, {aquifer.shape}.") from None
    if not (corey.residual > 0 and np.all((saturation >= 0) & (saturation <= 1 - corey.residual))):
        raise InputError(
            "These saturations are impossible: the brine needs a residual above 0, and the initial "
            f"gas saturation must lie between 0 and {1 - corey.residual:g}."
        )
    permeability = checked_permeability(permeability) * MILLIDARCY
    grid = rectangular_grid(permeability, aquifer.porosity, (dx, dz, width), aquifer.kv_over_kh)
    descent = np.repeat([0, GRAVITY * dz], [(nx - 1) * nz, nx * (nz - 1)])
    link, beyond = np.zeros((2, nx, nz))
    if aquifer.open_sides:
        link[[0, -1]] = permeability[[0, -1]] * dz * width / (dx / 2)
        fall = fluids.brine_density * GRAVITY * aquifer.hydraulic_gradient * length
        beyond[0], beyond[-1] = fall / 2, -fall / 2
    else:  # one link fixes the level of the pressure, and carries no flow
        link[0, -1] = grid.transmissibilities.max()
    curves = corey.curves(fluids.co2_viscosity_cp, fluids.brine_viscosity_cp)
    return Section(grid, curves, fluids, descent, (link.ravel(), beyond.ravel()), saturation)
