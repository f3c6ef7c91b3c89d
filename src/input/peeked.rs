//! A reader whose start can be looked at first.

use std::io::{self, Read};

pub(crate) struct Peeked<R> {
    head: Vec<u8>,
    handed_out: usize,
    /// None once it has ended, so that a small file costs no further reads.
    rest: Option<R>,
    /// Held back until the bytes before it have been read.
    failure: Option<io::Error>,
}

impl<R: Read> Peeked<R> {
    pub(crate) fn new(mut reader: R, length: usize) -> Peeked<R> {
        let mut head = vec![0; length];
        let (filled, failure) = read_fully(&mut reader, &mut head);
        head.truncate(filled);
        Peeked { head, handed_out: 0, rest: (filled == length).then_some(reader), failure }
    }

    pub(crate) fn head(&self) -> &[u8] {
        &self.head
    }

    /// Whether the head is all there is.
    pub(crate) fn is_whole(&self) -> bool {
        self.rest.is_none()
    }

    pub(crate) fn failure(&mut self) -> Option<io::Error> {
        self.failure.take()
    }
}

impl<R: Read> Read for Peeked<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.handed_out < self.head.len() {
            let count = (&self.head[self.handed_out..]).read(out)?;
            self.handed_out += count;
            return Ok(count);
        }
        self.failure().map_or(Ok(()), Err)?;
        self.rest.as_mut().map_or(Ok(0), |rest| rest.read(out))
    }
}

/// Fills `buffer` unless the reader ends or fails first.
/// Unlike `read_exact`, it says how much it got.
pub(crate) fn read_fully(reader: &mut impl Read, buffer: &mut [u8]) -> (usize, Option<io::Error>) {
    let mut filled = 0;
    while filled < buffer.len() {
        match reader.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return (filled, Some(error)),
        }
    }
    (filled, None)
}
