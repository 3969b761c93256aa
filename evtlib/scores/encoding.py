"""Record batches to `Rows`: ids become integer codes, each with a process-independent hash."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from evtlib.core.errors import InputError
from evtlib.scores.layouts.batches import EXTRA_PREFIX, MATED
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.rows import IDS, INSTANCES, SAMPLES, SUBJECTS, Mask, Rows, expand_weights

Hashes = NDArray[np.uint64]
Codes32 = NDArray[np.int32]

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
MAX_ID_COUNT = 10_000_000


def hash_splitmix64(values: NDArray) -> Hashes:
    """Apply SplitMix64's output function, a bijection of 64-bit integers."""
    mixed = values.astype(np.uint64) + GOLDEN_GAMMA
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def hash_texts(texts: pa.Array) -> Hashes:
    """Hash each text as the sum of its bytes times a random factor for each byte offset."""
    if not len(texts):
        return np.empty(0, np.uint64)
    texts = texts.cast(pa.large_string())
    offsets = np.frombuffer(texts.buffers()[1], np.int64)[texts.offset :][: len(texts) + 1]
    lengths = np.diff(offsets)
    byte_offsets = np.arange(offsets[0], offsets[-1]) - np.repeat(offsets[:-1], lengths)
    terms = hash_splitmix64(np.arange(lengths.max())).take(byte_offsets)
    terms *= np.frombuffer(texts.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])
    return hash_splitmix64(np.diff(sums[offsets - offsets[0]]) + lengths.astype(np.uint64))


class Vocabulary:
    """Texts in order of first appearance. Codes depend on the row order; `hashes` do not."""

    def __init__(self) -> None:
        self.hashes = np.empty(0, np.uint64)
        self.texts = pa.nulls(0, pa.large_string())
        self._sorted_hashes = np.empty(0, np.uint64)
        self._sorted_codes = np.empty(0, np.int32)

    def __len__(self) -> int:
        return len(self.hashes)

    def mark_nonempty(self) -> Mask:
        return np.from_dlpack(pc.binary_length(self.texts)) > 0

    def pad_array(self, array: NDArray, value: int) -> NDArray:
        """Append `value` for each code assigned since `array` was allocated."""
        missing_count = len(self) - len(array)
        return np.pad(array, (0, missing_count), constant_values=value) if missing_count else array

    def encode_texts(self, texts: pa.Array, hashes: Hashes) -> Codes32:
        """Return the code of each text, adding those whose hash is new."""
        distinct, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        slots = np.searchsorted(self._sorted_hashes, distinct)
        is_new = slots == len(self)
        is_new[~is_new] = self._sorted_hashes[slots[~is_new]] != distinct[~is_new]
        codes = np.empty(len(distinct), np.int32)
        codes[~is_new] = self._sorted_codes[slots[~is_new]]
        if len(added := np.sort(first[is_new])):
            codes[inverse[added]] = len(self) + np.arange(len(added))
            self._sorted_hashes = np.insert(self._sorted_hashes, slots[is_new], distinct[is_new])
            self._sorted_codes = np.insert(self._sorted_codes, slots[is_new], codes[is_new])
            self.hashes = np.concatenate([self.hashes, hashes[added]])
            self.texts = pa.concat_arrays([self.texts, texts.take(added).cast(pa.large_string())])
        if len(self) > MAX_ID_COUNT:
            raise InputError(
                f"the scores have more than {MAX_ID_COUNT:,} different ids, which is the limit. "
                f"If they only number the rows, set {format_settings(columns__probe_sample='')}."
            )
        return codes[inverse]


class CodeMap:
    """A non-negative integer for each code, which `convert` computes from its text on first use."""

    def __init__(self, vocabulary: Vocabulary, convert: Callable[[list[str]], ArrayLike]) -> None:
        self._vocabulary, self._convert = vocabulary, convert
        self._values: Codes32 = np.empty(0, np.int32)

    def map_codes(self, codes: NDArray) -> Codes32:
        self._values = self._vocabulary.pad_array(self._values, -1)
        values = self._values.take(codes)
        if values.min(initial=0) >= 0:
            return values
        new = np.unique(codes[values < 0])
        self._values[new] = self._convert(self._vocabulary.texts.take(new).to_pylist())
        return self._values.take(codes)


def get_id_kind(column: str) -> str:
    """Return the name of a column's vocabulary, which both sides of a comparison share."""
    return column.partition("_")[2] if column in IDS + INSTANCES else column


