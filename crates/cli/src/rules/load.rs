//! The arguments that name rules and say how to compile them.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use tamis::{Compiler, Interface, Limit, List, Policy, RuleFile, RuleSet, Scheme};
use tamis_diagnostic::{LARGEST_FILE, read_whole};

use super::policy::PolicyArguments;
use crate::{
    input::Input,
    terminal::{Plain, counted, note},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Rules")]
pub struct RuleArguments {
    /// A rule file, in place of RULES; repeatable, and the files run in that order
    #[arg(long = "rules", value_name = "FILE")]
    rule_files: Vec<PathBuf>,

    /// One expression, as a rule with the action `log`
    #[arg(short, long, value_name = "EXPR", allow_hyphen_values = true)]
    expression: Option<String>,

    #[command(flatten)]
    options: CompileArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Rules")]
pub struct CompileArguments {
    /// Named lists, as JSON: {"name": [values]}; repeatable
    #[arg(long, value_name = "FILE")]
    lists: Vec<PathBuf>,

    /// The list $NAME, from text with one value a line, CSV or JSON; repeatable
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    list: Vec<(String, PathBuf)>,

    /// Your own fields in place of the HTTP ones, as JSON: {"fields": {"name": "Bytes"}}
    #[arg(long, value_name = "FILE")]
    scheme: Option<PathBuf>,

    /// Your own fields beside the HTTP ones, in the same form; repeatable
    #[arg(long, value_name = "FILE")]
    fields: Vec<PathBuf>,

    /// Give a field this value for every request; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    field: Vec<(String, String)>,

    /// A list of the addresses for which cf.client.bot is true
    #[arg(long, value_name = "FILE")]
    verified_bots: Option<PathBuf>,

    /// A MaxMind-format database of countries, cities or networks; repeatable
    #[arg(long, value_name = "FILE")]
    geoip: Vec<PathBuf>,

    /// Normalise the URI fields, and judge a request in every way that servers read its path
    #[arg(long, value_name = "on|off", default_value = "on", default_missing_value = "on")]
    #[arg(num_args = 0..=1, require_equals = true, action = clap::ArgAction::Set, hide_possible_values = true)]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    normalize_urls: bool,

    /// How much of a body Wireshark-syntax rules inspect [default: 1 MiB]
    #[arg(long, value_name = "BYTES", value_parser = crate::numbers::size::<usize>)]
    body_limit: Option<usize>,

    /// Raise or lower a limit; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = named_limit, long_help = limits_help())]
    limit: Vec<(Limit, u64)>,

    /// Make `ne` false of a missing value, as it is in Wireshark
    #[arg(long)]
    missing_is_false: bool,

    /// Let SecLang patterns that need backtracking load, with this budget for each value
    #[arg(long, value_name = "STEPS")]
    backtracking_steps: Option<u64>,

    #[cfg(feature = "hash")]
    #[command(flatten)]
    images: super::images::ImageArguments,

    #[command(flatten)]
    policy: PolicyArguments,
}

/// Rules that have been read, and what will compile them.
pub struct Sources {
    pub compiler: Compiler,
    pub files: Vec<RuleFile>,
    pub policy: Policy,
}

impl RuleArguments {
    pub fn are_given(&self) -> bool {
        !self.rule_files.is_empty() || self.expression.is_some()
    }

    pub fn policy(&self) -> Policy {
        self.options.policy.policy()
    }

    /// Those of --rules.
    #[cfg(feature = "proxy")]
    pub fn files(&self) -> &[PathBuf] {
        &self.rule_files
    }

    /// Every file that the options name.
    #[cfg(feature = "proxy")]
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let CompileArguments { lists, list, scheme, fields, geoip, verified_bots, .. } =
            &self.options;
        let named = list.iter();
        #[cfg(feature = "hash")]
        let named = named.chain(&self.options.images.image_index);
        let unnamed = [&self.rule_files, lists, fields, geoip].into_iter().flatten().chain(scheme);
        unnamed.chain(verified_bots).chain(named.map(|(_, path)| path))
    }

    #[cfg(feature = "proxy")]
    pub fn has_image_index(&self) -> bool {
        #[cfg(feature = "hash")]
        return !self.options.images.image_index.is_empty();
        #[cfg(not(feature = "hash"))]
        false
    }

    /// For `COMMAND RULES OTHERS...`: takes RULES off `files`, unless an option gave the rules.
    pub fn take_sources(&self, files: &mut Vec<PathBuf>) -> anyhow::Result<Sources> {
        if self.are_given() {
            return self.sources(&[]);
        }
        ensure!(!files.is_empty(), "no rules: give a rule file, --rules FILE or -e EXPR");
        let path = files.remove(0);
        let shares_input = path == Path::new("-") && files.iter().all(|file| *file == path);
        ensure!(!shares_input, "with the rules on standard input, the requests must be in a file");
        self.sources(&[path])
    }

    /// For `COMMAND RULES...`: those of --rules, then `files`, then -e; else standard input.
    pub fn sources(&self, files: &[PathBuf]) -> anyhow::Result<Sources> {
        self.sources_on(Compiler::new(), files)
    }

    /// A `base` for [`Self::sources_on`], with a store of the size that was asked for.
    #[cfg(feature = "proxy")]
    pub fn base(&self) -> Compiler {
        let mut compiler = Compiler::new();
        self.options.set_limits(&mut compiler);
        compiler
    }

    /// The same, with the store and the regexes of `base`.
    pub fn sources_on(&self, base: Compiler, files: &[PathBuf]) -> anyhow::Result<Sources> {
        let mut paths = [&self.rule_files, files].concat();
        if paths.is_empty() && self.expression.is_none() {
            paths.push("-".into());
        }
        let (files, compiler) = (read_all(&paths)?, self.options.configure(base)?);
        let mut sources = Sources { files, compiler, policy: self.policy() };
        sources.files.extend(self.expression.as_deref().map(RuleFile::expression));
        Ok(sources)
    }
}

fn named_file(argument: &str) -> Result<(String, PathBuf), &'static str> {
    let (name, path) = argument.split_once('=').ok_or("expected NAME=FILE")?;
    let name = name.strip_prefix('$').unwrap_or(name);
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_.".contains(c);
    match !name.is_empty() && name.chars().all(is_allowed) && name.trim_matches('.') == name {
        true => Ok((name.into(), path.into())),
        false => {
            Err("the name of a list is made of lower-case letters, digits, `_` and inner dots")
        }
    }
}

