import json
import re

import pytest

import evtlib
from evtlib.pipeline.dataset import open_dataset
from evtlib.pipeline.inputs import LoaderContext, load_inputs
from evtlib.pipeline.stages import JOB_TYPES
from evtlib.pipeline.workspace import Workspace
from evtlib.report.blocks import Figure, render_text
from evtlib.settings.schema import Settings

CASE = {
    "score": 2.0,
    "hp": "One source.",
    "hd": "Two sources.",
    "scheme": "suspect",
    "suspect": "person0",
    "reference": "take0",
    "questioned": "trace",
}


@pytest.fixture(autouse=True)
def reduce_resampling(monkeypatch):
    monkeypatch.setattr("evtlib.lr.performance.RESAMPLE_COUNT", 10)
    monkeypatch.setattr("evtlib.lr.case.interval.RESAMPLE_COUNT", 20)
    monkeypatch.setattr("evtlib.lr.case.casework.PROXY_SUSPECT_COUNT", 6)


def format_settings(extra, changes):
    values = {key: value for key, value in (CASE | changes).items() if value is not None}
    return "\n".join([*(f"case.{key} = {json.dumps(v)}" for key, v in values.items()), extra])


@pytest.fixture
def load_case(tmp_path):
    """Return a function that loads a case as the command does: (settings, case, stored)."""

    def load(rows, extra="", name="scores.parquet", **changes):
        text = format_settings(extra, changes)
        if rows is not None:
            write = rows.to_parquet if name.endswith("parquet") else rows.to_csv
            write(tmp_path / name, index=False)
            text = f'scores.file = "{name}"\n{text}'
        (tmp_path / "evaluation.toml").write_text(text, encoding="utf-8")
        workspace = Workspace(tmp_path / "workspace")
        dataset = open_dataset(tmp_path / "evaluation.toml", None, {})
        load_inputs(JOB_TYPES["case"], dataset, workspace, LoaderContext())
        settings = Settings.model_validate_json(workspace.settings.read_bytes())
        case = evtlib.read_casework(workspace.data, settings)
        return settings, case, evtlib.read_case(workspace.data)

    return load


@pytest.fixture
def evaluate(load_case):
    """Return a function that computes a case's results as the notebook does, without plots."""

    def run(rows, extra="", **changes):
        settings, case, stored = load_case(rows, extra, **changes)
        model, refusal = evtlib.fit_case(case)
        parts = model and {
            "validation": evtlib.validate_case(case),
            "findings": evtlib.evaluate_case(case, model),
            "sensitivities": evtlib.compute_sensitivity(case),
        }
        results = evtlib.build_case_results(settings, case, stored, refusal=refusal, **parts or {})
        assert not re.search(r"\b(nan|inf)\b", render_text(results.compose_report().blocks))
        return results

    return run


@pytest.fixture
def run_case(run_notebooks):
    """Return a function that runs the notebook, and returns its results and the report's text."""

    def run(rows, extra="", **changes):
        output = run_notebooks(rows, format_settings(extra, changes), "case")
        stage = output.variables["forensic_case"].stage
        results = evtlib.CaseResults.from_json(json.dumps(output.results))
        blocks = results.compose_report().blocks
        assert {block.name for block in blocks if isinstance(block, Figure)} == set(stage.figures)
        for path in [*stage.data.iterdir(), output.directory / "results.json"]:
            assert not re.search(rb"person\d|take\d|trace", path.read_bytes())
        assert (output.directory / "lr_model.json").exists() == results.accepted
        return results, output.text

    return run
