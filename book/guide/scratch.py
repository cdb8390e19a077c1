"""Imported by the guide's notebooks, so that their commands run in a copy of the checkout."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from IPython.core.magic import register_cell_magic

from stratauq.cases.runs import data_dir

folder = tempfile.TemporaryDirectory()


def enter():
    for part in ("data", "examples", "book/experiments"):
        shutil.copytree(data_dir().parent / part, Path(folder.name, part), dirs_exist_ok=True)
    os.chdir(folder.name)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@register_cell_magic
def bash(_, cell):
    """Unlike IPython's own, this stops at any command that fails, and keeps lines whole."""
    done = subprocess.run(["bash", "-ec", cell], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    print(done.stdout, end="")
