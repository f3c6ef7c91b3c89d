//! Finds the files to read below the PATHs.
//!
//! In an account's home, such as `pc7/home/dev`, only the client's own folders are read. Any other
//! folder with a `.claude` may be a *collection*: somebody unpacked one machine there, beside the
//! uploads of others. So `in/.claude` is read, and `in/pc8.tgz` too.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::layout::{self, CONFIG_FOLDERS, COWORK_FOLDERS, Role};
use super::links::may_hold_denials;
use super::{
    Input, LocalUser, Manifest, Problem, file_types, folder_name, integrity, name_of, resolve,
};
use crate::sorting::Sorting;

/// A Cowork task's config folder lies under its account, organisation and task.
const COWORK_DEPTH: usize = 4;

#[derive(Debug, Default)]
pub(crate) struct Discovered {
    pub inputs: Vec<Input>,
    pub problems: Vec<Problem>,
    /// The names of the config folders, with or without transcripts.
    pub configs: Vec<String>,
    /// Where it looked, for the message that there was nothing.
    pub tried: Vec<PathBuf>,
}

/// With no PATHs, the user's own folders.
pub(crate) fn discover(paths: &[PathBuf], own: &LocalUser) -> Discovered {
    search(paths, Search::new(own, paths.is_empty()))
}

/// Finds the accounts of one machine, for `collect`. What their users keep in their homes, such as
/// a repository with sample transcripts, is not searched.
pub(crate) fn discover_accounts(paths: &[PathBuf], own: &LocalUser) -> Discovered {
    search(paths, Search { only_accounts: true, ..Search::new(own, paths.is_empty()) })
}

fn search(paths: &[PathBuf], mut search: Search) -> Discovered {
    let own = search.own;
    if paths.is_empty() {
        for config in &own.configs {
            search.found.tried.push(config.join("projects"));
            if let Ok(config) = resolve(config) {
                search.config(&config, &config);
            }
        }
        for folder in &own.cowork {
            search.found.tried.push(folder.clone());
            if let Ok(folder) = resolve(folder) {
                search.cowork(&folder, &folder);
            }
        }
    }
    paths.iter().for_each(|path| search.named(path));
    let mut found = search.finish();
    found.inputs.order_by(|a, b| a.name.cmp(&b.name).then(b.named.cmp(&a.named)));
    found.inputs.dedup_by(|a, b| a.name == b.name && a.path == b.path);
    if !paths.is_empty() {
        found.problems.extend(check_unpacked_evidence(&found));
    }
    found.problems.sort_unstable();
    found.problems.dedup();
    found
}

/// A PATH may lead past the manifest to one home, so the root of each home is looked in too.
fn check_unpacked_evidence(found: &Discovered) -> Vec<Problem> {
    let files = found.inputs.iter().map(|input| layout::split(&input.name));
    let with_manifest = files.filter(|(_, file)| *file == layout::MANIFEST);
    let roots = found.configs.iter().filter_map(|config| layout::home_of(config));
    let roots = roots.filter_map(layout::machine_root);
    let tops: BTreeSet<&str> = with_manifest.map(|(top, _)| top).chain(roots).collect();
    let checked = tops
        .into_par_iter()
        .filter_map(|top| Some(integrity::check_folder(top, Manifest::in_folder(top)?)));
    checked.flatten().collect()
}

struct Search<'a> {
    found: Discovered,
    own: &'a LocalUser,
    /// Only the user's own folders are searched, whose links may lead anywhere.
    is_own: bool,
    only_accounts: bool,
    /// Each starts a walk of its own, which could not see a loop of links through the others.
    collections: HashSet<PathBuf>,
    /// Each project's folder, with its home. They hold most files, and are listed on all cores.
    projects: Vec<(PathBuf, PathBuf)>,
    /// So are the client's folders in each of these homes.
    homes: Vec<PathBuf>,
    /// Another walk has checked the links on the way to this one's root.
    root_is_checked: bool,
}

fn skip(path: &Path, why: &str) {
    log::debug!("{}: skipped: {why}", name_of(path));
}

