//! The log of matches. A thread of its own writes it, so that a slow disk holds up no request.

mod line;
mod redact;

use std::{
    fs::OpenOptions,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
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
use tamis::{Outcome, Report};

use crate::metrics::Metrics;
use redact::Redactor;

#[derive(Clone)]
pub struct LogSettings {
    /// `None` for standard output.
    pub path: Option<PathBuf>,
    /// Past this many bytes waiting to be written, lines are lost, and counted.
    pub max_backlog: usize,
    pub keeps_secrets: bool,
    /// Whether to leave out each body that may hold a picture.
    pub omits_pictures: bool,
    /// More names of headers and parameters to redact.
    pub secret_names: Vec<String>,
}

enum Message {
    /// A report to write, and roughly how much memory it holds.
    Report(Box<Report>, usize),
    /// The file to write to from now on.
    Switch(Box<dyn Write + Send>),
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
    fn open(&self) -> anyhow::Result<Box<dyn Write + Send>> {
        let Some(path) = &self.path else { return Ok(Box::new(io::stdout())) };
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path);
        Ok(Box::new(file.with_context(|| format!("cannot open the log {}", path.display()))?))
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
        let redactor = (!settings.keeps_secrets).then(|| Redactor::new(&settings.secret_names));
        let log = Self { settings: settings.clone(), queue, queued: Arc::default(), metrics };
        let mut out = settings.open()?;
        let omits_pictures = settings.omits_pictures;
        let (queued, metrics) = (log.queued.clone(), log.metrics.clone());
        thread::Builder::new().name("log".into()).spawn(move || {
            let mut is_failing = false;
            for message in messages {
                match message {
                    Message::Report(report, size) => {
                        let line = line::of(&report, redactor.as_ref(), omits_pictures)
                            .map_err(io::Error::other);
                        let result = line.and_then(|line| out.write_all(&line));
                        queued.fetch_sub(size, Relaxed);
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
    pub fn write(&self, report: Report) {
        let is_plain = matches!(report.outcome(), Outcome::Passed | Outcome::Abandoned)
            && report.verdict().matches().len() + report.verdict().image_hits().len() == 0
            && report.notices().next().is_none();
        if is_plain {
            return;
        }
        if self.queued.load(Relaxed) > self.settings.max_backlog {
            return self.metrics.lost_log_lines.add();
        }
        let size = size_of(&report);
        self.queued.fetch_add(size, Relaxed);
        let _ = self.queue.send(Message::Report(Box::new(report), size));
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

fn size_of(report: &Report) -> usize {
    const OVERHEAD: usize = 2048;
    let (request, response) = (report.record().request(), report.record().response());
    let head: usize = request.headers().map(|(name, value)| name.len() + value.len()).sum();
    let quoted: usize = report
        .verdict()
        .matches()
        .flat_map(|it| [it.value(), it.data()])
        .flatten()
        .map(<[u8]>::len)
        .sum();
    let bodies = request.body().len() + response.map_or(0, |response| response.body().len());
    OVERHEAD + request.uri().len() + head + quoted + bodies
}
