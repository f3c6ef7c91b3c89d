//! Finds what was joined to a transcript, as by `cat`, and what its reader would pass over.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::encoding::{self, Encoding};
use super::recognise::{FileShape, shape};
use super::unfold::{MIXED, is_hook_log_entry, record_start};
use crate::input::layout::{self, Role};

/// Nearly every row starts so, and is then not looked at.
const ROW_STARTS: [&[u8]; 2] = [b"{\"parentUuid\"", b"{\"type\""];

/// A line that only a pretty-printed record of another kind has.
static OTHER_MEMBER: LazyLock<Regex> = LazyLock::new(|| {
    let members = r#"resourceLogs":|aftermath_subject":|hook_event_name":\s*"PermissionDenied""#;
    Regex::new(&format!(r#"(?-u)^\s*"(?:{members})"#)).expect("the pattern is valid")
});

/// Only the client writes in its own folders, so the transcripts there are spared the search.
pub(crate) fn may_be_joined(file: &str) -> bool {
    layout::place(file).role != Role::Transcript
}

/// The offset of each line that may hold a denial and is no part of a conversation, and why.
pub(crate) fn unread_lines(block: &[u8]) -> impl Iterator<Item = (usize, &'static str)> {
    let mut next = 0;
    memchr::memchr_iter(b'\n', block).chain([block.len()]).filter_map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        Some((start, why_unread(&block[start..end])?))
    })
}

fn why_unread(line: &[u8]) -> Option<&'static str> {
    if ROW_STARTS.iter().any(|start| line.starts_with(start)) {
        return None;
    }
    if encoding::is_garbled(line, true, Encoding::Utf8) {
        return Some(encoding::UNREADABLE);
    }
    let is_other_kind = match record_start(line).map(|start| shape(&line[start..])) {
        Some(FileShape::Of(kind)) => !kind.is_conversation(),
        _ if line.starts_with(b"{") => false,
        _ => {
            line.split(|&byte| byte == b'\r').any(is_hook_log_entry) || OTHER_MEMBER.is_match(line)
        }
    };
    is_other_kind.then_some(MIXED)
}
