"""Differences between an archive's files and their recomputed counterparts."""

import difflib
import logging
import math
from collections.abc import Iterator, Mapping
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

_ABSENT = "absent"
_CONTEXT_WORD_COUNT = 4
_MAX_EXCERPT_LENGTH = 160
# Attributes that add, hide or restyle text. `class` selects rules of the report's style sheet.
_TEXT_ATTRIBUTES = ("alt", "class", "hidden", "srcdoc", "style", "title", "value")


def flatten_json(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the path and value of each leaf of a JSON document."""
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from flatten_json(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from flatten_json(item, f"{path}[{index}]")
    else:
        yield path, value


def compare_values(
    archived: Mapping[str, Any], current: Mapping[str, Any], tolerance: float = 0
) -> list[str]:
    """Return a line for each key whose values differ. `tolerance` is relative, for floats."""
    differences = []
    for key in {**archived, **current}:
        old, new = archived.get(key, _ABSENT), current.get(key, _ABSENT)
        # An absolute tolerance would hide any change in an FMR of 1e-12.
        are_floats = isinstance(old, float) and isinstance(new, float)
        if not (math.isclose(old, new, rel_tol=tolerance) if are_floats else old == new):
            differences.append(f"{key}: was {old}, now {new}")
    return differences


def compare_environments(archived: Mapping[str, str], current: Mapping[str, str]) -> list[str]:
    """Return a line for each changed version, then the packages that only one side has."""
    common = [name for name in archived if name in current]
    differences = compare_values(
        {name: archived[name] for name in common}, {name: current[name] for name in common}
    )
    unmatched = {"then": archived.keys() - current.keys(), "now": current.keys() - archived.keys()}
    return differences + [
        f"installed only {side}: {', '.join(sorted(names))}"
        for side, names in unmatched.items()
        if names
    ]


def compare_report_text(archived: Path, current: Path) -> list[str]:
    """Return a line for each passage that differs between two HTML or two PDF reports."""
    extract_text = _extract_pdf_text if archived.suffix == ".pdf" else _extract_html_text
    try:
        old = extract_text(archived).split()
    except Exception as error:  # pypdf raises many types on malformed input
        return [f"{archived.name}: unreadable: {error}"]
    new = extract_text(current).split()
    differences = []
    for changes in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_WORD_COUNT):
        old_excerpt = " ".join(old[changes[0][1] : changes[-1][2]])[:_MAX_EXCERPT_LENGTH]
        new_excerpt = " ".join(new[changes[0][3] : changes[-1][4]])[:_MAX_EXCERPT_LENGTH]
        differences.append(f'{archived.name}: was "{old_excerpt}", now "{new_excerpt}"')
    return differences


class _HtmlTextParser(HTMLParser):
    """Collects character data, including style sheets and scripts, and `_TEXT_ATTRIBUTES`."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_data(self, data: str) -> None:
        self.parts.append(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("embed", "iframe", "img", "link", "object", "script", "svg"):
            self.parts.append(f"<{tag}>")
        self.parts += [
            f"[{name}={value}]"
            for name, value in attrs
            if name in _TEXT_ATTRIBUTES or name.startswith("on")
        ]


def _extract_html_text(path: Path) -> str:
    parser = _HtmlTextParser()
    parser.feed(path.read_text("utf-8"))
    parser.close()
    return " ".join(parser.parts)


def _extract_pdf_text(path: Path) -> str:
    """Return the pages' text, with every annotation but links, as one can cover the text."""
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # the caller reports unreadable files
    parts = []
    for page in PdfReader(path).pages:
        parts.append(page.extract_text())
        for reference in page.annotations or []:
            annotation = reference.get_object()
            if annotation["/Subtype"] != "/Link":
                parts.append(f"[{annotation['/Subtype']} {annotation.get('/Contents', '')}]")
    return " ".join(parts)
