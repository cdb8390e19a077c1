"""The initial state: fluids at rest about an oil-water contact, or as the deck lists them."""

import numpy as np
from numpy.typing import NDArray

from stratauq.flow.decks.geometry import Geometry
from stratauq.flow.decks.keywords import refusal
from stratauq.flow.decks.parsing import Deck, items
from stratauq.flow.decks.properties import Liquid, RockType
from stratauq.flow.engine import SATURATIONS
from stratauq.units import GRAVITY


def initial_state(
    deck: Deck, geometry: Geometry, rocks: list[RockType], fluids: list[tuple[Liquid, Liquid]]
) -> tuple[NDArray, NDArray]:
    """Each cell's oil pressure and water saturation."""
    if deck.find("EQUIL") is None:
        return _listed(deck, geometry, "PRESSURE"), _listed(deck, geometry, "SWAT")
    pressure, saturation = np.zeros((2, len(geometry.places)))
    for region, record in enumerate(deck.find("EQUIL")):
        equil = items(record)
        # Item 9 asks for the mean over slices of each cell, or with 0 for the value at its centre.
        slices = max(2 * abs(equil["OIP_INIT"]), 1)
        offsets = (np.arange(slices) + 0.5) / slices - 0.5
        inside = np.flatnonzero(geometry.equilibrium_regions == region)
        for kind in np.unique(geometry.rock_types[inside]):
            cells = inside[geometry.rock_types[inside] == kind]
            # Cells of one depth and thickness are solved once. As complex numbers they sort fast.
            pairs = geometry.depths[cells] + 1j * geometry.thicknesses[cells]
            distinct, where = np.unique(pairs, return_inverse=True)
            depths = distinct.real + distinct.imag * offsets[:, None]
            water, oil = fluids[geometry.pvt_regions[inside[0]]]
            state = _at_rest(depths, equil, rocks[kind], water, oil)
            pressure[cells], saturation[cells] = (values.mean(axis=0)[where] for values in state)
    return pressure, saturation


def _at_rest(
    depths: NDArray, equil: dict[str, float], rock: RockType, water: Liquid, oil: Liquid
) -> tuple[NDArray, NDArray]:
    datum, contact, entry = equil["DATUM_DEPTH"], equil["OWC"], equil["PC_OWC"]
    if datum <= contact:
        at_contact = _column(oil, datum, equil["DATUM_PRESSURE"], contact)
    else:
        at_contact = _column(water, datum, equil["DATUM_PRESSURE"], contact) + entry
    in_oil = _column(oil, contact, at_contact, depths)
    in_water = _column(water, contact, at_contact - entry, depths)
    if rock.capillary[0] == rock.capillary[-1]:
        saturation = np.where(depths < contact, rock.driest, rock.wettest)
    else:
        saturation = np.interp(in_water - in_oil, -rock.capillary, SATURATIONS)
        saturation = saturation.clip(rock.driest, rock.wettest)
    flooded = saturation >= rock.wettest  # only the water is continuous there
    return np.where(flooded, in_water + rock.capillary[-1], in_oil), saturation


def _column(
    liquid: Liquid, top: float, pressure: NDArray | float, depths: NDArray | float
) -> NDArray:
    """The pressure in a standing liquid, by the midpoint rule."""
    weight = GRAVITY * (np.asarray(depths) - top)
    midway = pressure + liquid.density(np.asarray(pressure)) * weight / 2
    return pressure + liquid.density(midway) * weight


def _listed(deck: Deck, geometry: Geometry, name: str) -> NDArray:
    arrays = deck.state.field_props()
    if name not in arrays:
        raise refusal(f"it has neither EQUIL nor {name}")
    values = arrays.get_double_array(name)
    if len(values) != len(geometry.places):
        raise refusal(f"it lists {name} for cells that the simulator removes, and has no EQUIL")
    return np.array(values)
