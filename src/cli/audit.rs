//! `whodenied audit`

mod intake;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use arcstr::ArcStr;

use super::args::{ScanArgs, Top};
use super::exit::{Exit, warn};
use super::gate::Gate;
use super::job::{Job, check_root};
use super::output;
use crate::denial::{Aftermath, Denial};
use crate::ledger::{AuditRun, Plan};
use crate::redact::Secrets;
use crate::render::{Data, Medium};
use crate::report::{self, News, Totals, TotalsDetail, plural};
use crate::scan::{Keep, Scan};

/// In a ledger of more rows, a short tail of an id may well fit a second one.
const MANY_ROWS: usize = 10_000;
const LONGER_TAIL: usize = 10;
const UNKNOWN_ORIGIN: &str = "; its origin is unknown, so delete or replace the file";
const UNWRITTEN: &str = "cannot write the report, so the ledger is unchanged";

/// Remember denials in a ledger, and report what is new
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  \
    whodenied audit --ledger audit.db --fail-on workaround -o new.xlsx collected/")]
pub(crate) struct AuditArgs {
    /// The SQLite file that remembers; it is created if need be
    #[arg(long, value_name = "FILE")]
    ledger: PathBuf,
    #[command(flatten)]
    top: Top,
    #[command(flatten)]
    scan: ScanArgs,
}

pub(crate) fn run(args: &AuditArgs) -> Result<Exit> {
    let (ledger, top, args) = (args.ledger.as_path(), args.top.rows, &args.scan);
    ensure!(
        !args.no_redact,
        "audit reports from its ledger, which never holds secrets; \
         use list --no-redact on the input"
    );
    ensure!(args.run.is_none(), "--run is for list, report and show, with the ledger as PATH");
    let in_ledger = || format!("the ledger {}", ledger.display());
    let mut job = Job::with_own_gates(args, Keep::Inputs, Some(ledger), &[Gate::Silent])?;
    job.options.count_calls = true;
    let path = output::destination(ledger).with_context(in_ledger)?;
    output::exclude(&mut job.found.inputs, &path);
    if job.found.inputs.is_empty() {
        job.read()?;
        return Err(job.nothing_to_read());
    }

    let (run, mut plan) = begin(&path, &mut job).with_context(in_ledger)?;
    if let Some(error) = &run.loose_mode {
        warn(format!("other users may read {}, and its mode stays: {error}", in_ledger()));
    }
    let mut scan = intake::read(&mut job, &run, &mut plan).with_context(in_ledger)?;
    check_root(&job.options, scan.homes.union(&plan.skipped_homes).count())?;
    let mut news = take_stock(&job, &run, &plan, &mut scan).with_context(in_ledger)?;
    job.name_problems(&mut scan);
    if scan.found_nothing() && plan.skipped == 0 {
        return Err(job.nothing_to_read());
    }
    // Standard error is what a scheduler mails.
    if let Some(sentence) = news.origins_that_sent_nothing() {
        warn(sentence);
    }

    let mut totals = go_through_new(&mut job, &run, &mut scan, &mut news)?;
    look_back(&mut job, &run, &totals, &mut news).with_context(in_ledger)?;
    if news.previous.is_some() {
        job.unmatched.excuse_idle();
    }
    let mut selected = job.selected(scan);
    if run.size().with_context(in_ledger)? > MANY_ROWS {
        selected.id_tail = selected.id_tail.max(LONGER_TAIL);
    }
    if job.writer.medium() != Medium::Rows {
        let (view, uncut) = (job.view(&selected, top), job.view(&selected, Some(0)));
        quote(&run, &mut totals, view.top, &news).with_context(in_ledger)?;
        // A closed pipe is a failure here: what nobody saw must stay new.
        job.write(report::audit(&view, &uncut, &news, &totals), &selected, Data::Both)
            .context(UNWRITTEN)?;
    }
    if let Err(error) = run.commit().with_context(in_ledger)?.vacuum() {
        warn(format!("{} may hold old text until the next run: {error:#}", in_ledger()));
    }

    let exit = job.exit(&selected.scan);
    let silent = news.origins.iter().filter(|origin| origin.silence.is_some()).count();
    if silent > 0 && args.fail_on.contains(&Gate::Silent) {
        warn(format!("--fail-on matched {}", plural(silent, "silent origin")));
        return Ok(Exit::Matched);
    }
    Ok(exit)
}

