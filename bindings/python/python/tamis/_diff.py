"""What a change of rules does to recorded traffic."""

from dataclasses import dataclass
from typing import Literal

from tamis import _native
from tamis._columns import Columns
from tamis._rule_set import RuleSet
from tamis._traffic import Traffic, opened
from tamis._values import count, wrong_type


@dataclass(frozen=True)
class Example:
    """Enough of a request to recognise it and to find it again."""

    place: int
    """Its line in a file, from 1, or its position in a table or an iterable, from 0."""
    method: bytes
    uri: bytes


@dataclass(frozen=True)
class Change:
    """One way in which verdicts differ, and the requests that share it."""

    kind: Literal["decision", "gained", "lost"]
    """The action or the rule that ended evaluation changed; or a rule matches now, or no longer."""
    rule: str | None
    """The rule that was gained or lost."""
    old: tuple[str, str | None] | None
    """For a change of decision, the old action and rule."""
    new: tuple[str, str | None] | None
    """For a change of decision, the new action and rule."""
    count: int
    examples: list[Example]


@dataclass(frozen=True)
class Diff:
    """How many requests two rule sets judge differently, and in what ways."""

    requests: int
    changed: int
    decided_differently: int
    changes: list[Change]
    """Changes of decision, then of matches; within each, the most common first."""


def diff(
    old: RuleSet,
    new: RuleSet,
    traffic: Traffic,
    *,
    columns: Columns | None = None,
    examples: int = 3,
    skip_invalid: bool = False,
    threads: int | None = None,
) -> Diff:
    """Replays a table, a traffic file or an iterable of dicts through two rule sets, and counts what changed.

    It keeps up to `examples` requests for each change. The other arguments are those of `RuleSet.label`; the traffic
    is read with the fields of `new`.
    """
    for name, rules in ("old", old), ("new", new):
        if not isinstance(rules, RuleSet):
            raise wrong_type(name, "a tamis.RuleSet", rules)
    with opened(traffic, new._options, columns, skip_invalid, threads) as requests:
        totals = _native.diff(old._for_replay(True), new._for_replay(True), requests, count("examples", examples))
    return Diff(*totals[:3], [Change(*it[:5], [Example(*example) for example in it[5]]) for it in totals[3]])
