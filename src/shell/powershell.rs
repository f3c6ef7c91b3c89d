//! PowerShell's names: it ignores case, and most cmdlets have aliases.

use super::among;
use super::line::Word;

const ALIASES: [(&str, &str); 22] = [
    ("Add-Content", "ac"),
    ("Clear-Content", "clc"),
    ("Copy-Item", "copy cp cpi"),
    ("ForEach-Object", "% foreach"),
    ("Get-ChildItem", "dir gci ls"),
    ("Get-Content", "cat gc type"),
    ("Get-Item", "gi"),
    ("Get-Location", "gl pwd"),
    ("Get-Process", "gps ps"),
    ("Invoke-Expression", "iex"),
    ("Invoke-RestMethod", "irm"),
    ("Invoke-WebRequest", "iwr"),
    ("Move-Item", "mi move mv"),
    ("New-Item", "ni"),
    ("Push-Location", "pushd"),
    ("Remove-Item", "del erase rd ri rm rmdir"),
    ("Select-Object", "select"),
    ("Select-String", "sls"),
    ("Set-Location", "cd chdir sl"),
    ("Start-Process", "saps start"),
    ("Stop-Process", "kill spps"),
    ("Write-Output", "echo write"),
];

/// The one spelling of a program or cmdlet: in lower case, without `.exe`, and with its alias resolved.
pub fn canonical(program: &str) -> String {
    let lower = program.to_lowercase();
    match ALIASES.iter().find(|(_, aliases)| among(&lower, aliases)) {
        Some((cmdlet, _)) => cmdlet.to_lowercase(),
        None => lower.strip_suffix(".exe").unwrap_or(&lower).to_owned(),
    }
}

/// A canonical name as people write it: `remove-item` is `Remove-Item`.
pub fn display(canonical: &str) -> Option<&'static str> {
    ALIASES.iter().map(|(cmdlet, _)| *cmdlet).find(|cmdlet| cmdlet.eq_ignore_ascii_case(canonical))
}

/// Drops a leading `$name =` and what line continuations leave, and makes the program's name canonical.
pub(super) fn tidy(words: &mut Vec<Word>) {
    words.retain(|word| !word.text.is_empty());
    if matches!(&words[..], [name, equals, ..] if name.text.starts_with('$') && equals.text == "=")
    {
        words.drain(..2);
    }
    if let Some(program) = words.first_mut() {
        program.text = canonical(&program.text);
    }
}

/// Of the variables in a word, only the home folder and the constants are known.
pub(super) fn expand(word: &mut Word) {
    for home in ["$env:userprofile", "$home"] {
        if word.text.get(..home.len()).is_some_and(|start| start.eq_ignore_ascii_case(home)) {
            word.text.replace_range(..home.len(), "~");
        }
    }
    let constant =
        ["$true", "$false", "$null"].iter().any(|constant| word.text.ends_with(constant));
    word.unknown = word.text.contains('$') && !constant;
}
