//! Finds the denial that a sighting without an id belongs to, by session, tool and time.

use jiff::SignedDuration;
use strum::VariantArray;

use super::nearby::best_matches;
use super::renamed::{copies, is_renamed};
use super::{Blocker, Channel, Denial};

pub(crate) const PAIRING_WINDOW: SignedDuration = SignedDuration::from_secs(2);

/// A path with one of these in it lies in a config folder or an archive, which is one machine's.
const MACHINE_MARKS: [&str; 3] = ["/.claude/", "/.config/claude/", "!/"];

/// A sighting pairs with a record of a smaller rank, which knows more.
fn rank(denial: &Denial) -> (Option<Channel>, bool) {
    (denial.seen_in.best(), denial.session_id.is_none())
}

/// Each sighting without an id, with its denial, as indices. A denial takes at most one sighting of
/// each rank, and none that `is_free` refuses it.
pub(crate) fn pairs(
    denials: &[Denial],
    is_free: impl Fn(usize, usize) -> bool,
) -> Vec<(usize, usize)> {
    let mut nameless: Vec<usize> =
        (0..denials.len()).filter(|&index| !denials[index].has_own_id()).collect();
    let mut absorbed = vec![false; denials.len()];
    let mut pairs = copies(denials, &nameless, &is_free);
    for &(copy, _) in &pairs {
        absorbed[copy] = true;
    }
    nameless.retain(|&index| !absorbed[index]);
    let channels = Channel::VARIANTS.iter().filter(|&&channel| channel != Channel::Transcript);
    for round in channels.flat_map(|&channel| [(Some(channel), false), (Some(channel), true)]) {
        let sightings: Vec<usize> =
            nameless.iter().copied().filter(|&index| rank(&denials[index]) == round).collect();
        if sightings.is_empty() {
            continue;
        }
        let is_target = |&index: &usize| {
            !absorbed[index] && (denials[index].has_own_id() || rank(&denials[index]) < round)
        };
        let targets = (0..denials.len()).filter(is_target).collect();
        let found = best_matches(denials, sightings, targets, |sighting, target| {
            if is_free(sighting, target) {
                misfit(&denials[sighting], &denials[target])
            } else {
                None
            }
        });
        for &(sighting, _) in &found {
            absorbed[sighting] = true;
        }
        pairs.extend(found);
    }
    pairs
}

/// How badly two records agree. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Misfit {
    owner: Agreement,
    other_subject: bool,
    blocker: Agreement,
    gap: SignedDuration,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Agreement {
    Same,
    Unknown,
    Doubtful,
}

/// None if the two cannot be one denial.
fn misfit(sighting: &Denial, target: &Denial) -> Option<Misfit> {
    // One file does not report a denial twice in one channel.
    let are_neighbours =
        sighting.seen_in.best() == target.seen_in.best() && sighting.file == target.file;
    if are_neighbours || !same_tool(sighting, target) {
        return None;
    }
    let owner = owner(sighting, target)?;
    let other_subject = !sighting.may_have_subject_of(target);
    let both_have_sessions = sighting.session_id.is_some() && target.session_id.is_some();
    let gap = match (sighting.time, target.time) {
        (Some(one), Some(other)) => one.duration_since(other).abs(),
        // Old streams, `result` messages and plain hook input have no times.
        _ if both_have_sessions && !other_subject => PAIRING_WINDOW,
        _ => return None,
    };
    let blocker = blocker(sighting, target)?;
    (gap <= PAIRING_WINDOW).then_some(Misfit { owner, other_subject, blocker, gap })
}

fn same_tool(sighting: &Denial, target: &Denial) -> bool {
    match (sighting.tool.as_deref(), target.tool.as_deref()) {
        (Some("mcp_tool"), Some(tool)) => tool.starts_with("mcp_"),
        (Some("Task" | "Agent"), Some("Task" | "Agent"))
        | (Some("skill_tool"), Some("Skill"))
        | (Some("other_tool" | "dynamic_tool"), Some(_)) => true,
        (one, other) => one == other,
    }
}

/// Whether they come from one session, or else from one machine.
fn owner(sighting: &Denial, target: &Denial) -> Option<Agreement> {
    if let (Some(one), Some(other)) = (&sighting.session_id, &target.session_id) {
        return (one == other).then_some(Agreement::Same);
    }
    let (Some(one), Some(other)) = (&sighting.origin, &target.origin) else {
        return Some(Agreement::Unknown);
    };
    if one == other || is_renamed(sighting, target) || is_renamed(target, sighting) {
        return Some(Agreement::Same);
    }
    match (sighting.seen_in.are_all_telemetry(), target.seen_in.are_all_telemetry()) {
        (true, true) => return None,
        // The origin of telemetry is an account, which says nothing about the machine.
        (true, false) | (false, true) => return Some(Agreement::Unknown),
        (false, false) => {}
    }
    let file = sighting.file.as_deref().unwrap_or_default();
    if MACHINE_MARKS.iter().any(|mark| file.contains(mark)) {
        // A ledger keeps a denial's first origin, even if its folder is named otherwise today.
        let (folder, _) = file.rsplit_once('/')?;
        let below = target.file.as_deref()?.strip_prefix(folder)?;
        return below.starts_with("/projects/").then_some(Agreement::Same);
    }
    // A loose log is named after the folder that it was put in, so it has to say the same.
    let same_words = sighting.reason.is_some() && sighting.reason == target.reason;
    (same_words && sighting.blocker == target.blocker).then_some(Agreement::Doubtful)
}

fn blocker(sighting: &Denial, target: &Denial) -> Option<Agreement> {
    match (sighting.blocker, target.blocker) {
        (one, other) if one == other => Some(Agreement::Same),
        (Blocker::HookReview | Blocker::Sandbox, _)
        | (_, Blocker::HookReview | Blocker::Sandbox) => None,
        (Blocker::Unknown, _) | (_, Blocker::Unknown) => Some(Agreement::Unknown),
        // Old clients report a failed host as a person, and a hook's words can imitate anything.
        (Blocker::UserRejected | Blocker::Hook, _)
        | (Blocker::AutoModeBlock, Blocker::AutoModeNoVerdict) => Some(Agreement::Doubtful),
        _ => target.blocker_is_open_to(sighting).then_some(Agreement::Doubtful),
    }
}

impl Denial {
    /// Merges a paired sighting. The pairing is only likely, so it overturns no firm blocker.
    pub(crate) fn absorb(&mut self, mut sighting: Denial) {
        let may_stand = self.blocker == Blocker::Unknown || self.blocker_is_open_to(&sighting);
        if sighting.blocker != self.blocker && !may_stand {
            sighting.blocker = Blocker::Unknown;
        }
        sighting.id = self.id.clone();
        self.merge(sighting);
    }
}
