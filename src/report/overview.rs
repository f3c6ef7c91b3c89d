//! The summary that a page or a workbook opens with.

use super::{Report, Table, View};

/// Only its tables hold foreign text.
#[derive(Debug, Default, Clone)]
pub struct Overview {
    pub tables: Vec<Table>,
}

pub fn add_overview(report: &mut Report, _view: &View, _summary_only: bool) {
    report.overview = Some(Overview::default());
}
