"""The fixed parameters of a pass: what is kept, and for which groups."""

from collections.abc import Iterable
from dataclasses import dataclass

from evtlib.scores.summary.grouping import Cell, Grouping
from evtlib.tail.sample import MAX_MODELLED_SCORES, MAX_TOP_SCORES


@dataclass(frozen=True)
class Quota:
    """A class of up to `whole` rows is kept whole; a larger one as its `tail` and a `sample`."""

    whole: int
    tail: int
    sample: int


@dataclass(frozen=True)
class Limits:
    in_memory: int = 5_000_000  # rows; a larger set is streamed
    overall: Quota = Quota(500_000, MAX_TOP_SCORES, 100_000)
    stratum: Quota = Quota(35_000, MAX_MODELLED_SCORES, 10_000)
    bins: int = 1 << 15  # in the body of a class


@dataclass(frozen=True)
class Selection:
    """One class of one group: the cells whose factors at `crossing` have `levels`."""

    mated: bool
    with_excluded: bool = False
    crossing: tuple[int, ...] = ()
    levels: tuple[str, ...] = ()

    def contains_cell(self, cell: Cell) -> bool:
        return (
            cell.mated == self.mated
            and (self.with_excluded or not cell.excluded)
            and cell.get_group(self.crossing) == self.levels
        )


@dataclass(frozen=True)
class SummaryPlan:
    grouping: Grouping
    limits: Limits
    thresholds: tuple[float, ...] = ()  # in the file's units
    positions: bool = False
    is_streamed: bool = False  # only then are scores binned and rows pruned during the pass
    dataset_salt: int | None = None  # set where scores tie too much to be sampled by value
    score_range: tuple[float, float] | None = None  # set where embeddings come as dense tiles

    def get_quota(self, selection: Selection) -> Quota:
        return self.limits.stratum if selection.crossing else self.limits.overall

    def list_selections(self, cells: Iterable[Cell]) -> list[Selection]:
        used = [cell for cell in cells if not cell.excluded]
        groups: list[tuple] = [(False,), (True,)] if self.grouping.exclusions else [(False,)]
        for crossing in self.grouping.crossings:
            groups += [
                (False, crossing, levels) for levels in {c.get_group(crossing) for c in used}
            ]
        return [Selection(mated, *group) for group in groups for mated in (True, False)]
