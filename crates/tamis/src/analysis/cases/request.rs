//! The request of a case: a traffic line, in JSON or YAML.

use serde_json::{Map, Value, json};
use tamis_filter::{
    Fault,
    document::{Kind, Node},
};
use tamis_traffic::members;

use crate::{Scheme, Type, traffic::Record};

pub fn read(request: &Node, response: Option<&Node>, scheme: &Scheme) -> Result<Record, Fault> {
    let mut line = Map::new();
    for &key in members::REQUEST {
        let node = request.get(key)?.or(response.filter(|_| key == "response"));
        let Some(node) = node else { continue };
        let value = match key {
            "fields" => object(node, |name| scheme.field(name).map(|field| field.ty()))?,
            "omitted" => value(node, Some(&Type::array(Type::Bytes)))?,
            "response" => {
                refuse_unknown_keys(node, members::RESPONSE)?;
                object(node, type_of_member)?
            }
            _ => value(node, type_of_member(key))?,
        };
        // Read alone first, so that a fault points at its member.
        record(&json!({ key: value }), node, scheme)?;
        line.insert(key.into(), value);
    }
    record(&line.into(), request, scheme)
}

/// The type of a request's or a response's member, unless it is text.
fn type_of_member(name: &str) -> Option<&'static Type> {
    let types = [("status", &Type::Int), ("body_encoded", &Type::Bool)];
    types.into_iter().find(|(known, _)| name.eq_ignore_ascii_case(known)).map(|(_, ty)| ty)
}

fn record(json: &Value, node: &Node, scheme: &Scheme) -> Result<Record, Fault> {
    Record::from_json(json.to_string(), scheme).map_err(|error| node.fault(error.message()))
}

fn object<'t>(node: &Node, type_of: impl Fn(&str) -> Option<&'t Type>) -> Result<Value, Fault> {
    let member = |(key, node): &(Node, Node)| {
        Ok((key.text()?.to_owned(), value(node, type_of(key.text()?))?))
    };
    node.members()?.iter().map(member).collect()
}

/// YAML does not tell `404` from `"404"`, so a scalar is text unless `ty` says otherwise.
fn value(node: &Node, ty: Option<&Type>) -> Result<Value, Fault> {
    let element = match ty {
        Some(Type::Array(element) | Type::Map(element)) => Some(&**element),
        _ => None,
    };
    Ok(match (&node.kind, ty) {
        (Kind::Null, _) => Value::Null,
        (Kind::List(items), _) => {
            items.iter().map(|it| value(it, element)).collect::<Result<_, _>>()?
        }
        (Kind::Map(_), _) => object(node, |_| element)?,
        (_, Some(Type::Bool)) => node.bool()?.into(),
        (_, Some(Type::Int)) => {
            node.text()?.parse::<i64>().map_err(|_| node.fault("expected an integer"))?.into()
        }
        _ => node.text()?.into(),
    })
}

/// A mistyped key would otherwise make a case check less than its author thinks.
pub fn refuse_unknown_keys(node: &Node, known: &[&str]) -> Result<(), Fault> {
    match node.members()?.iter().find(|(key, _)| !key.is_one_of(known)) {
        Some((key, _)) => Err(key.with_choices(key.fault("unknown key"), known.iter().copied())),
        None => Ok(()),
    }
}
