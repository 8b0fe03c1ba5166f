"""The hosts that are servers: the tower layer, the proxy and nginx, each on loopback."""

import contextlib
import http.client
import http.server
import json
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any

from launch import BUILT, free_port, nginx_command, proxy_command, running, wait_for
from replay_hosts import Job, Results
from table import Case

ALLOWED: dict[str, Any] = {"action": "allow", "rule": None, "notice_codes": []}


@contextlib.contextmanager
def upstream(job: Job) -> Iterator[str]:
    """Answers each case with its response, or with 599 if its request's body has changed on the way."""
    cases = {case.id: case for case in job.cases}

    class Handler(http.server.BaseHTTPRequestHandler):
        def read_body(self) -> bytes:
            if "Transfer-Encoding" not in self.headers:
                return self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = b""
            while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
                body += chunk
            return body

        def answer(self) -> None:
            case = cases[self.headers["X-Case"]]
            with contextlib.suppress(ConnectionError):
                if self.read_body() != case.request.body:
                    return self.send_error(599)
                # Each connection serves one request.
                self.wfile.write(case.response.on_the_wire().replace(b"\r\n", b"\r\nConnection: close\r\n", 1))

        do_GET = do_HEAD = do_POST = do_PUT = answer

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def exchange(port: int, case: Case) -> dict[str, Any]:
    """The status that a client is answered with, and whether it got the upstream's response."""
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        # A server may answer before it has read the whole request.
        with contextlib.suppress(ConnectionError):
            client.sendall(case.request.on_the_wire())
        if case.request.header("X-Ending") == "break":
            client.shutdown(socket.SHUT_WR)
        try:
            with http.client.HTTPResponse(client, method=case.method) as response:
                response.begin()
                forwarded = (response.status, response.read()) == (case.response_status, case.response.body)
                return {"answer": response.status, "forwarded": forwarded}
        except (OSError, http.client.HTTPException) as error:
            return {"answer": repr(error), "forwarded": False}


def serve(job: Job, port: int, command: list[Any], stop: int, case_of: Callable[[Any], str]) -> tuple[Results, Results]:
    """Sends each case to a server that prints lines of JSON. Returns its answers, and its lines."""
    log = job.folder / "log.jsonl"

    def lines() -> Results:
        return {case_of(line): line for line in map(json.loads, log.read_text().split("\n")[:-1])}

    with running(command, job.folder, port, stop):
        answers = {case.id: exchange(port, case) for case in job.cases}
        # A line can come after the answer, as it does when a response is inspected under detection.
        awaited = {case.id for case in job.cases if case.expected.status or case.expected.notice_codes}
        wait_for(lambda: awaited <= lines().keys(), 5)
    return answers, lines()


def tower(job: Job) -> Results:
    port = free_port()
    command = [BUILT / "tower-host", f"127.0.0.1:{port}", *job.rules("rules="), *job.options("api")]
    answers, lines = serve(job, port, command, signal.SIGTERM, lambda line: line["case"])
    return {id: lines.get(id, ALLOWED) | answer for id, answer in answers.items()}


def case_in_referer(line: Any) -> str:
    """Even a default line of the log keeps this header, unless the head could not be parsed."""
    return bytes.fromhex(dict(line.get("headers", [])).get("Referer", "").removeprefix("http://case/")).decode()


def proxy(job: Job) -> Results:
    """Each result has its line of the log, if it has one, under `logged`."""
    port = free_port()
    with upstream(job) as url:
        command = proxy_command(port, url, job.rules(""))
        command += ["--log-requests", "--max-log-line=100m", *job.options(), *job.options("proxy")]
        answers, lines = serve(job, port, command, signal.SIGTERM, case_in_referer)
    return {id: lines.get(id, ALLOWED) | answer | {"logged": lines.get(id)} for id, answer in answers.items()}


def nginx(job: Job) -> Results:
    port = free_port()
    logged = '{"case":"$http_x_case","action":"$tamis_action","rule":"$tamis_rule","codes":"$tamis_notice_codes"}'
    with upstream(job) as url:
        http_block = f"""
            log_format verdicts escape=json '{logged}'; access_log log.jsonl verdicts;
            tamis_rules {" ".join(job.rules(""))};
            {"".join(f"{it};" for it in job.configuration.spelled_for("nginx"))}
            server {{ listen 127.0.0.1:{port}; location / {{ proxy_http_version 1.1; proxy_pass {url}; }} }}"""
        command = nginx_command(job.folder, http_block)
        answers, lines = serve(job, port, command, signal.SIGQUIT, lambda line: line["case"])
    verdicts = {
        id: {"action": it["action"], "rule": it["rule"] or None, "notice_codes": it["codes"].replace(",", " ").split()}
        for id, it in lines.items()
    }
    return {id: verdicts.get(id, {}) | answer for id, answer in answers.items()}
