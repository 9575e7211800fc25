import pytest

from refal.errors import RefalError
from refal.oracle.protocol import Fields


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        (lambda message: message.integer("half"), "a whole number"),
        (lambda message: message.signs("list"), "labels of 1 or -1"),
        (lambda message: message.rows("list", 2), "distinct row numbers from 0 to 1"),
        (lambda message: message.rows("twice", 2), "distinct row numbers from 0 to 1"),
    ],
)
def test_a_field_of_the_wrong_kind_is_refused(read, expected):
    with pytest.raises(RefalError, match=expected):
        read(Fields({"half": 0.5, "list": [1, 2], "twice": [1, 1]}))