class Encoder:
    """Encodes batches with one set of vocabularies.

    `get_person` maps the file's subject ids, which then become the instance columns, to persons.
    """

    def __init__(self, get_person: Callable[[str], str] | None = None) -> None:
        self.vocabularies: defaultdict[str, Vocabulary] = defaultdict(Vocabulary)
        self._get_person = get_person
        self._persons = CodeMap(self.vocabularies["instance"], self._encode_persons)
        self._lookups: dict[str, tuple[pa.Array, Codes32 | None]] = {}  # by column

    def encode_batch(self, batch: pa.RecordBatch, columns: Sequence[str] = ()) -> Rows:
        """Return the batch's scores, classes, ids and the extra `columns`."""
        names = batch.schema.names
        rows: Rows = {"score": np.add(np.from_dlpack(batch["score"]), 0)}  # turns -0.0 into 0.0
        rows["mated"] = np.from_dlpack(batch["label"]) == MATED
        numeric = ["weight"] * ("weight" in names) + ["rejection", "label"] * ("rejection" in names)
        rows |= {name: np.from_dlpack(batch[name]) for name in numeric}
        for subject, instance, sample in zip(SUBJECTS, INSTANCES, SAMPLES, strict=True):
            owner = instance if self._get_person else subject
            if subject in names:
                rows[owner] = self._encode_column(owner, batch[subject])
            if instance in rows:
                rows[subject] = self._persons.map_codes(rows[instance])
            if sample in names and owner in rows:
                rows[sample] = self._encode_samples(batch[sample], rows, owner)
            elif sample in names:
                rows[sample] = self._encode_column(sample, batch[sample])
        for name in (EXTRA_PREFIX + column for column in columns):
            rows[name] = self._encode_column(name, batch[name])
        return expand_weights(rows) if any(name in rows for name in IDS) else rows

    def get_vocabulary(self, column: str) -> Vocabulary:
        return self.vocabularies[get_id_kind(column)]

    def get_hashes(self, rows: Rows, column: str) -> Hashes:
        return self.get_vocabulary(column).hashes.take(rows[column])

    def merge(self, other: "Encoder") -> dict[str, Codes32]:
        """Add the texts of `other`, and return the new code of each, by vocabulary."""
        return {
            kind: self.vocabularies[kind].encode_texts(vocabulary.texts, vocabulary.hashes)
            for kind, vocabulary in other.vocabularies.items()
        }

    def _encode_column(self, column: str, values: pa.DictionaryArray) -> Codes32:
        texts = values.dictionary
        if column not in self._lookups or not texts.equals(self._lookups[column][0]):
            codes = self.get_vocabulary(column).encode_texts(texts, hash_texts(texts))
            is_identity = np.array_equal(codes, np.arange(len(codes)))
            self._lookups[column] = texts, None if is_identity else codes
        lookup = self._lookups[column][1]
        indices = np.from_dlpack(values.indices).astype(np.int32, copy=False)
        return indices if lookup is None else lookup.take(indices)

    def _encode_samples(self, samples: pa.DictionaryArray, rows: Rows, owner: str) -> Codes32:
        """Identify a sample by subject and name, since names such as 1, 2, 3 recur."""
        indices, subjects = np.from_dlpack(samples.indices).astype(np.intp), rows[owner]
        owners = np.full(len(samples.dictionary), -1, np.int32)
        owners[indices] = subjects
        if np.array_equal(owners.take(indices), subjects):
            slots = name_indices = np.flatnonzero(owners >= 0)
            owners = owners[slots]
        else:
            pairs, indices = np.unique(indices << 32 | subjects, return_inverse=True)
            slots, name_indices, owners = np.arange(len(pairs)), pairs >> 32, pairs & 0xFFFFFFFF
        texts = samples.dictionary.take(name_indices)
        owner_hashes = self.get_vocabulary(owner).hashes[owners]
        hashes = hash_splitmix64(hash_texts(texts) + owner_hashes * GOLDEN_GAMMA)
        lookup = np.zeros(slots[-1] + 1, np.int32)
        lookup[slots] = self.vocabularies["sample"].encode_texts(texts, hashes)
        return lookup.take(indices)

    def _encode_persons(self, instances: list[str]) -> Codes32:
        assert self._get_person
        persons = pa.array([name and self._get_person(name) for name in instances])
        return self.vocabularies["subject"].encode_texts(persons, hash_texts(persons))
