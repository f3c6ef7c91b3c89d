//! Knows a home again whose origin changed. One that is packed without its `home` folder has its
//! archive's name while it is alone there, and its own name once it is not.

use super::nearby::best_matches;
use super::{Channel, Denial};

/// A record's archive, and the folder in it that holds its config folder.
fn packed_home(denial: &Denial) -> Option<(&str, &str)> {
    let (archive, member) = denial.file.as_deref()?.rsplit_once("!/")?;
    let (home, _) = member.split_once("/.claude/").or(member.split_once("/.config/claude/"))?;
    Some((archive, home))
}

/// Whether both are from one home: `alone` under its archive's name, and `shared` under its own.
pub(super) fn is_renamed(alone: &Denial, shared: &Denial) -> bool {
    let (Some((_, former_home)), Some((archive, home)), Some(name)) =
        (packed_home(alone), packed_home(shared), alone.origin.as_deref())
    else {
        return false;
    };
    let own_name = home.rsplit('/').next();
    let is_whole_name = |(at, _): (usize, &str)| {
        !archive[..at].ends_with(char::is_alphanumeric)
            && !archive[at + name.len()..].starts_with(char::is_alphanumeric)
    };
    former_home.rsplit('/').next() == own_name
        && shared.origin.as_deref() == own_name
        && Some(name) != own_name
        && archive.match_indices(name).any(is_whole_name)
}

/// Each hook log's line under its home's own name, with that line under the archive's, as indices.
/// They have no session, so the origin is part of their ids.
pub(super) fn copies(
    denials: &[Denial],
    nameless: &[usize],
    is_free: impl Fn(usize, usize) -> bool,
) -> Vec<(usize, usize)> {
    let is_packed_line = |&index: &usize| {
        let line = &denials[index];
        line.seen_in.best() == Some(Channel::HookLog)
            && line.session_id.is_none()
            && packed_home(line).is_some()
    };
    let has_own_name = |&index: &usize| {
        let name = packed_home(&denials[index]).and_then(|(_, home)| home.rsplit('/').next());
        denials[index].origin.as_deref() == name
    };
    let (shared, alone) = nameless.iter().copied().filter(is_packed_line).partition(has_own_name);
    best_matches(denials, shared, alone, |shared, alone| {
        let (one, other) = (&denials[shared], &denials[alone]);
        let is_copy = (one.time, &one.tool, &one.subject, &one.reason, one.blocker)
            == (other.time, &other.tool, &other.subject, &other.reason, other.blocker)
            && is_renamed(other, one)
            && is_free(shared, alone);
        is_copy.then_some(one.line != other.line)
    })
}
