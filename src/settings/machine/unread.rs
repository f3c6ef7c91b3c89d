//! Files that look like settings, in places where the client does not look.

use std::iter::successors;
use std::sync::Arc;

use crate::settings::file::SettingsFile;
use crate::settings::lookup::Lookup;
use crate::settings::policy::{Layer, Policy};
use crate::settings::terms::Source;

const NAMES: [&str; 3] = ["settings.json", "settings.local.json", "managed-settings.json"];

/// Looks in the config folder, and in the `.claude` of the project and of each folder above it.
pub(super) fn layers(lookup: &Lookup, policy: &Policy) -> Vec<Layer> {
    let folders = &policy.folders;
    let upwards = successors(Some(&*folders.project), |folder| Some(folder.rsplit_once('/')?.0));
    let found = upwards.filter_map(|folder| lookup.locate(folders.flavour, folder));
    let mut layers: Vec<Layer> = Vec::new();
    for folder in found.map(|folder| folder.join(".claude")).chain(lookup.config.clone()) {
        for place in NAMES.map(|name| folder.join(name)) {
            let name = place.name();
            if policy.layers.iter().chain(&layers).all(|layer| layer.file.name != name) {
                let file = SettingsFile::from_result(&name, place.read()).map(Arc::new);
                layers.extend(file.map(|file| Layer::new(Source::Local, file, &folders.project)));
            }
        }
    }
    layers
}
