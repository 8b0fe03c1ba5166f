//! Lets rules look uploaded pictures up in PDQ indexes.

mod index;
mod uploads;

use crate::{Compiler, Function, Type, Value};
pub use index::ImageIndex;
use uploads::Status;
pub(super) use uploads::Uploads;

impl Compiler {
    /// Offers an index to rules, and with it three functions of an upload's bytes:
    ///
    /// - `image_listed(bytes, "name")`: whether it is a picture near an entry of that index. The
    ///   entry is in [`Verdict::image_hits`](crate::Verdict::image_hits).
    /// - `image_status(bytes)`: `"checked"`, `"not_image"`, `"low_quality"`, `"undecodable"` or
    ///   `"too_many"`.
    /// - `image_unchecked(bytes)`: whether it is one of the last three, which are also notices.
    ///
    /// An upload is decoded once, however many rules ask about it.
    pub fn image_index(&mut self, name: &str, index: &ImageIndex) -> &mut Self {
        self.image_indexes.insert(name.into(), index.clone());
        self.offer_image_functions()
    }

    /// They hold the indexes and the limits as they now are.
    pub(super) fn offer_image_functions(&mut self) -> &mut Self {
        let (indexes, limits) = (self.image_indexes.clone(), *self.environment.limits());
        if indexes.is_empty() {
            return self;
        }
        let names = indexes.keys().cloned().collect();
        let of_status = |name, result, answer: fn(Status) -> Value| {
            Function::new(name, [Type::Bytes], result, move |arguments| {
                let [Value::Bytes(bytes)] = arguments else { return None };
                Some(answer(Uploads::with_current(|uploads| uploads.status(bytes, &limits))))
            })
        };
        let status = of_status("image_status", Type::Bytes, |it| it.name().into());
        let unchecked = of_status("image_unchecked", Type::Bool, |it| it.is_unchecked().into());
        let mut listed = Function::new(
            "image_listed",
            [Type::Bytes, Type::Bytes],
            Type::Bool,
            move |arguments| {
                let [Value::Bytes(bytes), Value::Bytes(name)] = arguments else { return None };
                let (name, index) = indexes.get_key_value(str::from_utf8(name).ok()?)?;
                Some(Uploads::with_current(|it| it.is_listed(bytes, &limits, name, index)).into())
            },
        );
        listed.host = listed.host.ending_in_one_of("index", names);
        self.function(listed.blocking()).function(status.blocking()).function(unchecked.blocking())
    }
}
