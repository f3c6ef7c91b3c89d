//! Reads one large file on several threads. Each reads and marks a stretch, and then waits for its
//! turn at the reader.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use parking_lot::{Condvar, Mutex};

use super::prefilter::mark;
use super::reader::Reader;
use crate::source::blocks::Blocks;

const BLOCKS_IN_A_STRETCH: u64 = 4;
/// More threads than this would only queue for the reader.
const MOST_THREADS: usize = 8;

struct ReaderQueue<'s, 'a> {
    number: u64,
    reader: &'s mut Reader<'a>,
    failure: Option<io::Error>,
}

/// The number and start of the next stretch; None once the file has ended.
type Unclaimed = Option<(u64, u64)>;

pub(crate) fn read(path: &Path, block_size: usize, reader: &mut Reader) -> Option<io::Error> {
    let files = (0..rayon::current_num_threads().min(MOST_THREADS)).map(|_| File::open(path));
    let files = match files.collect::<io::Result<Vec<File>>>() {
        Ok(files) => files,
        Err(error) => return Some(error),
    };
    let unclaimed: Mutex<Unclaimed> = Mutex::new(Some((0, 0)));
    let (turn, turn_ended) =
        (Mutex::new(ReaderQueue { number: 0, reader, failure: None }), Condvar::new());
    let work = |mut file: File| {
        while let Some((number, length)) =
            claim(&unclaimed, &mut file, block_size as u64 * BLOCKS_IN_A_STRETCH)
        {
            let stretch: Vec<_> = match length {
                Ok(length) => Blocks::new((&file).take(length), block_size)
                    .map(|block| block.map(mark))
                    .collect(),
                Err(error) => vec![Err(error)],
            };
            let mut turn = turn.lock();
            turn_ended.wait_while(&mut turn, |turn| turn.number != number);
            turn.number += 1;
            turn_ended.notify_all();
            for block in stretch {
                match block {
                    Ok(block) => turn.reader.take(block),
                    Err(error) => turn.failure = Some(error),
                }
            }
        }
    };
    std::thread::scope(|scope| files.into_iter().for_each(|file| drop(scope.spawn(|| work(file)))));
    turn.into_inner().failure
}

/// Takes the next stretch, which ends with a line, and leaves `file` at its start. Returns its
/// number and length.
fn claim(
    unclaimed: &Mutex<Unclaimed>,
    file: &mut File,
    least: u64,
) -> Option<(u64, io::Result<u64>)> {
    let mut unclaimed = unclaimed.lock();
    let (number, start) = unclaimed.take()?;
    let mut measure = || {
        file.seek(SeekFrom::Start(start + least))?;
        let mut rest = BufReader::with_capacity(32 << 10, &*file);
        let length = least + rest.skip_until(b'\n')? as u64;
        let last = rest.fill_buf()?.is_empty();
        if !last {
            *unclaimed = Some((number + 1, start + length));
        }
        file.seek(SeekFrom::Start(start))?;
        Ok(length)
    };
    Some((number, measure()))
}
