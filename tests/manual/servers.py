"""Runs the samples that serve, on free loopback ports and in front of a mock upstream."""

import http.client
import http.server
import json
import re
import shlex
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from folder import BUILT, PATIENCE, Folder

# The manual's own addresses. A sample with any other is refused, not run.
LISTEN = "127.0.0.1:8080"
UPSTREAM = r"http://127\.0\.0\.1:300\d"


class Upstream(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"upstream")

    do_POST = do_GET

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def ask(port: int, uri: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> tuple[int, bytes]:
    client = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        headers = headers or {"Host": "shop.example.com"}
        client.putrequest("POST" if body else "GET", uri, skip_host=True, skip_accept_encoding=True)
        for name, value in (headers | ({"Content-Length": str(len(body))} if body else {})).items():
            client.putheader(name, value)
        client.endheaders(body)
        response = client.getresponse()
        return response.status, response.read()
    finally:
        client.close()


@contextmanager
def relocated(text: str) -> Iterator[tuple[str, int]]:
    """Gives `text` with a mock for its upstreams and a free port to listen on, and that port."""
    assert LISTEN in text and "://" not in re.sub(UPSTREAM, "", text), "a sample names an unknown address"
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Upstream) as upstream:
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        port = free_port()
        text = re.sub(UPSTREAM, f"http://127.0.0.1:{upstream.server_port}", text)
        try:
            yield text.replace(LISTEN, f"127.0.0.1:{port}"), port
        finally:
            upstream.shutdown()


@contextmanager
def serving(folder: Folder, line: str, port: int) -> Iterator[None]:
    server = folder.start(f"exec {line}")
    try:
        deadline = time.monotonic() + PATIENCE
        while True:
            assert server.poll() is None, f"$ {line}\n{server.communicate()[0]}"
            assert time.monotonic() < deadline, f"{line} does not listen"
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.02)
        yield
    finally:
        server.terminate()
        server.communicate(timeout=PATIENCE)


@contextmanager
def running_proxy(folder: Folder, line: str) -> Iterator[int]:
    line = re.sub(r"--admin \S+", "--admin 0", line if "--listen" in line else f"{line} --listen {LISTEN}")
    with relocated(line) as (line, port), serving(folder, line, port):
        yield port


def assert_guards(folder: Folder, port: int, stops: bool = True) -> None:
    """An ordinary request gets through, and the rules stop one of three that are not."""
    assert ask(port, "/") == (200, b"upstream")
    listed = (folder.path / "uploads" / "c.webp").read_bytes()
    statuses = [ask(port, "/admin")[0], ask(port, "/.env")[0], ask(port, "/upload", listed)[0]]
    assert set(statuses) == ({200, 403} if stops else {200}), statuses


def proxy(folder: Folder, line: str) -> None:
    with running_proxy(folder, line) as port:
        assert_guards(folder, port, stops="--detect-only" not in line)


def proxy_log(folder: Folder, text: str) -> None:
    """The proxy, sent the request of a line of its log, writes that line."""
    shown = json.loads(text)
    rule = {"id": shown["rule"], "action": shown["action"], "expression": 'http.request.method eq "GET"'}
    rules = folder.write("sample.json", json.dumps([rule]))
    options = "--upstream http://127.0.0.1:3000 --trusted-proxy 127.0.0.1/32 --log sample.jsonl"
    with running_proxy(folder, f"tamis proxy {rules} {options}") as port:
        headers = dict(shown["headers"]) | {"X-Forwarded-For": shown["ip"]}
        query = "&".join(f"{name}=secret" for name in shown["argument_names"])
        ask(port, f"{shown['uri']}?{query}", headers=headers)
    written = json.loads((folder.path / "sample.jsonl").read_text())
    # The time and the id differ from run to run.
    assert written | {"time": shown["time"], "request_id": shown["request_id"]} == shown, json.dumps(written)


def nginx(folder: Folder, text: str) -> None:
    for system in "/usr/lib/nginx", "/var/log/nginx", "/srv":
        text = text.replace(system, f"{folder.path}{system}")
        (folder.path / system[1:]).mkdir(parents=True, exist_ok=True)
    temporary = (f"{it}_temp_path {folder.path}/{it};" for it in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    with relocated(text.replace("http {", "http {" + "".join(temporary), 1)) as (text, port):
        folder.write("nginx.conf", text)
        line = f"nginx -p {folder.path} -c nginx.conf -e stderr -g 'daemon off; master_process off; pid nginx.pid;'"
        with serving(folder, line, port):
            assert_guards(folder, port)


def axum_example(folder: Folder, _line: str) -> None:
    port = free_port()
    with serving(folder, f"{shlex.quote(str(BUILT))}/examples/axum 127.0.0.1:{port}", port):
        assert [ask(port, uri)[0] for uri in ("/", "/admin")] == [200, 403]
