//! Tells from its first bytes how a file is packed.

use super::file_types;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Packing {
    Gzip,
    Zstd,
    Tar,
    Zip,
    /// The Collector's file exporter puts a length before each message, unless it is plain JSON.
    Frames,
}

pub(crate) const TAR_BLOCK: usize = 512;
pub(crate) const FRAME_HEADER: usize = 4;
pub(crate) const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// How xz, 7z, rar, both forms of lz4, .Z and lzip start.
const OTHER_ARCHIVES: [&[u8]; 7] = [
    b"\xfd7zXZ\0",
    b"7z\xbc\xaf\x27\x1c",
    b"Rar!\x1a\x07",
    b"\x04\x22\x4d\x18",
    b"\x02\x21\x4c\x18",
    b"\x1f\x9d",
    b"LZIP\x01",
];
const ENCRYPTED: [&[u8]; 4] =
    [b"age-encryption.org/", b"Salted__", b"-----BEGIN PGP MESSAGE", b"-----BEGIN AGE "];

pub(crate) fn packing(head: &[u8]) -> Option<Packing> {
    Some(match head {
        [0x1f, 0x8b, ..] => Packing::Gzip,
        // `pzstd` starts with a frame to skip.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Packing::Zstd,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Packing::Zip,
        [b'P', b'K', b'0', b'0', b'P', b'K', ..] | [b'P', b'K', 7, 8, ..] => Packing::Zip,
        _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) => Packing::Tar,
        _ if has_tar_checksum(head) => Packing::Tar,
        _ if starts_with_frame(head) => Packing::Frames,
        _ => return None,
    })
}

/// The oldest tar has no mark but the form of its checksum.
fn has_tar_checksum(head: &[u8]) -> bool {
    head.len() >= TAR_BLOCK
        && head[148..154].iter().all(u8::is_ascii_digit)
        && head[154..156] == *b"\0 "
}

pub(crate) fn is_tar_label(header: &[u8]) -> bool {
    has_tar_checksum(header) && header[156] == b'V'
}

/// Whether the first frame that is not empty holds zstd, OTLP's JSON or OTLP's protobuf.
fn starts_with_frame(mut head: &[u8]) -> bool {
    while let Some(rest) = head.strip_prefix(&[0; FRAME_HEADER]) {
        head = rest;
    }
    // The first byte of a length under 128 MiB is no byte of text.
    let [0..8, _, _, _, message @ ..] = head else { return false };
    message.starts_with(ZSTD_MAGIC)
        || message.starts_with(b"{\"resource")
        || message.strip_prefix(b"\x0a").is_some_and(is_protobuf)
}

fn is_protobuf(mut rest: &[u8]) -> bool {
    prost::decode_length_delimiter(&mut rest).is_ok() && matches!(rest, [0x0a | 0x12, ..])
}

/// A tar of nothing is two blocks of zeros, which may be padded to one record. Any other run of
/// zeros is what a failed write leaves.
fn is_empty_tar(head: &[u8]) -> bool {
    [2 * TAR_BLOCK, 20 * TAR_BLOCK].contains(&head.len()) && is_zeros(head)
}

fn is_zeros(head: &[u8]) -> bool {
    head.iter().all(|&byte| byte == 0)
}

/// Whether the name promises an archive or compression. `head` starts the file as it is stored,
/// and has no mark of either.
pub(crate) fn promises_packing(name: &str, head: &[u8]) -> bool {
    file_types::is_archive(name) && !(is_empty_tar(head) && has_ending(name, &[".tar"]))
}

fn has_ending(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| {
        let end = name.len().checked_sub(ending.len()).and_then(|at| name.get(at..));
        end.is_some_and(|end| end.eq_ignore_ascii_case(ending))
    })
}

/// Why an archive that may hold transcripts is not read. Passing over it in silence would lose a
/// machine. `is_as_stored` says that no compression has been taken off `head`.
pub(crate) fn unreadable_archive(
    name: &str,
    head: &[u8],
    is_as_stored: bool,
) -> Option<&'static str> {
    let is_wiped = is_as_stored && is_zeros(head) && promises_packing(name, head);
    if OTHER_ARCHIVES.iter().any(|magic| head.starts_with(magic))
        || (head.starts_with(b"BZh") && head.get(4..10) == Some(b"1AY&SY"))
    {
        Some("xz, bzip2, lz4, lzip, .Z, 7z and rar are not read; use gzip, zstd, tar or zip")
    } else if ENCRYPTED.iter().any(|magic| head.starts_with(magic))
        || has_ending(name, &[".gpg", ".pgp"])
    {
        Some("the file is encrypted")
    } else if is_wiped
        || (has_ending(name, &[".tar", ".tar.gz", ".tgz", ".tar.zst", ".tzst", ".zip"])
            && !is_empty_tar(head)
            && !head.starts_with(b"{"))
    {
        Some("the archive is empty, cut or damaged")
    } else {
        None
    }
}
