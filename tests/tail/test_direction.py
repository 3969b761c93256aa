"""Distances give the mirror image of the results for the negated scores."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import evtlib
from evtlib.tail.binomial import compute_counted_fnmr
from evtlib.tail.blocks import Blocks
from evtlib.tail.sample import MatedSample

# Listed independently of the annotations that drive the conversion.
SCORE_KEYS = {
    "threshold",
    "thresholds",
    "largest",
    "extrapolated_from",
    "validated_to",
    "anchor",
    "start",
    "highest",
    "origin",
    "end_point",
    "mu",
    "lowest",
    "score",
    "automatic",
    "analyst",
    "level",
    "last_with_thirty",
    "range",
    "stable",
    "interval",
}
SCORE_PATHS = {
    "quantile.model",
    "quantile.observed",
    "quantile.lower",
    "quantile.upper",
    "return_level.lower",
    "return_level.upper",
    "return_level.observed",
    "density.edges",
    "density.scores",
    "whole.scores",
    "part.scores",
    "CountedCurve.scores",
}


def mirror_json(value, parent="", key=""):
    if isinstance(value, dict):
        return {name: mirror_json(item, key, name) for name, item in value.items()}
    if isinstance(value, list):
        items = [mirror_json(item, parent, key) for item in value]
        return items[::-1] if key in ("range", "stable", "interval", "mu") else items
    if key == "direction":
        return "distance"
    is_score = key in SCORE_KEYS or f"{parent}.{key}" in SCORE_PATHS
    return -value if is_score and isinstance(value, float) else value


def build_inputs(sign, step):
    rng = np.random.default_rng(3)
    ids = np.triu_indices(150, 1)
    scores, mated = rng.normal(-10, 1, len(ids[0])), rng.normal(-6, 1, 300)
    if step:
        scores = np.round(scores / step) * step
    units = {"direction": "similarity" if sign > 0 else "distance"}
    tail = evtlib.as_tail(sign * scores, ids, **units)
    return SimpleNamespace(
        sign=sign,
        units=units,
        ids=ids,
        scores=sign * scores,
        mated=sign * mated,
        tail=tail,
        mated_sample=MatedSample(mated),
        thresholds=[sign * -7.5, sign * -6.5],
        claim=evtlib.estimate_fmr(tail),
        gp=evtlib.fit_gp(sign * scores, sign * -8.5, **units),
        rgev=evtlib.fit_rgev(sign * scores, 50, 2, **units),
    )


@pytest.fixture(scope="module", params=[0, 0.125], ids=["continuous", "tied"])
def inputs(request):
    return build_inputs(1, request.param), build_inputs(-1, request.param)


def add_visits(tail):
    return replace(tail, visit=np.arange(len(tail.top)) % 2, visit_totals=np.array([5588, 5587]))


CALLS = {
    "estimate_fmr": lambda x: evtlib.estimate_fmr(x.scores, x.ids, **x.units),
    "check_assumptions": lambda x: evtlib.check_assumptions(
        np.append(x.scores, x.sign * np.linspace(-2, -1, 30)), **x.units
    ),
    "fit_gp": lambda x: x.gp,
    "fit_rgev": lambda x: x.rgev,
    "given_blocks": lambda x: evtlib.fit_rgev(
        Blocks.of(x.scores.reshape(149, 75), 75, **x.units), r=2
    ),
    "choose_gp": lambda x: evtlib.choose_gp(x.scores, x.sign * -8.5, **x.units),
    "choose_rgev": lambda x: evtlib.choose_rgev(x.scores, **x.units),
    "diagnose": lambda x: evtlib.diagnose(x.gp, x.scores),
    "profile_intervals": lambda x: evtlib.profile_intervals(x.rgev, x.scores),
    "return_level": lambda x: evtlib.return_level(x.gp, x.tail, 1e5),
    "fmr_band": lambda x: evtlib.fmr_band(x.rgev, x.scores, x.thresholds, 200),
    "counted_fnmr": lambda x: compute_counted_fnmr(x.mated, x.thresholds, **x.units),
    "counted_curve": lambda x: evtlib.compute_counted_curve(x.tail),
    "claimed_curve": lambda x: evtlib.compute_claimed_curve(
        x.claim,
        evtlib.build_threshold_grid(x.claim, evtlib.compute_counted_curve(x.tail), x.thresholds),
    ),
    "model_curve": lambda x: evtlib.compute_model_curve(
        evtlib.choose_gp(x.tail), x.tail, None, x.thresholds, 200
    ),
    "operating_points": lambda x: evtlib.compute_operating_points(
        x.claim, x.tail, x.mated_sample, x.thresholds, [1e-3]
    ),
    "backtest": lambda x: evtlib.run_backtest(x.tail),
    "group": lambda x: evtlib.evaluate_group("all", x.tail, x.mated_sample, x.thresholds),
    "strata": lambda x: evtlib.evaluate_factors(
        [evtlib.FactorSamples(["x"], {"a": (x.tail, x.mated_sample), "b": (x.tail, None)})],
        x.tail,
        None,
        x.thresholds,
        0,
    )[0],
    "visits": lambda x: evtlib.compare_visits(add_visits(x.tail), ["a", "b"]),
    "plan": lambda x: evtlib.plan_test_size(1e-3, x.scores, mated=x.mated, runs=1, **x.units),
}


@pytest.mark.parametrize("name", CALLS)
def test_distances_mirror_similarities(inputs, name):
    similarity, distance = map(CALLS[name], inputs)
    expected = mirror_json(json.loads(similarity.to_json()), key=type(similarity).__name__)
    assert json.loads(distance.to_json()) == expected
    if hasattr(distance, "to_frame"):
        assert len(distance.to_frame()) >= 2


def test_results_keep_direction_through_json(inputs):
    similarity, distance = inputs
    claim = evtlib.FmrEstimate.from_json(distance.claim.to_json())
    rates = claim.at(distance.thresholds)
    assert list(rates.index) == distance.thresholds
    assert np.array_equal(rates, similarity.claim.at(similarity.thresholds))
    assert claim.threshold_for(1e-4) == -similarity.claim.threshold_for(1e-4)
    for fit in (distance.gp, distance.rgev):
        restored = type(fit).from_json(fit.to_json())
        assert 5 < evtlib.return_level(restored, distance.scores, 1e4).level < 7


def test_estimate_fmr_takes_subjects_and_direction_from_scores(inputs):
    distance = inputs[1]
    frame = pd.DataFrame(
        {"score": distance.scores, "ref_subject": distance.ids[0], "probe_subject": distance.ids[1]}
    )
    scores = evtlib.read_scores(frame, direction="distance")
    estimate = evtlib.estimate_fmr(scores)
    assert estimate.premises.dependence.subjects == 150
    assert np.allclose(estimate.at([6.5]), distance.claim.at([6.5]))
    with pytest.raises(evtlib.InputError, match="direction"):
        evtlib.estimate_fmr(scores, direction="similarity")


def test_mixed_or_unknown_directions_are_rejected(inputs):
    similarity, distance = inputs
    with pytest.raises(evtlib.InputError, match="direction"):
        evtlib.diagnose(distance.gp, similarity.tail)
    with pytest.raises(evtlib.InputError, match="direction"):
        evtlib.fit_rgev(Blocks.of(distance.scores.reshape(149, 75)), direction="distance")
    with pytest.raises(evtlib.InputError, match="direction"):
        evtlib.estimate_fmr(distance.scores, direction="distances")
