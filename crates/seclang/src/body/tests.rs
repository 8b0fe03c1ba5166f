use super::*;

const EXPANSION: usize = 16 << 10;
const JSON_LIMITS: JsonLimits = JsonLimits { depth: 3, values: 8, expansion: EXPANSION };

fn show(name: &[u8], value: &[u8]) -> String {
    format!("{}={} ", name.escape_ascii(), value.escape_ascii())
}

fn form(text: &[u8], limit: usize) -> (String, FormReport) {
    let mut pairs = String::new();
    let report =
        Form::default().parse(text, b'&', limit, |name, value| pairs += &show(name, value));
    (pairs, report)
}

fn json(body: &[u8]) -> (String, Option<&'static str>) {
    let mut pairs = String::new();
    let result =
        Json::default().parse(body, JSON_LIMITS, |name, value| pairs += &show(name, value));
    (pairs, result.err().map(|error| error.cause.text()))
}

/// The text, then each attribute, between bars.
fn xml(body: &[u8]) -> (String, Option<&'static str>) {
    let mut xml = Xml::default();
    let result = xml.parse(body, EXPANSION);
    let values: Vec<_> =
        xml.text().into_iter().chain(xml.attributes()).map(String::from_utf8_lossy).collect();
    (values.join("|"), result.err().map(|error| error.cause.text()))
}

fn multipart(parameters: &str, body: &str) -> (String, MultipartReport) {
    let (mut multipart, body) = (
        Multipart::default(),
        body.replace('¶', "\r\n").replace("CD", "Content-Disposition: form-data"),
    );
    let limits = MultipartLimits { files: 1, bytes_outside_files: 300, headers: 64 };
    let report = multipart.parse(
        format!("multipart/form-data{parameters}").as_bytes(),
        body.as_bytes(),
        limits,
    );
    let parts = multipart.parts(body.as_bytes());
    (
        parts.map(|part| show(part.name(), part.filename().unwrap_or(part.content()))).collect(),
        report,
    )
}

fn has(error: Option<&str>, words: &str) -> bool {
    error.map_or(words.is_empty(), |cause| !words.is_empty() && cause.contains(words))
}

#[test]
fn forms_are_split_and_decoded_once() {
    let bad = FormReport { bad_escape: true, truncated: false };
    assert_eq!(
        form(b"a+b=%2541%2B=;&&c&%4=%u0041%41z&", 9),
        ("a b=%41+=; = c= %4=%u0041Az ".into(), bad)
    );
    assert_eq!(
        form(b"a&b&c", 2),
        ("a= b= ".into(), FormReport { bad_escape: false, truncated: true })
    );
    assert_eq!(form(b"", 0), (String::new(), FormReport::default()));
}

