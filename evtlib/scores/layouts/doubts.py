"""Doubts about a table's classes and rows. Scores may raise one, but never settle it."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.layouts.batches import MATED, NONMATED
from evtlib.scores.layouts.columns import Column
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.evidence import (
    are_separated,
    find_valley,
    is_constant,
    iter_scattered_blocks,
)
from evtlib.scores.layouts.guards import build_constant_guard, check_failures, list_thousands_guards
from evtlib.scores.layouts.ids import OR_ALL_NONMATED
from evtlib.scores.layouts.labels import format_values
from evtlib.scores.layouts.reader import Guard, TableReader
from evtlib.scores.layouts.roles import FAILURE_ROLES, Roles
from evtlib.scores.layouts.vocabulary import (
    LISTS,
    is_class_word,
    normalize_name,
    parse_boolean,
    split_words,
)

_EDGE_COUNT = 10  # scores kept at each end of a class
_MIN_THRESHOLD_ROW_COUNT = 40
_MAX_LABEL_VALUE_COUNT = 4
_MAX_GROUP_COUNT = 20
_SAMPLE_BLOCK_COUNT = 3


def is_threshold_split(readers: Sequence[TableReader]) -> bool:
    """Return whether the classes meet without overlap. Stops reading at the first overlap."""
    edges = {MATED: np.empty(0), NONMATED: np.empty(0)}
    counts = dict.fromkeys(edges, 0)
    failure_codes = readers[0].roles.options.failure_codes or []
    for block in iter_scattered_blocks(readers):
        scores, labels = (block.columns[name].to_numpy() for name in ("score", "label"))
        is_used = np.isfinite(scores) & ~np.isin(scores, failure_codes)
        if "rejection" in block.columns:
            is_used &= block.columns["rejection"].to_numpy() == 0
        for label in edges:
            selected = scores[is_used & (labels == label)]
            counts[label] += len(selected)
            ordered = np.sort(np.append(edges[label], selected))
            ends = (
                values[s]
                for values in (ordered, np.unique(ordered))
                for s in (np.s_[:3], np.s_[-3:])
            )
            if len(ordered) > 2 * _EDGE_COUNT:
                kept = np.append(ordered[:_EDGE_COUNT], ordered[-_EDGE_COUNT:])
                ordered = np.sort(np.append(kept, np.setdiff1d(np.concatenate(list(ends)), kept)))
            edges[label] = ordered
        if all(counts.values()) and all(_measure_gap(edges, sign)[0] < 0 for sign in (1, -1)):
            return False
    if not all(counts.values()) or sum(counts.values()) < _MIN_THRESHOLD_ROW_COUNT:
        return False
    for sign in (1, -1):
        gap, mated, nonmated = _measure_gap(edges, sign)
        steps = [np.diff(np.unique(nonmated))[-1:], np.diff(np.unique(mated))[:1]]
        step = min(np.concatenate(steps), default=0.0)  # of rounded scores
        depth = min(max(counts[NONMATED] // 10, 2), _EDGE_COUNT, len(nonmated))
        if 0 <= gap <= max(nonmated[-1] - nonmated[-depth], 1.01 * step):
            return True
    return False


def _is_threshold_split_by_group(reader: TableReader) -> bool:
    """A matcher may have a threshold for each site or camera. Checked under a weak name only."""
    if "label" not in reader.roles.inferred:
        return False
    for column in reader.roles.list_free_columns():
        if len(column.values) <= _MAX_GROUP_COUNT:
            selections = ([*reader.selection, (column, v)] for v in sorted(column.values)[:3])
            if all(is_threshold_split([replace(reader, selection=s)]) for s in selections):
                return True
    return False


def _measure_gap(edges: dict[int, NDArray], sign: int) -> tuple[float, NDArray, NDArray]:
    """Return the gap from the top non-mated score up to the lowest mated one, and both classes."""
    mated, nonmated = (np.sort(sign * edges[label]) for label in (MATED, NONMATED))
    if nonmated[0] < nonmated[-1] > mated[-1]:  # perhaps a failure code, such as a distance of -1
        nonmated = nonmated[nonmated < nonmated[-1]]
    return float(mated[0] - nonmated[-1]), mated, nonmated


def _describe_decision(column: Column, roles: Roles) -> str:
    remedy = "the classes must come from a key, given as the second file"
    if roles.has_ids:
        remedy = f"set {roles.format_setting('label', '')}, and {remedy}, or from the ids"
    return (
        f"{roles.table.location}: the column {column.title!r} splits the scores exactly at a "
        f"threshold, as the matcher's own decision does. If it is that decision, {remedy}."
    )


def check_label_column(readers: Sequence[TableReader]) -> None:
    """Doubt a label that no setting declares and no ids confirm."""
    roles = readers[0].roles
    if "label" not in roles or "label" in roles.declared or roles.has_pair("_subject"):
        return
    column = roles["label"]
    as_truth = roles.format_setting("label", column.setting_value)
    readers = [replace(reader, subject_map=None) for reader in readers if "label" in reader.roles]
    if is_threshold_split(readers) or _is_threshold_split_by_group(readers[0]):
        raise InputError(
            f"{_describe_decision(column, roles)} Only if it was recorded independently of the "
            f"scores, set {as_truth}."
        )
    is_fourth = roles.layout == "table" and len(roles.columns) == 4 and column.index == 3
    if is_fourth and not roles.has_names and column.is_numeric:
        marked = roles["score"].numbers[np.array(column.labels) == MATED]
        if len(column.scanned_values) == 1 or (len(marked) > 1 and is_constant(marked)):
            raise InputError(
                f"{roles.table.location}: the last column may hold the labels or a return code. "
                f"For labels, set {as_truth}; for a return code, "
                f"{format_settings(columns__return_code=4)}."
            )


def _may_hold_labels(column: Column) -> bool:
    if any(map(is_class_word, column.values)):
        return True
    if column.is_condition or column.has_fractions or len(column.values) > _MAX_LABEL_VALUE_COUNT:
        return False
    return len(column.scanned_values) <= _MAX_LABEL_VALUE_COUNT


def check_unlabelled_table(reader: TableReader) -> None:
    """Doubt a column with few values where nothing else gives the classes."""
    roles = reader.roles
    if roles.has_ids and "label" in roles.declared:
        return
    selected = [column for column, _ in reader.selection]
    for column in roles.list_free_columns():
        if column in selected or not _may_hold_labels(column):
            continue
        values = column.scanned_values
        is_boolean = all(parse_boolean(value) is not None for value in values)
        placeholders = {"mated_labels": ["VALUE"], "nonmated_labels": ["VALUE"]}
        setting = roles.format_setting(
            "label", column.setting_value, **({} if is_boolean else placeholders)
        )
        advice = (
            f"If it is the ground truth{', with 1 or true for mated' * is_boolean}, set {setting}. "
            + f"If the ids give the classes, set {roles.format_setting('label', '')}. "
            * roles.has_ids
            + OR_ALL_NONMATED
        )
        if len(values) == 1:
            reader.guards.append(
                build_constant_guard(column, min(values), f"It may hold the labels. {advice}")
            )
            continue
        trial = copy(roles)
        trial["label"] = column
        first, *others = sorted(values)
        update = {"mated_labels": [first], "nonmated_labels": others, "attack_labels": []}
        trial.options = roles.options.model_copy(update={} if is_boolean else update)
        if len(values) == 2 and is_threshold_split([replace(reader, roles=trial)]):
            raise InputError(f"{_describe_decision(column, roles)} {OR_ALL_NONMATED}")
        raise InputError(
            f"{roles.table.location}: the column {column.title!r} may hold the labels "
            f"({format_values(values)}), but its name does not say so. {advice}"
        )


def check_nonmated_lists(readers: Sequence[TableReader]) -> None:
    """Doubt that lists are all non-mated where only the lack of any label says so."""
    first = _sample_scores(readers[0])
    for reader in readers[1:]:
        if are_separated(first, _sample_scores(reader), margin=0.1):
            raise build_list_error(readers[0], reader)
    table = readers[0].table
    if words := LISTS["weak_mated"].intersection(
        split_words(PurePath(table.name.replace(".tar", "")).stem)
    ):
        cause = f"the word {min(words)!r} in its name may mean that the scores are mated"
    elif "weight" not in readers[0].roles and (valley := find_valley(first)) is not None:
        cause = f"the scores form two groups, on either side of {valley:.3g}, as two classes do"
    else:
        return
    raise InputError(
        f"{table.name}: nothing labels the rows, and {cause}. Give the key, or the other class's "
        f"list, as the second file. {OR_ALL_NONMATED}"
    )


def _sample_scores(reader: TableReader) -> NDArray:
    blocks = islice(replace(reader, guards=[]).iter_blocks(), _SAMPLE_BLOCK_COUNT)
    scores = np.concatenate([[], *(block.columns["score"] for block in blocks)])
    return scores[:: len(scores) // 50_000 + 1]


def build_list_error(first: TableReader, second: TableReader) -> InputError:
    return InputError(
        f"{first.table.name} and {second.table.name}: nothing says which list is mated. Put "
        f"'genuine' and 'impostor' in their names, or name the mated one: "
        f"{format_settings(mated='FILE')}. If one holds labels, set "
        f"{format_settings(key='FILE')}. {OR_ALL_NONMATED}"
    )


def add_guards(readers: Sequence[TableReader]) -> None:
    """Apply `select`, and add the checks that run while the rows are read."""
    options = readers[0].roles.options
    matchers: dict[str, str] = {}
    for reader in readers:
        roles = reader.roles
        reader.selection = [(roles.find_column(n, "select"), v) for n, v in options.select.items()]
        selected = [column for column, _ in reader.selection]
        for column in _list_matcher_columns(roles):
            if column not in selected:
                value = matchers.setdefault(normalize_name(column.title), column.cells[0])
                cause = (
                    "The scores of several matchers are not pooled. Choose one, as in "
                    f"{format_settings(select={column.title: value})}. If the column does not "
                    f"name the matcher, set {format_settings(columns__matcher='')}."
                )
                reader.guards.append(build_constant_guard(column, value, cause))
        if "score" in roles and roles["score"].table.is_text and not options.decimal:
            reader.guards += list_thousands_guards(roles["score"])
        for role in FAILURE_ROLES:
            if role in roles and role not in roles.declared and "score" in roles:
                reader.guards.append(Guard(partial(check_failures, roles[role], role)))


def _list_matcher_columns(roles: Roles) -> list[Column]:
    if "matcher" in roles.declared:
        return [roles.pop("matcher")] if "matcher" in roles else []
    return [
        column
        for column in roles.list_free_columns()
        if column.role == "matcher" or (column.name.lower() == "model" and len(column.values) < 6)
    ]
