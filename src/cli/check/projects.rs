//! Sorts the files that were named into projects, each of which is one policy.
//!
//! A file in a `.claude` folder belongs to the project above that. Any other, such as a managed
//! file, holds in each project. Where there is no other project, the current folder is one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use crate::fs::name_of;
use crate::settings::{SettingsFile, Source};

const FOLDER: &str = ".claude";
const SETTINGS: &str = ".claude/settings.json";

pub(super) type Projects = BTreeMap<PathBuf, Vec<Arc<SettingsFile>>>;

pub(super) fn read(typed: &[PathBuf], here: &Path) -> Result<Projects> {
    let mut paths = Vec::from_iter(typed.iter().map(|path| settings_behind(path)));
    if paths.is_empty() {
        paths.push(SETTINGS.into());
    }
    let (mut projects, mut shared, mut seen) = (Projects::new(), Vec::new(), Vec::new());
    for typed in &paths {
        let missing = format!("{}: no such file", typed.display());
        let path = in_real_folder(typed).context(missing.clone())?;
        if seen.contains(&path) {
            continue;
        }
        let file = SettingsFile::read(&path).context(missing)?;
        let is_a_flaw = file.key_flaws(Source::Flag).next().is_some();
        if let Some(problem) = file.problem.as_ref().filter(|_| !is_a_flaw) {
            bail!("{}: {problem}", typed.display());
        }
        match path.parent().filter(|folder| folder.ends_with(FOLDER)).and_then(Path::parent) {
            Some(project) => projects.entry(project.into()).or_default().push(Arc::new(file)),
            None => shared.push(Arc::new(file)),
        }
        seen.push(path);
    }
    if projects.is_empty() {
        projects.insert(here.into(), Vec::new());
    }
    projects.values_mut().for_each(|files| files.extend(shared.iter().cloned()));
    Ok(projects)
}

/// pre-commit names every file that changed, so the tests and a hook's script stand for the
/// settings beside them.
fn settings_behind(path: &Path) -> PathBuf {
    let folder = path.ancestors().skip(1).find(|folder| folder.ends_with(FOLDER));
    match folder.and_then(Path::parent) {
        Some(project) if path.is_file() && path.extension().is_none_or(|end| end != "json") => {
            project.join(SETTINGS)
        }
        _ => path.into(),
    }
}

/// The file and its `.claude` keep their names if they are links, since those tell its source.
pub(super) fn in_real_folder(typed: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(typed).ok()?;
    let folder = path.ancestors().skip(1).find(|folder| !folder.ends_with(FOLDER))?;
    Some(Path::new(&name_of(&folder.canonicalize().ok()?)).join(path.strip_prefix(folder).ok()?))
}
