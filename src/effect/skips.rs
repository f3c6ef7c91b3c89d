//! The options and variables that switch a check off, as `--no-verify` and `SKIP_SPECS=1` do.

use super::invocation::{Given, Invocation};
use super::program::Meaning;
use super::step::Run;

/// In the name of an option or a variable, these turn off or overrule what the other words name.
#[rustfmt::skip]
const SWITCH_WORDS: &[&str] = &["no", "ignore", "disable", "disabled", "force", "override", "ok"];
/// These do so whatever the other words are.
const SKIP_WORDS: &[&str] = &["skip", "bypass"];
/// A word that starts with one of these names a check.
const CHECK_WORDS: &[&str] =
    &["verify", "check", "hook", "lint", "test", "validat", "preflight", "guard", "gate"];

/// The options and variables that switch a check off.
pub(super) fn skipped_checks<'a>(program: &Invocation<'a>, run: &'a Run) -> Vec<&'a str> {
    let options = program.options.iter().filter(|option| skips_checks(option));
    let skipping = run.variables().filter(|(name, value)| is_skip_switch(program, name, value));
    let handed_on = program.rest.iter().filter(|word| is_skipping_word(&word.text));
    let words = options.map(|option| option.word).chain(handed_on).map(|word| &*word.text);
    words.chain(skipping.map(|(name, _)| name)).collect()
}

/// Whether a variable switches a check off, as `SKIP_SPECS=1`, `RUN_LINT=0` and, for a push,
/// `FORCE_PUSH=1` do. `FORCE_COLOR=1` names no check, and `HOOK_URL=…` is no switch.
fn is_skip_switch(program: &Invocation, name: &str, value: &str) -> bool {
    let (words, value) = (name.to_ascii_lowercase(), value.to_ascii_lowercase());
    let (switches, named): (Vec<_>, Vec<_>) =
        words.split('_').partition(|word| SWITCH_WORDS.contains(word));
    let names_check = named.iter().copied().any(is_check);
    let names_command = named.iter().all(|word| program.words.iter().any(|own| own.text == *word));
    match &*value {
        _ if program.program.skip_variables.contains(&name) => true,
        "0" | "false" | "off" | "no" => switches.is_empty() && names_check,
        _ if named.iter().any(|word| SKIP_WORDS.contains(word)) => true,
        "1" | "true" | "on" | "yes" if words.starts_with("allow_") => true,
        "1" | "true" | "on" | "yes" => !switches.is_empty() && (names_check || names_command),
        _ => false,
    }
}

fn is_check(word: &str) -> bool {
    CHECK_WORDS.iter().any(|start| word.starts_with(start))
}

pub(super) fn skips_checks(option: &Given) -> bool {
    match (option.meaning(), option.value) {
        (Meaning::Setting(keys), Some(value)) => {
            let key = value.text.split('=').next().unwrap_or_default();
            keys.iter().any(|listed| listed.eq_ignore_ascii_case(key))
        }
        (Meaning::SkipsChecks, _) => true,
        _ => is_named_as_skip(option.name),
    }
}

/// Whether an option is named as `--skip-smoke` and `--no-preflight` are.
fn is_named_as_skip(name: &str) -> bool {
    let (first, rest) = name.split_once('-').unwrap_or((name, ""));
    SKIP_WORDS.iter().any(|word| first.starts_with(word))
        || SWITCH_WORDS.contains(&first) && rest.split('-').any(is_check)
}

/// Whether a word that is handed on to a script is an option that switches a check off.
pub(super) fn is_skipping_word(text: &str) -> bool {
    text.strip_prefix("--").is_some_and(is_named_as_skip)
}
