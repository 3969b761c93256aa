"""The fixed-size summary of a score set, which contains no id."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from evtlib.core.result import Ints, Result
from evtlib.scores.layouts.batches import Note
from evtlib.scores.rows import SUBJECTS, Rows, mark_run_starts
from evtlib.tail.sample import MAX_TOP_SCORES, ScoreCounts, TailSample

if TYPE_CHECKING:
    import pandas as pd

ACROSS = "across groups"  # the stratum of comparisons between subjects of different groups
TableName = Literal["rows", "body", "subjects"]


@dataclass(frozen=True)
class InputFile(Result):
    """A file that was read.

    Attributes
    ----------
    name
        Its name, or a numbered name if that contains a subject id.
    sha256
        Its SHA-256 digest, in hexadecimal.
    size
        Its size in bytes.
    """

    name: str
    sha256: str
    size: int


@dataclass(frozen=True)
class SetAside(Result):
    """The rows of one class that were dropped for one reason.

    Attributes
    ----------
    reason
        Why they were dropped, such as "duplicate".
    mated
        Their class, or None if they belong to neither.
    rows
        Their number.
    """

    reason: str
    mated: bool | None
    rows: int


@dataclass(frozen=True)
class FailureCount(Result):
    """The samples or subjects on one side of the comparisons that never got a score.

    Attributes
    ----------
    failed
        The number of ids all of whose comparisons on that side failed.
    total
        The number of ids on that side.
    """

    failed: int
    total: int


@dataclass(frozen=True)
class FailureCounts(Result):
    """Failures counted once for each id. A field is None where that id is unknown.

    Attributes
    ----------
    ref_samples
        Reference samples that failed.
    probe_samples
        Probe samples that failed: failures to acquire.
    ref_subjects
        Subjects all of whose references failed: failures to enrol.
    probe_subjects
        Subjects all of whose probes failed.
    """

    ref_samples: FailureCount | None = None
    probe_samples: FailureCount | None = None
    ref_subjects: FailureCount | None = None
    probe_subjects: FailureCount | None = None


@dataclass(frozen=True)
class Reading(Result):
    """What was read and how it was interpreted.

    Attributes
    ----------
    files
        The input files.
    layout
        The layout of the files, such as "table", "matrix" or "embeddings".
    roles
        The column that has each role.
    other_columns
        The columns that have no role.
    notes
        What was inferred or found while reading.
    direction
        Whether the scores are similarities or distances.
    direction_from
        Whether the settings or the classes gave the direction, or it was assumed.
    rows_read
        The sum of `mated`, `nonmated` and the rows in `set_aside`.
    mated
        The number of mated comparisons used.
    nonmated
        The number of non-mated comparisons used.
    set_aside
        The rows that were dropped, by reason and class.
    failure_codes
        The score values that stand for a failure.
    subjects
        The number of subjects in the comparisons used, if known.
    samples
        The number of samples in the comparisons used, if known.
    metric
        How the scores were computed, if the input was embeddings.
    failures
        Failures counted by sample and by subject, if there are ids.
    instances
        The number of instances, such as fingers, if the settings map them to persons.
    """

    files: list[InputFile]
    layout: str
    roles: dict[str, str]
    other_columns: list[str]
    notes: list[Note]
    direction: Literal["similarity", "distance"]
    direction_from: Literal["settings", "classes", "assumed"]
    rows_read: int
    mated: int
    nonmated: int
    set_aside: list[SetAside]
    failure_codes: list[float]
    subjects: int | None
    samples: int | None
    metric: Literal["cosine", "euclidean"] | None = None
    failures: FailureCounts | None = None
    instances: int | None = None

    @property
    def sign(self) -> int:
        return 1 if self.direction == "similarity" else -1


@dataclass(frozen=True, eq=False)
class ClassSummary:
    """One class's oriented scores, from the tail: the highest non-mated, or the lowest mated.

    `rows` has `score` and `weight`, the codes `ref_subject`, `probe_subject`, `ref_sample`,
    `probe_sample` and `visit` where known, and a categorical `condition` where there are
    conditions. A small class has every row, with weight 1. A large one has its `hard` most extreme
    rows and a systematic sample of the rest, weighted up to `total`.
    """

    total: int
    hard: int
    tally_error: (
        int  # the most by which the histogram `tally` overcounts the errors at any threshold
    )
    visit_totals: Ints | None
    conditions: list[str]  # the labels behind the condition codes
    table: Callable[[TableName], Rows] = field(repr=False)

    @cached_property
    def columns(self) -> Rows:
        """`rows` as plain arrays, with `condition` as codes."""
        stored = self.table("rows")
        weight = np.ones(len(stored["score"]))
        weight[self.hard :] = (self.total - self.hard) / max(len(weight) - self.hard, 1)
        codes = {name: stored[name].astype(np.int64) for name in stored if name != "score"}
        return {"score": stored["score"], "weight": weight, **codes}

    @cached_property
    def rows(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(self.columns)
        if "condition" in frame:
            frame["condition"] = pd.Categorical.from_codes(frame["condition"], self.conditions)
        return frame

    @cached_property
    def tally(self) -> ScoreCounts:
        body = self.table("body")
        values = np.concatenate([body["score"], self.columns["score"][: self.hard]])
        counts = np.concatenate([body["count"], np.ones(self.hard, np.int64)])
        order = np.argsort(values, kind="stable")
        starts = np.flatnonzero(mark_run_starts(values[order]))
        return ScoreCounts(values[order[starts]], np.add.reduceat(counts[order], starts))

    @cached_property
    def subject_totals(self) -> Ints | None:
        """By subject code, how many of these comparisons each takes part in, which may be 0."""
        return self.table("subjects")["count"] if SUBJECTS[0] in self.columns else None

    def tail(self) -> TailSample:
        """Return the input of the FMR models, for a non-mated class."""
        scores = self.columns["score"]
        kept = (
            self.hard
            if self.hard <= MAX_TOP_SCORES
            else np.count_nonzero(scores > scores[MAX_TOP_SCORES])
        )
        top = {name: column[:kept] for name, column in self.columns.items()}
        return TailSample(
            total=self.total,
            top=top["score"],
            tally=self.tally,
            ref=top.get(SUBJECTS[0]),
            probe=top.get(SUBJECTS[1]),
            subject_totals=self.subject_totals,
            visit=top.get("visit"),
            visit_totals=self.visit_totals,
            position=top.get("position"),
        )


@dataclass(frozen=True)
class Group:
    mated: ClassSummary
    nonmated: ClassSummary


@dataclass(frozen=True, eq=False)
class Factor:
    """The groups that one column, or one crossing of columns, divides the comparisons into.

    Attributes
    ----------
    columns
        The columns' names.
    groups
        The comparisons within each group, by value. Subject codes are the whole set's.
    subject_groups
        By subject code, an index into `groups`, or -1. None unless subjects have `columns`.
    pair_counts
        `pair_totals`, flattened.
    """

    columns: list[str]
    groups: dict[str, Group]
    subject_groups: Ints | None = None
    pair_counts: Ints | None = None

    @property
    def pair_totals(self) -> Ints | None:
        """The symmetric matrix of the non-mated comparisons between each two groups."""
        shape = len(self.groups), len(self.groups)
        return None if self.pair_counts is None else self.pair_counts.reshape(shape)

    def count_pairs(self, ref: Ints, probe: Ints, weights: NDArray | None = None) -> NDArray:
        """Count rows with the subject codes `ref` and `probe`, as `pair_totals` counts all rows."""
        if self.subject_groups is None:
            raise ValueError(f"{', '.join(self.columns)} is not an attribute of subjects")
        groups = self.subject_groups
        return count_unordered_pairs(groups[ref], groups[probe], len(self.groups), weights)


def count_unordered_pairs(
    first: NDArray, second: NDArray, size: int, weights: NDArray | None = None
) -> NDArray:
    """Return the symmetric (size, size) table of pairs of indices, taken in either order."""
    counts = np.bincount(first * size + second, weights, size * size).reshape(size, size)
    return counts + counts.T - np.diag(np.diag(counts))


@dataclass(frozen=True)
class Summary:
    reading: Reading
    used: Group
    with_excluded: Group | None  # as `used`, had the analyst excluded nothing
    strata: dict[str, Group]
    visits: list[str]  # the labels behind the visit codes
    strata_columns: list[str]
    conditions: list[str]  # the columns that make the conditions
    factors: dict[str, Factor] = field(default_factory=dict)  # by column; crossed: "sex, age"

    def save(self, directory: Path) -> None:
        from evtlib.scores.summary.storage import save_summary

        save_summary(self, Path(directory))

    @staticmethod
    def load(directory: Path) -> "Summary":
        """Each table is read when it is first used."""
        from evtlib.scores.summary.storage import load_summary

        return load_summary(Path(directory))

    def _repr_html_(self) -> str:
        return self.reading._repr_html_()
