//! Places from MaxMind-format databases, which the test writes for itself.

use serde_json::{Value, json};
use tamis::Compiler;

use crate::support::{files, judge, summary};

/// Writes a value of fewer than 29 bytes or members. `key` decides the type of an integer.
fn encode(value: &Value, key: &str, out: &mut Vec<u8>) {
    let mut head = |kind: u8, size: usize| match kind {
        ..=7 => out.push(kind << 5 | size as u8),
        _ => out.extend([size as u8, kind - 7]),
    };
    match value {
        Value::String(text) => {
            head(2, text.len());
            out.extend(text.bytes());
        }
        Value::Bool(truth) => head(14, usize::from(*truth)),
        Value::Number(number) if number.is_f64() => {
            head(3, 8);
            out.extend(number.as_f64().unwrap().to_be_bytes());
        }
        Value::Number(number) => {
            let kind = match key {
                "build_epoch" => 9,
                "node_count" | "autonomous_system_number" => 6,
                _ => 5,
            };
            head(kind, 2);
            out.extend((number.as_u64().unwrap() as u16).to_be_bytes());
        }
        Value::Array(items) => {
            head(11, items.len());
            items.iter().for_each(|item| encode(item, key, out));
        }
        _ => {
            head(7, value.as_object().unwrap().len());
            for (key, member) in value.as_object().unwrap() {
                encode(&json!(key), "", out);
                encode(member, key, out);
            }
        }
    }
}

/// A database of one node, which has `record` for 128.0.0.0/1.
fn database(record: Value) -> tempfile::NamedTempFile {
    let mut bytes = vec![0, 0, 1, 0, 0, 17];
    bytes.extend([0; 16]);
    encode(&record, "", &mut bytes);
    bytes.extend(b"\xab\xcd\xefMaxMind.com");
    let about = json!({
        "binary_format_major_version": 2, "binary_format_minor_version": 0, "build_epoch": 1, "database_type": "Test",
        "description": {"en": "Test"}, "ip_version": 4, "languages": ["en"], "node_count": 1, "record_size": 24,
    });
    encode(&about, "", &mut bytes);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

#[test]
fn both_languages_see_both_databases() {
    let city = database(json!({
        "country": {"iso_code": "GB"}, "continent": {"code": "EU"}, "city": {"names": {"en": "Leeds"}},
        "subdivisions": [{"iso_code": "ENG", "names": {"en": "England"}}, {"iso_code": "LDS"}], "postal": {"code": "LS1"},
        "location": {"latitude": 53.8, "longitude": -1.55, "time_zone": "Europe/London", "metro_code": 7},
    }));
    let network = database(json!({"autonomous_system_number": 64500}));
    let facts = [
        r#"country eq "GB""#,
        r#"continent eq "EU""#,
        r#"city eq "Leeds""#,
        "asnum eq 64500",
        r#"region eq "England""#,
        r#"region_code eq "ENG""#,
        r#"subdivision_1_iso_code eq "GB-ENG""#,
        r#"subdivision_2_iso_code eq "GB-LDS""#,
        r#"postal_code eq "LS1""#,
        r#"lat eq "53.80000""#,
        r#"lon eq "-1.55000""#,
        r#"metro_code eq "7""#,
        r#"timezone.name eq "Europe/London""#,
        "is_in_european_union eq false",
    ];
    let expression = facts.map(|fact| format!("ip.src.{fact}")).join(" and ");
    let seclang = "SecRule REMOTE_ADDR @geoLookup id:9,phase:1,pass,log,chain\nSecRule GEO:COUNTRY_CODE \"@streq GB\"";

    let mut compiler = Compiler::new();
    assert_eq!(compiler.compile(&files(&[&expression])).unwrap().host_fields().len(), facts.len());
    compiler.load_geoip(&city).unwrap().load_geoip(&network).unwrap();
    let rules = compiler.compile(&files(&[&expression, seclang])).unwrap();
    assert_eq!(rules.host_fields().len(), 0);
    assert_eq!(summary(&judge(&rules, json!({"ip": "192.0.2.1"}))), "allow 1 9");
    assert_eq!(
        summary(&judge(&rules, json!({"ip": "192.0.2.1", "fields": {"ip.src.country": "DE"}}))),
        "allow 9"
    );
    for ip in ["10.0.0.1", "2001:db8::1"] {
        assert_eq!(summary(&judge(&rules, json!({"ip": ip}))), "allow");
    }
    let error = compiler.load_geoip(crate::support::root("LICENSE")).unwrap_err();
    assert!(error.to_string().contains("not a MaxMind-format database"), "{error}");
}
