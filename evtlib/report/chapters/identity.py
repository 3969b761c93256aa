"""The blocks that every kind of report has: its identification and its signatures."""

from evtlib.core.i18n import Wording
from evtlib.report.blocks import Block, Fields, Heading, Paragraph, Signatures
from evtlib.settings.schema import Description

_FIELD_ORDER = ("lab", "customer", "system", "system_version", "test", "test_dates", "demographics")


def build_identification(
    description: Description,
    wording: Wording,
    names: tuple[str, ...] = ("lab", "system", "demographics"),
) -> list[Block]:
    """Return every field that is set. Those of `names` are a blank line if they are not."""
    rows = [
        (wording(f"page.field.{name}"), value)
        for name in _FIELD_ORDER
        if (value := getattr(description, name)) or name in names
    ]
    fields = Fields([*rows, *description.fields.items()])
    return [fields, Paragraph(wording("page.simulated"))] if description.simulated else [fields]


def build_signatures(description: Description, wording: Wording) -> list[Block]:
    header = [wording(f"page.sign.{key}") for key in ("role", "name", "signature", "date")]
    default_roles = [wording("page.sign.analyst"), wording("page.sign.approver")]
    return [
        Heading(wording("page.sign.heading"), label="signatures"),
        Signatures(header, description.signatories or default_roles),
    ]
