//! What crosses the proxy, and in which protocols.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::Shutdown,
    process::Command,
    thread,
};

use tempfile::TempDir;

use crate::{
    support::{Proxy, RULES, folder},
    upstream::{TICK, TURN_TICKS, Upstream, read_head},
};

fn assert_lines(text: &str, present: &[&str], absent: &[&str]) {
    present.iter().for_each(|it| assert!(text.lines().any(|line| line == *it), "{it} in {text}"));
    absent.iter().for_each(|it| assert!(!text.contains(it), "no {it} in {text}"));
}

#[test]
fn drops_hop_by_hop_headers_and_a_strangers_claims() {
    let proxy = Proxy::start(&Upstream::start().url, RULES, &[]);
    let (_, both) = proxy.curl(
        "/a%2fb?c=%zz",
        &[
            "-i",
            "-HHost: shop.example.com",
            "-HConnection: X-Private, Upgrade, Host, X-Forwarded-For",
            "-HX-Private: 1",
            "-HUpgrade: h2c",
            "-HKeep-Alive: 5",
            "-HX-Forwarded-For: 192.0.2.1",
            "-HX_Real_Ip: 192.0.2.1",
            "-HForwarded: for=192.0.2.1",
            "-HX-Forwarded-Proto: https",
        ],
    );
    let present = [
        "GET /a%2fb?c=%zz HTTP/1.1",
        "host: shop.example.com",
        "x-forwarded-for: 127.0.0.1",
        "x-forwarded-host: shop.example.com",
        "x-forwarded-proto: http",
        "via: 1.1 tamis",
    ];
    assert_lines(&both, &present, &["192.0.2.1", "x-private", "upgrade", "keep-alive", "x-hop"]);
}

#[test]
fn takes_the_client_from_trusted_proxies_only() {
    let (upstream, rules) =
        (Upstream::start(), "[{action: block, expression: ip.src eq 192.0.2.1}]");
    let trusting = Proxy::start(&upstream.url, rules, &["--trusted-proxy", "127.0.0.0/8"]);
    assert_eq!(trusting.curl("/", &["-HX-Forwarded-For: 192.0.2.1"]).0, 403);
    let (_, echo) = trusting.curl("/", &["-HX-Forwarded-For: 192.0.2.1, 192.0.2.2"]);
    assert_lines(
        &echo,
        &["x-forwarded-for: 192.0.2.1, 192.0.2.2, 127.0.0.1", "x-real-ip: 192.0.2.2"],
        &[],
    );

    let wary = Proxy::start(&upstream.url, rules, &["--trusted-proxy", "10.0.0.0/8"]);
    assert_eq!(wary.curl("/", &["-HX-Forwarded-For: 192.0.2.1"]).0, 200);
}

#[test]
fn passes_bodies_on_unchanged() {
    let proxy = Proxy::start(
        &Upstream::start().url,
        RULES,
        &["--body-limit=100000", "--partial-request=pass"],
    );
    for count in [1, 10_000, 100_000] {
        let body: String = (0..count).map(|number| format!("{number},")).collect();
        let file = proxy.write("body", &body);
        for way in
            ["-XPOST", "-HTransfer-Encoding: chunked", "--http2-prior-knowledge", "--http1.0"]
        {
            let (status, echo) = proxy.curl("/", &["--data-binary", &file, way]);
            assert!(
                status == 200 && echo.split_once("\r\n\r\n").unwrap().1 == body,
                "{count} {way}"
            );
        }
    }
}

#[test]
fn streams_events_even_when_rules_read_responses() {
    let upstream = Upstream::start();
    let proxy = Proxy::start(
        &upstream.url,
        "SecRuleEngine On\nSecResponseBodyAccess On\n",
        &["--client-timeout=600"],
    );
    let gate = upstream.gate.lock().unwrap();
    let mut lines = BufReader::new(proxy.send("GET /events HTTP/1.1\r\nHost: a\r\n\r\n")).lines();
    assert!(lines.any(|line| line.unwrap() == "first"));
    drop(gate);
    assert!(lines.any(|line| line.unwrap() == "second"));
}

