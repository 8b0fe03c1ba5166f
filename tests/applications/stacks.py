"""Starts the applications, and the proxy or nginx in front of one. Everything listens on loopback."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from launch import free_port, nginx_command, proxy_command, running

HERE = Path(__file__).resolve().parent
# Where scripts/test-applications leaves the Go programs and the npm packages.
INSTALLED = HERE.parents[1] / "target" / "applications"
SCRATCH = tempfile.TemporaryDirectory()


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def run(*command: Any, **options: Any) -> str:
    """Runs a client to its end, with none of the user's settings for git or for proxies. Returns what it printed."""
    environment = {name: os.environ[name] for name in ("PATH", "HOME")} | {"GIT_CONFIG_GLOBAL": os.devnull}
    environment |= options.pop("env", {})
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=False, **options)
    assert done.returncode == 0, done.stderr[-2000:]
    return str(done.stdout)


def gunicorn(application: str, port: int) -> list[Any]:
    return ["gunicorn", f"--pythonpath={HERE / 'apps'}", f"--bind=127.0.0.1:{port}", "--threads=16", application]


@dataclass(frozen=True)
class Server:
    """A running application or firewall, and the folder that holds its files and logs."""

    port: int
    folder: Path


@contextlib.contextmanager
def application(name: str) -> Iterator[Server]:
    port, folder = free_port(), new_folder()
    commands = {
        "flask": gunicorn("flask_app:app", port),
        "express": ["env", f"NODE_PATH={INSTALLED}/node_modules", "node", HERE / "apps/express_app.js", str(port)],
        "go": [INSTALLED / "go_app", str(port)],
        "website": gunicorn("website:application", port),
    }
    with running(commands[name], folder, port, signal.SIGTERM):
        yield Server(port, folder)


@dataclass(frozen=True)
class Firewall:
    """The proxy or nginx with one rule file, and default settings but for detection."""

    server: str
    # A file of rules/, or a path that starts with crs/ under TAMIS_TEST_DATA.
    rules: str
    detect_only: bool = False

    def __str__(self) -> str:
        return f"{self.server}-{self.rules}{'-detect' if self.detect_only else ''}"

    def rule_file(self) -> Path:
        if not self.rules.startswith("crs/"):
            return HERE / "rules" / self.rules
        if "TAMIS_TEST_DATA" not in os.environ:
            pytest.skip("needs TAMIS_TEST_DATA")
        return Path(os.environ["TAMIS_TEST_DATA"], self.rules)

    @contextlib.contextmanager
    def before(self, upstream: int, pem: Path | None = None, grpc: bool = False) -> Iterator[Server]:
        """Serves the application at the port `upstream`. With a key and certificate in `pem`, it does so over TLS."""
        port, folder = free_port(), new_folder()
        if self.server == "proxy":
            command = proxy_command(port, f"{'h2c' if grpc else 'http'}://127.0.0.1:{upstream}", [self.rule_file()])
            command += ["--detect-only"] if self.detect_only else []
            command += [f"--tls-cert={pem}", f"--tls-key={pem}"] if pem else []
        else:
            tls = f"ssl http2; ssl_certificate {pem}; ssl_certificate_key {pem}" if pem else ""
            forward = f"grpc_pass 127.0.0.1:{upstream}" if grpc else f"proxy_pass http://127.0.0.1:{upstream}"
            block = f"""
                access_log off; tamis_rules "{self.rule_file()}"; {"tamis detect;" if self.detect_only else ""}
                map $http_upgrade $connection_upgrade {{ default upgrade; "" close; }}
                server {{
                    listen 127.0.0.1:{port} {tls};
                    proxy_http_version 1.1;
                    proxy_set_header Host $http_host;
                    proxy_set_header X-Forwarded-Proto $scheme;
                    proxy_set_header Upgrade $http_upgrade;
                    proxy_set_header Connection $connection_upgrade;
                    location / {{ {forward}; }}
                }}"""
            command = nginx_command(folder, block)
        with running(command, folder, port, signal.SIGTERM):
            yield Server(port, folder)


SERVERS = ["proxy", "nginx"]
MARKER_FIREWALLS = [Firewall(server, rules) for server in SERVERS for rules in ("marker.yaml", "marker.conf")]
