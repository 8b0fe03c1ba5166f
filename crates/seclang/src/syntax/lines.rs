//! Joins continued lines and drops comments.

use std::ops::Range;

/// One directive, with its continuation lines joined.
#[derive(Debug, Default)]
pub(crate) struct Line {
    pub text: Vec<u8>,
    /// Where each physical line starts: in `text`, and in the file.
    starts: Vec<(usize, usize)>,
}

impl Line {
    /// Returns the span in the file of a slice of `text`. Any other slice gives the whole line.
    pub fn span(&self, piece: &[u8]) -> Range<usize> {
        let start = piece.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        if start > self.text.len() {
            return self.span(self.text.trim_ascii());
        }
        match piece.len() {
            0 => self.in_file(start)..self.in_file(start),
            length => self.in_file(start)..self.in_file(start + length - 1) + 1,
        }
    }

    fn in_file(&self, offset: usize) -> usize {
        let (in_text, in_file) =
            self.starts[self.starts.partition_point(|&(start, _)| start <= offset) - 1];
        in_file + offset - in_text
    }
}

/// The directives of a file, in order.
pub(crate) fn lines(file: &[u8]) -> impl Iterator<Item = Line> {
    let mut offset = 0;
    let mut physical = file.split_inclusive(|&byte| byte == b'\n').map(move |line| {
        offset += line.len();
        (offset - line.len(), line.trim_ascii_end())
    });
    std::iter::from_fn(move || {
        loop {
            let (mut start, mut text) = physical.next()?;
            let comment = text.trim_ascii_start().strip_prefix(b"#");
            if comment.is_some_and(|comment| !is_rule(comment.trim_ascii_start())) {
                continue;
            }
            let mut line = Line::default();
            loop {
                let continued = text.strip_suffix(b"\\");
                line.starts.push((line.text.len(), start));
                line.text.extend_from_slice(continued.unwrap_or(text));
                match continued.and_then(|_| physical.next()) {
                    Some(next) => (start, text) = next,
                    None => break,
                }
            }
            if comment.is_none() && !line.text.trim_ascii().is_empty() {
                return Some(line);
            }
        }
    })
}

/// Whether a comment is a disabled rule. Only such a comment extends over continuation lines.
fn is_rule(comment: &[u8]) -> bool {
    let word = comment.split(|byte| !byte.is_ascii_alphabetic()).next().unwrap_or_default();
    word.eq_ignore_ascii_case(b"SecRule") || word.eq_ignore_ascii_case(b"SecAction")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(file: &str) -> Vec<String> {
        lines(file.as_bytes()).map(|line| String::from_utf8(line.text).unwrap()).collect()
    }

    #[test]
    fn joins_continued_lines_with_either_line_end() {
        assert_eq!(texts("a \\\n  b\r\n\r\nc\\\r\nd\\"), ["a   b", "cd"]);
    }

    #[test]
    fn only_a_commented_rule_takes_its_continuation() {
        assert_eq!(texts("# SecRule A \\\n  \"b\" \\\n c\nd\n  # C:\\\ne"), ["d", "e"]);
    }

    #[test]
    fn spans_point_into_the_file() {
        let file = b"# note\nab \\\r\n cd ef";
        let line = lines(file).next().unwrap();
        assert_eq!(&file[line.span(&line.text[4..6])], b"cd");
        assert_eq!(&file[line.span(&line.text[1..5])], b"b \\\r\n c");
        assert_eq!(line.span(b"elsewhere"), 7..file.len());
    }
}
