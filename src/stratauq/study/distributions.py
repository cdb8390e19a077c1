"""One entry of a study file's [inputs] as a law, in the user's own units."""

import glob
import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from natsort import natsorted
from scipy import stats

from stratauq.errors import InputError, suggestion
from stratauq.inputs import Categorical, Law
from stratauq.study.sections import Section

LEAST_KEPT = 1e-3  # of a normal law, between min and max; less is taken for a mistake in units


def read_law(entry: Section) -> Law:
    """The law that one entry declares."""
    entry.get("decision", bool, False)  # only to check it
    if "files" in entry.values:
        return Categorical(read_paths(entry))
    if "levels" in entry.values:
        return _levels(entry)
    name = entry.get("law", str, "constant" if "value" in entry.values else "")
    build = LAWS.get(name.lower().replace("-", ""))
    if build is None:
        problem = f"there is no law {name!r}." if name else 'give levels, or law = "...".'
        raise entry.refusal(f"{problem} {suggestion(name, LAWS)}")
    try:
        return build(entry)
    except OverflowError:
        raise entry.refusal("its numbers are too far apart. Check their units.") from None


def _allow(entry: Section, *keys: str) -> None:
    entry.allow(("law", *keys, "unit", "decision"))


def read_paths(entry: Section) -> list[str]:
    """The files that an entry's patterns match, as the study's folder sees them."""
    entry.allow(("files", "decision"))
    patterns = entry.texts("files")
    if not patterns:
        raise entry.refusal('give files as a pattern, such as "perm/*.inc".')
    paths: set[str] = set()
    for pattern in patterns:
        matches = glob.glob(pattern, root_dir=entry.folder, recursive=True)  # noqa: PTH207
        # A name with brackets matches nothing as a pattern, but may be a file.
        found = [x for x in matches or [pattern] if (entry.folder / x).is_file()]
        if not found:
            raise entry.refusal(f"no file matches {pattern!r} from {entry.folder}.")
        paths |= {Path(x).as_posix() for x in found}
    return natsorted(paths)


def _levels(entry: Section) -> Categorical:
    _allow(entry, "levels")
    if entry.get("law", str, "categorical").lower() not in ("categorical", "discrete"):
        raise entry.refusal("give either levels or a law, not both.")
    levels = entry.values["levels"]
    if isinstance(levels, dict):
        if any(isinstance(weight, dict) for weight in levels.values()):
            raise entry.refusal('a level with a dot needs quotes, as in { "0.5" = 0.3 }.')
        weights = [Section(levels, entry.place).get(level, float) for level in levels]
        levels = dict(zip(_numbers_if_all(list(levels)), weights, strict=True))
    elif not isinstance(levels, list) or not all(type(x) in (str, int, float) for x in levels):
        raise entry.refusal('give levels as ["a", "b"], or with probabilities as { a = 0.3, ... }.')
    try:
        return Categorical(levels)
    except InputError as error:
        raise entry.refusal(str(error)) from None


def _numbers_if_all(keys: list[str]) -> list[Any]:
    """TOML's keys are always text, but a table of runs holds the levels 1, 2, 3 as numbers."""
    try:
        numbers = [int(key) if key.lstrip("-").isdigit() else float(key) for key in keys]
    except ValueError:
        return keys
    is_code = any(key[:1] == "0" and key[1:2].isdigit() for key in keys)  # such as 007
    distinct = len(set(filter(math.isfinite, numbers))) == len(keys)
    return numbers if distinct and not is_code else keys


def _constant(entry: Section) -> Categorical:
    _allow(entry, "value")
    value = entry.values.get("value")
    return Categorical([value if type(value) in (str, int) else entry.get("value", float)])


def _range(entry: Section, positive: bool = False) -> tuple[float, float]:
    """min and max, which must both be given."""
    read = entry.positive if positive else entry.get
    low, high = read("min", float), read("max", float)
    if low >= high:
        raise entry.refusal('min must be below max. For a single value, use law = "constant".')
    return low, high


def _scaled(entry: Section, key: str, log: bool) -> float:
    return math.log(entry.positive(key, float)) if log else entry.get(key, float)


