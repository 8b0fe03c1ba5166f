import itertools
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

import tamis
from support import CORPORA, RATE_LIMIT, STARTER, json_lines, planted

RULES = tamis.RuleSet.load(STARTER)
REQUESTS = json_lines(CORPORA / "traffic" / "sample.jsonl") * 5
HASHES, QUERIES = planted(144)
INDEX = tamis.HashIndex(HASHES)


def answers(rules=RULES, index=INDEX):
    return rules.evaluate_many(REQUESTS), list(map(rules.evaluate, REQUESTS)), index.nearest(QUERIES)[0].tolist()


def test_threads_share_objects():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: answers(), range(8))) == [answers()] * 8


def test_no_change_is_lost_between_threads():
    index = tamis.HashIndex()

    def add_and_find(at):
        index.add(HASHES[at], ids=at)
        return index.any(HASHES[at])[0]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(add_and_find, range(200)))
    assert len(index) == 200


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_other_processes_work_after_the_threads_have_started(method):
    expected = answers()
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(answers, (RULES, INDEX)).get(timeout=300) == expected


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_can_change_an_index_that_was_being_changed_at_the_fork():
    index = tamis.HashIndex()
    child = multiprocessing.get_context("fork").Process(target=index.add, args=(HASHES,))
    with index._writing:
        child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_replays_and_live_calls_count_apart_on_any_thread():
    rules, logins = tamis.RuleSet([RATE_LIMIT]), [{"ip": "::1", "uri": "/login", "time": 0}] * 3000

    def allowed(threads):
        return [verdict.action for verdict in rules.evaluate_many(logins, threads=threads)].count("allow")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(allowed, [1, 2] * 4)) == [2] * 8
        assert sorted(it.action for it in pool.map(rules.evaluate, logins[:3])) == ["allow", "allow", "block"]


@pytest.mark.parametrize("threads", [1, 2, 3, 40])
@pytest.mark.parametrize("count", [0, 31, 32, 33, 2047, 2048, 2049, 9000])
def test_answers_keep_their_order_when_some_dicts_take_far_longer(threads, count):
    rng = np.random.default_rng([threads, count])
    secure, slow = (rng.random((2, count)) < [[0.5], [0.002]]).tolist()
    requests = [
        {"scheme": "https" if is_secure else "http", "body": "a" * 50_000 * is_slow}
        for is_secure, is_slow in zip(secure, slow, strict=True)
    ]
    rule = tamis.Filter('sha1(http.request.body.raw) eq "a" xor ssl')
    assert rule.mask(requests, threads=threads).tolist() == secure


def test_a_generator_may_make_batch_calls_of_its_own():
    rule = tamis.Filter("ssl")

    def requests(depth):
        for number in range(200):
            if depth and number == 100:
                assert rule.mask(requests(depth - 1), threads=2).all()
                assert rule.mask(pa.table({"scheme": ["https"]}), threads=1).all()
            yield {"scheme": "https"}

    assert rule.mask(requests(3), threads=2).sum() == 200


def test_a_fault_ends_an_endless_generator():
    requests = itertools.chain([{}] * 5000, [{"ip": "-"}], itertools.repeat({}))
    with pytest.raises(tamis.TrafficError, match="row 5000:"):
        tamis.Filter("ssl").mask(requests, threads=3)


def endless_rows(threads=None):
    """One batch of a million rows that all share one large body."""
    bodies = pa.DictionaryArray.from_arrays(np.zeros(10**6, np.int8), ["%41b" * 250_000])
    rule = tamis.Filter('sha1(url_decode(http.request.body.raw)) eq "a"')
    return rule.mask(pa.table({"body": bodies}), threads=threads)


def endless_dicts(threads):
    return lambda: tamis.Filter("ssl").mask(itertools.repeat({}), threads=threads)


def endless_queries():
    index = tamis.HashIndex(np.random.default_rng(0).integers(0, 256, (500, 32), np.uint8))
    queries = np.zeros((10**7, 32), np.uint8)
    return lambda: index.nearest(queries, threshold=None, labels="none has it")


def interrupt(call, first=lambda: None):
    def press_ctrl_c():
        first()
        os.kill(os.getpid(), signal.SIGINT)

    # The timer's thread runs only if the call lets go of the interpreter lock.
    timer = threading.Timer(0.3, press_ctrl_c)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            call()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda: endless_rows,
        lambda: partial(endless_rows, 1),
        lambda: endless_dicts(1),
        lambda: endless_dicts(2),
        endless_queries,
    ],
    ids=["table", "table on one thread", "dicts on one thread", "dicts", "hashes"],
)
def test_ctrl_c_stops_a_batch_call(prepare):
    interrupt(prepare())
    assert RULES.evaluate_many([{"uri": "/.env"}])[0].action == "block"


def test_dicts_do_not_wait_for_the_call_of_another_thread():
    finished = []
    with ThreadPoolExecutor(1) as pool:

        def judge_dicts():
            finished.extend(wait([pool.submit(RULES.evaluate_many, [{}] * 100, threads=2)], timeout=60).done)

        interrupt(lambda: endless_rows(threads=2), first=judge_dicts)
    assert [len(it.result()) for it in finished] == [100]
