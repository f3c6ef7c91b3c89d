//! Masks secrets. One pass over a text looks for keywords; the rest of the work is done only where they are.

mod names;
mod shapes;
mod value;

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use arcstr::ArcStr;
use foldhash::HashMap;
use serde_json::Value;

use self::shapes::SHAPES;
use crate::denial::{Denial, MASK};

/// The text with each secret replaced by `MASK`. Borrowed if it has none.
pub fn redact(text: &str) -> Cow<'_, str> {
    let Some(mut masked) = mask(text) else { return text.into() };
    // A mask can lay bare the start of a secret that was joined to the one before it.
    for _ in 0..3 {
        let Some(again) = mask(&masked) else { break };
        masked = again;
    }
    masked.into()
}

/// Masks every field that holds words from a call, a person or a settings file.
/// Those that identify the denial or say where it is stay as they are.
pub fn redact_denials(denials: &mut [Denial]) {
    // Neighbours share many of their texts. Each is kept beside its masked form, so that its address stays its own.
    let mut done: HashMap<*const u8, (ArcStr, ArcStr)> = HashMap::default();
    for Denial {
        tool,
        subject,
        reason,
        rule,
        hook,
        aftermath_subject,
        branch,
        agent_type,
        message,
        ..
    } in denials
    {
        for text in
            [tool, subject, reason, rule, hook, aftermath_subject, branch, agent_type, message]
                .into_iter()
                .flatten()
        {
            let masked = || match redact_structure(text).map_or_else(|| redact(text), Cow::Owned) {
                Cow::Owned(masked) => (text.clone(), masked.into()),
                Cow::Borrowed(_) => (text.clone(), text.clone()),
            };
            *text = done.entry(text.as_ptr()).or_insert_with(masked).1.clone();
        }
    }
}

/// A subject can be a whole input as JSON, whose structure tells more than its text. None if that masks nothing.
fn redact_structure(text: &str) -> Option<String> {
    let plain: Value = serde_json::from_str(text.starts_with("{\"").then_some(text)?).ok()?;
    let mut masked = plain.clone();
    redact_json(&mut masked);
    (masked != plain).then(|| redact(&masked.to_string()).into_owned())
}

/// Masks secrets in strings, and all that lies under a key with a secret's name.
pub fn redact_json(value: &mut Value) {
    redact_under(value, None);
}

fn redact_under(value: &mut Value, name: Option<names::Kind>) {
    match value {
        Value::String(text) if name.is_some_and(|kind| !value::is_readable(text, kind)) => {
            *text = MASK.to_owned()
        }
        Value::String(text) => {
            if let Cow::Owned(masked) = redact(text) {
                *text = masked;
            }
        }
        Value::Number(number)
            if name.is_some_and(|kind| !value::is_readable(&number.to_string(), kind)) =>
        {
            *value = MASK.into();
        }
        Value::Array(items) => {
            // In a list of arguments, an option names the item after it.
            let mut option = None;
            for item in items {
                let is_option = item.as_str().filter(|text| text.starts_with('-'));
                let named = option.filter(|_| is_option.is_none());
                option = is_option.filter(|text| !text.contains('=')).and_then(names::kind_of);
                redact_under(item, named.or(name));
            }
        }
        Value::Object(members) => {
            let pair =
                ["name", "key"].iter().find_map(|key| names::kind_of(members.get(*key)?.as_str()?));
            for (key, member) in members {
                redact_under(
                    member,
                    names::kind_of(key).or(pair.filter(|_| key == "value")).or(name),
                );
            }
        }
        _ => {}
    }
}

struct Keywords {
    finder: AhoCorasick,
    /// Each keyword, with its place in `SHAPES`. None for a part of a name.
    owners: Vec<(&'static str, Option<usize>)>,
}

static KEYWORDS: LazyLock<Keywords> = LazyLock::new(|| {
    let of_shapes = SHAPES
        .iter()
        .enumerate()
        .flat_map(|(at, shape)| shape.keywords.iter().map(move |&word| (word, Some(at))));
    let owners: Vec<_> =
        names::KEYWORDS.iter().map(|&word| (word, None)).chain(of_shapes).collect();
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(owners.iter().map(|&(word, _)| word))
        .expect("a few short keywords fit");
    Keywords { finder, owners }
});

/// The secrets that a name gives away, and a bit for each shape that the text may hold.
fn survey(text: &str) -> (Vec<Range<usize>>, u64) {
    const { assert!(shapes::COUNT <= u64::BITS as usize) };
    let (mut secrets, mut shapes, mut read_to) = (Vec::new(), 0, 0);
    for found in KEYWORDS.finder.find_overlapping_iter(text) {
        match KEYWORDS.owners[found.pattern()] {
            (keyword, Some(at)) => {
                shapes |= u64::from(SHAPES[at].may_start(text, found.start(), keyword)) << at
            }
            (_, None) if found.start() >= read_to => {
                let name = names::around(text, found.range());
                let secret = names::value_of(text, name.clone());
                read_to = secret.as_ref().map_or(name.end, |secret| secret.end);
                secrets.extend(secret);
            }
            _ => {}
        }
    }
    (secrets, shapes)
}

/// None if there is nothing new to mask.
fn mask(text: &str) -> Option<String> {
    let (mut secrets, mut shapes) = survey(text);
    while shapes != 0 {
        SHAPES[shapes.trailing_zeros() as usize].find(text, &mut secrets);
        shapes &= shapes - 1;
    }
    secrets.retain(|secret| {
        text.get(secret.clone()).is_some_and(|secret| !secret.is_empty() && secret != MASK)
    });
    if secrets.is_empty() {
        return None;
    }
    secrets.sort_unstable_by_key(|secret| secret.start);
    let (mut masked, mut copied_to) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        if secret.start >= copied_to {
            masked.extend([&text[copied_to..secret.start], MASK]);
        }
        copied_to = copied_to.max(secret.end);
    }
    Some(masked + &text[copied_to..])
}
