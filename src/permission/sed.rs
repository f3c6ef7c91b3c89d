//! The two uses of `sed` that the client understands. It takes any other for a write.

use std::sync::LazyLock;

use regex::RegexSet;

use crate::shell::line::Word;

/// What makes the client fear that a script writes a file or runs a command. It does not parse the
/// script, so harmless text such as `s/yes/no/` is caught too.
static ALARMING: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = [
        // These may hide a further command.
        r"[[:^ascii:];{}\n#]",
        r"s\\|\\[/|%@]",
        // These look like negated, stepped or relative addresses.
        r"[/0-9$]!|[0-9] *~ *[0-9]|, *[-+]",
        // These look like a `w` or an `e`, as a command or as a flag.
        r"[ \t][wWeE]|^s.*[wWeE]$",
        r"y[wWeE]|y[^\\].*[wWeE]|[wWeE].*y[^\\]",
        // A command other than `s` follows the address, if there is one.
        r"^([0-9]+(,[0-9]+)?|/[^/]*/)?([wWe]|[acdghilnpqrtxzDGHNPQRT]$)",
    ];
    RegexSet::new(patterns).expect("the patterns are valid")
});

/// Splits the arguments into the letters of the options, the script and the files.
fn split(arguments: &[Word]) -> Option<(String, &str, &[Word])> {
    let options = arguments.iter().take_while(|word| word.text.starts_with('-')).count();
    let (script, files) = arguments[options..].split_first()?;
    let letters = arguments[..options].iter().map(|word| &word.text[1..]).collect();
    files.iter().all(|file| !file.text.starts_with('-')).then_some((letters, &script.text, files))
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn prints_lines(command: &str) -> bool {
    let lines = command.trim().strip_suffix('p');
    lines.is_some_and(|lines| lines.is_empty() || lines.splitn(2, ',').all(is_number))
}

/// Whether it only prints lines by their numbers, as `sed -n '1,20p;30p' file` does.
pub(super) fn only_prints(arguments: &[Word]) -> bool {
    split(arguments).is_some_and(|(letters, script, _)| {
        letters.contains('n')
            && letters.chars().all(|letter| "nErz".contains(letter))
            && script.split(';').all(prints_lines)
    })
}

/// Whether it is like `sed s/a/b/g`. With `may_edit`, it may also have files and `-i`.
pub(super) fn only_substitutes(arguments: &[Word], may_edit: bool) -> bool {
    let Some((letters, script, files)) = split(arguments) else { return false };
    let pieces: Vec<_> = script.split('/').collect();
    let ["s", _, _, flags] = pieces[..] else { return false };
    let known_letters = if may_edit { "Eri" } else { "Er" };
    let count = flags.trim_matches(['g', 'p', 'i', 'I', 'm', 'M']);
    (may_edit || files.is_empty())
        && letters.chars().all(|letter| known_letters.contains(letter))
        && matches!(count.as_bytes(), [] | [b'1'..=b'9'])
        && !ALARMING.is_match(script)
        && (!letters.ends_with('i') || files.first().is_none_or(is_harmless_as_script))
}

/// The `sed` of macOS takes the word after `-i` for a suffix, and the first file for the script.
fn is_harmless_as_script(file: &Word) -> bool {
    !file.text.contains(' ') && !ALARMING.is_match(&file.text)
}
