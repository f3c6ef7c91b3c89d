//! Where and how a call was made.

use arcstr::ArcStr;

use crate::denial::Denial;
use crate::settings::Mode;

/// Its folders are written as transcripts write them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Context {
    /// The folder whose settings hold. It is empty if it is not known.
    pub project: ArcStr,
    /// The shell's folder, if it may differ from the project.
    pub cwd: Option<ArcStr>,
    /// Without one, the policy's `defaultMode` holds.
    pub mode: Option<Mode>,
    /// The working directories that the session had beside those in settings.
    pub added_folders: Vec<ArcStr>,
    /// The client is older than 2.1.310, so in auto mode it asks about a dangerous removal.
    pub is_old_client: bool,
}

impl Context {
    pub(crate) fn of(denial: &Denial) -> Context {
        let folders = [&denial.detail.moved_to, &denial.project, &denial.cwd];
        Context {
            project: folders.into_iter().flatten().next().cloned().unwrap_or_default(),
            cwd: denial.cwd.clone(),
            mode: denial.permission_mode.as_deref().and_then(|mode| mode.parse().ok()),
            added_folders: denial.detail.added_folders.clone(),
            ..Context::default()
        }
    }
}
