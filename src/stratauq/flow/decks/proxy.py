"""From a deck to its summary, or to its saturations."""

from collections.abc import Sequence
from datetime import date
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stratauq.errors import InputError
from stratauq.flow.decks.case import set_up
from stratauq.flow.decks.lumping import coarsened
from stratauq.flow.decks.parsing import read_deck
from stratauq.flow.decks.vectors import missing_vectors, summary, watched_blocks
from stratauq.formats import write_summary
from stratauq.units import DAY

type Moment = float | str | date
LUMPED = "The proxy lumps layers together, having checked that this hardly changes any well."


def run_deck(
    deck: str | Path, out: str | Path | None = None, grid: str | Path | None = None
) -> pd.DataFrame:
    """Run an oil-water deck on our engine, as a cheap proxy of a full simulator.

    It needs the extra ``decks-gpl``. A deck with gas, or with a control that the engine cannot
    follow, is refused.

    Parameters
    ----------
    deck
        The DATA file, in METRIC or FIELD units.
    out
        A folder in which to write CASE.SMSPEC and CASE.UNSMRY.
    grid
        The deck's EGRID or INIT file, from any simulator; the other must lie beside it. By default
        a dry run of OPM Flow makes them in a temporary folder.

    Returns
    -------
    pandas.DataFrame
        As from ``read_summary``, at the deck's report times and in its units.
        ``attrs["left_out"]`` lists, in sentences, what in the deck the proxy leaves out.
    """
    parsed = read_deck(Path(deck))
    case, geometry, left_out = set_up(parsed, grid)
    blocks = watched_blocks(parsed, geometry)
    if not blocks:  # lumping would lose a block's own values
        case, layers = coarsened(case, geometry)
        if layers > 1:
            left_out.append(LUMPED)
    table = summary(parsed, case.schedule, case.run(watch=tuple(blocks.values())), list(blocks))
    table.attrs |= {"shape": geometry.shape, "left_out": left_out + missing_vectors(parsed, table)}
    if out is not None:
        Path(out).mkdir(parents=True, exist_ok=True)
        write_summary(Path(out) / f"{parsed.path.stem}.SMSPEC", table)
    return table


def deck_saturation(
    deck: str | Path, at: Moment | Sequence[Moment], grid: str | Path | None = None
) -> NDArray:
    """The water saturation that the proxy finds in each cell of a deck, for pictures of the sweep.

    Parameters
    ----------
    deck, grid
        As for ``run_deck``.
    at
        Days since the start, or a date; or a list of them.

    Returns
    -------
    numpy.ndarray
        Shape (nx, ny, nz), after an axis of times if ``at`` is a list. Inactive cells are NaN.
    """
    parsed = read_deck(Path(deck))
    start, last = parsed.start, parsed.times[-1]
    moments = np.asarray(at, dtype=object)
    times = tuple(_seconds(moment, start) for moment in moments.ravel())
    if not all(0 <= time <= last for time in times):
        end = start + pd.Timedelta(seconds=last)
        raise InputError(
            f"The deck runs for {last / DAY:g} days, from {start:%Y-%m-%d} to {end:%Y-%m-%d}. "
            f"Ask for times within that, not {at}."
        )
    case, geometry, _ = set_up(parsed, grid)
    fields = np.full((len(times), np.prod(geometry.shape)), np.nan)
    fields[:, geometry.places] = case.run(snapshots=times).saturations.clip(0, 1)
    return fields.reshape(*moments.shape, *geometry.shape[::-1]).swapaxes(-1, -3)


def _seconds(moment: Moment, start: pd.Timestamp) -> float:
    if isinstance(moment, Real):
        return float(moment) * DAY
    return (pd.Timestamp(moment) - start).total_seconds()
