//! Lets rules look uploaded pictures up in PDQ indexes.

pub(super) mod index;
mod pixels;
mod uploads;

use tamis_http::{Type, Value};

use super::{compiler::Compiler, function::Function};
pub use index::ImageIndex;
use uploads::Unhashed;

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
        let indexes = self.image_indexes.clone();
        let names = indexes.keys().cloned().collect();
        let mut listed = Function::with_context(
            "image_listed",
            [Type::Bytes, Type::Bytes],
            Type::Bool,
            move |arguments, context| {
                let [Value::Bytes(bytes), Value::Bytes(name)] = arguments else { return None };
                let (name, index) = indexes.get_key_value(str::from_utf8(name).ok()?)?;
                let hit =
                    uploads::hash(bytes, context).ok().and_then(|pdq| index.nearest(name, &pdq));
                Some(hit.map(|hit| context.image_hits.push(hit)).is_some().into())
            },
        );
        listed.host = listed.host.ending_in_one_of("index", names);
        let status = status_function("image_status", Type::Bytes, |status| {
            status.map_or("checked", <&str>::from).into()
        });
        let unchecked = status_function("image_unchecked", Type::Bool, |status| {
            status.is_some_and(|it| it != Unhashed::NotImage).into()
        });
        self.function(listed.blocking()).function(status.blocking()).function(unchecked.blocking())
    }
}

/// A function whose result follows from why an upload has no hash, if it has none.
fn status_function(name: &str, result: Type, answer: fn(Option<Unhashed>) -> Value) -> Function {
    Function::with_context(name, [Type::Bytes], result, move |arguments, context| {
        let [Value::Bytes(bytes)] = arguments else { return None };
        Some(answer(uploads::hash(bytes, context).err()))
    })
}
