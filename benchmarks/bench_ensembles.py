"""Ensembles and sweeps: survival, speed-up and overhead. These use both cores."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import ROOT, in_fresh_process, record, run_parts, timed

import stratauq as sq
from stratauq.cases import co2
from stratauq.ensembles import choose

PROGRAMS = Path(sys.executable).parent
quietly = partial(subprocess.run, check=True, capture_output=True)


def kills():
    shutil.copytree(ROOT / "examples/toy", "toy")
    calls, study = Path("calls").resolve(), Path("toy/study.toml")
    study.write_text(study.read_text().replace("runs = 40", "runs = 200"))
    with Path("toy/model.py").open("a") as model:
        model.write(f"import time; time.sleep(0.1); print(porosity, file=open('{calls}', 'a'))\n")
    command, rng = [PROGRAMS / "stratauq", "run", study, "--out"], np.random.default_rng(0)
    calls.touch()
    hits = 0
    for _ in range(20):
        done = calls.read_text()
        victim = subprocess.Popen([*command, "killed"], stderr=subprocess.DEVNULL)
        while calls.read_text() == done and victim.poll() is None:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.4))
        hits += victim.poll() is None
        victim.kill()
        victim.wait()
    quietly([*command, "killed"])
    finished = calls.read_text().split()
    quietly([*command, "whole"])
    same = Path("killed/runs.csv").read_text() == Path("whole/runs.csv").read_text()
    repeated = len(finished) - len(set(finished))
    record(
        "ensembles_kills", [{"Kills": hits, "The same runs.csv": same, "Runs repeated": repeated}]
    )


def speedup():
    design = co2.design().head(240)
    one, two = (
        timed(partial(sq.run_ensemble, co2.model, design, workers=n, progress=False), 1)[0]
        for n in (1, 2)
    )
    rows = [("240 CO2 runs, two workers against one", one, two, 1.8)]
    chapter, sizes, seeds = ROOT / "book/experiments/ishigami.ipynb", (50, 100, 200), range(4)
    fixed = {"n_repeats": 3, "n_large": 500}

    def loop():
        for point in ({"n_train": n, "seed": seed} | fixed for n in sizes for seed in seeds):
            options = [str(word) for item in point.items() for word in ("-p", *item)]
            quietly([PROGRAMS / "papermill", chapter, "loop.ipynb", *options])

    grid = {"n_train": "50,100,200", "seed": "0,1,2,3"} | fixed
    options = [f"--grid={name}={values}" for name, values in grid.items()]
    sweep = partial(quietly, [PROGRAMS / "stratauq", "sweep", chapter, *options, "--out", "sweep"])
    rows.append(
        ("A 12-point sweep against a loop over papermill", timed(loop, 1)[0], timed(sweep, 1)[0], 2)
    )
    table = pd.DataFrame(rows, columns=["Work", "Before, seconds", "After, seconds", "Target"])
    table.insert(3, "Times faster", table.iloc[:, 1] / table.iloc[:, 2])
    record("ensembles_speedup", table.to_dict("records"))


def trivial(n_runs):
    design, store = pd.DataFrame({"x": np.arange(n_runs) + 0.5}), f"{n_runs}.sqlite"
    work = partial(
        sq.run_ensemble, lambda row: {"y": row["x"]}, design, store, version="1", progress=False
    )
    return timed(work, 1)[0]


def overhead():
    rows = []
    for n_runs in (10_000, 100_000):
        seconds, gigabytes = in_fresh_process(trivial, n_runs)
        each = {"Milliseconds a run (target 1)": 1e3 * seconds / n_runs, "Peak GB": gigabytes}
        rows.append({"Trivial runs, stored": f"{n_runs:,}", **each})
    record("ensembles_overhead", rows)


def proxy():
    """The example's proxy in reused workers, beside the same command started for each run."""
    shutil.copytree(ROOT / "examples/proxy", "proxy")
    quietly([sys.executable, "proxy/geology.py"])
    study, count = Path("proxy/study.toml"), int(os.environ.get("PROXY_RUNS", 20))
    text = study.read_text().replace("runs = 10", f"runs = {count}").split("[proxy]")
    settings = (
        text[0].replace(', "--threads-per-process=1"', "") + text[1][text[1].index("[inputs]") :]
    )
    seconds = {}
    for name, words in {
        "each": '"env", "stratauq", "proxy"',
        "reused": '"stratauq", "proxy"',
    }.items():
        study.write_text(settings.replace('"flow"', words))
        command = [PROGRAMS / "stratauq", "run", study, "--out", name, "--workers", "1"]
        path = {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
        seconds[name] = timed(partial(quietly, command, env=os.environ | path), 1)[0]
    row = {"Runs of the proxy": count, "A new Python for each, seconds": seconds["each"]}
    row |= {
        "One worker, seconds": seconds["reused"],
        "Times faster": seconds["each"] / seconds["reused"],
    }
    record("ensembles_proxy", [row])


def selection():
    """The plain sample's error on the 3-D field's totals, by how its runs were chosen."""
    full, cheap = (pd.read_csv(ROOT / f"data/{name}.csv") for name in ("field", "field_proxy"))
    full, cheap = full.filter(regex="^F[OW]PT@"), cheap.filter(regex="^proxy:F[OW]PT@")
    truth = full.filter(like=full.columns[-1].split("@")[1]).to_numpy()
    shares, rng = [0.1, 0.5, 0.9], np.random.default_rng(0)
    exact = np.quantile(truth, shares, axis=0)
    useless = cheap.sample(frac=1, random_state=0)
    choices = {
        "At random": lambda n: rng.choice(len(truth), n, replace=False),
        "By a useless proxy": lambda n: choose(useless, n, [], rng),
        "By the proxy": lambda n: choose(cheap, n, [], rng),
        "By the proxy, in two halves": lambda n: choose(
            cheap, n, choose(cheap, n // 2, [], rng), rng
        ),
    }
    rows = []
    for name, pick in choices.items():
        row = {"Runs chosen": name}
        for n in (10, 30):
            found = [
                np.quantile(truth[pick(n)], shares, axis=0, method="hazen") for _ in range(200)
            ]
            errors = (found - exact) / (exact[2] - exact[0])
            row[f"Quantile error of {n} runs, % of P10 to P90"] = 100 * np.sqrt(np.mean(errors**2))
        rows.append(row)
    record("ensembles_selection", rows)


if __name__ == "__main__":
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run_parts(kills, speedup, overhead, proxy, selection)
