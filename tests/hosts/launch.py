"""Starts and stops servers on loopback, for these tests and those of tests/applications."""

import contextlib
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

BUILT = Path(os.environ.get("TAMIS_BUILT", Path(__file__).resolve().parents[2] / "target" / "debug"))


def wait_for(is_done: Callable[[], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not is_done() and time.monotonic() < deadline:
        time.sleep(0.005)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(command: list[Any], folder: Path, port: int, stop: int) -> Iterator[None]:
    """Runs a server in `folder`, where it prints to log.jsonl and errors.txt, and ends it with the signal `stop`."""
    log, errors = folder / "log.jsonl", folder / "errors.txt"
    with log.open("a") as stdout, errors.open("a") as stderr:
        server = subprocess.Popen(command, cwd=folder, stdout=stdout, stderr=stderr)
    try:
        wait_for(lambda: is_listening(port) or server.poll() is not None, 60)
        assert server.poll() is None, errors.read_text()
        yield
    finally:
        server.send_signal(stop)
        server.wait(60)


def proxy_command(port: int, upstream: str, rules: list[Any]) -> list[Any]:
    return [BUILT / "tamis", "proxy", f"--listen={port}", f"--upstream={upstream}", "--no-watch", *rules]


def nginx_command(folder: Path, http_block: str) -> list[Any]:
    """Writes a configuration to `folder` that loads the module, and returns the command that serves it."""
    temporary = (f"{it}_temp_path {it};" for it in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        load_module "{BUILT}/ngx_http_tamis_module.so";
        {"user root;" if os.getuid() == 0 else ""} daemon off; pid nginx.pid; error_log stderr;
        events {{}}
        http {{ client_max_body_size 0; {" ".join(temporary)} {http_block} }}""")
    return ["/usr/sbin/nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