/// The links on the way to a path, from its home on. The home has been reached already.
fn links_below<'p>(path: &'p Path, home: Option<&Path>) -> impl Iterator<Item = &'p Path> {
    path.ancestors().take_while(move |&step| Some(step) != home).filter(|step| step.is_symlink())
}

/// Says which entries of a folder are passed over. The folder is listed only for `--debug`.
fn skip_all_but(folder: &Path, read: &[&str], why: &str) {
    if log::log_enabled!(log::Level::Debug) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if !read.iter().any(|name| entry.file_name() == *name) {
                skip(&entry.path(), why);
            }
        }
    }
}

fn is_plain(entry: &DirEntry) -> bool {
    !entry.path_is_symlink() && (entry.file_type().is_file() || entry.file_type().is_dir())
}

/// Whether a folder is a repository other than a home, or lies in an account's home. A machine's
/// copy may be called `root` as an account is, so the way to its homes stays open.
fn is_users_own(folder: &Path) -> bool {
    let name = folder_name(folder);
    let (above, last) = layout::split(name.trim_end_matches('/'));
    let leads_to_homes = matches!(last, "home" | "Users") || layout::is_drive(last);
    !layout::is_account(&name)
        && ((layout::is_account(above) && !leads_to_homes) || folder.join(".git").exists())
}

