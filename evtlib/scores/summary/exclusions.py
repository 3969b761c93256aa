"""Marks the rows that [[exclude]] names."""

from itertools import zip_longest

import numpy as np

from evtlib.core.errors import InputError
from evtlib.scores.encoding import CodeMap, Encoder, get_id_kind
from evtlib.scores.rows import IDS, SAMPLES, SUBJECTS, Mask, Rows, get_row_count, take_rows
from evtlib.scores.summary.grouping import Grouping

Term = tuple[str | None, str | None]  # a subject, a sample, or both


class ExclusionMatcher:
    def __init__(self, grouping: Grouping, encoder: Encoder) -> None:
        self._name, self._encoder = grouping.name, encoder
        self._rules: list[list[Term]] = [
            list(zip_longest(rule.subjects, rule.samples)) for rule in grouping.exclusions
        ]
        names = {name for rule in self._rules for term in rule for name in term if name is not None}
        self._numbers = {name: number for number, name in enumerate(names, 1)}
        # For each kind of id that is named, the number of each code's name, or else 0.
        self.named_codes = {
            kind: CodeMap(encoder.vocabularies[kind], self._find_numbers)
            for index, kind in enumerate(("subject", "sample"))
            if any(term[index] is not None for rule in self._rules for term in rule)
        }
        # For each term that matched a row, the hashes of the samples that it matched.
        self._matches: dict[Term, set[int]] = {}

    def mark_rows(self, rows: Rows) -> Mask:
        is_candidate = np.zeros(get_row_count(rows), bool)
        for kind, named_codes in self.named_codes.items():
            columns = [name for name in IDS if name in rows and get_id_kind(name) == kind]
            if not columns:
                raise InputError(f"{self._name}: [[exclude]] needs {kind} ids, and there are none.")
            for column in columns:
                is_candidate |= named_codes.map_codes(rows[column]) > 0
        candidates = take_rows(rows, is_candidate)
        is_excluded = np.zeros(get_row_count(candidates), bool)
        for rule in self._rules:
            (ref, probe), *second = (self._match_term(term, candidates) for term in rule)
            is_excluded |= ref & second[0][1] | probe & second[0][0] if second else ref | probe
        is_candidate[is_candidate] = is_excluded
        return is_candidate

    def merge(self, other: "ExclusionMatcher") -> None:
        for term, hashes in other._matches.items():
            self._matches.setdefault(term, set()).update(hashes)

    def check_matches(self) -> None:
        """Raise InputError unless every id that is named identifies one subject or sample."""
        for subject, sample in (term for rule in self._rules for term in rule):
            named = f"the subject {subject!r}" if sample is None else f"the sample {sample!r}"
            if (subject, sample) not in self._matches:
                raise InputError(
                    f"{self._name}: [[exclude]] names {named}, which has no score. "
                    "Give the id as it is in the file, not the report's code."
                )
            if subject is None and len(self._matches[subject, sample]) > 1:
                raise InputError(
                    f"{self._name}: [[exclude]] names {named}, and several subjects have a sample "
                    'of that name. Add subjects = ["..."] beside it.'
                )

    def _find_numbers(self, names: list[str]) -> list[int]:
        return [self._numbers.get(name, 0) for name in names]

    def _match_term(self, term: Term, rows: Rows) -> list[Mask]:
        """Return a mask for each side of the rows."""
        masks = []
        for columns in zip(SUBJECTS, SAMPLES, strict=True):
            mask = np.ones(get_row_count(rows), bool)
            for column, name in zip(columns, term, strict=True):
                if name is not None:
                    find_numbers = self.named_codes[get_id_kind(column)].map_codes
                    mask &= column in rows and find_numbers(rows[column]) == self._numbers[name]
            if mask.any():
                hashes = self._matches.setdefault(term, set())
                if term[1] is not None:
                    codes = np.unique(rows[columns[1]][mask])
                    hashes.update(self._encoder.vocabularies["sample"].hashes[codes].tolist())
            masks.append(mask)
        return masks
