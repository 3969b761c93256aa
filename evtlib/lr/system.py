"""The stored calibration: one model or one for each condition, after a fusion if there is one."""

import json
import re
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from evtlib.core.errors import InputError
from evtlib.core.result import Result, build_frame
from evtlib.core.units import Direction, Score, ScoreRange, convert_units
from evtlib.lr.calibrators.raw_maps import Line
from evtlib.lr.fusion import Fusion
from evtlib.lr.model import LrModel

if TYPE_CHECKING:
    import pandas as pd

POOLED = ""  # the label of a model that serves every condition


@dataclass(frozen=True)
class LrSystem(Result):
    """All that turns scores into LRs.

    Attributes
    ----------
    models
        The model of each condition, by a label such as "sex = f, channel = phone". A pooled model
        has the label "".
    condition_columns
        The columns that make the labels.
    fusion
        The weights that turn several systems' scores into the score that the models take.
    format
        The version of the file format. Version 1 is a single `LrModel`.

    Examples
    --------
    >>> import evtlib
    >>> model = evtlib.fit_lr([2, 4, 5, 6], [0, 1, 2, 3])
    >>> system = evtlib.LrSystem({"sex = f": model}, ["sex"])
    >>> bool(system.log10_lr(5, condition="sex = f") > 0)
    True
    """

    models: dict[str, LrModel]
    condition_columns: list[str] = field(default_factory=list)
    fusion: Fusion | None = None
    format: Literal[2] = field(default=2, repr=False)

    @property
    def direction(self) -> Direction:
        """Whether the models take similarities or distances."""
        return next(iter(self.models.values())).direction

    def find_label(self, condition: str | None) -> str | None:
        """Return the key of `models` that serves `condition`, or None if there is none."""
        if POOLED in self.models:
            return POOLED
        terms = split_label(condition or "")
        return next((label for label in self.models if split_label(label) == terms), None)

    def get_label(self, condition: str | None) -> str:
        """Return the key of `models` that serves `condition`, or raise InputError."""
        if (label := self.find_label(condition)) is None:
            cause = f"has no model for {condition!r}" if condition else "needs a condition"
            labels = "; ".join(map(repr, self.models))
            raise InputError(f"the calibration {cause}. Its conditions are: {labels}")
        return label

    def get_model(self, condition: str | None = None) -> LrModel:
        """Return the model of `condition`, whose case, spaces and order of terms are ignored."""
        return self.models[self.get_label(condition)]

    def log10_lr(self, scores: ArrayLike, condition: str | None = None) -> Any:
        """Return the bounded log10 LR of `scores`: with a fusion, a column for each system."""
        fused = self.fusion.fuse_scores(scores) if self.fusion else scores
        return self.get_model(condition).log10_lr(fused)

    def save(self, path: str | PathLike[str]) -> None:
        """Write JSON for `load_lr`. A pooled model with no fusion is written as an `LrModel`."""
        stored = self if self.fusion else self.models.get(POOLED, self)
        Path(path).write_text(stored.to_json(), encoding="utf-8")


def split_label(label: str) -> list[str]:
    """Return the terms of a condition's label, without regard to case, spaces and order."""
    return sorted(re.sub(r" ?([=,]) ?", r"\1", " ".join(label.split())).casefold().split(","))


def load_lr(path: str | PathLike[str]) -> LrModel | LrSystem:
    """Read a saved calibration, such as an archive's lr_model.json.

    Parameters
    ----------
    path : str or path-like
        The JSON file.

    Returns
    -------
    LrModel or LrSystem
        The latter if there is a model for each condition, or a fusion. Either takes scores in the
        units that it was fitted to.

    Examples
    --------
    >>> import tempfile, evtlib
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     evtlib.fit_lr([2, 4, 5], [0, 1, 3]).save(f"{directory}/model.json")
    ...     evtlib.load_lr(f"{directory}/model.json").method
    'logistic'
    """
    from pydantic import ValidationError

    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        is_system = isinstance(content := json.loads(text), dict) and content.get("format") == 2
        loaded = LrSystem.from_json(text) if is_system else LrModel.from_json(text)
    except ValidationError as error:
        first_error = error.errors()[0]
        location = "".join(f"{part}: " for part in first_error["loc"])
        raise InputError(f"{path}: not a saved LR model: {location}{first_error['msg']}") from None
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a saved LR model: {error}") from None
    models = as_system(loaded).models.values()
    if not models or not all(model.safe.is_valid for model in models):
        raise InputError(f"{path}: the saved map is damaged: it must be finite and monotone")
    return loaded


def as_system(calibration: LrModel | LrSystem) -> LrSystem:
    return LrSystem({POOLED: calibration}) if isinstance(calibration, LrModel) else calibration


@dataclass(frozen=True)
class Landmark(Result):
    """One point of a calibration.

    Attributes
    ----------
    score
        The score, in the units of the input.
    log10_lr
        Its log10 LR.
    """

    score: Score
    log10_lr: float


@dataclass(frozen=True)
class Calibration(Result):
    """A description of one model, fitted to all the scores of its condition.

    Attributes
    ----------
    log10_bounds
        The empirical lower and upper bound of the log10 LR.
    softened
        Whether a logistic fit used label smoothing, as the classes do not overlap.
    landmarks
        The points at both ends of the map, and at each power of ten between them.
    condition
        The condition that the model serves; empty for all.
    score_range
        The lowest and highest training score.
    subject_count
        The number of people in the non-mated training scores, if known.
    """

    log10_bounds: tuple[float, float]
    softened: bool
    landmarks: list[Landmark]
    condition: str = POOLED
    score_range: ScoreRange | None = None
    subject_count: int | None = None

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per landmark."""
        return build_frame(self.landmarks)


@convert_units
def describe_calibration(model: LrModel) -> Calibration:
    """Tabulate the scores at which the LR reaches its limits and each power of ten.

    Parameters
    ----------
    model : LrModel
        From `fit_lr`.

    Returns
    -------
    Calibration
        The bounds and the table, with scores in the model's units.

    Examples
    --------
    >>> import numpy as np, evtlib
    >>> mated, nonmated = np.linspace(1, 5, 40), np.linspace(-2, 2, 80)
    >>> list(evtlib.describe_calibration(evtlib.fit_lr(mated, nonmated)).to_frame())
    ['score', 'log10_lr']
    """
    bounded = model.safe
    lowest, highest = bounded.log10_lr(bounded.scores[[0, -1]])
    levels = np.unique([lowest, *np.arange(np.ceil(lowest), highest), highest]) + 0.0
    scores = np.interp(levels, bounded.levels, bounded.scores)
    scores[np.abs(scores) < 1e-7 * np.ptp(scores)] = 0  # the rounding error of a score of 0
    landmarks = [Landmark(*pair) for pair in zip(scores.tolist(), levels.tolist(), strict=True)]
    return Calibration(model.bounds, isinstance(model.raw, Line) and model.raw.softened, landmarks)
