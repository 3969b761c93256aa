"""The groups of a summary as samples for `evaluate_factors`."""

from evtlib.scores.audit import get_class_samples
from evtlib.scores.summary.model import ACROSS, Summary
from evtlib.tail.evaluation.factors import FactorSamples


def get_factors(summary: Summary) -> list[FactorSamples]:
    """Return the samples of each factor of `summary`, and of the crossed `strata`.

    Parameters
    ----------
    summary : Summary
        For example `stage.summary`.

    Returns
    -------
    list of FactorSamples
        Empty if the settings name no `factors` or `strata` under ``[groups]``.

    Examples
    --------
    >>> import evtlib
    >>> stage = evtlib.open_stage("01_audit")
    Dataset: demo ...
    >>> factors = evtlib.get_factors(stage.summary)
    """

    factors = summary.factors.values()
    between = {tuple(f.columns): f for f in factors if f.pair_totals is not None}
    groups = {
        tuple(f.columns): {f"{f.columns[0]} = {value}": g for value, g in f.groups.items()}
        for f in factors
        if len(f.columns) == 1
    }
    if summary.strata:
        groups[tuple(summary.strata_columns)] = summary.strata
    results = []
    for columns, by_label in groups.items():
        direction = summary.reading.direction
        samples = {label: get_class_samples(group, direction) for label, group in by_label.items()}
        across = {ACROSS: samples.pop(ACROSS)} if ACROSS in samples else None
        results.append(FactorSamples(list(columns), samples, across, between.get(columns)))
    return results
