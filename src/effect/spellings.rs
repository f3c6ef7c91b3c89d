//! Other ways to write a command, from the table of programs.
//!
//! A command is cut into *slots*, each with the forms that it can take. `git push -uf origin dev`
//! has a slot for `-f`, whose other form is `--force`. Forms are chosen, the options are moved or
//! joined, and a folder is named: `git -C . push origin dev -u --force`. A line that comes of this
//! is a *spelling* only if it has the command's normal form, so a wrong guess is dropped.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::invocation::{Given, Invocation};
use super::normal::NormalCommand;
use super::program::{Meaning, Operands, Syntax};
use super::programs::{COMMON_OPTIONS, names_in_family};
use super::step::{Analysis, Run};
use crate::call::Call;
use crate::path::Place;
use crate::sorting::Sorting;

/// A longer command is not respelled, since the work grows with the square of its words.
const MAX_WORDS: usize = 32;

/// Which programs a spelling may start with.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Programs {
    Same,
    /// Those that do the same with the same arguments count too, as podman does for docker.
    Family,
}

#[derive(Clone)]
struct Slot {
    /// The first is the one that was written.
    forms: Vec<String>,
    is_option: bool,
}

/// Returns Bash lines that do what `line` does, each with one command written in another way. The
/// plainest come first.
pub(crate) fn spellings(line: &str, programs: Programs) -> Vec<String> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::from([line.to_owned()]));
    for step in &analyse(line).steps {
        let Some(command) = NormalCommand::of(step) else { continue };
        let words = command.run.words();
        let span = words[0].span.start..words[words.len() - 1].span.end;
        // The words of a script or of another shell's text have no place in this line.
        // A command's source may go on past its span, with redirections.
        let written = line.get(step.span.clone());
        let is_in_line = written.is_some_and(|text| command.run.source().starts_with(text))
            && !step.via.iter().any(|via| via.opens_text());
        if command.run.is_wrapper || !is_in_line || words.len() > MAX_WORDS {
            continue;
        }
        for text in candidates(&command.invocation, command.run, programs) {
            let whole = [&line[..span.start], &text, &line[span.end..]].concat();
            if seen.insert(whole.clone()) && does_the_same(&whole, &command) {
                found.push(whole);
            }
        }
    }
    found
}

impl NormalCommand<'_> {
    /// The usual ways to write it, on which a rule's pattern can be tried. They start with
    /// `program`, and have no wrapper, folder or global option. Each option comes in each of its
    /// spellings, both before the operands and after them.
    pub(crate) fn usual_spellings(&self, program: &str) -> Cow<'_, [String]> {
        if program == self.invocation.name {
            self.spellings.get_or_init(|| self.spelled_with(program)).into()
        } else {
            self.spelled_with(program).into()
        }
    }

    fn spelled_with(&self, program: &str) -> Vec<String> {
        let invocation = &self.invocation;
        let unlisted = invocation.program.name_words.saturating_sub(invocation.subcommands.len());
        let rest = &self.words[self.subcommands..];
        let (further, operands) = rest.split_at(unlisted.min(rest.len()));
        // `docker-compose` is `docker compose`.
        let group = invocation.name.split_once('-').filter(|_| invocation.program.optional);
        let mut start = Vec::from_iter([program].into_iter().chain(group.map(|(_, group)| group)));
        start.extend(invocation.subcommands.iter().map(|row| row.names[0]));
        start.extend(further);
        let mut written = vec![program];
        written.extend(invocation.words[1..].iter().map(|word| &*word.text));
        let bare = Vec::from_iter(written.iter().copied().filter(|word| !word.starts_with('-')));
        let (usual, normal) = ([&start, operands].concat(), [&[program], self.words()].concat());
        let mut lines = Vec::from([written, bare, usual, normal].map(|words| words.join(" ")));
        // The normal form leaves out the options that skip checks, but a rule may name them.
        let switches = invocation.options.iter().filter(|option| option.value.is_none());
        let skip = (!self.skipped_checks().is_empty()).then_some("no-verify");
        let short = self.option("delete").and(self.option("force")).map(|_| "D");
        let names = switches.map(|option| option.name).chain(skip).chain(short);
        let left_out = names.map(|name| (name, "")).filter(|option| !self.options.contains(option));
        let mut letters = String::new();
        for (name, value) in self.options.iter().copied().chain(left_out.take(8)) {
            let spellings = self.spellings_of_option(name);
            letters.extend(spellings.iter().find(|form| form.len() == 2).map(|short| &short[1..]));
            for spelling in &spellings {
                let option = &[spelling, value][..1 + usize::from(!value.is_empty())];
                lines.push([&start, option, operands].concat().join(" "));
                lines.push([&start, operands, option].concat().join(" "));
            }
        }
        if letters.len() > 1 {
            let reversed: String = letters.chars().rev().collect();
            for cluster in [letters, reversed] {
                lines.push([&start, &[&*format!("-{cluster}")][..], operands].concat().join(" "));
            }
        }
        lines
    }

    fn spellings_of_option(&self, name: &str) -> Vec<String> {
        let mut flags = self.invocation.rows().flat_map(|row| row.options).chain(COMMON_OPTIONS);
        match flags.find(|flag| flag.spellings[0].trim_start_matches('-') == name) {
            Some(flag) => flag.spellings.iter().map(|spelling| spelling.to_string()).collect(),
            None => vec![[if name.len() == 1 { "-" } else { "--" }, name].concat()],
        }
    }
}

