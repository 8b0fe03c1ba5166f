"""Explanations and profiles."""

import html
import json
from dataclasses import dataclass, field
from typing import Any

from tamis._native import Verdict


class Report:
    _text: str
    _json: str

    def to_dict(self) -> dict[str, Any]:
        """Everything in it, as the command's `--json` has it."""
        return dict(json.loads(self._json))

    def __str__(self) -> str:
        return self._text

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self._text)


@dataclass(frozen=True)
class Explanation(Report):
    """Why a request got its verdict. `str()` gives the report of `tamis explain`."""

    verdict: Verdict
    exclusion: str | None = field(repr=False)
    """If SecLang rules stop the request, the narrowest SecLang that lets it through when it is loaded before them."""
    _text: str = field(repr=False)
    _json: str = field(repr=False)


@dataclass(frozen=True, repr=False)
class Profile(Report):
    """What each rule costs on some traffic. `str()` gives the report of `tamis profile`."""

    _text: str
    _json: str
    _html: str

    @property
    def requests(self) -> int:
        """How many requests it covers."""
        return int(self.to_dict()["requests"])

    @property
    def p99_ns(self) -> int:
        """The time within which 99% of requests were judged."""
        return int(self.to_dict()["latency"]["p99_ns"])

    @property
    def rules(self) -> list[dict[str, Any]]:
        """The `id`, `total_ns`, `ns_per_run`, `runs` and `matches` of each rule, the most costly first."""
        return list(self.to_dict()["rules"])

    def to_html(self) -> str:
        """The report as one page with charts, which loads nothing and runs no script."""
        return self._html

    def _repr_html_(self) -> str:
        # In a frame, the page's styles cannot reach the notebook.
        return f'<iframe sandbox srcdoc="{html.escape(self._html)}" style="width:100%;height:40em;border:0"></iframe>'

    def __repr__(self) -> str:
        return f"<tamis.Profile of {self.requests:,} requests, p99 {self.p99_ns / 1000:.1f} µs>"
