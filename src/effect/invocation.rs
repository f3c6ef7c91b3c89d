//! One program with its arguments, sorted by its row into subcommands, options and operands.

use super::program::{Flag, Meaning, Operands, Program, Syntax};
use super::programs::{self, COMMON_OPTIONS, UNKNOWN};
use crate::shell::line::Word;

/// Wrappers nested deeper are not opened.
const MAX_LAYERS: usize = 16;
/// Further options of one program are dropped.
const MAX_OPTIONS: usize = 256;

/// An option as it was given.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Given<'a> {
    /// The usual spelling, without its dashes.
    pub name: &'a str,
    pub value: Option<Argument<'a>>,
    /// The word that holds it, which may hold others too.
    pub word: &'a Word,
    /// Its row, if it has one.
    pub flag: Option<&'static Flag>,
    /// It stands before the subcommand.
    pub is_global: bool,
}

impl Given<'_> {
    pub(crate) fn meaning(&self) -> Meaning {
        self.flag.map_or(Meaning::Plain, |flag| flag.meaning)
    }

    fn is_on(&self) -> bool {
        self.value.is_none_or(|value| !matches!(value.text, "false" | "none" | "0"))
    }
}

/// An operand, or the value of an option, which can be only a part of its word.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Argument<'a> {
    pub text: &'a str,
    pub word: &'a Word,
    /// It stands after `--`.
    pub after_dashes: bool,
}

impl<'a> Argument<'a> {
    pub(crate) fn whole(word: &'a Word) -> Argument<'a> {
        Argument::within(word, &word.text)
    }

    fn within(word: &'a Word, text: &'a str) -> Argument<'a> {
        Argument { text, word, after_dashes: false }
    }
}

#[derive(Debug)]
pub(crate) struct Invocation<'a> {
    /// The program and all its arguments.
    pub words: &'a [Word],
    /// The program's name without its folder, extension or version.
    pub name: &'a str,
    pub program: &'static Program,
    /// The rows of the subcommands that the table knows, the outermost first.
    pub subcommands: Vec<&'static Program>,
    pub options: Vec<Given<'a>>,
    pub operands: Vec<Argument<'a>>,
    /// The words that belong to what it runs: a command, a script's arguments, or text to run.
    pub rest: &'a [Word],
}

/// Yields a command's program, then the one that it wraps or launches, and so on. Each layer's
/// `row().operands` says which kind of wrapper it is, and `program.client` how the client sees it.
pub(crate) fn layers(words: &[Word]) -> impl Iterator<Item = Invocation<'_>> {
    std::iter::successors(Invocation::new(words), |outer| Invocation::new(outer.wrapped()?))
        .take(MAX_LAYERS)
}

/// Returns the program that runs in the end, under any wrappers.
pub(crate) fn innermost(words: &[Word]) -> Option<Invocation<'_>> {
    layers(words).last()
}

impl<'a> Invocation<'a> {
    /// Returns None if the words only assign.
    pub(crate) fn new(words: &'a [Word]) -> Option<Invocation<'a>> {
        let words = &words[words.iter().take_while(|word| word.is_assignment()).count()..];
        let (first, arguments) = words.split_first()?;
        let mut name = programs::plain_name(&first.text);
        // A launcher may be told which version to fetch, as in `prisma@5`.
        if let Some((package, _)) = name.split_once('@').filter(|(name, _)| !name.is_empty()) {
            name = package;
        }
        let mut invocation = Invocation {
            words,
            name,
            program: programs::find(name),
            subcommands: Vec::new(),
            options: Vec::new(),
            operands: Vec::new(),
            rest: &[],
        };
        invocation.read(arguments);
        Some(invocation)
    }

    /// The row of the innermost subcommand, or else of the program.
    pub(crate) fn row(&self) -> &'static Program {
        self.subcommands.last().unwrap_or(&self.program)
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &'static Program> {
        self.subcommands.iter().rev().copied().chain([self.program])
    }

