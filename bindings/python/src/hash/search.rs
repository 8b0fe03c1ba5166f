//! Searches over NumPy arrays of queries.

use std::time::{Duration, Instant};

use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use tamis::hash::{self, Error, HashIndex, Hit, Kind, Threshold};

use super::Index;
use crate::{
    errors,
    workers::{self, Threads},
};

type Integers<'py> = Bound<'py, PyArray1<i64>>;

/// Ctrl-C is heard between runs of queries, so a run grows only while it is quicker than this.
const QUICK_RUN: Duration = Duration::from_millis(100);
const FIRST_RUN_OF_A_THREAD: usize = 512;

#[derive(Default)]
struct Hits {
    positions: Vec<i64>,
    measures: Vec<i64>,
}

impl Hits {
    fn push(&mut self, hit: Option<&Hit<'_>>) {
        self.positions.push(hit.map_or(-1, |it| it.position() as i64));
        self.measures.push(hit.map_or(-1, |it| it.measure().into()));
    }

    fn into_arrays(self, py: Python<'_>) -> (Integers<'_>, Integers<'_>) {
        (PyArray1::from_vec(py, self.positions), PyArray1::from_vec(py, self.measures))
    }
}

#[pyclass(frozen, module = "tamis._native")]
pub struct Search {
    index: HashIndex,
    threshold: Threshold,
    labels: Vec<String>,
    exclude_labels: Vec<String>,
    threads: Threads,
}

impl Search {
    fn in_runs(
        &self,
        queries: &PyReadonlyArray2<'_, u8>,
        mut answer: impl FnMut(&hash::Search<'_>, Kind, &[u8]) -> Result<(), Error> + Send,
    ) -> PyResult<()> {
        let mut search = self.index.search(self.threshold).map_err(errors::of_hashes)?;
        search = self.labels.iter().fold(search, |it, label| it.label(label));
        search = self.exclude_labels.iter().fold(search, |it, label| it.exclude_label(label));
        let (py, kind, mut rest) = (queries.py(), self.index.kind(), queries.as_slice()?);
        if rest.len() <= kind.width() {
            return py.detach(|| answer(&search, kind, rest)).map_err(errors::of_hashes);
        }
        let answered = workers::run(py, self.threads, |interrupt| {
            let mut size = FIRST_RUN_OF_A_THREAD * rayon::current_num_threads() * kind.width();
            while !rest.is_empty() {
                interrupt.check();
                let (run, start);
                ((run, rest), start) = (rest.split_at(size.min(rest.len())), Instant::now());
                answer(&search, kind, run)?;
                size *= if start.elapsed() < QUICK_RUN { 2 } else { 1 };
            }
            Ok(())
        });
        answered?.map_err(errors::of_hashes)
    }
}

#[pymethods]
impl Search {
    #[new]
    fn new(
        index: &Index,
        distance: Option<f64>,
        squared: Option<u64>,
        labels: Vec<String>,
        exclude_labels: Vec<String>,
        threads: Threads,
    ) -> PyResult<Self> {
        let threshold = match (squared, distance) {
            (Some(squared), _) => Threshold::squared(squared),
            (None, Some(distance)) => Threshold::distance(distance).map_err(errors::of_hashes)?,
            (None, None) => Threshold::DEFAULT,
        };
        Ok(Self { index: index.0.clone(), threshold, labels, exclude_labels, threads })
    }

    fn any<'py>(&self, queries: PyReadonlyArray2<'py, u8>) -> PyResult<Bound<'py, PyArray1<bool>>> {
        let mut found = Vec::new();
        self.in_runs(&queries, |search, kind, run| {
            search.any_batch(kind, run).map(|answers| found.extend(answers))
        })?;
        Ok(PyArray1::from_vec(queries.py(), found))
    }

    fn nearest<'py>(
        &self,
        queries: PyReadonlyArray2<'py, u8>,
    ) -> PyResult<(Integers<'py>, Integers<'py>)> {
        let mut hits = Hits::default();
        self.in_runs(&queries, |search, kind, run| {
            search.nearest_batch(kind, run)?.iter().for_each(|hit| hits.push(hit.as_ref()));
            Ok(())
        })?;
        Ok(hits.into_arrays(queries.py()))
    }

    /// Up to `k` hits of each query, end to end: where each query's start, then the hits.
    fn several<'py>(
        &self,
        queries: PyReadonlyArray2<'py, u8>,
        k: Option<usize>,
    ) -> PyResult<(Integers<'py>, (Integers<'py>, Integers<'py>))> {
        let (mut offsets, mut hits) = (vec![0], Hits::default());
        self.in_runs(&queries, |search, kind, run| {
            for found in search.nearest_k_batch(kind, run, k.unwrap_or(usize::MAX))? {
                found.iter().for_each(|hit| hits.push(Some(hit)));
                offsets.push(hits.positions.len() as i64);
            }
            Ok(())
        })?;
        Ok((PyArray1::from_vec(queries.py(), offsets), hits.into_arrays(queries.py())))
    }
}
