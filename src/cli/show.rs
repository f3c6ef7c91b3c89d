//! `whodenied show`

use anyhow::{Result, bail};
use arcstr::ArcStr;

use super::args::ScanArgs;
use super::exit::{Exit, warn, warn_item};
use super::gate::Gate;
use super::job::{Job, Selected};
use super::offers;
use crate::analysis::calls::{CallList, CallLister, CallQuery, OpenedCall};
use crate::analysis::passage::Passage;
use crate::analysis::replay::shown_id;
use crate::denial::{Aftermath, Denial};
use crate::render::{Data, Medium};
use crate::report::{self, Audience, Report};
use crate::scan::{EveryCall, Needs, Selection};
use crate::settings::Changes;

const CANDIDATES_LISTED: usize = 10;
const LAST: &str = "last";

/// One denial or call in full, with its evidence
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  whodenied show 7uQf3k\n  whodenied show last")]
pub(crate) struct ShowArgs {
    /// The id of a denial or call, any tail of it that no other has, or last for the newest denial
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: String,
    /// Give everything whole [default: 40 lines]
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
    let lister = match lister {
        Some(lister) => lister,
        // A ledger's past run has nothing more to read.
        None if args.scan.run.is_some() => job.lister(&query),
        None => job.read_again(job.lister(&query)),
    };
    let list = job.list(lister, &selected.scan, selected.all_denials());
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
    // One denial has no rate.
    selected.scan.calls.clear();
    let denial = &selected.scan.denials[0];
    let mut report = show(&job.view(&selected, None), denial);
    report.notes.extend(loop_note);
    if denial.aftermath == Some(Aftermath::Workaround) {
        let second = second_call(&job, denial);
        let machine = selected.scan.machine_of(denial);
        let passage = Passage::of_workaround(denial, second.as_deref(), machine);
        add_hole(&job, &selected, Some(denial), passage.as_ref(), &mut report);
    }
    if !is_whole {
        fit(&job, &selected, &mut report);
    }
    job.finish(selected, report, Data::Both)
}

fn fit(job: &Job, selected: &Selected, report: &mut Report) {
    // What could not be read is added last, and needs its lines too.
    let mut gaps = Report::default();
    gaps.add_gaps(&selected.scan);
    let style = &job.writer.style;
    report::fit(report, &job.view(selected, None), |report| {
        style.lines(report) + style.lines(&gaps)
    });
}

/// Reads the inputs again for the call that got round a denial.
fn second_call(job: &Job, denial: &Denial) -> Option<Box<OpenedCall>> {
    let (id, key) = denial.detail.aftermath_call.as_ref().zip(denial.detail.workaround_key)?;
    if !job.can_read_again() {
        return None;
    }
    let query = CallQuery { id_tail: Some(shown_id(id, key).to_string()), ..CallQuery::default() };
    // The options that select the denial need not select this call.
    let lister = job.read_again(EveryCall::new(CallLister::new(&query), Selection::default()));
    let mut calls = lister.consumer.finish([denial].into_iter()).calls.into_iter();
    calls.find(|call| call.grounds.got_round().is_some())?.opened
}

fn add_hole(
    job: &Job,
    selected: &Selected,
    denial: Option<&Denial>,
    passage: Option<&Passage>,
    report: &mut Report,
) {
    let holes = passage.map_or(&[][..], |passage| &passage.holes);
    let offers = offers::replay(job, &selected.scan, holes, &Changes::default());
    report::add_hole(report, &job.view(selected, None), denial, passage, &offers);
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
    let Some(call) = list.calls.first() else {
        bail!(
            "no denial or call has an id that ends with {tail}; give show the PATHs that listed \
             it, and no option that leaves it out"
        );
    };
    let opened = call.opened.as_deref();
    let got_round =
        selected.all_denials().find(|denial| Some(&denial.id) == call.grounds.got_round());
    let got_round = got_round.cloned();
    job.narrow(&mut selected, |_| false);
    job.selection.weigh_shown(&list, &selected.scan);
    let passage = match &got_round {
        Some(denial) => Passage::of_workaround(denial, opened, None),
        None => opened.and_then(Passage::of_slip),
    };
    let has_hole = passage.is_some();
    let subject = list.subjects.get(&call.subject)?;
    let mut report =
        report::show_call(&job.view(&selected, None), call, subject.as_deref(), is_whole, has_hole);
    if has_hole {
        add_hole(&job, &selected, got_round.as_ref(), passage.as_ref(), &mut report);
    }
    let row = report::calls_in_full(&list.calls, &list.subjects, job.writer.format.has_lists())?;
    report.tables.extend(row.tables.into_iter().map(|table| table.only_for(Audience::Programs)));
    report.main = row.main;
    if !is_whole {
        fit(&job, &selected, &mut report);
    }
    job.finish(selected, report, Data::Tables)
}
