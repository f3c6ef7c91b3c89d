//! The usual ways to write a command, on which a rule's pattern can be tried.

use super::normal::Normal;
use super::programs::COMMON_OPTIONS;

impl Normal<'_> {
    /// Returns the command with no wrapper, folder or global option, and with each option in each
    /// of its spellings, both before the operands and after them.
    pub(crate) fn usual_spellings(&self) -> Vec<String> {
        let invocation = &self.invocation;
        let unlisted = invocation.program.name_words.saturating_sub(invocation.subcommands.len());
        let rest = &self.words()[self.subcommands..];
        let (further, operands) = rest.split_at(unlisted.min(rest.len()));
        let subcommands = invocation.subcommands.iter().map(|row| row.names[0]);
        let start: Vec<_> = [invocation.name]
            .into_iter()
            .chain(subcommands)
            .chain(further.iter().copied())
            .collect();
        let line =
            |first: &[&str], last: &[&str]| [&start, first, operands, last].concat().join(" ");
        let written = invocation.words[1..].iter().map(|word| &*word.text);
        let written: Vec<_> = [invocation.name].into_iter().chain(written).collect();
        let mut lines = vec![written.join(" "), line(&[], &[])];
        // The normal form leaves out the options that skip checks, but a rule may name them.
        let left_out = invocation.options.iter().filter(|option| option.value.is_none());
        let left_out =
            left_out.map(|option| (option.name, "")).filter(|it| !self.options.contains(it));
        let mut letters = String::new();
        for (name, value) in self.options.iter().copied().chain(left_out.take(8)) {
            let mut flags = invocation.rows().flat_map(|row| row.options).chain(COMMON_OPTIONS);
            let is_it = |spelling: &&str| spelling.trim_start_matches('-') == name;
            let listed = flags.find(|flag| flag.spellings.first().is_some_and(is_it));
            let unlisted = [if name.len() == 1 { "-" } else { "--" }, name].concat();
            let unlisted = [unlisted.as_str()];
            let spellings = listed.map_or(&unlisted[..], |flag| flag.spellings);
            letters.extend(spellings.iter().find(|it| it.len() == 2).map(|short| &short[1..]));
            for &spelling in spellings {
                let option = &[spelling, value][..1 + usize::from(!value.is_empty())];
                lines.extend([line(option, &[]), line(&[], option)]);
            }
        }
        if letters.len() > 1 {
            let reversed: String = letters.chars().rev().collect();
            lines.extend([letters, reversed].map(|it| line(&[&format!("-{it}")], &[])));
        }
        lines
    }
}
