"""Building a Source from tables of comparisons, lists of one class, or scores and their key."""

from collections.abc import Sequence
from pathlib import PurePath

from evtlib.core.errors import InputError
from evtlib.core.units import Direction
from evtlib.scores.layouts import doubts, ids
from evtlib.scores.layouts.aligned import align_tables
from evtlib.scores.layouts.assignment import assign_roles
from evtlib.scores.layouts.batches import ID_COLUMNS, MATED, NEITHER, NONMATED, Note, Part, Source
from evtlib.scores.layouts.candidates import check_candidate_list
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.key_join import KeyJoin
from evtlib.scores.layouts.lists import open_class_columns, resolve_histogram
from evtlib.scores.layouts.reader import TableReader
from evtlib.scores.layouts.roles import Roles, get_file_class
from evtlib.scores.layouts.table import Table
from evtlib.scores.layouts.vocabulary import (
    get_direction,
    get_list_class,
    is_inverted_label,
    parse_boolean,
)
from evtlib.settings.scores import ScoreOptions


def assemble_tables(
    tables: Sequence[Table], mated: Sequence[Table], options: ScoreOptions
) -> Source:
    """Combine `tables`, and the lists that are declared `mated`, into one set."""
    if mated or options.all_nonmated:
        readers = [
            TableReader(table, assign_roles(table, options, "list"), fixed_label=label)
            for label, group in ((NONMATED, tables), (MATED, mated))
            for table in group
        ]
    else:
        readers = [reader for table in tables for reader in _open_table(table, options)]
        _check_list_names(readers)
    return _assemble_readers(readers, options)


def _open_table(table: Table, options: ScoreOptions) -> list[TableReader]:
    if readers := open_class_columns(table, options):
        return readers
    roles = assign_roles(table, options, "scores")
    reader = TableReader(table, roles)
    has_named_label = "label" in roles and (
        "label" not in roles.inferred or roles["label"].has_class_words
    )
    if not (has_named_label or roles.has_pair("_subject") or options.subject_pattern):
        label = get_list_class(roles["score"].name)
        label = get_file_class(table.name) if label is None else label
        if label == NEITHER and not (roles.has_ids or "label" in roles):
            raise InputError(
                f"{table.name}: its name speaks of both classes, but no column labels the rows. "
                f"Give the key as the second file. {ids.OR_ALL_NONMATED}"
            )
        reader.fixed_label = None if label == NEITHER else label
    return [reader]


def _check_list_names(readers: Sequence[TableReader]) -> None:
    """Classify the one list beside a mated list, and refuse what the names leave open."""
    mated = [reader for reader in readers if reader.fixed_label == MATED]
    unnamed = [reader for reader in readers if not reader.has_classes]
    if mated and len(mated) == len(readers):
        raise InputError(
            f"{mated[0].table.name}: by their name these scores are mated. Give the non-mated "
            f"list as the second file. {ids.OR_ALL_NONMATED}"
        )
    if mated and unnamed:
        if len(readers) > 2:
            raise doubts.build_list_error(mated[0], unnamed[0])
        unnamed[0].fixed_label = NONMATED
    elif unnamed and len(unnamed) < len(readers):
        labelled = next(reader for reader in readers if reader.has_classes)
        if labelled.fixed_label is None:
            raise _build_mismatch_error(labelled, unnamed[0])
        raise doubts.build_list_error(labelled, unnamed[0])


def _assemble_readers(readers: list[TableReader], options: ScoreOptions) -> Source:
    for reader in readers:
        resolve_histogram(reader)
        ids.check_id_spelling(reader.roles)
        check_candidate_list(reader.roles)
    doubts.add_guards(readers)
    ids.check_bob_layout(readers)
    notes = ids.resolve_id_kinds(readers, options)
    for reader in readers:
        if not (reader.has_classes or options.subject_pattern):
            doubts.check_unlabelled_table(reader)
        notes += ids.assign_one_sided_subjects(reader.roles)
    _check_same_roles(readers, ID_COLUMNS)
    ids.check_template_ids(readers)
    subject_notes, are_labels_confirmed = ids.attach_subjects(readers, options)
    if not are_labels_confirmed:
        doubts.check_label_column(readers)
    if unlabelled := [reader for reader in readers if not reader.has_classes]:
        for reader in unlabelled:
            reader.fixed_label = NONMATED
        doubts.check_nonmated_lists(unlabelled)
        notes.append(Note("assumed_nonmated"))
    layout = readers[0].roles.layout
    mated = [reader for reader in readers if reader.fixed_label == MATED]
    if any("weight" in reader.roles for reader in readers):
        layout = "histogram"
    elif layout != "class_columns" and all(reader.fixed_label is not None for reader in readers):
        layout = "two_lists" if mated else "list"
    if mated and readers[0].roles.layout != "class_columns":
        notes.append(Note("mated_list", {"file": PurePath(mated[0].table.name).name}))
    parts = [part for reader in readers for part in reader.split()]
    names = [part.table.name for part in parts]
    return _build_source(layout, readers, list(parts), names, notes + subject_notes)


