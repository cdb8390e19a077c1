"""Eclipse summary files, as OPM Flow and most other reservoir simulators write them."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import resfo

from stratauq.errors import InputError

NO_NAME = ("", ":+:+:+:+")


def read_summary(path: str | Path) -> pd.DataFrame:
    """Every vector of a case, given any of its summary files.

    Returns
    -------
    pandas.DataFrame
        Indexed by days, with columns such as ``FOPT``, ``WBHP:INJ``, ``RPR:2`` and ``BPR:5,1,3``.
        ``attrs`` has their ``units``, and the ``start`` date.
    """
    path = Path(path)
    formatted = path.suffix.upper().startswith(".F")
    header = path.with_suffix(".FSMSPEC" if formatted else ".SMSPEC")
    unified = path.with_suffix(".FUNSMRY" if formatted else ".UNSMRY")
    numbered = sorted(path.parent.glob(f"{path.stem}.{'A' if formatted else 'S'}" + "[0-9]" * 4))
    try:
        spec = {key.strip(): values for key, values in resfo.read(header)}
        steps = [
            values
            for file in (numbered if numbered and not unified.exists() else [unified])
            for key, values in resfo.read(file)
            if key.strip() == "PARAMS"
        ]
        names, units = _names(spec), _texts(spec["UNITS"])
        table = pd.DataFrame(
            np.array(steps, dtype=float).reshape(len(steps), len(names)), None, names
        )
        day, month, year = np.asarray(spec["STARTDAT"])[:3].tolist()
        days = table["TIME"] / (24 if units[names.index("TIME")] == "HOURS" else 1)
    except (OSError, ValueError, KeyError, resfo.ResfoParsingError) as error:
        raise InputError(f"The summary {path.stem} is missing or cut off ({error}).") from None
    if not steps:
        raise InputError(f"The summary {path.stem} has no time steps.")
    table = table.loc[:, ~table.columns.duplicated()].set_axis(pd.Index(days, name="days"))
    table.attrs = {
        "units": dict(zip(names, units, strict=True)),
        "start": pd.Timestamp(year, month, day),
    }
    return table


def _texts(values: Any) -> list[str]:
    return np.char.strip(np.asarray(values).astype(str)).tolist()


def _names(spec: dict[str, Any]) -> list[str]:
    wells = _texts(spec["NAMES"] if "NAMES" in spec else spec["WGNAMES"])
    nx, ny = spec["DIMENS"][1:3]
    names = []
    for k, keyword in enumerate(_texts(spec["KEYWORDS"])):
        parts, number = [keyword], int(spec["NUMS"][k]) if "NUMS" in spec else 0
        if keyword[:1] in "WGCS" and wells[k] not in NO_NAME:
            parts.append(wells[k])
        if number > 0 and keyword[:1] in "BC":
            cell = number - 1
            parts.append(f"{cell % nx + 1},{cell // nx % ny + 1},{cell // (nx * ny) + 1}")
        elif number > 0 and keyword[:1] in "RAS":
            parts.append(str(number))
        names.append(":".join(parts))
    return names
