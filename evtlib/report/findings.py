"""The conclusions of the FMR report. They are stored in results.json, and chapters word them."""

from dataclasses import dataclass
from typing import Literal

from evtlib.core.result import Result
from evtlib.report.audit_results import Audit
from evtlib.settings.schema import Settings
from evtlib.tail.evaluation.failure_rates import FailureRates
from evtlib.tail.evaluation.results import Evaluation
from evtlib.tail.gp_choice import GpChoice

Outcome = Literal["supported", "limited", "requirement_not_met", "no_claim"]
Limitation = Literal[
    "high_fnmr", "second_peak", "not_extrapolated", "concentrated", "groups_differ", "exclusions"
]
Caution = Literal[
    "ties",
    "unreachable_targets",
    "backtest_contradicted",
    "drift",
    "untested_population",
    "direction_assumed",
    "assumed_nonmated",
    "failed_comparisons",
    "no_ids",
    "one_sided_ids",
    "held",
    "few_mated_subjects",
]
Deviation = Literal[
    "analytic_band",
    "dependent_trials",
    "independence_unchecked",
    "numeric_fit_test",
    "other_confidence",
    "no_demographics",
]

_HIGH_FNMR = 0.5
_MIN_MATED_SUBJECTS = 20
_STANDARD_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Findings(Result):
    """The conclusions on page one of the FMR report.

    Attributes
    ----------
    outcome
        "no_claim" if the scores support no bound, "requirement_not_met" if the verdict is not
        PASS, "limited" if the claim has `limitations`, and otherwise "supported".
    limitations
        The conditions that restrict the claim itself.
    cautions
        The other warnings that apply.
    optimistic_models
        The models whose bound at the headline threshold is clearly below the claimed bound.
    excluded_comparisons
        The number of non-mated comparisons that the analyst excluded.
    deviations
        The ways in which this evaluation departs from the standard.
    """

    outcome: Outcome
    limitations: list[Limitation]
    cautions: list[Caution]
    optimistic_models: list[str]
    excluded_comparisons: int
    deviations: list[Deviation]


def derive_findings(
    settings: Settings, audit: Audit, fmr: Evaluation, gp: GpChoice, failures: FailureRates | None
) -> Findings:
    """Return the conclusions that follow from the stages' results."""
    has_claim = fmr.claim.accepted and fmr.table.headline is not None
    limitations = _find_limitations(audit, fmr) if has_claim else []
    cautions = _find_claim_cautions(audit, fmr, gp) if has_claim else []
    outcome: Outcome
    if not has_claim:
        outcome = "no_claim"
    elif fmr.table.requirement_met is False or (fmr.verdict and fmr.verdict.result != "PASS"):
        outcome = "requirement_not_met"
    else:
        outcome = "limited" if limitations else "supported"
    return Findings(
        outcome=outcome,
        limitations=limitations,
        cautions=cautions + _find_input_cautions(audit, failures),
        optimistic_models=[
            name for name, standing in fmr.standing.items() if standing in ("optimistic", "ended")
        ],
        excluded_comparisons=(fmr.with_excluded or fmr.claim).comparisons - fmr.claim.comparisons,
        deviations=_find_deviations(settings, audit, fmr),
    )


def _find_limitations(audit: Audit, fmr: Evaluation) -> list[Limitation]:
    headline, checks = fmr.table.headline_point, audit.premises
    applies: dict[Limitation, object] = {
        "high_fnmr": headline and headline.fnmr and (headline.fnmr.value or 0) > _HIGH_FNMR,
        "second_peak": checks.second_peak,
        "not_extrapolated": fmr.claim.fit is None and not checks.second_peak,
        "concentrated": checks.dependence and checks.dependence.concentrated,
        "groups_differ": any(factor.differ for factor in fmr.factors or filter(None, [fmr.strata])),
        "exclusions": fmr.with_excluded and fmr.with_excluded.points,
    }
    return [limitation for limitation, condition in applies.items() if condition]


def _find_claim_cautions(audit: Audit, fmr: Evaluation, gp: GpChoice) -> list[Caution]:
    headline, checks = fmr.table.headline_point, fmr.verdict.checks if fmr.verdict else []
    dependence = audit.premises.dependence
    explained = {check.limit for check in checks if check.reason == "unreachable"}
    applies: dict[Caution, object] = {
        "no_ids": dependence is None,
        "one_sided_ids": dependence and dependence.top_subjects and not dependence.top_pairs,
        "few_mated_subjects": 0 < (fmr.table.effective_mated_subjects or 0) < _MIN_MATED_SUBJECTS,
        "held": headline and headline.basis == "held",
        "ties": fmr.claim.curve and fmr.claim.curve.lattice and gp.fit and gp.fit.grouped,
        "unreachable_targets": set(fmr.table.unreachable) - explained,
        "backtest_contradicted": fmr.backtest and fmr.backtest.contradicted,
        "drift": audit.drift and audit.drift.differ,
        "untested_population": headline and headline.basis != "counted",
    }
    return [caution for caution, condition in applies.items() if condition]


def _find_input_cautions(audit: Audit, failures: FailureRates | None) -> list[Caution]:
    applies: dict[Caution, object] = {
        "direction_assumed": audit.reading.direction_from == "assumed",
        "assumed_nonmated": any(note.code == "assumed_nonmated" for note in audit.reading.notes),
        "failed_comparisons": failures,
    }
    return [caution for caution, condition in applies.items() if condition]


def _find_deviations(settings: Settings, audit: Audit, fmr: Evaluation) -> list[Deviation]:
    applies: dict[Deviation, object] = {
        "dependent_trials": audit.premises.dependence,
        "independence_unchecked": audit.premises.dependence is None,
        "no_demographics": not settings.description.demographics,
        "numeric_fit_test": True,
        "analytic_band": fmr.claim.accepted,
        "other_confidence": fmr.claim.confidence != _STANDARD_CONFIDENCE,
    }
    return [deviation for deviation, condition in applies.items() if condition]
