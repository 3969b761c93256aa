"""Renders a Document as PDF/A and HTML, with Typst."""

import json
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, is_dataclass
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import typst

from evtlib import __version__
from evtlib.core.errors import RunError
from evtlib.core.i18n import Wording
from evtlib.plots.fonts import FONT_DIRECTORY, replace_missing_glyphs
from evtlib.report.blocks import Document, Figure

Sanitiser = Callable[[str], str]

_TEMPLATE_PHRASES = ("figure", "table", "page", "of", "section", "annex", "annex_letters")


@dataclass(frozen=True)
class Identity:
    """What the frame adds to every report. `logo` is a PNG or JPEG file."""

    report_number: str
    issue_date: date
    logo: Path | None


def render_document(
    document: Document, output_directory: Path, figures: Mapping[str, Path], identity: Identity
) -> None:
    """Write report.pdf and report.html. `figures` gives the SVG file for each figure's name."""
    wording, package = Wording(document.language), files(__package__)
    figure_names = [block.name for block in document.blocks if isinstance(block, Figure)]
    resources = {
        "wording": {key: wording(f"page.{key}") for key in _TEMPLATE_PHRASES},
        "figures": {name: figures[name].read_text("utf-8") for name in figure_names},
        "css": (package / "report.css").read_text("utf-8"),
        "logo": list(identity.logo.read_bytes()) if identity.logo else None,
        "date": identity.issue_date.timetuple()[:3],
    }
    number_key = "page.number" if identity.report_number else "page.no_number"
    number = wording(number_key, number=identity.report_number)
    issued = wording("page.issued", date=identity.issue_date.strftime(wording("page.date_format")))
    software = wording("page.software", version=__version__)
    template = (package / "report.typ").read_bytes()
    fonts = typst.Fonts(include_system_fonts=False, font_paths=[str(FONT_DIRECTORY)])

    def write_report(suffix: Literal["pdf", "html"], sanitise: Sanitiser, **options: Any) -> None:
        frame = {"number": sanitise(number), "issued": issued, "software": software}
        report = json.dumps(resources | frame | _serialise(document, sanitise))
        output, warnings = typst.compile_with_warnings(
            template, format=suffix, sys_inputs={"report": report}, font_paths=fonts, **options
        )
        if any("converge" in warning.message for warning in warnings):
            raise RunError(
                f"report.{suffix}: the layout did not converge, so its numbering is wrong"
            )
        # A PAdES signature preserves PDF/A conformance only if the file ends in a newline.
        (output_directory / f"report.{suffix}").write_bytes(output.removesuffix(b"\n") + b"\n")

    with ThreadPoolExecutor(1) as pool:  # Typst releases the GIL
        html = pool.submit(write_report, "html", _escape_control_characters)
        write_report("pdf", replace_missing_glyphs, pdf_standards=["a-2b"])
        html.result()


def _escape_control_characters(text: str) -> str:
    return "".join(
        c if c.isprintable() or c in "\n\xa0" else replace_missing_glyphs(c) for c in text
    )


def _serialise(value: Any, sanitise: Sanitiser) -> Any:
    """Return `value` as JSON types. Each block gets its class name as `kind`."""
    if is_dataclass(value):
        members = {f.name: _serialise(getattr(value, f.name), sanitise) for f in fields(value)}
        return {"kind": type(value).__name__} | members
    if isinstance(value, list | tuple):
        return [_serialise(item, sanitise) for item in value]
    return sanitise(value) if isinstance(value, str) else value
