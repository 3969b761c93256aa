"""Scores pairs of embeddings in tiles, and yields them as record batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from threading import Lock
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtlib.scores.layouts.batches import EXTRA_PREFIX, build_batch, build_text_column
from evtlib.scores.rows import mark_run_starts
from evtlib.scores.summary.model import ACROSS

Metric = Literal["cosine", "euclidean"]

TILE_SIZE = 512
_PAIRS_PER_BATCH = 1 << 13  # of a list, whose vectors are gathered
_MAX_FLOAT64_DIMENSIONS = 128  # up to here double precision costs less than the summary
_BLAS_LOCK = Lock()  # the thread limit is process-wide


@dataclass(frozen=True)
class CodedColumn:
    """A text for each embedding."""

    codes: NDArray[np.int32]
    texts: pa.Array

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> "CodedColumn":
        encoded = pa.array(texts, pa.string()).dictionary_encode()
        return cls(encoded.indices.to_numpy(), encoded.dictionary)


@dataclass(frozen=True)
class DenseTile:
    """A matrix of non-mated scores that need no cleaning."""

    scores: NDArray[np.float32]
    refs: NDArray  # for each row, an index into `id_batch`
    probes: NDArray  # for each column
    id_batch: pa.RecordBatch


@dataclass(frozen=True)
class Embeddings:
    """The references and then the probes, each in an order that is independent of the file's."""

    metric: Metric
    vectors: NDArray  # from `prepare_vectors`
    subjects: CodedColumn
    samples: CodedColumn
    others: dict[str, CodedColumn]

    def iter_tiles(
        self, refs: range, probes: range, columns: Sequence[str], dense: bool
    ) -> Iterator[pa.RecordBatch | DenseTile]:
        """Yield every pair of rows in which the reference precedes the probe.

        With `dense`, a tile of non-mated pairs with valid scores is not converted to a batch.
        """
        probe_bands = self._split_bands(probes)
        for ref in self._split_bands(refs):
            for probe in (band for band in probe_bands if band[0] >= ref[0]):
                top, left = ref[0], probe[0]
                first, second = self.vectors[top:][: len(ref)], self.vectors[left:][: len(probe)]
                with _BLAS_LOCK, _get_blas_controller().limit(limits=1):
                    products = first @ second.T  # its rounding depends on the thread count
                scores = self._convert_products(products, ref[:, None], probe)
                if left <= ref[-1]:
                    row, column = np.nonzero(ref[:, None] < probe)
                    yield self._build_batch(scores[row, column], top + row, left + column, columns)
                elif dense and self._is_dense(ref, probe):
                    yield DenseTile(scores, ref, probe, self.id_batch)
                else:
                    yield self._build_batch(scores, ref[:, None], probe, columns)

    def iter_listed_pairs(self, pairs: NDArray, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for start in range(0, len(pairs), _PAIRS_PER_BATCH):
            ref, probe = pairs[start : start + _PAIRS_PER_BATCH].T
            first, second = self.vectors[ref], self.vectors[probe]
            scores = self._convert_products((first * second).sum(axis=1), ref, probe)
            yield self._build_batch(scores, ref, probe, columns)

    def compute_score_range(self) -> tuple[float, float] | None:
        """Return bounds on all scores, or None if outliers make them too wide to be useful."""
        norms = np.sqrt(self.squared_norms[np.isfinite(self.squared_norms)], dtype=float)
        if self.metric == "cosine":
            return -1.001, 1.001
        is_useful = len(norms) and 0 < norms.max() <= 8 * np.median(norms)
        return (0.0, 2.002 * norms.max()) if is_useful else None

    @cached_property
    def squared_norms(self) -> NDArray:
        return np.einsum("ij,ij->i", self.vectors, self.vectors)

    @cached_property
    def id_batch(self) -> pa.RecordBatch:
        """A row for each embedding, with its ids on both sides."""
        indices = np.arange(len(self.vectors))
        return self._build_batch(np.zeros(len(indices), np.float32), indices, indices, ())

    def _split_bands(self, rows: range) -> list[NDArray]:
        """Split between subjects where possible, so that few tiles have mated pairs."""
        indices = np.arange(rows.start, rows.stop)
        starts = np.flatnonzero(mark_run_starts(self.subjects.codes[indices]))
        cuts = np.arange(TILE_SIZE, len(indices), TILE_SIZE)
        aligned = starts[np.searchsorted(starts, cuts, "right") - 1]
        return np.split(indices, np.where(cuts - aligned < TILE_SIZE // 2, aligned, cuts))

    def _is_dense(self, ref: NDArray, probe: NDArray) -> bool:
        is_valid = np.isfinite(self.squared_norms[np.append(ref, probe)]).all()
        ref_subjects, probe_subjects = (self.subjects.codes[side].tolist() for side in (ref, probe))
        return bool(is_valid) and set(ref_subjects).isdisjoint(probe_subjects)

    def _convert_products(self, products: NDArray, ref: NDArray, probe: NDArray) -> NDArray:
        if self.metric == "euclidean":
            products *= -2
            products += self.squared_norms[ref]
            products += self.squared_norms[probe]
            np.sqrt(np.maximum(products, 0, out=products), out=products)
        return products.astype(np.float32, copy=False)

    def _build_batch(
        self, scores: NDArray, ref: NDArray, probe: NDArray, columns: Sequence[str]
    ) -> pa.RecordBatch:
        """`ref` and `probe` are row indices that broadcast to the shape of `scores`."""

        def build_column(codes: NDArray, texts: pa.Array) -> pa.DictionaryArray:
            return build_text_column(np.broadcast_to(codes, scores.shape).ravel(), texts)

        is_mated = self.subjects.codes[ref] == self.subjects.codes[probe]
        arrays: dict[str, Any] = {"score": scores.ravel(), "label": is_mated.ravel().view(np.int8)}
        for kind, coded in (("subject", self.subjects), ("sample", self.samples)):
            arrays[f"ref_{kind}"] = build_column(coded.codes[ref], coded.texts)
            arrays[f"probe_{kind}"] = build_column(coded.codes[probe], coded.texts)
        for name in columns:  # a pair has a value only if both its samples have it
            codes, texts = self.others[name].codes + 1, self.others[name].texts
            shared = codes[ref] * (codes[ref] == codes[probe])
            arrays[EXTRA_PREFIX + name] = build_column(shared, pa.array([ACROSS, *texts.tolist()]))
        return build_batch(arrays)


def get_working_type(dimension_count: int) -> type:
    return np.float64 if dimension_count <= _MAX_FLOAT64_DIMENSIONS else np.float32


def mark_valid_vectors(vectors: NDArray) -> NDArray[np.bool_]:
    """A vector of zeros, or with a NaN or an infinity, stands for a sample that failed."""
    return np.isfinite(vectors).all(axis=1) & vectors.any(axis=1)


def prepare_vectors(vectors: NDArray, metric: Metric) -> None:
    """Normalise or centre `vectors` in place. A failed sample's vector becomes NaN.

    Centring keeps distances computed from products accurate for vectors far from the origin.
    """
    is_valid = mark_valid_vectors(vectors)
    vectors[~is_valid] = np.nan
    if metric == "cosine":
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=float))[:, None]
    elif is_valid.any():
        vectors -= vectors.mean(axis=0, dtype=float, where=is_valid[:, None])


@cache
def _get_blas_controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
