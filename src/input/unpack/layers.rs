//! Compression and framing: the layers that hold one stream.

use std::io::{self, BufRead, Cursor, Read};

use flate2::bufread::GzDecoder;

use crate::input::packing::{FRAME_HEADER, ZSTD_MAGIC};
use crate::input::read_fully;

const LARGEST_FRAME: u64 = 256 << 20;
const DAMAGED_FRAME: &str = "a frame of the Collector's file is cut or damaged";

/// Passes over zeros, and returns how many there were.
pub(crate) fn skip_zeros(reader: &mut impl BufRead) -> io::Result<u64> {
    let mut skipped = 0;
    loop {
        let zeros = reader.fill_buf()?.iter().take_while(|&&byte| byte == 0).count();
        if zeros == 0 {
            return Ok(skipped);
        }
        reader.consume(zeros);
        skipped += zeros as u64;
    }
}

enum Decoder<R> {
    Gzip(Box<GzDecoder<R>>),
    Zstd(zstd::Decoder<'static, R>),
}

/// Decompresses members that follow each other. The libraries can, but they take the zeros with
/// which bsdtar pads its output for a damaged member.
pub(crate) struct Members<R>(Option<Decoder<R>>);

impl<R: BufRead> Members<R> {
    pub(crate) fn gzip(reader: R) -> Members<R> {
        Members(Some(Decoder::Gzip(Box::new(GzDecoder::new(reader)))))
    }

    pub(crate) fn zstd(reader: R) -> io::Result<Members<R>> {
        Ok(Members(Some(Decoder::Zstd(zstd::Decoder::with_buffer(reader)?.single_frame()))))
    }

    fn start_next(&mut self) -> io::Result<()> {
        let mut rest = match self.0.take() {
            Some(Decoder::Gzip(decoder)) => decoder.into_inner(),
            Some(Decoder::Zstd(decoder)) => decoder.finish(),
            None => return Ok(()),
        };
        skip_zeros(&mut rest)?;
        match rest.fill_buf()?.first() {
            None => {}
            Some(0x1f) => *self = Members::gzip(rest),
            Some(_) => *self = Members::zstd(rest)?,
        }
        Ok(())
    }
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = match &mut self.0 {
                Some(Decoder::Gzip(decoder)) => decoder.read(out)?,
                Some(Decoder::Zstd(decoder)) => decoder.read(out)?,
                None => return Ok(0),
            };
            if count > 0 || out.is_empty() {
                return Ok(count);
            }
            self.start_next()?;
        }
    }
}

/// The messages of the Collector's file exporter, each of which follows its length and may be
/// compressed. JSON comes out as lines, and protobuf as one body.
pub(crate) struct Frames<R> {
    reader: R,
    message: Cursor<Vec<u8>>,
    has_whole_frame: bool,
    /// The file ends inside a frame, as it does while the Collector writes one.
    pub is_growing: bool,
}

impl<R: Read> Frames<R> {
    pub(crate) fn new(reader: R) -> Frames<R> {
        Frames { reader, message: Cursor::default(), has_whole_frame: false, is_growing: false }
    }

    fn next_message(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut header = [0; FRAME_HEADER];
        let (count, failure) = read_fully(&mut self.reader, &mut header);
        failure.map_or(Ok(()), Err)?;
        let length = u64::from(u32::from_be_bytes(header));
        if count == 0 {
            return Ok(None);
        } else if length > LARGEST_FRAME {
            return Err(io::Error::other(DAMAGED_FRAME));
        }
        let mut message = Vec::new();
        (&mut self.reader).take(length).read_to_end(&mut message)?;
        if count < FRAME_HEADER || (message.len() as u64) < length {
            self.is_growing =
                self.has_whole_frame && matches!(message.first(), None | Some(0x0a | 0x28 | b'{'));
            return if self.is_growing { Ok(None) } else { Err(io::Error::other(DAMAGED_FRAME)) };
        }
        self.has_whole_frame = true;
        if message.starts_with(ZSTD_MAGIC) {
            let packed = std::mem::take(&mut message);
            let mut decoder = zstd::Decoder::with_buffer(&packed[..])?.take(LARGEST_FRAME + 1);
            if decoder.read_to_end(&mut message)? as u64 > LARGEST_FRAME {
                return Err(super::budget::refused("a message is longer than 256 MiB"));
            }
        }
        if message.starts_with(b"{") {
            message.push(b'\n');
        }
        Ok(Some(message))
    }
}

impl<R: Read> Read for Frames<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.message.fill_buf()?.is_empty() {
            let Some(message) = self.next_message()? else { return Ok(0) };
            self.message = Cursor::new(message);
        }
        self.message.read(out)
    }
}
