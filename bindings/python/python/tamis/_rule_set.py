"""Rules compiled as a whole."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from tamis import _native, _tables
from tamis._columns import Columns
from tamis._errors import Diagnostic, RuleError
from tamis._native import Verdict
from tamis._options import File, Options, json_file, or_default, read_file
from tamis._reports import Explanation, Profile
from tamis._traffic import Request, Traffic, opened
from tamis._values import Path, to_bytes, wrong_type

Rules: TypeAlias = str | bytes | Mapping[str, Any] | Sequence[Mapping[str, Any]]
Located: TypeAlias = tuple[File, str]


class RuleSet:
    """Wireshark-syntax rules, ModSecurity rules or both. Threads can share it, and it can be pickled.

    Each argument is the text of a rule file (JSON, YAML, SecLang or one expression), or what `json.load` would make
    of one. For files see `load`. Raises `RuleError` if the rules are faulty.

    >>> rules = RuleSet([{"id": "no-admin", "action": "block", "expression": 'http.request.uri.path eq "/admin"'}])
    >>> rules.evaluate({"uri": "/admin"})
    Verdict(action='block', rule='no-admin', matched=['no-admin'])
    """

    def __init__(self, *rules: Rules, options: Options | None = None) -> None:
        names = ["rules"] if len(rules) == 1 else [f"rules {number + 1}" for number in range(len(rules))]
        files = [(file_of(name, it), os.path.abspath(name)) for name, it in zip(names, rules, strict=True)]
        try:
            self._compile(files, or_default(options))
        except RuleError as error:
            if not any(isinstance(it, str) and os.path.isfile(it) for it in rules):
                raise
            hint = "A file's name was given as the text of rules; for files see RuleSet.load."
            raise RuleError(f"{error}\n{hint}", error.diagnostics) from None

    @classmethod
    def load(cls, path: Path, /, *more: Path, options: Options | None = None) -> "RuleSet":
        """Reads rule files, which run in this order within each phase."""
        rules = cls.__new__(cls)
        rules._compile([(read_file("path", it), os.path.abspath(it)) for it in (path, *more)], or_default(options))
        return rules

    @property
    def rule_ids(self) -> list[str]:
        """The ids of the enabled rules."""
        return self._native.rule_ids()

    @property
    def host_fields(self) -> list[str]:
        """The fields that rules read and that have no value unless a request's `fields` or a column gives one."""
        return self._native.host_fields()

    @property
    def is_stateful(self) -> bool:
        """Whether one request can change the verdict on another, as with a rate limit."""
        return self._native.is_stateful()

    @property
    def warnings(self) -> list[Diagnostic]:
        """What was accepted but deserves a look, such as a directive that is ignored."""
        return self._native.warnings()

    def evaluate(self, request: Request) -> Verdict:
        """Judges a dict shaped like a line of traffic, and its `response` if it has one."""
        return self._native.evaluate(request)

    def evaluate_many(
        self, traffic: Traffic, *, columns: Columns | None = None, fresh: bool = True, threads: int | None = None
    ) -> list[Verdict]:
        """Judges each request of a table, a traffic file or an iterable of dicts. See `label` for the arguments."""
        with opened(traffic, self._options, columns, False, threads) as requests:
            return self._for_replay(fresh).evaluate_many(requests)

    def label(
        self,
        table: Any,
        *,
        columns: Columns | None = None,
        prefix: str = "",
        skip_invalid: bool = False,
        fresh: bool = True,
        threads: int | None = None,
    ) -> Any:
        """The table with the columns `action`, `rule`, `matched` and `anomaly_score` added.

        A pandas, Polars or PyArrow table gives one of its own kind, and any other gives a PyArrow table.

        Args:
            columns: The field or member of a request that a column gives, where its name does not say.
            prefix: Goes before the names of the new columns.
            skip_invalid: Give nulls for a bad row, and warn, instead of raising `TrafficError`.
            fresh: Count rate limits from nothing, so that the same call gives the same answer. If false, go on
                with the counters of `evaluate`.
            threads: How many to use; by default one for each core. Stateful rules use one.
        """
        rows = _tables.in_memory(table)
        names = _tables.new_names(rows.names, _tables.LABELS, prefix)
        with opened(rows, self._options, columns, skip_invalid, threads) as requests:
            return rows.labelled(self._for_replay(fresh).label(requests), names)

    def select(
        self,
        table: Any,
        *,
        columns: Columns | None = None,
        prefix: str = "",
        skip_invalid: bool = False,
        fresh: bool = True,
        threads: int | None = None,
    ) -> Any:
        """As `label`, but only the rows that some rule matched or stopped."""
        rows = _tables.in_memory(table)
        names = _tables.new_names(rows.names, _tables.LABELS, prefix)
        with opened(rows, self._options, columns, skip_invalid, threads) as requests:
            labels = self._for_replay(fresh).label(requests)
        return type(rows)(rows.labelled(labels, names)).rows(labels.caught())

    def explain(self, request: Request, *, also: str | Iterable[str | int] = (), fresh: bool = True) -> Explanation:
        """Judges a request, and tells how each matching rule came to match.

        Args:
            also: The ids of rules to explain even if they do not match.
            fresh: Leave the counters of `evaluate` alone. If false, they apply, and count this request.
        """
        ids = [str(also)] if isinstance(also, str | int) else [str(id) for id in also]
        return Explanation(*_native.explain(self._for_replay(fresh), request, ids))

    def profile(self, traffic: Traffic, *, columns: Columns | None = None, skip_invalid: bool = False) -> Profile:
        """Times each rule, on one thread, over a table, a traffic file or an iterable of dicts. See `label`."""
        with opened(traffic, self._options, columns, skip_invalid, 1) as requests:
            return Profile(*_native.profile(self._native, requests))

    def _compile(self, files: list[Located], options: Options) -> None:
        self._files, self._options = files, options
        self._native = _native.RuleSet(options._compiler, files)

    def _for_replay(self, fresh: bool) -> _native.RuleSet:
        return self._native.afresh() if fresh else self._native

    def __getstate__(self) -> tuple[list[Located], Options]:
        return self._files, self._options

    def __setstate__(self, state: tuple[list[Located], Options]) -> None:
        self._compile(*state)

    def __len__(self) -> int:
        return len(self.rule_ids)

    def __repr__(self) -> str:
        names = [name for (name, _), _ in self._files]
        shown = ", ".join(map(repr, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        return f"<tamis.RuleSet of {len(self)} rule{'s' * (len(self) != 1)} from {shown or 'nothing'}>"


def file_of(name: str, rules: Rules) -> File:
    if isinstance(rules, str | bytes):
        return name, to_bytes(rules) if isinstance(rules, str) else rules
    if isinstance(rules, Mapping | Sequence):
        return json_file(name, dict(rules) if isinstance(rules, Mapping) else list(rules))
    raise wrong_type(name, "the text of rules, a dict or a list of dicts (for files see RuleSet.load)", rules)
