import numpy as np
import pytest

import evtlib
from evtlib.core.i18n import Wording
from evtlib.report.blocks import render_text
from evtlib.report.chapters.models import compose_gp_section, compose_rgev_section
from evtlib.report.chapters.summary import describe_requirements
from evtlib.report.chapters.verdict import build_checks_table, format_headline_bound
from evtlib.settings.fmr import FmrSettings
from evtlib.tail.evaluation.operating_points import Rate
from evtlib.tail.evaluation.verdict import RequirementCheck, RequirementVerdict

WORDING = Wording("en")


def build_verdict(rate, limit, decision, measured, scope="all"):
    check = RequirementCheck(rate, scope, limit, False, decision, measured)
    return RequirementVerdict(decision, 0.5, "given", None, [check])


@pytest.mark.parametrize(
    ("rate", "scope", "limit", "decision", "measured", "expected"),
    [
        ("fmr", "all", 0.125, "PASS", (0.1, 0.081, 0.1231), "0.1 [0.081; 0.124]"),
        ("fmr", "all", 0.2, "PASS", (0.1, 0.081, 0.1231), "0.1 [0.081; 0.13]"),
        ("fmr", "all", 0.1, "FAIL", (0.2, 0.1042, 0.3), "0.2 [0.104; 0.3]"),
        ("fnmr", "all", 0.05, "FAIL", (0.06, 0.050012, 0.07), "6% [5.001%; 7%]"),
        ("fnmr", "group_ratio", 1.25, "FAIL", (1.5, 1.2512, 2), "1.5 [1.251; 2]"),
    ],
)
def test_printed_bounds_agree_with_the_decision(rate, scope, limit, decision, measured, expected):
    verdict = build_verdict(rate, limit, decision, Rate(*measured), scope)
    assert build_checks_table(verdict, WORDING).rows[0][1] == expected


def test_page_one_bound_of_a_pass_is_within_the_limit():
    measured = Rate(0.1, 0.081, 0.1231)
    verdict = build_verdict("fmr", 0.125, "PASS", measured)
    assert format_headline_bound(measured, "fmr", verdict, WORDING) == "0.124"
    assert format_headline_bound(measured, "fmr", None, WORDING) == "0.13"


def test_title_names_a_requirement_beside_the_profile():
    verdict = build_verdict("fnmr", 0.001, "FAIL", Rate(0.01, 0.005, 0.02))
    settings = FmrSettings(profile="common-criteria", required_fnmr=0.001)
    title = describe_requirements(settings, verdict, WORDING)
    assert settings.profile.title in title and title.endswith("and FNMR\xa0≤\xa00.1%")


def test_factor_is_described_with_labelled_tables_and_escaped_labels():
    scores = np.random.default_rng(1).normal(size=(2, 3000))
    groups = {"<i>": (evtlib.as_tail(scores[0]), None), "m": (evtlib.as_tail(scores[1]), None)}
    samples = [evtlib.FactorSamples(["sex"], groups)]
    (factor,) = evtlib.evaluate_factors(samples, evtlib.as_tail(scores.ravel()), None, [2.0])
    html = evtlib.describe_result(factor)._repr_html_()
    assert "False matches" in html and "&lt;i&gt;" in html and "<i>" not in html


@pytest.mark.parametrize(
    ("choose", "compose", "options"),
    [
        (evtlib.choose_gp, compose_gp_section, {"threshold": 50.0}),
        (evtlib.choose_rgev, compose_rgev_section, {"n": 3000, "r": 1}),
    ],
)
def test_analyst_choice_without_a_fit_is_not_called_used(choose, compose, options):
    choice = choose(np.random.default_rng(1).normal(size=3000), **options)
    text = render_text(compose(choice, "a reason", WORDING))
    assert "no model could be fitted" in text and "used here" not in text
