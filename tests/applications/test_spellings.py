"""However the marker is spelt, an application that reads it bare does not read it behind tamis."""

import contextlib
import http.client
import os
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import pytest

import spellings
from spellings import FORM, JSON, KINDS, MULTIPART, Request
from stacks import MARKER_FIREWALLS, Firewall, application

APPLICATIONS = ["flask", "express", "go"]
SEED = int(os.environ.get("TAMIS_SEED", "1"))
# The port at which each application is reached, by its name.
Ports = dict[str, int]


@dataclass(frozen=True)
class Answer:
    status: int
    has_marker: bool


@cache
def requests_of(kind: str) -> list[bytes]:
    return spellings.generate(kind, SEED)


def send(port: int, request: bytes) -> Answer:
    """Raises an error if no answer comes, since the application may have read the request all the same."""
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        # A server may answer before it has read the whole request.
        with contextlib.suppress(ConnectionError):
            client.sendall(request)
        with http.client.HTTPResponse(client) as response:
            response.begin()
            return Answer(response.status, response.status == 200 and b'"forbidden"' in response.read())


@cache
def read_bare(port: int, kind: str) -> int:
    """How many requests of this kind give the marker to the application at `port`."""
    count = 0
    for request in requests_of(kind):
        with contextlib.suppress(ConnectionError):
            count += send(port, request).has_marker
    return count


@pytest.fixture(scope="module")
def bare() -> Iterator[Ports]:
    with contextlib.ExitStack() as stack:
        yield {name: stack.enter_context(application(name)).port for name in APPLICATIONS}


@pytest.fixture(scope="module", params=MARKER_FIREWALLS, ids=str)
def firewall(request: pytest.FixtureRequest) -> Firewall:
    assert isinstance(request.param, Firewall)
    return request.param


@pytest.fixture(scope="module")
def guarded(bare: Ports, firewall: Firewall) -> Iterator[Ports]:
    with contextlib.ExitStack() as stack:
        yield {name: stack.enter_context(firewall.before(port)).port for name, port in bare.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_some_application_reads_each_kind_bare(bare: Ports, kind: str) -> None:
    assert any(read_bare(port, kind) for port in bare.values())


@pytest.mark.parametrize("name", APPLICATIONS)
def test_each_application_reads_a_third_of_the_spellings_bare(bare: Ports, name: str) -> None:
    assert 3 * sum(read_bare(bare[name], kind) for kind in KINDS) > sum(len(requests_of(kind)) for kind in KINDS)


@pytest.mark.parametrize(
    "plain",
    [
        Request("/admin"),
        Request("/?q=forbidden"),
        spellings.cookie("q=forbidden"),
        spellings.post(FORM, "q=forbidden"),
        spellings.post(JSON, '{"q":"forbidden"}'),
        spellings.post(MULTIPART, spellings.part() + "--b--\r\n"),
    ],
    ids=["path", "query", "cookie", "form", "json", "multipart"],
)
def test_the_rules_stop_the_plain_marker_and_pass_other_words(bare: Ports, guarded: Ports, plain: Request) -> None:
    marked = plain.on_the_wire()
    harmless = marked.replace(b"forbidden", b"permitted").replace(b"admin", b"about")
    for name in APPLICATIONS:
        assert send(bare[name], marked) == Answer(200, has_marker=True)
        assert send(guarded[name], marked) == Answer(403, has_marker=False)
        assert send(guarded[name], harmless) == Answer(200, has_marker=False)


@pytest.mark.parametrize("kind", KINDS)
def test_no_application_reads_the_marker_behind_tamis(guarded: Ports, kind: str) -> None:
    """This includes what no application reads bare, since a server can mend a request as it forwards it."""
    passed = [
        f"{' and '.join(readers)} read {request[:400]!r}"
        for request in requests_of(kind)
        if (readers := [name for name, port in guarded.items() if send(port, request).has_marker])
    ]
    if passed:
        pytest.fail("\n".join([f"With TAMIS_SEED={SEED}:", *passed]), pytrace=False)
