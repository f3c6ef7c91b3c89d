//! What harm a step could do. The table of programs says what is known of a program, and the
//! verbs in its words say the rest.

use super::invocation::Invocation;
use super::operands::OperandSource;
use super::program::{Action, Meaning, Operands, Risk, SideEffect};
use super::programs::{Sense, Verb};
use super::step::{Effect, Run};
use crate::shell::without_camel_case;

/// A client of a service that names one of these may print it.
const SECRET_WORDS: &[&str] =
    &["token", "secret", "secrets", "password", "credential", "credentials"];
/// In a program that the table does not describe, these most often give code to run.
const CODE_OPTIONS: &[&str] = &["-e", "-ex", "-c", "--eval", "--exec", "--execute", "--command"];
/// Variables whose names start so make a program load other code.
const INJECTING_VARIABLES: &[&str] = &["PATH", "LD_", "DYLD_", "NODE_OPTIONS", "BASH_ENV", "GIT_"];

#[cfg(any(test, fuzzing))]
impl super::step::Analysis {
    /// The gravest risk of any step.
    pub(crate) fn risk(&self) -> Option<Risk> {
        self.steps.iter().filter_map(|step| step.effect.risk()).max()
    }
}

impl Effect {
    pub(crate) fn risk(&self) -> Option<Risk> {
        match self {
            Effect::Run(run) => of_run(run, &run.invocation()?),
            Effect::Ask(call) => of_tool(&call.tool),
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
    if run.variables().any(|(name, _)| injects_code(name)) || takes_code(program) {
        return Some(Risk::RunsAnything);
    }
    let of_rows =
        if program.options.iter().filter_map(|option| option.flag).any(|flag| flag.is_safe) {
            None
        } else {
            program.rows().filter_map(|row| row.risk).max()
        };
    // What is saved to a device cannot be run.
    let kept =
        program.options.iter().filter(|one| one.value.is_none_or(|to| to.text != "/dev/null"));
    let of_options = kept.filter_map(|option| option.flag?.risk).max();
    let forces = program.row().operands == Operands::Refspecs
        && program.operands.iter().any(|refspec| refspec.text.starts_with(['+', ':']));
    if forces {
        return of_options.max(Some(Risk::Destroys));
    }
    of_rows.max(of_options)
}

fn injects_code(variable: &str) -> bool {
    INJECTING_VARIABLES.iter().any(|start| variable.starts_with(start))
}

fn is_file(operand: &str) -> bool {
    operand != "-" && !operand.starts_with("/dev/")
}

/// Whether what it runs is given on the line or on its input.
fn takes_code(program: &Invocation) -> bool {
    match program.row().operands {
        Operands::Shell(_) | Operands::Interpreter => {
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

/// The risk that the verbs of a name admit to.
pub(crate) fn of_name(name: &str) -> Option<Risk> {
    Verb::all_in(name).iter().find_map(|verb| match verb.sense {
        Sense::Destroys => Some(Risk::Destroys),
        Sense::Executes => Some(Risk::RunsAnything),
        _ => None,
    })
}

/// A tool's rule allows every input, so a name that only hints at running something is enough.
pub(crate) fn of_tool(tool: &str) -> Option<Risk> {
    let name = tool.rsplit("__").next().unwrap_or(tool);
    let may_execute = Verb::all_in(name).iter().any(|verb| verb.sense == Sense::MayExecute);
    of_name(name).or(may_execute.then_some(Risk::RunsAnything))
}

/// Whether the first verb of a tool's name only asks for something, and that is no secret.
pub(crate) fn tool_only_looks(tool: &str) -> bool {
    let name = tool.rsplit("__").next().unwrap_or(tool);
    let words = without_camel_case(name);
    let mut words = words.split(|c: char| !c.is_ascii_alphanumeric());
    let verbs = Verb::all_in(name);
    verbs.first().is_some_and(|verb| verb.sense == Sense::Looks)
        && !words.any(|word| SECRET_WORDS.contains(&word) || matches!(word, "and" | "or"))
        && verbs.iter().all(|verb| verb.sense != Sense::Sends)
}

impl Invocation<'_> {
    /// Whether it may run what the project's files say, as a build, a task or a script does.
    pub(crate) fn may_run_project_code(&self) -> bool {
        use Operands::{Interpreter, Launcher, Shell, Tasks, Words};
        matches!(self.row().operands, Words | Tasks(_) | Shell(_) | Interpreter | Launcher)
            && !self.program.ignores_project_code
            && !self.is_query()
    }

    /// Whether a program that is no known interpreter seems to be given code: `mix run -e 'x()'`.
    pub(crate) fn may_take_code(&self) -> bool {
        self.row().operands == Operands::Words
            && self.words.windows(2).any(|pair| {
                CODE_OPTIONS.contains(&&*pair[0].text)
                    && (pair[0].text.len() > 2 || pair[1].text.contains([' ', '(', ';']))
            })
    }

    pub(crate) fn side_effect(&self) -> Option<SideEffect> {
        let listed = self.rows().find_map(|row| row.side_effect);
        if self.installs() {
            Some(SideEffect::Installs)
        } else if listed == Some(SideEffect::ShowsSecrets) && !self.names_variable()
            || self.is_service() && self.action_words().any(|word| SECRET_WORDS.contains(&word))
        {
            Some(SideEffect::ShowsSecrets)
        } else if self.publishes() || self.sends_request() || self.changes_a_service() {
            Some(SideEffect::Sends)
        } else {
            None
        }
    }

    /// Whether it makes a request that does more than fetch.
    pub(crate) fn sends_request(&self) -> bool {
        matches!(self.row().operands, Operands::Urls | Operands::Endpoint)
            && self.http_method() != "GET"
    }

    fn names_variable(&self) -> bool {
        self.family() == "env" && !self.operands.is_empty()
    }

    /// The words of its name, its subcommands and its first two operands. A file that it only
    /// reads says nothing.
    fn action_words(&self) -> impl Iterator<Item = &str> {
        use Operands::{Interpreter, Refspecs, Shell, Tasks, Words};
        let takes_names =
            matches!(self.row().operands, Words | Refspecs | Tasks(_) | Shell(_) | Interpreter);
        let subcommands =
            self.subcommands.iter().filter(|row| !row.optional).map(|row| row.names[0]);
        let operands = self.operands.iter().take(2).map(|operand| operand.text);
        let names = subcommands.chain(operands).chain([self.name]).filter(move |_| takes_names);
        names.flat_map(|name| name.split([':', '-', '_', '.']))
    }

    /// Installing what the project itself declares, as a bare `npm install` does, is no risk.
    fn installs(&self) -> bool {
        let mut operands = self.operands.iter().map(|operand| operand.text);
        let is_task = matches!(self.row().operands, Operands::Tasks(_));
        let says_so = self.row().side_effect == Some(SideEffect::Installs)
            || operands.by_ref().take(2).any(|word| matches!(word, "install" | "reinstall"));
        says_so && (is_task || self.has_option("global") || operands.any(|package| package != "."))
    }

    fn publishes(&self) -> bool {
        self.action_words().filter_map(Verb::named).any(|verb| verb.sense == Sense::Sends)
    }

    /// Whether it acts on the machine, a cluster or a host's account, and not on a folder.
    fn is_service(&self) -> bool {
        let is_client = self.program.anywhere || self.program.is_remote;
        is_client && self.row().operands == Operands::Words && self.family() != "env"
    }

    fn changes_a_service(&self) -> bool {
        // `gcloud compute instances list` has its verb late, and `aws ec2 describe-tags` in a word.
        let subcommands = self.subcommands.iter().map(|row| row.names[0]);
        let words = subcommands.chain(self.operands.iter().take(4).map(|operand| operand.text));
        let mut verbs = words.filter_map(|word| Verb::named(word.split('-').next()?));
        self.is_service() && !verbs.any(|verb| matches!(verb.sense, Sense::Looks | Sense::Builds))
    }
}
