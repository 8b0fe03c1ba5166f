//! Traffic files as one sequence of batches, each of which knows its file.

use std::{
    iter,
    ops::ControlFlow,
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use indicatif::ProgressBar;
use tamis::{
    Request, Scheme,
    analysis::replay::{Batch, Source},
    traffic::{self, Reader, Record},
};

use crate::{input::Input, progress};

/// The traffic that the command line names.
pub struct Traffic {
    /// Each is opened only when its turn comes.
    pub inputs: Box<dyn ExactSizeIterator<Item = anyhow::Result<Input>> + Send>,
    pub scheme: Scheme,
    pub max_record_bytes: usize,
    /// Adds to a request what the command line gives for those that lack it.
    pub fill_in: Arc<dyn Fn(&mut Request) + Send + Sync>,
}

pub struct OpenFile {
    pub name: String,
    pub bar: ProgressBar,
    fill_in: Arc<dyn Fn(&mut Request) + Send + Sync>,
}

pub struct FileBatch {
    pub file: Arc<OpenFile>,
    pub records: traffic::Batch,
}

impl Batch for FileBatch {
    type Error = traffic::Error;

    fn read(
        &mut self,
        mut visit: impl FnMut(Result<&mut Record, traffic::Error>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.records.read(|mut record| {
            if let Ok(record) = &mut record {
                (self.file.fill_in)(record.request_mut());
            }
            visit(record)
        })
    }

    fn is_fatal(error: &traffic::Error) -> bool {
        error.is_fatal()
    }

    fn is_torn(error: &traffic::Error) -> bool {
        error.is_torn()
    }
}

/// A batch, or the reason why a file cannot be opened.
type Item = anyhow::Result<FileBatch>;

pub enum Batches {
    /// With `--threads 1`, batches are read when they are asked for.
    OnDemand(Box<dyn Iterator<Item = Item>>),
    /// Otherwise a thread reads them, so that results still come out while it waits on a pipe.
    /// It is joined only when the traffic ends, since after an error it may wait for ever.
    Ahead { queue: mpsc::Receiver<Item>, next: Option<Item>, reader: Option<JoinHandle<()>> },
}

impl Batches {
    /// `prints_results` hides the progress bars if standard output is a terminal.
    pub fn new(traffic: Traffic, prints_results: bool) -> Self {
        let Traffic { inputs, scheme, max_record_bytes, fill_in } = traffic;
        let open = move |input: anyhow::Result<Input>| -> Box<dyn Iterator<Item = Item> + Send> {
            let Input { name, reader, size } = match input {
                Ok(input) => input,
                Err(error) => return Box::new(iter::once(Err(error))),
            };
            let bar = progress::of_bytes(&name, size);
            let bar = if prints_results { progress::beside_results(bar) } else { bar };
            let mut reader = Reader::new(&name, bar.wrap_read(reader), &scheme)
                .interface(tamis::Interface::CommandLine)
                .max_record_bytes(max_record_bytes);
            let file = Arc::new(OpenFile { name, bar, fill_in: fill_in.clone() });
            let batches = iter::from_fn(move || reader.next_batch());
            Box::new(batches.map(move |records| Ok(FileBatch { file: file.clone(), records })))
        };
        let mut batches = inputs.flat_map(open);
        match rayon::current_num_threads() {
            1 => Self::OnDemand(Box::new(batches)),
            threads => {
                let (sender, queue) = mpsc::sync_channel(2 * threads);
                let reader = thread::spawn(move || _ = batches.try_for_each(|it| sender.send(it)));
                Self::Ahead { queue, next: None, reader: Some(reader) }
            }
        }
    }
}

impl Source for Batches {
    type Batch = FileBatch;
    type Error = anyhow::Error;

    fn next_batch(&mut self) -> anyhow::Result<Option<FileBatch>> {
        let item = match self {
            Self::OnDemand(batches) => batches.next(),
            Self::Ahead { queue, next, reader } => {
                next.take().or_else(|| queue.recv().ok()).or_else(|| {
                    let panic = reader.take()?.join().err()?;
                    std::panic::resume_unwind(panic)
                })
            }
        };
        item.transpose()
    }

    fn is_ready(&mut self) -> bool {
        let Self::Ahead { queue, next, .. } = self else { return false };
        *next = next.take().or_else(|| queue.try_recv().ok());
        matches!(next, Some(Ok(_)))
    }
}
