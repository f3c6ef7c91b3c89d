//! Finds the denial that a sighting without an id belongs to, by session, tool and time.

use foldhash::HashMap;
use jiff::SignedDuration;

use super::{Blocker, Channel, Denial};

pub const PAIRING_WINDOW: SignedDuration = SignedDuration::from_secs(2);
/// How many denials on each side in time are considered.
const NEIGHBOURS: usize = 32;

/// Each nameless sighting with its denial, as indices. A denial takes at most one from each channel.
pub fn pairs(denials: &[Denial]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    if denials.iter().all(Denial::has_own_id) {
        return pairs;
    }
    let mut absorbed = vec![false; denials.len()];
    for channel in [Channel::HookLog, Channel::ToolDecision, Channel::SafetyEvent] {
        let first_channel = |index: usize| denials[index].seen_in.iter().next();
        let is_target = |&index: &usize| {
            !absorbed[index]
                && (denials[index].has_own_id() || first_channel(index) < Some(channel))
        };
        let mut targets: Vec<usize> = (0..denials.len()).filter(is_target).collect();
        targets.sort_by_key(|&index| (denials[index].time, &denials[index].id));
        let mut by_session: HashMap<_, Vec<usize>> = HashMap::default();
        for &index in &targets {
            by_session.entry(&denials[index].session_id).or_default().push(index);
        }

        let mut offers = Vec::new();
        for (index, sighting) in denials.iter().enumerate() {
            if sighting.has_own_id()
                || first_channel(index) != Some(channel)
                || sighting.time.is_none()
            {
                continue;
            }
            let lists = match sighting.session_id {
                Some(_) => [by_session.get(&sighting.session_id), by_session.get(&None)],
                None => [Some(&targets), None],
            };
            for list in lists.into_iter().flatten() {
                let middle = list.partition_point(|&target| denials[target].time < sighting.time);
                let near =
                    &list[middle.saturating_sub(NEIGHBOURS)..list.len().min(middle + NEIGHBOURS)];
                offers.extend(near.iter().filter_map(|&target| {
                    Some((
                        misfit(sighting, &denials[target])?,
                        &sighting.id,
                        &denials[target].id,
                        index,
                        target,
                    ))
                }));
            }
        }
        offers.sort_unstable();
        let mut taken = vec![false; denials.len()];
        for (.., index, target) in offers {
            if !absorbed[index] && !taken[target] {
                (absorbed[index], taken[target]) = (true, true);
                pairs.push((index, target));
            }
        }
    }
    pairs
}

/// How badly the two agree, first on the blocker and then on the time; None if they cannot be one denial.
fn misfit(sighting: &Denial, target: &Denial) -> Option<(u8, SignedDuration)> {
    let same_tool = match (sighting.tool.as_deref(), target.tool.as_deref()) {
        (Some("mcp_tool"), Some(tool)) => tool.starts_with("mcp_"),
        (Some("Task" | "Agent"), Some("Task" | "Agent")) | (Some("skill_tool"), Some("Skill")) => {
            true
        }
        (Some("other_tool" | "dynamic_tool"), Some(_)) => true,
        (one, other) => one == other,
    };
    let disagreement = match (sighting.blocker, target.blocker) {
        (one, other) if one == other => 0,
        (Blocker::HookReview | Blocker::Sandbox, _)
        | (_, Blocker::HookReview | Blocker::Sandbox) => return None,
        (Blocker::Unknown, _) | (_, Blocker::Unknown) => 1,
        // Old clients report a failed host as a person, and a hook's words can imitate anything.
        (Blocker::UserRejected | Blocker::Hook, _)
        | (Blocker::AutoModeBlock, Blocker::AutoModeNoVerdict) => 2,
        _ => return None,
    };
    // Old streams have no times, but their session is known.
    let gap = match (sighting.time, target.time) {
        (Some(one), Some(other)) => one.duration_since(other).abs(),
        _ => sighting
            .session_id
            .as_ref()
            .and(target.session_id.as_ref())
            .and(Some(PAIRING_WINDOW))?,
    };
    (same_tool && gap <= PAIRING_WINDOW).then_some((disagreement, gap))
}

impl Denial {
    /// Merges a paired sighting. The pairing is only likely, so it does not overturn a known blocker.
    pub fn absorb(&mut self, mut sighting: Denial) {
        if self.blocker != Blocker::Unknown && sighting.blocker != self.blocker {
            sighting.blocker = Blocker::Unknown;
        }
        sighting.id = self.id.clone();
        self.merge(sighting);
    }
}
