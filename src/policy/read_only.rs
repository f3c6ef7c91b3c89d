//! Commands that the client runs without asking. Its own list is longer and not published; this one errs towards asking.

use crate::shell::among;
use crate::shell::line::Word;
use crate::shell::operands::{has_option, operands, values};

const ALWAYS: &str = "ls cat echo pwd head tail wc which diff stat du cd true false test [ [[ sleep cut tr nl basename dirname \
    get-childitem get-content get-location set-location select-object select-string test-path write-output";
const GIT_OPTIONS: &str = "-- -s -b -p -n --short --porcelain --oneline --stat --name-only --name-status --cached --staged \
    --graph --all --decorate --show-current";
pub const FIND_ACTIONS: &str = "-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls";

pub fn is_read_only(words: &[Word]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return true };
    let options = || arguments.iter().map(|word| &*word.text).filter(|text| text.starts_with('-'));
    let short_options_from =
        |letters: &str| options().all(|option| option[1..].chars().all(|c| c.is_ascii_digit() || letters.contains(c)));
    let takes_globs = among(&program.text, "ls cat head tail wc grep");
    if arguments.iter().any(|word| word.unknown || word.glob && !takes_globs) {
        return false;
    }
    match &*program.text {
        "grep" => {
            let is_known =
                |option: &str| among(option.split('=').next().unwrap_or(option), "--include --exclude --exclude-dir");
            options().all(|option| !option.starts_with("--") || is_known(option))
                && !values(arguments, "-e").any(|pattern| pattern.text.starts_with('-'))
        }
        "find" => !has_option(arguments, FIND_ACTIONS),
        "sort" => short_options_from("nrukhV"),
        "uniq" => short_options_from("cdu") && operands(arguments, "").is_empty(),
        "sed" => sed_only_prints(arguments),
        "git" => {
            let lists_branches = arguments.len() == 1 + options().count();
            arguments.first().is_some_and(|name| {
                among(&name.text, "status log diff show") || name.text == "branch" && lists_branches
            }) && options().all(|option| among(option, GIT_OPTIONS) || option[1..].parse::<u32>().is_ok())
        }
        program => among(program, ALWAYS),
    }
}

/// `sed -n 1,20p file`
pub fn sed_only_prints(arguments: &[Word]) -> bool {
    let prints_lines = |script: &str| script.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',') == "p";
    matches!(arguments, [quiet, script, files @ ..]
        if quiet.text == "-n" && prints_lines(&script.text) && files.iter().all(|file| !file.text.starts_with('-')))
}
