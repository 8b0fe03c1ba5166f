//! Splitting a row of a table.

use csv_core::{ReadRecordResult, ReaderBuilder};

/// The cells of one row, which is fed a line at a time.
pub(crate) struct Cells {
    csv: csv_core::Reader,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    length: usize,
    pub count: usize,
}

impl Cells {
    pub fn new(delimiter: u8) -> Self {
        let csv = ReaderBuilder::new().delimiter(delimiter).build();
        Self { csv, bytes: Vec::new(), ends: Vec::new(), length: 0, count: 0 }
    }

    /// The cells of one line.
    pub fn of(line: &str, delimiter: u8) -> Vec<String> {
        if !line.contains('"') {
            return line.split(char::from(delimiter)).map(|cell| cell.trim().into()).collect();
        }
        let mut cells = Self::new(delimiter);
        if !cells.feed(line) {
            cells.feed("\"");
        }
        cells.iter().map(String::from).collect()
    }

    /// The bytes of the row so far, with one for each delimiter.
    pub fn size(&self) -> usize {
        self.length + self.count
    }

    pub fn clear(&mut self) {
        (self.length, self.count) = (0, 0);
    }

    /// Takes a line, and says whether it ended the row.
    pub fn feed(&mut self, line: &str) -> bool {
        self.bytes.resize(self.bytes.len().max(self.length + line.len() + 2), 0);
        self.ends.resize(self.ends.len().max(self.count + line.len() + 2), 0);
        // Empty input would mean the end of the file.
        [line, "\n"].into_iter().filter(|part| !part.is_empty()).any(|part| {
            let (bytes, ends) = (&mut self.bytes[self.length..], &mut self.ends[self.count..]);
            let (result, _, length, count) = self.csv.read_record(part.as_bytes(), bytes, ends);
            (self.length, self.count) = (self.length + length, self.count + count);
            result == ReadRecordResult::Record
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let ends = &self.ends[..self.count];
        let starts = std::iter::once(&0).chain(ends);
        // Text that is cut only at ASCII bytes is still UTF-8.
        starts
            .zip(ends)
            .map(|(&from, &to)| str::from_utf8(&self.bytes[from..to]).unwrap_or_default().trim())
    }
}
