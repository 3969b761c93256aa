"""The table of subject attributes, and the mapping from instances to persons."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from evtlib.core.errors import InputError
from evtlib.scores.embeddings.source import EmbeddingSource
from evtlib.scores.layouts import read_text_table
from evtlib.scores.layouts.batches import Source
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.titles import find_column, find_subject_column, normalise_text
from evtlib.settings.groups import GroupSettings


@dataclass(frozen=True)
class PersonMap:
    """Maps an instance's id to its person, by `pattern` or else by `table`."""

    name: str  # for error messages
    pattern: str | None
    table: dict[str, str]

    def find_person(self, instance: str) -> str | None:
        if self.pattern is None:
            return self.table.get(instance)
        match = re.search(self.pattern, instance)
        return match[match.re.groups] if match else None

    def __call__(self, instance: str) -> str:
        if person := self.find_person(instance):
            return person
        if self.pattern is None:
            raise InputError(f"{self.name}: groups.person gives no person for {instance!r}.")
        raise InputError(f"{self.name}: groups.person_pattern finds no person in {instance!r}.")


@dataclass(frozen=True)
class AttributeTable:
    name: str
    subjects: list[str]
    columns: dict[str, list[str]]
    has_sample_rows: bool = False  # as the labels of embeddings have

    @property
    def titles(self) -> list[str]:
        return list(self.columns)

    def format_remedy(self, name: str) -> str:
        """Return a sentence on declaring the column `name` per sample, where that is possible."""
        if not (self.has_sample_rows and find_column(name, self.titles)):
            return ""
        return f" If {name!r} describes samples, set {format_settings(sample_columns=[name])}."

    def get_values(self, title: str, persons: PersonMap | None = None) -> dict[str, str]:
        """Return a column by subject, or by person, with each value in its commonest spelling."""
        spellings = choose_spellings(self.columns[title])
        values: dict[str, str] = {}
        for subject, text in zip(self.subjects, self.columns[title], strict=True):
            key = (persons and persons.find_person(subject)) or subject
            value = spellings[normalise_text(text)]
            if subject and values.setdefault(key, value) != value:
                raise InputError(
                    f"{self.name}: subject {key!r} has two values of {title!r}: "
                    f"{values[key]!r} and {value!r}.{self.format_remedy(title)}"
                )
        return values


def choose_spellings(texts: Iterable[str]) -> dict[str, str]:
    """Map each normalised value to its commonest spelling; of equals, to the lower-case one."""
    counts = Counter(" ".join(text.split()) for text in texts)
    return {normalise_text(text): text for text in sorted(counts, key=lambda t: (counts[t], t))}


def read_attributes(groups: GroupSettings, source: Source) -> AttributeTable:
    """Read `groups.attributes`, or else take the attributes beside the embeddings' labels."""
    if groups.attributes is None:
        if isinstance(source, EmbeddingSource):
            return AttributeTable(source.name, source.subjects, source.attributes, True)
        return AttributeTable(source.name, [], {})
    columns = read_text_table(groups.attributes)
    named = [*groups.strata, *groups.factors, *filter(None, [groups.person])]
    if not named:
        example = list(columns)[-1]
        raise InputError(
            f"{groups.attributes}: say which of its columns make the groups, as in "
            f'`factors = ["{example}"]` under [groups] (--set \'groups.factors=["{example}"]\').'
        )
    others = [title for title in columns if not any(find_column(name, [title]) for name in named)]
    title = find_subject_column(others) or next(filter(None, others), None)
    if title is None:
        raise InputError(f"{groups.attributes}: it has no column of subject ids.")
    return AttributeTable(str(groups.attributes), columns.pop(title), columns)


def build_person_map(groups: GroupSettings, table: AttributeTable, name: str) -> PersonMap | None:
    if groups.person_pattern:
        return PersonMap(name, groups.person_pattern, {})
    if not groups.person:
        return None
    if not (title := find_column(groups.person, table.titles)):
        raise InputError(
            f"{table.name}: groups.person names the column {groups.person!r}, which is not there. "
            f"The columns are: {', '.join(table.titles)}."
        )
    persons: dict[str, str] = {}
    for instance, person in zip(table.subjects, table.columns[title], strict=True):
        if persons.setdefault(instance, person) != person:
            raise InputError(f"{table.name}: {instance!r} has two values of {title!r}.")
    return PersonMap(table.name, None, persons)
