//! Secrets that a command stores or reads: `gh secret set NAME --body …`, `echo … | sudo -S`.
//!
//! The text may be a message that quotes a command, so it is split leniently and not parsed.

use std::ops::Range;

use super::dotenv;
use super::likeness::{generated_words, has_extension, is_lower_case, is_placeholder};
use super::names::{SecretKind, kind_of};
use super::value::{self, after_blanks, after_line_break};
use crate::words::is_among;

/// Every command that is looked for holds one of these, or the keyword of a name.
#[rustfmt::skip]
pub(crate) const KEYWORDS: &[&str] = &[
    "vault", "login", "sudo", "kinit", "cryptsetup", "SecureString", "-sensitive", "-masked",
    "config", "variable", "env add", "env:", "env set", "put-parameter", ".env",
];

/// Commands in quotes are looked into to this depth.
const MAX_DEPTH: usize = 3;

#[rustfmt::skip]
const STORES: &[&str] = &[
    "secret", "secrets", "secretsmanager", "vault", "keyvault", "AzKeyVaultSecret", "keyring",
    "keychain", "credential", "credentials", "password", "pass", "gopass",
];
#[rustfmt::skip]
const VERBS: &[&str] = &[
    "set", "put", "create", "add", "update", "insert", "store", "write", "patch", "new", "rotate",
    "import", "encrypt", "encrypt_string", "init",
];
/// These keep secrets among ordinary settings, so only a generated value is masked.
const SETTINGS: &[&str] =
    &["config", "configure", "env", "variable", "variables", "parameter", "auth", "creds"];
/// These say that what a command sets is a secret.
const MARKS: &[&str] = &["--secret", "--sensitive", "--masked", "--secure", "SecureString"];
#[rustfmt::skip]
const VALUE_OPTIONS: &[&str] = &[
    "--value", "-value", "--string-value", "--plaintext", "--from-literal", "/d",
];
/// These give the value only in the command of a store.
const STORE_OPTIONS: &[&str] =
    &["--body", "--data", "--payload", "--text", "--content", "-b", "-w", "-v"];
/// A command with one of these words reads a secret from its input.
#[rustfmt::skip]
const READERS: &[&str] = &[
    "login", "passwd", "chpasswd", "smbpasswd", "htpasswd", "kinit", "cryptsetup",
    "--passphrase-fd", "--password-fd",
];
const PRINTERS: &[&str] = &["echo", "printf", "Write-Output", "yes"];
/// These put the strings among their words into a file.
const WRITERS: &[&str] = &["sed", "Set-Content", "Add-Content"];
/// A here-document that goes to one of these holds commands, and any other holds data.
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ssh", "su"];

/// `keywords` has the start of each keyword, in order.
pub(crate) fn find(text: &str, keywords: &[usize], secrets: &mut Vec<Range<usize>>) {
    LenientSplitter { text, keywords, secrets }.split(0, 0);
}

struct LenientSplitter<'a> {
    text: &'a str,
    keywords: &'a [usize],
    secrets: &'a mut Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
struct LooseWord<'a> {
    start: usize,
    text: &'a str,
}

