"""The details of a rule that matched."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Match:
    """A rule that matched. Its texts can hold a client's bytes, so escape them where they are shown."""

    id: str
    message: str | None
    """Its `msg` or `description`."""
    severity: int | None
    """From 0, an emergency, to 7. SecLang only."""
    tags: tuple[str, ...]
    variable: bytes | None
    """Such as `ARGS:q`. SecLang only."""
    value: bytes | None
    """That of the variable, after the rule's transformations. SecLang only."""
    data: bytes | None
    """Its `logdata`. SecLang only."""
