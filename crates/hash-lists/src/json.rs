//! JSON lists, plain or from a provider, read one record at a time however deep they are wrapped.

use std::io::{Cursor, Read};

use struson::reader::{JsonReader, JsonStreamReader, ReaderError, ReaderSettings, ValueType};
use tamis_hash::Kind;

use crate::{
    Format,
    error::{ParseError, Place, Spoils, bad_list, bad_record},
    fields::{Fields, Role, normalize},
    parser::{MAX_DEPTH, Next, Parser, Record, too_deep},
    spelling::HashReader,
    text::Text,
};

/// Members whose array holds records.
const CONTAINERS: [&str; 9] =
    ["value", "media", "data", "hashrecords", "entries", "items", "records", "results", "images"];

/// The members of a provider's record that become labels. The others are dropped.
const PROVIDER_LABELS: [&str; 5] = ["category", "classification", "series", "status", "severity"];

/// An array or object whose end has not been read yet.
enum Open {
    /// Records, of the kind that the array's name gives.
    Array(Option<Kind>),
    Object {
        fields: Box<Fields>,
        line: u64,
        wraps_records: bool,
    },
}

/// One JSON value, or several in a row.
pub(crate) struct Document<R: Read> {
    json: JsonStreamReader<R>,
    format: Format,
    open: Vec<Open>,
    has_started: bool,
    lines_before: u64,
    line: u64,
}

impl From<ReaderError> for ParseError {
    fn from(error: ReaderError) -> Self {
        // The parser's own message could quote a hash.
        match error {
            ReaderError::SyntaxError(error) => {
                let word_start =
                    |c: char| [c.is_uppercase().then_some(' '), Some(c.to_ascii_lowercase())];
                let words: String =
                    error.kind.to_string().chars().flat_map(word_start).flatten().collect();
                Self::new(
                    Spoils::Document,
                    format!("bad JSON:{}", words.trim_end_matches(" not enabled")),
                )
            }
            ReaderError::IoError { error, .. } => Self::unreadable(&error),
            ReaderError::MaxNestingDepthExceeded { .. } => {
                Self::new(Spoils::List, too_deep("JSON"))
            }
            _ => Self::new(Spoils::Document, "bad JSON: a value is not of the type expected"),
        }
    }
}

impl<R: Read> Document<R> {
    pub fn new(source: R, format: Format, lines_before: u64) -> Self {
        let settings = ReaderSettings {
            allow_multiple_top_level: true,
            track_path: false,
            max_nesting_depth: Some(MAX_DEPTH as u32),
            restrict_number_values: false,
            ..ReaderSettings::default()
        };
        let json = JsonStreamReader::new_custom(source, settings);
        Self { json, format, open: Vec::new(), has_started: false, lines_before, line: 0 }
    }

    fn mark_line(&mut self) {
        let position = self.json.current_position(false).line_pos;
        self.line = self.lines_before + position.map_or(0, |at| at.line) + 1;
    }

    fn next_record(&mut self, reader: &mut HashReader) -> Next {
        loop {
            let has_next =
                !std::mem::replace(&mut self.has_started, true) || self.json.has_next()?;
            let record = match (self.open.pop(), has_next) {
                (None, false) => return Ok(None),
                (None, true) => self.record(None, reader)?,
                (Some(Open::Array(_)), false) => self.json.end_array().map(|()| None)?,
                (Some(Open::Array(kind)), true) => {
                    self.open.push(Open::Array(kind));
                    self.record(kind, reader)?
                }
                (Some(Open::Object { mut fields, line, wraps_records }), true) => {
                    let records = self.member(&mut fields, true, reader)?;
                    let wraps_records = wraps_records || records.is_some();
                    self.open.push(Open::Object { fields, line, wraps_records });
                    self.open.extend(records);
                    None
                }
                (Some(Open::Object { fields, line, wraps_records }), false) => {
                    self.json.end_object()?;
                    self.line = line;
                    if self.format == Format::Json && !fields.has_hash_field && !wraps_records {
                        return bad_record(
                            "no member holds a hash; expected hash, pdq or photodna",
                        );
                    }
                    let record = (fields.has_hash_field || !wraps_records)
                        .then(|| fields.into_record(reader))
                        .transpose()?;
                    record
                        .filter(|record| !(wraps_records && matches!(record, Record::EmptyHash(_))))
                }
            };
            if record.is_some() {
                return Ok(record);
            }
        }
    }

    /// Reads a bare hash, or opens the object or array that comes instead.
    fn record(&mut self, kind: Option<Kind>, reader: &mut HashReader) -> Next {
        let value_type = self.json.peek()?;
        self.mark_line();
        let mut fields = Fields::new(reader);
        match value_type {
            ValueType::String => fields.set(Role::Hash(kind), "", self.json.next_str()?),
            ValueType::Array if self.begin_array()? == Some(ValueType::Number) => {
                fields.set_decimals(kind, self.decimals()?);
            }
            ValueType::Array => {
                self.open.push(Open::Array(kind));
                return Ok(None);
            }
            ValueType::Object => {
                self.json.begin_object()?;
                self.open.push(Open::Object {
                    fields: fields.into(),
                    line: self.line,
                    wraps_records: false,
                });
                return Ok(None);
            }
            ValueType::Null => fields.set(Role::Hash(kind), "", self.scalar()?),
            ValueType::Number | ValueType::Boolean => {
                self.json.skip_value()?;
                return bad_record("expected a hash or an object");
            }
        }
        fields.into_record(reader).map(Some)
    }

