import copy
import io
import ipaddress
import json
import pickle
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest

import tamis
from support import RATE_LIMIT, STARTER, third_party

SECLANG = """
SecRuleEngine On
SecRule ARGS "@pmFromFile words.data" "id:7,phase:1,deny,status:418,log,t:lowercase,msg:'Word',tag:a,severity:2"
SecRule RESPONSE_STATUS "@eq 500" "id:8,phase:3,deny,log"
"""


@pytest.fixture
def seclang(tmp_path):
    (tmp_path / "words.data").write_text("attack\n")
    (tmp_path / "rules.conf").write_text(SECLANG)
    return tmp_path / "rules.conf"


def test_a_verdict_names_the_action_and_the_rules():
    rules = tamis.RuleSet.load(STARTER)
    verdict = rules.evaluate({"uri": "/.env"})
    assert (verdict.action, verdict.rule, verdict.matched) == ("block", "secret-files", ["secret-files"])
    assert repr(verdict) == "Verdict(action='block', rule='secret-files', matched=['secret-files'])"
    assert pickle.loads(pickle.dumps(verdict)) == verdict != rules.evaluate({})
    quiet = rules.evaluate({})
    assert (quiet.action, quiet.rule, quiet.matched, quiet.status) == ("allow", None, [], None)
    quiet.matched.append("mine")
    assert rules.evaluate({}).matched == []


def test_both_languages_run_together_with_details(seclang):
    rules = tamis.RuleSet.load(STARTER, seclang)
    verdict = rules.evaluate({"uri": "/?q=ATTACK"})
    assert (verdict.rule, verdict.status) == ("7", 418)
    assert verdict.matches == [tamis.Match("7", "Word", 2, ("a",), b"ARGS:q", b"attack", None)]
    restored = pickle.loads(pickle.dumps(verdict))
    restored.matched.clear()
    assert {restored, copy.deepcopy(verdict)} == {verdict} and restored.matches == verdict.matches
    assert verdict != rules.evaluate({"uri": "/?other=ATTACK"}) and verdict != "block"
    assert rules.evaluate({"response": {"status": 500}}).rule == "8"
    assert rules.rule_ids[-2:] == ["7", "8"]


def test_the_core_rule_set():
    rules = tamis.RuleSet.load(third_party("crs/pl1.conf"))
    verdict = rules.evaluate({"uri": "/?id=1'+or+'1'='1", "headers": {"Host": "example.com", "User-Agent": "x"}})
    assert (verdict.action, verdict.anomaly_score) == ("block", 5)
    assert "942100" in verdict.matched


@pytest.mark.parametrize(
    ("expression", "request_"),
    [
        (r'raw.http.request.uri.path eq "/\xff"', {"uri": b"/\xff"}),
        (r'raw.http.request.uri.path eq "/\xff"', {"uri": "/\udcff"}),
        (r'http.request.body.raw eq "\x00"', {"body": bytearray(1)}),
        ('http.request.body.raw eq "a"', {"body_base64": "YQ=="}),
        ('http.user_agent eq "a"', {"headers": [("User-Agent", b"a")]}),
        ('http.user_agent eq "a, b"', {"headers": {"User-Agent": ["a", "b"], "Host": None}}),
        ('http.user_agent eq "a"', MappingProxyType({"headers": MappingProxyType({"User-Agent": b"a"})})),
        ('http.user_agent eq "a"', {"headers": np.array([["User-Agent", "a"]])}),
        ('http.user_agent eq "a"', {"headers": [["User-Agent", it] for it in (None, "a", pd.NA, float("nan"))]}),
        ('http.user_agent eq "a"', {"headers": {"User-Agent": [None, "a"], "user-agent": pd.NA}}),
        ("not ssl", {"response": {"headers": [("Server", None)]}}),
        ("http.request.timestamp.msec eq 250", {"time": Decimal("86400.25")}),
        ("ip.src.asnum eq 9007199254740993", {"fields": {"ip.src.asnum": Decimal(2**53 + 1)}, "time": Decimal("NaN")}),
        ("ip.src eq ::1 and ssl", {"ip": ipaddress.ip_address("::1"), "scheme": "https"}),
        ("ip.src.asnum eq 7", {"fields": {"ip.src.asnum": np.int32(7)}}),
        ("ip.src.asnum eq 7", {"fields": {"ip.src.asnum": 7.0}}),
        ('http.request.method eq "GET"', {"method": float("nan"), "ip": None}),
        ("http.request.timestamp.sec eq 86400", {"time": datetime(1970, 1, 2)}),
        ("http.request.timestamp.sec eq 82800", {"time": datetime(1970, 1, 2, tzinfo=timezone(timedelta(hours=1)))}),
        ("http.request.timestamp.sec eq 86400", {"time": np.datetime64("1970-01-02T00:00:00", "ns")}),
    ],
)
def test_python_values_stand_for_parts_of_a_request(expression, request_):
    assert tamis.Filter(expression).matches(request_)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"uri": 7}, "`uri`.*integer `7`, expected a string"),
        ({"uri": object()}, "`uri`.*object, expected a string"),
        ({"uri": "\ud800"}, "`uri`.*surrogates"),
        ({"ip": "-"}, "`-` is not an IP address"),
        ({"headers": "Host: a"}, r"expected an array of \[name, value\] pairs"),
        ({"headers": [("a", "b", "c")]}, r"expected a \[name, value\] pair"),
        ({"fields": {"ip.src.asnum": "7"}}, "expected a 64-bit integer"),
        ({"fields": {"ip.src.asnum": 2**70}}, "fits in 64 bits"),
        ({"fields": {"ip.src.contry": "DE"}}, "did you mean `ip.src.country`"),
        ({"time": "yesterday"}, "expected Unix seconds"),
        ({"response": {"status": "OK"}}, "expected an HTTP status as an integer"),
        ({"response": {"status": 65536}}, "`65536`, expected an HTTP status"),
        ({"response": {"status": -1}}, "`-1`, expected an HTTP status"),
        ({1: 2}, "expected a string"),
    ],
)
def test_a_bad_request_says_what_was_expected(request_, message):
    with pytest.raises(tamis.TrafficError, match=message):
        tamis.Filter("ssl").matches(request_)


