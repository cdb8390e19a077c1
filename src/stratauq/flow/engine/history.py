"""What is recorded of a run through a schedule."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stratauq.flow.engine.model import Model
from stratauq.flow.engine.stream import State, Stream
from stratauq.flow.engine.wells import IDLE, Wells

LEAST_OIL = 1e-6  # of the fluid. With less, the mean pressure is weighted by both fluids.


@dataclass(frozen=True)
class History:
    """A run, at the end of each of its steps, in SI units and surface volumes.

    Attributes
    ----------
    rates
        Shape (steps, 2, wells): water and oil produced, or minus the water injected. They are
        means over the step, time spent down included.
    bottom_hole
        Shape (steps, wells); 0 in a shut well.
    in_place
        Shape (steps, 2).
    mean_pressure
        Weighted by the oil in place.
    watched
        Shape (steps, 2, cells watched): pressure and saturation.
    saturations
        Shape (snapshots, cells).
    """

    times: NDArray
    rates: NDArray
    bottom_hole: NDArray
    in_place: NDArray
    mean_pressure: NDArray
    watched: NDArray
    saturations: NDArray

    @property
    def volumes(self) -> NDArray:
        """What passes each well in each step."""
        return self.rates * np.diff(self.times, prepend=0)[:, None, None]


class Recorder:
    """Gathers a ``History`` step by step, from an initial ``pressure`` and ``saturation``."""

    def __init__(
        self,
        model: Model,
        pressure: NDArray,
        saturation: NDArray,
        snapshots: tuple[float, ...],
        watch: tuple[int, ...],
    ) -> None:
        self.snapshots, self.watch = snapshots, list(watch)
        self.cells = slice(len(pressure))
        self.to_surface = 1 / model.pvt.volume_factors[model.pvt_regions].T.copy()
        self.time, self.saturation, self.mean_pressure = 0.0, saturation, pressure.mean()
        self.kept = np.tile(saturation, (len(snapshots), 1))
        self.rows: list[tuple] = []

    def record(self, time: float, state: State, stream: Stream, wells: Wells) -> None:
        """Add the step that ends at ``time``, in this state."""
        saturation, room = state.saturation[self.cells], state.room[self.cells]
        for k, moment in enumerate(self.snapshots):
            if self.time < moment <= time:
                share = (moment - self.time) / (time - self.time)
                self.kept[k] = self.saturation + share * (saturation - self.saturation)
        self.time, self.saturation = time, saturation

        water = room * saturation
        oil = room - water
        in_place = water @ self.to_surface[0], oil @ self.to_surface[1]
        weights = oil if oil.sum() > LEAST_OIL * room.sum() else room
        self.mean_pressure = weights @ state.pressure[self.cells] / weights.sum()
        # What passes an idle well is only rounding.
        to_rates = np.where(wells.modes == IDLE, 0.0, 1 / wells.volume_factors)
        rates = stream.exchange(state, wells.outlets) * to_rates
        bottom_hole = np.where(wells.flowing, state.pressure[wells.outlets], 0.0)
        watched = state.pressure[self.watch], state.saturation[self.watch]
        self.rows.append((time, rates, bottom_hole, in_place, self.mean_pressure, watched))

    def history(self) -> History:
        """All the steps so far."""
        times, rates, bottom_hole, in_place, mean_pressure, watched = (
            np.array(column) for column in zip(*self.rows, strict=True)
        )
        return History(times, rates, bottom_hole, in_place, mean_pressure, watched, self.kept)
