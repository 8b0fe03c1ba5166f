//! The net effect of a set of changes on one version of an index. An index file's log is a series
//! of these.

use std::io;

use super::{
    HashIndex,
    disabled::{Disabled, Fingerprint},
};
use crate::{
    BadFile,
    store::{Reader, SEPARATOR, Slot, Table, Texts, Writer, ensure},
};

pub(super) struct Delta {
    /// New entries, in the slots that follow the index's last.
    pub added: Table,
    /// The slots of entries to remove, in ascending order.
    pub dead: Vec<Slot>,
    pub disabled: Disabled,
    pub enabled: Vec<String>,
    pub next_number: u64,
}

impl Delta {
    /// No change to `index`.
    pub fn none(index: &HashIndex) -> Delta {
        let (dead, disabled, enabled) = Default::default();
        let added = Table::new(index.kind(), index.slots());
        Delta { added, dead, disabled, enabled, next_number: index.next_number }
    }

    /// All that `index` holds beyond its base segment.
    pub fn since_base(index: &HashIndex) -> Delta {
        let (added, dead) = (index.recent.table.clone(), index.dead.to_vec());
        Delta { added, dead, disabled: Disabled::clone(&index.disabled), ..Delta::none(index) }
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        self.added.write(out)?;
        out.array(&self.dead)?;
        Texts::from_iter(self.disabled.iter().map(encode_disabled)).write(out)?;
        Texts::from_iter(&self.enabled).write(out)?;
        out.value(&self.next_number)
    }

    /// Reads the change that comes next for `index`.
    pub fn read(input: &mut Reader, index: &HashIndex) -> Result<Delta, BadFile> {
        let added = Table::read(input, index.kind(), index.slots())?;
        let dead = input.array::<Slot>()?.to_vec();
        let live = |&slot: &Slot| slot.index() < added.end() && !index.is_dead(slot);
        ensure(dead.is_sorted_by(|a, b| a < b) && dead.iter().all(live), "removals")?;
        let disabled = Texts::read(input)?.iter().map(decode_disabled).collect::<Result<_, _>>()?;
        let enabled = Texts::read(input)?.iter().map(decode_id).collect::<Result<_, _>>()?;
        let next_number = input.value()?;
        ensure(next_number < u64::MAX / 2, "numbering")?;
        Ok(Delta { added, dead, disabled, enabled, next_number })
    }
}

fn encode_disabled((id, last): (&String, &Option<Fingerprint>)) -> Vec<u8> {
    let last = last.iter().flat_map(|last| [SEPARATOR].into_iter().chain(last.to_le_bytes()));
    id.bytes().chain(last).collect()
}

fn decode_disabled(text: &[u8]) -> Result<(String, Option<Fingerprint>), BadFile> {
    match text.split_last_chunk() {
        Some(([id @ .., SEPARATOR], &last)) => {
            Ok((decode_id(id)?, Some(Fingerprint::from_le_bytes(last))))
        }
        _ => Ok((decode_id(text)?, None)),
    }
}

fn decode_id(text: &[u8]) -> Result<String, BadFile> {
    String::from_utf8(text.into()).map_err(|_| BadFile::Malformed("disabled ids"))
}
