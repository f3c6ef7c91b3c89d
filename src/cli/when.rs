//! Time zones and times, as options spell them.

use anyhow::{Context, Result, ensure};
use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

use crate::words::is_among;

pub(crate) fn timezone(name: Option<&str>) -> Result<TimeZone> {
    match name {
        None | Some("local") => Ok(TimeZone::system()),
        Some(name) if name.eq_ignore_ascii_case("utc") => Ok(TimeZone::UTC),
        Some(name) => DateTimeParser::new().parse_time_zone(name).ok().with_context(|| {
            format!(
                "--timezone {name}: expected a name such as Asia/Tokyo or UTC, \
                 or an offset such as +09:00"
            )
        }),
    }
}

/// The first and last instant that `text` covers: a date is a whole day, and `2027-01` a month.
pub(crate) fn span(text: &str, now: &ZonedDateTime) -> Result<(Timestamp, Timestamp)> {
    let zone = now.time_zone();
    let instant = if let Ok(time) = text.parse::<Timestamp>() {
        time
    } else if let Ok(ago) = text.parse::<Span>() {
        now.checked_sub(ago.abs())?.timestamp()
    } else if let Ok(date) = text.parse::<Date>()
        && !text.contains([':', 'T', ' '])
    {
        let day = date.to_zoned_datetime(zone.clone())?;
        return Ok((day.timestamp(), day.end_of_day()?.timestamp()));
    } else if let Ok(first) = format!("{text}-01").parse::<Date>()
        && text.len() == "2027-01".len()
    {
        let last = first.last_of_month().to_zoned_datetime(zone.clone())?.end_of_day()?;
        return Ok((first.to_zoned_datetime(zone.clone())?.timestamp(), last.timestamp()));
    } else {
        let time = text
            .parse::<DateTime>()
            .ok()
            .context("expected an age such as 7d, 2027-01, 2027-01-02, or a timestamp")?;
        zone.to_timestamp(time)?
    };
    Ok((instant, instant))
}

/// Returns the `span` for an option that drops what lies beyond it. It refuses an age such as `6m`:
/// months would be meant, and all but six minutes lost.
pub(crate) fn cutoff(text: &str, now: &ZonedDateTime) -> Result<(Timestamp, Timestamp)> {
    let is_iso = text.trim_start_matches(['+', '-']).starts_with(['P', 'p']);
    let units = Vec::from_iter(text.split(|letter: char| !letter.is_ascii_alphabetic()));
    let has_hours = text.parse::<Span>().is_ok_and(|age| age.get_hours() != 0);
    ensure!(
        is_iso || has_hours || !is_among("m", &units),
        "m may mean months or minutes: write mo or min, as in 6mo"
    );
    span(text, now)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_ages_are_read_in_the_chosen_zone() {
        let now = "2027-01-02T03:00:00Z"
            .parse::<Timestamp>()
            .unwrap()
            .to_zoned_datetime(timezone(Some("+09:00")).unwrap());
        let read = |text| span(text, &now).map(|(first, last)| format!("{first} {last}")).ok();
        assert_eq!(
            read("2027-01-01").unwrap(),
            "2026-12-31T15:00:00Z 2027-01-01T14:59:59.999999999Z"
        );
        assert_eq!(read("7d").unwrap(), "2026-12-26T03:00:00Z 2026-12-26T03:00:00Z");
        assert_eq!(read("2027-01-01 09:30").unwrap(), "2027-01-01T00:30:00Z 2027-01-01T00:30:00Z");
        assert_eq!(read("2026-02").unwrap(), "2026-01-31T15:00:00Z 2026-02-28T14:59:59.999999999Z");
        assert_eq!(read("2026-13"), None);
        assert_eq!(read("01/02/2027"), None);
    }

    #[test]
    fn a_cutoff_takes_no_unit_that_has_two_meanings() {
        let now = Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
        for text in ["6m", "6M", "6 m ago", "1y6m", "2d 3m"] {
            assert!(cutoff(text, &now).is_err(), "{text}");
        }
        for text in ["6mo", "6min", "1h30m", "P6M", "PT6M", "7d", "1969-06"] {
            assert!(cutoff(text, &now).is_ok(), "{text}");
        }
    }
}
