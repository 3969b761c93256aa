"""The exact search for repeated pairs, in DuckDB, which spills to a temporary directory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtlib.core.errors import RunError
from evtlib.scores.cleaning.checksums import compute_antisymmetric_hash, get_pair_hashes
from evtlib.scores.cleaning.matchers import build_repeated_pairs_error
from evtlib.scores.encoding import GOLDEN_GAMMA, Encoder, hash_splitmix64
from evtlib.scores.layouts.batches import EXTRA_PREFIX
from evtlib.scores.rows import Rows, count_distinct, get_float_bits, get_row_count

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MEMORY_LIMIT = "600MB"
_MAX_RESCORED_FRACTION = 0.05  # of a class: more indicates a second matcher
_MIN_SYMMETRIC_FRACTION = 0.9  # of the pairs that are present in both orders
_MIN_EVIDENCE_COUNT = 10  # repeats that rule out chance ties, without sample ids

# `step` is the difference from the previous score of the same ordered pair.
_CREATE_REPEATED = """
CREATE TABLE repeated AS
SELECT *, score - lag(score) OVER (
    PARTITION BY pair, swapped, mated ORDER BY score, tie_breaker, row) AS step
FROM scores SEMI JOIN (SELECT pair FROM scores GROUP BY pair HAVING count(*) > 1) USING (pair)
"""
_COUNT_REPEATS = """
SELECT count(*) FILTER (step <= $tolerance), count(*) FILTER (step > $tolerance)
FROM repeated WHERE mated = $mated
"""
_CREATE_MIRRORED = """
CREATE TABLE mirrored AS
SELECT arg_max(row, swapped) AS row, max(score) - min(score) <= $tolerance AS is_equal
FROM repeated ANTI JOIN duplicate USING (row)
GROUP BY pair HAVING count(*) = 2 AND min(swapped) <> max(swapped)
"""


def build_pair_table(rows: Rows, encoder: Encoder) -> pa.Table:
    """Return the search's columns. `pair` is equal for both orders, which `swapped` separates."""
    ref, probe = get_pair_hashes(rows, encoder)
    # Of two copies that differ in another column, the same one is kept in any row order.
    tie_breaker = np.zeros(get_row_count(rows), np.uint64)
    for name in rows:
        if name.startswith(EXTRA_PREFIX):
            tie_breaker = tie_breaker * GOLDEN_GAMMA + encoder.get_hashes(rows, name)
    columns = {name: rows[name] for name in ("row", "mated")}
    columns |= {"pair": ref + probe, "swapped": compute_antisymmetric_hash(ref, probe) < 0}
    return pa.table(columns | {"score": rows["score"].astype(float), "tie_breaker": tie_breaker})


def may_have_repeats(table: pa.Table, tolerance: float) -> bool:
    """Rule out repeats by sorting in memory, which spares most small sets the database."""
    pairs, swapped, scores = (table[name].to_numpy() for name in ("pair", "swapped", "score"))
    repeat_count = len(pairs) - count_distinct(pairs)
    if not repeat_count or count_distinct(pairs + swapped) < len(pairs):
        return repeat_count > 0
    with np.errstate(all="ignore"):  # scores within `tolerance` nearly always round alike
        rounded = np.rint(scores / (100 * tolerance)) + 0.0
    equal_count = len(pairs) - count_distinct(pairs + hash_splitmix64(get_float_bits(rounded)))
    return equal_count > repeat_count / 2


def iter_repeated_rows(
    tables: Iterable[pa.Table], tolerance: float, by_sample: bool, allow_rescored: bool, name: str
) -> Iterator[tuple[str, NDArray]]:
    """Yield batches of row indices to drop, with the reason "duplicate" or "mirrored".

    Unless `by_sample`, a pair stands for many comparisons, whose scores may tie by chance.
    """
    with _open_database(tables) as database:
        database.execute(_CREATE_REPEATED)
        database.execute("CREATE TABLE duplicate (row BIGINT)")
        for mated in (False, True):
            values = {"mated": mated, "tolerance": tolerance if by_sample else 0.0}
            copies, rescored = _fetch_row(database, _COUNT_REPEATS, values)
            if not copies + rescored:
                continue
            query = "SELECT count(*) FROM scores WHERE mated = ?"
            (total,) = _fetch_row(database, query, [mated])
            if by_sample:
                is_rescored = rescored > _MAX_RESCORED_FRACTION * total
                if is_rescored and not allow_rescored:
                    cause = f"{rescored:,} rows repeat a pair of samples with a different score"
                    raise build_repeated_pairs_error(name, cause)
                are_duplicates = not is_rescored or rescored <= copies
            else:
                query = "SELECT count(DISTINCT score) FROM scores WHERE mated = ?"
                are_duplicates = not rescored and (
                    copies >= _MIN_EVIDENCE_COUNT
                    or _fetch_row(database, query, [mated])[0] + copies == total
                )
            if are_duplicates:
                query = "SELECT row FROM repeated WHERE mated = $mated AND step <= $tolerance"
                database.execute(f"INSERT INTO duplicate {query}", values)
        database.execute(_CREATE_MIRRORED, {"tolerance": tolerance})
        equal, total = _fetch_row(
            database, "SELECT count(*) FILTER (is_equal), count(*) FROM mirrored"
        )
        queries = {"duplicate": "SELECT row FROM duplicate"}
        minimum = max(_MIN_SYMMETRIC_FRACTION * total, 1 if by_sample else _MIN_EVIDENCE_COUNT)
        if equal >= minimum and tolerance > 0:
            queries["mirrored"] = "SELECT row FROM mirrored WHERE is_equal"
        for reason, query in queries.items():
            for batch in database.sql(query).to_arrow_reader():
                yield reason, batch["row"].to_numpy()


@contextmanager
def _open_database(tables: Iterable[pa.Table]) -> Iterator["DuckDBPyConnection"]:
    import duckdb

    with TemporaryDirectory(prefix="evtlib-") as directory:
        config: dict[str, Any] = {
            "memory_limit": _MEMORY_LIMIT,
            "temp_directory": directory,
            "threads": "2",
        }
        try:
            with duckdb.connect(config=config | {"preserve_insertion_order": "false"}) as database:
                database.execute("SET enable_progress_bar = false")
                database.execute(
                    "CREATE TABLE scores (row BIGINT, mated BOOLEAN, pair UBIGINT, "
                    "swapped BOOLEAN, score DOUBLE, tie_breaker UBIGINT)"
                )
                for table in tables:
                    database.from_arrow(table).insert_into("scores")
                yield database
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            message = f"The search for repeated pairs ran out of space; set TMPDIR. {error}"
            raise RunError(message) from None


def _fetch_row(database: "DuckDBPyConnection", query: str, values: object = None) -> tuple:
    return database.execute(query, values).fetchall()[0]
