"""The validation notebook, run in process, and `evtlib apply` on the archives that it gives."""

import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import evtlib
from evtlib.cli import main
from evtlib.core import bagit
from evtlib.report.blocks import Figure

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def reduce_work():
    """Figures are drawn, but only the test of the real command lays them out."""
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evtlib.lr.performance.RESAMPLE_COUNT", 20)
        patch.setattr("evtlib.plots.style.save_and_show", lambda _, path: path.write_text(svg))
        yield


@pytest.fixture(scope="module")
def validate(run_notebooks, tmp_path_factory):
    """Return a function that gives the results, and an archive of the files that `apply` reads."""

    def run(rows, settings="", files=None):
        output = run_notebooks(rows, settings, job="validate", files=files)
        results = evtlib.ValidationResults.from_json(
            (output.directory / "results.json").read_bytes()
        )
        figures = {b.name for b in results.compose_report().blocks if isinstance(b, Figure)}
        assert results.skipped or figures == {path.stem for path in output.directory.glob("*.svg")}
        assert not re.search(r"\b(nan|inf|None)\b", output.text)
        archive = tmp_path_factory.mktemp("archive")
        (archive / "data").mkdir()
        for path in output.directory.glob("*.json"):
            shutil.copy(path, archive / "data")
        bagit.write_bag(archive, "2000-01-01")
        return results, archive

    return run


