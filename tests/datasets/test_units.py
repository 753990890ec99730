"""Whose word on the unit counts."""

import numpy as np
import pytest

from mpp.datasets.units import in_metres
from mpp.errors import UserError
from mpp.io.cloud import Cloud

FOOT, SURVEY_FOOT = 0.3048, 0.30480060960121924


@pytest.mark.parametrize(
    ("stated", "given", "metres"),
    [
        (None, None, [1] * 3),
        (None, "mm", [0.001] * 3),
        (None, "us-ft", [SURVEY_FOOT] * 3),
        ((1, 1, FOOT), None, [1, 1, FOOT]),
        ((SURVEY_FOOT,) * 3, "ft", [SURVEY_FOOT] * 3),
    ],
)
def test_the_files_unit_comes_first_then_the_users_then_metres(stated, given, metres):
    found = in_metres(Cloud(np.eye(3), unit=stated), given)
    assert found.dtype == np.float64 and found == pytest.approx(metres, rel=1e-12)


@pytest.mark.parametrize(
    ("stated", "given", "message"),
    [
        ((FOOT,) * 3, "m", "is in ft, not m"),
        ((1, 1, 0.2), "m", "is in m and units of 0.2 m, not m"),
        ((np.nan, np.nan, 1), "m", "degrees.*Project"),
        (None, "feet", "Unknown unit 'feet'"),
    ],
)
def test_a_unit_that_cannot_be_right_is_refused(stated, given, message):
    with pytest.raises(UserError, match=message):
        in_metres(Cloud(np.eye(3), unit=stated), given)
