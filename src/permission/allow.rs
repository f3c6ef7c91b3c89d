//! What allow rules must grant before the client runs a call without asking. In doubt, it would still ask.

use super::command_pattern::{CommandPattern, collapse_blanks};
use super::read_only::{FIND_ACTIONS, is_read_only};
use super::request::Request;
use super::rule::{Access, List, Rule, Scope};
use super::touched::{Touched, WRITERS, checked_words};
use crate::call::Call;
use crate::denial::{Cause, Denial};
use crate::path::below;
use crate::settings::machine::Machine;
use crate::shell::among;
use crate::shell::line::{Command, Dialect, Line, Word};
use crate::shell::operands::has_option;
use crate::shell::wrappers::{HARMLESS, peel};
use crate::tool::Tool;

const SAFE_VARIABLES: &str = "CI NODE_ENV RUST_LOG RUST_BACKTRACE LANG TZ NO_COLOR";
/// Commands that run their arguments, or change what later ones mean.
const EVALUATORS: &str = "eval source . exec trap alias enable let read declare typeset local readonly export unset set env \
    watch setsid ionice flock strace taskset chrt nocorrect pushd popd";
const PROTECTED_FOLDERS: &str = ".git .vscode .idea .husky .cargo .devcontainer .yarn .mvn .claude";
const PROTECTED_FILES: &str = ".gitconfig .gitmodules .bashrc .bash_profile .bash_login .bash_aliases .zshrc .zprofile .zshenv \
    .zlogin .profile .envrc .npmrc .ripgreprc .mcp.json .claude.json";

pub enum Need<'a> {
    Command(Part<'a>),
    Path(&'a Touched),
    /// The call as such: its tool, host or skill.
    Call,
}

/// A simple command that needs a rule.
pub struct Part<'a> {
    pub command: &'a Command,
    /// Without safe variables and harmless wrappers.
    pub words: &'a [Word],
    /// Each of `words` as written.
    pub written: Vec<&'a str>,
    /// An exact rule can match it: nothing is expanded or added, and single spaces part its words.
    pub is_literal: bool,
}

pub struct Needs<'a> {
    pub list: Vec<Need<'a>>,
    /// Why the client would ask whatever the allow rules say.
    pub hindrance: Option<Cause>,
}

impl Machine {
    /// Whether this machine's settings let the call run without a prompt, in the denial's project and folder.
    pub fn lets_through(&self, denial: &Denial, call: &Call) -> bool {
        let project = self.project_of(denial);
        let request = Request::new(&project, denial, call);
        let Needs { list, hindrance } = request.needs();
        hindrance.is_none()
            && request.stopping_rule().is_none()
            && list.iter().all(|need| request.is_granted(need))
    }
}

impl Request<'_> {
    pub fn stopping_rule(&self) -> Option<&Rule> {
        self.stopped_by(List::Deny).chain(self.stopped_by(List::Ask)).map(|(_, rule)| rule).next()
    }

    pub fn is_granted(&self, need: &Need) -> bool {
        self.project.rules(List::Allow).any(|(layer, rule)| self.grants(rule, layer.source, need))
    }

    pub fn grants(&self, rule: &Rule, source: &str, need: &Need) -> bool {
        match (&rule.scope, need) {
            (Scope::WholeTool, _) | (_, Need::Call) => rule.covers_call(self.call),
            (Scope::Command(dialect, pattern), Need::Command(part))
                if Tool::named(&self.call.tool).dialect() == Some(*dialect) =>
            {
                let text = part.written.join(" ");
                let text = if *dialect == Dialect::PowerShell {
                    part.canonical().to_lowercase()
                } else {
                    text
                };
                (part.is_literal || !matches!(pattern, CommandPattern::Exact(_)))
                    && pattern.matches(&text, &collapse_blanks(&text))
            }
            (Scope::Path(access, pattern), Need::Path(touched)) => {
                (*access == Access::Edit || touched.access == Access::Read)
                    && !pattern.negated
                    && self.path_matches(pattern, source, &touched.folded, |_, _| false)
            }
            _ => false,
        }
    }

    pub fn needs(&self) -> Needs<'_> {
        let is_shell = Tool::named(&self.call.tool).dialect().is_some();
        let mut list: Vec<_> =
            self.line().into_iter().flat_map(|line| self.parts(line)).map(Need::Command).collect();
        // A command's own rule covers what it writes inside the working directories, but not its redirections.
        let needs_rule = |touched: &&Touched| {
            let asks = touched.access == Access::Edit
                && !self.accepts_edits
                && (touched.is_redirect || !is_shell);
            asks || !self.is_inside(&touched.path)
        };
        list.extend(self.touched().iter().filter(needs_rule).map(Need::Path));
        if !is_shell && self.touched().is_empty() {
            list.push(Need::Call);
        }
        let mut edited = self.touched().iter().filter(|touched| touched.access == Access::Edit);
        let hindrance = if edited.any(|touched| is_protected(&touched.folded)) {
            Some(Cause::ProtectedPath)
        } else if self
            .call
            .input
            .get("dangerouslyDisableSandbox")
            .is_some_and(|value| value == true)
        {
            Some(Cause::SandboxOverride)
        } else if is_shell {
            self.line().map_or(Some(Cause::UnanalysableCommand), |line| self.hindrance_in(line))
        } else {
            None
        };
        Needs { list, hindrance }
    }

    fn parts<'l>(&self, line: &'l Line) -> Vec<Part<'l>> {
        let parts = line.commands.iter().map(|command| Part::new(line, command));
        let is_accepted_edit =
            |words: &[Word]| self.accepts_edits && among(&words[0].text, "mkdir touch");
        let from_pipe =
            |part: &Part| part.command.words.first().is_some_and(|word| word.text == "xargs");
        parts
            .filter(|part| {
                from_pipe(part) || !is_read_only(part.words) && !is_accepted_edit(part.words)
            })
            .collect()
    }

    fn hindrance_in(&self, line: &Line) -> Option<Cause> {
        let edits = || self.touched().iter().filter(|touched| touched.access == Access::Edit);
        let removes = line.commands.iter().any(|command| {
            checked_words(command).first().is_some_and(|word| among(&word.text, "rm rmdir"))
        });
        if removes && edits().any(|touched| below(&self.project.folder, &touched.path).is_some()) {
            return Some(Cause::DangerousRemoval);
        }
        let moves = line.commands.iter().filter(|command| command.changes_directory()).count();
        let unclear = line.unanalysable
            || line.forks
            || line.commands.iter().any(|command| is_unclear(line, command))
            || moves > 1
            || self.runs_elsewhere(|program| program == "git")
            || edits().next().is_some() && self.runs_elsewhere(|_| true);
        unclear.then_some(Cause::UnanalysableCommand)
    }
}

