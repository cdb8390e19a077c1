"""What each feature of ``analyze`` costs, on a small table and on one with ten times the runs.

Nothing was tuned on this model. The API is timed once it is warm, and the command from its start,
so the command's time includes its imports and the report that it always writes.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import record, run_parts, timed
from scipy import stats

import stratauq as sq

SIZES = (30, 300)
PROXY_ROWS = 10  # for each full run
YEARS, YEARS_OBSERVED = np.arange(1, 11), 3
RATES = [60, 80, 100]
LAWS = {
    "volume": stats.lognorm(0.3, scale=1000),
    "permeability": stats.lognorm(0.6, scale=100),
    "skin": stats.uniform(0, 5),
    "aquifer": stats.uniform(0, 1),
    "rate": stats.uniform(40, 80),
}


def oil(points, with_aquifer=True):
    """A tank's oil by each year, from a well that is held to ``rate``. The proxy has no aquifer."""
    volume = points["volume"] * (1 + 0.5 * points["aquifer"]) if with_aquifer else points["volume"]
    potential = 8 * points["permeability"] / (7 + points["skin"])
    decline = np.minimum(potential, points["rate"]) / volume
    totals = volume.to_numpy()[:, None] * -np.expm1(-np.outer(decline, YEARS))
    return pd.DataFrame(totals, points.index, [f"oil@{year}" for year in YEARS])


def write_tables(folder, n_runs):
    """runs.csv; proxy.csv, with the proxy's rows too; and history.csv, from one more point."""
    points = sq.sample(LAWS, PROXY_ROWS * n_runs, "random", 0)
    full = oil(points[:n_runs])
    points[:n_runs].join(full).to_csv(folder / "runs.csv", index=False)
    cheap = oil(points, with_aquifer=False).add_prefix("proxy:")
    points.join([full, cheap]).to_csv(folder / "proxy.csv", index=False)
    truth = oil(sq.sample(LAWS, 1, "random", 1)).iloc[0, :YEARS_OBSERVED]
    history = pd.DataFrame({"name": truth.index, "value": truth, "error": "3%"})
    history.to_csv(folder / "history.csv", index=False)


def analyses(folder):
    """For each: its table, the keywords of ``analyze``, and the same as options of the command."""
    runs, history = folder / "runs.csv", folder / "history.csv"
    return {
        "a plain analysis": (runs, {}, []),
        "with a proxy": (folder / "proxy.csv", {}, []),
        "with a history": (runs, {"observed": history}, ["--observed", history]),
        f"with {len(RATES)} options": (
            runs,
            {"at": {"rate": RATES}},
            ["--at", f"rate={','.join(map(str, RATES))}"],
        ),
    }


def command(table, options, out):
    words = [sys.executable, "-m", "stratauq", "analyze", table, "--output", "oil", "--out", out]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([*words, *options], env=one_thread, check=True, capture_output=True)


def seconds_for(folder):
    """A row for each feature, with its time through the API and through the command."""
    rows, results = {}, []
    for k, (work, (table, keywords, options)) in enumerate(analyses(folder).items()):
        by_api, analysis = timed(partial(sq.analyze, table, "oil", **keywords), repeats=1)
        by_command, _ = timed(partial(command, table, options, folder / f"out{k}"), repeats=1)
        rows[work] = {"API": by_api, "command": by_command}
        results.append(analysis)
    saving, _ = timed(partial(results[0].save, folder / "report"), repeats=1)
    return rows | {"the plain one's report alone": {"API": saving}}


def features():
    rows = {}
    with tempfile.TemporaryDirectory() as root:
        folders = {n_runs: Path(root, str(n_runs)) for n_runs in SIZES}
        for n_runs, folder in folders.items():
            folder.mkdir()
            write_tables(folder, n_runs)
        sq.analyze(folders[SIZES[0]] / "runs.csv", "oil", Path(root, "warm"))
        for n_runs, folder in folders.items():
            for work, times in seconds_for(folder).items():
                row = rows.setdefault(work, {"Work": work})
                row |= {f"{n_runs} runs, {way} (s)": seconds for way, seconds in times.items()}
    record("features", list(rows.values()))


if __name__ == "__main__":
    run_parts(features)
