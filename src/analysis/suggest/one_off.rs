//! Whether a command or a name is of one occasion, so that its rule would never match again.

use crate::effect::{Invocation, Operands, innermost};
use crate::permission::CommandNeed;
use crate::settings::worktree_top;

/// A longer command is not likely to be typed again, and its rule could not be reviewed.
const MAX_COMMAND_BYTES: usize = 200;
/// A hash has at least this many characters.
const HASH_LENGTH: usize = 7;
/// A name has fewer digits than this, as `e2e`, `i18n` and `sha256` have.
const ID_DIGITS: usize = 4;

pub(super) fn is_one_off(command: &CommandNeed) -> bool {
    let words = command.written();
    let makes_branch =
        matches!(words[..], ["git", "checkout", "-b", ..] | ["git", "switch", "-c", ..]);
    makes_branch
        || words.iter().map(|word| word.len() + 1).sum::<usize>() > MAX_COMMAND_BYTES
        || words.iter().skip(1).any(|word| word.contains(' '))
        || words.first().is_some_and(|program| names_one_item(program))
        || words.windows(2).any(|pair| names_one_item(pair[1]) && !is_setting(pair))
        || innermost(&command.command().words).is_some_and(|program| has_tracker_id(&program))
}

/// A small number after an option is a setting, as in `-j 4`, unless the option asks for an id.
fn is_setting(pair: &[&str]) -> bool {
    let mut names = pair[0].split(['-', '_']);
    pair[0].starts_with('-') && pair[1].len() <= 4 && !names.any(is_id_option)
}

fn is_id_option(name: &str) -> bool {
    matches!(name, "id" | "pid" | "pr" | "issue" | "ticket" | "number")
}

/// Trackers make ids of any shape, such as `shop-c3w` or `shop-fum`. So where operands are not known
/// to be files or tasks, one is taken for an id if it has a digit, or if it has a hyphen and follows
/// the subcommand of an unknown program.
fn has_tracker_id(program: &Invocation) -> bool {
    let operands = program.operands.iter().map(|operand| operand.text).enumerate();
    let mut names = operands.filter(|(_, text)| !is_number(text) && !is_file_name(text));
    matches!(program.row().operands, Operands::Words | Operands::Revisions(_))
        && names.any(|(at, text)| {
            text.contains(is_digit) || at > 0 && !program.is_known() && text.contains('-')
        })
}

fn is_file_name(text: &str) -> bool {
    text.starts_with("./")
        || text.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic))
}

/// Whether a word holds the number of an issue, a hash, a date or a worktree's folder.
pub(super) fn names_one_item(word: &str) -> bool {
    let word = word.trim_matches(['\'', '"']);
    let is_id_value = word.split_once('=').is_some_and(|(option, value)| {
        is_number(value) && !is_setting(&[&format!("-{option}"), value])
    });
    is_id_value
        || word.split(['/', '#', '?', '~']).any(is_number)
        || word.split(['/', '=', '.', '_']).any(has_ticket)
        // What follows a colon is a port.
        || word.split(['/', '=']).any(|name| name.split(':').next().is_some_and(has_id))
        || worktree_top(&format!("./{word}")).is_some()
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_digit)
}

fn has_id(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|name| {
        let digits = name.matches(is_digit).count();
        let is_hash = name.len() >= HASH_LENGTH && name.chars().all(|c| c.is_ascii_hexdigit());
        digits >= ID_DIGITS || digits > 0 && is_hash
    })
}

fn has_ticket(text: &str) -> bool {
    let names = text.split('-');
    names.clone().zip(names.skip(1)).any(|(board, number)| {
        let is_board = board.len() > 1 && board.chars().all(|c| c.is_ascii_uppercase());
        (is_board || is_id_option(board)) && is_number(number)
    })
}
