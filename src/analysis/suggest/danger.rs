//! Whether one command of a call is too dangerous to run unasked, judged by its effects.

use std::sync::LazyLock;

use regex::Regex;

use super::advice::Advice;
use super::stems;
use crate::call::Call;
use crate::effect::{
    Action, Analysis, Effect, Invocation, Meaning, OperandSource, Operands, Risk, Run, Step,
    innermost, risk,
};
use crate::path::{Place, below, is_on_drive, normalise};
use crate::permission::{Context, PartVerdict, Reason, decide};
use crate::settings::Policy;
use crate::shell::line::Word;

/// What lies in a folder of these names is made for the moment, by anyone.
const SCRATCH_FOLDERS: &[&str] = &["tmp", ".tmp", "temp", "scratch", ".scratch", "scratchpad"];
/// A program may be called by its full path in one of these.
const PROGRAM_FOLDERS: &[&str] =
    &["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", "/c/Program Files"];

pub(crate) struct DangerCheck<'a> {
    policy: &'a Policy,
    context: &'a Context,
    analysis: Analysis,
    place: Place,
    /// The working directories, the project's first.
    folders: Vec<String>,
}

impl<'a> DangerCheck<'a> {
    pub(crate) fn new(policy: &'a Policy, context: &'a Context, call: &Call) -> DangerCheck<'a> {
        let home = policy.folders.homes.first().map(String::as_str);
        let place = Place::new(context.cwd.as_deref().or(Some(&context.project)), home);
        let project = Place::new(Some(&context.project), home);
        let in_settings = policy.switches.additional_directories.iter().map(String::as_str);
        let added = in_settings.chain(context.added_folders.iter().map(|folder| folder.as_str()));
        let mut folders = vec![policy.folders.project.clone(), policy.folders.repository.clone()];
        folders.extend(added.filter_map(|folder| project.resolve(folder)));
        folders.retain(|folder| !folder.is_empty());
        DangerCheck { policy, context, analysis: Analysis::of(call, &place), place, folders }
    }

    /// Says what is dangerous in one command. Its redirections are parts of their own.
    pub(crate) fn danger(&self, part: &PartVerdict) -> Option<Advice> {
        let steps = self.analysis.steps.iter().filter(|step| step.span == part.span);
        let steps = steps.filter(|step| !is_query(step) && !launches_a_check(step));
        match steps.clone().filter_map(risk_of).max() {
            Some(risk) => Some(Advice::Risky(risk)),
            None => steps.clone().find_map(|step| self.lesser_danger(step)),
        }
    }

    fn lesser_danger(&self, step: &Step) -> Option<Advice> {
        let run = step.run()?;
        let program = run.invocation()?;
        let place = self.place.enter(&step.cwd).unwrap_or_else(|| self.place.clone());
        if self.runs_foreign_file(&place, &program) || self.names_outside(&place, run, &program) {
            Some(Advice::ReachesOutside)
        } else if program.is_dry_run() || program.wrapped().is_some() {
            None
        } else if program.has(Meaning::SkipsChecks) {
            Some(Advice::SkipsChecks)
        } else if stems::find(program.words).is_some_and(|stem| is_plain(program.words, stem)) {
            None
        } else if self.may_write_protected_path(&program) {
            Some(Advice::Risky(Risk::WritesAnywhere))
        } else if program.may_take_code() || has_active_script(&program) {
            Some(Advice::Risky(Risk::RunsAnything))
        } else {
            program.side_effect().map(Advice::HasSideEffect)
        }
    }

    fn is_foreign(&self, place: &Place, path: &str) -> bool {
        self.inside(place, path).is_none_or(|inside| is_scratch(&inside))
    }

    /// Returns a path from the working directory that it lies in, or None if it lies outside.
    fn inside(&self, place: &Place, text: &str) -> Option<String> {
        let path = place.resolve(text)?;
        match self.folders.iter().find_map(|folder| below(&path, folder)) {
            Some(rest) => Some(rest.to_owned()),
            // The folder that the call ran in is not known.
            None if place.cwd.is_empty() && !may_leave_its_folder(text) => Some(path),
            None => None,
        }
    }

    /// Whether the program or its script lies outside the project, or in a scratch folder.
    fn runs_foreign_file(&self, place: &Place, program: &Invocation) -> bool {
        let path = &*program.words[0].text;
        let is_installed =
            PROGRAM_FOLDERS.iter().any(|folder| below(&normalise(path), folder).is_some());
        let takes_script =
            matches!(program.row().operands, Operands::Shell(_) | Operands::Interpreter);
        path.contains(['/', '\\']) && !is_installed && self.is_foreign(place, path)
            || takes_script
                && program
                    .operands
                    .first()
                    .is_some_and(|script| self.is_foreign(place, script.text))
    }

    /// The client checks the paths of only a few programs, so a rule for any other would let it use
    /// whatever it names.
    fn names_outside(&self, place: &Place, run: &Run, program: &Invocation) -> bool {
        // What a wrapper runs is a step of its own.
        let own = program.words.len() - program.wrapped().map_or(0, <[_]>::len);
        let arguments = program.words[..own].iter().skip(1).filter(|word| !is_text(program, word));
        let arguments = arguments.map(|word| path_in(&word.text));
        let arguments = arguments.chain(run.variables().map(|(_, value)| value));
        let mut paths = arguments.filter(|path| may_leave_its_folder(path) && *path != "/dev/null");
        paths.any(|path| self.inside(place, path).is_none())
    }

    /// Of a program whose operands are not known, any argument may be what it writes.
    fn may_write_protected_path(&self, program: &Invocation) -> bool {
        let words = program.words[1..].iter().filter(|word| !is_text(program, word));
        let arguments = words.map(|word| path_in(&word.text)).filter(|path| !path.contains(' '));
        let mut hidden = arguments.filter(|path| path.starts_with('.') || path.contains("/."));
        matches!(program.row().operands, Operands::Words | Operands::Pack)
            && hidden.any(|path| self.is_protected(path))
    }

    fn is_protected(&self, path: &str) -> bool {
        let parts = decide(self.policy, self.context, &Call::from_subject("Edit", path)).parts;
        parts.iter().any(|part| part.reason == Reason::ProtectedPath)
    }
}

