import ipaddress
import json
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tamis
from support import CORPORA, STARTER, generated, json_lines

RULES = tamis.RuleSet.load(STARTER)
REQUESTS = json_lines(CORPORA / "traffic" / "sample.jsonl")
REQUESTS += [json.loads(line) for line in generated("requests 300 1").splitlines()] + REQUESTS
TABLE = pa.Table.from_struct_array(pa.array(REQUESTS))
VERDICTS = [RULES.evaluate(request) for request in REQUESTS]

LIBRARIES = {
    "pyarrow": (lambda table: table, pa.Table),
    "chunks": (lambda table: pa.Table.from_batches(table.to_batches(7), table.schema), pa.Table),
    "batch": (lambda table: pa.record_batch([it.combine_chunks() for it in table], table.schema), pa.RecordBatch),
    "reader": (lambda table: table.to_reader(100), pa.Table),
    "pandas": (lambda table: table.to_pandas().set_axis([5] * len(table)), pd.DataFrame),
    "polars": (pl.from_arrow, pl.DataFrame),
    "duckdb": (duckdb.from_arrow, pa.Table),
}
libraries = pytest.mark.parametrize(("convert", "kind"), LIBRARIES.values(), ids=LIBRARIES)


@libraries
@pytest.mark.parametrize("rows", [slice(0, None), slice(3, 200), slice(0, 0)], ids=["all", "slice", "none"])
def test_labels_are_the_verdicts_on_each_row(convert, kind, rows):
    labelled = RULES.label(convert(TABLE[rows]))
    assert type(labelled) is kind
    found = pa.table(labelled).to_pydict()
    assert found["uri"] == [request["uri"] for request in REQUESTS[rows]]
    for name in "action", "rule", "matched", "anomaly_score":
        assert found[name] == [getattr(verdict, name) for verdict in VERDICTS[rows]]


@libraries
def test_rows_are_selected(convert, kind):
    posts = tamis.Filter('http.request.method eq "POST"')
    assert posts.mask(convert(TABLE)).tolist() == [request["method"] == "POST" for request in REQUESTS]
    selected = posts.select(convert(TABLE))
    assert type(selected) is kind
    assert pa.table(selected)["uri"].to_pylist() == [it["uri"] for it in REQUESTS if it["method"] == "POST"]
    caught = pa.table(RULES.select(convert(TABLE)))["matched"].to_pylist()
    assert caught == [verdict.matched for verdict in VERDICTS if verdict.matched] != []


@libraries
def test_columns_are_mapped_to_the_request_itself(convert, kind):
    table = pa.table(
        {
            "client": ["192.0.2.1", None],
            "path": ["/a.php", "/a.php"],
            "query": ["q=1", None],
            "agent": pa.array(["nikto", None]).dictionary_encode(),
            "asn": [7, None],
            "code": pa.array([404, None], pa.int16()),
            "when": [datetime(1970, 1, 2), None],
            "method": pa.nulls(2),
            "headers": [[], []],
            "version": [3, 4],
            "day": [date.today()] * 2,
        }
    )
    columns = {"client": "ip.src", "path": "http.request.uri.path", "query": "http.request.uri.query"}
    columns |= {"agent": "http.user_agent", "asn": "ip.src.asnum", "code": "response.status"}
    columns |= {"when": "time", "version": None}
    rules = tamis.RuleSet(
        'ip.src.asnum eq 7 and http.request.timestamp.sec eq 86400 and http.request.uri eq "/a.php?q=1"',
        """SecRuleEngine On
        SecRule REQUEST_HEADERS:User-Agent nikto "id:2,phase:1,pass,log"
        SecRule REMOTE_ADDR "@ipMatch 192.0.2.1" "id:3,phase:1,pass,log"
        SecRule REQUEST_FILENAME "@streq /a.php" "id:4,phase:1,pass,log"
        SecRule RESPONSE_STATUS "@eq 404" "id:5,phase:3,pass,log"
        """,
    )
    assert [it.matched for it in rules.evaluate_many(convert(table), columns=columns)] == [list("12345"), ["4"]]


@pytest.mark.parametrize(
    "headers",
    [
        pa.array([[("a", "1"), ("b", None)], None], pa.map_(pa.string(), pa.string())),
        pa.array([[("a", ["1"])], []], pa.map_(pa.string(), pa.list_(pa.binary()))),
        pa.array([[["a", "1"]], None], pa.large_list(pa.list_(pa.string_view(), 2))),
        pa.array([[{"name": "a", "value": "1"}], []]),
        pa.array([[{"value": "1", "name": "a"}], []]),
        pa.array([{"a": "1"}, {"b": "1"}]),
    ],
    ids=lambda headers: str(headers.type),
)
def test_headers_in_each_shape(headers):
    table = pa.table({"headers": pa.concat_arrays([headers, headers])})[1:]
    assert tamis.Filter('http.request.headers["a"][0] eq "1"').mask(table).tolist() == [False, True, False]


