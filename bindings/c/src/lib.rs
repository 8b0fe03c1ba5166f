//! The C API of tamis. `include/tamis.h` is generated from this crate, and states the conventions.
//!
//! Handles and outputs arrive as optional references and boxes, which have the ABI of pointers, so
//! null is an ordinary case. The raw pointers that remain are all read in [`pointers`].

#![allow(unsafe_code, reason = "every export is `no_mangle`")]

mod changes;
mod compiler;
mod field;
mod image;
mod index;
mod inspection;
mod list;
mod message;
mod pointers;
mod policy;
mod rules;
mod status;
mod store;
mod threads;
mod transaction;
mod uploads;
mod verdict;

pub use index::{TAMIS_L2_SIZE, TAMIS_L2_THRESHOLD, TAMIS_PDQ_THRESHOLD};
pub use inspection::{
    TAMIS_ABORT_BROKEN, TAMIS_ABORT_INTERNAL, TAMIS_ABORT_OVERLOADED, TAMIS_ABORT_TIMEOUT,
};
