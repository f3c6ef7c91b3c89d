//! Client fields and wordings → blocker.

mod extract;
mod fields;
mod notices;
mod result;
mod wordings;

pub use extract::part_needing_approval;
pub use fields::Decision;
pub use notices::{
    Feedback, blocked_prompt, classifier_reason, denied_event, feedback, hook_review,
    inline_command,
};
pub use result::{HookAnswer, ToolResult};

use crate::denial::{Basis, Blocker, Denial};

/// Changes whenever the classifier does, so that a ledger knows to read its inputs again.
pub const REVISION: u64 = {
    use xxhash_rust::const_xxh64::xxh64;
    let seed = xxh64(env!("CARGO_PKG_VERSION").as_bytes(), 0);
    let seed = xxh64(include_bytes!("fields.rs"), xxh64(include_bytes!("mod.rs"), seed));
    let seed = xxh64(include_bytes!("notices.rs"), xxh64(include_bytes!("result.rs"), seed));
    xxh64(include_bytes!("wordings.rs"), xxh64(include_bytes!("extract.rs"), seed))
};

pub fn is_before(version: &str, release: [u32; 3]) -> bool {
    version.split(['.', '-']).map_while(|part| part.parse::<u32>().ok()).lt(release)
}

fn denial(blocker: Blocker, basis: Basis) -> Denial {
    Denial { blocker, basis, ..Denial::default() }
}
