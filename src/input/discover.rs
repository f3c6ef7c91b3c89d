//! PATHs → the files to read.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::layout::{self, CONFIG_FOLDERS, COWORK_FOLDERS, Role};
use super::{Input, Own, Problem, folder_name, name_of, resolve};

/// A Cowork task's config folder lies under its account, organisation and task.
const COWORK_DEPTH: usize = 4;

#[derive(Debug, Default)]
pub struct Discovered {
    pub inputs: Vec<Input>,
    pub problems: Vec<Problem>,
    /// Where it looked, for the message that there was nothing.
    pub tried: Vec<PathBuf>,
}

/// With no PATHs, the user's own folders.
pub fn discover(paths: &[PathBuf], own: &Own) -> Discovered {
    let mut found = Discovered::default();
    if paths.is_empty() {
        found.tried = own
            .configs
            .iter()
            .map(|config| config.join("projects"))
            .chain(own.cowork.clone())
            .collect();
        own.configs
            .iter()
            .filter_map(|config| resolve(config).ok())
            .for_each(|config| found.config(&config));
        own.cowork
            .iter()
            .filter_map(|folder| resolve(folder).ok())
            .for_each(|folder| found.cowork(&folder));
    }
    for path in paths {
        found.tried.push(path.clone());
        match path.metadata() {
            _ if path == Path::new("-") => {
                found.inputs.push(Input { name: "-".into(), path: None, named: true })
            }
            Ok(metadata) if metadata.is_dir() => {
                found.folder(&resolve(path).unwrap_or_else(|_| path.clone()), own)
            }
            // A pipe from `<(…)` has no real path.
            Ok(_) => found.add(resolve(path).unwrap_or_else(|_| path.clone()), true),
            Err(error) => found.problems.push(Problem::new(&name_of(path), &error)),
        }
    }
    found.inputs.sort_unstable_by(|a, b| a.name.cmp(&b.name).then(b.named.cmp(&a.named)));
    found.inputs.dedup_by(|a, b| a.name == b.name && a.path == b.path);
    found
}

impl Discovered {
    fn add(&mut self, path: PathBuf, named: bool) {
        self.inputs.push(Input { name: name_of(&path), path: Some(path), named });
    }

    /// Calls `visit` with each regular file and folder, following links. It returns whether to go into a folder.
    fn walk(&mut self, root: &Path, mut visit: impl FnMut(&mut Self, walkdir::DirEntry) -> bool) {
        let mut entries = WalkDir::new(root).follow_links(true).into_iter();
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {
                    if !visit(self, entry) {
                        entries.skip_current_dir();
                    }
                }
                Ok(entry) if entry.file_type().is_file() => drop(visit(self, entry)),
                Ok(_) => {}
                // A loop leads to what is read anyway, and what is gone cannot be lost.
                Err(error) => {
                    let is_link =
                        error.path().is_some_and(|path| path.is_symlink() && !path.exists());
                    let cause = error
                        .io_error()
                        .filter(|cause| cause.kind() != ErrorKind::NotFound && !is_link);
                    self.problems.extend(
                        cause.map(|cause| {
                            Problem::new(&name_of(error.path().unwrap_or(root)), cause)
                        }),
                    );
                }
            }
        }
    }

    /// Adds a file unless it is never read, or read only for a transcript's sake.
    fn add_found(&mut self, path: PathBuf, only_transcripts: bool) {
        let name = name_of(&path);
        let wanted = match layout::place(&name).role {
            Role::Transcript | Role::LikelyTranscript => true,
            Role::HookLog => !only_transcripts,
            Role::Other => !only_transcripts || name.ends_with(".jsonl"),
            Role::Settings | Role::Meta | Role::Private => false,
        };
        if wanted {
            self.inputs.push(Input { name, path: Some(path), named: false });
        }
    }

    fn folder(&mut self, root: &Path, own: &Own) {
        self.walk(root, |found, entry| {
            let path = entry.path();
            if !entry.file_type().is_dir() {
                found.add_found(entry.into_path(), false);
            } else if CONFIG_FOLDERS
                .iter()
                .any(|config| path.join(config).join("projects").is_dir())
            {
                CONFIG_FOLDERS.iter().for_each(|config| found.config(&path.join(config)));
                COWORK_FOLDERS.iter().for_each(|cowork| found.cowork(&path.join(cowork)));
                return false;
            } else if path.join("projects").is_dir() {
                let name = folder_name(path);
                if layout::home_of(&name).is_some()
                    || path.join(layout::USER_SETTINGS).is_file()
                    || own.has(&name)
                {
                    found.config(path);
                    return false;
                }
            }
            true
        });
    }

    fn config(&mut self, config: &Path) {
        self.walk(&config.join("projects"), |found, entry| {
            if !entry.file_type().is_dir() {
                found.add_found(entry.into_path(), true);
            }
            true
        });
        for log in
            layout::HOOK_LOGS.map(|log| config.join(log)).into_iter().filter(|log| log.is_file())
        {
            self.add(log, false);
        }
    }

    fn cowork(&mut self, folder: &Path) {
        self.walk(folder, |found, entry| {
            let is_config = entry.file_name() == CONFIG_FOLDERS[0];
            if is_config {
                found.config(entry.path());
            }
            !is_config && entry.depth() < COWORK_DEPTH
        });
    }
}
