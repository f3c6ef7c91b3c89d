//! Follows the grammar of one JSON object from line to line, which a parser cannot: it has to be
//! possible to try a line and to take it back.

use crate::json::split_string;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Progress {
    /// The object ends after this many bytes of the line.
    Closed(usize),
    Open(Nesting),
    /// The line cannot be the object's next part.
    Broken,
}

#[derive(Debug, Default, Clone, Copy, PartialEq)]
enum Next {
    #[default]
    Value,
    Key,
    Colon,
    Comma,
}

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) struct Nesting {
    /// One bit for each open level, the innermost lowest, which is set for an object.
    objects: u128,
    depth: u32,
    next: Next,
}

impl Nesting {
    pub(crate) fn feed(mut self, line: &[u8]) -> Progress {
        let mut at = 0;
        while let Some(&byte) = line.get(at) {
            let in_object = self.objects & 1 == 1;
            let mut length = Some(1);
            self.next = match (byte, self.next) {
                (b' ' | b'\t' | b'\r', next) => next,
                (b'{' | b'[', Next::Value) if self.depth < u128::BITS => {
                    self.objects = self.objects << 1 | u128::from(byte == b'{');
                    self.depth += 1;
                    if byte == b'{' { Next::Key } else { Next::Value }
                }
                (b'}', Next::Key | Next::Comma) | (b']', Next::Value | Next::Comma)
                    if self.depth > 0 && in_object == (byte == b'}') =>
                {
                    self.objects >>= 1;
                    self.depth -= 1;
                    if self.depth == 0 {
                        return Progress::Closed(at + 1);
                    }
                    Next::Comma
                }
                (b',', Next::Comma) if in_object => Next::Key,
                (b',', Next::Comma) | (b':', Next::Colon) => Next::Value,
                (b'"', Next::Key | Next::Value) => {
                    length = split_string(&line[at..]).map(|(string, _)| string.len());
                    if self.next == Next::Key { Next::Colon } else { Next::Comma }
                }
                (_, Next::Value) => {
                    length = scalar_length(&line[at..]);
                    Next::Comma
                }
                _ => return Progress::Broken,
            };
            let Some(length) = length else { return Progress::Broken };
            at += length;
        }
        Progress::Open(self)
    }
}

fn scalar_length(text: &[u8]) -> Option<usize> {
    let length = text.iter().position(|byte| b" \t\r,]}".contains(byte)).unwrap_or(text.len());
    let is_scalar = serde_json::from_slice::<serde::de::IgnoredAny>(&text[..length]).is_ok();
    is_scalar.then_some(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_fits_only_where_the_grammar_allows_it() {
        let Progress::Open(open) = Nesting::default().feed(br#"{"a": [1, "}\"", {}],"#) else {
            panic!("the object should be open");
        };
        assert_eq!(open.feed(br#" "b": null} and more"#), Progress::Closed(11));
        for other in ["npm warn", "{", "12", r#""b": "cut"#, "]"] {
            assert_eq!(open.feed(other.as_bytes()), Progress::Broken, "{other}");
        }
    }
}
