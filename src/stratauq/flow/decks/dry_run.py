"""A dry run of OPM Flow, which writes a deck's EGRID and INIT files and simulates nothing."""

import os
import shutil
import subprocess
from pathlib import Path

from stratauq.errors import InputError, RunError
from stratauq.flow.decks.parsing import Deck

SILENCERS = ("NOGGF", "GRIDFILE")  # keywords that can keep the EGRID from being written
LAST_LINES = 12  # of Flow's output, quoted when it fails
# Without these, Open MPI spends longer on starting one process than Flow does on a dry run.
ONE_PROCESS = {
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self",
}


def dry_run(deck: Deck, folder: Path) -> Path:
    """Write the two files into ``folder``, and give their path without its suffix."""
    flow = shutil.which("flow")
    if not flow:
        raise InputError(
            "The proxy takes its grid from a dry run of OPM Flow, but `flow` is not on the PATH. "
            "Install it, or name the deck's EGRID and INIT files from any simulator with grid= "
            "(--grid on the command line)."
        )
    path = _asking_for_grid(deck, folder)
    command = [flow, str(path), "--enable-dry-run=true", f"--output-dir={folder}"]
    done = subprocess.run(
        [*command, "--threads-per-process=1"],
        cwd=folder,
        env=ONE_PROCESS | dict(os.environ),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    written = list(folder.glob("*.*INIT"))
    if done.returncode or not written:
        last_words = "\n".join(done.stdout.strip().splitlines()[-LAST_LINES:])
        raise RunError(f"OPM Flow could not set up {deck.path.name}. It said:\n{last_words}")
    return written[0].with_suffix("")


def _asking_for_grid(deck: Deck, folder: Path) -> Path:
    """The deck, or else a copy of it that asks for both files."""
    names = {keyword.name for keyword in deck.keywords}
    if "INIT" in names and names.isdisjoint(SILENCERS):
        return deck.path.resolve()
    texts = []
    for keyword in deck.keywords:
        if keyword.name not in SILENCERS:
            texts.append(f"{keyword}INIT\n" if keyword.name == "GRID" else str(keyword))
    path = folder / "CASE.DATA"
    path.write_text("\n".join(texts))
    return path
