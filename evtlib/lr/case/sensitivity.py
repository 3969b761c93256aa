"""The LR of a case under changes to the procedure."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from evtlib.core.errors import NoFit
from evtlib.core.result import Result, build_frame
from evtlib.core.units import convert_units
from evtlib.lr.calibrators.table import CALIBRATORS
from evtlib.lr.case.anchoring import Scheme, list_schemes
from evtlib.lr.case.casework import Case, Casework, ValidatedCase
from evtlib.lr.model import LrModel
from evtlib.lr.verbal import Proposition, Strength, get_favoured, get_strength

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Variant(Result):
    """The case's LR with one change to the procedure.

    Attributes
    ----------
    change
        A calibrator's name, "flat_prior", or a scheme.
    log10_lr
        The bounded log10 LR; None if there is no fit.
    strength
        Its verbal equivalent.
    favoured
        The supported proposition; None if the LR supports neither.
    at_bound
        Whether the LR was clipped to a bound.
    """

    change: str
    log10_lr: float | None = None
    strength: Strength | None = None
    favoured: Proposition | None = None
    at_bound: bool = False


@dataclass(frozen=True)
class Sensitivity(Result):
    """The dependence of one score's LR on the procedure.

    Attributes
    ----------
    variants
        The LR under each change.
    left_out
        The range of the log10 LR over the hold-out fits; None if there are none.
    """

    variants: list[Variant]
    left_out: tuple[float, float] | None

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per variant."""
        return build_frame(self.variants)


@convert_units
def compute_sensitivity(case: Case) -> list[Sensitivity]:
    """Compute the case's LRs by the other methods and from other training scores.

    Parameters
    ----------
    case : Casework or ValidatedCase
        From `read_casework`.

    Returns
    -------
    list of Sensitivity
        One for each score of the case; none if its calibration is a validated one.

    Examples
    --------
    >>> import evtlib
    >>> rows = evtlib.simulate_comparisons(subjects=21, samples=3).to_pandas()
    >>> is_mated = rows["ref_subject"] == rows["probe_subject"]
    >>> trials = evtlib.as_trials(rows[is_mated], rows[~is_mated])
    >>> from evtlib.lr.case.casework import Anchor, Casework
    >>> case = Casework(trials, Anchor(0), "unanchored", "bayes", scores=[0.55])
    >>> evtlib.compute_sensitivity(case)[0].variants[-1].change
    'suspect'
    """
    if isinstance(case, ValidatedCase):
        return []
    changed_cases = _list_changed_cases(case)
    models: dict[str, LrModel | None] = dict.fromkeys(changed_cases)
    for change, changed_case in changed_cases.items():
        with suppress(NoFit):
            models[change] = changed_case.fit()
    holdout_fits = [] if case.scheme == "unanchored" else list(case.iter_holdout_fits())
    results = []
    for score in case.scores:
        variants = [_apply_model(change, model, score, case) for change, model in models.items()]
        lrs = [float(model.log10_lr(score)) for model, _ in holdout_fits]
        results.append(Sensitivity(variants, (min(lrs), max(lrs)) if lrs else None))
    return results


def _list_changed_cases(case: Casework) -> dict[str, Casework]:
    cases = {name: replace(case, method=name) for name in CALIBRATORS if name != case.method}
    if case.population:
        cases["flat_prior"] = replace(case, use_population=False)
    schemes: list[Scheme] = [*list_schemes(case.trials), "unanchored"]
    for scheme in schemes:
        if scheme != case.scheme and (scheme != "reference" or case.anchor.reference is not None):
            changed = replace(case, scheme=scheme)
            if all(map(len, changed.training)):
                cases[scheme] = changed
    return cases


def _apply_model(change: str, model: LrModel | None, score: float, case: Casework) -> Variant:
    if model is None:
        return Variant(change)
    log10_lr = float(model.log10_lr(score))
    verbal = get_strength(log10_lr, case.scale), get_favoured(log10_lr, case.scale)
    return Variant(change, log10_lr, *verbal, log10_lr in model.bounds)
