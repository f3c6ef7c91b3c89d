//! The homes inside an archive. Its members come in any order, so they are known for sure only at
//! its end.

use std::collections::BTreeSet;

use super::layout::{self, Role};
use super::{names, origin};

#[derive(Debug, Default)]
pub struct Homes {
    /// False for a plain file, whose path may still hold `!/`.
    pub is_archive: bool,
    /// The config folders that hold transcripts.
    configs: BTreeSet<String>,
    /// The homes of those with a usual name.
    homes: BTreeSet<String>,
    with_settings: BTreeSet<String>,
    repositories: BTreeSet<String>,
}

fn insert(set: &mut BTreeSet<String>, name: &str) {
    if !set.contains(name) {
        set.insert(name.to_owned());
    }
}

impl Homes {
    pub fn note(&mut self, name: &str) {
        self.is_archive = true;
        if let Some(at) = name.find("/.git/").or(name.strip_suffix("/.git").map(str::len)) {
            insert(&mut self.repositories, &name[..=at]);
        }
        let place = layout::place(name);
        match (place.role, place.config) {
            (Role::Settings, Some(config)) => insert(&mut self.with_settings, config),
            (Role::Transcript | Role::LikelyTranscript, Some(config)) => {
                insert(&mut self.configs, config);
                layout::home_of(config).inspect(|home| insert(&mut self.homes, home));
            }
            _ => {}
        }
    }

    /// Whether a member lies in a home or config folder, outside the places that are read there.
    pub fn hides(&self, name: &str) -> bool {
        if self.configs.is_empty() {
            return false;
        }
        let config = layout::place(name).config;
        let owner = config.map(|config| layout::home_of(config).unwrap_or(config));
        // This is the innermost folder so far that may be a collection, and how deep its loose
        // files are read.
        let mut collection = None;
        for folder in name.match_indices('/').map(|(at, _)| &name[..=at]) {
            let last = layout::split(&folder[..folder.len() - 1]).1;
            if collection.is_some() {
                if self.repositories.contains(folder) || layout::is_programs_folder(last) {
                    return true;
                } else if last.ends_with('!') {
                    collection = None;
                }
            }
            let is_home = self.homes.contains(folder);
            if Some(folder) == owner {
                return false;
            } else if is_home && layout::is_account(folder) {
                return true;
            } else if is_home {
                collection = Some((folder, layout::LOOSE_DEPTH));
            } else if self.configs.contains(folder) && self.with_settings.contains(folder) {
                collection = Some((folder, 0));
            }
        }
        collection.is_some_and(|(top, loose_depth)| {
            name[top.len()..].split('/').count() > loose_depth && !names::is_archive(name)
        })
    }

    /// The archive's name if it holds one home, else the home's own.
    pub fn origin(&self, name: &str) -> Option<String> {
        let place = layout::place(name);
        let archive = if self.is_archive { layout::archive_of(name) } else { None };
        let by_folder = || {
            place.config.map_or_else(|| origin::of_folder(layout::split(name).0), origin::of_config)
        };
        let Some(archive) = archive else { return by_folder() };
        let inside = |name: &&String| name.starts_with(archive);
        let configs = self.configs.range(archive.to_owned()..).take_while(inside);
        let mut names = configs
            .filter(|config| !self.hides(&format!("{config}{}", layout::USER_SETTINGS)))
            .map(|config| origin::of_config(config));
        let one_home = names.next().is_none_or(|first| names.all(|other| other == first));
        if one_home { origin::of_archive(archive).or_else(by_folder) } else { by_folder() }
    }
}
