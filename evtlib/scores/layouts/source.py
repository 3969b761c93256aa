"""Opening a score set, from settings or from Python objects, as a Source."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from evtlib.core.errors import InputError
from evtlib.scores.layouts.assembly import assemble_keyed, assemble_tables
from evtlib.scores.layouts.assignment import assign_roles
from evtlib.scores.layouts.batches import Source
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.files import (
    find_files,
    is_wide_array,
    open_object,
    open_tables,
)
from evtlib.scores.layouts.matrix import is_matrix, open_matrices
from evtlib.scores.layouts.roles import get_file_class
from evtlib.scores.layouts.table import Table
from evtlib.scores.layouts.vocabulary import LISTS, get_list_class, split_words
from evtlib.settings.scores import ScoreOptions


def options_for(first: Path, second: Path | None = None, **settings: Any) -> ScoreOptions:
    """Return the options for one file, directory or pattern, or for two in either order.

    Parameters
    ----------
    first, second
        The scores and, optionally, their key or the list of the other class; or embeddings and
        their labels.
    **settings
        Keys of the [scores] table of evaluation.toml.
    """
    paths = [Path(path) for path in (first, second) if path is not None]
    options = ScoreOptions(files=paths, **settings)
    if len(paths) < 2 or options.key or options.mated:
        return options
    if len(find_files(paths)) == 1:
        raise InputError(f"{second}: the same file is given twice.")
    files = [find_files([path])[0] for path in paths]
    is_wide = list(map(is_wide_array, files))
    index: int | None
    if sum(is_wide) == 1 or options.declares_embeddings:
        index = int(is_wide != [False, True])
    elif options.all_nonmated:
        index = None
    else:
        index = _find_key([open_tables(path, options)[0] for path in files], options)
    if index is None:
        return options
    return options.model_copy(update={"files": [paths[1 - index]], "key": paths[index]})


def open_source(options: ScoreOptions) -> Source:
    """Open the files that `options` names, and settle what their columns and rows mean."""
    from evtlib.scores.embeddings import open_embeddings

    if source := open_embeddings(options):
        return source
    mated = find_files([options.mated] if options.mated else [])
    keys = find_files([options.key] if options.key else [])
    excluded = {path.resolve() for path in mated + keys}
    files = [path for path in find_files(options.files) if path.resolve() not in excluded]
    if not files:
        raise InputError(f"{options.files[0]}: the same file is given twice.")
    key_options = options.model_copy(update=dict.fromkeys(("delimiter", "skip_lines", "header")))
    source = _assemble_source(
        [table for path in files for table in open_tables(path, options)],
        [table for path in mated for table in open_tables(path, options)],
        [table for path in keys for table in open_tables(path, key_options)],
        options,
    )
    return replace(source, files=files + mated + keys)


def open_objects(
    scores: Any, second: Any = None, mated: Any = None, key: Any = None, **settings: Any
) -> Source:
    """Open an array or a DataFrame. `second` is its key if it holds labels, or else `mated`."""
    options = ScoreOptions(files=[Path("scores")], **settings)
    tables, seconds, mated_tables, key_tables = (
        [] if data is None else open_object(name, data, options)
        for name, data in (
            ("the scores", scores),
            ("the second array", second),
            ("the second array", mated),
            ("the key", key),
        )
    )
    is_key = bool(seconds) and _rank_as_key(seconds[0], options) > 0
    (key_tables if is_key else mated_tables).extend(seconds)
    return _assemble_source(tables, mated_tables, key_tables, options)


def _assemble_source(
    tables: list[Table], mated: list[Table], keys: list[Table], options: ScoreOptions
) -> Source:
    if len(keys) > 1:
        raise InputError(f"{options.key or keys[0].name}: the key must be one table.")
    matrices = [table for table in tables if is_matrix(table, options)]
    if matrices and (len(matrices) < len(tables) or mated or keys):
        raise InputError(
            f"{matrices[0].name}: a matrix takes no key, list or table beside it; its names give "
            f"the subjects. If its rows are embeddings, set {format_settings(layout='embeddings')}"
            f". If it is a table of comparisons, set {format_settings(layout='table')}."
        )
    if matrices:
        return open_matrices(matrices, options)
    if not (keys or mated or options.all_nonmated) and len(tables) > 1:
        index = _find_key(tables, options)
        keys = [] if index is None else [tables.pop(index)]
    return (
        assemble_keyed(tables, keys[0], options)
        if keys
        else assemble_tables(tables, mated, options)
    )


def _rank_as_key(table: Table, options: ScoreOptions) -> int:
    """Return 2 if `table` can only be a key, 1 if it could also hold scores, and otherwise 0."""
    if is_matrix(table, options):
        return 0
    try:
        roles = assign_roles(table, options, "key")
    except InputError:
        return 0
    free = roles.list_free_columns()
    if any(
        c.role == "score" or c.name == options.columns.score or (c.has_fractions and not c.name)
        for c in free
    ):
        return 0
    has_key_name = not LISTS["key"].isdisjoint(split_words(PurePath(table.name).name))
    if table.width == 1:  # a list of scores may also hold only 0 and 1
        (column,) = roles.columns
        if column.has_fractions or (get_list_class(column.name) is not None and not column.role):
            return 0
        is_label = "label" in roles and (
            column.name or not column.is_numeric or len(column.scanned_values) == 2
        )
        is_list = get_file_class(table.name) is not None and not (has_key_name or column.name)
        return 2 * bool((is_label or has_key_name or not column.is_numeric) and not is_list)
    if any(column.is_numeric for column in free):
        return int("label" in roles)
    has_numeric_ids = any(c.is_numeric and not c.name for r, c in roles.items() if r != "label")
    return 2 if not has_numeric_ids or ("label" in roles and roles.has_ids) else 0


def _find_key(tables: Sequence[Table], options: ScoreOptions) -> int | None:
    """Return the index of the one table that labels the others."""
    ranks = [_rank_as_key(table, options) for table in tables]
    index = ranks.index(max(ranks))
    if ranks.count(ranks[index]) > 1:
        return None
    if ranks[index] == 1 and "label" in assign_roles(tables[index - 1], options, "scores"):
        return None
    return index
