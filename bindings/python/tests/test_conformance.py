"""The answers that the Rust tests expect, through each way in."""

import json

import pyarrow as pa
import pytest

import tamis
from support import CORPORA, generated, json_lines

FOLDER = CORPORA / "conformance"
OPTIONS = tamis.Options(scheme=FOLDER / "scheme.json", lists=FOLDER / "lists.json")
RECORDS = json_lines(FOLDER / "records.jsonl")
CASES = json_lines(FOLDER / "cases.jsonl")
VALID = [case for case in CASES if not case.get("error")]


def arrow_type(name):
    outer, _, inner = name.partition("<")
    if inner:
        return pa.list_(arrow_type(inner[:-1])) if outer == "Array" else pa.map_(pa.string(), arrow_type(inner[:-1]))
    return {"Bytes": pa.binary(), "Int": pa.int64(), "Bool": pa.bool_(), "Ip": pa.string()}[name]


def with_bytes():
    text = json.dumps(RECORDS)
    return json.loads(text, object_hook=lambda it: bytes.fromhex(it["hex"]) if list(it) == ["hex"] else it)


def as_table():
    schema = pa.schema({name: arrow_type(written) for name, written in OPTIONS.fields.items()})
    return pa.Table.from_pylist([record.get("fields", {}) for record in with_bytes()], schema)


def test_each_expression_alone():
    assert len(CASES) == 1348
    for case in CASES:
        if case.get("error"):
            with pytest.raises(tamis.RuleError):
                tamis.Filter(case["expr"], options=OPTIONS)
        else:
            matches = tamis.Filter(case["expr"], options=OPTIONS).matches
            assert [matches(record) for record in RECORDS] == case["matches"], case["expr"]


@pytest.mark.parametrize("traffic", [lambda: RECORDS, with_bytes, as_table, lambda: FOLDER / "records.jsonl"])
def test_all_expressions_as_one_rule_set(traffic):
    options = tamis.Options(scheme=OPTIONS.fields, lists=json.loads((FOLDER / "lists.json").read_text()))
    rules = tamis.RuleSet([{"action": "log", "expression": case["expr"]} for case in VALID], options=options)
    expected = [[str(id) for id, case in enumerate(VALID, 1) if case["matches"][at]] for at in range(len(RECORDS))]
    assert [verdict.matched for verdict in rules.evaluate_many(traffic())] == expected


def test_ten_thousand_rules_on_a_table():
    expected = json.loads((FOLDER / "workload-matches.json").read_text())
    requests = [json.loads(line) for line in generated(expected["requests"]).splitlines()]
    labelled = tamis.RuleSet(generated(expected["rules"])).label(pa.Table.from_struct_array(pa.array(requests)))
    found = {str(line): ids for line, ids in enumerate(labelled["matched"].to_pylist(), 1) if ids}
    assert found == expected["matched"]
