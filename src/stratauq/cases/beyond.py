"""The default surrogate on the five experiments: its error per run, and its intervals."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from stratauq import plots
from stratauq.cases import analytic, channels, co2, waterflood
from stratauq.cases.channel_forecasts import CLAIMED_COMPONENTS, OUTPUT, Contest
from stratauq.cases.comparison import PROSE, RANK
from stratauq.cases.runs import remake, simulated
from stratauq.cases.splits import Split, fresh_splits, table_splits
from stratauq.chaos import SparsePCE
from stratauq.fields import KernelPCA
from stratauq.forecast import PERCENTILES, Forecast, plain_forecast
from stratauq.inputs import Inputs
from stratauq.stacking import AutoSurrogate

AUTO, GUIDED, PLAIN = "AutoSurrogate", "AutoSurrogate, with proxy", "Plain sample"
ALONE, RESCALED = "Proxy alone", "Proxy alone, rescaled"
FORMS = {RANK: "rank-released", PROSE: "rank"}
METHODS = {
    "Ishigami": (*FORMS, AUTO),
    "Ackley": (*FORMS, AUTO),
    "Waterflood": (*FORMS, AUTO, GUIDED, ALONE, RESCALED),
    "CO2": (*FORMS, AUTO),
    "Channels": ("Boosting", AUTO, GUIDED, ALONE, RESCALED),
}
SIZES, N_SEEDS = (25, 50, 100, 200), 5
PROXY_COST = 1 / 20  # of a full run; both proxies are cheaper
FIELD_COMPONENTS = 10
N_MODES = 45  # of the waterflood: the hardest of its three cases


@cache
def contest() -> Contest:
    """The channel runs, with the components that the paper's method uses."""
    scores = KernelPCA(CLAIMED_COMPONENTS).fit_transform(channels.realizations())
    return Contest.of(channels.runs(), list(channels.PARAMETERS), scores)


def trial(row: Mapping[str, Any]) -> dict[str, float]:
    """One method on one design of one case: its test error, and what else it can tell."""
    case, method, n_runs, seed = (row[key] for key in ("case", "method", "runs", "seed"))
    if method == "Distance-based":
        return {"quantile_error": contest().trial(method, n_runs, seed)["error"]}
    inputs, split = _problem(case, n_runs, seed)
    if method == PLAIN:
        return _channel_figures(plain_forecast(split.y_train))
    if method in (ALONE, RESCALED):
        return _proxy_trial(case, method, split)
    if method == "Boosting":
        predicted = contest().booster(n_runs, seed).predict(contest().X.loc[split.X_test.index])
        quantile_error = contest().trial(method, n_runs, seed)["error"]
        return {"test_error": _test_error(predicted, split), "quantile_error": quantile_error}
    if method in FORMS:
        model = SparsePCE(inputs, solver=FORMS[method])
        model.fit(split.X_train[list(inputs)], split.y_train)
        return {"test_error": _test_error(model.predict(split.X_test), split)}
    return _surrogate_trial(case, method, inputs, split)


def design() -> pd.DataFrame:
    """Every trial of the two chapters."""
    rows = [
        (case, method, n_runs, seed)
        for case, methods in METHODS.items()
        for method in methods
        for n_runs in SIZES
        for seed in range(N_SEEDS)
    ]
    for method, n_runs in ((GUIDED, 75), (RESCALED, 75), (RANK, 750), (PROSE, 750)):
        rows += [("Waterflood", method, n_runs, seed) for seed in range(N_SEEDS)]
    rivals = ("Boosting", "Distance-based", PLAIN, AUTO, GUIDED)
    rows += [("Channels", x, 50, seed) for x in (*rivals, ALONE, RESCALED) for seed in range(20)]
    return pd.DataFrame(rows, columns=["case", "method", "runs", "seed"]).drop_duplicates()


def results() -> pd.DataFrame:
    """The trials, with what each found."""
    return simulated("beyond", trial, design())


