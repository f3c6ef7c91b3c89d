//! The flagged calls in the ledger.
//!
//! A call has one row in `flagged_calls`, however many uploads hold it. Each of its flags has a row
//! in `flags` with the run that showed it, so a call is new again when it gains one.
//!
//! Older findings, exports and logs were not searched for flags. `flag_searches` remembers for each
//! origin how late both kinds of input reach, so that a gate knows when the ledger cannot tell.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use arcstr::ArcStr;
use rusqlite::types::{Value as Sql, ValueRef};
use rusqlite::{Connection, Params, Row, params, params_from_iter};
use serde::Deserialize;
use serde::de::value::MapDeserializer;
use serde_json::Value;

use super::format::query;
use super::run::AuditRun;
use crate::denial::time_text;
use crate::flagged::{self, Flag, FlaggedCall};
use crate::redact::{Masked, redact_flagged};
use crate::source::FlagSearch;

#[rustfmt::skip]
const FIELDS: [&str; 20] = [
    "time", "tool", "subject", "outcome", "decided_by", "flags", "took_ms", "permission_mode",
    "origin", "project", "branch", "session_id", "agent_id", "id", "file", "line", "severity",
    "client_version", "grounds", "minimal",
];
static COLUMNS: LazyLock<String> = LazyLock::new(|| FIELDS.join(", "));

/// Merges a scan's calls with the stored ones.
pub(super) fn store(run: &AuditRun, calls: Masked<Vec<FlaggedCall>>) -> Result<()> {
    let renames = run.has_new_names && run.origin_from.is_some();
    for sighting in calls.into_inner() {
        let stored = select(&run.connection, "id = ?", [sighting.id.as_str()])?.pop();
        let call = match stored {
            Some(stored) => {
                let mut call = stored.clone();
                if renames {
                    call.origin = sighting.origin.clone();
                }
                call.absorb(sighting);
                if call == stored {
                    continue;
                }
                call
            }
            None if run.erasures.cover_call(&run.connection, &sighting)? => continue,
            None => sighting,
        };
        write(&run.connection, &call, run.number)?;
    }
    Ok(())
}

/// A call that is stored already keeps its first run.
fn write(connection: &Connection, call: &FlaggedCall, first_run: i64) -> Result<()> {
    static UPSERT: LazyLock<String> = LazyLock::new(|| {
        let slots = Vec::from_iter((1..=FIELDS.len()).map(|at| format!("?{at}"))).join(", ");
        format!(
            "INSERT INTO flagged_calls ({0}, first_run) VALUES ({slots}, ?)
             ON CONFLICT (id) DO UPDATE SET ({0}) = ({slots})",
            *COLUMNS
        )
    });
    let mut row = serde_json::to_value(call.row())?;
    let values = FIELDS.map(|name| match row[name].take() {
        Value::Null => Sql::Null,
        Value::String(text) => Sql::Text(text),
        Value::Bool(is) => Sql::Integer(is.into()),
        Value::Number(number) => number.as_i64().map_or(Sql::Null, Sql::Integer),
        list => Sql::Text(list.to_string()),
    });
    let values = params_from_iter(values.into_iter().chain([Sql::Integer(first_run)]));
    connection.prepare_cached(&UPSERT)?.execute(values)?;
    let mut insert =
        connection.prepare_cached("INSERT OR IGNORE INTO flags VALUES (?, ?, NULL)")?;
    for flag in call.grounds.flags() {
        insert.execute([call.id.as_str(), flag.into()])?;
    }
    Ok(())
}

fn call(row: &Row) -> serde_json::Result<FlaggedCall> {
    let values = FIELDS.iter().enumerate().map(|(index, &name)| {
        let value = match (name, row.get_ref(index)) {
            ("grounds", Ok(ValueRef::Text(list))) => {
                serde_json::from_slice(list).unwrap_or_default()
            }
            ("minimal", Ok(ValueRef::Integer(number))) => (number != 0).into(),
            (_, Ok(ValueRef::Text(text))) => String::from_utf8_lossy(text).into(),
            (_, Ok(ValueRef::Integer(number))) => number.into(),
            _ => Value::Null,
        };
        (name, value)
    });
    FlaggedCall::deserialize(MapDeserializer::new(values))
}

fn rows(
    connection: &Connection,
    condition: &str,
    values: impl Params,
) -> Result<Vec<serde_json::Result<FlaggedCall>>> {
    let select = format!("SELECT {} FROM flagged_calls WHERE {condition}", *COLUMNS);
    let mut select = connection.prepare_cached(&select)?;
    Ok(select.query_map(values, |row| Ok(call(row)))?.collect::<Result<_, _>>()?)
}

fn select(
    connection: &Connection,
    condition: &str,
    values: impl Params,
) -> Result<Vec<FlaggedCall>> {
    Ok(rows(connection, condition, values)?.into_iter().collect::<Result<_, _>>()?)
}

