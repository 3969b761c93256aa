"""Recording an analyst's decision in the settings file of the one dataset that it was made for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

import evtlib
from evtlib.core.errors import InputError, NoFit
from evtlib.core.files import hash_values, replace_text
from evtlib.pipeline.lab import Lab
from evtlib.pipeline.stage import Stage, describe_decision, format_values
from evtlib.pipeline.stages import StageSpec
from evtlib.settings.schema import Settings
from evtlib.settings.table import DecisionTable
from evtlib.settings.toml_file import apply_overrides, load_settings, record_decision


@dataclass(frozen=True)
class DecisionCall:
    """A call of `stage.decide`. In `values`, None stands for the automatic choice."""

    stage: StageSpec
    values: dict[str, Any]
    reason: str | None
    dataset: str | None


def find_other_owner(call: DecisionCall, lab: Lab) -> str | None:
    """Return a message if `call` belongs to another dataset than that of `lab`.

    Notebooks are shared by all datasets, so a call is bound to the dataset on which it first ran.
    That also separates two datasets of the same name.
    """
    name, path = lab.dataset.name, str(lab.dataset.arguments[0].resolve())
    if call.dataset in (None, name):
        key = hash_values(call.stage.name, call.values, call.reason, call.dataset)
        binding = lab.work_directory / "decisions" / key
        if not binding.exists():
            replace_text(binding, path)
        owner = binding.read_text("utf-8")
    else:
        owner = str(call.dataset)
    if owner in (path, str(lab.dataset.arguments[0])):
        return None
    return (
        f"Not recorded: this call of stage.decide is for {owner}. To make the same decision for "
        f"the dataset that is open, pass dataset={path if call.dataset == name else name!r}."
    )


def apply_decision(call: DecisionCall, lab: Lab, stage: Stage) -> str:
    """Validate `call`, write it to the settings file, and return a description of the change."""
    path, table = lab.dataset.settings_file, call.stage.settings_table
    if not table:
        raise InputError(f"{call.stage.name} has no choice to decide")
    if not path:
        raise InputError(
            "this dataset has no settings to record a decision in: run "
            "`evtlib audit FILE --write data/NAME/evaluation.toml`, then `make lab DATASET=NAME`"
        )
    is_withdrawal = not format_values(call.values)
    values = call.values | {"reason": None if is_withdrawal else call.reason}
    if not is_withdrawal and table in _FIT_CHECKS:
        _check_fit(call, values, lab.reload_dataset().dataset.settings, stage)
    with FileLock(lab.work_directory / "settings.lock"):  # two kernels may decide at once
        old = describe_decision(load_settings(path), call.stage)
        record_decision(path, table, values)
        new = describe_decision(load_settings(path), call.stage)
    if old == new:
        return f"Unchanged for {lab.dataset.name}: {new}."
    return (
        f"Recorded for {lab.dataset.name} in {Path(path.parent.name, path.name)}. "
        f"The next `make report` uses it.\n  Old: {old}\n  New: {new}"
    )


def _check_fit(
    call: DecisionCall, values: dict[str, Any], settings: Settings, stage: Stage
) -> None:
    name = call.stage.settings_table
    table: DecisionTable = getattr(settings, name)
    others = table.model_dump(exclude_unset=True, exclude=set(values))
    candidate = apply_overrides(
        settings, {name: others | {key: v for key, v in values.items() if v is not None}}
    )
    try:
        _FIT_CHECKS[name](stage, candidate)
    except NoFit as error:
        choice = format_values(call.values)
        raise InputError(
            f"{choice} is not recorded, since nothing can be fitted. {error}"
        ) from None


def _check_rgev_fit(stage: Stage, settings: Settings) -> None:
    rgev, (nonmated, _) = settings.rgev, stage.get_samples()
    choice = evtlib.choose_rgev(nonmated, rgev.n, rgev.r, seed=settings.seed, blocks=rgev.blocks)
    if not choice.fit:
        raise NoFit(evtlib.describe_model_fit(choice))


def _check_gp_fit(stage: Stage, settings: Settings) -> None:
    choice = evtlib.choose_gp(stage.get_samples()[0], settings.gp.threshold)
    if not choice.fit:
        raise NoFit(evtlib.describe_model_fit(choice))


def _check_lr_fit(stage: Stage, settings: Settings) -> None:
    trials = evtlib.get_trials(stage.summary)
    evtlib.fit_lr(trials.mated, trials.nonmated, str(settings.lr.method))


# By settings table. Each function raises NoFit if the decided values give no model.
_FIT_CHECKS: dict[str, Callable[[Stage, Settings], None]] = {
    "rgev": _check_rgev_fit,
    "gp": _check_gp_fit,
    "lr": _check_lr_fit,
}
