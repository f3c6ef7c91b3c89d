//! What an archive holds besides evidence: homes, settings, subagent notes and manifests. Its
//! members come in any order, so all this is known only at its end.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use foldhash::HashMap;

use super::subagents::Meta;
use crate::analysis::aftermath::SubagentCalls;
use crate::input::layout::{self, Role};
use crate::input::{self, Homes, Input, Manifest, Peeked, Visitor};
use crate::settings::{self, HeldFiles, MAX_BYTES};

const MOST_BYTES: usize = 256 << 20;
const TOO_MUCH: &str = "refused: the settings files of one archive are read up to 256 MiB";

#[derive(Default)]
pub(crate) struct Contents {
    pub homes: Homes,
    pub files: Arc<HeldFiles>,
    pub metas: HashMap<String, Meta>,
    pub subagent_calls: HashMap<String, Arc<SubagentCalls>>,
    /// By the name of their folder.
    pub manifests: BTreeMap<String, Arc<Manifest>>,
    /// Its settings were read beforehand.
    is_whole: bool,
    /// The listed settings that are still to come, if the archive starts with a manifest.
    awaited: Option<BTreeSet<String>>,
    members: usize,
    bytes_held: usize,
}

impl Contents {
    /// Reads an archive for this alone. `collect` packs all that first, so of its evidence only the
    /// start is read. What is wrong with an archive is named on the next reading.
    pub(crate) fn read(input: &Input) -> Contents {
        let mut contents = Contents::default();
        input::unpack(input, &mut contents);
        Contents { is_whole: true, ..contents }
    }

    /// Returns the config folders that hold transcripts, and those that a manifest lists.
    pub(crate) fn configs(&self) -> BTreeSet<String> {
        let listed = self.manifests.iter().flat_map(|(top, manifest)| manifest.configs_below(top));
        let mut configs: BTreeSet<_> = listed.chain(self.homes.configs().cloned()).collect();
        configs.retain(|config| !self.homes.hides(&format!("{config}{}", layout::USER_SETTINGS)));
        configs
    }

    /// Whether the settings that bear on a transcript may still be to come.
    pub(crate) fn is_unfinished(&self) -> bool {
        self.homes.is_archive && !self.is_whole
    }

    pub(crate) fn note_member(&mut self, name: &str) {
        self.homes.note(name);
        self.note_folder(layout::split(name).0);
    }

    pub(crate) fn note_folder(&mut self, name: &str) {
        if !self.is_whole {
            Arc::make_mut(&mut self.files).add_folder(name);
        }
    }

    pub(crate) fn note_link(&mut self, name: &str, target: Option<&str>) {
        if let Some(target) = target
            && !self.is_whole
        {
            Arc::make_mut(&mut self.files).add_link(name, target);
        }
    }

    /// Whether a member may hold settings. Those of projects lie where no evidence is read.
    pub(crate) fn is_settings(&self, name: &str) -> bool {
        self.homes.is_archive && (layout::may_hold_settings(name) || self.is_listed(name))
    }

    fn is_listed(&self, name: &str) -> bool {
        name.match_indices('/').any(|(at, _)| {
            let (top, path) = name.split_at(at + 1);
            self.manifests.get(top).is_some_and(|manifest| manifest.settings.contains(path))
        })
    }

    /// Keeps what is needed of a file with settings, and returns the bytes that it read.
    pub(crate) fn take_settings(&mut self, name: &str, bytes: impl Read) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        bytes.take(MAX_BYTES as u64 + 1).read_to_end(&mut content)?;
        if self.is_whole {
            return if self.bytes_held > MOST_BYTES { too_much() } else { Ok(content) };
        }
        let needed = if name.ends_with(".md") {
            settings::hooks_part(&content).map(String::into_bytes)
        } else if is_idle_plugin_file(name, &content) {
            None
        } else {
            Some(content.clone())
        };
        if let Some(needed) = needed {
            self.bytes_held += name.len() + needed.len();
            if self.bytes_held > MOST_BYTES {
                return too_much();
            }
            Arc::make_mut(&mut self.files).add_file(name, needed);
        }
        Ok(content)
    }

    pub(crate) fn take_meta(&mut self, name: &str, bytes: impl Read) {
        self.metas.insert(name.to_owned(), Meta::read(bytes));
    }

    pub(crate) fn take_manifest(
        &mut self,
        name: &str,
        bytes: impl Read,
    ) -> io::Result<Arc<Manifest>> {
        let manifest = Arc::new(Manifest::read(bytes).map_err(io::Error::other)?);
        self.manifests.insert(layout::split(name).0.to_owned(), manifest.clone());
        Ok(manifest)
    }
}

/// Plugins bring much JSON, of which little has hooks.
fn is_idle_plugin_file(name: &str, content: &[u8]) -> bool {
    name.contains("/.claude/plugins/")
        && !name.ends_with("/installed_plugins.json")
        && memchr::memmem::find(content, b"hooks").is_none()
}

fn too_much<T>() -> io::Result<T> {
    Err(io::Error::other(TOO_MUCH))
}

impl Visitor for Contents {
    fn wants(&mut self, name: &str) -> bool {
        self.note_member(name);
        self.members += 1;
        match layout::place(name).role {
            Role::Private | Role::Transcript | Role::HookLog => false,
            _ => self.is_settings(name) || !self.homes.hides(name),
        }
    }

    fn is_done_at(&self, name: &str) -> bool {
        self.awaited.as_ref().is_some_and(BTreeSet::is_empty)
            && layout::place(name).role == Role::Transcript
    }

    fn visit(
        &mut self,
        name: &str,
        bytes: Peeked<&mut dyn Read>,
        _: Option<&File>,
    ) -> io::Result<()> {
        if let Some(awaited) = &mut self.awaited {
            awaited.remove(name);
        }
        match layout::place(name).role {
            Role::Manifest => {
                let manifest = self.take_manifest(name, bytes)?;
                let top = layout::split(name).0;
                if self.members == 1 && top.ends_with("!/") {
                    let listed = manifest.settings.iter();
                    self.awaited = Some(listed.map(|path| format!("{top}{path}")).collect());
                }
            }
            _ if self.is_settings(name) => drop(self.take_settings(name, bytes)?),
            _ => {}
        }
        Ok(())
    }

    fn folder(&mut self, name: &str) {
        self.note_folder(name);
    }

    fn link(&mut self, name: String, target: Option<String>) {
        self.note_link(&name, target.as_deref());
    }
}