def _quantiles(entry: Section) -> dict[str, float]:
    """The probability of each key such as q10, the smaller first. There are two, or none."""
    keys = sorted(key for key in entry.values if re.fullmatch(r"[qpP]\d+(_\d+)?", key))
    if not keys:
        return {}
    if any(isinstance(entry.values[key], dict) for key in keys):
        raise entry.refusal("a key cannot hold a dot. Write q2_5 for the 2.5% quantile.")
    if not all(key.startswith("q") for key in keys):
        raise entry.refusal(
            "P10 is the low value to some and the high one to others. Write q10 and q90 for the "
            "10% and 90% quantiles, with q10 the smaller."
        )
    if unclear := [key for key in keys if re.match(r"q\d{3}", key)]:
        raise entry.refusal(
            f"{unclear[0]} could be read in two ways. Give the percentage, with _ for a decimal "
            "point: q25 is 25%, and q2_5 and q97_5 are 2.5% and 97.5%."
        )
    shares = sorted((float(key[1:].replace("_", ".")) / 100, key) for key in keys)
    if len(keys) != 2 or not 0 < shares[0][0] < shares[1][0] < 1:
        raise entry.refusal("give exactly two quantiles, from q1 to q99, such as q10 and q90.")
    return {key: share for share, key in shares}


def _through(
    entry: Section, quantiles: Mapping[str, float], standard: Law, log: bool
) -> tuple[float, float]:
    """The shift and the scale of ``standard`` that meet the entry's two ``quantiles``."""
    low_key, high_key = quantiles
    low, high = _scaled(entry, low_key, log), _scaled(entry, high_key, log)
    if low >= high:
        raise entry.refusal(f"{low_key} must be below {high_key}: swap them.")
    first, second = standard.ppf(list(quantiles.values()))
    scale = (high - low) / (second - first)
    return low - scale * first, scale


def _uniform(entry: Section) -> Law:
    if quantiles := _quantiles(entry):
        _allow(entry, *quantiles)
        return stats.uniform(*_through(entry, quantiles, stats.uniform, log=False))
    _allow(entry, "min", "max")
    low, high = _range(entry)
    return stats.uniform(low, _width(low, high))


def _loguniform(entry: Section) -> Law:
    if quantiles := _quantiles(entry):
        _allow(entry, *quantiles)
        low, width = _through(entry, quantiles, stats.uniform, log=True)
        return stats.loguniform(math.exp(low), math.exp(low + width))
    _allow(entry, "min", "max")
    return stats.loguniform(*_range(entry, positive=True))


def _width(low: float, high: float) -> float:
    """high - low, rounded up where needed so that the law's support holds ``high`` itself."""
    width = high - low
    return width if low + width >= high else math.nextafter(width, math.inf)


def _triangular(entry: Section) -> Law:
    _allow(entry, "min", "mode", "max")
    low, high = _range(entry)
    mode = entry.get("mode", float)
    if not low <= mode <= high:
        raise entry.refusal(f"mode must lie from min to max, got {mode:g}.")
    return stats.triang((mode - low) / (high - low), low, _width(low, high))


def _normal(entry: Section) -> Law:
    """A normal law, which may be cut off at min and max."""
    if quantiles := _quantiles(entry):
        _allow(entry, *quantiles, "min", "max")
        mean, sd = _through(entry, quantiles, stats.norm, log=False)
    else:
        _allow(entry, "mean", "sd", "q10", "q90", "min", "max")
        mean, sd = entry.get("mean", float), entry.positive("sd", float)
    low, high = ((limit - mean) / sd for limit in entry.limits())
    if math.isinf(low) and math.isinf(high):
        return stats.norm(mean, sd)
    if stats.norm.cdf(high) - stats.norm.cdf(low) < LEAST_KEPT:
        raise entry.refusal("min and max cut off nearly all of the law. Check their units.")
    return stats.truncnorm(low, high, mean, sd)


def _lognormal(entry: Section) -> Law:
    keys = entry.values.keys()
    if keys & {"min", "max"}:
        raise entry.refusal('a lognormal law takes no min or max. Use law = "loguniform".')
    if quantiles := _quantiles(entry):
        _allow(entry, *quantiles)
        log_mean, log_sd = _through(entry, quantiles, stats.norm, log=True)
    elif keys & {"log_mean", "log_sd"}:
        if keys & {"mean", "sd"}:
            raise entry.refusal("give mean and sd, or log_mean and log_sd, but not a mixture.")
        _allow(entry, "log_mean", "log_sd")
        log_mean, log_sd = entry.get("log_mean", float), entry.positive("log_sd", float)
    else:  # the mean and sd of the input itself
        _allow(entry, "mean", "sd", "q10", "q90", "log_mean", "log_sd")
        log_of_mean = _scaled(entry, "mean", log=True)
        variation = entry.positive("sd", float) / math.exp(log_of_mean)
        log_sd = math.sqrt(math.log1p(variation**2))
        log_mean = log_of_mean - log_sd**2 / 2
    return stats.lognorm(log_sd, scale=math.exp(log_mean))


LAWS: Mapping[str, Callable[[Section], Law]] = {
    "uniform": _uniform,
    "loguniform": _loguniform,
    "normal": _normal,
    "lognormal": _lognormal,
    "triangular": _triangular,
    "constant": _constant,
}
