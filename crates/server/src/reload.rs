//! Loads the rules again when asked to, or when their files change.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    },
    thread,
    time::{Duration, Instant, SystemTime},
};

use tamis::{RuleSet, SharedRules};

use crate::metrics::Metrics;

/// A change is taken once it has stood for this long, so that no file is read half written.
const TICK: Duration = Duration::from_millis(200);

/// The least pause between tries at rules that failed to load.
const RETRY: Duration = Duration::from_secs(1);

/// Where the rules come from.
pub struct RuleSource {
    /// The files that `load` reads, less those that the rules themselves name.
    pub paths: Vec<PathBuf>,
    /// Those of the `paths` that hold rules.
    pub rule_files: Vec<PathBuf>,
    pub load: Box<dyn FnMut() -> anyhow::Result<RuleSet> + Send>,
    /// Whether a change to a file reloads the rules.
    pub is_watched: bool,
}

impl RuleSource {
    /// The rule files, and the SecLang files that they include.
    fn files_of(&self, rules: &RuleSet) -> impl Iterator<Item = PathBuf> {
        let included = rules.included_paths().flat_map(expand);
        let included = included.filter(|path| path.extension().is_some_and(|it| it == "conf"));
        self.rule_files.iter().cloned().chain(included)
    }
}

/// Enough of each file's metadata to tell that it has changed. Polling it works where events do
/// not: on network mounts, and through the swapped links of a Kubernetes volume.
type Stamps = BTreeMap<PathBuf, (Option<SystemTime>, u64, u64)>;

fn stamps<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> Stamps {
    let stamp = |path: PathBuf| {
        let metadata = fs::metadata(&path).ok()?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Some((path, (metadata.modified().ok(), metadata.len(), inode)))
    };
    paths.into_iter().flat_map(|path| expand(path)).filter_map(stamp).collect()
}

fn expand(path: &Path) -> Vec<PathBuf> {
    match path.to_str().filter(|_| !path.exists()).and_then(|pattern| glob::glob(pattern).ok()) {
        Some(matches) => matches.flatten().collect(),
        None => vec![path.into()],
    }
}

/// Whether a file has nothing but comments, as when a download or a template has failed.
fn is_blank(path: &Path) -> bool {
    let Ok(bytes) = fs::read(path) else { return false };
    let text = tamis_diagnostic::to_utf8(bytes);
    let mut lines = text.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    lines.all(|line| matches!(line, [] | [b'#', ..] | [b'/', b'/', ..]))
}

/// Keeps a server's rules up to date.
pub struct Reloader {
    source: RuleSource,
    rules: SharedRules,
    /// How the files stood just before the first load.
    first_stamps: Stamps,
    /// The rule files that had more than comments when the rules in force were loaded.
    filled: BTreeSet<PathBuf>,
    metrics: Arc<Metrics>,
    say: fn(&str),
}

impl Reloader {
    /// Loads the rules for the first time. `say` shows the operator one line of untrusted text.
    pub fn new(
        mut source: RuleSource,
        metrics: Arc<Metrics>,
        say: fn(&str),
    ) -> anyhow::Result<Self> {
        let first_stamps = stamps(&source.paths);
        let rules = (source.load)()?;
        let filled = source.files_of(&rules).filter(|path| !is_blank(path)).collect();
        Ok(Self { source, rules: rules.into(), first_stamps, filled, metrics, say })
    }

    pub fn rules(&self) -> &SharedRules {
        &self.rules
    }

    /// Starts a thread that reloads on each change, and for each message that is sent to it. Before
    /// the rules, it has `reload_rest` reload whatever else the server reads from files.
    pub fn spawn(
        self,
        reload_rest: impl FnMut() + Send + 'static,
    ) -> std::io::Result<SyncSender<()>> {
        let (sender, asked) = mpsc::sync_channel(1);
        thread::Builder::new().name("reload".into()).spawn(move || self.run(asked, reload_rest))?;
        Ok(sender)
    }

    fn run(mut self, asked: Receiver<()>, mut reload_rest: impl FnMut()) {
        let mut loaded = std::mem::take(&mut self.first_stamps);
        loaded.extend(stamps(&self.included()));
        let mut last = loaded.clone();
        // A failed load does not say which files it wanted, so only another try finds a repair.
        let mut retry_at: Option<Instant> = None;
        loop {
            let is_asked = match asked.recv_timeout(TICK) {
                Ok(()) => true,
                Err(RecvTimeoutError::Timeout) if self.source.is_watched => false,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let now = self.stamps();
            let is_due = is_asked || (now == last && now != loaded);
            let started = Instant::now();
            if is_due || (now == last && retry_at.is_some_and(|at| at <= started)) {
                if is_due {
                    reload_rest();
                }
                let has_loaded = if is_due { self.reload() } else { self.load_rules().is_ok() };
                retry_at =
                    (!has_loaded).then(|| Instant::now() + RETRY.max(started.elapsed() * 10));
                // A file that changed during the load must still count as changed.
                loaded = self.stamps();
                for (path, stamp) in &mut loaded {
                    *stamp = now.get(path).copied().unwrap_or(*stamp);
                }
            }
            last = now;
        }
    }

    fn included(&self) -> Vec<PathBuf> {
        self.rules.current().included_paths().map(PathBuf::from).collect()
    }

    fn stamps(&self) -> Stamps {
        stamps(self.source.paths.iter().chain(&self.included()))
    }

    /// Whether the rules loaded.
    fn reload(&mut self) -> bool {
        let Err(error) = self.load_rules() else { return true };
        self.metrics.failed_reloads.add();
        (self.say)("reload failed; the old rules stay in force");
        format!("{error:#}").lines().for_each(self.say);
        false
    }

    fn load_rules(&mut self) -> anyhow::Result<()> {
        let loaded = catch_unwind(AssertUnwindSafe(&mut self.source.load));
        let rules = loaded.unwrap_or_else(|_| Err(anyhow::anyhow!("an internal error")))?;
        let (blank, filled): (BTreeSet<_>, _) =
            self.source.files_of(&rules).partition(|path| is_blank(path));
        if let Some(path) = blank.intersection(&self.filled).next() {
            let is_named = self.source.rule_files.contains(path);
            let none = if is_named { "rules: []" } else { "SecMarker none" };
            let path = path.display();
            anyhow::bail!(
                "error: {path} now has only comments; write `{none}` if no rules are meant"
            );
        }
        self.filled = filled;
        let count = rules.rule_ids().count();
        self.rules.replace(rules);
        self.metrics.reloads.add();
        (self.say)(&format!("reloaded; rules in force: {count}"));
        Ok(())
    }
}
