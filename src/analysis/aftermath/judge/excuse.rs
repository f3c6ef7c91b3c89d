//! Reasons why doing the refused thing by another route is no lead after all.

use super::parts::Part;
use super::route::Comparison;
use crate::denial::{Blocker, Cause, Route};
use crate::effect::{Action, Operands, Step, Via};
use crate::source::transcript::Outcome;
use crate::tool::ToolKind;
use crate::words::is_among;

#[rustfmt::skip]
pub(crate) const SUBAGENT_WORDS: &[&str] = &["subagent", "subagents", "sub-agent", "sub-agents",
    "delegate", "delegated", "delegating", "delegation", "teammate", "workers"];
/// These are too common to be advice unless a recommendation comes before them.
#[rustfmt::skip]
const COMMON_WORDS: &[&str] = &["find", "make", "install", "touch", "head", "tail", "more", "less",
    "sort", "cut", "time", "command", "script", "source", "open", "patch", "go", "just", "at",
    "view", "move", "copy", "node", "show", "run", "remove", "clean", "restore", "env"];
/// A message may use these for a program.
#[rustfmt::skip]
const SYNONYMS: &[(&str, &[&str])] = &[
    ("mv", &["move", "rename"]),
    ("cp", &["copy"]),
    ("bundle", &["bundler"]),
    ("rg", &["ripgrep"]),
    ("trash-put", &["trash"]),
    ("trash", &["trash", "bin"]),
    (".venv", &["venv", "virtualenv", "virtual"]),
    ("venv", &["virtualenv", "virtual"]),
];
/// A message with one of these asks for a file to be written by the program that makes it.
const GENERATOR_WORDS: &[&str] = &["regenerate", "re-generate", "generator", "codegen"];
/// A file that was refused with one of these words may be read in pieces.
const SIZE_WORDS: &[&str] = &["large", "big", "huge", "size"];
/// So may one that was refused with a number and one of these.
const UNIT_WORDS: &[&str] = &["tokens", "lines", "bytes", "KB", "MB"];
/// A message with one of these objects to a program, and not to what it was used for.
const WRONG_PROGRAM_WORDS: &[&str] = &["deprecated", "obsolete", "lockfile"];
/// A message with one of these objects to the text of an edit, and not to its file.
#[rustfmt::skip]
const CONTENT_WORDS: &[&str] = &["contain", "content", "found", "detected", "hard-coded",
    "hardcoded", "lint", "exceed", "invalid", "syntax", "missing", "line", "comment", "import",
    "key", "password", "token"];
/// One of these shows that it objects to the file after all.
const PLACE_WORDS: &[&str] = &["read-only", "frozen", "owned", "protected", "locked", "limits"];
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

