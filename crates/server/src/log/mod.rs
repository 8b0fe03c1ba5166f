//! The log of matches. A thread of its own writes it, so that a slow disk holds up no request.

mod harmless;
mod line;
mod sink;
#[cfg(test)]
mod tests;

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

use anyhow::Context;
use tamis::{Outcome, Report, Response};

use crate::metrics::Metrics;
use sink::Sink;

/// The header of RFC 9209 by which a proxy says that it, not the upstream, found fault with a request.
pub const PROXY_STATUS: [&str; 2] = ["proxy-status", "tamis; error=http_request_error"];

#[derive(Clone)]
pub struct LogSettings {
    /// `None` for standard output.
    pub path: Option<PathBuf>,
    /// Past this many bytes waiting to be written, lines are lost, and counted.
    pub max_backlog: usize,
    /// Whether a line holds the whole request, if that fits in `max_line_len` bytes.
    pub keeps_requests: bool,
    pub max_line_len: usize,
    /// Whether a request that may hold a picture is not to be kept.
    pub omits_pictures: bool,
    /// The matched text of a variable whose name holds one of these is withheld.
    pub secret_names: Vec<String>,
}

enum Message {
    Line(Vec<u8>),
    /// The file to write to from now on.
    Switch(Sink),
    /// A sender to drop once all that came before it is written.
    Mark(mpsc::Sender<()>),
}

pub struct Log {
    settings: LogSettings,
    queue: mpsc::Sender<Message>,
    queued: Arc<AtomicUsize>,
    metrics: Arc<Metrics>,
}

impl LogSettings {
    fn open(&self) -> anyhow::Result<Sink> {
        let Some(path) = &self.path else { return Ok(Sink::standard_output()) };
        Sink::open(path).with_context(|| format!("cannot open the log {}", path.display()))
    }
}

impl Log {
    /// `say` shows the operator one line of untrusted text.
    pub fn open(
        settings: &LogSettings,
        say: fn(&str),
        metrics: Arc<Metrics>,
    ) -> anyhow::Result<Self> {
        let (queue, messages) = mpsc::channel();
        let log = Self { settings: settings.clone(), queue, queued: Arc::default(), metrics };
        let mut out = settings.open()?;
        let (queued, metrics) = (log.queued.clone(), log.metrics.clone());
        thread::Builder::new().name("log".into()).spawn(move || {
            let mut is_failing = false;
            for message in messages {
                match message {
                    Message::Line(line) => {
                        let result = out.write_line(&line);
                        queued.fetch_sub(line.len(), Relaxed);
                        if let Err(error) = &result {
                            metrics.lost_log_lines.add();
                            if !is_failing {
                                say(&format!("error: cannot write to the log: {error}"));
                            }
                        }
                        is_failing = result.is_err();
                    }
                    Message::Switch(new) => out = new,
                    Message::Mark(mark) => drop(mark),
                }
            }
        })?;
        Ok(log)
    }

    /// Logs the request if a rule matched it or anything went amiss.
    pub fn write(&self, report: &Report) {
        let [name, value] = PROXY_STATUS;
        let is_faulted = |it: &Response| it.header_values(name).any(|it| it == value.as_bytes());
        let is_plain = matches!(report.outcome(), Outcome::Passed | Outcome::Abandoned)
            && report.verdict().matches().len() + report.verdict().image_hits().len() == 0
            && report.notices().next().is_none()
            && !report.record().response().is_some_and(is_faulted);
        if is_plain {
            return;
        }
        let has_room = self.queued.load(Relaxed) <= self.settings.max_backlog;
        let Some(Ok(mut line)) = has_room.then(|| line::of(report, &self.settings)) else {
            return self.metrics.lost_log_lines.add();
        };
        line.shrink_to_fit();
        self.queued.fetch_add(line.len(), Relaxed);
        let _ = self.queue.send(Message::Line(line));
    }

    /// Follows the path to a new file, if the old one was moved away.
    pub fn reopen(&self) -> anyhow::Result<()> {
        let _ = self.queue.send(Message::Switch(self.settings.open()?));
        Ok(())
    }

    /// Waits for what is queued, though not for a reader that has stopped reading.
    pub fn flush(&self) {
        let (mark, dropped) = mpsc::channel();
        let _ = self.queue.send(Message::Mark(mark));
        let _ = dropped.recv_timeout(Duration::from_secs(5));
    }
}
