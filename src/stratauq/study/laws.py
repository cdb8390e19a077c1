"""The [inputs] and [[correlations]] of a study file."""

from collections.abc import Mapping
from pathlib import Path

from stratauq.errors import InputError, suggestion
from stratauq.inputs import Categorical, Law, Space
from stratauq.study.distributions import read_law, read_paths
from stratauq.study.sections import ANALYSIS, Section, read_study

type Correlations = dict[tuple[str, str], float]

RUNS_PER_LEVEL = 2  # with fewer for each file of a set, its effect cannot be told from the rest


def read_inputs(path: str | Path) -> tuple[dict[str, Law], Correlations]:
    """Read the laws that a study file declares.

    Returns
    -------
    laws
        Each input's law, in the file's order. A constant is a ``Categorical`` of one level.
        So is a small set of files, of its paths; a large one names realizations, and has no law.
    correlations
        For each declared pair, in the order of ``laws``, the correlation of the two inputs'
        normal scores (a Gaussian copula).
    """
    study = read_study(path)
    only_analyses = study.values.keys() & {*ANALYSIS, "outputs"} and not study.values.get("inputs")
    if only_analyses:
        return {}, {}
    laws, correlations = declared_laws(study)
    for name in realization_sets(study):
        del laws[name]
    return laws, correlations


def declared_laws(study: Section) -> tuple[dict[str, Law], Correlations]:
    """The law of every input, sets of files included, and their correlations."""
    entries = study.inputs()
    if not entries:
        raise study.refusal(
            'no inputs. Add [inputs], then lines like k = { law = "uniform", min = 1, max = 2 }.'
        )
    laws = {name: read_law(entry) for name, entry in entries.items()}
    return laws, _correlations(study, laws)


def file_sets(study: Section) -> dict[str, list[str]]:
    """The paths of each input that is a set of files, as the study's folder sees them."""
    return {name: read_paths(x) for name, x in study.inputs().items() if "files" in x.values}


def realization_sets(study: Section) -> list[str]:
    """The sets with too many files to learn each one's effect, largest first."""
    sizes = {name: len(paths) for name, paths in file_sets(study).items()}
    runs = study.positive("runs", int, 0)
    return sorted((x for x in sizes if RUNS_PER_LEVEL * sizes[x] > runs), key=lambda x: -sizes[x])


def is_constant(law: Law) -> bool:
    """Whether ``law`` has a single value."""
    return isinstance(law, Categorical) and len(law.levels) == 1


def _correlations(study: Section, laws: Mapping[str, Law]) -> Correlations:
    names = list(laws)
    found: Correlations = {}
    for number, values in enumerate(study.get("correlations", list, []), start=1):
        entry = Section(values, f"{study.place}, correlation {number}")
        if not isinstance(values, dict):
            raise entry.refusal('write [[correlations]], then inputs = ["a", "b"] and value = 0.8.')
        entry.allow(("inputs", "value"))
        pair = entry.texts("inputs")
        value = entry.get("value", float)
        for name in pair:
            if name not in laws:
                raise entry.refusal(f"there is no input {name!r}. {suggestion(name, names)}")
            if isinstance(laws[name], Categorical):
                raise entry.refusal(f"{name!r} is not continuous, so it has no correlation.")
        if len(pair) != 2 or pair[0] == pair[1]:
            raise entry.refusal('name two different inputs, as in inputs = ["a", "b"].')
        first, second = sorted(pair, key=names.index)
        if (first, second) in found:
            raise entry.refusal(f"{first} and {second} are already paired. Keep one of the two.")
        if not -1 < value < 1:
            raise entry.refusal(
                f"value must be between -1 and 1, got {value:g}. For a copy, use one input twice."
            )
        found[first, second] = value
    try:
        Space.of(laws, found)
    except InputError as error:
        raise study.refusal(str(error)) from None
    return found
