#![no_main]
tamis_fuzz::fuzz!(traffic);
