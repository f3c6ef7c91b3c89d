//! Writes a tar or zip to a stream. Every member is for its owner alone.

use std::io::{self, Read, Write};

use flate2::write::GzEncoder;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tar::EntryType;
use zip::ZipWriter;
use zip::write::{SimpleFileOptions, StreamWriter};

const FILE_MODE: u32 = 0o600;
const FOLDER_MODE: u32 = 0o700;
/// A zip member near 4 GiB needs the long form of its header, which is chosen before it is written.
const LARGE_MEMBER: u64 = 3 << 30;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum ArchiveFormat {
    TarZstd,
    TarGzip,
    Zip,
}

type Out<'a> = &'a mut (dyn Write + Send);

pub(crate) enum Archive<'a> {
    TarZstd(tar::Builder<zstd::Encoder<'static, Out<'a>>>),
    TarGzip(tar::Builder<GzEncoder<Out<'a>>>),
    Zip(Box<ZipWriter<StreamWriter<Out<'a>>>>),
}

impl<'a> Archive<'a> {
    pub(crate) fn new(packing: ArchiveFormat, out: Out<'a>) -> io::Result<Archive<'a>> {
        Ok(match packing {
            ArchiveFormat::TarZstd => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Archive::TarZstd(tar::Builder::new(encoder))
            }
            ArchiveFormat::TarGzip => {
                Archive::TarGzip(tar::Builder::new(GzEncoder::new(out, Default::default())))
            }
            ArchiveFormat::Zip => Archive::Zip(Box::new(ZipWriter::new_stream(out))),
        })
    }

    pub(crate) fn add_folder(&mut self, name: &str, time: Timestamp) -> io::Result<()> {
        self.add(&format!("{name}/"), EntryType::Directory, 0, time, io::empty())
    }

    pub(crate) fn add_text(&mut self, name: &str, text: &str, time: Timestamp) -> io::Result<()> {
        self.add(name, EntryType::Regular, text.len() as u64, time, text.as_bytes())
    }

    pub(crate) fn add_file(
        &mut self,
        name: &str,
        size: u64,
        time: Timestamp,
        bytes: impl Read,
    ) -> io::Result<()> {
        self.add(name, EntryType::Regular, size, time, bytes)
    }

    fn add(
        &mut self,
        name: &str,
        kind: EntryType,
        size: u64,
        time: Timestamp,
        mut bytes: impl Read,
    ) -> io::Result<()> {
        let mode = if kind.is_dir() { FOLDER_MODE } else { FILE_MODE };
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(time.as_second().try_into().unwrap_or(0));
        match self {
            Archive::TarZstd(tar) => tar.append_data(&mut header, name, bytes),
            Archive::TarGzip(tar) => tar.append_data(&mut header, name, bytes),
            Archive::Zip(zip) => {
                let options = SimpleFileOptions::default()
                    .unix_permissions(mode)
                    .large_file(size > LARGE_MEMBER)
                    .last_modified_time(zip_time(time).unwrap_or_default());
                if kind.is_dir() {
                    return Ok(zip.add_directory(name, options)?);
                }
                zip.start_file(name, options)?;
                io::copy(&mut bytes, zip).map(drop)
            }
        }
    }

    pub(crate) fn finish(self) -> io::Result<()> {
        match self {
            Archive::TarZstd(tar) => tar.into_inner()?.finish().map(drop),
            Archive::TarGzip(tar) => tar.into_inner()?.finish().map(drop),
            Archive::Zip(zip) => Ok(zip.finish().map(drop)?),
        }
    }
}

/// A zip keeps local time.
fn zip_time(time: Timestamp) -> Option<zip::DateTime> {
    let time = TimeZone::system().to_datetime(time);
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i8::unsigned_abs);
    zip::DateTime::from_date_and_time(
        time.year().try_into().ok()?,
        month,
        day,
        hour,
        minute,
        second,
    )
    .ok()
}
