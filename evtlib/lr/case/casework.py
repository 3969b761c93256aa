"""One case: its training scores and its model, or the validated calibration that it uses."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from evtlib.core.errors import NoFit
from evtlib.core.result import Ints, Result
from evtlib.core.units import Direction, Score, ScoreRange, convert_units
from evtlib.lr.calibrators.gaussian import fit_population_prior
from evtlib.lr.calibrators.table import CALIBRATORS
from evtlib.lr.case.anchoring import Anchor, Scheme, find_anchor
from evtlib.lr.cross_validation import FOLD_COUNT
from evtlib.lr.model import LrModel, fit_lr
from evtlib.lr.performance import Performance
from evtlib.lr.trials import MIN_SUBJECT_COUNT, SAMPLE_COLUMNS, SUBJECT_COLUMNS, ClassTrials, Trials
from evtlib.lr.verbal import Proposition, Scale, Strength
from evtlib.lr.weighted_sample import WeightedSample, stack_moments

PROXY_SUSPECT_COUNT = 20  # other subjects that are taken as the suspect in validation


@dataclass(frozen=True)
class Casework:
    """The data and the procedure of a case. `trials` includes the population's rows.

    `scores` has one score for each questioned sample. `score_range` is that of the score files, and
    `proxies` has the codes of the proxy suspects; by default both are found from `trials`.
    """

    trials: Trials
    anchor: Anchor
    scheme: Scheme
    method: str
    scores: list[Score]
    use_population: bool = True
    score_range: ScoreRange | None = None
    proxies: list[int] | None = None
    scale: Scale = None

    @property
    def direction(self) -> Direction:
        return self.trials.direction

    @cached_property
    def training(self) -> Trials:
        return self.anchor.select_trials(self.trials, self.scheme)

    @cached_property
    def subject_count(self) -> int:
        """The number of people, besides the suspect, in the non-mated training scores."""
        return max(self.training.nonmated.count_subjects() - (self.scheme != "unanchored"), 0)

    @cached_property
    def population(self) -> dict[int, WeightedSample]:
        """The other subjects' mated scores by code, if the method learns a prior from them."""
        has_prior = "population" in CALIBRATORS[self.method].options and self.use_population
        if not has_prior or self.scheme == "unanchored":
            return {}
        others = self.trials.mated.group_by_subject()
        others.pop(self.anchor.subject, None)
        try:
            fit_population_prior(stack_moments(others.values()))
        except NoFit:
            return {}
        return others

    @convert_units
    def fit(self, training: Trials | None = None) -> LrModel:
        """Fit the case's method to `training`, by default to all of its training scores."""
        if training is None and self.subject_count < MIN_SUBJECT_COUNT:
            raise NoFit(f"an LR needs {MIN_SUBJECT_COUNT} other people, found {self.subject_count}")
        mated, nonmated = training or self.training
        if not (len(mated) and len(nonmated)):
            raise NoFit("the scheme leaves no training scores of one class")
        return fit_lr(mated, nonmated, self.method, population=[*self.population.values()] or None)

    def get_other_subjects(self, nonmated: ClassTrials) -> Ints:
        """Return the code of the subject that each anchored row compares with the suspect."""
        return np.sum(nonmated.get_codes(SUBJECT_COLUMNS), axis=0) - self.anchor.subject

    def iter_holdout_fits(
        self, size_limit: "Casework | None" = None
    ) -> Iterator[tuple[LrModel, Trials]]:
        """Yield a model and its held-out rows for each fold of an anchored case in similarities.

        A fold holds out some of the suspect's samples and a quarter of the other subjects. Its
        training scores are cut to the size of the case `size_limit`.
        """
        mated, nonmated = self.training
        samples = np.array(mated.get_codes(SAMPLE_COLUMNS))
        sample_folds = (
            np.unique(samples, return_inverse=True)[1].reshape(samples.shape) % FOLD_COUNT
        )
        questioned_folds = np.where(samples == self.anchor.reference, -1, sample_folds)
        others = np.unique(self.get_other_subjects(nonmated), return_inverse=True)[1]
        for fold in range(FOLD_COUNT):
            questioned = (questioned_folds == fold).any(axis=0)
            held_out = others % FOLD_COUNT == fold
            training = Trials(mated.take(~questioned), nonmated.take(~held_out))
            # A pair of samples in two folds is tested in one of them only.
            test = Trials(mated.take(questioned_folds.max(axis=0) == fold), nonmated.take(held_out))
            with suppress(NoFit):
                yield self.fit(self._cut(training, size_limit) if size_limit else training), test

    def _cut(self, training: Trials, size_limit: "Casework") -> Trials:
        """Drop samples and other subjects at random, down to the size of `size_limit`."""
        rng, (mated, nonmated) = np.random.default_rng(0), training
        samples = np.array(mated.get_codes(SAMPLE_COLUMNS))
        codes, indices = np.unique(samples, return_inverse=True)
        ranks = np.where(codes == self.anchor.reference, -1, rng.permutation(len(codes)))
        mated_rows = np.argsort(ranks[indices.reshape(samples.shape)].max(axis=0), kind="stable")
        others = self.get_other_subjects(nonmated)
        retained = rng.permutation(np.unique(others))[: size_limit.subject_count]
        nonmated_rows = rng.permutation(np.flatnonzero(np.isin(others, retained)))
        return Trials(
            mated.take(np.sort(mated_rows[: len(size_limit.training.mated)])),
            nonmated.take(np.sort(nonmated_rows[: len(size_limit.training.nonmated)])),
        )

    def list_proxy_cases(self) -> list["Casework"]:
        """Return the same procedure with each proxy suspect in place of the suspect."""
        trials = self.anchor.select_trials(self.trials, "unanchored")
        return [
            replace(self, trials=trials, anchor=find_anchor(trials.mated, subject))
            for subject in self.proxies or select_proxy_suspects(self.trials, self.anchor)
        ]


