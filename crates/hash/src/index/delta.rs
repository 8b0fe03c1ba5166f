//! The net effect of some changes on one version of an index, which is also a record of the file's
//! log.

use std::io;

use super::HashIndex;
use crate::{
    Fault,
    store::{Reader, Table, Texts, Writer, ensure},
};

pub(super) struct Delta {
    /// New entries, in the slots that follow the index's last.
    pub added: Table,
    /// The slots of entries to remove, rising.
    pub dead: Vec<u32>,
    pub disabled: Vec<String>,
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
        Delta {
            added,
            dead,
            disabled: index.disabled.iter().cloned().collect(),
            ..Delta::none(index)
        }
    }

    pub fn write(&self, out: &mut Writer) -> io::Result<()> {
        self.added.write(out)?;
        out.array(&self.dead)?;
        Texts::from_iter(&self.disabled).write(out)?;
        Texts::from_iter(&self.enabled).write(out)?;
        out.value(&self.next_number)
    }

    /// Reads the change that comes next for `index`.
    pub fn read(input: &mut Reader, index: &HashIndex) -> Result<Delta, Fault> {
        let added = Table::read(input, index.kind(), index.slots())?;
        let dead = input.array::<u32>()?.to_vec();
        let live = |&slot: &u32| (slot as usize) < added.end() && !index.is_dead(slot);
        ensure(dead.is_sorted_by(|a, b| a < b) && dead.iter().all(live), "removals")?;
        let (disabled, enabled) =
            (Texts::read(input)?.strings().collect(), Texts::read(input)?.strings().collect());
        let next_number = input.value()?;
        ensure(next_number < u64::MAX / 2, "numbering")?;
        Ok(Delta { added, dead, disabled, enabled, next_number })
    }
}
