"""A browser, git and gRPC do the same work through each server, over TLS and HTTP/2, as they do bare."""

import contextlib
import queue
import shutil
import sqlite3
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import grpc
import pytest
from playwright.sync_api import sync_playwright

from launch import wait_for
from repositories import Repository
from stacks import SERVERS, Firewall, Server, new_folder, run

BLOCKING = [Firewall(server, rules) for server in SERVERS for rules in ("signin.yaml", "signin.conf")]
# Detection is asked for in two ways: by the server's setting, and by `SecRuleEngine DetectionOnly` in the file.
DETECTING = [Firewall(server, "crs/pl1.conf", detect_only=True) for server in SERVERS]
DETECTING += [Firewall(server, "crs/detect-pl4.conf") for server in SERVERS]
# How many seconds a stream may take before it counts as held.
PATIENCE = 15

WEBSOCKET = """seconds => new Promise((resolve, reject) => {
    const socket = new WebSocket(location.origin.replace("http", "ws") + "/shout"), heard = [];
    const messages = ["one", "<script>", "é".repeat(100000)];
    socket.onopen = () => socket.send(messages.shift());
    socket.onmessage = ({data}) => (heard.push(data), messages.length ? socket.send(messages.shift()) : socket.close());
    socket.onclose = () => resolve(heard);
    setTimeout(() => resolve(heard), 1000 * seconds);
})"""
EVENT_STREAM = """([path, seconds]) => new Promise(resolve => {
    const source = new EventSource(path), heard = [];
    source.onmessage = ({data}) => heard.push(data) < 4 && fetch(path, {method: "POST", body: `after ${data}`});
    source.onerror = () => (source.close(), resolve(heard));
    setTimeout(() => resolve(heard), 1000 * seconds);
})"""


@dataclass(frozen=True)
class Site:
    origin: str
    # The protocol that clients are to use, by its name in ALPN.
    protocol: str
    # The folder of the server that clients talk to, with its logs.
    folder: Path


@pytest.fixture(scope="module")
def pem() -> Path:
    """A key, and a certificate for 127.0.0.1 that it has signed."""
    file = new_folder() / "site.pem"
    command = "openssl req -x509 -nodes -subj /CN=tamis -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    run(*command.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", file, "-out", file)
    return file


@pytest.fixture(scope="module", params=[None, *BLOCKING, *DETECTING], ids=lambda it: str(it or "bare"))
def firewall(request: pytest.FixtureRequest) -> Any:
    return request.param


@pytest.fixture(scope="module")
def site(website: Server, firewall: Firewall | None, pem: Path) -> Iterator[Site]:
    if firewall is None:
        yield Site(f"http://127.0.0.1:{website.port}", "http/1.1", website.folder)
    else:
        with firewall.before(website.port, pem) as server:
            yield Site(f"https://127.0.0.1:{server.port}", "h2", server.folder)


@pytest.fixture(scope="module")
def browser() -> Iterator[Any]:
    program = shutil.which("chromium")
    assert program, "install Chromium first"
    # The browser can look up no name, so it reaches nothing but the site.
    arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-gpu"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=arguments)


@pytest.fixture
def page(browser: Any, site: Site) -> Iterator[Any]:
    """A page of the site, in a browser with no cookies."""
    with browser.new_context(base_url=site.origin, ignore_https_errors=True) as context:
        page = context.new_page()
        assert page.goto("/django/admin/login/?next=/django/admin/auth/group/add/").status == 200
        assert page.evaluate("performance.getEntriesByType('navigation')[0].nextHopProtocol") == site.protocol
        yield page


def test_the_rules_read_the_body_of_signin(site: Site, firewall: Firewall | None, pem: Path) -> None:
    command = ["curl", "-q", "-sS", "--cacert", str(pem), "-o", "/dev/null", "-w", "%{http_code}"]
    assert run(*command, "-d", "name=ada", f"{site.origin}/signin") == "200"
    status = run(*command, "-d", "name=<script>alert(1)</script>", f"{site.origin}/signin")
    assert status == ("403" if firewall in BLOCKING else "200")
    if firewall in DETECTING:

        def is_logged() -> bool:
            """Whether the Core Rule Set's rule on script tags has matched."""
            return any(b"941110" in (site.folder / log).read_bytes() for log in ("log.jsonl", "errors.txt"))

        wait_for(is_logged, PATIENCE)
        assert is_logged()


