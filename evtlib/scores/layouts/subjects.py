"""Finding the subject of each sample: in its name, or from the mated pairs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.layouts.batches import (
    EXTRA_PREFIX,
    MATED,
    NONMATED,
    SAMPLE_COLUMNS,
    SUBJECT_COLUMNS,
)
from evtlib.scores.layouts.conversion import TextEncoder, find_empty_rows, replace_dictionary
from evtlib.scores.layouts.errors import RowError, format_settings, quote_cell
from evtlib.scores.layouts.evidence import PairSample, are_separated
from evtlib.scores.layouts.reader import TableReader

VOXCELEB_PATTERN = r"(?:^|/)(id\d{5})/"
_TOKEN, _SEPARATOR = r"[^-_/\\ .]+", r"[-_/\\ .]"
_PATTERNS = (
    VOXCELEB_PATTERN,
    r"^(.+)[-_][^-_/\\]*$",
    rf"^({_TOKEN})",
    *(rf"^((?:{_TOKEN}{_SEPARATOR}){{{count}}}{_TOKEN})" for count in (1, 2, 3)),
    r"([^/\\]+)[/\\][^/\\]*$",
    r"([^/\\]+)[/\\][^/\\]+[/\\][^/\\]*$",
    r"[/\\]([^-_/\\ .]+)[-_][^/\\]*$",
)
# Messages suggest one of these where it groups the names in the same way.
_SIMPLE_PATTERNS = ("^([^_]+)_", "^(.+)_", "^([^-]+)-", "^(.+)-", "^([^/]+)/", "([^/]+)/[^/]*$")
_SUBJECT_PREFIX = "\U0010ffff"  # sorts a subject's node after every sample's, and apart from them
_MAX_CONFLICT_SHARE = 0.02  # of the mated rows; beyond it, a prefix is not the subject


@dataclass(frozen=True)
class PatternSubjects:
    pattern: str

    def map_samples(self, samples: pa.DictionaryArray) -> pa.DictionaryArray:
        subjects = replace_dictionary(
            samples, _match_names(self.pattern, samples.dictionary.to_pylist())
        )
        if len(rows := find_empty_rows(subjects)):
            raise RowError(
                rows[0],
                f"the pattern '{self.pattern}' finds no subject in "
                f"{quote_cell(samples[rows[0]].as_py())}. Correct the name, or set "
                "subject_pattern.",
            )
        return subjects

    def describe_conflict(self, ref_sample: str, probe_sample: str) -> str:
        return (
            f"which contradicts the subjects in the names {quote_cell(ref_sample)} and "
            f"{quote_cell(probe_sample)}. Correct the row. If the names are the ground truth, set "
            f"{format_settings(subject_pattern=self.pattern, columns__label='')}. If they do not "
            f"hold the subjects, set {format_settings(subject_pattern='')}."
        )


@dataclass(frozen=True, eq=False)
class ComponentSubjects:
    """The connected components of the mated pairs, each named after its first sample."""

    subjects: dict[str, str] = field(default_factory=dict, repr=False)  # absent: a subject alone
    readers: Sequence[TableReader] = field(default=(), repr=False)

    def map_samples(self, samples: pa.DictionaryArray) -> pa.DictionaryArray:
        if not self.subjects:
            return samples
        names = samples.dictionary.to_pylist()
        return replace_dictionary(samples, list(map(self.subjects.get, names, names)))

    def describe_conflict(self, ref_sample: str, probe_sample: str) -> str:
        location = self._locate_suspect_link(self.subjects[ref_sample])
        advice = f"The likeliest wrong label is at {location}." if location else "Correct the row."
        return (
            f"but mated pairs link {quote_cell(ref_sample)} to {quote_cell(probe_sample)}. "
            f"{advice} If the two columns are not sample ids, set "
            f"{format_settings(columns__ref_sample='', columns__probe_sample='')}."
        )

    def _locate_suspect_link(self, subject: str) -> str | None:
        """Find a mated row whose removal resolves several conflicts within `subject`."""
        members = [name for name, value in self.subjects.items() if value == subject]
        encoder, pieces, locators = TextEncoder(members), [], []
        for block in (block for reader in self.readers for block in reader.iter_blocks()):
            ref, probe = (encoder.encode(block.columns[name]) for name in SAMPLE_COLUMNS)
            rows = np.flatnonzero((ref < len(members)) & (probe < len(members)) & (ref != probe))
            pieces.append((ref[rows], probe[rows], block.columns["label"].to_numpy()[rows]))
            locators += [(block.locate_row, row) for row in rows.tolist()]
            if len(locators) > 20_000:
                return None
        ref, probe, labels = map(np.concatenate, zip(*pieces, strict=True))
        is_mated, is_nonmated = labels == MATED, labels == NONMATED
        pairs = np.minimum(ref, probe) * len(members) + np.maximum(ref, probe)

        def count_resolved(index: int) -> int:
            keep = is_mated & (pairs != pairs[index])
            components = label_components(len(members), ref[keep], probe[keep])
            return int((is_nonmated & (components[ref] != components[probe])).sum())

        count, index = max(
            (count_resolved(i), -i) for i in np.flatnonzero(is_mated)[:2000].tolist()
        )
        return locators[-index][0](locators[-index][1]) if count > 1 else None


def label_components(size: int, ref: NDArray, probe: NDArray) -> NDArray[np.integer]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(ref), bool), (ref, probe)), (size, size))
    return connected_components(graph, directed=False)[1]


def find_components(readers: Sequence[TableReader]) -> ComponentSubjects:
    """Read the whole set, keeping only a spanning forest of the links between its samples."""
    readers = [replace(reader, guards=[]) for reader in readers]
    encoder = TextEncoder()
    components: NDArray[np.integer] = np.empty(0, np.int32)
    for link in (link for reader in readers for link in _iter_links(reader)):
        first, second = map(encoder.encode, link)
        size = len(encoder.codes)
        components = np.append(components, np.arange(len(components), size))
        components = label_components(size, components[first], components[second])[components]
    first_names: dict[int, str] = {}
    by_name = sorted(zip(encoder.codes, components.tolist(), strict=True))
    subjects = {name: first_names.setdefault(component, name) for name, component in by_name}
    return ComponentSubjects(subjects, readers)


def _iter_links(reader: TableReader) -> Iterator[list[pa.DictionaryArray]]:
    """Yield the mated pairs and, where one side has a subject column, its samples' subjects."""
    subject_titles = {
        sample: column.title
        for subject, sample in zip(SUBJECT_COLUMNS, SAMPLE_COLUMNS, strict=True)
        if (column := reader.roles.find_free_column(subject))
    }
    if reader.fixed_label == NONMATED and not subject_titles:
        return
    for block in reader.iter_blocks(list(subject_titles.values())):
        if len(rows := np.flatnonzero(block.columns["label"].to_numpy() == MATED)):
            yield [block.columns[name].take(rows) for name in SAMPLE_COLUMNS]
        for sample, title in subject_titles.items():
            ids = block.columns[EXTRA_PREFIX + title]
            nodes = [_SUBJECT_PREFIX + name for name in ids.dictionary.to_pylist()]
            rows = np.delete(np.arange(len(ids)), find_empty_rows(ids))
            yield [block.columns[sample].take(rows), replace_dictionary(ids, nodes).take(rows)]


