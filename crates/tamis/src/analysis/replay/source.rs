//! Where a replay gets its records.

use std::ops::ControlFlow;

use crate::traffic::{self, Reader, Record};

/// Traffic that is cut into batches. Only the thread that runs the replay calls it.
pub trait Source {
    /// A run of consecutive records.
    type Batch: Batch;
    /// What ends the replay at once, without the results that are still to be delivered.
    type Error;

    /// Returns the next batch, and waits for it if need be. It is not called again after `None`.
    fn next_batch(&mut self) -> Result<Option<Self::Batch>, Self::Error>;

    /// Whether to take the next batch while results are still to be delivered. A source says no
    /// if it would have to wait for input, or if its next answer is an error that should come
    /// after those results.
    fn is_ready(&mut self) -> bool {
        true
    }

    /// Lets the source end the replay, as on Ctrl-C. It is called after every few records, or,
    /// when other threads do the work, for each batch and about every 50 ms.
    fn check_interrupt(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}

/// Consecutive records, which any thread can read.
pub trait Batch: Send {
    /// Why a record could not be read.
    type Error: Send;

    /// Passes each record or error to `visit` in order, until it breaks. It is called only once.
    fn read(
        &mut self,
        visit: impl FnMut(Result<&mut Record, Self::Error>) -> ControlFlow<()>,
    ) -> ControlFlow<()>;

    /// Whether the records after this error are lost too, so that it must not be skipped.
    fn is_fatal(error: &Self::Error) -> bool;

    /// Whether the error is a [torn line](traffic::Error::is_torn), which is always skipped.
    fn is_torn(_error: &Self::Error) -> bool {
        false
    }
}

/// A reader is always taken to be ready, so results may be held back while it waits on a pipe.
impl Source for Reader {
    type Batch = traffic::Batch;
    type Error = traffic::Error;

    fn next_batch(&mut self) -> Result<Option<traffic::Batch>, traffic::Error> {
        Ok(Reader::next_batch(self))
    }
}

impl Batch for traffic::Batch {
    type Error = traffic::Error;

    fn read(
        &mut self,
        mut visit: impl FnMut(Result<&mut Record, traffic::Error>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.records().try_for_each(|record| match record {
            Ok(mut record) => visit(Ok(&mut record)),
            Err(error) => visit(Err(error)),
        })
    }

    fn is_fatal(error: &traffic::Error) -> bool {
        error.is_fatal()
    }

    fn is_torn(error: &traffic::Error) -> bool {
        error.is_torn()
    }
}
