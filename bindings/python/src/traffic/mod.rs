//! Requests from files, dicts and tables, and their replay on every core.

mod cell;
mod column;
mod dicts;
mod fault;
mod feed;
mod members;
mod object;
mod parts;
mod peek;
mod remarks;
mod replay;
mod rows;
mod shortcut;
mod source;

use std::{ffi::CString, path::PathBuf, sync::Mutex};

use pyo3::{PyTypeInfo, prelude::*, types::PyIterator};
use tamis::{
    Request, Scheme,
    traffic::{Reader, Record},
};

pub use self::replay::Order;
use self::{
    fault::Fault,
    feed::Feed,
    remarks::{Remarks, walk},
    rows::Layout,
    source::{FileObject, Raised, Source},
};
use crate::{arrow::ArrowStream, compiler::Compiler, errors::TrafficWarning, workers::Threads};

/// Taking the interpreter lock back can cost milliseconds, so work on shorter bodies keeps it.
const LONG_BODY: usize = 16 << 10;

/// Is given each record of a piece, or what kept it from being read.
type Visit<'a> = &'a mut dyn FnMut(Result<&mut Record, Fault>) -> Result<(), Fault>;

fn body_bytes(record: &Record) -> usize {
    record.request().body().len() + record.response().map_or(0, |it| it.body().len())
}

/// The record that a dict describes.
pub fn one_record(request: &Bound<'_, PyAny>, scheme: &Scheme) -> PyResult<Record> {
    let mut record = Record::new(Request::default(), None);
    dicts::read(request, None, scheme, &mut record)??;
    for warning in record.warnings() {
        let message = CString::new(warning.as_str())?;
        PyErr::warn(request.py(), &TrafficWarning::type_object(request.py()), &message, 2)?;
    }
    Ok(record)
}

/// What `work` makes of the record that a dict describes.
pub fn on_one<T: Send>(
    request: &Bound<'_, PyAny>,
    scheme: &Scheme,
    work: impl FnOnce(&Record) -> T + Send,
) -> PyResult<T> {
    let record = &one_record(request, scheme)?;
    let is_short = body_bytes(record) < LONG_BODY;
    Ok(if is_short { work(record) } else { request.py().detach(|| work(record)) })
}

/// Requests to be read once.
#[pyclass(module = "tamis._native")]
pub struct Traffic {
    /// The mutex only makes it `Sync`.
    source: Mutex<Source>,
    scheme: Scheme,
    remarks: Remarks,
    #[pyo3(get, set)]
    skip_invalid: bool,
    #[pyo3(get, set)]
    threads: Threads,
}

impl Traffic {
    fn new(source: Source, compiler: &Compiler) -> Self {
        let (source, scheme) = (Mutex::new(source), compiler.scheme.clone());
        Self { source, scheme, remarks: Remarks::default(), skip_invalid: false, threads: None }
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
        let reader = py.detach(|| Reader::open(path, &compiler.scheme)).map_err(Fault::File)?;
        let reader = Box::new(reader.max_record_bytes(max_record_bytes));
        Ok(Self::new(Source::File(reader, Raised::default()), compiler))
    }

    #[staticmethod]
    fn of_file(name: &str, file: Py<PyAny>, max_record_bytes: usize, compiler: &Compiler) -> Self {
        let raised = Raised::default();
        let file = FileObject { file, raised: raised.clone() };
        let reader = Reader::new(name, file, &compiler.scheme).max_record_bytes(max_record_bytes);
        Self::new(Source::File(Box::new(reader), raised), compiler)
    }

    #[staticmethod]
    fn of_dicts(dicts: Py<PyIterator>, compiler: &Compiler) -> Self {
        Self::new(Source::Dicts(Feed::new(dicts)), compiler)
    }

    #[staticmethod]
    fn of_table(table: &ArrowStream, layout: Layout, compiler: &Compiler) -> PyResult<Self> {
        Ok(Self::new(Source::Table { batches: table.take()?, layout, position: 0 }, compiler))
    }

    /// The next few records, each as its line and its JSON, and the fault that ended them.
    #[allow(clippy::type_complexity)]
    fn read(&mut self, py: Python<'_>) -> PyResult<Option<(Vec<(u64, String)>, Option<PyErr>)>> {
        let Self { source, scheme, remarks, skip_invalid, .. } = self;
        let source = source.get_mut().expect("it is never locked");
        let (mut pieces, mut lines) =
            (source.next_pieces(py, scheme, None, Vec::new())?, Vec::new());
        let mut write = |record: Option<&mut Record>| {
            let json = |it: &Record| serde_json::to_string(it).expect("a record has only texts");
            lines.extend(record.map(|record| (record.line(), json(record))));
        };
        let walked = py.detach(|| {
            pieces.iter_mut().try_for_each(|piece| {
                walk(piece, scheme, *skip_invalid, &mut write).map(|it| remarks.append(it))
            })
        });
        let fault = walked.err().map(|it| source.check(py).err().unwrap_or_else(|| it.into()));
        Ok((!pieces.is_empty()).then_some((lines, fault)))
    }

    /// What was ignored or skipped.
    fn warnings(&self) -> Vec<String> {
        self.remarks.in_words()
    }
}