    /// Reads one member into `fields`, or opens the array of records that it holds.
    fn member(
        &mut self,
        fields: &mut Fields,
        may_wrap: bool,
        reader: &HashReader,
    ) -> Result<Option<Open>, ParseError> {
        let name = self.json.next_name_owned()?;
        let key = normalize(&name);
        let role = match Role::of(&key) {
            Role::Label if key == "type" && self.format == Format::ThreatExchange => Role::HashType,
            role => role,
        };
        let kind = if let Role::Hash(kind) = role { kind } else { None };
        let is_kept =
            role != Role::Label || self.format == Format::Json || PROVIDER_LABELS.contains(&&*key);
        match self.json.peek()? {
            ValueType::Object
                if may_wrap && ["hash", "hashes", "fingerprints"].contains(&&*key) =>
            {
                self.nested_object(fields, reader)?;
            }
            ValueType::Array => {
                let first = self.begin_array()?;
                let is_hash = matches!(role, Role::Hash(_));
                let is_unnamed_wrapper = self.format == Format::Json
                    && self.open.is_empty()
                    && !fields.has_id()
                    && !fields.has_hash_field;
                let holds_objects = first.is_none_or(|first| first == ValueType::Object);
                if is_hash && first == Some(ValueType::Number) {
                    fields.set_decimals(kind, self.decimals()?);
                } else if may_wrap && key == "alternativehashes" && holds_objects {
                    while self.json.has_next()? {
                        let mut alternative = Fields::new(reader);
                        self.nested_object(&mut alternative, reader)?;
                        fields.take_hashes_of(alternative);
                    }
                    self.json.end_array()?;
                } else if may_wrap
                    && (is_hash
                        || CONTAINERS.contains(&&*key) && (holds_objects || !fields.has_hash_field)
                        || is_unnamed_wrapper && first == Some(ValueType::Object))
                {
                    return Ok(Some(Open::Array(kind)));
                } else {
                    self.each_scalar(|value| {
                        if is_kept {
                            fields.set(role, &name, value);
                        }
                    })?;
                }
            }
            ValueType::Object if matches!(role, Role::Hash(_)) => {
                return bad_list("a hash is an object");
            }
            _ if is_kept => fields.set(role, &name, self.scalar()?),
            _ => self.json.skip_value()?,
        }
        Ok(None)
    }

    fn nested_object(
        &mut self,
        fields: &mut Fields,
        reader: &HashReader,
    ) -> Result<(), ParseError> {
        self.json.begin_object()?;
        while self.json.has_next()? {
            self.member(fields, false, reader)?;
        }
        Ok(self.json.end_object()?)
    }

    /// Opens an array, and gives the type of its first item.
    fn begin_array(&mut self) -> Result<Option<ValueType>, ReaderError> {
        self.json.begin_array()?;
        self.json.has_next()?.then(|| self.json.peek()).transpose()
    }

    /// Visits the rest of an open array.
    fn each_scalar(&mut self, mut visit: impl FnMut(&str)) -> Result<(), ReaderError> {
        while self.json.has_next()? {
            visit(self.scalar()?);
        }
        self.json.end_array()
    }

    /// The rest of an open array, parted by commas.
    fn decimals(&mut self) -> Result<String, ReaderError> {
        let mut text = String::new();
        self.each_scalar(|value| text.extend([value, ","]))?;
        text.pop();
        Ok(text)
    }

    /// The next value as text, which is empty for null, arrays and objects.
    fn scalar(&mut self) -> Result<&str, ReaderError> {
        match self.json.peek()? {
            ValueType::String => self.json.next_str(),
            // A data frame writes the id 7 as 7.0.
            ValueType::Number => {
                self.json.next_number_as_str().map(|it| it.strip_suffix(".0").unwrap_or(it))
            }
            ValueType::Boolean => Ok(if self.json.next_bool()? { "true" } else { "false" }),
            _ => self.json.skip_value().map(|()| ""),
        }
    }
}

impl Parser for Document<Text<'_>> {
    fn next(&mut self, reader: &mut HashReader) -> Next {
        self.json.reader_mut().start_record();
        self.next_record(reader).inspect_err(|error| {
            if error.spoils != Spoils::Record {
                self.mark_line();
            }
        })
    }

    fn place(&self) -> Place {
        Place::Line(self.line)
    }
}

/// Reads JSON Lines, in which broken JSON spoils only its own line. A line may hold many records.
pub(crate) fn json_lines(format: Format) -> impl FnMut(&mut Text, &mut HashReader) -> Next {
    let mut current: Option<Document<Cursor<String>>> = None;
    move |text, reader| loop {
        match current.as_mut().map_or(Ok(None), |line| line.next_record(reader)) {
            Ok(None) => {}
            Err(mut error) if error.spoils == Spoils::Document => {
                (current, error.spoils) = (None, Spoils::Record);
                return Err(error);
            }
            other => return other,
        }
        let Some(line) = text.content_line()? else { return Ok(None) };
        current = Some(Document::new(Cursor::new(line.into_owned()), format, 0));
    }
}
