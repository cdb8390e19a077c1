"""Lumping layers, where a sketch of the run shows that it changes no well's answer.

No property of the rock says in general whether layers may be lumped: that depends on gravity,
contacts, completions and rates too. So the whole schedule is sketched in a few long steps, with and
without lumping, and the two are compared.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stratauq.flow.decks.case import Case
from stratauq.flow.decks.geometry import Geometry
from stratauq.flow.engine import TINY, History, Numerics, Perforations, Period
from stratauq.grid import connect

FEWEST_CELLS = 5_000  # a smaller model runs in a fraction of a second as it is
MOST_PERIODS = 10  # of constant controls. With more, the sketch would cost as much as the run.
FEWEST_LAYERS = 3  # joining fewer saves too little to be worth any error
SKETCH_STEPS = 3
SKETCH = Numerics(pressure_tolerance=1e-2, saturation_tolerance=3e-3)
# On decks drawn at random, the sketch showed about half of what lumping did to the real run.
TOLERANCE = 0.012
SMALL_WELL = 0.05  # of the mean well's volume. A smaller well's error counts against this.
STRAIGHTEST = 0.02  # the furthest that lumped curves move toward straight lines


def coarsened(case: Case, geometry: Geometry) -> tuple[Case, int]:
    """The coarsest lumping that passes, and how many layers it joins: 1 for the case itself."""
    layers = geometry.shape[2]
    small = len(case.pressure) < FEWEST_CELLS
    busy = len(case.schedule.periods) > MOST_PERIODS
    if small or busy or layers < FEWEST_LAYERS:
        return case, 1
    fine = _sketch(case)
    while layers >= FEWEST_LAYERS:
        coarse = _lumped(case, geometry, layers)
        rough = _sketch(coarse)
        if _difference(fine, rough) < TOLERANCE:
            return _with_segregation(coarse, _oil(fine), _oil(rough)), layers
        layers = (layers + 1) // 2
    return case, 1


def _difference(fine: History, coarse: History) -> float:
    """The largest relative change, at any time, in any well's oil, liquid or pressure."""
    totals, others = (history.volumes.cumsum(axis=0) for history in (fine, coarse))
    changes = [np.abs(coarse.bottom_hole - fine.bottom_hole).max() / fine.mean_pressure.max()]
    for exact, rough in ((totals[:, 1], others[:, 1]), (totals.sum(axis=1), others.sum(axis=1))):
        sizes = np.abs(exact).max(axis=0)
        scale = np.maximum(sizes, SMALL_WELL * sizes.mean()) + TINY
        changes.append((np.abs(rough - exact) / scale).max())
    return max(changes)


def _sketch(case: Case) -> History:
    return case.run(rough_steps=SKETCH_STEPS, numerics=SKETCH)


def _oil(history: History) -> float:
    return history.volumes[:, 1].sum()


def _with_segregation(coarse: Case, wanted: float, found: float) -> Case:
    """Give back the oil that gravity drains inside the blocks, which lumping loses.

    Fully segregated fluids have straight curves. The rock's move toward them, as far as makes the
    lumped sketch produce the oil of the fine one.
    """
    if wanted <= found:
        return coarse
    gain = _oil(_sketch(_straightened(coarse, STRAIGHTEST))) - found
    if gain <= wanted - found:  # the loss is more than segregation can explain
        return coarse
    return _straightened(coarse, STRAIGHTEST * (wanted - found) / gain)


def _straightened(case: Case, share: float) -> Case:
    curves = case.model.curves.copy()
    for table in curves:
        mobile = np.flatnonzero(table[:, :2].all(axis=1))
        if len(mobile):
            part = table[max(mobile[0] - 1, 0) : mobile[-1] + 2, :2]
            part += share * (np.linspace(part[0], part[-1], len(part)) - part)
    return replace(case, model=replace(case.model, curves=curves))


def _lumped(case: Case, geometry: Geometry, layers: int) -> Case:
    """Join the cells of one rock and fluid in each column, ``layers`` at a time."""
    model = case.model
    first, second = model.network.faces
    nx, ny, nz = geometry.shape
    layer, column = np.divmod(geometry.places, nx * ny)
    labels = model.rock_types, model.pvt_regions, layer // layers, column
    keys = np.ravel_multi_index(labels, (len(model.curves), len(model.pvt.table), nz, nx * ny))
    _, members, blocks = np.unique(keys, return_index=True, return_inverse=True)
    volumes = np.bincount(blocks, model.network.pore_volumes)

    def mean(values: NDArray) -> NDArray:
        return np.bincount(blocks, model.network.pore_volumes * values) / volumes

    # Up and down, the way between two blocks is longer than that between their nearest cells.
    levels = mean(layer)
    links = model.network.transmissibilities.copy()
    stacked = np.flatnonzero((column[first] == column[second]) & (blocks[first] != blocks[second]))
    distances = np.abs(levels[blocks[first[stacked]]] - levels[blocks[second[stacked]]])
    links[stacked] /= np.maximum(distances, 1)
    coarse = replace(
        model,
        network=connect(volumes, blocks[first], blocks[second], links),
        rock_types=model.rock_types[members],
        pvt_regions=model.pvt_regions[members],
        depths=mean(model.depths).round(6),  # so that a level layer stays exactly level
    )
    cells, wells = case.schedule.perforations
    perforations, joined = Perforations.distinct(blocks[cells], wells, len(volumes))
    schedule = replace(
        case.schedule,
        perforations=perforations,
        periods=[
            Period(replace(controls, factors=np.bincount(joined, controls.factors)), times)
            for controls, times in case.schedule.periods
        ],
    )
    return Case(coarse, mean(case.pressure), mean(case.saturation), schedule)
