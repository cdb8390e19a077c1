"""Sentences on what a history changes, and on how options compare."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stratauq.charts import Scale, likelihood, percent, plain, range_name, setting_text
from stratauq.forecast import Outlook, Sweep
from stratauq.report.document import Statement, counted, listing
from stratauq.report.reading import HIGH, LAST, LOW, Reading, unexplained

LEAST_HELD = 0.65  # of the trials; at 0.8, twenty independent ones fall below this one time in 30
LEAST_KEPT = 0.01  # of a history's narrowing: less reads as none
SMALL_DIFFERENCE = 0.1  # of the multiple that the output is written in, such as a million


def conflict(outlook: Outlook) -> Iterator[Statement]:
    """Data that the prior cannot explain."""
    history = outlook.history
    if history and unexplained(outlook):
        which = listing(history.unexplained, 4) or "the observations taken together"
        kept = f"only {history.trust:.0%}" if history.trust >= LEAST_KEPT else "none"
        yield Statement(
            "History",
            f"No run comes near {which}: the prior cannot explain these data. Check the data and "
            "their units, or widen the inputs' laws and add runs. Meanwhile the forecast keeps "
            f"{kept} of the narrowing that they would bring.",
            warns=True,
        )


def narrowing(reading: Reading) -> Iterator[Statement]:
    """The range before the history, and how the method fared on the runs themselves."""
    found = reading.found
    k = reading.key
    if found.prior is None or not reading.varies.any():
        return
    low, high = reading.amount(k, LOW, found.prior), reading.amount(k, HIGH, found.prior)
    text = f"Before the history, the range{reading.when(k)} was {low} to {high}."
    # The check is of histories that the prior can explain.
    check = None if unexplained(reading.outlook) else found.check
    if check:
        text += (
            f" Each of {counted(check.runs, 'run')} in turn played the truth: "
            f"{range_name(reading.reserves)} held it {percent(check.held)} of the time, where 80% "
            f"is right, and on average the history narrowed the range to {check.width:.0%} of the "
            "prior's."
        )
    yield Statement("History", text, warns=bool(check and check.held < LEAST_HELD))


def options(reading: Reading) -> Iterator[Statement]:
    """Each option against the first."""
    found = reading.found
    if not found.options:
        return
    first = setting_text(found.options[0].at)
    scale = difference_scale(reading)
    when = reading.when(LAST)
    for option in found.options[1:]:
        this = setting_text(option.at)
        gap = option.difference
        mean, low, high = gap.mean[LAST], gap.low[LAST], gap.high[LAST]
        if gap.told_apart[LAST]:
            size = scale.with_bar(abs(mean), *sorted((abs(low), abs(high))))
            text = (
                f"On average, {this} gives {size} {'more' if mean > 0 else 'less'} than "
                f"{first}{when}."
            )
        else:
            text = (
                f"The runs cannot tell {this} from {first}{when}: the mean difference is "
                f"{scale.with_bar(mean, low, high)}."
            )
        chance = likelihood(gap.chance_higher[LAST])
        yield Statement("Option", f"{text} Its chance of being higher is {chance}.")


def difference_scale(reading: Reading) -> Scale:
    """The output's own, unless the options differ by very much less."""
    ends = [[x.difference.low, x.difference.high] for x in reading.found.options]
    if np.abs(ends).max() < SMALL_DIFFERENCE * 10.0**reading.scale.power:
        return Scale.of(ends, reading.found.unit)
    return reading.scale


def sweeps(reading: Reading) -> Iterator[Statement]:
    """Where each decision gives the highest mean, and the lowest."""
    for sweep in reading.found.sweeps:
        subject = f"mean of {reading.found.name}{reading.when(LAST)}"
        if len(sweep.highest) == len(sweep.table):
            text = (
                f"The runs cannot tell which setting of {sweep.name} gives the highest {subject}."
            )
        else:
            high, low = _settings(sweep, sweep.highest), _settings(sweep, sweep.lowest)
            text = f"As far as the runs tell, the {subject} is highest {high}, and lowest {low}."
        yield Statement("Decision", text)


def _settings(sweep: Sweep, chosen: list[Any]) -> str:
    """Neighbouring settings as a range."""
    settings = sweep.table.index
    if settings.dtype.kind not in "fiu":
        return f"with {sweep.name} = {listing(chosen, last='or')}"
    at = np.flatnonzero(settings.isin(chosen))
    ranges = []
    for neighbours in np.split(at, np.flatnonzero(np.diff(at) > 1) + 1):
        first, last = (plain(x, 3) for x in settings[neighbours[[0, -1]]])
        ranges.append(first if first == last else f"{first} to {last}")
    where = "anywhere from" if " to " in ranges[0] else "at"
    return f"with {sweep.name} {where} {listing(ranges, last='or')}"