/// Whether a command uses an option that no rule for its stem should let through: one that runs
/// other code, skips checks, or writes outside both the repository and any scratch folder.
pub(super) fn abuses_its_stem(words: &[Word], repository: &str) -> bool {
    let Some(program) = innermost(words) else { return false };
    let mut written = program.values(Meaning::File(Action::Write)).map(|file| file.text);
    program.has(Meaning::SkipsChecks)
        || program.options.iter().any(|option| option.flag.is_some_and(|flag| flag.risk.is_some()))
        || written.any(|path| {
            may_leave_its_folder(path)
                && !path.starts_with("/dev/")
                && !is_scratch(path)
                && below(&normalise(path), repository).is_none()
        })
}

/// The stem `npm run build:deploy` may do whatever its second word says.
fn is_plain(words: &[Word], stem: stems::FoundStem) -> bool {
    !words[stem.length - 1].text.contains(':')
}

/// Whether a word is a pattern, an address or prose, however much it looks like a path.
fn is_text(program: &Invocation, word: &Word) -> bool {
    let mut options = program.options.iter();
    let option = options.find(|option| option.value.is_some_and(|value| is_same(value.word, word)));
    let is_first = program.operands.first().is_some_and(|first| is_same(first.word, word));
    let is_regex = word.text.contains(['^', '|']) || word.text.contains(".*");
    match (option.map(|option| option.meaning()), program.row().operands) {
        (Some(Meaning::Pattern | Meaning::Include | Meaning::Exclude), _) => true,
        (Some(Meaning::Cosmetic), _) => word.text.contains(' '),
        (Some(Meaning::File(_) | Meaning::PatternFile | Meaning::Folder), _) => false,
        (None, Operands::AfterFirst(_)) => {
            is_first && !program.has(Meaning::Pattern) && !program.has(Meaning::PatternFile)
        }
        (None, Operands::Filler | Operands::Endpoint) => true,
        _ => is_regex,
    }
}

