//! `whodenied check`

mod projects;
pub(crate) mod tests_file;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::builder::PossibleValue;
use clap::{ColorChoice, ValueEnum};
use jiff::Timestamp;

use super::change::announce_hooks;
use super::exit::{Exit, warn};
use super::output::Destination;
use super::when;
use super::writer::{WriteOptions, Writer, excuse_closed_pipe};
use crate::analysis::hook_run::HookRunner;
use crate::analysis::policy_test::TestResult;
use crate::fs::name_of;
use crate::permission::Level;
use crate::redact::{Masked, Secrets};
use crate::render::{Format, ci};
use crate::report::check::Checked;
use crate::settings::{Machine, MachineFiles, Policy};
use projects::{Projects, in_real_folder};

const TESTS: [&str; 2] = [".claude/permission-tests.yaml", ".claude/permission-tests.yml"];
const EXAMPLES: &str = "\
Examples:
  whodenied check
  whodenied check --run-hooks --format github
  whodenied check managed-settings.json --tests tests.yaml -o check.sarif

Exit status:
  0  No error, and every test passed
  1  An error or a failed test; with --fail-on warning, a warning too
  2  Bad usage, a file that cannot be read, or a fault in the tests file
  3  A test is undecided";

/// The flaws and tests of settings files, for CI and pre-commit
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct CheckArgs {
    /// The only settings that are read [default: .claude/settings.json]
    settings: Vec<PathBuf>,
    /// Calls and the verdicts that they must get [default: .claude/permission-tests.yaml]
    #[arg(long, value_name = "FILE")]
    tests: Option<PathBuf>,
    /// Really run the files' command hooks on the tests' calls
    #[arg(long)]
    run_hooks: bool,
    /// The mildest flaw that makes it exit with 1
    #[arg(long, value_name = "LEVEL", default_value = "error")]
    fail_on: Level,

    /// How to write [default: by the extension of --output, else table]
    #[arg(long, help_heading = "Write")]
    format: Option<CheckFormat>,
    /// Write to a file
    #[arg(short, long, value_name = "FILE", help_heading = "Write")]
    output: Option<PathBuf>,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto", help_heading = "Write")]
    color: ColorChoice,
    /// Show secrets, which are otherwise masked
    #[arg(long, help_heading = "Write")]
    no_redact: bool,
}

#[derive(Debug, Clone, Copy)]
enum CheckFormat {
    Usual(Format),
    Github,
    Sarif,
}

impl ValueEnum for CheckFormat {
    #[rustfmt::skip]
    fn value_variants<'a>() -> &'a [Self] {
        use {CheckFormat::*, Format::*};
        &[
            Usual(Table), Usual(Csv), Usual(Json), Usual(Jsonl), Usual(Markdown), Usual(Html),
            Usual(Xlsx), Github, Sarif,
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            CheckFormat::Usual(format) => format.to_possible_value(),
            CheckFormat::Github => Some("github".into()),
            CheckFormat::Sarif => Some("sarif".into()),
        }
    }
}

pub(crate) fn run(args: &CheckArgs) -> Result<Exit> {
    let here = PathBuf::from(name_of(&Path::new(".").canonicalize()?));
    let projects = projects::read(&args.settings, &here)?;
    let secrets = if args.no_redact { Secrets::Show } else { Secrets::Mask };
    let files = projects.values().flatten().map(|file| PathBuf::from(file.name.as_str()));
    let tests = projects.keys().filter_map(|project| args.tests_of(project));
    let inputs = Vec::from_iter(files.chain(tests));
    let inputs = Vec::from_iter(inputs.iter().map(PathBuf::as_path));

    let path = args.output.as_deref();
    let is_sarif = path.and_then(Path::extension).is_some_and(|end| end == "sarif");
    let checked = match args.format.or(is_sarif.then_some(CheckFormat::Sarif)) {
        Some(format @ (CheckFormat::Github | CheckFormat::Sarif)) => {
            let output = Destination::open(path, Format::Json, &mut Vec::new(), &inputs)?;
            // These name a file from the top of its repository.
            let top = here.ancestors().find(|folder| folder.join(".git").exists());
            let checked = check(args, &projects, top.unwrap_or(&here), secrets)?;
            let annotations = secrets.report(checked.annotations(), &Masked::default());
            excuse_closed_pipe(output.write(|out| match format {
                CheckFormat::Sarif => ci::write_sarif(&annotations, out),
                _ => ci::write_github(&annotations, out),
            }))?;
            warn(checked.headline());
            checked
        }
        usual => {
            let format =
                if let Some(CheckFormat::Usual(format)) = usual { Some(format) } else { None };
            let write =
                WriteOptions { format, path, color: args.color, secrets, is_summary: false };
            let now = Timestamp::now().to_zoned_datetime(when::timezone(None)?);
            let writer = Writer::open(write, &now, &mut Vec::new(), &inputs)?;
            let checked = check(args, &projects, &here, secrets)?;
            excuse_closed_pipe(writer.write_alone(checked.report()))?;
            writer.tell_person(checked.headline());
            checked
        }
    };
    Ok(if checked.has_flaw(args.fail_on) || checked.tests_with(TestResult::Failed) > 0 {
        Exit::Matched
    } else if checked.tests_with(TestResult::Undecided) > 0 {
        Exit::Partial
    } else {
        Exit::Done
    })
}

impl CheckArgs {
    /// A link that leads nowhere is a file of tests too, and is then refused.
    fn tests_of(&self, project: &Path) -> Option<PathBuf> {
        let usual = TESTS
            .iter()
            .map(|name| project.join(name))
            .find(|path| path.symlink_metadata().is_ok());
        self.tests.clone().or(usual)
    }
}

/// Files are named from the folder `top`.
fn check(args: &CheckArgs, projects: &Projects, top: &Path, secrets: Secrets) -> Result<Checked> {
    // Every file of tests is read first, so that no hook runs for a check that is refused.
    let mut suites = Vec::new();
    for project in projects.keys() {
        let suite = args.tests_of(project).map(|typed| {
            let name = name_of(typed.strip_prefix(top).unwrap_or(&typed));
            let tests = tests_file::read(&typed, &name)?;
            anyhow::Ok((name_of(&in_real_folder(&typed).context(name)?), tests))
        });
        suites.push(suite.transpose()?.unwrap_or_default());
    }
    let machine = Machine::new(MachineFiles::default());
    let runner = HookRunner::new(args.run_hooks, secrets, announce_hooks);
    let home = std::env::home_dir().map(|home| name_of(&home));
    let mut checked = Checked::new(name_of(top), secrets);
    for ((project, files), (file, tests)) in projects.iter().zip(suites) {
        let policy = Policy::of_files(&name_of(project), home.as_deref(), files);
        checked.add_files(&policy);
        for test in &tests {
            let trial = test.run(&machine, &policy, &runner);
            checked.add_test(&file, test, &trial, &machine, &policy);
        }
    }
    Ok(checked)
}
