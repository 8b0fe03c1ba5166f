#![no_main]
tamis_fuzz::fuzz!(c_calls);
