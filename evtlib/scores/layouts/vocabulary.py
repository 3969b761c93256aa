"""Interpretation of column names, file names and cell values, by the words in synonyms.toml."""

import math
import re
import tomllib
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import product
from typing import Literal

from evtlib.scores.layouts.batches import MATED, NEITHER, NONMATED

VALUES, LITERALS, ROLES, IDS, WORDS, LISTS = (
    {key: frozenset(text.split()) for key, text in table.items()}
    for table in tomllib.loads((files(__package__) / "synonyms.toml").read_text("utf-8")).values()
)
SIDES = ("ref", "probe")
MISSING = LITERALS["missing"] | {"", *map(str.lower, LITERALS["spreadsheet_error"])}
COMMENT = re.compile(
    rf"[ \t]*(?:```|(?!{'|'.join(map(re.escape, sorted(LITERALS['spreadsheet_error'])))})#)"
)
NUMBER = re.compile(
    r"[-+−]?(?:(?:\d+(?:\.|[.,]\d+)?|[.,]\d+)(?:e[-+−]?\d+)?|inf(?:inity)?)",
    re.IGNORECASE | re.ASCII,
)
SCORE_WORDS = WORDS["score"] | WORDS["similarity"] | WORDS["distance"]
_DIGIT = re.compile(r"\d")
_CLASSES = {"mated": MATED, "nonmated": NONMATED, "attack": NEITHER}
_CLASS_WORDS = {word: label for name, label in _CLASSES.items() for word in VALUES[name]}


def split_words(name: str) -> list[str]:
    """Return the words and numbers of `name`, in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold().replace("ё", "е"))


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    return "".join(split_words(name))


def _normalize_word(cell: str) -> str:
    """Skip the cells with a digit, which most ids have and no known value has."""
    return "" if _DIGIT.search(cell) else normalize_name(cell)


def has_word(name: str, *groups: str) -> bool:
    """Return whether `name` contains a word from one of the `groups` of [words]."""
    return any(not WORDS[group].isdisjoint(split_words(name)) for group in groups)


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_numeric(cells: Sequence[str]) -> bool:
    """Return whether at least half of the non-missing `cells` are numbers."""
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_number, present)) >= len(present) > 0


def parse_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-")) if is_number(cell) else math.nan


def normalize_value(cell: str) -> str:
    """Return one spelling for "1", "1.0" and "+1", and for "Yes" and "YES"."""
    return f"{parse_number(cell):.17g}" if is_number(cell) else cell.casefold()


def parse_boolean(cell: str) -> bool | None:
    if is_number(cell):
        return {1.0: True, 0.0: False, -1.0: False}.get(parse_number(cell))
    word = _normalize_word(cell)
    return True if word in VALUES["true"] else False if word in VALUES["false"] else None


def parse_label(cell: str, inverted: bool = False) -> int | None:
    """Return the class that `cell` denotes. In an `inverted` column, true means non-mated."""
    if (value := parse_boolean(cell)) is not None:
        return int(value != inverted)
    return _CLASS_WORDS.get(_normalize_word(cell))


def is_class_word(cell: str) -> bool:
    return len(cell) > 1 and _normalize_word(cell) in _CLASS_WORDS


def is_attack_type(cell: str) -> bool:
    is_bona_fide = normalize_name(cell) in VALUES["bona_fide"] or parse_boolean(cell) is False
    return not (is_bona_fide or is_missing(cell))


def parse_failure(cell: str, role: str) -> bool | None:
    """Return whether `cell` marks a failure in a column with `role`, or None if it is unknown."""
    word, value = normalize_name(cell), parse_boolean(cell)
    if word in VALUES["success"]:
        return False
    if VALUES["failure"] & {word, *split_words(cell)}:
        return True
    if role == "success":
        return None if value is None else not value
    if is_missing(cell) or parse_number(cell) == 0:
        return False
    return (value is not False or is_number(cell)) if role == "return_code" else None


def get_list_class(name: str, strict: bool = False) -> int | None:
    """Return the class that a list's `name` states; NEITHER if it names both.

    With `strict`, every other word of the name must be neutral.
    """
    joined = re.sub(r"\b(non|not|no) (?=mat|tar)", r"\1", " ".join(split_words(name)))
    words = {word for word in joined.split() if not word.isdigit()} - LISTS["neutral"]
    for prefix in ("", "weak_"):
        found = [_CLASSES[key] for key in ("mated", "nonmated") if words & LISTS[prefix + key]]
        if found and (len(words) == 1 or not (prefix or strict)):
            return found[0] if len(found) == 1 else NEITHER
    return None


@cache
def _build_role_index() -> dict[str, str]:
    """Map each normalised column name to its role. "ref" and "probe" are ids of unknown kind."""
    index: dict[str, str] = {}
    for side, (kind, nouns) in product(
        SIDES, {"": {""}, "_subject": IDS["subject"], "_sample": IDS["sample"]}.items()
    ):
        marks = IDS[side] | IDS[f"{side}_suffix"] if kind else IDS[side]
        for mark, noun in product(marks, nouns):
            for stem in (mark + noun, noun + mark, noun + "id" + mark, noun + "name" + mark):
                index |= dict.fromkeys((stem, stem + "id", "id" + stem, stem + "name"), side + kind)
        index |= {noun + mark: side for noun in ("id", "name") for mark in IDS[f"{side}_suffix"]}
    index |= dict.fromkeys(("claimed", "claimedid"), "ref_subject")
    index |= dict.fromkeys(("real", "realid", "trueid"), "probe_subject")
    index |= dict.fromkeys(VALUES["nonmated"] - {"diff", "non", "neg", "negative", "i"}, "label")
    return index | {name: role for role, names in ROLES.items() for name in names}


def get_role(name: str) -> str | None:
    """Return the role that a column's `name` states."""
    index, key, words = _build_role_index(), normalize_name(name), split_words(name)
    if role := index.get(key) or index.get(key.removeprefix("is")):
        return role
    for side, kind in product(SIDES, ("sample", "subject")):  # as in image_path_1
        rest = set(words) - IDS[kind] - {"id", "name", "url"}
        if IDS[kind].intersection(words) and rest and rest <= IDS[side] | IDS[f"{side}_suffix"]:
            return f"{side}_{kind}"
    if SCORE_WORDS.intersection(words) or key.endswith(("score", "результатсравнения")):
        return None if has_word(name, "not_score") else "score"
    if words and words[-1] in ("status", "error", "failed", "rank", "algorithm", "matcher"):
        return index[words[-1]]
    if nouns := set(words) - WORDS["failure_qualifier"]:
        for role in ("return_code", "success"):
            if nouns <= ROLES[role]:
                return role
    nouns = set(words) - WORDS["matcher_qualifier"]
    if (
        nouns
        and nouns <= ROLES["matcher"] | {"model"}
        and (nouns != {"model"} or "id" not in words)
    ):
        return "matcher"
    return "weak_label" if "label" in words and not has_word(name, "decision") else None


def is_inverted_label(name: str) -> bool:
    """Return whether true means non-mated in a column called `name`, as in `is_impostor`."""
    return normalize_name(name).removeprefix("is") in VALUES["nonmated"]


def get_direction(name: str) -> Literal["similarity", "distance"] | None:
    if has_word(name, "distance"):
        return "distance"
    return "similarity" if has_word(name, "similarity") else None
