"""Time and peak memory for each kind of input, at its usual size and at ten times that. Needs GNU time."""

import json
import random
import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from workloads import generate

from .common import TAMIS, build, cached, generated, row, table
from .replay import access_log

ROUNDS = 3
COPIES = 200
# Linear is 10; sorting and the caches add some. Quadratic would be 100.
MOST_GROWTH = 25

Command = list[object]

# Only the last item of each request holds "evil", so a block shows that all of it was read.
SECLANG = r"""SecRuleEngine On
SecRequestBodyAccess On
SecRequestBodyNoFilesLimit 8388608
SecRule REQUEST_HEADERS:Content-Type "json" "id:1,phase:1,pass,nolog,ctl:requestBodyProcessor=JSON"
SecRule REQUEST_HEADERS:Content-Type "xml" "id:2,phase:1,pass,nolog,ctl:requestBodyProcessor=XML"
SecRule ARGS_NAMES "." "id:3,phase:2,pass,nolog,setvar:'tx.seen_%{MATCHED_VAR_NAME}=+1'"
SecRule TX:/^seen_/ "@gt 1" "id:4,phase:2,pass,log"
SecRule ARGS|REQUEST_HEADERS|XML:/* "@detectSQLi" "id:5,phase:2,pass,log,t:urlDecodeUni"
SecRule ARGS|REQUEST_HEADERS|XML:/* "\bevil\b" "id:6,phase:2,deny,log,t:lowercase"
"""
WIRESHARK = r"""- action: log
  expression: any(lower(url_decode(http.request.uri.args.values[*])[*])[*] contains "<script")
- action: log
  expression: any(http.request.body.form.values[*] matches "(?i)union\s+select") or
    any(http.request.body.multipart.values[*] contains "<?php") or
    has_key(http.request.headers, "x-debug") or has_key(http.request.uri.args, "debug") or
    lookup_json_string(http.request.body.raw, "role") eq "admin"
"""


def saved(name: str, lines: Iterable[str]) -> Path:
    return cached(f"scaling-{name}", lambda file: file.writelines(f"{line}\n".encode() for line in lines))


def tokens(count: int) -> list[str]:
    r = random.Random(1)
    return [generate.token(r, 12) for _ in range(count)]


def blocking(expression: str) -> list[str]:
    return [json.dumps([{"action": "block", "expression": expression}])]


def wireshark_rules(count: int) -> Command:
    return ["check", generated(".json", "rules", count)]


def seclang_rules(count: int) -> Command:
    rules = (
        rf'SecRule ARGS|REQUEST_HEADERS "{word[:6]}\W+{word[6:]}" "id:{n},phase:2,deny,t:lowercase,setvar:tx.n{n}=1"'
        for n, word in enumerate(tokens(count), 1)
    )
    return ["check", saved(f"rules-{count}.conf", ["SecRuleEngine On", *rules])]


def skips(count: int) -> Command:
    rules = (f'SecRule ARGS:a "@eq {n}" "id:{n},nolog,setvar:tx.n{n}=1,skipAfter:M{n}"' for n in range(1, count + 1))
    landings = (f'SecMarker M{n}\nSecRule TX:n{n} "@eq 1" "id:{count + n},deny"' for n in range(1, count + 1))
    return ["check", saved(f"skips-{count}.conf", ["SecRuleEngine On", *rules, *landings])]


def exclusions(count: int) -> Command:
    rules = (
        f'SecRule ARGS "@streq a{n}" "id:{n},deny"\nSecRuleUpdateTargetById {n} !ARGS:a\n'
        f'SecRule REQUEST_URI "@streq /{n}" "id:{count + n},phase:1,nolog,ctl:ruleRemoveTargetById={n};ARGS:b"'
        for n in range(1, count + 1)
    )
    return ["check", saved(f"exclusions-{count}.conf", ["SecRuleEngine On", *rules])]


def literals(count: int) -> Command:
    expression = " or ".join(f'http.user_agent contains "{word}"' for word in tokens(count))
    return ["check", saved(f"literals-{count}.json", blocking(expression))]


def phrases(count: int) -> Command:
    rule = f'SecRule ARGS "@pmFromFile {saved(f"phrases-{count}.txt", tokens(count)).name}" "id:1,deny"'
    return ["check", saved(f"phrases-{count}.conf", ["SecRuleEngine On", rule])]


def addresses(count: int) -> Command:
    r = random.Random(1)
    entries = saved(f"addresses-{count}.txt", (".".join(map(str, r.randbytes(4))) for _ in range(count)))
    return ["check", f"--list=bad={entries}", "-e", "ip.src in $bad"]


def texts(count: int) -> Command:
    return ["check", f"--list=bad={saved(f'texts-{count}.txt', tokens(count))}", "-e", "http.host in $bad"]


