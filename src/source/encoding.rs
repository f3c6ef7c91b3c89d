//! Bytes → text. A byte order mark alone chooses the encoding; what then is no text is named.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

pub(crate) const UNREADABLE: &str = "it cannot be read as text, and may hold a denial; save the \
                                     whole file as UTF-8, or as UTF-16 with a byte order mark";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Utf8,
    Utf8WithMark,
    Utf16,
}

impl Encoding {
    /// The encoding that `decode` will choose.
    pub(crate) fn of(head: &[u8]) -> Encoding {
        match head {
            [0xef, 0xbb, 0xbf, ..] => Encoding::Utf8WithMark,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Encoding::Utf16,
            _ => Encoding::Utf8,
        }
    }
}

pub(crate) fn decode(bytes: impl Read) -> io::Result<impl Read> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.utf8_passthru(true).strip_bom(true).build_with_buffer(bytes, [0; 1024])
}

pub(crate) fn is_binary(head: &[u8]) -> bool {
    // The head may end inside a character.
    head.contains(&0) && str::from_utf8(head).is_err_and(|error| error.error_len().is_some())
}

/// Whether a line was written in another encoding than its file, as a second program's `>>` does.
/// JSON then has a NUL between its signs, or turns into a long run without any ASCII.
pub(crate) fn is_garbled(line: &[u8], is_ended: bool, encoding: Encoding) -> bool {
    let has_nuls = memchr::memchr(0, line).is_some()
        && (has_bytes(line, b"\"\0:\0") || has_bytes(line, b" \0t\0o\0o\0l\0="));
    has_nuls || (encoding == Encoding::Utf16 && has_long_run(line, is_ended))
}

fn has_long_run(line: &[u8], is_ended: bool) -> bool {
    (!is_ended && line.last_chunk().is_some_and(lacks_ascii))
        || (line.first_chunk().is_some_and(lacks_ascii) && has_bytes(line, b"{\""))
}

fn lacks_ascii(run: &[u8; 96]) -> bool {
    !run.iter().any(u8::is_ascii)
}

pub(crate) fn has_bytes(text: &[u8], part: &[u8]) -> bool {
    memchr::memmem::find(text, part).is_some()
}

/// Remembers the last bytes that went through it, at no cost for the others.
pub(crate) struct Tail<R> {
    reader: R,
    last: [u8; 16],
}

impl<R> Tail<R> {
    pub(crate) fn new(reader: R) -> Tail<R> {
        Tail { reader, last: [b' '; 16] }
    }

    /// Whether text and single NULs take turns there. A crash leaves only runs of them.
    pub(crate) fn is_garbled(&self) -> bool {
        self.last.windows(3).filter(|bytes| matches!(bytes, [1..=255, 0, 1..=255])).count() > 2
    }
}

impl<R: Read> Read for Tail<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(out)?;
        let new = count.min(self.last.len());
        let kept = self.last.len() - new;
        self.last.copy_within(new.., 0);
        self.last[kept..].copy_from_slice(&out[count - new..count]);
        Ok(count)
    }
}