#[test]
fn json_is_flattened() {
    let cases: &[(&[u8], &str, &str)] = &[
        (
            br#"{"a":{"b":-1.0E+2},"c":[[],null,{"":true}],"a":0}"#,
            "json.a.b=-1.0E+2 json.c.array_1= json.c.array_2.empty-key=true json.a=0 ",
            "",
        ),
        (br#" "\u00e9\ud83d\ude00\ud800\u0041\n" "#, r"json=\xc3\xa9\xf0\x9f\x98\x80?A\n ", ""),
        (b"", "", ""),
        (b" ", "", "expected a JSON value"),
        (b"[1,]", "json.array_0=1 ", "expected a JSON value"),
        (b"01", "json=0 ", "text follows"),
        (b"\"\xc3\"", "", "UTF-8"),
        (b"\"\t\"", "", "control"),
        (b"[[[[]]]]", "", "too deeply"),
    ];
    for &(body, expected, words) in cases {
        let (pairs, error) = json(body);
        assert!(
            pairs == expected && has(error, words),
            "{}: {pairs} {error:?}",
            body.escape_ascii()
        );
    }
    assert!(has(json(b"[1,2,3,4,5,6,7,8,9]").1, "too many"));
}

#[test]
fn json_names_cannot_outgrow_the_body() {
    let body = format!(r#"{{"{}":[{}0]}}"#, "k".repeat(20_000), "0,".repeat(10_000));
    let mut total = 0;
    let result = Json::default().parse(
        body.as_bytes(),
        JsonLimits { values: usize::MAX, ..JSON_LIMITS },
        |name, _| total += name.len(),
    );
    assert!(result.is_err_and(|error| error.cause.text().contains("too long")) && total < 200_000);
}

#[test]
fn json_strings_agree_with_serde() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let pieces = [
            "abcdefg", "!", "#", "[", "]", " ", "\x7f", "é", "😀", "\"", "\\", "\x1f", "\\n",
            "\\u0041",
        ];
        let inner: String =
            (0..rng.usize(..9)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let body = format!("\"{inner}\"");
        let expected =
            serde_json::from_str::<String>(&body).ok().map(|text| show(b"json", text.as_bytes()));
        let (pairs, error) = json(body.as_bytes());
        assert_eq!(error.is_none().then_some(pairs), expected, "{body}");
    }
}

#[test]
fn xml_gives_its_text_and_attributes() {
    let cases: &[(&[u8], &str, &str)] = &[
        (b"<a xmlns:p='u' b='1\r\n&#9;&lt;'>x<!--c--><p:q c=\"\"/>\r\n<![CDATA[<\r&]]>]&#x41;</a >\n", "x\n<\r&]A|1 \t<|", ""),
        (b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9\x80</a>", "é\u{80}", ""),
        (b"\xff\xfe<\0a\0>\0\xe9\0<\0/\0a\0>\0", "é", ""),
        (b"<!DOCTYPE a [<!ENTITY % p '<!ENTITY e \"<b>&f;</b>\">'>%p;<!ENTITY f 'F'>]><a c='&f;'>&e;</a>", "F|F", ""),
        (b"<!DOCTYPE a [<!ENTITY e SYSTEM 'Cargo.toml'>]><a>[&e;]</a>", "[]", ""),
        (b"<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>", "", "more than 16 deep"),
        (b"<!DOCTYPE a [<!ENTITY e '</a>'>]><a>&e;", "", "does not match"),
        (b"<?xml version='1.0' encoding='UTF-7'?><a/>", "", "not supported"),
        (b"<!DOCTYPE a [<!ENTITY % p ''>%p;]><a>[&e;]</a>", "[]", ""),
        (b"", "", "root"),
        (b"<a>x<b>y</a>z", "xy", "does not match"),
        (b"<a>x&e;</a>", "x", "not declared"),
        (b"<a>x\x01</a>", "x", "not allowed"),
        (b"<a>x<b c='' c=''/></a>", "x", "repeated"),
        (b"<a/><b/>", "", "follows"),
    ];
    for &(body, expected, words) in cases {
        let (values, error) = xml(body);
        assert!(
            values == expected && has(error, words),
            "{}: {values} {error:?}",
            body.escape_ascii()
        );
    }
    assert!(has(xml("<a>".repeat(1000).as_bytes()).1, "too deeply"));
}

#[test]
fn xml_entities_cannot_outgrow_the_body() {
    for leaf in ["", "ha"] {
        let levels: String = (1..12)
            .map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10)))
            .collect();
        let (text, error) =
            xml(format!("<!DOCTYPE a [<!ENTITY e0 '{leaf}'>{levels}]><a>&e11;</a>").as_bytes());
        assert!(has(error, "too far") && text.len() < 20_000);
    }
}

