#![no_main]
tamis_fuzz::fuzz!(seclang);
