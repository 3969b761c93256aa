"""The [scores] table of evaluation.toml: where the scores are and how to read them."""

import codecs
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from evtlib.settings.table import SettingsTable

Column = str | Annotated[int, Field(ge=1)] | None
Label = Annotated[str, BeforeValidator(str)]  # so that 1 may be written without quotes


class Columns(SettingsTable):
    """The column that has each role: a name, a position from 1, or "" for none.

    Attributes
    ----------
    score
        The comparison score.
    label
        The ground truth: mated, non-mated or attack.
    ref_subject, probe_subject
        The subject ids.
    ref_sample, probe_sample
        The sample ids.
    channel
        The side of a recording, which is part of the probe's id.
    attack
        The attack type, empty for a bona fide probe.
    return_code
        A code or message; any value but 0 or an empty cell is a failure.
    status
        A status, such as "OK" or "FAILED".
    weight
        The counts of a histogram.
    matcher
        The matcher's name, which must be the same in every row.
    """

    score: Column = None
    label: Column = None
    ref_subject: Column = None
    probe_subject: Column = None
    ref_sample: Column = None
    probe_sample: Column = None
    channel: Column = None
    attack: Column = None
    return_code: Column = None
    status: Column = None
    weight: Column = None
    matcher: Column = None


class ScoreOptions(SettingsTable):
    """Where the scores are and what they mean. None leaves a value to be recognised.

    Attributes
    ----------
    files
        Files, directories or patterns, read as one set.
    key
        The labels of the scores, or of the embeddings.
    mated
        The mated list, where `files` are the non-mated scores.
    probes, probe_labels
        Embeddings to compare with those in `files`, and their labels.
    pairs
        The pairs of embeddings to score, in place of all pairs.
    metric
        The comparison of two embeddings.
    sample_columns
        Columns beside embeddings that describe a sample, although few subjects have two values.
    direction
        Whether the scores are similarities or distances.
    failure_codes
        Scores that stand for a failure.
    subject_pattern
        A regular expression for the subject in a sample's name; "" takes none from the names.
    layout
        The kind of file.
    columns, key_columns
        The roles of the columns of the scores, and of the key.
    ids
        What a matrix's names, or a table's two ids, are.
    all_nonmated
        Whether every comparison is non-mated.
    mated_labels, nonmated_labels, attack_labels
        Further values of the label column.
    trust_labels
        Whether a label that contradicts the subjects is used as it stands.
    success_values
        The values of the status column that do not mark a failure.
    select
        A value for each of some columns. Only rows with these values are read.
    selected_by_score
        False states that a ranked list omits no comparison for its score.
    self_comparisons
        What to do with mated rows at the largest score, in a file without sample ids.
    repeated_pairs
        "keep" counts pairs that recur with other scores as separate comparisons.
    encoding, delimiter, decimal
        The syntax of a text file.
    skip_lines, header
        The number of lines to skip, and whether the next is a header.
    comments
        Whether a line that starts with # is a comment.
    sheet
        The sheet of a workbook.
    """

    PATH_KEYS: ClassVar = ("key", "mated", "probes", "probe_labels", "pairs")

    files: Annotated[list[Path], Field(min_length=1)]
    key: Path | None = None
    mated: Path | None = None
    probes: Path | None = None
    probe_labels: Path | None = None
    pairs: Path | None = None
    metric: Literal["cosine", "euclidean"] | None = None
    sample_columns: list[str] = []
    direction: Literal["similarity", "distance"] | None = None
    failure_codes: list[float] | None = None
    subject_pattern: str | None = None

    layout: Literal["table", "matrix", "histogram", "embeddings"] | None = None
    columns: Columns = Columns()
    key_columns: Columns = Columns()
    ids: Literal["subjects", "samples"] | None = None
    all_nonmated: bool = False
    mated_labels: list[Label] = []
    nonmated_labels: list[Label] = []
    attack_labels: list[Label] = []
    trust_labels: bool = False
    success_values: list[Label] = []
    select: dict[str, Label] = {}
    selected_by_score: Literal[False] | None = None
    self_comparisons: Literal["drop", "keep"] | None = None
    repeated_pairs: Literal["keep"] | None = None

    encoding: str | None = None
    delimiter: Annotated[str, Field(pattern=r"^[\t !$-/:-@^_|~]$")] | None = None
    decimal: Literal[".", ","] | None = None
    skip_lines: Annotated[int, Field(ge=0, le=1000)] | None = None
    header: bool | None = None
    comments: bool | None = None
    sheet: str | None = None

    @property
    def declares_embeddings(self) -> bool:
        return self.layout == "embeddings" or any((self.metric, self.probes, self.pairs))

    @model_validator(mode="before")
    @classmethod
    def _normalize_files(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        if "file" in values and "files" in values:
            raise ValueError("give either file or files")
        values = {"files" if key == "file" else key: value for key, value in values.items()}
        if isinstance(values.get("files"), str | Path):
            values["files"] = [values["files"]]
        return values

    @model_validator(mode="after")
    def _check_label_source(self) -> Self:
        if sum(map(bool, (self.key, self.mated, self.all_nonmated))) > 1:
            raise ValueError("give only one of key, mated and all_nonmated")
        return self

    @field_validator("subject_pattern")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        try:
            groups = re.compile(pattern or "").groups
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        if groups > 1:
            raise ValueError("only the subject may be a group; write the others as (?:...)")
        return pattern

    @field_validator("encoding")
    @classmethod
    def _normalize_encoding(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            "".encode(encoding)
            return codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"unknown encoding {encoding!r}") from None

    def relative_to(self, directory: Path) -> Self:
        """Return the same options, with relative paths resolved against `directory`."""
        paths = {n: directory / p.expanduser() for n in self.PATH_KEYS if (p := getattr(self, n))}
        files = [directory / path.expanduser() for path in self.files]
        return self.model_copy(update={"files": files, **paths})