#[test]
fn tunnels_a_websocket_that_the_rules_allow() {
    let proxy = Proxy::start(&Upstream::start().url, RULES, &[]);
    let open = |path: &str| {
        let request = format!(
            "GET {path} HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: WebSocket\r\n\r\n"
        );
        let mut stream = BufReader::new(proxy.send(request));
        (read_head(&mut stream).unwrap(), stream)
    };
    assert!(open("/admin").0.starts_with("HTTP/1.1 403"));
    let (head, mut stream) = open("/socket");
    assert!(head.starts_with("HTTP/1.1 101") && head.contains("upgrade: websocket"), "{head}");
    stream.get_mut().write_all(b"ping\n").unwrap();
    assert_eq!(stream.lines().next().unwrap().unwrap(), "ping");
}

/// Makes a self-signed certificate for 127.0.0.1, and its key.
fn identity(keys: &TempDir) -> [String; 2] {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let made = Command::new("openssl").args(request.split_whitespace()).current_dir(keys).output();
    assert!(made.expect("openssl is needed").status.success());
    ["cert", "key"].map(|name| keys.path().join(name).display().to_string())
}

/// A second proxy plays an upstream that speaks TLS and HTTP/2.
#[test]
fn speaks_tls_and_http2_on_both_sides() {
    let folders = [folder(&[]), folder(&[])];
    let [[cert, key], [other_cert, _]] = folders.each_ref().map(identity);
    // As Windows saves them.
    let [saved_cert, saved_key] = [&cert, &key].map(|path| {
        let text = format!("\u{feff}{}", fs::read_to_string(path).unwrap().replace('\n', "\r\n"));
        let (copy, units) = (format!("{path} é.pem"), text.encode_utf16());
        fs::write(&copy, Vec::from_iter(units.flat_map(u16::to_le_bytes))).unwrap();
        copy
    });
    let tls = ["--tls-cert", &saved_cert, "--tls-key", &saved_key];

    let rules = r#"[{action: block, expression: 'not ssl or http.host ne "shop.example.com"'}]"#;
    let back = Proxy::start(&Upstream::start().url, rules, &tls);
    let front = Proxy::start(&back.url, RULES, &[&tls[..], &["--upstream-ca", &cert]].concat());
    for (version, first_line) in [("--http2", "HTTP/2 200 "), ("--http1.1", "HTTP/1.1 200 OK")] {
        let usual = ["-i", "--cacert", &cert, version, "-HHost: shop.example.com", "-ba=1; b=2"];
        let (_, both) = front.curl("/", &[&usual[..], &["-dgood"]].concat());
        let present =
            [first_line, "via: 2 tamis", "host: shop.example.com", "cookie: a=1; b=2", "good"];
        let both = both.replace("1.1 tamis, ", "").replace("2 tamis, ", "");
        assert_lines(&both, &present, &[]);
        assert_eq!(front.curl("/", &[&usual[..], &["-devil"]].concat()).0, 403);
    }

    let wary = Proxy::start(&back.url, RULES, &["--upstream-ca", &other_cert]);
    assert_eq!(wary.status("/"), 502);
    wary.expect_message("certificate");
}

#[test]
fn a_header_that_connection_names_satisfies_no_rule() {
    let rules =
        r#"[{action: block, expression: 'not any(http.request.headers["x-key"][*] eq "1")'}]"#;
    let proxy = Proxy::start(&Upstream::start().url, rules, &[]);
    assert_eq!(proxy.curl("/", &["-HX-Key: 1"]).0, 200);
    assert_eq!(proxy.curl("/", &["-HX-Key: 1", "-HConnection: x-key"]).0, 403);
}

#[test]
fn joins_the_cookies_of_http2_into_one_header() {
    let proxy = Proxy::start(&Upstream::start().url, RULES, &[]);
    for (crumbs, whole) in
        [(&["-HCookie: a=1"][..], "a=1"), (&["-HCookie: a=1", "-HCookie: b=2"], "a=1; b=2")]
    {
        let (_, echo) = proxy.curl("/", &[crumbs, &["--http2-prior-knowledge"]].concat());
        assert_eq!(
            Vec::from_iter(echo.lines().filter_map(|it| it.strip_prefix("cookie: "))),
            [whole]
        );
    }
}

