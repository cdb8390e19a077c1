import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import stratauq as sq
from stratauq.cli import main
from stratauq.errors import InputError, SupportError

LAWS = dict.fromkeys(["x1", "x2"], stats.uniform(-1, 2))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def runs():
    return sq.sample(LAWS, 60, random_state=0).eval("y = x1 + 2 * x2")


def analyze(table, *options):
    table.to_csv("runs.csv", index=False)
    assert main(["analyze", "runs.csv", *options, "--output", "y", "--out", "out"]) == 0
    summary = json.loads(Path("out/summary.json").read_text())
    return summary, summary["outputs"]["y"]


def first_indices(found):
    return {name: x["first"] for name, x in found["sobol"].items()}


def test_labels_and_ignored_columns_are_not_inputs_and_predict_matches_by_name(runs, capsys):
    table = runs.assign(REAL=range(60), SENSNAME=["a", "b"] * 30).eval("z = x1 * x2 + x2")
    table = table.sample(frac=1, random_state=0)[["REAL", "SENSNAME", "x1", "x2", "z", "y"]]
    summary, found = analyze(table.reset_index(names=""), "--threshold", "9", "--ignore", "z")
    assert capsys.readouterr().out.startswith("Inputs: x1, x2\n")
    assert list(summary["columns"].values()) == [
        *("id", "id", "label", "input", "input", "ignored", "output")
    ]
    assert first_indices(found) == pytest.approx({"x1": 0.2, "x2": 0.8}, abs=0.01)
    assert found["exceedance"]["count"] == 0 and found["exceedance"]["high"] > 0.04
    page = Path("out/report.html").read_text()
    assert "at most 4.9%" in page and "reserves reporting swaps" in page and "http" not in page
    Path("new.csv").write_text("x2,x1\n0.5,0.1\n9,0\n")
    assert main(["predict", "out/model.json", "new.csv", "--out", "p.csv"]) == 0
    predicted = pd.read_csv("p.csv")
    assert predicted.y[0] == pytest.approx(1.1) and predicted.outside.tolist() == [False, True]
    assert main(["predict", "out/model.json", "new.csv", "--out", "new.csv"]) == 1
    again = sq.study.predict("out/model.json", "p.csv")
    assert again.columns.is_unique and again.outside_predicted.tolist() == [False, True]


def test_failed_runs_are_listed_and_bounded(runs):
    table = runs.astype({"y": object}).assign(run_id=[f"r{k}" for k in range(60)])
    table.loc[[3, 20, 31, 47], "y"] = ["", "NaN", "#N/A", "-999"]
    summary, found = analyze(table, "--threshold", "0")
    assert [x["run"] for x in found["failed"]] == ["r3", "r20", "r31", "r47"]
    assert summary["runs_used"] == 56 and found["q2"] > 0.999 and not found["failures"]["follow"]
    low, high = found["if_failed_were"].values()
    assert low["quantiles"]["0.1"] < found["quantiles"]["0.1"] < high["quantiles"]["0.1"]
    assert high["exceedance"] - low["exceedance"] == pytest.approx(4 / 60)


@pytest.mark.parametrize("laws", [None, LAWS])
def test_failures_that_follow_an_input(runs, laws):
    analysis = sq.analyze(runs.assign(y=runs.x1.where(runs.x1 < 0.6)), "y", inputs=laws)
    found = analysis.summary["outputs"]["y"]
    assert "Failures follow x1" in str(analysis) and "80% of the input space" in str(analysis)
    assert found["quantiles"]["0.9"] == pytest.approx(0.44, abs=0.04)


def test_two_files_are_joined_by_id(runs):
    runs = runs.assign(id=[f"real-{k}" for k in range(60)], other=np.arange(60.0) ** 0.5)
    runs[["id", "y", "other"]][1:].sort_values("id").to_csv("results.csv", index=False)
    summary, found = analyze(runs[["id", "x1", "x2"]][:-1], "results.csv")
    assert (
        found["q2"] > 0.999 and summary["runs_used"] == 58 and list(summary["inputs"]) == list(LAWS)
    )
    assert "'real-0'" in summary["notes"][0] and "'real-59'" in summary["notes"][1]


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_a_series_with_a_run_that_stopped_early(runs, layout):
    long = pd.concat(runs.assign(time=t, y=t * runs.x1 + t**2 * runs.x2) for t in range(3))
    long = long.reset_index(names="run")[:-1]
    wide = runs[["x1", "x2"]].join(long.pivot(index="run", columns="time").y.add_prefix("y@"))
    _, found = analyze(wide if layout == "wide" else long)
    undefined, *shares = found["sobol"]["x1"]["first"]
    assert undefined is None and shares == pytest.approx([0.5, 0.2], abs=0.02)
    assert found["times"] == [0, 1, 2] and found["failed"][0]["reason"] == "stopped early"


def test_users_text_stays_text(runs):
    table = runs.rename(columns={"x1": "<b>k</b> $\\x$"}).assign(level=["=1+1", "b"] * 30)
    analyze(table.assign(y=table.y + (table.level == "b")))
    page = Path("out/report.html").read_text()
    assert "<b>k</b>" not in page and "&lt;b&gt;k&lt;/b&gt;" in page
    assert set(pd.read_csv("out/next.csv").level) == {"'=1+1", "b"}


