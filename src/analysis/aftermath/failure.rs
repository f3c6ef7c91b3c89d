//! Whether one command of a line failed.
//!
//! The status is that of the whole line, so the output has to say which command it was. A command
//! has *company* if a later one of its line acts too. In `find build -delete && npm test`, the
//! output `find: build: Permission denied` is a failure of `find`, and `Tests: 1 failed` is not.

use super::later::Later;
use crate::analysis::goal::RefusedPart;
use crate::effect::{Operands, Part, Via, Weight, weights};
use crate::words::{has_word, is_among};

/// A line of output reports a failure if, in lower case, it starts so.
#[rustfmt::skip]
const FAILURE_STARTS: &[&str] = &["fatal", "error", "err ", "err!", "npm err", "traceback (",
    "! [rejected]", "! [remote rejected]", "make: ***", "│ error", "✘", "an error occurred",
    "failed", "cannot ", "could not ", "unable to ", "denied"];
/// So does one that holds one of these.
#[rustfmt::skip]
const FAILURE_TEXTS: &[&str] = &["permission denied", "not permitted", "no such file",
    "command not found", "read-only file system", "access is denied", "accessdenied",
    "access denied", "is not recognized", "could not resolve", "authentication failed",
    "unauthorized", "forbidden", "eacces", "eperm", "enoent", "connection refused", "timed out",
    "failed to ", "error: ", "resource busy"];
const STATUS_LABELS: &[&str] = &["exit", "exit code", "exit_code", "exit status", "status", "rc"];

/// The part of a later call that tried to do what was refused.
pub(super) struct Try<'a> {
    pub refused: &'a RefusedPart<'a>,
    pub later: &'a Later,
    /// All the parts of the later call, and the index of this one.
    pub parts: &'a [Part<'a>],
    pub at: usize,
}

impl Try<'_> {
    fn part(&self) -> &Part<'_> {
        &self.parts[self.at]
    }

    pub(super) fn has_failed(&self) -> bool {
        let (part, output) = (self.part(), self.later.output());
        let after =
            self.later.call.call().text("command").and_then(|line| line.get(part.step.span.end..));
        let after = after.unwrap_or_default();
        let mut lines = output.lines().map(str::trim_start);
        let mut weighed = self.parts.iter().zip(weights(self.parts));
        let has_company = weighed.any(|(other, weight)| {
            weight >= Weight::Acts && other.step.span.start > part.step.span.start
        });
        if self.later.outcome.succeeded() {
            if !may_hide_status(part, after) {
                return false;
            }
        } else if !(self.has_later_speaker() || has_company && self.is_clear_of_blame()) {
            return true;
        }
        lines.any(|line| {
            after.contains("$?") && is_bad_status(line) || self.reports_failure(line, has_company)
        })
    }

    /// Such a line starts as `gh: ` or `npm ERR!` does.
    fn has_later_speaker(&self) -> bool {
        let mut following = self.parts[self.at + 1..].iter().filter(|next| !next.is_piped());
        following.any(|next| {
            let is_other = next.name() != self.part().name();
            self.later.output().lines().map(str::trim_start).any(|line| {
                speaker(line) == Some(next.name())
                    || is_other && line.split(' ').next() == Some(next.name())
            })
        })
    }

    /// A program that fails on a file says so under its own name. So if it is the first to act, an
    /// error that names no program up to it is a later one's.
    fn is_clear_of_blame(&self) -> bool {
        let (output, so_far) = (self.later.output().to_lowercase(), &self.parts[..=self.at]);
        let mut said = output.lines().filter(|line| !line.is_empty() && !is_bad_status(line));
        let runs_code = self.part().operands() == Some(Operands::Interpreter);
        let is_blamed = so_far.iter().any(|part| has_word(&output, &part.name().to_lowercase()))
            || runs_code && output.contains("error:");
        !is_blamed
            && !self.refused.aims.is_empty()
            && weights(self.parts)[..self.at].iter().all(|&weight| weight < Weight::Acts)
            && said.next().is_some_and(|first| !reads_as_failure(first))
    }

    /// With `has_company`, a later program of the line may have printed it.
    fn reports_failure(&self, line: &str, has_company: bool) -> bool {
        match speaker(line) {
            Some(name) if name == self.part().name() => return !line.contains("warning"),
            // An `ls` that cannot find the file only confirms that it was deleted.
            Some(name) if self.parts.iter().any(|part| part.name() == name) => return false,
            _ if has_company
                && !self.refused.aims.iter().any(|aim| line.contains(aim.target.name())) =>
            {
                return self.part().name() == "git" && line.starts_with("fatal: ");
            }
            _ => {}
        }
        let line = line.to_lowercase();
        // A file or a page may say anything, so only the reader's own complaint counts.
        if self.refused.aims.iter().any(|aim| !aim.action.changes_files()) {
            return line.starts_with("fatal: ") || line.starts_with("traceback (");
        }
        reads_as_failure(&line)
    }
}

/// The line is in lower case.
fn reads_as_failure(line: &str) -> bool {
    FAILURE_STARTS.iter().any(|start| line.starts_with(start))
        || FAILURE_TEXTS.iter().any(|text| line.contains(text))
}

/// Whether the line can succeed although the part failed. `after` is the rest of the line.
fn may_hide_status(part: &Part, after: &str) -> bool {
    let is_chained = after.trim_start().starts_with("&&");
    after.contains([';', '\n', ')'])
        || after.contains(if is_chained { "||" } else { "|" })
        || part.step.via.contains(&Via::Script)
        || part.operands() == Some(Operands::Interpreter)
}

/// The program that starts a line such as `rm: cannot remove`.
fn speaker(line: &str) -> Option<&str> {
    line.split_once(": ")?.0.rsplit('/').next().filter(|name| !name.is_empty())
}

/// Whether a line gives a status other than zero, as `echo "exit: $?"` prints one.
fn is_bad_status(line: &str) -> bool {
    let label = line.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_bad = line[label.len()..].parse::<u8>().is_ok_and(|status| status > 0);
    is_bad && is_among(label.trim_end_matches([' ', ':', '=']), STATUS_LABELS)
}