impl<'a> Part<'a> {
    fn new(line: &'a Line, command: &'a Command) -> Part<'a> {
        let is_safe = |word: &&Word| {
            word.text.split_once('=').is_some_and(|(name, _)| among(name, SAFE_VARIABLES))
        };
        let mut words = &command.words[command.words.iter().take_while(is_safe).count()..];
        let mut is_literal = true;
        while let [wrapper, next, ..] = words
            && (among(&wrapper.text, HARMLESS) || wrapper.text == "xargs")
            && (!next.text.starts_with('-') || among(&wrapper.text, "timeout nice stdbuf"))
            && let Some(inner) = peel(words)
        {
            is_literal &= wrapper.text != "xargs";
            words = inner;
        }
        let written: Vec<_> = words
            .iter()
            .map(|word| line.source.get(word.span.clone()).unwrap_or_default())
            .collect();
        let span = words.first().map_or(0, |word| word.span.start)..command.span.end;
        is_literal &= written.iter().all(|word| is_literal_word(word))
            && line.source.get(span) == Some(&written.join(" "));
        Part { command, words, written, is_literal }
    }

    /// As written, but for the program's name, which has lost its quotes and its alias.
    fn canonical(&self) -> String {
        let program = self.words.first().map(|word| &*word.text);
        program
            .into_iter()
            .chain(self.written.iter().skip(1).copied())
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// Whether a word, as written, can stand in a rule and mean itself.
pub fn is_literal_word(written: &str) -> bool {
    let single_quoted =
        written.starts_with('\'') && written[1..].find('\'') == written.len().checked_sub(2);
    !written.contains(['*', '\n']) && (single_quoted || !written.contains('$'))
}

/// Whether the client cannot tell what one command will touch or run.
fn is_unclear(line: &Line, command: &Command) -> bool {
    let hides_comment =
        |word: &Word| word.text.split('\n').skip(1).any(|line| line.trim_start().starts_with('#'));
    let targets = command.redirects.iter().map(|redirect| &redirect.target);
    if command.words.iter().any(|word| word.unknown || hides_comment(word))
        || targets.clone().any(|word| word.unknown || word.glob)
    {
        return true;
    }
    // A brace and then a quote could be a disguised expansion.
    let quotes_after_brace = |text: &str| {
        text.split('{')
            .skip(1)
            .any(|rest| rest.split('}').next().is_some_and(|inside| inside.contains(['"', '\''])))
    };
    if command.input.as_deref().is_some_and(quotes_after_brace) {
        return true;
    }
    let part = Part::new(line, command);
    let Some((program, arguments)) = part.words.split_first() else { return false };
    let has_glob = arguments.iter().any(|word| word.glob);
    let from_pipe = command.words[0].text == "xargs";
    match &*program.text {
        "find" => has_glob || has_option(arguments, FIND_ACTIONS),
        "jq" => arguments.iter().any(|word| {
            word.text.contains("system")
                || among(&word.text, "-f --from-file --rawfile --slurpfile")
        }),
        "cp" | "mv" if arguments.iter().any(|word| word.text.starts_with('-')) => true,
        program if among(program, WRITERS) => has_glob || from_pipe,
        program => among(program, EVALUATORS) || among(program, HARMLESS) || program == "xargs",
    }
}

/// `path` is in lower case.
fn is_protected(path: &str) -> bool {
    let path = path.replace("/.claude/worktrees/", "/");
    path.contains("/.config/git/")
        || path.split('/').any(|part| among(part, PROTECTED_FOLDERS))
        || path.rsplit('/').next().is_some_and(|name| among(name, PROTECTED_FILES))
}
