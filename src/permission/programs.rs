//! The programs that the client knows in a Bash line, and how it reads their arguments.
//!
//! This is not the table in `effect`, which says what programs really do. The verdict has to keep
//! the client's blind spots: it checks the paths of `sed` and `cat`, but not of `gsed` or `less`.
//!
//! A *wrapper* runs the rest of its words as a command. Taking one off, or one assignment, gives
//! the next *layer*: `CI=1 nice -n 5 make` has the layers `nice -n 5 make` and `make`.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::tables::names::SAFE_VARIABLES;
use crate::shell::line::{Command, Word};
use Approval::{AcceptEdits, ReadOnly, Rule};
use Files::{AfterPattern, Copied, Each, EachOrHere, Found};
use Role::{HarmlessWrapper, Plain, Reads, Wrapper, Writes};

type Names = &'static [&'static str];

pub(super) struct KnownProgram {
    names: Names,
    pub role: Role,
    pub approval: Approval,
    /// The options that are followed by their value.
    valued: Names,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// Every rule sees through it. The command comes after this many operands of its own.
    HarmlessWrapper(usize),
    /// Only deny and ask rules see through it.
    Wrapper(usize),
    /// Its files are held against Read rules.
    Reads(Files),
    /// Its files are held against Edit rules.
    Writes(Files),
}

/// Which operands are files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Files {
    Each,
    /// With no operand, it takes the current folder.
    EachOrHere,
    /// The first is a pattern or a script, unless an option gives that.
    AfterPattern,
    /// They come before the tests of `find`.
    Found,
    /// All but the last are read too.
    Copied,
}

/// What lets a program run, whatever its options are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Approval {
    ReadOnly,
    AcceptEdits,
    Rule,
}

const fn row(names: Names, role: Role, approval: Approval, valued: Names) -> KnownProgram {
    KnownProgram { names, role, approval, valued }
}

