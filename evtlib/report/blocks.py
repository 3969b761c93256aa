"""A report as plain data. Every string is shown as it is: nothing in it is markup."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Tone = Literal["good", "bad", "undecided", "neutral"]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    label: str | None = None  # the target of a Link


@dataclass(frozen=True)
class Paragraph:
    text: str
    small: bool = False


@dataclass(frozen=True)
class Bullets:
    items: list[str]


@dataclass(frozen=True)
class Verdict:
    """The boxed conclusion on page one. `badge` is its outcome in a word, such as "PASS"."""

    title: str
    lines: list[str]
    tone: Tone = "neutral"
    badge: str = ""


@dataclass(frozen=True)
class Link:
    """A table cell that names a heading, and its page in the PDF."""

    label: str


@dataclass(frozen=True)
class Table:
    """A table, which is numbered if it has a caption.

    `align` has l or r for each column; by default the first is left and the others right.
    """

    caption: str
    header: list[str]
    rows: Sequence[Sequence[str | Link]]
    align: str = ""
    bold_rows: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Fields:
    """Names and values. An empty value is a line to fill in by hand."""

    rows: list[tuple[str, str]]


@dataclass(frozen=True)
class Figure:
    name: str  # as given to stage.show
    caption: str


@dataclass(frozen=True)
class Signatures:
    header: list[str]
    signatories: list[str]


@dataclass(frozen=True)
class Contents:
    """`after_page_one` starts a new page, unless most of the current one is empty."""

    title: str
    after_page_one: bool = False


@dataclass(frozen=True)
class Annexes:
    """Starts a new page. Each later top-level heading is an annex, and is lettered."""


Block = (
    Annexes
    | Heading
    | Paragraph
    | Bullets
    | Verdict
    | Table
    | Fields
    | Figure
    | Signatures
    | Contents
)


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    language: str
    blocks: list[Block]


def render_text(blocks: Sequence[Block]) -> str:
    """Return the blocks as plain text, omitting figures, contents and signatures."""
    return "\n\n".join("\n".join(lines) for lines in map(_render_lines, blocks) if lines)


def _render_lines(block: Block) -> list[str]:
    match block:
        case Heading(text) | Paragraph(text):
            return [text]
        case Bullets(items):
            return [f"- {item}" for item in items]
        case Verdict(title, lines, _, badge):
            return [f"{badge}: {title}" if badge else title, *lines]
        case Fields(rows):
            return _align_columns([(name, value.replace("\n", ", ")) for name, value in rows])
        case Table(caption, header, rows):
            cells = [[str(cell) for cell in row] for row in (header, *rows) if row]
            return [*filter(None, [caption]), *_align_columns(cells)]
    return []


def _align_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