def test_chromium_logs_in_to_django_and_saves_a_record(website: Server, page: Any) -> None:
    name = f"Rédaction & <b>O'Neil</b> {uuid.uuid4()}"
    page.fill("[name=username]", "ada")
    page.fill("[name=password]", "correct horse & <battery>")
    with page.expect_navigation():
        page.click("[type=submit]")
    assert page.title().startswith("Add group")
    page.fill("[name=name]", name)
    with page.expect_navigation():
        page.click("[name=_save]")
    assert f"“{name}” was added successfully" in page.inner_text("body")
    with contextlib.closing(sqlite3.connect(website.folder / "django.sqlite")) as database:
        assert (name,) in database.execute("select name from auth_group").fetchall()


def test_a_websocket_carries_messages_both_ways(page: Any) -> None:
    assert page.evaluate(WEBSOCKET, PATIENCE) == ["ONE", "<SCRIPT>", "É" * 100_000]


def test_each_event_arrives_before_the_next_is_sent(page: Any) -> None:
    heard = page.evaluate(EVENT_STREAM, [f"/events/{uuid.uuid4()}", PATIENCE])
    assert heard == ["after " * n + "start" for n in range(4)]


def test_git_pushes_20_megabytes(website: Server, site: Site, pem: Path) -> None:
    repository = Repository(website.folder, site.origin)
    commit = repository.commit(Random(1).randbytes(20 << 20), branch="large")
    trace = repository.folder / "trace"
    variables = {"GIT_SSL_CAINFO": str(pem), "GIT_TRACE_CURL": str(trace), "GIT_TRACE_CURL_NO_DATA": "1"}
    repository.git("push", repository.url, "large", **variables)
    assert repository.git("-C", str(repository.remote), "rev-parse", "large") == commit
    assert ("Recv header: HTTP/2 200" in trace.read_text()) == (site.protocol == "h2")


@pytest.fixture(scope="module")
def grpc_port() -> Iterator[int]:
    """A gRPC service that speaks first, and then answers each message with the same in upper case."""

    def shout(messages: Iterator[bytes], context: Any) -> Iterator[bytes]:
        context.set_trailing_metadata([("farewell", "bye")])
        yield b"ready"
        yield from (message.upper() for message in messages)

    methods = {"Shout": grpc.stream_stream_rpc_method_handler(shout)}
    server = grpc.server(ThreadPoolExecutor(), [grpc.method_handlers_generic_handler("Chat", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield port
    server.stop(None).wait()


@pytest.fixture
def channel(grpc_port: int, firewall: Firewall | None, pem: Path) -> Iterator[Any]:
    options = [("grpc.enable_http_proxy", 0)]
    if firewall is None:
        with grpc.insecure_channel(f"127.0.0.1:{grpc_port}", options) as channel:
            yield channel
    else:
        credentials = grpc.ssl_channel_credentials(pem.read_bytes())
        with (
            firewall.before(grpc_port, pem, grpc=True) as server,
            grpc.secure_channel(f"127.0.0.1:{server.port}", credentials, options) as channel,
        ):
            yield channel


def test_a_grpc_stream_takes_turns(channel: Any) -> None:
    outbox: queue.Queue[bytes | None] = queue.Queue()
    call = channel.stream_stream("/Chat/Shout")(iter(outbox.get, None), timeout=PATIENCE)
    try:
        assert next(call) == b"ready"
        for message in b"one", b"two" * 500_000, b"three":
            outbox.put(message)
            assert next(call) == message.upper()
    finally:
        outbox.put(None)
    assert list(call) == []
    assert (call.code(), dict(call.trailing_metadata())) == (grpc.StatusCode.OK, {"farewell": "bye"})
