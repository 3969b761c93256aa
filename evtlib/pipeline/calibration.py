"""Opening a validation archive for casework. None of the archive's code is run."""

import json
from os import PathLike
from pathlib import Path

from evtlib.core.bagit import compute_bag_digest, verify_bag
from evtlib.core.errors import InputError, RunError
from evtlib.lr.system import as_system, load_lr
from evtlib.lr.validated import ValidatedCalibration
from evtlib.report.validation_results import ValidationResults
from evtlib.settings.toml_file import check_format


def load_calibration(archive: str | PathLike[str]) -> ValidatedCalibration:
    """Verify a validation archive's checksums, and return its calibration.

    Parameters
    ----------
    archive : str or path-like
        The directory that `evtlib validate` wrote.

    Returns
    -------
    ValidatedCalibration
        The models, the archive's digest and the measured performance.

    Raises
    ------
    InputError
        If the archive was altered, is not a validation, has no calibration, or failed.

    Examples
    --------
    >>> import evtlib
    >>> evtlib.load_calibration(archive).system.log10_lr([0.2, 0.7])  # doctest: +SKIP
    """
    return open_validation(Path(archive))[0]


def open_validation(archive: Path) -> tuple[ValidatedCalibration, ValidationResults]:
    """Return the calibration as `load_calibration` does, and the validation's results."""
    results = _read_verified_results(archive)
    settings = results.settings
    if not results.accepted or (results.verdict and results.verdict.result != "PASS"):
        raise InputError(f"{archive}: its calibration must not be used. {results.headline_text}")
    if settings.validation.given_as:
        raise InputError(f"{archive}: it validates another system's LRs, and has no calibration")
    assert results.development
    calibration = ValidatedCalibration(
        digest=compute_bag_digest(archive),
        has_criteria=results.verdict is not None,
        scope=settings.validation.scope,
        system=as_system(load_lr(archive / "data" / "lr_model.json")),
        descriptions=results.calibrations,
        performance=results.development.performance,
        verbal_scale=settings.lr.verbal_scale,
        verbal_scale_source=settings.lr.verbal_scale_source,
    )
    return calibration, results


def _read_verified_results(archive: Path) -> ValidationResults:
    try:
        errors = verify_bag(archive).errors
    except RunError as error:
        raise InputError(str(error)) from None
    if errors:
        raise InputError(f"{archive} has changed since it was archived: {'; '.join(errors[:3])}")
    path = archive / "data" / "results.json"
    try:
        content = json.loads(text := path.read_bytes())
        if content["kind"] != "validation":
            raise InputError(
                f"{archive} is not a validation archive: its kind is {content['kind']!r}. "
                "Make one with `evtlib validate`"
            )
        check_format(content["format"], 1, path)
        return ValidationResults.from_json(text)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path}: not the results of an evtlib validation") from None
