"""One expression, with no action."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tamis import _native, _tables
from tamis._columns import Columns
from tamis._options import Options, or_default
from tamis._traffic import Request, Traffic, opened
from tamis._values import wrong_type


class Filter:
    """One compiled Wireshark-syntax expression. Threads can share it, and it can be pickled.

    Many expressions run much faster as one `RuleSet`. Raises `RuleError` if the expression is faulty.

    >>> Filter('url_decode(http.request.uri.query) contains "<script"').matches({"uri": "/?q=%3Cscript%3E"})
    True
    """

    def __init__(self, expression: str, *, options: Options | None = None) -> None:
        if not isinstance(expression, str):
            raise wrong_type("expression", "a string", expression)
        self._compile(expression, or_default(options))

    @property
    def expression(self) -> str:
        """The expression, as it was written."""
        return self._expression

    def matches(self, request: Request) -> bool:
        """Whether the expression is true of a dict shaped like a line of traffic."""
        return self._native.matches(request)

    def mask(
        self,
        traffic: Traffic,
        *,
        columns: Columns | None = None,
        skip_invalid: bool = False,
        threads: int | None = None,
    ) -> NDArray[np.bool_]:
        """Whether it is true of each request of a table, a traffic file or an iterable of dicts.

        Args:
            columns: For a table, the field or member of a request that a column gives, where its name does not say.
            skip_invalid: Give false for a bad record, and warn, instead of raising `TrafficError`.
            threads: How many to use; by default one for each core.
        """
        with opened(traffic, self._options, columns, skip_invalid, threads) as requests:
            return self._native.mask(requests)

    def select(
        self, table: Any, *, columns: Columns | None = None, skip_invalid: bool = False, threads: int | None = None
    ) -> Any:
        """The rows that it is true of. The arguments are those of `mask`.

        A pandas, Polars or PyArrow table gives one of its own kind, and any other gives a PyArrow table.
        """
        rows = _tables.in_memory(table)
        with opened(rows, self._options, columns, skip_invalid, threads) as requests:
            return rows.rows(self._native.mask(requests))

    def _compile(self, expression: str, options: Options) -> None:
        self._expression, self._options = expression, options
        self._native = _native.Filter(options._compiler, expression)

    def __getstate__(self) -> tuple[str, Options]:
        return self._expression, self._options

    def __setstate__(self, state: tuple[str, Options]) -> None:
        self._compile(*state)

    def __repr__(self) -> str:
        return f"Filter({self._expression!r})"
