"""The default surrogate's error per run beside its peers', and how often its intervals cover.

Errors are test MSE over variance, as medians over designs from five seeds (twenty if noisy),
floored at 1e-10 so that one exact fit does not decide a mean.
The best peer is picked per case, afterwards.
"""

import warnings

import joblib
import numpy as np
import pandas as pd
from functions import FUNCTIONS, HELD_OUT, TUNING, noisy_table, truss_inputs
from harness import PUBLIC_DATA, record
from peers import PEERS
from scipy import stats

import stratauq as sq

SEEDS = range(5)
# Runs, inputs, the unexplained share, and the inputs that act.
NOISY = [
    (30, 10, 0.2, 3),
    (40, 60, 0.3, 4),
    (60, 12, 0.5, 6),
    (80, 25, 0.4, 12),
    (100, 60, 0.3, 30),
]


def problem(group, case, seed):
    if group == "noisy":
        inputs, x, y = noisy_table(*case, seed)
        X, n = pd.DataFrame(x, columns=list(inputs)), case[0]
        return inputs, X[:n], y[:n], X[n:], y[n:]
    if group == "truss":
        train, test = (
            pd.read_csv(PUBLIC_DATA / f"truss/truss_{x}.csv") for x in ("train", "validation")
        )
        train = train.sample(case, random_state=seed)
        return truss_inputs(), train.iloc[:, :-1], train.Y.to_numpy(), test.iloc[:, :-1], test.Y
    inputs, function = FUNCTIONS[case]
    X = sq.sample(inputs, (TUNING | HELD_OUT)[case], random_state=seed)
    test = sq.sample(inputs, 2000, "random", 99)
    return inputs, X, function(X.to_numpy()), test, function(test.to_numpy())


def trial(group, case, seed):
    inputs, X, y, test, truth = problem(group, case, seed)
    with warnings.catch_warnings(action="ignore"):
        ours = sq.AutoSurrogate(inputs, random_state=seed).fit(X, y)
        models = {"ours": ours.predict} | {name: fit(inputs, X, y) for name, fit in PEERS.items()}
        errors = {name: np.mean((f(test) - truth) ** 2) / truth.var() for name, f in models.items()}
        low, high = ours.predict_interval(test)
    name = {"noisy": "noisy table", "truss": "truss"}.get(group, case)
    if group == "noisy":
        name = f"{case[2]:.0%} noise"
    label = f"{name}, {X.shape[1]} inputs, {len(X)} runs"
    covered = np.mean((low <= truth) & (truth <= high))
    return {"group": group, "case": label, **errors, "coverage": covered}


if __name__ == "__main__":
    groups = {"held out": HELD_OUT, "tuning": TUNING, "noisy": NOISY}
    groups["truss"] = (40, 200) if PUBLIC_DATA.is_dir() else ()
    jobs = (
        joblib.delayed(trial)(group, case, seed)
        for group, cases in groups.items()
        for case in cases
        for seed in (range(20) if group == "noisy" else SEEDS)
    )
    trials = pd.DataFrame(joblib.Parallel(-1)(jobs)).groupby(["group", "case"], sort=False)
    errors = trials[["ours", *PEERS]].median().clip(1e-10)
    table = pd.DataFrame(
        {
            "Our error": errors["ours"],
            "Best peer": errors[list(PEERS)].idxmin(axis=1),
            "Its error": errors[list(PEERS)].min(axis=1),
            "Times lower": errors[list(PEERS)].min(axis=1) / errors["ours"],
            "90% intervals cover": trials["coverage"].mean(),
        }
    )
    record("accuracy_cases", table.reset_index().rename(columns=str.capitalize).to_dict("records"))
    summary = table.groupby("group", sort=False).agg(
        **{
            "Times lower, geometric mean": ("Times lower", stats.gmean),
            "Times lower, worst case": ("Times lower", "min"),
            "Coverage, mean": ("90% intervals cover", "mean"),
            "Coverage, worst case": ("90% intervals cover", "min"),
        }
    )
    record("accuracy", summary.rename_axis("Cases").reset_index().to_dict("records"))
