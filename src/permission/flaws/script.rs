//! Hooks whose script does not start.
//!
//! A hook's *script* is a file that its command runs: the program itself, if that is a path, or
//! what an interpreter is given. That of `cd "$CLAUDE_PROJECT_DIR" && python3 ci/vet.py` is
//! `ci/vet.py` in the project. Without the `cd` it is *relative*: a hook starts in the shell's
//! current folder, so the script is lost as soon as the agent changes that.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::Flaw;
use super::FlawKind::{MissingScript, RelativeScript, ScriptCannotStart};
use crate::effect::{Meaning, Operands, layers};
use crate::fs::name_of;
use crate::settings::ScriptFault;
use crate::settings::hooks::Program;
use crate::shell::line::{Command, Line, Word};
use crate::tool::Dialect;

/// It stands for the project's folder in a command.
const PROJECT: &str = "/\u{e000}";
/// A package manager fills these folders, so a fresh checkout lacks them.
const INSTALLED: [&str; 3] = ["node_modules", ".venv", "venv"];

/// Where scripts can be looked up.
pub(crate) struct ScriptFolders<'a> {
    pub project: Option<String>,
    /// With a home, the hook is one of that very machine, and so any absolute path can be looked up.
    pub home: Option<String>,
    pub fault_of: &'a dyn Fn(&str) -> Option<ScriptFault>,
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
    let nowhere = ScriptFolders::on_disk(None);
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
    let fault = folders.locate(&path).and_then(|file| (folders.fault_of)(&file));
    fault.and_then(|fault| file_flaw(fault, &name, is_executed)).or_else(|| {
        let problem = format!("fails after a cd: {name} is looked for in the shell's folder");
        is_relative.then(|| RelativeScript.flaw(problem))
    })
}

impl ScriptFolders<'_> {
    /// For settings that lie on this computer, but may be meant for others.
    pub(crate) fn on_disk(project: Option<&Path>) -> ScriptFolders<'static> {
        ScriptFolders {
            project: project.map(name_of),
            home: None,
            fault_of: &|file| ScriptFault::of(Path::new(file)),
        }
    }

    fn locate(&self, path: &str) -> Option<String> {
        match path.split_once('/')? {
            _ if path.split('/').any(|name| INSTALLED.contains(&name)) => None,
            _ if let Some(inside) = path.strip_prefix(PROJECT) => {
                Some(joined(self.project.as_ref()?, inside))
            }
            ("~" | "$HOME", inside) => Some(joined(self.home.as_ref()?, inside)),
            ("", _) if self.home.is_some() => Some(path.into()),
            _ => None,
        }
    }
}

/// A project's folder is empty if it is the current one.
fn joined(folder: &str, inside: &str) -> String {
    name_of(&Path::new(folder).join(inside.trim_start_matches('/')))
}

fn file_flaw(fault: ScriptFault, name: &str, is_executed: bool) -> Option<Flaw> {
    let (kind, why) = match fault {
        ScriptFault::Missing => (MissingScript, "does not exist"),
        _ if !is_executed => return None,
        ScriptFault::NotExecutable => (ScriptCannotStart, "is not executable"),
        ScriptFault::CarriageReturn => {
            (ScriptCannotStart, "has a carriage return at the end of its #! line")
        }
    };
    Some(kind.flaw(format!("never runs: {name} {why}")))
}
