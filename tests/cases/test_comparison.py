import numpy as np
import pandas as pd
import pytest

from stratauq.cases import analytic
from stratauq.cases.comparison import compare, fresh_splits, table_splits


def test_ackley_is_zero_at_the_origin_and_has_its_closed_form_at_whole_numbers():
    assert np.allclose(analytic.ackley([[0] * 10, [1] * 10]), [0, 20 * (1 - np.exp(-0.2))])


def test_test_runs_stay_the_same_as_training_grows_and_never_train():
    table = pd.DataFrame({"x": np.arange(130.0)})
    small = table_splits(table[:100], table.x[:100], 20, 3, 0, paper=(100, 25))
    large = table_splits(table, table.x, 105, 3, 0, paper=(100, 25))
    for few, many in zip(small, large, strict=True):
        assert few.X_test.equals(many.X_test) and len(many.y_train) == 105
        assert not set(many.y_train) & set(many.y_test)


def test_a_method_is_scored_at_the_size_that_it_chose():
    inputs = analytic.ishigami_inputs()
    splits = fresh_splits(inputs, analytic.ishigami, 60, 2, seed=0)
    comparison = compare(inputs, splits, degree=6, max_terms=30)
    for method, fits in comparison.fits.items():
        expected = [1 - f.score(s.X_test, s.y_test) for f, s in zip(fits, splits, strict=True)]
        assert comparison.errors[method].tolist() == pytest.approx(expected)
