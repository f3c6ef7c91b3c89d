//! Where the result goes: standard output, or a file that appears whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use same_file::Handle;
use tempfile::NamedTempFile;

use crate::input::layout::{self, Role};
use crate::input::{self, Input, Peeked};
use crate::render::Format;
use crate::{ledger, source};

pub(crate) enum Destination {
    Stdout,
    /// A device or pipe, which cannot be replaced.
    Device(File),
    File(PathBuf),
}

/// Returns the real place of a file that may not exist yet.
pub(crate) fn destination(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    path.canonicalize().or_else(|_| {
        Ok(path
            .parent()
            .unwrap_or(&path)
            .canonicalize()?
            .join(path.file_name().unwrap_or_default()))
    })
}

/// Whether two paths lead to one file, through any kind of link.
///
/// Closing a file drops the locks that the process holds on it, so on Unix none is opened.
fn is_same_file(one: &Path, other: &Path) -> io::Result<bool> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let (one, other) = (one.metadata()?, other.metadata()?);
        Ok((one.dev(), one.ino()) == (other.dev(), other.ino()))
    }
    #[cfg(not(unix))]
    same_file::is_same_file(one, other)
}

/// Takes a file of the run's own out of the inputs, under whatever name it is there. Returns
/// whether the user had named it as one.
pub(crate) fn exclude(inputs: &mut Vec<Input>, own: &Path) -> bool {
    if !own.exists() {
        return false;
    }
    let excluded = inputs.extract_if(.., |input| {
        input.path.as_ref().is_some_and(|path| is_same_file(path, own).unwrap_or(false))
    });
    excluded.fold(false, |named, input| named | input.named)
}

/// Whether the file is of a kind that is read and never written. An export may be replaced.
fn is_source(path: &Path) -> bool {
    let name = input::name_of(path);
    let Ok(file) = File::open(path) else { return false };
    let bytes = Peeked::new(file, 512);
    let is_settings = name.ends_with("/settings.local.json") || name.contains("/managed-settings.");
    let is_workbook = Format::from_extension(path) == Some(Format::Xlsx);
    !matches!(layout::place(&name).role, Role::Other | Role::LikelyTranscript)
        || is_settings
        || ledger::is_ledger(bytes.head())
        || (input::packing(bytes.head()).is_some() && !is_workbook)
        || source::is_evidence(&name, bytes)
}

impl Destination {
    /// Fails before the scan if the output could not be written, or would replace an input or
    /// one of `others`.
    pub(crate) fn open(
        path: Option<&Path>,
        format: Format,
        inputs: &mut Vec<Input>,
        others: &[&Path],
    ) -> Result<Destination> {
        let Some(typed) = path.filter(|&path| path != Path::new("-")) else {
            if format == Format::Xlsx && io::stdout().is_terminal() {
                bail!("xlsx is not for a terminal: add -o FILE.xlsx");
            }
            return Ok(Destination::Stdout);
        };
        Destination::open_file(typed, inputs, others, is_source)
    }

    /// The same for `collect`, which may also replace the evidence that it packed before.
    pub(crate) fn open_upload(path: &Path, inputs: &mut Vec<Input>) -> Result<Destination> {
        if path == Path::new("-") {
            return Ok(Destination::Stdout);
        }
        Destination::open_file(path, inputs, &[], |path| {
            is_source(path) && !input::is_collected(path)
        })
    }

    fn open_file(
        typed: &Path,
        inputs: &mut Vec<Input>,
        others: &[&Path],
        is_source: fn(&Path) -> bool,
    ) -> Result<Destination> {
        let cannot_write = format!("cannot write {}", typed.display());
        let is_null_device = cfg!(windows) && typed.as_os_str().eq_ignore_ascii_case("nul");
        if is_null_device || typed.metadata().is_ok_and(|about| !about.is_file()) {
            return File::options()
                .write(true)
                .open(typed)
                .map(Destination::Device)
                .context(cannot_write);
        }
        let path = destination(typed).context(cannot_write.clone())?;
        let is_other =
            others.iter().any(|other| destination(other).is_ok_and(|other| other == path));
        if exclude(inputs, &path) || is_other || is_source(&path) {
            bail!("{cannot_write}: it is an input, and is never written over");
        }
        tempfile::tempfile_in(folder_of(&path)).context(cannot_write)?;
        Ok(Destination::File(path))
    }

    /// Whether the data goes to standard output, under whatever name.
    pub(crate) fn is_stdout(&self) -> bool {
        match self {
            Destination::Stdout => true,
            Destination::Device(file) => {
                let handle = file.try_clone().and_then(Handle::from_file);
                handle.is_ok_and(|handle| Handle::stdout().is_ok_and(|stdout| stdout == handle))
            }
            Destination::File(_) => false,
        }
    }

    pub(crate) fn is_terminal(&self) -> bool {
        matches!(self, Destination::Stdout) && io::stdout().is_terminal()
    }

    pub(crate) fn write(
        &self,
        render: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> io::Result<()> {
        match self {
            Destination::Stdout => buffered(&mut io::stdout(), render),
            Destination::Device(file) => buffered(&mut &*file, render),
            Destination::File(path) => {
                // A file without a name vanishes with the process, whatever ends that. The draft
                // with a name, which a rename needs, lasts only as long as the copy.
                let mut nameless = tempfile::tempfile_in(folder_of(path))?;
                buffered(&mut nameless, render)?;
                nameless.rewind()?;
                let mut draft = NamedTempFile::with_prefix_in(".whodenied-", folder_of(path))?;
                io::copy(&mut nameless, draft.as_file_mut())?;
                draft.as_file().sync_all()?;
                draft.persist(path).map(drop).map_err(|failure| failure.error)
            }
        }
    }
}

fn buffered(
    out: &mut (dyn Write + Send),
    render: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    render(&mut out)?;
    out.flush()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