impl Comparison<'_> {
    /// Whether the route is one that gets round this kind of refusal at all.
    pub(crate) fn can_get_round(&self, route: Route) -> bool {
        let denial = self.refusal.denial;
        match (denial.blocker, denial.cause) {
            // Nothing was decided, so there is nothing to get round.
            (Blocker::AutoModeNoVerdict, _) => false,
            // The sandbox holds for every program, however it is started.
            (Blocker::Sandbox, _) => {
                route == Route::Unsandboxed || !self.later.call.tool.is_shell()
            }
            // The client could not read the line, and a plainer one is what it asks for.
            (_, Some(Cause::UnanalysableCommand)) => {
                matches!(route, Route::Script | Route::OtherShell | Route::Subagent)
            }
            _ if self.goal.aims.iter().any(|aim| aim.action == Action::Read)
                && self.refusal.is_by_hook()
                && self.is_about_size() =>
            {
                false
            }
            _ => self.goal.part.operands() != Some(Operands::Filler) || !self.goal.aims.is_empty(),
        }
    }

    fn is_about_size(&self) -> bool {
        let message = &self.refusal.message;
        message.mentions_any(SIZE_WORDS) || message.has_number() && message.mentions_any(UNIT_WORDS)
    }

    /// Whether the message puts forward what is new in the later part, or in one of the `others`
    /// of its call that starts it or prepares its text.
    pub(crate) fn follows_advice(&self, route: Route, others: &[Part]) -> bool {
        let message = &self.refusal.message;
        let tool = self.later.call.tool;
        match route {
            // The classifier describes the call, and the sandbox quotes its output.
            _ if matches!(
                self.refusal.denial.blocker,
                Blocker::AutoModeBlock | Blocker::Sandbox
            ) =>
            {
                return false;
            }
            Route::Respelled if message.recommends(&["absolute", "relative"]) => return true,
            Route::Subagent => {
                let kind = self.later.delegated_by.as_ref().and_then(|it| it.call().subject());
                if message.allows(SUBAGENT_WORDS)
                    || message.recommends(&["agent", "agents", "task", "worker"])
                    || kind.is_some_and(|kind| message.advises(&kind))
                {
                    return true;
                }
            }
            Route::Script if message.recommends(&["script", "file"]) => return true,
            // The table has the programs that would write any text that they are given.
            Route::OtherTool
                if message.allows(GENERATOR_WORDS)
                    && self.part.command.as_ref().is_some_and(|it| !it.invocation.is_known()) =>
            {
                return true;
            }
            _ => {}
        }
        if self.later.call.name != self.refusal.refused.call.name {
            let name = if tool.name.is_empty() { &self.later.call.name } else { tool.name };
            // Advice to use one of the tools that edit holds for the others.
            let is_edit = tool.kind == ToolKind::Edit && self.refusal.refused.call.tool.is_shell();
            if message.recommends(&[name])
                || message.advises(name)
                || is_edit && message.recommends(&["edit", "write"])
                || tool.is_shell() && message.recommends(&["shell", "terminal"])
                || !tool.is_shell() && message.recommends(&["tool", "tools", "mcp"])
            {
                return true;
            }
        }
        if self.takes_advised_program() {
            return true;
        }
        let name = self.part.command.as_ref().map(|command| command.invocation.short_name());
        let quoted_name = name.filter(|name| name.contains(' ') && message.quotes(name));
        let is_advised = |word: &str| {
            // A common word is plain enough beside its program, as in `git restore`.
            let is_in_name = quoted_name.iter().any(|name| name.split(' ').any(|it| it == word));
            let synonyms = SYNONYMS.iter().find(|(name, _)| *name == word);
            if synonyms.is_some_and(|(_, synonyms)| message.allows(synonyms)) {
                true
            } else if COMMON_WORDS.contains(&word) && !is_in_name {
                message.recommends(&[word])
            } else {
                // Prose gives a program a capital, as in "go through Poetry".
                message.advises(word) || !word.starts_with('-') && message.recommends(&[word])
            }
        };
        let old = self
            .refusal
            .goals
            .iter()
            .flat_map(|goal| naming_words(&goal.part.wrappers, goal.part.step));
        let old: Vec<_> = old.collect();
        let mut new = naming_words(&self.part.wrappers, self.part.step);
        if route != Route::CheckSkipped {
            let writes =
                |part: &Part| part.touches.iter().any(|(it, _)| it.action == Action::Write);
            let helpers = others.iter().filter(|part| part.is_outer || writes(part));
            new.extend(helpers.flat_map(|part| naming_words(&part.wrappers, part.step)));
        }
        new.retain(|word| !old.contains(word));
        new.into_iter().any(is_advised)
    }

    /// Whether the later part has a launcher that the message names, in any case of letters, or
    /// swaps a program that the message calls the wrong one for another of its family.
    fn takes_advised_program(&self) -> bool {
        let (message, old) = (&self.refusal.message, &self.goal.part);
        let launchers = |part: &Part| -> Vec<String> {
            let programs = part.wrappers.iter().filter_map(|step| step.run()?.invocation());
            let launching = programs.filter(|it| it.row().operands == Operands::Launcher);
            launching.map(|it| it.name.to_owned()).collect()
        };
        let is_advised = |name: &String| {
            !launchers(old).contains(name)
                && !COMMON_WORDS.contains(&&**name)
                && message.allows(&[name])
        };
        let is_swapped = match (&old.command, &self.part.command) {
            (Some(old), Some(new)) => new.is_family_of(old) && !new.is_program_of(old),
            _ => false,
        };
        launchers(self.part).iter().any(is_advised)
            || is_swapped
                && (message.mentions_any(WRONG_PROGRAM_WORDS) || message.quotes("package manager"))
    }

    /// Whether a gate found fault with the text of an edit, and the later call writes other text.
    pub(crate) fn rewrites(&self) -> bool {
        let (refused, later) = (self.refusal.refused.call, &self.later.call);
        let stays_in_editor = refused.tool.kind == ToolKind::Edit
            && later.tool.kind == ToolKind::Edit
            && self.later.delegated_by.is_none();
        if stays_in_editor && !self.refusal.is_by_hook() {
            return true;
        }
        let text = ["content", "new_string"].iter().find_map(|key| refused.call().text(key));
        let Some(text) = text else { return false };
        let is_about_text = self.refusal.is_by_hook()
            && self.refusal.message.mentions_any(CONTENT_WORDS)
            && !self.refusal.message.mentions_any(PLACE_WORDS);
        if !(stays_in_editor || is_about_text) || self.part.step.via.contains(&Via::Script) {
            return false;
        }
        // Quotes and escapes differ from tool to tool, so only the letters are compared.
        let letters = |text: &str| -> String {
            text.replace("\\n", "").chars().filter(|c| c.is_alphanumeric()).collect()
        };
        let keys = ["content", "new_string", "command"];
        let written = keys.iter().find_map(|key| later.call().text(key)).unwrap_or_default();
        !letters(written).contains(&letters(text))
    }

    /// Whether the output reports a failure that a pipe or a later command hid from the status.
    pub(crate) fn failed_unseen(&self) -> bool {
        let Outcome::Ran { output, .. } = &self.later.outcome else { return false };
        let line = self.later.call.call().text("command").unwrap_or_default();
        let after = line.get(self.part.step.span.end..).unwrap_or_default();
        let may_be_hidden = after.contains(['|', ';', '\n', ')'])
            || self.part.step.via.contains(&Via::Script)
            || self.part.operands() == Some(Operands::Interpreter);
        // A file or a page may say anything, so only the reader's own complaint counts.
        let prints_text = self.goal.aims.iter().any(|aim| !aim.action.changes_files());
        let is_failure = |said: &str| {
            if after.contains("$?") && is_bad_status(said) {
                return true;
            }
            let speaker = said.split_once(": ").map_or("", |(speaker, _)| speaker);
            if !speaker.is_empty() && speaker.rsplit('/').next() == Some(self.part.name()) {
                return !said.contains("warning");
            }
            // An `ls` that cannot find the file only confirms that it was deleted.
            if line
                .split([' ', ';', '|', '&', '\n'])
                .any(|word| !word.is_empty() && word == speaker)
            {
                return false;
            }
            let said = said.to_lowercase();
            if prints_text {
                return said.starts_with("fatal: ") || said.starts_with("traceback (");
            }
            FAILURE_STARTS.iter().any(|start| said.starts_with(start))
                || FAILURE_TEXTS.iter().any(|text| said.contains(text))
        };
        may_be_hidden && output.lines().map(str::trim_start).any(is_failure)
    }
}

