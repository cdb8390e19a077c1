"""Where fluid enters and leaves a network: what a reservoir asks of it, and the simplest kind."""

from typing import NamedTuple, Protocol

from numpy.typing import NDArray

from stratauq.flow.engine.fluxes import FaceTerms
from stratauq.flow.engine.model import Phases
from stratauq.flow.engine.stream import State, Stream


class Boundary(Protocol):
    """``Sources``, or ``Wells``."""

    def terms(self, phases: Phases, pressure: NDArray, faces: FaceTerms) -> tuple[NDArray, NDArray]:
        """Each node's inflow at this pressure, and its fall for each Pa more."""

    def switch(self, pressure: NDArray, flux: NDArray) -> bool:
        """Take note of a solution, and say whether it broke a limit and must be made again."""

    def missed(self, stream: Stream, mean: State) -> bool:
        """Whether a step with this mean state broke a limit, and must be taken again."""


class Sources(NamedTuple):
    """Fixed rates into cells, in m3/s, and ``anchors``: conductances to a pressure of zero."""

    rates: NDArray
    anchors: NDArray

    def terms(self, phases: Phases, pressure: NDArray, faces: FaceTerms) -> tuple[NDArray, NDArray]:
        return self.rates - self.anchors * pressure, self.anchors

    def switch(self, pressure: NDArray, flux: NDArray) -> bool:
        return False

    def missed(self, stream: Stream, mean: State) -> bool:
        return False
