//! The calls that wait for their result. Most are never parsed: a place in the window is all that is kept.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use jiff::Timestamp;

use super::record::{Part, Record};
use super::skim;
use super::window::{Window, each_record};
use crate::call::Call;
use crate::json::{self, Any};
use crate::tool::Tool;

/// A parsed call, with where and when it was made.
#[derive(Debug)]
pub struct Made {
    pub id: ArcStr,
    pub call: Arc<Call>,
    pub subject: Option<ArcStr>,
    pub gist: u64,
    /// Equal for "the same call": the tool and the input, its description aside.
    pub signature: u64,
    pub agent: ArcStr,
    pub cwd: Option<ArcStr>,
    pub time: Option<Timestamp>,
    pub at: u64,
}

impl Made {
    pub fn new(record: &Record, part: &Part, at: u64) -> Option<Made> {
        let (id, tool) = (part.id.text()?, part.name.str()?);
        let call = Call::new(tool, part.input_json());
        let input: Vec<_> = call.input.iter().filter(|(key, _)| *key != "description").collect();
        Some(Made {
            id,
            subject: call.subject(),
            gist: gist(tool, Tool::named(tool).subject_key.and_then(|key| call.text(key))),
            signature: hash((tool, input)),
            call: Arc::new(call),
            agent: record.agent().into(),
            cwd: record.cwd.text(),
            time: record.time(),
            at,
        })
    }
}

pub fn hash(value: impl std::hash::Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// A cheap stand-in for the signature: calls with different gists differ.
fn gist(tool: &str, subject: Option<&str>) -> u64 {
    hash((tool, subject))
}

/// The gist of an unparsed call; None if its input needs mending first. `input` may run on past its object.
pub fn peek_gist(tool: &[u8], input: &[u8]) -> Option<u64> {
    let tool = str::from_utf8(tool).ok()?;
    let subject =
        Tool::named(tool).subject_key.map_or(Some(Any::Other), |key| json::member(input, key))?;
    Some(gist(tool, subject.str()))
}

/// A call's id, as the store knows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    pub fn of(id: impl AsRef<[u8]>) -> Key {
        Key(xxhash_rust::xxh3::xxh3_64(id.as_ref()))
    }
}

struct Entry {
    /// Just after the id.
    at: u64,
    made: Option<Arc<Made>>,
    answered: bool,
}

#[derive(Default)]
pub struct Calls {
    entries: HashMap<Key, Entry>,
    /// Where each entry was last needed, in order.
    touched: VecDeque<(u64, Key)>,
    /// It stays however long its result is, because a hook's review of it may follow.
    pub last_answered: Option<Key>,
    pub answers: u64,
}

impl Calls {
    /// Remembers an unparsed call. A repeat of one that still waits is only a copy, unless the first was.
    pub fn defer(&mut self, key: Key, at: u64, window: &Window) {
        let waits = self.entries.get(&key).is_some_and(|entry| !entry.answered);
        if !waits || self.recall(key, window).is_none() {
            self.entries.insert(key, Entry { at, made: None, answered: false });
            self.touched.push_back((at, key));
        }
    }

    pub fn keep(&mut self, made: &Arc<Made>) {
        let key = Key::of(&made.id);
        self.entries.insert(key, Entry { at: made.at, made: Some(made.clone()), answered: false });
    }

    pub fn answer(&mut self, key: Key, at: u64) {
        if let Some(entry) = self.entries.get_mut(&key) {
            self.answers += u64::from(!entry.answered);
            entry.answered = true;
            // One that outlived its block has no later mark to be dropped at.
            if let Some(earlier) = self.last_answered.replace(key).filter(|&earlier| earlier != key)
            {
                self.touched.push_back((at, earlier));
            }
        }
    }

    /// The tool and the bytes from its input on, of a call that has not been parsed.
    pub fn peek<'w>(&self, key: Key, window: &'w Window) -> Option<(&'w [u8], &'w [u8])> {
        let entry = self.entries.get(&key).filter(|entry| entry.made.is_none())?;
        let (tool, rest) = skim::next_member(window.from(entry.at), b"\"name\"")?;
        Some((tool, skim::starts_with(rest, [b",", b"\"input\"", b":"])?))
    }

    pub fn recall(&mut self, key: Key, window: &Window) -> Option<Arc<Made>> {
        let entry = self.entries.get(&key)?;
        if entry.made.is_some() {
            return entry.made.clone();
        }
        let (start, line) = window.line(entry.at);
        let on_line = start..start + line.len() as u64;
        each_record((start, line), |record, at| {
            for part in record.parts("assistant", "tool_use") {
                let entry = part.id.str().and_then(|id| self.entries.get_mut(&Key::of(id)));
                if let Some(entry) =
                    entry.filter(|entry| entry.made.is_none() && on_line.contains(&entry.at))
                {
                    entry.made = Made::new(record, part, at).map(Arc::new);
                }
            }
        });
        if self.entries[&key].made.is_none() {
            // The line only quoted calls, so none of them needs it parsed again.
            self.entries.retain(|_, entry| entry.made.is_some() || !on_line.contains(&entry.at));
        }
        self.entries.get(&key)?.made.clone()
    }

    /// Parses the waiting calls before `end`, which is about to leave the window, and forgets the answered ones.
    pub fn settle(&mut self, end: u64, window: &Window) {
        while let Some((at, key)) = self.touched.pop_front_if(|(at, _)| *at < end) {
            match self.entries.get(&key) {
                Some(entry) if entry.at > at => {}
                Some(entry) if entry.answered && self.last_answered != Some(key) => {
                    drop(self.entries.remove(&key))
                }
                Some(_) => drop(self.recall(key, window)),
                None => {}
            }
        }
    }
}