def test_an_unknown_member_is_a_warning_even_if_it_holds_itself():
    request = {}
    request["url"] = request
    with pytest.warns(tamis.TrafficWarning, match="did you mean `uri`") as caught:
        tamis.RuleSet("ssl").evaluate(request)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tamis.Filter("ssl").matches("/"), TypeError, "expected a request as a dict"),
        (lambda: tamis.Filter(b"ssl"), TypeError, "expected a string"),
        (lambda: tamis.Filter("ssl", options={}), TypeError, "expected tamis.Options"),
        (lambda: tamis.Filter("ssl").mask({}), TypeError, "expected a table"),
        (lambda: tamis.Filter("ssl").mask([], threads=0), ValueError, "threads: expected an integer from 1"),
        (lambda: tamis.RuleSet(STARTER), TypeError, "RuleSet.load"),
        (lambda: tamis.RuleSet(str(STARTER)), tamis.RuleError, "RuleSet.load"),
        (lambda: tamis.RuleSet("ssl").evaluate_many([{}, 1]), TypeError, "^row 1: expected a request as a dict"),
        (lambda: tamis.RuleSet.load("no-such.yaml"), FileNotFoundError, "no-such.yaml"),
        (lambda: tamis.RuleSet.load(), TypeError, "missing 1 required"),
        (lambda: tamis.RuleSet.load(3), TypeError, "expected a path"),
        (lambda: tamis.Options(fields={"a": "Text"}), tamis.RuleError, "Bytes"),
        (lambda: tamis.Options(fields={"a": int}), TypeError, "expected a type such as"),
        (lambda: tamis.Options(lists={"Bad": []}), ValueError, "lower-case"),
        (lambda: tamis.Options(lists={"a": [1.5]}), TypeError, "expected strings"),
        (lambda: tamis.Options(lists={"a": ["::1", "::2", "oops"]}), tamis.RuleError, "oops"),
        (lambda: tamis.Options(geoip="no-such.mmdb"), FileNotFoundError, "no-such.mmdb"),
        (lambda: tamis.transform("a", "rot13"), ValueError, "expected one of base64Decode"),
    ],
)
def test_a_wrong_argument_says_what_was_expected(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_rule_error_carries_its_span_in_characters():
    expression = 'http.host eq "café"\nor http.hots eq "a"'
    with pytest.raises(tamis.RuleError) as caught:
        tamis.Filter(expression)
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert (expression[slice(*error.span)], error.line, error.column) == ("http.hots", 2, 4)
        assert "^^^^^^^^^" in str(error) and "http.host" in error.diagnostics[0].help


def test_every_faulty_rule_is_reported():
    with pytest.raises(tamis.RuleError) as caught:
        tamis.RuleSet([{"id": id, "action": "log", "expression": "nope"} for id in "ab"])
    assert [diagnostic.rule for diagnostic in caught.value.diagnostics] == ["a", "b"]


def test_own_fields_and_lists(tmp_path):
    (tmp_path / "ports.txt").write_text("80\n443\n")
    lists = {"nets": [ipaddress.ip_network("10.0.0.0/8")], "ports": tmp_path / "ports.txt"}
    options = tamis.Options(
        fields={"port": "Int", "tags": "Array<Bytes>"}, lists=lists | {"digits": {"7"}, "raw": [b"\xff"]}
    )
    rules = tamis.RuleSet(
        "ip.src in $nets and port in $ports and tags[0] in $digits and tags[1] in $raw", options=options
    )
    request = {"ip": "10.1.2.3", "fields": {"port": 443, "tags": ["7", b"\xff"]}}
    (tmp_path / "ports.txt").unlink()
    for each in rules, pickle.loads(pickle.dumps(rules)):
        assert [each.evaluate(it).matched for it in (request, request | {"ip": "11.0.0.0"})] == [["1"], []]
    assert rules.host_fields == ["port", "tags"]


def test_options_reach_the_compiler():
    def matches(expression, request, **options):
        compiled = tamis.Filter(expression, options=tamis.Options(**options))
        return pickle.loads(pickle.dumps(compiled)).matches(request)

    for expression, request, option in [
        ('http.request.uri.path eq "/b"', {"uri": "/a/../b"}, {"normalize_urls": False}),
        ("ip.src ne ::1", {}, {"missing_is_false": True}),
        ('http.request.body.raw contains "z"', {"body": "xyz"}, {"body_limit": 2}),
    ]:
        assert matches(expression, request, **option) != matches(expression, request)
    looking_behind = 'SecRuleEngine On\nSecRule ARGS "(a+)b\\1" "id:1,phase:1,deny"'
    with pytest.raises(tamis.RuleError):
        tamis.RuleSet(looking_behind)
    rules = tamis.RuleSet(looking_behind, options=tamis.Options(backtracking_steps=1000))
    assert rules.evaluate({"uri": "/?q=aabaa"}).action == "block"


def test_limits_are_set_by_name():
    expression, request = 'http.host matches "a{999}"', {"headers": {"Host": "a" * 999}}
    assert tamis.Filter(expression, options=tamis.Options(limits={"regex-size": 100_000})).matches(request)
    with pytest.raises(tamis.RuleError, match="`regex-size` from 1000"):
        tamis.Filter(expression, options=tamis.Options(limits={"regex-size": 1000}))
    with pytest.raises(ValueError, match="unknown limit `regex`"):
        tamis.Options(limits={"regex": 1})
    with pytest.raises(TypeError, match="an integer"):
        tamis.Options(limits={"regex-size": "1k"})


def test_a_pickle_keeps_the_rules_as_loaded_and_finds_their_data_files(seclang, monkeypatch):
    monkeypatch.chdir(seclang.parent)
    pickled = pickle.dumps(tamis.RuleSet.load(seclang.name))
    seclang.write_text("SecRuleEngine Off")
    monkeypatch.chdir("/")
    assert pickle.loads(pickled).evaluate({"uri": "/?q=attack"}).rule == "7"


def test_a_replay_counts_afresh_and_in_order():
    rules, login = tamis.RuleSet([RATE_LIMIT]), {"ip": "192.0.2.1", "uri": "/login"}
    requests = [login | {"time": 1000 * (at // 3)} for at in range(6000)]
    for _ in range(2):
        assert [it.action for it in rules.evaluate_many(requests)] == ["allow", "allow", "block"] * 2000
    assert [rules.evaluate(login).action for _ in range(2)] == ["allow", "allow"]
    assert rules.evaluate_many([login], fresh=False)[0].action == "block"
    assert copy.copy(rules).evaluate(login).action == "allow"


@pytest.mark.parametrize(
    "traffic",
    [list, pd.DataFrame, lambda rows: io.BytesIO("\n".join(map(json.dumps, rows)).encode())],
    ids=["dicts", "table", "file"],
)
def test_no_row_after_a_fault_is_counted(traffic):
    rules = tamis.RuleSet([RATE_LIMIT])
    early, bad, late = ({"ip": ip, "uri": "/login"} for ip in ("::1", "-", "::2"))
    with pytest.raises(tamis.TrafficError):
        rules.evaluate_many(traffic([early, early, bad, *[late] * 20_000]), fresh=False)
    assert [rules.evaluate(it).action for it in (early, late)] == ["block", "allow"]


def test_the_size_of_the_store_bounds_a_replay_too():
    logins = [{"ip": f"10.0.{at >> 8}.{at & 255}", "uri": "/login", "time": 0} for at in range(1000)] * 3
    for limits, blocked in ({}, 1000), ({"store-size": 8 << 10}, 0):
        rules = tamis.RuleSet([RATE_LIMIT], options=tamis.Options(limits=limits))
        for fresh in True, False:
            assert [it.action for it in rules.evaluate_many(logins, fresh=fresh)].count("block") == blocked


def test_a_replay_uses_the_rules_as_loaded(seclang):
    rules = tamis.RuleSet(seclang.read_text().replace("words", str(seclang.parent / "words")), [RATE_LIMIT])
    (seclang.parent / "words.data").unlink()
    requests = [{"uri": "/?q=attack"}, *[{"ip": "::1", "uri": "/login"}] * 3]
    assert [it.rule for it in rules.evaluate_many(requests)] == ["7", None, None, "limit"]
    assert tamis.diff(rules, rules, requests).changed == 0


def test_transformations():
    assert tamis.transform(b"%3CB%3E", "url_decode", "lower") == b"<b>"
    assert tamis.transform("%2541%ff", "url_decode(r)") == "A\udcff"
    assert len(tamis.TRANSFORMATIONS) == 38
    sample = b"\t%2541%u0042 \\x41/*a*/&lt;/./0x41\0\xc3\xa9  B "
    assert [name for name in tamis.TRANSFORMATIONS if tamis.transform(sample, name) == sample] == []
