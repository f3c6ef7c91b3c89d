//! `whodenied show`

use anyhow::{Result, bail};
use arcstr::ArcStr;

use super::args::ScanArgs;
use super::exit::{Exit, warn, warn_item};
use super::gate::Gate;
use super::job::{Job, Selected};
use crate::analysis::calls::{CallList, CallQuery};
use crate::denial::Denial;
use crate::render::{Data, Medium};
use crate::report::{self, Audience};
use crate::scan::Needs;

const CANDIDATES_LISTED: usize = 10;
const LAST: &str = "last";

/// One denial or call in full, with its evidence
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  whodenied show 7uQf3k\n  whodenied show last")]
pub(crate) struct ShowArgs {
    /// The id of a denial or call, any tail of it that no other has, or last for the newest denial
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: String,
    /// Give long inputs, messages and prompts whole
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    scan: ScanArgs,
}

pub(crate) fn run(args: &ShowArgs) -> Result<Exit> {
    let mut job = Job::with_own_gates(&args.scan, &Gate::FLAGS, &[])?;
    let is_whole = args.full || job.writer.medium() != Medium::Text;
    // Any denial may turn out to be the newest.
    let tail = if args.id == LAST { "" } else { &args.id };
    let query = CallQuery { id_tail: Some(tail.into()), ..job.shown_calls() };
    // Most ids are denials', which are found much sooner. So the calls wait for a second reading,
    // unless there can be none.
    let lister = (args.id != LAST && !job.can_read_again()).then(|| job.lister(&query));
    let needs = Needs { surroundings_of: Some(tail.into()), ..Needs::default() };
    let (selected, (_, lister)) = job.scan((needs, lister))?;

    let denials = &selected.scan.denials;
    let id = if args.id == LAST {
        let Some(newest) = newest(denials) else { bail!("there is no denial to show") };
        Some(newest.id.clone())
    } else {
        let ids = denials.iter().map(|denial| (&denial.id, denial.blocker.name()));
        only_one(tail, "denials", ids)?
    };
    if let Some(id) = id {
        return show_denial(job, selected, &id, is_whole);
    }
    let lister = lister.unwrap_or_else(|| job.read_again(job.lister(&query)));
    let list = lister.consumer.finish(selected.all_denials());
    show_call(job, selected, list, tail, is_whole)
}

/// A review or a dismissed dialog is taken only if no call was denied.
fn newest(denials: &[Denial]) -> Option<&Denial> {
    denials.iter().max_by_key(|denial| (denial.counts(), denial.time))
}

/// Returns the id that is `tail`, or else the one that ends with it. Each comes with a word on it.
fn only_one<'a>(
    tail: &str,
    noun: &str,
    ids: impl Iterator<Item = (&'a ArcStr, &'a str)>,
) -> Result<Option<ArcStr>> {
    let mut fitting = Vec::from_iter(ids.filter(|(id, _)| id.ends_with(tail)));
    if fitting.iter().any(|(id, _)| *id == tail) {
        fitting.retain(|(id, _)| *id == tail);
    }
    if fitting.len() > 1 {
        warn("it could be:");
        for (id, word) in fitting.iter().take(CANDIDATES_LISTED) {
            warn_item(format!("{id}  {word}"));
        }
        bail!("{} {noun} have an id that ends with {tail}; give more of it", fitting.len());
    }
    Ok(fitting.first().map(|&(id, _)| id.clone()))
}

fn show_denial(mut job: Job, mut selected: Selected, id: &ArcStr, is_whole: bool) -> Result<Exit> {
    let loop_note = report::loop_note(&selected.scan.denials, id);
    job.narrow(&mut selected, |denial| denial.id == *id);
    let show = if is_whole { report::show_in_full } else { report::show };
    // No calls were asked for, even if a pipe had them read.
    let on_calls = selected.scan.replayable.note();
    selected.scan.notes.retain(|note| Some(note) != on_calls.as_ref());
    // One denial has no rate.
    selected.scan.calls.clear();
    let denial = &selected.scan.denials[0];
    let mut report = show(&job.view(&selected, None), denial);
    report.notes.extend(loop_note);
    job.finish(selected, report, Data::Both)
}

fn show_call(
    mut job: Job,
    mut selected: Selected,
    mut list: CallList,
    tail: &str,
    is_whole: bool,
) -> Result<Exit> {
    let id = only_one(tail, "calls", list.calls.iter().map(|call| (&call.id, &*call.tool)))?;
    list.calls.retain(|call| Some(&call.id) == id.as_ref());
    let Some((call, opened)) = list.calls.first().and_then(|it| Some((it, it.opened.as_ref()?)))
    else {
        bail!(
            "no denial or call has an id that ends with {tail}; give show the PATHs that listed \
             it, and no option that leaves it out"
        );
    };
    job.narrow(&mut selected, |_| false);
    job.selection.weigh_shown(&list, &selected.scan);
    let mut report = report::show_call(&job.view(&selected, None), call, opened, is_whole);
    let row = report::calls_in_full(&list.calls, &list.subjects, job.writer.format.has_lists())?;
    report.tables.extend(row.tables.into_iter().map(|table| table.only_for(Audience::Programs)));
    report.main = row.main;
    job.finish(selected, report, Data::Tables)
}
