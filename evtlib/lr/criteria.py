"""The validation matrix, after Meuwly, Ramos and Haraksim, Forensic Sci. Int. 276 (2017) 142."""

from dataclasses import dataclass
from typing import Literal

from evtlib.core.result import Result
from evtlib.lr.assessment import LrAssessment
from evtlib.lr.performance import IntervalEstimate
from evtlib.settings.validation import ValidationSettings

Decision = Literal["PASS", "NOT SHOWN", "FAIL"]
DataSet = Literal["development", "test"]
NEUTRAL_CLLR = 1.0  # of LR = 1 for every score

# The characteristic of each metric. The metric's criterion is the setting max_METRIC.
CHARACTERISTICS = {
    "cllr": "accuracy",
    "cllr_min": "discrimination",
    "eer": "discrimination",
    "calibration_loss": "calibration",
    "misleading_mated": "calibration",
    "misleading_nonmated": "calibration",
    "overstated_bands": "calibration",
    "condition_cllr": "robustness",
}


@dataclass(frozen=True)
class MatrixRow(Result):
    """One metric on one data set, and the decision on its criterion.

    Attributes
    ----------
    data
        "development" for the main scores, and "test" for the independent set.
    characteristic
        The performance characteristic that the metric measures.
    metric
        The name of the metric.
    limit
        The criterion: the highest acceptable value. None if the settings have none.
    estimate
        The result; None if it could not be measured. A count has no interval of its own.
    decision
        "PASS" if the upper confidence limit meets the criterion, "FAIL" if the estimate does not,
        and otherwise "NOT SHOWN". None without a criterion.
    is_minimum
        Whether this is the criterion that always applies, to be better than LR = 1.
    condition
        The worst condition, for a metric that is measured in each.
    """

    data: DataSet
    characteristic: str
    metric: str
    limit: float | None
    estimate: IntervalEstimate | None
    decision: Decision | None
    is_minimum: bool = False
    condition: str = ""


@dataclass(frozen=True)
class ValidationVerdict(Result):
    """The decision on all criteria together.

    Attributes
    ----------
    result
        The worst decision of the matrix.
    criterion_count
        The number of decisions.
    unmet_count
        The number of those that are not "PASS".
    """

    result: Decision
    criterion_count: int
    unmet_count: int


def build_matrix(
    assessment: LrAssessment, settings: ValidationSettings, data: DataSet
) -> list[MatrixRow]:
    """Return the minimum requirements, and a row for each metric with its criterion."""
    overstated_count = len(assessment.list_overstated_bands())
    estimates = vars(assessment.performance) | {
        "eer": assessment.discrimination.eer,
        "overstated_bands": IntervalEstimate(*[overstated_count] * 3),
    }
    rows = [_check_minimum(data, "cllr", estimates["cllr"], estimates["cllr"].upper)]
    costs = {label: part.performance.cllr for label, part in assessment.conditions.items()}
    if costs:  # a small condition has a wide interval, so its estimate decides
        label = max(costs, key=lambda label: costs[label].value)
        rows.append(_check_minimum(data, "condition_cllr", costs[label], costs[label].value, label))
    for metric, characteristic in CHARACTERISTICS.items():
        limit, estimate, label = getattr(settings, f"max_{metric}"), estimates.get(metric), ""
        if metric == "condition_cllr":
            if limit is None:
                continue
            ranks = {name: (cost.value > limit, cost.upper) for name, cost in costs.items()}
            label = max(ranks, key=ranks.__getitem__, default="")
            estimate = costs.get(label)
        decision = None if limit is None else _decide_criterion(estimate, limit)
        rows.append(
            MatrixRow(data, characteristic, metric, limit, estimate, decision, False, label)
        )
    return rows


def _check_minimum(
    data: DataSet, metric: str, cost: IntervalEstimate, decisive_value: float, condition: str = ""
) -> MatrixRow:
    limit = NEUTRAL_CLLR - 1e-9  # so that LR = 1 itself fails, whatever the rounding error
    decision: Decision = (
        "FAIL" if cost.value > limit else "NOT SHOWN" if decisive_value > limit else "PASS"
    )
    characteristic = CHARACTERISTICS[metric]
    return MatrixRow(data, characteristic, metric, NEUTRAL_CLLR, cost, decision, True, condition)


def _decide_criterion(estimate: IntervalEstimate | None, limit: float) -> Decision:
    if estimate and estimate.value > limit:
        return "FAIL"
    return "PASS" if estimate and estimate.upper <= limit else "NOT SHOWN"


def decide_validation(matrix: list[MatrixRow], has_criteria: bool) -> ValidationVerdict | None:
    """Return the verdict; None if the settings have no criteria and the minimum is not missed."""
    decisions = [row.decision for row in matrix if row.decision]
    unmet = [decision for decision in decisions if decision != "PASS"]
    if not (unmet or has_criteria):
        return None
    result: Decision = "FAIL" if "FAIL" in unmet else "NOT SHOWN" if unmet or not matrix else "PASS"
    return ValidationVerdict(result, len(decisions), len(unmet))
