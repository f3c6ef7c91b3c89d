//! Which settings files bear on each input. When one appears or changes, the input is read again.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;

use crate::denial::Denial;
use crate::input::layout::{self, REMOTE_SETTINGS, USER_SETTINGS};
use crate::input::{Own, name_of};
use crate::path::normalise;
use crate::settings::Machine;

const PROJECT_FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
/// A folder's own times change when a file is added to it.
const MANAGED_FOLDERS: [&str; 3] =
    ["etc/claude-code", "Library/Application Support/ClaudeCode", "c/Program Files/ClaudeCode"];

/// Gathers the machines and projects of a scan's denials, as they go by.
pub struct SettingsInUse<'a> {
    root: Option<&'a Path>,
    own: Own,
    by_input: HashMap<String, BTreeSet<(u32, Option<ArcStr>)>>,
}

impl<'a> SettingsInUse<'a> {
    /// `root` is that of `--root`.
    pub fn new(root: Option<&'a Path>, own: Own) -> SettingsInUse<'a> {
        SettingsInUse { root, own, by_input: HashMap::default() }
    }

    pub fn note(&mut self, denials: &[Denial]) {
        for denial in denials {
            let (Some(file), Some(machine)) = (&denial.file, denial.detail.machine) else {
                continue;
            };
            let input = file.split_once("!/").map_or(file.as_str(), |(archive, _)| archive);
            let project = denial.project.clone().or_else(|| denial.cwd.clone());
            self.by_input.entry(input.to_owned()).or_default().insert((machine, project));
        }
    }

    /// The files that were read for an input's denials, and the places where others could appear.
    pub(super) fn paths(&self, input: &str, machines: &[Arc<Machine>]) -> BTreeSet<String> {
        let mut paths = BTreeSet::new();
        let Some(used) = self.by_input.get(input) else { return paths };
        let config = layout::place(input).config;
        if let Some(config) = config {
            paths.extend([USER_SETTINGS, REMOTE_SETTINGS].map(|file| format!("{config}{file}")));
        }
        let roots = self.roots(config);
        for (machine, project) in used {
            let files = machines.get(*machine as usize).map(|machine| machine.files());
            paths.extend(files.into_iter().flatten().map(|(_, file)| file.name.to_string()));
            for root in &roots {
                paths.extend(places_under(root, project.as_deref()));
            }
        }
        paths
    }

    /// The folders that may hold the machine's file system.
    fn roots<'c>(&'c self, config: Option<&'c str>) -> Vec<&'c Path> {
        let mut roots: Vec<&Path> = self.root.into_iter().collect();
        let Some(config) = config else { return roots };
        if self.own.has(config) {
            roots.push(Path::new("/"));
        } else if let Some(homes) =
            layout::home_of(config).and_then(|home| Path::new(home).parent())
            && (homes.ends_with("home") || homes.ends_with("Users"))
        {
            // `Users` may lie in a folder that stands for a drive.
            roots.extend(homes.ancestors().skip(1).take(2));
        }
        roots
    }
}

fn places_under(root: &Path, project: Option<&str>) -> Vec<String> {
    let mut places = Vec::new();
    for folder in MANAGED_FOLDERS.map(|folder| root.join(folder)) {
        places.extend([folder.join("managed-settings.d"), folder]);
    }
    let project = normalise(project.unwrap_or_default());
    // Local settings lie at the top of the repository, which may be any folder above.
    for folder in Path::new(project.trim_start_matches('/')).ancestors() {
        places.extend(PROJECT_FILES.map(|file| root.join(folder).join(file)));
    }
    places.iter().map(|place| name_of(place)).collect()
}
