//! What the names of columns and members mean, and how a record's fields become a `Record`.

use tamis_hash::{Change, Entry, Hash, Kind};

use crate::{
    ListError,
    error::{Result, invalid},
    record::Record,
    spelling::{HashReader, Spelling, contains_this_hash, holds_hash, to_byte},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A perceptual hash, of the kind that the name gives, if any.
    Hash(Option<Kind>),
    /// A cryptographic digest. It is dropped, since it is as secret as the hash.
    Digest,
    /// Says what the record's hash is.
    HashType,
    Id,
    /// Serves as the id when there is none.
    Name,
    Quality,
    /// True when the record is withdrawn.
    Deleted,
    /// StopNCII's state of a record.
    Status,
    /// Each value becomes a label as it stands.
    Tags,
    /// Becomes the label `name=value`.
    Label,
}

impl Role {
    pub fn of(name: &str) -> Self {
        let name = normalize(name);
        match &*name {
            "hash" | "hashes" | "hashvalue" | "hashhex" | "imagehash" | "perceptualhash"
            | "fingerprint" | "indicator" | "signal" | "signalstr" => Self::Hash(None),
            "signaltype" | "hashtype" | "hashname" | "algorithm" => Self::HashType,
            "id" | "imageid" | "mediaid" | "entryid" | "hashid" | "photoid" | "uuid" | "key"
            | "ref" | "reference" | "identifier" | "recordid" | "contentid" => Self::Id,
            "name" | "file" | "filename" | "path" | "filepath" | "imagename" => Self::Name,
            "quality" | "pdqquality" => Self::Quality,
            "shoulddelete" => Self::Deleted,
            "hashstatus" => Self::Status,
            "label" | "labels" | "tag" | "tags" => Self::Tags,
            _ if is_digest(&name) => Self::Digest,
            _ => kind_named(&name).map_or(Self::Label, |kind| Self::Hash(Some(kind))),
        }
    }
}

