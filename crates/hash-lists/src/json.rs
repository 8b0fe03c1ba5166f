//! JSON lists, plain or from a provider, read one record at a time however deep they are wrapped.

use std::{borrow::Cow, io::Read};

use struson::reader::{JsonReader, JsonStreamReader, ReaderError, ReaderSettings, ValueType};
use tamis_hash::Kind;

use crate::{
    Format, ListError,
    error::{Place, Result, invalid},
    fields::{Fields, Role, normalize},
    record::{MAX_DEPTH, Record, Sink, too_deep},
    text::Text,
};

/// Members whose array holds records.
const CONTAINERS: [&str; 9] =
    ["value", "media", "data", "hashrecords", "entries", "items", "records", "results", "images"];

/// The members of a provider's record that become labels. The others are dropped.
const PROVIDER_LABELS: [&str; 5] = ["category", "classification", "series", "status", "severity"];

impl From<ReaderError> for ListError {
    fn from(error: ReaderError) -> Self {
        // The parser's own message could quote a hash.
        match error {
            ReaderError::SyntaxError(error) => {
                let word_start =
                    |c: char| [c.is_uppercase().then_some(' '), Some(c.to_ascii_lowercase())];
                let words: String =
                    error.kind.to_string().chars().flat_map(word_start).flatten().collect();
                Self::new(format!("bad JSON:{}", words.trim_end_matches(" not enabled")))
            }
            ReaderError::IoError { error, .. } => Self::unreadable(&error),
            ReaderError::MaxNestingDepthExceeded { .. } => too_deep("JSON"),
            _ => Self::new("bad JSON: a value is not of the type expected"),
        }
    }
}

pub(crate) fn read_document(text: &mut Text, format: Format, sink: &mut Sink) -> Result<()> {
    text.allow_markup();
    Document::read(text.lines_read + 1, text, |text| text.start_record(), format, sink)
}

/// Reads JSON Lines, in which broken JSON spoils only its own line. A line may hold many records.
pub(crate) fn read_json_lines(text: &mut Text, format: Format, sink: &mut Sink) -> Result<()> {
    text.allow_markup();
    while let Some(line) = text.content_line()?.map(Cow::into_owned) {
        Document::read(text.record_line, line.as_bytes(), |_| (), format, sink)
            .or_else(|error| sink.take(text.place(), Err(error)))?;
    }
    Ok(())
}

/// One JSON value, or several in a row.
struct Document<'a, 'b, R: Read> {
    json: JsonStreamReader<R>,
    first_line: u64,
    /// Renews the source's limit on the bytes of one record.
    start_record: fn(&mut R),
    format: Format,
    sink: &'a mut Sink<'b>,
}

impl<R: Read> Document<'_, '_, R> {
    fn read(
        first_line: u64,
        source: R,
        start_record: fn(&mut R),
        format: Format,
        sink: &mut Sink,
    ) -> Result<()> {
        let settings = ReaderSettings {
            allow_multiple_top_level: true,
            track_path: false,
            max_nesting_depth: Some(MAX_DEPTH as u32),
            restrict_number_values: false,
            ..ReaderSettings::default()
        };
        let json = JsonStreamReader::new_custom(source, settings);
        let mut document = Document { json, first_line, start_record, format, sink };
        let read = document.record(None, true).and_then(|()| document.records(None, true));
        read.map_err(|error| error.at(document.place()))
    }

    fn place(&self) -> Place {
        let position = self.json.current_position(false).line_pos;
        Place::Line(self.first_line + position.map_or(0, |at| at.line))
    }

    /// Reads the rest of the document, or of an open array whose name gives the `kind` of its hashes.
    fn records(&mut self, kind: Option<Kind>, is_top: bool) -> Result<()> {
        while self.json.has_next()? {
            self.record(kind, is_top)?;
        }
        Ok(if is_top { Ok(()) } else { self.json.end_array() }?)
    }

