"""The test for a score that the matcher behind the training scores cannot have given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

MAX_RELATIVE_EXCESS = 0.25  # of the range's width


def is_far_outside(scores: ArrayLike, score_range: tuple[float, float]) -> Any:
    """Return whether each score lies beyond `score_range` by over a quarter of its width."""
    low, high = score_range
    margin, values = MAX_RELATIVE_EXCESS * (high - low), np.asarray(scores)
    return (values < low - margin) | (values > high + margin)
