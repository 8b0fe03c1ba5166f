"""Exceptions and warnings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Diagnostic:
    """An error or a warning about a place in some rules. `str()` gives the line with the place underlined."""

    is_error: bool
    message: str
    help: str | None
    rule: str | None
    file: str
    line: int
    """From 1."""
    column: int
    """In characters, from 1."""
    span: tuple[int, int]
    """In characters, so that `text[slice(*span)]` is the place."""
    _rendered: str = field(repr=False)

    def __str__(self) -> str:
        return self._rendered


class Error(Exception):
    """The base of every exception of this package."""


class RuleError(Error, ValueError):
    """Rules, a list or a scheme do not load. `diagnostics` has every fault; the other attributes are the first's."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)
        first = next(it for it in diagnostics if it.is_error)
        self.message = first.message
        self.rule = first.rule
        self.file = first.file
        self.line = first.line
        self.column = first.column
        self.span = first.span

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.diagnostics)


class TrafficError(Error, ValueError):
    """A request cannot be read. It is at `line` of `file`, or at `row` (from 0) of a table or an iterable."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None, row: int | None = None) -> None:
        super().__init__(message)
        self.file = file
        self.line = line
        self.row = row


class HashError(Error, ValueError):
    """An index file, a list of hashes or a threshold cannot be used. The message never holds a hash."""


class ImageError(Error, ValueError):
    """A picture cannot be hashed."""


class TrafficWarning(UserWarning):
    """Part of some traffic was ignored or skipped."""
