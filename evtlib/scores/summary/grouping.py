"""The [groups] and [[exclude]] settings, resolved against the columns of a score set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evtlib.core.errors import InputError
from evtlib.scores.layouts.batches import Source
from evtlib.scores.summary.attributes import PersonMap, build_person_map, read_attributes
from evtlib.scores.summary.model import ACROSS
from evtlib.scores.titles import find_column, normalise_text
from evtlib.settings.groups import Exclusion, GroupSettings

CONDITION_NAMES = {
    *("condition", "cond", "gender", "sex", "mtype", "ttype", "channel", "device", "sensor"),
    *("language", "quality", "source_type_match", "language_match", "phone_num_match"),
    *("условие", "условия", "пол", "канал", "устройство", "сенсор", "язык", "качество"),
}


class Cell(NamedTuple):
    """The finest division of the rows. Values are normalised texts."""

    mated: bool
    excluded: bool = False
    levels: tuple[str, ...] = ()  # for each of Grouping.factors
    visit: str = ""
    condition: tuple[str, ...] = ()

    def get_group(self, indices: tuple[int, ...]) -> tuple[str, ...]:
        """Return the levels of some factors, or (ACROSS,) if the subjects differ in one."""
        levels = tuple(self.levels[index] for index in indices)
        return (ACROSS,) if ACROSS in levels else levels


@dataclass(frozen=True)
class Grouping:
    """Columns are named as in the settings; `titles` has their titles in the score file."""

    name: str  # for error messages
    strata: tuple[str, ...]
    factors: tuple[str, ...]  # the strata's columns come first
    visit: str | None
    conditions: tuple[str, ...]
    infers_conditions: bool
    titles: dict[str, str]
    attributes: dict[str, dict[str, str]]  # by factor and subject
    persons: PersonMap | None
    drops_same_person: bool
    exclusions: tuple[Exclusion, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        """The titles of the score file's columns that are needed."""
        return tuple(dict.fromkeys(self.titles.values()))

    @property
    def splits_rows(self) -> bool:
        """Whether a row's cell may depend on more than its class."""
        return bool(self.titles or self.attributes or self.exclusions or self.persons)

    @property
    def crossings(self) -> list[tuple[int, ...]]:
        """Indices into `factors`: each factor alone, then the strata if they cross several."""
        crossed = [tuple(range(len(self.strata)))] if len(self.strata) > 1 else []
        return [(index,) for index in range(len(self.factors))] + crossed


def resolve_grouping(
    groups: GroupSettings, exclude: Sequence[Exclusion], source: Source
) -> Grouping:
    table = read_attributes(groups, source)
    persons = build_person_map(groups, table, source.name)
    strata = tuple(dict.fromkeys(groups.strata))
    factors = tuple(dict.fromkeys([*strata, *groups.factors]))
    attributes = {
        name: table.get_values(title, persons)
        for name in factors
        if (title := find_column(name, table.titles))
    }
    conditions = groups.conditions
    if conditions is None:
        conditions = sorted(c for c in source.other_columns if normalise_text(c) in CONDITION_NAMES)
    requested = {
        "strata": [name for name in strata if name not in attributes],
        "factors": [name for name in groups.factors if name not in attributes],
        "visit": [groups.visit] if groups.visit else [],
        "conditions": conditions,
    }
    titles = {}
    for key, names in requested.items():
        for name in names:
            if not (title := find_column(name, source.other_columns)):
                choices = source.other_columns + table.titles * (key in ("strata", "factors"))
                raise InputError(
                    f"{source.name}: groups.{key} names the column {name!r}, which is not there. "
                    f"The columns to choose from are: {', '.join(choices) or 'none'}."
                    + table.format_remedy(name)
                )
            titles[name] = title
    return Grouping(
        source.name,
        strata,
        factors,
        groups.visit,
        tuple(dict.fromkeys(conditions)),
        groups.conditions is None,
        titles,
        attributes,
        persons,
        groups.same_person == "drop",
        tuple(exclude),
    )
