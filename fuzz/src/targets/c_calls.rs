//! Sequences of calls to the C API, which `c_calls.c` makes from the input.

#![allow(unsafe_code, reason = "it calls C")]

use std::ffi::{CString, c_char};

use tamis_fuzz_c_api as _;

use crate::{Target, material, scratch};

pub const TARGET: Target = Target { name: "c_calls", run, seeds, words };

unsafe extern "C" {
    fn make_calls(input: *const u8, len: usize, index: *const c_char, list: *const c_char);
}

fn run(input: &[u8]) {
    // Paths in these rules would be relative to the working directory.
    if scratch::names_files(input) {
        return;
    }
    _ = std::fs::remove_file(scratch::path("saved"));
    let path = |name| CString::new(scratch::path(name).into_os_string().into_encoded_bytes());
    let [index, list] = ["saved", "words"].map(|name| path(name).unwrap());
    // SAFETY: it reads `len` bytes and two strings, and keeps none of them.
    unsafe { make_calls(input.as_ptr(), input.len(), index.as_ptr(), list.as_ptr()) };
}

fn seeds() -> Vec<Vec<u8>> {
    material::noise(60, 400)
}

fn words() -> String {
    "Array<Bytes> Map<Int> Bool Ip http.host $names contains SecAction id:9 gzip Content-Type"
        .into()
}