#[rustfmt::skip]
static PROGRAMS: &[KnownProgram] = &[
    row(&["timeout"], HarmlessWrapper(1), Rule, &["-s", "--signal", "-k", "--kill-after"]),
    row(&["time"], HarmlessWrapper(0), Rule, &["-f", "--format", "-o", "--output"]),
    row(&["nice"], HarmlessWrapper(0), Rule, &["-n", "--adjustment"]),
    row(&["stdbuf"], HarmlessWrapper(0), Rule, &["-i", "-o", "-e"]),
    row(&["command", "nohup", "builtin", "noglob"], HarmlessWrapper(0), Rule, &[]),
    row(&["nocorrect", "setsid"], Wrapper(0), Rule, &[]),
    row(&["env"], Wrapper(0), Rule, &["-u", "--unset", "-C", "--chdir", "-S", "--split-string"]),
    row(&["sudo", "doas"], Wrapper(0), Rule,
        &["-u", "--user", "-g", "--group", "-C", "-h", "-p", "-R", "-T", "-U", "-D", "--chdir"]),
    row(&["exec"], Wrapper(0), Rule, &["-a"]),
    row(&["watch"], Wrapper(0), Rule, &["-n", "--interval"]),
    row(&["ionice"], Wrapper(0), Rule, &["-c", "--class", "-n", "--classdata"]),
    row(&["flock"], Wrapper(1), Rule, &["-w", "--timeout", "-E", "-c", "--command"]),
    row(&["strace"], Wrapper(0), Rule, &["-e", "-o", "-p", "-s", "-u", "-E"]),
    row(&["taskset", "chrt"], Wrapper(1), Rule, &[]),
    row(&["xargs"], Wrapper(0), Rule, &["-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"]),

    row(&["echo", "true", "false", "sleep", "which", "type", "tr", "basename", "dirname", "id",
        "groups", "uname", "uptime", "df", "free", "seq", "expr", "nproc", "locale", "cal",
        "numfmt", "du", "realpath", "readlink", "arch"], Plain, ReadOnly, &[]),
    row(&["git"], Plain, Rule, &["-C", "-c", "--git-dir", "--work-tree", "--exec-path"]),

    row(&["ls"], Reads(EachOrHere), ReadOnly, &["-I", "--format"]),
    row(&["cd", "cat", "cmp", "tac", "rev", "comm", "hexdump", "tsort"],
        Reads(Each), ReadOnly, &[]),
    row(&["stat", "wc"], Reads(Each), ReadOnly, &["--format"]),
    row(&["head", "tail"], Reads(Each), ReadOnly, &["-n", "-c", "--lines", "--bytes"]),
    row(&["cut", "nl"], Reads(Each), ReadOnly, &["-d", "-f", "-c", "-b", "-w"]),
    row(&["diff"], Reads(Each), ReadOnly, &["-U", "-C", "-I", "-x", "--exclude"]),
    row(&["paste", "column"], Reads(Each), ReadOnly, &["-d", "-c", "-s"]),
    row(&["fold", "expand", "unexpand", "fmt", "pr"], Reads(Each), ReadOnly, &["-w", "-t"]),
    row(&["od", "strings"], Reads(Each), ReadOnly, &["-A", "-t", "-N", "-j", "-l", "-n"]),
    row(&["file", "md5sum", "sha1sum", "sha256sum"], Reads(Each), Rule, &[]),
    row(&["uniq", "base64"], Reads(Each), Rule, &["-w", "-o", "--output"]),
    row(&["sort"], Reads(Each), Rule,
        &["-k", "-t", "-S", "-T", "-o", "--output", "--compress-program"]),
    row(&["find"], Reads(Found), Rule, &[]),
    row(&["grep", "egrep", "fgrep"], Reads(AfterPattern), Rule, &["-A", "-B", "-C", "-m", "-d",
        "-e", "--regexp", "-f", "--file", "--exclude", "--exclude-dir", "--include"]),
    row(&["rg"], Reads(AfterPattern), Rule, &["-A", "-B", "-C", "-m", "-t", "--type", "-T", "-r",
        "--max-depth", "-e", "--regexp", "-f", "--file", "-g", "--glob", "--pre"]),
    row(&["jq"], Reads(AfterPattern), Rule, &["--indent", "-f", "--from-file"]),
    row(&["awk", "gawk", "mawk", "nawk"], Reads(AfterPattern), Rule,
        &["-F", "-v", "-f", "--file", "-i", "--include"]),

    row(&["sed"], Writes(AfterPattern), Rule, &["-e", "--expression", "-f", "--file"]),
    row(&["tee"], Writes(Each), Rule, &[]),
    row(&["touch"], Writes(Each), AcceptEdits, &["-d", "-t", "-r"]),
    row(&["mkdir"], Writes(Each), AcceptEdits, &["-m"]),
    row(&["rm", "rmdir"], Writes(Each), AcceptEdits, &[]),
    row(&["cp"], Writes(Copied), AcceptEdits, &[]),
    row(&["mv"], Writes(Copied), Rule, &[]),
];

impl KnownProgram {
    pub(super) fn named(name: &str) -> &'static KnownProgram {
        static UNKNOWN: KnownProgram = row(&[], Plain, Rule, &[]);
        static BY_NAME: LazyLock<HashMap<&str, &KnownProgram>> = LazyLock::new(|| {
            let rows = PROGRAMS.iter();
            rows.flat_map(|row| row.names.iter().map(move |&name| (name, row))).collect()
        });
        BY_NAME.get(name).copied().unwrap_or(&UNKNOWN)
    }

    pub(super) fn checks_paths(&self) -> bool {
        matches!(self.role, Reads(_) | Writes(_))
    }

    pub(super) fn arguments<'a>(&self, words: &'a [Word]) -> impl Iterator<Item = Argument<'a>> {
        arguments(words, |option| self.valued.contains(&option))
    }

    pub(super) fn operands<'a>(&self, words: &'a [Word]) -> impl Iterator<Item = &'a Word> {
        self.arguments(words).filter_map(|argument| argument.onward()?.first())
    }

    /// Returns the words from the first operand on, such as `push origin` of `-C api push origin`.
    pub(super) fn after_options<'a>(&self, words: &'a [Word]) -> &'a [Word] {
        self.arguments(words).find_map(Argument::onward).unwrap_or_default()
    }
}

pub(super) enum Argument<'a> {
    /// It has a value if that is a word of its own.
    Option(&'a str, Option<&'a Word>),
    /// The operand comes first, and then all the words after it.
    Operand(&'a [Word]),
}

