//! Finds, among many rules, the few that can bear on a text.
//!
//! Each rule has some *words*, and bears only on a text that holds one of them. With `push` for
//! `Bash(git push *)` and `.env` for `Read(.env)`, one pass over `cat .env` finds the second alone.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;

use super::Rule;

/// What rules are looked up for. Each has a function that gives a rule's words. The empty word is
/// in every text.
#[derive(Clone, Copy)]
pub(crate) enum Search {
    Matches,
    Slips(fn(&Rule) -> Vec<String>),
}

/// The indexes of one file's rules. Each is built when it is first needed.
#[derive(Debug, Clone, Default)]
pub(crate) struct Indexes {
    matches: OnceLock<Index>,
    slips: OnceLock<Index>,
}

impl Indexes {
    pub(crate) fn of(&self, rules: &[Rule], search: Search) -> &Index {
        match search {
            Search::Matches => self.matches.get_or_init(|| Index::new(rules, Rule::words)),
            Search::Slips(words) => self.slips.get_or_init(|| Index::new(rules, words)),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Index {
    words: AhoCorasick,
    /// The places of the rules that have each word.
    by_word: Vec<Vec<usize>>,
    in_every_text: Vec<usize>,
}

impl Index {
    fn new(rules: &[Rule], words_of: fn(&Rule) -> Vec<String>) -> Index {
        let mut by_word: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (place, rule) in rules.iter().enumerate() {
            words_of(rule)
                .into_iter()
                .for_each(|word| by_word.entry(word).or_default().push(place));
        }
        let in_every_text = by_word.remove("").unwrap_or_default();
        let words = AhoCorasick::new(by_word.keys()).expect("a settings file is small enough");
        Index { words, by_word: by_word.into_values().collect(), in_every_text }
    }

    /// Returns the places of the rules with a word in `text`, in any order and perhaps repeated.
    pub(crate) fn find(&self, text: &str) -> impl Iterator<Item = usize> {
        let found: HashSet<_> =
            self.words.find_overlapping_iter(text).map(|word| word.pattern()).collect();
        found.into_iter().flat_map(|word| &self.by_word[word]).chain(&self.in_every_text).copied()
    }
}
