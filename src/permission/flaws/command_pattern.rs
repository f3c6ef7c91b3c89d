//! Flaws in the pattern of a `Bash` or `PowerShell` rule.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Flaw;
use super::FlawKind::{BadCommandPattern, CompoundAllow};
use crate::effect::{Invocation, Meaning, Operands, innermost};
use crate::permission::rule::{CommandPattern, List, Rule, Scope, split};
use crate::permission::tables::names::EVALUATORS;
use crate::shell::line::Line;
use crate::tool::{Dialect, Tool};

/// The shell tool's other inputs, which `Bash(description:*word*)` and the like test.
const PARAMETERS: &[&str] =
    &["description", "timeout", "run_in_background", "dangerouslyDisableSandbox"];
/// It stands for words of the caller's choice.
const CHOSEN: &str = "\u{e000}";

const NO_REDIRECTIONS: &str = "redirections are taken off a command before it is matched";
const ONE_AT_A_TIME: &str = "an allow rule with a wildcard is held against each command alone";

pub(crate) fn flaw(rule: &Rule, pattern: &CommandPattern) -> Option<Flaw> {
    let (tool, Some(specifier)) = split(&rule.text) else { return None };
    if specifier.split_once(':').is_some_and(|(name, _)| PARAMETERS.contains(&name)) {
        return None;
    }
    match pattern {
        _ if specifier.contains('\u{a0}') => Some(
            BadCommandPattern
                .seldom("it holds a no-break space, as text copied from a page does")
                .write(rule.text.replace('\u{a0}', " ")),
        ),
        CommandPattern::Exact(exact) if exact.trim() != exact => Some(
            BadCommandPattern
                .never("the spaces around it count")
                .write(format!("{tool}({})", specifier.trim())),
        ),
        // It is tried on the whole line too, redirections and all.
        CommandPattern::Exact(_) => None,
        // `git push origin :*` may be about deleting branches, which no small change would say.
        CommandPattern::Prefix(prefix) if prefix.trim() != prefix => {
            Some(BadCommandPattern.never("`:*` means more words, and cannot stand after a space"))
        }
        CommandPattern::Prefix(prefix) if prefix.ends_with('>') => {
            Some(BadCommandPattern.seldom(NO_REDIRECTIONS))
        }
        CommandPattern::Prefix(prefix) if prefix.contains('*') && !is_file_glob(prefix) => Some(
            BadCommandPattern.seldom("before a final `:*`, a star is no wildcard but only a star"),
        ),
        CommandPattern::Wildcard(_) if has_prefix_mark_inside(specifier) => {
            Some(BadCommandPattern.seldom(
                "`:*` means more words only at the end; here the command must hold a colon",
            ))
        }
        CommandPattern::Wildcard(_) if tool == "Bash" && has_redirection(specifier) => {
            Some(BadCommandPattern.seldom(NO_REDIRECTIONS))
        }
        // Only a line that is the prefix and no more still matches.
        CommandPattern::Prefix(prefix) if allows_several(rule, prefix) => {
            Some(CompoundAllow.seldom(ONE_AT_A_TIME))
        }
        CommandPattern::Wildcard(_) if allows_several(rule, &pattern.sample("x")) => {
            Some(CompoundAllow.never(ONE_AT_A_TIME))
        }
        _ if tool == "Bash" && rule.list != List::Allow => {
            let spaced = with_spaced_operators(specifier);
            let flaw = BadCommandPattern
                .seldom("a line is matched with one space round each |, &&, || and ;");
            (spaced != specifier).then(|| flaw.write(format!("{tool}({spaced})")))
        }
        _ => None,
    }
}

/// Whether a Bash allow rule, of which this line is a sample, joins commands by an operator.
fn allows_several(rule: &Rule, sample: &str) -> bool {
    if rule.list != List::Allow || !matches!(rule.scope, Scope::Command(Dialect::Bash, _)) {
        return false;
    }
    let line = Line::parse(Dialect::Bash, sample);
    !line.irregular && line.commands.iter().filter(|command| !command.substituted).count() > 1
}

