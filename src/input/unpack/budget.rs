//! The limit on how far one input may expand, and the errors that end its reading.

use std::cell::Cell;
use std::fmt;
use std::io::{self, Read};

const EXPANSION: u64 = 1000;
const ALWAYS_EXPANDED: u64 = 1 << 30;

/// The input is past a limit, as opposed to damaged.
#[derive(Debug)]
struct PastLimit(&'static str);

impl fmt::Display for PastLimit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "refused: {}", self.0)
    }
}

impl std::error::Error for PastLimit {}

pub(crate) fn refused(why: &'static str) -> io::Error {
    io::Error::other(PastLimit(why))
}

pub(crate) fn damaged(cause: impl fmt::Display) -> io::Error {
    io::Error::other(format!("the archive is cut or damaged: {cause}"))
}

/// Words an error from inside an archive. A refusal stays as it is.
pub(crate) fn explain(error: io::Error) -> io::Error {
    if error.get_ref().is_some_and(|inner| inner.is::<PastLimit>()) {
        error
    } else {
        damaged(error)
    }
}

#[derive(Default)]
pub(crate) struct Budget {
    packed: Cell<u64>,
    expanded: Cell<u64>,
}

impl Budget {
    pub(crate) fn is_spent(&self) -> bool {
        self.expanded.get() > ALWAYS_EXPANDED.max(self.packed.get().saturating_mul(EXPANSION))
    }

    pub(crate) fn set_packed_size(&self, size: u64) {
        self.packed.set(size);
    }

    pub(crate) fn packed<R>(&self, reader: R) -> Metered<'_, R> {
        Metered { reader, budget: self, counter: &self.packed }
    }

    pub(crate) fn expanding<R>(&self, reader: R) -> Metered<'_, R> {
        Metered { reader, budget: self, counter: &self.expanded }
    }
}

pub(crate) struct Metered<'a, R> {
    reader: R,
    budget: &'a Budget,
    counter: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.budget.is_spent() {
            return Err(refused("it expands more than 1,000 times, to over 1 GiB"));
        }
        let count = self.reader.read(out)?;
        self.counter.set(self.counter.get() + count as u64);
        Ok(count)
    }
}
