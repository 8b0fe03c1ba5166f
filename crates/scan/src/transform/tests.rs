use super::Transform::*;
use super::*;

fn run(transform: Transform, input: &[u8]) -> Vec<u8> {
    let mut out = b"stale".to_vec();
    if !transform.apply(input, &mut out) {
        return input.to_vec();
    }
    assert_ne!(out, input, "{transform:?} reported a change");
    out
}

/// Short texts dense in the pieces that transformations look for.
fn texts(seed: u64, pieces: &'static str) -> impl Iterator<Item = Vec<u8>> {
    let pieces: Vec<&str> = pieces.split('|').collect();
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..4000).map(move |_| {
        let mut text = Vec::new();
        for _ in 0..rng.usize(..12) {
            match rng.u8(..12) {
                0 => text.push(rng.u8(..)),
                _ => text.extend(pieces[rng.usize(..pieces.len())].bytes()),
            }
        }
        text
    })
}

#[test]
fn known_answers() {
    let cases: &[(Transform, &[u8], &[u8])] = &[
        (Base64Decode, b"QUJDRA", b"ABC"),
        (Base64Decode, b"QU \r\nJDRA== \0!", b"ABCD"),
        (Base64Decode, b"QUJD RA==", b""),
        (Base64Decode, b"QQ==QQ==", b""),
        (Base64DecodeExt, b"QU.JD!RA", b"ABCD"),
        (Base64Encode, b"ABCD", b"QUJDRA=="),
        (CmdLine, b"C^a\"T ,' ;/x (y\tz", b"cat/x(y z"),
        (CompressWhitespace, b"a \t\x0b b\n\xa0", b"a b \xa0"),
        (CssDecode, b"\\41 \\00ff21x\\\n\\z\\0 q\\", b"AAxz\0q"),
        (EscapeSeqDecode, br"\n\X41\501\xZ\u0041\", b"\nAAxZu0041\\"),
        (HexDecode, b"4a4B4", b"JK"),
        (HexEncode, b"\xffA", b"ff41"),
        (HtmlEntityDecode, b"&LT;&#x141&#65;;&ltx&nbsp&#;&amp;lt;", b"<AA;&ltx\xa0&#;&lt;"),
        (HtmlEntityDecode, b"&#9223372036854775808;&#x000000000000000000041", b"\xffA"),
        (JsDecode, br"\uff21\x41\101\501\X41\u12\v\", b"AAA(1X41u12\x0b\\"),
        (Length, b"", b"0"),
        (Length, b"1", b"1"),
        (Lowercase, b"aZ\xc9", b"az\xc9"),
        (Md5, b"abc", b"\x90\x01\x50\x98\x3c\xd2\x4f\xb0\xd6\x96\x3f\x7d\x28\xe1\x7f\x72"),
        (NormalizePath, b"/a//b/./c/../d/", b"/a/b/d/"),
        (NormalizePath, b"/a/..", b""),
        (NormalizePath, b"/../a", b"/a"),
        (NormalizePath, b"./a/../../b", b"../b"),
        (NormalizePath, b"/x/a../b", b"/x/b"),
        (NormalizePathWin, br"a\b\..\c", b"a/c"),
        (ParityEven7bit, b"ac\xea", b"\xe1c\xea"),
        (ParityOdd7bit, b"ac", b"a\xe3"),
        (ParityZero7bit, b"\xe1c", b"ac"),
        (RemoveComments, b"a/*x-->b<!--y*/c--d", b"abc"),
        (RemoveComments, b"a/*/", b"a "),
        (RemoveCommentsChar, b"a/*b*/<!--c-->--#-", b"abc-"),
        (RemoveNulls, b"\0a\0\0", b"a"),
        (RemoveWhitespace, b" a\x0b\xc2b\xa0", b"ab"),
        (ReplaceComments, b"a/*x*/b*/c/*/", b"a b*/c "),
        (ReplaceNulls, b"a\0", b"a "),
        (
            Sha1,
            b"abc",
            b"\xa9\x99\x3e\x36\x47\x06\x81\x6a\xba\x3e\x25\x71\x78\x50\xc2\x6c\x9c\xd0\xd8\x9d",
        ),
        (SqlHexDecode, b"0x41424 0X 0x4", b"AB4 0X 0x4"),
        (Trim, b"\x0b a b\n", b"a b"),
        (TrimLeft, b" a ", b"a "),
        (TrimRight, b" a ", b" a"),
        (Uppercase, b"aZ\xe9", b"AZ\xe9"),
        (UrlDecode, b"a+%2541%u0041%4", b"a %41%u0041%4"),
        (UrlDecodeRepeatedly, b"%2520%252b%%34%31", b"  A"),
        (UrlDecodeUni, b"%uFF21%U0141%uff5f%u12%41", b"AA_%u12A"),
        (UrlDecodeUtf8, b"%u00e9%ud83d%ude00%ud83d%u0041", "é😀%ud83dA".as_bytes()),
        (UrlDecodeUtf8Repeatedly, b"%25u00e9%u002541", "éA".as_bytes()),
        (UrlEncode, b"a *-\xff", b"a+*%2d%ff"),
        (Utf8ToUnicode, "é€😀\0".as_bytes(), b"%u00e9%u20ac%u1f600"),
        (Utf8ToUnicode, b"\xc0\xaf\xed\xa0\x80\xc3a\xf5b\x80", b"%u002f\xc0%ud800\xeda\xf5b\x80"),
    ];
    for &(transform, input, expected) in cases {
        assert_eq!(
            run(transform, input).escape_ascii().to_string(),
            expected.escape_ascii().to_string()
        );
    }
    assert!(Transform::ALL.iter().all(|transform| cases.iter().any(|case| case.0 == *transform)));
}

#[test]
fn names_ignore_case_and_spelling() {
    assert_eq!(Transform::from_name("URLDECODEuni"), Some(UrlDecodeUni));
    assert_eq!(Transform::from_name("normalisePathWin"), Some(NormalizePathWin));
    assert_eq!(Transform::from_name(UrlDecodeUtf8.name()), None);
}

#[test]
fn a_text_without_triggers_is_unchanged() {
    let pieces = "%|%u|+|41|ff|\\|x|0x|&|&#|lt|;|/|.|..|/*|*/|--|<!--|#| |\t|\0|é|=|A|'|,";
    for text in texts(1, pieces) {
        for &transform in Transform::ALL {
            run(transform, &text);
            let Some(required_bytes) = transform.required_bytes() else { continue };
            let plain: Vec<u8> =
                text.iter().copied().filter(|&byte| !required_bytes.contains(byte)).collect();
            assert_eq!(run(transform, &plain), plain, "{transform:?}");
        }
    }
}

#[test]
fn repeated_decoding_reaches_the_fixed_point() {
    for (once, repeatedly) in
        [(UrlDecode, UrlDecodeRepeatedly), (UrlDecodeUtf8, UrlDecodeUtf8Repeatedly)]
    {
        for text in texts(2, "%|%25|25|%3|%u|u|%75|00|0025|2|5|b|+|%ud83d|%ude00|de0|%30|z") {
            let (mut expected, mut next) = (text.clone(), Vec::new());
            while once.apply(&expected, &mut next) {
                std::mem::swap(&mut expected, &mut next);
            }
            assert_eq!(run(repeatedly, &text), expected, "{}", text.escape_ascii());
        }
    }
    assert_eq!(run(UrlDecodeRepeatedly, format!("%{}41", "25".repeat(200_000)).as_bytes()), b"A");
}

#[test]
fn a_unicode_map_comes_before_folding() {
    let map = UnicodeMap::from_iter([(0x0141, b'L')]);
    let mut out = Vec::new();
    assert!(map.apply(UrlDecodeUni, b"%u0141%u0142%uff21", &mut out));
    assert_eq!(out, b"LBA");
}
