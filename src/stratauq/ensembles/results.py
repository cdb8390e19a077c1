"""Read the outputs of one run from its folder."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stratauq.ensembles.dispatch import Row
from stratauq.ensembles.formulas import derive
from stratauq.ensembles.histories import History, Moment
from stratauq.ensembles.outputs import Curve, Output, Value, pick, reaches
from stratauq.ensembles.store import digest
from stratauq.ensembles.tabulation import Steps, is_steps
from stratauq.errors import ColumnError, InputError
from stratauq.formats import is_summary

ANY = "any"
RULES = 2  # raised whenever the same files would be read differently, so that they are read again


@dataclass(frozen=True)
class Reader:
    """Reads one folder.

    Attributes
    ----------
    outputs
        If none of them is a vector, everything in a file other than a summary is an output too.
    end
        The moment that whole results reach; ``"any"``; or None for as far as the longest run.
    lenient
        Whether to pass over the outputs that the results lack, as a proxy's may.
    """

    file: str
    outputs: dict[str, Output]
    end: Moment | str | None
    lenient: bool = False

    @property
    def version(self) -> str:
        """Stands for all that decides what is read from a folder.

        Runs are stored under it, so renaming a field here or in ``Output`` would lose those whose
        folders are gone.
        """
        return digest(f"{RULES} {self!r}")

    @property
    def first_version(self) -> str:
        """The ``version`` under which the first release stored the same outputs."""
        outputs = ", ".join(
            f"{name!r}: Output(vector={x.vector!r}, at={x.at!r}, reduce={x.reduce or 'last'!r}, "
            f"initial={x.initial!r})"
            for name, x in self.outputs.items()
        )
        return digest(f"Reader(file={self.file!r}, outputs={{{outputs}}}, end={self.end!r})")

    def find(self, folder: Path) -> list[Path]:
        """The files of results in ``folder``. A summary's extension may be in either case."""
        if (folder / self.file).exists():
            return [folder / self.file]
        pattern = self.file
        if is_summary(pattern):
            stem, _, suffix = pattern.rpartition(".")
            pattern = f"{stem}." + "".join(f"[{x.upper()}{x.lower()}]" for x in suffix)
        return sorted(folder.glob(pattern))

    def __call__(self, folder: Path, point: Row) -> dict[str, Any]:
        """What the store keeps of a run.

        That is its ``run_outputs``; the ``run_days`` that it reached, if they matter; and
        ``run_is_history``, which is false for a lone row.
        """
        found = self.find(folder)
        if len(found) != 1:
            raise InputError(f"The folder has {len(found) or 'no'} files called {self.file}.")
        vectors = [x.vector for x in self.outputs.values() if x.formula is None]
        history = History.read(found[0], vectors)
        self._require_end(history)
        values = {} if vectors or history.is_summary else _everything(history)
        values |= self._declared(history, point)
        if not any(map(_is_result, values.values())):
            raise InputError(f"{found[0].name} holds no finite number.")
        has_reductions = any(x.at is None for x in self.outputs.values())
        length_matters = history.is_summary or (history.timed and has_reductions)
        return {
            "run_outputs": values,
            "run_days": float(history.table.index[-1]) if length_matters else None,
            "run_is_history": history.is_summary or len(history.table) > 1,
        }

    def _require_end(self, history: History) -> None:
        has_times = history.timed or len(history.table) > 1
        if not has_times or self.end is None or isinstance(self.end, str):
            return
        last = history.table.index[-1]
        if not reaches(last, history.day(self.end)):
            raise InputError(f"The results stop early, at day {last:g}, before {self.end}.")

    def _declared(self, history: History, point: Row) -> dict[str, Any]:
        """The columns of the declared outputs, each followed by its unit."""
        values = self._values(history, point)
        columns: dict[str, Any] = {}
        for name, output in self.outputs.items():
            if name not in values:
                continue
            columns |= _columns(name, values[name], history)
            unit_in_file = history.units.get(output.vector) if output.formula is None else None
            if unit := output.unit or unit_in_file:
                columns[f"{name}_unit"] = unit
        return columns

    def _values(self, history: History, point: Row) -> dict[str, Value]:
        values: dict[str, Value] = {}
        errors = []
        open_ended = self.end == ANY
        vectors_first = sorted(self.outputs.items(), key=lambda x: x[1].formula is not None)
        for name, output in vectors_first:
            try:
                if output.formula is None:
                    values[name] = pick(output, history, open_ended)
                else:
                    values[name] = derive(output, point | values, history, open_ended)
            except ColumnError as error:
                errors.append(error)
        if errors and not (self.lenient and values):
            raise errors[0]
        return values


def _everything(history: History) -> dict[str, Any]:
    """A lone row with its units, or every column of a history as name@time."""
    table = history.table
    if len(table) == 1:
        units = {f"{name}_unit": unit for name, unit in history.units.items()}
        return table.to_dict("records")[0] | units
    times = table.iloc[:, 0].tolist()
    return {
        f"{name}@{time}": value
        for name in table.columns[1:]
        for time, value in zip(times, table[name].tolist(), strict=True)
    }


def _columns(name: str, value: Value, history: History) -> dict[str, Any]:
    if not isinstance(value, Curve):
        return {name: value}
    if value.labels is not None:
        return value.columns(name)
    steps = Steps(
        days=value.series.index.tolist(),
        values=value.series.tolist(),
        held=value.held,
        start=None if history.start is None else history.start.isoformat(),
    )
    return {name: steps}


def _is_result(value: Any) -> bool:
    return is_steps(value) or (isinstance(value, int | float) and math.isfinite(value))