fn analyse(line: &str) -> Analysis {
    Analysis::of(&Call::from_subject("Bash", line), &Place::new(Some("/project"), None))
}

fn does_the_same(line: &str, command: &NormalCommand) -> bool {
    let steps = analyse(line).steps;
    steps.iter().filter_map(NormalCommand::of).any(|other| other.equals(command))
}

fn candidates(invocation: &Invocation, run: &Run, programs: Programs) -> Vec<String> {
    let mut slots = slots(invocation, run);
    if let Some(family) = invocation.program.family.filter(|_| programs == Programs::Family) {
        slots[0].forms.extend(names_in_family(family).map(str::to_owned));
    }
    let mut choices = vec![slots.clone()];
    for (at, slot) in slots.iter().enumerate() {
        for form in 1..slot.forms.len() {
            let mut choice = slots.clone();
            choice[at].forms.swap(0, form);
            choices.push(choice);
        }
    }
    choices.extend([with_forms(&slots, usize::MIN), with_forms(&slots, usize::MAX)]);
    choices.extend(with_marked_refspec(invocation, &slots));

    // An unknown option may own the word after it, and so cannot move.
    let can_move = invocation.rest.is_empty()
        && invocation.options.iter().all(|option| option.flag.is_some() || option.value.is_some());
    let mut lines = Vec::from_iter(choices.iter().map(|choice| joined(choice)));
    if can_move {
        lines.extend(choices.iter().flat_map(|choice| rearranged(invocation, choice)));
    }
    let mut options = invocation.program.options.iter();
    if let Some(folder) = options.find(|flag| flag.meaning == Meaning::Folder)
        && !invocation.subcommands.is_empty()
    {
        let named = format!(" {} . ", folder.spellings[0]);
        lines.extend(Vec::from_iter(lines.iter().map(|line| line.replacen(' ', &named, 1))));
    }
    lines
}

fn slots(invocation: &Invocation, run: &Run) -> Vec<Slot> {
    let (mut slots, mut subcommands) = (Vec::new(), invocation.subcommands.iter().peekable());
    for word in invocation.words {
        let own = invocation.options.iter().filter(|option| !option.is_global);
        let held = Vec::from_iter(own.clone().filter(|option| std::ptr::eq(option.word, word)));
        let mut values = own.filter_map(|option| option.value);
        if !held.is_empty() {
            slots.extend(held.iter().map(|option| option_slot(invocation, option, run)));
        } else if !values.any(|value| std::ptr::eq(value.word, word)) {
            let row = subcommands.next_if(|row| row.names.contains(&&*word.text));
            let names = row.iter().flat_map(|row| row.names).copied();
            let forms = [run.written(word)].into_iter().chain(names).map(str::to_owned).collect();
            slots.push(Slot { forms, is_option: false });
        }
    }
    slots
}

/// A row with several long spellings lists options that are only alike, so it has no other forms.
fn option_slot(invocation: &Invocation, option: &Given, run: &Run) -> Slot {
    let text = &option.word.text;
    let listed = option.flag.map_or(&[][..], |flag| flag.spellings);
    let written = if text.starts_with("--") || invocation.program.syntax != Syntax::Clustered {
        text.split('=').next().unwrap_or_default().to_owned()
    } else {
        let mut letters = listed.iter().filter(|form| form.len() == 2).map(|form| &form[1..]);
        format!("-{}", letters.find(|letter| text.contains(letter)).unwrap_or(option.name))
    };
    let has_synonyms =
        invocation.is_known() && listed.iter().filter(|form| form.len() > 2).count() == 1;
    let mut forms = vec![written];
    forms.extend(listed.iter().filter(|_| has_synonyms).map(|form| form.to_string()));
    if let Some(value) = option.value {
        let value = if std::ptr::eq(value.word, option.word) {
            shlex::try_quote(value.text).unwrap_or_default()
        } else {
            run.written(value.word).into()
        };
        let long = forms.iter().filter(|form| form.starts_with("--"));
        let attached = Vec::from_iter(long.map(|form| format!("{form}={value}")));
        forms.iter_mut().for_each(|form| *form = format!("{form} {value}"));
        forms.extend(attached);
    }
    Slot { forms, is_option: true }
}

