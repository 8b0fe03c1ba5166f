//! The bodies of the fuzz targets, in a library so that stable Rust can replay their inputs.

mod checks;
pub mod hashes;
mod material;
mod scratch;
pub mod targets;
mod twins;

use std::{fs, io, path::Path};

/// One thing to fuzz.
pub struct Target {
    pub name: &'static str,
    /// Panics if the input shows a fault.
    pub run: fn(&[u8]),
    /// Inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Tokens for the dictionary, between blanks.
    pub words: fn() -> String,
}

impl Target {
    /// Writes the seeds to `corpus/NAME/`, where `cargo fuzz` looks, and the dictionary beside that.
    pub fn sow(&self) -> io::Result<()> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(self.name);
        fs::create_dir_all(&folder)?;
        for (number, seed) in (self.seeds)().iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed)?;
        }
        let entry = |word: &str| {
            let escapes: String = word.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
            format!("\"{escapes}\"\n")
        };
        let words = (self.words)() + " \u{feff}";
        let words = words.split_whitespace().filter(|word| word.len() <= 64);
        fs::write(folder.with_extension("dict"), words.map(entry).collect::<String>())
    }
}

/// Makes the binary of the target in `targets::$name`.
#[macro_export]
macro_rules! fuzz {
    ($name:ident) => {
        libfuzzer_sys::fuzz_target!(
            init: $crate::targets::$name::TARGET.sow().expect("cannot write the seeds"),
            |input: &[u8]| ($crate::targets::$name::TARGET.run)(input)
        );
    };
}

/// SecLang's generator looks for this at the root of its crate.
const FORM: &str = "application/x-www-form-urlencoded";
