"""Conditioning on a history, against exact posteriors and against ES-MDA.

The score is the continuous ranked probability score over the prior's, averaged over the outputs.
No truth is among the runs that forecast it. The method's constants were chosen on other designs and
truths, which TUNING=1 selects; for Egg, on other designs and noise of the same 100 realizations.
Only ``cost`` is timed.
"""

import os
from collections import defaultdict
from dataclasses import replace

import bench_egg
import history_cases as cases
import numpy as np
import pandas as pd
import real_runs
from harness import record, run_parts, timed
from scipy import stats

import stratauq as sq
from stratauq.forecast import PERCENTILES, judged
from stratauq.runs import Options, read
from stratauq.study.fitting import Study
from stratauq.study.matching import matched, observed_in

TUNING = int(os.environ.get("TUNING", 0))
LARGE = 150


def conditioner(table, data, outputs, laws=None):
    """What ``analyze`` does with ``observed``, with the fits shared between truths."""
    named = pd.DataFrame({"name": data, "value": 1.0, "error": 1.0})
    keywords = {"output": outputs, "laws": laws, "observed": named}
    runs = read(table, None, Options.of(keywords))
    study = Study.of(runs, {"seed": 0, "progress": False})
    priors = study.priors()

    def condition(values, errors, truth=None):
        """The draws, the self-check and any alarm. Row ``truth`` leaves a proxy's population."""
        others = replace(runs, design=runs.design.mask(runs.design.index == truth, "suggested"))
        observed = observed_in(runs, named.assign(value=values, error=errors))[0]
        posterior, history = matched(replace(study, runs=others), priors, observed)
        draws = np.hstack([x.values for x in posterior.ensembles.values()])
        return draws, np.mean([x.held for x in posterior.checks.values()]), history.trust < 1

    return condition


def rows_of(case, trials, prior):
    """``trials`` has, for each method, the (draws, truth, self-check, alarm) of each truth."""
    rows = []
    for method, found in trials.items():
        held, _, score = np.mean([judged(x[0], x[1]) for x in found], axis=0)
        before = np.mean([judged(prior, x[1])[2] for x in found], axis=0)
        row = {"Case": case, "Method": method, "Truths": len(found)}
        row |= {"Score": f"{np.mean(score / before):.3f}", "P10 to P90 holds": f"{held.mean():.0%}"}
        if len(found[0]) > 2:
            check, alarms = np.mean([x[2:] for x in found], axis=0)
            row |= {"Self-check says": f"{check:.0%}", "False alarms": f"{alarms:.0%}"}
        rows.append(row)
    return rows


def linear():
    rows = []
    for p, m, n, memory in ((3, 2, 20, 0), (5, 30, 40, 0), (5, 30, 40, 10), (15, 300, 60, 0)):
        worst = []
        for seed in range(100 * TUNING, 100 * TUNING + 3):
            rng, laws = np.random.default_rng(seed), {f"x{k}": stats.norm() for k in range(p)}
            slopes, weights = rng.normal(size=(m, p)) * 0.7 ** np.arange(p), rng.normal(size=p)
            X, times, errors = (
                sq.sample(laws, n, "random", rng),
                np.arange(m),
                rng.uniform(0.3, 3, m),
            )
            links = np.exp(-np.abs(times[:, None] - times) / memory) if memory else np.eye(m)
            noise = errors[:, None] * links * errors
            values = rng.multivariate_normal(slopes @ rng.normal(size=p), noise)
            names = [f"d@{t}" for t in times]
            table = X.join(pd.DataFrame(X.to_numpy() @ slopes.T, columns=names))
            given = {"name": names, "value": values, "error": errors, "correlation_time": memory}
            found = sq.analyze(
                table.assign(y=X @ weights), "y", inputs=laws, observed=pd.DataFrame(given)
            )
            covariance = np.linalg.inv(np.eye(p) + slopes.T @ np.linalg.solve(noise, slopes))
            views = np.vstack([weights, np.eye(p)])
            means = views @ covariance @ slopes.T @ np.linalg.solve(noise, values)
            deviations = np.sqrt(np.diag(views @ covariance @ views.T))
            inputs = found.outlook.history.inputs.filter(like="posterior_")
            quantiles = np.vstack([found.findings["y"].figures.quantiles, inputs])
            off = (quantiles - means[:, None]) / deviations[:, None] - stats.norm.ppf(PERCENTILES)
            worst.append([np.abs(off[0]).max(), np.abs(off[1:]).max()])
        output, inputs = np.max(worst, axis=0)
        rows.append(
            {"Inputs": p, "Observations": m, "Errors": "correlated" if memory else "independent"}
            | {"Runs": n, "Output, worst miss / sd": output, "Inputs, worst miss / sd": inputs}
        )
    record("history_linear", rows)


