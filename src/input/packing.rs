//! Tells from its first bytes how a file is packed.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Packing {
    Gzip,
    Zstd,
    Tar,
    Zip,
}

pub fn packing(head: &[u8]) -> Option<Packing> {
    Some(match head {
        [0x1f, 0x8b, ..] => Packing::Gzip,
        // `pzstd` starts with a frame to skip.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Packing::Zstd,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Packing::Zip,
        _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) => Packing::Tar,
        // The oldest tar has no mark but the form of its checksum.
        _ if head.len() >= 512
            && head[148..154].iter().all(u8::is_ascii_digit)
            && head[154..156] == *b"\0 " =>
        {
            Packing::Tar
        }
        _ => return None,
    })
}

/// Why an archive that may hold transcripts is not read. Passing over it in silence would lose a machine.
pub fn unreadable_archive(name: &str, head: &[u8]) -> Option<&'static str> {
    let starts = |magics: &[&[u8]]| magics.iter().any(|magic| head.starts_with(magic));
    let ends = |extensions: &[&str]| extensions.iter().any(|extension| name.ends_with(extension));
    let is_empty_tar = head.len() >= 1024 && head.iter().all(|&byte| byte == 0);
    if starts(&[b"\xfd7zXZ\0", b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07"])
        || (starts(&[b"BZh"]) && head.get(4..10) == Some(b"1AY&SY"))
    {
        Some("xz, bzip2, 7z and rar archives are not read; use tar with gzip or zstd, or zip")
    } else if starts(&[
        b"age-encryption.org/",
        b"Salted__",
        b"-----BEGIN PGP MESSAGE",
        b"-----BEGIN AGE ",
    ]) || ends(&[".gpg", ".pgp"])
    {
        Some("the file is encrypted")
    } else if ends(&[".tar", ".tar.gz", ".tgz", ".tar.zst", ".zip"])
        && !is_empty_tar
        && !head.starts_with(b"{")
    {
        Some("the archive is empty, cut or damaged")
    } else {
        None
    }
}
