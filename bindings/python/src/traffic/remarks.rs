//! What was ignored or skipped in reading some traffic.

use std::collections::BTreeSet;

use tamis::{Scheme, traffic::Record};

use super::{Fault, source::Piece};

const MOST_WARNINGS: usize = 8;

/// What the caller should hear of once the records have been read.
#[derive(Default)]
pub struct Remarks {
    warnings: BTreeSet<String>,
    skipped: u64,
    /// Unless faults are skipped, it ended the reading.
    first_fault: Option<Fault>,
}

impl Remarks {
    fn warn<'a>(&mut self, warnings: impl IntoIterator<Item = &'a String>) {
        for warning in warnings {
            if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(warning) {
                self.warnings.insert(warning.clone());
            }
        }
    }

    pub fn append(&mut self, later: Self) {
        self.warn(&later.warnings);
        self.skipped += later.skipped;
        self.first_fault = self.first_fault.take().or(later.first_fault);
    }

    pub fn in_words(&self) -> Vec<String> {
        let Self { warnings, skipped, first_fault } = self;
        let skips = first_fault
            .iter()
            .map(|fault| format!("invalid records skipped: {skipped}; the first is {fault}"));
        warnings.iter().cloned().chain(skips).collect()
    }
}

/// Gives `visit` each record, or `None` for one that is skipped.
pub fn walk(
    piece: &mut Piece,
    scheme: &Scheme,
    skip_invalid: bool,
    mut visit: impl FnMut(Option<&mut Record>),
) -> Result<Remarks, Fault> {
    let mut remarks = Remarks::default();
    piece.try_for_each(scheme, &mut |record| {
        match record {
            Ok(record) => {
                remarks.warn(record.warnings());
                visit(Some(record));
            }
            Err(fault) if skip_invalid && !fault.is_fatal() => {
                remarks.skipped += 1;
                remarks.first_fault.get_or_insert(fault);
                visit(None);
            }
            Err(fault) => return Err(fault),
        }
        Ok(())
    })?;
    Ok(remarks)
}
