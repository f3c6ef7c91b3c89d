//! Shares the work on one stream between the cores, although only one of them can read it.

use std::io;

/// A batch of this many bytes is worth handing to another core.
const BATCH: usize = 1 << 20;

/// Gives the pieces to `take` in order, a batch at a time, and reads the next batch meanwhile. A
/// stream of one batch never leaves this thread. Returns the error that ended the stream.
pub(super) fn read_ahead<P: AsRef<[u8]> + Send>(
    mut pieces: impl Iterator<Item = io::Result<P>>,
    mut take: impl FnMut(Vec<P>) + Send,
) -> Option<io::Error> {
    let mut batch = Vec::new();
    let mut goes_on = fill(&mut batch, &mut pieces);
    while matches!(goes_on, Ok(true)) {
        let full = std::mem::take(&mut batch);
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| take(full));
            goes_on = fill(&mut batch, &mut pieces);
        });
    }
    take(batch);
    goes_on.err()
}

/// Returns false if the pieces end before the batch is full.
fn fill<P: AsRef<[u8]>>(
    batch: &mut Vec<P>,
    mut pieces: impl Iterator<Item = io::Result<P>>,
) -> io::Result<bool> {
    let mut size = 0;
    while size < BATCH {
        let Some(piece) = pieces.next().transpose()? else { return Ok(false) };
        // Empty pieces must fill a batch too.
        size += size_of::<P>() + piece.as_ref().len();
        batch.push(piece);
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_piece_before_an_error_is_taken_in_order() {
        let pieces = (0..7).map(|number| Ok(vec![number; BATCH / 2]));
        let mut batches = Vec::new();
        let failure = read_ahead(pieces.chain([Err(io::Error::other("cut"))]), |batch| {
            batches.push(Vec::from_iter(batch.iter().map(|piece| piece[0])));
        });
        assert_eq!(batches, [&[0, 1][..], &[2, 3], &[4, 5], &[6]]);
        assert_eq!(failure.unwrap().to_string(), "cut");
    }
}
