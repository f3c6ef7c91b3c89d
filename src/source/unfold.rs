//! Pretty-printed JSON → one object to a line.

use std::io::{self, BufRead, Read};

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

/// Whether the first line only opens brackets, or runs on into an indented one. A cut record does neither.
pub fn is_folded(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    let Some(end) = memchr::memchr(b'\n', head).filter(|_| matches!(head[0], b'{' | b'[')) else { return false };
    let (first, next) = (head[..end].trim_ascii_end(), &head[end + 1..]);
    let runs_on = matches!(first.last(), Some(b'{' | b'[' | b',')) && matches!(next.first(), Some(b' ' | b'\t'));
    let record_follows = first.ends_with(b"{") && next.starts_with(b"{");
    runs_on || (first.iter().all(|byte| b"[{ ".contains(byte)) && !record_follows)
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
        let text = io::read_to_string(Unfold::new(&b"[\n{\n\"a\":\"}\\\"\"\n},\n{\n}\n]"[..])).unwrap();
        assert_eq!(text, "[\n{ \"a\":\"}\\\"\" }\n\n,\n{ }\n\n]");
    }
}