impl<'a> Argument<'a> {
    fn onward(self) -> Option<&'a [Word]> {
        match self {
            Argument::Operand(words) => Some(words),
            Argument::Option(..) => None,
        }
    }
}

/// Tells options from operands. A lone `-` counts as an option, and `--` ends them.
pub(super) fn arguments(
    mut words: &[Word],
    takes_value: impl Fn(&str) -> bool,
) -> impl Iterator<Item = Argument<'_>> {
    let mut options_ended = false;
    std::iter::from_fn(move || {
        if !options_ended && words.first()?.text == "--" {
            (words, options_ended) = (&words[1..], true);
        }
        let onward = words;
        let text = &*words.split_off_first()?.text;
        Some(if options_ended || !text.starts_with('-') {
            Argument::Operand(onward)
        } else {
            Argument::Option(text, if takes_value(text) { words.split_off_first() } else { None })
        })
    })
}

/// Returns `words`, and then each layer for as long as `inner` finds one.
pub(super) fn layers(
    words: &[Word],
    inner: fn(&[Word]) -> Option<&[Word]>,
) -> impl Iterator<Item = &[Word]> {
    std::iter::successors(Some(words), move |layer| inner(layer))
}

pub(super) fn innermost(words: &[Word], inner: fn(&[Word]) -> Option<&[Word]>) -> &[Word] {
    layers(words, inner).last().unwrap_or(words)
}

/// Returns the command that a wrapper runs, if `words` start with one.
pub(super) fn wrapped(words: &[Word]) -> Option<&[Word]> {
    let (first, rest) = words.split_first()?;
    let name = basename(&first.text);
    let wrapper = KnownProgram::named(name);
    let (Wrapper(own) | HarmlessWrapper(own)) = wrapper.role else { return None };
    let (options, operands) = rest.split_at(rest.len() - wrapper.after_options(rest).len());
    let (own, mut command) = operands.split_at_checked(own)?;
    if matches!(name, "env" | "sudo") {
        command = without_assignments(command);
    }
    let only_looks_up =
        name == "command" && options.iter().any(|word| matches!(&*word.text, "-v" | "-V"));
    let is_unclear = own.iter().any(|word| word.unknown);
    (!only_looks_up && !is_unclear && !command.is_empty()).then_some(command)
}

/// Takes off one assignment or one harmless wrapper.
pub(super) fn inside_harmless(words: &[Word]) -> Option<&[Word]> {
    match words.split_first()? {
        (first, rest) if first.is_assignment() => Some(rest),
        (first, _) if is_harmless_wrapper(&first.text) => wrapped(words),
        _ => None,
    }
}

/// Returns the words whose paths are checked. `env` does not hide them, but `sudo` and `xargs` do.
pub(super) fn checked_words(command: &Command) -> &[Word] {
    innermost(&command.words, |words| match &*words.first()?.text {
        "env" => wrapped(words),
        _ => inside_harmless(words),
    })
}

/// Returns the name that `checked_words` starts with.
pub(super) fn program(command: &Command) -> &str {
    checked_words(command).first().map_or("", |word| &word.text)
}

/// Returns the rest of `checked_words`.
pub(super) fn checked_arguments(command: &Command) -> &[Word] {
    checked_words(command).get(1..).unwrap_or_default()
}

/// Returns the operands of that program.
pub(super) fn checked_operands(command: &Command) -> impl Iterator<Item = &Word> {
    KnownProgram::named(program(command)).operands(checked_arguments(command))
}

pub(super) fn is_harmless_wrapper(name: &str) -> bool {
    matches!(KnownProgram::named(name).role, HarmlessWrapper(_))
}

pub(super) fn without_assignments(words: &[Word]) -> &[Word] {
    &words[words.iter().take_while(|word| word.is_assignment()).count()..]
}

pub(super) fn is_safe_assignment(word: &Word) -> bool {
    word.text.split_once('=').is_some_and(|(name, value)| {
        SAFE_VARIABLES.contains(&name) && !word.unknown && !value.contains(char::is_whitespace)
    })
}

pub(super) fn basename(program: &str) -> &str {
    program.rsplit(['/', '\\']).next().unwrap_or(program)
}
