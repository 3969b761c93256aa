"""Each row's condition, labelled as a summary labels it, for rows that are not summarised."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.read import Scores
from evtlib.scores.summary.attributes import choose_spellings
from evtlib.scores.summary.cells import MAX_INFERRED_VALUES
from evtlib.scores.summary.grouping import CONDITION_NAMES
from evtlib.scores.titles import find_column, normalise_text


def select_condition_columns(scores: Scores, names: Sequence[str] | None) -> dict[str, str]:
    """Return the title of each of `names`; by default, of the columns with the usual names."""
    titles = scores.reading.other_columns
    if names is None:
        usual = [title for title in sorted(titles) if normalise_text(title) in CONDITION_NAMES]
        values = {t: choose_spellings(scores.get_codes(t)[1].to_pylist()) for t in usual}
        names = [title for title in usual if 1 < len(values[title]) <= MAX_INFERRED_VALUES]
    return find_condition_columns(names, titles, scores.reading.files[0].name)


def find_condition_columns(
    names: Sequence[str], titles: Sequence[str], file_name: str
) -> dict[str, str]:
    """Return the title of each condition column, by its name."""
    columns = {name: find_column(name, titles) or "" for name in names}
    if missing := [name for name, title in columns.items() if not title]:
        raise InputError(
            f"{file_name}: the conditions need the column {missing[0]!r}, which is not there. "
            f"The columns to choose from are: {', '.join(titles) or 'none'}."
        )
    return columns


def encode_conditions(columns: Mapping[str, tuple[NDArray, pa.Array]]) -> tuple[NDArray, list[str]]:
    """Return each row's index into the sorted labels, given each column's codes and their texts."""
    codes, labels = np.zeros(1, np.int64), [""]
    for name, (column, dictionary) in columns.items():
        texts = dictionary.to_pylist()
        spellings = choose_spellings(texts)
        terms = [f"{name} = {spellings[normalise_text(text)] or '(blank)'}" for text in texts]
        present, codes = np.unique(codes * len(terms) + column, return_inverse=True)
        labels = [
            f"{labels[code // len(terms)]}, {terms[code % len(terms)]}".removeprefix(", ")
            for code in present.tolist()
        ]
    distinct, indices = np.unique(np.array(labels, object), return_inverse=True)
    return indices[codes], distinct.tolist()
