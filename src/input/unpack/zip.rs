//! The members of a zip, whole or cut.

use std::io::{self, BufRead, Cursor, Read, Seek};

use flate2::bufread::DeflateDecoder;

use super::budget::{damaged, refused};
use super::{Depth, LONGEST_NAME, LinkKind, Unpacker, Visitor};

/// A zip keeps its index at its end, so one that cannot be read from disk is held in memory.
const LARGEST_HELD_ZIP: u64 = 1 << 30;
/// A zip that was meant to span disks starts with a mark of this length.
const SPANNING_MARK: u64 = 4;

impl<V: Visitor> Unpacker<'_, V> {
    pub(super) fn held_zip(
        &mut self,
        name: &str,
        bytes: impl Read,
        depth: Depth,
    ) -> io::Result<()> {
        let mut held = Vec::new();
        let read = bytes.take(LARGEST_HELD_ZIP + 1).read_to_end(&mut held);
        if held.len() as u64 > LARGEST_HELD_ZIP {
            return Err(refused("a zip inside an archive or a pipe is read only up to 1 GiB"));
        }
        self.zip(name, Cursor::new(held), depth).and(read.map(drop))
    }

    pub(super) fn zip(
        &mut self,
        name: &str,
        mut bytes: impl BufRead + Seek,
        depth: Depth,
    ) -> io::Result<()> {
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
