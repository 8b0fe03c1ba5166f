"""Runs a command line of the manual. What would build, install or listen is kept to the scratch folder."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable
from functools import cache

import servers
from folder import BUILT, Folder
from pages import ROOT


@cache
def help_of(words: str) -> str:
    command = [str(BUILT / "tamis"), *words.split()[1:], "--help"]
    environment = os.environ | {"COLUMNS": "100", "NO_COLOR": "1"}
    return subprocess.run(command, env=environment, check=True, capture_output=True, encoding="utf-8").stdout


def commands_under(words: str) -> list[str]:
    """`words` and every command below it, such as `tamis hash add`."""
    listing = help_of(words).partition("\nCommands:\n")[2].partition("\n\n")[0]
    names = [name for name in re.findall(r"^  ([a-z-]+)", listing, re.MULTILINE) if name != "help"]
    return [words, *(inner for name in names for inner in commands_under(f"{words} {name}"))]


def flags(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def check_usage(line: str) -> None:
    """For a line with placeholders: its command and its flags exist."""
    words = re.match(r"tamis( [a-z]+(?= |$)){0,2}", line)
    assert words and flags(line) <= flags(help_of(words[0])), line


def check_script(_folder: Folder, line: str) -> None:
    """Tests and benchmarks are not run from a test. They exist, as do the suites that are named."""
    script, *arguments = [word for word in shlex.split(line, comments=True) if "=" not in word]
    found = list(ROOT.glob(script))
    assert found and all(os.access(path, os.X_OK) for path in found), f"{script} is not a program"
    if script == "benches/compare":
        for suite in filter(str.islower, arguments):
            assert (ROOT / "benches" / "suites" / f"{suite}.py").exists(), f"there is no suite {suite}"


def check_cargo(_folder: Folder, line: str) -> None:
    for package in re.findall(r" -p (\S+)", line):
        subprocess.run(["cargo", "pkgid", "--quiet", package], cwd=ROOT, check=True)


def check_packages(folder: Folder, line: str) -> None:
    folder.run(line.replace("sudo apt-get install", "dpkg-query --status"))


def run_elsewhere(_folder: Folder, _line: str) -> None:
    """scripts/test-release and scripts/test-python take these lines from the pages."""


def rewritten(pattern: str, replacement: str) -> tuple[str, Callable[[Folder, str], object]]:
    return pattern, lambda folder, line: folder.run(re.sub(pattern, replacement, line))


VARIABLES = r"(\w+=\S+ )*"
# The first pattern that fits the start of a line says what to do with it.
HANDLERS: list[tuple[str, Callable[[Folder, str], object]]] = [
    (r"tamis proxy ", servers.proxy),
    # An unoptimised build on a busy machine may miss a budget.
    (r"tamis .* --(budget|baseline) ", lambda folder, line: folder.run(line, statuses=(0, 1))),
    (r"(tamis|source|echo|printf|cat|sed|cc|make|bindings/nginx/build)\b", Folder.run),
    (r"cargo build --release && ", lambda folder, line: check_script(folder, line.partition(" && ")[2])),
    # scripts/test-release runs these through cargo itself.
    rewritten(r"cargo run --release --(?= )", "tamis"),
    (r"cargo run -p tamis-tower --example axum$", servers.axum_example),
    rewritten(r"sudo (make -C bindings/c install)", r"\1"),
    rewritten(r"sudo (install -D -m 644 -t) /", r"\1 ./"),
    rewritten(r"sudo ldconfig$", "ldconfig -n usr/lib"),
    (r"sudo apt-get install ", check_packages),
    (r"(cargo|pip) install ", run_elsewhere),
    (VARIABLES + r"(scripts|benches|fuzz)/", check_script),
    (VARIABLES + r"cargo (test|bench|doc|package|publish)\b", check_cargo),
]


def run(folder: Folder, line: str) -> None:
    handlers = [handler for pattern, handler in HANDLERS if re.match(pattern, line)]
    assert handlers, f"nothing runs `{line}`: add it to tests/manual/commands.py"
    handlers[0](folder, line)


def run_inline(folder: Folder, code: str) -> None:
    """Code in a sentence is run if it is a whole command, and else checked as far as it goes."""
    if code.startswith("tamis "):
        names_a_file = re.search(r"\w\.[a-z]", code) and not re.search(r"\b[A-Z]{2,}\b|\.\.\.", code)
        if names_a_file:
            run(folder, code)
        else:
            check_usage(code)
    elif re.match(VARIABLES + r"(cargo \w|scripts/test|benches/(compare|\w+\.py))", code):
        run(folder, code)
