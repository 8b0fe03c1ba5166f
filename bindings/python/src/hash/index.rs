//! One version of an index. A change makes a new version, so searches need no lock.

use std::{fs::File, io, path::PathBuf};

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::{
    exceptions::{PyIndexError, PyValueError},
    prelude::*,
};
use tamis::hash::{
    Change, Changes, Entry, Error, HashIndex, Kind,
    list::{Format, Import, ListError, ListOptions, ListSetting},
};

use crate::{
    errors::{self, HashError},
    workers::{self, Interrupt, Threads},
};

/// The fields of `tamis.Summary`.
type Counts = [usize; 7];

#[pyclass(frozen, module = "tamis._native")]
pub struct Index(pub HashIndex);

impl Index {
    fn changed(
        &self,
        py: Python<'_>,
        threads: Threads,
        fill: impl FnOnce(&mut Changes) -> Result<(), Error> + Send,
    ) -> PyResult<(Self, Counts)> {
        let apply = |interrupt: &Interrupt| {
            let mut changes = Changes::new(self.0.kind());
            fill(&mut changes)?;
            applied(self.0.clone(), changes, interrupt)
        };
        workers::run(py, threads, apply)?.map_err(errors::of_hashes)
    }
}

fn applied(
    mut index: HashIndex,
    mut changes: Changes,
    interrupt: &Interrupt,
) -> Result<(Index, Counts), Error> {
    let interrupt = interrupt.clone();
    changes.on_progress(move |_| interrupt.check());
    let it = index.apply(changes)?;
    let counts =
        [it.added, it.replaced, it.unchanged, it.removed, it.disabled, it.enabled, it.unknown];
    Ok((Index(index), counts))
}

fn format_named(name: &str) -> PyResult<Format> {
    name.parse().map_err(|_| {
        let known = Vec::from_iter(Format::ALL.iter().map(|it| it.name())).join(", ");
        PyValueError::new_err(format!("unknown format {name:?}, expected one of {known}"))
    })
}

/// A list that stops being read on Ctrl-C.
struct InterruptibleFile<'a>(File, &'a Interrupt);

impl io::Read for InterruptibleFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check();
        self.0.read(buffer)
    }
}

/// Adds to an error the keyword of `HashIndex.load` that gets past it.
fn list_error(error: ListError) -> PyErr {
    HashError::new_err(match error.setting() {
        Some(ListSetting::Format(formats)) => {
            let keywords = Vec::from_iter(formats.iter().map(|it| format!("format=\"{it}\"")));
            format!("{error}; choose with {}", keywords.join(" or "))
        }
        Some(ListSetting::Kind) => format!("{error}; choose with kind="),
        Some(ListSetting::MaxRecordBytes) => format!("{error}; max_record_bytes= raises it"),
        None => error.to_string(),
    })
}

fn import(paths: &[PathBuf], options: ListOptions, interrupt: &Interrupt) -> PyResult<Import> {
    let mut import = Import::new(options);
    for path in paths {
        let file = File::open(path).map_err(|cause| errors::of_file(path, &cause))?;
        let size = file.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        let name = path.display().to_string();
        let list = import.options().read(&name, InterruptibleFile(file, interrupt), size);
        import.read(list.map_err(list_error)?).map_err(list_error)?;
    }
    Ok(import)
}

