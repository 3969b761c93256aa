"""How large a test must be to show a target FMR and FNMR (clause 5.2)."""

import math
from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from evtlib.core.errors import InputError
from evtlib.core.units import Direction, convert_units
from evtlib.settings.plan import MAX_SAMPLES
from evtlib.tail.binomial import compute_zero_event_bound
from evtlib.tail.bound.estimate import estimate_fmr
from evtlib.tail.bound.measured_coverage import MEASURED_COVERAGE
from evtlib.tail.evaluation.operating_points import RULE_OF_THIRTY
from evtlib.tail.fnmr import MatedScoreSet, estimate_fnmr
from evtlib.tail.planning.mated import MatedModel
from evtlib.tail.planning.nonmated import NonmatedModel
from evtlib.tail.planning.results import PlanOutcome, SampleSizePlan, Simulated, Size
from evtlib.tail.planning.simulator import MAX_SUBJECTS, POWER, Simulator, compute_all_pairs_size
from evtlib.tail.sample import MatedSample, ScoreSet, Subjects, TailSample, as_tail

_MIN_TARGET = 1e-15
_DECISIVE_CHANCE = 0.95  # that the matcher meets, or misses, the requirement
_DEFAULT_SAMPLES = (2, 5)
_SIZE_FACTORS = (0.5, 0.7, 1.5, 3)  # other numbers of subjects that are shown


def plan_test_size(
    target: float,
    pilot: ArrayLike | TailSample | ScoreSet | None = None,
    subjects: Subjects | None = None,
    *,
    target_fnmr: float | None = None,
    mated: ArrayLike | MatedSample | None = None,
    mated_subjects: ArrayLike | None = None,
    samples: Sequence[int] | None = None,
    confidence: float = 0.95,
    runs: int = 100,
    seed: int = 1,
    direction: Direction | None = None,
) -> SampleSizePlan:
    """Find the number of subjects that gives a 90% chance of passing a requirement.

    Tests are simulated from the pilot, and each is judged by the report's own decision rule.

    Parameters
    ----------
    target : float
        The required FMR.
    pilot : array_like, Scores or TailSample, optional
        Non-mated pilot scores. A `Scores` supplies its subjects, direction and mated scores too.
        Without a pilot, only the rules of 3 and 30 are applied.
    subjects : (array_like, array_like or None), optional
        Reference and probe subject ids of each non-mated score. Without them, scores are assumed
        independent.
    target_fnmr : float, optional
        The required FNMR.
    mated : array_like or MatedSample, optional
        Mated pilot scores.
    mated_subjects : array_like, optional
        The subject id of each mated score.
    samples : sequence of int, optional
        Numbers of samples per subject to plan for, besides the pilot's own protocol. By default
        2 and 5, if the pilot has subjects with more than one mated score.
    confidence : float
        Two-sided confidence level.
    runs : int
        Number of tests that are simulated at a recommended size.
    seed : int
        Seed of the random number generator.
    direction : {"similarity", "distance"}, optional
        Whether higher or lower scores match. Arrays are similarities by default.

    Returns
    -------
    SampleSizePlan
        `extrapolation` is the recommended size, and `outcome` says why there may be none.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> evtlib.plan_test_size(1e-6).rule_of_thirty.comparisons
    30000000
    >>> pilot = np.random.default_rng(1).normal(size=5000)
    >>> plan = evtlib.plan_test_size(1e-5, pilot, runs=10)
    >>> plan.outcome, plan.extrapolation.comparisons < plan.rule_of_three.comparisons
    ('planned', True)
    """
    if not _MIN_TARGET <= target < 1:
        raise InputError(f"the target FMR must lie between {_MIN_TARGET} and 1, not {target}")
    if target_fnmr is not None and not 0 < target_fnmr < 1:
        raise InputError(f"the target FNMR must lie between 0 and 1, not {target_fnmr}")
    if runs < 1:
        raise InputError(f"runs must be at least 1, not {runs}")
    if not all(2 <= count <= MAX_SAMPLES for count in samples or ()):
        raise InputError(f"samples must lie between 2 and {MAX_SAMPLES}, not {samples}")
    zero_event_bound = compute_zero_event_bound(confidence)
    plan = SampleSizePlan(
        target=target,
        confidence=confidence,
        rule_of_three=compute_all_pairs_size(zero_event_bound / target),
        rule_of_thirty=compute_all_pairs_size(RULE_OF_THIRTY / target),
        extrapolation=None,
        simulated=[],
        runs=runs,
        power=POWER,
        margin=None,
        design_effect=None,
        refusal=None,
        target_fnmr=target_fnmr,
        fnmr_rule_of_three=math.ceil(zero_event_bound / target_fnmr) if target_fnmr else None,
        outcome="not_simulated",
    )
    if pilot is None:
        return plan
    tail = as_tail(pilot, subjects, direction=direction)
    source = (
        pilot if mated is None and isinstance(pilot, MatedScoreSet) and len(pilot.mated) else mated
    )
    if source is not None and not isinstance(source, MatedSample):
        source = estimate_fnmr(source, mated_subjects, direction=tail.direction).get_sample()
    if target_fnmr and source is None:
        raise InputError(
            f"a target FNMR of {target_fnmr} needs mated scores, and the pilot has none"
        )
    return _add_simulations(plan, tail, source, samples, seed)


