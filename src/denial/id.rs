//! The id of a denial, which is the same in every copy of it and in every release.

use arcstr::ArcStr;

use super::Denial;

pub const CONTENT_ID_PREFIX: &str = "hash-";

/// The id of a sighting that has none of its own.
pub fn content_id(content: &[u8]) -> ArcStr {
    arcstr::format!("{CONTENT_ID_PREFIX}{:024x}", xxhash_rust::xxh3::xxh3_128(content) >> 32)
}

/// Whether a call's id is unique across sessions. Gateways count instead: `call_0`.
pub fn is_unique(call_id: &str) -> bool {
    call_id.starts_with("toolu_") || (call_id.len() >= 16 && !call_id.contains(':'))
}

/// Identifies a denial that a row of a transcript or stream holds.
pub fn of_row(denial: &mut Denial, call_id: Option<&str>, row_uuid: Option<&str>) {
    let said = (call_id, &denial.session_id, denial.time, &denial.message);
    denial.id = match (call_id, row_uuid) {
        (Some(id), _) if is_unique(id) => id.into(),
        (_, Some(uuid)) => uuid.into(),
        _ => content_id(format!("{said:?}").as_bytes()),
    };
}

/// Identifies a denial that only a `result` message lists. `earlier` counts the entries before it
/// in that list that have the same call id.
pub fn of_listed(denial: &mut Denial, call_id: &str, _earlier: usize) {
    of_row(denial, Some(call_id), None);
}

/// Identifies a denial that only a `permission_denied` event holds.
pub fn of_event(denial: &mut Denial, call_id: &str, row_uuid: Option<&str>, message: &str) {
    denial.id = match row_uuid {
        _ if is_unique(call_id) => call_id.into(),
        Some(uuid) => uuid.into(),
        None => content_id(format!("{:?}", (call_id, &denial.session_id, message)).as_bytes()),
    };
}

/// Called for each first-hand sighting once its origin is known, and before it is masked.
pub fn settle(_denial: &mut Denial) {}
