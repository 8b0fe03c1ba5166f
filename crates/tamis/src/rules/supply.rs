//! Fields that only a host can supply: how to give them values, and how to find those that have none.

use tamis_diagnostic::Diagnostic;
use tamis_filter::{Derivation, Entry, Fault, Scheme, SchemeError, term::TermKind};
use tamis_http::{Field, Interface, Setting, Value};

use super::{compiler::Compiler, error::LoadError, list::List, rule_set::RuleSet};

/// The field that `cf.client.bot` is another name for.
const VERIFIED_BOT: &str = "cf.bot_management.verified_bot";

/// The starts of the names of the fields that both servers supply, those of TLS if they end it.
const OF_SERVERS: [&str; 7] = [
    "cf.edge.",
    "cf.ray_id",
    "cf.tls_version",
    "cf.tls_cipher",
    "cf.tls_client_auth.cert_presented",
    "cf.tls_client_auth.cert_verified",
    "cf.tls_client_auth.cert_revoked",
];

impl Compiler {
    /// Gives a field one value for every request, even one that has another. `text` is read as by
    /// [`Type::parse`](crate::Type::parse).
    ///
    /// ```
    /// use tamis::{Compiler, Request};
    ///
    /// let filter = Compiler::new().field("cf.waf.score", "99")?.filter("cf.waf.score gt 50")?;
    /// assert!(filter.matches(&Request::new("GET", "/")));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn field(&mut self, name: &str, text: &str) -> Result<&mut Self, SchemeError> {
        let scheme = &mut self.environment.scheme;
        let field = scheme.field(name).ok_or_else(|| SchemeError::Unknown(name.into()))?.clone();
        let value: Option<Value> = field.ty().parse(text.as_bytes());
        Derivation::fixed(value.ok_or(SchemeError::Value(field.clone()))?).assign(&field, scheme);
        Ok(self)
    }

    /// Makes `cf.client.bot` say whether the client's address is in `addresses`.
    pub fn verified_bots(&mut self, addresses: &List) -> Result<&mut Self, SchemeError> {
        let scheme = &mut self.environment.scheme;
        let field = scheme.field(VERIFIED_BOT).cloned();
        let field = field.ok_or_else(|| SchemeError::Unknown(VERIFIED_BOT.into()))?;
        Derivation::listed(&addresses.0).ok_or(SchemeError::NotAddresses)?.assign(&field, scheme);
        Ok(self)
    }
}

/// The first place where a rule reads a host field.
struct Read<'a> {
    field: &'a Field,
    rule: &'a str,
    expression: &'a tamis_filter::rules::Expression,
    span: &'a tamis_filter::Span,
}

impl RuleSet {
    /// The fields that rules read and that only [`Request::set_field`](crate::Request::set_field) can give a value.
    pub fn host_fields(&self) -> impl ExactSizeIterator<Item = &Field> {
        self.host_reads().into_iter().map(|it| it.field)
    }

    /// The [host fields](Self::host_fields), each with the id of the first rule that reads it.
    pub fn host_fields_and_readers(&self) -> Vec<(&Field, &str)> {
        self.host_reads().into_iter().map(|it| (it.field, it.rule)).collect()
    }

    /// Checks that the rules can do their job in a server that sets the fields named in `supplied`.
    ///
    /// It is an error if a rule reads any other [host field](Self::host_fields), since it would then
    /// stop everyone or no one, and if the files only edit rules that they lack. `cf.ray_id` counts
    /// as supplied, since an [`Inspection`](crate::Inspection) sets it.
    pub fn check_for_server(&self, supplied: &[&str]) -> Result<(), LoadError> {
        let is_supplied = |field: &Field| {
            let mut names = supplied.iter().chain(&["cf.ray_id"]);
            names.any(|name| self.scheme().field(name) == Some(field))
        };
        let unset = self.host_reads().into_iter().filter(|it| !is_supplied(it.field));
        let errors = unset.map(|it| self.unset(&it).error(&it.expression.source).in_rule(it.rule));
        let errors = Vec::from_iter(errors.chain(self.idle_edit()));
        if errors.is_empty() { Ok(()) } else { Err(LoadError::faulty(errors)) }
    }

