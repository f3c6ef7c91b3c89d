//! A file of one origin that needs a person.

use arcstr::ArcStr;

/// A settings file that the client skips, or an upload that is damaged. Its texts are masked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileFault {
    pub origin: ArcStr,
    pub project: Option<ArcStr>,
    pub file: ArcStr,
    pub why: ArcStr,
}
