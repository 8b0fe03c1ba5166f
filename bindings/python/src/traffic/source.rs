//! Cuts files, dicts and tables into batches that any thread can turn into records.

use std::{
    collections::VecDeque,
    io,
    ops::{ControlFlow, Range},
    sync::{Arc, OnceLock},
    time::Instant,
};

use arrow_array::ffi_stream::RecordBatchStreamReader;
use pyo3::{exceptions::PyException, prelude::*, pybacked::PyBackedBytes, types::PyIterator};
use tamis::{
    Scheme,
    analysis::replay,
    traffic::{self, Reader, Record},
};

use super::{
    dicts,
    error::RecordError,
    rows::{Layout, Rows},
};
use crate::workers;

/// A batch of dicts ends early once its bodies come to this many bytes.
const BODY_BYTES_PER_BATCH: usize = 4 << 20;

pub enum Input {
    File(Box<Reader>, FileException),
    Dicts(Py<PyIterator>),
    Table(RecordBatchStreamReader, Layout),
}

pub enum Batch {
    Lines(traffic::Batch),
    Dicts(Vec<Result<Record, RecordError>>),
    Rows(Arc<Rows>, Range<usize>),
}

/// Reads on the caller's thread, because a generator may be bound to it.
pub struct Source {
    /// `None` once it has ended, since some iterators would go on if they were asked again.
    input: Option<Input>,
    scheme: Arc<Scheme>,
    /// How many threads share the batches.
    pub threads: usize,
    /// How many dicts or rows have been read.
    position: u64,
    ready: VecDeque<Batch>,
    /// An exception waits here until the batches before it are done, so that it does not hide an
    /// invalid record in one of them. An interrupt does not wait.
    exception: Option<PyErr>,
    signals_checked: Instant,
}

impl Source {
    pub fn new(input: Input, scheme: Scheme) -> Self {
        let (input, ready, signals_checked) = (Some(input), VecDeque::new(), Instant::now());
        let scheme = Arc::new(scheme);
        Self { input, scheme, threads: 1, position: 0, ready, exception: None, signals_checked }
    }

    pub fn reads_dicts(&self) -> bool {
        matches!(self.input, Some(Input::Dicts(_)))
    }

    /// Lets go of the input, and of an exception, which would keep the caller's frames alive.
    pub fn close(&mut self) {
        (self.input, self.exception) = (None, None);
    }

    /// Reads until there is a batch, or the input has ended or failed.
    fn fill(&mut self) {
        while self.ready.is_empty()
            && let Some(mut input) = self.input.take()
        {
            let has_more = match &mut input {
                Input::File(reader, exception) => self.read_lines(reader, exception),
                Input::Dicts(dicts) => Python::attach(|py| self.read_dicts(dicts.bind(py))),
                Input::Table(stream, layout) => self.read_rows(stream, layout),
            };
            match has_more {
                Ok(has_more) => self.input = has_more.then_some(input),
                Err(error) => {
                    if is_interrupt(&error) {
                        self.ready.clear();
                    }
                    self.exception = Some(error);
                }
            }
        }
    }

    fn read_lines(&mut self, reader: &mut Reader, exception: &FileException) -> PyResult<bool> {
        let Some(batch) = reader.next_batch() else { return Ok(false) };
        if let Some(error) = exception.get() {
            return Err(Python::attach(|py| error.clone_ref(py)));
        }
        self.ready.push_back(Batch::Lines(batch));
        Ok(true)
    }

