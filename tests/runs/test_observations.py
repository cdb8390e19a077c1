import numpy as np
import pandas as pd
import pytest

from stratauq.errors import InputError
from stratauq.runs import Options, read, read_observations, simulated_observations

HEAD = "name,value,error"


@pytest.fixture(scope="module")
def runs():
    k = np.linspace(1, 2, 12)
    days = {"2030-01-01": 0, "2030-01-11": 10, "2030-01-31": 30}
    table = pd.DataFrame({"k": k, "run_status": "ok", "oil": k**2})
    table = table.assign(**{f"WBHP:P1@{date}": k * day for date, day in days.items()})
    table = table.assign(**{"WBHP:P1_unit": "BARSA"}, **{f"q@{t}": k * t**2 for t in (1, 2, 3)})
    return read(table, None, Options.of({"output": "oil"}))


@pytest.fixture
def simulated(runs, tmp_path):
    def of(text):
        (path := tmp_path / "history.csv").write_text(text)
        return simulated_observations(read_observations(path), runs)

    return of


@pytest.mark.parametrize(
    "text",
    [
        f"{HEAD}\nWBHP:P1@2030-01-16,20,1\n",
        f"{HEAD}\nWBHP:P1@2030-01-16,20,5%\nWBHP:P1@2030-01-20,,5%\n",
        "Name;Date;Value;Error;Unit\nWBHP:P1;16.01.2030;20,0;5,0 %;bar\n",
        "name,time,value [bar],error (%)\nWBHP:P1,2030-01-16,20,5\n",
        f"{HEAD},min_error\nWBHP:P1@2030-01-16,20,1%,1\n",
    ],
)
def test_spellings_of_one_observation_between_the_runs_dates(simulated, text):
    found = simulated(text)
    assert found.table[["name", "value", "error"]].to_numpy().tolist() == [
        ["WBHP:P1@2030-01-16", 20, pytest.approx(1)]
    ]
    assert found.runs[0].to_numpy() == pytest.approx(15 * np.linspace(1, 2, 12))


def test_a_curve_between_the_runs_times_adds_to_the_error(simulated):
    found = simulated(f"{HEAD}\nq@1.5,3,0.001\nq@2,6,0.001\n")
    missed = np.sqrt(np.mean((found.runs[0] - np.linspace(1, 2, 12) * 1.5**2) ** 2))
    assert found.table["error"].tolist() == pytest.approx([missed, 0.001], rel=1e-3)


def test_errors_are_linked_in_order_of_time_within_a_series(simulated):
    found = simulated(f"{HEAD},correlation_time\nq@3,9,1,4\noil,2,1,4\nq@1,1,1,4\n")
    assert found.table["name"].tolist() == ["q@1", "q@3", "oil"]
    assert found.table["link"].tolist() == pytest.approx([0, np.exp(-0.5), 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEAD}\nWBHP:P2@2030-01-11,1,1\n", "Did you mean 'WBHP:P1'"),
        (f"{HEAD},unit\nWBHP:P1@2030-01-11,1,1,psia\n", "in psia, but the runs give it in BARSA"),
        (f"{HEAD}\noil,1,0\n", "no error above zero"),
        (f"{HEAD}\noil,0,10%\n", "min_error"),
        (f"{HEAD}\noil,1,-1\n", "below zero"),
        (f"{HEAD}\noil,1,\n", "no error above zero"),
        ("name,value\noil,1\n", "no column 'error'"),
        (f"{HEAD}\nq,1,1\n", "have no time"),
        (f"{HEAD}\noil@3,1,1\n", "is one number"),
        (f"{HEAD}\nq@4,1,1\n", "outside the times"),
        (f"{HEAD}\nq@2030-01-01,1,1\n", "have a date"),
        (f"{HEAD}\nq@2,1,1\nq@2,1,1\n", "repeat an earlier row"),
        (f"{HEAD},time\nWBHP:P1,1,1,01/02/2030\n", "day or the month first"),
    ],
)
def test_refusals_name_the_cause(simulated, text, message):
    with pytest.raises(InputError, match=message):
        simulated(text)


def test_an_observed_number_that_the_runs_give_in_two_units_is_refused():
    k = np.linspace(1, 2, 12)
    table = pd.DataFrame({"k": k, "run_status": "ok", "oil": k**2, "p": k})
    table["p_unit"] = ["bar", "psi"] * 6
    observed = read_observations(pd.DataFrame({"name": ["p"], "value": [1.5], "error": [0.1]}))
    with pytest.raises(InputError, match="several units"):
        simulated_observations(observed, read(table, None, Options.of({"output": "oil"})))
