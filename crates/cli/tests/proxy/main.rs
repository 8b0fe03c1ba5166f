//! `tamis proxy` on loopback, between curl and an upstream of the tests' own.

#![cfg(feature = "proxy")]

mod bad_input;
mod fields;
mod forwarding;
mod limits;
mod log;
mod nginx;
mod operation;
mod support;
mod upstream;
mod verdicts;
