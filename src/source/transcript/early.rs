//! The results that some clients write before their call. Each is read again when its call comes.

use std::collections::VecDeque;

use super::CallKey;

/// A result's call comes within a few rows of it, if at all.
const MOST_KEPT: usize = 32;

pub(crate) struct EarlyResult {
    pub key: CallKey,
    pub row: Vec<u8>,
    pub place: u64,
    pub line: u64,
    /// The row was not parsed, since its call plainly ran.
    pub is_plain: bool,
}

#[derive(Default)]
pub(crate) struct EarlyResults(VecDeque<EarlyResult>);

impl EarlyResults {
    pub(crate) fn keep(&mut self, result: EarlyResult) {
        if self.0.len() == MOST_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(result);
    }

    pub(crate) fn get(&self, key: CallKey) -> Option<&EarlyResult> {
        self.0.iter().find(|early| early.key == key)
    }

    pub(crate) fn take(&mut self, key: CallKey) -> Option<EarlyResult> {
        self.0.remove(self.0.iter().position(|early| early.key == key)?)
    }
}
