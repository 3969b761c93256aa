"""Writes results.json, its schema and the report."""

import json
from collections.abc import Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Protocol, Self, TypeVar

from evtlib.report.blocks import Document
from evtlib.report.render import Identity, render_document
from evtlib.report.schema import build_schema
from evtlib.settings.schema import Settings


class ReportResults(Protocol):
    """A `Result` that composes its own report."""

    @property
    def settings(self) -> Settings: ...

    def to_json(self) -> str: ...

    @classmethod
    def from_json(cls, text: str | bytes) -> Self: ...

    def compose_report(self) -> Document: ...


Results = TypeVar("Results", bound=ReportResults)


def publish_report(
    results: Results,
    output_directory: str | Path,
    figures: Mapping[str, Path],
    issue_date: str | None = None,
    logo: Path | None = None,
) -> Results:
    """Write results.json, results.schema.json, report.pdf and report.html.

    The report is composed from results.json as written, so it can show no other number.

    Parameters
    ----------
    results : FmrResults, PlanResults or CaseResults
        The results, or any other `Result` with `settings` and a `compose_report` method.
    output_directory : str or Path
        An existing directory.
    figures : mapping of str to Path
        The SVG file of each figure that the report names, as in `stage.figures`.
    issue_date : str, optional
        The date of issue (ISO 8601), if the settings give none. By default, today in UTC.
    logo : Path, optional
        A PNG or JPEG file for the first page.

    Returns
    -------
    FmrResults, PlanResults or CaseResults
        The results as read back from results.json.

    Examples
    --------
    >>> import evtlib
    >>> from evtlib.settings.schema import Settings
    >>> path = "data/demo/scores.parquet"
    >>> settings, pilot = Settings(scores={"file": path}), evtlib.read_scores(path).reading
    >>> results = evtlib.build_plan_results(settings, pilot, evtlib.plan_test_size(1e-6))
    >>> evtlib.publish_report(results, ".", figures={}).kind
    'plan'
    """
    directory, text = Path(output_directory), results.to_json()
    schema = json.dumps(build_schema(type(results)), indent=1)
    (directory / "results.json").write_bytes(text.encode())
    (directory / "results.schema.json").write_bytes(schema.encode())
    written = results.from_json(text)
    description = written.settings.description
    default_date = (
        date.fromisoformat(issue_date.strip()) if issue_date else datetime.now(UTC).date()
    )
    identity = Identity(description.report_number, description.issue_date or default_date, logo)
    render_document(written.compose_report(), directory, figures, identity)
    return written
