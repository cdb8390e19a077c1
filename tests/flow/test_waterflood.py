import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stratauq as sq
from stratauq.cases import verification
from stratauq.errors import InputError


def water_in_place_matches_what_stayed(run):
    return run.saturation.mean() == pytest.approx(run.recovery[-1], abs=1e-9)


def test_buckley_leverett_is_approached_at_nearly_first_order():
    tables = [verification.buckley_leverett(n) for n in (100, 400, 1600)]
    errors = [(x.simulated - x.exact).abs().mean() for x in tables]
    assert errors[-1] < 0.004 and np.all(np.diff(np.log2(errors)) / 2 < -0.7)


@pytest.mark.parametrize("name", verification.OPM_FIELDS)
def test_opm_flow_agrees_at_default_settings(name):
    errors = verification.water_cut_errors(verification.opm_water_cut(name))
    assert errors["mean water cut"] < 0.005 and errors["breakthrough"] < 0.01


@given(st.integers(1, 12), st.integers(2, 12), st.floats(0, 3), st.floats(0.2, 50))
def test_any_field_is_bounded_and_conservative(nx, ny, sigma, ratio):
    field = np.exp(sigma * np.random.default_rng(nx).normal(size=(nx, ny)))
    run = sq.flow.waterflood(field, oil_viscosity_cp=ratio)
    assert water_in_place_matches_what_stayed(run)
    assert 0 <= run.saturation.min() <= run.saturation.max() <= 1 + 1e-12


def test_transposing_the_field_transposes_the_flood():
    field = np.exp(np.random.default_rng(0).normal(size=(20, 13)))
    one, other = sq.flow.waterflood(field), sq.flow.waterflood(field.T)
    np.testing.assert_allclose(one.saturation, other.saturation.T, atol=1e-6)


def test_a_stable_flood_converges_as_the_grid_is_refined():
    changes = np.diff(verification.refinement(1.0, (16, 32, 64))["recovery"])
    assert 0 < changes[1] < 0.7 * changes[0]


def test_spe10_stays_bounded_and_conservative(public_data):
    field = sq.read_field(public_data / "spe10_model1/PERM_SPE10MODEL1.INC", "PERMX", (100, 1, 20))
    run = sq.flow.waterflood(field[:, 0])
    assert water_in_place_matches_what_stayed(run)
    assert 0 <= run.water_cut.min() <= run.water_cut.max() <= 1


@pytest.mark.parametrize("bad", [0, -1, np.nan])
def test_unusable_permeability_is_named(bad):
    with pytest.raises(InputError, match=r"such as \[1, 0\]"):
        sq.flow.waterflood([[1, 1], [bad, 1]])


def test_impossible_saturations_are_refused():
    with pytest.raises(InputError, match="impossible"):
        sq.flow.Corey(initial=0.6, residual=0.5)


def test_a_negative_number_of_blocks_is_named():
    with pytest.raises(InputError, match="blocks"):
        sq.flow.waterflood(np.ones((4, 4)), blocks=-1)
