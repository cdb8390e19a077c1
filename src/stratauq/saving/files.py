"""A model's file: its format's name and version, and the model."""

import json
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from stratauq.errors import InputError
from stratauq.formats import checked_file, write_files
from stratauq.saving.migration import from_format_1
from stratauq.saving.records import MODELS, built
from stratauq.saving.values import from_plain, to_plain

FORMAT, FORMAT_VERSION = "stratauq model", 2
MAX_MEGABYTES = 4000
BUILDERS = {1: lambda record: built(from_format_1(record)), 2: built}


def save(model: Any, path: str | Path) -> None:
    """Write a fitted estimator, or a dict of them, to a JSON file."""
    write_files({Path(path): model_text(model)})


def model_text(model: Any) -> str:
    """What ``save`` writes."""
    for each in model.values() if isinstance(model, dict) else [model]:
        if type(each) not in MODELS.values():
            raise InputError(f"Only stratauq's models can be saved, not a {type(each).__name__}.")
        if isinstance(each, BaseEstimator) and not any(x.endswith("_") for x in vars(each)):
            raise InputError(f"This {type(each).__name__} is not fitted. Call fit first.")
    document = {"format": FORMAT, "format_version": FORMAT_VERSION, "model": to_plain(model)}
    return json.dumps(document, allow_nan=False, separators=(",", ":"))


def load(path: str | Path) -> Any:
    """Read what ``save`` or ``stratauq analyze`` wrote, in this release or an earlier one."""
    content = checked_file(path, MAX_MEGABYTES).read_bytes()
    try:
        document = json.loads(content)
        if document["format"] != FORMAT:
            raise KeyError("format")
        if (version := document["format_version"]) <= FORMAT_VERSION:
            return from_plain(document["model"], BUILDERS[version])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a complete stratauq model ({type(error).__name__}: {error}). It may be "
            "cut off: copy it again, or fit and save the model again."
        ) from None
    raise InputError(f"{path} is in the newer format {version}. Upgrade stratauq to read it.")
