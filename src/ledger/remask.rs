//! Puts what is stored through today's masker, which may know secrets that an earlier one missed.

use anyhow::Result;
use rusqlite::params;

use super::{AuditRun, rows};
use crate::denial::{Denial, Workaround};
use crate::redact::{redact, redact_denials};

/// How many rows are in memory at a time.
const BATCH: i64 = 4096;

impl AuditRun {
    pub(super) fn mask_again(&self) -> Result<()> {
        let last = "SELECT coalesce(max(rowid), 0) FROM denials";
        let last: i64 = self.connection.query_row(last, [], |row| row.get(0))?;
        let next = "SELECT min(rowid) FROM denials WHERE rowid BETWEEN ? AND ?";
        let mut from = 0;
        // A row that is written again moves to the end, and needs no second look there.
        while let Some(first) =
            self.connection.query_row(next, [from, last], |row| row.get::<_, Option<i64>>(0))?
        {
            from = first.saturating_add(BATCH);
            let stored = rows::select(&self.connection, "rowid >= ? AND rowid < ?", [first, from])?;
            let mut masked: Vec<Denial> = stored.iter().map(|row| row.denial.clone()).collect();
            redact_denials(&mut masked);
            for (row, masked) in stored.iter().zip(&masked) {
                if masked.fields() != row.denial.fields()
                    || Workaround::of(masked) != Workaround::of(&row.denial)
                {
                    self.delete(&row.denial)?;
                    rows::write(&self.connection, masked, row.state)?;
                    self.mask_names_from(&row.denial, masked)?;
                }
            }
        }
        let others = [
            ("known", "name"),
            ("calls", "tool"),
            ("sessions", "project"),
            ("sessions", "repository"),
            ("sessions", "permission_mode"),
            ("sessions", "client_version"),
        ];
        others.into_iter().try_for_each(|(table, column)| self.mask_column(table, column))
    }

    /// A secret may be known only by the rest of its record, so `known` follows the record.
    fn mask_names_from(&self, before: &Denial, after: &Denial) -> Result<()> {
        for (old, new) in [(&before.rule, &after.rule), (&before.hook, &after.hook)] {
            if let (Some(old), Some(new)) = (old, new) {
                self.replace("known", "name", old, new)?;
            }
        }
        let forget = "DELETE FROM known
                      WHERE kind = 'command' AND instr(?1, name) AND NOT instr(?2, name)";
        let subjects = params![before.subject.as_deref(), after.subject.as_deref()];
        self.connection.prepare_cached(forget)?.execute(subjects)?;
        Ok(())
    }

    fn mask_column(&self, table: &str, column: &str) -> Result<()> {
        let select = format!("SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL");
        let mut select = self.connection.prepare(&select)?;
        let texts: Vec<String> =
            select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        texts.iter().try_for_each(|text| self.replace(table, column, text, &redact(text)))
    }

    fn replace(&self, table: &str, column: &str, old: &str, new: &str) -> Result<()> {
        if old != new {
            let update = format!("UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?");
            self.connection.prepare_cached(&update)?.execute([new, old])?;
        }
        Ok(())
    }
}
