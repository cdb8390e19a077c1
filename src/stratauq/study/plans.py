"""A study file, checked, and the table of its runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from stratauq.ensembles import Schedule, Simulator
from stratauq.errors import InputError
from stratauq.formats import DESIGN, SAMPLE, SUGGESTED
from stratauq.study.designs import Designer, DesignFile, Point, without
from stratauq.study.laws import declared_laws
from stratauq.study.ledger import Ledger
from stratauq.study.sections import Section
from stratauq.study.simulators import read_proxy, read_simulator

TRIED_POINTS = 10  # at which the templates are filled in before anything is run


@dataclass(frozen=True)
class Plan:
    """What to run. ``points`` are those of the ``design_file`` if there is one, or else drawn.

    With a ``proxy``, drawn points are its population.
    """

    designer: Designer
    simulator: Simulator
    proxy: Simulator | None
    design_file: DesignFile | None
    points: list[Point]

    @classmethod
    def of(cls, study: Section) -> Plan:
        """Check all that can be checked before anything is run."""
        designer = Designer(study, *declared_laws(study))
        simulator = read_simulator(study, designer.laws)
        proxy = read_proxy(study, designer.laws)
        design_file = None
        if name := study.get("design", str, None):
            design_file = designer.read(study.folder / name)
            points = design_file.points
        elif proxy is None:
            points = designer.draw(designer.size(study))
        else:
            section = study.section("proxy")
            points = designer.draw(designer.size(section))
            full_runs = study.positive("runs", int)
            if full_runs > section.get("runs", int, full_runs):
                raise study.refusal("the proxy needs at least as many runs as the simulator.")
        _try_templates(simulator, points, study)
        if proxy is not None:
            _try_templates(proxy, points, study)
        return cls(designer, simulator, proxy, design_file, points)

    def run_without_proxy(self, out: Path, schedule: Schedule) -> pd.DataFrame:
        """Do the runs that ``out`` lacks, and give the table of all."""
        ledger = Ledger.read(out)
        if self.design_file is None:
            points = self.points
            ledger.record_drawn((x.key for x in points), self.designer)
        else:
            earlier = ledger.recall(self.simulator.attempted(out), self.designer)
            given = ledger.admit(self.design_file, earlier, schedule.tell)
            # A point that was drawn stays fair, whatever the file says of it.
            drawn = {x.key for x in earlier if x.fair and x.key in ledger.drawn}
            given = [replace(x, fair=True) if x.key in drawn else x for x in given]
            points = without(earlier, given) + given
        ledger.write(out)
        results = self.simulator.run([x.inputs for x in points], out, schedule)
        return self.table(points, [SAMPLE if x.fair else SUGGESTED for x in points], results)

    def table(self, points: list[Point], marks: list[str], results: pd.DataFrame) -> pd.DataFrame:
        """The inputs, their ``marks``, the results, and last a design file's other columns."""
        inputs = pd.DataFrame([x.inputs for x in points], columns=list(self.designer.laws))
        if set(marks) != {SAMPLE}:
            inputs[DESIGN] = marks
        others = pd.DataFrame([x.columns for x in points], inputs.index)
        table = pd.concat([inputs, results, others], axis=1)
        return table.loc[:, ~table.columns.duplicated()]


def _try_templates(simulator: Simulator, points: Sequence[Point], study: Section) -> None:
    """Refuse arithmetic that works at none of the first points. At some, it fails just those."""
    trouble = None
    for point in points[:TRIED_POINTS]:
        try:
            simulator.watch.setup.filled(point.inputs)
        except InputError as error:
            trouble = error
        else:
            return
    if trouble is not None:
        raise study.refusal(f"in a template, {trouble}")
