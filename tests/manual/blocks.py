"""What runs each kind of fenced block."""

import json
import re
import shlex
from collections.abc import Callable

import commands
import programs
import servers
from folder import Folder


def lines(text: str) -> list[str]:
    """The commands of a script, with continued lines joined."""
    return [line for line in text.replace("\\\n", "").splitlines() if line and not line.startswith("#")]


def script(folder: Folder, text: str) -> None:
    for line in lines(text):
        commands.run(folder, line)


def transcript(folder: Folder, text: str) -> None:
    """Each `$ command` prints the lines after it, where `…` stands for any text."""
    before, *steps = re.split(r"^\$ ", text, flags=re.MULTILINE)
    assert steps and not before, "a transcript starts with a command"
    for step in steps:
        line, _, shown = step.partition("\n")
        assert "tamis proxy" not in line, "a server belongs in an `sh` block"
        found = folder.run(line, statuses=(0, 1, 2)).rstrip()
        pattern = ".*".join(map(re.escape, shown.rstrip().split("…")))
        # The stand-in for the Core Rule Set gives other answers.
        comparable = folder.crs or "crs.conf" not in text
        assert not comparable or re.fullmatch(pattern, found, re.DOTALL), f"$ {line}\n{found}"


def rules(folder: Folder, text: str) -> None:
    folder.run(f"tamis check --image-index banned=partner.csv {folder.write('sample.rules', text)}")


def expressions(folder: Folder, text: str) -> None:
    for line in text.splitlines():
        folder.run(f"tamis check --list office=office.txt -e {shlex.quote(line)}")


def cases(folder: Folder, text: str) -> None:
    folder.run(f"tamis test rules.yaml {folder.write('sample.cases', text)}")


def traffic(folder: Folder, text: str) -> None:
    verdicts = folder.run(f"tamis eval --json rules.yaml {folder.write('sample.traffic', text)} 2>/dev/null")
    assert json.loads(verdicts.splitlines()[0])["line"] == 1


RUNNERS: dict[str, Callable[[Folder, str], None]] = {
    "inline": commands.run_inline,
    "sh": script,
    "console": transcript,
    "yaml": rules,
    "apache": rules,
    "text expression": expressions,
    "yaml cases": cases,
    "json traffic": traffic,
    "text traffic": traffic,
    "http": traffic,
    "json log": servers.proxy_log,
    "nginx": servers.nginx,
    "rust": programs.rust,
    "c": programs.c,
}

# The blocks that need a build of their own, and the pages from which another script takes them.
ELSEWHERE = {
    "python": ("README.md", "docs/python.md", "bindings/python/README.md"),  # scripts/test-python
    "toml": ("docs/rust.md",),  # scripts/test-release
    "unmarked": ("docs/hash-exactness.md",),  # Formulas, not code.
    "text diagram": ("docs/architecture.md",),  # Drawings, not code.
}
