"""Other programs' run folders, and each kind of output, through ``collect``."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import resfo

from stratauq import study
from stratauq.errors import InputError
from stratauq.formats import write_summary

SUMMARY = 'results = "CASE.SMSPEC"\n'
PERM = '[inputs]\nPERM = { law = "uniform", min = 0, max = 1 }'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def summary(folder="r1", days=(365, 730), start="2030-01-01", **attrs):
    days = np.array(days, float)
    rate = np.where(days <= 365, 100.0, 20)
    vectors = {"FOPR": rate, "FOPT": np.cumsum(rate * np.diff(days, prepend=0)), "FPR": 200 + days}
    table = pd.DataFrame(vectors, days)
    table.attrs = {"start": pd.Timestamp(start), "units": {"FOPT": "SM3"}} | attrs
    write_summary(f"{folder}/CASE", table)


def collect(text, folders="r*"):
    write("study.toml", text)
    return study.collect("study.toml", folders, "out")


def outputs(entries, settings=SUMMARY, row=0):
    table = collect(f"{settings}[outputs]\n{entries}").iloc[row].dropna()
    return {name: x for name, x in table.items() if not name.startswith("run_")}


def test_rates_hold_over_their_step_and_totals_grow_from_zero():
    summary()
    assert outputs(
        "FOPR = { at = [10, 365, 400] }\nFOPT = { at = [10, 400] }\nFPR = { at = 400 }"
    ) == {
        **{"FOPR@10": 100, "FOPR@365": 100, "FOPR@400": 20},
        **{"FOPT@10": 1000, "FOPT@400": 37200, "FOPT_unit": "SM3", "FPR": 600},
    }


def test_dates_count_from_the_starts_hour_and_the_extension_may_be_lower_case():
    summary(start="2030-01-01 12:00")
    for path in list(Path("r1").iterdir()):
        path.rename(path.with_suffix(path.suffix.lower()))
    assert outputs("FOPT = { at = 2030-01-02 }")["FOPT"] == 50


def test_a_rise_needs_the_true_initial_value():
    summary()
    assert outputs('FPR = { reduce = "rise", initial = 200 }') == {"FPR": 730}
    assert outputs('FOPT = { reduce = "rise" }')["FOPT"] == 43800
    with pytest.raises(InputError, match=r"begins at day 365, when FPR is already 565.*initial ="):
        outputs('FPR = { reduce = "rise" }')
    summary(days=[0, 365, 730])
    assert outputs('FPR = { reduce = "rise" }') == {"FPR": 730}


def test_a_restart_without_its_base_gives_only_what_it_knows():
    summary(days=[500, 730])
    base = ("RESTART ", np.array([b"GONE    "]))
    resfo.write("r1/CASE.SMSPEC", [*resfo.read("r1/CASE.SMSPEC"), base])
    assert outputs("FOPR = {}") == {"FOPR": 20}
    assert outputs('FOPR = { at = [730] }\ny = { formula = "2 * FOPR@730" }')["y"] == 40
    for entry, message in (
        ('reduce = "max"', "before the restart"),
        ("at = 100", "begin at day 500"),
    ):
        with pytest.raises(InputError, match=message):
            outputs(f"FOPR = {{ {entry} }}")


def test_calendars_and_report_steps():
    summary("r1", [1, 365, 500, 730], reports=[365, 730])
    summary("r2", [3, 365, 730], reports=[365, 730])
    for at in ("yearly", "all"):
        found = outputs(f'FOPR = {{ at = "{at}" }}', row=1)
        assert found == {"FOPR@2031-01-01": 100, "FOPR@2032-01-01": 20}
    monthly = outputs('FOPT = { at = "monthly" }')
    assert len(monthly) == 25 and monthly["FOPT@2030-02-01"] == 3100


def test_runs_that_may_stop_early_keep_the_times_that_they_reached():
    summary("r1", [365])
    summary("r2", [365, 730])
    entries = 'FOPR = { at = [365, 730] }\nFPR = { at = "yearly" }'
    assert outputs(entries, f'{SUMMARY}end = "any"\n') == {"FOPR@365": 100, "FPR@2031-01-01": 565}


def test_all_puts_tables_with_steps_of_their_own_on_common_times():
    write("r1/h.csv", "time,q\n0,0\n1.5,3\n4,8\n")
    write("r2/h.csv", "time,q\n0,0\n4,4\n")
    assert outputs('q = { at = "all" }', 'results = "h.csv"\n', 1) == {
        "q@0": 0,
        "q@1.5": 1.5,
        "q@4": 4,
    }


def test_formulas():
    summary()
    write("r1/parameters.txt", "price 60")
    found = outputs("""
