"""A whole score set in memory, for work in Python."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import ValidationError

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Ints
from evtlib.core.units import Direction
from evtlib.scores.cleaning.log import CleaningLog
from evtlib.scores.cleaning.profile import profile_scores
from evtlib.scores.cleaning.rules import clean_batch
from evtlib.scores.embeddings.source import build_embedding_source
from evtlib.scores.encoding import Encoder
from evtlib.scores.layouts import open_objects, open_source, options_for
from evtlib.scores.layouts.batches import EXTRA_PREFIX, Source
from evtlib.scores.reading import build_reading, hash_in_background
from evtlib.scores.rows import IDS, SUBJECTS, Mask, Rows, concatenate_rows
from evtlib.scores.stream import ScoreStream
from evtlib.scores.summary.model import Reading
from evtlib.settings.scores import ScoreOptions

if TYPE_CHECKING:
    import pandas as pd

MAX_ROW_COUNT = 300_000_000


@dataclass(frozen=True, eq=False)
class Scores:
    """The usable comparisons, in file order and in the file's units.

    Attributes
    ----------
    reading
        What was read, how it was interpreted, and which rows were set aside.

    Examples
    --------
    >>> scores = read_scores([0.1, 0.3, 0.2], mated=[0.8, 0.9])
    >>> scores.nonmated, scores.reading.mated
    (array([0.1, 0.3, 0.2]), 2)
    """

    reading: Reading
    _rows: Rows = field(repr=False)
    _encoder: Encoder = field(repr=False)

    @property
    def direction(self) -> Direction:
        """Whether the scores are similarities or distances."""
        return self.reading.direction

    @cached_property
    def score(self) -> Floats:
        """The scores of both classes."""
        return self._rows["score"].astype(float, copy=False)

    @property
    def is_mated(self) -> Mask:
        """The class of each element of `score`."""
        return self._rows["mated"]

    @property
    def row_numbers(self) -> Ints:
        """The index of each element of `score` among all rows read, dropped ones included."""
        return self._rows["row"]

    @cached_property
    def mated(self) -> Floats:
        """The mated scores."""
        return self._rows["score"][self.is_mated].astype(float, copy=False)

    @cached_property
    def nonmated(self) -> Floats:
        """The non-mated scores."""
        return self._rows["score"][~self.is_mated].astype(float, copy=False)

    def oriented(self, mated: bool = False) -> Floats:
        """Return one class's scores with distances negated, so that higher is more similar."""
        return (self.mated if mated else self.nonmated) * self.reading.sign + 0.0

    @property
    def subjects(self) -> tuple[NDArray, NDArray | None] | None:
        """The non-mated scores' subjects, of both sides or one, as `estimate_fmr` takes them."""
        ref, probe = (self.column(side) if side in self._rows else None for side in SUBJECTS)
        return None if ref is None else (ref, probe)

    @property
    def columns(self) -> list[str]:
        """The names of the id columns and of the other columns."""
        return [name for name in IDS if name in self._rows] + self.reading.other_columns

    def column(self, name: str, mated: bool = False) -> NDArray[np.object_]:
        """Return an id or any other column as text, aligned with `nonmated` or `mated`."""
        codes, texts = self.get_codes(name)
        return np.array(texts.to_pylist(), object)[codes[self.is_mated == mated]]

    def get_codes(self, name: str) -> tuple[NDArray, pa.Array]:
        """Return a column as codes aligned with `score`, and the text of each code.

        Both sides share their codes. Samples of different subjects may share a text.
        """
        if name not in self.columns:
            raise InputError(f"no column {name!r}. There are: {', '.join(self.columns) or 'none'}.")
        column = name if name in IDS and name in self._rows else EXTRA_PREFIX + name
        return self._rows[column], self._encoder.get_vocabulary(column).texts

    def to_frame(self) -> "pd.DataFrame":
        """Return both classes: `score`, `mated`, and the ids and other columns as categories."""
        import pandas as pd

        frame = pd.DataFrame({"score": self.score, "mated": self.is_mated})
        for name in self.columns:
            codes, texts = self.get_codes(name)
            distinct = texts.dictionary_encode()
            values = pd.Categorical.from_codes(
                distinct.indices.to_numpy()[codes], distinct.dictionary.to_pylist()
            )
            frame.insert(frame.shape[1], name, values.remove_unused_categories(), True)
        return frame

    def _repr_html_(self) -> str:
        return self.reading._repr_html_()


