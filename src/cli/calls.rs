//! `whodenied calls`

use anyhow::{Result, ensure};
use foldhash::HashSet;

use super::args::{ScanArgs, word};
use super::change::checked_rule;
use super::exit::Exit;
use super::gate::Gate;
use super::job::Job;
use super::writer::excuse_closed_pipe;
use crate::analysis::calls::{CallList, CallQuery};
use crate::flagged::{Flag, OutcomeKind};
use crate::render::{Data, Medium};
use crate::report;
use crate::settings::rule::List;

/// Programs get the rows in batches of this many, so that their cells are never all in memory.
const BATCH: usize = 4096;

const EXAMPLES: &str = "\
Examples:
  whodenied calls --like 'Read(.env)' --since 2027-01-02 --until 2027-01-02
  whodenied calls --flag unguarded,slipped,guard-edit
  whodenied calls --tool Bash --outcome failed -o failed.csv";

/// One row for each call, stopped or not, with who let it run and its flags
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("grep", |arg| arg.help("Whose command, path or URL matches")))]
#[command(mut_arg("summary", |arg| arg.hide(true)))]
pub(crate) struct CallsArgs {
    #[command(flatten)]
    scan: ScanArgs,
    /// That do what this rule names, by any route
    #[arg(long, value_name = "RULE", help_heading = "Select")]
    like: Vec<String>,
    /// With one of these flags
    #[arg(long, value_delimiter = ',', value_parser = word::<Flag>(), help_heading = "Select")]
    flag: Vec<Flag>,
    /// With one of these outcomes
    #[arg(long, value_delimiter = ',', value_parser = word::<OutcomeKind>())]
    #[arg(help_heading = "Select")]
    outcome: Vec<OutcomeKind>,
}

pub(crate) fn run(args: &CallsArgs) -> Result<Exit> {
    ensure!(!args.scan.summary, "--summary is for reports on denials");
    let mut warnings = Vec::new();
    let like = args.like.iter().map(|text| checked_rule("like", text, List::Deny, &mut warnings));
    let like = like.collect::<Result<_>>()?;
    let mut job = Job::with_own_gates(&args.scan, &Gate::FLAGS, &[])?;
    let query = CallQuery {
        like,
        flags: args.flag.clone(),
        outcomes: args.outcome.clone(),
        ..job.shown_calls()
    };
    let (mut selected, lister) = job.scan(job.lister(&query))?;
    let mut list = job.list(lister, &selected.scan, selected.all_denials());
    job.expectations.sift_listed(&mut list.calls, &query.flags);
    let CallList { calls, subjects, .. } = &list;

    // A denial fails a gate only if its call is listed, or would be if its file had not lost it.
    let unsearched = report::unsearched_note(&selected.scan);
    if !(args.like.is_empty()
        && args.flag.is_empty()
        && args.outcome.is_empty()
        && unsearched.is_none())
    {
        let ids =
            calls.iter().flat_map(|call| call.grounds.got_round().into_iter().chain([&call.id]));
        let ids: HashSet<_> = ids.collect();
        job.narrow(&mut selected, |denial| ids.contains(&denial.id));
    }
    job.selection.weigh_shown(&list, &selected.scan);
    // The gates have weighed the denials, and the output has only calls.
    selected.scan.denials.take();

    let mut report = report::calls_summary(&job.view(&selected, None), calls);
    warnings.extend(unsearched);
    let unshown =
        args.flag.iter().filter_map(|&flag| report::unshown_flag(flag, list.unshown(flag)));
    warnings.extend(unshown.map(|why| format!("More may be flagged: {why}.")));
    // A gate on slips has said this already.
    if (args.flag.is_empty() || args.flag.contains(&Flag::Slipped))
        && !job.selection.flags().contains(&Flag::Slipped)
    {
        warnings.extend(report::earlier_slips_note(&list).map(|note| note + "."));
    }
    warnings.iter().for_each(|warning| job.writer.tell_person(warning));
    report.notes.extend(warnings);
    let format = job.writer.format;
    if format.medium().is_for_programs() {
        if calls.is_empty() {
            job.writer.tell_person(&report.headline);
        }
        // A list without rows still has its headings.
        let batches = calls.chunks(BATCH).chain(calls.is_empty().then_some(&[][..]));
        let tables =
            batches.map(|batch| report::calls_in_full(batch, subjects, format.has_lists()));
        excuse_closed_pipe(job.writer.write_parts(tables))?;
        return Ok(job.exit(&selected.scan));
    }
    report.tables = match format.medium() {
        Medium::Document => report::calls_in_full(calls, subjects, false)?.tables,
        _ => vec![report::calls_in_brief(calls, subjects)?],
    };
    job.finish(selected, report, Data::Tables)
}
