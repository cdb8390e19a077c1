"""A deck's schedule as the engine's: the parser's wells and connections, under their orders."""

from collections.abc import Iterator
from copy import copy
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stratauq.flow.decks.geometry import Geometry
from stratauq.flow.decks.keywords import refusal
from stratauq.flow.decks.orders import RATES, Ledger, Orders
from stratauq.flow.decks.parsing import Deck
from stratauq.flow.engine import Controls, Perforations, Period, Schedule

CONNECTED = ("OPEN", "STOP")  # a stopped well is closed only at the surface


class _Connections(NamedTuple):
    """Those that are open at one time, and whether any has curves other than its cell's."""

    cells: NDArray
    wells: NDArray
    factors: NDArray
    own_curves: bool


def read_schedule(deck: Deck, geometry: Geometry) -> tuple[Schedule, list[str]]:
    """The schedule, and sentences on what is left out of it."""
    times = deck.times
    changes = {step: orders for step, orders in _changes(deck) if step < len(times) - 1}
    if not (times[-1] > 0 and any(changes.values())):
        raise refusal("its schedule has no wells, or no time steps")
    names = list(changes[max(changes)])
    wells = {step: {w.name: w for w in deck.schedule.get_wells(step)} for step in changes}
    opened = {step: _connections(wells[step], names, geometry) for step in changes}
    perforations, places = Perforations.distinct(
        np.concatenate([x.cells for x in opened.values()]),
        np.concatenate([x.wells for x in opened.values()]),
        len(geometry.places),
    )
    ends = np.cumsum([len(x.cells) for x in opened.values()])
    places_at = dict(zip(opened, np.split(places, ends[:-1]), strict=True))
    periods: list[Period] = []
    for step, following in pairwise([*changes, len(times) - 1]):
        reports = np.unique(times[step + 1 : following + 1])
        reports = reports[reports > times[step]]
        if not len(reports):
            continue
        factors = np.zeros(len(perforations.cells))
        factors[places_at[step]] = opened[step].factors
        controls = _controls(factors, names, wells[step], changes[step])
        if periods and _continues(periods[-1].controls, controls):
            periods[-1] = periods[-1]._replace(times=np.append(periods[-1].times, reports))
        else:
            periods.append(Period(controls, reports))
    left_out = []
    if any(x.own_curves for x in opened.values()):
        left_out.append("The proxy gives connections their cells' curves, not those in COMPDAT.")
    return Schedule(names, perforations, periods), left_out


def _changes(deck: Deck) -> Iterator[tuple[int, dict[str, Orders]]]:
    """The report steps that begin with keywords, and the orders from then on."""
    ledger = Ledger(deck.units)
    step = 0
    changed = True
    for keyword in deck.sections.get("SCHEDULE", []):
        if keyword.name in ("DATES", "TSTEP"):
            count = len(keyword) if keyword.name == "DATES" else len(keyword[0][0])
            if changed and count:
                yield step, {name: copy(orders) for name, orders in ledger.orders.items()}
                for orders in ledger.orders.values():
                    orders.renewed = False
                changed = False
            step += count
        else:
            changed = True
            for record in keyword:
                ledger.enter(keyword.name, record)


def _connections(wells: dict[str, Any], names: list[str], geometry: Geometry) -> _Connections:
    rows = [
        (c.cf, number, c.i, c.j, c.k, c.sat_table_id)
        for number, name in enumerate(names)
        if name in wells and wells[name].status() in CONNECTED
        for c in wells[name].connections()
        if c.state == "OPEN"
    ]
    columns = np.array(rows).reshape(-1, 6).T
    factors = columns[0]
    numbers, i, j, k, tables = columns[1:].astype(int)
    cells = geometry.cells_at(i, j, k)
    active = cells >= 0
    own_curves = (tables - 1 != geometry.rock_types[cells])[active].any()
    return _Connections(cells[active], numbers[active], factors[active], own_curves)


def _controls(
    factors: NDArray, names: list[str], wells: dict[str, Any], by_name: dict[str, Orders]
) -> Controls:
    orders = [by_name.get(name, Orders()) for name in names]
    is_open = np.array([name in wells and wells[name].status() == "OPEN" for name in names])
    limits = [[x.limits.get(key, np.inf) for key in RATES] for x in orders]
    return Controls(
        factors=factors,
        injects=np.array([x.last in ("WCONINJE", "WCONINJH") for x in orders]),
        crossflow=np.array([x.crossflow for x in orders]),
        rate_limits=np.where(is_open[:, None], limits, 0.0),
        voidage=np.array([x.observed if x.voidage else (np.inf, np.inf) for x in orders]),
        pressure_limits=np.array([x.pressure for x in orders]),
        datums=np.array([_datum(wells.get(name)) for name in names]),
        uptime=np.array([x.uptime for x in orders]),
        renewed=np.array([x.renewed for x in orders]) | ~is_open,
        retested=np.array([x.retested for x in orders]),
        shuts_in=np.array([x.shuts_in for x in orders]),
    )


def _continues(last: Controls, controls: Controls) -> bool:
    """Whether nothing has changed, as after a keyword that only asks for output."""
    same = (
        np.array_equal(vars(last)[key], x) for key, x in vars(controls).items() if key != "renewed"
    )
    return all(same) and not (controls.renewed & (controls.rate_limits > 0).all(axis=1)).any()


def _datum(well: Any) -> float:
    """The depth at which a well's pressure is given, if it reaches the reservoir."""
    if well is None or well.status() not in CONNECTED or not well.connections():
        return 0.0
    return well.pos()[2]
