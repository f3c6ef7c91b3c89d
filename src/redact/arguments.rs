//! Secrets in a command that is given as a list of its words, as in `run(["mysql", "-pk7x9"])`.

use std::ops::Range;

use super::{survey, value};

/// Returns the secrets of each argument, as the command line that they make shows them.
pub(super) fn secrets_of(program: &str, arguments: &[&str]) -> Vec<Vec<Range<usize>>> {
    let mut line = program.to_owned();
    let mut places = Vec::new();
    for argument in arguments {
        let quote = if argument.contains(' ') { "'" } else { "" };
        line.extend([" ", quote]);
        places.push(line.len()..line.len() + argument.len());
        line.extend([argument, quote]);
    }
    let mut secrets = vec![Vec::new(); arguments.len()];
    for secret in survey::secrets(&line) {
        let at = places.partition_point(|place| place.end <= secret.start);
        if let Some(place) = places.get(at).filter(|place| place.contains(&secret.start)) {
            let end = secret.end.min(place.end);
            secrets[at].push(secret.start - place.start..end - place.start);
        }
    }
    secrets
}

/// Returns the secrets in the lists of strings that a text holds, in any language.
pub(super) fn in_lists(text: &str) -> Vec<Range<usize>> {
    let (mut secrets, mut read_to) = (Vec::new(), 0);
    for bracket in memchr::memchr_iter(b'[', text.as_bytes()) {
        if bracket < read_to {
            continue;
        }
        let items;
        (items, read_to) = items_from(text, bracket + 1);
        if items.len() < 2 || items[0].is_none() {
            continue;
        }
        let words = items.iter().map(|item| item.clone().map_or("$NAME", |place| &text[place]));
        for (item, found) in items.iter().zip(secrets_of("", &Vec::from_iter(words))) {
            let Some(Range { start, .. }) = item else { continue };
            secrets.extend(found.iter().map(|secret| start + secret.start..start + secret.end));
        }
    }
    secrets
}

/// Returns the content of each string of a list, None for each variable, and where they end.
fn items_from(text: &str, mut at: usize) -> (Vec<Option<Range<usize>>>, usize) {
    let mut items = Vec::new();
    loop {
        at = text.len() - text[at..].trim_start().len();
        if let Some((content, after)) = value::string(text, at) {
            items.push(Some(content));
            at = after;
        } else {
            let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
            items.push(None);
            at = text.len() - text[at..].trim_start_matches(is_in_name).len();
        }
        if !text[at..].starts_with(',') {
            return (items, at);
        }
        at += 1;
    }
}
