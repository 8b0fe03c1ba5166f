//! What the host declares before rules are compiled.

use std::{mem::MaybeUninit, sync::Arc};

use tamis::{Field, Interface, Limit, List, Scheme};

use crate::{
    field::parse_type,
    pointers::{Text, required},
    status::{Failure, Result, Status, free, guard, output},
    store::HostStore,
};

/// The fields, lists and settings that rules are compiled with. Keep it for reloads: its rule sets
/// share rate-limit counters and SecLang's collections. A change affects only later compilations.
pub struct Compiler(pub tamis::Compiler);

impl Compiler {
    fn scheme(&self) -> Result<Scheme> {
        Ok(self.0.compile(&[])?.scheme().clone())
    }
}

pub fn configure(
    compiler: Option<&mut Compiler>,
    change: impl FnOnce(&mut tamis::Compiler) -> Result<&mut tamis::Compiler>,
) -> Status {
    guard(|| change(&mut required!(compiler).0).map(drop))
}

/// A compiler for the standard HTTP fields.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_new(out: Option<&mut MaybeUninit<Box<Compiler>>>) -> Status {
    output(out, || {
        let mut compiler = tamis::Compiler::new();
        compiler.interface(Interface::C);
        Ok(Box::new(Compiler(compiler)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_free(compiler: Option<Box<Compiler>>) {
    free(compiler);
}

/// Has messages name settings as the host's operators spell them: "c", the default, or "nginx".
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_set_interface(
    compiler: Option<&mut Compiler>,
    name: Text<'_>,
) -> Status {
    configure(compiler, |it| match name.get("name")? {
        "c" => Ok(it.interface(Interface::C)),
        "nginx" => Ok(it.interface(Interface::Nginx)),
        other => Err(Failure::invalid(format!("there is no interface {other:?}"))),
    })
}

/// Forgets every field, for a host that has only its own.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_clear_fields(compiler: Option<&mut Compiler>) -> Status {
    configure(compiler, |it| Ok(it.scheme(Scheme::empty())))
}

/// Declares a field that the host supplies. `type_name` is "Bytes", "Int", "Bool", "Ip", or a
/// nesting such as "Map<Array<Bytes>>".
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_add_field(
    compiler: Option<&mut Compiler>,
    name: Text<'_>,
    type_name: Text<'_>,
) -> Status {
    guard(|| {
        let compiler = required!(compiler);
        let field = Field::new(name.get("name")?, parse_type(type_name.get("type_name")?)?);
        let mut scheme = compiler.scheme()?;
        scheme.add(field).map_err(Failure::invalid)?;
        compiler.0.scheme(scheme);
        Ok(())
    })
}

/// Declares the fields of a JSON file such as `{"fields": {"tags": {"Array": "Bytes"}}}`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_load_fields(
    compiler: Option<&mut Compiler>,
    path: Text<'_>,
) -> Status {
    configure(compiler, |it| Ok(it.load_fields(path.path()?)?))
}

/// Looks up a standard or declared field, for `tamis_request_set_field`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_field_new(
    compiler: Option<&Compiler>,
    name: Text<'_>,
    out: Option<&mut MaybeUninit<Box<Field>>>,
) -> Status {
    output(out, || {
        let (scheme, name) = (required!(compiler).scheme()?, name.get("name")?);
        let unknown = || Failure::invalid(format!("there is no field {name:?}"));
        Ok(Box::new(scheme.field(name).ok_or_else(unknown)?.clone()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn tamis_field_free(field: Option<Box<Field>>) {
    free(field);
}

/// Offers a list to rules as `$name`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_add_list(
    compiler: Option<&mut Compiler>,
    name: Text<'_>,
    list: Option<&List>,
) -> Status {
    configure(compiler, |it| Ok(it.list(name.get("name")?, required!(list))))
}

/// Offers the lists of a JSON file: `{"name": [entries]}`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_load_lists(
    compiler: Option<&mut Compiler>,
    path: Text<'_>,
) -> Status {
    configure(compiler, |it| {
        Ok(List::load_named(path.path()?)?.iter().fold(it, |it, (name, list)| it.list(name, list)))
    })
}

/// Adds a MaxMind-format database, for the `ip.src.` fields and SecLang's `@geoLookup`.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_load_geoip(
    compiler: Option<&mut Compiler>,
    path: Text<'_>,
) -> Status {
    configure(compiler, |it| Ok(it.load_geoip(path.path()?)?))
}

/// Keeps rate-limit counters and SecLang's collections with the host, not in this process.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_set_store(
    compiler: Option<&mut Compiler>,
    store: Option<&HostStore>,
) -> Status {
    configure(compiler, |it| Ok(it.store(Arc::new(required!(store).checked()?))))
}

/// Raises or lowers a limit by its name, such as "regex-size". Sizes are in bytes.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_set_limit(
    compiler: Option<&mut Compiler>,
    name: Text<'_>,
    value: u64,
) -> Status {
    configure(compiler, |it| {
        Ok(it.limit(name.get("name")?.parse::<Limit>().map_err(Failure::invalid)?, value))
    })
}

/// How many bytes of a body Wireshark-syntax rules inspect; 1 MiB by default.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_set_body_limit(
    compiler: Option<&mut Compiler>,
    bytes: usize,
) -> Status {
    configure(compiler, |it| Ok(it.body_limit(bytes)))
}

/// Whether the URI fields are normalised, as they are by default. The `raw.` fields never are.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_set_normalize_urls(
    compiler: Option<&mut Compiler>,
    yes: bool,
) -> Status {
    configure(compiler, |it| Ok(it.normalize_urls(yes)))
}

/// Whether `ne` is false of a missing value, as in Wireshark; not by default.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_set_missing_is_false(
    compiler: Option<&mut Compiler>,
    yes: bool,
) -> Status {
    configure(compiler, |it| Ok(it.missing_is_false(yes)))
}

/// Lets SecLang patterns that need backtracking load, with a budget of this many steps.
#[unsafe(no_mangle)]
pub extern "C" fn tamis_compiler_set_backtracking_steps(
    compiler: Option<&mut Compiler>,
    steps: u64,
) -> Status {
    configure(compiler, |it| Ok(it.backtracking_steps(steps)))
}
