//! Rules that look uploads up in an index.

use std::{fs, path::PathBuf};

use tamis::{
    Action, Compiler, ImageIndex, Limit, Request, RuleFile, RuleSet,
    hash::{HashIndex, Kind, Threshold},
};

const RULES: &str = r#"
rules:
  - {id: unchecked, action: log, expression: 'any(image_unchecked(http.request.body.multipart.values[*]))'}
  - {id: raw, action: block, expression: 'image_listed(http.request.body.raw, "spam")'}
  - {id: part, action: block, expression: 'any(image_listed(http.request.body.multipart.values[*], "spam"))'}
"#;

fn corpus(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../corpora/hashes").join(name)
}

fn picture(name: &str) -> Vec<u8> {
    fs::read(corpus("uploads").join(name)).unwrap()
}

fn index() -> ImageIndex {
    ImageIndex::load(corpus("partner.csv")).unwrap()
}

fn compiler() -> Compiler {
    Compiler::new().image_index("spam", &index()).clone()
}

fn compile(compiler: &Compiler) -> RuleSet {
    compiler.compile(&[RuleFile::new("rules", RULES)]).unwrap()
}

fn put(body: Vec<u8>) -> Request {
    Request::new("PUT", "/").set_body(body).clone()
}

fn form(parts: &[Vec<u8>]) -> Request {
    let head = b"--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"f\"\r\n\r\n";
    let mut body: Vec<u8> = parts.iter().flat_map(|it| [head, &it[..], b"\r\n"].concat()).collect();
    body.extend(b"--b--\r\n");
    put(body).add_header("Content-Type", "multipart/form-data; boundary=b").clone()
}

#[test]
fn blocks_a_listed_picture_and_keeps_the_entry_from_the_client() {
    let rules = compile(&compiler());
    assert!(rules.may_block());
    let requests =
        [(put(picture("c.webp")), "raw"), (form(&[picture("b.jpg"), picture("c.webp")]), "part")];
    for (request, rule) in requests {
        let verdict = rules.evaluate(&request);
        assert_eq!(verdict.rule(), Some(rule));
        let hits: Vec<_> =
            verdict.image_hits().map(|it| (it.index(), it.id(), it.distance())).collect();
        assert_eq!(hits, [("spam", "p1", 12)]);
        assert_eq!(verdict.reply(), Some(&tamis::Response::new(403)));
    }
    let verdict = rules.evaluate(&put(picture("b.jpg")));
    assert_eq!((verdict.action(), verdict.image_hits().len()), (Action::Allow, 0));
}

#[test]
fn the_threshold_is_inclusive() {
    for (bits, action) in [(11.0, Action::Allow), (12.0, Action::Block)] {
        let index = index().with_threshold(Threshold::distance(bits).unwrap()).unwrap();
        let rules = compile(Compiler::new().image_index("spam", &index));
        assert_eq!(rules.evaluate(&put(picture("c.webp"))).action(), action);
    }
}

#[test]
fn tells_why_an_upload_was_not_checked() {
    let heic = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic".to_vec();
    for (body, status) in [
        (picture("a.jpg"), "checked"),
        (picture("f.png"), "low_quality"),
        (picture("g.jpg"), "undecodable"),
        (heic, "undecodable"),
        (b"BMW and GIF89a".to_vec(), "not_image"),
        (Vec::new(), "not_image"),
    ] {
        let test = format!(r#"image_status(http.request.body.raw) eq "{status}""#);
        assert!(compiler().filter(&test).unwrap().matches(&put(body)), "{status}");
    }
}

#[test]
fn decodes_an_upload_once_for_all_rules() {
    // Each attempt to decode it leaves a notice.
    let verdict = compile(&compiler()).evaluate(&form(&[picture("g.jpg"), picture("g.jpg")]));
    let notices = Vec::from_iter(verdict.notices());
    assert_eq!(notices, ["a picture could not be checked: the JPEG file is cut short"]);
    assert_eq!(Vec::from_iter(verdict.matches().map(|it| it.id())), ["unchecked"]);
}

#[test]
fn a_picture_over_a_limit_is_unchecked() {
    let request = form(&[picture("b.jpg"), picture("c.webp")]);
    for (limit, enough) in [(Limit::ImagePixels, 128 * 128), (Limit::Images, 2)] {
        let judge = |value| compile(compiler().limit(limit, value)).evaluate(&request);
        assert_eq!(judge(enough).notices().next(), None);
        let verdict = judge(enough - 1);
        assert_eq!(verdict.matches().next().unwrap().id(), "unchecked");
        assert!(verdict.notices().all(|it| it.contains(&format!("`{limit}`"))), "{limit}");
    }
}

#[test]
fn mistakes_are_load_errors() {
    let error = |text| compiler().filter(text).unwrap_err().to_string();
    assert!(
        error(r#"image_listed(http.request.body.raw, "spma")"#).contains("unknown index `spma`")
    );
    assert!(error("image_listed(http.request.body.raw, http.host)").contains("string literal"));
    assert!(ImageIndex::new(HashIndex::new(Kind::L2)).is_err());
    let wrong_kind = ImageIndex::load(corpus("list.txt")).unwrap_err().to_string();
    assert_eq!(wrong_kind.matches("list.txt").count(), 1, "{wrong_kind}");
    assert!(wrong_kind.contains("line 2: 144 bytes, expected 32"), "{wrong_kind}");
    assert!(ImageIndex::load(corpus("absent")).is_err());
}
