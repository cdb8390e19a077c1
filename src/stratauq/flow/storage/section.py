"""One time step of CO2 and brine in a vertical section: flow, segregation, then dissolution."""

import numpy as np
from numpy.typing import NDArray

from stratauq.flow.curves import SOLUTE, Curves
from stratauq.flow.engine import CAPILLARY, Medium, advect, darcy, net_outflow, routes, system_of
from stratauq.flow.fluids import Fluids
from stratauq.flow.storage.dissolution import Fingers, equilibrium, touched
from stratauq.flow.storage.segregation import segregate
from stratauq.flow.storage.sharpening import correction
from stratauq.grid import Grid


class Section:
    """The state of a section. Its second axis points down, and pressure is above hydrostatic.

    Parameters
    ----------
    depths
        Of the cells' centres, in m.
    boundary
        Each cell's transmissibility to the aquifer beyond the grid, and the pressure there.
    fingers
        Convection below the scale of the grid. With None the scheme is a general simulator's: each
        cell is uniform and wholly in equilibrium, and brine sinks only as the grid lets it.
    """

    def __init__(
        self,
        grid: Grid,
        curves: Curves,
        fluids: Fluids,
        depths: NDArray,
        boundary: tuple[NDArray, NDArray],
        saturation: NDArray,
        fingers: Fingers | None,
    ) -> None:
        self.grid, self.curves, self.fluids = grid, curves, fluids
        self.system = system_of(grid.faces, len(depths))
        self.depths, self.boundary, self.fingers = depths, boundary, fingers
        self.saturation, self.peak = saturation, saturation
        self.concentration = np.zeros(len(saturation))  # as a share of the solubility
        self.pressure = np.zeros(len(saturation))
        self.flux = np.zeros(len(grid.transmissibilities))
        self.escaped = 0.0
        nx, nz = grid.shape
        self.horizontal, self.vertical = slice((nx - 1) * nz), slice((nx - 1) * nz, None)  # faces

    def inventory(self) -> NDArray:
        """The mass of CO2 that is mobile, trapped, dissolved, and gone from the grid."""
        volumes, density = self.grid.pore_volumes, self.fluids.co2_density
        mobile = self.curves.at(self.saturation, self.peak).connected
        dissolved = self.fluids.solubility * self.concentration * (1 - self.saturation)
        masses = np.array([density * mobile, density * (self.saturation - mobile), dissolved])
        return np.append(masses @ volumes, self.escaped)

    def horizontal_flux(self) -> NDArray:
        """The total flux between columns, in m3/s: shape (columns - 1, layers)."""
        return self.flux[self.horizontal].reshape(-1, self.grid.shape[1])

    def advance(self, injection: NDArray, dt: float) -> None:
        """Move on by ``dt`` seconds, with ``injection`` m3/s of CO2 entering each cell."""
        grid, volumes, before = self.grid, self.grid.pore_volumes, self.saturation
        first, second = grid.faces
        carrier, buoyancy, withdrawal = self._solve_flow(injection)

        gas = volumes * before + dt * injection
        saturation, fractions = self._carry(self.curves, carrier, withdrawal, volumes, gas, dt)
        saturation, sharpening = self._sharpen(saturation, fractions, volumes, carrier, dt)
        saturation, counter_flux = self._segregate(saturation, buoyancy, dt)
        self.escaped += dt * self.fluids.co2_density * (withdrawal @ fractions)

        # The brine takes what is left of each flux, and carries the dissolved CO2.
        gas_flux = carrier * fractions[np.where(carrier > 0, first, second)]
        brine_flux = self.flux - gas_flux - sharpening - counter_flux
        drained = withdrawal * (1 - fractions)
        solute = volumes * (1 - before) * self.concentration
        brine = volumes * (1 - saturation)
        concentration, leaving = self._carry(SOLUTE, brine_flux, drained, brine, solute, dt)
        concentration, _ = self._sharpen(concentration, leaving, brine, brine_flux, dt)
        self.escaped += dt * self.fluids.solubility * (drained @ leaving)
        self._dissolve(saturation, concentration, dt)

    def _carry(
        self,
        curves: Curves,
        flux: NDArray,
        leaving: NDArray,
        room: NDArray,
        held: NDArray,
        dt: float,
    ) -> tuple[NDArray, NDArray]:
        """Move what the cells have ``held`` along a flux. Gives its share of volume and of flow."""
        rock_types, fluidities = np.zeros(len(room), int), np.ones((2, len(room)))
        medium = Medium(curves.table[None], curves.land, rock_types, fluidities, self.peak)
        return advect(routes(self.grid.faces, flux, leaving), medium, room, held, held / room, dt)

    def _solve_flow(self, injection: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """Update pressure and flux.

        Returns the part of the flux that carries gas, gravity's drive on the gas, and what leaves
        the grid from each cell.
        """
        grid, fluids = self.grid, self.fluids
        mobilities, capillary, _ = self.curves.at(self.saturation, self.peak)
        load = self.fingers.resolved(self.concentration) if self.fingers else self.concentration
        lightness = np.full(len(load), fluids.co2_density - fluids.brine_density)
        densities = np.array([lightness, fluids.density_gain * load])  # above fresh brine's
        faces = darcy(grid, self.depths, self.pressure, mobilities, densities, capillary)
        outer_links, beyond = self.boundary
        anchors = outer_links * mobilities.sum(axis=0)
        excess = injection + anchors * (beyond - self.pressure) - self._outflow(faces.flux)
        rise = self.system.solve(faces.conductances, anchors, excess)
        self.pressure = self.pressure + rise
        self.flux = faces.flux_after(rise, grid.faces)
        # Brine can drain downward at this rate before it drags any gas down with it.
        draining = -grid.transmissibilities * mobilities[1, grid.faces[0]] * faces.buoyancy
        carrier = self.flux - np.clip(self.flux, 0, draining)
        return carrier, faces.buoyancy, np.maximum(anchors * (self.pressure - beyond), 0)

    def _outflow(self, flux: NDArray) -> NDArray:
        return net_outflow(*self.grid.faces, flux, len(self.depths))

    def _sharpen(
        self, values: NDArray, fractions: NDArray, volumes: NDArray, flux: NDArray, dt: float
    ) -> tuple[NDArray, NDArray]:
        """Take back upwinding's smearing along the layers. Also returns the flux that does so."""
        nx, nz = self.grid.shape
        moved = np.zeros(len(flux))
        if self.fingers:
            passed = dt * flux[self.horizontal].reshape(nx - 1, nz)
            maps = (x.reshape(nx, nz) for x in (fractions, values, volumes))
            moved[self.horizontal] = correction(passed, *maps).ravel()
        return values - self._outflow(moved) / volumes, moved / dt

    def _segregate(
        self, saturation: NDArray, buoyancy: NDArray, dt: float
    ) -> tuple[NDArray, NDArray]:
        """Counter-current flow along the layers, then along the columns, and its gas flux."""
        grid = self.grid
        nx, nz = grid.shape
        moved = np.zeros(len(buoyancy))
        after = saturation
        if self.curves.table[-1, CAPILLARY] > 0:  # nothing else drives flow along a layer
            now, peak, room = (x.reshape(nx, nz).T for x in (after, self.peak, grid.pore_volumes))
            link, lift = (
                x[self.horizontal].reshape(nx - 1, nz).T
                for x in (grid.transmissibilities, buoyancy)
            )
            moved[self.horizontal] = segregate(
                self.curves, now, peak, room, link, lift, dt
            ).T.ravel()
            after = saturation - self._outflow(moved) / grid.pore_volumes
        now, peak, room = (x.reshape(nx, nz) for x in (after, self.peak, grid.pore_volumes))
        link, lift = (
            x[self.vertical].reshape(nx, nz - 1) for x in (grid.transmissibilities, buoyancy)
        )
        moved[self.vertical] = segregate(self.curves, now, peak, room, link, lift, dt).ravel()
        return saturation - self._outflow(moved) / grid.pore_volumes, moved / dt

    def _dissolve(self, saturation: NDArray, concentration: NDArray, dt: float) -> None:
        """Let laden brine sink, and saturate the brine that the gas touches."""
        if self.fluids.solubility:
            share: NDArray | float = 1.0
            if self.fingers:
                mobility = self.curves.at(saturation, self.peak).mobilities[1]
                brine = self.grid.pore_volumes * (1 - saturation)
                concentration = self.fingers.sink(concentration, brine, mobility, dt)
                share = touched(self.grid, saturation)
            saturation, self.concentration = equilibrium(
                self.fluids, saturation, concentration, share
            )
        self.saturation, self.peak = saturation, np.maximum(self.peak, saturation)
