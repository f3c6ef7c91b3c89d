//! The files that grow from run to run: the ledger and the hook's log.

use std::fs::File;
use std::io;
use std::path::Path;

/// Opens a file for appending. One that has to be created is for its owner alone.
pub fn append_privately(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)
}