/// The letters and digits of a name, in lower case.
pub(crate) fn normalize(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The kind that a name such as `PhotoDNA`, `HASH_PDQ` or `ImagePDQ` stands for.
pub(crate) fn kind_named(name: &str) -> Option<Kind> {
    let name = normalize(name);
    [("pdq", Kind::Pdq), ("photodna", Kind::L2), ("pdna", Kind::L2), ("l2144", Kind::L2)]
        .into_iter()
        .find_map(|(word, kind)| {
            let (before, after) = name.split_once(word)?;
            let plain = ["", "hash", "image", "photo"].contains(&before)
                && ["", "hash", "hashes", "hex", "base64", "b64", "value"].contains(&after);
            plain.then_some(kind)
        })
}

pub(crate) fn is_digest(name: &str) -> bool {
    let name = normalize(name);
    ["md5", "sha1", "sha2", "sha3", "sha512", "blake"].iter().any(|digest| name.contains(digest))
}

/// The fields of one record, gathered in any order.
#[derive(Default)]
pub(crate) struct Fields {
    id: Option<String>,
    id_name: String,
    name: Option<String>,
    labels: Vec<String>,
    /// The text of each field that is meant to hold a hash, and the kind that its name gives.
    hashes: Vec<(Option<Kind>, String)>,
    /// Whether some field was meant for a hash or a digest, even if empty.
    pub has_hash_field: bool,
    hash_type: Option<String>,
    quality: Option<u8>,
    deleted: bool,
    status: Option<String>,
    /// The bytes of names and values so far. Past the limit, no more are kept.
    bytes: usize,
    limit: usize,
}

impl Fields {
    pub fn new(reader: &HashReader) -> Self {
        Self { limit: reader.max_record_bytes, ..Self::default() }
    }

    pub fn has_id(&self) -> bool {
        self.id.is_some()
    }

    fn has_room_for(&mut self, bytes: usize) -> bool {
        self.bytes = self.bytes.saturating_add(bytes);
        self.bytes <= self.limit
    }

    pub fn set(&mut self, role: Role, name: &str, value: &str) {
        let value = value.trim();
        self.has_hash_field |= matches!(role, Role::Hash(_) | Role::Digest | Role::HashType);
        match role {
            Role::Digest => {}
            _ if value.is_empty() || !self.has_room_for(name.len() + value.len()) => {}
            Role::Hash(kind) => self.hashes.push((kind, value.into())),
            Role::HashType => self.hash_type = Some(value.into()),
            Role::Id if self.id.is_none() || name.trim().eq_ignore_ascii_case("id") => {
                // A field called `id` wins over an earlier `ref` or `key`, which becomes a label.
                let displaced = self.id.replace(value.into());
                let displaced_name = std::mem::replace(&mut self.id_name, name.into());
                displaced.inspect(|value| self.set(Role::Label, &displaced_name, value));
            }
            Role::Name if self.name.is_none() => self.name = Some(value.into()),
            Role::Quality if to_byte(value).is_some_and(|quality| quality <= 100) => {
                self.quality = to_byte(value);
            }
            Role::Deleted => self.deleted = value.eq_ignore_ascii_case("true") || value == "1",
            Role::Status => self.status = Some(value.to_ascii_lowercase()),
            _ if holds_hash(value) || holds_hash(name) => {}
            Role::Tags => self.labels.push(value.into()),
            _ if name.is_empty() => self.labels.push(value.into()),
            // A bare `type` may be "photo" as well as "pdq".
            _ if name.eq_ignore_ascii_case("type")
                && (kind_named(value).is_some() || is_digest(value)) =>
            {
                self.hash_type = Some(value.into());
            }
            _ => self.labels.push(format!("{}={value}", name.trim().to_lowercase())),
        }
    }

    /// Takes the hashes of a nested object that gives their type.
    pub fn take_hashes_of(&mut self, nested: Self) {
        self.has_hash_field = true;
        if self.has_room_for(nested.bytes)
            && let Some(kind) = nested.hash_type.as_deref().and_then(kind_named)
        {
            self.hashes.extend(nested.hashes.into_iter().map(|(_, text)| (Some(kind), text)));
        }
    }

    pub fn into_record(self, reader: &mut HashReader) -> Result<Record> {
        if self.bytes > self.limit {
            return Err(ListError::too_long("the record", self.limit));
        }
        if self.id.iter().chain(&self.name).any(|id| id.contains(char::REPLACEMENT_CHARACTER)) {
            return invalid("the id is not UTF-8; save the list as UTF-8");
        }
        if let (true, Some(id)) = (self.deleted, &self.id) {
            return Ok(Record::Change(Change::Remove(id.clone())));
        }
        let Some((hash, text)) = self.hash(reader)? else { return self.without_hash(reader.kind) };
        let withdrawn = match self.status.as_deref() {
            None | Some("active" | "received") => self.deleted,
            Some("withdrawn" | "deleted") => true,
            Some(_) => {
                return invalid("hashStatus is not Received, Active, Withdrawn or Deleted");
            }
        };
        // Ids appear in logs and hashes must not, so an id that contains the hash is dropped.
        let given = self.id.as_ref().or(self.name.as_ref());
        let id = given.filter(|id| !id.contains(text) && !contains_this_hash(id, &hash));
        let is_known_by_hash = self.status.is_some() || (given != id && self.quality.is_none());
        let quality = self.quality.filter(|_| hash.kind() == Kind::Pdq);
        let name = self.name.as_ref().filter(|name| self.id.is_some() && !holds_hash(name));
        let name = name.map(|name| format!("name={name}"));
        let entry = Entry::from(hash).with_labels(self.labels.iter().cloned().chain(name));
        Ok(match id {
            Some(id) if withdrawn => Record::Change(Change::Remove(id.clone())),
            None if withdrawn => Record::Change(Change::RemoveHash(hash)),
            Some(id) => Record::Entry(entry.with_id(id), quality),
            None if is_known_by_hash => Record::Change(Change::AddOnce(entry)),
            None => Record::Entry(entry, quality),
        })
    }

    fn without_hash(&self, kind: Option<Kind>) -> Result<Record> {
        if self.deleted {
            return invalid("a deletion has no id");
        }
        let is_wanted =
            |name| kind_named(name).is_some_and(|it| kind.is_none_or(|kind| kind == it));
        if self.has_hash_field
            && self.hashes.is_empty()
            && self.hash_type.as_deref().is_none_or(is_wanted)
        {
            let id = self.id.as_ref().or(self.name.as_ref()).filter(|id| !holds_hash(id));
            return Ok(Record::EmptyHash(id.cloned()));
        }
        Ok(Record::Other)
    }

    /// The record's one hash of the kind being read, and its text.
    fn hash(&self, reader: &mut HashReader) -> Result<Option<(Hash, &str)>> {
        let typed = self.hash_type.as_deref().map(kind_named);
        let any_named = self.hashes.iter().any(|(kind, _)| kind.is_some());
        let mut wanted = Vec::new();
        for (kind, text) in &self.hashes {
            let is_wanted = match (*kind, typed) {
                (Some(kind), _) | (None, Some(Some(kind))) => reader.wants(kind)?,
                (None, Some(None)) => false,
                // Beside a `pdq` member, a plain `hash` is taken for a cryptographic digest.
                (None, None) => !any_named,
            };
            wanted.extend(is_wanted.then_some(text));
        }
        let mut found = None;
        for text in wanted {
            // An array or a run of cells is decimal, however the list spells its other hashes.
            let hash = match text.contains(',') {
                true => reader.read_as(Spelling::Decimal, text)?,
                false => reader.read(text)?,
            };
            if found.replace((hash, &**text)).is_some_and(|(earlier, _)| earlier != hash) {
                return invalid("the record has two different hashes of one kind");
            }
        }
        Ok(found)
    }
}
