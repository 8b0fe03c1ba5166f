//! The manual's tables say what the code has.

use std::collections::BTreeSet;

use tamis_filter::{Derivation, Scheme, functions};

/// The cells of each row that starts with code.
fn rows(page: &str) -> Vec<Vec<String>> {
    let page = std::fs::read_to_string(format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR")))
        .unwrap();
    let rows = page.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| row.split('|').skip(1).map(|cell| cell.trim().to_owned()).collect()).collect()
}

fn codes(cell: &str) -> impl Iterator<Item = String> {
    cell.split('`').skip(1).step_by(2).map(String::from)
}

#[test]
fn lists_every_function_with_its_signature() {
    let listed: BTreeSet<_> = rows("functions.md").iter().flat_map(|row| codes(&row[0])).collect();
    assert_eq!(
        listed,
        functions::all().iter().map(|function| function.signature.clone()).collect()
    );
}

#[test]
fn lists_every_field_with_its_type_and_origin() {
    let mut listed = BTreeSet::new();
    for row in rows("fields.md") {
        listed.extend(
            codes(&row[0]).map(|name| format!("{name} {} {}", row[1].trim_matches('`'), row[2])),
        );
    }
    let scheme = Scheme::http();
    let actual: BTreeSet<_> = (scheme.fields())
        .map(|(name, field)| {
            let origin = Derivation::of(field, &scheme)
                .map_or("host", |it| if it.needs_geo() { "GeoIP" } else { "traffic" });
            format!("{name} {} {origin}", field.ty())
        })
        .collect();
    assert_eq!(Vec::from_iter(listed.symmetric_difference(&actual)), Vec::<&String>::new());
}
