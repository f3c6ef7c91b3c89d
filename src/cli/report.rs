//! `whodenied report`, the default command

use std::path::{MAIN_SEPARATOR, Path};

use anyhow::Result;

use super::args::{ScanArgs, Top};
use super::exit::Exit;
use super::job::Job;
use crate::render::{Data, Medium};
use crate::report::{self, By};
use crate::scan::Needs;

/// More paths than this came from a pattern, which the user can type again more easily.
const MAX_PATHS_REPEATED: usize = 3;

#[derive(Debug, clap::Args)]
pub(crate) struct ReportArgs {
    /// Group by this, with all calls and denials per 1,000 [default: one screen of reasons]
    #[arg(long, value_name = "KEY")]
    pub by: Option<By>,
    #[command(flatten)]
    pub top: Top,
    #[command(flatten)]
    pub scan: ScanArgs,
}

pub(crate) fn run(args: &ReportArgs) -> Result<Exit> {
    let mut job = Job::new(&args.scan)?;
    let (selected, _) =
        job.scan(Needs { settings: true, ..Needs::counts_if(args.by.is_some()) })?;
    let view = job.view(&selected, args.top.rows);
    let mut report = match args.by {
        Some(by) => report::breakdown(&view, by),
        None if job.writer.medium() == Medium::Text => {
            let (inputs, style) = (same_inputs(&args.scan), &job.writer.style);
            report::digest(&view, &inputs, args.top.rows, |report| style.lines(report))
        }
        None => report::by_blocker(&view),
    };
    if args.by.is_none() {
        report.notes.extend(report::stored_flags_note(&selected.scan, &same_inputs(&args.scan)));
    }
    job.finish(selected, report, Data::Tables)
}

/// Returns the arguments with which another command reads the same files.
fn same_inputs(args: &ScanArgs) -> String {
    let root = args.root.iter().map(|root| format!("--root {}", quoted(root)));
    let settings = args.settings.iter().map(|file| format!("--settings {}", quoted(file)));
    let mut words: Vec<String> = root.chain(settings).collect();
    if args.paths.len() > MAX_PATHS_REPEATED || args.paths.iter().any(|path| path == "-") {
        words.push("PATH...".to_owned());
    } else {
        words.extend(args.paths.iter().map(|path| quoted(path)));
    }
    words.join(" ")
}

pub(super) fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    let path = if path.starts_with('-') { format!("./{path}") } else { path.into_owned() };
    let is_plain =
        path.chars().all(|c| c.is_alphanumeric() || "/._-+:@".contains(c) || c == MAIN_SEPARATOR);
    // A Windows path stays bare, although a POSIX shell would need its backslashes quoted.
    if is_plain { path } else { shlex::try_quote(&path).unwrap_or_default().into_owned() }
}
