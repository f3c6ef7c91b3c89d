//! What a call printed. Few outputs are ever looked at, so they are decoded on demand.

use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;

use arcstr::ArcStr;
use memchr::memmem::Finder;

use crate::json;

/// This much is kept of each end of an output.
const KEPT: usize = 1024;
/// A longer one is decoded and cut at once, since thousands of outputs may be held.
const LONGEST_UNDECODED: usize = 8 << 10;

/// It reads as the start and the end of the text.
#[derive(Clone, Default)]
pub(crate) struct Output {
    /// A JSON string with its quotes. It is empty if the text was known from the start.
    json: ArcStr,
    text: OnceLock<ArcStr>,
}

impl Output {
    pub(crate) fn of_text(text: &str) -> Output {
        Output { json: ArcStr::new(), text: both_ends(text).into() }
    }

    pub(super) fn of_json(json: &str) -> Output {
        if json.len() > LONGEST_UNDECODED {
            Output::of_text(&decode(json))
        } else {
            Output { json: json.into(), text: OnceLock::new() }
        }
    }

    pub(crate) fn as_str(&self) -> &str {
        self.text.get_or_init(|| both_ends(&decode(&self.json)))
    }

    /// Whether the text may have what the finder looks for, if JSON needs no escapes for that.
    pub(crate) fn may_hold(&self, finder: &Finder) -> bool {
        finder.find(self.text.get().unwrap_or(&self.json).as_bytes()).is_some()
    }
}

impl Deref for Output {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

fn decode(json: &str) -> String {
    json::first_value(json).unwrap_or_default()
}

fn both_ends(text: &str) -> ArcStr {
    if text.len() <= 2 * KEPT {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(KEPT)];
    [start, "\n", &text[text.floor_char_boundary(text.len() - KEPT)..]].concat().into()
}

impl PartialEq for Output {
    fn eq(&self, other: &Output) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}
