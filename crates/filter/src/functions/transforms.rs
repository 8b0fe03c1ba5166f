//! SecLang's transformations and detectors as functions, along with `lower` and `upper`.

use std::cell::RefCell;

use tamis_http::Type::{Bool, Bytes};
use tamis_scan::{Detector, Matcher, Transform};

use super::{Bound, BuiltIn, Call};
use crate::{expr::ValueRef, term::Operation};

pub(super) fn all() -> impl Iterator<Item = BuiltIn> {
    let transforms = Transform::ALL.iter().filter_map(|&transform| {
        Some(BuiltIn::new(&format!("{}(text)", name(transform)?), move |call| {
            bind(call, transform)
        }))
    });
    let detectors = [("detect_sqli(text)", Detector::Sqli), ("detect_xss(text)", Detector::Xss)];
    transforms.chain(detectors.map(|(signature, detector)| {
        BuiltIn::new(signature, move |call| {
            call.takes(&[Bytes], 0)?;
            call.performs(Operation::Match(Matcher::Detect(detector)), Bool)
        })
    }))
}

/// Returns the SecLang name in snake case, or `None` if another function covers the transformation.
fn name(transform: Transform) -> Option<String> {
    use Transform::*;
    let name = match transform {
        Lowercase => "lower",
        Uppercase => "upper",
        Utf8ToUnicode => "utf8ToUnicode",
        Length | UrlDecode | UrlDecodeRepeatedly | UrlDecodeUtf8 | UrlDecodeUtf8Repeatedly => {
            return None;
        }
        other => other.name(),
    };
    let word_starts =
        |c: char| c.is_ascii_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]);
    Some(name.chars().flat_map(word_starts).collect::<String>().replace("7bit", "_7bit"))
}

fn bind(call: Call<'_>, transform: Transform) -> Bound {
    use Transform::{Base64Encode, HexEncode, UrlEncode, Utf8ToUnicode};
    call.takes(&[Bytes], 0)?;
    if !matches!(transform, Base64Encode | HexEncode | UrlEncode | Utf8ToUnicode) {
        return call.performs(Operation::Transform(transform), Bytes);
    }
    // These lengthen their text, so they are held to the limit on results.
    thread_local!(static OUT: RefCell<Vec<u8>> = RefCell::default());
    call.returns(Bytes, move |arguments, arena| {
        OUT.with_borrow_mut(|out| match transform.apply(arguments[0]?.bytes()?, out) {
            true => arena.allows(out.len()).then(|| ValueRef::Bytes(arena.alloc_slice_copy(out))),
            false => arguments[0],
        })
    })
}
