import html
import pickle

import pyarrow as pa
import pytest

import tamis
from support import RATE_LIMIT


def rule(id, action, path):
    return {"id": id, "action": action, "expression": f'http.request.uri.path contains "{path}"'}


def test_diff_counts_each_change_with_its_first_examples():
    old = tamis.RuleSet([rule("watch", "log", "/a"), rule("stop", "block", "/b")])
    new = tamis.RuleSet([rule("stop", "block", "/c"), rule("stop-b", "challenge", "/b")])
    found = tamis.diff(old, new, pa.table({"uri": ["/", "/a", "/c", "/c"] * 100}), examples=2)
    examples = [tamis.Example(at, b"GET", b"/c") for at in (2, 3)]
    assert (found.requests, found.changed, found.decided_differently) == (400, 300, 200)
    assert found.changes[0] == tamis.Change("decision", None, ("allow", None), ("block", "stop"), 200, examples)
    assert [(it.kind, it.rule, it.count) for it in found.changes[1:]] == [
        ("gained", "stop", 200),
        ("lost", "watch", 100),
    ]


def test_each_side_of_a_diff_has_its_own_counters():
    rules, logins = tamis.RuleSet([RATE_LIMIT]), [{"ip": "::1", "uri": "/login"}] * 500
    assert tamis.diff(rules, rules, logins).changed == 0
    assert tamis.diff(tamis.RuleSet(), rules, logins).changed == 498


def test_explain_tells_of_matches_and_of_the_rules_asked_for():
    rules, request = tamis.RuleSet([rule("a", "block", "admin"), rule("b", "log", "shop")]), {"uri": "/admin/"}
    explanation = rules.explain(request, also="b")
    assert explanation.verdict == rules.evaluate(request)
    assert [(it["id"], it["result"]) for it in explanation.to_dict()["rules"]] == [("a", True), ("b", False)]
    assert "/«admin»/" in str(explanation)
    assert pickle.loads(pickle.dumps(explanation)) == explanation
    with pytest.raises(ValueError, match="no rule has the id `c`"):
        rules.explain(request, also=["c"])


def test_an_exclusion_lets_the_request_through():
    seclang, request = 'SecRuleEngine On\nSecRule ARGS "@contains x" "id:1,phase:2,deny,log"', {"uri": "/a?q=x"}
    rules = tamis.RuleSet(seclang)
    assert rules.evaluate(request).action == "block"
    assert tamis.RuleSet(rules.explain(request).exclusion, seclang).evaluate(request).action == "allow"


def test_analysis_leaves_the_counters_alone():
    rules, login = tamis.RuleSet([RATE_LIMIT]), {"ip": "::1", "uri": "/login"}
    rules.profile([login] * 3)
    assert [rules.explain(login).verdict.action for _ in range(3)] == ["allow"] * 3
    assert [rules.explain(login, fresh=False).verdict.action for _ in range(3)] == ["allow", "allow", "block"]


def test_profile_counts_each_rule():
    rules = tamis.RuleSet([rule('<b>"', "log", "/a"), rule("c", "log", "/c")])
    profile = rules.profile(pa.table({"url": ["/a", "/c", "/c", "/"] * 50}), columns={"url": "uri"})
    assert profile.requests == 200 and profile.p99_ns > 0 and "200 requests" in repr(profile)
    assert {it["id"]: it["matches"] for it in profile.rules} == {'<b>"': 50, "c": 100}
    assert '<b>"' not in profile.to_html() and '<b>"' in html.unescape(profile.to_html())
    assert profile._repr_html_().count("<") == 2