def assemble_keyed(tables: Sequence[Table], key_table: Table, options: ScoreOptions) -> Source:
    key = TableReader(key_table, assign_roles(key_table, options, "key"))
    if not (key.has_classes or (key.roles.has_ids and (options.subject_pattern or options.ids))):
        raise InputError(
            f"{key_table.location}: the key has no column of known labels. Name the column and "
            "its values: "
            + format_settings(
                key_columns__label=key_table.width,
                mated_labels=["VALUE"],
                nonmated_labels=["VALUE"],
            )
            + "."
        )
    readers = [TableReader(table, assign_roles(table, options, "keyed")) for table in tables]
    if not (key.roles.has_ids and readers[0].roles.has_ids):
        if len(readers) > 1:
            raise InputError(
                f"{key_table.name}: a key without ids in common with the scores is matched by "
                f"row, which needs one score file, not {len(readers)}."
            )
        return _assemble_readers([align_tables(readers[0].roles, key.roles)], options)
    return _assemble_join(readers, key, options)


def _assemble_join(readers: list[TableReader], key: TableReader, options: ScoreOptions) -> Source:
    everyone = [key, *readers]
    if not all("channel" in reader.roles for reader in everyone):
        for reader in everyone:
            reader.roles.pop("channel", None)
    for reader in readers:
        reader.roles.pop("weight", None)
        check_candidate_list(reader.roles)
    key.roles.pop("weight", None)
    ids.check_id_spelling(key.roles)
    doubts.add_guards(readers)
    notes = ids.resolve_id_kinds([key], options)
    if not (readers[0].roles.has_pair("_subject") and key.has_classes):
        notes += ids.attach_subjects([key], options)[0]
    kind = "_sample" if key.roles.has_pair("_sample") else "_subject"
    for reader in readers:
        if reader.roles.has_pair(""):
            ids.assign_id_kind(reader.roles, kind)
        if not reader.roles.has_pair(kind):
            raise InputError(
                f"{reader.table.location}: scores and key are joined on the pair, and its two "
                f"columns were not found. Name them in columns.ref{kind} and columns.probe{kind}."
            )
        reader.has_separate_ids = key.has_separate_ids
    _check_same_roles(readers, (*ID_COLUMNS, "label"))
    shared = _list_shared_columns(readers)
    for reader in readers:
        roles = reader.roles
        roles.columns = [c for c in roles.columns if c.title in shared or c in roles.values()]
    join = KeyJoin(readers, key, kind)
    return _build_source("keyed", readers, [join], [readers[0].table.name], notes, key)


def _build_mismatch_error(first: TableReader, other: TableReader) -> InputError:
    return InputError(
        f"{other.table.name}: its score, label or id columns differ from those of "
        f"{first.table.name}. List only files of one kind in files, or set columns."
    )


def _check_same_roles(readers: Sequence[TableReader], roles: Sequence[str]) -> None:
    first = readers[0]
    for other in readers[1:]:
        directions = {_get_direction(reader.roles) for reader in (first, other)}
        differs = any((role in first.roles) != (role in other.roles) for role in roles)
        if differs or directions == {"distance", "similarity"}:
            raise _build_mismatch_error(first, other)


def _get_direction(roles: Roles) -> Direction | None:
    return get_direction(roles["score"].name) if "score" in roles else None


def _list_shared_columns(readers: Sequence[TableReader]) -> list[str]:
    first, *others = (reader.extra_columns for reader in readers)
    return [name for name in first if all(name in columns for columns in others)]


def _get_binary_labels(roles: Roles) -> tuple[str, str] | None:
    """Return the label's mated and non-mated values, unless they are declared or name a class."""
    column = roles.get("label")
    if not column or roles.options.mated_labels or column.has_class_words:
        return None
    cells = column.values if column.has_both_classes else column.scanned_values
    values = {parse_boolean(value): value for value in sorted(cells)}
    labels = values.get(True, "1"), values.get(False, "0")
    return labels[::-1] if is_inverted_label(column.name) else labels


def _build_source(
    layout: str,
    readers: Sequence[TableReader],
    parts: list[Part],
    part_names: list[str],
    notes: list[Note],
    key: TableReader | None = None,
) -> Source:
    first = readers[0].roles
    everyone = [key, *readers] if key else readers
    notes = [note for reader in everyone for note in reader.table.notes] + notes
    if any(
        r.roles.has_names and r.roles.inferred & {"score", "label", "ref", "probe"}
        for r in everyone
    ):
        notes.append(Note("roles_from_values"))
    notes += [
        Note("rows_selected", {"column": c.title, "value": v}) for c, v in readers[0].selection
    ]
    notes += [Note("labels_trusted")] * first.options.trust_labels
    roles = (dict(key.roles) if key else {}) | dict(first)
    sizes = [reader.table.expected_row_count for reader in readers]
    return Source(
        layout=layout,
        files=[],
        parts=parts,
        roles={role: column.title for role, column in roles.items() if "+" not in role},
        other_columns=list(
            dict.fromkeys([*_list_shared_columns(readers), *(key.extra_columns if key else ())])
        ),
        notes=[note for index, note in enumerate(notes) if note not in notes[:index]],
        expected_row_count=sum(filter(None, sizes)) if all(sizes) else None,
        direction=_get_direction(first),
        name=readers[0].table.name,
        part_names=part_names,
        binary_labels=_get_binary_labels(key.roles if key else first),
    )
