"""Reads cases.yaml, whose opening comment gives its format."""

import base64
import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import brotli
import yaml
import zstandard

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def generate(recipe: Any) -> bytes:
    """The bytes of a body."""
    match recipe:
        case str():
            return recipe.encode()
        case list():
            return b"".join(map(generate, recipe))
        case {"repeat": part, "times": int(times)}:
            return generate(part) * times
        case {"pad": part, "to": int(size)}:
            return generate(part).rjust(size, b"a")
        case {"cut": part, "by": int(size)}:
            return generate(part)[:-size]
        case {"gzip": part}:
            return gzip.compress(generate(part), mtime=0)
        case {"zlib": part}:
            return zlib.compress(generate(part))
        case {"raw_deflate": part}:
            return zlib.compress(generate(part))[2:-4]
        case {"br": part}:
            return bytes(brotli.compress(generate(part), quality=4))
        case {"zstd": part}:
            return zstandard.compress(generate(part))
        case {"hex": str(digits)}:
            return bytes.fromhex(digits)
        case {"text": str(text), "in": str(charset)}:
            return text.encode(charset)
        case {"file": str(path)}:
            return (ROOT / path).read_bytes()
    raise ValueError(f"not a body: {recipe}")


@dataclass(frozen=True)
class Message:
    first_line: str
    headers: list[tuple[str, str]]
    body: bytes

    @staticmethod
    def of(first_line: str, headers: dict[str, Any], body: bytes, ending: str | None) -> "Message":
        if ending:
            headers = headers | {"X-Ending": ending, "Content-Length": len(body) + 1}
        elif body and "Transfer-Encoding" not in headers:
            headers = {"Content-Length": len(body)} | headers
        listed = {name: value if isinstance(value, list) else [value] for name, value in headers.items()}
        return Message(first_line, [(name, str(it)) for name, values in listed.items() for it in values], body)

    def header(self, name: str) -> str | None:
        return dict(self.headers).get(name)

    def head(self) -> bytes:
        return "\r\n".join([self.first_line, *map(": ".join, self.headers), "", ""]).encode()

    def on_the_wire(self) -> bytes:
        if self.header("Transfer-Encoding") is None:
            return self.head() + self.body
        chunks = [self.body[start : start + 300] for start in range(0, len(self.body), 300)]
        return self.head() + b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])

    def as_traffic(self) -> dict[str, Any]:
        return {"headers": self.headers, "body_base64": base64.b64encode(self.body).decode(), "body_encoded": True}


def request_of(
    case: str, method: str = "", uri: str = "/", headers: Any = None, body: Any = "", ending: str | None = None
) -> Message:
    defaults = {"Host": "shop.test", "X-Case": case, "Referer": f"http://case/{case.encode().hex()}"}
    if body:
        defaults["Content-Type"] = "application/x-www-form-urlencoded"
    method = method or ("POST" if body else "GET")
    return Message.of(f"{method} {uri} HTTP/1.1", defaults | (headers or {}), generate(body), ending)


def response_of(status: int = 200, headers: Any = None, body: Any = "fine", ending: str | None = None) -> Message:
    headers = {"Content-Type": "text/html"} | (headers or {})
    return Message.of(f"HTTP/1.1 {status} Status", headers, generate(body), ending)


@dataclass(frozen=True)
class Expectation:
    action: str
    status: int | None
    rule: str | None
    notice_codes: list[str]
    applied: bool


def expectation_of(
    status: int | None = None, rule: object = None, notices: Any = (), action: str = "", applied: bool = True
) -> Expectation:
    action = action or ("block" if status else "allow")
    return Expectation(action, status, None if rule is None else str(rule), list(notices), applied)


@dataclass(frozen=True)
class Case:
    id: str
    name: str
    request: Message
    response: Message
    expected: Expectation
    # The reason for each host that cannot see it.
    skips: dict[str, str]

    @property
    def method(self) -> str:
        return self.request.first_line.split()[0]

    @property
    def response_status(self) -> int:
        return int(self.response.first_line.split()[1])

    def as_traffic(self) -> dict[str, Any]:
        request = {"method": self.method, "uri": self.request.first_line.split()[1], **self.request.as_traffic()}
        return request | {"response": {"status": self.response_status, **self.response.as_traffic()}}


def case_of(id: str, name: str, expect: Any, request: Any = None, response: Any = None, skip: Any = None) -> Case:
    expected = expectation_of() if expect == "allow" else expectation_of(**expect)
    skips = {host: reason for hosts, reason in (skip or {}).items() for host in hosts.split()}
    return Case(id, name, request_of(id, **(request or {})), response_of(**(response or {})), expected, skips)


@dataclass(frozen=True, eq=False)
class Configuration:
    name: str
    # The text of each rule file, by its name.
    rules: dict[str, str]
    settings: dict[str, Any]
    cases: list[Case]

    def spelled_for(self, host: str) -> Iterator[str]:
        """The settings, each as the table says that this kind of host spells it."""
        for name, value in self.settings.items():
            spelling = TABLE["settings"][name].get(host, f"{name}={{value}}" if host == "api" else None)
            for key, item in value.items() if isinstance(value, dict) else [(None, value)]:
                text = str(item).lower() if isinstance(item, bool) else item
                if spelling is not None:
                    yield spelling.format(key=key, value=text)


def configuration_of(name: str, rules: list[str], cases: list[Any], settings: Any = None) -> Configuration:
    files = {file: TABLE["rules"][file] for file in rules}
    return Configuration(name, files, settings or {}, [case_of(str(n), **case) for n, case in enumerate(cases)])


TABLE = yaml.safe_load((HERE / "cases.yaml").read_text())
CONFIGURATIONS = [configuration_of(name, **it) for name, it in TABLE["configurations"].items()]