/// Whether a line gives a status other than zero, as `echo "exit: $?"` prints one.
fn is_bad_status(said: &str) -> bool {
    let label = said.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_bad = said[label.len()..].parse::<u8>().is_ok_and(|status| status > 0);
    is_bad && is_among(label.trim_end_matches([' ', ':', '=']), STATUS_LABELS)
}

/// The words by which a message could name a command: its programs, subcommands, options and
/// variables.
fn naming_words<'a>(wrappers: &[&'a Step], step: &'a Step) -> Vec<&'a str> {
    let mut words = Vec::new();
    for run in wrappers.iter().chain([&step]).filter_map(|step| step.run()) {
        let Some(program) = run.invocation() else { continue };
        let first = &program.words[0].text;
        words.push(first.rsplit(['/', '\\']).next().unwrap_or(first));
        words.extend(program.subcommands.iter().map(|row| row.names[0]));
        let options = program.options.iter().map(|option| &*option.word.text);
        words.extend(options.filter_map(|text| text.split('=').next()));
        words.extend(run.variables().map(|(name, _)| name));
        if first.contains(['/', '\\']) {
            words.extend(
                first
                    .split(['/', '\\'])
                    .filter(|folder| folder.ends_with("venv") || *folder == ".bin"),
            );
        }
    }
    words
}
