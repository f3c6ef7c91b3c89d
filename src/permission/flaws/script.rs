//! Hooks whose script does not start.
//!
//! A hook's *script* is a file that its command runs: the program itself, if that is a path, or
//! what an interpreter is given. That of `cd "$CLAUDE_PROJECT_DIR" && python3 ci/vet.py` is
//! `ci/vet.py` in the project. Without the `cd` it is *relative*: a hook starts in the shell's
//! current folder, so the script is lost as soon as the agent changes that.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::Flaw;
use super::FlawKind::{MissingScript, RelativeScript, ScriptCannotStart};
use crate::effect::{Meaning, Operands, layers};
use crate::settings::hooks::Program;
use crate::shell::line::{Command, Line, Word};
use crate::tool::Dialect;

/// It stands for the project's folder in a command.
const PROJECT: &str = "/\u{e000}";
/// A package manager fills these folders, so a fresh checkout lacks them.
const INSTALLED: [&str; 3] = ["node_modules", ".venv", "venv"];

/// Where scripts can be looked up. A copy of a machine may leave them out, so it has neither.
#[derive(Default)]
pub(crate) struct ScriptFolders<'a> {
    pub project: Option<&'a Path>,
    /// With a home, the hook is one of this computer, and so any absolute path can be looked up.
    pub home: Option<PathBuf>,
}

struct Script<'w> {
    word: &'w Word,
    /// The system executes the file itself, and no interpreter is named.
    is_executed: bool,
}

pub(crate) fn script_flaw(program: &Program, folders: &ScriptFolders) -> Option<Flaw> {
    if program.is_powershell {
        return None;
    }
    let words = [&program.command].into_iter().chain(program.args.iter().flatten());
    let source = match &program.args {
        None => program.command.clone(),
        Some(_) if program.command.starts_with("$CLAUDE_PROJECT_DIR/") => {
            let problem = "never runs: with `args`, only ${CLAUDE_PROJECT_DIR} is filled in";
            let braced = program.command.replace("$CLAUDE_PROJECT_DIR", "${CLAUDE_PROJECT_DIR}");
            return Some(MissingScript.flaw(problem).write(braced));
        }
        Some(_) => shlex::try_join(words.map(String::as_str)).ok()?,
    };
    let line = Line::parse(Dialect::Bash, &with_project(&source));
    // A command that first looks for its script is meant to do without it.
    let mut programs = line.commands.iter().filter_map(|command| command.words.first());
    let looks_first = programs.any(|word| matches!(&*word.text, "[" | "[[" | "test"));
    let nowhere = ScriptFolders::default();
    let folders = if looks_first { &nowhere } else { folders };
    line.commands.iter().find_map(|command| {
        scripts(&command.words).iter().find_map(|script| flaw_of(script, command, &line, folders))
    })
}

fn with_project(source: &str) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$CLAUDE_PROJECT_DIR\b|\$\{CLAUDE_PROJECT_DIR(:?[-?][^{}]*)?\}")
            .expect("the pattern is valid")
    });
    VARIABLE.replace_all(source, PROJECT).into_owned()
}

/// Returns the words of a command that name a file which it runs.
pub(crate) fn script_words(words: &[Word]) -> impl Iterator<Item = &Word> {
    scripts(words).into_iter().map(|script| script.word)
}

fn scripts(words: &[Word]) -> Vec<Script<'_>> {
    let layers = Vec::from_iter(layers(words));
    let has_own_folder = layers.iter().any(|layer| layer.has(Meaning::Folder));
    let Some((program, outer)) = layers.split_last().filter(|_| !has_own_folder) else {
        return Vec::new();
    };
    // What a launcher is given is a package or a module, unless it is named as a script is.
    let is_launched = outer.iter().any(|layer| {
        layer.row().operands == Operands::Launcher || layer.has(Meaning::CommandFollows)
    });
    let word = &program.words[0];
    let is_path = if is_launched { is_script_name(&word.text) } else { word.text.contains('/') };
    let given = program.operands.first().filter(|given| match program.row().operands {
        _ if program.has(Meaning::Code) => false,
        Operands::Shell(_) => given.text.contains('/') || is_script_name(given.text),
        Operands::Interpreter | Operands::Tasks(_) => is_script_name(given.text),
        _ => false,
    });
    let own = is_path.then_some(Script { word, is_executed: !is_launched });
    own.into_iter()
        .chain(given.map(|given| Script { word: given.word, is_executed: false }))
        .collect()
}

fn is_script_name(text: &str) -> bool {
    const ENDINGS: [&str; 10] = ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php"];
    !text.contains(':') && text.rsplit_once('.').is_some_and(|(_, end)| ENDINGS.contains(&end))
}

fn flaw_of(
    script: &Script,
    command: &Command,
    line: &Line,
    folders: &ScriptFolders,
) -> Option<Flaw> {
    let Script { word, is_executed } = *script;
    if word.unknown || word.glob || line.slice(word.span.clone()).contains(['\\', '%']) {
        return None;
    }
    let is_anchored = word.text.starts_with(['/', '~', '$']) && !word.text.starts_with("$PWD")
        || word.text.get(1..3) == Some(":/");
    let path = match command.after_cd {
        _ if is_anchored => word.text.clone(),
        Some(cd) => format!("{}/{}", line.commands[cd].words.get(1)?.text, word.text),
        None => format!("{PROJECT}/{}", word.text.trim_start_matches("$PWD/")),
    };
    let name = word.text.replace(&format!("{PROJECT}/"), "");
    let is_relative = !is_anchored && command.after_cd.is_none();
    let on_disk = folders.locate(&path).and_then(|file| file_flaw(&file, &name, is_executed));
    on_disk.or_else(|| {
        let problem = format!("fails after a cd: {name} is looked for in the shell's folder");
        is_relative.then(|| RelativeScript.flaw(problem))
    })
}

impl ScriptFolders<'_> {
    fn locate(&self, path: &str) -> Option<PathBuf> {
        match path.split_once('/')? {
            _ if path.split('/').any(|name| INSTALLED.contains(&name)) => None,
            _ if let Some(inside) = path.strip_prefix(PROJECT) => {
                Some(self.project?.join(inside.trim_start_matches('/')))
            }
            ("~" | "$HOME", inside) => Some(self.home.as_ref()?.join(inside)),
            ("", _) if cfg!(unix) && self.home.is_some() => Some(path.into()),
            _ => None,
        }
    }
}

fn file_flaw(file: &Path, name: &str, is_executed: bool) -> Option<Flaw> {
    let why = match file.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Some(MissingScript.flaw(format!("never runs: {name} does not exist")));
        }
        _ if !is_executed || !cfg!(unix) => return None,
        Ok(about) if !about.is_file() || !is_executable(&about) => "is not executable",
        Ok(_) if has_carriage_return(file) => "has a carriage return at the end of its #! line",
        _ => return None,
    };
    Some(ScriptCannotStart.flaw(format!("never runs: {name} {why}")))
}

#[cfg(unix)]
fn is_executable(about: &std::fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(about) & 0o111 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &std::fs::Metadata) -> bool {
    true
}

/// The system takes that character for a part of the interpreter's name.
fn has_carriage_return(file: &Path) -> bool {
    let mut start = Vec::new();
    let is_read = File::open(file).and_then(|file| file.take(256).read_to_end(&mut start)).is_ok();
    let first_line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    is_read && first_line.starts_with(b"#!") && first_line.ends_with(b"\r")
}
