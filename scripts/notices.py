"""Prints THIRD-PARTY-NOTICES.txt: the licences and notices of the crates that tamis's binaries link."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from license_expression import Licensing

ROOT = Path(__file__).resolve().parent.parent
PRODUCTS = {"command": "tamis-cli", "C": "tamis-c", "Python": "tamis-python"}
LICENCE_FILE = re.compile(r"licen[cs]e|copying", re.IGNORECASE)
NOTICE_FILE = re.compile(r"notice|copyright", re.IGNORECASE)
NOT_LINKED = {"tests", "benches", "examples"}
# These crates are published without their licence.
SUPPLIED = {"barbacane-libinjection": ROOT / "crates/scan/LICENSE-libinjection"}
# These share a repository, and its licence, with another crate.
SIBLINGS = {"alloc-stdlib": "alloc-no-stdlib"}

PREFACE = """\
Third-party notices for tamis
=============================

Keep this file and LICENSE with any copy of the tamis command, the C library, the nginx module
(which contains the C library) or the Python package. `scripts/notices.py` generates it.

The detectors of SQL injection and cross-site scripting follow libinjection. Its notice is below,
under barbacane-libinjection.

Each product contains parts of Rust's standard library (MIT OR Apache-2.0), and the crates in this
table, some only on some platforms. A crate that offers Apache-2.0 is used under that licence, whose
text is in LICENSE. The other licences, and every crate's own notices, follow the table.
"""


def cargo(arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments.split(), "--locked"], cwd=ROOT, text=True)


def linked_by(product: str) -> set[tuple[str, str]]:
    """The name and version of each crate that it links on any platform."""
    tree = cargo(f"tree -p {product} --target=all --edges=normal,no-proc-macro --prefix=none")
    return {(name, version.removeprefix("v")) for name, version, *_ in map(str.split, tree.splitlines())}


def offers_apache(expression: str) -> bool:
    """Whether Apache-2.0 alone satisfies a licence expression."""
    licensing = Licensing()
    # Older crates write `MIT/Apache-2.0`.
    parsed = licensing.parse(expression.replace("/", " OR "))
    values = {it: licensing.TRUE if str(it) == "Apache-2.0" else licensing.FALSE for it in parsed.get_symbols()}
    return bool(parsed.subs(values, simplify=True) == licensing.TRUE)


def files_to_carry(package: dict[str, Any]) -> list[Path]:
    """Its notices, the licences of code that it bundles, and its own licence unless that is Apache-2.0."""
    if package["name"] in SUPPLIED:
        return [SUPPLIED[package["name"]]]
    folder, is_apache = Path(package["manifest_path"]).parent, offers_apache(package["license"])
    files = [it for it in sorted(folder.rglob("*")) if it.is_file() and it.suffix != ".rs"]
    files = [it for it in files if NOT_LINKED.isdisjoint(it.relative_to(folder).parts)]
    licences = [it for it in files if LICENCE_FILE.match(it.name) and "apache" not in it.name.lower()]
    if not licences and not is_apache:
        sys.exit(f"{package['name']} is published without its licence: add the text to SUPPLIED")
    licences = [it for it in licences if not is_apache or it.parent != folder]
    return licences + [it for it in files if NOTICE_FILE.match(it.name)]


def main() -> None:
    linked = {label: linked_by(product) for label, product in PRODUCTS.items()}
    # Versions are left out, so that the file changes only when a crate or a notice does.
    table: dict[tuple[str, str], set[str]] = defaultdict(set)
    texts: dict[str, set[str]] = defaultdict(set)
    packages = json.loads(cargo("metadata --format-version=1"))["packages"]
    for package in sorted(packages, key=lambda it: (it["name"], it["version"])):
        users = {label for label, crates in linked.items() if (package["name"], package["version"]) in crates}
        if users and package["source"]:
            table[package["name"], package["license"]] |= users
            owner = next((it for it in packages if it["name"] == SIBLINGS.get(package["name"])), package)
            for file in files_to_carry(owner):
                lines = file.read_text(encoding="utf-8").strip("\n").splitlines()
                texts["\n".join(map(str.rstrip, lines))].add(package["name"])

    print(PREFACE)
    print(f"{'Crate':28} {'Part of':20} Licence")
    for (name, licence), users in table.items():
        print(f"{name:28} {', '.join(it for it in PRODUCTS if it in users):20} {licence}")
    for text, names in texts.items():
        print("", "-" * 100, ", ".join(sorted(names)), "-" * 100, "", text, sep="\n")


main()
