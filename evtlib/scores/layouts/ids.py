"""Deciding whether a table's ids are subjects or samples, and giving samples their subjects."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.layouts import evidence, subjects
from evtlib.scores.layouts.batches import MATED, NONMATED, SUBJECT_COLUMNS, Note
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.evidence import PairSample, collect_sample
from evtlib.scores.layouts.reader import SubjectMap, TableReader
from evtlib.scores.layouts.roles import Roles
from evtlib.scores.layouts.vocabulary import (
    SIDES,
    is_inverted_label,
    is_number,
    normalize_name,
    normalize_value,
    parse_label,
    split_words,
)
from evtlib.settings.scores import ScoreOptions

OR_ALL_NONMATED = f"If every pair is non-mated, set {format_settings(all_nonmated=True)}."


def assign_id_kind(roles: Roles, kind: str | None) -> None:
    """Make "ref" and "probe" subjects or samples, or with `kind` None, ordinary columns."""
    for side in SIDES:
        column = roles.pop(side)
        if kind:
            roles.setdefault(side + kind, column)


def resolve_id_kinds(readers: Sequence[TableReader], options: ScoreOptions) -> list[Note]:
    readers = [reader for reader in readers if reader.roles.has_pair("")]
    if not readers:
        return []
    roles, notes = readers[0].roles, []
    is_declared = options.ids or options.subject_pattern
    kind: str | None = "_subject" if options.ids == "subjects" else "_sample"
    has_separate_ids = False
    if kind == "_sample" and not options.subject_pattern:
        sample = collect_sample(readers, "")
        if not is_declared and _are_subjects(sample, roles):
            kind, notes = "_subject", [Note("ids_are_subjects")]
        elif not is_declared and roles.purpose != "key" and _are_conditions(sample, roles):
            kind = None
        else:
            has_separate_ids = _are_numbered_separately(sample, roles)
    for reader in readers:
        assign_id_kind(reader.roles, kind)
        reader.has_separate_ids = has_separate_ids
    return notes


def _are_subjects(sample: PairSample, roles: Roles) -> bool:
    """Equal ids are one subject, unless the labels or the names say that they are one sample."""
    is_equal = sample.ref == sample.probe
    names = [sample.names[code] for code in np.unique(sample.ref[is_equal])]
    if not names or evidence.are_file_names(names):
        return False
    if sample.is_mated is not None:
        classes = (is_equal[sample.is_mated], is_equal[~sample.is_mated])
        return any(len(equal) and equal.mean() >= 0.8 for equal in classes)
    is_single = is_equal.sum() == len(names)  # a sample has only one score against itself
    equal_scores = sample.scores[is_equal]
    if roles.has_names and roles.inferred >= set(SIDES):
        doubt = "their names are not known"
    elif evidence.is_constant(equal_scores) or (is_single and evidence.is_symmetric(sample)):
        doubt = "equal ids score like a sample against itself"
    elif not evidence.are_separated(equal_scores, sample.scores[~is_equal]):
        doubt = "equal ids score like the other pairs"
    elif is_single and any(
        codes.max() > 1 for codes in subjects.list_groupings(sample.names).values()
    ):
        doubt = "the ids share prefixes, as the samples of a subject do"
    else:
        return True
    raise InputError(
        f"{roles.table.location}: the columns {roles['ref'].title!r} and {roles['probe'].title!r} "
        f"may not be subject ids: {doubt}. If equal ids mean a mated pair, set "
        f"{format_settings(ids='subjects')}. If they are samples, give the key as the second "
        f"file, or set {format_settings(ids='samples')}. {OR_ALL_NONMATED}"
    )


def _are_conditions(sample: PairSample, roles: Roles) -> bool:
    """Two columns that were paired by elimination may be conditions or measurements."""
    pairs = sample.ref.astype(np.int64) * len(sample.names) + sample.probe
    is_repetitive = 3 * len(np.unique(pairs)) <= len(pairs)
    is_inferred = roles.inferred >= set(SIDES)
    if sample.is_mated is None or not is_inferred:
        return is_repetitive and is_inferred
    if is_repetitive or not (roles.has_names and roles["ref"].is_numeric):
        return is_repetitive
    return min(_measure_conflicts(sample, m) for m in (sample.is_mated, ~sample.is_mated)) > 0.5


def _measure_conflicts(sample: PairSample, is_mated: NDArray[np.bool_]) -> float:
    """Return the share of the non-mated pairs whose samples are linked by mated pairs."""
    size, ref, probe = len(sample.names), sample.ref, sample.probe
    components = subjects.label_components(size, ref[is_mated], probe[is_mated])
    is_linked = (components[ref] == components[probe])[~is_mated & (ref != probe)]
    return float(is_linked.mean()) if len(is_linked) else 0.0


def _check_label_polarity(sample: PairSample, roles: Roles) -> None:
    """Doubt labels that group the samples into subjects only when they are swapped."""
    is_mated, column = sample.is_mated, roles.get("label")
    if is_mated is None or column is None or min(is_mated.sum(), (~is_mated).sum()) < 10:
        return
    if _measure_conflicts(sample, is_mated) > 0.5 and not _measure_conflicts(sample, ~is_mated):
        inverted = is_inverted_label(column.name)
        mated, nonmated = (
            sorted(v for v in column.scanned_values if parse_label(v, inverted) == label)
            for label in (NONMATED, MATED)
        )
        raise InputError(
            f"{roles.table.location}: the labels in the column {column.title!r} group the samples "
            "into subjects only if they are swapped. If they are, set "
            f"{format_settings(mated_labels=mated, nonmated_labels=nonmated)}."
        )


def check_template_ids(readers: Sequence[TableReader]) -> None:
    """Doubt sample ids by which every mated row would compare a sample with itself."""
    roles = readers[0].roles
    if not (roles.has_pair("_subject") and roles.has_pair("_sample")):
        return
    ref, probe = roles["ref_sample"], roles["probe_sample"]
    if "ref_sample" in roles.declared or evidence.are_file_names(ref.values):
        return
    sample = collect_sample(readers, "_sample")
    is_equal = sample.ref == sample.probe
    is_all = is_equal.sum() > 2 and not np.any(sample.is_mated & ~is_equal)
    if is_all and not evidence.is_constant(sample.scores[is_equal & sample.is_mated]):
        as_samples = roles.format_setting("ref_sample", ref.setting_value)
        raise InputError(
            f"{roles.table.location}: by the columns {ref.title!r} and {probe.title!r}, every "
            "mated row compares a sample with itself. If references and probes are numbered "
            f"separately, set {roles.format_setting('ref_sample', '')}. If not, set {as_samples}."
        )


def _are_numbered_separately(sample: PairSample, roles: Roles) -> bool:
    """Return whether reference 1 and probe 1 are different samples."""
    if not (roles["ref"].is_count and roles["probe"].is_count):
        return False
    is_model = normalize_name(roles["ref"].name).startswith("model")
    is_equal = sample.ref == sample.probe
    return is_model or (sample.is_mated is not None and bool((is_equal & ~sample.is_mated).any()))


def attach_subjects(
    readers: Sequence[TableReader], options: ScoreOptions
) -> tuple[list[Note], bool]:
    """Give subjects to readers that have only sample ids.

    Returns the notes, and whether the samples' names confirm the labels.
    """
    name = readers[0].table.name
    readers = [
        r for r in readers if r.roles.has_pair("_sample") and not r.roles.has_pair("_subject")
    ]
    pattern, is_confirmed = options.subject_pattern, False
    if not readers:
        if pattern:
            raise InputError(
                f"{name}: subject_pattern needs the names of both samples, and no subject "
                "columns. Set columns.ref_sample and columns.probe_sample."
            )
        return [], False
    if not pattern and not all(reader.has_classes for reader in readers):
        sample = collect_sample(readers, "_sample", all_names=True)
        alternatives = f"Give the key as the second file, if there is one. {OR_ALL_NONMATED}"
        if pattern == "":
            raise InputError(f"{name}: nothing says which pairs are mated. {alternatives}")
        pattern = subjects.find_pattern_by_names(sample, name, alternatives)
    elif pattern is None:
        sample = collect_sample(readers, "_sample")
        pattern, conflict_count = subjects.find_pattern_by_labels(sample)
        if not (pattern or options.trust_labels or options.mated_labels):
            _check_label_polarity(sample, readers[0].roles)
        is_confirmed = pattern is not None and not conflict_count
    subject_map: SubjectMap
    if pattern:
        subject_map = subjects.PatternSubjects(pattern)
        notes = (
            [] if options.subject_pattern else [Note("subjects_from_names", {"pattern": pattern})]
        )
    else:
        subject_map = subjects.find_components(readers)
        notes = [Note("subjects_from_pairs" if subject_map.subjects else "one_sample_each")]
    for reader in readers:
        reader.subject_map = subject_map
    return notes, is_confirmed or bool(options.subject_pattern)


def assign_one_sided_subjects(roles: Roles) -> list[Note]:
    """In a table without a pair of ids, make one side's subject or model id `ref_subject`."""
    if roles.has_ids:
        return []
    if declared := [role for role in SUBJECT_COLUMNS if role in roles.declared]:
        columns = list(filter(None, map(roles.find_free_column, declared)))
    else:
        columns = [column for column in roles.list_free_columns() if column.is_subject_id]
        columns = [column for column in columns if column.role not in SIDES] or columns
    if len({column.cells for column in columns}) > 1:
        raise roles.build_choice_error("ref_subject", columns)
    if not columns:
        return []
    roles["ref_subject"] = columns[0]
    return [Note("subjects_on_one_side", {"column": columns[0].title})]


