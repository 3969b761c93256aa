"""A forensic case's input as its notebook receives it: scores without ids, or a calibration."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from evtlib.core.errors import InputError
from evtlib.lr.case.anchoring import Anchor, find_anchor, infer_references, list_schemes
from evtlib.lr.case.casework import Case, Casework, ValidatedCase, select_proxy_suspects
from evtlib.lr.trials import SAMPLE_COLUMNS, SUBJECT_COLUMNS, Trials, as_trials, restore_units
from evtlib.pipeline.case_rows import ID_COLUMNS, drop_questioned_rows, encode_ids, select_condition
from evtlib.report.case_results import CaseScores
from evtlib.scores.read import read_scores
from evtlib.settings.case import CaseSettings
from evtlib.settings.schema import Settings
from evtlib.settings.scores import ScoreOptions

MAX_PRIOR_SUBJECTS = 2000  # more would add time but no precision
MAX_UNANCHORED_ROW_COUNT = 2_000_000  # likewise: subjects are sampled down to about this
MAX_ROW_COUNT = 50_000_000  # a case's scores are all held in memory
CALIBRATION_FILE = "calibration.json"


def write_case(options: ScoreOptions, case: CaseSettings, directory: Path) -> list[str]:
    """Write the case's encoded scores to `directory`, and return every id that the files have."""
    scores = read_scores(options, max_row_count=MAX_ROW_COUNT)
    files = ", ".join(file.name for file in scores.reading.files)
    if codes := set(case.scores) & set(scores.reading.failure_codes):
        raise InputError(
            f"case.score: {min(codes):g} is a failure code in {files}. A comparison that failed "
            "has no score, and so no LR."
        )
    rows = scores.to_frame()
    rows = rows.loc[:, ~rows.columns.duplicated()]
    if not {*SUBJECT_COLUMNS, "probe_sample"} <= set(rows):
        raise InputError(
            f"{files}: a case needs each comparison's subjects and samples, to anchor the scores "
            "and to keep the questioned sample out of them. Name them under [scores.columns]."
        )
    ids = {text for name in ID_COLUMNS if name in rows for text in rows[name].cat.categories}
    rows = rows.assign(score=rows["score"].astype(float) * scores.reading.sign + 0.0)
    if case.condition:
        rows = select_condition(rows, case.condition, files)
    usable = drop_questioned_rows(rows, case, files)
    if usable.empty:
        raise InputError(f"{files}: every score involves a questioned sample, so none can train")
    encoded, anchor = encode_ids(usable, case, files)
    if case.scheme != "unanchored":
        retained, proxies = _select_anchored_rows(encoded, anchor, case, files)
    else:
        retained, proxies = _sample_population(encoded, anchor), []
    low, high = sorted(usable["score"].agg(["min", "max"]) * scores.reading.sign + 0.0)
    stored = CaseScores(scores.reading, anchor, len(rows) - len(usable), (low, high), proxies)
    directory.mkdir(parents=True, exist_ok=True)
    retained.to_parquet(directory / "case.parquet", compression="zstd", index=False)
    (directory / "case.json").write_bytes(stored.to_json().encode())
    return sorted(ids)


def _select_anchored_rows(
    rows: pd.DataFrame, anchor: Anchor, case: CaseSettings, files: str
) -> tuple[pd.DataFrame, list[int]]:
    """Return the rows of the suspect, of the proxy suspects and of the prior, and those proxies."""
    trials = _build_trials(rows)
    if case.scheme not in list_schemes(trials):
        raise InputError(f'{files}: scheme = "reference" needs the reference samples\' names')
    if case.scheme == "reference" and case.reference is None and "ref_sample" in rows:
        raise InputError('case.reference: scheme = "reference" needs the reference sample\'s name')
    proxies = select_proxy_suspects(trials, anchor)
    subjects = np.random.default_rng(0).permutation(rows["ref_subject"][rows["mated"]].unique())
    in_prior = rows["mated"] & rows["ref_subject"].isin(subjects[:MAX_PRIOR_SUBJECTS])
    is_anchored = rows[list(SUBJECT_COLUMNS)].isin([anchor.subject, *proxies]).any(axis=1)
    return rows[in_prior | is_anchored], proxies


