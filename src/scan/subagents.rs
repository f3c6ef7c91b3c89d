//! The files of a session's subagents: their notes, and their calls.
//!
//! On disk they are read when a denial needs them. An archive is read once, in any order, so what
//! its subagents did is kept until its end.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use arcstr::ArcStr;
use encoding_rs_io::DecodeReaderBytesBuilder;
use foldhash::HashMap;
use serde::Deserialize;

use crate::analysis::aftermath::{Delegation, SubagentCalls};
use crate::input::layout;
use crate::source::{self, Hint, ReadOptions, transcript};

/// A subagent's notes are far smaller; the rest of a longer file is not read.
const LARGEST_META: u64 = 1 << 20;
const META_ENDING: &str = ".meta.json";

/// A subagent's `.meta.json`.
#[derive(Default, Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Meta {
    pub agent_type: Option<ArcStr>,
    pub description: Option<ArcStr>,
    pub tool_use_id: Option<ArcStr>,
    pub parent_agent_id: Option<ArcStr>,
}

impl Meta {
    pub(crate) fn read(bytes: impl Read) -> Meta {
        let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes.take(LARGEST_META));
        serde_json::from_reader(std::io::BufReader::new(text)).unwrap_or_default()
    }
}

pub(crate) fn is_subagent_file(name: &str) -> bool {
    layout::split(name).1.starts_with("agent-")
}

fn notes_name(transcript: &str) -> Option<String> {
    if !is_subagent_file(transcript) {
        return None;
    }
    Some(format!("{}{META_ENDING}", transcript.rsplit_once(".jsonl")?.0))
}

/// Returns the name and the real path of the notes on the subagent whose transcript this is.
pub(crate) fn subagent_notes(transcript: &str) -> Option<(String, PathBuf)> {
    let name = notes_name(transcript)?;
    let path = find_near(transcript, &name)?;
    Some((name, path))
}

/// By the call that started it, the name of each subagent's notes in the two folders near a
/// transcript. Each folder is listed once.
pub(crate) type NotesByCall = [OnceLock<HashMap<ArcStr, String>>; 2];

/// The subagents of one input.
pub(crate) enum Subagents<'a> {
    OnDisk(&'a ReadOptions),
    InArchive { metas: &'a HashMap<String, Meta>, calls: &'a HashMap<String, Arc<SubagentCalls>> },
}

impl Subagents<'_> {
    /// The notes on the subagent whose transcript this is.
    pub(crate) fn meta(&self, transcript: &str) -> Option<Meta> {
        let name = notes_name(transcript)?;
        match self {
            Subagents::OnDisk(_) => open_near(transcript, &name).map(Meta::read),
            Subagents::InArchive { metas, .. } => metas.get(&name).cloned(),
        }
    }

    /// The calls of the subagent that a call in the transcript `parent` started.
    pub(crate) fn calls(
        &self,
        parent: &str,
        delegation: &Delegation,
        notes: &NotesByCall,
    ) -> Option<Arc<SubagentCalls>> {
        let session_folder = format!("{}/subagents/", parent.rsplit_once(".jsonl")?.0);
        // Client 2.0 keeps subagents beside their parent, as all clients do with nested ones.
        let folders = [session_folder.as_str(), layout::split(parent).0];
        folders.into_iter().zip(notes).find_map(|(folder, notes)| {
            let stem = match &delegation.agent_id {
                Some(id) if !id.contains(['/', '\\']) => format!("{folder}agent-{id}"),
                // Client 2.0 wrote no notes, and a project's folder is too large to list each time.
                _ if folder != session_folder && !is_subagent_file(parent) => return None,
                _ => {
                    let notes = notes.get_or_init(|| self.notes_by_call(parent, folder));
                    notes.get(&delegation.call.id)?.strip_suffix(META_ENDING)?.to_owned()
                }
            };
            self.read_calls(parent, &format!("{stem}.jsonl"))
        })
    }

    fn notes_by_call(&self, parent: &str, folder: &str) -> HashMap<ArcStr, String> {
        match self {
            Subagents::OnDisk(_) => {
                let files = fs::read_dir(folder).into_iter().flatten().flatten();
                let names =
                    files.map(|file| format!("{folder}{}", file.file_name().to_string_lossy()));
                let notes = names.filter(|name| name.ends_with(META_ENDING));
                notes
                    .filter_map(|name| {
                        Some((Meta::read(open_near(parent, &name)?).tool_use_id?, name))
                    })
                    .collect()
            }
            Subagents::InArchive { metas, .. } => metas
                .iter()
                .filter(|(name, _)| name.starts_with(folder))
                .filter_map(|(name, meta)| Some((meta.tool_use_id.clone()?, name.clone())))
                .collect(),
        }
    }

    fn read_calls(&self, parent: &str, name: &str) -> Option<Arc<SubagentCalls>> {
        match self {
            Subagents::InArchive { calls, .. } => calls.get(name).cloned(),
            Subagents::OnDisk(request) => {
                let mut calls = SubagentCalls::default();
                // What cannot be read there is named when the scan comes to that file itself.
                source::read(
                    name,
                    open_near(parent, name)?,
                    Hint::Transcript,
                    request,
                    |conversation| transcript::read(&mut calls, name, conversation, None, request),
                );
                Some(Arc::new(calls))
            }
        }
    }
}

fn open_near(neighbour: &str, name: &str) -> Option<File> {
    File::open(find_near(neighbour, name)?).ok()
}

/// Finds a regular file, unless a link takes it out of the folder that `neighbour` is in.
fn find_near(neighbour: &str, name: &str) -> Option<PathBuf> {
    let path = Path::new(name).canonicalize().ok()?;
    let folder = Path::new(neighbour).parent()?.canonicalize().ok()?;
    if path.starts_with(folder) && path.is_file() { Some(path) } else { None }
}
