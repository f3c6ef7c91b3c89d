//! A file → the plain byte streams in it, through compression and archives. Nothing is written to disk.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read, Seek};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder};

use super::packing::{Packing, packing, unreadable_archive};
use super::{Input, Peeked, Problem};

const MOST_LEVELS: usize = 3;
/// `.tar.gz.gz` happens by accident; more layers than this are an attack.
const MOST_COMPRESSIONS: usize = 2;
const EXPANSION: u64 = 1000;
const ALWAYS_EXPANDED: u64 = 1 << 30;
/// A zip keeps its index at its end, so one that cannot be read from disk is held in memory.
const LARGEST_HELD_ZIP: u64 = 1 << 30;
const BUFFER: usize = 64 << 10;
/// Enough to see a tar header, and all of a tiny file in one read.
const HEAD: usize = 16 << 10;

pub trait Visitor {
    /// Whether a member of an archive is worth opening.
    fn wants(&mut self, name: &str) -> bool;
    /// `file` is given when the bytes are simply that file's, and there may be many. Returns the error that cut it.
    fn visit(
        &mut self,
        name: &str,
        bytes: Peeked<&mut dyn Read>,
        file: Option<&File>,
    ) -> io::Result<()>;
    fn complain(&mut self, problem: Problem);
}

pub fn unpack(input: &Input, visitor: &mut impl Visitor) {
    let file = match input.path.as_ref().map(File::open).transpose() {
        Ok(file) => file,
        // The client deletes old transcripts while it runs.
        Err(error) if error.kind() == ErrorKind::NotFound && !input.named => return,
        Err(error) => return visitor.complain(Problem::new(&input.name, &error)),
    };
    let budget = Budget::default();
    let raw: &mut dyn Read = match &file {
        Some(file) => &mut &*file,
        None => &mut io::stdin().lock(),
    };
    let mut unpacker = Unpacker { visitor, budget: &budget };
    let read = unpacker.stream(
        &input.name,
        &mut Counted { reader: raw, budget: &budget, packed: true },
        file.as_ref(),
        Depth::default(),
    );
    if let Err(error) = read {
        visitor.complain(Problem::new(&input.name, &error));
    }
}

#[derive(Default)]
struct Budget {
    packed: Cell<u64>,
    expanded: Cell<u64>,
}

impl Budget {
    fn is_spent(&self) -> bool {
        self.expanded.get() > ALWAYS_EXPANDED.max(self.packed.get().saturating_mul(EXPANSION))
    }

    fn expanding<R>(&self, reader: R) -> Counted<'_, R> {
        Counted { reader, budget: self, packed: false }
    }
}

struct Counted<'a, R> {
    reader: R,
    budget: &'a Budget,
    packed: bool,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.budget.is_spent() {
            return Err(io::Error::other(
                "refused: it expands more than 1,000 times, to over 1 GiB",
            ));
        }
        let count = self.reader.read(out)?;
        let counter = if self.packed { &self.budget.packed } else { &self.budget.expanded };
        counter.set(counter.get() + count as u64);
        Ok(count)
    }
}

#[derive(Default, Clone, Copy)]
struct Depth {
    archives: usize,
    compressions: usize,
}

struct Unpacker<'a, V> {
    visitor: &'a mut V,
    budget: &'a Budget,
}

