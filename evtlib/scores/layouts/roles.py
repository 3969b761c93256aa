"""The roles of one table's columns, starting from those that the settings declare."""

from pathlib import PurePath
from typing import Literal

from evtlib.core.errors import InputError
from evtlib.scores.layouts import vocabulary
from evtlib.scores.layouts.batches import NEITHER
from evtlib.scores.layouts.columns import Column, list_columns
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.table import Table
from evtlib.scores.layouts.vocabulary import SIDES, get_list_class
from evtlib.settings.scores import ScoreOptions

# What a table is read for. A list's class is declared, and a key labels keyed scores.
Purpose = Literal["scores", "list", "keyed", "key"]
FAILURE_ROLES = ("return_code", "status", "success")
MIN_EMBEDDING_WIDTH = 8


def get_file_class(name: str) -> int | None:
    """Return the class that a file's name states, or else its directory's name."""
    path = PurePath(name.replace(".tar", ""))
    label, parent = get_list_class(path.stem), get_list_class(path.parent.name, strict=True)
    label = get_list_class(path.name.partition(".")[0]) if label is None else label
    return parent if label is None else label if parent in (None, label) else NEITHER


class Roles(dict[str, Column]):
    """The columns of one table by role. "ref" and "probe" are ids of a kind not yet known."""

    def __init__(self, table: Table, options: ScoreOptions, purpose: Purpose) -> None:
        self.table, self.options, self.purpose = table, options, purpose
        self.setting = "key_columns" if purpose == "key" else "columns"
        self.declared = getattr(options, self.setting).model_dump(exclude_none=True)
        self.columns = list_columns(table)
        self.has_names = any(column.name for column in self.columns)
        self.inferred: set[str] = set()  # the roles that no setting or name gave
        self.layout = "table"
        for role, value in self.declared.items():
            if value != "":
                self[role] = self.find_column(value, f"{self.setting}.{role}")
        if len(set(self.values())) < len(self):
            raise InputError(f"{table.name}: {self.setting} gives one column two roles.")

    def has_pair(self, kind: str) -> bool:
        """Return whether both sides have ids of `kind`: "_subject", "_sample" or ""."""
        return all(side + kind in self for side in SIDES)

    @property
    def has_ids(self) -> bool:
        return any(map(self.has_pair, ("", "_subject", "_sample")))

    def is_open(self, role: str) -> bool:
        return role not in self and role not in self.declared

    def infer(self, **columns: Column) -> None:
        self.update(columns)
        self.inferred.update(columns)

    def list_free_columns(self) -> list[Column]:
        """Return the columns that have no role and are not an index."""
        taken = set(self.values())
        return [
            column
            for column in self.columns
            if column not in taken
            and (column.name or any(column.cells))
            and not self._is_index(column)
        ]

    def find_free_column(self, role: str) -> Column | None:
        """Return the column that a setting or its name gives `role`, if it was left without one."""
        free, value = self.list_free_columns(), self.declared.get(role)
        if value:
            return column if (column := self.find_column(value, self.setting)) in free else None
        return next((c for c in free if c.role == role and value is None), None)

    def _is_index(self, column: Column) -> bool:
        width = len(self.columns)
        if self.has_names:
            is_unique = len(column.values) >= min(len(column.cells), 10)
            name = vocabulary.normalize_name(column.name).removesuffix("0")
            if name in {"", *vocabulary.ROLES["index"]} and is_unique and column.is_count:
                return True
        elif width > 1 and not self.table.header:
            if self.purpose in ("keyed", "key") and width > 2:
                return False
            if width > 3 and len(self.columns[1].values & self.columns[2].values) <= 3:
                return False
        return column.index == 0 and width > 1 and column.is_row_counter

    def find_column(self, value: str | int, setting: str) -> Column:
        found = [c for c in self.columns if value in (c.title, c.index + 1)]
        found = found or [c for c in self.columns if c.name.lower() == str(value).lower()]
        if len(found) != 1:
            raise InputError(
                f"{self.table.location}: {setting} = {value!r} matches {len(found)} columns. Give "
                f"a position from 1, or one of {', '.join(c.title for c in self.columns[:30])}."
            )
        return found[0]

    def format_setting(self, role: str, value: str | int, **others: object) -> str:
        return format_settings(**{f"{self.setting}__{role}": value}, **others)

    def build_choice_error(self, role: str, columns: list[Column]) -> InputError:
        names = {column.name for column in columns} - {""}
        if role == "score" and any(len(names & column.values) > 2 for column in self.columns):
            return InputError(
                f"{self.table.location}: this looks like a score matrix, which must have its row "
                "names in the first column and only scores in the others."
            )
        titles = ", ".join(repr(column.title) for column in columns[:6])
        message = (
            f"{self.table.location}: there are {len(columns)} possible {role} columns ({titles}). "
            f"Name the right one: {self.format_setting(role, 'NAME' if self.has_names else 'N')}"
            f"{'' if self.has_names else ', where N is its position from 1, without quotes'}."
        )
        if role == "score" and len(columns) >= MIN_EMBEDDING_WIDTH:
            message += f" If the rows are embeddings, set {format_settings(layout='embeddings')}."
        elif role == "score" and len(self.columns) == 2 and self.columns[1].is_count:
            message += f" For scores and their counts, set {format_settings(layout='histogram')}."
        return InputError(message)
