"""Prints the members of each JSON output with their types, the columns of each CSV, and the proxy's metrics."""

import base64
import http.client
import json
import re
import shlex
import socket
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from tamis_command import RULES, STORED, TAMIS, run

HASHES = STORED.parent.parent / "corpora" / "hashes"
TYPES = {type(None): "null", bool: "boolean", int: "number", float: "number", str: "string", list: "array"}
# Their keys are data.
MAPS = {"fields", "labels"}
LISTED_IMAGE = (HASHES / "uploads" / "c.webp").read_bytes()
TRAFFIC = [
    {"uri": "/?q=forbidden", "ip": "198.51.100.1", "scheme": "https", "version": "HTTP/2", "time": 1},
    {"uri": "/admin/login", "fields": {"ip.src.country": "DE"}},
    {"uri": "/", "headers": {"Host": "old.example.com"}},
    {"ip": "192.0.2.1", "response": {"status": 500, "headers": {"Server": "mock"}, "body": "failed"}},
    {"method": "POST", "body_base64": base64.b64encode(LISTED_IMAGE).decode()},
    {"method": "POST", "headers": {"Content-Type": "application/x-www-form-urlencoded"}, "body": "a" * 70_000},
]
EXPRESSION = r'not any(lower(a["k"][0][*])[*] in {"b" 1..2}) xor c in $d and e ne "\xff" or f matches r"g"'


def members(value: object, path: str) -> Iterator[tuple[str, str]]:
    yield path, TYPES.get(type(value), "object")
    if isinstance(value, list):
        for item in value:
            yield from members(item, f"{path}[]")
    elif isinstance(value, dict):
        is_map = path.rpartition(".")[2] in MAPS
        for key, item in value.items():
            yield from members(item, f"{path}.{'*' if is_map else key}")


def show(title: str, *outputs: str, by_name: bool = False) -> None:
    """With `by_name`, for a tree, a member's place is left out."""
    types: dict[str, set[str]] = defaultdict(set)
    for line in "".join(outputs).splitlines():
        for path, kind in members(json.loads(line), ""):
            types[path.rpartition(".")[2] if by_name else path].add(kind)
    print(title)
    for path, kinds in sorted(types.items()):
        # What the machine can measure differs.
        is_measured = re.search(r"(instructions|cycles)_per_item|max_rss_bytes", path)
        if path:
            print(f"    {path}: {'null or number' if is_measured else ' or '.join(sorted(kinds))}")


def rule_commands(folder: Path) -> None:
    (folder / "traffic").write_text("".join(f"{json.dumps(record)}\n" for record in TRAFFIC))
    traffic = shlex.quote(str(folder / "traffic"))
    show("eval", run(f"eval --json --with-request {RULES} {traffic}"))
    show("check", run("""check --json -e 'lower(http.host) eq "A"'"""))
    show("explain", *(run(f"explain --json --line {line} --rule off {RULES} {traffic}") for line in (1, 2)))
    show("diff", run(f"diff --json expression.txt seclang.conf {traffic}"))
    show("test", run(f"test --json {RULES} cases.yaml"))
    show("profile", run(f"""profile --json {RULES} -e 'http.host matches "^a$"' {traffic}"""))
    bench = f"bench --json --rounds 1 --by-operator expression.txt {traffic}"
    (folder / "baseline").write_text(run(bench))
    show("bench", run(f"{bench} --tolerance 1000000 --baseline {shlex.quote(str(folder / 'baseline'))}"))
    show("fmt", run(f"fmt --json -e {shlex.quote(EXPRESSION)}"), by_name=True)


def hash_commands(folder: Path) -> None:
    hashes, index, log = (shlex.quote(str(path)) for path in (HASHES, folder / "index", folder / "audit"))
    audited = f"--json --audit-log {log}"
    show("hash build, add, remove, disable and enable", run(f"hash build {audited} hashes.csv -o {index}"))
    run(f"hash disable {audited} {index} p2")
    show("hash info", run(f"hash info --json {index}"))
    numbers = f"hash match {hashes}/list.txt {hashes}/queries.txt"
    images = f"hash match --rotations --also hashes.csv {index} {hashes}/uploads"
    allowed = f"hash match --allow {hashes}/uploads/c.webp {index} {hashes}/uploads/c.webp"
    show("hash match", run(f"{numbers} {audited}"), run(f"{images} {audited}", 2), run(f"{allowed} {audited}"))
    show("hash image", *(run(f"hash image --json {flag} {hashes}/uploads", 2) for flag in ("", "--rotations")))
    show("hash, the audit log", (folder / "audit").read_text())
    for title, command in ("hash match", numbers), ("hash image", f"hash image {hashes}/reviewed"):
        print(f"{title} --csv\n    {run(f'{command} --csv').splitlines()[0]}")


def fetch(address: str, target: str, body: bytes | None = None) -> str:
    connection = http.client.HTTPConnection(address, timeout=90)
    connection.request("POST" if body else "GET", target, body)
    return connection.getresponse().read().decode()


def proxy() -> None:
    # Every request is stopped, so the upstream need not answer.
    with socket.create_server(("127.0.0.1", 0)) as upstream:
        options = f"proxy {RULES} --field account.plan=free --listen 0 --admin 0"
        options += f" --upstream http://127.0.0.1:{upstream.getsockname()[1]}"
        pipe = subprocess.PIPE
        with subprocess.Popen([TAMIS, *options.split()], cwd=STORED, stdout=pipe, stderr=pipe, text=True) as server:
            try:
                assert server.stderr
                addresses = (found[1] for line in server.stderr if (found := re.search(r" on http://([\d.:]+)", line)))
                admin, site = next(addresses), next(addresses)
                fetch(site, "/?q=forbidden")
                fetch(site, "/", LISTED_IMAGE)
                metrics = fetch(admin, "/metrics")
            finally:
                server.terminate()
            show("proxy, the log", server.communicate()[0])
    print("proxy, the metrics")
    for name, kind in sorted(re.findall(r"^# TYPE (\w+) (\w+)", metrics, re.MULTILINE)):
        labels = sorted(set(re.findall(rf"^{name}\w*{{(\w+)=", metrics, re.MULTILINE)))
        print(f"    {name}{{{', '.join(labels)}}}: {kind}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rule_commands(Path(scratch))
        hash_commands(Path(scratch))
    proxy()
