//! The subjects of the listed calls, which wait here until the calls are in order.
//!
//! They are most of a list's bytes, so those of a long one go to a file without a name.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use arcstr::ArcStr;
use parking_lot::Mutex;
use tempfile::SpooledTempFile;

const MAX_BYTES_IN_MEMORY: usize = 16 << 20;

/// A failed write takes the file's place, and is reported when a subject is asked for.
pub(crate) struct Subjects(Mutex<io::Result<SpooledTempFile>>);

impl Default for Subjects {
    fn default() -> Subjects {
        Subjects(Mutex::new(Ok(SpooledTempFile::new(MAX_BYTES_IN_MEMORY))))
    }
}

impl Subjects {
    /// Returns where each is kept. A missing one has an empty range.
    pub(super) fn put(&self, subjects: &[Option<ArcStr>]) -> Vec<Range<u64>> {
        let bytes = String::from_iter(subjects.iter().flatten().map(ArcStr::as_str));
        let mut kept = self.0.lock();
        let mut end = 0;
        if let Ok(file) = &mut *kept {
            match file.stream_position().and_then(|at| file.write_all(bytes.as_ref()).map(|()| at))
            {
                Ok(start) => end = start,
                Err(error) => *kept = Err(error),
            }
        }
        let ranges = subjects.iter().map(|subject| {
            let start = end;
            end += subject.as_ref().map_or(0, |subject| subject.len() as u64);
            start..end
        });
        ranges.collect()
    }

    /// This is for after the last `put`.
    pub(crate) fn get(&self, range: &Range<u64>) -> io::Result<Option<ArcStr>> {
        let mut kept = self.0.lock();
        let file = kept.as_mut().map_err(|error| {
            io::Error::other(format!("a long list needs room in the temporary folder: {error}"))
        })?;
        let mut bytes = vec![0; (range.end - range.start) as usize];
        file.seek(SeekFrom::Start(range.start))?;
        file.read_exact(&mut bytes)?;
        let subject = str::from_utf8(&bytes).map_err(io::Error::other)?;
        Ok((!subject.is_empty()).then(|| subject.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subjects_read_back_from_before_and_after_the_move_to_a_file() {
        let subjects = Subjects(Mutex::new(Ok(SpooledTempFile::new(8))));
        let given = [Some("ls".into()), None, Some("echo héllo".into()), Some("pwd".into())];
        let ranges = given.chunks(2).flat_map(|batch| subjects.put(batch)).collect::<Vec<_>>();
        assert!(subjects.0.lock().as_ref().unwrap().is_rolled());
        for (range, subject) in ranges.iter().zip(&given).rev() {
            assert_eq!(&subjects.get(range).unwrap(), subject);
        }
    }
}
