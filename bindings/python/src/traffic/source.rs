//! Cuts each kind of traffic into pieces that any thread can turn into records.

use std::{
    io, iter,
    ops::Range,
    sync::{Arc, OnceLock},
};

use arrow_array::ffi_stream::RecordBatchStreamReader;
use pyo3::{prelude::*, pybacked::PyBackedBytes};
use tamis::{
    Scheme,
    traffic::{Batch, Reader, Record},
};

use super::{
    Fault, LONG_BODY, Visit, body_bytes,
    feed::Feed,
    rows::{Layout, Rows},
};

// How much is taken from a source for one round of the threads, and in what pieces.
const BATCHES_OF_LINES: usize = 128;
const ROWS: u64 = 1 << 17;
const ROWS_IN_A_PIECE: (usize, usize) = (16, 4096);
const PIECES_OF_ROWS_FOR_A_THREAD: usize = 16;

/// What a Python file's `read` raised, such as `KeyboardInterrupt`. A reader keeps only the message.
pub type Raised = Arc<OnceLock<PyErr>>;

pub enum Source {
    File(Box<Reader>, Raised),
    Dicts(Feed),
    Table { batches: RecordBatchStreamReader, layout: Layout, position: u64 },
}

pub enum Piece {
    Lines(Batch),
    Records(Vec<(Record, Option<Fault>)>),
    Rows(Arc<Rows>, Range<usize>),
}

impl Source {
    /// Work for this many threads, or with `None` only a little. Dicts come one piece at a time.
    /// It is empty at the end.
    ///
    /// It frees `spent`, then reads on the caller's thread, which a generator may be bound to.
    pub fn next_pieces(
        &mut self,
        py: Python<'_>,
        scheme: &Scheme,
        threads: Option<usize>,
        spent: Vec<Piece>,
    ) -> PyResult<Vec<Piece>> {
        let mut pieces = Vec::new();
        match self {
            Self::File(reader, _) => py.detach(|| {
                let batches = iter::from_fn(|| reader.next_batch()).map(Piece::Lines);
                drop(spent);
                pieces.extend(batches.take(threads.map_or(1, |_| BATCHES_OF_LINES)));
            }),
            Self::Dicts(feed) => pieces.extend(feed.next_piece(py, scheme, None)?),
            Self::Table { batches, layout, position } => {
                drop(spent);
                let enough = *position + threads.map_or(1, |_| ROWS);
                while *position < enough
                    && let Some(batch) = py.detach(|| batches.next())
                {
                    // The producer may have stopped because it saw the signal.
                    py.check_signals()?;
                    let batch = batch.map_err(|it| Fault::Item(Some(*position), it.to_string()))?;
                    let rows = Arc::new(py.detach(|| Rows::new(&batch, layout, *position))?);
                    let count = batch.num_rows();
                    *position += count as u64;
                    let size = rows_in_a_piece(*position as usize, threads);
                    let ranges = (0..count).step_by(size).map(|at| at..count.min(at + size));
                    pieces.extend(ranges.map(|range| Piece::Rows(rows.clone(), range)));
                }
            }
        }
        Ok(pieces)
    }

    /// Raises again what a Python file raised.
    pub fn check(&self, py: Python<'_>) -> PyResult<()> {
        let Self::File(_, raised) = self else { return Ok(()) };
        raised.get().map_or(Ok(()), |error| Err(error.clone_ref(py)))
    }
}

/// Small pieces share the work evenly, but each becomes a chunk of the result.
fn rows_in_a_piece(rows_so_far: usize, threads: Option<usize>) -> usize {
    let (fewest, most) = ROWS_IN_A_PIECE;
    match threads {
        None | Some(1) => most,
        Some(threads) => {
            (rows_so_far / (threads * PIECES_OF_ROWS_FOR_A_THREAD)).clamp(fewest, most)
        }
    }
}

impl Piece {
    /// Whether it is too little work to let go of the interpreter lock for.
    pub fn is_light(&self) -> bool {
        let Self::Records(records) = self else { return false };
        records.iter().map(|(record, _)| body_bytes(record)).sum::<usize>() < LONG_BODY
    }

    pub fn try_for_each(&mut self, scheme: &Scheme, visit: Visit<'_>) -> Result<(), Fault> {
        match self {
            Self::Lines(batch) => batch.records().try_for_each(|record| match record {
                Ok(mut record) => visit(Ok(&mut record)),
                Err(error) => visit(Err(Fault::File(error))),
            }),
            Self::Records(records) => records
                .iter_mut()
                .try_for_each(|(record, fault)| visit(fault.take().map_or(Ok(record), Err))),
            Self::Rows(rows, range) => rows.try_for_each(range.clone(), scheme, visit),
        }
    }
}

/// A Python file that is open in binary mode.
pub struct FileObject {
    pub file: Py<PyAny>,
    pub raised: Raised,
}

impl io::Read for FileObject {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Python::attach(|py| {
            let read = self.file.call_method1(py, "read", (buffer.len(),));
            let bytes = read.and_then(|it| Ok(it.extract::<PyBackedBytes>(py)?));
            let bytes = bytes.map_err(|error| {
                io::Error::other(self.raised.get_or_init(|| error).clone_ref(py))
            })?;
            let room = buffer.get_mut(..bytes.len()).ok_or(io::ErrorKind::InvalidData)?;
            room.copy_from_slice(&bytes);
            Ok(bytes.len())
        })
    }
}
