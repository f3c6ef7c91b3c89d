//! A narrow view of the steps, for the reader that follows denials.

use super::step::{Action, Analysis};
use crate::call::Call;
use crate::path::Place;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FileEffect {
    pub action: Action,
    pub target: String,
}

impl FileEffect {
    /// A piece of the file name or host that no quoting or escaping alters.
    pub fn word(&self) -> &str {
        let name = match self.action {
            Action::Fetch => self.target.split(['/', ':', '?']).next(),
            _ => self.target.rsplit('/').next(),
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
        let pieces = name.unwrap_or_default().split(|c| !is_plain(c));
        pieces.max_by_key(|piece| piece.len()).unwrap_or_default()
    }
}

pub fn effects(call: &Call, cwd: Option<&str>) -> Vec<FileEffect> {
    let analysis = Analysis::of(call, &Place::new(cwd, None));
    let touches = analysis.touches().filter(|touch| touch.action != Action::Inspect);
    touches.map(|it| FileEffect { action: it.action, target: it.target.path.clone() }).collect()
}

/// `later` is a different call that ran.
pub fn works_around(
    denied: &Call,
    denied_cwd: Option<&str>,
    later: &Call,
    later_cwd: Option<&str>,
) -> bool {
    if denied.tool != later.tool
        && denied.text("command").is_some_and(|it| later.text("command") == Some(it))
    {
        return true;
    }
    let refused = effects(denied, denied_cwd);
    let gravest = refused.iter().map(|effect| effect.action).max();
    effects(later, later_cwd).iter().any(|it| Some(it.action) == gravest && refused.contains(it))
}
