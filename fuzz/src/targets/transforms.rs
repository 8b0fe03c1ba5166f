//! Every transformation and detector. The input is the text.

use tamis_scan::{
    ByteSet, Detector, Transform,
    Transform::*,
    detect::{Checksum, sqli_fingerprint},
};

use crate::{Target, material};

pub const TARGET: Target = Target { name: "transforms", run, seeds, words };

fn run(text: &[u8]) {
    for &transform in Transform::ALL {
        let out = apply(transform, text);
        assert!(out.len() <= 8 * text.len() + 20, "{transform:?} grew too much");
        if let Some(required_bytes) = transform.required_bytes() {
            let calm = without(required_bytes, text);
            assert_eq!(apply(transform, &calm), calm, "{transform:?} has another trigger");
        }
    }
    for (encode, decode) in [
        (Base64Encode, Base64Decode),
        (Base64Encode, Base64DecodeExt),
        (HexEncode, HexDecode),
        (UrlEncode, UrlDecode),
        (UrlEncode, UrlDecodeUni),
    ] {
        assert_eq!(apply(decode, &apply(encode, text)), text, "{decode:?}");
    }
    for transform in [CompressWhitespace, RemoveNulls, RemoveWhitespace, Trim] {
        let once = apply(transform, text);
        assert_eq!(apply(transform, &once), once, "{transform:?} left work undone");
    }
    for (once, repeatedly) in
        [(UrlDecode, UrlDecodeRepeatedly), (UrlDecodeUtf8, UrlDecodeUtf8Repeatedly)]
    {
        let (mut expected, mut next) = (text.to_vec(), Vec::new());
        while once.apply(&expected, &mut next) {
            std::mem::swap(&mut expected, &mut next);
        }
        assert_eq!(apply(repeatedly, text), expected, "{repeatedly:?}");
    }
    detect(text);
}

fn detect(text: &[u8]) {
    for detector in Detector::ALL {
        if let (true, Some(required_bytes)) = (detector.is_match(text), detector.required_bytes()) {
            assert!(
                text.iter().any(|&it| required_bytes.contains(it)),
                "{detector:?} has no trigger"
            );
        }
    }
    assert!(sqli_fingerprint(text).is_none_or(|found| !found.as_bytes().is_empty()));
    assert!(str::from_utf8(text).is_err() || !Detector::InvalidUtf8.is_match(text));
    assert!(!Detector::InvalidUrlEncoding.is_match(&apply(UrlEncode, text)));
    for checksum in [Checksum::Card, Checksum::Cpf, Checksum::Ssn, Checksum::Svnr] {
        assert!(!checksum.is_valid(text) || text.iter().any(u8::is_ascii_digit), "{checksum:?}");
    }
}

fn apply(transform: Transform, text: &[u8]) -> Vec<u8> {
    let mut out = b"stale".to_vec();
    if !transform.apply(text, &mut out) {
        return text.to_vec();
    }
    assert_ne!(out, text, "{transform:?} reported a change");
    out
}

fn without(bytes: ByteSet, text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|&byte| !bytes.contains(byte)).collect()
}

fn seeds() -> Vec<Vec<u8>> {
    let records = material::records("corpora/traffic/sample.jsonl", &tamis_filter::Scheme::http());
    let uris = records.iter().map(|record| record.request().uri().to_vec());
    uris.chain(words().lines().map(|line| line.trim().into())).collect()
}

fn words() -> String {
    r#"%u %25 %ud83d%ude00 %uff21 %u0025 \x41 \u0041 \101 \00ff21 0x41 QUJD== é € 😀
    &#x41; &#65; &lt; &gt; &quot; &amp; &nbsp; /* */ /*! <!-- --> -- /../ /./ \..\
    1' or '1'='1 union all select not in like into outfile group by collate sleep( user() if(
    @@v `a` $a$ q'[ u&' n' b'1' x'1' 1e+1 1f 0b1 :: <=> \N { } sp_password
    <script> <a href=javascript: onload= style= xmlns xlink <!doctype <?import <![CDATA[ [if <% %>
    data: view-source attributeName=
    4111-1111-1111-1111
    111.444.777-35
    078-05-1120"#
        .into()
}