def test_noise_has_no_skill_and_the_plain_sample_leads():
    table = pd.DataFrame(np.random.default_rng(2).normal(size=(30, 21))).rename(columns={20: "y"})
    _, found = analyze(table.rename(columns=lambda x: x if x == "y" else f"x{x}"))
    assert "no predictive skill" in Path("out/report.html").read_text().lower()
    assert found["quantiles"]["0.5"] == pytest.approx(table.y.median())


def test_a_study_declares_coded_levels_and_correlations():
    Path("study.toml").write_text(
        '[inputs]\na = {law="normal", mean=0, sd=1}\nb = {law="normal", mean=0, sd=1}\n'
        "c = {levels = {1=0.5, 2=0.3, 3=0.2}}\n"
        '[[correlations]]\ninputs = ["a", "b"]\nvalue = 0.8\n'
    )
    table = sq.sample(sq.study.read_inputs("study.toml")[0], 60, random_state=0)
    _, found = analyze(table.eval("y = a + b + 10 * (c == 2) + (c == 3)"), "--inputs", "study.toml")
    assert (found["mean"], found["variance"]) == pytest.approx((3.2, 19.96 + 3.6), rel=0.01)
    assert "sobol" not in found and found["shapley"]["a"]["shapley"] == pytest.approx(
        0.076, abs=0.02
    )


def test_fields_are_matched_by_id_with_inactive_cells_and_unrun_realizations(runs):
    Path("fields").mkdir()
    level = np.random.default_rng(0).uniform(0, 3, 80)
    for k, x in enumerate(level):
        Path(f"fields/perm_{k}.grdecl").write_text(
            f"PERMX\n0 1 2*{30 * np.exp(x)} /\nACTNUM\n0 3*1 /"
        )
    table = runs.assign(real=range(60), y=runs.x1 + level[:60])
    summary, found = analyze(table[::-1], "--fields", "fields")
    assert "80 realizations (60 simulated) of 3 active" in summary["notes"][0]
    assert found["q2"] > 0.7 and first_indices(found)["real"] > 0.4
    assert sum(x["weight"] for x in found["representative_realizations"]) == pytest.approx(1)
    assert sq.load("out/model.json").predict(table.assign(real=79)).shape == (60,)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda x: x[:3], {}, "3 runs .* at least 10"),
        (lambda x: x.rename(columns={"y": "yy"}), {}, "Did you mean 'yy'"),
        (lambda x: x.assign(x1=["O.5", *x.x1[1:]]), {}, "'O.5' in rows 0"),
        (lambda x: x.assign(k=["Low", "low"] * 30), {}, "Spell each level one way"),
        (lambda x: x, {"ignore": "x3"}, "no column 'x3'"),
    ],
)
def test_refusals_name_the_cause_and_leave_earlier_results(runs, change, options, message):
    Path("out").mkdir()
    Path("out/report.html").write_text("earlier")
    with pytest.raises(InputError, match=message):
        sq.analyze(change(runs), "y", "out", **options)
    assert Path("out/report.html").read_text() == "earlier"


def test_data_outside_a_declared_law_and_overwriting_an_input_are_refused(runs):
    with pytest.raises(SupportError, match=r"'x1'.* in rows 7\."):
        sq.analyze(runs.assign(x1=runs.x1.mask(runs.index == 7, 4.0)), "y", inputs=LAWS)
    runs.to_csv("next.csv")
    with pytest.raises(InputError, match="would be overwritten"):
        sq.analyze("next.csv", "y", ".")


def test_the_truss(public_data):
    found = sq.analyze(public_data / "truss/truss_train.csv", "Y")
    truth = pd.read_csv(public_data / "truss/truss_validation.csv")
    assert len(found.summary["inputs"]) == 10
    assert found.summary["outputs"]["Y"]["mean"] == pytest.approx(truth.Y.mean(), rel=0.02)
    with pytest.warns(UserWarning, match="far outside"):
        assert found.models["Y"].score(truth, truth.Y) > 0.9995


def test_a_realization_beside_the_run_id_is_held_out_whole(runs):
    geology = np.random.default_rng(0).normal(size=(2, 15)).repeat(4, axis=1)
    table = runs.assign(
        run_id=range(60), realization=np.arange(60) // 4, x1=geology[0], y=geology[1]
    )
    summary, found = analyze(table)
    assert summary["columns"]["realization"] == "id" and found["q2"] < 0.2


def test_an_empty_row_hides_no_input_and_a_noisy_output_fails_with_its_runs(runs):
    table = runs.assign(z=np.random.default_rng(0).normal(size=60))
    table.loc[5, ["y", "z"]] = table.loc[9] = np.nan
    summary, _ = analyze(table.reset_index(names="run"))
    assert list(summary["inputs"]) == ["x1", "x2"] and summary["columns"]["z"] == "another output"


def test_a_one_at_a_time_design_is_called_out_and_a_tie_does_not_pass_the_threshold():
    table = pd.DataFrame(np.vstack([np.zeros(6), np.eye(6), -np.eye(6)]), columns=list("abcdef"))
    summary, found = analyze(table.eval("y = a"), "--threshold", "0")
    assert "one input at a time" in summary["notes"][0]
    assert found["exceedance"]["probability"] == pytest.approx(1 / 13, abs=0.005)


def test_a_series_mean_describes_the_same_successful_runs_as_its_bands(runs):
    y = runs.x1.where(runs.x1 < 0.6)
    table = runs[["x1", "x2"]].assign(**{"y@1": y, "y@2": 2 * y})
    found = sq.analyze(table, "y", inputs=LAWS).summary["outputs"]["y"]
    assert found["mean"] == pytest.approx([-0.2, -0.4], abs=0.04)
