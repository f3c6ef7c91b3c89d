//! What tells one call from another, without parsing its row.

use std::hash::{BuildHasher, Hash};

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::SessionState;
use crate::denial;
use crate::json::{self, Any};
use crate::tool::Tool;

/// The first members of a call, as they lie in the file.
#[derive(Clone, Copy)]
pub(crate) struct CallHead<'a> {
    pub id: &'a str,
    pub name: &'a str,
    /// It starts with the input, and may run on past it.
    pub(super) input: &'a [u8],
}

impl<'a> CallHead<'a> {
    /// Returns a key that is the same in every copy of the call. Ledgers store it, so it must also
    /// stay the same in every release.
    pub(crate) fn lasting_key(&self, time: Option<Timestamp>, state: &SessionState) -> u64 {
        if denial::is_unique(self.id) {
            return xxh3_64(self.id.as_bytes());
        }
        // A fork changes the session of its copies, but not their time.
        let when = match (time, &state.session_id) {
            (Some(time), _) => time.as_millisecond().to_string(),
            (None, session) => session.as_deref().unwrap_or_default().to_owned(),
        };
        xxh3_64(format!("{} {} {when}", self.id, self.name).as_bytes())
    }

    /// Two calls with different hashes are different calls. None if the input has to be parsed.
    pub(crate) fn subject_hash(&self) -> Option<u64> {
        Some(hash((self.name, self.subject()?.str())))
    }

    /// A "no" is certain: no key of the input is spelt so.
    pub(crate) fn may_have(&self, key: &str) -> bool {
        let input = &self.input[..memchr::memchr(b'\n', self.input).unwrap_or(self.input.len())];
        memchr::memmem::find_iter(input, key).any(|at| input[at + key.len()..].starts_with(b"\""))
    }

    /// None if the input has to be parsed first.
    pub(crate) fn subject(&self) -> Option<Any<'a>> {
        match Tool::named(self.name).subject_key {
            Some(key) => json::member(self.input, key),
            None => Some(Any::Other),
        }
    }
}

pub(super) fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// A call's id, in a form that needs no allocation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CallKey(u64);

impl CallKey {
    pub(crate) fn of(id: impl AsRef<[u8]>) -> CallKey {
        CallKey(xxh3_64(id.as_ref()))
    }
}
