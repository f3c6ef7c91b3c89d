//! Whose files they are: a name that is the same every night.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use regex::Regex;

use super::layout;

const EXTENSIONS: [&str; 7] = [".gz", ".zst", ".tgz", ".tzst", ".tar", ".zip", ".jsonl"];

/// Returns what `--origin-from` finds in a file's name: its first group, or all that it matched.
pub(crate) fn chosen<'n>(pattern: &Regex, name: &'n str) -> Option<&'n str> {
    let groups = pattern.captures(name)?;
    Some(groups.iter().skip(1).flatten().next().or(groups.get(0))?.as_str())
}

/// Returns the origin itself, and its user and machine if it is like `pc7/dev` or `dev@pc7`.
pub(crate) fn names_of(origin: &str) -> impl Iterator<Item = &str> {
    std::iter::once(origin).chain(origin.split(['/', '@']))
}

/// The name of the home in `folder`, and of its machine where the path goes through `home` or
/// `Users`, or ends in `root`.
pub(crate) fn of_folder(folder: &str) -> Option<String> {
    let mut names = names(folder).filter(|name| name != "-" && !name.ends_with(':')).peekable();
    let name = names.next()?;
    if names.next_if_eq("Users").is_some() {
        names.next_if(|above| layout::is_drive(above));
    } else if names.next_if_eq("home").is_none() && name != "root" {
        return Some(name);
    }
    Some(on_machine(names.next(), name))
}

/// The name of an account's home, in an archive that holds only its machine.
pub(crate) fn of_account_in(archive: &str, home: &str) -> Option<String> {
    Some(on_machine(Some(of_archive(archive)?), names(home).next()?))
}

fn on_machine(machine: Option<String>, user: String) -> String {
    match machine {
        Some(machine) if machine != user => format!("{machine}/{user}"),
        _ => user,
    }
}

/// The name of the home that a config folder belongs to.
pub(crate) fn of_config(config: &str) -> Option<String> {
    of_folder(layout::home_of(config).unwrap_or(config))
}

/// An archive that is named only by its date or its content takes the name of the folder above it.
/// Standard input has none.
pub(crate) fn of_archive(archive: &str) -> Option<String> {
    names(archive)
        .find(|name| !matches!(name.as_str(), ".claude" | "claude" | "projects"))
        .filter(|name| name != "-")
}

/// Returns the date in the name of an upload, or else in a folder above it that is named by a date
/// alone. It is taken for UTC.
pub(crate) fn date_in_name(path: &str) -> Option<Timestamp> {
    let mut parts = path.trim_end_matches('/').rsplit('/');
    let (own, above) = (parts.next()?, parts.next().filter(|part| undated(part).is_empty()));
    [own].into_iter().chain(above).find_map(|part| {
        let date = &part[first_date(part)?];
        let digits: String = date.chars().filter(char::is_ascii_digit).take(14).collect();
        if digits == date && digits.len() == 10 {
            return Timestamp::from_second(digits.parse().ok()?).ok();
        }
        // With the year last, the day cannot be told from the month.
        date.get(..4)?.parse::<u16>().ok()?;
        let time = DateTime::strptime("%Y%m%d%H%M%S", format!("{digits:0<14}")).ok()?;
        TimeZone::UTC.to_timestamp(time).ok()
    })
}

/// The parts of a path that are more than a date, the last first.
fn names(path: &str) -> impl Iterator<Item = String> {
    let mut parts: Vec<String> = path.split('/').map(undated).collect();
    // A date can be spread over folders: `2027/01/03`.
    if let Some(year) =
        parts.windows(3).rposition(|date| date_length(date.join("-").as_bytes()).is_some())
    {
        parts.drain(year..year + 3);
    }
    parts.into_iter().rev().filter(|name| !name.is_empty())
}

/// One part of a path without its extensions, dates and times.
fn undated(part: &str) -> String {
    // A date may stand before or after an extension.
    without_endings(&without_dates(without_endings(part))).to_owned()
}

fn without_endings(part: &str) -> &str {
    let mut name = part.strip_suffix('!').unwrap_or(part);
    for extension in EXTENSIONS {
        let stem =
            name.len().checked_sub(extension.len()).and_then(|end| name.split_at_checked(end));
        name = stem
            .filter(|(_, end)| end.eq_ignore_ascii_case(extension))
            .map_or(name, |(stem, _)| stem);
    }
    // A browser numbers a second download.
    name.strip_suffix(')')
        .and_then(|name| name.rsplit_once(" ("))
        .filter(|(_, copy)| copy.parse::<u8>().is_ok())
        .map_or(name, |(name, _)| name)
}

