//! The records that were found, each on the line where it started.

use std::collections::VecDeque;
use std::io::{self, Read};

/// The output lines that were added to part the records of one input line, in order.
#[derive(Debug, Default)]
pub(crate) struct AddedLines(Vec<u64>);

impl AddedLines {
    /// The input line that an output line came from.
    pub(crate) fn true_line(&self, line: u64) -> u64 {
        line - self.0.partition_point(|&added| added <= line) as u64
    }
}

#[derive(Default)]
pub(crate) struct Unfolded {
    /// Each record, after the number of line breaks that go before it.
    queue: VecDeque<(u64, io::Cursor<Vec<u8>>)>,
    /// The input line of the last record, or 0.
    line: u64,
    pub added: AddedLines,
    /// The last record may still be being written, which a missing line break tells its reader.
    pub may_be_growing: bool,
}

impl Unfolded {
    /// With `own_line`, a record that shares its input line with the last one gets a new line.
    pub(crate) fn push(&mut self, line: u64, json: &[u8], own_line: bool) {
        let mut breaks = line.saturating_sub(self.line.max(1));
        if line <= self.line && own_line {
            breaks = 1;
            self.added.0.push(self.line + self.added.0.len() as u64 + 1);
        }
        self.line = self.line.max(line);
        self.may_be_growing = false;
        self.queue.push_back((breaks, io::Cursor::new(json.to_vec())));
    }

    pub(crate) fn end(&mut self) {
        if self.has_record() && !self.may_be_growing {
            self.queue.push_back((1, io::Cursor::default()));
        }
    }

    pub(crate) fn has_record(&self) -> bool {
        self.line > 0
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }
}

impl Read for Unfolded {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Some((breaks, json)) = self.queue.front_mut() else { return Ok(0) };
        let filled = (*breaks).min(out.len() as u64) as usize;
        out[..filled].fill(b'\n');
        *breaks -= filled as u64;
        let count = filled + json.read(&mut out[filled..])?;
        if *breaks == 0 && json.position() == json.get_ref().len() as u64 {
            self.queue.pop_front();
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_of_one_line_are_parted_and_keep_its_number() {
        let mut output = Unfolded::default();
        for (line, json) in [(2, "a"), (2, "b"), (2, "c"), (4, "d")] {
            output.push(line, json.as_bytes(), true);
        }
        output.end();
        assert_eq!(io::read_to_string(&mut output).unwrap(), "\na\nb\nc\n\nd\n");
        assert_eq!([2, 3, 4, 6].map(|line| output.added.true_line(line)), [2, 2, 2, 4]);
    }
}
