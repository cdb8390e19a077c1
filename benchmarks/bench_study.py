"""The commands, as whole processes, and the file readers.

XTGEO_PYTHON may name the Python of an environment that has xtgeo.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import ROOT, in_fresh_process, record, run_parts, timed
from scipy import stats

import stratauq as sq
from stratauq.study.realizations import field_coordinates

STRATAUQ = Path(sys.executable).with_name("stratauq")
FIT = """
import pandas, stratauq
table = pandas.read_csv("one.csv")
stratauq.AutoSurrogate().fit(table.drop(columns="y"), table.y)
"""
XTGEO = """
import sys, time, numpy, xtgeo
grid, best = xtgeo.create_box_grid((100, 100, 100)), 1e9
for _ in range(3):
    start = time.perf_counter()
    values = xtgeo.gridproperty_from_file("k.grdecl", "grdecl", name="PERMX", grid=grid).values
    best = min(best, time.perf_counter() - start)
numpy.save("theirs.npy", values.data)
print(best)
"""


def process(*words, repeats=1, **settings):
    run = partial(subprocess.run, words, check=True, capture_output=True, env=os.environ | settings)
    return timed(run, repeats)[0]


def row(work, seconds, beside, other, target):
    times = {"Seconds": seconds, "Beside": beside, "Its seconds": other, "Ratio": seconds / other}
    return {"Work": work, **times, "Target ratio": target}


def commands():
    X = sq.sample({f"x{k}": stats.uniform(-1, 2) for k in range(12)}, 100, random_state=0)
    size, onset = np.exp(X @ (0.5 / np.arange(1, 13))), 1 + 0.3 * X.x1 * X.x2 + 0.2 * X.x5
    series = pd.DataFrame(
        {f"y@{t:.2f}": size / (1 + np.exp(4 * (onset - t))) for t in np.arange(200) / 100}
    )
    X.assign(y=series.iloc[:, 100]).to_csv("one.csv", index=False)
    X.join(series).to_csv("series.csv", index=False)
    analyze = [STRATAUQ, "analyze", "--output", "y", "--out", "out"]
    cold = process(*analyze, "one.csv", NUMBA_CACHE_DIR=str(Path("numba").resolve()))
    many, one = process(*analyze, "series.csv"), process(*analyze, "one.csv", repeats=2)
    bare, imports = (
        process(sys.executable, "-c", x, repeats=5)
        for x in ("", "import sklearn.linear_model, pandas")
    )
    toy = [STRATAUQ, "run", ROOT / "examples/toy/study.toml", "--out", "toy"]
    process(*toy)
    rows = [
        row(
            "analyze, 100 runs × 12 inputs",
            one,
            "import and fit",
            process(sys.executable, "-c", FIT, repeats=2),
            1.5,
        ),
        row("the same with 200 times", many, "one output", one, 5),
        row("the same, first call after installing", cold, "later calls", one, ""),
        row(
            "predict",
            process(STRATAUQ, "predict", "out/model.json", "one.csv"),
            "importing scikit-learn",
            imports,
            "",
        ),
        row("run, with nothing left to do", process(*toy), "importing scikit-learn", imports, ""),
        row("`--help`", process(STRATAUQ, "--help", repeats=10), "bare Python", bare, 5),
    ]
    record("commands", rows)


def large_ensemble():
    return timed(
        lambda: field_coordinates("fields", pd.Series(range(100)), None, None, None, False), 1
    )[0]


def readers():
    rng, rows = np.random.default_rng(0), []
    values = rng.lognormal(5, 1, 10**6)
    np.savetxt("k.grdecl", values.reshape(-1, 5), "%.5g", header="PERMX", footer="/", comments="")
    seconds, field = timed(lambda: sq.read_field("k.grdecl", "PERMX", (100, 100, 100)))
    if python := os.environ.get("XTGEO_PYTHON"):
        theirs = float(subprocess.check_output([python, "-c", XTGEO]).split()[-1])
        np.testing.assert_allclose(field, np.load("theirs.npy"), rtol=1e-7)
        rows.append(row("GRDECL, a million cells, the same values", seconds, "xtgeo", theirs, 1))
    pd.DataFrame(values.reshape(-1, 50)).add_prefix("x").to_csv("runs.csv", index=False)
    ours, theirs = (timed(partial(read, "runs.csv"))[0] for read in (sq.read_table, pd.read_csv))
    rows.append(
        row("CSV, 20,000 runs × 50 columns", ours, "pandas, which checks nothing", theirs, "")
    )
    Path("fields").mkdir()
    for k in range(500):
        np.save(f"fields/{k}.npy", np.roll(values, 977 * k).astype(np.float32))
    seconds, gigabytes = in_fresh_process(large_ensemble)
    rows.append(
        {
            "Work": f"500 fields of a million cells, in {gigabytes:.2f} GB (target 2)",
            "Seconds": seconds,
        }
    )
    record("readers", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run_parts(commands, readers)