fn without_dates(mut rest: &str) -> String {
    const JOINERS: [char; 4] = ['-', '_', '.', ' '];
    let mut kept = String::new();
    while let Some(date) = first_date(rest) {
        kept.push_str(rest[..date.start].trim_end_matches(JOINERS));
        rest = &rest[date.end..];
        if kept.is_empty() {
            rest = rest.trim_start_matches(JOINERS);
        }
    }
    kept + rest
}

fn first_date(text: &str) -> Option<std::ops::Range<usize>> {
    let text = text.as_bytes();
    let mut starts = (0..text.len()).filter(|&at| at == 0 || !text[at - 1].is_ascii_digit());
    starts.find_map(|at| Some(at..at + date_length(&text[at..])?))
}

/// Returns the length of the first shape that `text` starts with. In a shape, `9` is a digit and
/// `-` any joiner.
fn fit(text: &[u8], shapes: &[&str]) -> Option<usize> {
    let shape = shapes.iter().find(|shape| {
        text.len() >= shape.len()
            && !text.get(shape.len()).is_some_and(u8::is_ascii_digit)
            && shape.bytes().zip(text).all(|(wanted, &byte)| match wanted {
                b'9' => byte.is_ascii_digit(),
                b'-' => b"-_.: T+".contains(&byte),
                wanted => byte == wanted,
            })
    });
    shape.map(|shape| shape.len())
}

/// The length of the date, and any time, that `text` starts with.
fn date_length(text: &[u8]) -> Option<usize> {
    // Seconds since 1970, and a date with its year last.
    if let Some(length) = fit(text, &["1799999999", "1899999999", "99-99-2099"]) {
        return Some(length);
    }
    let date = fit(text, &["2099-99-99", "20999999999999", "209999999999", "20999999"])?;
    let digits: Vec<u8> = text
        .iter()
        .filter(|byte| byte.is_ascii_digit())
        .take(8)
        .map(|digit| digit - b'0')
        .collect();
    if !(1..=12).contains(&(digits[4] * 10 + digits[5]))
        || !(1..=31).contains(&(digits[6] * 10 + digits[7]))
    {
        return None;
    }
    let Some(time) = fit(&text[date..], &["-99-99-99", "-999999", "-99-99", "-9999"]) else {
        return Some(date);
    };
    Some(date + time + fit(&text[date + time..], &["Z", "+99-99", "+9999"]).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_extensions_are_no_part_of_an_origin() {
        let archives = [
            "/in/2027-01-02/pc7.tgz!/",
            "/in/pc7-2027-01-03.zip!/",
            "/in/20270103_pc7.tar.gz!/",
            "/in/pc7_2027-01-03T02-00-00Z.tar.zst!/",
            "/in/pc7/2027-01-03.ZIP!/",
            "/in/pc7.20270103-0200.tar!/",
            "/in/pc7-1798900000.tgz!/",
            "/in/pc7-03-01-2027 (1).zip!/",
            "/in/pc7/2027/01/03.tgz!/",
            "/in/pc7/claude.tgz!/",
        ];
        for archive in archives {
            assert_eq!(of_archive(archive).as_deref(), Some("pc7"), "{archive}");
        }
        assert_eq!(of_archive("/in/asset-20991399.tar!/").as_deref(), Some("asset-20991399"));
    }

    #[test]
    fn an_upload_is_dated_by_its_name_or_by_a_folder_that_is_only_a_date() {
        let cases = [
            ("/in/pc7-2027-01-03.zip!/", Some("2027-01-03T00:00:00Z")),
            ("/in/pc7.20270103-0215.tar!/", Some("2027-01-03T02:15:00Z")),
            ("/in/2027-01-02/pc7/", Some("2027-01-02T00:00:00Z")),
            ("/in/pc7-1798900000.tgz!/", Some("2027-01-02T14:26:40Z")),
            ("/audit-2027-01-02/pc7.tgz!/", None),
            ("/in/pc7-03-01-2027.zip!/", None),
        ];
        for (name, time) in cases {
            assert_eq!(date_in_name(name), time.map(|time| time.parse().unwrap()), "{name}");
        }
    }

    #[test]
    fn a_home_is_named_with_its_machine() {
        assert_eq!(of_config("/in/pc7-2027-01-03/home/dev/.claude/").as_deref(), Some("pc7/dev"));
        assert_eq!(of_config("/in/pc7/2027-01-03/.claude/").as_deref(), Some("pc7"));
        assert_eq!(of_config("/in/pc7/c/Users/dev/.claude/").as_deref(), Some("pc7/dev"));
        assert_eq!(of_config("/in/pc7.zip!/D$/Users/dev/.claude/").as_deref(), Some("pc7/dev"));
        assert_eq!(of_config("C:/Users/dev/.claude/").as_deref(), Some("dev"));
    }
}
