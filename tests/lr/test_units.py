"""Distances give the mirror image of negated similarities, and released models keep their LRs."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import evtlib
from evtlib.lr.calibrators.gaussian import NormalGamma

RELEASED = Path(__file__).parent / "released"


@pytest.fixture(scope="module")
def mirrored_trials(pairs):
    rows = pairs(20, 3)
    tables = rows[rows["mated"]], rows[~rows["mated"]]
    negated = [table.assign(score=-table["score"]) for table in tables]
    return evtlib.as_trials(*tables), evtlib.as_trials(*negated, direction="distance")


@pytest.mark.parametrize("job", ["report", "case"])
def test_model_saved_by_0_1_1_gives_same_lrs(job):
    """The models are of simulated distances. expected.json holds the LRs that 0.1.1 gives."""
    expected = json.loads((RELEASED / "expected.json").read_text())
    path = RELEASED / f"{job}_model.json"
    model = evtlib.load_lr(path)
    for method_name, values in expected[job].items():
        assert getattr(model, method_name)(expected["scores"]) == approx(values, abs=1e-12)
    assert json.loads(model.to_json()) == json.loads(path.read_text())


def test_trials_pass_their_direction_to_models_and_measures(mirrored_trials):
    similarities, distances = mirrored_trials
    model, mirrored = evtlib.fit_lr(*similarities), evtlib.fit_lr(*distances)
    assert mirrored.direction == "distance"
    assert mirrored.log10_lr(distances.mated.values) == approx(
        model.log10_lr(similarities.mated.values)
    )
    assert evtlib.cllr_min(*distances) == evtlib.cllr_min(*similarities)
    with pytest.raises(evtlib.InputError, match="mix similarities and distances"):
        evtlib.fit_lr(*distances, direction="similarity")


def test_population_and_prior_are_in_score_units():
    rng = np.random.default_rng(0)
    mated, nonmated, population = (
        rng.normal(3, 1, 4),
        rng.normal(0, 1, 99),
        rng.normal(3, 1, (5, 6)),
    )
    similar, distant = (
        evtlib.fit_lr(
            sign * mated,
            sign * nonmated,
            "bayes",
            population=(sign * scores for scores in population),
            prior=NormalGamma(sign * 2.0, 50, 3, 3),
            direction=direction,
        )
        for sign, direction in ((1, "similarity"), (-1, "distance"))
    )
    assert distant.raw_log10_lr(-nonmated) == approx(similar.raw_log10_lr(nonmated))


def test_database_mismatch_orients_each_set_by_its_own_direction(mirrored_trials):
    results = {
        evtlib.measure_database_mismatch(first, evtlib.make_folds(second)).to_json()
        for first in mirrored_trials
        for second in mirrored_trials
    }
    assert len(results) == 1