/// Takes the ledger, and leaves in the job only the inputs that have to be read.
fn begin(path: &Path, job: &mut Job) -> Result<(AuditRun, Plan)> {
    let mut run = AuditRun::begin(path, job.writer.style.now)?;
    let options = &job.options;
    run.name_origins_by(options.origin_from.clone())?;
    let root = options.root.as_ref().map(|root| root.to_string_lossy());
    let origin_from = options.origin_from.as_ref().map(|pattern| pattern.as_str());
    let settings: Vec<_> =
        options.settings.iter().map(|file| (&file.name, file.modified)).collect();
    let options = serde_json::to_string(&(root, origin_from, settings))?;
    let plan = run.skip_unchanged(&mut job.found.inputs, options)?;
    Ok((run, plan))
}

/// Finds what has become of each origin. The scan gets the ledger's view of them, and loses the
/// problems of uploads that have been replaced.
fn take_stock(job: &Job, run: &AuditRun, plan: &Plan, scan: &mut Scan) -> Result<News> {
    let is_selected = |origin: &ArcStr| job.selection.options().allows_origin(Some(origin));
    let mut news = News {
        run: run.number,
        previous: run.previous()?,
        unchanged_inputs: plan.skipped,
        renames: run.follow_renames()?,
        origins: run.origins(&plan.live_origins)?,
        ..News::default()
    };
    news.origins.retain(|origin| is_selected(&origin.name));
    for (origin, posture) in &scan.origins {
        if run.store_posture(origin, posture)? && is_selected(origin) {
            news.new_policies.push(origin.clone());
        }
    }
    for upload in &plan.damaged {
        if run.is_replaced(upload)? {
            scan.problems.retain(|problem| !upload.has(problem));
            news.replaced_uploads.push(upload.name.clone());
        } else if !run.knows_origin_of(upload)?
            && let Some(problem) = scan.problems.iter_mut().rfind(|problem| upload.has(problem))
        {
            problem.cause.push_str(UNKNOWN_ORIGIN);
        }
    }
    scan.empty_exports.sort_unstable();
    if let Some(files) = report::listing("empty file", &scan.empty_exports) {
        scan.notes.insert(format!("A clean machine's export, or a failed upload, left {files}."));
    }
    news.replaced_uploads.sort_unstable();
    (scan.origins, scan.calls) = (run.postures()?, run.new_calls()?);
    Ok(news)
}

/// Judges and sums up the new denials, and writes them if the format has a row for each. The scan
/// gets only those that the report lists one by one.
fn go_through_new(
    job: &mut Job,
    run: &AuditRun,
    scan: &mut Scan,
    news: &mut News,
) -> Result<Totals> {
    let writer = job.writer.clone();
    let medium = writer.medium();
    let lists_all = medium != Medium::Text;
    let mut totals = Totals::new(match medium {
        Medium::Rows => TotalsDetail::Names,
        Medium::Document => TotalsDetail::LinkedTables,
        Medium::Text | Medium::Json => TotalsDetail::Tables,
    });
    let mut batches = run.unreported().context("cannot read the ledger")?.map(|denials| {
        let mut denials = Secrets::Mask.denials(denials?);
        let (held_back, _expected) = job.sift(&mut denials);
        run.keep_new(&held_back)?;
        news.held_back += held_back.len();
        totals.add(&denials);
        anyhow::Ok(denials)
    });
    if medium == Medium::Rows {
        writer.write_rows(batches).context(UNWRITTEN)?;
    } else {
        let is_workaround = |denial: &Denial| denial.aftermath == Some(Aftermath::Workaround);
        while let Some(mut denials) =
            batches.next().transpose().context("cannot read the ledger")?
        {
            denials.retain(|denial| lists_all || is_workaround(denial));
            scan.denials.append(denials);
        }
    }
    Ok(totals)
}

fn quote(run: &AuditRun, totals: &mut Totals, top: usize, news: &News) -> Result<()> {
    for denials in run.with_ids(&totals.to_quote(top, &news.first_seen))? {
        totals.quote(&Secrets::Mask.denials(denials?));
    }
    Ok(())
}

/// Asks the ledger's past which names are new, and which expectations never came true.
fn look_back(job: &mut Job, run: &AuditRun, totals: &Totals, news: &mut News) -> Result<()> {
    for name in totals.names() {
        if run.is_first_sight(name)? && news.previous.is_some() {
            news.first_seen.push(name.clone());
        }
    }
    if job.expectations.has_unused() {
        for denials in run.specimens(&job.expectations.ids())? {
            denials?.iter().for_each(|denial| job.expectations.notice(denial));
        }
    }
    Ok(())
}
