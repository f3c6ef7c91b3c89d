//! Brings what an earlier version stored up to date. `denial::format_1` has what applies to single
//! records, wherever they were stored.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::format::query;
use super::{denial_rows, flagged};
use crate::denial::{Denial, Workaround, time_text};
use crate::redact::{redact, redact_denials};

/// How many rows are in memory at a time.
const BATCH: i64 = 4096;

/// Starts the first run of a new revision.
pub(super) fn revise(connection: &Connection, horizon: Timestamp) -> Result<()> {
    mask_again(connection)?;
    flagged::mask_again(connection)?;
    connection.execute("UPDATE inputs SET context = NULL", [])?;
    // Format 1 stored the times of wrong clocks too.
    let forget = "UPDATE origins SET last_activity = NULL WHERE last_activity > ?";
    connection.execute(forget, [time_text(horizon)])?;
    Ok(())
}

/// Renames the origins that format 1 named after their machine, such as `pc7` for today's
/// `pc7/dev`, once a run hears the longer name. Returns each old name with its new one.
pub(super) fn add_users(connection: &Connection, run: i64) -> Result<Vec<(String, String)>> {
    // The names between `pc7/` and `pc70` are those that start with `pc7/`.
    let select = "SELECT former.origin, min(current.origin), count(*) FROM origins AS former
                  JOIN runs ON runs.run = former.last_run AND runs.revision IS NULL
                  JOIN origins AS current ON current.last_run = ?1
                  AND current.origin > former.origin || '/'
                  AND current.origin < former.origin || '0'
                  WHERE former.successor IS NULL AND former.last_run < ?1
                  GROUP BY former.origin";
    let machines: Vec<(String, String, i64)> = query(connection, select, [run])?;
    if machines.is_empty() {
        return Ok(Vec::new());
    }
    let only_users: HashMap<&String, Option<&String>> =
        machines.iter().map(|(name, user, count)| (name, (*count == 1).then_some(user))).collect();
    // Of several users, only the session tells whose a denial is.
    let select = "SELECT DISTINCT session_id, origin FROM sessions
                  WHERE session_id IS NOT NULL AND origin GLOB '*/*'";
    let mut owners = BTreeMap::new();
    for (session, origin) in query::<(String, String), Vec<_>>(connection, select, [])? {
        let machine = origin.split('/').next().unwrap_or_default().to_owned();
        owners.entry((machine, Some(session))).or_insert(origin);
    }
    let select = "SELECT rowid, origin, session_id FROM denials WHERE origin IS NOT NULL";
    let denials: Vec<(i64, String, Option<String>)> = query(connection, select, [])?;
    let mut rename = connection.prepare("UPDATE denials SET origin = ? WHERE rowid = ?")?;
    for (rowid, machine, session) in denials {
        if let Some(&only_user) = only_users.get(&machine)
            && let Some(origin) = owners.get(&(machine, session)).or(only_user)
        {
            rename.execute(params![origin, rowid])?;
        }
    }
    Ok(machines.into_iter().map(|(machine, user, _)| (machine, user)).collect())
}

/// Puts what is stored through today's masker, which may know secrets that an earlier one missed.
/// Each row also gets today's severity, for those who query the table.
fn mask_again(connection: &Connection) -> Result<()> {
    let last = "SELECT coalesce(max(rowid), 0) FROM denials";
    let last: i64 = connection.query_row(last, [], |row| row.get(0))?;
    let next = "SELECT min(rowid) FROM denials WHERE rowid BETWEEN ? AND ?";
    let mut from = 0;
    // A row that is written again moves to the end, and needs no second look there.
    while let Some(first) =
        connection.query_row(next, [from, last], |row| row.get::<_, Option<i64>>(0))?
    {
        from = first.saturating_add(BATCH);
        let stored = denial_rows::select(connection, "rowid >= ? AND rowid < ?", [first, from])?;
        let mut masked: Vec<Denial> = stored.iter().map(|row| row.denial.clone()).collect();
        redact_denials(&mut masked);
        for (row, masked) in stored.iter().zip(&masked) {
            if masked.fields() != row.denial.fields()
                || Workaround::of(masked) != Workaround::of(&row.denial)
            {
                denial_rows::delete(connection, &row.denial)?;
                denial_rows::write(connection, masked, row.state)?;
                mask_names_from(connection, &row.denial, masked)?;
            }
            let grade = "UPDATE denials SET severity = ?1 WHERE id = ?2 AND severity IS NOT ?1";
            connection.prepare_cached(grade)?.execute([masked.severity().name(), &masked.id])?;
        }
    }
    super::guards::mask_again(connection)?;
    let others = [
        ("guards", "config"),
        ("guards", "project"),
        ("weakenings", "project"),
        ("weakenings", "what"),
        ("weakenings", "sentence"),
        ("alerts", "project"),
        ("alerts", "file"),
        ("alerts", "why"),
        ("known", "name"),
        ("calls", "tool"),
        ("sessions", "project"),
        ("sessions", "repository"),
        ("sessions", "permission_mode"),
        ("sessions", "client_version"),
    ];
    others.into_iter().try_for_each(|(table, column)| mask_column(connection, table, column))
}

/// A secret may be known only by the rest of its record, so `known` follows the record.
fn mask_names_from(connection: &Connection, before: &Denial, after: &Denial) -> Result<()> {
    for (old, new) in [(&before.rule, &after.rule), (&before.hook, &after.hook)] {
        if let (Some(old), Some(new)) = (old, new) {
            replace(connection, "known", "name", old, new)?;
        }
    }
    let forget = "DELETE FROM known
                  WHERE kind = 'command' AND instr(?1, name) AND NOT instr(?2, name)";
    let subjects = params![before.subject.as_deref(), after.subject.as_deref()];
    connection.prepare_cached(forget)?.execute(subjects)?;
    Ok(())
}

fn mask_column(connection: &Connection, table: &str, column: &str) -> Result<()> {
    let select = format!("SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL");
    let texts: Vec<(String,)> = query(connection, &select, [])?;
    texts.iter().try_for_each(|(text,)| replace(connection, table, column, text, &redact(text)))
}

fn replace(connection: &Connection, table: &str, column: &str, old: &str, new: &str) -> Result<()> {
    if old != new {
        let update = format!("UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?");
        connection.prepare_cached(&update)?.execute([new, old])?;
    }
    Ok(())
}