def check_id_spelling(roles: Roles) -> None:
    for kind in ("_subject", "_sample", ""):
        if roles.has_pair(kind):
            refs, probes = (roles[side + kind].values for side in SIDES)
            check_same_spelling(refs, probes, roles.table.location)


def check_same_spelling(refs: set[str], probes: set[str], location: str) -> None:
    """Ids are text, so "7.0" or "007" on one side would never equal "7" on the other."""

    def normalize_id(value: str) -> str:
        return normalize_value(value) if is_number(value) else " ".join(split_words(value))

    spellings = {normalize_id(value): value for value in refs - probes}
    twins = sorted(value for value in probes - refs if normalize_id(value) in spellings)
    if twins and len(twins) >= max(len(refs & probes), min(len(refs), len(probes)) / 4):
        raise InputError(
            f"{location}: one side has the id {spellings[normalize_id(twins[0])]!r} where the "
            f"other has {twins[0]!r}. Write the ids alike."
        )


def check_bob_layout(readers: Sequence[TableReader]) -> None:
    """Other files have four or five columns too. In bob's, some claimed ids are the real ones."""
    roles = readers[0].roles
    if not roles.layout.startswith("bob") or readers[0].fixed_label == NONMATED:
        return
    claimed, real = (roles[f"{side}_subject"].values for side in SIDES)
    is_doubtful = len(roles.columns[-2].values) <= 4 or not claimed & real
    if is_doubtful or evidence.are_file_names(claimed):
        is_mated = collect_sample(readers, "_subject").is_mated
        if is_mated is None or not is_mated.any():
            raise InputError(
                f"{roles.table.name}: it has the columns of a bob file, but no mated pair. Give "
                f"the positions of its columns, as in {format_settings(columns__label=3)}, or give "
                f"the key as the second file. {OR_ALL_NONMATED}"
            )