npv = { formula = "discounted(price * oil, 0.1) - 1e5", unit = "USD" }
oil = { vector = "FOPT", at = "yearly" }
direct = { formula = "discounted(price * FOPT, 0.1) - 1e5" }
yearly = { formula = "diff(oil)" }
share = { formula = "oil@2031-01-01 / last(oil) + 0 * npv" }
ratio = { formula = "FOPT / FOPR", at = 730 }
peak = { formula = "2 * FOPR", reduce = "max" }
""")
    npv = 60 * (36500 / 1.1 ** (365 / 365.25) + 7300 / 1.1 ** (730 / 365.25)) - 1e5
    assert [found[x] for x in ("npv", "direct", "yearly@2032-01-01", "share", "ratio", "peak")] == (
        pytest.approx([npv, npv, 7300, 36500 / 43800, 2190, 200])
    )
    assert found["npv_unit"] == "USD"


def test_formulas_and_bounds_leave_the_other_outputs_of_a_json_file():
    write("r1/y.json", json.dumps({"a": 2, "b": [1, 5]}))
    entries = 'a = { min = 0 }\nc = { formula = "a * sum(b)" }'
    assert outputs(entries, 'results = "y.json"\n') == {"a": 2, "b@0": 1, "b@1": 5, "c": 12}


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("2 * FOTP", "Did you mean 'FOPT'"),
        ("2 * (FOPT", "output 'y': .*cannot be read"),
        ("discounted(FOPT, 8)", "as a fraction"),
        ("last(max(FOPT))", "last takes a series"),
        ("diff(a@5)", "diff takes a series"),
        ("a + FOPT", "the same moments"),
    ],
)
def test_bad_formulas(formula, message):
    summary()
    with pytest.raises(InputError, match=message):
        outputs(f'a = {{ vector = "FOPT", at = [5, 9] }}\ny = {{ formula = "{formula}" }}')


@pytest.mark.parametrize("end", ["", "end = 10"])
def test_a_history_that_stops_early_is_a_failed_run(end):
    write("r1/h.csv", "time,q\n0,1\n10,2\n")
    write("r2/h.csv", "time,q\n0,1\n")
    write("r3/h.csv", "time,q\n0,1\n5,2\n")
    table = collect(f'results = "h.csv"\n{end}\n[outputs]\nq = {{}}')
    assert table.run_status.tolist() == ["ok", "failed", "failed"] and "day 5" in table.run_error[2]


def test_a_lone_row_is_no_history():
    write("r1/h.csv", "days,q\n5,1\n")
    write("r2/h.csv", "days,q\n9,1\n")
    assert collect('results = "h.csv"\n[outputs]\ndays = {}').days.tolist() == [5, 9]


def test_dates_that_could_be_read_in_two_ways_are_refused():
    write("r1/h.csv", "date,q,p\n01/02/2030,0,0\n01/03/2030,10,0\n")
    with pytest.raises(InputError, match="has '01/02/2030'"):
        outputs("q = { at = 2 }", 'results = "h.csv"\n')


def test_a_history_with_dates():
    write("r1/h.csv", "date,q\n2030-01-01,0\n2030-01-11,10\n")
    assert outputs("q = { at = 2030-01-04 }", 'results = "h.csv"\nend = 2030-01-11\n') == {"q": 3}


@pytest.mark.parametrize(
    "text",
    [
        "oil 1.5\ngas 2e3\n",
        "# results\r\noil = 1.5\r\n\r\ngas: 2.0D+03\r\n",
        "oil;1,5\ngas;2000",
        "oil,1.5\ngas,2000",
        " 1.5 oil\n 2000 gas",
        "name,value\noil,1.5\ngas,2000",
        "oil gas\n1.5 2000",
    ],
)
def test_names_with_their_values(text):
    write("r1/y.txt", text)
    assert outputs("", 'results = "y.txt"\n') == {"oil": 1.5, "gas": 2000}
    assert outputs('y = "gas"', 'results = "y.txt"\n') == {"y": 2000}


@pytest.mark.parametrize("name", ["npv.txt", "npv.json"])
def test_a_file_with_one_number(name):
    write(f"r1/{name}", "-1.5e3\n")
    assert outputs("", f'results = "{name}"\n') == {"npv": -1500}


def ert(parameters, name="parameters.txt", folder="r1"):
    write(f"{folder}/{name}", parameters)
    write(f"{folder}/y.txt", "y 1")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("parameters.txt", "ROCK:PERM 100\nLOG10_ROCK:PERM 2\n"),
        ("parameters.txt", "LOG10_ROCK:PERM 2\nROCK:PERM = 100 # mD\n"),
        ("parameters.json", '{"ROCK": {"PERM": 100}, "LOG10_ROCK": {"PERM": 2}, "ROCK:PERM": 100}'),
        ("parameters.json", '{"PERM": {"value": 100}}'),
    ],
)
def test_erts_logarithms_are_not_the_parameter(name, text):
    ert(text, name)
    assert collect(f'results = "y.txt"\n{PERM}').PERM[0] == 100
    assert collect('results = "y.txt"').filter(like="PERM").to_numpy().tolist() == [[100]]


def test_a_name_in_two_groups_is_a_question():
    ert("UPPER:PERM 1\nLOWER:PERM 2")
    with pytest.raises(InputError, match=r"'UPPER:PERM', 'LOWER:PERM'.*full name"):
        collect(f'results = "y.txt"\n{PERM}')
    assert (
        collect('results = "y.txt"\n' + PERM.replace("PERM", '"LOWER:PERM"'))["LOWER:PERM"][0] == 2
    )


@pytest.mark.parametrize(("other", "value"), [("0,5", 1.25), ("1,250.5", 1250), ("3", None)])
def test_a_comma_follows_the_rule_of_tables(other, value):
    ert("PERM 1,250")
    ert(f"PERM {other}", folder="r2")
    if value is None:
        with pytest.raises(InputError, match=r"r1/parameters.txt: '1,250' could have a decimal"):
            collect('results = "y.txt"')
    else:
        assert collect('results = "y.txt"').PERM[0] == value


def test_erts_iterations_and_errors():
    for real, step in np.ndindex(2, 2):
        ert(f"PERM {real}", folder=f"runs/realization-{real}/iter-{step}")
    write("runs/realization-1/iter-0/ERROR", "<error><reason>exit code 1</reason></error>")
    table = collect('results = "y.txt"', "runs/realization-*/iter-*")
    assert table.run_id.tolist() == ["realization-0"] * 2 + ["realization-1"] * 2
    assert table.iteration.tolist() == [0, 1, 0, 1] and table.y.isna().tolist() == [0, 0, 1, 0]
    assert "exit code 1" in table.run_error[2]
    assert "iteration" not in collect('results = "y.txt"', "runs/*/iter-1")


def test_earlier_attempts_are_not_runs_and_ids_are_distinct():
    for name in ("a/case1", "a/case1.attempt1", "b/case1", "b/case2"):
        ert("PERM 1", folder=name)
    assert collect('results = "y.txt"', "[ab]/*").run_id.tolist() == [
        "a/case1",
        "b/case1",
        "b/case2",
    ]


def test_runs_of_two_versions_are_not_pooled():
    for version in "ab":
        ert('{"x": 1}', "stratauq-inputs.json", f"runs/{version}/point")
    with pytest.raises(InputError, match="different versions"):
        collect('results = "y.txt"', "runs/*/*")
