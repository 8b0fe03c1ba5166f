"""The module from the outside. scripts/test-nginx builds it and runs these."""

import contextlib
import gzip
import http.client
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILT, CRS, ROOT, TESTS, Exchange, Site, Upstream, command, wait_for

FORM = "application/x-www-form-urlencoded"
UPLOADS = ROOT / "corpora" / "hashes" / "uploads"
site: Site


def setUpModule() -> None:
    global site
    site = Site()
    unittest.addModuleCleanup(site.stop)


def filler(size: int) -> bytes:
    return random.Random(size).randbytes(size // 2).hex().encode()


def curl(uri: str, *options: str, body: bytes = b"") -> str:
    """The status and protocol of a request over TLS."""
    words = ["curl", "-sk", "--noproxy", "*", "-o", "/dev/null", "-w", "%{http_code} %{http_version}", *options]
    url = f"https://127.0.0.1:{site.tls_port}{uri}"
    return subprocess.run([*words, url], input=body, capture_output=True, check=False).stdout.decode()


class Verdicts(unittest.TestCase):
    def agree(self, rules: Path, exchanges: list[Exchange], statuses: list[int]) -> None:
        self.assertEqual([it.status for it in exchanges], statuses)
        verdicts = site.evaluate(rules, [it.record for it in exchanges])
        expected = [(it["action"], it["rule"] or "", ",".join(it["matched"])) for it in verdicts]
        self.assertEqual([(it.logged["action"], it.logged["rule"], it.logged["matched"]) for it in exchanges], expected)

    def test_wireshark_rules_agree_with_eval(self) -> None:
        exchanges = [
            site.send("/"),
            site.send("/?audit", b"harmless"),
            site.send("/ADMIN/x?audit"),
            site.send("/old"),
            site.send("/", User_Agent="a scanner"),
            site.send("/?doubt"),
            site.send("/", b"so evil"),
            site.send("/fixed", b"so evil"),
        ]
        self.agree(TESTS / "rules.yaml", exchanges, [200, 200, 403, 308, 418, 403, 403, 403])
        self.assertEqual([it.upstream_saw for it in exchanges], ["allow"] * 2 + [None] * 6)
        self.assertEqual(exchanges[3].headers["Location"], "https://example.com/new")
        self.assertEqual((exchanges[4].headers["Content-Type"], exchanges[4].body), ("application/json", b'{"no": 1}'))

    def test_every_seclang_phase_agrees_with_eval(self) -> None:
        cases = [
            (b"q=fine", {}, 200),
            (b"q=fine", {"X_Early": "stop"}, 406),
            (b"q=1'+or+'1'='1", {}, 403),
            (b"q=fine", {"X_Reply": "debug"}, 502),
            (b"a stack trace", {}, 500),
            (b"a stack trace", {"X_Reply_Type": "image/png"}, 200),
            (b"session over", {}, 302),
            (b"q=fine", {"X_Reply_Status": "404"}, 404),
        ]
        exchanges = []
        for body, headers, status in cases:
            exchanges.append(it := site.send("/seclang/", body, Content_Type=FORM, **headers))
            reply = {"Content-Type": headers.get("X_Reply_Type", "text/html"), "X-Reply": headers.get("X_Reply", "")}
            code = int(headers.get("X_Reply_Status", 200))
            it.record["response"] = {"status": code, "headers": reply, "body": body.decode()}
            self.assertEqual(body in it.body, status in (200, 404))
            self.assertEqual("X-Reply" in it.headers, status in (200, 404))
        self.agree(TESTS / "rules.conf", exchanges, [status for _, _, status in cases])
        self.assertEqual(exchanges[6].headers["Location"], "/login")

    @unittest.skipUnless(CRS, "TAMIS_TEST_DATA is not set")
    def test_the_core_rule_set_agrees_with_eval(self) -> None:
        assert CRS
        exchanges = [
            site.send("/crs/?q=shoes", User_Agent="Mozilla/5.0"),
            site.send("/crs/", b'{"name": "Ada"}', Content_Type="application/json"),
            site.send("/crs/?q=%3Cscript%3Ealert(1)%3C/script%3E"),
            site.send("/crs/", b'{"id": "1 union select password from users"}', Content_Type="application/json"),
            site.send("/crs/", b"{", Content_Type="application/json"),
        ]
        for it in exchanges:
            it.record["response"] = {"status": 200}
        self.agree(CRS, exchanges, [200, 200, 403, 403, 400])
        self.assertGreaterEqual(int(exchanges[2].logged["anomaly_score"]), 5)

    def test_detect_only_logs_and_off_does_nothing(self) -> None:
        for uri, body, action, rule in [
            ("/detect/", b"evil", "block", "evil-body"),
            ("/detect/", filler(300_000), "block", ""),
            ("/seclang/detect/", b"a stack trace", "block", "4"),
            ("/off/admin", b"evil", "", ""),
        ]:
            it = site.send(uri, body)
            self.assertEqual((it.status, it.body, it.logged["action"], it.logged["rule"]), (200, body, action, rule))
        self.assertIn('tamis: action block (detected only), rule "evil-body"', site.errors())

    def test_a_request_is_judged_once_across_redirects_and_subrequests(self) -> None:
        statuses = [site.send("/hop/?limited", b"x", User_Agent="hopper").status for _ in range(6)]
        self.assertEqual(statuses, [200] * 5 + [429])
        it = site.send("/styled/admin")
        self.assertEqual((it.status, it.body, it.logged["matched"]), (403, b"fixed", "no-admin"))

    def test_fields_come_from_nginx(self) -> None:
        self.assertEqual([site.send("/", X_Score=it).status for it in ("5", "-5", "50", "junk")], [403, 403, 200, 200])
        self.assertEqual(site.send("http://internal.test/").status, 403)

    def test_an_empty_value_is_a_value_and_a_failed_verification_is_false(self) -> None:
        for text in ("", "0", "NONE", "FAILED:self-signed certificate"):
            self.assertEqual(site.send("/fields/", X_Bot=text).logged["matched"], "empty")
        self.assertEqual(site.send("/fields/", X_Bot="SUCCESS", X_Ja4="t13d").logged["matched"], "bot")
        self.assertEqual(site.send("/fields/", X_Score="5").logged["rule"], "low-score")

    def test_tls_fields_are_supplied(self) -> None:
        self.assertEqual(curl("/fields/", "-H", "X-Id: tls"), "200 2")
        self.assertEqual(site.logged("tls")["matched"], "empty,tls,encrypted")

    def test_a_block_can_add_to_the_rules_that_it_inherits(self) -> None:
        self.assertEqual(site.send("/seclang/excluded/", b"q=1'+or+'1'='1", Content_Type=FORM).status, 200)
        self.assertEqual(site.send("/seclang/excluded/", X_Early="stop").status, 406)

    def test_a_429_says_when_to_retry_on_the_usual_page(self) -> None:
        limited = [site.send("/fixed?limited", User_Agent="patient") for _ in range(6)][-1]
        for it, seconds in (limited, "3600"), (site.send("/seclang/", X_Reply="busy"), "60"):
            self.assertEqual((it.status, it.headers.get_all("Retry-After")), (429, [seconds]))
            self.assertIn(b"<h1>429 Too Many Requests</h1>", it.body)

    def test_each_server_has_its_own_counters_unless_they_name_one_site(self) -> None:
        def statuses(host: str, uri: str) -> list[int]:
            return [site.send(f"{uri}?limited", Host=host, User_Agent="roamer").status for _ in range(6)][4:]

        for host, uri in ("shop.test", "/fixed"), ("other.test", "/"), ("third.test", "/"):
            self.assertEqual(statuses(host, uri), [200, 429])
        self.assertEqual(statuses("other.test", "/shared"), [429, 429])

    def test_cache_hits_are_no_requests_to_the_origin(self) -> None:
        exchanges = [site.send(f"/cached/{page}") for page in "aaaaabc"]
        self.assertEqual([it.status for it in exchanges], [200] * 6 + [429])
        self.assertNotIn("X-Cache-Status", exchanges[1].headers)

    def test_the_normalised_path_is_the_one_that_nginx_routes_by(self) -> None:
        spellings = ["/%70rivate", "/%2fprivate", "/x%2f..%2fprivate", "/private%2fmoved?a", "/a%20b", "/a.BAK"]
        self.assertEqual([site.send(uri).logged["rule"] for uri in spellings], ["private"] * len(spellings))
        self.assertEqual([site.send(uri).status for uri in ("/private#x", "/a.BAK#x", "/?a=#&b")], [400] * 3)
        self.assertEqual([site.send(uri).status for uri in ("/private%23x", "/x?/../private")], [200, 200])

    def test_a_host_with_an_invalid_port_is_refused(self) -> None:
        for status, hosts in [
            (400, ["internal.test:x", "internal.test:80:80", "[::1]x", "[::1]:x"]),
            (403, ["internal.test:80"]),
            (200, ["shop.test:", "[::1]", "[::1]:80"]),
        ]:
            self.assertEqual([site.send("/", Host=host).status for host in hosts], [status] * len(hosts))

    def test_http_2_over_tls(self) -> None:
        self.assertEqual(curl("/", "-H", "X-Id: h2"), "200 2")
        self.assertEqual(site.logged("h2")["matched"], "encrypted")
        self.assertEqual(curl("/", "-T", "-", body=filler(100_000) + b"evil"), "403 2")
        self.assertEqual(curl("/seclang/", "-d", "a stack trace"), "500 2")
        self.assertEqual(curl("/seclang/", "-d", "session over"), "302 2")
        self.assertEqual(curl("/upload/", "-F", f"f=@{UPLOADS}/e.jpg"), "403 2")

    def test_listed_pictures_are_blocked_and_only_the_log_says_which(self) -> None:
        names = ["a.jpg", "e.jpg", "c.webp", "g.jpg"] * 3
        with ThreadPoolExecutor(6) as pool:
            exchanges = list(pool.map(lambda name: site.send("/upload/", (UPLOADS / name).read_bytes()), names))
        self.assertEqual([it.status for it in exchanges], [200, 403, 403, 415] * 3)
        self.assertNotIn(b"p3", exchanges[1].body + exchanges[1].headers.as_bytes())
        self.assertIn('picture listed in "spam" as "p3", distance 8', site.errors())
        picture = (UPLOADS / "e.jpg").read_bytes()
        with site.connect() as leaves_early:
            head = b"PUT /upload/ HTTP/1.0\r\nX-Id: left\r\nContent-Length: %d\r\n\r\n" % len(picture)
            leaves_early.sendall(head + picture)
        self.assertEqual(site.logged("left")["rule"], "listed")

    def test_the_error_log_holds_no_raw_bytes_and_no_values(self) -> None:
        attack = b"=1'+or+'hunter2'='hunter2"
        for name, variable in (b"q", "ARGS:q"), (b'hunter2%0A"%1B', "ARGS"):
            it = site.send('/seclang/"?otp=hunter2', name + attack, Content_Type=FORM, Referer="/?hunter2")
            self.assertEqual(it.headers["X-Request-Id"], it.logged["request_id"])
            line = f'matched rule "2", message "SQL injection", variable "{variable}", id: {it.logged["request_id"]},'
            self.assertIn(line, site.errors())
        self.assertIn(r'request: "POST /seclang/\x22 HTTP/1.1", host: "shop.test"', site.errors())
        self.assertNotIn("hunter2", site.errors())


class Bodies(unittest.TestCase):
    def test_they_are_inspected_to_the_end_and_passed_on_unchanged(self) -> None:
        for uri in ("/", "/unbuffered/"):
            for size in (10, 16_384, 200_000):
                body = filler(size)
                for pieces in (body, [body[:7], body[7:]]):
                    self.assertEqual(site.send(uri, pieces).body, body)
                self.assertEqual(site.send(uri, body + b"evil").status, 403)
                self.assertEqual(site.send(uri, [body + b"ev", b"il"]).status, 403)
        self.assertEqual(site.send("/dav/note", b"kept", method="PUT").status, 201)
        self.assertEqual((site.work / "dav" / "note").read_bytes(), b"kept")

    def test_what_cannot_be_inspected_is_refused_or_flagged(self) -> None:
        for body, coding, status, flag in [
            (filler(204_800), "identity", 200, ""),
            (filler(204_800) + b"evil", "identity", 413, "truncated"),
            (gzip.compress(b"fine"), "gzip", 200, ""),
            (gzip.compress(bytes(50_000_000) + b"evil"), "gzip", 413, "truncated"),
            (b"not gzip", "gzip", 415, "undecodable"),
            (b"anything", "unheard-of", 415, "undecodable"),
        ]:
            refused, flagged = (site.send(uri, body, Content_Encoding=coding) for uri in ("/", "/flag/"))
            self.assertEqual((refused.status, refused.logged["partial_request"]), (status, flag))
            self.assertEqual((flagged.status, flagged.logged["partial_request"], flagged.body), (200, flag, body))
        self.assertEqual(site.send("/", gzip.compress(b"so evil " * 99), Content_Encoding="gzip").status, 403)

    def test_under_detection_a_request_streams_and_its_copy_is_judged(self) -> None:
        # The last is long enough to go to a thread while it is still coming.
        for name, start in ("short", b"so evil"), ("long", b"so evil" + filler(250_000)):
            with site.connect() as client:
                head = f"POST /tee/ HTTP/1.1\r\nHost: a\r\nX-Id: {name}\r\nX-Reply-Early: {len(start)}\r\n"
                client.sendall(head.encode() + b"Content-Length: 900000\r\n\r\n" + start)
                self.assertEqual(client.recv(12), b"HTTP/1.1 418")
            self.assertEqual((Upstream.seen[name], site.logged(name)["rule"]), (start.decode(), "evil-body"))

    def test_a_copied_body_is_passed_on_unchanged(self) -> None:
        for uri in ("/tee/", "/detect/"):
            for size in (10, 16_384, 100_000, 700_000):
                body = b"evil" + filler(size)
                for pieces in (body, [body[:7], body[7:]]):
                    it = site.send(uri, pieces)
                    self.assertEqual((it.body, it.logged["rule"]), (body, "evil-body"))
                name = f"h2{uri.strip('/')}{size}"
                self.assertEqual(curl(uri, "-T", "-", "-H", f"X-Id: {name}", body=body), "200 2")
                self.assertEqual(site.logged(name)["rule"], "evil-body")
        self.assertEqual(site.send("/watched/", b"evil").logged["rule"], "evil-body")

    def test_a_client_may_leave_while_a_thread_has_its_copy(self) -> None:
        body = gzip.compress(b"evil" + bytes(200_000))
        for uri in ("/tee/", "/detect/"):
            for number in range(10):
                with site.connect() as client:
                    head = f"PUT {uri} HTTP/1.0\r\nX-Id: {uri}{number}\r\nContent-Length: {len(body)}\r\n"
                    client.sendall(head.encode() + b"Content-Encoding: gzip\r\n\r\n" + body)
            self.assertEqual({site.logged(f"{uri}{number}")["rule"] for number in range(10)}, {"evil-body"})

    @unittest.skipUnless(CRS, "TAMIS_TEST_DATA is not set")
    def test_a_costly_form_does_not_hold_up_the_event_loop(self) -> None:
        form = b"&".join(b"a%d=%s" % (number, b"select+1+from+(x)+<b>or+" * 3) for number in range(750))

        def seconds_for(request: bytes, client: socket.socket) -> float:
            started = time.monotonic()
            client.sendall(request)
            client.recv(65536)
            return time.monotonic() - started

        head = f"POST /crs/ HTTP/1.1\r\nHost: a\r\nContent-Type: {FORM}\r\nContent-Length: {len(form)}\r\n\r\n"
        self.assertLess(len(form), 64 << 10)
        with contextlib.ExitStack() as ending, ThreadPoolExecutor(1) as pool:
            # So many that each worker has some.
            costly, *others = (ending.enter_context(site.connect()) for _ in range(17))
            slow, waits = pool.submit(seconds_for, head.encode() + form, costly), [0.0]
            while not slow.done():
                waits += [seconds_for(b"HEAD /fixed HTTP/1.1\r\nHost: a\r\n\r\n", it) for it in others]
                time.sleep(0.01)
            self.assertLess(max(waits), slow.result() / 2)

    def test_responses_are_held_and_passed_on_unchanged(self) -> None:
        for uri in ("/seclang/", "/seclang/unbuffered/"):
            for size, flag in [(0, ""), (100_000, ""), (100_002, "truncated"), (400_000, "truncated")]:
                it = site.send(uri, filler(size))
                self.assertEqual((it.status, it.body, it.logged["partial_response"]), (200, filler(size), flag))
            self.assertEqual(site.send(uri, filler(90_000) + b"stack trace" + filler(300_000)).status, 500)
        self.assertEqual(site.send("/seclang/strict/", filler(100_002)).status, 502)
        self.assertEqual(site.send("/seclang/", gzip.compress(b"stack trace" * 9), X_Reply_Encoding="gzip").status, 500)
        page = filler(50_000)
        self.assertEqual(gzip.decompress(site.send("/seclang/gzip/", page, Accept_Encoding="gzip").body), page)

    def test_an_event_stream_is_not_held_and_a_slow_response_only_until_the_timeout(self) -> None:
        for uri, media_type, code in [
            ("/seclang/unbuffered/", "text/event-stream", "response_event_stream"),
            ("/seclang/hasty/", "text/html", "response_body_truncated"),
        ]:
            # The client gives up well before the default timeout.
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=15)) as client:
                Upstream.stop_dripping.clear()
                self.addCleanup(Upstream.stop_dripping.set)
                client.request("POST", uri, b"first", {"X-Id": code, "X-Reply-Type": media_type, "X-Reply-Drip": "1"})
                response = client.getresponse()
                self.assertEqual((response.status, response.read(8)), (200, b"first..."))
                Upstream.stop_dripping.set()
                self.assertEqual(response.read().strip(b"."), b"")
            self.assertEqual(site.logged(code)["notice_codes"], code)

    def test_the_upstream_is_offered_only_codings_that_the_rules_can_read(self) -> None:
        for uri, offered, passed_on in [
            ("/seclang/", "dcb", "identity"),
            ("/seclang/", "dcb, gzip;q=0.5, compress", "gzip;q=0.5"),
            ("/seclang/", "br, zstd", "br"),
            ("/seclang/detect/", "dcb", "dcb"),
            ("/", "dcb", "dcb"),
        ]:
            self.assertEqual(site.send(uri, Accept_Encoding=offered).headers["X-Accepted"], passed_on)

    def test_files_are_inspected_whole_whatever_range_is_asked(self) -> None:
        (site.work / "fine").write_bytes(filler(300_000))
        (site.work / "leak").write_bytes(filler(70_000) + b"stack trace")
        self.assertEqual(site.send("/seclang/files/fine", Range="bytes=0-9").body, filler(300_000))
        self.assertEqual(site.send("/seclang/files/fine", method="HEAD").headers["Content-Length"], "300000")
        self.assertEqual(site.send("/seclang/files/leak", Range="bytes=-5").status, 500)

    def test_cached_and_sliced_responses(self) -> None:
        page = filler(90_000)
        for _ in range(2):
            self.assertEqual(site.send("/seclang/cached/fine", page).body, page)
            self.assertEqual(site.send("/seclang/cached/leak", page + b"stack trace").status, 500)
        (site.work / "page").write_bytes(page)
        it = site.send("/seclang/sliced/page")
        self.assertEqual((it.body, it.logged["partial_response"]), (page, "truncated"))

    def test_held_bodies_have_a_total_cap(self) -> None:
        body = filler(900_000)
        self.assertEqual(site.send("/seclang/", body, Content_Type=FORM, X_Reply_Type="image/png").status, 200)
        # With its response this passes the cap, and afterwards the room is free again.
        it = site.send("/seclang/", body, Content_Type=FORM)
        self.assertEqual((it.status, it.logged["notice_codes"]), (503, "buffer_full"))
        # The last eighth of the room is kept for other clients.
        self.assertEqual(site.send("/seclang/", filler(730_000), Content_Type=FORM).status, 200)
        for _ in range(6):
            self.assertEqual(site.send("/seclang/", body, Content_Type=FORM, X_Reply_Type="image/png").status, 200)

    def test_an_internal_error_blocks_or_passes_as_configured(self) -> None:
        for uri, status in [("/fixed", 500), ("/lenient/", 200)]:
            it = site.send(uri, b"unreadable" + filler(100_000))
            self.assertEqual((it.status, it.logged["action"]), (status, "error"))

    def test_bad_clients_and_a_dead_upstream(self) -> None:
        for name, rest, answer in [
            ("both", b"Content-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", b"HTTP/1.1 400"),
            ("twice", b"Content-Length: 1\r\nContent-Length: 4\r\n\r\nevil", b"HTTP/1.1 400"),
            ("chunks", b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", b"HTTP/1.1 400"),
            ("slow", b"Content-Length: 9\r\n\r\nev", b""),
        ]:
            with site.connect() as client, contextlib.suppress(ConnectionResetError):
                client.sendall(b"POST /slow/ HTTP/1.1\r\nHost: a\r\nX-Id: " + name.encode() + b"\r\n" + rest)
                self.assertEqual(client.recv(12), answer)
            self.assertEqual(site.logged(name)["action"], "")
        it = site.send("/small/", [filler(2000)])
        self.assertEqual((it.status, it.body), (413, b"fixed"))
        self.assertEqual(site.send("/dead/", b"x").status, 502)


class Configuration(unittest.TestCase):
    def test_the_module_builds_for_an_nginx_without_threads(self) -> None:
        source = shutil.copytree("/usr/share/nginx/src", site.work / "source")
        (source / "bindings").symlink_to(ROOT / "bindings")
        (source / "built").symlink_to(BUILT)
        lean = ["--without-http_rewrite_module", "--without-http_gzip_module", "--with-cc-opt=-O0"]
        environment = os.environ | {"TAMIS_LIBRARY": "-Lbuilt -ltamis"}
        for words in [
            ["./configure", *lean, "--add-dynamic-module=bindings/nginx"],
            ["make", "-f", "objs/Makefile", "modules"],
        ]:
            subprocess.run(words, cwd=source, env=environment, stdout=subprocess.DEVNULL, check=True)
        for folder, has_threads in (source / "objs", False), (BUILT, True):
            needed = subprocess.check_output(["nm", "-Du", folder / "ngx_http_tamis_module.so"])
            self.assertEqual(b"ngx_thread_" in needed, has_threads)

    def test_a_module_built_with_compat_loads_into_debians_nginx(self) -> None:
        source = shutil.copytree("/usr/share/nginx/src", site.work / "compat")
        (source / "bindings").symlink_to(ROOT / "bindings")
        (source / "built").symlink_to(BUILT)
        (source / "check.conf").write_text("load_module objs/ngx_http_tamis_module.so; pid pid; events {}")
        environment = os.environ | {"TAMIS_LIBRARY": "-Lbuilt -ltamis", "LD_LIBRARY_PATH": str(BUILT)}
        for words in [
            ["./configure", "--with-compat", "--with-cc-opt=-O0", "--add-dynamic-module=bindings/nginx"],
            ["make", "-f", "objs/Makefile", "modules"],
            ["/usr/sbin/nginx", "-qt", "-e", "stderr", "-p", str(source), "-c", "check.conf"],
        ]:
            subprocess.run(words, cwd=source, env=environment, stdout=subprocess.DEVNULL, check=True)

    def test_faults_are_reported_by_nginx_t(self) -> None:
        (site.work / "faulty.yaml").write_text('rules:\n- action: block\n  expression: http.hots eq "a"\n')
        (site.work / "large.yaml").write_text('rules:\n- action: block\n  expression: http.host matches "a{999}"\n')
        (site.work / "country.yaml").write_text('- {id: home, action: block, expression: ip.src.country ne "NZ"}')
        for block, words in [
            ("server { location / { tamis_rules faulty.yaml; } }", ["faulty.yaml:3", "http.host", "check.conf:8"]),
            ("tamis_rules absent.conf; server {}", ["cannot read", "absent.conf"]),
            ("tamis_list banned absent.txt;", ["absent.txt"]),
            (f'tamis_image_index a "{ROOT}/LICENSE";', ["LICENSE"]),
            ("tamis_field no.such $host;", ["no.such"]),
            ("tamis_field http.request.headers $host;", ["array or a map"]),
            ("tamis_limit regex 1;", ["unknown limit", "regex-size"]),
            ("tamis_limit regex-size big;", ["a number or a size"]),
            ("tamis_limit store-size 1m;", ["tamis_store_size"]),
            ("tamis_limit regex-size 1k; server { tamis_rules large.yaml; }", ["`regex-size` from 1024"]),
            ("server { tamis_rules inherit; }", ["no outer block"]),
            (f'server {{ tamis_rules "{TESTS}/exclusions.conf"; }}', ["exclusions.conf:1", "only edit", "`inherit`"]),
            ("tamis_rules country.yaml; server {}", ["rule home", "`ip.src.country`", "tamis_geoip", "check.conf:8"]),
            (f'server {{ location / {{ tamis_rules "{TESTS}/fields.yaml"; }} }}', ["tamis_field cf.tls_version"]),
            ("tamis_store_size 1;", ["at least"]),
        ]:
            check = subprocess.run(
                [*command(site.work, block, "check"), "-t"], capture_output=True, text=True, check=False
            )
            self.assertEqual(check.returncode, 1, check.stderr)
            for word in words:
                self.assertIn(word, check.stderr)

    def test_only_blocks_that_judge_requests_need_their_fields(self) -> None:
        (site.work / "bot.yaml").write_text("- {action: block, expression: cf.bot_management.verified_bot}")
        locations = "location / { tamis_field cf.client.bot 0; } location /off { tamis off; }"
        block = f"server {{ listen unix:{site.work}/unused.sock; tamis_rules bot.yaml; {locations} }}"
        check = subprocess.run([*command(site.work, block, "check"), "-t"], capture_output=True, text=True, check=False)
        self.assertEqual(check.returncode, 0, check.stderr)

    def test_missing_is_false_changes_what_ne_makes_of_a_missing_value(self) -> None:
        (site.work / "ne.yaml").write_text('- {action: block, expression: \'http.request.headers["x"][0] ne "a"\'}')
        for setting, status in [("off", b"403"), ("on", b"200")]:
            path = site.work / f"{setting}.sock"
            server = f"server {{ listen unix:{path}; tamis_rules ../ne.yaml; location / {{ empty_gif; }} }}"
            work = site.work / setting
            work.mkdir()
            words = command(work, f"tamis_missing_is_false {setting}; {server}")
            with subprocess.Popen(words) as nginx, contextlib.ExitStack() as ending:
                ending.callback(nginx.terminate)
                wait_for((work / "nginx.pid").exists)
                client = ending.enter_context(socket.socket(socket.AF_UNIX))
                client.connect(str(path))
                client.sendall(b"GET / HTTP/1.0\r\n\r\n")
                self.assertEqual(client.recv(12)[9:], status)

    def test_a_full_store_forgets_only_the_idlest_counters_and_keeps_lock_outs(self) -> None:
        def count(agent: str, times: int = 1) -> list[int]:
            return [site.send("/fixed?counted", User_Agent=agent).status for _ in range(times)]

        self.assertEqual([site.send("/fixed?limited", User_Agent="banned").status for _ in range(6)][4:], [200, 429])
        self.assertEqual(count("idle", 61)[59:], [200, 429])
        for number in range(200):
            self.assertEqual(count(f"early {number}"), [200])
        self.assertEqual(count("recent", 61)[59:], [200, 429])
        for number in range(100):
            self.assertEqual(count(f"late {number}"), [200])
        # This record grows through many sizes, in a store that holds about 160 small ones.
        self.assertEqual(count("growing", 61)[59:], [200, 429])
        self.assertEqual((count("recent"), count("idle")), ([429], [200]))
        self.assertEqual(site.send("/fixed?limited", User_Agent="banned").status, 429)

    def test_workers_share_counters_which_outlast_reloads_good_and_bad(self) -> None:
        exchanges = [site.send("/?limited", User_Agent="eager") for _ in range(40)]
        self.assertEqual([it.status for it in exchanges], [200] * 5 + [429] * 35)
        self.assertEqual(len({it.logged["worker"] for it in exchanges}), 2)

        (site.work / "reloaded.yaml").write_text("rules: [{action: block, expression: not ssl}]")
        site.nginx.send_signal(signal.SIGHUP)
        wait_for(lambda: len(re.findall(r"worker process \d+ exited", site.errors())) == 2)
        self.assertEqual(site.send("/reloaded/").status, 403)
        self.assertEqual(site.send("/?limited", User_Agent="eager").status, 429)

        (site.work / "reloaded.yaml").write_text("rules: [{action: block, expression: not sssl}]")
        site.nginx.send_signal(signal.SIGHUP)
        wait_for(lambda: "sssl" in site.errors())
        self.assertEqual(site.send("/reloaded/").status, 403)
