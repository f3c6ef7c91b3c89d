//! `whodenied simulate`

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use arcstr::ArcStr;

use super::args::{ScanArgs, Top};
use super::change::{ChangeArgs, is_void};
use super::exit::{Exit, warn, warn_item};
use super::gate::Gate;
use super::job::Job;
use super::{offers, progress};
use crate::analysis::simulate::{ChangeTopic, Listed, Simulation, Summary};
use crate::permission::Verdict;
use crate::render::{Data, Medium};
use crate::report::{self, plural};
use crate::scan::{EveryCall, Scan, Selection};
use crate::settings::rule::{List, Rule};

const EXAMPLES: &str = "\
Examples:
  whodenied simulate --deny 'Bash(git push *)' --deny 'Read(.env)'
  whodenied simulate --mode dontAsk --allow 'Bash(npm run *)' --since 30d
  whodenied simulate --hook ./guard.sh --matcher Bash --since 7d
  whodenied simulate --policy managed-settings.json --fail-on deny,ask collected/";

const GATES: &str = "Exit with 1 if a call that ran would now get one of these: deny, ask; \
                     or, with weakened, if a guard gets looser. Exit with 3 if the input cannot tell";
const OWN_GATES: &[Gate] = &[Gate::Deny, Gate::Ask, Gate::Weakened];

/// What a change to the rules or the mode would have done to past calls
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("fail_on", |arg| arg.help(GATES)))]
#[command(mut_arg("grep", |arg| arg.help("Whose command, path or URL matches")))]
#[command(mut_arg("summary", |arg| arg.help("In html and xlsx, leave out the single calls")))]
#[command(mut_arg("blocker", |arg| arg.hide(true)), mut_arg("aftermath", |arg| arg.hide(true)))]
#[command(mut_arg("expect", |arg| arg.hide(true)), mut_arg("run", |arg| arg.hide(true)))]
pub(crate) struct SimulateArgs {
    #[command(flatten)]
    change: ChangeArgs,
    /// Give every call a row, and not only the changed ones; not in table or markdown
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    top: Top,
    #[command(flatten)]
    scan: ScanArgs,
}

pub(crate) fn run(args: &SimulateArgs) -> Result<Exit> {
    let (scan, gates) = (&args.scan, &args.scan.fail_on);
    ensure!(
        scan.blocker.is_empty() && scan.aftermath.is_empty(),
        "--blocker and --aftermath select denials, and simulate replays every call"
    );
    ensure!(
        gates.iter().all(|gate| OWN_GATES.contains(gate)),
        "in simulate, --fail-on takes deny and ask, and weakened"
    );
    ensure!(
        !args.change.is_empty() || gates.is_empty(),
        "--fail-on needs a change: --deny, --ask, --allow, --without, --mode, --hook or a settings file"
    );
    let (changes, warnings) = args.change.read()?;
    let files = Vec::from_iter(args.change.files().map(|(.., path)| path));
    let mut job = Job::with_own_gates(scan, OWN_GATES, &files)?;
    let medium = job.writer.medium();
    let rows = match (medium, args.all) {
        (Medium::Text, true) => bail!("--all is for csv, json, jsonl, html and xlsx"),
        (_, true) if scan.summary => bail!("--all lists every call, and --summary lists none"),
        (_, true) => Listed::All,
        (Medium::Text, _) => Listed::None,
        (Medium::Document, _) if scan.summary => Listed::Counted,
        (Medium::Document, _) => Listed::Touched,
        (Medium::Rows | Medium::Json, _) => Listed::Changed,
    };
    warnings.iter().for_each(|warning| job.writer.tell_person(warning));

    let selection = job.selection.options().clone();
    let (runner, own_configs) =
        (args.change.hook_runner(job.options.secrets), job.own.configs.clone());
    let simulation = Simulation::new(&changes, rows, &runner, &own_configs);
    let (mut selected, calls) = job.scan(EveryCall::new(simulation, selection.clone()))?;
    args.change.check_removed(&changes, &selected.scan.machines)?;

    let simulation = calls.consumer;
    let weakenings =
        if gates.contains(&Gate::Weakened) { simulation.weakenings() } else { BTreeSet::new() };
    let summary =
        progress::counting(("Running hooks", "calls"), simulation.calls_waiting(), |done| {
            simulation.finish(done)
        });
    let gate = judge(gates, &summary, &weakenings, &selected.scan, &selection);
    let change = if args.change.is_empty() { None } else { Some(&changes) };
    let has_no_rows = summary.rows.is_empty();
    let hook_warnings = report::hook_warnings(&summary);
    let offers = offers::replay(&job, &selected.scan, &summary.holes(), &changes);
    // The output is about calls, and has no place for the denials.
    selected.scan.denials.take();
    let view = job.view(&selected, args.top.rows);
    let mut report = report::simulate(&view, change, summary, &offers, medium == Medium::Document);
    report.notes.splice(..0, warnings);
    if medium == Medium::Rows && has_no_rows {
        [&report.headline].into_iter().chain(&report.notes).for_each(warn);
    } else {
        hook_warnings.iter().for_each(|warning| job.writer.tell_person(warning));
    }
    let exit = job.finish(selected, report, Data::Tables)?;
    let Some((exit, why)) = gate else { return Ok(exit) };
    warn(why);
    weakenings.iter().for_each(warn_item);
    Ok(exit)
}

