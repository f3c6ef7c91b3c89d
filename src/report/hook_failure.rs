//! A hook's failure in words: the telling part of its error, and what to do about it.

use std::sync::LazyLock;

use arcstr::ArcStr;
use regex::Regex;

use crate::analysis::rule_use::example;
use crate::hook_answer::Failure;

/// It stands in the place of the hook where the client named none.
pub(super) const UNNAMED: &str = "(no hook named)";

/// The error is masked already.
pub(super) fn describe_failure(hook: Option<&str>, kind: Failure, error: Option<&str>) -> String {
    let hook = hook.map_or("a hook".to_owned(), |command| format!("the hook {command}"));
    let error = error.map(|error| format!(": {}", gist(error)));
    format!("{hook} failed on it ({kind}){}\n{}", error.unwrap_or_default(), remedy(kind))
}

/// Returns one line of an error, which must be masked already. Of a stack trace that is the line
/// with the exception.
pub(super) fn gist(error: &str) -> ArcStr {
    static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[\w.]*(Error|Exception)( \[\w+\])?: .*").expect("the pattern is valid")
    });
    let telling = EXCEPTION.find_iter(error).last().map_or(error, |line| line.as_str());
    example(&Vec::from_iter(telling.split_whitespace()).join(" "))
}

pub(super) fn remedy(kind: Failure) -> &'static str {
    match kind {
        Failure::NotFound => {
            "The hook, or a program that it starts, is missing. Install it, or mend its path. A \
             hook starts in the shell's current folder, so begin a project's script with \
             \"$CLAUDE_PROJECT_DIR\"/."
        }
        Failure::NotExecutable => {
            "Make the script executable with chmod +x, or put its interpreter before it."
        }
        Failure::Crash => {
            "Mend the error. If the hook meant to refuse, it has to exit with 2: any other status \
             refuses nothing."
        }
        Failure::Timeout => {
            "Make the hook faster, or raise its \"timeout\". What it had printed is dropped."
        }
        Failure::BadOutput => {
            "Print one JSON object with the fields of this event, made by a JSON encoder. One \
             wrong field voids the others."
        }
        Failure::LostDecision => {
            "Print nothing but the JSON, on stdout and in this event's form: before a call, \
             permissionDecision belongs in hookSpecificOutput. Or exit with 2."
        }
    }
}
