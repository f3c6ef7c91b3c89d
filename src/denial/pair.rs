//! Whether two records are one denial, where their ids cannot say.
//!
//! A *nameless* sighting has no id that other channels know. It is paired with a denial by its
//! owner, tool and time. For example, a hook log's line `10:00:02 tool=Bash` pairs with the Bash
//! call that the same home's transcript shows as blocked at 10:00:01. Two records with one id
//! *clash* if they are two denials all the same.

use jiff::SignedDuration;
use strum::VariantArray;

use super::format_1::is_former;
use super::nearby::{PAIRING_WINDOW, best_matches};
use super::{Blocker, Channel, Denial};
use crate::words::has_word;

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
    let mut pairs = renamed_copies(denials, &nameless, &is_free);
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
        let targets = (0..denials.len()).filter(|&index| {
            !absorbed[index] && (denials[index].has_own_id() || rank(&denials[index]) < round)
        });
        let found = best_matches(denials, sightings, targets.collect(), |sighting, target| {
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

/// Returns a record's archive, and the name of the folder in it that holds its config folder.
fn packed_home(denial: &Denial) -> Option<(&str, &str)> {
    let (archive, member) = denial.file.as_deref()?.rsplit_once("!/")?;
    let (home, _) = member.split_once("/.claude/").or(member.split_once("/.config/claude/"))?;
    Some((archive, home.rsplit('/').next()?))
}

/// Whether both are from one home whose origin changed. A home that is packed without its `home`
/// folder has its archive's name while it is `alone` there, and its own once that is `shared`.
fn is_renamed(alone: &Denial, shared: &Denial) -> bool {
    let (Some((_, former_home)), Some((archive, home)), Some(name)) =
        (packed_home(alone), packed_home(shared), alone.origin.as_deref())
    else {
        return false;
    };
    former_home == home
        && shared.origin.as_deref() == Some(home)
        && name != home
        && has_word(archive, name)
}

/// Pairs each hook log's line under its home's own name with that line under the archive's. Such
/// lines have no session, so the origin is part of their ids.
fn renamed_copies(
    denials: &[Denial],
    nameless: &[usize],
    is_free: impl Fn(usize, usize) -> bool,
) -> Vec<(usize, usize)> {
    let (mut shared, mut alone) = (Vec::new(), Vec::new());
    for &index in nameless {
        let line = &denials[index];
        if line.seen_in.best() == Some(Channel::HookLog)
            && line.session_id.is_none()
            && let Some((_, home)) = packed_home(line)
        {
            if line.origin.as_deref() == Some(home) { &mut shared } else { &mut alone }.push(index);
        }
    }
    best_matches(denials, shared, alone, |shared, alone| {
        let (one, other) = (&denials[shared], &denials[alone]);
        let is_copy = (one.time, &one.tool, &one.subject, &one.reason, one.blocker)
            == (other.time, &other.tool, &other.subject, &other.reason, other.blocker)
            && is_renamed(other, one)
            && is_free(shared, alone);
        is_copy.then_some(one.line != other.line)
    })
}

/// Whether both are known and they are not the same.
fn differ<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_some() && other.is_some() && one != other
}

impl Denial {
    /// Whether two records with one id are two denials all the same. A fork repeats a denial in
    /// another session, but with its time and call.
    pub(crate) fn clashes_with(&self, other: &Denial) -> bool {
        if self.session_id.is_none() && other.session_id.is_none() {
            let same_file = self.file == other.file;
            return differ(&self.origin, &other.origin) && !same_file && is_former(&self.id);
        }
        if !differ(&self.session_id, &other.session_id) {
            return false;
        }
        let (other_time, other_call) =
            (differ(&self.time, &other.time), !self.may_have_subject_of(other));
        if self.seen_in.has(Channel::Transcript) && other.seen_in.has(Channel::Transcript) {
            (other_time && other_call) || ((other_time || other_call) && is_former(&self.id))
        } else {
            is_former(&self.id)
        }
    }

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
