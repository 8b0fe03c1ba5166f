"""Prints the public Rust API, one signature a line, from the pages that rustdoc made.

cargo-public-api would do, but it does not look into the items that one crate re-exports from another.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup, Tag

# The other automatic traits follow from private fields, and are not promised.
PROMISED_AUTO_TRAITS = re.compile(r"\b(Send|Sync) for ")
# What `derive` adds for the compiler's own use differs between versions of Rust.
COMPILER_TRAITS = re.compile(r"\b(StructuralPartialEq|TrivialClone) for ")


def page(path: Path) -> BeautifulSoup:
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def one_line(code: Tag) -> str:
    for aside in code.select("summary, .tooltip"):
        aside.decompose()
    for clause in code.select(".where"):
        clause.insert_before(" ")
    text = " ".join(code.get_text().split())
    return re.sub(r",? (?=\))|(?<=\() |,$", "", text)


def signatures(item: BeautifulSoup) -> Iterator[str]:
    yield from map(one_line, item.select("pre.item-decl"))
    yield from map(one_line, item.select("#implementations-list h4.code-header"))
    traits = map(one_line, item.select("#trait-implementations-list h3.code-header"))
    yield from (it for it in traits if not COMPILER_TRAITS.search(it))
    automatic = map(one_line, item.select("#synthetic-implementations-list h3.code-header"))
    yield from filter(PROMISED_AUTO_TRAITS.search, automatic)


def main() -> None:
    for crate in map(Path, sys.argv[1:]):
        links = page(crate / "all.html").select("ul.all-items a")
        for link in sorted(links, key=Tag.get_text):
            declaration, *members = signatures(page(crate / str(link["href"])))
            print(f"{crate.name}::{link.get_text()}: {declaration}")
            for member in sorted(members):
                print(f"    {member}")


if __name__ == "__main__":
    main()
