//! Holds what a command has read against its gates, and gives the exit status.
//!
//! Where the input cannot decide a gate, there is a *doubt*, and the exit status is 3. Say the gate
//! is `--project shop --fail-on hook`, and a hook's denial comes from telemetry, which names no
//! project. It is not selected, yet it may be of `shop`, so the gate neither passes nor fails.

use std::collections::BTreeMap;

use arcstr::ArcStr;
use foldhash::HashSet;

use super::exit::{Exit, warn};
use super::gate::{Doubt, Gate, lacks_aftermath};
use crate::analysis::calls::CallList;
use crate::denial::{Blocker, Denial};
use crate::flagged::{Flag, FlaggedCall};
use crate::report::{earlier_slips_note, listing, plural, unshown_flag};
use crate::scan::{ReadCounts, Scan, Selection};
use crate::source::{CountedCall, FileKind, records_hook_failures};

const ADVICE: &str = "give the session's transcript, or run the client with \
                      --output-format stream-json --verbose";

/// One option of the selection.
struct Criterion {
    alone: Selection,
    doubt: Doubt,
    lacks: Lacks,
}

/// Tells whether a denial lacks a criterion's field, so that it might have been selected.
type Lacks = fn(&Denial) -> bool;

/// A denial without a time passes `--since` and `--until`, so those two need no criterion.
fn criteria(all: &Selection) -> Vec<Criterion> {
    let Selection { blockers, aftermaths, tools, projects, sessions, origins, grep, .. } =
        all.clone();
    let none = Selection::default;
    let table: [(Selection, Doubt, Lacks); 7] = [
        (Selection { blockers, ..none() }, Doubt::Blocker, |denial| {
            denial.blocker == Blocker::Unknown
        }),
        (Selection { aftermaths, ..none() }, Doubt::Aftermath, lacks_aftermath),
        (Selection { tools, ..none() }, Doubt::Field("--tool"), lacks_tool),
        (Selection { projects, ..none() }, Doubt::Field("--project"), |denial| {
            denial.project.is_none()
        }),
        (Selection { sessions, ..none() }, Doubt::Field("--session"), |denial| {
            denial.session_id.is_none()
        }),
        (Selection { origins, ..none() }, Doubt::Field("--origin"), |denial| {
            denial.origin.is_none()
        }),
        (Selection { grep, ..none() }, Doubt::Field("--grep"), lacks_text),
    ];
    table.into_iter().map(|(alone, doubt, lacks)| Criterion { alone, doubt, lacks }).collect()
}

/// Whether some of the text that `--grep` searches may be missing. `collect --minimal` leaves no
/// message and no reason, and of the subject only the command's name.
fn lacks_text(denial: &Denial) -> bool {
    let has_no_words = denial.message.is_none() && denial.reason.is_none();
    (has_no_words && !denial.detail.is_first_hand)
        || (denial.subject.is_none() && denial.hook_event.is_none())
}

/// Telemetry calls every MCP tool `mcp_tool` unless it is told to give details.
fn lacks_tool(denial: &Denial) -> bool {
    match denial.tool.as_deref() {
        Some(tool) => tool == "mcp_tool",
        None => denial.hook_event.as_deref().is_none_or(|event| event.contains("Tool")),
    }
}

/// Weighs denials one by one, and then judges them all.
pub(crate) struct Gatekeeper<'a> {
    gates: &'a [Gate],
    selection: Selection,
    criteria: Vec<Criterion>,
    matched: usize,
    doubts: BTreeMap<Doubt, usize>,
    /// The flags that matched, each with its number of calls.
    flagged: Vec<(Flag, usize)>,
    /// For each flag, how many calls may have it unseen.
    unshown: BTreeMap<Flag, usize>,
    /// What `calls` needs to list the same calls, if that is more than this command's inputs.
    pub same_calls: Option<String>,
    /// Why the input cannot show that no call or change matches.
    unseen: Vec<String>,
}

