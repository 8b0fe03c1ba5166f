//! One module a target.

macro_rules! all {
    ($($name:ident)*) => { pub const ALL: &[crate::Target] = &[$($name::TARGET),*]; };
}

pub mod bodies;
pub mod c_calls;
pub mod expressions;
pub mod hash_lists;
pub mod hash_search;
pub mod index_file;
pub mod regexes;
pub mod rule_files;
pub mod rule_lists;
pub mod seclang;
pub mod traffic;
pub mod transforms;

all!(bodies c_calls expressions hash_lists hash_search index_file regexes rule_files rule_lists seclang traffic transforms);
