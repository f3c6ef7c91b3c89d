//! A file → the plain byte streams in it, through compression and archives. Nothing is written to
//! disk.

mod budget;
mod layers;
mod tar;
mod zip;

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};

use super::packing::{Packing, packing, unreadable_archive};
use super::{Input, Peeked, Problem};
use budget::{Budget, explain, refused};
use layers::{Frames, Members};

const MOST_LEVELS: usize = 3;
/// `.tar.gz.gz` happens by accident; more layers than this are an attack.
const MOST_LAYERS: usize = 2;
/// No common file system has longer paths.
const LONGEST_NAME: usize = 4 << 10;
const BUFFER: usize = 64 << 10;
/// Enough to see a tar header, and all of a tiny file in one read.
const HEAD: usize = 16 << 10;

pub(crate) trait Visitor {
    /// Whether a member of an archive is worth opening.
    fn wants(&mut self, name: &str) -> bool;
    /// `file` is given when the bytes are simply that file's. Returns the error that cut them.
    fn visit(
        &mut self,
        name: &str,
        bytes: Peeked<&mut dyn Read>,
        file: Option<&File>,
    ) -> io::Result<()>;
    fn folder(&mut self, name: &str);
    /// A member is a link. `target` is None if it leads out of its archive.
    fn link(&mut self, name: String, target: Option<String>);
    fn note(&mut self, name: &str, note: &str);
    fn complain(&mut self, problem: Problem);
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
    let mut unpacker = Unpacker { visitor, budget: &budget };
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
        if depth.archives > MOST_LEVELS {
            return Err(refused("archives are nested more than 3 levels deep"));
        } else if depth.layers > MOST_LAYERS {
            return Err(refused("it is compressed more than twice"));
        }
        let buffered = |bytes| BufReader::with_capacity(BUFFER, bytes);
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
                self.zip(name, BufReader::with_capacity(BUFFER, file), depth)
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
        let target = format!("{archive}!/{}", resolved.join("/"));
        self.visitor.link(name, is_inside.then_some(target));
    }
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."))
}
