"""Anchoring: training only on scores that involve the suspect, under both propositions.

Suspect-anchored: pairs among the suspect's samples, and any of them against other subjects.
Reference-anchored: the reference sample against the suspect's others, and against other subjects.
Unanchored: the other subjects' scores only.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evtlib.lr.trials import SAMPLE_COLUMNS, SUBJECT_COLUMNS, ClassTrials, Trials

Scheme = Literal["suspect", "reference", "unanchored"]


@dataclass(frozen=True)
class Anchor:
    """The suspect and the reference sample.

    Attributes
    ----------
    subject
        The code of the suspect; -1 if the files have no score of the suspect.
    reference
        The code of the reference sample; None if samples are unknown.
    """

    subject: int
    reference: int | None = None

    def is_reference(self, rows: ClassTrials) -> np.ndarray:
        """Return a mask of the reference's rows. Sample ids are unique only within a subject."""
        sides = [
            (rows.codes[subject] == self.subject) & (rows.codes[sample] == self.reference)
            for subject, sample in zip(SUBJECT_COLUMNS, SAMPLE_COLUMNS, strict=True)
        ]
        return sides[0] | sides[1]

    def select_trials(self, trials: Trials, scheme: Scheme) -> Trials:
        if scheme == "unanchored":
            return trials.filter_rows(lambda rows: ~rows.has_code(SUBJECT_COLUMNS, self.subject))
        anchored = trials.filter_rows(lambda rows: rows.has_code(SUBJECT_COLUMNS, self.subject))
        return anchored if scheme == "suspect" else anchored.filter_rows(self.is_reference)


def list_schemes(trials: Trials) -> list[Scheme]:
    """Return the anchoring schemes that the known ids allow."""
    if not trials.subject_count:
        return []
    return (
        ["suspect", "reference"]
        if trials.mated.codes.keys() >= {*SUBJECT_COLUMNS, *SAMPLE_COLUMNS}
        else ["suspect"]
    )


def find_anchor(mated: ClassTrials, subject: int) -> Anchor:
    """Return an anchor whose reference is the sample of `subject` with the most comparisons."""
    anchored = mated.take(mated.get_codes(SUBJECT_COLUMNS)[0] == subject)
    samples = anchored.get_codes(SAMPLE_COLUMNS) if len(anchored) else []
    return Anchor(
        subject, int(np.bincount(np.concatenate(samples)).argmax()) if len(samples) == 2 else None
    )


def infer_references(trials: Trials) -> Trials:
    """Add one reference sample per subject, if no probe is compared with its subject twice."""
    columns = trials.mated.codes.keys()
    if "ref_sample" in columns or not columns >= {*SUBJECT_COLUMNS, "probe_sample"}:
        return trials
    probes = 1 + max(int(rows.codes["probe_sample"].max(initial=0)) for rows in trials)
    pairs = trials.mated.codes["ref_subject"] * probes + trials.mated.codes["probe_sample"]
    if len(np.unique(pairs)) < len(pairs):
        return trials
    mated, nonmated = (
        ClassTrials(
            rows.values, rows.weights, rows.codes | {"ref_sample": np.full(len(rows), probes)}
        )
        for rows in trials
    )
    return Trials(mated, nonmated, trials.conditions)