def read_scores(
    scores: Any, second: Any = None, *, max_row_count: int = MAX_ROW_COUNT, **settings: Any
) -> Scores:
    """Read and clean a score set, or score all pairs of a set of embeddings.

    Parameters
    ----------
    scores
        A file, directory or pattern, a list of them, an array or a DataFrame.
    second
        The key, the other class's list, or the labels of embeddings.
    max_row_count
        A larger set is refused, as soon as that is known.
    **settings
        Keys of [scores] in evaluation.toml, such as `direction` or `metric`.

    Returns
    -------
    Scores
        The usable comparisons.

    Raises
    ------
    InputError
        If the input is invalid or its meaning is ambiguous. The message names the setting.

    Examples
    --------
    >>> embeddings = [[0.0, 1.0], [0.0, 2.0], [3.0, 5.0], [3.0, 6.0]]
    >>> scores = read_scores(embeddings, ["a", "a", "b", "b"], metric="euclidean")
    >>> scores.mated, len(scores.nonmated)
    (array([1., 1.]), 4)
    """
    try:
        source, options = _open_input(scores, second, settings)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"])) or "settings"
        raise InputError(f"read_scores: {key}: {problem['msg']}") from None
    is_too_large = (source.expected_row_count or 0) > 1.5 * max_row_count  # may be an estimate
    with hash_in_background(source.files) as get_files:
        stream = ScoreStream(source, 0 if is_too_large else max_row_count, source.other_columns)
        if not stream.in_memory:
            raise InputError(
                f"{source.name}: about {max(stream.head_count, source.expected_row_count or 0):,} "
                f"comparisons, and the limit for holding them in memory is {max_row_count:,}. "
                "`evtlib run` and evtlib.scores.summarise.summarise take any number."
            )
        rules, log = profile_scores(stream, options), CleaningLog(stream.encoder)
        pieces = [clean_batch(rows, rules, log) for _, rows in stream.iter_rows(numbered=True)]
        rows = concatenate_rows(pieces or [{"score": np.empty(0), "mated": np.empty(0, bool)}])
        log.ids.add_rows(rows, "used")
        mated_count = int(np.count_nonzero(rows["mated"]))
        totals = Counter({True: mated_count, False: len(rows["mated"]) - mated_count})
        reading = build_reading(source, get_files(), rules, log, totals, ["used"])
    return Scores(reading, rows, stream.encoder)


def _open_input(scores: Any, second: Any, settings: dict[str, Any]) -> tuple[Source, ScoreOptions]:
    if isinstance(scores, ScoreOptions):
        options = scores
    elif isinstance(scores, str | PathLike):
        if not isinstance(second, str | PathLike | None):
            raise InputError("read_scores: beside a file, the second input must be a file too.")
        options = options_for(Path(scores), None if second is None else Path(second), **settings)
    elif isinstance(scores, list | tuple) and scores and isinstance(scores[0], str | PathLike):
        key = {} if second is None else {"key": second}
        options = ScoreOptions(files=list(scores), **key, **settings)
    else:
        keys = {name: value for name, value in settings.items() if name not in ("mated", "key")}
        options = ScoreOptions(files=[Path("scores")], **keys)
        if options.declares_embeddings:
            return build_embedding_source(scores, second, options), options
        return open_objects(scores, second, **settings), options
    return open_source(options), options