    fn read_dicts(&mut self, dicts: &Bound<'_, PyIterator>) -> PyResult<bool> {
        let (mut records, mut bytes) = (Vec::new(), 0);
        let mut read = || {
            for dict in dicts {
                let record = dicts::read(&dict?, Some(self.position), &self.scheme)?;
                bytes += record.as_ref().map_or(0, dicts::body_bytes);
                records.push(record);
                self.position += 1;
                if records.len() >= self.batch_size() || bytes >= BODY_BYTES_PER_BATCH {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let has_more = read();
        self.ready.push_back(Batch::Dicts(records));
        has_more
    }

    fn read_rows(
        &mut self,
        stream: &mut RecordBatchStreamReader,
        layout: &Layout,
    ) -> PyResult<bool> {
        let first = self.position;
        let table = match stream.next() {
            None => return Ok(false),
            Some(Ok(table)) => table,
            Some(Err(cause)) => {
                // The producer may have stopped because it saw Ctrl-C.
                workers::check_signals()?;
                return Err(RecordError::Item(Some(first), cause.to_string()).into());
            }
        };
        let rows = Arc::new(Rows::new(&table, layout, first, self.scheme.clone())?);
        let count = table.num_rows();
        self.position += count as u64;
        let size = self.batch_size();
        let ranges = (0..count).step_by(size).map(|start| start..count.min(start + size));
        self.ready.extend(ranges.map(|range| Batch::Rows(rows.clone(), range)));
        Ok(true)
    }

    /// Small batches share the work evenly, but each has a cost, and becomes one chunk of a table
    /// of labels. So they grow with the traffic, at about 16 for each thread.
    fn batch_size(&self) -> usize {
        const LARGEST: usize = 4096;
        match self.threads {
            1 => LARGEST,
            threads => (self.position as usize / (16 * threads)).clamp(16, LARGEST),
        }
    }
}

/// Whether it asks the program to stop, as `KeyboardInterrupt` and `SystemExit` do.
fn is_interrupt(error: &PyErr) -> bool {
    Python::attach(|py| !error.is_instance_of::<PyException>(py))
}

impl replay::Source for Source {
    type Batch = Batch;
    type Error = PyErr;

    fn next_batch(&mut self) -> PyResult<Option<Batch>> {
        self.fill();
        match self.ready.pop_front() {
            None => self.exception.take().map_or(Ok(None), Err),
            batch => Ok(batch),
        }
    }

    fn is_ready(&mut self) -> bool {
        self.fill();
        !self.ready.is_empty() || self.exception.as_ref().is_some_and(is_interrupt)
    }

    fn check_interrupt(&mut self) -> PyResult<()> {
        if self.signals_checked.elapsed() >= workers::SIGNAL_CHECK_INTERVAL {
            workers::check_signals()?;
            self.signals_checked = Instant::now();
        }
        Ok(())
    }
}

impl replay::Batch for Batch {
    type Error = RecordError;

    fn read(
        &mut self,
        mut visit: impl FnMut(Result<&mut Record, RecordError>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        match self {
            Self::Lines(batch) => batch.read(|record| visit(record.map_err(RecordError::File))),
            Self::Dicts(records) => {
                records.iter_mut().try_for_each(|it| visit(it.as_mut().map_err(|it| it.clone())))
            }
            Self::Rows(rows, range) => rows.read(range.clone(), visit),
        }
    }

    fn is_fatal(error: &RecordError) -> bool {
        matches!(error, RecordError::File(error) if error.is_fatal())
    }

    fn is_torn(error: &RecordError) -> bool {
        matches!(error, RecordError::File(error) if error.is_torn())
    }
}

/// The exception that a Python file's `read` raised. A [`Reader`] would keep only its message.
pub type FileException = Arc<OnceLock<PyErr>>;

/// A Python file that is open in binary mode.
pub struct FileObject {
    pub file: Py<PyAny>,
    pub exception: FileException,
}

impl io::Read for FileObject {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Python::attach(|py| {
            let read = self.file.call_method1(py, "read", (buffer.len(),));
            let bytes = read.and_then(|it| Ok(it.extract::<PyBackedBytes>(py)?));
            let bytes = bytes.map_err(|error| {
                io::Error::other(self.exception.get_or_init(|| error).clone_ref(py))
            })?;
            let room = buffer.get_mut(..bytes.len()).ok_or(io::ErrorKind::InvalidData)?;
            room.copy_from_slice(&bytes);
            Ok(bytes.len())
        })
    }
}
