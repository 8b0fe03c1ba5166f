"""Rules and hash searches over Spark DataFrames. It needs the extra `spark`, here and on every worker.

Each Python worker loads the rules or the index once, and keeps them from task to task.
"""

import functools
import os
import pickle
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

try:
    import pyarrow as pa
    from pyspark.sql import DataFrame, types
except ImportError as error:
    raise ImportError("tamis.spark needs PySpark and PyArrow: install tamis with the extra [spark]") from error

from tamis import HashIndex, RuleSet, _columns, _tables
from tamis._hashes import WIDTHS, Labels
from tamis._search import Threshold
from tamis._values import Path, wrong_type

__all__ = ["label", "match"]

_LABEL_TYPES = (types.StringType(), types.StringType(), types.ArrayType(types.StringType()), types.LongType())
_HITS = ("match_id", "distance", "distance_squared", "shard")
_HIT_TYPES = (types.StringType(), types.DoubleType(), types.LongType(), types.IntegerType())


def label(
    logs: DataFrame,
    rules: RuleSet,
    *,
    columns: _columns.Columns | None = None,
    prefix: str = "",
    skip_invalid: bool = False,
    per_partition: bool = False,
    threads: int | None = 1,
) -> DataFrame:
    """`RuleSet.label` for a DataFrame: it adds the columns `action`, `rule`, `matched` and `anomaly_score`.

    Args:
        per_partition: Accept stateful rules, and count within each partition in the order of its rows. Partition by
            what the rules count, and sort by time: `logs.repartition("ip").sortWithinPartitions("time")`.
        threads: How many each task uses. Spark already runs a task on each core.
    """
    if not isinstance(rules, RuleSet):
        raise wrong_type("rules", "a tamis.RuleSet", rules)
    if rules.is_stateful and not per_partition:
        raise ValueError(
            "these rules count requests, and each partition would count apart; "
            "partition by what they count, sort by time, and pass per_partition=True"
        )
    schema = _extended(logs, _tables.LABELS, _LABEL_TYPES, prefix)
    _columns.choose(logs.columns, columns, rules._options)  # So that a mistake is raised here, and not in a task.
    pickled, is_stateful = pickle.dumps(rules), rules.is_stateful

    def label_partition(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        loaded = pickle.loads(pickled) if is_stateful else _loaded(pickled)
        for batch in batches:
            yield loaded.label(
                batch, columns=columns, prefix=prefix, skip_invalid=skip_invalid, fresh=False, threads=threads
            )

    return logs.mapInArrow(label_partition, schema)


def match(
    queries: DataFrame,
    index: HashIndex | Path | Sequence[HashIndex | Path],
    *,
    column: str = "hash",
    threshold: Threshold = "default",
    threshold_squared: int | None = None,
    labels: Labels = (),
    exclude_labels: Labels = (),
    all: bool = False,
    prefix: str = "",
    threads: int | None = 1,
) -> DataFrame:
    """Adds each row's nearest entry as the columns `match_id`, `distance`, `distance_squared` and `shard`.

    They are null where nothing matches or the hash is null, and `distance_squared` is null for PDQ. The other
    arguments are those of `HashIndex.nearest`.

    Args:
        index: An index, the path of one, or a list of those, which are searched as one; ties go to the earliest.
            Files must have the same path here and on every worker. An index in memory is sent with the job.
        column: The binary column that holds the hashes.
        all: Give a row for each hit instead, and none for a query with no hit.
    """
    given = [index] if isinstance(index, HashIndex | str | os.PathLike) else list(index)
    shards = [it if isinstance(it, HashIndex) else HashIndex.open(it) for it in given]
    kinds = sorted({shard.kind for shard in shards})
    if len(kinds) != 1:
        raise ValueError(f"index: expected shards of one kind, not of {kinds}")
    if column not in queries.columns:
        raise ValueError(f"the DataFrame has no column {column!r}, expected one of {queries.columns}")
    if not isinstance(found := queries.schema[column].dataType, types.BinaryType):
        raise TypeError(f"column {column!r}: expected binary, not {found.simpleString()}; see unhex and unbase64")
    options: dict[str, Any] = {
        "threshold": threshold,
        "threshold_squared": threshold_squared,
        "labels": labels,
        "exclude_labels": exclude_labels,
        "threads": threads,
    }
    shards[0].any([], **options)  # So that a mistake is raised here, and not in a task.
    schema = _extended(queries, _HITS, _HIT_TYPES, prefix)
    pickled, names = pickle.dumps(shards), schema.names

    def match_partition(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        loaded = _loaded(pickled)
        for shard in loaded:
            shard.reload()
        for batch in batches:
            yield pa.RecordBatch.from_arrays(_matched(batch, column, loaded, options, all), names)

    return queries.mapInArrow(match_partition, schema)


def __dir__() -> list[str]:
    return __all__


@functools.lru_cache(maxsize=4)
def _loaded(pickled: bytes) -> Any:
    return pickle.loads(pickled)


def _extended(frame: DataFrame, names: Sequence[str], kinds: Sequence[types.DataType], prefix: str) -> types.StructType:
    added = map(types.StructField, _tables.new_names(frame.columns, names, prefix), kinds)
    return types.StructType([*frame.schema.fields, *added])


def _hashes(column: pa.Array, name: str, kind: str) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
    """The rows that are not null, and their hashes."""
    width, rows = WIDTHS[kind], np.flatnonzero(column.is_valid())
    try:
        present = column.drop_null().cast(pa.binary(width))
    except pa.ArrowInvalid:
        raise ValueError(f"column {name!r}: expected {kind} hashes of {width} bytes each") from None
    data = np.frombuffer(present.buffers()[1] or b"", np.uint8)
    return rows, data[present.offset * width :][: len(rows) * width].reshape(-1, width)


def _matched(
    batch: pa.RecordBatch,
    column: str,
    shards: Sequence[HashIndex],
    options: dict[str, Any],
    every_hit: bool,
) -> list[pa.Array]:
    present, hashes = _hashes(batch.column(column), column, shards[0].kind)
    parts = []
    for number, shard in enumerate(shards):
        if every_hit:
            found, positions, measures = shard.all(hashes, **options)
        else:
            positions, measures = shard.nearest(hashes, **options)
            found = np.flatnonzero(positions >= 0)
            positions, measures = positions[found], measures[found]
        parts.append((present[found], measures, shard.ids(positions), np.full(len(found), number, np.int32)))
    rows, measures, ids, numbers = map(np.concatenate, zip(*parts, strict=True))

    # The sort is stable, which leaves ties in the order of the shards and of their entries.
    order = np.lexsort((measures, rows))
    if every_hit:
        batch, chosen = batch.take(rows[order]), pa.array(order)
    else:
        matched, first = np.unique(rows[order], return_index=True)
        best = np.full(batch.num_rows, -1)
        best[matched] = order[first]
        chosen = pa.array(best, mask=best < 0)
    is_pdq = shards[0].kind == "pdq"
    distances = pa.array(measures.astype(np.float64) if is_pdq else np.sqrt(measures))
    squared = pa.nulls(len(measures), pa.int64()) if is_pdq else pa.array(measures)
    hits = pa.array(ids, pa.string()), distances, squared, pa.array(numbers)
    return [*batch.columns, *(it.take(chosen) for it in hits)]