    /// Reads a bare hash or an object, or else the records that this value wraps.
    fn record(&mut self, kind: Option<Kind>, is_top: bool) -> Result<()> {
        let (value_type, place) = (self.json.peek()?, self.place());
        let (mut fields, mut wraps_records) = (Fields::new(&self.sink.hashes), false);
        match value_type {
            ValueType::String | ValueType::Null => fields.set(Role::Hash(kind), "", self.scalar()?),
            ValueType::Array if self.begin_array()? == Some(ValueType::Number) => {
                fields.set(Role::Hash(kind), "", &self.decimals()?);
            }
            ValueType::Array => return self.records(kind, false),
            ValueType::Object => wraps_records = self.object(&mut fields, true, is_top)?,
            ValueType::Number | ValueType::Boolean => self.json.skip_value()?,
        }
        (self.start_record)(self.json.reader_mut());
        let record = match (fields.has_hash_field, value_type) {
            (false, _) if wraps_records => return Ok(()),
            (false, ValueType::Number | ValueType::Boolean) => {
                invalid("expected a hash or an object")
            }
            (false, _) if self.format == Format::Json => {
                invalid("no member holds a hash; expected hash, pdq or photodna")
            }
            _ => fields.into_record(&mut self.sink.hashes),
        };
        match record {
            Ok(Record::EmptyHash(_)) if wraps_records => Ok(()),
            record => self.sink.take(place, record),
        }
    }

    /// Reads an object's members into `fields`, and says whether it wrapped records of their own.
    fn object(&mut self, fields: &mut Fields, may_wrap: bool, is_top: bool) -> Result<bool> {
        let mut wraps_records = false;
        self.json.begin_object()?;
        while self.json.has_next()? {
            wraps_records |= self.member(fields, may_wrap, is_top)?;
        }
        self.json.end_object()?;
        Ok(wraps_records)
    }

    fn member(&mut self, fields: &mut Fields, may_wrap: bool, is_top: bool) -> Result<bool> {
        let name = self.json.next_name_owned()?;
        let key = normalize(&name);
        let role = match Role::of(&key) {
            Role::Label if key == "type" && self.format == Format::ThreatExchange => Role::HashType,
            role => role,
        };
        let (is_hash, kind) =
            if let Role::Hash(kind) = role { (true, kind) } else { (false, None) };
        let is_kept =
            role != Role::Label || self.format == Format::Json || PROVIDER_LABELS.contains(&&*key);
        match self.json.peek()? {
            ValueType::Object
                if may_wrap && ["hash", "hashes", "fingerprints"].contains(&&*key) =>
            {
                self.object(fields, false, false)?;
            }
            ValueType::Array => {
                let first = self.begin_array()?;
                let is_unnamed_wrapper = self.format == Format::Json
                    && is_top
                    && !fields.has_id()
                    && !fields.has_hash_field;
                let holds_objects = first.is_none_or(|first| first == ValueType::Object);
                if is_hash && first == Some(ValueType::Number) {
                    fields.set(Role::Hash(kind), "", &self.decimals()?);
                } else if may_wrap && key == "alternativehashes" && holds_objects {
                    while self.json.has_next()? {
                        let mut alternative = Fields::new(&self.sink.hashes);
                        self.object(&mut alternative, false, false)?;
                        fields.take_hashes_of(alternative);
                    }
                    self.json.end_array()?;
                } else if may_wrap
                    && (is_hash
                        || CONTAINERS.contains(&&*key) && (holds_objects || !fields.has_hash_field)
                        || is_unnamed_wrapper && first == Some(ValueType::Object))
                {
                    return self.records(kind, false).map(|()| true);
                } else {
                    self.each_scalar(|value| {
                        fields.set(role, &name, if is_kept { value } else { "" })
                    })?;
                }
            }
            ValueType::Object if is_hash => return invalid("a hash is an object"),
            _ if is_kept => fields.set(role, &name, self.scalar()?),
            _ => self.json.skip_value()?,
        }
        Ok(false)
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
