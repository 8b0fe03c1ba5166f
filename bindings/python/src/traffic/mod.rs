//! Requests from files, dicts and tables, and their replay.

mod cell;
mod column;
pub mod dicts;
mod direct;
mod error;
mod rows;
mod source;

use std::{collections::BTreeSet, num::NonZeroUsize, ops::ControlFlow, path::PathBuf, sync::Mutex};

use pyo3::{prelude::*, types::PyIterator};
use tamis::{
    analysis::replay::Replay,
    traffic::{Reader, Record},
};

use self::{
    error::RecordError,
    rows::Layout,
    source::{FileException, FileObject, Input, Source},
};
use crate::{
    arrow::ArrowStream,
    compiler::Compiler,
    workers::{self, Jobs, Threads},
};

/// A record's line number and its JSON.
type JsonLine = (u64, String);

/// Requests to be read once.
#[pyclass(module = "tamis._native")]
pub struct Traffic {
    /// The mutex is never locked. It is there because a Python class must be `Sync`.
    source: Mutex<Source>,
    pub replay: Replay,
    warnings: BTreeSet<String>,
    first_skipped: Option<RecordError>,
    #[pyo3(get, set)]
    skip_invalid: bool,
    #[pyo3(get, set)]
    threads: Threads,
}

impl Traffic {
    fn new(input: Input, compiler: &Compiler) -> Self {
        Self {
            source: Mutex::new(Source::new(input, compiler.scheme.clone())),
            replay: Replay::new(),
            warnings: BTreeSet::new(),
            first_skipped: None,
            skip_invalid: false,
            threads: None,
        }
    }

    /// Has the calling thread take the records one after another.
    pub fn use_one_thread(&mut self) {
        self.threads = Some(NonZeroUsize::MIN);
    }

    /// Replays all the records without the interpreter lock, as [`Replay::run`] describes.
    pub fn run<T: Send>(
        &mut self,
        py: Python<'_>,
        start: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, Option<&Record>) + Sync,
        mut collect: impl FnMut(T) + Send,
    ) -> PyResult<()> {
        let result = self.run_until(py, start, add, |output| {
            collect(output);
            ControlFlow::Continue(())
        });
        self.source.get_mut().expect("it is never locked").close();
        result
    }

    fn run_until<T: Send>(
        &mut self,
        py: Python<'_>,
        start: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, Option<&Record>) + Sync,
        mut collect: impl FnMut(T) -> ControlFlow<()> + Send,
    ) -> PyResult<()> {
        let Self { source, replay, warnings, first_skipped, skip_invalid, threads } = self;
        let source = source.get_mut().expect("it is never locked");
        let jobs = if source.reads_dicts() { Jobs::Short } else { Jobs::Long };
        let pool = workers::pool(py, jobs, *threads)?;
        source.threads = pool.current_num_threads();
        replay.pool(pool).skip_invalid(*skip_invalid);
        let (start, add) = (&start, &add);
        py.detach(|| {
            replay.run(
                source,
                |_| start(),
                add,
                |outcome| {
                    warnings.extend(outcome.warnings.into_iter().map(|(_, warning)| warning));
                    *first_skipped = first_skipped.take().or(outcome.skipped.into_iter().next());
                    Ok(collect(outcome.output))
                },
            )
        })
    }
}

#[pymethods]
impl Traffic {
    #[staticmethod]
    fn of_path(
        py: Python<'_>,
        path: PathBuf,
        max_record_bytes: usize,
        compiler: &Compiler,
    ) -> PyResult<Self> {
        let reader =
            py.detach(|| Reader::open(path, &compiler.scheme)).map_err(RecordError::File)?;
        let reader =
            Box::new(reader.interface(tamis::Interface::Python).max_record_bytes(max_record_bytes));
        Ok(Self::new(Input::File(reader, FileException::default()), compiler))
    }

    #[staticmethod]
    fn of_file(name: &str, file: Py<PyAny>, max_record_bytes: usize, compiler: &Compiler) -> Self {
        let exception = FileException::default();
        let file = FileObject { file, exception: exception.clone() };
        let reader = Reader::new(name, file, &compiler.scheme)
            .interface(tamis::Interface::Python)
            .max_record_bytes(max_record_bytes);
        Self::new(Input::File(Box::new(reader), exception), compiler)
    }

    #[staticmethod]
    fn of_dicts(dicts: Py<PyIterator>, compiler: &Compiler) -> Self {
        Self::new(Input::Dicts(dicts), compiler)
    }

    #[staticmethod]
    fn of_table(table: &ArrowStream, layout: Layout, compiler: &Compiler) -> PyResult<Self> {
        Ok(Self::new(Input::Table(table.take()?, layout), compiler))
    }

    /// Returns the next batch of records and any error that cut it short, or `None` at the end.
    fn read(&mut self, py: Python<'_>) -> Option<(Vec<JsonLine>, Option<PyErr>)> {
        let add = |lines: &mut Vec<_>, record: Option<&Record>| {
            let json = |it: &Record| serde_json::to_string(it).expect("a record has only texts");
            lines.extend(record.map(|record| (record.line(), json(record))));
        };
        let mut lines = None;
        self.use_one_thread();
        let result = self.run_until(py, Vec::new, add, |batch| {
            lines = Some(batch);
            ControlFlow::Break(())
        });
        (lines.is_some() || result.is_err()).then(|| (lines.unwrap_or_default(), result.err()))
    }

    /// Says what was ignored or skipped.
    fn warnings(&self) -> Vec<String> {
        let count = self.replay.skipped();
        let skipped = (self.first_skipped.iter())
            .map(|first| format!("invalid records skipped: {count}; the first is {first}"));
        self.warnings.iter().cloned().chain(skipped).collect()
    }
}