/// Returns the exit status and its reason, unless the gates pass.
fn judge(
    gates: &[Gate],
    summary: &Summary,
    weakenings: &BTreeSet<ArcStr>,
    scan: &Scan,
    selection: &Selection,
) -> Option<(Exit, String)> {
    if gates.is_empty() {
        return None;
    }
    let verdicts = [(Gate::Deny, Verdict::Deny), (Gate::Ask, Verdict::Ask)].into_iter();
    let gated = verdicts.filter(|(gate, _)| gates.contains(gate));
    let matched: usize =
        gated.map(|(_, verdict)| summary.calls_of(&ChangeTopic::Tightened(verdict))).sum();
    let matches = [(matched, "call"), (weakenings.len(), "weakened guard")].into_iter();
    let matches = matches.filter(|&(count, _)| count > 0).map(|(count, what)| plural(count, what));
    let matches = Vec::from_iter(matches).join(" and ");
    if !matches.is_empty() {
        return Some((Exit::Matched, format!("--fail-on matched {matches}")));
    }
    let has_gate_on_guards = gates.contains(&Gate::Weakened);
    // What such a rule was meant to stop has not been tried.
    let dead = summary
        .new_rules
        .iter()
        .find(|(list, text)| *list != List::Allow && is_void(&Rule::parse(text, *list, None)));
    let unreplayed = scan.replayable.missing().filter(|&name| selection.allows_origin(Some(name)));
    let unreplayed = Vec::from_iter(unreplayed).join(", ");
    // The rows of an export may name no origin.
    let has_nameless_rows =
        scan.denials.iter().any(|denial| denial.origin.is_none() && !denial.detail.is_first_hand);
    let unanswered = summary.calls_of(&ChangeTopic::Unanswered);
    let failed = summary.calls_of(&ChangeTopic::HookFailed);
    let doubt = match summary.calls_of(&ChangeTopic::Undecided) {
        _ if !summary.saw_a_call => "the input holds no calls; give transcripts or streams".into(),
        _ if !unreplayed.is_empty() => {
            format!("the input holds no calls of {unreplayed}; give transcripts or streams")
        }
        _ if has_nameless_rows => {
            "exports, ledgers and telemetry hold no calls; give only transcripts or streams".into()
        }
        _ if has_gate_on_guards && summary.all.calls == 0 => "no call was selected".into(),
        _ if has_gate_on_guards && summary.without_all_settings > 0 => {
            let calls = plural(summary.without_all_settings, "call");
            format!("project or managed settings were not at hand for {calls}")
        }
        _ if unanswered > 0 => {
            format!("a hook that bears on {} was not run", plural(unanswered, "call"))
        }
        _ if gates.iter().all(|gate| *gate == Gate::Weakened) => return None,
        _ if let Some((_, rule)) = dead => format!("the new rule {rule} can never match"),
        _ if failed > 0 => format!("a hook failed on {} that ran", plural(failed, "call")),
        0 => return None,
        calls => format!("the verdict on {} is unknown", plural(calls, "call")),
    };
    Some((Exit::Partial, format!("--fail-on cannot be decided: {doubt}")))
}
