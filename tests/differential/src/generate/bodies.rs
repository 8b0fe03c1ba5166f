//! Bodies that use the corners of their formats, a third of them damaged.

use fastrand::Rng;

use super::{Choose, damage};
use crate::request::{FORM, JSON, MULTIPART, Request, XML};

pub const PAIRS: &str = "a¦b¦A¦1¦=¦=¦&¦&¦;¦+¦%20¦%41¦%¦%4¦%zz¦%u0041¦%00¦%26¦%c3%a9¦%ff¦é¦[]";

pub fn request(rng: &mut Rng) -> Request {
    let (content_type, body) = match rng.u8(..7) {
        0 => (FORM.into(), rng.pieces(PAIRS, 12)),
        1 | 2 => (JSON.into(), json(3, rng)),
        3 | 4 => (XML.into(), xml(rng)),
        _ => (multipart_type(rng), multipart(rng)),
    };
    let mut body = body.into_bytes();
    if rng.one_in(3) {
        damage(&mut body, rng);
    }
    Request::post(&content_type, body)
}

/// The first of the pieces, and now and then another.
fn mostly<'t>(pieces: &'t str, rng: &mut Rng) -> &'t str {
    if rng.one_in(10) { rng.piece(pieces) } else { pieces.split('¦').next().unwrap_or_default() }
}

fn json(depth: u8, rng: &mut Rng) -> String {
    let string = |rng: &mut Rng| {
        format!(
            "\"{}\"",
            rng.pieces(
                r#"a¦b¦a¦ ¦.¦é¦😀¦\n¦\"¦\\¦\/¦\u0041¦\u0000¦\u20ac¦\ud83d\ude00¦\ud83d.¦\udc00"#,
                3
            )
        )
    };
    let value = match rng.u8(if depth == 0 { 0..2 } else { 0..5 }) {
        0 => string(rng),
        1 => rng.piece("0¦-12¦1.50¦2E+3¦-0e0¦99999999999999999999¦true¦false¦null").into(),
        2 => format!(
            "[{}]",
            (0..rng.u8(..4)).map(|_| json(depth - 1, rng)).collect::<Vec<_>>().join(",")
        ),
        _ => {
            let members =
                (0..rng.u8(..4)).map(|_| format!("{}:{}", string(rng), json(depth - 1, rng)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
    };
    value + mostly("¦ ¦\r\n¦\t¦\x0c", rng)
}

fn xml(rng: &mut Rng) -> String {
    let declaration = rng.piece("¦¦\u{feff}¦ ¦<?xml version=\"1.0\"?>\n¦<?xml version='1.0' encoding='UTF-8' standalone='yes'?>¦<?xml version='1.1' encoding='ISO-8859-1'?>");
    let declarations = "<!ENTITY e 'E&#65;&amp;'>¦<!ENTITY e '<b>x</b>'>¦<!ENTITY e SYSTEM 'absent.txt'>¦<!ENTITY % p '<!ENTITY e \"P\">'>%p;¦<!ELEMENT a ANY>¦<!--c-->¦ ";
    let doctype = match rng.u8(..8) {
        0 => format!("<!DOCTYPE a [{}]>", rng.pieces(declarations, 3)),
        1 => "<!DOCTYPE a SYSTEM \"absent.dtd\">".into(),
        _ => String::new(),
    };
    let entity = if doctype.is_empty() { "" } else { "¦&e;¦&e;" };
    [declaration, &doctype, &element(2, entity, rng), mostly("¦\n¦<!--c-->¦x¦<a/>", rng)].concat()
}

fn element(depth: u8, entity: &str, rng: &mut Rng) -> String {
    let text = format!("a¦b c¦ ¦\r\n¦\t¦é¦>¦]¦&lt;¦&amp;¦&#65;¦&#xe9;¦&#10;{entity}");
    let name = rng.piece("a¦b¦p:c¦é-1");
    let mut tag = format!("<{name}");
    for attribute in ["x", "p:y", "xmlns", "xmlns:p", "xml:lang"] {
        if rng.one_in(4) {
            tag += &format!(" {attribute}{}\"u{}\"", mostly("=¦ = ", rng), rng.pieces(&text, 3));
        }
    }
    let content = (0..rng.u8(..4)).map(|_| match rng.u8(..5) {
        0 | 1 if depth > 0 => element(depth - 1, entity, rng),
        2 => rng.piece("<![CDATA[<&]>\r\n]]>¦<!-- c -->¦<?p i?>").into(),
        _ => rng.pieces(&text, 4),
    });
    match content.collect::<String>() {
        content if content.is_empty() => tag + "/>",
        content => format!("{tag}>{content}</{name}>"),
    }
}

fn multipart_type(rng: &mut Rng) -> String {
    let parameters = "; boundary=\"b0\"¦;boundary=b0¦ boundary=b0¦; boundary =b0¦; boundary= b0¦; Boundary=b0¦; boundary=b0; charset=utf-8¦; charset=utf-8; boundary=b0¦; boundary=b0; boundary=b1¦; boundary=¦; boundary=\"b0¦; boundary=b0 ¦; boundary=b¦; boundary=b0@¦; boundary=\"b0\"; a=b¦";
    if rng.one_in(6) {
        format!("multipart/form-data{}", rng.piece(parameters))
    } else {
        MULTIPART.into()
    }
}

fn multipart(rng: &mut Rng) -> String {
    let mut body = mostly("¦¦\r\n¦text\r\n¦--x\r\n", rng).to_owned();
    let line =
        |text: &str, rng: &mut Rng| format!("{text}{}", if rng.one_in(60) { "\n" } else { "\r\n" });
    for _ in 0..rng.u8(1..3) {
        body += &line(mostly("--b0¦--b0¦--b0¦--b0¦--b0 ¦-- b0¦--\"b0\"", rng), rng);
        let disposition = [
            mostly("Content-Disposition: form-data; ¦content-disposition:form-data;¦Content-Disposition: form-data;\r\n\t¦Content-Disposition: attachment; ¦X: ", rng),
            mostly(r#"name="a"¦name=b¦name='c'¦name="d\"\\\e"¦name = "é"¦name=""¦name="a"; name="b"¦name="_charset_"¦name="a";¦name="a"; size=1"#, rng),
            rng.piece(r#"¦¦¦; filename="a.txt"¦; filename=""¦; filename="c:\b.png"; filename*=UTF-8''b%20.png"#),
        ];
        body += &line(&disposition.concat(), rng);
        if rng.one_in(5) {
            let headers = "Content-Type: text/plain¦Content-Type: image/png¦Content-Type: text/plain; charset=utf-8¦Content-Transfer-Encoding: 8bit¦X-é:¦no colon¦: x¦\x0bfolded";
            body += &line(rng.piece(headers), rng);
        }
        body += &line("", rng);
        body += &line(mostly("some text¦¦%41+¦x\r\ny¦--¦--b¦x--b0¦\0¦utf-8", rng), rng);
    }
    body + mostly("--b0--\r\n¦--b0--¦--b0--\n¦--b0--\r\n\r\n¦--b0--x¦--b0\r\n¦--x\r\n¦", rng)
}