#[pymethods]
impl Index {
    #[new]
    fn new(kind: &str) -> PyResult<Self> {
        Ok(Self(HashIndex::new(kind.parse().map_err(errors::of_hashes)?)))
    }

    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        workers::run(py, None, |_| HashIndex::open(path))?.map(Self).map_err(errors::of_hashes)
    }

    /// Also returns how many records were skipped, and how many comments had a hash in them.
    #[staticmethod]
    #[allow(clippy::too_many_arguments)]
    fn load(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        kind: Option<&str>,
        format: Option<&str>,
        skip_invalid: bool,
        min_quality: u8,
        max_record_bytes: usize,
        threads: Threads,
    ) -> PyResult<(Self, u64, u64)> {
        let options = ListOptions::new()
            .kind(kind.map(|it| it.parse::<Kind>()).transpose().map_err(errors::of_hashes)?)
            .format(format.map(format_named).transpose()?)
            .skip_invalid(skip_invalid)
            .min_quality(min_quality)
            .max_record_bytes(max_record_bytes);
        workers::run(py, threads, |interrupt| {
            let import = import(&paths, options, interrupt)?;
            let skipped = import.reports().iter().map(|report| report.skipped).sum();
            let commented_out = import.reports().iter().map(|report| report.commented_out).sum();
            let changes = import.into_changes();
            let index = HashIndex::new(changes.kind());
            let (index, _) = applied(index, changes, interrupt).map_err(errors::of_hashes)?;
            Ok((index, skipped, commented_out))
        })?
    }

    fn saved(&self, py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let mut index = self.0.clone();
        // Not interruptible: the caller must learn that the file has changed.
        py.detach(|| index.save(path)).map_err(errors::of_hashes)?;
        Ok(Self(index))
    }

    fn reloaded(&self, py: Python<'_>) -> PyResult<Option<Self>> {
        let mut index = self.0.clone();
        let has_changed = workers::run(py, None, |_| index.reload())?.map_err(errors::of_hashes)?;
        Ok(has_changed.then_some(Self(index)))
    }

    fn added(
        &self,
        py: Python<'_>,
        hashes: PyReadonlyArray2<'_, u8>,
        ids: Option<Vec<String>>,
        labels: Option<Vec<Vec<String>>>,
        threads: Threads,
    ) -> PyResult<(Self, Counts)> {
        let hashes = hashes.as_slice()?;
        self.changed(py, threads, |changes| {
            if ids.is_none() && labels.is_none() {
                return changes.add_hashes(hashes);
            }
            let (mut ids, mut labels) = (ids.into_iter().flatten(), labels.into_iter().flatten());
            hashes.chunks(changes.kind().width()).try_for_each(|hash| {
                let entry = Entry::new(hash)?.with_id(ids.next().unwrap_or_default());
                changes.push(Change::Add(entry.with_labels(labels.next().unwrap_or_default())))
            })
        })
    }

    fn edited(
        &self,
        py: Python<'_>,
        remove: Vec<String>,
        disable: Vec<String>,
        enable: Vec<String>,
    ) -> PyResult<(Self, Counts)> {
        let mut edits = (remove.into_iter().map(Change::Remove))
            .chain(disable.into_iter().map(Change::Disable))
            .chain(enable.into_iter().map(Change::Enable));
        self.changed(py, None, |changes| edits.try_for_each(|edit| changes.push(edit)))
    }

    fn kind(&self) -> &'static str {
        self.0.kind().name()
    }

    fn digest(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.digest())
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    /// `None` for -1, which searches give where nothing matches.
    fn ids(&self, positions: PyReadonlyArray1<'_, i64>) -> PyResult<Vec<Option<String>>> {
        let id = |&position: &i64| match usize::try_from(position).map(|at| self.0.at(at)) {
            Ok(Some(entry)) => Ok(Some(entry.id().into_owned())),
            _ if position == -1 => Ok(None),
            _ => Err(PyIndexError::new_err(format!(
                "position {position}, expected -1 or one below {}",
                self.0.len()
            ))),
        };
        positions.as_slice()?.iter().map(id).collect()
    }

    /// The fields of `tamis.Entry` after the id.
    #[allow(clippy::type_complexity)]
    fn entry<'py>(
        &self,
        py: Python<'py>,
        id: &str,
    ) -> Option<(usize, Vec<&str>, bool, Bound<'py, PyArray1<u8>>)> {
        let entry = self.0.get(id)?;
        let hash = PyArray1::from_slice(py, entry.hash());
        Some((entry.position(), entry.labels().collect(), entry.is_disabled(), hash))
    }
}
