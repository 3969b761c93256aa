"""Tables that hold one column for each class, and histograms."""

from itertools import islice

import numpy as np

from evtlib.core.errors import InputError
from evtlib.scores.layouts.batches import MATED, NONMATED
from evtlib.scores.layouts.columns import Column
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.reader import TableReader
from evtlib.scores.layouts.roles import Roles
from evtlib.scores.layouts.table import Table
from evtlib.scores.layouts.vocabulary import get_list_class, has_word
from evtlib.settings.scores import ScoreOptions

_MAX_BIN_COUNT = 200_000
_AS_HISTOGRAM = format_settings(layout="histogram")
_AS_SCORES = f"If each row is one comparison, set {format_settings(layout='table')}."


def open_class_columns(table: Table, options: ScoreOptions) -> list[TableReader]:
    """Return a reader for each class, if the table has a column for each; otherwise none."""
    roles = Roles(table, options, "list")
    by_class = {
        label: [c for c in roles.columns if get_list_class(c.name) == label and c.is_numeric]
        for label in (NONMATED, MATED)
    }
    columns = [column for found in by_class.values() for column in found]
    if not all(by_class.values()) or "label" in roles or roles.get("score") in columns:
        return []
    if len(columns) == 2 and (columns[0].numbers + columns[1].numbers == 1).all():
        return []  # a label and its negation
    if len(columns) > 2:
        titles = ", ".join(repr(column.title) for column in columns[:8])
        raise InputError(
            f"{table.location}: more than one column holds the scores of a class ({titles}). "
            "Save one matcher's mated and non-mated scores to a file of their own."
        )
    numeric = [column for column in roles.columns if column.is_numeric]
    others = [column for column in numeric if column not in columns]
    bins = roles.get("score") or next((c for c in others if c.role == "score"), None)
    has_counts = all(c.is_count and not np.isnan(c.numbers).any() for c in columns)
    has_bins = any(column.name and _is_grid(column.numbers) for column in others)
    has_bins = has_bins or (has_counts and _is_count_profile(columns[0].numbers))
    if options.layout == "histogram" and not bins and len(others) > 1:
        raise roles.build_choice_error("score", others)
    if options.layout == "histogram":
        bins = bins or (others[0] if others else None)
    elif has_counts and not (bins or options.layout) and has_bins:
        raise InputError(
            f"{table.location}: the columns {columns[0].title!r} and {columns[1].title!r} may hold "
            f"the counts of a histogram. If they do, set {_AS_HISTOGRAM}. If they hold scores, "
            f"set {format_settings(layout='table')}."
        )
    elif bins and not has_counts:
        return []
    readers = []
    for label, (column,) in by_class.items():
        roles = Roles(table, options, "list")
        roles.layout = "class_columns"
        is_histogram = bins is not None or options.layout == "histogram"
        roles["weight" if is_histogram else "score"] = column
        roles.update({"score": bins} if bins else {})
        unused = [c for c in numeric if not (c in roles.values() or c.is_subject_id)]
        roles.columns = [column for column in roles.columns if column not in unused]
        readers.append(TableReader(table, roles, fixed_label=label, is_padded=not is_histogram))
    return readers


def _is_grid(values: np.ndarray) -> bool:
    """Return whether the values advance in equal steps, as the bins of a histogram do."""
    steps = np.diff(values)
    steps = steps * np.sign(np.median(steps)) if len(steps) > 3 else np.zeros(1)
    return bool(
        (steps <= 0).sum() <= (len(steps) > 9)
        and 0 < np.median(steps) < 2.5 * steps[steps > 0].min()
    )


def _is_count_profile(counts: np.ndarray) -> bool:
    """Return whether integers vary smoothly from row to row, as counts do and scores do not."""
    if len(counts) < 10 or not counts.any() or not np.isfinite(counts).all():
        return False
    steps = np.diff(counts)
    if (steps >= 0).all() or ((steps <= 0).all() and counts[0] < 10 * len(counts)):
        return False  # sorted scores
    roots = np.sqrt(np.abs(counts))
    return bool(np.square(np.diff(roots)).mean() < 0.6 * roots.var())


def _has_count_profile(reader: TableReader) -> bool:
    if not reader.roles["score"].is_count:
        return False
    blocks = list(islice(reader.iter_blocks(), 2))
    is_short = len(blocks) == 1 and blocks[0].row_count <= _MAX_BIN_COUNT
    return is_short and _is_count_profile(blocks[0].columns["score"].to_numpy())


def resolve_histogram(reader: TableReader) -> None:
    """Read counts as counts where that is declared, and doubt what only looks like them."""
    roles, layout = reader.roles, reader.roles.options.layout
    if "score" not in roles or "weight" in roles.declared:
        return
    location, score = roles.table.location, roles["score"]
    if "weight" in roles:
        if layout == "table" or (layout is None and roles.has_ids):  # such as a count of minutiae
            del roles["weight"]
        elif layout is None and _has_repeated_rows(roles):
            raise _build_count_error(roles, roles["weight"])
    elif len(roles.columns) == 1 and layout == "histogram":
        if reader.fixed_label != MATED:  # pyeer: line k counts the non-mated scores equal to k
            roles["weight"] = roles.pop("score")
        elif _has_count_profile(reader):
            raise InputError(
                f"{location}: a single column of counts is read for the non-mated scores only. "
                "Save a mated histogram as two columns, score and count."
            )
    elif layout is None and not roles.has_ids:
        counts = [c for c in roles.columns if c not in roles.values() and not c.is_condition]
        counts = [c for c in counts if c.is_count and len(c.values) < len(c.cells)]
        counts = [
            column for column in counts if not (column.is_boolean or _is_grid(column.numbers))
        ]
        counts = [column for column in counts if not has_word(column.name, "id")]
        if counts and _has_binned_scores(roles):
            raise _build_count_error(roles, counts[-1])
        has_bins = len(roles.columns) == 2 and score.index == 1 and score.is_count
        has_bins = (
            has_bins and _is_grid(roles.columns[0].numbers) and not roles.columns[0].is_row_counter
        )
        is_unnamed = "label" not in roles and score.role != "score"
        if is_unnamed and (has_bins or _has_count_profile(reader)):
            raise InputError(
                f"{location}: the values look like the counts of a histogram, not like scores. "
                f"If they are counts, set {_AS_HISTOGRAM}. {_AS_SCORES}"
            )


def _has_binned_scores(roles: Roles) -> bool:
    """Return whether the scores form a grid, in which each class has a value at most once."""
    scores = roles["score"].numbers
    if _is_grid(scores) or _is_grid(np.sort(scores)):
        return True
    cells = (roles[role].cells for role in ("score", "label") if role in roles)
    keys = list(zip(*cells, strict=False))  # an aligned key's head may have another length
    return len(set(keys)) == len(keys) and _is_grid(np.unique(scores))


def _has_repeated_rows(roles: Roles) -> bool:
    cells = [column.cells for column in roles.columns if column != roles["weight"]]
    return len(set(zip(*cells, strict=True))) < len(roles["score"].cells)


def _build_count_error(roles: Roles, column: Column) -> InputError:
    return InputError(
        f"{roles.table.location}: the column {column.title!r} may hold the counts of a histogram. "
        f"If it does, set {roles.format_setting('weight', column.setting_value)}. {_AS_SCORES}"
    )
