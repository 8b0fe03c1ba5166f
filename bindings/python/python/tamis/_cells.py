"""The Python objects in a column of pandas, in shapes that Arrow can hold."""

from collections.abc import Mapping
from typing import Any

from tamis._values import plain


def in_order(target: str, cells: Any) -> Any:
    """The cells, with dicts of headers as pairs. Arrow would make a struct of those, in one order for all rows."""
    reshape = {"headers": pairs, "response.headers": pairs, "response": with_pairs}.get(target)
    if reshape is None or not any(isinstance(it, Mapping) for it in cells):
        return cells
    return [reshape(it) for it in cells]


def pairs(headers: Any) -> Any:
    if not isinstance(headers, Mapping):
        return headers
    return [[name, value] for name, values in headers.items() for value in each(values)]


def each(values: Any) -> Any:
    values = values if isinstance(values, str) else plain(values)
    return values if isinstance(values, list | tuple) else [values]


def with_pairs(response: Any) -> Any:
    return {**response, "headers": pairs(response.get("headers"))} if isinstance(response, Mapping) else response


def uniform(cell: Any) -> Any:
    """The cell in built-in types, with all of its text as bytes."""
    cell = plain(cell)
    if isinstance(cell, dict):
        return {name: uniform(value) for name, value in cell.items()}
    if isinstance(cell, list | tuple):
        return [uniform(it) for it in cell]
    return plain(cell) if isinstance(cell, str) else cell