#[test]
fn judges_a_target_as_it_was_sent_and_forwards_it_as_it_can() {
    let rules = r#"[{action: block, expression: 'raw.http.request.uri.query contains "<b>\xe9"'}]"#;
    let upstream = Upstream::start();
    let proxy = Proxy::start(&upstream.url, rules, &[]);
    let status = |target: &[u8]| {
        let rest = b" HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n";
        proxy.exchange([b"GET ", target, rest].concat())[9..12].to_owned()
    };
    assert_eq!([status(b"/?q=<b>\xe9"), status(b"http://a/?q=<b>\xe9")], ["403", "403"]);
    for target in [&br#"/?q={"a":1}"#[..], b"/`?q=caf\xe9", "/\"é?q=é".as_bytes()] {
        assert_eq!(status(target), "200");
    }
    assert_eq!(upstream.targets(), ["/?q={%22a%22:1}", "/%60?q=caf%E9", "/\"é?q=é"]);
}

#[test]
fn answers_a_client_that_has_closed_its_write_side() {
    let proxy = Proxy::start(&Upstream::start().url, RULES, &[]);
    let mut stream = proxy.send("GET / HTTP/1.1\r\nHost: a\r\n\r\n");
    stream.shutdown(Shutdown::Write).unwrap();
    assert!(io::read_to_string(&mut stream).unwrap().starts_with("HTTP/1.1 200"));
}

#[test]
fn reads_a_balancers_headers_as_it_means_them() {
    let rules = "[{action: block, expression: ssl and ip.src eq 192.0.2.1}]";
    let proxy = Proxy::start(&Upstream::start().url, rules, &["--trusted-proxy=127.0.0.1"]);
    for (scheme, status) in [("wss", 403), ("https,", 403), ("ws", 200)] {
        let headers = ["-HX-Forwarded-For: 192.0.2.1,", &format!("-HX-Forwarded-Proto: {scheme}")];
        assert_eq!(proxy.curl("/", &headers).0, status, "{scheme}");
    }
}

#[test]
fn a_two_way_stream_stays_open_while_either_side_sends() {
    let timeouts = ["--client-timeout=1", "--upstream-timeout=2"];
    let proxy = Proxy::start(&Upstream::start().url, "ssl", &timeouts);
    let head = "POST /two-way HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n";
    let mut stream = proxy.send(format!("{head}1\r\na\r\n"));
    let mut lines = BufReader::new(stream.try_clone().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "your turn"));
    for _ in 0..TURN_TICKS {
        stream.write_all(b"1\r\na\r\n").unwrap();
        thread::sleep(TICK);
    }
    stream.write_all(b"0\r\n\r\n").unwrap();
    assert!(lines.any(|line| line.unwrap() == format!("got {}", TURN_TICKS + 1)));
}

#[test]
fn supplies_the_fields_of_its_own_tls() {
    let keys = folder(&[]);
    let [cert, key] = identity(&keys);
    let rules = r#"[{action: block, expression: 'cf.tls_client_auth.cert_verified
        or cf.tls_version ne "TLSv1.3" and cf.tls_cipher ne "ECDHE-ECDSA-CHACHA20-POLY1305"'}]"#;
    let proxy =
        Proxy::start(&Upstream::start().url, rules, &["--tls-cert", &cert, "--tls-key", &key]);
    let status = |options: &[&str]| proxy.curl("/", &[&["--cacert", &cert], options].concat()).0;
    let old = |cipher| status(&["--tls-max", "1.2", "--ciphers", cipher]);
    assert_eq!(status(&["--tlsv1.3"]), 200);
    assert_eq!(
        ["ECDHE-ECDSA-CHACHA20-POLY1305", "ECDHE-ECDSA-AES128-GCM-SHA256"].map(old),
        [200, 403]
    );
}
