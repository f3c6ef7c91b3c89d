//! `whodenied audit`

mod shares;

use std::mem::take;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;
use jiff::{Span, Timestamp};

use super::args::{ScanArgs, Top};
use super::exit::{Exit, warn};
use super::gate::Gate;
use super::job::{Job, check_root};
use super::ledgers::InLedger;
use super::report::quoted;
use super::{output, when};
use crate::analysis::hook_health;
use crate::input::{Input, layout};
use crate::ledger::{AlertKind, AuditRun, FleetNews, Intake, Unreported};
use crate::redact::Secrets;
use crate::render::{Data, Medium};
use crate::report::{self, News, Totals, is_workaround, plural};
use crate::scan::{Options, Scan};
use crate::settings::SkippedFile;

/// In a ledger of more rows, a short tail of an id may well fit a second one.
const MANY_ROWS: usize = 10_000;
const LONGER_TAIL: usize = 10;
const UNKNOWN_ORIGIN: &str = "; its origin is unknown, so delete or replace the file";
const UNWRITTEN: &str = "cannot write the report, so the ledger is unchanged";

/// Remember denials in a ledger, and report what is new
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  \
    whodenied audit --ledger audit.db --fail-on workaround -o new.xlsx collected/")]
#[command(mut_arg("run", |arg| arg.hide(true)), mut_arg("no_redact", |arg| arg.hide(true)))]
pub(crate) struct AuditArgs {
    /// The SQLite file that remembers; it is created if need be
    #[arg(long, value_name = "FILE")]
    ledger: PathBuf,
    /// Let an origin send nothing for so long, such as 3d, before it counts as silent
    #[arg(long, value_name = "AGE", value_parser = age)]
    silent_after: Option<String>,
    #[command(flatten)]
    top: Top,
    #[command(flatten)]
    scan: ScanArgs,
}

fn age(text: &str) -> Result<String, &'static str> {
    text.parse::<Span>().map(|_| text.to_owned()).or(Err("expected an age such as 3d or 36h"))
}

pub(crate) fn run(args: &AuditArgs) -> Result<Exit> {
    let silent_after = args.silent_after.as_deref();
    let (ledger, top, args) = (args.ledger.as_path(), args.top.rows, &args.scan);
    ensure!(
        !args.no_redact,
        "audit reports from its ledger, which never holds secrets; \
         use list --no-redact on the input"
    );
    ensure!(
        args.run.is_none(),
        "--run is for list, calls, report, show and feed, with the ledger as PATH"
    );
    let mut job = Job::with_own_gates(
        args,
        &[&Gate::FLAGS[..], &[Gate::Silent, Gate::Weakened]].concat(),
        &[ledger],
    )?;
    let patient_from = silent_after.map(|age| time_before(age, &job)).transpose()?;
    let path = output::destination(ledger).in_ledger(ledger)?;
    let mut inputs = job.found.inputs.clone();
    output::exclude(&mut inputs, &path);
    if inputs.is_empty() {
        job.name_problems(&mut Scan::default());
        return Err(job.nothing_to_read());
    }

    let run = AuditRun::begin(&path, job.writer.style.now, job.options.origin_from.clone());
    let run = run.in_ledger(ledger)?;
    if let Some(error) = &run.loose_mode {
        warn(format!(
            "other users may read the ledger {}, and its mode stays: {error}",
            ledger.display()
        ));
    }
    let mut intake = begin_intake(&run, &job.options, &mut inputs).in_ledger(ledger)?;
    let mut scan = shares::read(&inputs, &job, &mut intake).in_ledger(ledger)?;
    check_root(&job.options, scan.homes.union(&intake.skipped_homes).count())?;
    let (unreported, selection) = (Unreported(&run), job.selection.options());
    let mut news = News {
        run: run.number,
        lists_calls: job.writer.medium() == Medium::Document,
        same_rows: same_rows(run.number, args, ledger),
        previous: unreported.previous().in_ledger(ledger)?,
        unchanged_inputs: intake.skipped,
        fleet: intake.finish(|origin| selection.allows_origin(Some(origin))).in_ledger(ledger)?,
        ..News::default()
    };
    news.fleet.weakenings =
        unreported.weakenings(|one| selection.allows_weakening(one)).in_ledger(ledger)?;
    let without_guards = unreported.origins_without_guards().in_ledger(ledger)?;
    drop_known_skips(&mut scan, &job.options, &without_guards);
    if args.fail_on.contains(&Gate::Weakened) {
        job.selection.doubt_guards(without_guards);
    }
    take_stock(&mut news.fleet, &mut scan);
    job.name_problems(&mut scan);
    if scan.found_nothing() && news.unchanged_inputs == 0 {
        return Err(job.nothing_to_read());
    }
    news.alerts = news.fleet.raise_alerts(&run, &scan.problems, patient_from).in_ledger(ledger)?;
    news.alerts.retain(|alert| !job.expectations.claim_alert(alert));
    news.fleet.keep_skipped_in(&news.alerts);
    announce_alerts(&news, &job, &mut scan);

    job.selection.same_calls = Some(news.same_rows.clone());
    drop_old_hook_runs(&mut scan, &news);
    go_through_flagged(&mut job, &run, &mut scan).in_ledger(ledger)?;
    let totals = go_through_new(&mut job, &unreported, &mut scan, &mut news)?;
    look_back(&mut job, &unreported, &mut news).in_ledger(ledger)?;
    if news.previous.is_some() {
        job.unmatched.excuse_idle();
    }
    let mut selected = job.selected(scan);
    if unreported.size().in_ledger(ledger)? > MANY_ROWS {
        selected.id_tail = selected.id_tail.max(LONGER_TAIL);
    }
    if job.writer.medium() == Medium::Text {
        let ids = news.quoted_ids(&totals, job.view(&selected, top).top);
        fetch_quoted(&unreported, &ids, &mut selected.scan).in_ledger(ledger)?;
    }
    if job.writer.medium() != Medium::Rows {
        let report = report::audit(&job.view(&selected, top), &news, totals);
        // A closed pipe is a failure here: what nobody saw must stay new.
        job.write(report, &selected, Data::Both).context(UNWRITTEN)?;
    }
    if let Err(error) = run.commit().in_ledger(ledger)?.vacuum() {
        warn(format!(
            "the ledger {} may hold old text until the next run: {error:#}",
            ledger.display()
        ));
    }

    let exit = job.exit(&selected.scan);
    Ok(if alerts_match(&news, &args.fail_on) { Exit::Matched } else { exit })
}