fn assignment(argument: &str) -> Result<(String, String), &'static str> {
    let (name, value) = argument.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn named_limit(argument: &str) -> anyhow::Result<(Limit, u64)> {
    let (name, value) = argument.split_once('=').context("expected NAME=VALUE")?;
    let limit = name.parse()?;
    let value = crate::numbers::size(value).ok();
    Ok((limit, value.context("expected a whole number after `=`, or a size such as 20m")?))
}

fn limits_help() -> String {
    let defaults = Limit::ALL.iter().map(|it| format!("\n  {it}={}", it.default_value()));
    "Raise or lower a limit; repeatable. Sizes are in bytes. The defaults are:".to_owned()
        + &defaults.collect::<String>()
}

impl CompileArguments {
    fn set_limits(&self, compiler: &mut Compiler) {
        // Only the last of a name, since each change of its size empties the store.
        for (limit, value) in BTreeMap::from_iter(self.limit.iter().copied()) {
            compiler.limit(limit, value);
        }
    }

    fn configure(&self, mut compiler: Compiler) -> anyhow::Result<Compiler> {
        compiler.interface(Interface::CommandLine);
        compiler.normalize_urls(self.normalize_urls).missing_is_false(self.missing_is_false);
        self.set_limits(&mut compiler);
        if let Some(bytes) = self.body_limit {
            compiler.body_limit(bytes);
        }
        if let Some(steps) = self.backtracking_steps {
            compiler.backtracking_steps(steps);
        }
        if let Some(path) = &self.scheme {
            compiler.scheme(Scheme::empty()).load_fields(path)?;
        }
        for path in &self.fields {
            compiler.load_fields(path)?;
        }
        if let Some(path) = &self.verified_bots {
            let named = || format!("--verified-bots {}", path.display());
            compiler.verified_bots(&List::load(path)?).with_context(named)?;
        }
        for (name, value) in &self.field {
            compiler.field(name, value).with_context(|| format!("--field {name}={value}"))?;
        }
        for path in &self.geoip {
            compiler.load_geoip(path)?;
        }
        let mut lists: Vec<(String, List)> = Vec::new();
        for path in &self.lists {
            lists.extend(List::load_named(path)?);
        }
        for (name, path) in &self.list {
            lists.push((name.clone(), List::load(path)?));
        }
        let mut names = HashSet::new();
        for (name, list) in &lists {
            ensure!(names.insert(name), "the list ${name} is given twice");
            if list.is_empty() {
                note(Plain(&format!("warning: the list ${name} is empty, so nothing is in it")));
            }
            compiler.list(name, list);
        }
        #[cfg(feature = "hash")]
        self.images.offer(&mut compiler)?;
        Ok(compiler)
    }
}

impl Sources {
    pub fn files(paths: &[PathBuf], options: &CompileArguments) -> anyhow::Result<Self> {
        let (files, compiler) = (read_all(paths)?, options.configure(Compiler::new())?);
        Ok(Self { files, compiler, policy: options.policy.policy() })
    }

    /// Compiles them, and mentions the first few warnings; `check` shows them all in full.
    pub fn compile(&self) -> anyhow::Result<RuleSet> {
        const MOST_WARNINGS: usize = 3;
        let rules = self.compiler.compile(&self.files)?.with_policy(self.policy.clone());
        for warning in rules.warnings().iter().take(MOST_WARNINGS) {
            let (file, line, message) = (warning.file(), warning.line(), warning.message());
            let help = warning.help().map(|help| format!("; {help}")).unwrap_or_default();
            note(Plain(&format!("warning: {file}:{line}: {message}{help}")));
        }
        if let Some(more @ 1..) = rules.warnings().len().checked_sub(MOST_WARNINGS) {
            let more = counted(more, "more warning", "more warnings");
            note(format_args!("note: `tamis check` shows {more}"));
        }
        Ok(rules)
    }
}

fn read_all(paths: &[PathBuf]) -> anyhow::Result<Vec<RuleFile>> {
    let rule_file = |path: &PathBuf| match path == Path::new("-") {
        true => read(path).map(|(name, bytes)| RuleFile::new(name, bytes)),
        false => Ok(RuleFile::read(path)?),
    };
    paths.iter().map(rule_file).collect()
}

/// The name and the whole content of a file, or of standard input.
pub fn read(path: &Path) -> anyhow::Result<(String, Vec<u8>)> {
    let Input { name, reader, size } = Input::open(path)?;
    let bytes = read_whole(reader, size.unwrap_or(0), LARGEST_FILE);
    let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
    Ok((name, bytes))
}
