from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evtlib import InputError
from evtlib.core.units import Direction, Score, ScoreArray, ScoreRange, ScoresLike, convert_units


@dataclass(frozen=True)
class Ranking:
    most_similar: Score | None
    span: ScoreRange
    ranked: dict[str, ScoreArray]
    count: int
    direction: Direction = "similarity"

    @convert_units
    def is_match(self, threshold: Score, other: "Ranking | None" = None) -> bool:
        return self.most_similar >= threshold


@convert_units
def rank_scores(scores: ScoresLike, *, direction: Direction = "similarity") -> Ranking:
    ranked = np.sort(scores)[::-1]
    return Ranking(ranked[0], (ranked[-1], ranked[0]), {"all": ranked}, len(ranked), direction)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1))
def test_smallest_distance_is_most_similar(distances):
    ranking = rank_scores(distances, direction="distance")
    assert (ranking.most_similar, ranking.count) == (min(distances), len(distances))
    assert ranking.span == (min(distances), max(distances))
    assert ranking.ranked["all"].tolist() == sorted(distances)


def test_result_keeps_direction_for_its_methods():
    ranking = rank_scores([0.0, 3.0], direction="distance")
    assert str(ranking.most_similar) == "0.0"
    assert ranking.is_match(1.0)
    assert not ranking.is_match(-1.0)


def test_mixed_or_unknown_direction_is_refused():
    with pytest.raises(InputError, match="mix similarities and distances"):
        rank_scores([1], direction="distance").is_match(0, rank_scores([1]))
    with pytest.raises(InputError, match="not 'distances'"):
        rank_scores([1], direction="distances")
