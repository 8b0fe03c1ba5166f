//! A running proxy, and clients for it.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub const RULES: &str = r#"
rules:
  - {id: watched, action: log, expression: 'http.request.uri.path contains "watched"'}
  - {id: admin, action: block, expression: 'http.request.uri.path contains "/admin"'}
  - {id: evil, action: block, expression: 'http.request.body.raw contains "evil"'}
"#;

pub struct Proxy {
    pub folder: TempDir,
    pub url: String,
    admin: String,
    child: Child,
    messages: Receiver<String>,
}

pub fn tamis(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tamis"));
    command.current_dir(folder);
    command
}

pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never came to hold");
        thread::sleep(Duration::from_millis(20));
    }
}

/// The status and the body, or the head and the body with `-i`. The status is 0 on failure.
pub fn curl(url: &str, arguments: &[&str]) -> (u16, String) {
    let usual = ["-q", "-sg", "--noproxy", "*", "--max-time", "90", "-w", "%{http_code}", url];
    let output = Command::new("curl").args(usual).args(arguments).output().expect("curl is needed");
    let (body, status) = output.stdout.split_at(output.stdout.len() - 3);
    (String::from_utf8_lossy(status).parse().unwrap(), String::from_utf8_lossy(body).into())
}

impl Proxy {
    pub fn start(upstream: &str, rules: &str, options: &[&str]) -> Self {
        Self::start_in(folder(&[("rules", rules)]), upstream, options)
    }

    pub fn start_in(folder: TempDir, upstream: &str, options: &[&str]) -> Self {
        Self::spawn(tamis(folder.path()), folder, upstream, options)
    }

    /// Starts it from a shell, after a command such as `ulimit`.
    pub fn start_under(setup: &str, upstream: &str) -> Self {
        let (folder, mut shell) = (folder(&[("rules", RULES)]), Command::new("sh"));
        let script = format!("{setup} && exec \"$@\"");
        shell.current_dir(&folder).args(["-c", &script, "sh", env!("CARGO_BIN_EXE_tamis")]);
        Self::spawn(shell, folder, upstream, &["--client-timeout=600"])
    }

    fn spawn(mut command: Command, folder: TempDir, upstream: &str, options: &[&str]) -> Self {
        let mut child = command
            .args(["proxy", "--rules", "rules", "--listen", "0", "--upstream", upstream])
            .args(["--admin", "0", "--log", "log.jsonl"])
            .args(options)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        thread::spawn(move || lines.for_each(|line| _ = sender.send(line)));
        let mut proxy = Self { folder, url: String::new(), admin: String::new(), child, messages };
        let url = |line: String| line.split(' ').find(|it| it.contains("://")).unwrap().to_owned();
        proxy.admin = url(proxy.expect_message("health on"));
        proxy.url = url(proxy.expect_message("listening on"));
        assert!(proxy.url.contains("://127.0.0.1:"));
        proxy
    }

    pub fn expect_message(&self, part: &str) -> String {
        let mut seen = Vec::new();
        while let Ok(line) = self.messages.recv_timeout(PATIENCE) {
            if line.contains(part) {
                return line;
            }
            seen.push(line);
        }
        panic!("expected `{part}`, found {seen:#?}");
    }

    pub fn curl(&self, target: &str, arguments: &[&str]) -> (u16, String) {
        curl(&format!("{}{target}", self.url), arguments)
    }

    pub fn status(&self, target: &str) -> u16 {
        self.curl(target, &[]).0
    }

    pub fn admin(&self, path: &str) -> (u16, String) {
        curl(&format!("{}{path}", self.admin), &[])
    }

    pub fn expect_metric(&self, line: &str) {
        wait_until(|| self.admin("/metrics").1.lines().any(|it| it == line));
    }

    /// Sends bytes that no well-behaved client would.
    pub fn send(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.split_once("://").unwrap().1).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(bytes.as_ref()).unwrap();
        stream
    }

    /// All that is answered before the proxy closes the connection.
    pub fn exchange(&self, bytes: impl AsRef<[u8]>) -> String {
        let mut answer = String::new();
        self.send(bytes).read_to_string(&mut answer).unwrap();
        answer
    }

    /// Gives the argument with which curl sends the file.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        fs::write(&path, content).unwrap();
        format!("@{}", path.display())
    }

    pub fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    pub fn expect_exit(&mut self) {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        assert!(self.child.wait().unwrap().success());
    }

    /// Stops it, and gives its log.
    pub fn stop(&mut self) -> Vec<Value> {
        self.signal("TERM");
        self.expect_exit();
        json_lines(&fs::read(self.folder.path().join("log.jsonl")).unwrap())
    }

    /// What `tamis eval` makes of a traffic file in its folder.
    pub fn eval(&self, traffic: &str, options: &[&str]) -> Vec<Value> {
        let mut command = tamis(self.folder.path());
        let output = command
            .args(["eval", "--json", "--rules", "rules", traffic])
            .args(options)
            .output()
            .unwrap();
        let messages = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !messages.contains("unknown member"), "{messages}");
        json_lines(&output.stdout)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn json_lines(bytes: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(bytes).into_iter().map(Result::unwrap).collect()
}
