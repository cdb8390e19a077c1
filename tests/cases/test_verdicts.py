import numpy as np
import pandas as pd
import pytest
from scipy import stats

from stratauq.cases.verdicts import Ratio, judge


def test_the_interval_is_that_of_a_paired_t_test_on_logarithms():
    ours, theirs = np.random.default_rng(0).lognormal(size=(2, 12))
    ratio = Ratio.of("", ours, theirs)
    expected = stats.ttest_rel(np.log(ours), np.log(theirs)).confidence_interval()
    assert np.allclose(np.log([ratio.low, ratio.high]), expected)


@pytest.mark.parametrize(
    ("low", "high", "lower", "alike", "words"),
    [
        (0.4, 0.9, "holds", "does not hold", "40% lower than"),
        (0.95, 1.05, "does not hold", "holds", "within 10% of"),
        (0.8, 1.3, "inconclusive", "inconclusive", "not clearly different from"),
        (2, 8, "does not hold", "does not hold", "4.0 times higher than"),
    ],
)
def test_the_rule(low, high, lower, alike, words):
    ratio = Ratio("", np.sqrt(low * high), low, high)
    assert (ratio.outcome("lower"), ratio.outcome("alike"), ratio.in_words) == (lower, alike, words)


def test_one_repeat_decides_nothing():
    assert Ratio.of("", [1], [100]).outcome("lower") == "inconclusive"


def test_one_failing_part_fails_a_claim_but_an_analogue_does_not_refute_it():
    ratios = [Ratio("a", 0.5, 0.4, 0.6), Ratio("b", 2, 1.5, 3)]
    assert judge("", ratios, "lower", "the paper's").label == "does not hold"
    assert judge("", ratios, "lower", "analogue").label == "does not hold in our analogue"


def test_repeats_are_paired_by_position_whatever_their_labels():
    ratio = Ratio.of("", pd.Series([2.0, 4.0], [0, 1]), pd.Series([1.0, 2.0], [5, 6]))
    assert (ratio.low, ratio.high) == pytest.approx((2, 2))
