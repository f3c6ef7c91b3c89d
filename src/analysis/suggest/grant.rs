//! All that an allow rule lets the agent do, whichever calls it was made for.

use super::stems;
use crate::effect::{Action, Invocation, Operands, innermost, layers};
use crate::permission::grants_any_code;
use crate::permission::rule::{Access, CommandPattern, List, Rule, Scope, split};
use crate::shell::line::{Line, Word};
use crate::tool::{Dialect, Tool, ToolKind};

/// No build or test runs a file that ends so. `CMakeLists.txt` shows why `txt` is not among them.
const TEXT_ENDINGS: &[&str] = &[".md", ".rst", ".adoc", ".css", ".csv", ".log", ".out"];
/// These tell every later session what to do.
const INSTRUCTIONS: &[&str] = &["claude.md", "claude.local.md", "agents.md", "skill.md"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grant {
    /// No proposed rule has this one.
    AnyCode,
    /// It leaves the arguments of a stem open. The table of programs has the words for that.
    Open {
        runs_project_code: bool,
        words: &'static str,
    },
    ProjectCode,
    UnknownProgram,
    OneCommand,
    EditCode,
    EditText,
    Read,
    Host,
    Skill,
    Tool,
}

impl Grant {
    pub(super) fn of_text(rule: &str) -> Grant {
        Grant::of(&Rule::parse(rule, List::Allow, None))
    }

    pub(super) fn of(rule: &Rule) -> Grant {
        let (tool, specifier) = split(&rule.text);
        let path = specifier.unwrap_or_default();
        match &rule.scope {
            _ if grants_any_code(rule) => Grant::AnyCode,
            Scope::Command(dialect, pattern) => of_command(*dialect, pattern),
            Scope::Path(Access::Read, _) => Grant::Read,
            Scope::Path(..) if is_text(path) => Grant::EditText,
            Scope::Path(..) => Grant::EditCode,
            Scope::WholeTool if Tool::named(tool).kind == ToolKind::Edit => Grant::EditCode,
            Scope::Domain(_) => Grant::Host,
            Scope::Skill(_) => Grant::Skill,
            _ => Grant::Tool,
        }
    }

    /// Whether it may run what the project's files say.
    pub(crate) fn runs_files(self) -> bool {
        use Grant::{AnyCode, Open, ProjectCode, UnknownProgram};
        matches!(
            self,
            AnyCode | Open { runs_project_code: true, .. } | ProjectCode | UnknownProgram
        )
    }

    pub(crate) fn words(self) -> &'static str {
        match self {
            Grant::AnyCode => "any code",
            Grant::Open { words, .. } => words,
            Grant::ProjectCode => "the project's code",
            Grant::UnknownProgram => "unknown: check this program",
            Grant::OneCommand => "this command only",
            Grant::EditCode | Grant::EditText => "any change to such files",
            Grant::Read => "reading such files",
            Grant::Host => "any URL on this host",
            Grant::Skill => "all that the skill declares",
            Grant::Tool => "this tool, with any input",
        }
    }
}

fn is_text(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    TEXT_ENDINGS.iter().any(|end| name.ends_with(end)) && !INSTRUCTIONS.contains(&name.as_str())
}

fn of_command(dialect: Dialect, pattern: &CommandPattern) -> Grant {
    let line = Line::parse(dialect, &pattern.sample(""));
    let is_exact = matches!(pattern, CommandPattern::Exact(_));
    let grants = line.commands.iter().filter_map(|command| {
        let program = innermost(&command.words)?;
        Some(match stems::find(&command.words).map(|stem| stem.row) {
            Some(stem) if !is_exact => {
                Grant::Open { runs_project_code: stem.runs_project_code, words: stem.grants }
            }
            Some(stem) if stem.runs_project_code => Grant::ProjectCode,
            Some(_) => Grant::OneCommand,
            None if is_in_project(&program) => Grant::ProjectCode,
            // The task of `mise run lint` looks like a program.
            None if !program.is_known() && is_launched(&command.words) => Grant::ProjectCode,
            // `tee` writes whatever is piped into it.
            None if program.row().operands == Operands::Each(Action::Write) => {
                let is_log = is_exact && program.operands.iter().all(|file| is_text(file.text));
                if is_log { Grant::EditText } else { Grant::EditCode }
            }
            None if !program.is_known() => Grant::UnknownProgram,
            None if program.may_run_project_code() => Grant::ProjectCode,
            None => Grant::OneCommand,
        })
    });
    grants.max_by_key(|grant| grant.runs_files()).unwrap_or(Grant::OneCommand)
}

fn is_launched(words: &[Word]) -> bool {
    layers(words).any(|layer| layer.row().operands == Operands::Launcher)
}

fn is_in_project(program: &Invocation) -> bool {
    let path = &program.words[0].text;
    path.contains(['/', '\\']) && !path.starts_with(['/', '~'])
}

/// Returns the files that say what a rule's command is: its script, or the files of its tasks.
pub(super) fn command_files(rule: &Rule) -> Vec<String> {
    let Scope::Command(dialect, pattern) = &rule.scope else { return Vec::new() };
    let line = Line::parse(*dialect, &pattern.sample(""));
    let program = line.commands.first().and_then(|command| innermost(&command.words));
    let Some(program) = program.filter(|_| Grant::of(rule).runs_files()) else { return Vec::new() };
    let mut files = Vec::from_iter(is_in_project(&program).then_some(&*program.words[0].text));
    // `bun run build.ts` and `make -f ci.mk` name their files.
    let values = program.options.iter().filter_map(|option| option.value);
    let named = program.operands.iter().copied().chain(values).map(|argument| argument.text);
    match program.rows().map(|row| row.operands).find(|kind| *kind != Operands::Words) {
        Some(Operands::Tasks(names)) => {
            files.extend(names.iter().copied().chain(named.filter(|name| name.contains('.'))));
        }
        Some(Operands::Shell(_) | Operands::Interpreter) => files.extend(named.take(1)),
        _ => {}
    }
    files.into_iter().map(|file| file.trim_start_matches("./").to_owned()).collect()
}
