"""The default surrogate's error on tables of real runs, beside the best peer's for each case.

The error is the test runs' mean squared error over their variance, as a median over the designs.
Each peer is also fitted to the output's logarithm, and the best is picked afterwards. Of a series,
the default fits all times and each peer the scored ones, one by one. A proxy is one more input to
the peers, which then include a straight line on it. Peers' errors are kept in the cache.

The members and their priors were chosen on TUNING. Of REPORTED, spe9, the truss, the field and Egg
are other models; but the faults that they showed were mended, so they are no clean test.
"""

import sys
import warnings
from functools import cache

import joblib
import numpy as np
import pandas as pd
import real_runs
from functions import truss_inputs
from harness import PUBLIC_DATA, record
from peers import KRIGING_WORK, PEERS, kriging, on_logarithm
from scipy import stats

import stratauq as sq
from stratauq.cases import channels, co2, field, waterflood
from stratauq.cases.runs import cache_dir

SEEDS = range(3)
TEST_RUNS = 1000
SCORED = (0.3, 1.0)  # the times of a series that are scored, as shares of its length
CACHE = joblib.Memory(cache_dir() / "peers", verbose=0)

# A simulator, its output ("@" marks a series), whether there is a proxy, and the numbers of runs.
TUNING = [
    ("spe1", "FOPT@", False, (25, 80)),
    ("spe1", "FGOR@", False, (25, 80)),
    ("spe1", "WBHP_PROD@", False, (40,)),
    ("spe1", "FOPT@2024-12-29", False, (25, 80)),
    ("layers", "FOPT@", False, (30, 80)),
    ("layers", "FWCT@1800", False, (60,)),
    ("layers", "WBHP_INJ@", False, (40,)),
    ("CO2", "gas_tonnes", False, (25, 80)),
    ("waterflood 15", "oil_rate", False, (25, 80)),
    ("channels", "build_up_bar", False, (25, 80)),
    ("channels", "build_up_bar", True, (10,)),
]
REPORTED = [
    ("spe9", "FOPT@", False, (25, 60)),
    ("spe9", "FGOR@", False, (25, 60)),
    ("spe9", "FOPR@900", False, (40,)),
    ("spe9", "FWPT@900", False, (25, 60)),
    ("truss", "Y", False, (20, 60, 200)),
    ("waterflood 5", "oil_rate", False, (20, 60, 200)),
    ("waterflood 5", "breakthrough_days", False, (40,)),
    ("waterflood 45", "oil_rate", False, (100,)),
    ("CO2", "escaped_tonnes", False, (60,)),
    ("field", "FOPT@", True, (10, 40)),
    ("field", "WWCT:P2@", True, (20,)),
    ("Egg", "FOPT@3600", True, (10, 30)),
]


@cache
def simulator(name):
    """Its runs, and the laws of its inputs."""
    if name == "spe1":
        return real_runs.spe1(), sq.study.read_inputs(real_runs.SPE1_STUDY)[0]
    if name == "spe9":
        return real_runs.spe9(), sq.study.read_inputs(real_runs.SPE9_STUDY)[0]
    if name == "layers":
        return real_runs.layers(), sq.study.read_inputs(real_runs.LAYERS_STUDY)[0]
    if name == "truss":
        return pd.read_csv(PUBLIC_DATA / "truss/truss_validation.csv"), truss_inputs()
    if name == "CO2":
        return co2.runs(), co2.INPUTS
    if name == "channels":
        runs = channels.runs().rename(columns={"proxy": "proxy:build_up_bar"})
        return runs, channels.PARAMETERS
    if name == "field":
        return field.runs(), {}
    if name == "Egg":
        return real_runs.egg(), {}
    n_modes, physics = int(name.split()[1]), waterflood.Physics()
    return waterflood.runs(n_modes, physics), waterflood.expansion(physics, n_modes).inputs


def problem(name, output, guided, n_runs, seed):
    """The laws, the training and test runs, and the columns of the output and of its proxy."""
    table, inputs = simulator(name)
    outputs = [x for x in table if x.startswith(output)] if output[-1] == "@" else [output]
    start = seed * (2 ** int(np.ceil(np.log2(n_runs))))  # a block of Sobol points is well spread
    train = table.iloc[start : start + n_runs]
    test = table.drop(train.index)[-TEST_RUNS:]
    return inputs, train, test, outputs, [f"proxy:{x}" for x in outputs if guided]


def scored(outputs):
    return sorted({round(share * (len(outputs) - 1)) for share in SCORED})


def error(predicted, truth):
    return np.mean((predicted - truth) ** 2) / np.mean(np.var(truth, axis=0))


def line(inputs, X, y):
    slope = np.polyfit(X.iloc[:, -1], y, 1)
    return lambda points: np.polyval(slope, points.iloc[:, -1])


def openturns(inputs, X, y):
    """On a 0/1 column its higher degrees can be singular. Slightly shaken values cure that."""
    try:
        return PEERS["OpenTURNS"](inputs, X, y)
    except TypeError:
        steps = np.random.default_rng(0).uniform(0, 0.01, X.shape) * X.isin([0, 1]).all().values
        return PEERS["OpenTURNS"](inputs, X + steps * (1 - 2 * X), y)


