#![no_main]
tamis_fuzz::fuzz!(hash_lists);
