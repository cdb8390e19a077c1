"""Large tables of real runs, whose own quantiles are the truth for a forecast from a few."""

import shutil
import tempfile
from pathlib import Path

import bench_egg
import pandas as pd
from harness import PUBLIC_DATA

import stratauq as sq
from stratauq.cases.runs import cache_dir

SPE1_STUDY = PUBLIC_DATA / "spe1" / "study.toml"
DECKS = Path(__file__).with_name("decks")
SPE9_STUDY, LAYERS_STUDY = DECKS / "spe9.toml", DECKS / "layers.toml"
SPE9_MULTIPLIERS = """
MULTIPLY
{zones}
  PERMZ {{{{ k_vertical }}}} 1 24 1 25 1 15 /
  PORO {{{{ pores }}}} 1 24 1 25 1 15 /
/
""".format(
    zones="\n".join(
        f"  PERM{axis} {{{{ k_{zone} }}}} 1 24 1 25 {layers} /"
        for zone, layers in {"top": "1 3", "middle": "4 8", "base": "9 15"}.items()
        for axis in "XYZ"
    )
)
SPE9_EDITS = {
    "\nECHO": SPE9_MULTIPLIERS + "ECHO",
    "3600 4e-6 /": "3600 {{ crock }} /",
    "9035 3600 9950": "9035 3600 {{ contact }}",
    " 1.39 /": " {{ dissolved }} /",
    "'ORAT' 1500": "'ORAT' {{ oil_rate }}",
    "\nFOPR": "\nFOPT\nFWPT\nFOPR",
}


def finished_runs(name, deck, study, edits):
    """The runs that OPM Flow finishes, in order, with these ``edits`` to each file. Made once."""
    out = cache_dir() / name
    if not (out / "runs.csv").exists():
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(deck, folder, dirs_exist_ok=True)
            shutil.copyfile(study, copy := Path(folder) / "study.toml")
            for file, changes in edits.items():
                text = (copy.parent / file).read_text()
                for old, new in changes.items():
                    assert old in text, f"{file} lacks {old!r}"
                    text = text.replace(old, new)
                (copy.parent / file).write_text(text)
            sq.study.run(copy, out)
    table = pd.read_csv(out / "runs.csv")
    return table[table["run_status"] == "ok"].reset_index(drop=True)


def spe1():
    """1,024 Sobol points, which take 20 minutes of processor time."""
    larger = {"runs = 40\nseed = 0": "runs = 1024\nseed = 1"}
    return finished_runs("spe1", SPE1_STUDY.parent, SPE1_STUDY, {"study.toml": larger})


def spe9():
    """256 Sobol points, which take about an hour of processor time."""
    return finished_runs("spe9", PUBLIC_DATA / "spe9", SPE9_STUDY, {"SPE9.DATA": SPE9_EDITS})


def layers():
    """400 Sobol points of our own layered waterflood, which take five minutes."""
    return finished_runs("layers", DECKS, LAYERS_STUDY, {})


def egg():
    """OPM Flow's yearly values for the 100 realizations, with our proxy's beside them."""
    flow = pd.read_csv(PUBLIC_DATA / "egg" / "flow_results.csv.gz")
    wide = flow[flow["days"] % 360 == 0].pivot(index="realization", columns="days")
    wide.columns = [f"{name}@{day:.0f}" for name, day in wide.columns]
    proxy = bench_egg.proxy_series().filter(wide.columns).add_prefix("proxy:")
    return wide.reset_index().join(proxy)
