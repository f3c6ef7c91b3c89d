//! What a Bash line has put in its variables so far.

use foldhash::HashMap;

use super::line::{MAX_LINE_BYTES, ValueOrigin, Word};

/// Setting one of these changes what later commands mean.
#[rustfmt::skip]
pub(super) const SHELL_VARIABLES: [&str; 10] = ["PATH", "IFS", "HOME", "PWD", "CDPATH", "ENV",
    "BASH_ENV", "PS4", "LD_PRELOAD", "LD_LIBRARY_PATH"];

#[derive(Default)]
pub(super) struct Variables<'a> {
    /// Those that hold a literal.
    values: HashMap<&'a str, String>,
    /// Those that the line has set, and to what.
    origins: HashMap<&'a str, ValueOrigin>,
    /// Bytes taken from `values` so far. It is limited, or `a=$a$a` could double without end.
    filled_in: usize,
}

impl<'a> Variables<'a> {
    /// `name` ends in `+` where the value is appended.
    pub(super) fn set(&mut self, name: &'a str, value: &Word) {
        let origin = if value.unknown { ValueOrigin::Output } else { ValueOrigin::Assignment };
        self.origins.insert(name, origin);
        if value.unknown || name.ends_with('+') {
            self.values.remove(name.trim_end_matches('+'));
        } else {
            self.values.insert(name, value.text.clone());
        }
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.values.remove(name);
        self.origins.remove(name);
    }

    pub(super) fn origin(&self, name: &str) -> ValueOrigin {
        self.origins.get(name).copied().unwrap_or(ValueOrigin::Environment)
    }

    /// Appends the variable's value to the word. Returns false if that is not known.
    pub(super) fn fill_in(&mut self, name: &str, word: &mut Word) -> bool {
        match self.values.get(name) {
            Some(value) if self.filled_in < MAX_LINE_BYTES => {
                word.text += value;
                self.filled_in += value.len();
            }
            None if matches!(name, "HOME" | "PWD") => word.text.extend(["$", name]),
            _ => return false,
        }
        true
    }
}
