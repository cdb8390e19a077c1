"""A question about many columns, as a study file to confirm."""

import json
from itertools import chain, count
from pathlib import Path

from stratauq.errors import AmbiguityError, Answer
from stratauq.formats import write_files

MOST_NAMES = 12  # more would make a command that nobody can check


def with_study_file(error: AmbiguityError, folder: str | Path) -> AmbiguityError:
    """The same question, with each long list of columns in a study file in ``folder``."""
    answers = []
    for meaning, keywords in error.answers:
        lists = {x: keywords[x] for x in ("use", "ignore") if x in keywords}
        if sum(map(len, lists.values())) > MOST_NAMES:
            path = _written(Path(folder), _study_text(meaning, lists))
            answers.append(Answer(f"{meaning}, check {path}, then", {"inputs": str(path)}))
        else:
            answers.append(Answer(meaning, keywords))
    return AmbiguityError(error.question, answers)


def _study_text(meaning: str, lists: dict[str, list[str]]) -> str:
    lines = [
        f"# {meaning}.",
        "# Columns under use are inputs, and those under ignore are not. Move any that is wrong.",
    ]
    for setting in ("use", "ignore"):
        quoted = (json.dumps(name, ensure_ascii=False) for name in lists.get(setting, []))
        lines += [f"{setting} = [", *(f"    {name}," for name in quoted), "]"]
    return "\n".join(lines) + "\n"


def _written(folder: Path, text: str) -> Path:
    """Never over a file that the user may have edited."""
    stems = chain(["columns"], (f"columns-{k}" for k in count(2)))
    paths = (folder / f"{stem}.toml" for stem in stems)
    path = next(x for x in paths if not x.exists() or x.read_bytes() == text.encode())
    write_files({path: text})
    return path
