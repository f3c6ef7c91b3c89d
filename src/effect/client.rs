//! The client's narrower view of the table of programs. Rule matching has to keep its blind spots:
//! it knows a program by one exact name, and knows far fewer programs than the table does.

use super::program::{Meaning, Operands, Program};
use super::programs::{self, UNKNOWN};
use crate::shell::line::Word;

/// How Claude Code itself treats a program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ClientView {
    /// It knows nothing of the program.
    Opaque,
    /// Every rule sees through it.
    HarmlessWrapper,
    /// Only deny and ask rules see through it.
    Wrapper,
    /// It needs no approval, whatever its arguments.
    ReadOnly,
    /// It needs no approval, but its paths are held against Read rules.
    ReadOnlyReader,
    /// Its paths are held against Read rules.
    Reader,
    /// Its paths are held against Edit rules.
    Writer,
    /// The same holds, and `acceptEdits` approves it inside the working directories.
    AcceptedWriter,
}

impl ClientView {
    pub(crate) fn of(name: &str) -> ClientView {
        row(name).client
    }

    pub(crate) fn is_read_only(self) -> bool {
        matches!(self, ClientView::ReadOnly | ClientView::ReadOnlyReader)
    }

    pub(crate) fn writes(self) -> bool {
        matches!(self, ClientView::Writer | ClientView::AcceptedWriter)
    }

    pub(crate) fn checks_paths(self) -> bool {
        self.writes() || matches!(self, ClientView::Reader | ClientView::ReadOnlyReader)
    }
}

/// Returns the row of the program that the client knows by this name, or else that of an unknown
/// one. It does not know the variants that one more letter names, such as `gsed` and `mawk`.
pub(crate) fn row(name: &str) -> &'static Program {
    let row = programs::find(name);
    let is_variant = name.get(1..).is_some_and(|rest| row.names.contains(&rest));
    if is_variant && !name.ends_with("grep") { &UNKNOWN } else { row }
}

impl Program {
    /// Whether this option is followed by its value. PowerShell's ignore case, and are all long.
    pub(crate) fn takes_value(&self, option: &str) -> bool {
        let is_it =
            |it: &&str| *it == option || option.len() > 2 && it.eq_ignore_ascii_case(option);
        // The client takes what an option such as `-Path` or `-Destination` names for an operand.
        let names_operand = |meaning| matches!(meaning, Meaning::Operand | Meaning::Destination);
        let mut valued =
            self.options.iter().filter(|flag| flag.takes_value && !names_operand(flag.meaning));
        self.valued.iter().any(is_it) || valued.any(|flag| flag.spellings.iter().any(is_it))
    }
}

pub(crate) fn is_harmless_wrapper(name: &str) -> bool {
    ClientView::of(name) == ClientView::HarmlessWrapper
}

/// The file name of a program.
pub(crate) fn basename(program: &str) -> &str {
    program.rsplit(['/', '\\']).next().unwrap_or(program)
}

pub(crate) fn without_assignments(words: &[Word]) -> &[Word] {
    &words[words.iter().take_while(|word| word.is_assignment()).count()..]
}

/// Returns the command that `words` runs, if they start with a wrapper that the client knows.
pub(crate) fn peel(words: &[Word]) -> Option<&[Word]> {
    let (program, mut rest) = words.split_first()?;
    let name = basename(&program.text);
    let wrapper = row(name);
    if !matches!(wrapper.client, ClientView::Wrapper | ClientView::HarmlessWrapper) {
        return None;
    }
    while let Some(option) = rest.first().filter(|word| word.text.starts_with('-')) {
        if name == "command" && matches!(&*option.text, "-v" | "-V") {
            return None;
        }
        rest = rest.get(1 + usize::from(wrapper.takes_value(&option.text))..)?;
    }
    let own_operands = if let Operands::Wrapper(count) = wrapper.operands { count } else { 0 };
    let (own, command) = rest.split_at_checked(own_operands)?;
    let command =
        if matches!(name, "env" | "sudo") { without_assignments(command) } else { command };
    if command.is_empty() || own.iter().any(|word| word.unknown) { None } else { Some(command) }
}

/// Peels assignments, and the wrappers whose names are `peelable`.
pub(crate) fn peel_while(mut words: &[Word], peelable: impl Fn(&str) -> bool) -> &[Word] {
    loop {
        words = without_assignments(words);
        match words.first().filter(|program| peelable(&program.text)).and_then(|_| peel(words)) {
            Some(inner) => words = inner,
            None => return words,
        }
    }
}
