"""Agreement with other tools' answers."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from evtlib import cllr, cllr_min, fit_lr
from evtlib.lr import measures
from evtlib.lr.bounds import compute_elub
from evtlib.lr.calibrators.gaussian import NormalGamma

REFERENCE_DIRECTORY = Path(__file__).parent / "reference"
EXPECTED = json.loads((REFERENCE_DIRECTORY / "expected.json").read_text())
QUERIES, PRIORS, LN10 = EXPECTED["query_scores"], EXPECTED["log10_prior_odds"], np.log(10)


@pytest.fixture(params=["smooth", "ties"])
def data(request):
    score, mated = np.loadtxt(
        REFERENCE_DIRECTORY / f"{request.param}.csv", delimiter=",", skiprows=1
    ).T
    return score[mated == 1], score[mated == 0], EXPECTED[request.param]


@pytest.fixture(params=["scores_as_ln_lr", "after_logistic"])
def log_lrs(request, data):
    mated, nonmated, expected = data
    line = expected["logistic_slope_offset_ln"]["sklearn_unregularised"]
    slope, offset = line if request.param == "after_logistic" else (1, 0)
    return [(slope * side + offset) / LN10 for side in (mated, nonmated)], expected[request.param]


def compute_ln_lr(model):
    return model.raw_log10_lr(QUERIES) * LN10


def test_discrimination(data):
    mated, nonmated, expected = data
    assert cllr_min(mated, nonmated) == approx(expected["cllr_min"]["llreval"], abs=1e-12)
    crossing = expected["eer_rocch"]["llreval_hull_exact_crossing"]
    assert measures.eer(mated, nonmated) == approx(crossing, abs=1e-12)
    curve = measures.det(mated, nonmated)
    assert curve.fmr == approx(expected["rocch_vertices"]["pfa"], abs=1e-12)
    assert curve.fnmr == approx(expected["rocch_vertices"]["pmiss"], abs=1e-12)


def test_cllr_and_ece(data, log_lrs):
    both, expected = log_lrs
    assert cllr(*both) == approx(expected["cllr"]["llreval"], abs=1e-12)
    loss = expected["cllr"]["lir"] - data[2]["cllr_min"]["lir"]
    assert measures.calibration_loss(*both) == approx(loss, abs=1e-12)
    curves = measures.ece(*both, PRIORS)
    assert curves.actual == approx(expected["ece"]["llreval"], abs=1e-12)
    assert curves.pav == approx(data[2]["ece_pav"]["lir"], abs=1e-12)
    assert curves.neutral == approx(data[2]["ece_neutral"]["lir"], abs=1e-12)


def test_bayes_error(data, log_lrs):
    both, expected = log_lrs
    decisions = [measures.bayes_decision(*both, 1 / (1 + 10.0**-odds)) for odds in PRIORS]
    assert [d.actual for d in decisions] == approx(expected["actual_bayes_error"]["llreval"])
    assert [d.minimum for d in decisions] == approx(data[2]["min_bayes_error"]["llreval"])


def test_elub(log_lrs):
    both, expected = log_lrs
    assert compute_elub(*both) == approx(expected["elub_log10"]["lir"], abs=0.0101)


def test_logistic(data):
    mated, nonmated, expected = data
    model = fit_lr(mated, nonmated)
    line = expected["logistic_slope_offset_ln"]["sklearn_unregularised"]
    assert (model.raw.slope, model.raw.offset) == approx(line, abs=1e-9)
    bounds = expected["after_logistic"]["elub_log10"]["lir"]
    assert model.bounds == approx(bounds, abs=0.0101)
    inside = np.clip(QUERIES, nonmated.min(), mated.max())
    assert model.log10_lr(QUERIES) == approx(np.clip(model.raw_log10_lr(inside), *model.bounds))


@pytest.mark.parametrize(("count", "key"), [(None, "ln_lr"), (5, "ln_lr_first5_mated")])
def test_gaussians(data, count, key):
    mated, nonmated, expected = data
    ml = fit_lr(mated[:count], nonmated, "gaussian")
    assert compute_ln_lr(ml) == approx(expected["gaussian_ml"][key]["scipy"], abs=1e-9)
    textbook = expected["bayes_gaussian_not_a_peer"][key]
    bayes = fit_lr(mated[:count], nonmated, "bayes", prior=NormalGamma(0, 1e-3, 1e-3, 1e-3))
    assert compute_ln_lr(bayes) == approx(textbook, abs=1e-8)
    assert compute_ln_lr(fit_lr(mated[:count], nonmated, "bayes")) == approx(textbook, abs=0.02)


@pytest.mark.parametrize(
    ("bandwidths", "key"), [((0.5, 0.3), "kde_fixed"), (None, "kde_silverman")]
)
def test_kde(data, bandwidths, key):
    mated, nonmated, expected = data
    model = fit_lr(mated, nonmated, "kde", bandwidths=bandwidths)
    assert compute_ln_lr(model) == approx(expected[key]["ln_lr"]["direct_logsumexp"], abs=1e-9)
    assert model.log10_lr(-6) < 0  # where the raw map gives up to ln LR = +43


def test_pav_reaches_cllr_min(data):
    mated, nonmated, expected = data
    model = fit_lr(mated, nonmated, "pav")
    reached = cllr(model.raw_log10_lr(mated), model.raw_log10_lr(nonmated))
    assert reached == approx(expected["cllr_min"]["lir"], abs=1e-12)
