//! Every result text that the client is known to write. The first row that fits decides.
//!
//! A group of rows starts with its blocker, cause and form. A row gives a pattern, the tools that
//! can produce it, its source and an example. `pattern.rs` defines the wildcards.

macro_rules! wordings {
    ($($blocker:expr, $cause:expr, $form:expr => {
        $($pattern:literal, $tools:expr, $source:expr, $example:literal;)*
    })*) => {
        pub(crate) const ROWS: &[Wording] = &[$($(Wording {
            pattern: $pattern,
            blocker: $blocker,
            cause: $cause,
            form: $form,
            tools: $tools,
            #[cfg(test)]
            source: $source,
            #[cfg(test)]
            example: $example,
        },)*)*];
    };
}

mod checks;
mod decisions;
mod failures;
mod pattern;
mod prompts;
#[cfg(test)]
mod tests;
mod unlisted;

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::denial::{Blocker, Cause};
use crate::tool::{self, Tool, ToolKind};

/// The names that rows are written in.
mod columns {
    pub(crate) use super::Form::*;
    #[cfg(test)]
    pub(crate) use super::Provenance::*;
    pub(crate) use super::Tools::{self, *};
    pub(crate) use super::Wording;
    pub(crate) use crate::denial::Blocker::*;
    pub(crate) use crate::denial::Cause::*;

    pub(crate) const SKILL: Tools = Only(&["Skill", "SlashCommand"]);
    pub(crate) const DOWNLOAD: Tools = Running(&["curl", "wget", "://"]);
}

const TABLES: [&[Wording]; 5] =
    [failures::ROWS, decisions::ROWS, checks::ROWS, prompts::ROWS, unlisted::ROWS];

pub(crate) struct Wording {
    pattern: &'static str,
    /// It is None for a failure that nobody decided on.
    pub blocker: Option<Blocker>,
    pub cause: Option<Cause>,
    pub form: Form,
    tools: Tools,
    #[cfg(test)]
    source: Provenance,
    #[cfg(test)]
    example: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// It starts the result of a call that was not let through.
    Sentence,
    /// It starts the result, even of a call that passed the permission check.
    LateSentence,
    /// It stands for a family of sentences, so a hook's own words could fit it by chance.
    StableWords,
    /// It starts some line of a failed command's output.
    OutputLine,
}

/// The tools whose results can hold a wording. An MCP server words its own errors as it likes, so
/// only `Any`, `Mcp`, `Browser` and `Fetch` take in its tools.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Tools {
    Any,
    BuiltIn,
    Shell,
    /// These are the shells, when the command holds one of the words.
    Running(&'static [&'static str]),
    Files,
    Fetch,
    Only(&'static [&'static str]),
    Mcp,
    /// These are the browser tools that come with the client.
    Browser,
}

#[cfg(test)]
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Provenance {
    /// The real client wrote it. These are the first and last versions that were seen to.
    Recorded(&'static str, &'static str),
    /// It is in transcripts that their authors published.
    Published,
    /// The client's documentation quotes it.
    Documented,
    /// A public bug report quotes it.
    Reported,
    /// No source is at hand: it widens a family of the other rows, and its example is made up.
    Inferred,
}

const BROWSER_SERVERS: [&str; 4] =
    ["claude-in-chrome", "Claude_in_Chrome", "Claude_Browser", "Claude_Preview"];

impl Tools {
    fn include(self, name: &str, command: Option<&str>) -> bool {
        let server = name.strip_prefix("mcp__").and_then(|rest| rest.split("__").next());
        match self {
            Tools::Any => true,
            Tools::BuiltIn => server.is_none(),
            Tools::Shell => server.is_none() && Tool::named(name).is_shell(),
            Tools::Running(words) => {
                Tool::named(name).is_shell()
                    && command.is_none_or(|command| words.iter().any(|word| command.contains(word)))
            }
            Tools::Files => Tool::named(name).takes_path(),
            Tools::Fetch => Tool::named(name).kind == ToolKind::Fetch,
            Tools::Only(names) => names.contains(&tool::current_name(name)),
            Tools::Mcp => server.is_some(),
            Tools::Browser => server.is_some_and(|server| BROWSER_SERVERS.contains(&server)),
        }
    }
}

impl Wording {
    /// Whether the client writes it whatever the tool, so that it is no tool's own error.
    pub(crate) fn is_for_any_tool(&self) -> bool {
        self.tools == Tools::Any
    }

    /// Returns the rule that `text` names, if the wording has a place for one.
    pub(crate) fn rule<'a>(&self, text: &'a str) -> Option<&'a str> {
        pattern::fit(self.pattern, first_line(text), None)?.rule
    }
}

fn rows() -> impl Iterator<Item = &'static Wording> {
    TABLES.into_iter().flatten()
}

/// This is long enough for two paths, and keeps a huge first line cheap.
const LOOKED_AT: usize = 2048;

fn first_line(text: &str) -> &str {
    text[..text.floor_char_boundary(LOOKED_AT)].lines().next().unwrap_or_default()
}

/// Finds the wording that starts `text`. Where the tool is not known, any row may fit.
pub(crate) fn find(text: &str, tool: Option<&str>) -> Option<&'static Wording> {
    let line = first_line(text);
    rows().find(|row| {
        pattern::may_start(row.pattern, line)
            && row.form != Form::OutputLine
            && pattern::fit(row.pattern, line, tool).is_some()
            && tool.is_none_or(|tool| row.tools.include(tool, None))
    })
}

/// Whether these bytes of JSON hold any refusal that a failed command can print.
pub(crate) fn may_be_printed_in(json: &[u8]) -> bool {
    static PRINTED: LazyLock<Vec<Finder>> = LazyLock::new(|| {
        let printed = rows().filter(|row| row.form == Form::OutputLine);
        printed.map(|row| Finder::new(row.pattern)).collect()
    });
    PRINTED.iter().any(|pattern| pattern.find(json).is_some())
}

/// Finds a refusal that a failed command printed, and its line.
pub(crate) fn find_in_output<'a>(
    output: &'a str,
    tool: Option<&str>,
    command: Option<&str>,
) -> Option<(&'static Wording, &'a str)> {
    rows()
        .filter(|row| row.form == Form::OutputLine && output.contains(row.pattern))
        .filter(|row| tool.is_none_or(|tool| row.tools.include(tool, command)))
        .find_map(|row| {
            // `curl -v` puts `< ` before a header, and wget indents it.
            let mut lines = output.lines().map(|line| line.trim_start_matches(['<', ' ']));
            Some((row, lines.find(|line| line.starts_with(row.pattern))?))
        })
}
