"""The input of a forensic case: its training scores, or a validated calibration."""

from pathlib import Path

from evtlib.core.errors import InputError
from evtlib.lr.case.casework import CitedValidation, ValidatedCase
from evtlib.lr.trials import MIN_SUBJECT_COUNT
from evtlib.pipeline.case_data import CALIBRATION_FILE, read_case, write_case
from evtlib.pipeline.dataset import Dataset
from evtlib.pipeline.inputs import Inputs, LoaderContext
from evtlib.pipeline.loaders.scores import list_score_files, print_counts
from evtlib.pipeline.workspace import Workspace
from evtlib.scores.reading import describe_file
from evtlib.settings.case import CaseSettings
from evtlib.settings.schema import GpSettings, RgevSettings, Settings
from evtlib.settings.scores import ScoreOptions

# Every other key of these tables is refused, unless it has its default value.
_ACCEPTED_KEYS = {
    "lr": {"method", "reason", "verbal_scale", "verbal_scale_source", "enabled"},
    "groups": set(),
    "validation": set(),
}
_ALTERNATIVES = {
    "lr": "a case takes no decision and has no second score set",
    "groups": 'select the training scores with case.condition = "COLUMN = VALUE"',
    "validation": "run `evtlib validate`, and name its archive as case.validation",
}


def load_data(dataset: Dataset, workspace: Workspace, context: LoaderContext) -> Inputs:
    settings, location = dataset.settings, str(dataset.settings_file or dataset.name)
    if not (case := settings.case):
        raise InputError(f"{location}: a case needs an evaluation.toml with a [case] table")
    _reject_unused_settings(settings, location)
    if case.validation:
        settings = _write_calibration(settings, case, workspace.data, location)
        files, all_ids = [describe_file(case.validation / "tagmanifest-sha256.txt")], []
    else:
        case = _resolve_method(case, settings, location)
        list_score_files(settings.scores)
        all_ids = write_case(settings.scores, case, workspace.data)
        stored = read_case(workspace.data)
        assert stored
        print_counts(stored.reading)
        files = stored.reading.files
    names = {"S": case.suspect, "R": case.reference, **case.questioned_ids}
    roles = ("suspect", "reference", "questioned")
    ids = {c: name for c, name in names.items() if name and name.lower() not in (*roles, c.lower())}
    # The FMR report's decisions do not bear on a case.
    update = {"case": case.redact_ids(), "rgev": RgevSettings(), "gp": GpSettings()}
    return Inputs(settings.model_copy(update=update), files, ids, all_ids)


def _reject_unused_settings(settings: Settings, location: str) -> None:
    if settings.exclude:
        raise InputError(f"{location}: a case takes no [[exclude]]: remove those scores instead")
    if settings.systems:
        raise InputError(
            f"{location}: a case has one system's score, so remove [[systems]] and name that "
            "system's scores under [scores]"
        )
    for name, accepted in _ACCEPTED_KEYS.items():
        table = getattr(settings, name)
        for key, value in table:
            if key not in accepted and value not in ([], type(table).model_fields[key].default):
                raise InputError(
                    f"{location}: a case cannot use {name}.{key}, so remove it from the case's "
                    f"settings; {_ALTERNATIVES[name]}"
                )


def _resolve_method(case: CaseSettings, settings: Settings, location: str) -> CaseSettings:
    method = settings.lr.method or case.method
    if "method" in case.model_fields_set and method != case.method:
        raise InputError(
            f'{location}: case.method is "{case.method}" and lr.method is "{method}": remove one'
        )
    return case.model_copy(update={"method": method})


def _write_calibration(
    settings: Settings, case: CaseSettings, directory: Path, location: str
) -> Settings:
    """Store the archive's model, and return `settings` with the archive's verbal scale."""
    from evtlib.pipeline.calibration import open_validation

    assert case.validation
    conflicts = {
        "[scores]": settings.scores != ScoreOptions(files=[case.validation]),
        "case.method": "method" in case.model_fields_set,
        "lr.method": settings.lr.method,
    }
    if conflict := next((key for key, is_given in conflicts.items() if is_given), None):
        raise InputError(
            f"{location}: a case with case.validation fits nothing: remove {conflict}, or replace "
            "case.validation by case.scheme"
        )
    calibration, results = open_validation(case.validation)
    if calibration.system.fusion:
        raise InputError(
            f"{case.validation}: its calibration fuses several systems, and a case has one "
            "system's score. Use `evtlib apply`"
        )
    development = results.development_set
    if codes := set(case.scores) & set(development.readings[0].failure_codes):
        raise InputError(
            f"case.score: {min(codes):g} is a failure code in {case.validation}. A comparison that "
            "failed has no score, and so no LR."
        )
    is_pooled = not calibration.system.condition_columns
    if case.condition and is_pooled and not results.is_condition_validated(case.condition):
        labels = [development.constant_label, *results.assessments["development"].conditions]
        raise InputError(
            f"{location}: case.condition is {case.condition!r}, which {case.validation} did not "
            f"validate. Its conditions are: {'; '.join(filter(None, labels)) or 'not recorded'}"
        )
    model = calibration.get_model(case.condition)
    description = calibration.get_description(case.condition)
    if (count := description.subject_count) is not None and count < MIN_SUBJECT_COUNT:
        raise InputError(
            f"{case.validation}: its model rests on {count} people, and an LR needs "
            f"{MIN_SUBJECT_COUNT}"
        )
    if settings.lr.verbal_scale not in (None, calibration.verbal_scale):
        raise InputError(
            f"{location}: remove lr.verbal_scale, which differs from the validated scale of "
            f"{case.validation}"
        )
    assert description.score_range
    citation = CitedValidation(
        calibration.digest,
        calibration.scope,
        calibration.has_criteria,
        description.condition,
        model.method,
        development.constant_label,
        results.list_overstated_bands(description.condition),
    )
    stored = ValidatedCase(
        citation, model, calibration.performance, description.score_range, count, model.direction
    )
    directory.mkdir(parents=True, exist_ok=True)
    (directory / CALIBRATION_FILE).write_bytes(stored.to_json().encode())
    scale = {
        "verbal_scale": calibration.verbal_scale,
        "verbal_scale_source": settings.lr.verbal_scale_source or calibration.verbal_scale_source,
    }
    return settings.model_copy(update={"lr": settings.lr.model_copy(update=scale)})
