"""The audit stage's result: what was read, and whether the method may be applied to it."""

from dataclasses import dataclass

from evtlib.core.result import Result
from evtlib.scores.audit import ClassStatistics, Histogram
from evtlib.scores.summary.model import Reading
from evtlib.tail.bound.assumptions import AssumptionChecks
from evtlib.tail.evaluation.homogeneity import HomogeneityTest


@dataclass(frozen=True)
class Audit(Result):
    """What was read, and whether the method's assumptions hold for it.

    Attributes
    ----------
    reading
        The files, how they were interpreted, and the counts of rows used and set aside.
    spreads
        The statistics of each class that has scores: "nonmated" and "mated".
    histogram
        The histogram of each class, if there are any scores.
    premises
        The checks of the assumptions of extreme value theory.
    drift
        The test for a difference in FMR between visits, if there are visits.

    Examples
    --------
    >>> import evtlib
    >>> scores = evtlib.read_scores("data/demo/scores.parquet")
    >>> checks = evtlib.check_assumptions(scores)
    >>> audit = evtlib.Audit(scores.reading, {}, None, checks, None)
    >>> evtlib.Audit.from_json(audit.to_json()).reading.direction
    'similarity'
    """

    reading: Reading
    spreads: dict[str, ClassStatistics]
    histogram: Histogram | None
    premises: AssumptionChecks
    drift: HomogeneityTest | None
