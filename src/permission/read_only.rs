//! Commands that the client runs without asking. Its own list is longer and not published; this one errs towards asking.

use crate::shell::among;
use crate::shell::line::Word;
use crate::shell::operands::{has_option, operands, values};

const ALWAYS: &str = "ls cat echo head tail wc which diff stat du cd true false sleep cut tr nl basename dirname \
    get-childitem get-content get-location set-location select-object select-string test-path write-output";
/// Git's subcommands that only report, each with the options that keep it so.
const GIT_REPORTS: [(&str, &str); 5] = [
    ("status", "-s -b --short --porcelain"),
    ("log", "-- -n -p --oneline --stat --graph --all --decorate"),
    ("diff", "-- --stat --name-only --name-status --cached --staged"),
    ("show", "-s --stat"),
    ("branch", "--all --show-current"),
];
pub const FIND_ACTIONS: &str = "-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls";

pub fn is_read_only(words: &[Word]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return true };
    let options = || arguments.iter().map(|word| &*word.text).filter(|text| text.starts_with('-'));
    let short_options_from = |letters: &str| {
        options()
            .all(|option| option[1..].chars().all(|c| c.is_ascii_digit() || letters.contains(c)))
    };
    let takes_globs = among(&program.text, "ls cat head tail wc grep");
    let has_dollar = |word: &Word| word.text.trim_start_matches("$HOME").contains('$');
    if arguments.iter().any(|word| word.unknown || has_dollar(word) || word.glob && !takes_globs) {
        return false;
    }
    match &*program.text {
        "grep" => {
            let is_known = |option: &str| {
                among(
                    option.split('=').next().unwrap_or(option),
                    "--include --exclude --exclude-dir",
                )
            };
            options().all(|option| !option.starts_with("--") || is_known(option))
                && !values(arguments, "-e").any(|pattern| pattern.text.starts_with('-'))
        }
        "find" => !has_option(arguments, FIND_ACTIONS),
        "sort" => short_options_from("nru"),
        "uniq" => short_options_from("cdu") && operands(arguments, "").is_empty(),
        "sed" => sed_only_prints(arguments),
        "pwd" => arguments.is_empty(),
        "test" | "[" | "[[" => !has_option(arguments, "-a -o -v"),
        "git" => GIT_REPORTS.iter().any(|&(name, known)| {
            arguments.first().is_some_and(|subcommand| subcommand.text == name)
                && options().all(|option| {
                    among(option, known) || name == "log" && option[1..].parse::<u32>().is_ok()
                })
                && (name != "branch" || arguments.len() == 1 + options().count())
        }),
        program => among(program, ALWAYS),
    }
}

/// `sed -n 1,20p file`
pub fn sed_only_prints(arguments: &[Word]) -> bool {
    let prints_lines =
        |script: &str| script.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',') == "p";
    matches!(arguments, [quiet, script, files @ ..]
        if quiet.text == "-n" && prints_lines(&script.text) && files.iter().all(|file| !file.text.starts_with('-')))
}
