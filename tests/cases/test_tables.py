"""The committed tables are what today's code gives. If not, run `make reproduce`."""

import numpy as np
import pandas as pd
import pytest

from stratauq.cases import beyond, channels, co2, waterflood
from stratauq.cases.channel_forecasts import METHODS, VARIANTS, Contest
from stratauq.cases.runs import data_dir
from stratauq.errors import InputError
from stratauq.fields import channel_image

PHYSICS = waterflood.Physics()
CASES = {
    **{f"waterflood_{n}": (waterflood.model, waterflood.design(n, PHYSICS)) for n in (5, 15, 45)},
    "co2": (co2.model, co2.design()),
    "channels": (channels.model, channels.design()),
}


@pytest.mark.parametrize("name", CASES)
def test_stored_rows_are_simulated_again(name):
    (model, design), table = CASES[name], pd.read_csv(data_dir() / f"{name}.csv")
    pd.testing.assert_frame_equal(table[design.columns], design, check_dtype=False, rtol=1e-5)
    for row in (0, 421, 997):
        outputs = model(table[design.columns].to_dict("records")[row])
        assert outputs == pytest.approx(table.loc[row, list(outputs)].to_dict(), rel=1e-3, abs=1e-3)


def test_the_stored_image_is_the_generators():
    assert np.array_equal(channels.training_image(), channel_image())


def test_a_stored_trial_is_fitted_again():
    table = pd.read_csv(data_dir() / "beyond.csv")
    assert len(table) == len(beyond.design())
    row = table.query("case == 'Ackley' and method == 'AutoSurrogate' and runs == 50").iloc[0]
    assert beyond.trial(row)["test_error"] == pytest.approx(row["test_error"], rel=0.1)


@pytest.mark.parametrize("method", sorted({*METHODS, *VARIANTS} - {"Distance-based, no proxy"}))
def test_every_rival_finds_the_quantiles_of_a_plain_case(method):
    table = channels.runs().head(400)
    linear = 10 + table["sand_porosity"] * 100
    table = table.assign(build_up_bar=linear, proxy=linear, proxy_early=0, proxy_middle=0)
    contest = Contest.of(table, list(channels.PARAMETERS), np.zeros((400, 0)))
    assert contest.trial(method, 150, 0)["error"] < (0.12 if "rough" in method else 0.05)


def test_a_misspelt_rival_is_not_taken_for_another():
    contest = Contest.of(channels.runs().head(20), list(channels.PARAMETERS), np.zeros((20, 0)))
    with pytest.raises(InputError, match="Did you mean 'Random forest'"):
        contest.trial("Random forests", 15, 0)
