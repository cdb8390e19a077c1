import numpy as np
import pytest
from scipy import signal

import stratauq as sq
from stratauq.errors import InputError
from stratauq.fields import channel_image, connectivity, quilt, variogram

LAGS = [2, 5, 10, 20]


@pytest.fixture(params=["ours", "Strebelle"])
def image(request):
    if request.param == "ours":
        return channel_image()
    folder = request.getfixturevalue("public_data")
    return sq.read_field(folder / "training_images/ti_strebelle.sgems")[:, :, 0]


def test_realizations_have_the_images_statistics_without_copying_it(image):
    fields = np.array([quilt(image, (100, 100), random_state=seed) for seed in range(40)])
    corners = np.random.default_rng(0).integers(len(image) - 100, size=(40, 2))
    windows = np.array([image[i : i + 100, j : j + 100] for i, j in corners])
    assert fields.mean() == pytest.approx(image.mean(), abs=0.02)
    for axis in (0, 1):
        np.testing.assert_allclose(*(variogram(x, LAGS, axis) for x in (fields, image)), atol=0.025)
        joined = [connectivity(x, LAGS, axis) for x in (fields, windows)]
        np.testing.assert_allclose(*joined, atol=0.2)
    signs = 2.0 * image - 1
    for field in fields[:5]:
        assert signal.correlate(signs, 2.0 * field - 1, "valid").max() < 0.75 * field.size
    assert np.mean(fields[1:] != fields[:-1]) > 0.35


def test_wells_are_honoured_by_whole_bodies():
    wells = {(10, 10): 1, (50, 52): 0, (80, 30): 1}
    for seed in range(10):
        field = quilt(channel_image(), (100, 100), wells=wells, random_state=seed)
        for (i, j), facies in wells.items():
            assert (
                field[i, j] == facies and np.sum(field[i - 1 : i + 2, j - 1 : j + 2] == facies) > 1
            )


def test_stripes_have_their_known_statistics_from_lag_zero_on():
    stripes = np.tile([1, 0], (6, 3))
    assert variogram(stripes, range(4), axis=1).tolist() == [0, 0.5, 0, 0.5]
    assert connectivity(stripes, [0, 2], axis=1).tolist() == [1, 0]
    assert connectivity(stripes, [5], axis=0).tolist() == [1]


@pytest.mark.parametrize("lag", [-1, 1.5, 6])
def test_a_lag_that_the_field_lacks_is_refused(lag):
    with pytest.raises(InputError, match="from 0 to 5"):
        variogram(np.eye(6), [lag], axis=0)
