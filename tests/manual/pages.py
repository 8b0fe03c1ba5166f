"""Finds the code in the README and the manual."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/**/*.md", "bindings/*/*.md")
    for path in ROOT.glob(pattern)
)


@dataclass(frozen=True)
class Sample:
    place: str
    # The words that follow the fence, other than a title; `inline` for code in a sentence.
    kind: str
    text: str
    # The file that later samples find this one in, from `title="rules.yaml"`.
    title: str | None = None


def tokens(page: str) -> list[Token]:
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def samples(page: str) -> Iterator[Sample]:
    for token in tokens(page):
        place = f"{page}:{token.map[0] + 1}" if token.map else page
        if token.type in ("fence", "code_block"):
            kind, _, title = (token.info or "unmarked").partition(" title=")
            yield Sample(place, kind, token.content, title.strip('"') or None)
        yield from (Sample(place, "inline", it.content) for it in token.children or [] if it.type == "code_inline")


def links(page: str) -> Iterator[str]:
    for token in tokens(page):
        for child in token.children or []:
            if target := child.attrGet("href") or child.attrGet("src"):
                yield str(target)
