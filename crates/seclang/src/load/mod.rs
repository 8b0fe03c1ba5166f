//! Turns SecLang files into a [`Config`], collecting every fault on the way.

mod actions;
mod assemble;
mod draft;
mod edits;
mod files;
mod operators;
mod pasted;
mod rule_filter;
mod rules;
mod settings;
mod targets;

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    ops::Range,
    path::PathBuf,
    sync::Arc,
};

use rule_filter::{Ctl, RuleFilter};
use tamis_diagnostic::{Diagnostic, Source};
use tamis_http::Limits;
use tamis_scan::RegexPool;

use crate::{
    model::{Config, LinkSource, PHASES, Settings, Slots},
    syntax::{self, Fault, Line, Parsed},
};
use actions::Action;
use draft::Draft;
use edits::Edit;
pub use files::RuleFile;
use rules::Chain;

/// The host's limits on what rules may do.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The steps that a backtracking regex may take on one value. `None` forbids such regexes.
    pub backtracking_steps: Option<u64>,
    pub limits: Limits,
}

/// Reads `files` in order as one configuration, with all that they include.
///
/// Success comes with the warnings; failure with the errors and the warnings.
pub fn parse(
    files: &[RuleFile],
    options: &Options,
    pool: &RegexPool,
) -> Result<(Config, Vec<Diagnostic>), Vec<Diagnostic>> {
    let mut loader = Loader {
        context: Context {
            options,
            pool,
            slots: Slots::new(),
            removals: Vec::new(),
            reading: Vec::new(),
            phrase_files: HashMap::new(),
            warnings: Vec::new(),
            named_paths: RefCell::default(),
        },
        settings: Settings { limits: options.limits, ..Settings::default() },
        drafts: Vec::new(),
        chain: None,
        ids: HashMap::new(),
        markers: Vec::new(),
        defaults: Default::default(),
        edits: Vec::new(),
        removal_sites: Vec::new(),
        files_read: 0,
        diagnostics: Vec::new(),
    };
    files.iter().for_each(|file| loader.file(file));
    let (config, diagnostics) = loader.assemble();
    if diagnostics.iter().any(Diagnostic::is_error) {
        Err(diagnostics)
    } else {
        Ok((config, diagnostics))
    }
}

struct Loader<'a> {
    context: Context<'a>,
    settings: Settings,
    /// In file order.
    drafts: Vec<Draft>,
    chain: Option<Chain>,
    ids: HashMap<u64, Site>,
    /// The name of each marker, and the number of rules before it.
    markers: Vec<(Vec<u8>, usize)>,
    defaults: [Vec<Action>; PHASES],
    edits: Vec<(RuleFilter, Edit, Site)>,
    /// Where each of [`Context::removals`] is written.
    removal_sites: Vec<Site>,
    files_read: usize,
    diagnostics: Vec<Diagnostic>,
}

/// The state that is needed to parse targets, operators and actions.
struct Context<'a> {
    options: &'a Options,
    pool: &'a RegexPool,
    slots: Slots,
    removals: Vec<Ctl>,
    /// The file being read, after those that include it. Text from no file has an empty path.
    reading: Vec<PathBuf>,
    /// Compiled phrase lists by their files, since several rules often use the same list.
    phrase_files: HashMap<Vec<PathBuf>, tamis_scan::Matcher>,
    /// Warnings about the operator that was parsed last.
    warnings: Vec<String>,
    named_paths: RefCell<BTreeSet<PathBuf>>,
}

/// A place in a rule file.
#[derive(Clone, Debug, derive_more::Display)]
#[display("{}:{}", source.name(), source.line(span.start))]
struct Site {
    source: Arc<Source>,
    span: Range<usize>,
}

impl Site {
    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(&self.source, self.span.clone(), message)
    }

    fn warning(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::warning(&self.source, self.span.clone(), message)
    }
}

struct Directive<'a> {
    source: &'a Arc<Source>,
    line: &'a Line,
    name: &'a [u8],
    arguments: &'a [&'a [u8]],
}

