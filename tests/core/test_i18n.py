import re
from string import Formatter
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evtlib import InputError
from evtlib.core.i18n import Wording, load_phrases
from evtlib.report.findings import Deviation
from evtlib.tail import model_choice
from evtlib.tail.bound import assumptions
from evtlib.tail.evaluation.results import Standing
from evtlib.tail.evaluation.verdict import Reason

ENGLISH, RUSSIAN = Wording("en"), Wording("ru")
DIGITS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-")


def parse_number(text):
    return float(text.replace("\xa0×\xa010", "e").translate(DIGITS))


def get_placeholders(phrase):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(phrase) if name}


def test_both_languages_have_the_same_phrases_and_placeholders():
    english, russian = load_phrases("en"), load_phrases("ru")
    assert english.keys() == russian.keys()
    assert [
        key for key in english if get_placeholders(english[key]) != get_placeholders(russian[key])
    ] == []


def test_russian_uses_the_standards_terms_and_decimal_commas():
    assert [key for key, text in load_phrases("ru").items() if re.search(r"\bFN?MR\b", text)] == []
    assert RUSSIAN.format_upper_bound(2.4e-6) == "2,4\xa0×\xa010⁻⁶"
    assert RUSSIAN.format_score(-0.25) == "−0,25"
    assert RUSSIAN.format_count(1234567) == "1\xa0234\xa0567"


@given(st.floats(1e-18, 1))
def test_printed_limits_enclose_the_rate(rate):
    lower, upper = (
        parse_number(ENGLISH.format_lower_bound(rate)),
        parse_number(ENGLISH.format_upper_bound(rate)),
    )
    assert rate * 0.9 <= lower <= rate * (1 + 1e-8)
    assert rate * (1 - 1e-8) <= upper <= rate * 1.1


@pytest.mark.parametrize("power", range(3, 16))
def test_power_of_ten_is_not_rounded_up_by_floating_point_error(power):
    assert parse_number(ENGLISH.format_upper_bound(10.0**-power)) == float(f"1e-{power}")


@pytest.mark.parametrize("threshold", [0.4, 1e-7, 10000.4321, 123456789.0, -3.25, 0.1 + 0.2])
def test_a_threshold_is_printed_in_full(threshold):
    assert parse_number(ENGLISH.format_score(threshold)) == pytest.approx(threshold, rel=1e-13)


def test_proportion_below_one_is_not_printed_as_one():
    assert ENGLISH.format_rate(0.9997) == "0.999"
    assert ENGLISH.format_percent_rate(0.99997) == "99.9%"
    assert ENGLISH.format_proportion(0.998) == "99.8%"
    assert ENGLISH.format_proportion(0.9999999) != "100%"


@given(st.floats(1e-5, 1))
def test_printed_percent_limits_enclose_the_rate(rate):
    limits = ENGLISH.format_lower_percent(rate), ENGLISH.format_upper_percent(rate)
    lower, upper = (parse_number(text.removesuffix("%")) / 100 for text in limits)
    assert rate * 0.99 <= lower <= rate * (1 + 1e-8)
    assert rate * (1 - 1e-8) <= upper <= rate * 1.011


def test_unknown_language_is_rejected():
    with pytest.raises(InputError, match="one of en, ru, not 'de'"):
        Wording("de")("plot.score")


def test_braces_in_a_value_stay_text():
    assert "{bound}" in ENGLISH("page.number", number="{bound}")


@pytest.mark.parametrize(
    ("table", "codes"),
    [
        ("summary.refusal", get_args(assumptions.Refusal)),
        ("verdict.reason", get_args(Reason)),
        ("method.deviation", get_args(Deviation)),
        ("data.assumptions.thinning", get_args(assumptions.Thinning)),
        ("data.assumptions.independence", get_args(assumptions.Independence)),
        (
            "summary.not_extrapolated",
            {*get_args(assumptions.Thinning)} - {"second_peak", "saturated", "unknown"},
        ),
        ("fmr.standing", get_args(Standing)),
        ("models.rgev.candidate", get_args(model_choice.Refusal)),
        ("models.refusal", {*get_args(model_choice.Refusal)} - {"unfit"}),
    ],
)
def test_every_status_code_has_a_phrase(table, codes):
    assert [code for code in codes if f"{table}.{code}" not in load_phrases("en")] == []