    /// The name of its family, or else its own.
    pub(crate) fn family(&self) -> &'a str {
        self.program.family.unwrap_or(self.name)
    }

    pub(crate) fn is_known(&self) -> bool {
        !std::ptr::eq(self.program, &UNKNOWN)
    }

    /// Whether it reads a script into the present shell.
    pub(crate) fn is_source(&self) -> bool {
        matches!(self.name, "source" | ".")
    }

    pub(crate) fn has(&self, meaning: Meaning) -> bool {
        self.options.iter().any(|option| option.meaning() == meaning)
    }

    pub(crate) fn has_option(&self, name: &str) -> bool {
        self.options.iter().any(|option| option.name == name)
    }

    pub(crate) fn values(&self, meaning: Meaning) -> impl Iterator<Item = Argument<'a>> {
        self.options.iter().filter(move |option| option.meaning() == meaning).flat_map(|o| o.value)
    }

    /// Whether it only says what it would do, or how it is used.
    pub(crate) fn is_dry_run(&self) -> bool {
        let asks_for_help = self.row().operands == Operands::Words
            && (self.operands.first().is_some_and(|first| first.text == "help")
                || self.words.last().is_some_and(|last| last.text == "-h"));
        let mut dry_runs = self.options.iter().filter(|given| given.meaning() == Meaning::DryRun);
        asks_for_help || self.is_query() || dry_runs.any(Given::is_on)
    }

    /// Whether it is only asked for its version or its usage.
    pub(crate) fn is_query(&self) -> bool {
        let [option] = self.options[..] else { return false };
        self.words.len() == 2 && (option.meaning() == Meaning::Query || option.name == "help")
    }

    /// The method of the request that it makes, in upper case.
    pub(crate) fn http_method(&self) -> String {
        match self.values(Meaning::Method).last() {
            Some(method) => method.text.to_ascii_uppercase(),
            None if self.has(Meaning::Body) => "POST".to_owned(),
            None if self.has_option("upload-file") => "PUT".to_owned(),
            None => "GET".to_owned(),
        }
    }

    /// The command that it runs, if it is a wrapper or a launcher.
    pub(crate) fn wrapped(&self) -> Option<&'a [Word]> {
        let wraps = self.has(Meaning::CommandFollows)
            || matches!(
                self.row().operands,
                Operands::Wrapper(_) | Operands::Launcher | Operands::Xargs
            );
        if wraps && !self.rest.is_empty() && !self.is_dry_run() { Some(self.rest) } else { None }
    }

    fn read(&mut self, mut words: &'a [Word]) {
        let mut after_dashes = false;
        while let Some((word, later)) = words.split_first() {
            let text = &*word.text;
            if text == "--" && !after_dashes {
                after_dashes = true;
            } else if !after_dashes && self.is_option(word) {
                words = self.option(word, later);
                let meaning = self.options.last().map(Given::meaning);
                if matches!(meaning, Some(Meaning::CodeFollows | Meaning::CommandFollows)) {
                    self.rest = words;
                    return;
                }
                continue;
            } else if let Some(row) = self.subcommand(text) {
                self.subcommands.push(row);
            } else if self.starts_rest() {
                self.rest = words;
                return;
            } else if !text.is_empty() || self.awaits_pattern() {
                self.operands.push(Argument { text, word, after_dashes });
            }
            words = later;
        }
    }

    fn subcommand(&self, text: &str) -> Option<&'static Program> {
        // `cargo +nightly build` names a toolchain first.
        if self.operands.iter().any(|operand| !operand.text.starts_with('+')) {
            return None;
        }
        // `git -c alias.p=push p` makes up a name on the spot.
        let mut aliases =
            self.options.iter().filter_map(|option| option.value?.text.strip_prefix("alias."));
        let text =
            aliases.find_map(|alias| alias.strip_prefix(text)?.strip_prefix('=')).unwrap_or(text);
        self.row().subcommands.iter().find(|row| row.names.contains(&text))
    }

    /// An empty word can be a pattern, but after `sed -i` it is the suffix of a backup.
    fn awaits_pattern(&self) -> bool {
        matches!(self.row().operands, Operands::AfterFirst(_)) && !self.has_option("in-place")
    }

    /// Whether the next operand, and all after it, belong to what the program runs.
    fn starts_rest(&self) -> bool {
        match self.row().operands {
            Operands::Wrapper(own) => self.operands.len() >= own,
            Operands::Launcher | Operands::Xargs => true,
            Operands::Eval(_) => self.program.syntax != Syntax::Windows,
            Operands::Shell(_) => !self.operands.is_empty(),
            Operands::Interpreter => !self.operands.is_empty() && !self.has(Meaning::Code),
            _ => false,
        }
    }

    fn is_option(&self, word: &Word) -> bool {
        let text = &*word.text;
        match self.row().operands {
            Operands::Filler | Operands::Find => return false,
            Operands::Eval(_) if self.program.syntax != Syntax::Windows => return false,
            Operands::Shell(_) | Operands::Interpreter if self.starts_rest() => return false,
            // The first word of `tar czf` needs no dash.
            Operands::Tar if self.options.is_empty() && self.operands.is_empty() => return true,
            _ => {}
        }
        let is_switch = self.program.syntax == Syntax::Windows
            && text.starts_with('/')
            && (text.trim_start_matches('/').len() == 1 || self.flag(text).is_some());
        is_switch || text.starts_with('-') && text.len() > 1
    }

    /// Reads one word of options, and returns the words after it and its value.
    fn option(&mut self, word: &'a Word, mut later: &'a [Word]) -> &'a [Word] {
        let text = &*word.text;
        let syntax = self.program.syntax;
        if text.starts_with("--") || syntax != Syntax::Clustered {
            let separator = if syntax == Syntax::Windows { ':' } else { '=' };
            let (spelling, attached) = match text.split_once(separator) {
                Some((spelling, value)) => (spelling, Some(Argument::within(word, value))),
                None => (text, None),
            };
            self.add(word, spelling, attached, &mut later);
            return later;
        }
        let letters = text.strip_prefix('-').unwrap_or(text);
        for (at, letter) in letters.char_indices() {
            let (spelling, tail) = letters[at..].split_at(letter.len_utf8());
            let flag = self.flag(spelling);
            let is_valued = self.takes_value(spelling, flag);
            // In `tar cfz out.tgz`, the value is the next word even so.
            if is_valued && !tail.is_empty() && text.starts_with('-') {
                self.add(word, spelling, Some(Argument::within(word, tail)), &mut later);
                break;
            }
            self.add(word, spelling, None, &mut later);
            // The suffix of `sed -i.bak` is no option.
            if tail.starts_with(['.', '=']) {
                break;
            }
        }
        later
    }

    fn add(
        &mut self,
        word: &'a Word,
        spelling: &'a str,
        attached: Option<Argument<'a>>,
        later: &mut &'a [Word],
    ) {
        let flag = self.flag(spelling);
        let takes_value = self.takes_value(spelling, flag);
        let mut value = attached;
        if takes_value && value.is_none() {
            value = later.split_off_first().map(Argument::whole);
        }
        if flag.is_some_and(|flag| flag.meaning == Meaning::Operand) {
            return self.operands.extend(value);
        }
        // Of an unknown option, `--key=value` must read as `--key value` does.
        if flag.is_none() && !takes_value && self.row().operands == Operands::Words {
            self.operands.extend(value.take());
        }
        let usual = flag.and_then(|flag| flag.spellings.first().copied()).unwrap_or(spelling);
        let name = usual.trim_start_matches('-');
        let is_global =
            self.program.name_words > 0 && self.subcommands.is_empty() && self.operands.is_empty();
        if self.options.len() < MAX_OPTIONS {
            self.options.push(Given { name, value, word, flag, is_global });
        }
    }

    fn takes_value(&self, spelling: &str, flag: Option<&Flag>) -> bool {
        match flag {
            Some(flag) => flag.takes_value,
            None => self.rows().any(|row| self.lists(row.valued, spelling)),
        }
    }

    fn flag(&self, spelling: &str) -> Option<&'static Flag> {
        for row in self.rows() {
            if let Some(flag) = self.flag_among(row.options, spelling) {
                return Some(flag);
            }
            if self.lists(row.valued, spelling) {
                return None;
            }
        }
        self.flag_among(COMMON_OPTIONS, spelling)
    }

    fn flag_among(&self, flags: &'static [Flag], spelling: &str) -> Option<&'static Flag> {
        flags.iter().find(|flag| self.lists(flag.spellings, spelling))
    }

    fn lists(&self, spellings: &[&str], spelling: &str) -> bool {
        let given = spelling.trim_start_matches('-');
        let mut names = spellings.iter().map(|listed| listed.trim_start_matches('-'));
        if given.starts_with('/') {
            names.any(|name| name.eq_ignore_ascii_case(given))
        } else if self.program.syntax == Syntax::Windows {
            names.any(|name| {
                name.get(..given.len()).is_some_and(|start| start.eq_ignore_ascii_case(given))
            })
        } else {
            // The last letter rules out most spellings.
            let last = spelling.bytes().last();
            let mut likely = spellings.iter().filter(|listed| listed.bytes().last() == last);
            likely.any(|listed| listed.trim_start_matches('-') == given)
        }
    }
}
