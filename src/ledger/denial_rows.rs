//! A denial ↔ a row of the `denials` table.

use std::sync::LazyLock;

use anyhow::Result;
use arcstr::ArcStr;
use foldhash::HashSet;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, Row};
use serde::Deserialize;
use serde::de::value::MapDeserializer;
use serde_json::Value;

use super::format::query;
use crate::denial::{Denial, FIELDS, Field, Workaround, time_text};

/// What the ledger knows of a denial besides its record.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct State {
    pub first_run: i64,
    /// None while it is new.
    pub shown_run: Option<i64>,
    /// The run that showed it before it became a workaround.
    pub earlier_shown_run: Option<i64>,
    pub was_workaround: bool,
    pub classifier: i64,
}

pub(crate) struct Stored {
    pub denial: Denial,
    pub state: State,
}

/// Two are equal if they make the same row.
impl PartialEq for Stored {
    fn eq(&self, other: &Stored) -> bool {
        self.state == other.state
            && self.denial.detail.is_first_hand == other.denial.detail.is_first_hand
            && self.denial.fields() == other.denial.fields()
            && Workaround::of(&self.denial) == Workaround::of(&other.denial)
    }
}

const OWN_COLUMNS: [&str; 7] = [
    "first_run",
    "shown_run",
    "was_workaround",
    "classifier",
    "first_hand",
    "earlier_shown_run",
    "evidence",
];
static COLUMNS: LazyLock<String> =
    LazyLock::new(|| [&FIELDS[..], &OWN_COLUMNS].concat().join(", "));
static REPLACE: LazyLock<String> = LazyLock::new(|| {
    let slots = vec!["?"; FIELDS.len() + OWN_COLUMNS.len()].join(", ");
    format!("REPLACE INTO denials ({}) VALUES ({slots})", *COLUMNS)
});

pub(crate) fn write(connection: &Connection, denial: &Denial, state: State) -> Result<()> {
    let time = denial.time.map(time_text).unwrap_or_default();
    let channels = serde_json::to_string(&denial.seen_in)?;
    let fields = denial.fields().map(|field| match field {
        Field::Null => ValueRef::Null,
        Field::Text(text) => text.into(),
        Field::Time(_) => time.as_str().into(),
        Field::Number(number) => ValueRef::Integer(number as i64),
        Field::Channels(_) => channels.as_str().into(),
    });
    let own = [
        Some(state.first_run),
        state.shown_run,
        Some(state.was_workaround.into()),
        Some(state.classifier),
        Some(denial.detail.is_first_hand.into()),
        state.earlier_shown_run,
    ];
    let own = own.map(|number| number.map_or(ValueRef::Null, ValueRef::Integer));
    let workaround = Workaround::of(denial).map(|kept| serde_json::to_string(&kept)).transpose()?;
    let workaround = workaround.as_deref().map_or(ValueRef::Null, ValueRef::from);
    let values = rusqlite::params_from_iter(fields.into_iter().chain(own).chain([workaround]));
    connection.prepare_cached(&REPLACE)?.execute(values)?;
    Ok(())
}

pub(crate) fn delete(connection: &Connection, denial: &Denial) -> Result<()> {
    connection.prepare_cached("DELETE FROM denials WHERE id = ?")?.execute([denial.id.as_str()])?;
    Ok(())
}

/// Hands each row that meets `condition` to `take`.
pub(crate) fn each(
    connection: &Connection,
    condition: &str,
    values: impl Params,
    mut take: impl FnMut(Stored),
) -> Result<()> {
    let query = format!("SELECT {} FROM denials WHERE {condition}", *COLUMNS);
    let mut select = connection.prepare_cached(&query)?;
    let mut rows = select.query(values)?;
    while let Some(row) = rows.next()? {
        let own = FIELDS.len();
        let state = State {
            first_run: row.get(own)?,
            shown_run: row.get(own + 1)?,
            was_workaround: row.get(own + 2)?,
            classifier: row.get(own + 3)?,
            earlier_shown_run: row.get(own + 5)?,
        };
        let mut denial = denial(row)?;
        denial.detail.is_first_hand = row.get(own + 4)?;
        if let Ok(text) = row.get_ref(own + 6)?.as_str() {
            Workaround::restore_text(text, &mut denial);
        }
        take(Stored { denial, state });
    }
    Ok(())
}

pub(crate) fn select(
    connection: &Connection,
    condition: &str,
    values: impl Params,
) -> Result<Vec<Stored>> {
    let mut rows = Vec::new();
    each(connection, condition, values, |row| rows.push(row))?;
    Ok(rows)
}

/// Yields chosen rows a few thousand at a time, so that they are never all in memory.
pub(crate) struct Batches<'a> {
    connection: &'a Connection,
    rowids: std::vec::IntoIter<(i64,)>,
    texts: HashSet<ArcStr>,
}

impl<'a> Batches<'a> {
    /// `select` gives the rowids.
    pub(super) fn of(
        connection: &'a Connection,
        select: &str,
        values: impl Params,
    ) -> Result<Self> {
        let rowids: Vec<_> = query(connection, select, values)?;
        Ok(Batches { connection, rowids: rowids.into_iter(), texts: HashSet::default() })
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Vec<Denial>>;

    fn next(&mut self) -> Option<Self::Item> {
        const BATCH: usize = 8192;
        if self.rowids.len() == 0 {
            return None;
        }
        let mut denials = Vec::new();
        let read = self.rowids.by_ref().take(BATCH).try_for_each(|rowid| {
            each(self.connection, "rowid = ?", rowid, |Stored { mut denial, .. }| {
                denial.share_texts(&mut self.texts);
                denials.push(denial);
            })
        });
        Some(read.map(|()| denials))
    }
}

/// Reads a row whose first columns are `FIELDS`.
pub(crate) fn denial(row: &Row) -> serde_json::Result<Denial> {
    let values = FIELDS.iter().enumerate().map(|(index, &name)| {
        let value = match row.get_ref(index) {
            Ok(ValueRef::Text(list)) if name == "seen_in" => {
                serde_json::from_slice(list).unwrap_or_default()
            }
            Ok(ValueRef::Text(text)) => String::from_utf8_lossy(text).into(),
            Ok(ValueRef::Integer(number)) => number.into(),
            _ => Value::Null,
        };
        (name, value)
    });
    Denial::deserialize(MapDeserializer::new(values))
}
