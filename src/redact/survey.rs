//! One pass over a text looks for keywords. The rest of the work is done only where they are.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::patterns::{self, SHAPES};
use super::{addresses, commands, encoded, lone, names, syntax};

/// What a keyword is a sign of.
#[derive(Clone, Copy)]
enum Sign {
    Name,
    Command,
    Address,
    Encoded,
    /// The shape at this place in `SHAPES`.
    Shape(usize),
}

struct Keywords {
    finder: AhoCorasick,
    signs: Vec<(&'static str, Sign)>,
}

static KEYWORDS: LazyLock<Keywords> = LazyLock::new(|| {
    let mut signs = Vec::new();
    signs.extend(names::KEYWORDS.iter().map(|&word| (word, Sign::Name)));
    signs.extend(commands::KEYWORDS.iter().map(|&word| (word, Sign::Command)));
    signs.extend(addresses::KEYWORDS.iter().map(|&word| (word, Sign::Address)));
    signs.extend(encoded::KEYWORDS.iter().map(|&word| (word, Sign::Encoded)));
    for (at, shape) in SHAPES.iter().enumerate() {
        signs.extend(shape.keywords.iter().map(|&word| (word, Sign::Shape(at))));
    }
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(signs.iter().map(|&(word, _)| word))
        .expect("a few short keywords fit");
    Keywords { finder, signs }
});

#[derive(Default)]
pub(crate) struct Signs {
    /// The secrets that a name gives away.
    pub named: Vec<Range<usize>>,
    /// A bit for each shape that the text may hold.
    pub shapes: u128,
    /// Where each keyword starts that a command with a secret must hold.
    command_keywords: Vec<usize>,
    may_hold_address: bool,
    may_decode: bool,
}

pub(crate) fn has_keyword(text: &str) -> bool {
    KEYWORDS.finder.is_match(text)
}

pub(crate) fn survey(text: &str) -> Signs {
    const { assert!(patterns::COUNT <= u128::BITS as usize) };
    let (mut survey, mut read_to) = (Signs::default(), 0);
    for found in KEYWORDS.finder.find_overlapping_iter(text) {
        match KEYWORDS.signs[found.pattern()] {
            (keyword, Sign::Shape(at)) => {
                survey.shapes |=
                    u128::from(SHAPES[at].may_start(text, found.start(), keyword)) << at
            }
            (_, Sign::Address) => survey.may_hold_address = true,
            (_, Sign::Encoded) => survey.may_decode = true,
            (_, Sign::Command) => survey.command_keywords.push(found.start()),
            (_, Sign::Name) if found.start() >= read_to => {
                let name = names::around(text, found.range());
                let secret = syntax::value_of(text, name.clone());
                read_to = secret.as_ref().map_or(name.end, |secret| secret.end);
                survey.named.extend(secret);
                survey.command_keywords.push(found.start());
            }
            (_, Sign::Name) => survey.command_keywords.push(found.start()),
        }
    }
    survey
}

/// Returns where the text's secrets are, in no order. They may overlap.
pub(crate) fn secrets(text: &str) -> Vec<Range<usize>> {
    let Signs {
        named: mut secrets,
        mut shapes,
        mut command_keywords,
        may_hold_address,
        may_decode,
    } = survey(text);
    if may_decode {
        secrets.extend(encoded::find(text, |plain| !self::secrets(plain).is_empty()));
    }
    lone::find(text, &mut secrets);
    if may_hold_address {
        addresses::find(text, &mut secrets);
    }
    while shapes != 0 {
        SHAPES[shapes.trailing_zeros() as usize].find(text, &mut secrets);
        shapes &= shapes - 1;
    }
    if !command_keywords.is_empty() {
        command_keywords.sort_unstable();
        commands::find(text, &command_keywords, &mut secrets);
    }
    secrets
}
