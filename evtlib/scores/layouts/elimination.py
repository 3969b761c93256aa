"""The roles that no setting, name or layout gives, where only one column can have them."""

from itertools import combinations

from evtlib.core.errors import InputError
from evtlib.scores.layouts import vocabulary
from evtlib.scores.layouts.batches import NEITHER
from evtlib.scores.layouts.columns import Column
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.evidence import are_file_names
from evtlib.scores.layouts.roles import MIN_EMBEDDING_WIDTH, Roles, get_file_class
from evtlib.scores.layouts.vocabulary import SIDES, has_word
from evtlib.settings.scores import ScoreOptions

_MAX_CONDITION_COUNT = 20


def is_label_column(column: Column, options: ScoreOptions) -> bool:
    declared = {*options.mated_labels, *options.nonmated_labels, *options.attack_labels}
    listed = set(map(vocabulary.normalize_value, declared))
    if listed and {vocabulary.normalize_value(value) for value in column.values} <= listed:
        return True
    return column.has_class_words or (not column.name and column.is_boolean)


def infer_label(roles: Roles) -> None:
    """Accept class words in any column, and true and false under a weak name or none."""
    free = [c for c in roles.list_free_columns() if not has_word(c.name, "decision", "condition")]
    if len(roles.columns) == 1 and roles.purpose != "key":
        return
    found = [column for column in free if is_label_column(column, roles.options)]
    if roles.layout.startswith("bob"):
        return
    if roles.has_pair("_subject"):  # a label can add only the attacks
        found = [column for column in found if NEITHER in column.labels or column.role]
    elif not any(column.has_class_words for column in found):
        is_vector = len(roles.columns) == 1
        found += [
            c for c in free if c.name and (c.role == "weak_label" or is_vector) and c.is_boolean
        ]
        found = list(dict.fromkeys(found))
    found = [column for column in found if column.role] or found
    found = [column for column in found if column.has_both_classes] or found
    if len(found) > 1:
        raise roles.build_choice_error("label", found)
    if found:
        roles.infer(label=found[0])


def infer_score(roles: Roles) -> None:
    """Accept a column only if no other could be the comparison score."""
    free = roles.list_free_columns()
    named = [column for column in free if column.role == "score"]
    named = [column for column in named if column.is_numeric] or named
    if not named and (vectors := next(filter(_has_vectors, free), None)):
        raise InputError(
            f"{roles.table.location}: the column {vectors.title!r} holds lists of numbers. If they "
            f"are embeddings, set {format_settings(layout='embeddings')}. If another column holds "
            f"scores, name it: {roles.format_setting('score', 'NAME')}."
        )
    possible = [
        column
        for column in free
        if column.is_numeric
        and column not in named
        and column.role != "rank"
        and not column.is_subject_id
        and not (has_word(column.name, "not_score", "condition") and "weight" not in roles)
        and not (len(free) > 1 and column.is_boolean and column.has_both_classes)
    ]
    fractional = [column for column in possible if column.has_fractions]
    if named:
        integers = [c for c in possible if not (c.has_fractions or has_word(c.name, "id"))]
        integers = [column for column in integers if len(column.values) > _MAX_CONDITION_COUNT]
        rivals = fractional + (integers if roles.has_ids or len(integers) == 1 else [])
        possible = named + [c for c in rivals if len(named) == 1 and _is_rival_score(c, named[0])]
    elif roles.has_names:
        possible = [c for c in possible if c.has_fractions or not has_word(c.name, "id")]
    is_list = roles.purpose == "list" or get_file_class(roles.table.name) is not None
    if not roles.has_names and is_list and free[-1:] == possible[-1:]:
        possible = possible[-1:]  # pyeer: the score is last on each line
    elif not named and len(fractional) == 1 and len(possible) == 3 and not roles.has_ids:
        possible = fractional  # the two columns of integers are ids
    elif not named and len(fractional) == 1 and len(free) > 2 and not roles.has_names:
        possible = fractional
    if len(possible) > 1:
        raise roles.build_choice_error("score", possible)
    if not possible:
        numeric = ", ".join(repr(column.title) for column in free if column.is_numeric)
        raise InputError(
            f"{roles.table.location}: no column holds scores"
            f"{f' (by name, {numeric} is no comparison score)' if numeric else ''}. If one does, "
            f"name it: {roles.format_setting('score', 'NAME')}. If this is a key, give the scores "
            "too: as the second file, or with files and key."
        )
    roles["score"] = possible[0]
    if not named:
        roles.inferred.add("score")


def _has_vectors(column: Column) -> bool:
    """Return whether the column holds bracketed lists that are long enough to be embeddings."""
    cell = next(filter(None, column.cells), "")
    return cell.startswith("[") and len(cell.replace(",", " ").split()) >= MIN_EMBEDDING_WIDTH


def _is_rival_score(other: Column, score: Column) -> bool:
    """Return whether an unnamed numeric column casts doubt on the one with a score's name."""
    words = set(vocabulary.split_words(score.name)) - vocabulary.WORDS["score_qualifier"]
    is_qualified = not words <= vocabulary.SCORE_WORDS
    is_distance = other.has_fractions and words <= {"distance", "dist"}  # perhaps from the camera
    return is_qualified or is_distance or has_word(other.name, "possible_score")


def infer_ids(roles: Roles) -> None:
    sides = [s for s in SIDES if any(role.startswith(s) for role in (*roles, *roles.declared))]
    free = [
        column
        for column in roles.list_free_columns()
        if not (column.has_fractions or column.has_class_words or column.role in ("rank", "score"))
        and not (has_word(column.name, "decision") or _has_vectors(column))
        and (not column.is_condition or are_file_names(sorted(column.values)))
        and any(column.cells)
    ]
    if not sides:
        pairs = list(combinations(free[:20], 2))
        if len(pairs) > 1:
            is_joined = not roles.has_names and roles.purpose in ("keyed", "key")
            if not is_joined:
                pairs = [pair for pair in pairs if _share_values(*pair)]
                pairs.sort(key=lambda pair: -len(pair[0].values & pair[1].values))
        if pairs:
            roles.infer(ref=pairs[0][0], probe=pairs[0][1])
    elif len(sides) == 1:
        side, other = sides[0], SIDES[sides[0] == "ref"]
        known = roles.get(side) or roles.get(f"{side}_subject") or roles.get(f"{side}_sample")
        free = [column for column in free if len(column.values) > 3]
        sharing = [column for column in free if known and _share_values(column, known)]
        found = sharing if "label" in roles else sharing or free
        if known and len(found) == 1:
            roles.setdefault(side, known)
            roles.infer(**{other: found[0]})


def _share_values(first: Column, second: Column) -> bool:
    return len(first.values & second.values) > 3
