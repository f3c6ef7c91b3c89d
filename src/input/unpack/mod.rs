//! Yields the plain byte streams in a file, through compression and archives. Nothing is written to
//! disk.
//!
//! A *layer* holds one stream, as gzip does, and an *archive* holds *members*. So `all.tgz` is a
//! layer around an archive, and a member of a zip inside it is named `all.tgz!/pc7.zip!/s.jsonl`.

mod budget;
mod layers;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read, Seek};

use flate2::bufread::DeflateDecoder;

use super::packing::{Packing, TAR_BLOCK, is_tar_label, packing, unreadable_archive};
use super::{Hashed, Input, Integrity, Peeked, Problem};
use budget::{Budget, damaged, explain, refused};
use layers::{Frames, Members, skip_zeros};

const MAX_LEVELS: usize = 3;
/// `.tar.gz.gz` happens by accident; more layers than this are an attack.
const MAX_LAYERS: usize = 2;
/// No common file system has longer paths.
const LONGEST_NAME: usize = 4 << 10;
const BUFFER: usize = 64 << 10;
/// Enough to see a tar header, and all of a tiny file in one read.
const HEAD: usize = 16 << 10;
/// A zip keeps its index at its end, so one that cannot be read from disk is held in memory.
const LARGEST_HELD_ZIP: u64 = 1 << 30;
/// A zip that was meant to span disks starts with a mark of this length.
const SPANNING_MARK: u64 = 4;

pub(crate) trait Visitor {
    /// Whether a member of an archive is worth opening.
    fn wants(&mut self, name: &str) -> bool;
    /// Whether it has no use for this member of an archive, nor for any after it.
    fn is_done_at(&self, _name: &str) -> bool {
        false
    }
    /// `file` is given when the bytes are simply that file's. Returns the error that cut them.
    fn visit(
        &mut self,
        name: &str,
        bytes: Peeked<&mut dyn Read>,
        file: Option<&File>,
    ) -> io::Result<()>;
    /// The check that is told of every member, wanted or not.
    fn integrity(&mut self) -> Option<&mut Integrity> {
        None
    }
    fn folder(&mut self, _name: &str) {}
    /// A member is a link. `target` is None if it leads out of its archive.
    fn link(&mut self, _name: String, _target: Option<String>) {}
    fn note(&mut self, _name: &str, _note: &str) {}
    fn complain(&mut self, _problem: Problem) {}
}

pub(crate) fn unpack(input: &Input, visitor: &mut impl Visitor) {
    let file = match input.path.as_ref().map(File::open).transpose() {
        Ok(file) => file,
        // The client deletes old transcripts while it runs.
        Err(error) if error.kind() == ErrorKind::NotFound && !input.named => {
            return log::debug!("{}: skipped: it is gone", input.name);
        }
        Err(error) => return visitor.complain(Problem::new(&input.name, &error)),
    };
    let budget = Budget::default();
    let raw: &mut dyn Read = match &file {
        Some(file) => &mut &*file,
        None => &mut io::stdin().lock(),
    };
    let mut unpacker = Unpacker { input, visitor, budget: &budget };
    let read =
        unpacker.stream(&input.name, &mut budget.packed(raw), file.as_ref(), Depth::default());
    if let Err(error) = read {
        visitor.complain(Problem::new(&input.name, &error));
    }
}

