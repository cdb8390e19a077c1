"""Small decks of our own, with OPM Flow's answers: the proxy's check against a full simulator."""

from pathlib import Path

import numpy as np
import pandas as pd

from stratauq import flow
from stratauq.cases.runs import data_dir

TUNED_ON = ("LAYERS", "DIP", "FAULTS", "SLUMP")
HELD_OUT = ("HISTORY", "CONING", "DEPLETE", "PINCH", "HEAVY")


def folder() -> Path:
    """Where the decks lie, each with its grid files and Flow's vectors."""
    return data_dir() / "decks"


def title(name: str) -> str:
    """What a deck is about."""
    return (folder() / f"{name}.DATA").read_text().partition("TITLE\n")[2].partition("\n")[0]


def both(name: str, within: Path | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A deck's summary from the proxy, run now, and from Flow."""
    deck = (within or folder()) / f"{name}.DATA"
    return flow.run_deck(deck, grid=deck), pd.read_csv(deck.with_suffix(".csv"), index_col=0)


def errors(ours: pd.DataFrame, theirs: pd.DataFrame) -> dict[str, float]:
    """The proxy's errors: relative, but for the water cut's, which is weighted by liquid rate."""
    oil = theirs.filter(like="WOPT:").iloc[-1].loc[lambda totals: totals > 0]
    wells = [name.partition(":")[2] for name in oil.index]
    cuts = [f"WWCT:{well}" for well in wells]
    liquid = [theirs[f"WOPR:{well}"] + theirs[f"WWPR:{well}"] for well in wells]
    pressures = ours["FPR"].to_numpy() / theirs["FPR"].to_numpy()
    return {
        "Worst well's oil": (ours[oil.index].iloc[-1] / oil - 1).abs().max(),
        "Field oil": abs(ours["FOPT"].iloc[-1] / theirs["FOPT"].iloc[-1] - 1),
        "Water cut, mean": np.average((ours[cuts] - theirs[cuts]).abs().T, weights=liquid),
        "Field pressure, worst": np.abs(pressures - 1).max(),
    }
