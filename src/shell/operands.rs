//! Which arguments of a program are files, and what it does with them.

use super::among;
use super::line::Word;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// It learns of the file, but not what it says.
    Inspect,
    Read,
    Change,
    Delete,
}

/// Programs that print the files they are given, each with its options that take a value.
const READERS: [(&str, &str); 8] = [
    ("cat tac rev less more bat zcat comm cmp source . hexdump", ""),
    ("head tail", "-n -c --lines --bytes"),
    ("sort", "-k -t -o -S -T"),
    ("cut paste column", "-d -f -c -b"),
    ("uniq fold expand unexpand fmt nl pr base64", "-w -t"),
    ("od xxd strings", "-A -t -N -j -l -n"),
    ("diff", "-U -C -x -I --exclude"),
    ("get-content", "-totalcount -head -first -tail -last -encoding -readcount -delimiter"),
];

/// Readers whose first operand is a pattern or script, unless an option gives it.
const FILTERS: [(&str, &str); 5] = [
    ("grep egrep fgrep", "-e --regexp -f --file -A -B -C -m -d --include --exclude --exclude-dir"),
    ("rg", "-e --regexp -f --file -A -B -C -m -g --glob -t --type -T -r --max-depth"),
    ("sed", "-e --expression -f --file"),
    ("awk gawk", "-f -F -v"),
    ("jq yq", "-f --indent"),
];

const CMDLET_OPTIONS: &str =
    "-value -encoding -itemtype -type -filter -include -exclude -erroraction -inputobject -depth";

pub fn has_option(arguments: &[Word], options: &str) -> bool {
    arguments.iter().any(|word| among(&word.text, options))
}

/// The arguments that are neither options nor the values of the `valued` ones.
pub fn operands<'a>(arguments: &'a [Word], valued: &str) -> Vec<&'a Word> {
    let (mut operands, mut words) = (Vec::new(), arguments.iter());
    while let Some(word) = words.next() {
        let option = &*word.text;
        if option == "--" {
            operands.extend(words.by_ref());
        } else if !option.starts_with('-') {
            operands.extend((!option.is_empty()).then_some(word));
        } else if among(option, valued)
            || option.len() > 2 && among(&option.to_ascii_lowercase(), valued)
        {
            words.next();
        }
    }
    operands
}

/// The word after each of `options`.
pub fn values<'a>(arguments: &'a [Word], options: &'a str) -> impl Iterator<Item = &'a Word> {
    arguments.windows(2).filter(move |pair| among(&pair[0].text, options)).map(|pair| &pair[1])
}

/// Git's subcommand and its arguments.
pub fn git_subcommand(arguments: &[Word]) -> Option<(&str, &[Word])> {
    let subcommand = *operands(arguments, "-C -c --git-dir --work-tree").first()?;
    let at = arguments.iter().position(|word| word.span == subcommand.span)?;
    Some((&subcommand.text, &arguments[at + 1..]))
}

/// Whether `sed` or `perl` is told to edit in place.
fn edits_in_place(arguments: &[Word]) -> bool {
    let in_place =
        |flags: &str| flags.trim_start_matches(['n', 'p', 'E', 'r', '0', 'l']).starts_with('i');
    arguments.iter().any(|word| {
        word.text.starts_with("--in-place") || word.text.strip_prefix('-').is_some_and(in_place)
    })
}

pub fn files<'a>(program: &str, arguments: &'a [Word]) -> Vec<(Use, &'a Word)> {
    let each = |how: Use, words: Vec<&'a Word>| {
        words.into_iter().map(|word| (how, word)).collect::<Vec<_>>()
    };
    let all = |how: Use, valued: &str| each(how, operands(arguments, valued));
    let options_in = |table: &[(&str, &'static str)]| {
        Some(table.iter().find(|(names, _)| among(program, names))?.1)
    };
    match program {
        "rm" | "rmdir" | "unlink" | "shred" | "trash" | "trash-put" | "rimraf" | "del" => {
            all(Use::Delete, "-n")
        }
        "remove-item" => all(Use::Delete, CMDLET_OPTIONS),
        "touch" | "mkdir" | "tee" | "truncate" => all(Use::Change, "-m -s -d -t -r"),
        "set-content" | "add-content" | "clear-content" | "out-file" | "new-item" => {
            all(Use::Change, CMDLET_OPTIONS).into_iter().take(1).collect()
        }
        "perl" if edits_in_place(arguments) => all(Use::Change, "-e -E -pe -ne"),
        "cp" | "mv" | "install" | "rsync" | "copy-item" | "move-item" => {
            let mut sources = operands(arguments, "-m -e --exclude -erroraction");
            let destination = sources.pop().map(|word| (Use::Change, word));
            let removed = if among(program, "mv move-item") { sources.clone() } else { Vec::new() };
            each(Use::Read, sources)
                .into_iter()
                .chain(each(Use::Delete, removed))
                .chain(destination)
                .collect()
        }
        "ls" | "cd" | "stat" | "file" | "wc" | "du" | "tree" | "md5sum" | "sha1sum"
        | "sha256sum" => all(Use::Inspect, "-I -L --format"),
        "get-childitem" | "get-item" | "set-location" | "test-path" => {
            all(Use::Inspect, CMDLET_OPTIONS)
        }
        "find" => each(
            Use::Inspect,
            arguments.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).collect(),
        ),
        "select-string" => {
            let named = arguments.iter().any(|word| word.text.eq_ignore_ascii_case("-pattern"));
            let path_first =
                arguments.first().is_some_and(|word| word.text.eq_ignore_ascii_case("-path"));
            all(Use::Read, "-pattern -context")
                .into_iter()
                .skip(usize::from(!named && !path_first))
                .collect()
        }
        "git" => match git_subcommand(arguments) {
            Some(("diff", rest)) => files("diff", rest),
            Some(("grep", rest)) => files("grep", rest),
            Some(("rm", rest)) if !has_option(rest, "--cached") => files("rm", rest),
            Some(("mv", rest)) => files("mv", rest),
            Some(("restore", rest)) if !has_option(rest, "--staged") => {
                each(Use::Change, operands(rest, "-s --source"))
            }
            Some(("checkout", rest)) => each(
                Use::Change,
                rest.iter().skip_while(|word| word.text != "--").skip(1).collect(),
            ),
            _ => Vec::new(),
        },
        _ => match (options_in(&READERS), options_in(&FILTERS)) {
            (Some(valued), _) => all(Use::Read, valued),
            (_, Some(valued)) => {
                let scripted = has_option(arguments, "-f --file --regexp --expression")
                    || among("-e", valued) && has_option(arguments, "-e");
                let inputs: Vec<_> =
                    operands(arguments, valued).into_iter().skip(usize::from(!scripted)).collect();
                let how = if program == "sed" && edits_in_place(arguments) {
                    Use::Change
                } else {
                    Use::Read
                };
                [each(how, inputs), each(Use::Read, values(arguments, "-f --file").collect())]
                    .concat()
            }
            _ => Vec::new(),
        },
    }
}
