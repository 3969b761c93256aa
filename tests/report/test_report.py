import json
import re
from base64 import b64decode
from datetime import date

import jsonschema
import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from evtlib import FmrResults, describe_claim, estimate_fmr, simulate
from evtlib.report.blocks import render_text

pytestmark = pytest.mark.slow

MARKUP_TEXT = '<script>alert(1)</script> #import "x" $x$ =cmd _a_ {0} 中'
FULL_SETTINGS = f"""
[description]
lab = '{MARKUP_TEXT}'
report_number = 'TR-<b>14'
issue_date = 2026-03-04
customer = 'Port authority'
fields = {{ 'Order number' = 77 }}
deviations = ['One sensor was replaced.']
signatories = ['{MARKUP_TEXT}']
[fmr]
required = 1e-5
thresholds = [0.42]
[lr]
enabled = false
[gp]
threshold = 0.2
reason = '{MARKUP_TEXT}'
[groups]
strata = ["site"]
visit = "day"
[[exclude]]
subjects = ["sim0001", "sim0002"]
reason = "sim0001 was enrolled twice"
"""


@pytest.fixture(scope="module")
def pairs():
    return simulate.simulate_comparisons(120, 3).to_pandas()


@pytest.fixture(scope="module")
def default_report(run_notebooks, pairs):
    return run_notebooks(pairs)


@pytest.fixture(scope="module")
def anomalous_pairs(pairs):
    """One person under two ids, a site with higher scores, a tiny site, drift and failures."""
    rng, table = np.random.default_rng(1), pairs.copy()
    table["site"] = rng.choice([MARKUP_TEXT, "north", "tiny"], len(table), p=[0.5, 0.495, 0.005])
    table["day"] = rng.choice(["1", "2"], len(table))
    table["score"] += 0.02 * (table.site == MARKUP_TEXT) + 0.02 * (table.day == "2")
    table.loc[(table.ref_subject == "sim0001") & (table.probe_subject == "sim0002"), "score"] += 0.7
    table.loc[::500, "score"] = np.nan
    return table


@pytest.fixture(scope="module")
def full_report(run_notebooks, anomalous_pairs):
    return run_notebooks(anomalous_pairs, FULL_SETTINGS)


def test_page_one_bound_equals_estimate_fmr_and_covers_true_fmr(default_report, pairs):
    nonmated = pairs.query("ref_subject != probe_subject")
    estimate = estimate_fmr(nonmated.score, (nonmated.ref_subject, nonmated.probe_subject))
    point = default_report.results["headline"]
    assert point["claim"]["upper"] == pytest.approx(estimate.at(point["threshold"]).upper.item())
    assert point["claim"]["upper"] >= simulate.compute_true_fmr(point["threshold"])
    expected = f"FMR = 1 × 10⁻⁵ or less at 95% confidence, at the threshold {point['threshold']}"
    assert re.sub(r"\S+ × 10⁻.", "x", expected) in re.sub(
        r"\S+ × 10⁻.", "x", default_report.first_page
    )
    assert point["claim"]["upper"] <= point["target"] == 1e-5


def test_verdict_leads_the_results_and_page_one(full_report):
    results = full_report.results
    assert list(results)[:2] == ["verdict", "headline_text"]
    assert results["verdict"]["result"] == "NOT SHOWN"
    assert "0.42" in results["headline_text"]
    for expected in ("NOT SHOWN", "too small to decide", "The threshold was given"):
        assert expected in full_report.first_page
    assert "likelihood" not in full_report.first_page.lower()


def test_identity_is_on_page_one_and_in_every_footer(full_report, default_report):
    for expected in ("TR-<b>14", "2026-03-04", "Port authority", "Order number77"):
        assert expected in full_report.first_page
    assert "Stated by the laboratory: One sensor was replaced." in full_report.text
    pdf = PdfReader(full_report.directory / "report.pdf")
    assert pdf.metadata.creation_date.date() == date(2026, 3, 4)
    for number, page in enumerate(pdf.pages, 1):
        footer = page.extract_text().rpartition("Report no. TR-<b>14")[2]
        assert footer.endswith(f"page {number} of {len(pdf.pages)}")
    assert "No report number assigned" in default_report.first_page
    assert default_report.results["settings"]["description"]["issue_date"] is None


def test_tables_are_numbered_in_order(full_report):
    numbers = re.findall(r"Table (\d+)\. ", full_report.text)
    assert numbers == [str(n + 1) for n in range(full_report.html.count('<div class="table">'))]


