"""The simulators beside closed forms and OPM Flow, for the tests and the validation page."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from stratauq import flow
from stratauq.cases import co2
from stratauq.cases.runs import data_dir, remake, simulated
from stratauq.units import BAR, CENTIPOISE, DAY, GRAVITY, MILLIDARCY, TONNE, YEAR

OPM_FIELDS = ("homogeneous", "sigma1", "sigma2")
N_REFINED = 12
FAST_GROUNDWATER = "gradient == 0.01 and permeability_md > 600"
INSOLUBLE = flow.Fluids(solubility=0, density_gain=0)
COLUMN_MD, COLUMN_HEIGHT_M, RESIDUAL = 1000.0, 10.0, 0.2  # the sealed column, and its brine
PEACEMAN = 0.1985  # in cells: the radius at which the pressure is that of a well's square cell


def buckley_leverett(n_cells: int, ratio: float = 5.0, pvi: float = 0.3) -> pd.DataFrame:
    """Saturation along a core, ``simulated`` and ``exact``, for quadratic curves."""
    run = flow.waterflood(np.ones((n_cells, 1)), 1.0, ratio, pvi, n_steps=2 * n_cells)
    x = (np.arange(n_cells) + 0.5) / n_cells
    behind = np.linspace(1, (1 + ratio) ** -0.5, 2000)  # from the inlet to the shock
    speed = 2 * ratio * behind * (1 - behind) / (ratio * behind**2 + (1 - behind) ** 2) ** 2
    exact = np.interp(x, pvi * speed, behind, right=0)
    return pd.DataFrame({"simulated": run.saturation[:, 0], "exact": exact}, index=x)


def refinement(ratio: float, sizes: tuple[int, ...]) -> pd.DataFrame:
    """Recovery and breakthrough, in pore volumes, of a uniform five-spot on finer grids."""
    runs = [flow.waterflood(np.ones((n, n)), 1.0, ratio, 1.0, n_steps=4 * n) for n in sizes]
    rows = [{"recovery": x.recovery[-1], "breakthrough": x.breakthrough_pvi} for x in runs]
    return pd.DataFrame(rows, pd.Index(sizes, name="cells a side"))


def opm_field(name: str) -> NDArray:
    """One of the permeability maps that OPM Flow was given."""
    return np.loadtxt(data_dir() / f"oracles/opm/waterflood_{name}_permx.csv", delimiter=",")


def opm_water_cut(name: str) -> pd.DataFrame:
    """``ours`` and ``OPM Flow``, against pore volumes injected."""
    theirs = pd.read_csv(data_dir() / f"oracles/opm/waterflood_{name}_watercut.csv", index_col=0)
    run = flow.waterflood(opm_field(name))
    ours = np.interp(theirs.index, run.pvi, run.water_cut)
    return pd.DataFrame({"ours": ours, "OPM Flow": theirs["water_cut"]})


def water_cut_errors(cuts: pd.DataFrame) -> dict[str, float]:
    """The mean difference of two water cuts, and that of their breakthroughs in pore volumes."""
    first, second = (cut.ge(flow.Flood.BREAKTHROUGH_CUT).idxmax() for _, cut in cuts.items())
    return {
        "mean water cut": cuts.diff(axis=1).iloc[:, 1].abs().mean(),
        "breakthrough": abs(first - second),
    }


def opm_storage(years: tuple[float, ...] = (2.0, 50.0)) -> pd.DataFrame:
    """Tonnes in the gas phase and dissolved in the CO2STORE slice, on OPM Flow's own terms."""
    run = flow.co2_storage(flow.Aquifer(graded=False, subgrid=False), years)
    theirs = pd.read_csv(data_dir() / "oracles/opm/co2_slice.csv", index_col=0).loc[list(years)]
    table = {
        ("gas phase", "ours"): run.gas_phase,
        ("gas phase", "OPM Flow"): theirs["gas_phase_t"],
        ("dissolved", "ours"): run.inventory["dissolved"],
        ("dissolved", "OPM Flow"): theirs["dissolved_t"],
    }
    return pd.DataFrame(table)


def capillary_fringe(mean: float = 0.4) -> pd.DataFrame:
    """At rest, capillary pressure balances buoyancy."""
    corey = flow.Corey(1, 1, residual=RESIDUAL, entry_pressure_bar=0.3)
    table = _at_rest(corey, np.full(40, mean))
    saturations = np.linspace(0, 1 - RESIDUAL, 1000)
    lift = (INSOLUBLE.brine_density - INSOLUBLE.co2_density) * GRAVITY
    # Of the profiles above each depth of the contact, the one that holds the column's gas.
    contacts = np.linspace(0, 3 * COLUMN_HEIGHT_M, 30_001)[:, None]
    heights = contacts - table.index.to_numpy()
    profiles = np.interp(lift * heights, corey.capillary_pressure(saturations), saturations)
    return table.assign(exact=profiles[np.abs(profiles.mean(axis=1) - mean).argmin()])


def segregation(mean: float = 0.2) -> pd.DataFrame:
    """With no capillary pressure, all the gas ends at the top, over the residual brine."""
    table = _at_rest(flow.Corey(1, 1, residual=RESIDUAL), np.full(40, mean))
    contact = COLUMN_HEIGHT_M * mean / (1 - RESIDUAL)
    return table.assign(exact=np.where(table.index < contact, 1 - RESIDUAL, 0))


def trapping(peak: float = 0.6) -> pd.DataFrame:
    """Where a slug of gas rises from, it leaves Land's saturation."""
    corey = flow.Corey(1, 1, residual=RESIDUAL, max_trapped=0.25)
    table = _at_rest(corey, np.repeat([0, peak], [10, 30]))
    below_the_cap = table.index > 0.75 * COLUMN_HEIGHT_M
    return table.assign(exact=np.where(below_the_cap, peak / (1 + corey.land * peak), np.nan))