def test_a_header_column_does_not_repeat_one_of_the_headers():
    table = pa.table({"headers": [[["user-agent", "a"]], []], "headers.User-Agent": ["a", "a"]})
    assert tamis.Filter('http.user_agent eq "a"').mask(table).all()


def test_a_scheme_of_ones_own():
    options = tamis.Options(scheme={"time": "Int", "http.host": "Bytes"})
    table = pl.DataFrame({"time": [-1, 5], "site": ["a", "a"]})
    found = tamis.Filter('time lt 0 and http.host eq "a"', options=options).mask(table, columns={"site": "http.host"})
    assert found.tolist() == [True, False]


@pytest.mark.parametrize(
    ("table", "columns", "error", "message"),
    [
        (pa.table({"url": ["/"]}), None, ValueError, "no column of .'url'. is part of a request"),
        (pa.table({"url": ["/"]}), {"link": "uri"}, ValueError, "no column 'link', expected one of .'url'."),
        (pa.table({"url": ["/"]}), {"url": "http.hots"}, ValueError, "did you mean 'http.host'"),
        (pa.table({"a": ["/"], "b": ["/"]}), {"a": "uri", "b": "uri"}, ValueError, "both 'a' and 'b'"),
        (pa.table([["/"], ["/"]], ["uri", "uri"]), None, ValueError, "2 columns called 'uri'"),
        (pa.table({"url": [1]}), {"url": "uri"}, TypeError, '"url" is of type Int64, expected text'),
        (pa.table({"url": [0.5]}), {"url": "uri"}, tamis.TrafficError, 'row 0.*expected a string .column "url"'),
        (pl.DataFrame({"uri": pl.Series(["/"], dtype=pl.Object)}), None, TypeError, "'uri' is of type Object"),
        (pl.DataFrame({"time": pl.Series([1], dtype=pl.Int128)}), None, TypeError, "'time' is of type Int128"),
        (pa.table({"uri": [date.today()]}), None, TypeError, '"uri" is of type Date32, expected text'),
        (pa.table({"http.host": [1]}), None, TypeError, "Int64, expected text or bytes"),
        (pa.table({"headers": [[["a"]]]}), None, tamis.TrafficError, r"expected a \[name, value\] pair"),
        (pa.table({"uri": ["/"], "action": ["x"]}), None, ValueError, "already has a column 'action'"),
        (pd.DataFrame({"uri": ["/", 1]}), None, TypeError, "column 'uri': expected values of one type"),
        (pl.LazyFrame({"uri": ["/"]}), None, TypeError, "collect"),
        (pd.Series(["/"], name="uri"), None, TypeError, "not a Series.*to_frame"),
        (pl.Series(["/"]), None, TypeError, "not a Series.*to_frame"),
        (pd.DataFrame([["/"]]), {"0": "uri"}, ValueError, r"no column '0', expected one of \[0\]"),
        ([{"uri": "/"}], None, TypeError, "expected a pandas, Polars"),
        (pa.table({"uri": ["/"]}), ["uri"], TypeError, "expected a mapping"),
    ],
)
def test_a_wrong_table_says_what_was_expected(table, columns, error, message):
    with pytest.raises(error, match=message):
        RULES.label(table, columns=columns)


def test_the_first_bad_row_is_raised_or_all_are_skipped():
    table = pa.table({"ip": ["-" if at % 1000 == 999 else "::1" for at in range(5000)], "action": range(5000)})
    with pytest.raises(tamis.TrafficError, match="row 999") as caught:
        RULES.label(table, prefix="new_")
    assert caught.value.row == 999
    with pytest.warns(tamis.TrafficWarning, match="skipped: 5; the first is row 999"):
        labelled = RULES.label(table, prefix="new_", skip_invalid=True)
    assert labelled["new_action"].to_pylist() == (["allow"] * 999 + [None]) * 5


def test_order_holds_over_many_rounds_and_any_thread_count():
    table = pa.table({"ip.src.asnum": [at % 7 for at in range(140_000)]})
    expected = [at % 7 == 3 for at in range(140_000)]
    for threads in 1, 3:
        assert tamis.Filter("ip.src.asnum eq 3").mask(table.to_reader(50_000), threads=threads).tolist() == expected


