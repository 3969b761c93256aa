"""The second phase on a Dask cluster: a task for each part, merged in a tree."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING

from evtlib.core.errors import InputError
from evtlib.scores.cleaning.log import CleaningLog
from evtlib.scores.cleaning.rules import CleaningRules
from evtlib.scores.encoding import Encoder
from evtlib.scores.layouts.batches import Part
from evtlib.scores.stream import ScoreStream, number_rows
from evtlib.scores.summary.accumulator import SummaryAccumulator
from evtlib.scores.summary.plan import SummaryPlan

if TYPE_CHECKING:
    from distributed import Client

_MERGE_FAN_IN = 4


@dataclass(frozen=True)
class PassSpec:
    """All that a worker needs besides its part."""

    plan: SummaryPlan
    rules: CleaningRules
    checks: dict[str, bool]  # arguments of CleaningLog

    def create_accumulator(self, encoder: Encoder | None = None) -> SummaryAccumulator:
        log = CleaningLog(encoder or Encoder(self.plan.grouping.persons), **self.checks)
        return SummaryAccumulator(self.plan, self.rules, log)


@contextmanager
def connect_client(scheduler: str | None) -> Iterator["Client | None"]:
    """`scheduler` is a Dask scheduler's address, "local" for a cluster on this machine, or None."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a scheduler needs Dask: pip install "dask[distributed]"') from None
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    try:
        client = Client(**local) if scheduler == "local" else Client(scheduler)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        yield client


def accumulate_on_cluster(
    client: "Client", stream: ScoreStream, spec: PassSpec
) -> SummaryAccumulator:
    """Dask runs a task again if its worker dies."""
    from distributed import as_completed

    parts = stream.source.parts
    names = stream.source.part_names or [""] * len(parts)
    starts = accumulate(stream.part_row_counts, initial=0)  # known if any rule needs them
    shared_spec = client.submit(_return_argument, spec, pure=False)  # sent once, not with each task
    tasks = [
        client.submit(accumulate_part, part, name, start, shared_spec, pure=False)
        for part, name, start in zip(parts, names, starts, strict=False)
    ]
    counts = [client.submit(_count_rows, task) for task in tasks]
    while len(tasks) > 1:  # merge neighbours, so that positions follow the file order
        groups = [tasks[n : n + _MERGE_FAN_IN] for n in range(0, len(tasks), _MERGE_FAN_IN)]
        tasks = [client.submit(merge_accumulators, shared_spec, *group) for group in groups]
    with stream.show_progress() as advance:
        for count in as_completed(counts):
            advance(count.result())
    return tasks[0].result()


def accumulate_part(part: Part, file_name: str, start: int, spec: PassSpec) -> SummaryAccumulator:
    """Accumulate one part, whose first row has the index `start`."""
    accumulator, columns = spec.create_accumulator(), spec.plan.grouping.columns
    if spec.plan.score_range:
        accumulator.add_embedding_parts([part])
        return accumulator
    encode = accumulator.encoder.encode_batch
    batches = ((file_name, encode(b, columns)) for b in part.iter_batches(columns) if len(b))
    accumulator.add_batches(number_rows(batches, start) if spec.rules.dropped_rows else batches)
    return accumulator


def merge_accumulators(spec: PassSpec, *accumulators: SummaryAccumulator) -> SummaryAccumulator:
    """Merge into a new accumulator, since Dask may need the inputs again."""
    merged = spec.create_accumulator()
    for accumulator in accumulators:
        merged.merge(accumulator)
    return merged


def _count_rows(accumulator: SummaryAccumulator) -> int:
    return accumulator.selector.totals.total() + accumulator.log.row_counts.total()


def _return_argument(spec: PassSpec) -> PassSpec:
    return spec
