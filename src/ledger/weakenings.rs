//! The table `weakenings`. Like a denial, each is new until a run has shown it.

use anyhow::Result;
use rusqlite::{Connection, params};

use super::format::query;
use super::run::AuditRun;
use crate::denial::time_text;
use crate::source::Weakening;

pub(super) fn store(run: &AuditRun, weakenings: &[Weakening]) -> Result<()> {
    for Weakening { kind, origin, time, project, what, sentence } in weakenings {
        let values = params![
            time_text(*time),
            origin.as_str(),
            project.as_deref(),
            kind.to_string(),
            what.as_str(),
            sentence.as_str(),
        ];
        run.execute("INSERT INTO weakenings VALUES (?, ?, ?, ?, ?, ?, NULL)", values)?;
    }
    Ok(())
}

/// Returns the new ones that are selected, which count as shown once the run commits.
pub(super) fn show(
    run: &AuditRun,
    is_selected: impl Fn(&Weakening) -> bool,
) -> Result<Vec<Weakening>> {
    let mut shown = Vec::new();
    for (weakening, rowid) in shown_by(&run.connection, None)? {
        if is_selected(&weakening) {
            run.execute(
                "UPDATE weakenings SET shown_run = ? WHERE rowid = ?",
                [run.number, rowid],
            )?;
            shown.push(weakening);
        }
    }
    Ok(shown)
}

/// Returns those that one run showed, or the new ones. The worst comes first.
pub(super) fn shown_by(connection: &Connection, run: Option<i64>) -> Result<Vec<(Weakening, i64)>> {
    type Row = (String, String, Option<String>, String, String, String, i64);
    let select = "SELECT time, origin, project, kind, what, sentence, rowid FROM weakenings
                  WHERE shown_run IS ?";
    let mut found = Vec::new();
    for row in query::<Row, Vec<_>>(connection, select, [run])? {
        let (time, origin, project, kind, what, sentence, rowid) = row;
        let weakening = Weakening {
            kind: kind.parse()?,
            origin: origin.into(),
            time: time.parse()?,
            project: project.map(Into::into),
            what: what.into(),
            sentence: sentence.into(),
        };
        found.push((weakening, rowid));
    }
    found.sort_unstable();
    Ok(found)
}