def test_a_mapped_path_keeps_the_uri_and_a_blank_column_is_missing():
    table = pd.DataFrame({"uri": ["/a?evil"], "p": ["/b"], "http.referer": [float("nan")]})
    found = tamis.Filter('http.request.uri.query eq "evil" and http.request.uri.path eq "/b" and http.referer eq ""')
    assert found.mask(table, columns={"p": "http.request.uri.path"}).tolist() == [True]


def test_pandas_columns_may_be_named_by_numbers():
    table = pd.DataFrame([["::1", "/.env", "/"], ["::1", "/", "/.env"]], columns=[0, 1, "1"])
    labelled = RULES.label(table, columns={0: "ip", 1: "uri"})
    assert labelled["action"].tolist() == ["block", "allow"] and list(labelled.columns[:3]) == [0, 1, "1"]


def test_a_series_is_one_request_or_holds_some():
    table = pd.DataFrame({"uri": ["/.env", "/"], "ip": ["::1", None]})
    expected = RULES.evaluate_many(table)
    assert table.apply(RULES.evaluate, axis=1).tolist() == expected
    for series in pd.Series(table.to_dict("records")), pl.Series([{"uri": "/.env"}, {"uri": "/"}]):
        assert RULES.evaluate_many(series) == expected
    for columns in None, {"uri": "uri"}:
        with pytest.raises(TypeError, match="not a Series.*to_frame"):
            RULES.evaluate_many(table["uri"], columns=columns)


@pytest.mark.parametrize("kind", [pa.decimal64(18, 1), pa.decimal128(38, 18)], ids=str)
def test_decimals_are_numbers(kind):
    large = 2**53 + 1
    table = pa.table({"time": pa.array([Decimal("86400.5"), None], kind), "ip.src.asnum": pa.array([large] * 2, kind)})
    found = tamis.Filter(f"http.request.timestamp.msec eq 500 and ip.src.asnum eq {large}")
    assert found.mask(table).tolist() == [True, False]


@pytest.mark.parametrize("tags", [None, pa.array([["a"]])])
def test_a_field_column_adds_to_the_struct_of_fields(tags):
    table = pa.table({"fields": [{"a": 1, "b": 1}], "b": [2], **({} if tags is None else {"tags": tags})})
    options = tamis.Options(fields={"a": "Int", "b": "Int", "tags": "Array<Bytes>"})
    assert tamis.Filter("a eq 1 and b eq 2", options=options).mask(table).all()


def test_dicts_in_pandas_keep_each_rows_order_of_headers():
    headers = [{"A": "x", "Host": "a"}, {"Host": ["a", "b"], "A": None}, {}, None, [["Host", "a"]]]
    requests = [{"headers": it, "response": {"headers": it}} for it in headers]
    for side in "request", "response":
        first = tamis.Filter(f'http.{side}.headers.names[0] eq "Host"')
        for turned in requests, requests[::-1]:
            assert first.mask(pd.DataFrame(turned)).tolist() == first.mask(turned).tolist()
    assert tamis.Filter('http.request.headers.names[0] eq "Host"').mask(requests).tolist() == [0, 1, 0, 0, 1]


def test_pandas_holds_the_values_that_dicts_do():
    requests = [{"ip": ipaddress.ip_address("192.0.2.1"), "uri": "/\udcff"}, {"ip": "192.0.2.1", "uri": "/"}]
    odd = tamis.Filter('ip.src eq 192.0.2.1 and raw.http.request.uri eq "/\\xff"')
    assert odd.mask(pd.DataFrame(requests, dtype=object)).tolist() == [True, False]


def test_fields_may_be_flattened():
    logs = pd.json_normalize([{"fields": {"ip.src.country": it}} for it in ("DE", "FR")])
    assert tamis.Filter('ip.src.country eq "DE"').mask(logs).tolist() == [True, False]


@pytest.mark.parametrize("kind", [pa.table, pa.record_batch])
def test_rows_with_views_of_text_are_selected(kind):
    table = kind({"uri": pa.array(["/a", "/a1", "/b", "/a2"], pa.string_view())})
    for start, expected in [("/a", ["/a", "/a1", "/a2"]), ("/c", [])]:
        found = tamis.Filter(f'starts_with(http.request.uri, "{start}")').select(table)
        assert (type(found), found.schema, found["uri"].to_pylist()) == (type(table), table.schema, expected)
