"""A deck's curves of rock and fluids, as the engine's tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stratauq.flow.decks.parsing import Deck, items
from stratauq.flow.engine import SATURATIONS, Pvt

PRESSURE_ROWS = 400
PRESSURE_SPAN = 4.0  # times the highest initial pressure. Straight lines continue the table.
LEAST_COMPRESSIBILITY = 1e-12  # per Pa, 1/400 of water's: it gives a sealed block a pressure
API_WATER = 1000.0  # kg/m3
LEAST_RELPERM = 1e-9  # oil's, where neither fluid flows: a fractional flow needs some mobility

type OfPressure = Callable[[NDArray], NDArray]


class RockType(NamedTuple):
    """Relative permeabilities and capillary pressure at ``SATURATIONS`` of water, and its range."""

    water: NDArray
    oil: NDArray
    capillary: NDArray
    driest: float
    wettest: float


@dataclass(frozen=True)
class Liquid:
    """1/B and 1/(B viscosity) against pressure, and the density at the surface."""

    shrinkage: OfPressure
    fluidity: OfPressure
    surface_density: float

    def density(self, pressure: NDArray) -> NDArray:
        return self.surface_density * self.shrinkage(pressure)


def rock_types(deck: Deck) -> list[RockType]:
    """One for each SATNUM."""
    found = []
    if deck.require("SWOF", "SWFN").name == "SWOF":
        for sw, water, oil, capillary in _tables(deck, "SWOF", "KRW", "KROW", "PCOW"):
            found.append(_rock_type(sw, water, capillary, sw, oil))
    else:
        both = _tables(deck, "SWFN", "KRW", "PCOW"), _tables(deck, "SOF2", "KRO")
        for (sw, water, capillary), (so, oil) in zip(*both, strict=True):
            found.append(_rock_type(sw, water, capillary, 1 - so[::-1], oil[::-1]))
    return found


def liquids(deck: Deck) -> list[tuple[Liquid, Liquid]]:
    """Water and oil, for each PVTNUM."""
    waters = [_slightly_compressible(*row) for row in _rows(deck.require("PVTW"))]
    keyword = deck.require("PVDO", "PVCDO")
    if keyword.name == "PVCDO":
        oils = [_slightly_compressible(*row) for row in _rows(keyword)]
    else:
        oils = [
            (_straight(p, 1 / factor), _straight(p, 1 / (factor * viscosity)))
            for p, factor, viscosity in _tables(deck, "PVDO", "BO", "MUO")
        ]
    return [
        (Liquid(*water, water_density), Liquid(*oil, oil_density))
        for water, oil, (water_density, oil_density) in zip(
            waters, oils, _densities(deck), strict=True
        )
    ]


def engine_tables(
    deck: Deck, rocks: list[RockType], fluids: list[tuple[Liquid, Liquid]], pressure: NDArray
) -> tuple[NDArray, Pvt]:
    """The engine's curves and PVT, which refer to the mean of the initial ``pressure``."""
    reference = pressure.mean()
    pressures = np.linspace(0, PRESSURE_SPAN * pressure.max(), PRESSURE_ROWS)
    keyword = deck.find("ROCK")
    compaction = [[0.0, 0.0]] if keyword is None else _rows(keyword)
    # The curves hold the first region's viscosities, and the factors whatever differs from them.
    mobility = [liquid.fluidity(reference) / liquid.shrinkage(reference) for liquid in fluids[0]]
    tables = []
    for region, pair in enumerate(fluids):
        datum, compressibility = compaction[min(region, len(compaction) - 1)]
        columns = [_growth(max(compressibility, LEAST_COMPRESSIBILITY), pressures - datum)]
        columns += [liquid.shrinkage(pressures) / liquid.shrinkage(reference) for liquid in pair]
        columns += [
            liquid.fluidity(pressures) / (liquid.shrinkage(reference) * usual)
            for liquid, usual in zip(pair, mobility, strict=True)
        ]
        tables.append(np.column_stack(columns))
    curves = [
        np.column_stack([rock.water * mobility[0], rock.oil * mobility[1], -rock.capillary])
        for rock in rocks
    ]
    return np.array(curves), Pvt(
        table=np.array(tables),
        spacing=pressures[1],
        densities=np.array([[liquid.density(reference) for liquid in pair] for pair in fluids]),
        volume_factors=np.array(
            [[1 / liquid.shrinkage(reference) for liquid in pair] for pair in fluids]
        ),
    )


def _densities(deck: Deck) -> list[tuple[float, float]]:
    """Of water and of oil at the surface, for each PVTNUM."""
    keyword = deck.require("DENSITY", "GRAVITY")
    rows = _rows(keyword)
    if keyword.name == "DENSITY":
        return [(water, oil) for oil, water, *_ in rows]
    # Water is given as a specific gravity, and oil in degrees API, which this defines.
    return [(API_WATER * water, API_WATER * 141.5 / (131.5 + api)) for api, water, *_ in rows]


def _rock_type(
    sw: NDArray, water: NDArray, capillary: NDArray, oil_sw: NDArray, oil: NDArray
) -> RockType:
    krw, kro = np.interp(SATURATIONS, sw, water), np.interp(SATURATIONS, oil_sw, oil)
    # An end point between two of our rows must not set connate water or residual oil moving.
    gap = SATURATIONS[1] * (1 - 1e-6)
    krw[sw[water <= 0].max(initial=0) + gap > SATURATIONS] = 0
    kro[oil_sw[oil <= 0].min(initial=1) - gap < SATURATIONS] = 0
    kro[krw + kro == 0] = LEAST_RELPERM
    return RockType(krw, kro, np.interp(SATURATIONS, sw, capillary), sw[0], sw[-1])


def _tables(deck: Deck, name: str, *columns: str) -> list[NDArray]:
    """Each region's table, by column. The parser fills in the entries that are defaulted."""
    tables: list[NDArray] = []
    evaluate = deck.state.tables().evaluate
    for region, record in enumerate(deck.require(name)):
        knots = record[0].get_SI_data_list()[:: len(columns) + 1]
        if not knots:  # an empty record repeats the one before
            tables.append(tables[-1])
            continue
        values = [[evaluate(name, region, column, x) for x in knots] for column in columns]
        tables.append(np.array([knots, *values]))
    return tables


def _rows(keyword: Any) -> list[list[float]]:
    """Each region's values. An empty record repeats the one before."""
    rows: list[list[float]] = []
    for record in keyword:
        repeats = rows and all(item.defaulted for item in record)
        rows.append(rows[-1] if repeats else list(items(record).values()))
    return rows


def _slightly_compressible(
    datum: float, factor: float, compressibility: float, viscosity: float, viscosibility: float
) -> tuple[OfPressure, OfPressure]:
    return (
        lambda p: _growth(compressibility, p - datum) / factor,
        lambda p: _growth(compressibility - viscosibility, p - datum) / (factor * viscosity),
    )


def _growth(compressibility: float, rise: NDArray) -> NDArray:
    """The exponential to second order, which is how the deck's format defines a compressibility."""
    exponent = compressibility * rise
    return 1 + exponent + exponent**2 / 2


def _straight(x: NDArray, y: NDArray) -> OfPressure:
    """Straight lines through points, continued past the ends."""

    def line(at: NDArray) -> NDArray:
        row = np.clip(x.searchsorted(at) - 1, 0, len(x) - 2)
        return y[row] + (at - x[row]) * (y[row + 1] - y[row]) / (x[row + 1] - x[row])

    return line
