//! What a scan could not read. Whoever gets only the report must learn of it too.

use std::collections::BTreeSet;

use super::{Report, plural};
use crate::scan::Scan;

#[derive(Default)]
pub(crate) struct Gaps {
    unread_files: usize,
    notes: Vec<String>,
}

impl Gaps {
    /// Each file is named, with its first problem: a machine must not hide below a cut.
    pub(crate) fn of(scan: &Scan) -> Gaps {
        let mut files = BTreeSet::new();
        let firsts = scan.problems.iter().filter(|problem| files.insert(&problem.file));
        let mut notes: Vec<_> =
            firsts.map(|problem| format!("Not read in full: {problem}")).collect();
        let unread_files = notes.len();
        notes.extend(scan.notes.iter().cloned());
        Gaps { unread_files, notes }
    }

    pub(crate) fn add_to(&self, report: &mut Report) {
        if self.unread_files > 0 {
            let files = plural(self.unread_files, "file");
            report.headline += &format!("; {files} could not be read in full");
        }
        report.notes.extend_from_slice(&self.notes);
    }
}
