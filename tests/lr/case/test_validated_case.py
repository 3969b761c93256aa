"""A case that takes its calibration from a validation archive."""

import hashlib
import json
import shutil

import numpy as np
import pytest
from pytest import approx

import evtlib
from evtlib.core.bagit import write_bag

pytestmark = pytest.mark.slow
SETTINGS = """
direction = "distance"
scores.failure_codes = [12.5]
[validation]
scope = "Simulated speech"
max_cllr = 0.9
[lr.verbal_scale]
"some support" = 2
"""


@pytest.fixture(scope="module")
def archive(run_notebooks, pairs, tmp_path_factory):
    """A validation of distances with two conditions, whose scores differ by a shift."""
    rows = pairs(24, 4)
    is_phone = np.arange(len(rows)) % 2
    rows = rows.assign(sex="f").assign(
        score=10 - rows["score"] + 3 * is_phone, channel=np.where(is_phone, "phone", "mic")
    )
    output = run_notebooks(rows, "scores." + SETTINGS.lstrip(), "validate")
    path = tmp_path_factory.mktemp("archive")
    (path / "data").mkdir()
    for name in ("results.json", "lr_model.json"):
        shutil.copy(output.directory / name, path / "data")
    write_bag(path, "2027-01-01")
    return path


@pytest.fixture
def changes(archive):
    return {"scheme": None, "validation": str(archive), "condition": "channel = phone", "score": 11}


def test_case_uses_the_model_of_its_condition_and_cites_the_digest(run_case, archive, changes):
    results, text = run_case(None, **changes)
    system = evtlib.load_lr(archive / "data" / "lr_model.json")
    assert results.finding.log10_lr == approx(system.log10_lr(11, "channel = phone"))
    assert system.log10_lr(11, "channel = mic") < 0 < results.finding.log10_lr
    assert hashlib.sha256((archive / "tagmanifest-sha256.txt").read_bytes()).hexdigest() in text
    assert "some support for Hp" in text and "Simulated speech" in text and "24 people" in text
    assert "sex = f" in text and "overstated" not in results.cautions


def copy_archive(archive, directory, edit_results):
    (directory / "data").mkdir(parents=True)
    shutil.copyfile(archive / "data" / "lr_model.json", directory / "data" / "lr_model.json")
    results = json.loads((archive / "data" / "results.json").read_bytes())
    edit_results(results)
    (directory / "data" / "results.json").write_text(json.dumps(results))
    write_bag(directory, "2027-01-01")
    return str(directory)


def test_conclusion_names_the_sample_in_an_overstated_band(run_case, archive, changes, tmp_path):
    def mark_overstated(results):
        for band in results["development"]["conditions"]["channel = phone"]["bands"]:
            band["overstated"] = band["favoured"] == "Hp"

    path = copy_archive(archive, tmp_path / "overstated", mark_overstated)
    samples = {"validation": path, "score": [14, 10], "questioned": ["trace-a", "trace-b"]}
    assert "may be overstated (Q2)" in run_case(None, **changes | samples)[1]


def test_pooled_model_takes_only_a_validated_condition(load_case, archive, changes, tmp_path):
    def pool_models(results):
        results["calibrations"][0]["condition"] = ""
        model = evtlib.load_lr(archive / "data" / "lr_model.json").get_model("channel = mic")
        model.save(tmp_path / "pooled" / "data" / "lr_model.json")

    changes |= {"validation": copy_archive(archive, tmp_path / "pooled", pool_models)}
    assert load_case(None, **changes | {"condition": "Sex=F"})[1].citation.condition == ""
    with pytest.raises(evtlib.InputError, match=r"did not validate\. Its conditions are: sex = f"):
        load_case(None, **changes | {"condition": "sex = m"})


def test_score_far_outside_the_validated_scores_is_refused(evaluate, changes):
    assert evaluate(None, **changes | {"score": -5}).refusal == "far_outside"


@pytest.mark.parametrize(
    ("extra", "change", "message"),
    [
        ("", {"condition": None}, "needs a condition"),
        ("", {"score": 12.5}, "is a failure code"),
        ("", {"method": "kde"}, "remove case.method"),
        ("", {"scheme": "unanchored"}, "either scheme"),
        ('scores.file = "other.csv"', {}, r"remove \[scores\]"),
        ("lr.verbal_scale = {other = 3}", {}, "differs from the validated scale"),
    ],
)
def test_conflicting_settings_are_rejected(load_case, changes, extra, change, message):
    with pytest.raises(evtlib.InputError, match=message):
        load_case(None, extra, **changes | change)


def test_altered_archive_is_rejected(load_case, archive, changes, tmp_path):
    altered = shutil.copytree(archive, tmp_path / "altered")
    with (altered / "data" / "lr_model.json").open("a") as file:
        file.write(" ")
    with pytest.raises(evtlib.InputError, match="has changed"):
        load_case(None, **changes | {"validation": "altered"})
