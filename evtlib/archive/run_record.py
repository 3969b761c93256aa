"""run.json: when, where and from what a report was made. None of this is in results.json."""

import json
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from evtlib.archive.headline import Results, get_headline_text, get_verdict
from evtlib.core.errors import InputError
from evtlib.core.result import Result
from evtlib.pipeline.scheduler import StageRun
from evtlib.scores.summary.model import InputFile
from evtlib.settings.toml_file import check_format

FORMAT = 1  # of the archive


@dataclass(frozen=True)
class RunRecord(Result):
    """The contents of run.json. Releases 0.1.x did not write the fields that have defaults."""

    format: int
    job: str
    made: str  # UTC, ISO 8601
    accepted: bool
    inputs: list[InputFile]
    stages: list[StageRun]
    environment: dict[str, str]
    code: dict[str, str]  # the SHA-256 of each file in source.zip; informative, never trusted
    verdict: dict[str, Any] | None = None
    headline_text: str | None = None
    language: str | None = None
    issue_date: date | None = None


def extract_outcome(results: Results) -> dict[str, Any]:
    """Return the fields of `RunRecord` that repeat results.json."""
    return {
        "accepted": results["accepted"],
        "verdict": get_verdict(results),
        "headline_text": get_headline_text(results),
        "language": results.get("settings", {}).get("language"),
    }


def read_record(archive: Path) -> RunRecord:
    """Return the run record of the archive in the directory `archive`."""
    path = archive / "data" / "run.json"
    content = path.read_bytes()
    try:
        check_format(json.loads(content)["format"], FORMAT, path)
        return RunRecord.from_json(content)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path}: not a valid evtlib run record") from None