fn is_same(one: &Word, other: &Word) -> bool {
    one.span == other.span
}

fn is_sed_filter(program: &Invocation) -> bool {
    program.program.names.contains(&"sed") && program.action() == Some(Action::Read)
}

/// Whether `sed` is given a script that may read, write or run something by itself.
fn has_active_script(program: &Invocation) -> bool {
    static REGEXES: LazyLock<Regex> = LazyLock::new(|| {
        let [slashed, piped] = [r"(\\.|[^\\/])*/", r"(\\.|[^\\|])*\|"];
        Regex::new(&format!(r"s/{slashed}{slashed}|s\|{piped}{piped}|/{slashed}"))
            .expect("the pattern is valid")
    });
    let first = program.operands.first().copied().filter(|_| !program.has(Meaning::Pattern));
    let mut scripts = first.into_iter().chain(program.values(Meaning::Pattern));
    is_sed_filter(program)
        && (program.has(Meaning::PatternFile)
            || scripts.any(|script| {
                REGEXES.replace_all(script.text, "").contains(['e', 'r', 'R', 'w', 'W'])
            }))
}

/// `npx tsc` runs one known checker, which is a step of its own, and not whatever npm holds.
fn launches_a_check(step: &Step) -> bool {
    let Some((run, launcher)) = step.run().and_then(|run| Some((run, run.invocation()?))) else {
        return false;
    };
    launcher.row().operands == Operands::Launcher
        && matches!(launcher.family(), "npm" | "npx")
        && stems::find(run.words()).is_some()
        && innermost(run.words()).is_some_and(|program| program.program.is_node_package)
}

/// Whether a known program is only asked for its version or its usage. A file that is called by
/// its path may ignore what it is asked.
fn is_query(step: &Step) -> bool {
    let Some(run) = step.run() else { return false };
    let Some(program) = run.invocation() else { return false };
    program.is_query()
        && program.is_known()
        && !program.words[0].text.contains(['/', '\\'])
        && run.variables().next().is_none()
}

fn risk_of(step: &Step) -> Option<Risk> {
    match &step.effect {
        Effect::Touch(touch) if touch.source == OperandSource::Redirect => None,
        Effect::Run(run) if let Some(stem) = stems::find(run.words()) => of_stem(run, stem.length),
        // A `sed` that edits no file is judged by its script.
        Effect::Run(run) if let Some(program) = run.invocation().filter(is_sed_filter) => {
            risk::of_table(run, &program).filter(|risk| *risk != Risk::Destroys)
        }
        effect => effect.risk(),
    }
}

/// The operands of a stem name tests, files or items, so `pytest test_delete.py` deletes nothing.
fn of_stem(run: &Run, length: usize) -> Option<Risk> {
    let (stem, arguments) = run.words().split_at(length);
    let options = arguments.iter().filter(|word| word.text.starts_with('-'));
    let names = stem.last().into_iter().chain(options);
    let mut names = names.filter_map(|word| word.text.split([' ', '=']).next());
    risk::of_table(run, &run.invocation()?).or_else(|| names.find_map(risk::of_name))
}

/// Returns the value in `--out=PATH`, `DEST=PATH`, `-oPATH` or `@PATH`, and else the whole word.
fn path_in(word: &str) -> &str {
    let value = match word.split_once('=') {
        Some((name, value)) if !name.contains([' ', '/']) => value,
        _ if word.starts_with('-') => word.get(2..).unwrap_or_default(),
        _ => word,
    };
    value.trim_start_matches('@').trim_start_matches("file://")
}

fn may_leave_its_folder(path: &str) -> bool {
    // Bazel's `//pkg:target` is no path.
    path.starts_with(['/', '~']) && !path.starts_with("//")
        || path.starts_with("$HOME")
        || path.split(['/', '\\']).any(|name| name == "..")
        || path.get(1..2) == Some(":") && is_on_drive(&normalise(path))
}

fn is_scratch(path: &str) -> bool {
    path.split('/').any(|name| SCRATCH_FOLDERS.contains(&name))
}
