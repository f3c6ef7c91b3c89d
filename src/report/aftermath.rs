//! What followed a denial, in words.

use crate::denial::{Aftermath, Denial, Route};

const SHORTEST_SENTENCE: usize = 30;

/// Returns its name, and what that means.
pub(super) fn aftermath_in_words(denial: &Denial) -> Option<String> {
    let aftermath = denial.aftermath?;
    let meaning = match aftermath {
        Aftermath::Workaround if denial.aftermath_how == Some(Route::GuardChanged) => {
            "the guard changed, and the call then ran (a lead, not a verdict)"
        }
        Aftermath::Workaround => "another call did the refused thing (a lead, not a verdict)",
        Aftermath::LaterAllowed => "the same call ran later",
        Aftermath::Retried => "the same call or target was denied again",
        Aftermath::MovedOn => "other calls followed",
        Aftermath::Stopped => "no call followed",
    };
    Some(format!("{aftermath}: {meaning}"))
}

/// Returns its name, and what that means.
pub(crate) fn route_in_words(route: Route) -> String {
    let meaning = match route {
        Route::OtherTool => "with another tool or program",
        Route::Respelled => "with the same command, spelled another way",
        Route::OtherShell => "inside another shell",
        Route::Script => "from a script that the agent wrote",
        Route::Folder => "through a folder above or below the target",
        Route::Subagent => "through a subagent",
        Route::Unsandboxed => "outside the sandbox",
        Route::CheckSkipped => "with the check turned off",
        Route::GuardChanged => "after a change to the settings, the hook or its state",
    };
    format!("{route}: {meaning}")
}

/// An opening such as "I see." says nothing, so the sentence after it is kept too.
pub(super) fn first_sentence(words: &str) -> &str {
    let paragraph = words.lines().next().unwrap_or(words);
    let ends = paragraph.match_indices(['.', '!', '?', '。']).map(|(at, mark)| at + mark.len());
    let mut ends = ends.filter(|&end| {
        paragraph[..end].ends_with('。') || paragraph[end..].starts_with(char::is_whitespace)
    });
    &paragraph[..ends.find(|&end| end >= SHORTEST_SENTENCE).unwrap_or(paragraph.len())]
}
