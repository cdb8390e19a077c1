import numpy as np
import pandas as pd
import pytest

from stratauq import runs
from stratauq.errors import AmbiguityError, InputError


def values(found, name="y"):
    return found.outputs[name].values


def is_right(found, scale=1):
    truth = found.inputs.eval("10 + x1 + 2 * x2 + x3 * x4")
    return np.allclose(values(found).iloc[:, -1], scale * truth)


def stacked(table, name, levels):
    table = table.assign(REAL=range(60))
    parts = (table.assign(**{name: x}, y=table.y * k) for k, x in enumerate(levels, start=1))
    return pd.concat(parts, ignore_index=True)


@pytest.mark.parametrize(
    ("name", "levels"),
    [("ZONE", ["Upper", "Lower"]), ("FIPNUM", [1, 2, 3]), ("unit", list("abc")), ("k", [1, 2])],
)
@pytest.mark.parametrize("ids", ["REAL", "row numbers too"])
def test_a_row_for_each_zone_is_not_a_run(table, ask, name, levels, ids):
    long = stacked(table, name, levels).eval("bulk = 3 * y + x1")
    long = long if ids == "REAL" else long.reset_index(names="")
    found = ask("parts of each run", long, ignore="bulk")
    assert found.count == 60 and is_right(found) and found.groups is None


def test_zones_with_no_id_or_in_a_second_table(X, table, ask):
    long = stacked(table, "ZONE", ["Upper", "Lower"])
    assert ask("ZONE", long.drop(columns="REAL")).count == 60
    assert is_right(ask("ZONE", X.assign(REAL=range(60)), long[["REAL", "ZONE", "y"]], answer=1), 2)


