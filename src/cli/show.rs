//! `whodenied show`

use anyhow::{Result, bail};

use super::args::ScanArgs;
use super::exit::{Exit, warn, warn_item};
use super::job::Job;
use crate::render::{Data, Medium};
use crate::report;
use crate::scan::Needs;

const CANDIDATES_LISTED: usize = 10;

/// One denial in full, with its evidence
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  whodenied show 7uQf3k")]
pub(crate) struct ShowArgs {
    /// The denial's id, or any tail of it that no other has
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: String,
    /// Give long inputs, messages and prompts whole
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    scan: ScanArgs,
}

pub(crate) fn run(args: &ShowArgs) -> Result<Exit> {
    let tail = args.id.as_str();
    let mut job = Job::new(&args.scan)?;
    let needs = Needs { surroundings_of: Some(tail.into()), ..Needs::default() };
    let (mut selected, _) = job.scan(needs)?;
    let ids = selected.scan.denials.iter().map(|denial| &denial.id);
    // A whole id is the shortest of those that end with it.
    let id = ids.filter(|id| id.ends_with(tail)).min_by_key(|id| id.len());
    let loop_note = id.and_then(|id| report::loop_note(&selected.scan.denials, id));
    let denials = job.narrow_to(tail, &mut selected);
    match denials.len() {
        0 => bail!(
            "no denial has an id that ends with {tail}; give show the PATHs that listed it, \
             and no option that leaves it out"
        ),
        1 => {}
        count => {
            warn("it could be:");
            for denial in denials.iter().take(CANDIDATES_LISTED) {
                warn_item(format!("{}  {}", denial.id, denial.blocker));
            }
            bail!("{count} denials have an id that ends with {tail}; give more of it");
        }
    }
    let is_short = job.writer.medium() == Medium::Text && !args.full;
    let show = if is_short { report::show } else { report::show_in_full };
    // One denial has no rate.
    selected.scan.calls.clear();
    let denial = &selected.scan.denials[0];
    let mut report = show(&job.view(&selected, None), denial);
    report.notes.extend(loop_note);
    job.finish(selected, report, Data::Both)
}
