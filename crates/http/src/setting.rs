//! How each way into tamis spells a setting, so that a message can tell its reader what to change.

/// The way that an operator configures tamis. Messages name settings as it spells them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interface {
    /// Methods, such as `Compiler::body_limit`.
    #[default]
    Rust,
    /// Flags, such as `--body-limit`.
    CommandLine,
    /// Functions, such as `tamis_compiler_set_body_limit`.
    C,
    /// Keyword arguments, such as `body_limit`.
    Python,
    /// Directives, such as `tamis_body_limit`.
    Nginx,
}

/// A setting that some message tells its reader to change.
#[derive(Clone, Copy, Debug)]
pub enum Setting {
    /// The limit of this name.
    Limit(&'static str),
    BodyLimit,
    BufferLimit,
    BacktrackingSteps,
    Fields,
    Geoip,
    ImageIndex,
    MaxRecordBytes,
}

impl Interface {
    /// The setting as the operator would write it, in backticks.
    pub fn spell(self, setting: Setting) -> String {
        // Rust's method, which also gives the flag, the keyword and the directive; and C's function.
        let (owner, method, function) = match setting {
            Setting::Limit(name) => return self.spell_limit(name),
            Setting::BodyLimit => ("Compiler", "body_limit", "compiler_set_body_limit"),
            Setting::BufferLimit => ("Policy", "buffer_limit", "policy_set_buffer_limit"),
            Setting::BacktrackingSteps => {
                ("Compiler", "backtracking_steps", "compiler_set_backtracking_steps")
            }
            Setting::Fields => ("Compiler", "load_fields", "compiler_load_fields"),
            Setting::Geoip => ("Compiler", "load_geoip", "compiler_load_geoip"),
            Setting::ImageIndex => ("Compiler", "image_index", "compiler_load_image_index"),
            // Only Rust, the command and Python read traffic files.
            Setting::MaxRecordBytes => ("Reader", "max_record_bytes", ""),
        };
        let name = method.trim_start_matches("load_");
        match self {
            Self::Rust => format!("`{owner}::{method}`"),
            Self::CommandLine => format!("`--{}`", name.replace('_', "-")),
            Self::C => format!("`tamis_{function}`"),
            Self::Python => format!("`{name}=`"),
            Self::Nginx => format!("`tamis_{name}`"),
        }
    }

    fn spell_limit(self, name: &str) -> String {
        match self {
            Self::Rust => "`Compiler::limit`".into(),
            Self::CommandLine => format!("`--limit {name}=N`"),
            Self::C => "`tamis_compiler_set_limit`".into(),
            Self::Python => format!("`Options(limits={{'{name}': N}})`"),
            Self::Nginx => format!("`tamis_limit {name} N`"),
        }
    }
}