def _match_names(pattern: str, names: Sequence[str]) -> list[str]:
    matches = map(re.compile(pattern).search, names)
    return [(match[match.re.groups] or "") if match else "" for match in matches]


def list_groupings(
    names: Sequence[str], patterns: Sequence[str] = _PATTERNS
) -> dict[str, NDArray[np.integer]]:
    """Return, by pattern, each different way in which a part of the names groups them."""
    groupings: dict[bytes, tuple[str, NDArray]] = {}
    for pattern in patterns:
        if names and all(prefixes := _match_names(pattern, names)):
            encoded = pa.array(prefixes).dictionary_encode()
            if 1 < len(encoded.dictionary) < len(names):
                codes = encoded.indices.to_numpy()
                groupings.setdefault(codes.tobytes(), (pattern, codes))
    return dict(groupings.values())


def find_pattern_by_labels(sample: PairSample) -> tuple[str | None, int]:
    """Return a pattern that reproduces nearly all labels, and the number of exceptions."""
    assert sample.is_mated is not None
    differs = sample.ref != sample.probe
    ref, probe, is_mated = sample.ref[differs], sample.probe[differs], sample.is_mated[differs]
    groupings, mated_count = list_groupings(sample.names), int(is_mated.sum())
    candidates = [
        (
            int(((codes[ref] == codes[probe]) != is_mated).sum()),
            pattern != VOXCELEB_PATTERN,
            -codes.max(),
            pattern,
        )
        for pattern, codes in groupings.items()
    ]
    if not candidates or is_mated.all():
        return None, 0
    conflict_count, *_, pattern = min(candidates)
    if mated_count:
        max_count = max(_MAX_CONFLICT_SHARE * mated_count, mated_count >= 10)
        is_valid = mated_count > 2 and conflict_count <= max_count
    else:
        is_valid = not conflict_count and groupings[pattern].max() > 1
    return (pattern, conflict_count) if is_valid else (None, 0)


def are_groups_mated(sample: PairSample, codes: NDArray[np.integer]) -> bool:
    """Return whether the groups could be subjects, rather than sexes, sites or sessions."""
    is_same = codes[sample.ref] == codes[sample.probe]
    within = sample.scores[is_same & (sample.ref != sample.probe)]
    has_enough_groups = codes.max() > 1 or len(codes) <= 20
    return bool(has_enough_groups) and are_separated(within, sample.scores[~is_same], 0.35)


def find_pattern_by_names(sample: PairSample, name: str, alternatives: str) -> str:
    """Return the only pattern that groups the names. `alternatives` ends the error message."""
    groupings = list_groupings(sample.names)
    if VOXCELEB_PATTERN in groupings:
        return VOXCELEB_PATTERN
    if len(groupings) == 1 and are_groups_mated(sample, *groupings.values()):
        return next(iter(groupings))
    raise InputError(
        f"{name}: nothing says which pairs are mated. {describe_patterns(sample, groupings)} "
        f"{alternatives}"
    )


def describe_patterns(sample: PairSample, groupings: dict[str, NDArray[np.integer]]) -> str:
    example = sample.names[0] if sample.names else ""
    simple = {c.tobytes(): p for p, c in list_groupings(sample.names, _SIMPLE_PATTERNS).items()}
    groupings = {
        simple.get(codes.tobytes(), pattern): codes
        for pattern, codes in groupings.items()
        if (codes[sample.ref] == codes[sample.probe]).any()
    }
    choices = [
        f"If the subject of {quote_cell(example)} is {_match_names(pattern, [example])[0]!r} "
        f"({codes.max() + 1:,} subjects), set {format_settings(subject_pattern=pattern)}."
        for pattern, codes in sorted(groupings.items(), key=lambda item: -item[1].max())[:4]
    ]
    return " ".join(choices) or (
        "If the names contain the subject, give a regular expression for it: "
        f"{format_settings(subject_pattern='REGEX')}."
    )
