//! The proxy's own limits, just under and just over.

use std::{fs::OpenOptions, io::Read, process::Command};

use crate::{
    support::{Proxy, RULES, folder, wait_until},
    upstream::Upstream,
};

const START: &str = "GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n";

fn status_of(proxy: &Proxy, head: String) -> String {
    let mut start = [0; 12];
    proxy.send(head).read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).into()
}

#[test]
fn a_head_has_a_limit_on_its_bytes() {
    let upstream = Upstream::start();
    let cases =
        [(65_536, &[][..]), (8192, &["--max-head=8192"]), (300_000, &["--max-head=300000"])];
    for (limit, options) in cases {
        let proxy = Proxy::start(&upstream.url, RULES, options);
        let head = |len: usize| format!("{START}X: {}\r\n\r\n", "a".repeat(len - START.len() - 7));
        let statuses = [limit, limit + 1, 10 * limit].map(|len| status_of(&proxy, head(len)));
        assert_eq!(statuses, ["200", "431", "431"], "{limit}");
    }
}

#[test]
fn a_head_has_a_limit_on_its_headers() {
    let upstream = Upstream::start();
    for (limit, options) in [(100, &[][..]), (500, &["--max-headers=500"])] {
        let proxy = Proxy::start(&upstream.url, RULES, options);
        let head = |count: usize| format!("{START}{}\r\n", "X: a\r\n".repeat(count - 2));
        assert_eq!([limit, limit + 1].map(|count| status_of(&proxy, head(count))), ["200", "431"]);
        let answer = |count: usize| proxy.status(&format!("/headers/{count}"));
        assert_eq!([limit, limit + 1].map(answer), [200, 502]);
    }
}

#[test]
fn a_connection_past_the_limit_waits_its_turn() {
    let upstream = Upstream::start();
    let proxy = Proxy::start(&upstream.url, RULES, &["--max-connections=2"]);
    let [first, _second] =
        ["/1", "/2"].map(|it| proxy.send(format!("GET {it} HTTP/1.1\r\nHost: a\r\n\r\n")));
    wait_until(|| upstream.targets().len() == 2);
    assert_eq!(proxy.curl("/gave-up", &["--max-time", "0.3"]).0, 0);
    assert_eq!(upstream.targets().len(), 2);
    drop(first);
    assert_eq!(proxy.status("/3"), 200);
}

#[test]
fn a_log_that_falls_too_far_behind_loses_lines_but_no_request() {
    let upstream = Upstream::start();
    for (options, loses_lines) in [(&[][..], false), (&["--max-log-backlog=100000"], true)] {
        let folder = folder(&[("rules", RULES)]);
        let log = folder.path().join("log.jsonl");
        assert!(Command::new("mkfifo").arg(&log).status().unwrap().success());
        let _never_read = OpenOptions::new().read(true).write(true).open(log).unwrap();
        let proxy =
            Proxy::start_in(folder, &upstream.url, &[options, &["--log-requests"]].concat());
        let head = format!("{START}X: {}\r\n\r\n", "a".repeat(60_000)).replacen('/', "/admin", 1);
        (0..40).for_each(|_| assert_eq!(status_of(&proxy, head.clone()), "403"));
        let has_lost = || !proxy.admin("/metrics").1.contains("\ntamis_log_lines_lost_total 0\n");
        wait_until(|| has_lost() == loses_lines);
    }
}

#[test]
fn buffered_bodies_have_a_total_cap() {
    let proxy = Proxy::start(&Upstream::start().url, RULES, &["--buffer-limit=1000"]);
    let holds = |bytes: usize| {
        proxy.admin("/metrics").1.contains(&format!("\ntamis_buffered_bytes {bytes}\n"))
    };
    let hog =
        proxy.send(format!("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 999\r\n\r\n{:990}", ""));
    wait_until(|| holds(990));
    assert_eq!([proxy.curl("/", &["-dtwenty+bytes+or+more"]).0, proxy.status("/")], [503, 200]);
    drop(hog);
    wait_until(|| holds(0));
    assert_eq!(proxy.curl("/", &["-dtwenty+bytes+or+more"]).0, 200);
}

#[test]
fn a_uri_has_a_limit_of_its_own() {
    let blocks_all = "[{action: block, expression: not ssl}]";
    let proxy = Proxy::start(&Upstream::start().url, blocks_all, &["--max-head=100000"]);
    let head = |len: usize| START.replacen('/', &format!("/{}", "a".repeat(len - 1)), 1) + "\r\n";
    assert_eq!([65_534, 65_535].map(|len| status_of(&proxy, head(len))), ["403", "414"]);
}

#[test]
fn an_http2_connection_has_128_streams() {
    const HEADERS: u8 = 1;
    const RESET: u8 = 3;
    const SETTINGS: u8 = 4;
    const END_HEADERS: u8 = 4;
    let frame = |kind: u8, flags: u8, stream: u32, payload: &[u8]| {
        [&[0, 0, payload.len() as u8, kind, flags][..], &stream.to_be_bytes(), payload].concat()
    };
    // `POST http://a/`, whose body never comes. A client's streams have the odd numbers.
    let post = |nth: u32| frame(HEADERS, END_HEADERS, 2 * nth - 1, b"\x83\x86\x84\x01\x01a");
    let mut sent = [&b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"[..], &frame(SETTINGS, 0, 0, &[])].concat();
    sent.extend((1..=129).flat_map(post));

    let proxy = Proxy::start(&Upstream::start().url, RULES, &[]);
    let (mut connection, mut head) = (proxy.send(sent), [0; 9]);
    while head[3] != RESET {
        connection.read_exact(&mut head).unwrap();
        let len = u32::from_be_bytes([0, head[0], head[1], head[2]]);
        connection.read_exact(&mut vec![0; len as usize]).unwrap();
    }
    assert_eq!(head[5..], (2 * 129 - 1_u32).to_be_bytes());
}

#[test]
fn long_heads_have_a_total_cap_and_the_oldest_make_room() {
    // An eighth of this holds twenty heads of 60,000 bytes, each counted twice.
    let options = ["--buffer-limit=19300000", "--client-timeout=600"];
    let long = "a".repeat(60_000 - START.len() - 3);
    let frame = |kind: u8| [&[0, 0x3a, 0x98, kind, 0, 0, 0, 0, 1][..], &[0x20; 15_000]].concat();
    let preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0".to_vec();
    let http2 = [preface, frame(1), frame(9), frame(9), frame(9)].concat();
    for unfinished in [format!("{START}X: {long}").into_bytes(), http2] {
        let proxy = Proxy::start(&Upstream::start().url, RULES, &options);
        let _open = Vec::from_iter((0..100).map(|_| proxy.send(&unfinished)));
        proxy.expect_metric("tamis_connections_evicted_total 80");
        proxy.expect_metric("tamis_connections 20");
        assert_eq!(status_of(&proxy, format!("{START}X: {long}\r\n\r\n")), "200");
    }
}

#[test]
fn connections_fit_the_limit_on_open_files() {
    let upstream = Upstream::start();
    let raised = Proxy::start_under("ulimit -Sn 100", &upstream.url);
    let _idle = Vec::from_iter((0..150).map(|_| raised.send("")));
    raised.expect_metric("tamis_connections 150");
    assert_eq!(raised.status("/"), 200);

    let capped = Proxy::start_under("ulimit -n 100", &upstream.url);
    let _idle = Vec::from_iter((0..150).map(|_| capped.send("")));
    capped.expect_metric("tamis_connections 18");
    assert_eq!(capped.admin("/health").0, 200);
}
