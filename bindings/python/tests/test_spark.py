"""Real PySpark, against the answers of one process."""

import math
import os
import sys

import pyarrow as pa
import pytest
from pyarrow import parquet
from pyspark.sql import SparkSession

import tamis
import tamis.spark
from support import CORPORA, RATE_LIMIT, STARTER, json_lines, planted, samples


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("spark")


@pytest.fixture(scope="module")
def spark(folder):
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    builder = SparkSession.builder.master("local[2]")
    for name, value in {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "16",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }.items():
        builder = builder.config(name, value)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        session = builder.getOrCreate()
    yield session
    session.stop()


def in_order(frame):
    return sorted(frame.collect(), key=lambda row: row.n)


def test_logs_are_labelled(spark):
    rules, requests = tamis.RuleSet.load(STARTER), json_lines(CORPORA / "traffic" / "sample.jsonl") * 6
    rows = [(n, it["method"], it["uri"], dict(it["headers"]), it.get("body")) for n, it in enumerate(requests)]
    logs = spark.createDataFrame(rows, "n int, method string, url string, headers map<string,string>, body string")
    labelled = tamis.spark.label(logs, rules, columns={"url": "uri"})
    found = [(row.action, row.rule, row.matched) for row in in_order(labelled)]
    assert found == [(it.action, it.rule, it.matched) for it in map(rules.evaluate, requests)]
    assert {action for action, _, _ in found} == {"allow", "block"}
    with pytest.raises(ValueError, match="no column 'link'"):
        tamis.spark.label(logs, rules, columns={"link": "uri"})


def test_rate_limits_count_across_the_batches_of_a_partition(spark):
    rules = tamis.RuleSet([RATE_LIMIT])
    requests = [{"time": n, "ip": f"192.0.2.{n % 7}", "uri": "/login"} for n in range(200)]
    logs = spark.createDataFrame(
        [(n, *it.values()) for n, it in enumerate(requests)], "n int, time int, ip string, uri string"
    )
    with pytest.raises(ValueError, match="per_partition"):
        tamis.spark.label(logs, rules)
    labelled = tamis.spark.label(logs.repartition("ip").sortWithinPartitions("time"), rules, per_partition=True)
    for _ in range(2):
        assert [row.action for row in in_order(labelled)] == [it.action for it in rules.evaluate_many(requests)]


@pytest.mark.parametrize("width", [144, 32])
def test_shards_answer_as_one_index(spark, width, tmp_path):
    hashes, queries = planted(width)
    whole, last = tamis.HashIndex(hashes), tamis.HashIndex(hashes[50:], ids=range(50, 600))
    tamis.HashIndex(hashes[:50]).save(tmp_path / "first")
    frame = spark.createDataFrame([*enumerate(map(bytes, queries)), (90, None)], "n int, hash binary")

    def hit(row, position, measure):
        if position < 0:
            return row, None, None, None, None
        distances = (measure, None) if width == 32 else (math.sqrt(measure), measure)
        return row, str(position), *distances, int(position >= 50)

    def found(**options):
        return [
            tuple(row) for row in in_order(tamis.spark.match(frame, [tmp_path / "first", last], **options).drop("hash"))
        ]

    assert found() == [*map(hit, range(90), *whole.nearest(queries)), hit(90, -1, -1)]
    assert found(all=True, threshold=9) == list(map(hit, *whole.all(queries, threshold=9))) != []
    with pytest.raises(TypeError, match="expected binary, not int"):
        tamis.spark.match(frame, whole, column="n")


def test_a_worker_loads_once_and_follows_the_file(spark, tmp_path):
    hashes, path = planted(144)[0], tmp_path / "index"
    tamis.HashIndex(hashes[:1]).save(path)
    frame = spark.createDataFrame([(n, bytes(hashes[n % 2])) for n in range(8)], "n int, hash binary").repartition(8)
    matched = tamis.spark.match(frame, path)
    assert [row.match_id for row in in_order(matched)] == ["0", None] * 4
    tamis.HashIndex(hashes[:2]).save(path)
    assert [row.match_id for row in in_order(matched)] == ["0", "1"] * 4

    def reuses(batches):
        import pyarrow

        before = tamis.spark._loaded.cache_info().hits
        sum(1 for _ in batches)
        yield pyarrow.record_batch({"n": [before]})

    assert max(row.n for row in frame.mapInArrow(reuses, "n long").collect()) > 0


def test_the_manual(spark, folder, monkeypatch):
    monkeypatch.chdir(folder)
    hashes = planted(144)[0]
    parquet.write_table(pa.table({"url": ["/.env"]}), "logs")
    parquet.write_table(pa.table({"hash": [bytes(hashes[1])]}), "uploads")
    for number in range(2):
        tamis.HashIndex(hashes[number]).save(f"shard-{number}.tamis")
    names = {"spark": spark, "starter": tamis.RuleSet.load(STARTER)}
    exec(samples("docs/python.md", for_spark=True), names)  # noqa: S102
    assert (names["labelled"].first().rule, names["matched"].first().shard) == ("secret-files", 1)
