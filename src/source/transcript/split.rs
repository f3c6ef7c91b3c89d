//! Reads one large file on several threads. Each reads and marks a stretch, and then waits for its
//! turn at the picker.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use parking_lot::{Condvar, Mutex};

use super::picker::Picker;
use super::prefilter::mark;
use crate::source::blocks::Blocks;

const BLOCKS_IN_A_STRETCH: u64 = 4;
/// More threads than this would only queue for the picker.
const MAX_THREADS: usize = 8;

struct PickerQueue<'s, 'a> {
    number: u64,
    picker: &'s mut Picker<'a>,
    failure: Option<io::Error>,
}

/// The number and start of the next stretch; None once the file has ended.
type Unclaimed = Option<(u64, u64)>;

pub(crate) fn read(path: &Path, block_size: usize, picker: &mut Picker) -> Option<io::Error> {
    let files = (0..rayon::current_num_threads().min(MAX_THREADS)).map(|_| File::open(path));
    let files = match files.collect::<io::Result<Vec<File>>>() {
        Ok(files) => files,
        Err(error) => return Some(error),
    };
    let unclaimed: Mutex<Unclaimed> = Mutex::new(Some((0, 0)));
    let queue = Mutex::new(PickerQueue { number: 0, picker, failure: None });
    let turn_ended = Condvar::new();
    std::thread::scope(|scope| {
        for file in files {
            scope.spawn(|| read_stretches(file, block_size, &unclaimed, (&queue, &turn_ended)));
        }
    });
    queue.into_inner().failure
}

fn read_stretches(
    mut file: File,
    block_size: usize,
    unclaimed: &Mutex<Unclaimed>,
    (queue, turn_ended): (&Mutex<PickerQueue>, &Condvar),
) {
    let least = block_size as u64 * BLOCKS_IN_A_STRETCH;
    while let Some((number, length)) = claim(unclaimed, &mut file, least) {
        let stretch: Vec<_> = match length {
            Ok(length) => {
                Blocks::new((&file).take(length), block_size).map(|block| block.map(mark)).collect()
            }
            Err(error) => vec![Err(error)],
        };
        let mut turn = queue.lock();
        turn_ended.wait_while(&mut turn, |turn| turn.number != number);
        turn.number += 1;
        turn_ended.notify_all();
        for block in stretch {
            match block {
                Ok(block) => turn.picker.take(block),
                Err(error) => turn.failure = Some(error),
            }
        }
    }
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
    let measured = measure(file, start, least);
    if let Ok((length, false)) = measured {
        *unclaimed = Some((number + 1, start + length));
    }
    Some((number, measured.map(|(length, _)| length)))
}

/// Returns the length of the stretch at `start`, and whether it is the file's last.
fn measure(file: &mut File, start: u64, least: u64) -> io::Result<(u64, bool)> {
    file.seek(SeekFrom::Start(start + least))?;
    let mut rest = BufReader::with_capacity(32 << 10, &*file);
    let length = least + rest.skip_until(b'\n')? as u64;
    let is_last = rest.fill_buf()?.is_empty();
    file.seek(SeekFrom::Start(start))?;
    Ok((length, is_last))
}
