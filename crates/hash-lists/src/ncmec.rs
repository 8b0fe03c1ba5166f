//! NCMEC hash-sharing pages. No entity is resolved but XML's own, and no link is followed.

use quick_xml::{
    Reader,
    escape::resolve_xml_entity,
    events::{BytesStart, Event},
};
use tamis_hash::Kind;

use crate::{
    error::{ParseError, Place, bad_list, bad_record},
    fields::{Fields, Role},
    parser::{MAX_DEPTH, Next, Parser, Record, too_deep},
    spelling::HashReader,
    text::Text,
};

pub(crate) struct Ncmec<'a> {
    xml: Reader<Text<'a>>,
    event: Vec<u8>,
    /// The names of the open elements, from the root, in lower case.
    path: Vec<String>,
    /// The text since the last tag.
    text: String,
    image: Image,
    line: u64,
}

/// An `image` or `deletedImage`, as far as it has been read.
#[derive(Default)]
struct Image {
    line: u64,
    member: String,
    id: String,
    fields: Fields,
    has_custom_entity: bool,
}

impl<'a> Ncmec<'a> {
    pub fn new(text: Text<'a>) -> Self {
        let mut xml = Reader::from_reader(text.for_markup());
        xml.config_mut().expand_empty_elements = true;
        let image = Image::default();
        Self { xml, event: Vec::new(), path: Vec::new(), text: String::new(), image, line: 1 }
    }
}

fn member_id(element: &BytesStart) -> Option<String> {
    let id =
        element.attributes().flatten().find(|it| it.key.into_inner().eq_ignore_ascii_case("id"));
    Some(id?.value.trim().into())
}

impl Image {
    fn into_record(mut self, deleted: bool, reader: &mut HashReader) -> Result<Record, ParseError> {
        if self.has_custom_entity {
            return bad_record("the entry uses an entity that XML does not predefine");
        }
        if self.member.is_empty() || self.id.is_empty() {
            return bad_record("the entry lacks its id or its member's id");
        }
        // Each member numbers its own entries.
        let id = format!("{}:{}", self.member, self.id);
        self.fields.set(Role::Id, "", &id);
        self.fields.set(Role::Deleted, "", if deleted { "true" } else { "" });
        match self.fields.into_record(reader)? {
            Record::Other | Record::EmptyHash(_) => Ok(Record::LostHash(id)),
            record => Ok(record),
        }
    }
}

impl Parser for Ncmec<'_> {
    fn next(&mut self, reader: &mut HashReader) -> Next {
        self.xml.get_mut().start_record();
        loop {
            self.event.clear();
            let event = self.xml.read_event_into(&mut self.event);
            self.line = self.xml.get_ref().lines_read + 1;
            let image = &mut self.image;
            match event {
                Ok(Event::Start(element)) => {
                    let name = element.local_name().into_inner().to_ascii_lowercase();
                    match (self.path.len(), &*name) {
                        (0, "queryresult") => {}
                        (0, _) => return bad_list("the XML's root is not NCMEC's queryResult"),
                        (2, _) => {
                            *image = Image {
                                line: self.line,
                                fields: Fields::new(reader),
                                ..Image::default()
                            }
                        }
                        (3, "member") => image.member = member_id(&element).unwrap_or_default(),
                        (MAX_DEPTH.., _) => return bad_list(too_deep("XML")),
                        _ => {}
                    }
                    self.path.push(name);
                    self.text.clear();
                }
                Ok(Event::End(_)) => {
                    let name = self.path.pop().unwrap_or_default();
                    let (parent, text) = (self.path.last().map(String::as_str), self.text.trim());
                    match (self.path.len(), parent, &*name) {
                        (2, _, "image" | "deletedimage") => {
                            self.line = image.line;
                            return std::mem::take(image)
                                .into_record(name != "image", reader)
                                .map(Some);
                        }
                        (2, _, "video" | "deletedvideo") => return Ok(Some(Record::Other)),
                        (3, _, "id") => image.id = text.into(),
                        (3, _, "member" | "classification") => {
                            image.fields.set(Role::Label, &name, text)
                        }
                        (4, Some("fingerprints"), "pdna" | "pdq") => {
                            let kind = if name == "pdq" { Kind::Pdq } else { Kind::L2 };
                            let joined: String = text.split_whitespace().collect();
                            image.fields.set(Role::Hash(Some(kind)), "", &joined);
                        }
                        _ => {}
                    }
                }
                Ok(Event::Text(text)) => self.text.push_str(&text),
                Ok(Event::CData(text)) => self.text.push_str(&text),
                Ok(Event::GeneralRef(name)) => {
                    match (name.resolve_char_ref(), resolve_xml_entity(&name)) {
                        (Ok(Some(character)), _) => self.text.push(character),
                        (_, Some(text)) => self.text.push_str(text),
                        _ => image.has_custom_entity = true,
                    }
                }
                Ok(Event::Eof) if self.path.is_empty() => return Ok(None),
                Ok(Event::Eof) => return bad_list("the XML is cut short"),
                Ok(_) => {}
                Err(quick_xml::Error::Io(error)) => return Err(ParseError::unreadable(&error)),
                Err(quick_xml::Error::Syntax(error)) => {
                    return bad_list(format!("bad XML: {error}"));
                }
                Err(quick_xml::Error::Encoding(_)) => {
                    return bad_list("the XML is not UTF-8 or UTF-16");
                }
                // The parser's own message could quote a hash.
                Err(_) => return bad_list("bad XML: a tag is out of place"),
            }
        }
    }

    fn place(&self) -> Place {
        Place::Line(self.line)
    }
}
