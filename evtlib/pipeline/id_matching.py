"""Finding a dataset's ids in text."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

_TOKEN = re.compile(r"[^\W_]+")
_CODE = re.compile(r"[SRXQ]\d+", re.IGNORECASE)
_MIN_DISTINCTIVE_LENGTH = 5  # letters and digits


def split_tokens(text: str) -> list[str]:
    """Return the runs of letters and digits in lower case."""
    return _TOKEN.findall(text.lower())


def is_numeric(name: str) -> bool:
    return not any(map(str.isalpha, name))


def is_distinctive(name: str) -> bool:
    """Return whether `name` cannot be taken for a word, a number or a code.

    `zqx041` and `Ann_Lee` are distinctive; `Ann`, `a1`, `1042` and `S1042` are not.
    """
    tokens = split_tokens(name)
    characters = "".join(tokens)
    return (
        len(characters) >= _MIN_DISTINCTIVE_LENGTH
        and not is_numeric(name)
        and not _CODE.fullmatch(name)
        and (len(tokens) > 1 or not characters.isalpha())
    )


def select_candidates(names: Iterable[str], text: str) -> list[str]:
    """Return the names whose tokens all occur in `text`, longest first."""
    tokens = set(split_tokens(text))
    candidates = [name for name in names if (t := split_tokens(name)) and tokens.issuperset(t)]
    return sorted(candidates, key=lambda name: (-len(name), name))


def build_pattern(name: str, any_separator: bool = False) -> str:
    """Return a regular expression for `name` as a whole word, or as a whole number.

    Names of up to two characters match in their own case only. With `any_separator`, `Ann_Lee`
    also matches `Ann Lee`.
    """
    if is_numeric(name):
        return rf"(?<![^\W_])(?<!\d[.,]){re.escape(name)}(?![^\W_]|[.,]\d|%)"
    body = re.escape(name)
    if any_separator and is_distinctive(name):
        body = r"[\W_]{1,2}".join(map(re.escape, _TOKEN.findall(name)))
    return rf"(?<![^\W_])(?{'i' if len(name) > 2 else ''}:{body})(?![^\W_])"


def select_searchable_ids(ids: Mapping[str, str], uncoded_ids: Iterable[str]) -> set[str]:
    """Return the distinctive ids, except sample names that several subjects share."""
    counts = Counter(name for code, name in ids.items() if code.startswith("R"))
    return {n for n in (*ids.values(), *uncoded_ids) if counts[n] < 2 and is_distinctive(n)}
