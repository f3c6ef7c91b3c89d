//! Commands that the client runs without asking.

use super::sed;
use super::tables::names::{FIND_ACTIONS, READ_ONLY_UNDER_XARGS, READERS_UNDER_XARGS};
use super::tables::usages::{AllowedOperands, USAGES, Usage};
use crate::effect::client::ClientView;
use crate::shell::line::Word;

pub(crate) fn is_read_only(words: &[Word]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return true };
    let any = |test: fn(&Word) -> bool| arguments.iter().any(test);
    match &*program.text {
        _ if any(has_special_parameter) => false,
        name if ClientView::of(name).is_read_only() => {
            name != "cd" || !any(|word| word.text.len() > 1 && word.text.starts_with('-'))
        }
        "find" => !any(|word| FIND_ACTIONS.contains(&&*word.text)),
        "grep" | "egrep" | "fgrep" | "rg" if any(|word| word.text.contains('\n')) => false,
        "jq" => !any(|word| word.glob || word.unknown || reads_environment(&word.text)),
        // With a star on the line, the client lets `grep` have a value that it does not know.
        "grep" if any(|it| it.text.contains('*')) && !any(|it| may_expand(it) && !it.unknown) => {
            has_usage("grep", arguments)
        }
        _ if any(may_expand) => false,
        "sed" => sed::only_prints(arguments) || sed::only_substitutes(arguments, false),
        "printf" => !any(|word| word.text == "-v"),
        "[" | "[[" if any(|word| word.text.contains('$')) => false,
        "test" | "[" | "[[" => {
            let is_glob = |word: &Word| word.text.contains(['*', '?']) && word.glob;
            !arguments.iter().any(|word| is_glob(word) || matches!(&*word.text, "-a" | "-o" | "-v"))
        }
        // With `e`, it prints the environment of each process.
        "ps" if any(|word| word.text.contains('e') && !word.text.starts_with('-')) => false,
        name => has_usage(name, arguments),
    }
}

/// Whether a read-only command opens files that only its input names.
pub(crate) fn reads_unnamed_files(words: &[Word]) -> bool {
    let is_reader = |word: &Word| READERS_UNDER_XARGS.contains(&&*word.text);
    let program = words.iter().find(|word| READ_ONLY_UNDER_XARGS.contains(&&*word.text));
    words.first().is_some_and(|first| first.text == "xargs") && program.is_some_and(is_reader)
}

fn has_usage(program: &str, arguments: &[Word]) -> bool {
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
    let is_boundary = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    filter.split(is_boundary).any(|name| matches!(name, "env" | "ENV"))
}

fn fits(usage: &Usage, arguments: &[Word]) -> bool {
    let Some((subcommand, rest)) = arguments.split_at_checked(usage.subcommand.len()) else {
        return false;
    };
    if !subcommand.iter().map(|word| &word.text).eq(usage.subcommand.iter().copied())
        || usage.operands != AllowedOperands::Globs && rest.iter().any(|word| word.glob)
    {
        return false;
    }
    let is_xargs = usage.programs == ["xargs"];
    let mut operands = Vec::new();
    let mut words = rest.iter();
    while let Some(word) = words.as_slice().first() {
        let text = &*word.text;
        if is_xargs && !text.starts_with('-') {
            return READ_ONLY_UNDER_XARGS.contains(&text);
        }
        words.next();
        if text == "--" {
            operands.extend(words.by_ref().map(|word| &*word.text));
        } else if text.len() < 2 || !text.starts_with('-') {
            operands.push(text);
        } else if !takes_option(usage, text, &mut words) {
            return false;
        }
    }
    let lists = |word: &Word| matches!(&*word.text, "-l" | "--list" | "--merged" | "--no-merged");
    match usage.operands {
        AllowedOperands::Any | AllowedOperands::Globs => true,
        AllowedOperands::Nothing => operands.is_empty(),
        AllowedOperands::OneFlag => operands.is_empty() && rest.len() == 1,
        AllowedOperands::WhenListing => operands.is_empty() || rest.iter().any(lists),
        AllowedOperands::Format => operands.iter().all(|operand| operand.starts_with('+')),
        AllowedOperands::Log => !matches!(operands.first(), Some(&("expire" | "delete"))),
    }
}

/// Whether the option is a known one. Its value, if that is a word of its own, is taken from
/// `rest`.
fn takes_option(usage: &Usage, option: &str, rest: &mut std::slice::Iter<Word>) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let (name, attached) = option.split_once('=').map_or((option, None), |(a, b)| (a, Some(b)));
    if usage.valued.contains(&name) {
        let value = attached.or_else(|| Some(&rest.next()?.text));
        return value.is_some_and(|value| {
            !value.starts_with('-') || usage.programs == ["git"] && name == "--sort"
        });
    }
    let is_flag = |letter: char| {
        usage.flags.iter().any(|flag| flag.len() == 2 && flag[1..].starts_with(letter))
    };
    let is_counted = |(name, count): (&str, &str)| usage.valued.contains(&name) && is_number(count);
    match usage.programs[0] {
        _ if usage.flags.contains(&option) || option[1..].chars().all(is_flag) => true,
        "git" => is_number(&option[1..]),
        "grep" | "rg" => option.split_at_checked(2).is_some_and(is_counted),
        _ => false,
    }
}