impl<'a> Search<'a> {
    fn new(own: &'a LocalUser, is_own: bool) -> Search<'a> {
        let (found, collections, projects, homes) = Default::default();
        Search {
            found,
            own,
            is_own,
            collections,
            projects,
            homes,
            only_accounts: false,
            root_is_checked: false,
        }
    }

    fn list_project(&self, project: &Path, home: &Path) -> Discovered {
        let mut search = Search { root_is_checked: true, ..Search::new(self.own, self.is_own) };
        search.project(project, home);
        search.found
    }

    fn search_home(&self, home: &Path) -> Discovered {
        let mut search = Search::new(self.own, self.is_own);
        CONFIG_FOLDERS.iter().for_each(|config| search.config(&home.join(config), home));
        COWORK_FOLDERS.iter().for_each(|cowork| search.cowork(&home.join(cowork), home));
        search.finish()
    }

    fn finish(mut self) -> Discovered {
        let projects =
            self.projects.par_iter().map(|(folder, home)| self.list_project(folder, home));
        let homes = self.homes.par_iter().map(|home| self.search_home(home));
        for found in projects.chain(homes).collect::<Vec<_>>() {
            self.found.configs.extend(found.configs);
            self.found.inputs.extend(found.inputs);
            self.found.problems.extend(found.problems);
        }
        self.found
    }

    fn project(&mut self, project: &Path, home: &Path) {
        // A walk that follows links first opens every folder above it, and few projects have any.
        let entries = WalkDir::new(project).into_iter().map(|entry| entry.ok().filter(is_plain));
        if let Some(entries) = entries.collect::<Option<Vec<_>>>() {
            let files = entries.into_iter().filter(|entry| entry.file_type().is_file());
            return files.for_each(|file| self.add(file.into_path(), true));
        }
        self.walk(project, Some(home), |search, entry| {
            if !entry.file_type().is_dir() {
                search.add(entry.into_path(), true);
                return true;
            }
            // This walk cannot see a loop through the folder of all projects.
            !entry.path_is_symlink()
                || !project.parent().is_some_and(|projects| {
                    same_file::is_same_file(projects, entry.path()).unwrap_or(false)
                })
        });
    }

    fn named(&mut self, path: &Path) {
        self.found.tried.push(path.to_owned());
        if path == Path::new("-") {
            return self.found.inputs.push(Input { name: "-".into(), path: None, named: true });
        }
        let is_folder = match path.metadata() {
            Ok(about) => about.is_dir(),
            Err(error) => return self.complain(path, error),
        };
        // A pipe from `<(…)` has no real path.
        let path = resolve(path).unwrap_or_else(|_| path.to_owned());
        if is_folder {
            self.folder(&path);
        } else if self.may_follow(&path, None) {
            self.found.inputs.push(Input { name: name_of(&path), path: Some(path), named: true });
        }
    }

    fn complain(&mut self, path: &Path, cause: impl std::fmt::Display) {
        self.found.problems.push(Problem::new(&name_of(path), cause));
    }

    /// Whether a path stays on the machine of the home that it lies in. Whoever owns a collected
    /// home could otherwise have the auditor's files, or another machine's, read as theirs.
    fn may_follow(&mut self, path: &Path, home: Option<&Path>) -> bool {
        if self.is_own {
            return true;
        }
        let name = name_of(path);
        let Some(home) = layout::home_around(&name).map(Path::new).or(home) else { return true };
        if links_below(path, Some(home)).next().is_none() && path.starts_with(home) {
            return true;
        }
        let Ok(target) = path.canonicalize() else { return true };
        let home_name = folder_name(home);
        let mut folders = [home].into_iter().chain(layout::machine_root(&home_name).map(Path::new));
        let stays = folders.any(|top| top.canonicalize().is_ok_and(|top| target.starts_with(top)))
            || self.own.has_home(home)
            || self.own.has(&home_name);
        if !stays && may_hold_denials(&name) {
            self.complain(path, "it is a link out of its machine's folder, and was not followed");
        } else if !stays {
            skip(path, "it is a link out of its machine's folder");
        }
        stays
    }

    /// Calls `visit` with each regular file and folder. It returns whether to go into a folder.
    /// `home` is the home, or config folder of an unusual name, that `root` lies in.
    fn walk(
        &mut self,
        root: &Path,
        home: Option<&Path>,
        mut visit: impl FnMut(&mut Self, DirEntry) -> bool,
    ) {
        let mut entries = WalkDir::new(root).follow_links(true).into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.walk_error(error.path().unwrap_or(root), home, error.io_error());
                    continue;
                }
            };
            let kind = entry.file_type();
            if !kind.is_dir() && !kind.is_file() {
                skip(entry.path(), "it is a pipe, socket or device");
                continue;
            }
            // Any folder on the way to the root may be a link.
            let is_checked = entry.depth() == 0 && self.root_is_checked;
            let may_be_link = !is_checked && (entry.depth() == 0 || entry.path_is_symlink());
            let goes_on =
                (!may_be_link || self.may_follow(entry.path(), home)) && visit(self, entry);
            if kind.is_dir() && !goes_on {
                entries.skip_current_dir();
            }
        }
    }

    fn walk_error(&mut self, path: &Path, home: Option<&Path>, cause: Option<&std::io::Error>) {
        let Some(cause) = cause else { return skip(path, "it is a link to a folder around it") };
        let broken_link = links_below(path, home).find(|link| !link.exists());
        match broken_link {
            Some(link) if may_hold_denials(&name_of(link)) => {
                self.complain(link, format!("it is a link that cannot be followed: {cause}"));
            }
            Some(link) => skip(link, "it is a link that cannot be followed"),
            None if cause.kind() == ErrorKind::NotFound => skip(path, "it does not exist"),
            None => self.complain(path, cause),
        }
    }

    /// Adds a file unless it is never read, or read only for a transcript's sake.
    fn add(&mut self, path: PathBuf, only_transcripts: bool) {
        let name = name_of(&path);
        let why = match layout::place(&name).role {
            Role::Settings | Role::Meta => "it is read only with the transcripts that it bears on",
            Role::Private => "it is private, or the client keeps no transcript under such a name",
            Role::HookLog | Role::Other if only_transcripts && !name.ends_with(".jsonl") => {
                "the client keeps no transcript under such a name"
            }
            _ => return self.found.inputs.push(Input { name, path: Some(path), named: false }),
        };
        skip(&path, why);
    }

    fn folder(&mut self, root: &Path) {
        self.walk(root, None, |search, entry| search.visit(entry));
    }

    /// Returns whether to go into the entry.
    fn visit(&mut self, entry: DirEntry) -> bool {
        let path = entry.path();
        if !entry.file_type().is_dir() {
            self.add(entry.into_path(), false);
        } else if CONFIG_FOLDERS.iter().any(|config| path.join(config).join("projects").is_dir()) {
            self.home(path);
        } else if self.is_config(path) {
            self.config(path, path);
            let name = folder_name(path);
            if layout::home_of(&name).is_none() && !self.own.has(&name) {
                self.collection(path, 0);
            }
        } else if self.only_accounts && entry.depth() > 0 && is_users_own(path) {
            skip(path, "it is a repository, or lies in an account's home");
        } else {
            return true;
        }
        false
    }

    /// Searches what lies beside the client's files in `top`, where somebody may have unpacked
    /// one machine of many. Files other than archives are read down to `loose_depth`.
    fn collection(&mut self, top: &Path, loose_depth: usize) {
        if self.only_accounts || !top.canonicalize().is_ok_and(|real| self.collections.insert(real))
        {
            return;
        }
        self.walk(top, Some(top), |search, entry| {
            let path = entry.path();
            let why = if entry.depth() == 0 {
                return true;
            } else if !entry.file_type().is_dir() {
                if entry.depth() <= loose_depth || file_types::is_archive(&name_of(path)) {
                    return search.visit(entry);
                }
                "it lies deep in a home; name its folder to have it read"
            } else if entry.file_name() == CONFIG_FOLDERS[0]
                || (loose_depth == 0 && entry.depth() == 1 && entry.file_name() == "projects")
            {
                return false;
            } else if layout::is_programs_folder(&entry.file_name().to_string_lossy())
                || path.join(".git").exists()
            {
                "it is a repository or a program's folder in a home"
            } else {
                return search.visit(entry);
            };
            skip(path, why);
            false
        });
    }

    fn is_config(&self, folder: &Path) -> bool {
        if self.only_accounts
            && layout::home_of(&folder_name(folder)).is_some_and(layout::is_account)
        {
            return true;
        }
        folder.join("projects").is_dir() && {
            let name = folder_name(folder);
            layout::home_of(&name).is_some()
                || folder.join(layout::USER_SETTINGS).is_file()
                || self.own.has(&name)
        }
    }

    fn home(&mut self, home: &Path) {
        self.homes.push(home.to_owned());
        if layout::is_account(&folder_name(home)) || self.own.has_home(home) {
            let why = "only the client's own folders are read in an account's home";
            skip_all_but(home, &[CONFIG_FOLDERS[0]], why);
        } else {
            self.collection(home, layout::LOOSE_DEPTH);
        }
    }

    fn config(&mut self, config: &Path, home: &Path) {
        if config.is_dir() {
            self.found.configs.push(folder_name(config));
        }
        self.walk(&config.join("projects"), Some(home), |search, entry| {
            if entry.depth() == 0 {
                return true;
            } else if entry.file_type().is_dir() {
                search.projects.push((entry.into_path(), home.to_owned()));
            } else {
                search.add(entry.into_path(), true);
            }
            false
        });
        for log in layout::HOOK_LOGS.map(|log| config.join(log)) {
            if log.is_file() || log.is_symlink() {
                self.walk(&log, Some(home), |search, entry| {
                    if entry.file_type().is_file() {
                        search.add(entry.into_path(), false);
                    }
                    false
                });
            }
        }
        let read = ["projects", layout::USER_SETTINGS, layout::REMOTE_SETTINGS];
        let why = "the client keeps no transcripts or hook logs there";
        skip_all_but(config, &[&read[..], &layout::HOOK_LOGS].concat(), why);
    }

    fn cowork(&mut self, folder: &Path, home: &Path) {
        self.walk(folder, Some(home), |search, entry| {
            let is_config = entry.file_name() == CONFIG_FOLDERS[0];
            let goes_on = !is_config && entry.depth() < COWORK_DEPTH && entry.file_type().is_dir();
            if is_config {
                search.config(entry.path(), home);
            } else if !goes_on {
                skip(entry.path(), "it is not a Cowork task's config folder");
            }
            goes_on
        });
    }
}
