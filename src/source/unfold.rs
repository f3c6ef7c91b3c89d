//! Pretty-printed JSON → one object to a line.

use std::io::{self, BufRead, Read};

use serde::de::IgnoredAny;

/// Puts each outermost object on the line where it starts, and its inner line breaks after it, so that line numbers
/// stay true.
pub struct Unfold<R> {
    reader: R,
    depth: usize,
    in_string: bool,
    escaped: bool,
    breaks_owed: usize,
}

impl<R> Unfold<R> {
    pub fn new(reader: R) -> Unfold<R> {
        Unfold { reader, depth: 0, in_string: false, escaped: false, breaks_owed: 0 }
    }
}

/// Whether the first value runs on past its line. A cut record does not: the records after it are no part of it.
pub fn is_folded(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    let first_line =
        memchr::memchr(b'\n', head).map_or(&[][..], |end| head[..end].trim_ascii_end());
    matches!(first_line, [b'{' | b'['] | [b'{' | b'[', .., b'{' | b'[' | b','])
        && serde_json::Deserializer::from_slice(head)
            .into_iter::<IgnoredAny>()
            .next()
            .is_some_and(|first| first.err().is_none_or(|error| error.is_eof()))
}

impl<R: BufRead> Read for Unfold<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.depth == 0 && self.breaks_owed > 0 {
            let count = self.breaks_owed.min(out.len());
            out[..count].fill(b'\n');
            self.breaks_owed -= count;
            return Ok(count);
        }
        let mut count = 0;
        for (&byte, slot) in self.reader.fill_buf()?.iter().zip(out) {
            *slot = byte;
            count += 1;
            match byte {
                b'\n' if self.depth > 0 => (*slot, self.breaks_owed) = (b' ', self.breaks_owed + 1),
                _ if self.escaped => self.escaped = false,
                b'\\' => self.escaped = self.in_string,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' => self.depth += 1,
                b'}' if self.depth > 1 => self.depth -= 1,
                b'}' => {
                    self.depth = 0;
                    break;
                }
                _ => {}
            }
        }
        self.reader.consume(count);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_object_stays_on_its_first_line() {
        let text =
            io::read_to_string(Unfold::new(&b"[\n{\n\"a\":\"}\\\"\"\n},\n{\n}\n]"[..])).unwrap();
        assert_eq!(text, "[\n{ \"a\":\"}\\\"\" }\n\n,\n{ }\n\n]");
    }
}