def select_proxy_suspects(trials: Trials, anchor: Anchor) -> list[int]:
    """Return the other subjects whose number of mated scores is nearest the suspect's."""
    counts = np.bincount(trials.mated.get_codes(SUBJECT_COLUMNS)[0], minlength=trials.subject_count)
    others = np.flatnonzero((counts >= 2) & (np.arange(len(counts)) != anchor.subject))
    # Codes may be ordered by score, so ties are broken at random and not by code.
    others = np.random.default_rng(0).permutation(others)
    nearest = np.argsort(np.abs(counts[others] - counts[anchor.subject]), kind="stable")
    return others[nearest[:PROXY_SUSPECT_COUNT]].tolist()


@dataclass(frozen=True)
class CitedValidation(Result):
    """The validation archive whose calibration a case uses.

    Attributes
    ----------
    digest
        The SHA-256 digest of the archive's tag manifest.
    scope
        What the calibration was validated for, in the laboratory's words.
    has_criteria
        Whether the laboratory set criteria, all of which were met.
    condition
        The condition whose model is used; empty if one model serves all.
    method
        The calibrator.
    constant_condition
        The condition that all of the development scores share, such as "sex = f".
    overstated_bands
        The verbal bands whose LRs the validation found overstated.
    """

    digest: str
    scope: str
    has_criteria: bool
    condition: str
    method: str
    constant_condition: str = ""
    overstated_bands: list[tuple[Proposition | None, Strength]] = field(default_factory=list)


@dataclass(frozen=True)
class ValidatedCase(Result):
    """A case that takes its model from a validation archive, and fits nothing."""

    citation: CitedValidation
    model: LrModel
    performance: Performance = field(repr=False)
    score_range: ScoreRange
    subject_count: int | None
    direction: Direction
    scores: list[Score] = field(default_factory=list)
    scale: dict[str, float] | None = None


Case = Casework | ValidatedCase
