"""Matching column titles and group values as people type them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

# Patterns for a whole normalised title, the most specific first.
_SUBJECT_TITLES = (
    r"(subject|субъект|испытуемый)s?",
    r"(person|identity|identitie|speaker|spk|individual|participant|user|source|человек)s?",
    r"(label|class|classe|target|y|pid|метка)s?",
    r"id|ids",
)
_SAMPLE_TITLES = (r"(sample|file|image|img|path|filepath|utterance|utt|template|образец|файл)s?",)


def normalise_text(text: str) -> str:
    """Fold case and white space, so that `FEMALE ` equals `female`."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def find_column(name: str, titles: Sequence[str]) -> str | None:
    """Return the title that equals `name`, or else the only one that does when normalised."""
    matches = [title for title in titles if normalise_text(title) == normalise_text(name)]
    return name if name in titles else matches[0] if len(matches) == 1 else None


def find_subject_column(titles: Iterable[str]) -> str | None:
    return _find_title(_SUBJECT_TITLES, titles)


def find_sample_column(titles: Iterable[str]) -> str | None:
    return _find_title(_SAMPLE_TITLES, titles)


def sort_naturally(labels: Iterable[str]) -> list[str]:
    """Sort so that "visit 2" precedes "visit 10"."""

    def split_numbers(label: str) -> list[tuple[str, int]]:
        return [(text, int(n or -1)) for text, n in re.findall(r"(\D*)(\d{0,18})", label)]

    return sorted(sorted(labels), key=split_numbers)


def _find_title(patterns: Sequence[str], titles: Iterable[str]) -> str | None:
    names = {title: re.sub(r"[\W_]", "", title).casefold() for title in titles}
    for pattern in patterns:
        for title, name in names.items():
            if re.fullmatch(f"(?:{pattern})(?:ids?|names?|labels?|no|number)?", name):
                return title
    return None
