"""How rules are compiled."""

import ipaddress
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from tamis import _native
from tamis._values import Path, count, display, path_of, plain, wrong_type

File: TypeAlias = tuple[str, bytes]
FieldTypes: TypeAlias = Mapping[str, str | Mapping[str, Any]] | Path
Lists: TypeAlias = Mapping[str, Iterable[Any] | Path] | Path
FailMode: TypeAlias = Literal["refuse", "pass"]

NETWORKS = ipaddress.IPv4Network | ipaddress.IPv6Network


@dataclass
class Settings:
    """Options with their files read, as the native compiler takes them."""

    is_http: bool
    geoip: list[str]
    normalize_urls: bool
    missing_is_false: bool
    body_limit: int | None
    backtracking_steps: int | None
    refuses_invalid_host: bool = True
    refuses_partial_request: bool = True
    refuses_partial_response: bool = False
    limits: list[tuple[str, int]] = field(default_factory=list)
    field_files: list[File] = field(default_factory=list)
    named_list_files: list[File] = field(default_factory=list)
    list_files: list[tuple[str, File]] = field(default_factory=list)
    text_lists: list[tuple[str, list[bytes]]] = field(default_factory=list)

    def add_list(self, name: str, entries: Iterable[Any] | Path) -> None:
        if not (isinstance(name, str) and re.fullmatch(r"(?!\.)[a-z0-9_.]+(?<!\.)", name)):
            raise ValueError(f"list {name!r}: expected a name of lower-case letters, digits, `_` and inner dots")
        if isinstance(entries, str | os.PathLike):
            self.list_files.append((name, read_file(f"list {name!r}", entries)))
            return
        if isinstance(entries, bytes) or not isinstance(entries, Iterable):
            raise wrong_type(f"list {name!r}", "an iterable of entries, or a path", entries)
        values = [list_entry(name, entry) for entry in entries]
        if values and all(isinstance(value, bytes) for value in values):
            self.text_lists.append((name, values))
        elif any(isinstance(value, bytes) for value in values):
            raise TypeError(f"list {name!r}: expected all of its entries to be bytes, or none")
        else:
            self.list_files.append((name, json_file(f"list {name}", values)))


class Options:
    """What rules may name, and how they are compiled.

    Args:
        fields: Fields to add to the standard HTTP ones: names and types such as `"Int"` or `"Array<Bytes>"`, or the
            path of a JSON file of them.
        scheme: The same, in place of the HTTP fields.
        lists: What `$name` stands for: names with their entries or the path of a file of entries, or the path of a
            JSON file of lists by name.
        geoip: MaxMind-format databases, for the `ip.src.` fields and `@geoLookup`.
        normalize_urls: Whether the URI fields are normalised.
        missing_is_false: Whether `ne` is false of a missing value, as in Wireshark.
        body_limit: How many bytes of a body Wireshark-syntax rules inspect; 1 MiB by default.
        backtracking_steps: Lets SecLang patterns that need backtracking load, with this budget.
        limits: Limits to raise or lower, by name, such as `{"regex-size": 20 << 20}`.
        partial_request: Whether a request is refused or passed if its body is over the limit or cannot be inflated.
        partial_response: The same for a response.
        invalid_host: The same for a request whose host is invalid, such as `a.test:x`.
    """

    def __init__(
        self,
        *,
        fields: FieldTypes | None = None,
        scheme: FieldTypes | None = None,
        lists: Lists | None = None,
        geoip: Iterable[Path] | Path = (),
        normalize_urls: bool = True,
        missing_is_false: bool = False,
        body_limit: int | None = None,
        backtracking_steps: int | None = None,
        limits: Mapping[str, int] | None = None,
        partial_request: FailMode = "refuse",
        partial_response: FailMode = "pass",
        invalid_host: FailMode = "refuse",
    ) -> None:
        databases = [geoip] if isinstance(geoip, str | os.PathLike) else geoip
        settings = Settings(
            is_http=scheme is None,
            geoip=[os.path.abspath(path_of("geoip", path)) for path in databases],
            normalize_urls=bool(normalize_urls),
            missing_is_false=bool(missing_is_false),
            body_limit=None if body_limit is None else count("body_limit", body_limit),
            backtracking_steps=None if backtracking_steps is None else count("backtracking_steps", backtracking_steps),
            refuses_invalid_host=refuses("invalid_host", invalid_host),
            refuses_partial_request=refuses("partial_request", partial_request),
            refuses_partial_response=refuses("partial_response", partial_response),
        )
        if limits is not None:
            if not isinstance(limits, Mapping):
                raise wrong_type("limits", "a mapping of names to integers", limits)
            settings.limits = [(str(name), count(f"limit {name!r}", value)) for name, value in limits.items()]
        for name, types in ("scheme", scheme), ("fields", fields):
            if types is not None:
                settings.field_files.append(field_file(name, types))
        if isinstance(lists, Mapping):
            for name, entries in lists.items():
                settings.add_list(name, entries)
        elif lists is not None:
            settings.named_list_files.append(read_file("lists", lists, "a mapping of names to entries, or a path"))
        self._configure(settings)

    @property
    def fields(self) -> dict[str, str]:
        """The type of every field that rules may name."""
        return dict(self._fields)

    def _configure(self, settings: Settings) -> None:
        self._settings = settings
        self._compiler = _native.Compiler(settings)
        self._fields = dict(sorted(self._compiler.fields()))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self._settings)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._configure(Settings(**state))

    def __repr__(self) -> str:
        return f"<tamis.Options with {len(self._fields)} fields>"


def or_default(options: Options | None) -> Options:
    if not isinstance(options, Options | None):
        raise wrong_type("options", "tamis.Options", options)
    return options or DEFAULT


def refuses(name: str, mode: FailMode) -> bool:
    if mode not in ("refuse", "pass"):
        raise ValueError(f'{name}: expected "refuse" or "pass", found {mode!r}')
    return mode == "refuse"


def read_file(name: str, path: Path, expected: str = "a path") -> File:
    if not isinstance(path, str | os.PathLike):
        raise wrong_type(name, expected, path)
    with open(path, "rb") as file:
        return display(os.fsdecode(path)), file.read()


def json_file(name: str, value: object) -> File:
    """With one item a line, so that an error quotes only the item at fault."""
    return name, json.dumps(value, ensure_ascii=False, indent=0).encode()


def list_entry(name: str, entry: object) -> Any:
    value = str(entry) if isinstance(entry, str | NETWORKS) else plain(entry)
    if isinstance(value, bool) or not isinstance(value, str | bytes | int):
        raise wrong_type(f"list {name!r}", "strings, bytes, integers, addresses or networks", entry)
    return value


def field_file(name: str, types: FieldTypes) -> File:
    if not isinstance(types, Mapping):
        return read_file(name, types, "a mapping of names to types, or a path")
    return json_file(name, {"fields": {field: json_type(field, written) for field, written in types.items()}})


def json_type(field: str, written: object) -> object:
    """`Array<Bytes>` as scheme files write it."""
    if not isinstance(written, str | dict):
        raise wrong_type(f"field {field!r}", 'a type such as "Bytes", "Int", "Bool", "Ip" or "Array<Bytes>"', written)
    container = re.fullmatch(r"(\w+)<(.*)>", written) if isinstance(written, str) else None
    return {container[1]: json_type(field, container[2])} if container else written


DEFAULT = Options()
