"""A notebook's access to its run: the data, the settings and the earlier stages' results."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from evtlib.core.errors import InputError
from evtlib.core.result import Result
from evtlib.pipeline.additions import add_section, read_sections
from evtlib.pipeline.snapshot import NOTEBOOKS
from evtlib.pipeline.stages import Job, StageSpec, find_stage
from evtlib.pipeline.workspace import RESULT_FILE, SETTINGS_LOG, STAGE_VARIABLE, Workspace
from evtlib.scores.audit import get_class_samples
from evtlib.scores.summary.model import Group, Summary
from evtlib.settings.schema import Settings
from evtlib.settings.table import DecisionTable
from evtlib.tail.sample import MatedSample, TailSample

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from evtlib.plots.style import Style

ResultType = TypeVar("ResultType", bound=Result)


def open_stage(name: str, workspace: str | Path | None = None) -> "Stage":
    """Open a notebook's stage, and print its dataset and the choices that it depends on.

    In JupyterLab this first reads the settings and the scores again if they have changed, and runs
    the earlier stages that are out of date.

    Parameters
    ----------
    name
        The notebook's file name without ``.ipynb``.
    workspace
        The notebook's parameter, which a report's run sets. In JupyterLab it is None, and the
        dataset is that of ``make lab``, or else the demo.

    Returns
    -------
    Stage
        The dataset's scores and settings, and the results of the earlier stages.

    Examples
    --------
    >>> import evtlib
    >>> stage = evtlib.open_stage("01_audit")
    Dataset: demo ...
    >>> stage.summary.reading.subjects
    250
    """
    if running_name := os.environ.get(STAGE_VARIABLE):
        if name != running_name:  # a duplicated notebook would overwrite the original's result
            raise InputError(
                f"this notebook must open its own stage {running_name!r}, not {name!r}"
            )
        workspace = workspace or "."  # the cell that sets it may lack the tag "parameters"
    if workspace is None:
        from evtlib.pipeline.interactive import open_interactive_stage

        stage: Stage = open_interactive_stage(name)
    else:
        job, spec = find_stage(name, NOTEBOOKS)
        stage = Stage(job, spec, Workspace(Path(workspace).absolute()))
    stage._print_earlier_choices()
    return stage


class Stage:
    """One notebook's view of a dataset. `open_stage` creates it.

    Attributes
    ----------
    summary, other_summary
        The summary of the scores, and that of ``[lr.other_scores]`` or None.
    settings
        The settings, with codes in place of ids.
    style
        The plots' style, in the report's language.
    figures
        The SVG files of this stage and of its dependencies, by name.
    directory, data
        The directory of this stage's output, and that of the job's input.

    Examples
    --------
    >>> import evtlib
    >>> stage = evtlib.open_stage("03_gp_threshold")
    Dataset: demo ...
    >>> threshold = stage.chosen(threshold=0.28)
    03_gp_threshold: TRIAL threshold = 0.28. It is not recorded, so no report uses it.
    >>> nonmated, mated = stage.get_samples()
    >>> stage.save(evtlib.choose_gp(nonmated, threshold))
    """

    def __init__(self, job: Job, spec: StageSpec, workspace: Workspace) -> None:
        self._job, self._spec, self._workspace = job, spec, workspace
        self._chosen: dict[str, Any] = {}
        self.data = workspace.data
        self.directory = workspace.get_stage_directory(spec.name)
        self.directory.mkdir(exist_ok=True)
        self.settings = self._load_settings()

    @cached_property
    def summary(self) -> Summary:
        return Summary.load(self._workspace.summary)

    @cached_property
    def other_summary(self) -> Summary | None:
        directory = self._workspace.other_summary
        return Summary.load(directory) if directory.is_dir() else None

    @cached_property
    def style(self) -> "Style":
        from evtlib.plots.style import Style

        return Style(self.settings.language)

    @property
    def issue_date(self) -> str:
        """The report's date of issue (ISO 8601, UTC). A rerun has that of the archive."""
        return self._workspace.issue_date.read_text()

    @property
    def figures(self) -> dict[str, Path]:
        figures: dict[str, Path] = {}
        for name in (*self._spec.needs, self._spec.name):
            for path in sorted(self._workspace.get_stage_directory(name).glob("*.svg")):
                if (first := figures.setdefault(path.stem, path)) != path:
                    stages = f"{first.parent.name} and {name}"
                    raise InputError(f"{stages} both show a figure named {path.stem!r}: rename one")
        return figures

    def get_samples(self, group: Group | None = None) -> tuple[TailSample, MatedSample | None]:
        """Return the non-mated and mated samples of `group`, by default of the whole set."""
        return get_class_samples(group or self.summary.used, self.summary.reading.direction)

    def show(self, figure: "Figure", name: str) -> None:
        """Display `figure`, and save it under `name` for the report."""
        from evtlib.plots.style import save_and_show

        save_and_show(figure, self.directory / f"{name}.svg")

    def save(self, result: Result) -> None:
        """Save this stage's result, which later stages can `load`."""
        (self.directory / RESULT_FILE).write_text(result.to_json(), encoding="utf-8")

    def load(self, name: str, kind: type[ResultType]) -> ResultType:
        """Return the result, of class `kind`, that the earlier stage `name` saved."""
        if name not in self._spec.needs:
            earlier = ", ".join(self._spec.needs) or "none"
            raise InputError(f"{name} does not run before {self._spec.name}; these do: {earlier}")
        path = self._workspace.get_stage_directory(name) / RESULT_FILE
        if not path.exists():
            raise InputError(f"{name} has no result: its notebook has not called stage.save")
        return kind.from_json(path.read_bytes())

    def add_to_report(
        self, title: str, text: str = "", table: "pd.DataFrame | None" = None, figure: Any = None
    ) -> None:
        """Add a section to the report and to results.json, marked as the analyst's.

        Parameters
        ----------
        title
            The section's heading.
        text
            Plain text, in which a blank line separates paragraphs.
        table
            A DataFrame or Series of up to 500 rows and 12 columns, counting its index.
        figure
            A Matplotlib Figure or Axes, or a seaborn grid.

        Examples
        --------
        >>> import evtlib
        >>> stage = evtlib.open_stage("01_audit")
        Dataset: demo ...
        >>> scores = stage.summary.used.mated.rows["score"]
        >>> stage.add_to_report("Mated scores", table=scores.describe())
        <IPython.core.display.HTML object>
        count ...
        """
        add_section(self.directory, self._get_section_index(title), title, text, table, figure)

    def publish(self, results: ResultType) -> ResultType:
        """Write the report of `results`, with every stage's figures and added sections.

        Return the results as read back from results.json.
        """
        from evtlib.pipeline.attachments import LOGO_FILE
        from evtlib.report.publish import publish_report

        names = sorted([*self._spec.needs, self._spec.name])
        directories = map(self._workspace.get_stage_directory, names)
        if sections := [section for path in directories for section in read_sections(path)]:
            results = replace(results, analyst_sections=sections)  # type: ignore[type-var]
        logo = self.data / LOGO_FILE if (self.data / LOGO_FILE).exists() else None
        return publish_report(results, self.directory, self.figures, self.issue_date, logo)  # type: ignore[type-var]

    def chosen(self, **values: Any) -> Any:
        """Return the values in order, with the recorded decision in place of each None.

        It prints whose choice is in use: the automatic one, a recorded decision or a trial.
        """
        self._check_parameter_names(values)
        table = getattr(self.settings, self._spec.settings_table)
        values = {key: convert_scalar(value) for key, value in values.items()}
        chosen = {key: getattr(table, key) if v is None else v for key, v in values.items()}
        self._chosen |= chosen
        if (trial := self._get_own_trial()) and STAGE_VARIABLE in os.environ:
            raise InputError(
                f"{format_values(trial)} is set in the notebook, but a report takes its choices "
                'from the settings. Move it to the cell tagged "parameters", or use stage.decide'
            )
        print(self._describe_choice(self._spec, trial))
        return next(iter(chosen.values())) if len(chosen) == 1 else tuple(chosen.values())

    def decide(
        self, *, reason: str | None = None, dataset: str | None = None, **choices: Any
    ) -> None:
        """Record a choice in evaluation.toml, and print the old and new values.

        With no choices it withdraws the decision. A choice for which no model can be fitted is
        refused. Outside JupyterLab it does nothing: a report takes decisions from the settings.

        Parameters
        ----------
        reason
            Why the automatic choice is overruled. The report prints it.
        dataset
            The name of the dataset that the decision is for. In another dataset's lab the call
            does nothing. By default it is the dataset on which this same call first ran.
        **choices
            The notebook's parameters, such as ``threshold=0.28``.
        """

    def _check_parameter_names(self, values: dict[str, Any]) -> None:
        if unknown := values.keys() - self._spec.parameters:
            valid = ", ".join(self._spec.parameters) or "nothing"
            raise InputError(f"{self._spec.name} decides {valid}, not {', '.join(sorted(unknown))}")

    def _get_section_index(self, title: str) -> int:
        return len(read_sections(self.directory))

    def _load_settings(self) -> Settings:
        return _load_observed_settings(self._workspace.settings, self._log_settings_keys)

    def _log_settings_keys(self, keys: set[str]) -> None:
        with (self.directory / SETTINGS_LOG).open("a") as file:
            print(*keys, file=file)

    def _get_own_trial(self) -> dict[str, Any]:
        """Return the chosen values if any of them differs from the settings."""
        table = getattr(self.settings, self._spec.settings_table, None)
        is_trial = any(value != getattr(table, key) for key, value in self._chosen.items())
        return self._chosen if is_trial else {}

    def _get_trial(self, name: str) -> dict[str, Any]:
        return {}

    def _print_earlier_choices(self) -> None:
        for spec in self._job.get_dependencies(self._spec.name):
            if spec.parameters:
                print(self._describe_choice(spec, self._get_trial(spec.name)))

    def _describe_choice(self, spec: StageSpec, trial: dict[str, Any]) -> str:
        if trial:
            remark = "It is not recorded, so no report uses it."
            return (
                f"{spec.name}: TRIAL {format_values(trial) or 'of the automatic choice'}. {remark}"
            )
        return f"{spec.name}: {describe_decision(self.settings, spec)}."


def describe_decision(settings: Settings, spec: StageSpec) -> str:
    table = getattr(settings, spec.settings_table)
    values = {key: getattr(table, key) for key in spec.parameters}
    if not (text := format_values(values)):
        return f"automatic choice of {' and '.join(values)}"
    if isinstance(table, DecisionTable):
        return f'recorded decision {text}, with the reason "{table.reason}"'
    return f"{text} from the settings"


def format_values(values: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in values.items() if value is not None)


def convert_scalar(value: Any) -> Any:
    """Return a NumPy scalar as a Python one, which TOML and JSON can store."""
    return value.item() if hasattr(value, "item") else value


def _load_observed_settings(path: Path, on_read: Callable[[set[str]], None]) -> Settings:
    """Return settings that pass each top-level key to `on_read` when it is first read."""
    unread = set(Settings.model_fields)

    class ObservedSettings(Settings):
        def __getattribute__(self, name: str) -> Any:
            # Copying, comparing and dumping all access __dict__, and so read every key.
            if keys := set(unread) if name == "__dict__" else unread & {name}:
                unread.difference_update(keys)
                on_read(keys)
            return super().__getattribute__(name)

    return ObservedSettings.model_validate_json(path.read_bytes())
