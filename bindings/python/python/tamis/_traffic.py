"""Requests from files, iterables and tables."""

import io
import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, Protocol, TypeAlias

from tamis import _columns, _native, _tables
from tamis._errors import TrafficWarning
from tamis._options import Options, or_default
from tamis._values import Path, count, display, thread_count, wrong_type


class ArrowStreamExportable(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Request: TypeAlias = Mapping[str, Any]
Traffic: TypeAlias = Path | IO[bytes] | Iterable[Request] | ArrowStreamExportable


def read_traffic(
    file: Path | IO[bytes],
    *,
    options: Options | None = None,
    skip_invalid: bool = False,
    max_record_bytes: int = _native.MAX_TRAFFIC_RECORD_BYTES,
) -> Iterator[dict[str, Any]]:
    """Reads JSON Lines, HAR, an access log, Logpush or raw HTTP, gzipped or not, in constant memory.

    Each request is a dict shaped like a line of traffic, with the `line` that it starts on. A method, URI or header
    that is not UTF-8 is `bytes`.

    Args:
        file: A path, or a file open in binary mode.
        options: Gives the types of the `fields` that records set.
        skip_invalid: Go on after a bad record, and warn at the end, instead of raising `TrafficError`.
        max_record_bytes: The longest record that is read.
    """
    traffic = of_file(file, or_default(options), count("max_record_bytes", max_record_bytes, 1))
    if traffic is None:
        raise wrong_type("file", "a path, or a file open in binary mode", file)
    traffic.skip_invalid = bool(skip_invalid)
    return requests_of(traffic)


def requests_of(traffic: _native.Traffic) -> Iterator[dict[str, Any]]:
    while read := traffic.read():
        records, error = read
        for line, text in records:
            request = {"line": line, **json.loads(text)}
            yield with_bytes(request) if '{"hex":' in text else request
        if error:
            raise error
    warn_of(traffic, stacklevel=3)


def with_bytes(message: dict[str, Any]) -> dict[str, Any]:
    """Undoes the `{"hex": ...}` by which JSON carries bytes."""

    def decoded(text: Any) -> Any:
        return bytes.fromhex(text["hex"]) if isinstance(text, dict) else text

    for member in message.keys() & {"method", "uri", "version"}:
        message[member] = decoded(message[member])
    for pair in message.get("headers", ()):
        pair[:] = map(decoded, pair)
    if "response" in message:
        with_bytes(message["response"])
    return message


@contextmanager
def opened(
    traffic: Traffic | _tables.Table,
    options: Options,
    columns: _columns.Columns | None,
    skip_invalid: bool,
    threads: int | None,
) -> Iterator[_native.Traffic]:
    """The traffic for one batch call, after which it warns of what was ignored."""
    native = of_table(traffic, options, columns)
    if native is None and columns is not None:
        if _tables.is_series(traffic):
            raise _tables.not_a_series("traffic")
        raise wrong_type("traffic", "a table, since `columns` is given", traffic)
    native = native or of_file(traffic, options) or of_dicts(traffic, options)
    native.skip_invalid, native.threads = bool(skip_invalid), thread_count(threads)
    yield native
    warn_of(native, stacklevel=5)


def warn_of(traffic: _native.Traffic, stacklevel: int) -> None:
    for message in traffic.warnings():
        warnings.warn(message, TrafficWarning, stacklevel=stacklevel)


def of_table(data: object, options: Options, columns: _columns.Columns | None) -> _native.Traffic | None:
    table: _tables.Table | _tables.Stream | None
    table = data if isinstance(data, _tables.Table) else _tables.known_table(data)
    if table is None:
        if not _tables.is_stream(data):
            return None
        table = _tables.Stream(data)
    chosen = _columns.choose(table.names, columns, options)
    stream, names = table.stream(chosen)
    return _native.Traffic.of_table(stream, _columns.lay_out(names, chosen, options), options._compiler)


def of_file(
    file: object, options: Options, max_record_bytes: int = _native.MAX_TRAFFIC_RECORD_BYTES
) -> _native.Traffic | None:
    if isinstance(file, str | os.PathLike):
        os.stat(file)  # For the usual OSError.
        return _native.Traffic.of_path(os.fsdecode(file), max_record_bytes, options._compiler)
    if isinstance(file, io.TextIOBase):
        raise TypeError("expected a file open in binary mode, not in text mode")
    if hasattr(file, "read"):
        name = display(str(getattr(file, "name", "traffic")))
        return _native.Traffic.of_file(name, file, max_record_bytes, options._compiler)
    return None


def of_dicts(dicts: object, options: Options) -> _native.Traffic:
    if isinstance(dicts, Mapping | bytes) or not isinstance(dicts, Iterable):
        raise wrong_type("traffic", "a table, a path, a binary file or an iterable of dicts", dicts)
    if _tables.is_series(dicts) and not isinstance(next(iter(dicts), {}), Mapping):
        raise _tables.not_a_series("traffic")
    return _native.Traffic.of_dicts(iter(dicts), options._compiler)
