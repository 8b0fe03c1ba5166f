#![no_main]
tamis_fuzz::fuzz!(rule_lists);
