//! The members of a tar, or of several that were joined.

use std::io::{self, BufRead, BufReader, Read};

use super::budget::{damaged, explain};
use super::layers::skip_zeros;
use super::{BUFFER, Depth, LinkKind, Unpacker, Visitor};
use crate::input::Peeked;
use crate::input::packing::{TAR_BLOCK, is_tar_label};

impl<V: Visitor> Unpacker<'_, V> {
    pub(super) fn tar(&mut self, name: &str, bytes: impl Read, depth: Depth) -> io::Result<()> {
        let mut bytes = BufReader::with_capacity(BUFFER, bytes);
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