@pytest.fixture
def apply(capsysbinary, tmp_path):
    """Return a function that gives the output as a DataFrame, or the message of exit status 2."""

    def run(archive, *tables, options=()):
        paths = [tmp_path / f"new{index}.csv" for index in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            path.write_text(table if isinstance(table, str) else table.to_csv(index=False))
        capsysbinary.readouterr()
        status = main(["apply", str(archive), *map(str, paths), *options])
        output, errors = capsysbinary.readouterr()
        assert status in (0, 2)
        if status:
            return errors.decode()
        return pd.read_csv(io.BytesIO(output), dtype={"id": str, "flags": str}).fillna(
            {"flags": ""}
        )

    return run


@pytest.fixture(scope="module")
def distance_validation(validate, pairs):
    development, test = (
        rows.assign(score=10 - rows["score"]) for rows in (pairs(24, 4), pairs(30, 4, seed=1))
    )
    settings = 'scores.failure_codes = [-1]\nlr.other_scores.file = "test.parquet"\n'
    return *validate(
        development, f"{settings}validation.max_cllr = 0.6", {"test.parquet": test}
    ), test


@pytest.fixture(scope="module")
def condition_validation(validate, shifted_pairs):
    test = shifted_pairs(seed=1)
    test = test[test["device"] == "phone"]
    settings = 'language = "ru"\nlr.other_scores.file = "test.parquet"\nlr.verbal_scale."=some" = 2'
    return validate(shifted_pairs(), settings, {"test.parquet": test})


@pytest.fixture(scope="module")
def fusion_validation(validate, shifted_pairs, pairs):
    def add_distances(seed):
        rows = shifted_pairs(seed=seed).rename(columns={"score": "face"})
        return rows.assign(sex="f", finger=500 - 40 * pairs(24, 5, seed=seed + 7)["score"])

    settings = 'lr.other_scores.file = "test.parquet"\n' + "".join(
        f'[[systems]]\nname = "{name}"\ncolumn = "{name}"\n' for name in ("face", "finger")
    )
    return *validate(add_distances(0), settings, {"test.parquet": add_distances(1)}), add_distances(
        1
    )


def compute_cllr(table):
    return evtlib.cllr(table["log10_lr"][table["mated"]], table["log10_lr"][~table["mated"]])


def test_test_set_is_measured_with_the_lrs_that_apply_gives(distance_validation, apply):
    results, archive, test = distance_validation
    table = apply(archive, test)
    assert results.verdict.result == "PASS"
    assert {row.data for row in results.matrix} == {"development", "test"}
    assert results.test_set.shared_subjects == 24 and "shared_subjects" in results.cautions
    assert table[list(test)].drop(columns="score").equals(test.drop(columns="score"))
    assert compute_cllr(table) == approx(results.test.performance.cllr.value)
    assert table["lr"].to_numpy() == approx(10 ** table["log10_lr"].to_numpy(), rel=1e-6)


def test_every_unlabelled_row_gets_an_lr_or_a_reason(distance_validation, apply):
    results, archive, _ = distance_validation
    low, high = results.calibrations[0].score_range
    scores = [8.3, low, high, high + 0.1, 1e4, -1, "", 8.3]
    ids = ["007", "=1+1", "-5", "@x", 'a "b"', "c,d", "e", "007"]
    table = apply(archive, pd.DataFrame({"id": ids, "flags": "mine", "distance": scores}))
    assert list(table["id"]) == ["007", "'=1+1", "-5", "'@x", *ids[4:]]
    assert set(table["input_flags"]) == {"mine"}
    assert list(table["flags"]) == [
        *("", "at_upper_bound", "at_lower_bound", "outside_range at_lower_bound"),
        *("far_outside_range", "failure", "no_score", ""),
    ]
    assert list(table["row"][table["lr"].isna()]) == [5, 6, 7]
    assert list(table["supports"][1:3]) == ["Hp", "Hd"]


def test_apply_refuses_what_does_not_fit_the_archive(distance_validation, apply, tmp_path):
    archive, scores = distance_validation[1], "score\n8.5\n"
    assert "takes a distance" in apply(archive, "similarity\n8.5\n")
    assert "lr.prior does not apply" in apply(archive, scores, options=["--set", "lr.prior=0.1"])
    assert "whose digest was filed" in apply(archive, scores, options=["--digest", "00"])
    assert "not an evtlib archive" in apply(tmp_path, scores)
    copy = shutil.copytree(archive, tmp_path / "copy", copy_function=shutil.copyfile)
    model = copy / "data" / "lr_model.json"
    model.write_text(model.read_text().replace("distance", "similarity"))
    assert "changed: data/lr_model.json" in apply(copy, scores)


def test_each_row_gets_the_model_of_its_condition(condition_validation, apply):
    results, archive = condition_validation
    calibration = evtlib.load_calibration(archive)
    assert (results.verdict, calibration.has_criteria) == (None, False)
    assert results.test.performance.cllr.value < 0.5  # the test set has only one condition
    table = apply(archive, "Device,score\nphone,3.1\n STUDIO,3.1\nradio,3.1\n")
    expected = [
        calibration.get_model(f"device={name}").log10_lr(3.1) for name in ("phone", "studio")
    ]
    assert list(table["log10_lr"][:2]) == approx(expected) and expected[0] < -1 < 1 < expected[1]
    assert table["verbal_equivalent"][0] == "'=some"
    assert table["flags"][2] == "no_model" and np.isnan(table["lr"][2])
    assert "need the column 'device'" in apply(archive, "score\n3.1\n")


def test_fusion_beats_each_system_and_is_applied(fusion_validation, apply):
    results, archive, test = fusion_validation
    face_weight, finger_weight = results.fusion.weights
    assert face_weight > 0 > finger_weight
    assert all("new_condition" in f for f in apply(archive, test[:9].assign(sex="m"))["flags"])
    assert [each.condition for each in results.calibrations] == [
        "device = phone",
        "device = studio",
    ]
    fused_cllr = results.development.performance.cllr.value
    assert all(fused_cllr < 0.8 * system.cllr.value for system in results.single_systems)
    table = apply(archive, test)
    assert compute_cllr(table) == approx(results.test.performance.cllr.value)

    face, finger = (test.drop(columns=name) for name in ("finger", "face"))
    assert apply(archive, face, finger)["log10_lr"].equals(table["log10_lr"])
    assert "same order" in apply(archive, face, finger[::-1])
    assert "ends after 99 rows" in apply(archive, face, finger[:99])


def test_pooled_calibration_flags_a_new_condition_and_keeps_its_column(validate, pairs, apply):
    rows = pairs(20, 4).rename(columns={"score": "face"})
    rows["device"] = np.resize(["a", "b"], len(rows))
    results, archive = validate(rows, 'scores.columns.score = "face"')
    assert not results.conditions.differ
    table = apply(archive, "device,score,face\nA,9,1.5\nc,9,1.5\n")
    assert (list(table["score"]), list(table["flags"])) == ([1.5, 1.5], ["", "new_condition"])
    assert "'face' matches 0 columns" in apply(archive, "finger\n1.5\n")
    assert apply(archive, "new\n1.5\n", options=["--column", "new"])["lr"][0] == table["lr"][0]


@pytest.mark.parametrize("settings", ["", 'groups.conditions = ["sex"]'])
def test_constant_condition_is_checked_with_one_sided_ids(validate, pairs, apply, settings):
    rows = pairs(24, 3)[["ref_subject", "mated", "score"]].assign(sex="f")
    results, archive = validate(rows, settings)
    assert results.development.subjects == 23  # the last subject is never a non-mated reference
    assert results.development_set.constant_conditions == {"sex": "f"}
    assert results.calibrations[0].log10_bounds[1] <= np.log10(24)
    table = apply(archive, "Sex,score\nF,1.5\nm,1.5\n")
    assert list(table["flags"]) == ["", "new_condition"]
    assert list(apply(archive, "score\n1.5\n")["flags"]) == [""]


def test_failed_validation_is_refused(validate, pairs, apply):
    results, archive = validate(pairs(20, 3), "validation.max_cllr = 0.01")
    assert results.verdict.result == "FAIL"
    assert "must not be used" in apply(archive, "score\n1.5\n")


def test_too_few_people_give_no_validation(validate, pairs):
    results, archive = validate(pairs(19, 3), "validation.max_cllr = 0.9")
    assert (results.accepted, results.verdict.result) == (False, "NOT SHOWN")
    with pytest.raises(evtlib.InputError, match="at least 20 people"):
        evtlib.load_calibration(archive)


@pytest.mark.parametrize(
    ("given_as", "convert"),
    [("lr", np.exp), ("ln_lr", np.array), ("log10_lr", lambda x: x / np.log(10))],
)
def test_given_lrs_are_measured_as_they_are(validate, pairs, given_as, convert):
    rows = pairs(20, 3)
    ln_lrs = np.clip(3 * rows["score"] - 4.5, -9, 6)
    costs = np.log2(1 + np.exp(ln_lrs * np.where(rows["mated"], -1, 1)))
    results, archive = validate(
        rows.assign(score=convert(ln_lrs)), f'validation.given_as = "{given_as}"'
    )
    expected = costs.groupby(rows["mated"]).mean().mean()
    assert results.development.performance.cllr.value == approx(expected)
    with pytest.raises(evtlib.InputError, match="has no calibration"):
        evtlib.load_calibration(archive)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('validation.given_as = "lr"', "needs positive values"),
        ('validation.given_as = "ln_lr"\nlr = {method = "pav", reason = "a"}', "do not apply"),
        ("validation.max_condition_cllr = 0.5", "have no conditions"),
        ('lr.other_scores.file = "scores.parquet"', "is the development set"),
        (
            'lr.other_scores.file = "infinite.parquet"\nvalidation.given_as = "ln_lr"',
            "are infinite",
        ),
        ("lr.enabled = false", "nothing to validate"),
    ],
)
def test_setting_that_cannot_be_used_is_refused(validate, pairs, settings, message):
    rows = pairs(20, 3)
    infinite = rows.assign(score=rows["score"].mask(rows.index == 5, np.inf))
    with pytest.raises(evtlib.InputError, match=message):
        validate(rows, settings, {"infinite.parquet": infinite})


def test_command_archives_a_failed_validation_with_status_4(lab):
    lab.write_scores(subjects=20)
    archive = lab.create_archive("validate", lab.scores, "--max-cllr", "0.001", status=4)
    results = lab.read_results(archive)
    assert results["verdict"]["result"] == "FAIL"
    assert results["headline_text"] in (lab.reports / "index.html").read_text("utf-8")
    assert not lab.find_texts(archive, ["Person_Aax"])
