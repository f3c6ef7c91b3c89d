//! Commands that the client runs without asking.

use super::programs::{Approval, Argument, KnownProgram, arguments};
use super::sed;
use super::tables::names::{FIND_ACTIONS, READ_ONLY_UNDER_XARGS, READERS_UNDER_XARGS};
use super::tables::usages::{AllowedOperands, USAGES, Usage};
use crate::shell::line::Word;

pub(super) fn is_read_only(words: &[Word]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return true };
    match &*program.text {
        _ if any(arguments, has_special_parameter) => false,
        name if KnownProgram::named(name).approval == Approval::ReadOnly => {
            name != "cd"
                || !any(arguments, |word| word.text.len() > 1 && word.text.starts_with('-'))
        }
        "find" => !any(arguments, |word| FIND_ACTIONS.contains(&&*word.text)),
        "grep" | "egrep" | "fgrep" | "rg" if any(arguments, |word| word.text.contains('\n')) => {
            false
        }
        "jq" => !any(arguments, |word| word.glob || word.unknown || reads_environment(&word.text)),
        // With a star on the line, the client lets `grep` have a value that it does not know.
        "grep"
            if any(arguments, |word| word.text.contains('*'))
                && !any(arguments, |word| may_expand(word) && !word.unknown) =>
        {
            has_usage("grep", arguments)
        }
        _ if any(arguments, may_expand) => false,
        "sed" => sed::only_prints(arguments) || sed::only_substitutes(arguments, false),
        "printf" => !any(arguments, |word| word.text == "-v"),
        "[" | "[[" if any(arguments, |word| word.text.contains('$')) => false,
        "test" | "[" | "[[" => !any(arguments, |word| {
            word.glob && word.text.contains(['*', '?']) || matches!(&*word.text, "-a" | "-o" | "-v")
        }),
        // With `e`, it prints the environment of each process.
        "ps" if any(arguments, |word| word.text.contains('e') && !word.text.starts_with('-')) => {
            false
        }
        name => has_usage(name, arguments),
    }
}

fn any(words: &[Word], test: fn(&Word) -> bool) -> bool {
    words.iter().any(test)
}

/// Whether a read-only command opens files that only its input names.
pub(super) fn reads_unnamed_files(words: &[Word]) -> bool {
    let program = words.iter().find(|word| READ_ONLY_UNDER_XARGS.contains(&&*word.text));
    words.first().is_some_and(|first| first.text == "xargs")
        && program.is_some_and(|word| READERS_UNDER_XARGS.contains(&&*word.text))
}

pub(super) fn has_usage(program: &str, arguments: &[Word]) -> bool {
    USAGES.iter().any(|usage| usage.programs.contains(&program) && fits(usage, arguments))
}

fn has_special_parameter(word: &Word) -> bool {
    word.unknown && ["$?", "$$", "$!"].iter().any(|parameter| word.text.contains(parameter))
}

/// The client looks for what could expand even inside single quotes.
fn may_expand(word: &Word) -> bool {
    let text = word.text.trim_start_matches("$HOME");
    text.contains(['$', '`']) || text.contains('{') && (text.contains(',') || text.contains(".."))
}

fn reads_environment(filter: &str) -> bool {
    let mut names = filter.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    names.any(|name| matches!(name, "env" | "ENV"))
}

fn fits(usage: &Usage, words: &[Word]) -> bool {
    let Some((subcommand, rest)) = words.split_at_checked(usage.subcommand.len()) else {
        return false;
    };
    if !subcommand.iter().map(|word| &word.text).eq(usage.subcommand.iter().copied())
        || usage.operands != AllowedOperands::Globs && rest.iter().any(|word| word.glob)
    {
        return false;
    }
    let mut operands = Vec::new();
    for argument in arguments(rest, |option| usage.valued.contains(&option)) {
        match argument {
            Argument::Operand(command) if usage.programs == ["xargs"] => {
                return READ_ONLY_UNDER_XARGS.contains(&&*command[0].text);
            }
            Argument::Operand(words) => operands.push(&*words[0].text),
            Argument::Option("-", _) => operands.push("-"),
            Argument::Option(option, value) if is_known_option(usage, option, value) => {}
            Argument::Option(..) => return false,
        }
    }
    match usage.operands {
        AllowedOperands::Any | AllowedOperands::Globs => true,
        AllowedOperands::Nothing => operands.is_empty(),
        AllowedOperands::OneFlag => operands.is_empty() && rest.len() == 1,
        AllowedOperands::WhenListing => operands.is_empty() || rest.iter().any(asks_for_list),
        AllowedOperands::Format => operands.iter().all(|operand| operand.starts_with('+')),
        AllowedOperands::Log => !matches!(operands.first(), Some(&("expire" | "delete"))),
    }
}

fn asks_for_list(word: &Word) -> bool {
    matches!(&*word.text, "-l" | "--list" | "--merged" | "--no-merged")
}

fn is_known_option(usage: &Usage, option: &str, value: Option<&Word>) -> bool {
    let (name, attached) = option.split_once('=').map_or((option, None), |(a, b)| (a, Some(b)));
    if usage.valued.contains(&name) {
        return attached.or(value.map(|word| &*word.text)).is_some_and(|value| {
            !value.starts_with('-') || usage.programs == ["git"] && name == "--sort"
        });
    }
    let is_cluster = option[1..].chars().all(|letter| {
        usage.flags.iter().any(|flag| flag.len() == 2 && flag[1..].starts_with(letter))
    });
    // A count may stand alone, as in `git log -7`, or be joined to its option, as in `grep -A3`.
    match (usage.programs[0], option.split_at_checked(2)) {
        _ if is_cluster || usage.flags.contains(&option) => true,
        ("git", _) => sed::is_number(&option[1..]),
        ("grep" | "rg", Some((name, count))) => {
            usage.valued.contains(&name) && sed::is_number(count)
        }
        _ => false,
    }
}
