//! The texts that a program runs: a shell's line, an interpreter's code, a script or a task.
//!
//! In `echo 'rm a' > s; sh s`, the *inner* text of `sh` is `rm a`, and it is reached by a script.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::invocation::Invocation;
use super::program::{Meaning, Operands, Risk};
use super::site::CommandSite;
use super::step::Via;
use super::written::Written;
use crate::tool::Dialect;

/// Further tasks of one command are not opened.
const MAX_TASKS: usize = 8;

pub(super) struct Inner {
    pub via: Via,
    pub language: Language,
    pub text: String,
}

#[derive(Clone, Copy)]
pub(super) enum Language {
    Shell(Dialect),
    Other,
}

impl Inner {
    pub(super) fn bash(via: Via, text: &str) -> Inner {
        Inner { via, language: Language::Shell(Dialect::Bash), text: text.to_owned() }
    }

    fn code(text: &str) -> Inner {
        Inner { via: Via::InlineCode, language: Language::Other, text: text.to_owned() }
    }
}

pub(super) fn inner_texts(site: &CommandSite, program: &Invocation, known: &Written) -> Vec<Inner> {
    let runner = Runner { site, program, known };
    match program.row().operands {
        Operands::Shell(dialect) => Vec::from_iter(runner.shell(dialect)),
        Operands::Eval(dialect) => Vec::from_iter(runner.eval(dialect)),
        Operands::Interpreter => runner.interpreter(),
        Operands::Snippet => vec![Inner::code(&runner.arguments())],
        // The pattern of a filter that can run anything, such as awk, is a program.
        Operands::AfterFirst(_) if program.program.risk == Some(Risk::RunsAnything) => {
            Vec::from_iter(runner.first().map(Inner::code))
        }
        // Bun is an interpreter too.
        Operands::Tasks(files) => {
            runner.interpreter().into_iter().chain(runner.tasks(files)).collect()
        }
        _ => {
            let given =
                program.values(Meaning::Code).map(|code| Inner::bash(Via::Shell, code.text));
            given.chain(runner.itself()).collect()
        }
    }
}

#[derive(Clone, Copy)]
struct Runner<'a> {
    site: &'a CommandSite<'a>,
    program: &'a Invocation<'a>,
    known: &'a Written,
}

