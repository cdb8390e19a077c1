import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import decomposition
from sklearn.utils.estimator_checks import parametrize_with_checks

import stratauq as sq
from stratauq.errors import InputError

FIELDS = np.random.default_rng(0).normal(100, 1, (30, 6, 5))


def test_components_are_scikit_learns_at_the_papers_width():
    flat = FIELDS.reshape(30, -1)
    width = np.sort(cdist(flat, flat), axis=1)[:, 1].mean()
    ours = sq.KernelPCA(5).fit(FIELDS)
    theirs = decomposition.KernelPCA(5, kernel="rbf", gamma=0.5 / width**2).fit(flat)
    assert ours.width_ == pytest.approx(width)
    found, expected = ours.transform(FIELDS + 0.3), theirs.transform(flat + 0.3)
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=1e-4)


def test_a_share_keeps_just_enough_components():
    shares = sq.KernelPCA(0.8).fit(FIELDS).explained_variance_ratio_
    assert shares[:-1].sum() < 0.8 <= shares.sum()


def test_a_training_field_comes_back_and_inactive_cells_do_not_count():
    fields = FIELDS.copy()
    fields[:, 0] = np.nan
    pca = sq.KernelPCA(1.0).fit(fields)
    np.testing.assert_allclose(pca.inverse_transform(pca.scores_[:3]), fields[:3], atol=1e-5)
    assert pca.width_ == pytest.approx(sq.KernelPCA(2).fit(FIELDS[:, 1:]).width_)


def test_a_pre_image_is_nearer_in_feature_space_than_any_training_field():
    pca = sq.KernelPCA(4).fit(FIELDS)
    weights = pca.scores_[0] @ (pca.scores_ / pca.eigenvalues_).T + 1 / 30
    candidates = np.concatenate([pca.inverse_transform(pca.scores_[0]), FIELDS]).reshape(31, -1)
    kernel = np.exp(-cdist(candidates, candidates[1:], "sqeuclidean") / (2 * pca.width_**2))
    assert (kernel @ weights).argmax() == 0


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ([np.ones((2, 2)), np.ones((2, 3))], "unequal shapes"),
        (np.ones((5, 2, 2)), "identical"),
        ([[1, 2], [np.nan, 3]], "Field 1 is NaN"),
    ],
)
def test_bad_ensembles_are_named(fields, message):
    with pytest.raises(InputError, match=message):
        sq.KernelPCA().fit(fields)


@parametrize_with_checks([sq.KernelPCA(2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