def test_failed_sample_is_counted_once(run_notebooks, pairs):
    samples = pd.unique(pairs.probe_sample)
    table = pairs.assign(score=pairs.score.mask(pairs.probe_sample == samples[-1]))
    report = run_notebooks(table, 'lr.enabled = false\nfmr.profile = "nist-800-63b"')
    failures, point = report.results["failures"], report.results["headline"]
    fta = 1 / len(samples)
    assert (failures["fta"]["failed"], failures["fta"]["total"]) == (1, len(samples))
    assert failures["nonmated"] > 300
    assert failures["far"]["value"] == pytest.approx(point["claim"]["value"] * (1 - fta))
    assert failures["frr"]["value"] == pytest.approx(fta + point["fnmr"]["value"] * (1 - fta))
    assert "Annex A." not in report.text
    for expected in ("not divided into groups", "claims no conformity", "Not checked: the choice"):
        assert expected in report.text


def test_claim_model_has_parameters_and_a_goodness_of_fit_result(default_report):
    assert "Parameters of the tail scale model" in default_report.text
    assert "The tail scale model passes" in default_report.text
    stored = default_report.results | {"findings": None}
    stored["fmr"]["claim"]["fit"] = None
    stored["fmr"]["claim"]["diagnostics"]["fitness"]["fit"] = False
    text = render_text(FmrResults.from_json(json.dumps(stored)).compose_report().blocks)
    assert "The tail scale model fails" in text
    assert "nothing is extrapolated. The model of the tail fails" in text


def test_notebook_excerpt_escapes_user_text(full_report):
    html = describe_claim(FmrResults.from_json(json.dumps(full_report.results)))._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script" not in html


def test_results_follow_their_schema(full_report):
    schema = json.loads((full_report.directory / "results.schema.json").read_text("utf-8"))
    validator = jsonschema.Draft202012Validator(schema)
    validator.validate(full_report.results)
    for key in ("format", "kind"):
        incomplete = {name: value for name, value in full_report.results.items() if name != key}
        with pytest.raises(jsonschema.ValidationError, match=f"'{key}' is a required"):
            validator.validate(incomplete)
    with pytest.raises(jsonschema.ValidationError):
        validator.validate(full_report.results | {"accepted": "yes"})


def test_shuffled_distances_give_the_same_rates_in_their_own_units(
    run_notebooks, default_report, pairs
):
    distances = pairs.assign(score=1 - pairs.score).sample(frac=1, random_state=1)
    report = run_notebooks(distances, "lr.enabled = false")
    shown = report.variables["01_audit"].comparisons
    np.testing.assert_allclose(shown.score, np.sort(distances.score))
    assert shown.ref_subject.str.fullmatch(r"S\d+").all()
    distance_results, similarity_results = report.results, default_report.results
    for actual, expected in zip(
        distance_results["fmr"]["table"]["points"],
        similarity_results["fmr"]["table"]["points"],
        strict=True,
    ):
        assert actual["threshold"] == pytest.approx(1 - expected["threshold"])
        assert actual["claim"] == pytest.approx(expected["claim"], rel=1e-6)
        assert actual["fnmr"] == pytest.approx(expected["fnmr"])
    assert distance_results["rgev"]["fit"]["mu"] == pytest.approx(
        1 - similarity_results["rgev"]["fit"]["mu"]
    )
    assert distance_results["findings"] == similarity_results["findings"]
    for name, expected in similarity_results["audit"]["spreads"].items():
        actual = distance_results["audit"]["spreads"][name]
        assert actual["median"] == pytest.approx(1 - expected["median"])
        assert actual["range"] == pytest.approx([1 - end for end in expected["range"][::-1]])
    actual, expected = (r["audit"]["histogram"] for r in (distance_results, similarity_results))
    assert actual["edges"] == pytest.approx([1 - edge for edge in expected["edges"]])
    assert distance_results["gp"]["fit"]["xi"] == pytest.approx(
        similarity_results["gp"]["fit"]["xi"], rel=1e-6
    )


def test_no_estimate_or_bound_is_zero(default_report):
    fmr = default_report.results["fmr"]
    rates = [point["claim"] for point in fmr["table"]["points"]]
    rates += [rate for model in fmr["models"].values() if model for rate in model["points"]]
    assert [rate for rate in rates if 0 in rate.values()] == []


def test_page_one_lists_limitations_and_cautions(full_report):
    for finding in (
        "differs significantly",
        "the analyst excluded",
        "no usable score",
        "between visits",
    ):
        assert finding in full_report.first_page
    assert f"site = {MARKUP_TEXT}" in full_report.first_page
    findings = full_report.results["findings"]
    assert findings["outcome"] == "requirement_not_met"
    assert findings["limitations"] == ["groups_differ", "exclusions"]
    assert {"drift", "failed_comparisons"} <= set(findings["cautions"])
    assert findings["excluded_comparisons"] == 9


def test_claim_without_limitations_is_supported(default_report):
    findings = default_report.results["findings"]
    assert (findings["outcome"], findings["limitations"]) == ("supported", [])
    assert findings["cautions"] == ["untested_population"]
    assert default_report.results["verdict"] is None
    assert "no verdict" in default_report.first_page


