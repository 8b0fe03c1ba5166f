use super::Detector::*;
use super::*;

/// Short texts made of the given pieces, with the odd random byte.
pub(super) fn texts(seed: u64, pieces: &'static str) -> impl Iterator<Item = Vec<u8>> {
    let pieces: Vec<&str> = pieces.split('¦').collect();
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..20_000).map(move |_| {
        let mut text = Vec::new();
        for _ in 0..rng.usize(..12) {
            match rng.u8(..30) {
                0 => text.push(rng.u8(..)),
                _ => text.extend(pieces[rng.usize(..pieces.len())].bytes()),
            }
        }
        text
    })
}

#[test]
fn known_answers() {
    let cases: &[(Detector, &[u8], bool)] = &[
        (Sqli, b"1' or '1'='1", true),
        (Sqli, b"1 union\0select 2", true),
        (Sqli, b"O'Brien and sons", false),
        (Xss, b"<script>", true),
        (Xss, b"x' onload=y", true),
        (Xss, b"x` onanything=y", true),
        (Xss, b"once=1", false),
        (Xss, b"a < b, c = d", false),
        (InvalidUrlEncoding, b"%41%4", true),
        (InvalidUrlEncoding, b"%%41", true),
        (InvalidUrlEncoding, b"a+%fF", false),
        (InvalidUtf8, b"\xc0\xaf", true),
        (InvalidUtf8, b"\xed\xa0\x80", true),
        (InvalidUtf8, b"\xf4\x90\x80\x80\xc3", true),
        (InvalidUtf8, b"\0\xc3\xa9\xf4\x90\x80\x80", false),
    ];
    for &(detector, text, expected) in cases {
        assert_eq!(detector.is_match(text), expected, "{detector:?} {}", text.escape_ascii());
    }
    assert!(!Detector::ALL.iter().any(|detector| detector.is_match(b"")));
    assert_eq!(sqli_fingerprint(b"1' or '1'='1").unwrap().as_bytes(), b"s&sos");
}

#[test]
fn a_text_without_triggers_does_not_match() {
    let words = "0b¦0x¦1¦2¦1e¦1f¦union¦select¦or¦not¦int¦like¦user¦null¦exec¦limit¦collate¦in¦_";
    for mut text in texts(1, words) {
        text.retain(|&byte| !sqli::REQUIRED_BYTES.contains(byte));
        assert!(!libinjectionrs::detect_sqli(&text).is_injection(), "{}", text.escape_ascii());
    }
    for mut text in texts(2, "'¦\"¦`¦ ¦/¦>¦onload¦style¦href¦javascript:¦script¦\0¦!--")
    {
        text.retain(|&byte| !xss::REQUIRED_BYTES.contains(byte));
        assert!(!libinjectionrs::detect_xss(&text).is_injection(), "{}", text.escape_ascii());
    }
}

#[test]
fn xss_agrees_with_libinjection_on_the_events_that_it_lists() {
    let markup = "<¦<¦=¦'¦\"¦`¦ ¦/¦>¦a¦\0¦!--¦?¦!doctype¦[if¦xml¦import¦entity¦ns¦xlink¦svg¦xsl¦scr¦ipt¦ onload=¦style";
    let urls = " href=¦ To='¦attributeName=¦ ¦\n¦\0¦é¦d¦ata¦java¦view-source¦&#¦&#x¦0¦64¦100¦10¦;";
    let names = "<¦ ¦=data¦=x¦no¦script¦link¦meta¦base¦isindex¦i¦vml¦frame¦set¦applet¦embed¦object¦comment¦handler¦listener¦xss¦filter¦data¦dyn¦low¦src¦formatas¦form¦action¦background¦poster¦folder¦from¦by¦values";
    for text in texts(5, markup).chain(texts(6, urls)).chain(texts(7, names)) {
        let expected = libinjectionrs::detect_xss(&text).is_injection();
        assert_eq!(Xss.is_match(&text), expected, "{}", text.escape_ascii());
    }
}

#[test]
fn checksums_tell_numbers_from_their_neighbours() {
    let cases = [
        (Checksum::Card, "4111 1111 1111 1111", ["4111 1111 1111 1112", "none"]),
        (Checksum::Cpf, "111.444.777-35", ["111.444.777-36", "111.111.111-11"]),
        (Checksum::Ssn, "078-05-1120", ["666-05-1120", "123-45-6789"]),
        (Checksum::Svnr, "1237 010180", ["1238 010180", "0000 000000"]),
    ];
    for (checksum, valid, invalid) in cases {
        assert!(checksum.is_valid(valid.as_bytes()), "{valid}");
        assert!(!invalid.iter().any(|text| checksum.is_valid(text.as_bytes())), "{invalid:?}");
    }
}

#[test]
fn sqli_agrees_with_libinjection() {
    let statements = "1¦1¦a¦a_b¦@v¦'a'¦'¦\"¦ ¦(¦(¦)¦,¦;¦.¦=¦+¦-¦*¦||¦!¦::¦\\¦{¦}¦``¦`¦--¦#¦/**/¦\n¦ or ¦ not ¦ in ¦ like ¦ union ¦ all ¦select ¦ group ¦ by ¦ into ¦ outfile ¦ int ¦user¦sleep¦if¦ collate ¦sp_password";
    let tokens = "1¦1 or ¦ union select ¦0x¦0b¦e¦f¦u¦b'¦x'¦n¦q'¦u&¦N¦.¦'¦'¦\"¦`¦\\¦$¦$a$¦@¦[¦]¦<¦=¦>¦:¦&¦?¦/*¦*/¦!¦--¦+¦\0¦ ¦select¦abs¦aaaaaaaaaaaaaaaa¦111111111111111111";
    let mut injections = 0;
    for text in texts(3, statements).chain(texts(4, tokens)) {
        let mut twin = libinjectionrs::SqliState::new(&text, libinjectionrs::SqliFlags::FLAG_NONE);
        let expected = twin.detect().then(|| twin.fingerprint_string().into_bytes());
        let found = sqli_fingerprint(&text).map(|found| found.as_bytes().to_vec());
        assert_eq!(found, expected, "{}", text.escape_ascii());
        injections += usize::from(found.is_some());
    }
    assert!(injections > 1000, "{injections}");
}
