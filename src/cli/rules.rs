//! `whodenied rules`

use std::sync::Arc;

use anyhow::Result;

use super::args::ScanArgs;
use super::exit::{Exit, warn};
use super::gate::Gate;
use super::job::Job;
use super::offers;
use crate::analysis::rule_use::RuleCounter;
use crate::input::Problem;
use crate::render::Data;
use crate::report::{self, plural};
use crate::scan::{ChannelsSeen, EveryCall, Needs, Selection};
use crate::settings::{Changes, Machine, MachineFiles};

const EXAMPLES: &str = "\
Examples:
  whodenied rules --since 30d
  whodenied rules --root copy copy/home/dev
  whodenied rules --settings .claude/settings.json --fail-on flaw

With --settings and no transcripts, it only looks for flaws. --fail-on flaw exits with 1 on any.";

/// Every rule and hook: its hits, uses and failures, what slipped past it, and its flaws
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct RulesArgs {
    #[command(flatten)]
    scan: ScanArgs,
}

pub(crate) fn run(RulesArgs { scan: args }: &RulesArgs) -> Result<Exit> {
    let mut job = Job::with_own_gates(args, &[Gate::Flaw], &[])?;
    // `--grep` may name a rule, whose uses would then all be left out.
    let selection = Selection { grep: None, ..job.selection.options().clone() };
    let calls = EveryCall::new(RuleCounter::new(job.options.secrets), selection);
    let needs = Needs { settings: true, hook_runs: true, ..Needs::default() };
    let (mut scan, ((_, seen), calls)) = job.read(((needs, ChannelsSeen::default()), calls))?;
    let has_no_history = scan.found_nothing();
    if has_no_history && (args.settings.is_empty() || !args.paths.is_empty()) {
        return Err(job.nothing_to_read());
    }
    // With no transcript there is no machine, and the files of `--settings` stand alone.
    if scan.machines.is_empty() {
        let extra = job.options.settings.clone();
        for file in &extra {
            let problem = file.problem.as_ref().map(|cause| Problem::new(&file.name, cause));
            scan.problems.extend(problem.inspect(|problem| warn(problem)));
        }
        scan.machines.push(Arc::new(Machine::new(MachineFiles { extra, ..Default::default() })));
    }
    let selected = job.select(scan);
    let mut uses = calls.consumer.uses;
    uses.set_offers(offers::replay(&job, &selected.scan, &uses.holes(), &Changes::default()));
    let (report, flaws) =
        report::rules(&job.view(&selected, None), &uses, &seen.sessions, args.debug);
    let selection = job.selection.options();
    let lacks_settings =
        selected.scan.replayable.missing().any(|origin| selection.allows_origin(Some(origin)));
    let exit = job.finish(selected, report, Data::Tables)?;
    if flaws > 0 && args.fail_on.contains(&Gate::Flaw) {
        warn(format!("--fail-on matched {}", plural(flaws, "flaw")));
        return Ok(Exit::Matched);
    }
    if lacks_settings && args.fail_on.contains(&Gate::Flaw) && exit != Exit::Matched {
        warn("--fail-on flaw cannot be decided: findings, exports and logs hold no settings");
        return Ok(Exit::Partial);
    }
    if has_no_history && args.fail_on.iter().any(|gate| *gate != Gate::Flaw) {
        warn(
            "--fail-on cannot be decided: any, workaround and the blockers mean denials, and no \
             transcript was read; to fail on the settings' flaws, use --fail-on flaw alone",
        );
        return Ok(Exit::Partial);
    }
    Ok(exit)
}