RIVALS = PEERS | {"OpenTURNS": openturns, "SMT kriging": kriging, "line on the proxy": line}


def for_peers(inputs, table, proxy, train):
    """Laws that every peer knows: levels as numbers or 0/1 columns, and logarithms taken."""
    laws, columns = {}, {}
    for name, law in inputs.items():
        if isinstance(law, sq.Categorical):
            parts = {f"{name}={level}": table[name] == level for level in law.levels[1:]}
            columns |= {key: values.astype(float) for key, values in parts.items()}
            laws |= dict.fromkeys(parts, stats.uniform())
        elif law.dist.name == "loguniform":
            low, high = np.log(law.support())
            columns[name], laws[name] = np.log(table[name]), stats.uniform(low, high - low)
        else:
            columns[name], laws[name] = table[name], law
    for name in proxy:
        columns[name], laws[name] = table[name], stats.norm(train[name].mean(), train[name].std())
    return laws, pd.DataFrame(columns)


@CACHE.cache
def peer_error(peer, logged, inputs_digest, *case):
    inputs, train, test, outputs, proxy = problem(*case)
    fit, predicted = on_logarithm(RIVALS[peer]) if logged else RIVALS[peer], []
    for time in scored(outputs):
        y, cheap = train[outputs[time]].to_numpy(), proxy[time : time + 1]
        (laws, X), (_, points) = (for_peers(inputs, x, cheap, train) for x in (train, test))
        if (logged and y.min() <= 0) or (peer == "SMT kriging" and X.size > KRIGING_WORK):
            return np.nan
        varying = [name for name in laws if X[name].nunique() > 1]
        model = fit({x: laws[x] for x in varying}, X[varying], y) if np.ptp(y) else None
        predicted.append(model(points[varying]) if model else np.full(len(test), y[0]))
    return error(np.transpose(predicted), test[outputs].to_numpy()[:, scored(outputs)])


def peer_errors(*case):
    inputs, train, _, outputs, proxy = problem(*case)
    digest = joblib.hash(train[[*inputs, *outputs, *proxy]].to_csv())  # a table may be remade
    return {
        peer + ", log" * logged: peer_error(peer, logged, digest, *case)
        for peer in RIVALS
        for logged in (False, True)
        if proxy or peer != "line on the proxy"
    }


def ours(*case):
    inputs, train, test, outputs, proxy = problem(*case)
    model = sq.AutoSurrogate(inputs, proxy=proxy or None, random_state=case[-1])
    model.fit(train[[*inputs, *proxy]], train[outputs])
    truth, (low, high) = test[outputs].to_numpy(), model.predict_interval(test)
    found = error(*(x[:, scored(outputs)] for x in (model.predict(test), truth)))
    zero = 1e-8 * np.ptp(truth, axis=0)  # a simulator's 1e-100 lies within an interval of [0, 0]
    return {"ours": found, "coverage": np.mean((low - zero <= truth) & (truth <= high + zero))}


def cases(tables):
    shared = PUBLIC_DATA.is_dir()
    return [
        (name, output, guided, n_runs)
        for name, output, guided, sizes in tables
        for n_runs in sizes
        if shared or name not in ("spe1", "spe9", "truss", "Egg")
    ]


def row(name, output, guided, n_runs):
    trials = [(name, output, guided, n_runs, seed) for seed in SEEDS]
    with warnings.catch_warnings(action="ignore"):
        found = pd.DataFrame([ours(*trial) | peer_errors(*trial) for trial in trials])
    peers = found.drop(columns=["ours", "coverage"]).median()
    label = output[:-1] + " over time" if output[-1] == "@" else output
    return {
        "Table": f"{name}, {label}" + (", with a proxy" if guided else ""),
        "Runs": n_runs,
        "Our error": found["ours"].median(),
        "Best peer": peers.idxmin(),
        "Its error": peers.min(),
        "Times lower": peers.min() / found["ours"].median(),
        "90% intervals cover": found["coverage"].mean(),
    }


def main(halves):
    summary = []
    for half in halves:
        chosen = cases({"tuning": TUNING, "reported": REPORTED}[half])
        for name, *_ in chosen:
            simulator(name)  # any missing runs are made once, before the workers ask for them
        rows = joblib.Parallel(-1)(joblib.delayed(row)(*case) for case in chosen)
        record(f"real_{half}", rows)
        table = pd.DataFrame(rows)
        summary.append(
            {
                "Real tables": half,
                "Times lower, median": table["Times lower"].median(),
                "Times lower, worst case": table["Times lower"].min(),
                "Coverage, mean": table["90% intervals cover"].mean(),
                "Coverage, worst case": table["90% intervals cover"].min(),
            }
        )
    if len(summary) > 1:
        record("real", summary)


if __name__ == "__main__":
    import bench_real  # the cache files results under a function's module

    bench_real.main(sys.argv[1:] or ["reported", "tuning"])
