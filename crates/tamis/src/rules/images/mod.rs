//! Lets rules look uploaded pictures up in PDQ indexes.

mod index;
mod uploads;

use std::collections::BTreeMap;

use crate::{Compiler, Function, Type, Value, hash::pdq::ImageDecoder};
pub use index::ImageIndex;
pub(super) use uploads::Uploads;
use uploads::{Limits, Status};

#[derive(Clone, Default)]
pub(super) struct Images {
    indexes: BTreeMap<String, ImageIndex>,
    limits: Limits,
}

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
        self.images.indexes.insert(name.into(), index.clone());
        self.offer_image_functions()
    }

    /// The most pixels in a picture, and the most pictures in a request, that are checked. The
    /// defaults are 120 million and 32.
    pub fn image_limits(&mut self, pixels: u64, pictures: usize) -> &mut Self {
        self.images.limits = Limits { decoder: ImageDecoder::new().max_pixels(pixels), pictures };
        if self.images.indexes.is_empty() { self } else { self.offer_image_functions() }
    }

    fn offer_image_functions(&mut self) -> &mut Self {
        let Images { indexes, limits } = self.images.clone();
        let names = indexes.keys().cloned().collect();
        let of_status = |name, result, answer: fn(Status) -> Value| {
            let limits = limits.clone();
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
