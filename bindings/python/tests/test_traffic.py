import collections
import gc
import gzip
import io
import weakref
from datetime import datetime

import pandas as pd
import pytest

import tamis
from support import CORPORA, STARTER

LOG = b'192.0.2.1 - - [02/Jan/2026:03:04:05 +0000] "GET /\\xFF HTTP/1.1" 404 0 "-" "curl"\n'
HAR = b'{"log": {"entries": [{"request": {"method": "PUT", "url": "https://example.com/a", "headers": []}}]}}'
BROKEN = b'{"uri": "/a"}\n{"ip": "nowhere"}\n{"uri": "/c"}\n'


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (LOG, {"ip": "192.0.2.1", "uri": b"/\xff", "time": "2026-01-02T03:04:05Z", "line": 1}),
        (gzip.compress(LOG), {"headers": [["User-Agent", "curl"]]}),
        (HAR, {"method": "PUT", "uri": "/a", "scheme": "https"}),
        (b"POST /b HTTP/1.1\r\nContent-Length: 1\r\n\r\nx", {"method": "POST", "body": "x"}),
        (b'{"ClientIP": "::1", "ClientRequestURI": "/c", "ClientRequestMethod": "GET"}', {"ip": "::1", "uri": "/c"}),
    ],
)
def test_each_format_from_a_path_or_a_file(content, expected, tmp_path):
    (tmp_path / "traffic").write_bytes(content)
    [request] = tamis.read_traffic(tmp_path / "traffic")
    assert {member: request[member] for member in expected} == expected
    assert list(tamis.read_traffic(io.BytesIO(content))) == [request]


def test_what_is_read_is_judged_as_the_file_is():
    text = (CORPORA / "traffic" / "sample.jsonl").read_bytes()
    rules = tamis.RuleSet.load(STARTER)
    for content in text, LOG + LOG.replace(b"\\xFF", b".env"):
        requests = list(tamis.read_traffic(io.BytesIO(content)))
        expected = [rules.evaluate(request) for request in requests]
        assert {verdict.action for verdict in expected} == {"allow", "block"}
        for traffic in io.BytesIO(content), iter(requests), pd.DataFrame(requests):
            assert rules.evaluate_many(traffic) == expected


def test_a_bad_record_is_raised_after_those_before_it():
    requests = tamis.read_traffic(io.BytesIO(BROKEN))
    assert next(requests)["uri"] == "/a"
    with pytest.raises(tamis.TrafficError, match="line 2.*not an IP address") as caught:
        next(requests)
    assert (caught.value.file, caught.value.line) == ("traffic", 2)


def test_bad_records_can_be_skipped():
    with pytest.warns(tamis.TrafficWarning, match="skipped: 1; the first is traffic, line 2"):
        assert [it["line"] for it in tamis.read_traffic(io.BytesIO(BROKEN), skip_invalid=True)] == [1, 3]
    with pytest.warns(tamis.TrafficWarning, match="skipped: 1") as caught:
        assert tamis.Filter("not ssl").mask(io.BytesIO(BROKEN), skip_invalid=True).tolist() == [True, False, True]
    assert caught[0].filename == __file__


def test_the_limit_on_a_record_can_be_set(tmp_path):
    path = tmp_path / "traffic"
    path.write_text('{"body": "' + "x" * 1000 + '"}\n')
    assert len(list(tamis.read_traffic(path, max_record_bytes=1100))) == 1
    for file in path, io.BytesIO(path.read_bytes()):
        with pytest.raises(tamis.TrafficError):
            list(tamis.read_traffic(file, max_record_bytes=900))


def test_a_file_that_cannot_be_read_is_never_skipped():
    with pytest.raises(tamis.TrafficError, match="cannot be read"):
        tamis.Filter("ssl").mask(io.BytesIO(gzip.compress(LOG)[:-12]), skip_invalid=True)
    with pytest.raises(FileNotFoundError):
        tamis.read_traffic("no-such.log")
    with pytest.raises(TypeError, match="binary mode"):
        tamis.read_traffic(io.StringIO(""))


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("between", [0, 40, 3000])
@pytest.mark.parametrize("later", ["no dict", {"ip": "+"}])
def test_reading_ahead_does_not_hide_an_earlier_fault(threads, between, later):
    with pytest.raises(tamis.TrafficError, match="row 1:"):
        tamis.Filter("ssl").mask([{}, {"ip": "-"}, *[{}] * between, later], threads=threads)


def test_an_exception_behind_a_fault_keeps_nothing_alive():
    def bad_request(number):
        return {"ip": str(1 / number)}

    def call():
        local = set()
        with pytest.raises(tamis.TrafficError):
            tamis.Filter("ssl").mask(map(bad_request, (1, 0)))
        return weakref.ref(local)

    local = call()
    gc.collect()
    assert local() is None


@pytest.mark.parametrize("count", [0, 10, 32, 40])
def test_an_iterator_that_has_stopped_is_not_asked_again(count):
    class Resuming:
        def __init__(self):
            self.items = [{}] * count + [None] + [{}] * 100

        def __iter__(self):
            return self

        def __next__(self):
            if not self.items or self.items.pop(0) is None:
                raise StopIteration
            return {}

    assert len(tamis.Filter("ssl").mask(Resuming())) == count


def test_a_generator_may_reuse_its_dict():
    def requests(request):
        for number in range(100):
            request["scheme"] = "https" if number % 3 else "http"
            yield request

    assert tamis.Filter("ssl").mask(requests({})).tolist() == [number % 3 > 0 for number in range(100)]


def test_an_iterable_keeps_its_own_exception():
    with pytest.raises(ZeroDivisionError):
        tamis.Filter("ssl").mask({"time": 1 / n} for n in (1, 0))


@pytest.mark.parametrize("read", [tamis.Filter("ssl").mask, lambda file: list(tamis.read_traffic(file))])
def test_a_file_keeps_its_own_exception(read):
    class Interrupted(io.BytesIO):
        def read(self, size):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        read(Interrupted())


def test_an_interruption_while_a_value_is_converted_is_no_bad_row():
    class Interrupted(datetime):
        def timestamp(self):
            raise KeyboardInterrupt

    for more in {}, {"unknown": 1}:
        with pytest.raises(KeyboardInterrupt):
            tamis.Filter("ssl").mask([{"time": Interrupted(2026, 1, 1), **more}], skip_invalid=True)


def test_a_subclass_of_dict_is_read_in_its_own_order():
    headers = collections.OrderedDict(A="1", Host="a")
    headers.move_to_end("Host", last=False)
    assert tamis.Filter('http.request.headers.names[0] eq "Host"').matches({"headers": headers})


def test_a_dict_that_changes_is_read_as_it_was():
    class Meddling(collections.UserDict):
        def keys(self):
            request["scheme"] = "https"
            return super().keys()

    request = {"headers": Meddling(A="1"), "uri": "/"}
    assert not tamis.Filter("ssl").matches(request)
