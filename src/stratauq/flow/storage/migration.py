"""CO2 injected into a vertical section of an aquifer, and then left to migrate."""

from copy import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stratauq.errors import InputError, require_positive
from stratauq.flow.engine import TINY
from stratauq.flow.storage.aquifer import Aquifer, initial_section, meshes
from stratauq.flow.storage.mesh import Mesh, shares
from stratauq.flow.storage.section import Section
from stratauq.units import BAR, DAY, TONNE, YEAR

PERFORATED = (0.75, 1.0)  # the well is open between these shares of the thickness, from the seal
GROWTH = 1.3  # of a time step over the last
FIRST_STEP, SHORTEST_STEP = DAY, 1.0
ROUNDING = 1e-3  # seconds left before a report that count as none
REJECTED = 3.0  # a step that changes a saturation by this many times max_change is taken again
# While CO2 enters, a long step spreads it around the well before it can rise, and so widens the
# chimney, though no saturation changes. Steps are then at most this share of the longest.
INJECTION_STEP = 1 / 24


@dataclass(frozen=True)
class Storage:
    """A storage site's history. Its maps are means over equal cells, whatever the mesh.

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
    max_step_days: float = 120.0,
) -> Storage:
    """Inject evenly into the lowest quarter of one column, and follow the CO2.

    Parameters
    ----------
    years
        The rising times at which to report. The run ends at the last.
    well_position
        As a fraction of the length.
    max_change, max_step_days
        Time steps adapt so that no saturation changes by much more than the first. During
        injection they are at most a 24th of the second.
    """
    times = np.atleast_1d(np.asarray(years, dtype=float))
    if not (times.size and np.all(np.diff(times) > 0) and times[0] >= 0 and times[-1] < np.inf):
        raise InputError(f"years must be rising times from 0 on, got {years!r}.")
    require_positive(max_change=max_change, max_step_days=max_step_days)
    if not (tonnes_per_year >= 0 and injection_years >= 0 and 0 <= well_position < 1):
        raise InputError("Give a rate and a duration of 0 or more, and a well_position in [0, 1).")
    if not aquifer.open_sides and tonnes_per_year * injection_years:
        raise InputError("A sealed aquifer has no room: open its sides, or inject nothing.")
    length, _, width = aquifer.size_m
    mesh, equal = meshes(aquifer, well_position * length, initial_saturation)
    run = _Run(initial_section(aquifer, mesh, initial_saturation), max_change)
    well = _perforations(mesh, well_position * length)
    well = well * tonnes_per_year * TONNE / YEAR / aquifer.fluids.co2_density
    initial = run.section.inventory().sum() / TONNE

    reports = []
    for year in np.union1d(times, min(injection_years, times[-1])):
        if year <= injection_years and tonnes_per_year > 0:
            run.advance_to(year * YEAR, well, max_step_days * DAY * INJECTION_STEP)
        else:
            run.advance_to(year * YEAR, np.zeros_like(well), max_step_days * DAY)
        if year == injection_years:  # the flow changes abruptly
            run.dt = FIRST_STEP
        if year in times:
            reports.append(run.section)

    def maps(values: ArrayLike) -> NDArray:
        return mesh.averaged(np.reshape(values, (-1, *aquifer.shape)), equal)

    inventory = pd.DataFrame(
        np.array([section.inventory() for section in reports]) / TONNE,
        index=pd.Index(times, name="year"),
        columns=["mobile", "trapped", "dissolved", "escaped"],
    )
    inventory["injected"] = initial + tonnes_per_year * np.minimum(times, injection_years)
    velocity = run.section.horizontal_flux() / (width * np.diff(mesh.z))
    return Storage(
        inventory=inventory,
        saturation=maps([section.saturation for section in reports]),
        concentration=maps([section.concentration for section in reports]),
        pressure_bar=maps(run.section.pressure)[0] / BAR,
        darcy_velocity=mesh.at_faces(velocity, equal) * YEAR,
        n_steps=run.n_steps,
    )


@dataclass
class _Run:
    """A section, moved on in steps that each change a saturation by about ``max_change``."""

    section: Section
    max_change: float
    now: float = 0.0
    dt: float = FIRST_STEP
    n_steps: int = 0

    def advance_to(self, time: float, injection: NDArray, longest: float) -> None:
        """Each step makes a new section, so one that was kept for a report stays as it is."""
        self.dt = min(self.dt, longest)
        while time - self.now > ROUNDING:
            left = time - self.now
            step = left / np.ceil(left / self.dt)
            trial = copy(self.section)
            trial.advance(injection, step)
            change = np.abs(trial.saturation - self.section.saturation).max()
            self.dt = min(GROWTH * self.dt, step * self.max_change / max(change, TINY), longest)
            if change <= REJECTED * self.max_change or step <= SHORTEST_STEP:
                self.section = trial
                self.now += step
                self.n_steps += 1


def _perforations(mesh: Mesh, position: float) -> NDArray:
    """Each cell's share of the rate of a well at this distance along the section."""
    well = np.zeros((len(mesh.x) - 1, len(mesh.z) - 1))
    column = np.searchsorted(mesh.x[1:-1], position, side="right")
    well[column] = shares(np.array(PERFORATED) * mesh.z[-1], mesh.z)[0]
    return well.ravel()
