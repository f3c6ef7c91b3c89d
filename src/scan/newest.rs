//! Finds each machine's settings of today, where the inputs hold several copies of the machine.
//!
//! A *copy* is one upload of a machine, packed or unpacked. Say that `pc7` sent one on Monday and
//! one on Friday, and that only Monday's has calls in `/srv/api`. Every call is then replayed under
//! Friday's user and managed settings. The files of `/srv/api` are Monday's, because `collect`
//! looks only at the projects whose calls it packs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::contents::Contents;
use super::machines::ConfigDirs;
use crate::input::Input;
use crate::input::layout::{self, Role};
use crate::settings::{Content, FileSystem, ScriptFault};
use crate::sorting::Sorting;

/// Gives all copies of a config folder the machine of the newest one. Returns what each archive
/// holds, by the input's name, so that it need not be read for that again.
pub(super) fn share_settings(inputs: &[Input], dirs: &ConfigDirs) -> HashMap<String, Contents> {
    let contents: Vec<_> = inputs
        .par_iter()
        .filter(|input| layout::place(&input.name).role != Role::Transcript)
        .filter(|input| input.path.as_ref().is_some_and(|path| path.is_file()))
        .map(|input| (&input.name, Contents::read(input)))
        .filter(|(_, contents)| contents.homes.is_archive || !contents.manifests.is_empty())
        .collect();
    if !dirs.needs.as_uploaded {
        adopt_newest(inputs, &contents, dirs);
    }
    contents.into_iter().map(|(name, contents)| (name.clone(), contents)).collect()
}

fn adopt_newest(inputs: &[Input], contents: &[(&String, Contents)], dirs: &ConfigDirs) {
    let on_disk = Contents::default();
    let loose: BTreeSet<_> =
        inputs.iter().filter_map(|input| layout::place(&input.name).config).collect();
    let mut configs: Vec<_> = loose.iter().map(|config| (config.to_string(), &on_disk)).collect();
    for (_, contents) in contents {
        configs.extend(contents.configs().into_iter().map(|config| (config, contents)));
    }

    let mut copies: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (config, contents) in configs {
        let dir = dirs.of_config(&config, contents);
        if dir.origin.is_some() && dir.made().is_some() {
            let owner = (dirs.chosen_origin(&config), dir.origin.clone());
            copies.entry((owner, dir.place_on_machine())).or_default().push((dir, contents));
        }
    }
    for mut copies in copies.into_values() {
        copies.order_by_key(|(dir, _)| Reverse(dir.age_rank()));
        // Folders of one date are not copies of each other, though they share a name.
        let newest = copies[0].0.age_rank();
        let older = copies.iter().filter(|(dir, _)| dir.age_rank() < newest);
        let copies: Vec<_> = copies.iter().take(1).chain(older).collect();
        if let [(newest, contents), _, ..] = &copies[..] {
            let roots = copies.iter().map_while(|(dir, contents)| dirs.root(dir, contents));
            let machine = dirs.new_machine(newest, Roots::of(roots.collect()), contents);
            copies.iter().for_each(|(dir, _)| dir.adopt(machine.clone()));
        }
    }
}

/// The roots of one machine's copies, the newest first.
#[derive(Debug)]
struct Roots(Vec<Arc<dyn FileSystem>>);

impl Roots {
    fn of(roots: Vec<Arc<dyn FileSystem>>) -> Option<Arc<dyn FileSystem>> {
        if roots.is_empty() { None } else { Some(Arc::new(Roots(roots))) }
    }

    fn newest(&self) -> &dyn FileSystem {
        &*self.0[0]
    }

    /// Returns the newest copy that looked for this file. Every copy looks for those that are not
    /// a project's.
    fn holder(&self, path: &str) -> &dyn FileSystem {
        let Some((project, _)) = path.split_once("/.claude").or(path.split_once("/.git")) else {
            return self.newest();
        };
        let holder = self.0.iter().find(|root| {
            root.shows_all_of(project)
                || root.is_folder(&format!("{project}/.claude"))
                || root.read(path).is_ok()
        });
        holder.map_or(self.newest(), Arc::as_ref)
    }
}

impl FileSystem for Roots {
    fn name(&self, path: &str) -> String {
        self.holder(path).name(path)
    }

    fn path_of(&self, name: &str) -> Option<String> {
        self.newest().path_of(name)
    }

    fn read(&self, path: &str) -> io::Result<Content> {
        self.holder(path).read(path)
    }

    fn script_fault(&self, path: &str) -> Option<ScriptFault> {
        self.holder(path).script_fault(path)
    }

    fn is_folder(&self, path: &str) -> bool {
        self.0.iter().any(|root| root.is_folder(path))
    }

    fn list(&self, path: &str) -> Vec<String> {
        self.holder(path).list(path)
    }

    fn is_copy(&self) -> bool {
        self.newest().is_copy()
    }

    fn is_inferred(&self) -> bool {
        self.newest().is_inferred()
    }

    fn shows_all_of(&self, project: &str) -> bool {
        self.holder(&format!("{project}/.claude")).shows_all_of(project)
    }
}
