"""The properties of CO2 and brine."""

from dataclasses import dataclass

from stratauq.errors import require_positive


@dataclass(frozen=True)
class Fluids:
    """CO2 and brine, with properties that are constant through a run.

    The defaults are for fresh water at 102 bar and 40 C. Densities (kg/m3) and viscosities are
    CoolProp's. ``solubility`` (kg of CO2 in a m3 of saturated brine) and the density that
    saturation adds are those of OPM Flow's CO2STORE module.
    """

    co2_density: float = 642.6
    co2_viscosity_cp: float = 0.04924
    brine_density: float = 996.6
    brine_viscosity_cp: float = 0.6541
    solubility: float = 52.9
    density_gain: float = 10.9

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            may_be_zero = name in ("solubility", "density_gain")
            if not (may_be_zero and value == 0):
                require_positive(**{name: value})