/// Returns every call, and how many rows are damaged.
pub(super) fn all(connection: &Connection) -> Result<(Vec<FlaggedCall>, usize)> {
    let rows = rows(connection, "1", [])?;
    let count = rows.len();
    let calls = Vec::from_iter(rows.into_iter().flatten());
    let damaged = count - calls.len();
    Ok((calls, damaged))
}

/// Returns the calls that a run showed, as they were then. Without a run, it is the new ones.
pub(super) fn shown_in(connection: &Connection, run: Option<i64>) -> Result<Vec<FlaggedCall>> {
    let mut calls = select(connection, "id IN (SELECT id FROM flags WHERE shown_run IS ?)", [run])?;
    for call in &mut calls {
        let select = "SELECT flag, shown_run FROM flags WHERE id = ?";
        let flags: Vec<(String, Option<i64>)> = query(connection, select, [call.id.as_str()])?;
        for (flag, shown) in flags {
            let flag: Flag = flag.parse()?;
            if shown.unwrap_or(i64::MAX) > run.unwrap_or(i64::MAX) {
                call.grounds.keep_flags(|kept| kept != flag);
            } else if shown != run {
                call.old_flags.push(flag);
            }
        }
    }
    Ok(flagged::keep_each_once(calls))
}

pub(super) fn mark_shown(run: &AuditRun, calls: &[FlaggedCall]) -> Result<()> {
    let update = "UPDATE flags SET shown_run = ? WHERE id = ? AND shown_run IS NULL";
    calls.iter().try_for_each(|call| run.execute(update, params![run.number, &*call.id]).map(drop))
}

/// Puts the calls through today's masker.
pub(super) fn mask_again(connection: &Connection) -> Result<()> {
    let mut last = String::new();
    loop {
        let batch = select(connection, "id > ? ORDER BY id LIMIT 4096", [&last])?;
        let Some(end) = batch.last() else { return Ok(()) };
        last = end.id.to_string();
        for stored in batch {
            let mut masked = stored.clone();
            redact_flagged(&mut masked);
            if masked != stored {
                write(connection, &masked, 0)?;
            }
        }
    }
}

/// Takes the flag from each call whose denial a new revision has found to be no workaround.
pub(super) fn retract_workarounds(connection: &Connection) -> Result<()> {
    let retracted = "id IN (SELECT flagged_calls.id FROM flagged_calls, json_each(grounds)
                     JOIN denials ON denials.id = value ->> 'denial'
                     WHERE aftermath IS NOT 'workaround')";
    for mut call in select(connection, retracted, [])? {
        let id = [call.id.as_str()];
        connection.execute("DELETE FROM flags WHERE id = ? AND flag = 'workaround'", id)?;
        call.grounds.keep_flags(|flag| flag != Flag::Workaround);
        if call.grounds.is_empty() {
            connection.execute("DELETE FROM flagged_calls WHERE id = ?", id)?;
        } else {
            write(connection, &call, 0)?;
        }
    }
    Ok(())
}

/// Returns false for an erased origin, which gets no row.
/// An input without times reaches to the empty text.
pub(super) fn note_search(run: &AuditRun, search: &FlagSearch) -> Result<bool> {
    let upsert =
        "INSERT INTO flag_searches SELECT origin, ?2, ?3, ?4 FROM origins WHERE origin = ?1
                  ON CONFLICT (origin) DO UPDATE SET
                  searched = coalesce(max(searched, ?2), searched, ?2),
                  unsearched = coalesce(max(unsearched, ?3), unsearched, ?3),
                  calls_without_settings = iif(?2 IS NULL, calls_without_settings, ?4)";
    let [searched, unsearched] = [search.searched, search.unsearched]
        .map(|reach| reach.map(|time| time.map(time_text).unwrap_or_default()));
    let unseen = i64::try_from(search.calls_without_settings).unwrap_or(i64::MAX);
    Ok(run.execute(upsert, params![search.origin.as_str(), searched, unsearched, unseen])? > 0)
}

/// Returns each origin's count as of the last run that searched it.
pub(super) fn calls_without_settings(connection: &Connection) -> Result<Vec<(ArcStr, usize)>> {
    let select =
        "SELECT origin, calls_without_settings FROM flag_searches WHERE calls_without_settings > 0";
    let counts: Vec<(String, i64)> = query(connection, select, [])?;
    Ok(counts.into_iter().map(|(origin, count)| (origin.into(), count as usize)).collect())
}

/// Returns the origins whose latest calls were searched for flags.
pub(super) fn searched_origins(connection: &Connection) -> Result<BTreeSet<ArcStr>> {
    let select = "SELECT origin FROM flag_searches WHERE searched >= coalesce(unsearched, '')";
    let names: Vec<(String,)> = query(connection, select, [])?;
    Ok(names.into_iter().map(|(name,)| name.into()).collect())
}
