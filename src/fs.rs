//! What differs between file systems: how a file is named, and how it is kept private.
//!
//! The files that grow from run to run, the ledger and the hook's log, are for their owner alone.

use std::fs::File;
use std::io;
use std::path::Path;

/// What reports call a file. On Windows, a resolved path has a prefix that nobody types.
pub(crate) fn name_of(path: &Path) -> String {
    let name = path.to_string_lossy();
    if cfg!(windows) {
        name.replace(r"\\?\UNC\", "//").replace(r"\\?\", "").replace('\\', "/")
    } else {
        name.into_owned()
    }
}

/// Opens a file for appending. One that exists keeps its mode, as it may be another program's.
pub(crate) fn create_privately(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)
}

/// Takes away what other users may do with a file. It opens nothing, since closing a second
/// descriptor would release SQLite's lock.
#[cfg(unix)]
pub(crate) fn make_private(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    let about = path.metadata()?;
    let mode = about.permissions().mode();
    if about.is_file() && mode & 0o077 != 0 {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode & 0o700))?;
    }
    Ok(())
}

/// Elsewhere a file has the access rights of its folder.
#[cfg(not(unix))]
pub(crate) fn make_private(_path: &Path) -> io::Result<()> {
    Ok(())
}

/// Opens a log for appending, and makes it private unless another user owns it.
pub(crate) fn append_privately(path: &Path) -> io::Result<File> {
    let file = create_privately(path)?;
    match make_private(path) {
        Err(error) if error.kind() != io::ErrorKind::PermissionDenied => Err(error),
        _ => Ok(file),
    }
}
