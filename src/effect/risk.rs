//! What harm a call could do, as a fold over its steps.

use super::invocation::Invocation;
use super::operands::OperandSource;
use super::program::{Meaning, Operands};
use super::step::{Action, Effect, Run};
use crate::shell::without_camel_case;

/// The gravest is last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Risk {
    /// It writes where an option or an archive says, which the client does not check.
    WritesAnywhere,
    Destroys,
    RunsAnything,
}

/// These mean loss, in an option, a subcommand or the name of a script or tool.
#[rustfmt::skip]
const DESTRUCTIVE_WORDS: &[&str] = &["rm", "rmi", "rb", "del", "delete", "destroy", "drop", "prune",
    "purge", "remove", "reset", "clean", "wipe", "erase", "truncate", "terminate", "kill",
    "uninstall", "unpublish", "force", "overwrite", "flush", "flushall", "flushdb", "nuke", "down",
    "downgrade", "rollback", "revert", "apply"];
const EXECUTING_WORDS: &[&str] =
    &["exec", "execute", "eval", "evaluate", "dlx", "shell", "bash", "sql"];
/// In a tool's name, these hint that it runs what it is given.
const RUNNING_WORDS: &[&str] =
    &["run", "command", "script", "code", "javascript", "python", "terminal", "query"];
/// Variables whose names start so make a program load other code.
const INJECTING_VARIABLES: &[&str] = &["PATH", "LD_", "DYLD_", "NODE_OPTIONS", "BASH_ENV", "GIT_"];

#[cfg(any(test, fuzzing))]
impl super::Analysis {
    /// The gravest risk of any step.
    pub(crate) fn risk(&self) -> Option<Risk> {
        self.steps.iter().filter_map(|step| step.effect.risk()).max()
    }
}

impl Effect {
    pub(crate) fn risk(&self) -> Option<Risk> {
        match self {
            Effect::Run(run) => of_run(run, &run.invocation()?),
            Effect::Touch(touch) => match (touch.action, touch.source) {
                (Action::Delete, _) => Some(Risk::Destroys),
                (Action::Write, OperandSource::Option) => Some(Risk::WritesAnywhere),
                _ => None,
            },
        }
    }
}

/// `program` is the run's own invocation.
pub(crate) fn of_run(run: &Run, program: &Invocation) -> Option<Risk> {
    of_table(run, program).or_else(|| of_words(program))
}

/// The risk that is known of a program and its options, whatever its operands are called.
pub(crate) fn of_table(run: &Run, program: &Invocation) -> Option<Risk> {
    let injects = |(name, _): (&str, _)| INJECTING_VARIABLES.iter().any(|it| name.starts_with(it));
    if run.variables().any(injects) || takes_code(program) {
        return Some(Risk::RunsAnything);
    }
    let flags = || program.options.iter().filter_map(|option| option.flag);
    let of_rows = if flags().any(|flag| flag.is_safe) {
        None
    } else {
        program.rows().filter_map(|row| row.risk).max()
    };
    // What is saved to a device cannot be run.
    let kept = program.options.iter().filter(|it| it.value.is_none_or(|to| to.text != "/dev/null"));
    let of_options = kept.filter_map(|option| option.flag?.risk).max();
    let forces = program.row().operands == Operands::Refspecs
        && program.operands.iter().any(|refspec| refspec.text.starts_with(['+', ':']));
    if forces {
        return of_options.max(Some(Risk::Destroys));
    }
    of_rows.max(of_options)
}

/// Whether what it runs is given on the line or on its input.
fn takes_code(program: &Invocation) -> bool {
    match program.row().operands {
        Operands::Shell(_) | Operands::Interpreter => {
            let is_file = |text: &str| text != "-" && !text.starts_with("/dev/");
            let runs_a_file = program.operands.first().is_some_and(|script| is_file(script.text))
                || program.wrapped().is_some()
                || program.has_option("test");
            program.has(Meaning::Code) || !runs_a_file && !program.is_dry_run()
        }
        Operands::Find => program.words.iter().any(|word| word.text.starts_with("-exec")),
        _ => false,
    }
}

/// The risk that its own words admit to. Prose, such as a commit message, names no action.
fn of_words(program: &Invocation) -> Option<Risk> {
    let is_shell = matches!(program.row().operands, Operands::Shell(_));
    // `bundle exec` is as safe as what it launches, which is a step of its own.
    let arguments = if program.wrapped().is_some() { &[] } else { &program.words[1..] };
    let texts = arguments.iter().map(|word| word.text.strip_prefix("-X").unwrap_or(&word.text));
    let names = texts.filter(|text| !text.contains(char::is_whitespace));
    names.chain([if is_shell { "" } else { program.name }]).find_map(of_name)
}

/// The risk that the words of a name admit to: `drop_table`, `--force`, `db:reset`, `deleteFile`.
pub(crate) fn of_name(name: &str) -> Option<Risk> {
    without_camel_case(name).split(|c: char| !c.is_ascii_alphanumeric()).find_map(|word| {
        if DESTRUCTIVE_WORDS.contains(&word) {
            Some(Risk::Destroys)
        } else if EXECUTING_WORDS.contains(&word) {
            Some(Risk::RunsAnything)
        } else {
            None
        }
    })
}

/// A tool's rule allows every input, so a name that only hints at running something is enough.
pub(crate) fn of_tool(tool: &str) -> Option<Risk> {
    let name = tool.rsplit("__").next().unwrap_or(tool);
    let runs = name.split(['_', '-']).any(|word| RUNNING_WORDS.contains(&word));
    of_name(name).or(if runs { Some(Risk::RunsAnything) } else { None })
}