fn time_before(age: &str, job: &Job) -> Result<Timestamp> {
    let style = &job.writer.style;
    let now = style.now.to_zoned_datetime(style.timezone.clone());
    Ok(when::cutoff(age, &now).with_context(|| format!("--silent-after {age}"))?.0)
}

fn same_rows(run: i64, args: &ScanArgs, ledger: &Path) -> String {
    let expect = args.expect.as_ref().map(|file| format!(" --expect {}", quoted(file)));
    format!("--run {run}{} {}", expect.unwrap_or_default(), quoted(ledger))
}

/// Standard error is what a scheduler mails, and all that a person sees of csv and jsonl.
fn announce_alerts(news: &News, job: &Job, scan: &mut Scan) {
    if let Some(origins) = news.origins_with(AlertKind::Weakened) {
        warn(format!("the guards got weaker on {origins}"));
    }
    if let Some(origins) = news.origins_with(AlertKind::SkippedSettings) {
        warn(format!("Claude Code skips settings on {origins}"));
    }
    if let Some(origins) = news.origins_with(AlertKind::Silent) {
        warn(format!("nothing new from {origins}"));
    }
    for gap in news.alerts_of(AlertKind::Gap) {
        let sentence = gap.describe(&job.writer.style.timezone);
        warn(&sentence);
        scan.notes.insert(sentence);
    }
}

/// Judges the gates that are the audit's own, and says what matched.
fn alerts_match(news: &News, gates: &[Gate]) -> bool {
    let gated = [
        (Gate::Weakened, AlertKind::Weakened, "weakened guard"),
        (Gate::Silent, AlertKind::Silent, "silent origin"),
        (Gate::Silent, AlertKind::Gap, "gap"),
    ];
    let matched = Vec::from_iter(gated.into_iter().filter_map(|(gate, kind, noun)| {
        let count = news.alerts_of(kind).count();
        (count > 0 && gates.contains(&gate)).then(|| plural(count, noun))
    }));
    if !matched.is_empty() {
        warn(format!("--fail-on matched {}", matched.join(" and ")));
    }
    !matched.is_empty()
}

/// Leaves only the inputs that have to be read.
fn begin_intake<'r>(
    run: &'r AuditRun,
    options: &Options,
    inputs: &mut Vec<Input>,
) -> Result<Intake<'r>> {
    let root = options.root.as_ref().map(|root| root.to_string_lossy());
    let origin_from = options.origin_from.as_ref().map(|pattern| pattern.as_str());
    let settings: Vec<_> =
        options.settings.iter().map(|file| (&file.name, file.modified)).collect();
    let options = serde_json::to_string(&(root, origin_from, settings))?;
    Intake::begin(run, inputs, options)
}

