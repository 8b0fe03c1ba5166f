from collections.abc import Iterator
from fnmatch import fnmatch

import pytest

from stacks import Server, application

# Tests that tamis does not pass, by patterns of their names. Each must fail, so a mended fault has to leave the list.
KNOWN_FAULTS = {
    "*behind_tamis?*-argument_names_in_brackets?": "Express reads the form field [q] as q, and the rules do not",
    "*behind_tamis?*-cookie_holding_json?": 'Express reads the cookie j:"text" as text, and the rules do not',
    "*behind_tamis?*.conf-json_under_another_media_type?": "SecLang parses JSON only if Content-Type says so",
}


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        for pattern, cause in KNOWN_FAULTS.items():
            if fnmatch(item.name, pattern):
                item.add_marker(pytest.mark.xfail(reason=cause, strict=True))


@pytest.fixture(scope="session")
def website() -> Iterator[Server]:
    with application("website") as started:
        yield started
