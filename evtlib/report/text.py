"""Parts of the report as plain text, for notebooks and the terminal.

Each function imports its chapter when called, so that `evtlib audit` does not load the models.
"""

from typing import TYPE_CHECKING

from evtlib.core.i18n import Wording
from evtlib.report.excerpts import Excerpt

if TYPE_CHECKING:
    from evtlib.report.results import FmrResults
    from evtlib.scores.summary.model import Reading
    from evtlib.tail.bound.assumptions import AssumptionChecks
    from evtlib.tail.gp_choice import GpChoice
    from evtlib.tail.rgev_choice import RgevChoice


def describe_reading(reading: "Reading", language: str = "en") -> str:
    """Describe how a score file was interpreted, and count its rows.

    Parameters
    ----------
    reading : Reading
        The `reading` attribute of scores or of their summary.
    language : {"en", "ru"}
        The language of the text.

    Returns
    -------
    str
        The files, layout, columns and direction, and the rows used and set aside.

    Examples
    --------
    >>> import evtlib
    >>> scores = evtlib.read_scores("data/demo/scores.parquet")
    >>> "similarities" in evtlib.describe_reading(scores.reading)
    True
    """
    from evtlib.report.chapters.reading import build_reading_blocks

    return Excerpt.from_blocks(build_reading_blocks(reading, Wording(language)))


def describe_assumptions(checks: "AssumptionChecks", language: str = "en") -> str:
    """Describe whether each assumption of extreme value theory holds.

    Parameters
    ----------
    checks : AssumptionChecks
        The result of `check_assumptions`.
    language : {"en", "ru"}
        The language of the text.

    Returns
    -------
    str
        A table with a line for each assumption.

    Examples
    --------
    >>> import evtlib
    >>> checks = evtlib.check_assumptions([0.5] * 3000)
    >>> print(evtlib.describe_assumptions(checks).splitlines()[2])
    The scores are not degenerate  Fails: the number of distinct values is 1.
    """
    from evtlib.report.chapters.data import build_assumptions_table

    return Excerpt.from_blocks([build_assumptions_table(checks, Wording(language))])


def describe_model_fit(choice: "RgevChoice | GpChoice", language: str = "en") -> str:
    """Describe the outcome of a model's goodness-of-fit check.

    Parameters
    ----------
    choice : RgevChoice or GpChoice
        The result of `choose_rgev` or `choose_gp`.
    language : {"en", "ru"}
        The language of the text.

    Returns
    -------
    str
        Whether the model passes, with its largest Q-Q departure, or why it could not be fitted.

    Examples
    --------
    >>> import evtlib
    >>> evtlib.describe_model_fit(evtlib.choose_gp([0.1, 0.2, 0.3]))
    'GP could not be fitted: there are too few scores.'
    """
    from evtlib.report.chapters.models import describe_goodness_of_fit

    return describe_goodness_of_fit(choice, Wording(language))


def describe_claim(results: "FmrResults") -> str:
    """Describe the result as page one of the report does, in the report's language.

    Parameters
    ----------
    results : FmrResults
        The result of `build_fmr_results`, or a report's results.json as loaded.

    Returns
    -------
    str
        The claim or the reason for its refusal, with its limitations and cautions.

    Examples
    --------
    In notebook 06:

    >>> print(evtlib.describe_claim(results))  # doctest: +SKIP
    """
    from evtlib.report.chapters.summary import compose_summary

    return Excerpt.from_blocks(compose_summary(results, Wording(results.settings.language)))
