"""Descriptive statistics and histograms of the mated and non-mated scores."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from evtlib.core.result import Floats, Ints, Result, build_frame
from evtlib.core.units import Direction, Score, ScoreArray, ScoreRange, convert_units
from evtlib.scores.codes import format_code
from evtlib.scores.summary.model import ClassSummary, Group, Summary
from evtlib.tail.sample import MatedSample, TailSample
from evtlib.tail.ties import find_rounding_intervals

if TYPE_CHECKING:
    import pandas as pd

_BIN_COUNT = 80
_MAX_DISCRETE_VALUES = 50 * _BIN_COUNT  # with more, the scores are binned as continuous


@dataclass(frozen=True)
class ClassStatistics(Result):
    """Descriptive statistics of one class's scores.

    Attributes
    ----------
    total
        The number of scores.
    range
        The lowest and the highest score.
    median
        The median score.
    rows
        The number of scores that the summary keeps: all, unless the class is very large.
    distinct
        The number of distinct values among those rows.
    tied
        The proportion of those rows whose score occurs more than once.
    """

    total: int
    range: ScoreRange
    median: Score
    rows: int
    distinct: int
    tied: float


class StatisticsByClass(dict[str, ClassStatistics]):
    """The statistics of "nonmated" and "mated", for each class that has scores."""

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each class."""
        return build_frame(list(self.values())).set_axis(list(self))


@dataclass(frozen=True)
class Histogram(Result):
    """The histogram of each class, on shared bins.

    Attributes
    ----------
    edges
        The edges of the bins, from the least to the most similar score.
    shares
        For each class that has scores, the proportion of them in each bin.
    """

    edges: ScoreArray
    shares: dict[str, Floats]

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each bin: its `lower` and `upper` edge, and each class's proportion."""
        import pandas as pd

        lower, upper = np.sort([self.edges[:-1], self.edges[1:]], axis=0)
        return pd.DataFrame({"lower": lower, "upper": upper, **self.shares})


def describe_classes(summary: Summary, group: Group | None = None) -> StatisticsByClass:
    """Compute the range, median and ties of each class, in the units of the input.

    Parameters
    ----------
    summary : Summary
        The summary of the scores, as in `stage.summary`.
    group : Group, optional
        One of `summary.strata`. By default all the scores that are used.

    Returns
    -------
    StatisticsByClass
        A dict from "nonmated" and "mated" to `ClassStatistics`, with `to_frame()`.

    Examples
    --------
    >>> from pathlib import Path
    >>> import evtlib
    >>> from evtlib.scores.layouts import options_for
    >>> from evtlib.scores.summarise import summarise
    >>> summary, _ = summarise(options_for(Path("data/demo/scores.parquet")))
    >>> list(evtlib.describe_classes(summary).to_frame().index)
    ['nonmated', 'mated']
    """
    return StatisticsByClass(
        {
            name: _compute_statistics(
                scores.total,
                scores.tally.values,
                scores.columns["score"],
                scores.columns["weight"],
                direction=summary.reading.direction,
            )
            for name, scores in _get_classes(group or summary.used).items()
        }
    )


def compute_histogram(summary: Summary, group: Group | None = None) -> Histogram | None:
    """Compute the histogram of each class, in the units of the input.

    Parameters
    ----------
    summary : Summary
        The summary of the scores, as in `stage.summary`.
    group : Group, optional
        One of `summary.strata`. By default all the scores that are used.

    Returns
    -------
    Histogram or None
        About 80 bins, or None if there are no scores.

    Examples
    --------
    >>> from pathlib import Path
    >>> import evtlib
    >>> from evtlib.scores.layouts import options_for
    >>> from evtlib.scores.summarise import summarise
    >>> summary, _ = summarise(options_for(Path("data/demo/scores.parquet")))
    >>> list(evtlib.compute_histogram(summary).to_frame())
    ['lower', 'upper', 'nonmated', 'mated']
    """
    classes = _get_classes(group or summary.used)
    counts = {name: (scores.tally.values, scores.tally.counts) for name, scores in classes.items()}
    return _bin_counts(counts, direction=summary.reading.direction) if counts else None


