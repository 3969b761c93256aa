"""What was read and how it was understood, for the report and for `evtlib audit`."""

from evtlib.core.i18n import Wording
from evtlib.report.blocks import Block, Bullets, Fields, Table
from evtlib.scores.summary.model import Reading

_CLASSES = {True: "mated", False: "nonmated", None: "neither"}


def build_reading_blocks(reading: Reading, wording: Wording) -> list[Block]:
    roles = [
        f"{wording(f'reading.role.{role}')}: {column}" for role, column in reading.roles.items()
    ]
    direction = wording(f"data.direction.{reading.direction}")
    values = {
        "layout": wording(f"reading.layout.{reading.layout}"),
        "columns": "; ".join(roles),
        "other_columns": ", ".join(reading.other_columns),
        "direction": wording(f"data.direction_from.{reading.direction_from}", direction=direction),
        "failure_codes": "; ".join(map(wording.format_score, reading.failure_codes)),
        "subjects": wording.format_count(reading.subjects)
        if reading.subjects
        else wording("data.unknown"),
        "samples": wording.format_count(reading.samples) if reading.samples else "",
    }
    files = [(wording("data.field.file"), wording("data.file", **vars(f))) for f in reading.files]
    fields = [(wording(f"data.field.{key}"), value) for key, value in values.items() if value]
    notes = [wording(f"reading.note.{note.code}", **note.values) for note in reading.notes]
    return [
        Fields(files + fields),
        _build_row_counts_table(reading, wording),
        *([Bullets(notes)] if notes else []),
    ]


def _build_row_counts_table(reading: Reading, wording: Wording) -> Table:
    def build_row(status: str, mated: bool | None, count: int) -> list[str]:
        return [status, wording(f"data.class.{_CLASSES[mated]}"), wording.format_count(count)]

    used = wording("data.rows.used")
    rows = [build_row(used, False, reading.nonmated), build_row(used, True, reading.mated)]
    for item in reading.set_aside:
        status = wording("data.rows.set_aside", reason=wording(f"reading.set_aside.{item.reason}"))
        rows.append(build_row(status, item.mated, item.rows))
    rows.append([wording("data.rows.read"), "", wording.format_count(reading.rows_read)])
    header = [wording(f"data.rows.{key}") for key in ("comparisons", "class", "count")]
    return Table(wording("data.rows.caption"), header, rows, align="llr", bold_rows=[len(rows) - 1])
