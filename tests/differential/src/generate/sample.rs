//! Strings that a rule's operators match, or nearly match.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use tamis_seclang::pcre;

use super::{Choose, damage, encode, place};
use crate::request::Request;
use crate::rules::{Link, Rule};

pub const SQL: &str = "1¦1¦2.5¦0x1f¦1e¦a¦a.b¦@v¦'¦'¦\"¦`¦'a'¦ ¦ ¦ ¦(¦)¦,¦;¦.¦=¦<>¦+¦-¦*¦||¦!¦::¦\\¦{¦}¦$¦[¦]¦--¦#¦/*¦*/¦\n¦ or ¦ and ¦ not ¦ in ¦ like ¦ union ¦ all ¦select ¦ from ¦ order by ¦ into ¦ int ¦null¦user¦sleep(¦if¦ collate ";
pub const HTML: &str = "<¦<¦</¦>¦/¦=¦=¦ ¦ ¦'¦\"¦`¦a¦\0¦script¦svg¦img¦style¦href¦onload¦onclick¦onx¦xmlns¦javascript:¦data¦&#106;¦<!¦--¦<?¦<%¦xml¦doctype¦[if¦[CDATA[¦]]>¦import";

pub struct Sampler<'r> {
    links: Vec<(&'r Link, Option<Hir>)>,
}

impl<'r> Sampler<'r> {
    pub fn new(rule: &'r Rule) -> Self {
        let pattern = |link: &Link| pcre::translate(link.argument.as_bytes(), false).ok();
        let links = rule
            .links
            .iter()
            .map(|link| (link, (link.operator == "rx").then(|| pattern(link)).flatten()));
        Self { links: links.collect() }
    }

    /// Adds to `request` what the rule looks for, in the place that `round` picks.
    pub fn aim(&self, round: usize, request: &mut Request, rng: &mut Rng) {
        let (head, _) = self.links[0];
        let mut text = self.text(0, rng);
        for (index, &(link, _)) in self.links.iter().enumerate().skip(1) {
            let more = self.text(index, rng);
            if place::is_in_traffic(link) {
                place::put(&rng.one(&link.targets), &more, request, rng);
            } else if !link.negated && rng.bool() {
                text.extend(more);
            }
        }
        if rng.one_in(5) {
            damage(&mut text, rng);
        }
        if rng.one_in(3) {
            let around = "¦¦ ¦x¦see ¦ and so on¦/¦=¦\n¦1¦é";
            text = [rng.piece(around).as_bytes(), &text, rng.piece(around).as_bytes()].concat();
        }
        match rng.u8(..6) {
            0 | 1 if !head.transforms.is_empty() => {
                text = encode::disguise(&rng.one(&head.transforms), &text, rng)
            }
            2 => text = encode::disguise(rng.one(encode::DISGUISES), &text, rng),
            _ => {}
        }
        place::put(&head.targets[round % head.targets.len()], &text, request, rng);
    }

    fn text(&self, index: usize, rng: &mut Rng) -> Vec<u8> {
        let (link, pattern) = &self.links[index];
        let mut text = Vec::new();
        match (link.operator.as_str(), pattern) {
            (_, Some(pattern)) => sample(pattern, &mut text, rng),
            ("pm", _) => text.extend(rng.one(&link.phrases).bytes()),
            ("detectSQLi", _) => text.extend(rng.pieces(SQL, 12).bytes()),
            ("detectXSS", _) => text.extend(rng.pieces(HTML, 14).bytes()),
            ("validateByteRange" | "validateUtf8Encoding", _) => {
                text.extend((0..4).map(|_| rng.u8(..) >> rng.u8(..8)))
            }
            _ => text.extend(link.argument.bytes()),
        }
        if link.negated {
            damage(&mut text, rng);
        }
        text
    }
}

/// Writes a string of the pattern's language, taking no notice of its anchors.
pub fn sample(pattern: &Hir, out: &mut Vec<u8>, rng: &mut Rng) {
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => out.extend(&literal.0),
        HirKind::Class(class) => out.extend(member(class, rng)),
        HirKind::Capture(capture) => sample(&capture.sub, out, rng),
        HirKind::Concat(parts) => parts.iter().for_each(|part| sample(part, out, rng)),
        HirKind::Alternation(choices) => sample(&choices[rng.usize(..choices.len())], out, rng),
        HirKind::Repetition(repetition) => {
            let count = repetition.min + rng.one(&[0, 0, 0, 1, 1, 3]);
            (0..count.min(repetition.max.unwrap_or(count)))
                .for_each(|_| sample(&repetition.sub, out, rng));
        }
    }
}

/// Mostly a printable one, where there is any.
fn member(class: &Class, rng: &mut Rng) -> Option<u8> {
    let class = match class {
        Class::Bytes(class) => class.clone(),
        Class::Unicode(class) => class.to_byte_class()?,
    };
    let members: Vec<u8> = class.iter().flat_map(|range| range.start()..=range.end()).collect();
    let printable: Vec<u8> =
        members.iter().copied().filter(|byte| matches!(byte, b' '..=b'~')).collect();
    let members = if printable.is_empty() || rng.one_in(12) { members } else { printable };
    rng.choice(members)
}