def curves() -> pd.DataFrame:
    """The trials that make the learning curves."""
    table = results()
    return table[table["runs"].isin(SIZES) & table["test_error"].notna()]


def headline() -> Figure:
    """The first page's figure: the learning curves of the three flow problems."""
    table = curves().query("method != @PROSE")
    plots.use_style()
    figure, axes = plt.subplots(1, 3, figsize=(7.5, 3.3))
    titles = {"CO2": "CO₂ storage", "Waterflood": "Waterflood", "Channels": "Channels"}
    legend: Any = {}
    for ax, (case, title) in zip(axes, titles.items(), strict=True):
        plots.learning_curves(ax, table[table["case"] == case], "test_error", "", title)
        legend |= {label: line for line, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    axes[0].set_ylabel("share of the variance unexplained")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=3)
    return figure


def reproduce() -> None:
    """Remake this study's table in data/."""
    remake("beyond", trial, design())


def _proxy_trial(case: str, method: str, split: Split) -> dict[str, float]:
    line = np.polyfit(split.X_train["proxy"], split.y_train, 1) if method == RESCALED else [1, 0]
    found = {"test_error": _test_error(np.polyval(line, split.X_test["proxy"]), split)}
    if case == "Channels":
        quantiles = np.quantile(np.polyval(line, contest().table["proxy"]), PERCENTILES)
        found["quantile_error"] = contest().score(quantiles)["error"]
    return found


def _surrogate_trial(case: str, method: str, inputs: Inputs, split: Split) -> dict[str, float]:
    proxy = ["proxy"] if method == GUIDED else []
    fields = {}
    if case == "Channels":
        fields["realization"] = contest().X.filter(like="component").iloc[:, :FIELD_COMPONENTS]
    model = AutoSurrogate(inputs, proxy=proxy, fields=fields)
    model.fit(split.X_train[[*inputs, *fields, *proxy]], split.y_train)
    low, high = model.predict_interval(split.X_test)
    found = {
        "test_error": _test_error(model.predict(split.X_test), split),
        "coverage": np.mean((low <= split.y_test) & (split.y_test <= high)),
        "q2": model.q2_,
    }
    if case == "Channels":
        found |= _channel_figures(model.forecast(contest().table))
    return found


def _test_error(predicted: NDArray, split: Split) -> float:
    return float(np.mean((predicted - split.y_test) ** 2) / split.y_test.var())


def _channel_figures(forecast: Forecast) -> dict[str, float]:
    error = contest().score(forecast.quantiles()["value"].to_numpy())["error"]
    return {"quantile_error": error}


def _problem(case: str, n_runs: int, seed: int) -> tuple[Inputs, Split]:
    if case == "Ishigami":
        inputs = analytic.ishigami_inputs()
        return inputs, fresh_splits(inputs, analytic.ishigami, n_runs, 1, seed)[0]
    if case == "Ackley":
        inputs = analytic.ackley_inputs()
        return inputs, fresh_splits(inputs, analytic.ackley, n_runs, 1, seed)[0]
    if case == "CO2":
        table, sizes = co2.runs(), (co2.N_RUNS, co2.N_TEST)
        return co2.INPUTS, table_splits(table, table["gas_tonnes"], n_runs, 1, seed, sizes)[0]
    if case == "Waterflood":
        table = waterflood.runs(N_MODES, waterflood.Physics())
        inputs = waterflood.expansion(waterflood.Physics(), N_MODES).inputs
        sizes = waterflood.N_RUNS, waterflood.N_TEST
        return inputs, table_splits(table, table["oil_rate"], n_runs, 1, seed, sizes)[0]
    table = contest().table
    train = table.iloc[contest().chosen(n_runs, seed)]
    test = table.drop(index=train.index)
    return channels.PARAMETERS, Split(
        train, train[OUTPUT].to_numpy(), test, test[OUTPUT].to_numpy()
    )