/// Gives each option the form whose length is nearest to this one.
fn with_forms(slots: &[Slot], length: usize) -> Vec<Slot> {
    let mut choice = slots.to_vec();
    for slot in choice.iter_mut().filter(|slot| slot.is_option) {
        slot.forms.order_by_key(|form| form.len().abs_diff(length));
    }
    choice
}

/// Writes `--force origin dev` as `origin +dev`, and `--delete origin dev` as `origin :dev`.
fn with_marked_refspec(invocation: &Invocation, slots: &[Slot]) -> Option<Vec<Slot>> {
    if invocation.row().operands != Operands::Refspecs || invocation.operands.len() != 2 {
        return None;
    }
    [("--force", '+'), ("--delete", ':')].into_iter().find_map(|(option, mark)| {
        let mut choice = slots.to_vec();
        choice.remove(slots.iter().position(|slot| slot.forms.iter().any(|form| form == option))?);
        choice.iter_mut().rfind(|slot| !slot.is_option)?.forms[0].insert(0, mark);
        Some(choice)
    })
}

/// Puts the options before the operands and after them, in both orders, apart and in one word.
fn rearranged(invocation: &Invocation, slots: &[Slot]) -> Vec<String> {
    let [options, words] = [true, false].map(|is_option| {
        let chosen = slots.iter().filter(|slot| slot.is_option == is_option);
        Vec::from_iter(chosen.map(|slot| slot.forms[0].as_str()))
    });
    // The words that name the action stay first, whether or not the table lists them.
    let unlisted = invocation.program.name_words.saturating_sub(invocation.subcommands.len());
    let operand_count = invocation.operands.len().saturating_sub(unlisted);
    let (start, operands) = words.split_at(words.len().saturating_sub(operand_count));
    let mut lines = Vec::new();
    for options in [options.clone(), options.into_iter().rev().collect()] {
        let mut groups = vec![options.join(" ")];
        if options.iter().all(|option| option.len() == 2) {
            groups.push(groups[0].replace(" -", ""));
        }
        for group in groups.iter().filter(|group| !group.is_empty()) {
            lines.push([start, &[group], operands].concat().join(" "));
            if invocation.row().operands.takes_options_last() {
                lines.push([start, operands, &[group]].concat().join(" "));
            }
        }
    }
    lines
}

impl Operands {
    /// An interpreter hands what follows its script on to that script.
    fn takes_options_last(self) -> bool {
        !matches!(self, Operands::Shell(_) | Operands::Interpreter | Operands::Tar)
    }
}

fn joined(slots: &[Slot]) -> String {
    Vec::from_iter(slots.iter().map(|slot| slot.forms[0].as_str())).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_spelt_in_each_way_that_does_the_same() {
        for (line, wanted, unwanted) in [
            ("git push --force", "git push -f", "git push"),
            ("git push -f", "git -C . push --force", "git push --delete"),
            ("git push -f origin dev", "git push origin +dev", "git push +origin dev"),
            ("git push -uf origin dev", "git push origin dev -u --force", "git -f push origin dev"),
            ("git commit --no-verify -m 'a b'", "git commit -n -m 'a b'", "git commit -m 'a b'"),
            ("rm -rf out", "rm -fr out", "rm -r out"),
            ("rm -rf out", "rm --recursive --force out", "rm -f out"),
            ("make && sudo rm -r out > log", "make && sudo rm out -R > log", "rm -R out"),
            ("docker system prune", "podman system prune", "docker prune system"),
            ("kubectl delete --force a", "kubectl delete a --force", "kubectl delete -f a"),
        ] {
            let found = spellings(line, Programs::Family);
            assert!(found.iter().any(|one| one == wanted), "{line}: {found:?}");
            assert!(found.iter().all(|one| one != unwanted && one != line), "{line}: {found:?}");
        }
    }

    #[test]
    fn the_options_of_an_unknown_program_stay_as_they_are() {
        assert_eq!(spellings("ship --zone eu --force", Programs::Family), [""; 0]);
    }
}