def _sample_population(rows: pd.DataFrame, anchor: Anchor) -> pd.DataFrame:
    """Return the rows among a random subset of the subjects, if all rows would be too many."""
    subjects = rows[list(SUBJECT_COLUMNS)].to_numpy()
    ranks = np.random.default_rng(0).permutation(subjects.max() + 1)
    row_ranks = np.where(subjects == anchor.subject, 0, ranks[subjects]).max(axis=1)
    index = min(MAX_UNANCHORED_ROW_COUNT, len(rows)) - 1
    return rows[row_ranks <= np.partition(row_ranks, index)[index]]


def read_case(directory: Path) -> CaseScores | None:
    """Read the metadata of a case's stored scores.

    Parameters
    ----------
    directory : Path
        The case's data directory, `stage.data`.

    Returns
    -------
    CaseScores or None
        How the files were read, and how many rows were dropped; None if the case has a validated
        calibration and no scores.

    Examples
    --------
    >>> import pathlib, tempfile, evtlib
    >>> from evtlib.pipeline.case_data import Settings, write_case
    >>> directory = pathlib.Path(tempfile.mkdtemp())
    >>> evtlib.simulate_comparisons(5, 4).to_pandas().to_parquet(directory / "scores.parquet")
    >>> case = dict(score=0.5, hp="A", hd="B", scheme="suspect", suspect="sim0000", questioned="q")
    >>> settings = Settings(scores={"file": directory / "scores.parquet"}, case=case)
    >>> ids = write_case(settings.scores, settings.case, directory)
    >>> evtlib.read_case(directory).with_questioned
    0
    """
    path = directory / "case.json"
    return CaseScores.from_json(path.read_bytes()) if path.exists() else None


def read_casework(
    directory: Path, settings: Settings, score: float | list[float] | None = None
) -> Case:
    """Read a case's stored scores or calibration, in the matcher's units.

    Parameters
    ----------
    directory : Path
        The case's data directory, `stage.data`.
    settings : Settings
        The settings, with a [case] table: `stage.settings`.
    score : float or list of float, optional
        Scores to evaluate in place of those of the settings.

    Returns
    -------
    Casework or ValidatedCase
        The case's scores, with the training scores and the procedure, or with the validated model.

    Examples
    --------
    >>> import pathlib, tempfile, evtlib
    >>> from evtlib.pipeline.case_data import Settings, write_case
    >>> directory = pathlib.Path(tempfile.mkdtemp())
    >>> evtlib.simulate_comparisons(5, 4).to_pandas().to_parquet(directory / "scores.parquet")
    >>> case = dict(score=0.5, hp="A", hd="B", scheme="suspect", suspect="sim0000", questioned="q")
    >>> settings = Settings(scores={"file": directory / "scores.parquet"}, case=case)
    >>> ids = write_case(settings.scores, settings.case, directory)
    >>> len(evtlib.read_casework(directory, settings).training.mated)
    6
    """
    case, scale = settings.case, settings.lr.verbal_scale
    assert case
    values = np.ravel(case.scores if score is None else score)
    if values.dtype.kind not in "iuf" or not values.size or not np.isfinite(values).all():
        raise InputError(f"score must be a finite number or a list of them, found {score!r}")
    scores = values.astype(float).tolist()
    if not (stored := read_case(directory)):
        validated = ValidatedCase.from_json((directory / CALIBRATION_FILE).read_bytes())
        return replace(validated, scores=scores, scale=scale)
    assert case.scheme
    rows = pd.read_parquet(directory / "case.parquet")
    trials = _build_trials(rows)
    subject, *proxies = _recode(rows, SUBJECT_COLUMNS, [stored.anchor.subject, *stored.proxies])
    reference = stored.anchor.reference
    if reference is not None:
        (reference,) = _recode(rows, SAMPLE_COLUMNS, [reference])
    elif "ref_sample" not in rows and "reference" in list_schemes(trials):
        reference = find_anchor(trials.mated, subject).reference
    return Casework(
        restore_units(trials, stored.reading.direction),
        Anchor(subject, reference),
        case.scheme,
        case.method,
        scores,
        score_range=stored.score_range,
        proxies=proxies,
        scale=scale,
    )


def _build_trials(rows: pd.DataFrame) -> Trials:
    return infer_references(as_trials(rows[rows["mated"]], rows[~rows["mated"]]))


def _recode(rows: pd.DataFrame, columns: tuple[str, ...], codes: list[int]) -> list[int]:
    """Return `codes` as `as_trials` numbers them, without gaps; -1 for one that has no row."""
    return pd.Index(np.unique(rows[list(columns)])).get_indexer(pd.Index(codes)).tolist()