impl<'a> Directive<'a> {
    fn site(&self, piece: &[u8]) -> Site {
        Site { source: self.source.clone(), span: self.line.span(piece) }
    }

    /// Locates `text` within the directive's actions, which are its last argument.
    fn site_of(&self, text: &[u8]) -> Site {
        let actions = self.arguments.last().copied().unwrap_or(self.name);
        let found = memchr::memmem::find(actions, text);
        self.site(found.map_or(actions, |at| &actions[at..at + text.len()]))
    }

    fn written(&self, targets: &[u8], operator: &[u8]) -> LinkSource {
        let [targets, operator] = [targets, operator].map(|piece| self.line.span(piece));
        LinkSource { source: self.source.clone(), targets, operator }
    }

    fn expect<const N: usize>(&self, usage: &str) -> Parsed<'a, [&'a [u8]; N]> {
        self.arguments.try_into().map_err(|_| self.usage(usage))
    }

    fn usage(&self, usage: &str) -> Fault<'a> {
        let (name, count) = (String::from_utf8_lossy(self.name), self.arguments.len());
        let plural = if count == 1 { "" } else { "s" };
        Fault::new(self.name, format!("expected `{name} {usage}`, found {count} argument{plural}"))
    }
}

impl Loader<'_> {
    fn file(&mut self, file: &RuleFile) {
        self.context.reading.push(file.path.clone());
        for line in syntax::lines(&file.bytes) {
            let words = syntax::words(&line.text);
            let (name, arguments): (&[u8], &[&[u8]]) = match words.as_deref() {
                Ok([name, arguments @ ..]) => (name, arguments),
                _ => (&[], &[]),
            };
            let directive = Directive { source: &file.source, line: &line, name, arguments };
            let known = self.diagnostics.len();
            let fault = match &words {
                Ok(_) => self.directive(&directive).err(),
                Err(fault) => {
                    self.skip_broken_rule(&line);
                    Some(Fault::new(fault.at, &fault.message))
                }
            };
            self.report(&directive, fault);
            directive.hint_pasted(&mut self.diagnostics, known);
            let removals = &self.context.removals[self.removal_sites.len()..];
            self.removal_sites.extend(removals.iter().map(|it| directive.site_of(&it.spelling)));
        }
        self.end_chain();
        self.context.reading.pop();
    }

    fn directive<'a>(&mut self, directive: &Directive<'a>) -> Parsed<'a, ()> {
        let name = String::from_utf8_lossy(directive.name).to_ascii_lowercase();
        if !matches!(name.as_str(), "secrule" | "secaction") {
            self.end_chain();
        }
        let edit = name
            .split_once("by")
            .and_then(|(edit, filter)| Some((edit, RuleFilter::parser(filter)?)));
        match (name.as_str(), edit) {
            ("secrule", _) => self.rule(directive),
            ("secaction", _) => self.unconditional_rule(directive),
            ("secdefaultaction", _) => self.default_action(directive),
            ("secmarker", _) => {
                let [marker] = directive.expect("NAME")?;
                self.markers.push((syntax::unquote(marker).to_vec(), self.drafts.len()));
                Ok(())
            }
            ("include", _) => self.include(directive, true),
            ("includeoptional", _) => self.include(directive, false),
            (_, Some(("secruleremove", filter))) => self.remove(directive, filter),
            (_, Some(("secruleupdatetarget", filter))) => self.update_targets(directive, filter),
            (_, Some(("secruleupdateaction", filter))) => self.update_actions(directive, filter),
            _ => self.setting(&name, directive),
        }
    }

    fn end_chain(&mut self) {
        if let Some(Chain::Open(site)) = self.chain.take() {
            self.diagnostics.push(site.error("this rule says `chain`, but no rule follows it"));
        }
    }

    fn report<'a>(
        &mut self,
        directive: &Directive<'a>,
        faults: impl IntoIterator<Item = Fault<'a>>,
    ) {
        self.diagnostics
            .extend(faults.into_iter().map(|fault| directive.site(fault.at).error(fault.message)));
    }
}
