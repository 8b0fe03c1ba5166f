//! NCMEC hash-sharing pages. No entity is resolved but XML's own, and no link is followed.

use quick_xml::{
    Reader,
    escape::resolve_xml_entity,
    events::{BytesStart, Event},
};

use crate::{
    ListError,
    error::{Place, Result, invalid},
    fields::{Fields, Role},
    record::{MAX_DEPTH, Record, Sink, too_deep},
    spelling::HashReader,
    text::Text,
};

/// An `image` or `deletedImage`, as far as it has been read.
#[derive(Default)]
struct Image {
    line: u64,
    member: String,
    id: String,
    fields: Fields,
    has_custom_entity: bool,
}

fn member_id(element: &BytesStart) -> Option<String> {
    let id =
        element.attributes().flatten().find(|it| it.key.into_inner().eq_ignore_ascii_case("id"));
    Some(id?.value.trim().into())
}

impl Image {
    fn into_record(mut self, element: &str, reader: &mut HashReader) -> Result<Record> {
        if element.ends_with("video") {
            return Ok(Record::Other);
        }
        if self.has_custom_entity {
            return invalid("the entry uses an entity that XML does not predefine");
        }
        if self.member.is_empty() || self.id.is_empty() {
            return invalid("the entry lacks its id or its member's id");
        }
        // Each member numbers its own entries.
        let id = format!("{}:{}", self.member, self.id);
        self.fields.set(Role::Id, "", &id);
        self.fields.set(Role::Deleted, "", if element == "deletedimage" { "true" } else { "" });
        match self.fields.into_record(reader)? {
            Record::Other | Record::EmptyHash(_) => Ok(Record::LostHash(id)),
            record => Ok(record),
        }
    }
}

pub(crate) fn read_ncmec(source: &mut Text, sink: &mut Sink) -> Result<()> {
    source.allow_markup();
    let mut xml = Reader::from_reader(source);
    xml.config_mut().expand_empty_elements = true;
    // The names of the open elements in lower case, and the text since the last tag.
    let (mut path, mut text) = (Vec::<String>::new(), String::new());
    let (mut buffer, mut image) = (Vec::new(), Image::default());
    loop {
        buffer.clear();
        let event = xml.read_event_into(&mut buffer);
        let line = xml.get_ref().lines_read + 1;
        xml.get_mut().record_line = line;
        match event? {
            Event::Start(element) => {
                let name = element.local_name().into_inner().to_ascii_lowercase();
                match (path.len(), &*name) {
                    (0, "queryresult") => {}
                    (0, _) => return invalid("the XML's root is not NCMEC's queryResult"),
                    (2, _) => {
                        image =
                            Image { line, fields: Fields::new(&sink.hashes), ..Image::default() }
                    }
                    (3, "member") => image.member = member_id(&element).unwrap_or_default(),
                    (MAX_DEPTH.., _) => return Err(too_deep("XML")),
                    _ => {}
                }
                path.push(name);
                text.clear();
            }
            Event::End(_) => {
                let name = path.pop().unwrap_or_default();
                match (path.len(), &*name) {
                    (2, "image" | "deletedimage" | "video" | "deletedvideo") => {
                        xml.get_mut().start_record();
                        let (place, image) = (Place::Line(image.line), std::mem::take(&mut image));
                        let record = image.into_record(&name, &mut sink.hashes);
                        sink.take(place, record)?;
                    }
                    (3, "id") => image.id = text.trim().into(),
                    (3, "member" | "classification") => image.fields.set(Role::Label, &name, &text),
                    (4, "pdna" | "pdq") if path[3] == "fingerprints" => {
                        let joined: String = text.split_whitespace().collect();
                        image.fields.set(Role::of(&name), "", &joined);
                    }
                    _ => {}
                }
            }
            Event::Text(more) => text.push_str(&more),
            Event::CData(more) => text.push_str(&more),
            Event::GeneralRef(name) => match (name.resolve_char_ref(), resolve_xml_entity(&name)) {
                (Ok(Some(character)), _) => text.push(character),
                (_, Some(more)) => text.push_str(more),
                _ => image.has_custom_entity = true,
            },
            Event::Eof if path.is_empty() => return Ok(()),
            Event::Eof => return invalid("the XML is cut short"),
            _ => {}
        }
    }
}

impl From<quick_xml::Error> for ListError {
    fn from(error: quick_xml::Error) -> Self {
        match error {
            quick_xml::Error::Io(error) => Self::unreadable(&error),
            quick_xml::Error::Syntax(error) => Self::new(format!("bad XML: {error}")),
            quick_xml::Error::Encoding(_) => Self::new("the XML is not UTF-8 or UTF-16"),
            // The parser's own message could quote a hash.
            _ => Self::new("bad XML: a tag is out of place"),
        }
    }
}
