//! Why traffic could not be read.

use std::{fmt, io, sync::Arc};

use tamis_diagnostic::{Plain, pasted};

/// Traffic that cannot be read. It displays as one line: file, place and cause.
#[derive(Clone, Debug)]
pub struct Error(Box<Parts>);

#[derive(Clone, Debug, Default)]
struct Parts {
    file: Option<Arc<str>>,
    line: Option<u64>,
    column: Option<usize>,
    entry: Option<u64>,
    cause: String,
    fatal: bool,
    torn: bool,
}

impl Error {
    pub(super) fn new(cause: impl Into<String>) -> Self {
        Self(Box::new(Parts { cause: cause.into(), ..Parts::default() }))
    }

    pub(super) fn io(error: &io::Error) -> Self {
        Self::new(format!("cannot be read: {error}")).fatal()
    }

    pub(super) fn json(text: &[u8], error: &serde_json::Error, member: &str) -> Self {
        let (line, column) = (error.line(), error.column());
        let message = error.to_string();
        let cause = message.strip_suffix(&format!(" at line {line} column {column}"));
        let cause = shortened(cause.unwrap_or(&message));
        let mut this = Self::new(match member {
            _ if error.is_eof() => "invalid JSON: the record is cut short".into(),
            _ if error.is_syntax() => match pasted_at(text, line, column) {
                Some(help) => format!("invalid JSON: {help}"),
                None => format!("invalid JSON: {cause}"),
            },
            "" => cause,
            member => format!("`{member}`: {cause}"),
        });
        this.0.line = Some(line.max(1) as u64);
        this.0.column = Some(column).filter(|&column| column > 0);
        this
    }

    pub(super) fn in_member(cause: &str, member: &str) -> Self {
        let cause = shortened(cause);
        Self::new(if member.is_empty() { cause } else { format!("`{member}`: {cause}") })
    }

    pub(super) fn fatal(mut self) -> Self {
        self.0.fatal = true;
        self
    }

    pub(super) fn torn() -> Self {
        let mut this = Self::new("this line of the log is torn, as by a full disk");
        this.0.torn = true;
        this
    }

    pub(super) fn in_file(mut self, file: &Arc<str>) -> Self {
        self.0.file = Some(file.clone());
        self
    }

    /// Moves the error to the record that starts on `line`. Its line was relative to the record.
    pub(super) fn in_record(mut self, line: u64, entry: Option<u64>) -> Self {
        if entry.is_some() && self.0.line == Some(1) {
            self.0.column = None; // An entry need not start its line.
        }
        self.0.line = Some(line + self.0.line.map_or(0, |within| within - 1));
        self.0.entry = entry;
        self
    }

    pub(super) fn on_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    /// The name of the file, if the traffic came from one.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line at fault, from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// What is wrong, without the place. It may quote the traffic, unescaped.
    pub fn message(&self) -> &str {
        &self.0.cause
    }

    /// Whether the rest of the file is lost too. After any other error, reading can go on.
    pub fn is_fatal(&self) -> bool {
        self.0.fatal
    }

    /// Whether it is a line of the proxy's log whose end was never written. A replay skips it.
    pub fn is_torn(&self) -> bool {
        self.0.torn
    }
}

/// Returns a hint if the character at this position only looks like a quote or a space.
fn pasted_at(text: &[u8], line: usize, column: usize) -> Option<String> {
    let line = text.split(|&byte| byte == b'\n').nth(line.checked_sub(1)?)?;
    let rest = line.get(column.checked_sub(1)?..)?.utf8_chunks().next()?.valid();
    pasted(&rest[..rest.ceil_char_boundary(1)]).next().map(|found| found.help)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Parts { file, line, column, entry, cause, .. } = &*self.0;
        let place = [
            file.as_deref().map(|file| Plain(file).to_string()),
            line.map(|line| format!("line {line}")),
            column.map(|column| format!("column {column}")),
            entry.map(|entry| format!("entry {entry}")),
        ];
        let place: Vec<String> = place.into_iter().flatten().collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        Plain(cause).fmt(f)
    }
}

impl std::error::Error for Error {}

/// Drops the middle of a message that quotes a long value.
fn shortened(message: &str) -> String {
    const KEPT: usize = 120;
    if message.len() <= 2 * KEPT {
        return message.into();
    }
    let start = &message[..message.floor_char_boundary(KEPT)];
    format!("{start}…{}", &message[message.floor_char_boundary(message.len() - KEPT)..])
}
