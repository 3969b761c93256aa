"""From the accumulator to the Summary, which has codes in place of ids."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from evtlib.scores.codes import Codes
from evtlib.scores.histogram import Bins
from evtlib.scores.layouts.batches import EXTRA_PREFIX
from evtlib.scores.rows import (
    IDS,
    POSITIONS,
    SAMPLES,
    Rows,
    concatenate_rows,
    get_row_count,
    group_indices,
    take_rows,
)
from evtlib.scores.summary.accumulator import SummaryAccumulator
from evtlib.scores.summary.attributes import choose_spellings
from evtlib.scores.summary.body import sample_body, thin_histogram, truncate_bins
from evtlib.scores.summary.grouping import Cell
from evtlib.scores.summary.model import ACROSS, ClassSummary, Factor, Group, Reading, Summary
from evtlib.scores.summary.plan import Selection
from evtlib.scores.summary.pseudonyms import pseudonymise_rows
from evtlib.scores.titles import sort_naturally

Levels = tuple[str, ...]


def finalise_summary(accumulator: SummaryAccumulator, reading: Reading) -> tuple[Summary, Codes]:
    accumulator.cells.exclusions.check_matches()
    grouping, builder = accumulator.plan.grouping, _SummaryBuilder(accumulator)
    factors = [builder.build_factor(crossing) for crossing in grouping.crossings]
    summary = Summary(
        reading,
        builder.build_group(),
        builder.build_group(with_excluded=True) if grouping.exclusions else None,
        builder.build_strata(),
        builder.labels.visits,
        list(grouping.strata),
        builder.labels.condition_columns,
        {", ".join(factor.columns): factor for factor in factors},
    )
    subjects, samples = builder.orders.values()
    shown = [builder.rows.get(side, samples[:0]) for side in SAMPLES]
    if named_codes := accumulator.cells.exclusions.named_codes.get("sample"):
        shown.append(np.flatnonzero(named_codes.map_codes(samples)))
    samples = samples[: max(codes.max(initial=-1) for codes in shown) + 1]
    vocabularies = accumulator.encoder.vocabularies
    ids = vocabularies["subject"].texts.take(subjects), vocabularies["sample"].texts.take(samples)
    return summary, Codes(*(texts.to_pylist() for texts in (*ids, vocabularies["instance"].texts)))


class _CellLabels:
    """The labels of groups, visits and conditions, in an order independent of the rows'."""

    def __init__(self, accumulator: SummaryAccumulator) -> None:
        grouping, cells = accumulator.plan.grouping, list(accumulator.cells.numbers)
        vocabularies = accumulator.encoder.vocabularies
        texts: dict[str, Iterable[str]] = {
            name: vocabularies[EXTRA_PREFIX + title].texts.to_pylist()
            for name, title in grouping.titles.items()
        }
        texts |= {name: values.values() for name, values in grouping.attributes.items()}
        self._spellings = {name: choose_spellings(values) for name, values in texts.items()}
        self.codes: dict[str, list[int]] = {}  # by column, for each cell
        self.visits: list[str] = []
        if grouping.visit:
            visits = [self.format_values([grouping.visit], (cell.visit,)) for cell in cells]
            self.visits = sort_naturally(set(visits))
            self.codes["visit"] = [self.visits.index(visit) for visit in visits]
        conditions = sorted({cell.condition for cell in cells})
        shown_indices = [  # an inferred condition needs two values
            index
            for index in range(len(grouping.conditions))
            if not grouping.infers_conditions or len({c[index] for c in conditions}) > 1
        ]
        self.condition_columns = [grouping.conditions[n] for n in shown_indices]
        self.conditions = [
            self.format_values(
                self.condition_columns, tuple(values[n] for n in shown_indices), True
            )
            for values in conditions
            if shown_indices
        ]
        if shown_indices:
            self.codes["condition"] = [conditions.index(cell.condition) for cell in cells]

    def format_values(self, names: Sequence[str], levels: Levels, with_names: bool = False) -> str:
        """Return "f, old", or `with_names` "sex = f, age = old"."""
        return ", ".join(
            f"{name} = " * with_names + (self._spellings[name].get(level, level) or "(blank)")
            for name, level in zip(names, levels, strict=True)
        )


