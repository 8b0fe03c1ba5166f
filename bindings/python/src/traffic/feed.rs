//! Cuts an iterator of dicts into pieces.

use pyo3::{prelude::*, types::PyIterator};
use tamis::{Request, Scheme, traffic::Record};

use super::{Fault, LONG_BODY, body_bytes, dicts, source::Piece};
use crate::workers;

const DICTS_IN_A_PIECE: usize = 32;

#[derive(Default)]
pub struct Feed {
    /// `None` once it has stopped, since some iterators would go on if asked again.
    dicts: Option<Py<PyIterator>>,
    position: u64,
    /// An exception waits here so that it does not hide a fault in the dicts before it.
    deferred: Option<PyErr>,
}

impl Feed {
    pub fn new(dicts: Py<PyIterator>) -> Self {
        Self { dicts: Some(dicts), ..Self::default() }
    }

    /// The next piece, in the memory of `spent`.
    pub fn next_piece(
        &mut self,
        py: Python<'_>,
        scheme: &Scheme,
        spent: Option<Piece>,
    ) -> PyResult<Option<Piece>> {
        let mut records = match spent {
            Some(Piece::Records(records)) => records,
            _ => Vec::new(),
        };
        let start = self.position;
        if let Err(error) = self.overwrite(py, scheme, &mut records) {
            if workers::is_interruption(py, &error) {
                return Err(error);
            }
            self.deferred = Some(error);
        }
        records.truncate((self.position - start) as usize);
        match records.is_empty() {
            true => self.deferred.take().map_or(Ok(None), Err),
            false => Ok(Some(Piece::Records(records))),
        }
    }

    /// Reads a piece into the start of `records`. Long bodies cut it short.
    fn overwrite(
        &mut self,
        py: Python<'_>,
        scheme: &Scheme,
        records: &mut Vec<(Record, Option<Fault>)>,
    ) -> PyResult<()> {
        let Some(mut dicts) = self.dicts.take().map(|it| it.into_bound(py)) else { return Ok(()) };
        let (mut count, mut bytes) = (0, 0);
        while count < DICTS_IN_A_PIECE && bytes < DICTS_IN_A_PIECE * LONG_BODY {
            let Some(dict) = dicts.next() else { return Ok(()) };
            if count == records.len() {
                records.push((Record::new(Request::default(), None), None));
            }
            let (record, fault) = &mut records[count];
            *fault = dicts::read(&dict?, Some(self.position), scheme, record)?.err();
            // Otherwise every record would in time keep room for the longest body.
            record.request_mut().body_mut().shrink_to(LONG_BODY);
            (count, bytes) = (count + 1, bytes + body_bytes(record));
            self.position += 1;
        }
        self.dicts = Some(dicts.unbind());
        Ok(())
    }

    pub fn has_stopped(&self) -> bool {
        self.dicts.is_none()
    }
}
