//! The homes inside an archive. Its members come in any order, so they are known for sure only at its end.

use std::collections::BTreeSet;

use super::layout::{self, Role};
use super::origin;

#[derive(Debug, Default)]
pub struct Homes {
    /// False for a plain file, whose path may still hold `!/`.
    pub is_archive: bool,
    /// The config folders that hold transcripts.
    configs: BTreeSet<String>,
    /// The homes of those with a usual name.
    homes: BTreeSet<String>,
    with_settings: BTreeSet<String>,
}

fn insert(set: &mut BTreeSet<String>, name: &str) {
    if !set.contains(name) {
        set.insert(name.to_owned());
    }
}

impl Homes {
    pub fn note(&mut self, name: &str) {
        self.is_archive = true;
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

    /// Whether a member lies in a home or config folder, but in none of the places that are read there.
    pub fn hides(&self, name: &str) -> bool {
        if self.configs.is_empty() {
            return false;
        }
        let config = layout::place(name).config;
        let mut folders = name.match_indices('/').map(|(at, _)| &name[..=at]);
        let is_config =
            |folder: &str| self.configs.contains(folder) && self.with_settings.contains(folder);
        match folders.find(|&folder| self.homes.contains(folder) || is_config(folder)) {
            Some(outermost) => config.is_none_or(|config| {
                config != outermost && layout::home_of(config) != Some(outermost)
            }),
            None => false,
        }
    }

    /// The archive's name if it holds one home, else the home's own.
    pub fn origin(&self, name: &str) -> Option<String> {
        let (place, archive) =
            (layout::place(name), layout::archive_of(name).filter(|_| self.is_archive));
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
        origin::of_archive(archive).filter(|_| one_home).or_else(by_folder)
    }
}