class _SummaryBuilder:
    def __init__(self, accumulator: SummaryAccumulator) -> None:
        self._accumulator, self._plan = accumulator, accumulator.plan
        self._numbers = accumulator.cells.numbers
        self.rows, self.orders = pseudonymise_rows(accumulator)
        self._indices = group_indices(self.rows["cell"], len(self._numbers))
        self.labels = _CellLabels(accumulator)
        self._groups: dict[tuple, Group] = {}

    def build_group(
        self, with_excluded: bool = False, crossing: tuple[int, ...] = (), levels: Levels = ()
    ) -> Group:
        key = with_excluded, crossing, levels
        if key not in self._groups:
            classes = (self._build_class(Selection(mated, *key)) for mated in (True, False))
            self._groups[key] = Group(*classes)
        return self._groups[key]

    def build_strata(self) -> dict[str, Group]:
        crossing = tuple(range(len(self._plan.grouping.strata)))
        levels = self._label_levels(crossing, self._list_levels(crossing) - {()}, with_names=True)
        return {label: self.build_group(False, crossing, levels[label]) for label in levels}

    def build_factor(self, crossing: tuple[int, ...]) -> Factor:
        names = [self._plan.grouping.factors[index] for index in crossing]
        present = self._list_levels(crossing) - {(ACROSS,)}
        if subject_groups := self._accumulator.cells.subject_groups.get(crossing):
            indices = subject_groups.get_groups(self.orders["subject"])
            used = self._accumulator.sum_subject_totals(c for c in self._numbers if not c.excluded)
            present = {subject_groups.levels[n] for n in indices[used[self.orders["subject"]] > 0]}
        levels = self._label_levels(crossing, present)
        groups = {label: self.build_group(False, crossing, levels[label]) for label in levels}
        if not subject_groups:
            return Factor(names, groups)
        order = np.array([subject_groups.levels.index(level) for level in levels.values()])
        new_indices = np.full(len(subject_groups.levels), -1)
        new_indices[order] = range(len(order))
        totals = self._accumulator.pair_totals[crossing][np.ix_(order, order)]
        return Factor(names, groups, new_indices[indices], totals.ravel())

    def _list_levels(self, crossing: tuple[int, ...]) -> set[Levels]:
        return {cell.get_group(crossing) for cell in self._numbers if not cell.excluded}

    def _label_levels(
        self, crossing: tuple[int, ...], levels: set[Levels], with_names: bool = False
    ) -> dict[str, Levels]:
        names = [self._plan.grouping.factors[index] for index in crossing]
        labelled = {
            ACROSS if key == (ACROSS,) else self.labels.format_values(names, key, with_names): key
            for key in levels
        }
        return {label: labelled[label] for label in sort_naturally(labelled)}

    def _build_class(self, selection: Selection) -> ClassSummary:
        accumulator = self._accumulator
        cells = [cell for cell in accumulator.bins if selection.contains_cell(cell)]
        # `self.rows` is oriented, and the bins are not. Each sign puts the tail at the high end.
        row_sign = -1 if selection.mated else 1
        bin_sign = accumulator.selector.get_tail_sign(selection.mated)
        cutoff = accumulator.selector.cutoffs.get(selection, -np.inf)
        tails, pools, bodies = [np.zeros(0, int)], [], []
        for cell in cells:
            indices = self._indices[self._numbers[cell]][::-row_sign]
            size = int(np.searchsorted(self.rows["score"][indices] * row_sign, cutoff, "right"))
            tails.append(indices[size:])
            pools.append(indices[:size])
            bins = accumulator.bins[cell].apply_sign(bin_sign)
            bodies.append(truncate_bins(bins, cutoff, len(indices) - size))
        tail = take_rows(self.rows, np.sort(np.concatenate(tails))[::row_sign])
        thresholds = [bin_sign * threshold for threshold in self._plan.thresholds]
        values, counts, error = thin_histogram(bodies, thresholds, self._plan.limits.bins)
        sample = self._sample_rows(selection, cells, bodies, pools)
        tables = {
            "rows": self._build_rows(selection, tail, sample),
            "body": {"score": values * row_sign + 0.0, "count": counts},
            "subjects": {"count": accumulator.sum_subject_totals(cells)[self.orders["subject"]]},
        }
        totals = [accumulator.selector.totals[cell] for cell in cells]
        visit_totals = None
        if self.labels.visits:
            visit_totals = np.zeros(len(self.labels.visits), np.int64)
            for cell, total in zip(cells, totals, strict=True):
                visit_totals[self.labels.codes["visit"][self._numbers[cell]]] += total
        conditions, tail_size = self.labels.conditions, get_row_count(tail)
        return ClassSummary(
            sum(totals), tail_size, error, visit_totals, conditions, tables.__getitem__
        )

    def _sample_rows(
        self, selection: Selection, cells: list[Cell], bodies: list[Bins], pools: list[NDArray]
    ) -> Rows:
        sign, ids = -1 if selection.mated else 1, [name for name in IDS if name in self.rows]
        pieces = [{name: self.rows[name][:0] for name in ("score", *ids, "cell")}]
        pool_scores = [self.rows["score"][pool] * sign for pool in pools]
        samples = sample_body(bodies, pool_scores, self._plan.get_quota(selection).sample)
        for cell, pool, (scores, nearest) in zip(cells, pools, samples, strict=True):
            codes = {name: self.rows[name][pool[nearest]] for name in ids}
            numbers = np.full(len(scores), self._numbers[cell], np.uint16)
            pieces.append({"score": scores * sign + 0.0, **codes, "cell": numbers})
        rows = concatenate_rows(pieces)
        return take_rows(rows, np.argsort(-sign * rows["score"], kind="stable"))

    def _build_rows(self, selection: Selection, tail: Rows, sample: Rows) -> Rows:
        rows = {name: np.append(tail[name], column) for name, column in sample.items()}
        numbers = rows.pop("cell")
        rows |= {n: np.array(codes, np.int32)[numbers] for n, codes in self.labels.codes.items()}
        if self._plan.positions and not (selection.mated or selection.crossing):
            positions = tail[POSITIONS[selection.with_excluded]]
            rows["position"] = np.append(positions, np.full(get_row_count(sample), -1))
        return rows