def convective_flux(n_layers: int) -> float:
    """How fast a gas cap dissolves into a sealed column, over saturated brine's rate of sinking."""
    corey = flow.Corey(1, 1, end_point=1e-6, residual=RESIDUAL)  # the cap stays where it is
    fluids = flow.Fluids()
    aquifer = _column(corey, fluids, n_layers, 2 * COLUMN_HEIGHT_M)
    cap = np.where(np.arange(n_layers) < n_layers / 10, 1 - RESIDUAL, 0.0)
    mobility = COLUMN_MD * MILLIDARCY / (fluids.brine_viscosity_cp * CENTIPOISE)
    sinking = mobility * fluids.density_gain * GRAVITY * YEAR
    years = [3, 9]  # the flux has settled, and the fingers have not reached the floor
    run = flow.co2_storage(
        aquifer, years, tonnes_per_year=0, initial_saturation=cap, max_step_days=10
    )
    rate = np.ptp(run.inventory["dissolved"]) * TONNE / np.ptp(years)
    length, _, width = aquifer.size_m
    return rate / (length * width * fluids.solubility * sinking)


def refined_model(row: Mapping[str, Any]) -> dict[str, float]:
    """The CO2 chapter's output, with cells of half the size and a longest step half as long."""
    shape = 2 * co2.SHAPE[0], 2 * co2.SHAPE[1]
    days = co2.STEPS["max_step_days"] / 2
    run = co2.simulate(row, row["years"], shape, max_step_days=days)
    return {"refined_tonnes": run.gas_phase.iloc[-1]}


def refined_design() -> pd.DataFrame:
    """The chapter's first runs, and each family's first with fast groundwater, which is hardest."""
    design = co2.design()
    fast = design.query(FAST_GROUNDWATER).groupby("relperm").head(1)
    return design.loc[fast.index.union(range(N_REFINED))]


def storage_refinement() -> pd.DataFrame:
    """Those runs' ``gas_tonnes`` and ``refined_tonnes``, and the relative ``difference``."""
    table = simulated("co2_refined", refined_model, refined_design()).merge(co2.runs())
    return table.assign(difference=table["gas_tonnes"] / table["refined_tonnes"] - 1)


def regional_flow(gradient: float = 0.01) -> tuple[NDArray, float]:
    """The simulated flux at every face, and Darcy's, in m/year."""
    permeability_md, fluids = 200.0, flow.Fluids()
    aquifer = flow.Aquifer(permeability_md, hydraulic_gradient=gradient, shape=(20, 5))
    run = flow.co2_storage(aquifer, 1, tonnes_per_year=0)
    mobility = permeability_md * MILLIDARCY / (fluids.brine_viscosity_cp * CENTIPOISE)
    return run.darcy_velocity, mobility * fluids.brine_density * GRAVITY * gradient * YEAR


def theis(n_cells: int = 101, n_steps: int = 40) -> pd.DataFrame:
    """Build-up in bar against the distance from the well, when both fluids flow alike."""
    fluids = replace(INSOLUBLE, co2_viscosity_cp=1.0, brine_viscosity_cp=1.0)
    dx, thickness = 10_100 / n_cells, 20.0
    permeability_md, porosity, per_bar, tonnes_per_year = 100.0, 0.2, 1e-4, 100_000.0
    run = flow.co2_injection(
        np.full((n_cells, n_cells), permeability_md),
        porosity,
        years=0.1,
        tonnes_per_year=tonnes_per_year,
        compressibility_per_bar=per_bar,
        corey=flow.Corey(1, 1),
        fluids=fluids,
        cell_size_m=(dx, dx, thickness),
        n_steps=n_steps,
    )
    mobility = permeability_md * MILLIDARCY / CENTIPOISE
    diffusivity = mobility / (porosity * per_bar / BAR)
    rate = tonnes_per_year * TONNE / YEAR / fluids.co2_density
    radii = dx * np.append(PEACEMAN, np.arange(1, n_cells // 4))
    well_function = special.exp1(radii**2 / (4 * diffusivity * run.days[-1] * DAY))
    exact = rate * well_function / (4 * np.pi * mobility * thickness) / BAR
    ours = run.pressure_bar[n_cells // 2 :, n_cells // 2][: len(radii)]
    return pd.DataFrame({"simulated": ours, "exact": exact}, index=radii)


def reproduce() -> None:
    """Remake the refined CO2 runs in data/."""
    remake("co2_refined", refined_model, refined_design())


def _column(corey: flow.Corey, fluids: flow.Fluids, n_layers: int, height: float) -> flow.Aquifer:
    return flow.Aquifer(
        COLUMN_MD,
        kv_over_kh=1.0,
        corey=corey,
        fluids=fluids,
        shape=(1, n_layers),
        size_m=(10.0, height, 10.0),
        open_sides=False,
    )


def _at_rest(corey: flow.Corey, initial: NDArray) -> pd.DataFrame:
    """The ``simulated`` gas saturation by depth in a sealed column, once it has come to rest."""
    aquifer = _column(corey, INSOLUBLE, len(initial), COLUMN_HEIGHT_M)
    run = flow.co2_storage(aquifer, 100, tonnes_per_year=0, initial_saturation=initial[None])
    depth = (np.arange(len(initial)) + 0.5) * COLUMN_HEIGHT_M / len(initial)
    return pd.DataFrame({"simulated": run.saturation[-1, 0]}, index=depth)
