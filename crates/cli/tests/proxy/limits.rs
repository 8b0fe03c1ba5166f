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
        let proxy = Proxy::start_in(folder, &upstream.url, options);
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
