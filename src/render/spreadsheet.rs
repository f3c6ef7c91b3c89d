//! What CSV, xlsx and the page share: the columns of a denial, and how much is shown.

use std::borrow::Cow;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::style::offset_name;
use super::text::printable_lines;
use crate::denial::{Channel, Denial, FIELDS, Field};
use crate::report::{Cell, Table, plural};

/// Excel's limit, in UTF-16 units.
const CELL_LIMIT: usize = 32_767;
const CUT_MARK: &str = "…[cut]";

pub(crate) enum Value<'a> {
    Empty,
    Text(Cow<'a, str>),
    Number(u64),
    Rate(f64),
    Date(DateTime),
}

impl<'a> Value<'a> {
    pub(crate) fn of(cell: &'a Cell, zone: &TimeZone) -> Value<'a> {
        match cell {
            Cell::Empty => Value::Empty,
            Cell::Text(text) | Cell::Path(text) | Cell::Marked(text, _) | Cell::Id(text, _) => {
                Value::Text(text.as_str().into())
            }
            Cell::Json(value) => Value::Text(format!("{value:#}").into()),
            Cell::Count(number) | Cell::Bar { value: number, .. } => Value::Number(*number),
            Cell::Rate(rate) => Value::Rate(*rate),
            Cell::Time(time) | Cell::Recency(time) => Value::Date(zone.to_datetime(*time)),
        }
    }

    fn of_field(field: Field<'a>, zone: &TimeZone) -> Value<'a> {
        match field {
            Field::Null => Value::Empty,
            Field::Text(text) => Value::Text(text.into()),
            Field::Number(number) => Value::Number(number),
            Field::Time(time) => Value::Date(zone.to_datetime(time)),
            Field::Channels(channels) => {
                Value::Text(channels.iter().map(Channel::name).collect::<Vec<_>>().join(" ").into())
            }
        }
    }
}

pub(crate) fn headings() -> impl Iterator<Item = &'static str> {
    let [time, rest @ ..] = FIELDS;
    [time, "utc_offset"].into_iter().chain(rest)
}

/// Returns the values that `headings` names. Their text is not yet safe.
pub(crate) fn values<'a>(denial: &'a Denial, zone: &TimeZone) -> impl Iterator<Item = Value<'a>> {
    let [time, rest @ ..] = denial.fields();
    let offset = denial
        .time
        .map_or(Value::Empty, |time| Value::Text(offset_name(zone.to_offset(time)).into()));
    let rest = rest.into_iter().map(|field| Value::of_field(field, zone));
    [Value::of_field(time, zone), offset].into_iter().chain(rest)
}

/// Returns foreign text with its lines and tabs, cut visibly where a cell can hold no more.
pub(crate) fn cell_text(text: &str) -> Cow<'_, str> {
    // A unit takes at most three bytes, so what lies beyond this would be cut anyway.
    let safe = printable_lines(&text[..text.floor_char_boundary(4 * CELL_LIMIT)]);
    if safe.len() <= CELL_LIMIT || safe.encode_utf16().count() <= CELL_LIMIT {
        return safe;
    }
    let mut units = CUT_MARK.encode_utf16().count();
    let fitting = safe.chars().take_while(|c| {
        units += c.len_utf16();
        units <= CELL_LIMIT
    });
    fitting.chain(CUT_MARK.chars()).collect()
}

/// A page or a sheet shows this many rows of a table. More would be slow to open and go unread.
pub(crate) const MAX_ROWS: usize = 1000;

pub(crate) fn rows_left_out(table: &Table) -> Option<String> {
    let more = table.rows.len().saturating_sub(MAX_ROWS);
    (more > 0).then(|| format!("The csv and json formats hold {}.", plural(more, "more row")))
}
