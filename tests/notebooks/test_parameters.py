import pytest
from hypothesis import given
from hypothesis import strategies as st

from stratauq.errors import ParameterError
from stratauq.notebooks.parameters import assignments, converted

DEFAULTS = assignments("n_train = 200  # runs\nl1 = 0.0\nsizes = [5]\nrefit: bool = True\nd = 'x'")


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("l1", "1e-8", 1e-8),
        ("l1", 1, 1.0),
        ("n_train", "1e3", 1000),
        ("sizes", "[1,2]", [1, 2]),
        ("sizes", "(1, 2)", [1, 2]),
        ("sizes", 7, [7]),
        ("refit", "False", False),
        ("refit", "false", False),
        ("d", 2027, "2027"),
    ],
)
def test_values_take_the_type_of_their_default(name, text, value):
    assert repr(converted({name: text}, DEFAULTS)[name]) == repr(value)


@given(st.floats(allow_nan=False, allow_infinity=False), st.lists(st.integers()))
def test_text_round_trips(number, numbers):
    given = {"l1": number, "sizes": numbers}
    assert converted({name: str(value) for name, value in given.items()}, DEFAULTS) == given


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_train", "ten"), ("n_train", 2.5), ("n_train", True), ("refit", "no"), ("l1", "1,5")],
)
def test_a_value_of_another_type_is_refused(name, value):
    with pytest.raises(ParameterError, match=name):
        converted({name: value}, DEFAULTS)