def test_limitations_qualify_a_claim_that_meets_its_requirement(full_report):
    stored = full_report.results | {"findings": None}
    stored["fmr"]["table"]["requirement_met"] = True
    stored["fmr"]["verdict"]["result"] = "PASS"
    assert FmrResults.from_json(json.dumps(stored)).get_findings().outcome == "limited"


def test_page_one_follows_the_stored_findings(full_report):
    stored = full_report.results
    assert "between visits" in describe_claim(FmrResults.from_json(json.dumps(stored)))
    stored["findings"]["cautions"].remove("drift")
    assert "between visits" not in describe_claim(FmrResults.from_json(json.dumps(stored)))


def test_results_without_findings_give_the_same_page_one(full_report):
    stored = full_report.results
    expected = describe_claim(FmrResults.from_json(json.dumps(stored)))
    del stored["findings"]
    assert describe_claim(FmrResults.from_json(json.dumps(stored))) == expected


def test_exclusion_is_reported_with_and_without_under_pseudonyms(full_report):
    headline, with_excluded = (
        full_report.results["headline"],
        full_report.results["fmr"]["with_excluded"],
    )
    (point,) = (p for p in with_excluded["points"] if p["threshold"] == headline["threshold"])
    assert point["false_matches"] == headline["false_matches"] + 9
    assert point["claim"]["upper"] > 10 * headline["claim"]["upper"]
    assert re.search(r"S\d+ was enrolled twice", full_report.text)
    assert "sim000" not in full_report.text


def test_a_second_peak_is_covered_and_its_pair_listed(run_notebooks, anomalous_pairs):
    report = run_notebooks(
        anomalous_pairs,
        'language = "ru"\nconfidence = 0.99\nfmr.required = 1e-5\nlr.enabled = false',
    )
    assert "вторичный пик" in report.first_page
    assert "НЕ ПОДТВЕРЖДЕНО" in report.first_page
    assert report.results["findings"]["outcome"] == "requirement_not_met"
    assert "second_peak" in report.results["findings"]["limitations"]
    assert "99 %" in report.first_page
    assert report.results["audit"]["premises"]["second_peak"]["pairs"][0]["scores"] == 9
    assert report.results["fmr"]["table"]["lowest_bound"] > 1e-5
    assert re.findall(r"(?<!evtlib )\b0\.\d+", report.text) == []


def test_the_analysts_choice_is_printed_beside_the_automatic_one(full_report):
    assert full_report.results["gp"]["fit"]["threshold"] == 0.2
    assert re.search(
        r"Automatic choice: μ = 0\.\d+\. Analyst’s choice, used here: μ = 0\.2\.", full_report.text
    )


def test_user_text_is_not_interpreted_as_markup(full_report):
    assert "<script" not in full_report.html
    assert full_report.text.count(MARKUP_TEXT) >= 4
    figures = [b64decode(data).decode() for data in re.findall(r'base64,([^"]*)', full_report.html)]
    assert figures and not any("<script" in re.sub("<!--.*?-->", "", svg) for svg in figures)


def test_html_is_self_contained_and_pdf_is_pdfa(default_report):
    assert re.findall(r'(?:src|href)="(?!#|data:)|url\(|@import', default_report.html) == []
    pdf = (default_report.directory / "report.pdf").read_bytes()
    assert b"pdfaid:part" in pdf
    assert pdf.endswith(b"%%EOF\n")


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ({"score": [0.5] * 3000}, "degenerate"),
        ({"score": [0.1, 0.3, 0.2]}, "too few non-mated scores: 3,"),
        ({"score": [0.1, 0.3, 0.2], "mated": True}, "too few non-mated scores: 0,"),
    ],
)
def test_unusable_scores_give_report_with_refusal_reason(run_notebooks, table, reason):
    report = run_notebooks(pd.DataFrame(table), "fmr.thresholds = [0.4]\nfmr.required = 0.01")
    assert report.results["accepted"] is False
    assert report.results["findings"]["outcome"] == "no_claim"
    assert report.results["verdict"]["result"] == "NOT SHOWN"
    assert "support no FMR claim" in report.first_page
    assert reason in report.first_page


def test_unlabelled_integer_scores_report_their_assumptions(run_notebooks):
    scores = np.rint(np.random.default_rng(2).gamma(5, 2, 50_000))
    page = run_notebooks(pd.DataFrame({"score": scores})).first_page
    for finding in ("assumed to be independent", "higher scores mean more similar", "steps of 1,"):
        assert finding in page


def test_one_sided_ids_are_a_caution_on_page_one(run_notebooks, pairs, default_report):
    table = pairs[["score", "ref_subject"]].assign(mated=pairs.ref_subject == pairs.probe_subject)
    report = run_notebooks(table, "[lr]\nenabled = false")
    assert "one_sided_ids" in report.results["findings"]["cautions"]
    assert "allow for comparisons that share a subject" not in report.first_page
    assert "allow for comparisons that share a subject" in default_report.first_page
