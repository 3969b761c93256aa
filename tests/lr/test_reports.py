"""Notebook 05, run in process, and the annex that it gives."""

import re

import numpy as np
import pytest
from pytest import approx

import evtlib
from evtlib.core.i18n import Wording
from evtlib.lr.verbal import get_strength
from evtlib.report.blocks import Figure, render_text
from evtlib.report.chapters.lr import compose_lr_chapter, describe_lr_headline
from evtlib.report.chapters.lr_formats import format_lr


@pytest.fixture(autouse=True)
def reduce_resampling(monkeypatch):
    monkeypatch.setattr("evtlib.lr.performance.RESAMPLE_COUNT", 20)
    monkeypatch.setattr("evtlib.lr.case.simulation._CASE_COUNT", 24)


def list_figures(blocks):
    return {block.name for block in blocks if isinstance(block, Figure)}


@pytest.fixture
def run_chapter(run_notebooks):
    def run(rows, other=None):
        settings = 'language = "ru"\n'
        files = {} if other is None else {"other.parquet": other}
        if files:
            settings += 'lr.other_scores.file = "other.parquet"'
        output = run_notebooks(rows, settings, stage="05_likelihood_ratios", files=files)
        variables = output.variables["05_likelihood_ratios"]
        chapter = evtlib.LrChapter.from_json(variables.chapter.to_json())
        for language in ("en", "ru"):
            blocks = compose_lr_chapter(chapter, Wording(language))
            assert list_figures(blocks) == {path.stem for path in output.directory.glob("*.svg")}
            assert not re.search(r"\b(nan|inf|None)\b", render_text(blocks))
        return chapter, output.directory

    return run


@pytest.mark.slow
def test_chapter_on_distances_mirrors_similarities(run_chapter, pairs):
    rows, other = pairs(20, 7), pairs(20, 3, seed=1)
    rows["gender"] = np.where(np.arange(len(rows)) % 2, "f", "$m$")
    similar, _ = run_chapter(rows, other)
    assert similar.informative
    assert similar.conditions and similar.mismatch.methods and len(similar.simulated) == 2
    distant, directory = run_chapter(
        rows.assign(score=-rows["score"]), other.assign(score=-other["score"])
    )
    for name in ("performance", "discrimination", "conditions", "mismatch"):
        assert getattr(distant, name).to_json() == getattr(similar, name).to_json()
    assert distant.comparison.scores == approx(-similar.comparison.scores)
    assert distant.comparison.to_frame().equals(similar.comparison.to_frame())
    assert distant.simulated[0].to_frame().equals(similar.simulated[0].to_frame())
    saved = evtlib.load_lr(directory / "lr_model.json")
    for mark, mirrored in zip(*(c.calibration.landmarks for c in (similar, distant)), strict=True):
        assert mirrored.score == approx(-mark.score)
        assert saved.log10_lr(mirrored.score) == approx(mark.log10_lr)


@pytest.mark.slow
def test_separated_and_two_valued_scores_get_a_chapter(run_chapter, pairs):
    rows = pairs(20, 4)
    assert run_chapter(pairs(20, 4, gap=30))[0].discrimination.eer.value == 0
    chapter, _ = run_chapter(rows.assign(score=rows["mated"] * 1.0), rows[~rows["mated"]])
    assert chapter.comparison.no_fit


def test_random_scores_reported_as_uninformative(run_chapter, pairs):
    rows = pairs(20, 4)
    chapter, _ = run_chapter(rows.assign(score=np.random.default_rng(3).normal(size=len(rows))))
    assert not chapter.informative
    assert "no useful" in describe_lr_headline(chapter, Wording())


def test_chapter_reports_missing_mated_scores(run_chapter, pairs):
    chapter, _ = run_chapter(pairs(30, 1))
    assert "at least 10 mated scores, and the data have 0" in describe_lr_headline(
        chapter, Wording()
    )


@pytest.mark.parametrize(
    ("lr", "text", "expression"),
    [
        (1, "1", "none"),
        (2.19, "2.1", "weak"),
        (104, "100", "moderate"),
        (1 / 1999, "1/1,900", "strong"),
        (1e6, "1,000,000", "very_strong"),
        (2e6, "2,000,000", "extremely_strong"),
    ],
)
def test_lr_rounds_towards_one(lr, text, expression):
    assert (format_lr(np.log10(lr), Wording()), get_strength(np.log10(lr))) == (text, expression)


def test_chapter_needs_twenty_people(run_chapter, pairs):
    chapter, directory = run_chapter(pairs(19, 4))
    assert "at least 20 people" in describe_lr_headline(chapter, Wording())
    assert not (directory / "lr_model.json").exists()


@pytest.mark.slow
def test_chapter_saves_a_model_for_each_condition_that_differs(run_chapter, shifted_pairs):
    chapter, directory = run_chapter(shifted_pairs())
    saved = evtlib.load_lr(directory / "lr_model.json")
    assert chapter.calibration is None
    assert [each.condition for each in chapter.calibrations] == list(saved.models)
    assert chapter.performance.cllr.value == approx(chapter.conditions.overall.own)
    assert saved.log10_lr(3, "device = phone") < 0 < saved.log10_lr(3, "device = studio")
    with pytest.raises(evtlib.InputError, match=r"needs a condition.*'device = phone'"):
        saved.log10_lr(3)


def test_disabled_chapter_computes_nothing(run_notebooks, pairs):
    output = run_notebooks(pairs(20, 3), "lr.enabled = false", stage="05_likelihood_ratios")
    variables = output.variables["05_likelihood_ratios"]
    assert variables.chapter.skipped == "disabled"
    assert not hasattr(variables, "trials")