impl<'a> LenientSplitter<'a> {
    /// Judges each command from `at` to the end of the text.
    fn split(&mut self, mut at: usize, depth: usize) {
        let text = self.text;
        let mut words = Vec::new();
        // These are what earlier commands of the pipeline print, and the end of its here-document.
        let (mut printed, mut delimiter, mut reads_secret) = (Vec::new(), None, false);
        let (mut runs_input, mut data_ends) = (false, 0);
        loop {
            // Only a command with a keyword can make a secret of anything.
            let is_past_keywords = self.keywords.last().is_none_or(|&last| last < at);
            if is_past_keywords && words.is_empty() && !reads_secret {
                return;
            }
            at = text.len() - after_blanks(&text[at..]).len();
            let rest = &text[at..];
            let next_line = after_line_break(rest);
            if next_line.is_none() && !rest.is_empty() && !rest.starts_with(is_operator) {
                let end = self.word_end(at, depth);
                words.push(LooseWord { start: at, text: &text[at..end] });
                at = end;
                continue;
            }
            delimiter = delimiter.or(here_document(&words));
            runs_input |= delimiter.is_some() && has_word(&words, SHELLS);
            let has_keyword = words.first().is_some_and(|first| self.has_keyword(first.start..at));
            let is_setting = has_keyword && changes_setting(&words);
            if has_keyword && self.mask_stored(&words) {
                reads_secret = true;
                printed.drain(..).chain(here_string(&words)).for_each(|word| self.mask(word.start));
            } else if is_setting {
                printed.drain(..).for_each(|word| self.mask_generated(word));
            }
            if has_keyword {
                self.mask_written_lines(&words);
            }
            if is_setting {
                words.iter().for_each(|&word| self.mask_generated(word));
            }
            if rest.starts_with('|') && !rest.starts_with("||") {
                printed.extend(printed_by(&words));
            } else if !words.is_empty() {
                printed.clear();
            }
            words.clear();
            at = match next_line {
                Some(line) => {
                    let start = text.len() - line.len();
                    let is_data = !std::mem::take(&mut runs_input) && start > data_ends;
                    match (delimiter.take(), std::mem::take(&mut reads_secret)) {
                        (Some(delimiter), true) => self.mask_document(start, delimiter),
                        (Some(delimiter), false) if is_data => {
                            data_ends = document_end(text, start, delimiter);
                            self.secrets.extend(dotenv::values(text, start..data_ends));
                            start
                        }
                        _ => start,
                    }
                }
                None if rest.is_empty() => return,
                None => at + if rest.starts_with("||") { 2 } else { 1 },
            };
        }
    }

    fn has_keyword(&self, range: Range<usize>) -> bool {
        let next = self.keywords.partition_point(|&start| start < range.start);
        self.keywords.get(next).is_some_and(|start| range.contains(start))
    }

    /// Returns the end of the word at `start`, and looks for commands in its quotes.
    fn word_end(&mut self, start: usize, depth: usize) -> usize {
        let (text, mut at) = (self.text, start);
        loop {
            at += text.as_bytes()[at..].iter().take_while(|&&byte| is_plain(byte)).count();
            let Some(c) = text[at..].chars().next() else { break };
            if matches!(c, '\\' | '"' | '\'')
                && (at == start || text[..at].ends_with(['=', ':', '$']))
                && let Some((content, end)) = value::string(text, at)
            {
                if depth < MAX_DEPTH
                    && self.has_keyword(content.clone())
                    && text[content.clone()].contains(' ')
                {
                    let mut inner = LenientSplitter {
                        text: &text[..content.end],
                        keywords: self.keywords,
                        secrets: self.secrets,
                    };
                    inner.split(content.start, depth + 1);
                }
                at = end;
            } else if c == ' '
                || c == '\t'
                || is_operator(c)
                || after_line_break(&text[at..]).is_some()
            {
                break;
            } else {
                at += c.len_utf8();
            }
        }
        at
    }