#[derive(Default, Clone, Copy)]
struct Depth {
    archives: usize,
    /// The compressions and framings since the innermost archive.
    layers: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum LinkKind {
    /// Its target is spelled from the archive's top.
    Hard,
    /// Its target is spelled from its own folder.
    Symbolic,
}

struct Unpacker<'a, V> {
    input: &'a Input,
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
        let Some(packing) = packing(bytes.head()) else {
            return match unreadable_archive(name, bytes.head(), depth.layers == 0) {
                Some(why) => Err(bytes.failure().map_or_else(|| io::Error::other(why), explain)),
                None => self.visitor.visit(name, bytes, file),
            };
        };
        let depth = match packing {
            Packing::Tar | Packing::Zip => Depth { archives: depth.archives + 1, layers: 0 },
            _ => Depth { layers: depth.layers + 1, ..depth },
        };
        if depth.archives > MAX_LEVELS {
            return Err(refused("archives are nested more than 3 levels deep"));
        } else if depth.layers > MAX_LAYERS {
            return Err(refused("it is compressed more than twice"));
        }
        match packing {
            Packing::Gzip => self.layer(name, Members::gzip(buffered(bytes)), depth),
            Packing::Zstd => self.layer(name, Members::zstd(buffered(bytes))?, depth),
            Packing::Frames => {
                let mut frames = Frames::new(buffered(bytes));
                self.layer(name, &mut frames, depth)?;
                if frames.is_growing {
                    self.visitor.note(name, "its last message is half written, and was not read");
                }
                Ok(())
            }
            Packing::Tar => self.tar(name, bytes, depth),
            Packing::Zip => {
                let about = file.and_then(|file| file.metadata().ok());
                let Some((file, about)) = file.zip(about).filter(|(_, about)| about.is_file())
                else {
                    return self.held_zip(name, bytes, depth);
                };
                self.budget.set_packed_size(about.len());
                self.zip(name, buffered(file), depth)
            }
        }
    }

    fn layer(&mut self, name: &str, bytes: impl Read, depth: Depth) -> io::Result<()> {
        self.stream(name, &mut self.budget.expanding(bytes), None, depth)
    }

    /// A member's own damage is named, and the next is read. Only a spent budget ends the archive.
    fn member(
        &mut self,
        archive: &str,
        path: &[u8],
        bytes: io::Result<impl Read>,
        depth: Depth,
    ) -> io::Result<()> {
        let Some(name) = self.member_name(archive, path) else { return Ok(()) };
        if self.visitor.is_done_at(&name) {
            return Err(ErrorKind::Interrupted.into());
        } else if !self.is_hashed(&name) {
            return self.read_member(&name, bytes, depth);
        }
        let (read, digest) = match bytes.map(Hashed::new) {
            Ok(mut bytes) => (self.read_member(&name, Ok(&mut bytes), depth), bytes.finish().ok()),
            unopened => (self.read_member(&name, unopened, depth), None),
        };
        if let Some(integrity) = self.visitor.integrity() {
            integrity.add_member(&name, digest);
        }
        read
    }

    /// The check is told of a member that is not.
    fn is_hashed(&mut self, name: &str) -> bool {
        let Some(integrity) = self.visitor.integrity() else { return false };
        let is_hashed = integrity.is_hashing(self.input);
        if !is_hashed {
            integrity.add_unhashed(name);
        }
        is_hashed
    }

    fn read_member(
        &mut self,
        name: &str,
        bytes: io::Result<impl Read>,
        depth: Depth,
    ) -> io::Result<()> {
        if !self.visitor.wants(name) {
            return Ok(());
        }
        match bytes.and_then(|mut bytes| self.stream(name, &mut bytes, None, depth)) {
            Err(error) if !self.budget.is_spent() => {
                self.visitor.complain(Problem::new(name, &error));
                Ok(())
            }
            read => read,
        }
    }

    /// Returns None, and complains, if the path is too long.
    fn member_name(&mut self, archive: &str, path: &[u8]) -> Option<String> {
        if path.len() > LONGEST_NAME {
            let name = format!("{archive}!/{}…", String::from_utf8_lossy(&path[..60]));
            self.visitor.complain(Problem::new(&name, refused("its name is longer than 4 KiB")));
            return None;
        }
        let path = String::from_utf8_lossy(path);
        Some(format!("{archive}!/{}", parts(&path).collect::<Vec<_>>().join("/")))
    }

    fn folder(&mut self, archive: &str, path: &[u8]) {
        if let Some(name) = self.member_name(archive, path) {
            self.visitor.folder(&name);
        }
    }

    fn link(&mut self, archive: &str, path: &[u8], target: &[u8], kind: LinkKind) {
        let Some(name) = self.member_name(archive, path) else { return };
        let (path, target) = (String::from_utf8_lossy(path), String::from_utf8_lossy(target));
        let mut resolved = Vec::new();
        let mut is_inside = target.len() <= LONGEST_NAME;
        if kind == LinkKind::Symbolic {
            is_inside &= !target.starts_with('/');
            resolved.extend(parts(&path));
            resolved.pop();
        }
        for part in parts(&target) {
            match part {
                ".." => is_inside &= resolved.pop().is_some(),
                _ => resolved.push(part),
            }
        }
        if self.is_hashed(&name)
            && let Some(integrity) = self.visitor.integrity()
        {
            integrity.add_member(&name, None);
        }
        let target = format!("{archive}!/{}", resolved.join("/"));
        self.visitor.link(name, is_inside.then_some(target));
    }

    /// Reads the members of a tar, or of several that were joined.
    fn tar(&mut self, name: &str, bytes: impl Read, depth: Depth) -> io::Result<()> {
        let mut bytes = buffered(bytes);
        while !bytes.fill_buf().map_err(explain)?.is_empty() {
            let mut part = Peeked::new(&mut bytes, TAR_BLOCK);
            // The library cannot parse the header that `tar -V` puts first.
            if is_tar_label(part.head()) {
                part.read_exact(&mut [0; TAR_BLOCK])?;
            }
            for entry in tar::Archive::new(part).entries()? {
                self.tar_entry(name, entry.map_err(explain)?, depth)?;
            }
            // A whole tar ends with two empty blocks, of which one has been read.
            if skip_zeros(&mut bytes).map_err(explain)? == 0 {
                return Err(damaged("its end is missing"));
            }
        }
        Ok(())
    }

    fn tar_entry(
        &mut self,
        archive: &str,
        mut entry: tar::Entry<impl Read>,
        depth: Depth,
    ) -> io::Result<()> {
        let (kind, path) = (entry.header().entry_type(), entry.path_bytes().into_owned());
        if kind.is_hard_link() || kind.is_symlink() {
            let kind = if kind.is_symlink() { LinkKind::Symbolic } else { LinkKind::Hard };
            self.link(archive, &path, &entry.link_name_bytes().unwrap_or_default(), kind);
            return Ok(());
        } else if kind.is_dir() {
            self.folder(archive, &path);
            return Ok(());
        } else if kind.is_gnu_sparse() {
            return self.member(archive, &path, Ok(self.budget.expanding(entry)), depth);
        } else if !kind.is_file() && !kind.is_contiguous() {
            return Ok(());
        }
        let Some(true_path) = pax_value(&mut entry, "GNU.sparse.name") else {
            return self.member(archive, &path, Ok(entry), depth);
        };
        // The holes of a sparse file are left out, since runs of NUL mean nothing in text.
        let has_map = pax_value(&mut entry, "GNU.sparse.major").is_some_and(|major| major == b"1");
        let skipped = if has_map { skip_sparse_map(&mut entry) } else { Ok(()) };
        self.member(archive, &true_path, skipped.map(|()| entry), depth)
    }

    fn held_zip(&mut self, name: &str, bytes: impl Read, depth: Depth) -> io::Result<()> {
        let mut held = Vec::new();
        let read = bytes.take(LARGEST_HELD_ZIP + 1).read_to_end(&mut held);
        if held.len() as u64 > LARGEST_HELD_ZIP {
            return Err(refused("a zip inside an archive or a pipe is read only up to 1 GiB"));
        }
        self.zip(name, Cursor::new(held), depth).and(read.map(drop))
    }

    fn zip(&mut self, name: &str, mut bytes: impl BufRead + Seek, depth: Depth) -> io::Result<()> {
        let Ok(mut archive) = zip::ZipArchive::new(&mut bytes) else {
            bytes.rewind()?;
            while self.next_local_member(name, &mut bytes, depth).is_ok_and(|found| found) {}
            return Err(damaged("its index is missing"));
        };
        let mut encrypted = 0;
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index)?;
            let path = entry.name_raw().to_owned();
            if entry.encrypted() {
                encrypted += 1;
            } else if entry.is_symlink() {
                let mut target = Vec::new();
                archive.by_index(index)?.take(LONGEST_NAME as u64).read_to_end(&mut target)?;
                self.link(name, &path, &target, LinkKind::Symbolic);
            } else if entry.is_dir() {
                self.folder(name, &path);
            } else if entry.is_file() {
                let bytes = archive.by_index(index).map(|member| self.budget.expanding(member));
                self.member(name, &path, bytes.map_err(io::Error::other), depth)?;
            }
        }
        if encrypted > 0 {
            Err(io::Error::other(format!("the archive is encrypted (files not read: {encrypted})")))
        } else if archive.offset() > SPANNING_MARK {
            Err(io::Error::other("several zips are joined in it, and only the last was read"))
        } else {
            Ok(())
        }
    }

    /// Reads a cut zip from its front. The `zip` crate cannot where a member's size follows it,
    /// as macOS writes it.
    fn next_local_member(
        &mut self,
        name: &str,
        bytes: &mut (impl BufRead + Seek),
        depth: Depth,
    ) -> io::Result<bool> {
        let mut header = [0; 30];
        bytes.read_exact(&mut header)?;
        let [method, path_length, extra_length] =
            [8, 26, 28].map(|at| u16::from_le_bytes([header[at], header[at + 1]]));
        let stored_size = u32::from_le_bytes([header[18], header[19], header[20], header[21]]);
        let is_encrypted = header[6] & 1 != 0;
        if !header.starts_with(b"PK\x03\x04") || is_encrypted || !matches!(method, 0 | 8) {
            return Ok(false);
        }
        let mut path = vec![0; path_length.into()];
        bytes.read_exact(&mut path)?;
        bytes.seek_relative(extra_length.into())?;
        {
            let member: &mut dyn Read = if method == 8 {
                &mut DeflateDecoder::new(&mut *bytes)
            } else {
                &mut bytes.take(stored_size.into())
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

fn pax_value(entry: &mut tar::Entry<impl Read>, key: &str) -> Option<Vec<u8>> {
    let mut pairs = entry.pax_extensions().ok()??.flatten();
    Some(pairs.find(|pair| pair.key_bytes() == key.as_bytes())?.value_bytes().to_vec())
}

/// The map is a line with the number of pieces and two lines for each, padded to whole blocks.
fn skip_sparse_map(entry: &mut impl Read) -> io::Result<()> {
    let mut block = [0; TAR_BLOCK];
    entry.read_exact(&mut block)?;
    let pieces: Option<usize> =
        String::from_utf8_lossy(&block).lines().next().and_then(|line| line.parse().ok());
    let mut lines = pieces.ok_or_else(|| damaged("a sparse map"))?.saturating_mul(2) | 1;
    loop {
        lines = lines.saturating_sub(memchr::memchr_iter(b'\n', &block).count());
        if lines == 0 {
            return Ok(());
        }
        entry.read_exact(&mut block)?;
    }
}

fn buffered<R: Read>(bytes: R) -> BufReader<R> {
    BufReader::with_capacity(BUFFER, bytes)
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."))
}