def egg():
    flow = pd.read_csv(bench_egg.EGG / "flow_results.csv.gz").pivot(
        index="realization", columns="days"
    )
    flow.columns = [f"{name}@{day}" for name, day in flow.columns]
    proxy, wells = bench_egg.proxy_series(), [f"PROD{k}" for k in range(1, 5)]
    vectors = [f"{x}:{well}" for x in ("WOPR", "WWPR") for well in wells]
    vectors += [f"WBHP:INJECT{k}" for k in range(1, 9)]
    data = [f"{x}@{day}" for x in vectors for day in range(60, 721, 60)]
    outputs = [f"to_come_{well}" for well in wells]
    flow, proxy = (
        x[data].assign(
            **{
                y: x[f"WOPT:{w}@3600"] - x[f"WOPT:{w}@720"]
                for y, w in zip(outputs, wells, strict=True)
            }
        )
        for x in (flow, proxy)
    )
    rng, trials = np.random.default_rng(TUNING), defaultdict(list)
    blocks = rng.permutation(100).reshape(5, 20)
    for full, truths in zip(blocks, np.roll(blocks, 1, axis=0), strict=True):
        few = flow.loc[full]
        guided = few.reindex(flow.index).join(proxy.add_prefix("proxy:")).reset_index()
        ours = {
            "stratauq, 20 runs and the proxy": conditioner(guided, data, outputs),
            "stratauq, 20 runs": conditioner(few.reset_index(), data, outputs),
        }
        for k in truths:
            clean, wanted = flow.loc[k, data], flow.loc[k, outputs].to_numpy()
            errors = np.where(clean.index.str.startswith("WBHP"), 1, np.maximum(0.1 * clean, 1))
            values = clean.to_numpy() + errors * rng.standard_normal(len(data))
            for name, condition in ours.items():
                draws, *checks = condition(values, errors, k if "proxy" in name else None)
                trials[name].append((draws, wanted, *checks))
            for runs in (few, flow.drop(index=k)):
                draws = cases.esmda_in_data_space(runs, data, outputs, values, errors, int(k))
                trials[f"ES-MDA in data space, {len(runs)} runs"].append((draws, wanted))
    record("history_egg", rows_of("Egg", trials, flow[outputs].to_numpy()))


def _against_new_runs(case, designs, truths, simulate, laws, data, outputs, errors_of, prior):
    """Each design of 40 runs takes its share of the truths. The last has more runs, and all."""
    trials, rng, (*designs, large) = defaultdict(list), np.random.default_rng(TUNING), designs
    columns = [*laws, *data, *outputs]
    many = conditioner(large[columns], data, outputs, laws)
    for design, part in zip(designs, np.array_split(truths.index, len(designs)), strict=True):
        few = conditioner(design[columns], data, outputs, laws)
        for seed in part:
            noise, truth = rng.standard_normal(len(data)), truths.loc[seed]
            errors, wanted = errors_of(truth[data].astype(float)), truth[outputs].to_numpy(float)
            values = truth[data].to_numpy(float) + errors * noise
            for count, condition in ((len(design), few), (len(large), many)):
                draws, *checks = condition(values, errors)
                trials[f"stratauq, {count} runs"].append((draws, wanted, *checks))
            draws = cases.esmda_in_data_space(design, data, outputs, values, errors, seed)
            trials["ES-MDA in data space, 40 runs"].append((draws, wanted))
            # The peer's truth comes from its own simulator, so that it has no model error.
            own = simulate(truths.loc[[seed]]).iloc[0]
            values = own[data].to_numpy() + errors * noise
            draws = cases.esmda_on_parameters(simulate, laws, data, outputs, values, errors, seed)
            trials["ES-MDA on the inputs, 500 runs"].append((draws, own[outputs].to_numpy()))
    return rows_of(case, trials, prior[outputs].to_numpy(float))


