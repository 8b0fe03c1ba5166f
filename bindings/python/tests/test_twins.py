"""The direct reader of rows, held to the reader of dicts, which goes through serde."""

import random

import polars as pl
import pyarrow as pa
import pytest

import tamis
from tamis import _traffic

OPTIONS = tamis.Options(fields={"name": "Bytes", "count": "Int", "flag": "Bool", "peer": "Ip", "tags": "Array<Bytes>"})
TEXTS = ["", "a", "Host", "café", "/?q=1", "x" * 700, "\U0001f600"]


def read(traffic):
    """Each record as the rules are given it, and the warnings, which tell of the first fault."""
    with _traffic.opened(traffic, OPTIONS, None, True, 1) as native:
        records = [record for records, _ in iter(native.read, None) for record in records]
        return records, native.warnings()


def request(rng, spoil):
    """`spoil` may put something else in the place of any value."""

    def one(*values):
        return spoil(rng.choice(values))

    def some(members):
        chosen = rng.sample(list(members), rng.randint(0, len(members)))
        return spoil({name: members[name] for name in chosen})

    def headers():
        return spoil([spoil([rng.choice(TEXTS), one(*TEXTS)]) for _ in range(rng.choice([0, 1, 3, 16, 17, 40]))])

    fields = {"name": one(*TEXTS), "count": one(0, -1, 2**63 - 1), "flag": one(True, False), "ip.geoip.asnum": one(7)}
    members = {
        "method": one("POST", ""),
        "uri": one(*TEXTS),
        "version": one("HTTP/2"),
        "scheme": one("http", "https", "https", "HTTPS"),
        "ip": one("192.0.2.1", "::1"),
        "body": one(*TEXTS),
        "headers": headers(),
        "fields": some(fields),
    }
    seldom = {
        "time": one(1.25, 1e9),
        "response": some({"status": one(404), "headers": headers(), "body": one(*TEXTS)}),
        "body_base64": one("YQ==", ""),
        "fields": some(fields | {"peer": one("::1"), "tags": one(["a"], [])}),
    }
    chosen = members | {name: value for name, value in seldom.items() if rng.random() < 0.2}
    return {name: chosen[name] for name in rng.sample(list(chosen), len(chosen)) if rng.random() < 0.8}


def schema(text, listed, pair, members):
    headers = listed(pair(text))
    fields = {"name": text, "count": pa.int64(), "flag": pa.bool_(), "ip.geoip.asnum": pa.float32()}
    whole = dict.fromkeys(["method", "uri", "version", "scheme", "ip", "body"], text)
    whole |= {"headers": headers, "fields": pa.struct(fields)}
    if members == "all":
        whole |= {"time": pa.float64(), "body_base64": text}
        whole["response"] = pa.struct({"status": pa.uint16(), "headers": headers, "body": text})
        whole["fields"] = pa.struct(fields | {"peer": pa.string(), "tags": listed(text)})
    return pa.schema(whole)


@pytest.mark.filterwarnings("ignore::tamis.TrafficWarning")
@pytest.mark.parametrize("members", ["usual", "all"])
@pytest.mark.parametrize("nulls", [0, 0.05])
@pytest.mark.parametrize(
    ("text", "listed", "pair"),
    [
        (pa.string(), pa.list_, pa.list_),
        (pa.large_binary(), pa.large_list, pa.large_list),
        (pa.large_string(), pa.list_, lambda half: pa.list_(half, 2)),
        (pa.string_view(), pa.large_list, pa.list_),
    ],
    ids=["small", "large", "fixed", "views"],
)
def test_rows(text, listed, pair, nulls, members):
    rng = random.Random(f"{text} {nulls} {members}")
    requests = [request(rng, lambda value: None if rng.random() < nulls else value) for _ in range(300)]
    requests[50]["ip"] = "-"
    table = pa.Table.from_pylist(requests, schema(text, listed, pair, members))[7:]
    expected, _ = read(table.to_pylist())
    assert 100 < len(expected) < len(table)
    assert read(table)[0] == read(table.to_reader(40))[0] == read(pl.from_arrow(table))[0] == expected


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_reused_records_keep_nothing_of_the_last(threads):
    rng = random.Random(threads)
    requests = [request(rng, lambda value: value) for _ in range(97)]
    requests.append({"headers": {"Host": "a"}})
    requests = [it for it in requests if not (it.get("body") and it.get("body_base64"))]
    expressions = ["ssl", "flag", "count eq 0", 'name eq "a"', "ip.src eq ::1", 'http.request.method eq "GET"']
    expressions += ['http.request.body.raw eq "a"', 'http.host eq "a"', 'http.request.version eq "HTTP/2"']
    seclang = 'SecRuleEngine On\nSecRule RESPONSE_STATUS "@eq 404" "id:99,phase:3,pass,log"'
    rules = tamis.RuleSet(*expressions, seclang, options=OPTIONS)
    expected = [rules.evaluate(it).matched for it in requests]
    assert {id for ids in expected for id in ids} == set(rules.rule_ids)
    found = rules.evaluate_many(requests * 200, threads=threads)
    assert [verdict.matched for verdict in found] == expected * 200