impl<'a> Gatekeeper<'a> {
    pub(crate) fn new(gates: &'a [Gate], selection: Selection) -> Gatekeeper<'a> {
        Gatekeeper {
            gates,
            criteria: criteria(&selection),
            selection,
            matched: 0,
            doubts: BTreeMap::new(),
            flagged: Vec::new(),
            unshown: BTreeMap::new(),
            same_calls: None,
            unseen: Vec::new(),
        }
    }

    pub(crate) fn options(&self) -> &Selection {
        &self.selection
    }

    pub(crate) fn weigh(&mut self, selected: &Denial) {
        match self.stops(selected) {
            Ok(stops) => self.matched += usize::from(stops),
            Err(doubt) => *self.doubts.entry(doubt).or_default() += 1,
        }
    }

    /// The flags that only a look at every call can tell.
    pub(crate) fn flags(&self) -> Vec<Flag> {
        self.gates.iter().filter_map(|gate| gate.flag()).collect()
    }

    /// Weighs the calls that are shown, among which a workaround counts for itself.
    pub(crate) fn weigh_shown(&mut self, list: &CallList, scan: &Scan) {
        let mut flags = self.flags();
        flags.extend(self.gates.contains(&Gate::Workaround).then_some(Flag::Workaround));
        if self.gates.len() > flags.len() {
            self.doubt_gaps(&scan.replayable.gaps(&self.selection));
        }
        if !self.gates.is_empty() {
            self.weigh_calls(&flags, list, scan);
        }
    }

    pub(crate) fn weigh_calls(&mut self, flags: &[Flag], list: &CallList, scan: &Scan) {
        for &flag in flags {
            let count = list.calls.iter().filter(|call| call.grounds.have(flag)).count();
            self.flagged.extend((count > 0).then_some((flag, count)));
            self.doubt_flag(flag, list.unshown(flag));
            earlier_slips_note(list).filter(|_| flag == Flag::Slipped).into_iter().for_each(warn);
        }
        let gaps = scan.replayable.flag_gaps(&self.selection);
        let is_searched = scan.tally.files.keys().any(|kind| kind.is_conversation())
            || scan.replayable.files_without_calls(true).next().is_some();
        if !self.unseen.is_empty() {
            return;
        }
        self.doubt_gaps(&gaps);
        if gaps.is_empty() && !is_searched {
            self.unseen.push(format!("the input holds no calls; {ADVICE}"));
        }
    }

    /// Weighs the flags that no earlier audit has shown.
    pub(crate) fn weigh_new(&mut self, calls: &[FlaggedCall]) {
        for flag in self.flags() {
            let count = calls.iter().filter(|call| call.new_flags().any(|new| new == flag)).count();
            self.flagged.extend((count > 0).then_some((flag, count)));
        }
    }

    /// Notes what an audit's inputs cannot show. Its scan has only the new counts and flagged
    /// calls, so what was in doubt on an earlier night is not again.
    pub(crate) fn doubt_new(&mut self, scan: &Scan, unsearched: &[ArcStr]) {
        if self.flags().is_empty() {
            return;
        }
        let mut gaps = Vec::from_iter(unsearched.iter().map(ArcStr::as_str));
        gaps.retain(|origin| self.selection.allows_origin(Some(origin)));
        self.doubt_gaps(&gaps);
        self.doubt_old_clients(&scan.calls);
        self.doubt_minimal(&scan.flagged);
        let new = scan.calls.iter().filter(|call| self.selection.allows_counted(call));
        let active: HashSet<&str> =
            new.map(|call| call.setting.origin.as_deref().unwrap_or_default()).collect();
        self.doubt_flag(
            Flag::Slipped,
            scan.replayable.calls_without_settings(|origin| active.contains(origin)),
        );
    }

    /// Notes the origins of which no upload has shown the guards.
    pub(crate) fn doubt_guards(&mut self, mut origins: Vec<String>) {
        origins.retain(|origin| self.selection.allows_origin(Some(origin)));
        self.unseen.extend(listing("origin", origins).map(|origins| {
            format!("no upload shows the guards of {origins}; collect there with this version")
        }));
    }

    /// `gaps` are the origins and files whose calls could not be searched.
    fn doubt_gaps(&mut self, gaps: &[&str]) {
        if !gaps.is_empty() {
            self.unseen.push(format!(
                "the input holds no calls of {}; collect there again, or {ADVICE}",
                gaps.join(", ")
            ));
        }
    }

    /// Notes what findings and ledgers cannot show, though they were searched for flags.
    pub(crate) fn doubt_stored(&mut self, scan: &Scan) {
        if scan.replayable.files_without_calls(true).next().is_some() {
            self.doubt_old_clients(&scan.calls);
            let unseen = scan
                .replayable
                .calls_without_settings(|origin| self.selection.allows_origin(Some(origin)));
            self.doubt_flag(Flag::Slipped, unseen);
            self.doubt_minimal(&scan.flagged);
        }
    }

    fn doubt_old_clients(&mut self, calls: &[CountedCall]) {
        let old = calls.iter().filter(|call| {
            !records_hook_failures(call.setting.client_version.as_deref())
                && self.selection.allows_counted(call)
        });
        self.doubt_flag(Flag::Unguarded, old.map(|call| call.count as usize).sum());
    }

    /// `--grep` cannot search the text that `collect --minimal` has cut.
    fn doubt_minimal(&mut self, calls: &[FlaggedCall]) {
        if self.selection.grep.is_none() {
            return;
        }
        let (others, flags) = (Selection { grep: None, ..self.selection.clone() }, self.flags());
        let cut = calls.iter().filter(|call| {
            call.minimal
                && others.allows_flagged(call)
                && call.new_flags().any(|flag| flags.contains(&flag))
        });
        if let count @ 1.. = cut.count() {
            let calls = plural(count, "flagged call");
            self.unseen.push(format!("minimal findings lack the text of {calls}; drop --grep"));
        }
    }

    /// The same calls may be counted both in a transcript and in findings.
    fn doubt_flag(&mut self, flag: Flag, calls: usize) {
        if self.gates.contains(&Gate::Flag(flag)) {
            let known = self.unshown.entry(flag).or_default();
            *known = calls.max(*known);
        }
    }

    /// Forgets the denials that were weighed so far.
    pub(crate) fn reset(&mut self) {
        self.matched = 0;
        self.doubts.clear();
    }

    /// Weighs a denial that was not selected, perhaps only because it lacks a field.
    pub(crate) fn weigh_left_out(&mut self, denial: &Denial) {
        if let Some(doubt) = self.hidden_in_doubt(denial) {
            *self.doubts.entry(doubt).or_default() += 1;
        }
    }

    /// Weighs a denial that `--expect` excuses. No entry excuses a workaround that the input cannot
    /// show.
    pub(crate) fn weigh_expected(&mut self, denial: &Denial) {
        if self.gates.contains(&Gate::Workaround) && lacks_aftermath(denial) {
            *self.doubts.entry(Doubt::Aftermath).or_default() += 1;
        }
    }

    fn hidden_in_doubt(&self, denial: &Denial) -> Option<Doubt> {
        if self.stops(denial) == Ok(false) || !self.selection.allows_time(denial.time) {
            return None;
        }
        let mut first_doubt = None;
        for failed in self.criteria.iter().filter(|criterion| !criterion.alone.allows(denial)) {
            if !(failed.lacks)(denial) {
                return None;
            }
            first_doubt.get_or_insert(failed.doubt);
        }
        first_doubt
    }

    /// One gate that matches decides, whatever the others cannot tell.
    fn stops(&self, denial: &Denial) -> Result<bool, Doubt> {
        let mut answers = self.gates.iter().map(|gate| gate.stops(denial));
        if answers.clone().any(|answer| answer == Ok(true)) {
            return Ok(true);
        }
        answers.find(Result::is_err).unwrap_or(Ok(false))
    }

    /// Says on standard error why the denials that were weighed do not pass.
    pub(crate) fn judge(&self, tally: &ReadCounts) -> Exit {
        if self.matched > 0 {
            warn(format!("--fail-on matched {}", plural(self.matched, "denial")));
        }
        for &(flag, count) in &self.flagged {
            let calls = plural(count, "call");
            let same =
                self.same_calls.as_ref().map(|words| format!(" {words}")).unwrap_or_default();
            warn(format!("--fail-on matched {calls}: see `whodenied calls --flag {flag}{same}`"));
        }
        if self.matched > 0 || !self.flagged.is_empty() {
            return Exit::Matched;
        }
        if tally.idle_logs > 0 {
            let files = plural(tally.idle_logs, "log or text file");
            warn(format!("--fail-on passed over {files} with no record; --debug names each"));
        }
        let mut reasons: Vec<_> =
            self.doubts.iter().map(|(&doubt, &count)| reason(doubt, count)).collect();
        if tally.files.keys().eq([&FileKind::HookLog])
            && !self.gates.iter().all(|gate| gate.is_seen_by_hook())
        {
            reasons.push(format!("a hook log holds only auto mode's denials; {ADVICE}"));
        }
        reasons.extend(self.unshown.iter().filter_map(|(&flag, &count)| unshown_flag(flag, count)));
        reasons.extend(self.unseen.iter().cloned());
        for reason in &reasons {
            warn(format!("--fail-on cannot be decided: {reason}"));
        }
        if reasons.is_empty() { Exit::Done } else { Exit::Partial }
    }
}

fn reason(doubt: Doubt, count: usize) -> String {
    let denials = plural(count, "denial");
    match doubt {
        Doubt::Blocker => {
            format!("the input does not say who stopped {denials}; {ADVICE}, or use --fail-on any")
        }
        Doubt::Aftermath => format!("the input does not show the calls after {denials}; {ADVICE}"),
        Doubt::Field(option) => {
            format!("the input lacks what {option} selects by for {denials}; drop it, or {ADVICE}")
        }
    }
}
