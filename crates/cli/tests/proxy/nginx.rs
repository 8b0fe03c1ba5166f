//! nginx as an HTTP/2 upstream, in front of the tests' own.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::{Child, Command},
    thread,
};

use tempfile::TempDir;

use crate::{
    support::{Proxy, RULES, folder, wait_until},
    upstream::{Upstream, read_head},
};

struct Nginx {
    url: String,
    child: Child,
    _folder: TempDir,
}

impl Nginx {
    fn start(upstream: &Upstream, directives: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = kinds.map(|kind| format!("{kind}_temp_path {kind};")).concat();
        let configuration = format!(
            "daemon off; master_process off; pid pid; events {{ worker_connections 1000; }}
            http {{ {temporary} access_log off; proxy_buffering off; proxy_read_timeout 1h;
                server {{ listen {address} http2; {directives} location / {{ proxy_pass {}; }} }} }}",
            upstream.url
        );
        let folder = folder(&[("nginx.conf", &configuration)]);
        let child = Command::new("nginx")
            .env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()))
            .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
            .arg(folder.path())
            .spawn()
            .expect("nginx is needed");
        let nginx = Self { url: format!("h2c://{address}"), child, _folder: folder };
        wait_until(|| TcpStream::connect(address).is_ok());
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
#[ignore = "needs nginx"]
fn no_post_is_lost_or_repeated_when_the_upstream_sends_goaway() {
    // The first rules hold each body, and the second let it stream.
    for rules in [RULES, "ssl"] {
        let upstream = Upstream::start();
        let nginx = Nginx::start(&upstream, "keepalive_requests 50;");
        let proxy = Proxy::start(&nginx.url, rules, &[]);
        let post_many = |(client, mut stream): (usize, BufReader<TcpStream>)| {
            for n in 0..25 {
                let body = format!("{client}/{n},").repeat(1 + 50 * n);
                let head = format!("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: {}", body.len());
                stream.get_mut().write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
                let head = read_head(&mut stream).unwrap();
                assert!(head.starts_with("HTTP/1.1 200"), "{head}");
                let len = head.lines().find_map(|it| it.strip_prefix("content-length: ")).unwrap();
                let mut echo = vec![0; len.parse().unwrap()];
                stream.read_exact(&mut echo).unwrap();
                assert!(echo.ends_with(format!("\r\n\r\n{body}").as_bytes()));
            }
        };
        thread::scope(|scope| {
            for client in (0..32).map(|n| (n, BufReader::new(proxy.send("")))) {
                scope.spawn(move || post_many(client));
            }
        });
        assert_eq!(upstream.targets().len(), 32 * 25);
    }
}

#[test]
#[ignore = "needs nginx"]
fn open_streams_do_not_hold_up_the_next_request() {
    let upstream = Upstream::start();
    let nginx = Nginx::start(&upstream, "http2_max_concurrent_streams 2;");
    let proxy = Proxy::start(&nginx.url, RULES, &["--upstream-timeout=600"]);
    let _gate = upstream.gate.lock().unwrap();
    let open = |_| {
        let mut lines =
            BufReader::new(proxy.send("GET /events HTTP/1.1\r\nHost: a\r\n\r\n")).lines();
        assert!(lines.any(|line| line.unwrap() == "first"));
        lines
    };
    let _streams = Vec::from_iter((0..4).map(open));
    assert_eq!(proxy.status("/"), 200);
}

#[test]
#[ignore = "needs nginx"]
fn a_long_response_head_crosses_http2() {
    let headers = (0..5).map(|n| format!("add_header X-{n} {};", "a".repeat(4000)));
    let nginx = Nginx::start(&Upstream::start(), &String::from_iter(headers));
    let (status, answer) = Proxy::start(&nginx.url, RULES, &[]).curl("/", &["-i"]);
    assert!(status == 200 && answer.len() > 20_000, "{status}");
}
