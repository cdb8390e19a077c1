"""The answer for one output in sentences: what to expect, how sure that is, and what matters."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from stratauq.charts import percent, setting_text, typed, whole_share
from stratauq.forecast import Exceedance
from stratauq.report.document import Statement, counted, listing
from stratauq.report.reading import HIGH, LAST, LOW, MID, Reading, unexplained

MEANINGS = {
    "good": "P10, P50 and P90 are each known to within a tenth of the range",
    "fair": "P10, P50 and P90 are each known to within a quarter of the range",
    "weak": "the runs leave P10, P50 or P90 uncertain by over a quarter of the range",
    "constant": "every run gives the same value",
}
DOUBTFUL = "the prior cannot explain the history"
MOST_SPELLS = 4  # of one grade each; more are counted, not listed
PASSING = 0.1  # of the times: a shorter lead is not worth a sentence
RARE = 0.001  # a chance nearer than this to 0 or 1 is given as a bound


def answer(reading: Reading) -> str:
    """The forecast at the last time, and at the widest if that says more."""
    subject = _conditions(reading) + reading.found.name + reading.when(LAST)
    low_name, _, high_name = reading.names
    low, mid, high = (reading.amount(LAST, which) for which in (LOW, MID, HIGH))
    if not reading.varies[LAST]:
        text = f"{subject} is {mid} in every run."
    elif not np.ptp(reading.found.figures.quantiles[LAST]):
        text = f"{subject} is {mid} in the low, the mid and the high case alike."
    else:
        text = (
            f"{subject} is forecast to be {mid} (P50), with an 80% chance of lying "
            f"between {low} ({low_name}) and {high} ({high_name})."
        )
    k = reading.key
    if k < len(reading.times) - 1:
        text += (
            f" Its range is widest{reading.when(k)}: from {reading.amount(k, LOW)} ({low_name}) "
            f"to {reading.amount(k, HIGH)} ({high_name})."
        )
    return text


def _conditions(reading: Reading) -> str:
    """Such as ``Given the history and with rate = 50, ``, to open a sentence."""
    outlook = reading.outlook
    settings = setting_text(outlook.settings)
    if not outlook.history:
        return f"With {settings}, " if settings else ""
    history = "Discounting the history" if unexplained(outlook) else "Given the history"
    return f"{history} and with {settings}, " if settings else f"{history}, "


def chance(passing: Exceedance) -> str:
    """A probability with its error bar. One that no run bears out is only bounded."""
    if passing.probability < RARE:
        return f"at most {max(passing.high, RARE):.1%}"
    if passing.probability > 1 - RARE:
        return f"at least {min(passing.low, 1 - RARE):.1%}"
    return percent(passing.probability) + _bar(percent(passing.low), percent(passing.high))


def threshold(reading: Reading) -> Iterator[Statement]:
    """The chance of passing it."""
    if passing := reading.found.figures.exceedance:
        ever = f" at any {reading.time_word}" if reading.times else ""
        # Runs at other settings, or with other histories, say nothing of this chance.
        comparable = not (reading.outlook.history or reading.outlook.settings)
        count = f" It is passed in {passing.count} of {passing.runs} runs." if comparable else ""
        yield Statement(
            "Threshold",
            f"The chance of passing {typed(passing.threshold, reading.found.unit)}{ever} is "
            f"{chance(passing)}.{count}",
        )


def trust(reading: Reading) -> Iterator[Statement]:
    """The grade where the answer is given, and at the other times."""
    k = reading.key
    grades = reading.grades
    doubted = unexplained(reading.outlook) and reading.varies[k]
    meaning = DOUBTFUL if doubted else MEANINGS[grades[k]]
    spells = [
        (grade, list(times)) for grade, times in groupby(range(len(grades)), lambda j: grades[j])
    ]
    where = reading.when(k)
    if reading.times and len(spells) == 1:
        where = f" at every {reading.time_word}"
    text = f"{grades[k].capitalize()}{where}: {meaning}."
    if len(spells) > MOST_SPELLS:
        counts = listing(f"{grade} at {n}" for grade, n in Counter(grades).most_common())
        text += f" Of its {counted(len(grades), reading.time_word)}, it is {counts}."
    elif len(spells) > 1:
        text += f" It is {listing(grade + _spell(reading, times) for grade, times in spells)}."
    yield Statement("Trust", text, warns=grades[k] == "weak")


def enough_runs(reading: Reading) -> Iterator[Statement]:
    """How well the three cases are known, and what twice the runs would give."""
    known = reading.found.precision
    if known is None or not known.now.any() or unexplained(reading.outlook):
        return

    def reaches(values: NDArray) -> str:
        return reading.scale.with_unit(listing(f"±{reading.scale.exact(x, 2)}" for x in values))

    when = reading.when(reading.found.times.index(known.time)) if reading.found.times else ""
    yield Statement(
        "Enough runs?",
        f"With {counted(known.runs, 'run')}, {listing(reading.names)}{when} are known to "
        f"{reaches(known.now)}; twice as many would give about {reaches(known.doubled)}.",
    )


def leading_input(reading: Reading) -> Iterator[Statement]:
    """The input that matters most, any that the runs cannot rank below it, and who leads when."""
    if reading.shares is None:
        return
    whole = whole_share(reading.shares)
    shares = reading.shares[whole]
    leader = str(shares.index[0])
    top = reading.shares.iloc[0]
    low, high = top.get(f"{whole}_low", top[whole]), top.get(f"{whole}_high", top[whole])
    is_field = reading.outlook.roles.get(leader) == "field"
    if reading.outlook.history:
        subject = "Before the history, " + (f"the realization ({leader})" if is_field else leader)
    else:
        subject = f"The realization ({leader})" if is_field else leader
    text = (
        f"{subject} matters most: it accounts for {top[whole]:.0%} of the variance"
        f"{reading.when(reading.explained_at)}{_bar(f'{low:.0%}', f'{high:.0%}')}."
    )
    rivals = [name for name, share in shares.iloc[1:].items() if share >= low]
    if rivals:
        text += f" The runs cannot rank it above {listing(rivals, 4, 'or')}."
    yield Statement("Main cause", text + _other_lead(reading, leader), inputs=[leader])


def _other_lead(reading: Reading, leader: str) -> str:
    """A sentence on the input that most often leads in its place, if that is often enough."""
    if reading.shares_by_time is None:
        return ""
    leaders = reading.shares_by_time.reset_index(drop=True).dropna(how="all").idxmax(axis=1)
    others = leaders[leaders != leader]
    if len(others) <= PASSING * len(leaders):
        return ""
    other = others.mode()[0]
    times = others.index[others == other].tolist()
    if times[-1] - times[0] < len(times):  # with no break
        return f" {other} leads{_spell(reading, times)}."
    return f" {other} leads at {counted(len(times), reading.time_word)}."


def _bar(low: str, high: str) -> str:
    return "" if low == high else f" (error bar {low} to {high})"


def _spell(reading: Reading, times: list[int]) -> str:
    """Such as `` from 2026 to 2030``, for the numbers of neighbouring times."""
    if len(times) == 1:
        return reading.when(times[0])
    return f"{reading.when(times[0], 'from')} to {reading.times[times[-1]]}"
