//! A small HTTP/1.1 server that answers with the request it was sent.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

/// On `/two-way`, each side in turn sends this many times with this pause, while the other is quiet.
pub const TURN_TICKS: usize = 45;
pub const TICK: Duration = Duration::from_millis(100);

pub struct Upstream {
    pub url: String,
    targets: Arc<Mutex<Vec<String>>>,
    /// While a test holds this, `/held` and the rest of `/events` wait.
    pub gate: Arc<Mutex<()>>,
}

impl Upstream {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let upstream = Self { url, targets: Arc::default(), gate: Arc::default() };
        let (targets, gate) = (upstream.targets.clone(), upstream.gate.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (targets, gate) = (targets.clone(), gate.clone());
                thread::spawn(move || serve(stream, &targets, &gate));
            }
        });
        upstream
    }

    /// Those of the requests that have reached it.
    pub fn targets(&self) -> Vec<String> {
        self.targets.lock().unwrap().clone()
    }
}

fn serve(mut out: TcpStream, targets: &Mutex<Vec<String>>, gate: &Mutex<()>) -> io::Result<()> {
    let mut input = BufReader::new(out.try_clone()?);
    out.set_nodelay(true)?;
    loop {
        let head = read_head(&mut input)?;
        let Some(target) = head.split(' ').nth(1) else { return Ok(()) };
        targets.lock().unwrap().push(target.into());
        if target == "/two-way" {
            out.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            for _ in 0..TURN_TICKS {
                out.write_all(b"tick\n")?;
                thread::sleep(TICK);
            }
            out.write_all(b"your turn\n")?;
            return writeln!(out, "got {}", read_body(&head, &mut input)?.len());
        }
        let body = read_body(&head, &mut input)?;
        match target {
            "/crash" => return Ok(()),
            "/held" => drop(gate.lock()),
            "/endless" => {
                out.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                return io::copy(&mut io::repeat(b'a'), &mut out).map(drop);
            }
            "/events" => {
                out.write_all(
                    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\nfirst\n",
                )?;
                drop(gate.lock());
                return out.write_all(b"second\n");
            }
            "/socket" if head.contains("upgrade: websocket") => {
                out.write_all(
                    b"HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n",
                )?;
                return io::copy(&mut input, &mut out).map(drop);
            }
            _ if target.starts_with("/headers/") => {
                let more = "X: a\r\n".repeat(target[9..].parse::<usize>().unwrap() - 1);
                let head = format!("HTTP/1.1 200 OK\r\n{more}Content-Length: 0\r\n\r\n");
                out.write_all(head.as_bytes())?;
                continue;
            }
            _ => {}
        }
        let echo = [head.as_bytes(), &body].concat();
        let headers =
            "Content-Type: text/plain\r\nSet-Cookie: id=hunter2\r\nConnection: X-Hop\r\nX-Hop: 1";
        let start =
            format!("HTTP/1.1 200 OK\r\n{headers}\r\nContent-Length: {}\r\n\r\n", echo.len());
        out.write_all(&[start.as_bytes(), &echo].concat())?;
    }
}

/// Up to and with the blank line, or to the end.
pub fn read_head(input: &mut impl BufRead) -> io::Result<String> {
    let mut head = String::new();
    while input.read_line(&mut head)? > 2 {}
    Ok(head)
}

fn read_body(head: &str, input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (head, mut body) = (head.to_lowercase(), Vec::new());
    if let Some(length) = head.lines().find_map(|line| line.strip_prefix("content-length: ")) {
        input.take(length.parse().unwrap()).read_to_end(&mut body)?;
    }
    while head.contains("transfer-encoding: chunked") {
        let mut line = String::new();
        input.read_line(&mut line)?;
        let size = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        input.take(size).read_to_end(&mut body)?;
        input.read_line(&mut line)?;
        if size == 0 {
            break;
        }
    }
    Ok(body)
}
