from typing import get_args

import pytest

from evtlib.core.i18n import Wording
from evtlib.lr.calibrators.table import CALIBRATORS
from evtlib.settings.lr import CalibratorName


def test_settings_accept_exactly_the_calibrators():
    assert get_args(CalibratorName) == tuple(CALIBRATORS)


@pytest.mark.parametrize("language", ["en", "ru"])
@pytest.mark.parametrize("table", ["method", "method_in_text"])
def test_each_calibrator_has_a_distinct_name(language, table):
    names = {Wording(language)(f"lr.{table}.{method}") for method in CALIBRATORS}
    assert len(names) == len(CALIBRATORS)
