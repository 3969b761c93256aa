"""A plot of distances must be the mirror image of the plot of the same scores as similarities."""

import numpy as np
import pytest

import evtlib
from evtlib import plots


def draw_plots(scores, direction, sign=1):
    """Return each plot's axes by name. The scores are integers, so many are tied."""
    style = plots.Style(sign=sign)
    sample = evtlib.as_tail(scores, direction=direction)
    claim = evtlib.estimate_fmr(sample)
    choice = evtlib.choose_gp(sample)
    counted = evtlib.compute_counted_curve(sample)
    claimed = evtlib.compute_claimed_curve(claim, evtlib.build_threshold_grid(claim, counted))
    diagnostics = evtlib.diagnose(choice.fit, sample)
    return {
        "claim": plots.fmr.claim(claimed, counted, style=style),
        "scan": plots.choices.gp_scan(choice, "xi", style=style),
        "quantile": plots.diagnostics.quantile(diagnostics, style=style),
        "return_level": plots.diagnostics.return_level(diagnostics, style=style),
        "density": plots.diagnostics.density(diagnostics, style=style),
    }


@pytest.fixture(scope="module")
def distances():
    return 100 - np.rint(np.random.default_rng(2).gamma(5, 2, 20_000))


@pytest.fixture(scope="module")
def axes(distances):
    """The plots of the distances, and those of the negated distances with `sign=-1`."""
    return draw_plots(distances, "distance"), draw_plots(-distances, "similarity", sign=-1)


@pytest.mark.parametrize("name", ["claim", "scan"])
def test_threshold_axis_ascends_in_distances(axes, name):
    actual, negated = (plot[name] for plot in axes)
    assert actual.get_xlim() == pytest.approx(-np.array(negated.get_xlim())[::-1])
    assert actual.get_ylim() == pytest.approx(negated.get_ylim(), rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("name", "signs"), [("quantile", (-1, -1)), ("return_level", (1, -1)), ("density", (-1, 1))]
)
def test_diagnostics_keep_most_similar_scores_at_top_right(axes, name, signs):
    actual, negated = (plot[name] for plot in axes)
    assert actual.get_xlim() == pytest.approx(signs[0] * np.array(negated.get_xlim()))
    assert actual.get_ylim() == pytest.approx(signs[1] * np.array(negated.get_ylim()))


def test_sign_labels_negated_scores_as_distances(axes):
    actual, negated = ({t.get_text() for t in plot["claim"].get_xticklabels()} for plot in axes)
    assert actual == negated
    assert all(0 <= float(label) <= 100 for label in actual)
