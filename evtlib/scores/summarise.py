"""From a score set of any size to its summary: `profile_scores`, then `accumulate_summary`.

A large set is profiled from its first rows. The pass over all rows is repeated only if it shows
those rules to be wrong, pairs to be repeated, or scores to tie heavily.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from evtlib.scores.cleaning.profile import ScoreStatistics, profile_scores, select_checks
from evtlib.scores.cleaning.rules import CleaningRules
from evtlib.scores.codes import Codes
from evtlib.scores.embeddings.source import EmbeddingSource
from evtlib.scores.layouts import open_source
from evtlib.scores.layouts.batches import Source
from evtlib.scores.reading import build_reading, hash_in_background, redact_file_names
from evtlib.scores.stream import ScoreStream
from evtlib.scores.summary.accumulator import SummaryAccumulator
from evtlib.scores.summary.cells import TooManyConditionValues
from evtlib.scores.summary.distributed import PassSpec, accumulate_on_cluster, connect_client
from evtlib.scores.summary.finalization import finalise_summary
from evtlib.scores.summary.grouping import Cell, Grouping, resolve_grouping
from evtlib.scores.summary.model import Reading, Summary
from evtlib.scores.summary.plan import Limits, SummaryPlan
from evtlib.settings.groups import Exclusion, GroupSettings
from evtlib.settings.scores import ScoreOptions

if TYPE_CHECKING:
    from distributed import Client

_NO_GROUPS, _LIMITS = GroupSettings(), Limits()


def summarise(
    scores: ScoreOptions | Source,
    groups: GroupSettings = _NO_GROUPS,
    exclude: Sequence[Exclusion] = (),
    thresholds: Sequence[float] = (),
    *,
    positions: bool = False,
    scheduler: str | None = None,
    progress: bool = False,
    limits: Limits = _LIMITS,
) -> tuple[Summary, Codes]:
    """Summarise a score set of any size, in memory that does not grow with it.

    Parameters
    ----------
    scores
        The [scores] settings, as from `options_for`, or an opened source.
    groups, exclude
        The [groups] and [[exclude]] settings.
    thresholds
        Scores, in the file's units, at which the counts are exact.
    positions
        Whether to keep each tail score's index in the file.
    scheduler
        A Dask scheduler's address, or "local".
    progress
        Whether to show a progress bar for a large set, if standard error is a terminal.
    limits
        How many rows and bins are kept.

    Returns
    -------
    Summary
        The summary, which contains no id.
    Codes
        The id of each code in it.

    Examples
    --------
    >>> from evtlib.scores.layouts import open_objects
    >>> summary, codes = summarise(open_objects([0.1, 0.3, 0.2]))
    >>> summary.used.nonmated.tail().top
    array([0.3, 0.2, 0.1])
    """
    if scheduler and isinstance(scores, ScoreOptions):
        scores = scores.relative_to(Path.cwd())  # the workers may have another working directory
    source, options = _open_scores(scores)
    grouping = resolve_grouping(groups, exclude, source)
    plan = SummaryPlan(grouping, limits, tuple(sorted(thresholds)), positions)
    accumulator, reading = _read_source(source, options, plan, scheduler, progress)
    result = finalise_summary(accumulator, redact_file_names(reading, accumulator.encoder))
    pa.default_memory_pool().release_unused()
    return result


def audit_reading(
    scores: ScoreOptions | Source, progress: bool = False
) -> tuple[Reading, dict[str, list[str]]]:
    """Return what was read, and by reason a few of the pairs that a join dropped."""
    source, options = _open_scores(scores)
    plan = SummaryPlan(resolve_grouping(GroupSettings(conditions=[]), (), source), _LIMITS)
    accumulator, reading = _read_source(source, options, plan, None, progress)
    return reading, accumulator.log.examples


def accumulate_summary(
    stream: ScoreStream,
    rules: CleaningRules,
    plan: SummaryPlan,
    client: "Client | None" = None,
    check_pairs: bool = False,
) -> SummaryAccumulator:
    """Apply `rules` to every row. `check_pairs` also collects what `profile_scores` needs."""
    spec = PassSpec(plan, rules, select_checks(stream) if check_pairs else {})
    if client:
        return accumulate_on_cluster(client, stream, spec)
    accumulator = spec.create_accumulator(stream.encoder)
    if plan.score_range:
        with stream.show_progress() as advance:
            accumulator.add_embedding_parts(stream.source.parts, advance)
    else:
        accumulator.add_batches(stream.iter_rows(numbered=bool(rules.dropped_rows)))
    return accumulator


def _open_scores(scores: ScoreOptions | Source) -> tuple[Source, ScoreOptions]:
    if isinstance(scores, Source):
        return scores, ScoreOptions(files=[Path(scores.name)])
    return open_source(scores), scores


def _read_source(
    source: Source, options: ScoreOptions, plan: SummaryPlan, scheduler: str | None, progress: bool
) -> tuple[SummaryAccumulator, Reading]:
    with hash_in_background(source.files) as get_files, connect_client(scheduler) as client:
        while True:
            columns, persons = plan.grouping.columns, plan.grouping.persons
            stream = ScoreStream(source, plan.limits.in_memory, columns, persons, progress)
            try:
                rules, accumulator = _run_phases(stream, options, plan, client)
                break
            except TooManyConditionValues as error:
                plan = replace(plan, grouping=_remove_condition(plan.grouping, error.args[0]))
        files = get_files()
    log = accumulator.log
    totals: Counter[bool] = Counter()
    for cell, count in accumulator.selector.totals.items():
        if cell.excluded:
            log.row_counts["excluded", cell.mated] += count
        else:
            totals[cell.mated] += count
    used = [key for key in log.ids.list_keys() if isinstance(key, Cell) and not key.excluded]
    return accumulator, build_reading(source, files, rules, log, totals, used)


def _run_phases(
    stream: ScoreStream, options: ScoreOptions, plan: SummaryPlan, client: "Client | None"
) -> tuple[CleaningRules, SummaryAccumulator]:
    if stream.in_memory:
        rules = profile_scores(stream, options)
        return rules, accumulate_summary(stream, rules, plan)
    plan, source = replace(plan, is_streamed=True), stream.source
    needs_rows = plan.positions or plan.grouping.splits_rows or options.failure_codes
    if isinstance(source, EmbeddingSource) and source.has_distinct_pairs and not needs_rows:
        plan = replace(plan, score_range=source.score_range, dataset_salt=source.salt)
    accumulators: list[SummaryAccumulator] = []

    def run_pass(rules: CleaningRules) -> ScoreStatistics:
        accumulators.clear()  # frees the previous pass's memory
        accumulators.append(accumulate_summary(stream, rules, plan, client, check_pairs=True))
        return accumulators[0].get_statistics()

    rules = profile_scores(stream, options, run_pass)
    if plan.dataset_salt is None and not accumulators[0].is_evenly_sampled():
        plan = replace(plan, dataset_salt=accumulators[0].compute_salt())
    elif not (rules.drop_mirrored or rules.dropped_rows):
        return rules, accumulators[0]
    accumulators.clear()
    return rules, accumulate_summary(stream, rules, plan, client)


def _remove_condition(grouping: Grouping, name: str) -> Grouping:
    conditions = tuple(column for column in grouping.conditions if column != name)
    needed = {*grouping.factors, grouping.visit, *conditions}
    titles = {column: title for column, title in grouping.titles.items() if column in needed}
    return replace(grouping, conditions=conditions, titles=titles)
