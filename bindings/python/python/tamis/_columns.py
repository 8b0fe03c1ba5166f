"""Which column of a table gives which part of a request."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from tamis._options import Options
from tamis._values import wrong_type

Columns: TypeAlias = Mapping[Any, str | None]

MEMBERS = ("time", "ip", "method", "uri", "version", "scheme", "headers", "body", "body_base64", "fields", "response")
RESPONSE = ("response.status", "response.headers", "response.body", "response.body_base64")
HEADER, FIELD = "headers.", "fields."
PATH, QUERY = "http.request.uri.path", "http.request.uri.query"

# A column for one of these fields gives the part of the request that the field comes from, so that SecLang and the
# fields derived from that part see it too.
SOURCES = {
    "ip.src": "ip",
    "http.request.method": "method",
    "http.request.uri": "uri",
    "http.request.version": "version",
    "http.request.body.raw": "body",
    "http.host": "headers.Host",
    "http.user_agent": "headers.User-Agent",
    "http.referer": "headers.Referer",
    "http.cookie": "headers.Cookie",
    "http.x_forwarded_for": "headers.X-Forwarded-For",
}


@dataclass
class Layout:
    """What each column gives, by its position."""

    members: list[tuple[str, int]] = field(default_factory=list)
    fields: list[tuple[str, int]] = field(default_factory=list)
    response: list[tuple[str, int]] = field(default_factory=list)
    headers: list[tuple[str, int]] = field(default_factory=list)
    path: int | None = None
    query: int | None = None


def is_target(name: object, options: Options) -> bool:
    if not isinstance(name, str):
        return False
    is_header = name.startswith(HEADER) and name != HEADER
    is_field = name in options._fields or name.removeprefix(FIELD) in options._fields
    return is_header or is_field or name in MEMBERS + RESPONSE


def choose(names: Sequence[object], columns: Columns | None, options: Options) -> dict[str, object]:
    """Maps each target (a part of a request) to its column: as `columns` says, or else by the column's own name."""
    if not isinstance(columns, Mapping | None):
        raise wrong_type("columns", "a mapping of column names to fields", columns)
    columns = columns or {}
    chosen: dict[str, object] = {}
    for column, target in columns.items():
        if column not in names:
            raise ValueError(f"columns: the table has no column {column!r}, expected one of {list(names)}")
        if target is None:
            continue
        if not is_target(target, options):
            near = difflib.get_close_matches(str(target), [*MEMBERS, *RESPONSE, *options._fields], n=1)
            raise ValueError(
                f"columns: {column!r} is mapped to {target!r}, expected a field, 'headers.NAME' or one of "
                + ", ".join(MEMBERS + RESPONSE)
                + "".join(f"; did you mean {it!r}?" for it in near)
            )
        if chosen.setdefault(target, column) != column:
            raise ValueError(f"columns: both {chosen[target]!r} and {column!r} are mapped to {target!r}, expected one")
    taken = {source_of(target, options) for target in chosen} | ({"uri"} if {PATH, QUERY} <= chosen.keys() else set())
    for name in names:
        if is_target(name, options) and name not in columns and source_of(str(name), options) not in taken:
            chosen[str(name)] = str(name)
    if not chosen:
        raise ValueError(
            f"no column of {list(names)} is part of a request; expected names such as 'uri' or 'ip.src', "
            "or a mapping such as columns={'url': 'uri'}"
        )
    for column in chosen.values():
        if names.count(column) > 1:
            raise ValueError(f"the table has {names.count(column)} columns called {column!r}, expected one")
    return chosen


def source_of(target: str, options: Options) -> str:
    return SOURCES.get(target, target) if options._settings.is_http else target


def lay_out(names: Sequence[object], chosen: Mapping[str, object], options: Options) -> Layout:
    layout = Layout()
    sources = {source_of(target, options) for target in chosen}
    joins_uri = options._settings.is_http and "uri" not in sources
    for target, column in chosen.items():
        at, source = names.index(column), source_of(target, options)
        target = target if source in chosen else source
        if target == PATH and joins_uri:
            layout.path = at
        elif target == QUERY and joins_uri:
            layout.query = at
        elif target in options._fields:
            layout.fields.append((target, at))
        elif target.startswith(FIELD):
            layout.fields.append((target.removeprefix(FIELD), at))
        elif target in RESPONSE:
            layout.response.append((target.removeprefix("response."), at))
        elif target.startswith(HEADER):
            layout.headers.append((target.removeprefix(HEADER), at))
        else:
            layout.members.append((target, at))
    if layout.response and "response" in chosen:
        raise ValueError("columns: expected a column for 'response' or columns for its members, not both")
    return layout
