//! Verdicts as Arrow columns.

use std::sync::{Arc, LazyLock};

use arrow_array::{
    ArrayRef, RecordBatch,
    builder::{Int64Builder, ListBuilder, StringBuilder},
};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use numpy::PyArray1;
use pyo3::{prelude::*, types::PyCapsule};
use tamis::{Action, Verdict};

use crate::arrow;

static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
    Arc::new(Schema::new(vec![
        Field::new("action", DataType::Utf8, true),
        Field::new("rule", DataType::Utf8, true),
        Field::new("matched", DataType::new_list(DataType::Utf8, true), true),
        Field::new("anomaly_score", DataType::Int64, true),
    ]))
});

#[derive(Default)]
pub struct LabelBuilder {
    action: StringBuilder,
    rule: StringBuilder,
    matched: ListBuilder<StringBuilder>,
    anomaly_score: Int64Builder,
    caught: Vec<bool>,
}

impl LabelBuilder {
    /// A row that was skipped has no verdict.
    pub fn push(&mut self, verdict: Option<&Verdict>) {
        self.action.append_option(verdict.map(|it| it.action().name()));
        self.rule.append_option(verdict.and_then(Verdict::rule));
        self.matched.append_option(verdict.map(|it| it.matches().map(|it| Some(it.id()))));
        self.anomaly_score.append_option(verdict.and_then(Verdict::anomaly_score));
        self.caught
            .push(verdict.is_some_and(|it| it.matches().len() > 0 || it.action() != Action::Allow));
    }
}

/// The verdicts on the rows of a table.
#[derive(Default)]
#[pyclass(frozen, module = "tamis._native")]
pub struct Labels {
    batches: Vec<RecordBatch>,
    caught: Vec<bool>,
}

impl Labels {
    pub fn append(&mut self, mut part: LabelBuilder) {
        let columns: Vec<ArrayRef> = vec![
            Arc::new(part.action.finish()),
            Arc::new(part.rule.finish()),
            Arc::new(part.matched.finish()),
            Arc::new(part.anomaly_score.finish()),
        ];
        let batch = RecordBatch::try_new(SCHEMA.clone(), columns);
        self.batches.push(batch.expect("the builders follow the schema"));
        self.caught.extend(part.caught);
    }
}

#[pymethods]
impl Labels {
    /// Whether a rule matched or stopped each row.
    fn caught<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<bool>> {
        PyArray1::from_slice(py, &self.caught)
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The interface lets a producer keep its own schema.
        drop(requested_schema);
        arrow::export(py, SCHEMA.clone(), self.batches.clone())
    }
}
