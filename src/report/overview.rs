//! The summary that a page or a workbook opens with.

use super::{Report, View};

pub fn add_overview(_report: &mut Report, _view: &View, _summary_only: bool) {}
