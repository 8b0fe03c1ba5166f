//! Reports curly quotes and no-break spaces in a directive that was copied from a web page.

use tamis_diagnostic::{Diagnostic, Pasted, pasted};

use super::Directive;

impl Directive<'_> {
    /// `diagnostics[known..]` are this directive's. Adds a hint to its first error, which such a
    /// character probably caused. With no error, warns if the character is in a pattern or a name.
    pub(super) fn hint_pasted(&self, diagnostics: &mut Vec<Diagnostic>, known: usize) {
        if self.line.text.is_ascii() {
            return;
        }
        let whole = self.line.span(self.line.text.trim_ascii());
        let is_its_error = |it: &&mut Diagnostic| {
            it.is_error() && it.file() == self.source.name() && it.span().start >= whole.start
        };
        if let Some(error) = diagnostics[known..].iter_mut().find(is_its_error) {
            if let Some((_, found)) = found_in(&self.line.text).next() {
                *error = error.clone().with_help(found.help);
            }
        } else if let Some((character, found)) = self.unintended() {
            let message = "this character is taken literally, not as what it looks like";
            diagnostics.push(self.site(character).warning(message).with_help(found.help));
        }
    }

    /// Finds such a character, except in actions, or a curly quote in a properly quoted argument.
    fn unintended(&self) -> Option<(&[u8], Pasted)> {
        let has_actions = |name: &&str| self.name.eq_ignore_ascii_case(name.as_bytes());
        let before_actions = [("SecRule", 2), ("SecAction", 0), ("SecDefaultAction", 0)];
        let count =
            before_actions.iter().find(|it| has_actions(&it.0)).map_or(usize::MAX, |it| it.1);
        self.arguments.iter().take(count).find_map(|argument| {
            let before = &self.source.text().as_bytes()[..self.line.span(argument).start];
            let is_bare = !before.ends_with(b"\"");
            found_in(argument).find(|(_, it)| !it.is_quote || is_bare)
        })
    }
}

fn found_in(text: &[u8]) -> impl Iterator<Item = (&[u8], Pasted)> {
    text.utf8_chunks()
        .map(|chunk| chunk.valid())
        .flat_map(|text| pasted(text).map(|found| (&text.as_bytes()[found.span.clone()], found)))
}
