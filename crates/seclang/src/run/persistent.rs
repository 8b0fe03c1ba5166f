//! The collections that last across requests. Each is one record of the host's store.

use std::{borrow::Cow, time::Duration};

use tamis_http::Store;

use crate::model::{Change, Variable};

/// The key that each collection was opened with. It is empty until then.
#[derive(Debug, Default)]
pub(super) struct Bindings([Vec<u8>; Variable::PERSISTENT.len()]);

impl Bindings {
    pub fn bind(&mut self, variable: Variable, key: &[u8]) {
        if let Some(index) = variable.persistent_index() {
            key.clone_into(&mut self.0[index]);
        }
    }

    pub fn key(&self, variable: Variable) -> &[u8] {
        variable.persistent_index().map_or(&[], |index| &self.0[index])
    }

    /// The key of its record in the store.
    pub fn record(&self, variable: Variable) -> Vec<u8> {
        [b"seclang/", variable.name().as_bytes(), b"/", self.key(variable)].concat()
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    pub store: &'a dyn Store,
    /// `SecWebAppId`
    pub application: &'a [u8],
    pub now: Duration,
    /// How long a record lasts after it was last written.
    pub timeout: Duration,
    /// The most bytes in a record, which clients can grow. The oldest members are dropped to fit.
    pub size_limit: usize,
}

#[derive(Clone, Copy)]
struct Member<'a> {
    name: &'a [u8],
    value: &'a [u8],
    /// In milliseconds since the Unix epoch.
    written: u64,
    /// In milliseconds since the Unix epoch, or 0 if `expirevar` has not set it.
    expiry: u64,
}

impl Records<'_> {
    pub(super) fn read(self, key: Vec<u8>, visit: &mut dyn FnMut(&[u8], &[u8])) {
        // `visit` gets a copy, since the store may retry and may hold a lock.
        let mut copy = Vec::new();
        self.store.update(&self.full_key(&key), self.now, &mut |record| {
            copy.clone_from(record);
            self.end_of(record)
        });
        self.members(&copy).for_each(|member| visit(member.name, member.value));
    }

    /// Returns false if something had to be cut or dropped.
    pub(super) fn change(self, key: Vec<u8>, name: &[u8], change: Change, operand: &[u8]) -> bool {
        let is_whole = self.cut(name).len() == name.len()
            && (change != Change::Set || self.cut(operand).len() == operand.len());
        let name = self.cut(name);
        is_whole
            & self.rewrite(&key, name, |old, out| {
                let mut digits = itoa::Buffer::new();
                if let Some(value) = change.apply(|| old.map(|old| old.value), operand, &mut digits)
                {
                    let (name, expiry) = old.map_or((name, 0), |old| (old.name, old.expiry));
                    Member { name, value: self.cut(value), written: self.milliseconds(), expiry }
                        .write(out);
                }
            })
    }

    pub(super) fn expire(self, key: Vec<u8>, name: &[u8], seconds: u64) {
        let expiry = self.milliseconds().saturating_add(seconds.saturating_mul(1000)).max(1);
        self.rewrite(&key, self.cut(name), |old, out| {
            old.iter().for_each(|&old| Member { expiry, ..old }.write(out))
        });
    }

    fn full_key<'k>(self, key: &'k [u8]) -> Cow<'k, [u8]> {
        match self.application {
            [] => key.into(),
            application => [application, b"\0", key].concat().into(),
        }
    }

    /// Truncates a name or a value, so that no single one can push all the others out.
    fn cut(self, text: &[u8]) -> &[u8] {
        &text[..text.len().min(self.size_limit / 4)]
    }

    /// Replaces the member called `name` with what `write` appends, in one atomic step. Returns
    /// whether all the members fit.
    fn rewrite(
        self,
        key: &[u8],
        name: &[u8],
        write: impl Fn(Option<Member<'_>>, &mut Vec<u8>),
    ) -> bool {
        let mut fits = true;
        self.store.update(&self.full_key(key), self.now, &mut |record| {
            let is_it = |member: &Member<'_>| member.name.eq_ignore_ascii_case(name);
            let mut new = Vec::with_capacity(record.len());
            self.members(record).filter(|it| !is_it(it)).for_each(|member| member.write(&mut new));
            write(self.members(record).find(is_it), &mut new);
            let mut kept = new.as_slice();
            fits = kept.len() <= self.size_limit;
            while kept.len() > self.size_limit && Member::read(&mut kept).is_some() {}
            *record = kept.to_vec();
            self.end_of(record)
        });
        fits
    }

    /// The members that have not expired.
    fn members(self, mut record: &[u8]) -> impl Iterator<Item = Member<'_>> {
        let now = self.milliseconds();
        std::iter::from_fn(move || Member::read(&mut record))
            .filter(move |it| it.expiry == 0 || it.expiry > now)
    }

    /// When the record expires. A long `expirevar` outlasts the timeout.
    fn end_of(self, record: &[u8]) -> Duration {
        let ends = self.members(record).map(|member| {
            (Duration::from_millis(member.written) + self.timeout)
                .max(Duration::from_millis(member.expiry))
        });
        ends.max().unwrap_or_default()
    }

    fn milliseconds(self) -> u64 {
        u64::try_from(self.now.as_millis()).unwrap_or(u64::MAX)
    }
}

impl<'a> Member<'a> {
    fn write(self, out: &mut Vec<u8>) {
        let Self { name, value, .. } = self;
        let numbers = [self.written, self.expiry, name.len() as u64, value.len() as u64];
        out.extend(numbers.into_iter().flat_map(u64::to_le_bytes));
        out.extend_from_slice(name);
        out.extend_from_slice(value);
    }

    fn read(record: &mut &'a [u8]) -> Option<Self> {
        let mut number = || Some(u64::from_le_bytes(record.split_off(..8)?.try_into().ok()?));
        let (written, expiry, name, value) = (number()?, number()?, number()?, number()?);
        let mut text = |length: u64| record.split_off(..usize::try_from(length).ok()?);
        Some(Self { name: text(name)?, value: text(value)?, written, expiry })
    }
}
