//! The commands that the client knows in a PowerShell line, and their parameters. Names are
//! canonical: in lower case, and with aliases resolved.

use super::programs::{Argument, arguments};
use crate::shell::line::{Line, Word};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cmdlet {
    /// It needs no approval, and none of its arguments is checked as a path.
    ReadOnly,
    /// It needs no approval, but its paths are held against Read rules.
    Reads,
    /// Its paths are held against Edit rules.
    Writes,
    /// The same holds, and `acceptEdits` approves it inside the working directories.
    Edits,
    /// It runs code, or changes what later commands mean, so no pattern approves it.
    Evaluates,
    /// Its verb says that it only reads, but the client was never asked about it.
    Unrecorded,
    Other,
}

#[rustfmt::skip]
const CMDLETS: [(Cmdlet, &[&str]); 6] = [
    (Cmdlet::Other, &["get-process", "get-service", "get-command", "get-help", "get-module"]),
    (Cmdlet::ReadOnly, &["write-output", "write-host", "get-location", "get-date", "get-alias",
        "get-host", "get-random", "get-uptime", "get-timezone", "get-psdrive", "get-member",
        "get-unique", "start-sleep", "join-path", "split-path", "select-object", "sort-object",
        "where-object", "group-object", "measure-object", "compare-object", "format-table",
        "format-list", "out-string", "out-null", "convertto-json", "convertfrom-json",
        "convertto-csv", "out-host", "whoami", "hostname", "ipconfig", "tree", "findstr", "where"]),
    (Cmdlet::Reads, &["get-childitem", "get-content", "get-item", "get-itemproperty", "test-path",
        "resolve-path", "get-filehash", "get-acl", "format-hex", "select-string", "set-location",
        "push-location"]),
    (Cmdlet::Writes, &["new-item", "copy-item", "move-item", "rename-item", "out-file",
        "tee-object", "export-csv", "expand-archive"]),
    (Cmdlet::Edits, &["set-content", "add-content", "clear-content", "remove-item"]),
    (Cmdlet::Evaluates, &["invoke-expression", "import-module", "pwsh", "powershell",
        "invoke-command", "invoke-item", "start-job", "new-object", "add-type", "set-alias",
        "foreach-object"]),
];

const READING_VERBS: &[&str] = &["get", "test", "format", "out", "convertto", "convertfrom"];

#[rustfmt::skip]
const PATH_PARAMETERS: &[&str] = &["-path", "-literalpath", "-filepath", "-destination",
    "-destinationpath"];

#[rustfmt::skip]
const VALUED_PARAMETERS: &[&str] = &["-filter", "-include", "-exclude", "-depth", "-totalcount",
    "-head", "-tail", "-first", "-last", "-skip", "-encoding", "-pattern", "-context", "-value",
    "-itemtype", "-pathtype", "-algorithm", "-property", "-expandproperty", "-format", "-seconds",
    "-foregroundcolor", "-erroraction", "-width"];

#[rustfmt::skip]
const SWITCHES: &[&str] = &["-recurse", "-force", "-file", "-directory", "-name", "-raw",
    "-simplematch", "-casesensitive", "-descending", "-unique", "-autosize", "-wrap", "-line",
    "-compress", "-sum", "-eq", "-like"];

impl Cmdlet {
    pub(super) fn of(words: &[Word]) -> Cmdlet {
        let name = words.first().map_or("", |word| &word.text);
        let found = CMDLETS.iter().find(|(_, names)| names.contains(&name));
        match (found, name.split_once('-')) {
            (Some((cmdlet, _)), _) => *cmdlet,
            (None, Some((verb, _))) if READING_VERBS.contains(&verb) => Cmdlet::Unrecorded,
            (None, _) => Cmdlet::Other,
        }
    }

    pub(super) fn takes_paths(self) -> bool {
        matches!(self, Cmdlet::Reads | Cmdlet::Writes | Cmdlet::Edits)
    }
}

fn is_listed(parameter: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(parameter))
}

/// The start of a parameter's name is enough.
fn names_path(parameter: &str) -> bool {
    let parameter = parameter.to_lowercase();
    parameter.len() > 2 && PATH_PARAMETERS.iter().any(|name| name.starts_with(&parameter))
}

fn parameters(words: &[Word]) -> impl Iterator<Item = Argument<'_>> {
    let rest = words.get(1..).unwrap_or_default();
    arguments(rest, |name| names_path(name) || is_listed(name, VALUED_PARAMETERS))
}

/// Whether the client is known to accept each parameter. It asks about one that it does not know.
pub(super) fn has_known_parameters(words: &[Word]) -> bool {
    parameters(words).all(|argument| match argument {
        Argument::Option(name, _) => {
            [PATH_PARAMETERS, VALUED_PARAMETERS, SWITCHES].iter().any(|list| is_listed(name, list))
        }
        Argument::Operand(_) => true,
    })
}

/// Returns each word that names a path, and the path. The client takes every operand for one, even
/// the text in `Set-Content notes text`, but none that starts with a variable, not even `$HOME`.
pub(super) fn paths<'a>(line: &Line, words: &'a [Word]) -> Vec<(&'a Word, &'a str)> {
    if !Cmdlet::of(words).takes_paths() {
        return Vec::new();
    }
    let mut awaits_pattern = words[0].text == "select-string"
        && !words.iter().any(|word| word.text.eq_ignore_ascii_case("-pattern"));
    let mut paths = Vec::new();
    for argument in parameters(words) {
        match argument {
            Argument::Operand(_) if awaits_pattern => awaits_pattern = false,
            Argument::Operand([word, ..]) => paths.push((word, &*word.text)),
            Argument::Option(name, Some(word)) if names_path(name) => {
                paths.push((word, &word.text));
            }
            _ => {}
        }
    }
    // A value may also be joined to its parameter, as in `-Path:notes`.
    paths.extend(words.iter().filter_map(|word| {
        let (name, path) = word.text.split_once(':')?;
        names_path(name).then_some((word, path))
    }));
    paths.retain(|(word, _)| {
        !line.slice(word.span.clone()).trim_start_matches('"').starts_with('$')
    });
    paths
}