impl Runner<'_> {
    /// The first operand, unless that stands for the input.
    fn first(&self) -> Option<&str> {
        self.program.operands.first().map(|operand| operand.text).filter(|&text| text != "-")
    }

    /// The operands and all that follows them, as one text.
    fn arguments(&self) -> String {
        let operands = self.program.operands.iter().map(|operand| operand.text);
        Vec::from_iter(operands.chain(self.program.rest.iter().map(|word| &*word.text))).join(" ")
    }

    fn shell(&self, dialect: Dialect) -> Option<Inner> {
        let (Runner { site, program, known }, language) = (*self, Language::Shell(dialect));
        let encoded = program.values(Meaning::EncodedCode).find_map(|code| decoded(code.text));
        let word = program.operands.first().map(|operand| operand.word);
        let text = match (encoded.or_else(|| known.substituted(site, word)), self.first()) {
            (Some(text), _) => text,
            _ if program.has(Meaning::CodeFollows) => self.arguments(),
            (_, Some(line)) if program.has(Meaning::Code) => line.to_owned(),
            (_, Some(first)) if dialect == Dialect::PowerShell && !first.ends_with(".ps1") => {
                self.arguments()
            }
            // After `-s`, the operands are the arguments of the input.
            (_, Some(path)) if !program.has_option("s") => {
                return self.script(path, Some(language));
            }
            _ => {
                let via = if site.reads_file() { Via::Script } else { Via::Shell };
                return Some(Inner { via, language, text: known.input(site)? });
            }
        };
        Some(Inner { via: Via::Shell, language, text })
    }

    fn eval(&self, dialect: Dialect) -> Option<Inner> {
        let (Runner { site, program, known }, arguments) = (*self, self.arguments());
        let text = match program.name {
            _ if arguments.is_empty() => known.input(site)?,
            // `Start-Process git -ArgumentList push,origin` parts its arguments with commas.
            "start-process" => arguments.replace(',', " "),
            _ => known.substituted(site, program.rest.first()).unwrap_or(arguments),
        };
        Some(Inner { via: Via::Eval, language: Language::Shell(dialect), text })
    }

    fn interpreter(&self) -> Vec<Inner> {
        if self.program.has(Meaning::Code) {
            let codes = self.program.values(Meaning::Code);
            return codes.map(|code| Inner::code(&self.with_argument(code.text))).collect();
        }
        Vec::from_iter(match self.first() {
            Some(path) => self.script(path, Some(Language::Other)),
            None => self.known.input(self.site).as_deref().map(Inner::code),
        })
    }

    /// Returns inline code with its first argument put in place of that argument's name.
    fn with_argument(&self, code: &str) -> String {
        let Some(first) = self.first().filter(|text| text.len() <= 256) else { return code.into() };
        let quoted = format!("'{first}'");
        code.replacen("sys.argv[1]", &quoted, 4).replacen("process.argv[1]", &quoted, 4)
    }

    fn tasks(&self, files: &[&str]) -> Vec<Inner> {
        let named = self.program.options.iter().filter(|option| option.name.ends_with("file"));
        let files =
            named.filter_map(|option| Some(option.value?.text)).chain(files.iter().copied());
        let texts = files.filter_map(|file| self.known.saved(file, self.site.place));
        let tasks = self.program.operands.iter().take(MAX_TASKS);
        let lines =
            texts.flat_map(|text| tasks.clone().filter_map(|task| task_lines(text, task.text)));
        lines.map(|lines| Inner::bash(Via::Script, &lines)).collect()
    }

    /// The program may itself be a script, or a method of .NET.
    fn itself(&self) -> Option<Inner> {
        let (first, last) = (&self.program.words[0].text, self.program.words.last()?);
        if last.text.starts_with('[') && last.text.contains("]::") {
            // The splitter parts `[IO.File]::Delete('a')` at its parentheses.
            let rest = self.site.line.source.get(last.span.start..)?;
            return rest.split_inclusive([')', '[']).nth(1).map(Inner::code);
        }
        let may_be_script = !self.program.is_known() || first.contains(['/', '\\']);
        may_be_script.then(|| self.script(first, None))?
    }

    /// Opens a file if its text is known. Without a language, its name and first line tell.
    fn script(&self, path: &str, language: Option<Language>) -> Option<Inner> {
        let text = self.known.saved(path, self.site.place)?.to_owned();
        let language = language.unwrap_or_else(|| language_of(path, &text));
        Some(Inner { via: Via::Script, language, text })
    }
}

fn language_of(path: &str, script: &str) -> Language {
    let shebang = script.lines().next().filter(|line| line.starts_with("#!"));
    match (shebang, path.rsplit('.').next()) {
        (Some(line), _) if line.contains("sh") => Language::Shell(Dialect::Bash),
        (Some(_), _) | (_, Some("py" | "js" | "mjs" | "cjs" | "ts" | "rb" | "pl" | "php")) => {
            Language::Other
        }
        (_, Some("ps1" | "bat" | "cmd")) => Language::Shell(Dialect::PowerShell),
        _ => Language::Shell(Dialect::Bash),
    }
}

/// Decodes the value of PowerShell's `-EncodedCommand`.
fn decoded(encoded: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
    String::from_utf16(&units).ok()
}

/// Returns the command lines of a task in a `package.json`, a Makefile or a justfile.
fn task_lines(file: &str, task: &str) -> Option<String> {
    if let Some((_, after)) = file.split_once(&format!("\"{task}\":")) {
        return serde_json::Deserializer::from_str(after).into_iter().next()?.ok();
    }
    let heading = format!("{task}:");
    let recipe = file.lines().skip_while(|line| !line.starts_with(&heading)).skip(1);
    let recipe = recipe.take_while(|line| line.starts_with(['\t', ' ']));
    let lines: Vec<_> = recipe.map(|line| line.trim_start_matches(['\t', ' ', '@', '-'])).collect();
    if lines.is_empty() { None } else { Some(lines.join("\n")) }
}