    /// Masks the secrets among a command's words. Returns whether its input is a secret too.
    fn mask_stored(&mut self, words: &[LooseWord]) -> bool {
        let Some(verb) = words.iter().position(|word| word.has_part(VERBS)) else {
            return reads_secret(words);
        };
        let near = verb.saturating_sub(3)..words.len().min(verb + 2);
        let store = near.into_iter().find(|&at| words[at].has_part(STORES));
        let is_marked = has_word(words, MARKS) || has_word(words, &["--type=SecureString"]);
        if store.is_none() && !is_marked && !words.iter().any(LooseWord::is_secret_name) {
            return reads_secret(words);
        }

        // `secrets set NAME VALUE` and `vault kv put PATH KEY=VALUE` have the store first.
        let takes_operands = is_marked
            || store.is_some_and(|store| {
                (store..store + 3).contains(&verb) && !words[store].has_part(&["password"])
            });
        let mut operands = 0;
        for at in store.unwrap_or(0).max(verb) + 1..words.len() {
            let (word, before) = (words[at], words[at - 1]);
            let pair = word.text.split_once('=');
            if before.text == "--from-literal" {
                self.mask_after_name(word);
            } else if gives_value(before.text, store.is_some()) || before.text == "encrypt_string" {
                let kind = if store.is_some() || is_marked {
                    SecretKind::Password
                } else {
                    SecretKind::Token
                };
                self.secrets.extend(value::argument(self.text, word.start, kind));
            } else if store.is_some() && word.text.len() > 2 && word.text.starts_with("-b") {
                self.mask(word.start + 2);
            } else if let Some((option, text)) =
                pair.filter(|(option, _)| gives_value(option, store.is_some()))
            {
                let value = LooseWord { start: word.start + option.len() + 1, text };
                match option {
                    "--from-literal" => self.mask_after_name(value),
                    _ => self.mask(value.start),
                }
            } else if takes_operands && !word.is_option() {
                let is_operand = !before.is_option() || is_among(before.text, MARKS);
                operands += usize::from(is_operand);
                let is_next_to_verb = is_marked || store.is_some_and(|store| store + 1 >= verb);
                if pair.is_some_and(|(_, value)| !value.trim_matches('=').is_empty()) {
                    self.mask_after_name(word);
                } else if is_operand && operands == 2 && is_next_to_verb {
                    self.mask_operand(word, before);
                }
            }
        }
        true
    }

    fn mask(&mut self, start: usize) {
        self.secrets.extend(value::argument(self.text, start, SecretKind::Password));
    }

    fn mask_generated(&mut self, word: LooseWord) {
        let parts = generated_words(word.text);
        self.secrets.extend(parts.map(|part| word.start + part.start..word.start + part.end));
    }

    /// Masks what follows `=` in a word that may be in quotes.
    fn mask_after_name(&mut self, word: LooseWord) {
        let Some(sign) = word.text.find('=') else { return };
        let start = word.start + sign + 1;
        match value::string(self.text, word.start) {
            Some((content, _)) if content.contains(&start) => {
                if !is_placeholder(&self.text[start..content.end]) {
                    self.secrets.push(start..content.end);
                }
            }
            _ => self.mask(start),
        }
    }

    /// Two plain words are a sentence, and a file only holds the secret.
    fn mask_operand(&mut self, word: LooseWord, name: LooseWord) {
        let is_sentence = is_lower_case(word.text) && is_lower_case(name.text);
        if !is_sentence && !has_extension(word.text) && !word.text.starts_with('@') {
            self.mask(word.start);
        }
    }

    /// Masks the here-document that starts at `start`, and returns where it ends.
    fn mask_document(&mut self, start: usize, delimiter: &str) -> usize {
        let end = document_end(self.text, start, delimiter);
        if !is_placeholder(&self.text[start..end]) {
            self.secrets.push(start..end);
        }
        end
    }

    /// Masks the values in what a command prints or writes, as in `echo 'PASSWORD=a b' >> .env`.
    fn mask_written_lines(&mut self, words: &[LooseWord]) {
        if !has_word(words, PRINTERS) && !has_word(words, WRITERS) {
            return;
        }
        let is_sed = has_word(words, &["sed"]);
        for (content, _) in words.iter().filter_map(|word| value::string(self.text, word.start)) {
            let lines = if is_sed { replacement(self.text, content) } else { content };
            self.secrets.extend(dotenv::values(self.text, lines));
        }
    }
}

fn has_word(words: &[LooseWord], wanted: &[&str]) -> bool {
    words.iter().any(|word| is_among(word.text, wanted))
}

/// Returns where `NEW` is in a script of the form `s/OLD/NEW/`. Any other script is left whole.
fn replacement(text: &str, script: Range<usize>) -> Range<usize> {
    let bytes = &text.as_bytes()[script.clone()];
    let [b's', delimiter @ (b'/' | b'|' | b'#'), ..] = *bytes else { return script };
    let mut marks = memchr::memchr_iter(delimiter, bytes).skip(1).map(|at| script.start + at);
    match (marks.next(), marks.last()) {
        (Some(middle), Some(last)) => middle + 1..last,
        _ => script,
    }
}

