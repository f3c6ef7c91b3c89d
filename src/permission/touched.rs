//! The paths of a call that the client holds against `Read(…)` and `Edit(…)` rules.
//! It knows fewer programs than `effect::effects` does, and is wary of more.

use std::ops::Range;

use super::read_only::sed_only_prints;
use super::rule::Access;
use crate::call::Call;
use crate::path::Place;
use crate::shell::among;
use crate::shell::line::{Command, Line, Word};
use crate::shell::operands::{Use, files, git_subcommand};
use crate::shell::wrappers::{HARMLESS, peel_while};

const READERS: &str = "cd ls find cat head tail sort uniq wc cut paste column file stat diff cmp comm awk strings hexdump od \
    base64 nl tac rev fold expand unexpand fmt pr grep egrep fgrep rg jq md5sum sha1sum sha256sum get-content get-item \
    get-childitem select-string set-location test-path";
pub const WRITERS: &str = "rm rmdir touch mkdir tee cp mv sed set-content add-content clear-content out-file new-item \
    remove-item copy-item move-item";

pub struct Touched {
    pub access: Access,
    /// Normalised. Of a glob, the folder before its first wildcard.
    pub path: String,
    /// `path` in lower case.
    pub folded: String,
    /// Where it is in the command line, if there is one.
    pub span: Range<usize>,
    pub is_redirect: bool,
}

impl Touched {
    fn new(access: Access, path: String, span: Range<usize>, is_redirect: bool) -> Touched {
        Touched { access, folded: path.to_lowercase(), path, span, is_redirect }
    }
}

pub fn touched(call: &Call, line: Option<&Line>, place: &Place) -> Vec<Touched> {
    if let Some(line) = line {
        return if line.unanalysable { Vec::new() } else { in_line(line, place) };
    }
    let searched = call.text("path").unwrap_or(".");
    let (access, paths) = match &*call.tool {
        "Read" => (Access::Read, [call.text("file_path"), None]),
        "NotebookRead" => (Access::Read, [call.text("notebook_path"), None]),
        "LSP" => (Access::Read, [call.text("filePath"), None]),
        "Grep" | "LS" => (Access::Read, [Some(searched), None]),
        "Glob" => (
            Access::Read,
            [
                Some(searched),
                call.text("pattern").map(fixed_folder).filter(|folder| !folder.starts_with("./")),
            ],
        ),
        "Edit" | "MultiEdit" | "Write" => (Access::Edit, [call.text("file_path"), None]),
        "NotebookEdit" => (Access::Edit, [call.text("notebook_path"), None]),
        _ => return Vec::new(),
    };
    let [first, within] = paths;
    let Some(first) = first.and_then(|path| place.enter(path)) else { return Vec::new() };
    let paths = [Some(first.cwd.to_string()), within.and_then(|folder| first.resolve(folder))];
    paths.into_iter().flatten().map(|path| Touched::new(access, path, 0..0, false)).collect()
}

/// The folders of a glob up to its first wildcard.
fn fixed_folder(glob: &str) -> &str {
    let fixed = &glob[..glob.find(['*', '?', '[', '{']).unwrap_or(glob.len())];
    &fixed[..fixed.rfind('/').map_or(0, |at| at + 1)]
}

/// The words whose paths are checked: `sudo` and `xargs` hide them.
pub fn checked_words(command: &Command) -> &[Word] {
    peel_while(&command.words, |program| program == "env" || among(program, HARMLESS))
}

fn in_line(line: &Line, start: &Place) -> Vec<Touched> {
    let mut touched = Vec::new();
    for (command, place) in line.commands.iter().zip(line.places(start)) {
        let here = Word { text: ".".to_owned(), span: command.span.clone(), ..Word::default() };
        let redirected = command
            .redirects
            .iter()
            .map(|to| (if to.writes { Access::Edit } else { Access::Read }, &to.target, true));
        let operands = operands(checked_words(command), &here)
            .into_iter()
            .map(|(access, word)| (access, word, false));
        for (access, word, is_redirect) in
            operands.chain(redirected).filter(|(_, word, _)| !word.unknown)
        {
            let text = if word.glob { fixed_folder(&word.text) } else { &word.text };
            // The `cd` may fail, so a path counts from both folders.
            let moved = place.iter().filter(|place| place.cwd != start.cwd);
            let paths = moved.chain([start]).filter_map(|place| place.resolve(text));
            touched.extend(
                paths.map(|path| Touched::new(access, path, word.span.clone(), is_redirect)),
            );
        }
    }
    touched
}

fn operands<'a>(words: &'a [Word], here: &'a Word) -> Vec<(Access, &'a Word)> {
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    let program = &*program.text;
    let reads_as_git = program == "git"
        && git_subcommand(arguments).is_some_and(|(name, _)| among(name, "diff grep"));
    let writes = among(program, WRITERS) && !(program == "sed" && sed_only_prints(arguments));
    if !(reads_as_git || among(program, READERS) || among(program, WRITERS)) {
        return Vec::new();
    }
    let files = files(program, arguments);
    let recursive =
        || arguments.iter().any(|word| word.text.starts_with("-r") || word.text.starts_with("-R"));
    if files.is_empty()
        && (among(program, "ls find rg get-childitem") || program == "grep" && recursive())
    {
        return vec![(Access::Read, here)];
    }
    let reads =
        files.iter().filter(|(how, _)| matches!(how, Use::Inspect | Use::Read) || program == "sed");
    let edits = files.iter().filter(|_| writes);
    reads
        .map(|(_, word)| (Access::Read, *word))
        .chain(edits.map(|(_, word)| (Access::Edit, *word)))
        .collect()
}
