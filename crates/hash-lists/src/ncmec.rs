//! NCMEC hash-sharing pages. No entity is resolved but XML's own, and no link is followed.

use quick_xml::{
    Reader,
    escape::resolve_xml_entity,
    events::{BytesStart, Event},
};

use crate::{
    Item, Parser,
    error::{Fault, Place, fatal, invalid},
    fields::{Fields, Role},
    limits::{MAX_DEPTH, too_deep},
    spelling::HashReader,
    text::Text,
};
use tamis_hash::{Kind};

pub(crate) struct Ncmec<'a> {
    xml: Reader<Text<'a>>,
    event: Vec<u8>,
    /// The names of the open elements, from the root, in lower case.
    path: Vec<String>,
    /// The text since the last tag.
    text: String,
    record: Record,
    line: u64,
}

/// An `image` or `deletedImage`, as far as it has been read.
#[derive(Default)]
struct Record {
    line: u64,
    member: String,
    id: String,
    fields: Fields,
    has_custom_entity: bool,
}

impl<'a> Ncmec<'a> {
    pub fn new(text: Text<'a>) -> Self {
        let mut xml = Reader::from_reader(text.of_markup());
        xml.config_mut().expand_empty_elements = true;
        let record = Record::default();
        Self { xml, event: Vec::new(), path: Vec::new(), text: String::new(), record, line: 1 }
    }
}

fn member_id(element: &BytesStart) -> Option<String> {
    let id =
        element.attributes().flatten().find(|it| it.key.into_inner().eq_ignore_ascii_case("id"));
    Some(id?.value.trim().into())
}

impl Record {
    fn into_item(mut self, deleted: bool, reader: &mut HashReader) -> Result<Item, Fault> {
        if self.has_custom_entity {
            return invalid("the entry uses an entity that XML does not predefine");
        }
        if self.member.is_empty() || self.id.is_empty() {
            return invalid("the entry lacks its id or its member's id");
        }
        // Each member numbers its own entries.
        let id = format!("{}:{}", self.member, self.id);
        self.fields.set(Role::Id, "", &id);
        self.fields.set(Role::Deleted, "", if deleted { "true" } else { "" });
        match self.fields.into_item(reader)? {
            Item::Nothing | Item::Blank(_) => Ok(Item::Emptied(id)),
            item => Ok(item),
        }
    }
}

impl Parser for Ncmec<'_> {
    fn next(&mut self, reader: &mut HashReader) -> Result<Option<Item>, Fault> {
        self.xml.get_mut().start_record();
        loop {
            self.event.clear();
            let event = self.xml.read_event_into(&mut self.event);
            self.line = self.xml.get_ref().lines_read() + 1;
            let record = &mut self.record;
            match event {
                Ok(Event::Start(element)) => {
                    let name = element.local_name().into_inner().to_ascii_lowercase();
                    match (self.path.len(), &*name) {
                        (0, "queryresult") => {}
                        (0, _) => return fatal("the XML's root is not NCMEC's queryResult"),
                        (2, _) => {
                            *record = Record {
                                line: self.line,
                                fields: Fields::new(reader),
                                ..Record::default()
                            }
                        }
                        (3, "member") => record.member = member_id(&element).unwrap_or_default(),
                        (MAX_DEPTH.., _) => return fatal(too_deep("XML")),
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
                            self.line = record.line;
                            return std::mem::take(record)
                                .into_item(name != "image", reader)
                                .map(Some);
                        }
                        (2, _, "video" | "deletedvideo") => return Ok(Some(Item::Nothing)),
                        (3, _, "id") => record.id = text.into(),
                        (3, _, "member" | "classification") => {
                            record.fields.set(Role::Label, &name, text)
                        }
                        (4, Some("fingerprints"), "pdna" | "pdq") => {
                            let kind = if name == "pdq" { Kind::Pdq } else { Kind::L2 };
                            let joined: String = text.split_whitespace().collect();
                            record.fields.set(Role::Hash(Some(kind)), "", &joined);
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
                        _ => record.has_custom_entity = true,
                    }
                }
                Ok(Event::Eof) if self.path.is_empty() => return Ok(None),
                Ok(Event::Eof) => return fatal("the XML is cut short"),
                Ok(_) => {}
                Err(quick_xml::Error::Io(error)) => return fatal(format!("cannot read: {error}")),
                Err(quick_xml::Error::Syntax(error)) => return fatal(format!("bad XML: {error}")),
                Err(quick_xml::Error::Encoding(_)) => {
                    return fatal("the XML is not UTF-8 or UTF-16");
                }
                // The parser's own words could quote a hash.
                Err(_) => return fatal("bad XML: a tag is out of place"),
            }
        }
    }

    fn place(&self) -> Place {
        Place::Line(self.line)
    }
}