impl<V: Visitor> Unpacker<'_, V> {
    fn stream(
        &mut self,
        name: &str,
        bytes: &mut dyn Read,
        file: Option<&File>,
        depth: Depth,
    ) -> io::Result<()> {
        let mut bytes = Peeked::new(bytes, HEAD);
        let head = bytes.head();
        let inside = Depth { archives: depth.archives + 1, compressions: 0 };
        let plain = Depth { compressions: depth.compressions + 1, ..depth };
        let too_deep =
            || Err(io::Error::other("refused: archives are nested more than 3 levels deep"));
        match packing(head) {
            Some(Packing::Tar | Packing::Zip) if inside.archives > MOST_LEVELS => too_deep(),
            Some(Packing::Gzip | Packing::Zstd) if plain.compressions > MOST_COMPRESSIONS => {
                too_deep()
            }
            Some(Packing::Gzip) => {
                let decoder = MultiGzDecoder::new(BufReader::with_capacity(BUFFER, bytes));
                self.stream(name, &mut self.budget.expanding(decoder), None, plain)
            }
            Some(Packing::Zstd) => self.stream(
                name,
                &mut self.budget.expanding(zstd::Decoder::new(bytes)?),
                None,
                plain,
            ),
            Some(Packing::Tar) => self.tar(name, bytes, inside),
            Some(Packing::Zip) => {
                match file.and_then(|file| {
                    Some((file, file.metadata().ok().filter(|about| about.is_file())?.len()))
                }) {
                    Some((file, size)) => {
                        self.budget.packed.set(size);
                        self.zip(name, BufReader::with_capacity(BUFFER, file), inside)
                    }
                    None => self.held_zip(name, bytes, inside),
                }
            }
            None => {
                if let Some(why) = unreadable_archive(name, head) {
                    return Err(bytes.failure().map_or_else(|| io::Error::other(why), cut));
                }
                let file = file.filter(|_| !bytes.is_whole());
                self.visitor.visit(name, bytes, file)
            }
        }
    }

    /// A member's own damage is named, and the next is read. Only a spent budget ends the archive.
    fn member(
        &mut self,
        archive: &str,
        path: &[u8],
        bytes: io::Result<impl Read>,
        depth: Depth,
    ) -> io::Result<()> {
        let path = String::from_utf8_lossy(path);
        let parts: Vec<&str> =
            path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        let name = format!("{archive}!/{}", parts.join("/"));
        if !self.visitor.wants(&name) {
            return Ok(());
        }
        match bytes.and_then(|mut bytes| self.stream(&name, &mut bytes, None, depth)) {
            Err(error) if !self.budget.is_spent() => {
                self.visitor.complain(Problem::new(&name, &error));
                Ok(())
            }
            read => read,
        }
    }

    fn tar(&mut self, name: &str, bytes: impl Read, depth: Depth) -> io::Result<()> {
        let mut archive = tar::Archive::new(BufReader::with_capacity(BUFFER, bytes));
        for entry in archive.entries()? {
            let entry = entry.map_err(cut)?;
            let (kind, path) = (entry.header().entry_type(), entry.path_bytes().into_owned());
            if kind.is_gnu_sparse() {
                self.member(name, &path, Ok(self.budget.expanding(entry)), depth)?;
            } else if kind.is_file() || kind.is_contiguous() {
                self.member(name, &path, Ok(entry), depth)?;
            }
        }
        // A whole tar ends with two empty blocks, of which one has been read. A checksum may follow them.
        match io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(cut)? {
            0 => Err(cut("its end is missing")),
            _ => Ok(()),
        }
    }

    fn held_zip(&mut self, name: &str, bytes: impl Read, depth: Depth) -> io::Result<()> {
        let mut held = Vec::new();
        let read = bytes.take(LARGEST_HELD_ZIP + 1).read_to_end(&mut held);
        if held.len() as u64 > LARGEST_HELD_ZIP {
            return Err(io::Error::other(
                "refused: a zip inside an archive or a pipe is read only up to 1 GiB",
            ));
        }
        self.zip(name, Cursor::new(held), depth).and(read.map(drop))
    }

    fn zip(&mut self, name: &str, mut bytes: impl BufRead + Seek, depth: Depth) -> io::Result<()> {
        let Ok(mut archive) = zip::ZipArchive::new(&mut bytes) else {
            bytes.rewind()?;
            while self.next_local_member(name, &mut bytes, depth).is_ok_and(|found| found) {}
            return Err(cut("its index is missing"));
        };
        let mut encrypted = 0;
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index)?;
            let path = entry.name_raw().to_owned();
            if entry.encrypted() {
                encrypted += 1;
            } else if entry.is_file() {
                let bytes = archive.by_index(index).map(|member| self.budget.expanding(member));
                self.member(name, &path, bytes.map_err(io::Error::other), depth)?;
            }
        }
        if encrypted == 0 {
            Ok(())
        } else {
            Err(io::Error::other(format!("the archive is encrypted (files not read: {encrypted})")))
        }
    }

    /// Reads a cut zip from its front. The `zip` crate cannot where a member's size follows it, as macOS writes it.
    fn next_local_member(
        &mut self,
        name: &str,
        bytes: &mut (impl BufRead + Seek),
        depth: Depth,
    ) -> io::Result<bool> {
        let mut header = [0; 30];
        bytes.read_exact(&mut header)?;
        let number = |at: usize, size: usize| {
            header[at..at + size].iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte))
        };
        let (is_encrypted, method, stored_size) = (header[6] & 1 != 0, number(8, 2), number(18, 4));
        if !header.starts_with(b"PK\x03\x04") || is_encrypted || !matches!(method, 0 | 8) {
            return Ok(false);
        }
        let mut path = vec![0; number(26, 2) as usize];
        bytes.read_exact(&mut path)?;
        bytes.seek_relative(number(28, 2) as i64)?;
        {
            let member: &mut dyn Read = if method == 8 {
                &mut DeflateDecoder::new(&mut *bytes)
            } else {
                &mut bytes.take(stored_size)
            };
            let mut member = self.budget.expanding(member);
            self.member(name, &path, Ok(&mut member), depth)?;
            io::copy(&mut member, &mut io::sink())?;
        }
        // Sizes of 12 to 24 bytes may stand before the next header.
        let mut gap = Vec::new();
        bytes.take(28).read_to_end(&mut gap)?;
        let Some(next) = memchr::memmem::find(&gap, b"PK\x03\x04") else { return Ok(false) };
        bytes.seek_relative(next as i64 - gap.len() as i64).map(|()| true)
    }
}

fn cut(cause: impl std::fmt::Display) -> io::Error {
    let cause = cause.to_string();
    io::Error::other(if cause.starts_with("refused") {
        cause
    } else {
        format!("the archive is cut or damaged: {cause}")
    })
}
