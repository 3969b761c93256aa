"""The chapter with the sections that the analyst added."""

import re
from collections.abc import Sequence

from evtlib.core.i18n import Wording
from evtlib.report.analyst_section import AnalystSection, AnalystTable, Cell
from evtlib.report.blocks import Block, Figure, Heading, Paragraph, Table


def compose_analyst_chapter(sections: Sequence[AnalystSection], wording: Wording) -> list[Block]:
    """Return the chapter, or no blocks if there are no sections."""
    if not sections:
        return []
    blocks: list[Block] = [Heading(wording("analyst.title")), Paragraph(wording("analyst.scope"))]
    for section in sections:
        blocks += [
            Heading(section.title, level=2),
            Paragraph(wording("analyst.source", notebook=section.notebook), small=True),
        ]
        paragraphs = (" ".join(text.split()) for text in re.split(r"\n\s*\n", section.text))
        blocks += [Paragraph(text) for text in paragraphs if text]
        if section.table:
            blocks.append(_build_table(section.table, section.title, wording))
        if section.figure:
            blocks.append(Figure(section.figure, wording("analyst.figure", title=section.title)))
    return blocks


def _build_table(table: AnalystTable, title: str, wording: Wording) -> Table:
    align = "".join(
        "l" if any(isinstance(row[index], str | bool) for row in table.rows) else "r"
        for index in range(len(table.columns))
    )
    rows = [[_format_cell(value, wording) for value in row] for row in table.rows]
    return Table(wording("analyst.table", title=title), table.columns, rows, align)


def _format_cell(value: Cell, wording: Wording) -> str:
    if isinstance(value, bool):
        return wording("analyst.yes" if value else "analyst.no")
    if isinstance(value, int) and abs(value) < 10_000:  # it may be a year
        return wording.localise_number(str(value))
    if isinstance(value, float) and 1000 <= abs(value) < 1e15:  # it may be a count
        return wording.localise_number(f"{value:.0f}")
    return wording.format_field(value, "")