def requests(name: str, make: Callable[[dict[str, str]], object], copies: int = COPIES) -> Callable[[int], Command]:
    """Judges copies of the request that `make` makes of so many names and values."""

    def command(count: int) -> Command:
        items = {f"k{n}": word for n, word in enumerate(tokens(count - 1))} | {"last": " evil"}
        traffic = saved(f"{name}-{count}.jsonl", [json.dumps(make(items))] * copies)
        rules = ["--rules", saved("rules.yaml", [WIRESHARK]), "--rules", saved("rules.conf", [SECLANG])]
        return ["eval", "--json", "--body-limit", 8 << 20, *rules, traffic]

    return command


def form(items: dict[str, str]) -> str:
    return "&".join(f"{name}={value.replace(' ', '+')}" for name, value in items.items())


def post(content_type: str, body: str) -> object:
    return {"method": "POST", "headers": {"Content-Type": content_type}, "body": body}


def xml(items: dict[str, str]) -> object:
    return post("text/xml", "<r>" + "".join(f'<v n="{name}">{value}</v>' for name, value in items.items()) + "</r>")


def multipart(items: dict[str, str]) -> object:
    parts = (f'--b\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{it}\r\n' for name, it in items.items())
    return post("multipart/form-data; boundary=b", "".join(parts) + "--b--\r\n")


def hashes(kind: str, width: int) -> Callable[[int], Command]:
    def command(count: int) -> Command:
        def listed(entries: int) -> Path:
            r = random.Random(1)
            return saved(f"{kind}-{entries}.hex", (r.randbytes(width).hex() for _ in range(entries)))

        return ["hash", "match", "--json", listed(count), listed(1000)]

    return command


def log_lines(count: int) -> Command:
    return ["eval", "--json", generated(".json", "rules", 1_000), access_log(count)]


@dataclass
class Case:
    title: str
    usual: int
    command: Callable[[int], Command]
    # What each line of the output must hold.
    answer: bytes = b""


BLOCK = b'"action":"block"'
FORM = "application/x-www-form-urlencoded"
CASES = [
    Case("Wireshark-syntax rules", 1_000, wireshark_rules),
    Case("SecLang rules", 1_000, seclang_rules),
    Case("SecLang skips and markers", 1_000, skips),
    Case("SecLang exclusions", 1_000, exclusions),
    Case("Literals in one rule", 10_000, literals),
    Case("Phrases of `@pmFromFile`", 10_000, phrases),
    Case("Addresses in a list", 100_000, addresses),
    Case("Texts in a list", 100_000, texts),
    Case("Headers", 100, requests("headers", lambda items: {"headers": items}, 10 * COPIES), BLOCK),
    Case("Query arguments", 100, requests("query", lambda items: {"uri": "/?" + form(items)}, 10 * COPIES), BLOCK),
    Case("Fields of a form", 1_000, requests("form", lambda items: post(FORM, form(items))), BLOCK),
    Case("Members of JSON", 1_000, requests("json", lambda items: post("application/json", json.dumps(items))), BLOCK),
    Case("Elements of XML", 1_000, requests("xml", xml), BLOCK),
    Case("Parts of a multipart body", 1_000, requests("multipart", multipart), BLOCK),
    Case("144-byte hashes", 50_000, hashes("l2", 144), b'"distance":0'),
    Case("PDQ hashes", 100_000, hashes("pdq", 32), b'"distance":0'),
    Case("Log lines", 20_000, log_lines),
]


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: Command, answer: bytes) -> tuple[float, float]:
    """The processor time in milliseconds, and the peak memory in MB."""
    with tempfile.NamedTemporaryFile() as peak:
        # The kernel would count this process's memory in that of its own child.
        words = ["time", "--format=%M", f"--output={peak.name}", TAMIS, "--threads=1", *command]
        start = processor_seconds()
        done = subprocess.run([str(word) for word in words], capture_output=True, check=False)
        seconds = processor_seconds() - start
        if done.returncode != 0 or not all(answer in line for line in done.stdout.splitlines() or [b""]):
            raise SystemExit(f"{command} failed: {(done.stderr + done.stdout)[:500].decode(errors='replace')}")
        return seconds * 1e3, int(peak.read()) * 1024 / 1e6


def run() -> None:
    build()
    table("Input", "Usual count", "ms", "ms at 10x", "Ratio", "MB", "MB at 10x", "Ratio")
    steep = []
    for case in CASES:
        commands = [case.command(count) for count in (case.usual, 10 * case.usual)]
        usual, large = (min(measure(command, case.answer) for _ in range(ROUNDS)) for command in commands)
        pairs = list(zip(usual, large, strict=True))
        row(case.title, f"{case.usual:,}", *(it for a, b in pairs for it in (f"{a:.0f}", f"{b:.0f}", f"{b / a:.1f}")))
        steep += [case.title] if any(b > a * MOST_GROWTH for a, b in pairs) else []
    if steep:
        raise SystemExit(f"these grow more than {MOST_GROWTH} times: {', '.join(steep)}")