def tabulate_scores(summary: Summary, group: Group | None = None) -> "pd.DataFrame":
    """Return the comparisons that a summary keeps, in the units of the input.

    Parameters
    ----------
    summary : Summary
        The summary of the scores, as in `stage.summary`.
    group : Group, optional
        One of `summary.strata`. By default all the scores that are used.

    Returns
    -------
    pandas.DataFrame
        A row for each comparison, the most similar first: `score`, `mated`, `weight` (the number
        of comparisons that the row represents), and the known subjects and samples as codes, such
        as S6 and R12.

    Examples
    --------
    >>> from pathlib import Path
    >>> import evtlib
    >>> from evtlib.scores.layouts import options_for
    >>> from evtlib.scores.summarise import summarise
    >>> summary, _ = summarise(options_for(Path("data/demo/scores.parquet")))
    >>> int(evtlib.tabulate_scores(summary).mated.sum())
    1500
    """
    import pandas as pd

    group = group or summary.used
    frame = pd.concat(
        [group.nonmated.rows.assign(mated=False), group.mated.rows.assign(mated=True)]
    )
    frame = frame.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    frame["score"] = frame["score"] * summary.reading.sign + 0.0
    for column in frame.filter(regex="_(subject|sample)$"):
        prefix = "S" if column.endswith("subject") else "R"
        codes = frame[column].where(frame[column] >= 0).astype("Int64").astype("category")
        frame[column] = codes.cat.rename_categories(partial(format_code, prefix=prefix))
    return frame[["score", "mated", *frame.columns.drop(["score", "mated"])]]


def get_class_samples(group: Group, direction: Direction) -> tuple[TailSample, MatedSample | None]:
    """Return the non-mated and mated samples, whose results are in the units of `direction`."""
    columns = group.mated.columns
    mated = MatedSample(columns["score"], columns["weight"], columns.get("ref_subject"))
    return replace(group.nonmated.tail(), direction=direction), mated if group.mated.total else None


def _get_classes(group: Group) -> dict[str, ClassSummary]:
    classes = {"nonmated": group.nonmated, "mated": group.mated}
    return {name: scores for name, scores in classes.items() if scores.total}


@convert_units
def _compute_statistics(
    total: int, sorted_values: Floats, kept_scores: Floats, weights: Floats, *, direction: Direction
) -> ClassStatistics:
    """The arguments are similarities, and the result is in the units of `direction`."""
    median = np.quantile(kept_scores, 0.5, weights=weights, method="inverted_cdf")
    counts = np.unique(kept_scores, return_counts=True)[1]
    return ClassStatistics(
        total=total,
        range=(float(sorted_values[0]), float(sorted_values[-1])),
        median=float(median),
        rows=len(kept_scores),
        distinct=len(counts),
        tied=float(counts[counts > 1].sum() / len(kept_scores)),
    )


@convert_units
def _bin_counts(classes: dict[str, tuple[Floats, Ints]], *, direction: Direction) -> Histogram:
    """Bin each class's similarities and their counts. The result is in the units of `direction`."""
    values = np.unique(np.concatenate([scores for scores, _ in classes.values()]))
    width = (np.ptp(values) or abs(values[0]) or 1.0) / _BIN_COUNT
    step = 0.0
    if len(values) < _MAX_DISCRETE_VALUES:
        step = find_rounding_intervals(np.repeat(values[::-1], 2)).step
    if step:  # a bin spans a whole number of steps, to avoid aliasing
        width = np.ceil(width / step) * step
    start = values[0] - (step or width) / 2
    edges = start + width * np.arange((values[-1] - start) // width + 2)
    shares = {
        name: np.histogram(scores, edges, weights=counts)[0] / counts.sum()
        for name, (scores, counts) in classes.items()
    }
    return Histogram(edges, shares)