    /// A warning for each standard field that a rule reads and that no server sets by itself.
    pub(crate) fn lint_fields(&self) -> Vec<Diagnostic> {
        let standard = Scheme::http();
        let is_unset = |name: &str| {
            let is_of_servers = OF_SERVERS
                .iter()
                .any(|it| name == *it || it.ends_with('.') && name.starts_with(it));
            standard.field(name).is_some() && !is_of_servers
        };
        let unset = self.host_reads().into_iter().filter(|it| is_unset(it.field.name()));
        unset.map(|it| self.unset(&it).warning(&it.expression.source).in_rule(it.rule)).collect()
    }

    fn host_reads(&self) -> Vec<Read<'_>> {
        let is_derived = |field| {
            Derivation::of(field, self.scheme())
                .is_some_and(|it| !it.needs_geo() || self.0.services.geo.is_some())
        };
        let mut reads: Vec<Read<'_>> = Vec::new();
        for entry in self.0.filter.entries() {
            for expression in entry.behaviour().expressions() {
                for term in expression.term.walk() {
                    let TermKind::Field(field) = &term.kind else { continue };
                    // Every rate limit counts by data centre, which is constant on one site.
                    let is_needless =
                        field.name() == "cf.colo.id" && std::ptr::eq(term, &expression.term);
                    if !is_derived(field)
                        && !is_needless
                        && reads.iter().all(|it| it.field != field)
                    {
                        reads.push(Read {
                            field,
                            rule: &entry.rule.id,
                            expression,
                            span: &term.span,
                        });
                    }
                }
            }
        }
        reads
    }

    /// Says that nothing sets the field, and what would.
    fn unset(&self, read: &Read<'_>) -> Fault {
        // The field may have several names, and the reader knows the one in the rule.
        let written = read.expression.text.get(read.span.clone());
        let name = written.filter(|it| self.scheme().field(it) == Some(read.field));
        let (name, interface) = (name.unwrap_or(read.field.name()), self.limits().interface);
        let mut remedy = match interface {
            Interface::CommandLine => format!(
                "give it a value with `--field {name}=VALUE`, or have the proxy take it from a \
                 trusted header with `--field-header {name}=HEADER`"
            ),
            Interface::Nginx => {
                format!("give it a value or a variable with `tamis_field {name} VALUE`")
            }
            _ => "set it on each request".into(),
        };
        if Derivation::of(read.field, self.scheme()).is_some_and(|it| it.needs_geo()) {
            remedy =
                format!("name a database with {}, or {remedy}", interface.spell(Setting::Geoip));
        } else if read.field.name() == VERIFIED_BOT && interface == Interface::CommandLine {
            remedy = format!("list the bots' addresses with `--verified-bots FILE`, or {remedy}");
        }
        let message = format!("nothing sets `{name}`");
        read.expression.place(Fault::new(read.span, message).help(remedy))
    }

    /// An error if all that the rules do is to edit or skip others, which are not there.
    fn idle_edit(&self) -> Option<Diagnostic> {
        let (entries, seclang) = (self.0.filter.entries(), self.0.seclang.as_ref());
        let is_skip = |it: &Entry| matches!(it.effect, tamis_filter::rules::Effect::Skip(_));
        if !entries.iter().all(is_skip) || seclang.is_some_and(|it| it.stops_or_logs()) {
            return None;
        }
        let skip = entries.first().map(|it| &it.behaviour().expression);
        let (source, span) =
            seclang.and_then(|it| it.idle_edit()).or(skip.map(|it| (&it.source, &it.written)))?;
        let help = match self.limits().interface {
            Interface::Nginx => {
                "to apply them to the outer block's rules, add `inherit` to `tamis_rules`"
            }
            _ => "name the files of those rules too",
        };
        let message =
            "these files only edit or skip rules that they lack, so every request would pass";
        Some(Fault::new(span, message).help(help).error(source))
    }
}