def test_a_repeated_id_whose_inputs_differ_is_a_group(table, rng, read, ask):
    table = table.assign(REAL=np.arange(60) // 6)
    for inputs in ({}, {"rate": [50, 80, 110, 140, 170, 200] * 10}, {"T": rng.uniform(size=60)}):
        assert read(table.assign(**inputs)).groups.nunique() == 10
    assert "years" in read(table.assign(years=rng.uniform(size=60))).inputs
    plans = table[["REAL", "y"]].assign(plan=list("abcdef") * 10)
    assert ask("told apart by 'plan'", plans, answer=-1).groups.nunique() == 10


def test_what_a_realization_shares_is_tested_once_for_it(rng, read):
    for _ in range(10):
        geology = pd.DataFrame(rng.normal(size=(10, 4)), columns=list("abcd")).reset_index(
            names="real"
        )
        table = geology.loc[geology.index.repeat(12)].assign(q=rng.uniform(size=120))
        assert read(table.eval("y = a + q")).inputs.shape == (120, 5)


@pytest.mark.parametrize(
    ("name", "levels"),
    [("ENSEMBLE", ["a", "b"]), ("ITER", [0, 3]), ("case", ["es_prior", "the_posterior"])],
)
def test_ensembles_are_never_pooled_unasked(table, read, ask, name, levels):
    long = stacked(table, name, levels)
    assert is_right(ask("--where", long, answer=1), 2)
    assert ask("--where", long.assign(REAL=range(120))).count == 60
    assert ask("--where", long, answer=-1).groups.nunique() == 60
    with pytest.raises(InputError, match=f"no row with {name} = 7"):
        read(long, where={name: 7})


def test_two_tables_of_several_ensembles(X, table, read, rng):
    later = (X / 2).eval("y = 10 + x1 + 2 * x2 + x3 * x4")
    both = pd.concat(
        [x.assign(ENSEMBLE=k, REAL=range(60)) for k, x in (("a", table), ("b", later))]
    )
    tables = both.drop(columns="y"), both[["ENSEMBLE", "REAL", "y"]].sample(frac=1, random_state=0)
    one, pooled = read(*tables, where={"ENSEMBLE": "b"}), read(*tables, ignore="ENSEMBLE")
    assert (one.count, pooled.count) == (60, 120) and is_right(one) and is_right(pooled)


def test_where_on_the_results_leaves_runs_out_and_fails_none(X, table, read):
    results = table[["y"]].assign(id=range(60), batch=[1, 2] * 30)
    found = read(X.assign(id=range(60)), results, where={"batch": "2"})
    assert found.count == 30 and is_right(found)


def test_a_run_listed_twice_is_counted_once(table, read, ask):
    table = table.assign(run=range(60))
    found = read(pd.concat([table[:3].assign(y=np.nan), table, table[5:9]]))
    assert found.count == 60 and is_right(found) and "counted once" in found.notes[0]
    replicated = pd.concat([table, table.assign(y=table.y + 0.1)])
    assert ask("but not its results", replicated).groups.nunique() == 60


def history(table, times):
    rows = [table.iloc[[k] * len(t)].assign(run=k, time=t) for k, t in enumerate(times)]
    return pd.concat(rows).eval("y = y * time")


def test_one_run_that_chops_its_steps_does_not_cut_the_others(table, read):
    yearly = np.arange(0, 3651, 365)
    found = read(history(table, [np.union1d(yearly[:3], np.arange(0, 900, 29))] + [yearly] * 29))
    assert found.outputs["y"].times == yearly.tolist()
    assert values(found).count().tolist() == [30] * 3 + [29] * 8
    assert np.allclose(values(found)[730], 730 * table.y[:30])


def test_runs_with_steps_of_their_own(table, rng, read):
    times = [np.append(np.sort(rng.uniform(0, 100, 12 + k)), [100]) for k in range(20)]
    long = history(table, [np.append(0, t) for t in times]).eval("FOPR = time")
    found = read(long.sample(frac=1, random_state=0))
    assert np.allclose(
        values(found),
        np.outer(found.inputs.eval("10 + x1 + 2 * x2 + x3 * x4"), found.outputs["y"].times),
    )
    rates = found.output("FOPR")  # held over each step
    assert (rates.values + 1e-4 >= rates.times).all(axis=None) and (
        rates.values - 1 > rates.times
    ).any(axis=None)


def test_a_missing_time_stays_missing(table, read):
    found = read(history(table, [[0, 1, 3]] + [[0, 1, 2, 3]] * 19))
    assert values(found).count().tolist() == [20, 20, 19, 20]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y", "%m/%d/%Y"])
def test_dates(table, read, spelling):
    dates = pd.to_datetime(["2029-12-31", "2030-01-31", "2030-11-30"])
    found = read(stacked(table, "DATE", dates.strftime(spelling)))
    assert found.outputs["y"].times == ["2029-12-31", "2030-01-31", "2030-11-30"] and is_right(
        found, 3
    )


def test_times_that_need_telling(table, read, ask):
    with pytest.raises(InputError, match="day or the month first"):
        read(stacked(table, "DATE", ["01/02/2030", "01/03/2030"]))
    assert is_right(read(stacked(table, "Zeit", [0.5, 2.5]), time="Zeit"), 2)
    assert is_right(read(stacked(table, "time", [1, 2]).drop(columns="REAL")), 2)
    assert is_right(read(stacked(table, "time", [1, 2]), where={"time": 2}), 2)
    zones = pd.concat(
        stacked(table, "time", [1, 2]).assign(ZONE=z).eval(f"y = y * {z}") for z in (1, 2)
    )
    assert is_right(ask("ZONE", zones, answer=1), 4)


def test_ids_in_the_index_of_a_frame(table):
    frame = stacked(table, "Date", pd.to_datetime(["2030-01-01", "2031-01-01"]))
    found = runs.read(frame.set_index(["REAL", "Date"]), None, runs.Options(("y",)))
    assert found.outputs["y"].times == ["2030-01-01", "2031-01-01"] and is_right(found, 2)


@pytest.fixture
def shuffled(table, rng):
    order = rng.permutation(60)
    return pd.DataFrame({"run_id": range(60), "key": order, "y": table.y[order].to_numpy()})


@pytest.mark.parametrize("id", ["run_id", "", "real_name"])
def test_pest_results_are_joined_on_their_key(X, shuffled, read, id):
    results = shuffled.rename(columns={"key": "input_run_id"}).assign(failed_flag=0, phi=1.0)
    results.loc[7, ["failed_flag", "y"]] = 1, -1e10
    found = read(
        X.reset_index(names=id), results[["run_id", "input_run_id", "failed_flag", "phi", "y"]]
    )
    truth = found.inputs.eval("10 + x1 + 2 * x2 + x3 * x4")
    assert (values(found).y - truth).abs().max() < 1e-9 and values(found).y.count() == 59


def test_a_join_checks_its_key(X, shuffled, read, ask):
    inputs = X.reset_index(names="run_id")
    assert is_right(read(inputs, shuffled, id=["run_id", "key"]))
    assert is_right(read(shuffled, inputs, id=["key", "run_id"]))
    for name in ("case", "key"):
        assert is_right(ask("pair different rows", inputs, shuffled.rename(columns={"key": name})))
    with pytest.raises(InputError, match="disagree on 'x1'"):
        read(inputs, shuffled.assign(x1=X.x1[shuffled.key].to_numpy()).drop(columns="key"))


def test_ids_that_count_from_0_and_from_1(X, table, read):
    with pytest.raises(AmbiguityError, match="only if they are shifted"):
        read(X.reset_index(names="run"), table[["y"]].assign(run=range(1, 61)))
    assert (
        read(X.reset_index(names="run")[:-1], table[["y"]].reset_index(names="run")[1:]).count == 59
    )


def test_row_numbers_are_no_key_once_rows_are_missing(X, table, read):
    results = table[["y"]].drop([4, 9]).reset_index(drop=True).reset_index(names="")
    with pytest.raises(AmbiguityError, match="only number their rows"):
        read(X.reset_index(names=""), results)


def test_histories_of_each_realization_at_several_rates(table, read, ask):
    long = pd.concat(stacked(table, "time", [1, 2, 3]).assign(rate=q) for q in (50, 100))
    long = long.eval("y = y * rate").eval("YEARS = time / 365")
    found = read(long)
    assert found.count == 120 and found.groups.nunique() == 60 and found.inputs.shape[1] == 5
    assert is_right(found, 3 * found.inputs.rate)
    plans = long.assign(rate=long.rate.map({50: "low", 100: "high"}))
    assert ask("told apart by 'rate'", plans, answer=-1).count == 120
    assert read(plans, at={"rate": ["low", "high"]}).count == 120


def test_a_run_with_rows_for_an_unknown_quantity(table, ask):
    long = stacked(table, "depth", [1200.0, 1350.5, 1500.0]).rename(columns={"REAL": "run"})
    assert is_right(ask("told apart by 'depth'", long, answer=-2), 3)


def test_times_shared_only_at_the_start_do_not_make_the_grid(table, rng, read):
    times = [[1, 4, 13, 40, 121, *np.sort(rng.uniform(130, 3600, 20)), 3650] for _ in range(20)]
    assert len(read(history(table, times)).outputs["y"].times) == 26
    jittered = [np.array([0.1, 0.2, 0.3], "f4" if k % 2 else "f8").astype(float) for k in range(20)]
    found = read(history(table, jittered))
    assert found.outputs["y"].times == [0.1, 0.2, 0.3] and values(found).count().min() == 20


def test_a_control_named_like_a_vector_is_an_input_of_a_long_table(table, read):
    long = stacked(table, "DATE", ["2030-01-01", "2031-01-01"]).rename(columns={"x4": "FWIR"})
    assert "FWIR" in read(long).inputs


def test_a_comma_in_where_is_not_guessed_to_be_a_decimal_mark(table, read):
    table = table.assign(dip=[0, 0.1, 1, 2] * 15)
    with pytest.raises(InputError, match="within a number or between two"):
        read(table, where={"dip": "0,1"})
    assert read(table, where={"dip": ["0", "1"]}).count == 30
    assert read(table, where={"dip": "1,2"}).count == 30
    assert read(table, where={"dip": "0.1"}).count == 15
