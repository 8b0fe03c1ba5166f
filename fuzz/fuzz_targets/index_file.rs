#![no_main]
tamis_fuzz::fuzz!(index_file);
