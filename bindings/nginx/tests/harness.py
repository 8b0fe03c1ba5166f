"""Debian's nginx with the module, on loopback in front of an upstream that echoes."""

import base64
import http.client
import http.server
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parents[2]
BUILT = Path(os.environ.get("TAMIS_BUILT", ROOT / "target" / "debug"))
CRS = Path(os.environ["TAMIS_TEST_DATA"]).resolve() / "crs" / "pl1.conf" if "TAMIS_TEST_DATA" in os.environ else None
VARIABLES = (
    "action",
    "rule",
    "matched",
    "notice_codes",
    "anomaly_score",
    "partial_request",
    "partial_response",
    "request_id",
)


class Upstream(http.server.BaseHTTPRequestHandler):
    """Answers with the request's body, as HTML, and with what its X-Reply headers ask for."""

    protocol_version = "HTTP/1.1"
    seen: ClassVar[dict[str, str]] = {}
    # A response to X-Reply-Drip goes on, a byte at a time, until this is set.
    stop_dripping = threading.Event()

    def answer(self) -> None:
        if "X-Reply-Early" in self.headers:
            # It answers when it has had this many bytes, before the request has ended.
            self.seen[self.headers["X-Id"]] = self.rfile.read(int(self.headers["X-Reply-Early"])).decode()
            return self.send_error(418)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_chunked = "Transfer-Encoding" in self.headers
        while is_chunked and (chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]):
            body += chunk
        self.seen[self.headers.get("X-Id", "")] = self.headers.get("X-Verdict", "")
        self.send_response(int(self.headers.get("X-Reply-Status", 200)))
        self.send_header("Content-Type", self.headers.get("X-Reply-Type", "text/html"))
        self.send_header("X-Reply", self.headers.get("X-Reply", "ordinary"))
        if "X-Reply-Encoding" in self.headers:
            self.send_header("Content-Encoding", self.headers["X-Reply-Encoding"])
        self.send_header("X-Accepted", self.headers.get("Accept-Encoding", ""))
        drips = "X-Reply-Drip" in self.headers
        self.send_header(*(("Connection", "close") if drips else ("Content-Length", str(len(body)))))
        self.end_headers()
        try:
            self.wfile.write(body)
            while drips and not self.stop_dripping.wait(0.05):
                self.wfile.write(b".")
        except ConnectionError:
            pass

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


@dataclass
class Exchange:
    status: int
    headers: http.client.HTTPMessage
    body: bytes
    logged: dict[str, str]
    # $tamis_action as the upstream was told it, or None if the request did not reach it.
    upstream_saw: str | None
    # The request as a line of traffic.
    record: dict[str, Any]


def wait_for(find: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 90
    while not (found := find()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return found


def free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def command(work: Path, http_block: str, name: str = "nginx") -> list[str]:
    """Writes a configuration, and gives the command that runs it."""
    logged = ",".join(f'"{it}":"$tamis_{it}"' for it in VARIABLES)
    temporary = (f"{it}_temp_path {work}/{it};" for it in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (work / f"{name}.conf").write_text(f"""load_module "{BUILT}/ngx_http_tamis_module.so";
        {"user root;" if os.getuid() == 0 else ""} daemon off; worker_processes 2; pid {work}/{name}.pid;
        error_log {work}/error.log notice;
        events {{}}
        http {{
            log_format verdicts escape=json '{{"id":"$http_x_id","worker":"$pid",{logged}}}';
            access_log {work}/access.log verdicts; {" ".join(temporary)}
            {http_block}
        }}""")
    return ["/usr/sbin/nginx", "-p", str(work), "-c", f"{work}/{name}.conf"]


class Site:
    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.work = work = Path(self.folder.name)
        self.upstream = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Upstream)
        threading.Thread(target=self.upstream.serve_forever, daemon=True).start()
        self.port, self.tls_port = free_ports()
        (work / "lists.json").write_text('{"local": ["127.0.0.0/8"]}')
        (work / "reloaded.yaml").write_text("rules: []")
        certificate = "openssl req -x509 -nodes -subj /CN=localhost -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
        pem = ["-keyout", "site.pem", "-out", "site.pem"]
        subprocess.run([*certificate.split(), *pem], cwd=work, check=True, capture_output=True)
        words = {
            "ROOT": ROOT,
            "TESTS": TESTS,
            "WORK": work,
            "PORT": self.port,
            "TLS_PORT": self.tls_port,
            "UPSTREAM": f"http://127.0.0.1:{self.upstream.server_port}",
            "CRS": CRS or TESTS / "rules.conf",
        }
        block = re.sub(r"@([A-Z_]+)@", lambda it: str(words[it[1]]), (TESTS / "site.conf").read_text())
        (work / "error.log").touch()
        subprocess.run(["cc", "-shared", "-fPIC", TESTS / "bad_disk.c", "-o", work / "bad_disk.so"], check=True)
        self.nginx = subprocess.Popen(command(work, block), env={"LD_PRELOAD": f"{work}/bad_disk.so"})
        wait_for(lambda: "start worker process " in self.errors() or self.nginx.poll() is not None)
        assert self.nginx.poll() is None, self.errors()

    def stop(self) -> None:
        """Stops gracefully, which is when nginx reports a request that was never finished."""
        self.nginx.send_signal(signal.SIGQUIT)
        try:
            self.nginx.wait(60)
        finally:
            self.nginx.terminate()
        self.upstream.shutdown()
        self.upstream.server_close()
        grave = re.findall(r".*\[(?:alert|crit)\](?!.*(?:nobody\.sock|Input/output error)).*", self.errors())
        self.folder.cleanup()
        assert not grave, grave

    def errors(self) -> str:
        return (self.work / "error.log").read_text()

    def logged(self, name: str) -> Any:
        """The access log's line for the request with this X-Id."""
        path = self.work / "access.log"
        return json.loads(wait_for(lambda: re.search(f'{{"id":"{name}".*}}', path.read_text()))[0])

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), timeout=90)

    def send(self, uri: str, body: bytes | Iterable[bytes] = b"", method: str = "", **headers: str) -> Exchange:
        """Sends a request. A body in pieces is sent chunked."""
        name, method = uuid.uuid4().hex, method or ("POST" if body else "GET")
        sent = {"Host": "shop.test", "Accept-Encoding": "identity", "X-Id": name}
        sent |= {key.replace("_", "-"): value for key, value in headers.items()}
        whole = body if isinstance(body, bytes) else b"".join(body)
        if body is whole and whole:
            sent["Content-Length"] = str(len(whole))
        client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=90)
        client.request(method, uri, body or None, sent)
        response = client.getresponse()
        content = response.read()
        client.close()
        record = {"ip": "127.0.0.1", "method": method, "uri": uri, "headers": sent}
        record["body_base64"] = base64.b64encode(whole).decode()
        return Exchange(response.status, response.headers, content, self.logged(name), Upstream.seen.get(name), record)

    def evaluate(self, rules: Path, records: list[dict[str, Any]]) -> list[Any]:
        """What `tamis eval` says."""
        lines = "".join(json.dumps(record) + "\n" for record in records)
        words: list[str | Path] = [BUILT / "tamis", "eval", "--json", "--lists", self.work / "lists.json", rules]
        output = subprocess.run(words, input=lines, capture_output=True, text=True, check=True).stdout
        return [json.loads(line) for line in output.splitlines()]
