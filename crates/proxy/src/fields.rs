//! The fields whose values come from the client's connection.

use anyhow::ensure;
use tamis::{Field, Request, RuleSet, Scheme, Value};

use crate::{connection::Connection, settings::Settings};

type Getter = fn(&Connection) -> Option<Value>;

const GETTERS: [(&str, Getter); 8] = [
    ("cf.edge.server_ip", |it| Some(Value::Ip(it.local.ip().to_canonical()))),
    ("cf.edge.server_port", |it| Some(Value::Int(it.local.port().into()))),
    ("cf.edge.client_port", |it| Some(Value::Int(it.peer.port().into()))),
    ("cf.tls_version", |it| Some(it.tls.as_ref()?.version.into())),
    ("cf.tls_cipher", |it| Some(it.tls.as_ref()?.cipher.into())),
    // The proxy asks for no certificate.
    ("cf.tls_client_auth.cert_presented", |it| it.tls.as_ref().map(|_| false.into())),
    ("cf.tls_client_auth.cert_verified", |it| it.tls.as_ref().map(|_| false.into())),
    ("cf.tls_client_auth.cert_revoked", |it| it.tls.as_ref().map(|_| false.into())),
];

/// Passes on rules that read no field which the proxy leaves unset.
pub fn checked(rules: RuleSet, settings: &Settings) -> anyhow::Result<RuleSet> {
    let mut supplied = Vec::from_iter(settings.field_headers.iter().map(|it| &*it.field));
    for name in &supplied {
        ensure!(rules.scheme().field(name).is_some(), "--field-header: there is no field `{name}`");
    }
    let is_known = |name: &&str| settings.identity.is_some() || !name.starts_with("cf.tls_");
    supplied.extend(GETTERS.iter().map(|&(name, _)| name).filter(is_known));
    rules.check_for_server(&supplied)?;
    Ok(rules)
}

pub struct ConnectionFields(Vec<(Field, Getter)>);

impl ConnectionFields {
    /// An operator's own scheme may lack a name, or give it another type. That field is left unset.
    pub fn new(scheme: &Scheme) -> Self {
        let known = |&(name, get): &(&str, Getter)| Some((scheme.field(name)?.clone(), get));
        Self(GETTERS.iter().filter_map(known).collect())
    }

    pub fn supply(&self, connection: &Connection, request: &mut Request) {
        for (field, get) in &self.0 {
            let _ = get(connection).map(|value| request.set_field(field, value));
        }
    }
}
