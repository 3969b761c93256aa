"""Detection of candidate lists: the results of searches, whose rows were selected by score."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.layouts.batches import ID_COLUMNS
from evtlib.scores.layouts.columns import Column
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.roles import Roles
from evtlib.scores.layouts.vocabulary import SIDES

_MIN_SEARCH_COUNT = 5


def check_candidate_list(roles: Roles) -> None:
    if roles.options.selected_by_score is False or "score" not in roles:
        return
    scores = np.where(np.isinf(roles["score"].numbers), np.nan, roles["score"].numbers)
    kind = next((kind for kind in ("_sample", "", "_subject") if roles.has_pair(kind)), None)
    ids = [] if kind is None else [roles[side + kind] for side in SIDES]
    ranks = [c for c in roles.columns if c != roles["score"] and _is_rank(c, scores, ids)]
    if ranks:
        cause = f"the column {ranks[0].title!r} ranks the scores, which"
    elif ids and any(_are_top_rows(a, b, scores) for a, b in (ids, ids[::-1])):
        cause = "the order of each probe's rows by rank"
    else:
        return
    raise InputError(
        f"{roles.table.location}: {cause} marks a candidate list. Its rows were selected by "
        "score, so they give no error rate. Export every comparison of each search. Only if no "
        f"row was omitted for its score, set {format_settings(selected_by_score=False)}."
    )


def _is_monotonic(steps: NDArray) -> bool:
    return not ((steps > 0).any() and (steps < 0).any())


def _is_rank(column: Column, scores: NDArray, ids: list[Column]) -> bool:
    """Return whether the name says so, or each next integer has a worse score in every search."""
    if column.role in ID_COLUMNS or not column.is_count:
        return False
    if column.role == "rank":
        return True
    if _is_monotonic(np.diff(scores)):  # sorted by score as a whole
        return False
    ranks = column.numbers
    if (
        len(column.values) < 3
        or ranks.min() > 1
        or (ranks == ranks.min()).sum() < _MIN_SEARCH_COUNT
    ):
        return False
    for order in (
        np.arange(len(ranks)),
        *(np.lexsort((ranks, np.array(c.cells))) for c in ids if c != column),
    ):
        steps = np.diff(scores[order])[np.diff(ranks[order]) == 1]
        if np.count_nonzero(steps) > max(30, len(ranks) / 2) and _is_monotonic(steps):
            return True
    return False


def _are_top_rows(searches: Column, candidates: Column, scores: NDArray) -> bool:
    """Return whether each search has equally many sorted rows, out of more candidates."""
    cells = searches.cells
    starts = [index for index in range(len(cells)) if not index or cells[index] != cells[index - 1]]
    runs = [np.diff(scores[start:stop]) for start, stop in pairwise(starts)]
    if sum(np.count_nonzero(run) > 2 for run in runs) < max(_MIN_SEARCH_COUNT, len(runs) / 2):
        return False
    length = max(map(len, runs))
    is_even = 2 * sum(len(run) == length for run in runs) > len(runs)
    return is_even and _is_monotonic(np.concatenate(runs)) and len(candidates.values) > length + 2
