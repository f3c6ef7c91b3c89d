//! The accounts and files of the machine that is collected, and their findings.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;

use anyhow::Result;
use arcstr::ArcStr;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::Scope;
use crate::input::layout::{self, Role};
use crate::input::{Input, LocalUser, Problem};
use crate::redact::redact;
use crate::scan::{self, Account, DenialLinks, FlagFinder, Needs, Options, Scan, ScanSink};
use crate::settings::skipped_file_notes;
use crate::source::Posture;
use crate::source::findings::Section;

/// An upload lists this many of the problems on its machine, and counts the others.
const LISTED_PROBLEMS: usize = 20;

/// What there is to collect.
pub(crate) struct Collection<'a> {
    pub time: Timestamp,
    pub scope: Scope,
    /// The transcripts and hook logs, in the order of their names.
    pub(super) inputs: Vec<Input>,
    /// Each config folder, with the origin that it is sent as.
    pub(super) accounts: Vec<(ArcStr, Account)>,
    /// A sentence for each settings file that was read and that the client skips.
    pub skipped_files: Mutex<BTreeSet<String>>,
    own: &'a LocalUser,
    options: &'a Options,
}

/// Returns the config folder of a transcript or hook log, and None for any other file.
pub(crate) fn config_of(input: &Input) -> Option<&str> {
    let place = layout::place(&input.name);
    let is_file = !input.named || input.path.as_ref().is_some_and(|path| path.is_file());
    match place.role {
        Role::Transcript | Role::LikelyTranscript | Role::HookLog if is_file => place.config,
        _ => None,
    }
}

impl<'a> Collection<'a> {
    /// A home in which no config folder holds anything is spoken for by the first of `found`.
    pub(crate) fn new(
        mut inputs: Vec<Input>,
        found: &[String],
        origin: Option<&str>,
        mut scope: Scope,
        own: &'a LocalUser,
        options: &'a Options,
    ) -> Result<Collection<'a>> {
        let time = Timestamp::now();
        inputs.retain(|input| config_of(input).is_some());
        scope.keep_sessions(&mut inputs)?;
        // The other accounts have nothing to do with the chosen sessions.
        let found = if scope.narrowing.sessions.is_empty() { found } else { &[] };
        let mut configs: BTreeSet<&str> = inputs.iter().filter_map(config_of).collect();
        let mut homes: BTreeSet<_> = configs.iter().map(|config| layout::home_of(config)).collect();
        configs.extend(
            found.iter().map(String::as_str).filter(|config| homes.insert(layout::home_of(config))),
        );
        let accounts = configs.iter().map(|config| Account::of(config, own, options));
        let accounts = accounts
            .map(|account| (origin.map_or_else(|| origin_of(&account), ArcStr::from), account));
        let accounts = accounts.collect();
        scope.keep_period(&mut inputs);
        let skipped_files = Mutex::default();
        Ok(Collection { time, scope, inputs, accounts, skipped_files, own, options })
    }

    pub(crate) fn origins(&self) -> BTreeSet<&ArcStr> {
        self.accounts.iter().map(|(origin, _)| origin).collect()
    }

    /// Returns a section for each origin. `problems` has those of finding the files, and gets
    /// those of reading them.
    pub(crate) fn findings(
        &self,
        is_minimal: bool,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<Section>> {
        let (time, scope) = (self.time, &self.scope);
        let unreached = problems.clone();
        let mut sections = Vec::new();
        for origin in self.origins() {
            let accounts = self.accounts.iter().filter(|(name, _)| name == origin);
            let accounts: Vec<_> = accounts.map(|(_, account)| account).collect();
            let inputs: Vec<Input> =
                accounts.iter().flat_map(|account| self.inputs_of(account)).cloned().collect();
            // Every project's settings are read, so that a broken file is named without a denial.
            let needs = Needs { guards: true, settings: true, ..Needs::counts_if(true) };
            let (mut scan, (_, finder)) = self.scan(&inputs, (needs, FlagFinder::new()));
            let calls_without_settings = finder.calls_without_settings.values().sum();
            let mut links = DenialLinks::default();
            links.add(&scan.denials);
            let mut flagged = finder.finish(links)?;
            flagged.retain(|call| scope.allows(call.time, call.session_id.as_deref()));
            scan.denials.retain(|denial| scope.allows(denial.time, denial.session_id.as_deref()));
            scan.calls.retain(|call| scope.allows(call.time, call.setting.session_id.as_deref()));

            let mut posture = Posture::default();
            for account in accounts {
                posture.join(account.posture.clone());
                posture.guards.join(scan::guards_of(&account.config, &[], self.own, self.options));
                scan.problems.extend(account.problems());
                scan.machines.push(account.machine.clone());
            }
            scan.problems.sort_unstable();
            scan.problems.dedup();
            scan.origins.into_values().for_each(|seen| posture.join(seen));
            sections.push(Section {
                origin: origin.clone(),
                time,
                since: scope.since,
                narrowing: scope.narrowing.clone(),
                is_minimal,
                posture,
                problems: listed(unreached.iter().chain(&scan.problems)),
                notes: skipped_file_notes(&scan.machines),
                calls: scan.calls,
                denials: scan.denials,
                flagged,
                watched: self.watched(),
                calls_without_settings,
            });
            problems.extend(scan.problems);
        }
        Ok(sections)
    }

    pub(super) fn watched(&self) -> Vec<String> {
        self.options.watched.iter().map(|rule| rule.text.to_string()).collect()
    }

    pub(super) fn inputs_of(&self, account: &Account) -> impl Iterator<Item = &Input> {
        let start = self.inputs.partition_point(|input| input.name < account.config);
        let below = self.inputs[start..].iter();
        let below = below.take_while(|input| input.name.starts_with(&account.config));
        below.filter(|input| config_of(input) == Some(&account.config))
    }

    pub(super) fn scan<S: ScanSink>(&self, inputs: &[Input], sink: S) -> (Scan, S) {
        let (scan, sink) = scan::scan(inputs, self.own, self.options, sink, &AtomicU64::default());
        self.skipped_files.lock().extend(skipped_file_notes(&scan.machines));
        (scan, sink)
    }
}

/// Another account of this very machine is named as its owner would name it.
fn origin_of(account: &Account) -> ArcStr {
    let name = account.origin.clone().unwrap_or_else(|| "unknown".into());
    let is_here = account.machine.root().is_some_and(|root| !root.is_copy());
    if is_here && !account.is_own { LocalUser::origin_of(&name).into() } else { name }
}

/// The machine's problems as they travel in an upload, so that the auditor learns of them too.
pub(super) fn listed<'p>(problems: impl IntoIterator<Item = &'p Problem>) -> Vec<String> {
    let mut problems = problems.into_iter();
    let first = problems.by_ref().take(LISTED_PROBLEMS);
    let mut listed: Vec<String> =
        first.map(|problem| redact(&problem.to_string()).into_owned()).collect();
    let others = problems.count();
    if others > 0 {
        listed.push(format!("{others} more problems were met"));
    }
    listed
}
