"""Every host gives every case of cases.yaml the verdict that the case expects."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import pytest

import replay_hosts
import server_hosts
from replay_hosts import Job, Results
from table import CONFIGURATIONS, ROOT, TABLE, Case, Configuration

HOSTS: dict[str, Callable[[Job], Results]] = {
    "eval": replay_hosts.tamis_eval,
    "explain": replay_hosts.tamis_explain,
    "test": replay_hosts.tamis_test,
    "diff": replay_hosts.tamis_diff,
    "python": replay_hosts.python,
    "c_evaluate": replay_hosts.c_evaluate,
    "c_inspection": replay_hosts.c_inspection,
    "tower": server_hosts.tower,
    "proxy": server_hosts.proxy,
    "nginx": server_hosts.nginx,
}
CASES = [(configuration, case) for configuration in CONFIGURATIONS for case in configuration.cases]
REFUSALS = [(configuration, case) for configuration, case in CASES if case.expected.status and not case.expected.rule]


def for_each(cases: list[tuple[Configuration, Case]]) -> pytest.MarkDecorator:
    return pytest.mark.parametrize(("configuration", "case"), cases, ids=[f"{a.name}: {b.name}" for a, b in cases])


@cache
def results(host: str, configuration: Configuration) -> Results:
    return HOSTS[host](Job.of(configuration, host))


@cache
def replayed_log(configuration: Configuration) -> Results:
    lines = {id: it["logged"] for id, it in results("proxy", configuration).items() if it["logged"]}
    return dict(zip(lines, Job.of(configuration, "eval").tamis("eval", lines.values()), strict=True))


def skip_if_unseen(case: Case, *hosts: str) -> None:
    for host in hosts:
        if host in case.skips:
            pytest.skip(case.skips[host])


@for_each(CASES)
@pytest.mark.parametrize("host", HOSTS)
def test_verdict(host: str, configuration: Configuration, case: Case) -> None:
    skip_if_unseen(case, host)
    result: dict[str, Any] = {"notice_codes": []} | results(host, configuration)[case.id]
    it = case.expected
    expected: dict[str, Any] = {"action": it.action, "rule": it.rule, "notice_codes": it.notice_codes}
    # nginx shows a verdict's status only by answering with it.
    if host != "nginx":
        expected["status"] = it.status
    if host in ("c_inspection", "tower", "proxy", "nginx"):
        stops = it.status is not None and it.applied
        expected |= {"answer": it.status if stops else case.response_status, "forwarded": not stops}
    if host == "test":
        expected["passed"] = True
    assert {key: result.get(key) for key in expected} == expected


@for_each(REFUSALS)
def test_the_logged_line_of_a_refusal_replays_to_its_status(configuration: Configuration, case: Case) -> None:
    skip_if_unseen(case, "log", "proxy", "eval")
    assert replayed_log(configuration)[case.id].get("status") == case.expected.status


def test_the_table_has_every_notice_code() -> None:
    variants = re.findall(r"^    (\w+),$", (ROOT / "crates/http/src/notice.rs").read_text(), re.MULTILINE)
    codes = [re.sub(r"\B([A-Z])", r"_\1", variant).lower() for variant in variants]
    expected = {code for _, case in CASES for code in case.expected.notice_codes}
    assert set(codes) - expected == TABLE["codes_without_a_case"].keys()


def test_skips_name_hosts() -> None:
    assert {host for _, case in CASES for host in case.skips} <= {*HOSTS, "log"}
