"""The [description] table: the report's identity, and what it says about the test."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from evtlib.settings.table import SettingsTable


def _convert_to_text(value: Any) -> Any:
    """Accept an unquoted integer or date. A float is refused, since 2.10 would become "2.1"."""
    return str(value) if type(value) in (int, date) else value


Text = Annotated[str, BeforeValidator(_convert_to_text)]


class Description(SettingsTable):
    """Text for the report.

    Attributes
    ----------
    report_number
        The report's number, which is printed on every page.
    issue_date
        The date of issue. By default it is the day of the run, which run.json records.
    lab
        The laboratory.
    customer
        Who ordered the test.
    system, system_version
        The system under test, and its version.
    test
        How the test was run.
    test_dates
        When the test was run.
    demographics
        The population of test subjects.
    fields
        Further rows of the report's identification, by label.
    deviations
        The laboratory's deviations from the test method.
    logo
        A PNG or JPEG file for the first page.
    signatories
        The people or roles who sign the report.
    simulated
        Whether the scores are simulated.
    """

    report_number: Annotated[str, Field(max_length=60), BeforeValidator(_convert_to_text)] = ""
    issue_date: Annotated[date, BeforeValidator(_convert_to_text)] | None = None
    lab: str = ""
    customer: str = ""
    system: str = ""
    system_version: Text = ""
    test: str = ""
    test_dates: Text = ""
    demographics: str = ""
    fields: dict[str, Text] = {}
    deviations: list[str] = []
    logo: Path | None = None
    signatories: list[str] = []
    simulated: bool = False