@convert_units
def _add_simulations(
    plan: SampleSizePlan,
    tail: TailSample,
    mated: MatedSample | None,
    samples: Sequence[int] | None,
    seed: int,
) -> SampleSizePlan:
    claim = estimate_fmr(tail, confidence=plan.confidence)
    if not claim.accepted:
        return replace(plan, refusal=claim.refusal)
    if samples and tail.probe is None:
        raise InputError("samples needs the pilot's reference and probe subject ids")
    simulator = Simulator(
        NonmatedModel.from_pilot(claim, tail),
        MatedModel.from_pilot(mated) if mated else None,
        plan.target,
        plan.target_fnmr,
        seed,
    )
    unlimited, smallest = simulator.forecast_unlimited_test(), None
    outcome: PlanOutcome
    if unlimited is None or unlimited.chance >= _DECISIVE_CHANCE:
        smallest = simulator.find_smallest_test(None, plan.runs)
        is_too_large = plan.rule_of_thirty.subjects > MAX_SUBJECTS
        outcome = "planned" if smallest else "too_large" if is_too_large else "pilot_too_small"
    else:
        outcome = "pilot_too_small" if unlimited.chance > 1 - _DECISIVE_CHANCE else "unattainable"

    rows, alternatives = [], []
    if smallest:
        pilot_count = simulator.pilot_subjects
        counts = {round(factor * smallest.size.subjects) for factor in _SIZE_FACTORS}
        counts = {count for count in counts if abs(count - pilot_count) > pilot_count / 5}
        counts = (counts | {pilot_count}) - {smallest.size.subjects}
        rows = [smallest] + [
            simulator.simulate_tests(simulator.compute_size(count, None), math.ceil(plan.runs / 5))
            for count in counts
            if count >= MEASURED_COVERAGE.fewest_subjects
        ]
        alternatives = _find_alternatives(simulator, smallest.size, samples, plan.runs)
    dependence = claim.premises.dependence
    return replace(
        plan,
        extrapolation=smallest.size if smallest else None,
        simulated=sorted(rows, key=lambda row: row.size.subjects),
        design_effect=dependence.design_effect if dependence else None,
        outcome=outcome,
        alternatives=alternatives,
        unlimited=unlimited,
        pilot_extrapolated=claim.fit is not None,
    )


def _find_alternatives(
    simulator: Simulator, recommended: Size, samples: Sequence[int] | None, runs: int
) -> list[Simulated]:
    """Return the smallest test for each of `samples` or, if it is None, the useful defaults."""
    has_repeats = simulator.mated is not None and simulator.mated.mean_size > 1
    defaults = _DEFAULT_SAMPLES if has_repeats and simulator.nonmated.side_count == 2 else ()
    alternatives = []
    for count in sorted(set(defaults if samples is None else samples)):
        size = simulator.compute_size(recommended.subjects, count)
        if replace(size, samples=None) == recommended:
            continue  # the pilot's own protocol
        if row := simulator.find_smallest_test(count, runs):
            # More subjects are of no use unless each gives fewer samples.
            is_useful = (
                row.size.subjects < size.subjects or size.comparisons < recommended.comparisons
            )
            alternatives += [row] if is_useful or samples else []
    return alternatives
