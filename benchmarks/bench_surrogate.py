"""The time and memory of the default surrogate, beside fitting and cross-validating its peers."""

import warnings
from functools import partial

import numpy as np
from functions import FUNCTIONS
from harness import in_fresh_process, record, run_parts, timed
from peers import PEERS
from sklearn.model_selection import KFold

import stratauq as sq


def problem(name, n_runs):
    inputs, function = FUNCTIONS[name]
    X = sq.sample(inputs, n_runs, random_state=0)
    return inputs, X, function(X.to_numpy())


def peers(inputs, X, y):
    for fit in PEERS.values():
        fit(inputs, X, y)
        for train, test in KFold(5).split(X):
            fit(inputs, X.iloc[train], y[train])(X.iloc[test])


def fitting():
    sq.AutoSurrogate().fit(*problem("Park", 20)[1:])
    rows = []
    for name in ("Morokoff", "Wing weight"):
        inputs, X, y = problem(name, 200)
        ours, theirs = (
            timed(partial(f, X, y), 1)[0]
            for f in (sq.AutoSurrogate(inputs).fit, partial(peers, inputs))
        )
        times = {"Peers, seconds": theirs, "Our seconds": ours, "Times faster": theirs / ours}
        rows.append({"200 runs × 10 inputs": name, **times, "Target": "1, and 10 s"})
    record("surrogate_fitting", rows)


def seconds_by_task(n_runs):
    inputs, X, y = problem("Morokoff", n_runs)
    seconds, model = timed(lambda: sq.AutoSurrogate(inputs).fit(X, y), 1)
    _, test, truth = problem("Morokoff", 10_000 + 1)
    tasks = {
        "Predict 10,000": lambda: model.predict(test),
        "Intervals": lambda: model.predict_interval(test),
        "Forecast": lambda: model.forecast().quantiles(),
        "Sobol": model.sobol,
    }
    with warnings.catch_warnings(action="ignore"):
        times = {"Fit": seconds} | {name: timed(task, 1)[0] for name, task in tasks.items()}
        return times | {"Error": np.mean((model.predict(test) - truth) ** 2) / truth.var()}


def scaling():
    rows = []
    for n_runs in (50, 200, 2000, 20_000):
        times, gigabytes = in_fresh_process(seconds_by_task, n_runs)
        rows.append({"Runs": f"{n_runs:,}", **times, "Peak GB": gigabytes})
    record("surrogate_scaling", rows)


if __name__ == "__main__":
    run_parts(fitting, scaling)