#[test]
fn multipart_gives_its_parts() {
    let body = b"--b\r\nContent-Disposition: form-data;\r\n name=a; filename=\"\\\"x\\y\"\r\ncontent-TYPE:\tt/p\r\n\r\n1\r\n--c\r\n\r\n--b--\r\n";
    let mut multipart = Multipart::default();
    let report = multipart.parse(b"Multipart/form-data; boundary=b", body, MultipartLimits::NONE);
    assert!(
        report.complete
            && report.header_folding
            && report.error.is_none()
            && report.unmatched_boundary == 2
    );
    let [part] = multipart.parts(body).collect::<Vec<_>>()[..] else { panic!("expected one part") };
    assert_eq!(
        (part.name(), part.filename(), part.content()),
        (&b"a"[..], Some(&br#""x\y"#[..]), &b"1\r\n--c\r\n"[..])
    );
    assert_eq!(part.headers().nth(1), Some(&b"content-TYPE:\tt/p"[..]));
    assert!(part.headers().next().unwrap().starts_with(b"Content-Disposition: form-data; name=a;"));
}

#[test]
fn multipart_flags_what_is_irregular() {
    type Flag = fn(&MultipartReport) -> bool;
    let (plain, field) = ("; boundary=b", "--b¶CD; name=a¶¶1¶--b--¶");
    let files = "--b¶CD; name=a; filename=x¶¶¶--b¶CD; name=b; filename=y¶¶¶--b--";
    let large = format!("--b¶CD; name=a¶¶{}¶--b--", "x".repeat(300));
    let cases: &[(&str, &str, &str, Flag, &str)] = &[
        (plain, field, "a=1 ", |it| !it.strict_error(), ""),
        (plain, "", "", |it| !it.strict_error(), ""),
        ("; boundary=\"b\"", field, "a=1 ", |it| it.boundary_quoted, ""),
        (" boundary =b", field, "a=1 ", |it| it.missing_semicolon && it.boundary_whitespace, ""),
        ("; boundary=b; Boundary=c", field, "", |it| it.strict_error(), "more than one"),
        (
            plain,
            "x¶--b¶CD; name='a'¶¶1\n--b--¶¶",
            "a=1 ",
            |it| it.data_before && it.data_after && it.invalid_quoting && it.crlf_lf_lines(),
            "",
        ),
        (
            plain,
            "--b¶CD; name=a¶¶1¶--c¶",
            r"a=1\r\n--c\r\n ",
            |it| !it.complete && it.unmatched_boundary == 1,
            "no final",
        ),
        (plain, "--b¶CD; name=a¶¶1¶--bc¶--b--", "", |it| it.strict_error(), "after the boundary"),
        (plain, "--b¶CD; name=a¶x¶¶1¶--b--", "a=1 ", |it| !it.strict_error(), "no colon"),
        (plain, "--b¶CD; name=a; name=b¶¶1¶--b--", "", |it| it.invalid_part, "Content-Disposition"),
        (
            plain,
            "--b¶CD; name=a¶¶--b--¶",
            "a= ",
            |it| it.invalid_part && !it.complete,
            "no content",
        ),
        (plain, files, "a=x b=y ", |it| it.file_limit_exceeded, ""),
        (plain, &large, "", |it| !it.complete, Cause::TooLarge.text()),
    ];
    for &(parameters, body, expected, flag, words) in cases {
        let (parts, report) = multipart(parameters, body);
        assert!(
            parts == expected
                && flag(&report)
                && has(report.error.map(|it| it.cause.text()), words),
            "{body}: {parts} {report:?}"
        );
    }
}

#[test]
fn a_used_parser_reads_damaged_bodies_like_a_new_one() {
    let samples: [&[u8]; 3] = [
        br#"{"a":[1.5e3,"\ud83d\ude00",{"b":null}]}"#,
        b"<?xml version='1.0'?><!DOCTYPE a [<!ENTITY e '<c/>&#38;lt;'>]><a b='&lt;'>&e;<![CDATA[x]]></a>",
        b"--b\r\nContent-Disposition: form-data; name=\"a\"; filename=b; filename*=c''%41\r\n\r\n1\r\n--b--\r\n",
    ];
    let read = |(json, xml, multipart): &mut (Json, Xml, Multipart), body: &[u8]| {
        let mut values = String::new();
        let results = (
            json.parse(body, JsonLimits::NONE, |name, value| values += &show(name, value)),
            xml.parse(body, EXPANSION),
        );
        let report =
            multipart.parse(b"multipart/form-data; boundary=b", body, MultipartLimits::NONE);
        values.extend(xml.text().into_iter().chain(xml.attributes()).map(|value| show(b"", value)));
        values.extend(multipart.parts(body).map(|part| show(part.name(), part.content())));
        (values, results, report)
    };
    let (mut rng, mut used) = (fastrand::Rng::with_seed(2), Default::default());
    for _ in 0..9000 {
        let mut body = samples[rng.usize(..3)].to_vec();
        let (at, from) = (rng.usize(..body.len()), rng.usize(..body.len()));
        match rng.u8(..4) {
            0 => body.truncate(at),
            1 => body[at] = rng.u8(..),
            2 => body.insert(at, body[from]),
            _ => drop(body.drain(at.min(from)..at.max(from))),
        }
        assert_eq!(
            read(&mut used, &body),
            read(&mut Default::default(), &body),
            "{}",
            body.escape_ascii()
        );
    }
}
