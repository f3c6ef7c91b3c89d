//! The two uses of `sed` that the client understands. It takes any other for a write.

use crate::shell::line::Word;

/// Splits the arguments into the letters of the options, the script and the files.
fn split(arguments: &[Word]) -> Option<(String, &str, &[Word])> {
    let options = arguments.iter().take_while(|word| word.text.starts_with('-')).count();
    let (script, files) = arguments[options..].split_first()?;
    let letters = arguments[..options].iter().map(|word| &word.text[1..]).collect();
    files.iter().all(|file| !file.text.starts_with('-')).then_some((letters, &script.text, files))
}

/// `sed -n '1,20p;30p' file`
pub(crate) fn only_prints(arguments: &[Word]) -> bool {
    let prints_lines = |command: &str| {
        command.trim().trim_start_matches(|c: char| c.is_ascii_digit() || c == ',') == "p"
    };
    split(arguments).is_some_and(|(letters, script, _)| {
        letters.contains('n')
            && letters.chars().all(|letter| "nErz".contains(letter))
            && script.split(';').all(prints_lines)
    })
}

/// `sed s/a/b/g`, which with `may_edit` may also have files and `-i`.
pub(crate) fn only_substitutes(arguments: &[Word], may_edit: bool) -> bool {
    let Some((letters, script, files)) = split(arguments) else { return false };
    let pieces: Vec<_> = script.split('/').collect();
    let ["s", _, _, flags] = pieces[..] else { return false };
    let known_letters = if may_edit { "Eri" } else { "Er" };
    (may_edit || files.is_empty())
        && letters.chars().all(|letter| known_letters.contains(letter))
        && flags.chars().all(|flag| flag.is_ascii_digit() || "gpiImM".contains(flag))
        && script.is_ascii()
        && !script.contains([';', '{', '}', '\n'])
        && !script.contains(r"\/")
}
