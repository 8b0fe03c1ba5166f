"""Other libraries' values as built-in ones."""

import ipaddress
import numbers
import os
import sys
from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from datetime import datetime, timezone
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np

Path: TypeAlias = str | os.PathLike[str]


def plain(value: Any) -> object:
    """What `value` stands for in a request, or else `value`. The native module calls it for types it does not know."""
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, np.datetime64):
        return plain(value.astype("datetime64[us]").item())
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=timezone.utc)).timestamp()
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, ipaddress.IPv4Address | ipaddress.IPv6Address):
        return str(value)
    if isinstance(value, str):
        return to_bytes(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, AbstractSet):
        return list(value)
    return value


def as_request(value: Any, row: int | None) -> dict[Any, Any]:
    """The dict for a request of another type, such as a row of pandas. The native module calls it."""
    if not (isinstance(value, Mapping) or is_instance(value, "pandas", "Series")):
        place = "" if row is None else f"row {row}: "
        raise TypeError(f"{place}expected a request as a dict, such as {{'uri': '/'}}, not {type(value).__name__}")
    return dict(value.items())


def is_instance(value: object, module: str, *classes: str) -> bool:
    """`isinstance` for a module's classes. It imports nothing: `value` cannot be from a module that is not loaded."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in classes))


def to_bytes(text: str) -> bytes:
    """Encodes `text` as UTF-8, and restores any bytes that `errors="surrogateescape"` stood in for."""
    return text.encode("utf-8", "surrogateescape")


def wrong_type(name: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{name}: expected {expected}, not {type(value).__name__}")


def count(name: str, value: Any, least: int = 0, most: int = 2**63 - 1) -> int:
    """`value` as an integer within the bounds."""
    if not isinstance(value, numbers.Integral) or isinstance(value, bool):
        raise wrong_type(name, "an integer", value)
    if not least <= int(value) <= most:
        raise ValueError(f"{name}: expected an integer from {least} to {most}, not {value}")
    return int(value)


def thread_count(threads: int | None) -> int | None:
    return None if threads is None else count("threads", threads, 1, 1024)


def path_of(name: str, path: Path) -> str:
    if not isinstance(path, str | os.PathLike):
        raise wrong_type(name, "a path", path)
    return os.fsdecode(path)


def display(path: str) -> str:
    """The path in valid Unicode, for messages."""
    return os.fsencode(path).decode("utf-8", "replace")
