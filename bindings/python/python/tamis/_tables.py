"""One interface to the tables of pandas, Polars, PyArrow and any other library that exports Arrow."""

import contextlib
import importlib
import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tamis import _cells, _native
from tamis._values import is_instance, wrong_type

Exported: TypeAlias = tuple[_native.ArrowStream, Sequence[Any]]
Chosen: TypeAlias = Mapping[str, Any]

LABELS = ("action", "rule", "matched", "anomaly_score")


def pyarrow() -> Any:
    try:
        return importlib.import_module("pyarrow")
    except ImportError as error:
        raise ImportError("this kind of table needs PyArrow: pip install pyarrow") from error


class Stream:
    """Any table that exports an Arrow stream. It can be read once."""

    def __init__(self, data: Any) -> None:
        self.exported = _native.ArrowStream(data)
        self.names: list[Any] = self.exported.names

    def stream(self, chosen: Chosen) -> Exported:
        """A stream with at least the column chosen for each target, and this table's name for each column of it."""
        return self.exported, self.names


class ArrowTable:
    def __init__(self, data: Any) -> None:
        self.data = data
        self.names: list[Any] = data.schema.names

    def stream(self, chosen: Chosen) -> Exported:
        columns = list(chosen.values())
        return _native.ArrowStream(pyarrow().table(self.data).select(columns)), columns

    def labelled(self, labels: _native.Labels, names: Sequence[str]) -> Any:
        arrow, columns = pyarrow(), pyarrow().table(labels).columns
        if isinstance(self.data, arrow.RecordBatch):
            columns = [column.combine_chunks() for column in columns]
        fields = [*self.data.schema, *(arrow.field(name, it.type) for name, it in zip(names, columns, strict=True))]
        schema = arrow.schema(fields, self.data.schema.metadata)
        return type(self.data).from_arrays([*self.data.columns, *columns], schema=schema)

    def rows(self, mask: NDArray[np.bool_]) -> Any:
        arrow = pyarrow()
        try:
            return self.data.filter(arrow.array(mask))
        except arrow.ArrowNotImplementedError:
            # PyArrow cannot filter views of text, which are what Polars exports, but it can slice them.
            table, runs = arrow.table(self.data), np.flatnonzero(np.diff(mask, prepend=False, append=False))
            kept = arrow.concat_tables([table[:0], *(table[start:end] for start, end in runs.reshape(-1, 2))])
            return type(self.data).from_arrays([it.combine_chunks() for it in kept], schema=self.data.schema)


class PandasTable:
    def __init__(self, data: Any) -> None:
        self.data = data
        self.names: list[Any] = list(data.columns)

    def stream(self, chosen: Chosen) -> Exported:
        # pandas can name a column by a number or a tuple, which Arrow cannot.
        columns = list(chosen.values())
        table = pyarrow().table([self.column(*it) for it in chosen.items()], names=list(map(str, columns)))
        return _native.ArrowStream(table), columns

    def column(self, target: str, name: Hashable) -> Any:
        arrow, column = pyarrow(), self.data[name]
        if column.dtype.kind == "f" and column.isna().all():
            # pandas reads a blank column as floats, whatever it was meant to hold.
            return arrow.nulls(len(column))
        errors = arrow.ArrowException, OverflowError, UnicodeError
        if column.dtype == object:
            column = _cells.in_order(target, column.to_numpy())
        with contextlib.suppress(*errors):
            return arrow.array(column, from_pandas=True)
        try:
            return arrow.array([_cells.uniform(it) for it in column], from_pandas=True)
        except (*errors, RecursionError) as error:
            raise TypeError(f"column {name!r}: expected values of one type that Arrow has: {error}") from error

    def labelled(self, labels: _native.Labels, names: Sequence[str]) -> Any:
        wrap, columns = sys.modules["pandas"].arrays.ArrowExtensionArray, pyarrow().table(labels).columns
        return self.data.assign(**{name: wrap(column) for name, column in zip(names, columns, strict=True)})

    def rows(self, mask: NDArray[np.bool_]) -> Any:
        return self.data.loc[mask]


class PolarsTable:
    def __init__(self, data: Any) -> None:
        self.data = data
        self.names: list[Any] = data.columns

    def stream(self, chosen: Chosen) -> Exported:
        columns = list(chosen.values())
        types = {name: exportable(name, self.data[name].dtype) for name in columns}
        return _native.ArrowStream(self.data[columns].cast(types)), columns

    def labelled(self, labels: _native.Labels, names: Sequence[str]) -> Any:
        return self.data.hstack(sys.modules["polars"].DataFrame(labels).rename(dict(zip(LABELS, names, strict=True))))

    def rows(self, mask: NDArray[np.bool_]) -> Any:
        return self.data.filter(sys.modules["polars"].Series(mask))


def exportable(name: str, dtype: Any) -> Any:
    """The type in which Polars can hand over a column."""
    polars = sys.modules["polars"]
    if isinstance(dtype, polars.List):
        return polars.List(exportable(name, dtype.inner))
    if isinstance(dtype, polars.Array):
        return polars.Array(exportable(name, dtype.inner), dtype.size)
    if isinstance(dtype, polars.Struct):
        return polars.Struct({it.name: exportable(name, it.dtype) for it in dtype.fields})
    if str(dtype) in ("Object", "Int128", "UInt128"):
        # An object would be exported as its address.
        raise TypeError(f"column {name!r} is of type {dtype}, expected a type that Arrow has, such as String")
    # The null type is exported with a buffer that Arrow forbids, so text that is always null stands in.
    return polars.String if dtype == polars.Null else dtype


Table = ArrowTable | PandasTable | PolarsTable


def known_table(data: object) -> Table | None:
    if is_instance(data, "pandas", "DataFrame"):
        return PandasTable(data)
    if is_instance(data, "polars", "DataFrame"):
        return PolarsTable(data)
    if is_instance(data, "polars", "LazyFrame"):
        raise TypeError("expected a DataFrame, not a LazyFrame: call collect() first")
    if is_instance(data, "pyarrow", "Table", "RecordBatch"):
        return ArrowTable(data)
    return None


def is_series(data: object) -> bool:
    return is_instance(data, "pandas", "Series") or is_instance(data, "polars", "Series")


def not_a_series(name: str) -> TypeError:
    return TypeError(f"{name}: expected a table, not a Series; for one column, call to_frame('uri') first")


def is_stream(data: object) -> bool:
    """Whether it exports rows. A Series exports one column."""
    return hasattr(type(data), "__arrow_c_stream__") and not is_series(data)


def in_memory(data: object) -> Table:
    """The table, or for one of no known library, its rows as a PyArrow table."""
    if is_series(data):
        raise not_a_series("table")
    table = known_table(data)
    if table is None and not is_stream(data):
        raise wrong_type("table", "a pandas, Polars, PyArrow or DuckDB table, or any with __arrow_c_stream__", data)
    return table or ArrowTable(pyarrow().table(data))


def new_names(existing: Sequence[object], names: Sequence[str], prefix: str) -> list[str]:
    """The names of columns to add, none of which may hide one that is there."""
    if not isinstance(prefix, str):
        raise wrong_type("prefix", "a string", prefix)
    for name in names:
        if prefix + name in existing:
            raise ValueError(f"the table already has a column {prefix + name!r}; pass a prefix for the new columns")
    return [prefix + name for name in names]
