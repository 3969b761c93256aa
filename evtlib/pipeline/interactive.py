"""A stage in JupyterLab: it opens on current data, and can record decisions."""

import json
import sys
from contextlib import redirect_stderr
from dataclasses import replace
from io import StringIO
from typing import Any

from evtlib.core.errors import InputError
from evtlib.core.files import remove_directory
from evtlib.core.result import Result
from evtlib.pipeline.additions import read_sections
from evtlib.pipeline.decisions import DecisionCall, apply_decision, find_other_owner
from evtlib.pipeline.lab import Lab, Provenance, find_lab
from evtlib.pipeline.stage import Stage, convert_scalar
from evtlib.pipeline.stages import Job


def open_interactive_stage(name: str) -> "InteractiveStage":
    lab, job = find_lab(name)
    print(f"Dataset: {lab.dataset.name} ({lab.dataset.arguments[0]})")
    table = job.type.settings_table
    if table and not getattr(lab.dataset.settings, table):
        raise InputError(
            f"{name} does not apply to the dataset {lab.dataset.name}, whose settings have no "
            f"[{table}] table. Add one, or open a dataset that has one"
        )
    with lab.lock_workspace(job), redirect_stderr(sys.stdout):  # JupyterLab shows stderr in red
        lab.refresh_stages(job, job.get_dependencies(name))
        remove_directory(lab.get_workspace(job).get_stage_directory(name))
        return InteractiveStage(lab, job, name)


class InteractiveStage(Stage):
    def __init__(self, lab: Lab, job: Job, name: str) -> None:
        self._lab = lab
        self._keys_read: set[str] = set()
        super().__init__(job, job.get_stage(name), lab.get_workspace(job))
        self._provenance = lab.compute_provenance(self._workspace, self._spec)

    def save(self, result: Result) -> None:
        with self._lab.lock_workspace(self._job):
            super().save(result)
            self._write_provenance()

    def add_to_report(
        self, title: str, text: str = "", table: Any = None, figure: Any = None
    ) -> None:
        with self._lab.lock_workspace(self._job):
            super().add_to_report(title, text, table, figure)
            self._write_provenance()

    def decide(
        self, *, reason: str | None = None, dataset: str | None = None, **choices: Any
    ) -> None:
        self._check_parameter_names(choices)
        values = {key: convert_scalar(choices.get(key)) for key in self._spec.parameters}
        call = DecisionCall(self._spec, values, reason, dataset)
        if refusal := find_other_owner(call, self._lab):
            print(refusal, file=sys.stderr)  # not raised, so that Run All continues
            return
        print(apply_decision(call, self._lab, self))
        with self._lab.lock_workspace(self._job), redirect_stderr(StringIO()):
            self._lab.reload_dataset().refresh_stages(self._job, [])
            self.settings = self._load_settings()
            current = json.loads(self._workspace.settings.read_bytes())
        # This kernel's results may still depend on the other tables as they were when it opened.
        table = self._spec.settings_table
        self._provenance.settings[table] = current[table]

    def _get_section_index(self, title: str) -> int:
        """A cell that is run again replaces its section."""
        titles = [section.title for section in read_sections(self.directory)]
        return [*titles, str(title).strip()].index(str(title).strip())

    def _log_settings_keys(self, keys: set[str]) -> None:
        self._keys_read |= keys

    def _get_trial(self, name: str) -> dict[str, Any]:
        provenance = Provenance.read(self._workspace.get_stage_directory(name))
        return provenance.trial if provenance else {}

    def _write_provenance(self) -> None:
        provenance = replace(self._provenance, trial=self._get_own_trial())
        provenance.select_settings(self._keys_read).write(self.directory)
