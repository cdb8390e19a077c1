"""What qualifies an answer: limits, failed and suspect runs, unexplored laws, and a proxy."""

from collections.abc import Iterator

import numpy as np

from stratauq.charts import percent, plain
from stratauq.forecast import Outlook
from stratauq.report.document import Statement, counted, listing
from stratauq.report.reading import LAST, MID, Reading

ALL_BUT = 0.99  # of a law: within the runs' range, so that only gaps between them are left
PILED = 0.1  # a limit that holds this share of the forecast holds its low or its high case
AT_LIMIT = 1e-6  # of the limit's size


def skill(reading: Reading) -> Iterator[Statement]:
    """Where the fitted model adds nothing to the runs."""
    lacking = np.flatnonzero(reading.varies & ~reading.predicted)
    if reading.found.model is None or not lacking.size:
        return
    if reading.predicted.any():
        times = listing((reading.times[k] for k in lacking), 3)
        where = f"At {reading.as_time(times)}, the"
        rest = ", so the forecast there rests on the runs alone."
    else:
        where = "The"
        rest = ", so the forecast rests on the runs alone, and no input can be named as its cause."
    text = f"{where} fitted model has no predictive skill{rest}"
    yield Statement("Prediction", text, warns=not reading.predicted[reading.key])


def plateau(reading: Reading) -> Iterator[Statement]:
    """A value on which the runs pile up."""
    ensemble = reading.found.ensemble
    draws = ensemble.forecasts[LAST].draws
    for limit, side in zip(ensemble.fit.limits[:, LAST], ("below", "above"), strict=True):
        share = np.isclose(draws, limit, rtol=AT_LIMIT, atol=0).mean()
        if reading.varies[LAST] and share >= PILED:
            yield Statement(
                "Plateau",
                f"The runs pile up at {reading.exact(limit)}, so the forecast does not go {side} "
                f"it. About {share:.0%} of the outcomes lie on that limit{reading.when(LAST)}.",
            )


def failed_runs(reading: Reading) -> Iterator[Statement]:
    """Whom the forecast describes, and how far the failed runs could move it."""
    failures = reading.found.failures
    if failures is None or not failures.share:
        return
    stopped_early = int(reading.found.actual.iloc[:, LAST].isna().sum())
    count = len(failures.runs) - stopped_early
    text = f"{counted(count, 'run')} failed, and {'is' if count == 1 else 'are'} left out. "
    if pattern := failures.pattern:
        text += f"Failures follow {pattern.name}: they gather where {pattern}. "
    text += (
        f"The forecast describes the {percent(1 - failures.share)} of the input space in which "
        "runs succeed."
    )
    middles = [case.quantiles[reading.key, MID] for case in failures.worst_cases.values()]
    if np.isfinite(middles).all():
        low, high = (reading.roughly(x, reading.key) for x in middles)
        moved = reading.scale.with_unit(low if low == high else f"{low} or {high}")
        text += (
            f" If the failed runs were the lowest or the highest of all, P50"
            f"{reading.when(reading.key)} would be {moved}."
        )
    else:
        text += " So many failed that even P50 of all the runs could lie anywhere."
    yield Statement("Failed runs", text, warns=True)


def short_runs(reading: Reading) -> Iterator[Statement]:
    """Whom the later bands describe."""
    found = reading.found
    reached = found.reached
    sentences = []
    if reading.times and reached.min() < 1:
        first = int(np.flatnonzero(reached < 1)[0])
        least = int(np.flatnonzero(reached == reached.min())[-1])
        sentences.append(
            f"Not every run reaches every {reading.time_word}.{reading.when(first, 'From')} on, "
            f"the forecast of {found.name} describes the runs that reach it: "
            f"{percent(reached[least])} of them{reading.when(least)}."
        )
    if left := found.times_left_out:
        sentences.append(f"Too few runs reach {listing(left, 4)} for a forecast there.")
    if sentences:
        yield Statement("Short runs", " ".join(sentences), warns=True)


def suspects(reading: Reading) -> Iterator[Statement]:
    """Runs worth a second look."""
    if runs := reading.found.suspects:
        yield Statement(
            "Suspect runs",
            f"{reading.found.name} of {listing(runs)} is far from all that the other runs predict. "
            f"The forecast includes {'it' if len(runs) == 1 else 'them'}, so check for a fault.",
            warns=True,
        )


def proxy(reading: Reading) -> Iterator[Statement]:
    """What it was worth."""
    if (worth := reading.found.proxy) is None:
        return
    full = len(reading.found.actual)
    text = f"A cheap model was run on {counted(worth.runs, 'case')}"
    text += f", and failed on {worth.failed}. " if worth.failed else ". "
    if worth.used:
        text += (
            f"With this proxy, the {full} full runs give error bars that would otherwise take "
            f"about {plain(full * worth.gain, 2)}. It helps to predict "
            f"{percent(max(worth.explained, 0))} of the variance."
        )
    else:
        text += "This proxy does not narrow the error bars, so the forecast leaves it out."
    yield Statement("Proxy", text)


def unexplored(outlook: Outlook) -> Iterator[Statement]:
    """The parts of the inputs' laws that no run comes near."""
    sentences, partial, gapped = [], [], []
    for name, share in outlook.explored.items():
        if share == 0:
            sentences.append(f"{name} never varies in the runs, so its effect is unknown.")
        elif share < ALL_BUT:
            partial.append(f"{share:.0%} of the law of {name}")
        else:
            gapped.append(name)
    if partial:
        sentences.append(f"The runs explore only {listing(partial)}.")
    if gapped:
        sentences.append(f"The runs leave gaps in {listing(gapped)}, which may hide curvature.")
    if sentences:
        sentences.append("The error bars allow for what the runs cannot show. Add the next runs.")
        yield Statement("Unexplored", " ".join(sentences), warns=True)