/// Returns where the lines from `start` end, before the one that holds the delimiter.
fn document_end(text: &str, start: usize, delimiter: &str) -> usize {
    let (mut end, mut rest) = (start, &text[start..]);
    loop {
        let (line, after) = rest.split_at(value::line_length(rest));
        let after_delimiter = line.trim_start().strip_prefix(delimiter);
        if after_delimiter.is_some_and(|rest| !rest.starts_with(['_', '='])) {
            return end;
        }
        end = text.len() - after.len();
        let Some(next) = after_line_break(after) else { return end };
        rest = next;
    }
}

impl LooseWord<'_> {
    /// A redirection counts too, because the word after it is no operand.
    fn is_option(&self) -> bool {
        self.text.starts_with('-') || self.text.contains(['<', '>'])
    }

    /// Whether it is, or is joined from, one of these words: `put-secret-value`, `secrets:set`.
    fn has_part(&self, list: &[&str]) -> bool {
        let mut parts = self.text.as_bytes().split(|byte| matches!(byte, b'-' | b':'));
        parts.any(|part| list.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(part)))
            && !self.is_option()
    }

    /// A lone word such as `auth` is more often a subcommand, a label or a branch.
    fn is_secret_name(&self) -> bool {
        let name = self.text.trim_matches(['"', '\'', '\\']);
        !self.is_option()
            && name.contains(|c: char| c.is_ascii_uppercase() || "_/".contains(c))
            && !name.contains([' ', '='])
            && kind_of(name).is_some_and(|kind| kind != SecretKind::Possible)
    }
}

/// Such a byte neither ends a word nor opens a string.
fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b','..=b'/' | b'_')
}

fn gives_value(option: &str, is_store: bool) -> bool {
    is_among(option, VALUE_OPTIONS) || (is_store && is_among(option, STORE_OPTIONS))
}

/// Examples are `--password-stdin` and `--with-token`.
fn asks_for_input(option: &str) -> bool {
    let name = option.strip_suffix("-stdin").or(option.strip_prefix("--with-"));
    name.is_some_and(|name| kind_of(name).is_some())
}

fn is_operator(c: char) -> bool {
    matches!(c, '|' | ';' | '&' | '(' | ')' | '`')
}

fn changes_setting(words: &[LooseWord]) -> bool {
    words.iter().any(|word| word.has_part(SETTINGS))
        && words.iter().any(|word| word.has_part(VERBS) || word.text == "config")
}

fn reads_secret(words: &[LooseWord]) -> bool {
    let is_search = has_word(words, &["grep", "rg"]);
    (has_word(words, &["sudo"]) && words.iter().any(|word| word.text == "-S"))
        || words.iter().any(|word| asks_for_input(word.text))
        || (!is_search && words.iter().any(|word| READERS.contains(&word.text)))
}

/// Returns the words that the command prints.
fn printed_by<'a>(words: &[LooseWord<'a>]) -> Vec<LooseWord<'a>> {
    let Some(printer) = words.iter().position(|word| is_among(word.text, PRINTERS)) else {
        // PowerShell prints a string that stands alone.
        return match words {
            [only] if value::opening(only.text, 0).is_some() => vec![*only],
            _ => Vec::new(),
        };
    };
    let has_format = words[printer].text == "printf";
    let printed =
        words[printer + 1..].iter().filter(|word| !(has_format && word.text.contains("%s")));
    printed.copied().collect()
}

fn here_string<'a>(words: &[LooseWord<'a>]) -> Option<LooseWord<'a>> {
    let at = words.iter().position(|word| word.text.starts_with("<<<"))?;
    match &words[at].text[3..] {
        "" => words.get(at + 1).copied(),
        text => Some(LooseWord { start: words[at].start + 3, text }),
    }
}

fn here_document<'a>(words: &[LooseWord<'a>]) -> Option<&'a str> {
    let at = words.iter().position(|word| word.text.starts_with("<<"))?;
    let delimiter = match words[at].text[2..].trim_start_matches('-') {
        "" => words.get(at + 1)?.text,
        joined => joined,
    };
    Some(delimiter.trim_matches(['"', '\'', '\\']))
        .filter(|word| word.starts_with(char::is_alphabetic))
}
