//! A denial ↔ a row of the `denials` table.

use std::sync::LazyLock;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, Row};
use serde::Deserialize;
use serde::de::value::MapDeserializer;
use serde_json::Value;

use crate::denial::{Denial, FIELDS, Field, time_text};

/// The ledger's own columns.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct State {
    pub first_run: i64,
    /// None while it is new.
    pub shown_run: Option<i64>,
    pub was_workaround: bool,
    pub classifier: i64,
}

static COLUMNS: LazyLock<String> = LazyLock::new(|| {
    format!("{}, first_run, shown_run, was_workaround, classifier", FIELDS.join(", "))
});
static REPLACE: LazyLock<String> = LazyLock::new(|| {
    format!("REPLACE INTO denials ({}) VALUES (?{})", *COLUMNS, ", ?".repeat(FIELDS.len() + 3))
});

pub fn write(connection: &Connection, denial: &Denial, state: State) -> anyhow::Result<()> {
    let (time, channels) =
        (denial.time.map(time_text).unwrap_or_default(), serde_json::to_string(&denial.seen_in)?);
    let values = denial.fields().map(|field| match field {
        Field::Null => ValueRef::Null,
        Field::Text(text) => text.into(),
        Field::Time(_) => time.as_str().into(),
        Field::Number(number) => ValueRef::Integer(number as i64),
        Field::Channels(_) => channels.as_str().into(),
    });
    let state = [
        Some(state.first_run),
        state.shown_run,
        Some(state.was_workaround.into()),
        Some(state.classifier),
    ];
    let state = state.map(|number| number.map_or(ValueRef::Null, ValueRef::Integer));
    connection
        .prepare_cached(&REPLACE)?
        .execute(rusqlite::params_from_iter(values.into_iter().chain(state)))?;
    Ok(())
}

/// Hands each row that meets `condition` to `take`.
pub fn each(
    connection: &Connection,
    condition: &str,
    params: impl Params,
    mut take: impl FnMut(Denial, State),
) -> anyhow::Result<()> {
    let mut select = connection
        .prepare_cached(&format!("SELECT {} FROM denials WHERE {condition}", *COLUMNS))?;
    let mut rows = select.query(params)?;
    while let Some(row) = rows.next()? {
        let own = FIELDS.len();
        let state = State {
            first_run: row.get(own)?,
            shown_run: row.get(own + 1)?,
            was_workaround: row.get(own + 2)?,
            classifier: row.get(own + 3)?,
        };
        take(denial(row)?, state);
    }
    Ok(())
}

fn denial(row: &Row) -> serde_json::Result<Denial> {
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
