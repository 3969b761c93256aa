"""Opening scores whose classes do not matter. Nothing is inferred about labels or subjects."""

from dataclasses import replace

from evtlib.core.errors import InputError
from evtlib.scores.layouts import doubts
from evtlib.scores.layouts.assignment import assign_roles
from evtlib.scores.layouts.batches import NONMATED, Source
from evtlib.scores.layouts.columns import Column
from evtlib.scores.layouts.files import find_files, open_tables
from evtlib.scores.layouts.matrix import is_matrix, open_matrices
from evtlib.scores.layouts.reader import TableReader
from evtlib.scores.layouts.roles import FAILURE_ROLES
from evtlib.scores.layouts.source import open_source
from evtlib.scores.layouts.vocabulary import get_direction
from evtlib.settings.scores import ScoreOptions


class _VerbatimReader(TableReader):
    """Offers every column but the score as the text that the file has."""

    @property
    def extra_columns(self) -> dict[str, Column]:
        columns = [column for column in self.roles.columns if column != self.roles["score"]]
        return {column.title: column for column in columns if column.name or any(column.cells)}


def open_unlabelled(options: ScoreOptions) -> Source:
    """Open a Source whose `label` means nothing. A table's ids are among its `other_columns`."""
    if options.key or options.mated or options.declares_embeddings:
        return open_source(options)
    files = find_files(options.files)
    tables = [table for path in files for table in open_tables(path, options)]
    if all(is_matrix(table, options) for table in tables):
        matrix = open_matrices(tables, options.model_copy(update={"ids": "subjects"}))
        return replace(matrix, files=files)
    readers = [_VerbatimReader(t, assign_roles(t, options, "list"), NONMATED) for t in tables]
    first = readers[0]
    titles = {role: column.title for role, column in first.roles.items()}
    for reader in readers:
        if list(reader.extra_columns) != list(first.extra_columns):
            raise InputError(
                f"{reader.table.name}: its columns differ from those of {first.table.name}. Give "
                "only files of one kind"
            )
        for role in list(reader.roles):
            if role.rstrip("+") not in ("score", "matcher", *FAILURE_ROLES):
                del reader.roles[role]
    doubts.add_guards(readers)
    return Source(
        layout="table",
        files=files,
        parts=list(readers),
        roles=titles,
        other_columns=list(first.extra_columns),
        notes=[],
        direction=get_direction(first.roles["score"].name),
        name=first.table.name,
    )
