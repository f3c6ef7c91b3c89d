//! The homes inside an archive. Its members come in any order, so they are known for sure only at
//! its end.

use std::collections::BTreeSet;

use super::layout::{self, Role};
use super::{file_types, origin};

#[derive(Debug, Default)]
pub(crate) struct Homes {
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
    pub(crate) fn note(&mut self, name: &str) {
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

    pub(crate) fn configs(&self) -> impl Iterator<Item = &String> {
        self.configs.iter()
    }

    /// Whether a member lies in a home or config folder, outside the places that are read there.
    pub(crate) fn hides(&self, name: &str) -> bool {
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
            name[top.len()..].split('/').count() > loose_depth && !file_types::is_archive(name)
        })
    }

    /// An account keeps its name when its machine gains another. Any other home has the archive's
    /// name if it is the only one, and else its own.
    pub(crate) fn origin(&self, name: &str) -> Option<String> {
        let config = layout::place(name).config;
        let archive = layout::archive_of(name).filter(|_| self.is_archive);
        archive.and_then(|archive| self.origin_by_archive(archive, config)).or_else(|| match config
        {
            Some(config) => origin::of_config(config),
            None => origin::of_folder(layout::split(name).0),
        })
    }

    /// Returns nothing if the archive holds several machines, or several homes that may be that.
    fn origin_by_archive(&self, archive: &str, config: Option<&str>) -> Option<String> {
        let configs = self.configs.range(archive.to_owned()..);
        let configs = configs
            .take_while(|config| config.starts_with(archive))
            .filter(|config| !self.hides(&format!("{config}{}", layout::USER_SETTINGS)));
        let roots = configs.clone().map(|config| root_in(archive, config));
        let is_one_machine = are_all_equal(roots.clone().flatten());
        if let Some(config) = config.filter(|config| root_in(archive, config).is_some()) {
            let home = layout::home_of(config).filter(|_| is_one_machine)?;
            return origin::of_account_in(archive, home);
        }
        let is_alone = if roots.clone().all(|root| root.is_some()) {
            is_one_machine
        } else {
            are_all_equal(configs.map(|config| origin::of_config(config)))
        };
        origin::of_archive(archive).filter(|_| is_alone)
    }
}

/// Returns the root of a config folder's machine, if that lies in the archive.
fn root_in<'c>(archive: &str, config: &'c str) -> Option<&'c str> {
    layout::machine_root(layout::home_of(config)?).filter(|root| root.len() >= archive.len())
}

fn are_all_equal(mut items: impl Iterator<Item: PartialEq>) -> bool {
    items.next().is_none_or(|first| items.all(|other| other == first))
}
