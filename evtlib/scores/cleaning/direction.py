"""Whether the scores are similarities or distances, and whether the labels agree with that."""

import numpy as np

from evtlib.core.errors import InputError
from evtlib.core.units import Direction
from evtlib.scores.histogram import Bins
from evtlib.scores.layouts.batches import Source
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.vocabulary import is_class_word, normalize_name
from evtlib.settings.scores import ScoreOptions

_MAJORITY_RATIO = 1.5  # a class with more rows than this for each of the other is a clear majority


def infer_direction(mated: Bins, nonmated: Bins) -> Direction | None:
    """Return the direction that the classes show, or None if their AUC is too close to 1/2."""
    if not (mated.total and nonmated.total):
        return None
    cdf = np.append(0, np.cumsum(nonmated.counts)) / nonmated.total
    below = cdf[np.searchsorted(nonmated.high, mated.low, "left")]
    above = 1 - cdf[np.searchsorted(nonmated.low, mated.high, "right")]
    somers_d = float(np.average(below - above, weights=mated.counts))  # 2 AUC - 1
    standard_error = np.sqrt((1 / mated.total + 1 / nonmated.total) / 3)
    if abs(somers_d) < np.clip(3 * standard_error, 0.1, 0.95):
        return None
    return "similarity" if somers_d > 0 else "distance"


def check_direction(
    inferred: Direction,
    mated_count: int,
    nonmated_count: int,
    source: Source,
    options: ScoreOptions,
) -> None:
    """Raise InputError if the setting, the column's name or the class sizes cast doubt on it.

    Swapped labels give the same scores as the other direction.
    """
    has_declared_labels = bool(options.mated_labels or options.nonmated_labels)
    labels = None if has_declared_labels else source.binary_labels
    # Which of two lists is mated may rest on their order alone.
    may_be_swapped = labels is not None or options.mated is not None
    is_mostly_mated = mated_count > _MAJORITY_RATIO * nonmated_count
    is_mostly_nonmated = nonmated_count > _MAJORITY_RATIO * mated_count
    is_open = labels and not (is_mostly_nonmated or _is_class_title(source.roles.get("label", "")))
    if options.direction == inferred:
        return
    if options.direction:
        conflict = f'the settings say direction = "{options.direction}"'
    elif source.direction not in (None, inferred) and not has_declared_labels:
        conflict = f"the score column's name says {source.direction}"
    elif may_be_swapped and is_mostly_mated and not source.direction:
        conflict = f"{mated_count:,} rows are labelled mated and only {nonmated_count:,} non-mated"
    elif is_open and inferred == "distance" and not source.direction:
        conflict = "neither the columns' names nor the classes' sizes say which label is mated"
    else:
        return
    if labels:
        swapped = format_settings(mated_labels=[labels[1]], nonmated_labels=[labels[0]])
        remedy = f"If the label {labels[1]} means mated, set {swapped}. "
    else:
        remedy = "If the classes are swapped, exchange the two labels or files. "
    raise InputError(
        f"{source.name}: {conflict}, and the mated scores are "
        f"{'higher' if inferred == 'similarity' else 'lower'} than the non-mated ones. {remedy}"
        f"If the classes are right, set {format_settings(direction=inferred)}."
    )


def _is_class_title(title: str) -> bool:
    """Match `is_genuine` or `same_person`, but not `target`, which may title any label."""
    word = normalize_name(title).removeprefix("is")
    return word != "target" and is_class_word(word)
