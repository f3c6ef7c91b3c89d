//! Whose files they are: a name that is the same every night.

use super::layout;

const EXTENSIONS: [&str; 7] = [".gz", ".zst", ".tgz", ".tzst", ".tar", ".zip", ".jsonl"];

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
    let first_date = |text: &[u8]| {
        let mut starts = (0..text.len()).filter(|&at| at == 0 || !text[at - 1].is_ascii_digit());
        starts.find_map(|at| Some((at, date_length(&text[at..])?)))
    };
    let mut kept = String::new();
    while let Some((start, length)) = first_date(rest.as_bytes()) {
        kept.push_str(rest[..start].trim_end_matches(JOINERS));
        rest = &rest[start + length..];
        if kept.is_empty() {
            rest = rest.trim_start_matches(JOINERS);
        }
    }
    kept + rest
}

/// The length of the date, and any time, that `text` starts with.
fn date_length(text: &[u8]) -> Option<usize> {
    // `9` is a digit and `-` any joiner; the longest shape goes first.
    let fit = |text: &[u8], shapes: &[&str]| {
        let fits = |shape: &&&str| {
            let like = |(wanted, &byte): (u8, &u8)| match wanted {
                b'9' => byte.is_ascii_digit(),
                b'-' => b"-_.: T+".contains(&byte),
                wanted => byte == wanted,
            };
            text.len() >= shape.len()
                && shape.bytes().zip(text).all(like)
                && !text.get(shape.len()).is_some_and(u8::is_ascii_digit)
        };
        shapes.iter().find(fits).map(|shape| shape.len())
    };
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
    fn a_home_is_named_with_its_machine() {
        assert_eq!(of_config("/in/pc7-2027-01-03/home/dev/.claude/").as_deref(), Some("pc7/dev"));
        assert_eq!(of_config("/in/pc7/2027-01-03/.claude/").as_deref(), Some("pc7"));
        assert_eq!(of_config("/in/pc7/c/Users/dev/.claude/").as_deref(), Some("pc7/dev"));
        assert_eq!(of_config("/in/pc7.zip!/D$/Users/dev/.claude/").as_deref(), Some("pc7/dev"));
        assert_eq!(of_config("C:/Users/dev/.claude/").as_deref(), Some("dev"));
    }
}
