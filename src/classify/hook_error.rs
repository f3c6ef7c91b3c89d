//! The client's words for a hook that failed.

use std::sync::LazyLock;

use regex::Regex;

use crate::hook_answer::{self, Ending, Failure};

/// The hook's own stderr follows this and a colon.
const FAILED: &str = "Failed with non-blocking status code";
const CANNOT_START: &str = "Error occurred while executing hook command";
/// The last two are also said of the model's answer to a prompt hook.
const REFUSED_OUTPUT: [&str; 5] = [
    "Hook JSON output validation failed",
    "Hook output looks like a JSON object",
    "Failed to run: Hook returned incorrect event name",
    "JSON validation failed",
    "Schema validation failed",
];
const OTHER_FAILURES: [&str; 3] = [FAILED, "Failed to run", "Error executing "];

/// Whether one of a turn's `hookErrors` is a failure. The list holds hooks' objections too.
pub(crate) fn is_failure(text: &str) -> bool {
    REFUSED_OUTPUT.iter().chain(&OTHER_FAILURES).any(|start| text.starts_with(start))
}

const NOT_FOUND: [&str; 3] = ["ENOENT", "not found", "No such file"];
const NOT_EXECUTABLE: [&str; 2] = ["EACCES", "Permission denied"];

/// Tells the kind of a run that the client recorded as an error. Some records lack the status.
pub(crate) fn kind(status: Option<i32>, text: &str) -> Failure {
    // A hook that has `args` starts without a shell, so no status tells that it could not.
    static SHELL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[\w/]*sh: .*$").expect("the pattern is valid"));
    let words = own_words(text).unwrap_or_default();
    let is_of_start = words.starts_with(CANNOT_START) || status.is_none() && SHELL.is_match(words);
    if REFUSED_OUTPUT.iter().any(|start| text.starts_with(start)) {
        Failure::BadOutput
    } else if is_of_start && NOT_FOUND.iter().any(|sign| words.contains(sign)) {
        Failure::NotFound
    } else if is_of_start && NOT_EXECUTABLE.iter().any(|sign| words.contains(sign)) {
        Failure::NotExecutable
    } else {
        let answer = hook_answer::read("", Ending::Status(status.unwrap_or(1)), "", "");
        answer.failure.unwrap_or(Failure::Crash)
    }
}

/// Returns an error without what the client says of every such error.
pub(crate) fn own_words(text: &str) -> Option<&str> {
    let wrapped = text.strip_prefix(FAILED).and_then(|rest| rest.split_once(':'));
    let words = wrapped.map_or(text, |(_, stderr)| stderr);
    let words = words.split("\n\nExpected schema:").next()?.trim();
    (!matches!(words, "" | "No stderr output")).then_some(words)
}

#[cfg(test)]
mod tests {
    use super::Failure::{BadOutput, Crash, NotExecutable, NotFound};
    use super::*;

    #[test]
    fn the_kind_comes_from_the_status_and_else_from_the_words() {
        for (status, stderr, expected) in [
            (Some(127), "anything", NotFound),
            (Some(126), "anything", NotExecutable),
            (Some(1), "/bin/sh: 3: list.txt: Permission denied", Crash),
            (None, "/bin/sh: 1: /opt/vet: Permission denied", NotExecutable),
            (None, "bash: /opt/vet: No such file or directory", NotFound),
            (None, "vet: list not found", Crash),
            (Some(1), &format!("{CANNOT_START}: EACCES: permission denied"), NotExecutable),
            (Some(1), &format!("{CANNOT_START}: ENOENT: no such file"), NotFound),
            (Some(3), "JSON validation failed", Crash),
        ] {
            assert_eq!(kind(status, &format!("{FAILED}: {stderr}")), expected, "{stderr}");
        }
        assert_eq!(kind(None, "JSON validation failed"), BadOutput);
    }
}
