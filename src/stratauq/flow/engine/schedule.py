"""A run through a schedule of well controls: the time loop."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stratauq.flow.engine.clock import MOST_CUTS, MOST_STEPS, Clock
from stratauq.flow.engine.history import History, Recorder
from stratauq.flow.engine.model import Model
from stratauq.flow.engine.reservoir import Numerics, Reservoir, Stride
from stratauq.flow.engine.wells import IDLE, RATE_TOLERANCE, Controls, Perforations, Wells

NUMERICS = Numerics(
    pressure_passes=3, coupling=0.02, pressure_tolerance=5e-3, saturation_tolerance=3e-4
)
FLUX_CHANGE = 0.05  # the share of the flux that may change from one pressure solution to the next


class Period(NamedTuple):
    """Controls, and the report times for which they hold, in seconds from the start of the run."""

    controls: Controls
    times: NDArray


@dataclass(frozen=True)
class Schedule:
    """The wells, and how they are run."""

    names: list[str]
    perforations: Perforations
    periods: list[Period]

    @property
    def times(self) -> NDArray:
        """Every report time."""
        return np.concatenate([period.times for period in self.periods])


def simulate(
    model: Model,
    pressure: NDArray,
    saturation: NDArray,
    schedule: Schedule,
    snapshots: tuple[float, ...] = (),
    watch: tuple[int, ...] = (),
    rough_steps: int | None = None,
    numerics: Numerics = NUMERICS,
) -> History:
    """Run a schedule from an initial state.

    Parameters
    ----------
    snapshots, watch
        The times at which to keep every saturation, and the cells to record at every step.
    rough_steps
        For a sketch of the run: take about this many steps, whatever the report times.
    """
    n_wells = len(schedule.names)
    reservoir = Reservoir(model, pressure, saturation, numerics, schedule.perforations, n_wells)
    wells = Wells(model, schedule.perforations, n_wells)
    clock = Clock(schedule.times[-1], rough_steps)
    recorder = Recorder(model, pressure, saturation, snapshots, watch)
    for controls, reports in schedule.periods:
        clock.plan(reports)
        wells.renew(controls)
        modes = None  # the limit that held each well in the last stride
        while len(clock.ahead):
            times = clock.stride()
            wells.begin(controls, model.pvt.expansion(recorder.mean_pressure))
            stride = reservoir.attempt(wells, np.diff(times, prepend=clock.now))
            if not stride.settled and clock.shorten(times, MOST_CUTS):
                continue
            # A limit binds for the whole of a stride, so the one in which it starts to is short.
            if modes is not None and (wells.modes != modes).any():
                stalled = ((wells.modes == IDLE) & (modes != IDLE)).any()
                if clock.shorten(times, MOST_STEPS if stalled else 1):
                    continue

            for time, state in zip(times, stride.states, strict=True):
                recorder.record(time, state, stride.stream, wells)
            # The next stride aims at no more than half of what a well may miss its rate by.
            strain = max(
                reservoir.flux_change(stride.flux) / FLUX_CHANGE, 2 * wells.miss / RATE_TOLERANCE
            )
            clock.advance(times, strain, _pressure_change(reservoir, stride))
            reservoir.accept(stride)
            wells.retire(reservoir.state.pressure)
            modes = np.where(wells.dead, IDLE, wells.modes)
    return recorder.history()


def _pressure_change(reservoir: Reservoir, stride: Stride) -> float:
    """The share by which a stride would change the cells' pressures."""
    before = reservoir.state.pressure[: reservoir.n_cells]
    after = stride.states[-1].pressure[: reservoir.n_cells]
    return float(np.linalg.norm(after - before) / np.linalg.norm(after))