/// Adds the spaces that the client puts round the operators of a line, where no star stands for
/// them. An operator in quotes or after a backslash is text within a word.
fn with_spaced_operators(pattern: &str) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\\.|"[^"]*"?|'[^']*'?|(&&|\|[|&]?|;)"#).expect("the pattern is valid")
    });
    let spaced = TOKEN.replace_all(pattern, |token: &Captures| {
        let Some(operator) = token.get(1) else { return token[0].to_owned() };
        let (before, after) = (&pattern[..operator.start()], &pattern[operator.end()..]);
        let is_spaced =
            [before.ends_with([' ', '*']), after.starts_with([' ', '*']) || after.is_empty()];
        let [left, right] = is_spaced.map(|is_spaced| if is_spaced { "" } else { " " });
        format!("{left}{}{right}", operator.as_str())
    });
    spaced.into_owned()
}

/// Asks about the program of a text that is one simple command.
pub(super) fn program_is(text: &str, test: impl Fn(&Invocation) -> bool) -> bool {
    match &Line::parse(Dialect::Bash, text).commands[..] {
        [command] => innermost(&command.words).is_some_and(|program| test(&program)),
        _ => false,
    }
}

/// Whether its stars are what somebody would type, as in `rm -rf /*`.
fn is_file_glob(prefix: &str) -> bool {
    use Operands::{AfterFirst, Copy, Each, EachOrHere, Find, Move};
    program_is(prefix, |program| {
        let takes_files = matches!(
            program.row().operands,
            Each(_) | EachOrHere(_) | AfterFirst(_) | Copy | Move | Find
        );
        let is_add = program.row().names.contains(&"add");
        let in_names =
            program.options.iter().any(|one| one.is_global && one.word.text.contains('*'));
        let ends_with_glob = program.words.last().is_some_and(|last| last.text.contains('*'));
        (takes_files || is_add) && ends_with_glob && !in_names && !prefix.contains("-*")
    })
}

/// Whether `:*` follows a program, a subcommand or an option. After any other word, as in
/// `npm run test:* --watch`, the colon may be meant.
fn has_prefix_mark_inside(specifier: &str) -> bool {
    let Some((before, _)) = specifier.split_once(":*") else { return false };
    let last = before.rsplit(' ').next().unwrap_or_default();
    if last.is_empty() || before.contains(['*', '=', '/', ':']) {
        return false;
    }
    last == before
        || last.starts_with('-')
        || program_is(before, |program| {
            program.row().names.contains(&last) && !program.subcommands.is_empty()
        })
}

/// An arrow, or a `>` that the pattern puts in quotes, is text within a word.
fn has_redirection(pattern: &str) -> bool {
    let mut unquoted = pattern.split(['"', '\'']).step_by(2);
    unquoted.any(|text| text.replace("->", "").replace("=>", "").contains('>'))
}

/// Whether an allow rule leaves the program, or the code that it runs, to the caller.
pub(crate) fn grants_any_code(rule: &Rule) -> bool {
    let (dialect, pattern) = match &rule.scope {
        Scope::WholeTool => return Tool::named(split(&rule.text).0).is_shell(),
        Scope::Command(_, CommandPattern::Exact(_)) => return false,
        Scope::Command(dialect, pattern) => (*dialect, pattern),
        _ => return false,
    };
    // A wrapper such as `timeout` takes a word of its own first.
    let sample = pattern.sample(&format!("{CHOSEN} {CHOSEN} {CHOSEN}"));
    let line = Line::parse(dialect, &sample);
    let [command] = &line.commands[..] else { return false };
    // No pattern approves these.
    if command.words.first().is_none_or(|first| EVALUATORS.contains(&&*first.text)) {
        return false;
    }
    let Some(program) = innermost(&command.words) else { return false };
    let written = program.words[0].text.trim_end_matches(CHOSEN);
    if written.is_empty() {
        return true;
    }
    if written.len() < program.words[0].text.len() {
        return program_is(written, runs_code);
    }
    // In `python3 tools/*`, the star only finishes a path.
    runs_code(&program)
        && !program.is_dry_run()
        && !program.has(Meaning::Query)
        && !program.has_option("test")
        && (program.values(Meaning::Code).any(|code| code.text.contains(CHOSEN))
            || program.operands.first().is_some_and(|first| first.text.starts_with(CHOSEN)))
}

fn runs_code(program: &Invocation) -> bool {
    matches!(program.row().operands, Operands::Shell(_) | Operands::Interpreter | Operands::Snippet)
}
