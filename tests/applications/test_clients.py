"""Ordinary requests from real clients are answered as they are bare, behind rules that read every kind of body."""

import gzip
import json
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from functools import cache
from random import Random
from typing import Any

import pytest
import requests
import zstandard

from repositories import Repository
from stacks import HERE, INSTALLED, MARKER_FIREWALLS, Server, new_folder, run

DOCUMENT = json.dumps({"q": "crème brûlée", "items": [{"id": 1}, {"id": 2, "tags": []}]}).encode()
BINARY = Random(1).randbytes(300_000)
JSON = {"Content-Type": "application/json"}
# The status and the answer of each of a client's requests, by the request's name.
Answers = dict[str, tuple[int, str]]


def curl(url: str) -> Answers:
    folder = new_folder()
    (folder / "données 1.bin").write_bytes(BINARY)
    (folder / "notes.txt").write_text("Saved by Notepad", "utf-16")
    (folder / "items.gz").write_bytes(gzip.compress(DOCUMENT, mtime=0))
    (folder / "page.xml").write_text('<?xml version="1.0" encoding="ISO-8859-1"?><a b="é"/>', "latin-1")
    as_json = ["-H", "Content-Type: application/json"]
    options = {
        "get": [],
        "query": ["-G", "--data-urlencode", "q=50% off & more", "-d", "flag"],
        "cookies": ["-b", 'a=1; prefs={"theme":"dark"}; b="x y"; c=YQ==; flag'],
        "form": ["-d", "q=fine", "--data-urlencode", "note=é=è&"],
        "unescaped-form": ["-d", "q=100% café"],
        "empty-form": ["-d", ""],
        "no-body": ["-X", "POST"],
        "json": [*as_json, "-d", DOCUMENT.decode()],
        "json-as-a-form": ["-d", DOCUMENT.decode()],
        "binary-as-a-form": ["--data-binary", "@notes.txt"],
        "empty-json": [*as_json, "-d", ""],
        "gzip": [*as_json, "-H", "Content-Encoding: gzip", "--data-binary", "@items.gz", "--compressed"],
        "xml": ["-H", "Content-Type: text/xml; charset=ISO-8859-1", "--data-binary", "@page.xml"],
        "multipart": ["-F", "prénom=Zoë", "-F", "fichier=@données 1.bin", "-F", "meta={};type=application/json"],
        "file-in-utf-16": ["-F", "file=@notes.txt", "-F", "archive=@items.gz"],
        "put": ["-T", "données 1.bin", "-H", "Expect: 100-continue"],
        "chunks": ["-H", "Transfer-Encoding: chunked", "-F", "q=fine"],
        "http-1.0": ["--http1.0", "-d", "q=fine"],
        "offer-of-http-2": ["--http2", "-d", "q=fine"],
    }
    command = ["curl", "-q", "-sS", "-w", "%{http_code}", f"{url}/api/projects/a%2Fb"]
    printed = {name: run(*command, *it, cwd=folder) for name, it in options.items()}
    return {name: (int(text[-3:]), text[:-3]) for name, text in printed.items()}


def python_requests(url: str) -> Answers:
    options: dict[str, dict[str, Any]] = {
        "query": {"params": {"q": ["a", "é"], "next": "/admin/../x"}, "cookies": {"q": "a%20b"}},
        "form": {"data": {"q": "fine", "naïve": ["1", ""]}},
        "latin-1-form": {
            "data": "q=caf%E9",
            "headers": {"Content-Type": "application/x-www-form-urlencoded; charset=ISO-8859-1"},
        },
        "json": {"json": {"q": None, "big": 10**30, "text": "😀\0"}},
        "json-array": {"json": [{"id": n} for n in range(200)]},
        "gzip": {"data": gzip.compress(DOCUMENT, mtime=1), "headers": JSON | {"Content-Encoding": "gzip"}},
        "zstd": {"data": zstandard.compress(DOCUMENT), "headers": JSON | {"Content-Encoding": "zstd"}},
        "multipart": {"data": {"名前": "値"}, "files": {"ファイル": ('l\'été "1".bin', BINARY), "empty": ("e", b"")}},
        "file-with-a-charset": {"files": {"f": ("a.csv", "a,b".encode("utf-16"), "text/csv; charset=utf-16")}},
        "untyped": {"data": BINARY},
        "chunks": {"data": iter([DOCUMENT[:9], DOCUMENT[9:]]), "headers": JSON},
        "no-chunks": {"data": iter([]), "headers": JSON},
    }
    with requests.Session() as session:
        session.trust_env = False
        responses = {name: session.post(f"{url}/items/", timeout=60, **it) for name, it in options.items()}
    return {name: (response.status_code, response.text) for name, response in responses.items()}


def python_urllib(url: str) -> Answers:
    def post(body: bytes, headers: dict[str, str]) -> tuple[int, str]:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(urllib.request.Request(f"{url}//items;v=2", body, headers), timeout=60) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, ""

    return {"form": post(b"q=fine&a=%C3%A9", {}), "empty": post(b"", {}), "json": post(DOCUMENT, JSON)}


def answers_in(printed: str) -> Answers:
    lines = (line.split(" ", 2) for line in printed.splitlines())
    return {name: (int(status), answer) for name, status, answer in lines}


def go(url: str) -> Answers:
    return answers_in(run(INSTALLED / "go_client", url))


def node(url: str) -> Answers:
    return answers_in(run("node", HERE / "clients/node_client.mjs", url))


@cache
def answers(client: Callable[[str], Answers], port: int) -> Answers:
    return client(f"http://127.0.0.1:{port}")


@pytest.fixture(scope="module", params=MARKER_FIREWALLS, ids=str)
def guarded(request: pytest.FixtureRequest, website: Server) -> Iterator[int]:
    with request.param.before(website.port) as server:
        yield server.port


@pytest.mark.parametrize("client", [curl, python_requests, python_urllib, go, node])
def test_requests_pass(website: Server, guarded: int, client: Callable[[str], Answers]) -> None:
    bare, behind = answers(client, website.port), answers(client, guarded)
    assert {status for status, _ in bare.values()} == {200}
    assert {name: status for name, (status, _) in behind.items() if status != 200} == {}
    assert behind == bare


def test_text_that_only_starts_like_json_passes(guarded: int) -> None:
    send = 'fetch(process.argv[1], {method: "POST", body: "{name} left"}).then(it => console.log(`${it.status}`))'
    assert run("node", "-e", send, f"http://127.0.0.1:{guarded}") == "200\n"


def test_git_pushes_and_clones(website: Server, guarded: int) -> None:
    repository = Repository(website.folder, f"http://127.0.0.1:{guarded}")
    # With this many branches to ask for, git compresses its request.
    pushed = [repository.commit(b"%d" % n, branch=f"topic-{n}") for n in range(25)]
    repository.git("push", "--all", repository.url)
    repository.git("clone", "--mirror", repository.url, "copy")
    assert repository.git("-C", "copy", "rev-parse", *(f"topic-{n}" for n in range(25))).split() == pushed
