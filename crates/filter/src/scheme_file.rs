//! Reads a host's own fields from JSON.

use std::sync::Arc;

use tamis_diagnostic::{Diagnostic, Source};
use tamis_http::{Field, Type};

use crate::{
    Fault, Scheme,
    document::{Kind, Node, parse_json},
};

/// Adds to `scheme` the fields of a file such as `{"fields": {"tags": {"Array": "Bytes"}}}`.
pub fn read_scheme(source: &Arc<Source>, scheme: &mut Scheme) -> Result<(), Diagnostic> {
    let added = parse_json(source.text()).and_then(|root| {
        root.require("fields")?.members()?.iter().try_for_each(|(name, ty)| {
            let field = Field::new(name.text()?, read_type(ty)?);
            scheme.add(field).map_err(|cause| name.fault(cause.to_string()))
        })
    });
    added.map_err(|fault| fault.error(source))
}

fn read_type(node: &Node) -> Result<Type, Fault> {
    match &node.kind {
        Kind::Map(members) if members.len() == 1 => {
            let containers = [("Array", Type::array as fn(_) -> _), ("Map", Type::map)];
            Ok(members[0].0.choice("container", &containers)?(read_type(&members[0].1)?))
        }
        Kind::Quoted(_) => {
            let scalars = [
                ("Bytes", &Type::Bytes),
                ("Int", &Type::Int),
                ("Bool", &Type::Bool),
                ("Ip", &Type::Ip),
            ];
            node.choice("type", &scalars).cloned()
        }
        _ => Err(node.fault(r#"expected a type, such as "Bytes" or {"Array": "Int"}"#)),
    }
}