/// The scan may have read an old upload again, so the ledger says which files are skipped today.
/// The scan keeps those that it cannot know: of `--settings`, and of findings that state no guards.
fn drop_known_skips(scan: &mut Scan, options: &Options, without_guards: &[String]) {
    let without_guards = HashSet::from_iter(without_guards.iter().map(String::as_str));
    scan.skipped_settings.retain(|name, _| {
        options.settings.iter().any(|file| file.name == *name)
            || name.split_once(": ").is_some_and(|(origin, _)| without_guards.contains(origin))
    });
    scan.notes.retain(|note| {
        match note.strip_prefix("On ").and_then(|rest| rest.split_once(": ")) {
            Some((origin, sentence)) => {
                SkippedFile::in_sentence(sentence).is_none() || without_guards.contains(origin)
            }
            None => SkippedFile::in_sentence(note)
                .is_none_or(|(file, _)| scan.skipped_settings.contains_key(file)),
        }
    });
}

/// Gives the scan the ledger's view of the origins, and takes from it the problems of uploads that
/// have been replaced.
fn take_stock(fleet: &mut FleetNews, scan: &mut Scan) {
    scan.problems
        .retain(|problem| !fleet.damaged.replaced.contains(layout::input_of(&problem.file)));
    for problem in scan.problems.iter_mut().rev() {
        if fleet.damaged.nameless.remove(layout::input_of(&problem.file)) {
            problem.cause.push_str(UNKNOWN_ORIGIN);
        }
    }
    scan.empty_exports.sort_unstable();
    if let Some(files) = report::listing("empty file", &scan.empty_exports) {
        scan.notes.insert(format!("A clean machine's export, or a failed upload, left {files}."));
    }
    (scan.origins, scan.calls) = (fleet.postures.clone(), take(&mut fleet.calls));
}

/// Judges and sums up the new denials, and writes them if the format has a row for each. The scan
/// gets only those that the report lists one by one.
fn go_through_new(
    job: &mut Job,
    unreported: &Unreported,
    scan: &mut Scan,
    news: &mut News,
) -> Result<Totals> {
    let writer = job.writer.clone();
    let medium = writer.medium();
    let lists_all = medium != Medium::Text;
    let mut totals = if lists_all { Totals::default() } else { Totals::brief() };
    let mut batches = unreported.denials().context("cannot read the ledger")?.map(|denials| {
        let mut denials = Secrets::Mask.denials(denials?);
        let (held_back, _expected) = job.sift(&mut denials);
        unreported.keep_new(&held_back)?;
        news.held_back += held_back.len();
        news.names.add(&denials);
        anyhow::Ok(denials)
    });
    if medium == Medium::Rows {
        writer.write_rows(batches).context(UNWRITTEN)?;
    } else {
        while let Some(mut denials) =
            batches.next().transpose().context("cannot read the ledger")?
        {
            totals.add(&denials);
            denials.retain(|denial| lists_all || is_workaround(denial));
            scan.denials.append(denials);
        }
    }
    Ok(totals)
}

/// An upload overlaps the last one, and a hook's failure is news only in a session that went on.
fn drop_old_hook_runs(scan: &mut Scan, news: &News) {
    let Some(previous) = &news.previous else { return };
    let sessions = HashSet::from_iter(scan.calls.iter().map(|call| &call.setting.session_id));
    scan.hook_runs
        .retain(|run| run.time > Some(previous.time) || sessions.contains(&run.session_id));
}

/// Gives the scan the new flagged calls that the options select, and has the gates weigh them.
fn go_through_flagged(job: &mut Job, run: &AuditRun, scan: &mut Scan) -> Result<()> {
    let gaps = run.note_searches(scan.replayable.flag_searches())?;
    scan.flagged = Secrets::Mask.flagged(Unreported(run).flagged()?);
    job.selection.doubt_new(scan, &gaps);
    scan.flagged.retain(|call| job.selection.options().allows_flagged(call));
    Unreported(run).mark_shown(&scan.flagged)?;
    job.sift_flagged(&mut scan.flagged);
    // An upload that overlaps the last one holds unguarded calls that are no news.
    scan.hook_runs
        .retain(|run| run.failed.as_ref().is_none_or(|failed| failed.unguarded.is_none()));
    hook_health::add_stored_runs(&mut scan.hook_runs, &scan.flagged);
    Ok(())
}

/// Gives the scan the denials that a screen quotes. It has the workarounds already.
fn fetch_quoted(unreported: &Unreported, ids: &[&str], scan: &mut Scan) -> Result<()> {
    for denials in unreported.with_ids(ids)? {
        let mut denials = Secrets::Mask.denials(denials?);
        denials.retain(|denial| !is_workaround(denial));
        scan.denials.append(denials);
    }
    Ok(())
}

/// Asks the ledger's past which names are new, and which expectations never came true.
fn look_back(job: &mut Job, unreported: &Unreported, news: &mut News) -> Result<()> {
    for name in news.names.most_frequent_first() {
        if unreported.is_first_sight(name)? && news.previous.is_some() {
            news.first_seen.push(name.clone());
        }
    }
    if job.expectations.has_unused() {
        for denials in unreported.specimens(&job.expectations.ids())? {
            denials?.iter().for_each(|denial| job.expectations.notice(denial));
        }
    }
    Ok(())
}