def spe1():
    runs, (simulate, q2), rows = real_runs.spe1(), cases.spe1_emulator(), []
    print(f"The stand-in for Flow has a Q2 of {q2:.4f}.")
    start, truths = (0, runs[400:440]) if TUNING else (496, runs[900:940])
    designs = [runs[start + 62 * k :][:40] for k in range(5)] + [runs[start:][:LARGE]]

    def errors_of(values):
        shares = np.where(values.index.str.startswith("FOPT"), 0.02, 0.05)
        return np.where(values.index.str.startswith("WBHP"), 50.0, shares * values)

    for years in (1, 3):
        data = [x for x in runs.filter(like="@") if x[-10:] <= f"{2015 + years}-01-01"]
        outputs = ["FOPT@2024-12-29", "FGOR@2024-12-29"]
        given = simulate, cases.spe1_laws(), data, outputs, errors_of, runs
        rows += _against_new_runs(f"SPE1, history to {2015 + years}", designs, truths, *given)
    record("history_spe1", rows)


def waterflood():
    def table(count, method, seed):
        points = sq.sample(cases.FLOOD_LAWS, count, method, seed + 100 * TUNING)
        return points.join(cases.floods(points))

    designs = [table(40, "sobol", seed) for seed in range(4)] + [table(LARGE, "sobol", 4)]
    given = cases.floods, cases.FLOOD_LAWS, cases.FLOOD_DATA, ["to_come", "last_cut"]
    truths, prior = table(24 if TUNING else 40, "random", 10), table(1024, "sobol", 11)
    rows = _against_new_runs(
        "Waterflood", designs, truths, *given, lambda x: np.full(len(x), 0.02), prior
    )
    record("history_waterflood", rows)


def cost():
    rng, laws = np.random.default_rng(0), {f"x{k}": stats.norm() for k in range(8)}
    X, times = sq.sample(laws, 201, "sobol", 0), np.linspace(0, 1, 100)
    series = {}
    for well in range(50):
        size, decline = (np.exp(0.2 * X.to_numpy() @ rng.normal(size=(8, 2)))).T
        rates = 100 * size[:, None] * np.exp(-decline[:, None] * times)
        series |= {f"rate{well}@{k}": x for k, x in enumerate(rates.T)}
    table = X.join(pd.DataFrame(series))
    table["total"] = table.filter(like="@99").iloc[:, :5].sum(axis=1)
    truth = table.iloc[-1][list(series)]
    values = truth * (1 + 0.05 * rng.standard_normal(len(truth)))
    given = pd.DataFrame({"name": truth.index, "value": values, "error": "5%"})
    rows = []
    for kind, output in (("one number", "total"), ("a series of 100 times", "rate0")):
        without, within = (
            timed(lambda x=x, y=output: sq.analyze(table[:200], y, inputs=laws, observed=x), 2)[0]
            for x in (None, given)
        )
        rows.append(
            {"Output": kind, "No history (s)": without, "5,000 observations (s)": within}
            | {"Ratio": within / without}
        )
    record("history_cost", rows)


if __name__ == "__main__":
    run_parts(linear, egg, spe1, waterflood, cost)
