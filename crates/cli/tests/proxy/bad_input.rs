//! Clients, upstreams and arguments that misbehave.

use std::{
    io::Read,
    net::{TcpListener, TcpStream},
    process::Command,
};

use crate::{
    support::{Proxy, RULES, folder, tamis, wait_until},
    upstream::Upstream,
};

#[test]
fn a_body_over_the_limit_is_refused_or_flagged() {
    let upstream = Upstream::start();
    for (policy, status) in [("refuse", 413), ("pass", 200)] {
        let mut proxy = Proxy::start(
            &upstream.url,
            RULES,
            &["--log-requests", "--body-limit=8", "--partial-request", policy],
        );
        assert_eq!(proxy.curl("/", &["-d12345678"]).0, 200);
        assert_eq!(proxy.curl("/", &["-d12345678evil"]).0, status);
        assert_eq!(proxy.curl("/", &["-d123456789", "-HTransfer-Encoding: chunked"]).0, status);
        let log = proxy.stop();
        assert_eq!(log.len(), 2);
        assert_eq!(log[0]["fields"]["http.request.body.size"], 12);
        assert!(log[1]["notices"][0].as_str().unwrap().contains("truncated"));
    }
}

#[test]
fn a_client_that_sends_it_all_first_still_hears_the_refusal() {
    let proxy = Proxy::start(&Upstream::start().url, RULES, &["--body-limit=8"]);
    let body = "a".repeat(16 << 20);
    let request =
        format!("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    assert!(proxy.exchange(request).starts_with("HTTP/1.1 413"));
}

#[test]
fn a_compressed_body_is_inflated_within_the_limit() {
    let proxy = Proxy::start(&Upstream::start().url, RULES, &["--body-limit=10000"]);
    let post = |file: &str| proxy.curl("/", &["--data-binary", file, "-HContent-Encoding: gzip"]).0;
    for (text, status) in
        [("good ".repeat(99), 200), ("evil ".repeat(99), 403), (" ".repeat(1 << 20), 413)]
    {
        let file = proxy.write("body", text);
        assert!(Command::new("gzip").args(["-f", &file[1..]]).status().unwrap().success());
        assert_eq!(post(&format!("{file}.gz")), status);
    }
    assert_eq!(post("not gzip"), 415);
}

#[test]
fn an_ambiguous_request_never_reaches_the_upstream() {
    let upstream = Upstream::start();
    let proxy = Proxy::start(&upstream.url, RULES, &["--detect-only"]);
    let first =
        "POST /first HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n";
    let faults = [
        "Content-Length: 5\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: chunked\r\nContent-Length: 5",
        "Content-Length: 5\r\nContent-Length: 4",
        "Content-Length: +5",
        "Transfer-Encoding: gzip, chunked",
        "Transfer-Encoding : chunked",
        "Host: b",
    ];
    for fault in faults {
        let second = format!(
            "POST /second HTTP/1.1\r\nHost: a\r\nConnection: close\r\n{fault}\r\n\r\n0\r\n\r\n"
        );
        let answers = proxy.exchange(format!("{first}{second}"));
        assert!(
            answers.starts_with("HTTP/1.1 200") && answers.contains("HTTP/1.1 400"),
            "{fault}: {answers}"
        );
    }
    assert_eq!(upstream.targets(), faults.map(|_| "/first"));
}

#[test]
fn slow_clients_time_out() {
    let upstream = Upstream::start();
    let half_a_body = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf";
    for rules in [RULES, "ssl"] {
        let proxy = Proxy::start(&upstream.url, rules, &["--client-timeout=1"]);
        let starts = ["", "GET / HTTP/1.1\r\nHo", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", half_a_body];
        let answers = starts.map(|start| proxy.send(start)).map(|mut stream| {
            let mut answer = Vec::new();
            stream.read_to_end(&mut answer).unwrap();
            answer
        });
        assert!(answers[3].starts_with(b"HTTP/1.1 408"), "{rules}");
    }
}

#[test]
fn a_client_that_stops_reading_is_dropped() {
    let upstream = Upstream::start();
    let proxy = Proxy::start(&upstream.url, "ssl", &["--client-timeout=1", "--upstream-timeout=1"]);
    let _deaf = proxy.send("GET /endless HTTP/1.1\r\nHost: a\r\n\r\n");
    wait_until(|| upstream.targets() == ["/endless"]);
    wait_until(|| proxy.admin("/metrics").1.contains("\ntamis_connections 0\n"));
}

#[test]
fn a_failing_upstream_gives_502_and_a_slow_one_504() {
    // The near end of a connection holds a port on which nothing listens.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let proxy = Proxy::start(&format!("http://{}", holder.local_addr().unwrap()), RULES, &[]);
    assert_eq!([proxy.status("/"), proxy.status("/admin")], [502, 403]);
    proxy.expect_message("refused");

    let upstream = Upstream::start();
    let proxy = Proxy::start(&upstream.url, RULES, &[]);
    assert_eq!(
        [proxy.status("/"), proxy.curl("/crash", &["-da"]).0, proxy.status("/")],
        [200, 502, 200]
    );
    assert_eq!(upstream.targets(), ["/", "/crash", "/"], "a POST is never sent twice");

    let _gate = upstream.gate.lock().unwrap();
    assert_eq!(
        Proxy::start(&upstream.url, RULES, &["--upstream-timeout=0.2"]).status("/held"),
        504
    );
}

#[test]
fn bad_arguments_stop_it_before_it_listens() {
    let (upstream, folder) = (Upstream::start(), folder(&[("rules", RULES), ("bad", "ssl and")]));
    let taken = upstream.url.replace("http://", "");
    for (arguments, message) in [
        (&["--listen=0"][..], "no rules"),
        (&["--listen=0", "--rules=bad"], "bad:1"),
        (&["--listen=0", "--rules=-"], "standard input"),
        (&["--listen=0", "--rules=rules", "--log=absent/log"], "cannot open the log"),
        (
            &["--listen=0", "--rules=rules", "--tls-cert=rules", "--tls-key=rules"],
            "no PEM certificate",
        ),
        (&["--listen", &taken, "--rules=rules"], "cannot listen"),
    ] {
        let output = tamis(folder.path())
            .args(["proxy", "--upstream", &upstream.url])
            .args(arguments)
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains(message), "{arguments:?}: {said}");
    }
}

#[test]
fn a_missing_or_invalid_host_is_refused() {
    let proxy = Proxy::start(&Upstream::start().url, RULES, &[]);
    let status = |host: &str| proxy.curl("/", &[&format!("-HHost:{host}")]).0;
    for host in ["", "a.test:x", "a.test:1:2", ":80", "u@a.test", "a.test/b", "a b", "[::1]x"] {
        assert_eq!(status(host), 400, "{host}");
    }
    for host in ["a.test", "a_1.test.:80", "a.test:", "192.0.2.1", "[::1]", "[::1]:80"] {
        assert_eq!(status(host), 200, "{host}");
    }
    assert!(proxy.exchange("GET / HTTP/1.0\r\n\r\n").starts_with("HTTP/1.0 200"));
}
