"""Assigns rows to cells: one for each class, group, visit and condition, excluded or not."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.encoding import CodeMap, Encoder
from evtlib.scores.layouts.batches import EXTRA_PREFIX
from evtlib.scores.rows import SUBJECTS, Rows, group_indices
from evtlib.scores.summary.exclusions import ExclusionMatcher
from evtlib.scores.summary.grouping import Cell, Grouping
from evtlib.scores.summary.model import ACROSS
from evtlib.scores.titles import normalise_text

MAX_GROUPS = 50
MAX_VISITS = 200
MAX_CONDITIONS = 50
MAX_CELLS = 1000
MAX_INFERRED_VALUES = 12  # in a column that is a condition by its name alone

Coded = tuple[NDArray, Sequence[Any]]  # a small code for each row, and the value of each code


class TooManyConditionValues(Exception):
    """The column `args[0]`, a condition by its name alone, has too many values to be one."""


class SubjectGroups:
    """The group of each subject, by one or more attributes."""

    def __init__(self, grouping: Grouping, names: Sequence[str], encoder: Encoder) -> None:
        columns = [grouping.attributes[name] for name in names]
        levels = {s: tuple(normalise_text(column[s]) for column in columns) for s in columns[0]}
        self.levels = sorted(set(levels.values()))
        if len(self.levels) > MAX_CELLS:
            raise _build_limit_error(grouping, "groups", MAX_GROUPS)
        indices = {level: index for index, level in enumerate(self.levels)}
        self._by_name = {subject: indices[level] for subject, level in levels.items()}
        self._name = grouping.name
        # Returns an index into `levels` for each subject code.
        self.get_groups = CodeMap(encoder.vocabularies["subject"], self._find_groups).map_codes

    def _find_groups(self, subjects: list[str]) -> list[int]:
        try:
            return [self._by_name[subject] for subject in subjects]
        except KeyError as error:
            raise InputError(
                f"{self._name}: subject {error} is not in the table that groups.attributes names. "
                "Give it a row there."
            ) from None


class CellIndex:
    """Numbers the cells in order of first appearance."""

    def __init__(self, grouping: Grouping, encoder: Encoder) -> None:
        self.grouping, self._encoder = grouping, encoder
        self.numbers: dict[Cell, int] = {}
        self.exclusions = ExclusionMatcher(grouping, encoder)
        names = {c: [grouping.factors[index] for index in c] for c in grouping.crossings}
        self.subject_groups = {
            crossing: SubjectGroups(grouping, names[crossing], encoder)
            for crossing in names
            if set(names[crossing]) <= set(grouping.attributes)
        }

    def split_rows(self, rows: Rows) -> Iterator[tuple[Cell, NDArray | slice]]:
        """Yield each cell that occurs, with an index of its rows."""
        codes = rows["mated"].view(np.uint8)
        combinations: list[dict[Any, Any]] = [{"mated": False}, {"mated": True}]
        for key, (more_codes, values) in self._encode_columns(rows):
            count = len(combinations) * len(values)
            dtype = np.min_scalar_type(count)
            codes = codes.astype(dtype) * dtype.type(len(values)) + more_codes.astype(dtype)
            codes, present = _compact_codes(codes, count)
            self._check_limit(len(present), "combinations", MAX_CELLS)
            combinations = [
                combinations[code // len(values)] | {key: values[code % len(values)]}
                for code in present
            ]
        for code, index in _split_codes(codes, len(combinations)):
            yield self.add_cell(self._build_cell(combinations[code])), index

    def add_cell(self, cell: Cell) -> Cell:
        if cell not in self.numbers:
            self.numbers[cell] = len(self.numbers)
            self._check_cells()
        return cell

    def _encode_columns(self, rows: Rows) -> Iterator[tuple[Any, Coded]]:
        grouping = self.grouping
        for title in grouping.columns:
            texts = self._encoder.vocabularies[EXTRA_PREFIX + title].texts
            codes, present = _compact_codes(rows[EXTRA_PREFIX + title], len(texts))
            if len(present) > MAX_CELLS:
                self._check_condition(title, len(present))
                raise _build_limit_error(grouping, f"values in the column {title!r}", MAX_CELLS)
            yield EXTRA_PREFIX + title, (codes, [normalise_text(texts[c].as_py()) for c in present])
        if (grouping.attributes or grouping.persons) and SUBJECTS[1] not in rows:
            raise InputError(f"{grouping.name}: [groups] needs the subject ids of both sides.")
        for crossing, groups in self.subject_groups.items():
            if len(crossing) == 1:  # a comparison is in a group if both its subjects are
                ref, probe = (groups.get_groups(rows[side]) for side in SUBJECTS)
                levels = [ACROSS, *(level for (level,) in groups.levels)]
                yield crossing, ((ref + 1) * (ref == probe), levels)
        if grouping.exclusions:
            yield "excluded", (self.exclusions.mark_rows(rows), [False, True])

    def _build_cell(self, combination: dict[Any, Any]) -> Cell:
        grouping = self.grouping
        values = {
            name: combination[EXTRA_PREFIX + title] for name, title in grouping.titles.items()
        }
        return Cell(
            combination["mated"],
            combination.get("excluded", False),
            tuple(
                combination.get((n,), values.get(name, ""))
                for n, name in enumerate(grouping.factors)
            ),
            values[grouping.visit] if grouping.visit else "",
            tuple(values[name] for name in grouping.conditions),
        )

    def _check_cells(self) -> None:
        grouping, cells = self.grouping, self.numbers
        for index, name in enumerate(grouping.conditions):
            self._check_condition(name, len({cell.condition[index] for cell in cells}))
        for crossing in grouping.crossings:
            if len({cell.get_group(crossing) for cell in cells} - {(ACROSS,)}) > MAX_GROUPS:
                raise _build_limit_error(grouping, "groups", MAX_GROUPS)
        if len({cell.visit for cell in cells}) > MAX_VISITS:
            raise _build_limit_error(grouping, "visits", MAX_VISITS)
        self._check_limit(len({cell.condition for cell in cells}), "conditions", MAX_CONDITIONS)
        self._check_limit(len(cells), "combinations", MAX_CELLS)

    def _check_condition(self, name: str, value_count: int) -> None:
        is_inferred = self.grouping.infers_conditions and name in self.grouping.conditions
        if is_inferred and value_count > MAX_INFERRED_VALUES:
            raise TooManyConditionValues(name)

    def _check_limit(self, count: int, noun: str, limit: int) -> None:
        """Check a limit that dropping an inferred condition may restore."""
        if count > limit:
            if self.grouping.infers_conditions and self.grouping.conditions:
                raise TooManyConditionValues(self.grouping.conditions[-1])
            raise _build_limit_error(self.grouping, noun, limit)


def _build_limit_error(grouping: Grouping, noun: str, limit: int) -> InputError:
    return InputError(
        f"{grouping.name}: [groups] gives more than {limit} {noun}, which is the limit. "
        "Name fewer columns, or put their values into bands."
    )


def _compact_codes(codes: NDArray, count: int) -> tuple[NDArray, Sequence[int]]:
    """Return new codes and the old code of each. Unless `count` is small, omit unused codes."""
    if count <= MAX_INFERRED_VALUES:
        return codes, range(count)
    present = np.flatnonzero(np.bincount(codes))
    lookup = np.zeros(count, np.min_scalar_type(len(present)))
    lookup[present] = range(len(present))
    return lookup.take(codes), present.tolist()


def _split_codes(codes: NDArray, count: int) -> list[tuple[int, NDArray | slice]]:
    if codes.min() == codes.max():
        return [(int(codes[0]), slice(None))]
    if count == 2:  # NumPy applies a mask with long runs faster than indices
        return [(code, codes == code) for code in range(count)]
    return [(code, index) for code, index in enumerate(group_indices(codes, count)) if len(index)]
