"""A study with a proxy, which runs a whole population; the full runs are chosen among those."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from stratauq.ensembles import LOG, Schedule, Simulator, choose, occupied
from stratauq.errors import RunError
from stratauq.formats import CHOSEN, ERROR, FAILED, FOLDER, PROXY_ONLY, SAMPLE, STATUS, SUGGESTED
from stratauq.study.designs import DesignFile, Point, keys_of, without
from stratauq.study.ledger import Ledger
from stratauq.study.plans import Plan
from stratauq.study.sections import REQUIRED

PROXY = "proxy"  # its folder, and the prefix of its columns


@dataclass(frozen=True)
class ProxyStudy:
    """One command's work on the folder ``out``."""

    plan: Plan
    proxy: Simulator
    out: Path
    schedule: Schedule

    def run(self) -> pd.DataFrame:
        """Do the runs that are missing. The table has the full runs, then the other members."""
        plan = self.plan
        ledger = Ledger.read(self.out)
        earlier = ledger.recall(plan.simulator.attempted(self.out), plan.designer)
        asked: list[Point] = []  # get a full run in any case
        with occupied(self.out / PROXY):
            if plan.design_file is None:
                population = plan.points
                ledger.record_drawn((x.key for x in population), plan.designer)
            else:
                population, asked = self._population(plan.design_file, earlier, ledger)
            ledger.write(self.out)
            everyone = population + without(asked, population)
            values, endings = self._run_proxy(everyone)

        chosen = self._choose(population, values[: len(population)], earlier + asked, ledger)
        ledger.write(self.out)
        row_of = _first_positions(everyone)
        full = [population[k] for k in chosen]
        suggested = without(asked, full)
        results = plan.simulator.run([x.inputs for x in full + suggested], self.out, self.schedule)

        rest = sorted(set(range(len(population))) - set(chosen))
        rows = chosen + [row_of[x.key] for x in suggested] + rest
        return plan.table(
            full + suggested + [population[k] for k in rest],
            [CHOSEN] * len(full) + [SUGGESTED] * len(suggested) + [SAMPLE] * len(rest),
            _side_by_side(results, endings.loc[rest], values.loc[rows]),
        )

    def _population(
        self, design: DesignFile, earlier: list[Point], ledger: Ledger
    ) -> tuple[list[Point], list[Point]]:
        """With a design file: the population, and the points that get a full run in any case.

        If the population is drawn, the file's points are further full runs. Otherwise its fair
        points are the population, as when it lists an ensemble that was made elsewhere.
        """
        designer = self.plan.designer
        section = designer.study.section("proxy")
        drawn: list[Point] = []
        if "runs" in section.values or (designer.sets and ledger.drawn):
            drawn = designer.draw(designer.size(section))
            ledger.record_drawn((x.key for x in drawn), designer)
        proxied = ledger.recall(self.proxy.attempted(self.out / PROXY), designer)
        known = drawn + without(proxied, drawn)
        unfair_before = ledger.unfair
        given = ledger.admit(design, known, self.schedule.tell)
        is_drawn = any(x.key in ledger.drawn for x in known)
        if is_drawn and not design.states_fairness:
            # They may be members of the population, but were not picked from it by chance.
            picked = keys_of(without(given, earlier)) | unfair_before
            given = [replace(x, fair=False) if x.key in picked else x for x in given]
            ledger.record_given(given)
        fair = [x for x in given if x.fair]
        population = without([x for x in known if x.fair], fair) + fair
        if not population:
            raise section.refusal(
                "give runs, the size of the population, or a design of fair draws."
            )
        return population, without(earlier, given) + [x for x in given if is_drawn or not x.fair]

    def _choose(
        self, population: list[Point], values: pd.DataFrame, others: list[Point], ledger: Ledger
    ) -> list[int]:
        """The positions of the members that get a full run, which the ``ledger`` then holds.

        Earlier choices stand, and so do the fair members among the ``others`` with a full run,
        such as those that were run before there was a proxy.
        """
        designer, version = self.plan.designer, self.plan.simulator.version
        before = ledger.chosen.get(version, [])
        unfair = ledger.unfair
        fair = [x.key for x in others if x.fair and x.key not in unfair]
        position = _first_positions(population)
        kept = [position[key] for key in dict.fromkeys(before + fair) if key in position]
        count = designer.study.positive("runs", int, len(kept) if kept else REQUIRED)
        if self.plan.design_file is not None:
            count = max(count, len(kept))
        chosen = choose(values, count, kept, np.random.default_rng([designer.seed, len(kept)]))
        ledger.chosen[version] = list(dict.fromkeys(before + [population[k].key for k in chosen]))
        return chosen

    def _run_proxy(self, points: list[Point]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The proxy's numbers; and the error and the folder of each of its runs."""
        tell = self.schedule.tell
        table = self.proxy.run([x.inputs for x in points], self.out / PROXY, self.schedule)
        table[FOLDER] = f"{PROXY}/" + table[FOLDER]
        failed = table[table[STATUS] == FAILED]
        if len(failed):
            cause = f"In {failed[FOLDER].iloc[0]}: {failed[ERROR].iloc[0]}"
            if len(failed) == len(table):
                raise RunError(f"Every run of the proxy failed, so no full run was made. {cause}")
            tell(f"The proxy failed in {len(failed)} of {len(table)} runs. {cause}")
        log = self.out / table[FOLDER].drop(failed.index).iloc[0] / LOG
        if self.proxy.engine and log.exists():  # our engine logs what it leaves out of the deck
            left_out = log.read_text("utf-8").strip()
            if left_out:
                tell(left_out)
        values = table.drop(columns=[STATUS, ERROR, FOLDER, *points[0].inputs], errors="ignore")
        values = values.select_dtypes("number")
        names = {column.split("@")[0] for column in values}
        if lacking := [name for name in self.proxy.reader.outputs if name not in names]:
            tell(f"The proxy's results do not give {', '.join(lacking)}.")
        return values, table[[ERROR, FOLDER]]


def _first_positions(points: list[Point]) -> dict[str, int]:
    positions: dict[str, int] = {}
    for position, point in enumerate(points):
        positions.setdefault(point.key, position)
    return positions


def _side_by_side(full: pd.DataFrame, alone: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """The ``full`` runs and those of the proxy ``alone``, beside the proxy's ``values`` of both."""
    table = full
    if len(alone):
        table = pd.concat([full, alone.assign(**{STATUS: PROXY_ONLY})], ignore_index=True)
    values = values.add_prefix(f"{PROXY}:").reset_index(drop=True)
    return pd.concat([table.drop(columns=[ERROR, FOLDER]), values, table[[ERROR, FOLDER]]], axis=1)
