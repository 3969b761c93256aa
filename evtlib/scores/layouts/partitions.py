"""Integer and float columns on disk, grouped into partitions that each fit in memory."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Arrays = dict[str, NDArray]  # equally long


class PartitionFile:
    """Writes `pieces`, each with the partition index of its rows. Row order is preserved."""

    def __init__(self, path: Path, count: int, pieces: Iterable[tuple[Arrays, NDArray]]) -> None:
        self.path, self.count = path, count
        writer = None
        with pa.OSFile(str(path), "w") as file:
            for rows, indices in pieces:
                order = np.argsort(indices.astype(np.min_scalar_type(count)), kind="stable")
                batch = pa.record_batch({name: rows[name].take(order) for name in sorted(rows)})
                writer = writer or pa.ipc.new_file(file, batch.schema)
                for start, stop in pairwise([0, *np.bincount(indices, minlength=count).cumsum()]):
                    writer.write_batch(batch[start:stop])
            if writer:
                writer.close()

    def __iter__(self) -> Iterator[Arrays]:
        with pa.OSFile(str(self.path)) as file:
            reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
            for index in range(self.count):
                batches = map(reader.get_batch, range(index, reader.num_record_batches, self.count))
                table = pa.Table.from_batches(batches)
                yield {
                    name: np.require(table[name], requirements="W") for name in table.schema.names
                }
