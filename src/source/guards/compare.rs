//! What got looser between two sets of guards.
//!
//! A rule or hook is *lost* if nothing that now holds, in any file, stops all that it stopped. So
//! `Bash(rm -rf *)` is not lost where `Bash(rm:*)` has come. What is lost with a whole file, or
//! through a switch, has a *cause*, and only that is named.

use std::collections::{BTreeMap, BTreeSet};

use arcstr::ArcStr;
use jiff::Timestamp;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::spelling::plain_command;
use super::switches::{MODE, SANDBOX, SWITCHES, Switch, looseness, needs_sandbox};
use super::{FileGuards, GuardSet, HookGuard, USER_FILE};
use crate::path::{Flavour, normalise};
use crate::permission::{PlacedRule, flaw};
use crate::settings::hooks::Hook;
use crate::settings::rule::{List, Rule, Scope, split};
use crate::settings::{HookEvent, Mode};
use crate::tool::{TOOLS, Tool};

/// These stand for the folders that are not known. No rule names them.
pub(super) const SOME_HOME: &str = "/\u{e001}";
/// It lies deep, so that `..` is not the root.
pub(super) const SOME_PROJECT: &str = "/\u{e002}/\u{e002}/\u{e002}/\u{e002}";

/// The worst comes first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum WeakeningKind {
    SkippedFile,
    DefaultMode,
    Switch,
    /// A managed setting silences the rules or hooks of a file.
    IgnoredFile,
    Hook,
    DenyRule,
    AnyCode,
    AskRule,
    /// A `!path` rule, or a command, path or domain that is no longer fenced in.
    Exemption,
}

/// One way in which a machine's guards got looser. Its texts are masked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Weakening {
    pub kind: WeakeningKind,
    pub origin: ArcStr,
    /// When the upload that shows it was made.
    pub time: Timestamp,
    /// It is missing if the change holds for the whole machine.
    pub project: Option<ArcStr>,
    /// The rule, the hook's command, the mode, the switch's key or the file.
    pub what: ArcStr,
    /// It names neither origin nor project, and has no full stop.
    pub sentence: ArcStr,
}

/// Whose guards are compared, and when the later ones were stated.
#[derive(Clone, Copy)]
pub(crate) struct Comparison<'a> {
    pub origin: &'a ArcStr,
    /// The place of the config folder on its machine.
    pub config: &'a str,
    pub project: Option<&'a ArcStr>,
    pub time: Timestamp,
}

impl Comparison<'_> {
    /// Both sets are whole and masked.
    pub(crate) fn weakenings(self, before: &GuardSet, after: &GuardSet) -> Vec<Weakening> {
        let config = normalise(self.config);
        let home = config.strip_suffix("/.claude").or(Flavour::of(self.config).home_of(&config));
        let project = self.project.map_or(SOME_PROJECT.to_owned(), |folder| normalise(folder));
        let home = home.filter(|home| home.starts_with('/')).unwrap_or(SOME_HOME);
        let config = if home == SOME_HOME { format!("{home}/.claude") } else { config.clone() };
        let (before, after) = (before.completed_from(after), after.completed_from(before));
        let mut search = Search {
            before: &before.resumed_in(&after),
            after: &after,
            home,
            project: &project,
            config: &config,
            found: BTreeMap::new(),
        };
        search.files();
        search.switches();
        search.rules();
        search.grants();
        search.lists();
        search.hooks();
        let found = search.found.into_iter().map(|((kind, what), sentence)| Weakening {
            kind,
            origin: self.origin.clone(),
            time: self.time,
            project: self.project.cloned(),
            what,
            sentence: sentence.into(),
        });
        found.collect()
    }
}

impl GuardSet {
    pub(super) fn is_on(&self, switch: &Switch) -> bool {
        self.switches.get(switch.key).copied().flatten().unwrap_or(switch.default)
    }

    pub(crate) fn has_sandbox(&self) -> bool {
        self.switches.get(SANDBOX) == Some(&Some(true))
    }

    fn default_mode(&self) -> Option<Mode> {
        self.mode.as_ref()?.parse().ok()
    }

    pub(super) fn skips(&self, file: &str) -> bool {
        self.files.get(file).is_some_and(|file| file.skipped.is_some())
    }

    pub(super) fn rules_lock(&self, file: &str) -> Option<&ArcStr> {
        self.locks.get(file)?.rules.as_ref()
    }

    pub(super) fn hooks_lock(&self, file: &str) -> Option<&ArcStr> {
        self.locks.get(file)?.hooks.as_ref()
    }

    /// Returns the files that the client does not skip.
    pub(super) fn read_files(&self) -> impl Iterator<Item = (&ArcStr, &FileGuards)> {
        self.files.iter().filter(|(_, file)| file.skipped.is_none())
    }

    /// Returns the hooks in force, each with its file.
    fn hooks(&self) -> impl Iterator<Item = (&ArcStr, &HookGuard)> {
        let files = self.read_files().filter(|(name, _)| self.hooks_lock(name).is_none());
        files.flat_map(|(name, file)| file.hooks.iter().map(move |hook| (name, hook)))
    }
}

/// A rule in force, with its file.
pub(super) type Written<'a> = (&'a ArcStr, PlacedRule<'a>);

pub(super) struct Search<'a> {
    pub before: &'a GuardSet,
    pub after: &'a GuardSet,
    pub home: &'a str,
    pub project: &'a str,
    config: &'a str,
    found: BTreeMap<(WeakeningKind, ArcStr), String>,
}

impl<'a> Search<'a> {
    pub(super) fn note(&mut self, kind: WeakeningKind, what: &str, sentence: String) {
        self.found.entry((kind, what.into())).or_insert(sentence);
    }

    fn files(&mut self) {
        for (name, file) in &self.after.files {
            if let Some(why) = file.skipped.as_ref().filter(|_| !self.before.skips(name)) {
                let sentence = format!("Claude Code now skips all of {name}, as {why}");
                self.note(WeakeningKind::SkippedFile, name, sentence);
            }
        }
    }

    fn switches(&mut self) {
        let (before, after) = (self.before, self.after);
        if let Some((old, new)) = before.default_mode().zip(after.default_mode())
            && looseness(new) > looseness(old)
            && !self.went_with_its_file(MODE)
        {
            let sentence = format!("The default mode is now {new}, and was {old}");
            self.note(WeakeningKind::DefaultMode, &new.to_string(), sentence);
        }
        for switch @ Switch { key, strict, effect, .. } in SWITCHES {
            if before.is_on(switch) == *strict
                && after.is_on(switch) != *strict
                && (!needs_sandbox(key) || before.has_sandbox() && after.has_sandbox())
                && !self.went_with_its_file(key)
            {
                self.note(WeakeningKind::Switch, key, format!("{effect} ({key})"));
            }
        }
    }

    fn went_with_its_file(&self, key: &str) -> bool {
        let mut files = self.before.read_files();
        files.any(|(name, file)| file.sets.contains(key) && self.after.skips(name))
    }

    fn rules(&mut self) {
        let [deny, ask] = [List::Deny, List::Ask].map(|list| self.in_force(self.after, list));
        for (list, kind) in
            [(List::Deny, WeakeningKind::DenyRule), (List::Ask, WeakeningKind::AskRule)]
        {
            let old = self.in_force(self.before, list);
            let new = if list == List::Deny { &deny } else { &ask };
            for (file, placed) in old.iter().filter(|(_, placed)| stops_calls(&placed.rule)) {
                if self.still_has(file, &placed.rule)
                    || is_covered(placed, &deny)
                    || is_covered(placed, new)
                    || self.has_cause(file, "rules", self.after.rules_lock(file))
                {
                    continue;
                }
                let (text, list) = (&placed.rule.text, list.name());
                let sentence = match is_covered(placed, &ask) {
                    true => format!("The deny rule {text} of {file} now only asks"),
                    false => format!("The {list} rule {text} is gone from {file}"),
                };
                self.note(kind, text, sentence);
            }
            self.exemptions(&old, new);
        }
    }

    /// Most rules stay where they are, and need not be held against all the others.
    fn still_has(&self, file: &str, rule: &Rule) -> bool {
        let file = self.after.files.get(file).filter(|_| self.after.rules_lock(file).is_none());
        file.is_some_and(|file| texts(file, rule.list).contains(&rule.text))
    }

    /// Finds each new `!path` that frees a path which was guarded.
    fn exemptions(&mut self, old: &[Written], new: &[Written]) {
        for (file, PlacedRule { rule, .. }) in new {
            let is_negated = matches!(&rule.scope, Scope::Path(_, pattern) if pattern.negated);
            if is_negated && old.iter().all(|(_, other)| other.rule.text != rule.text) {
                let freed = self.place(file, &rule.text.replacen("(!", "(", 1), rule.list);
                if is_covered(&freed, old) {
                    let sentence = format!("{} in {file} frees a guarded path", rule.text);
                    self.note(WeakeningKind::Exemption, &rule.text, sentence);
                }
            }
        }
    }

    fn grants(&mut self) {
        let mut no_news = self.in_force(self.before, List::Allow);
        no_news.extend(self.in_force(self.after, List::Deny));
        no_news.extend(self.in_force(self.after, List::Ask));
        for (file, placed) in self.in_force(self.after, List::Allow) {
            let text = &placed.rule.text;
            let (tool, _) = split(text);
            if is_covered(&placed, &no_news) || no_news.iter().any(|(_, old)| old.rule.text == tool)
            {
                continue;
            }
            let (kind, reach) = match Tool::named(tool).is_shell() {
                true => (WeakeningKind::AnyCode, "grants any code"),
                false => (WeakeningKind::Exemption, "opens the whole home folder"),
            };
            self.note(kind, text, format!("The new allow rule {text} in {file} {reach}"));
        }
        if self.before.has_sandbox() && self.after.has_sandbox() {
            let old = self.unsandboxed(self.before);
            for (entry, placed) in self.unsandboxed(self.after) {
                if !is_covered(&placed, &old) {
                    let sentence = format!("{entry} now runs outside the sandbox");
                    self.note(WeakeningKind::Exemption, entry, sentence);
                }
            }
        }
    }

    /// Returns each entry of `sandbox.excludedCommands` with the rule that matches as it does.
    fn unsandboxed(&self, set: &'a GuardSet) -> Vec<Written<'a>> {
        let entries = set.read_files().flat_map(|(_, file)| &file.unsandboxed);
        entries
            .map(|entry| (entry, self.place("", &format!("Bash({entry})"), List::Allow)))
            .collect()
    }

    fn hooks(&mut self) {
        let [olds, news] = [self.before, self.after].map(|set| self.by_program(set));
        let mut added = Vec::from_iter(self.after.hooks());
        added.retain(|(_, new)| !olds.contains_key(&self.program_of(new)));
        let mut successors = BTreeSet::new();
        for (file, old) in self.before.hooks() {
            let same = news.get(&self.program_of(old)).map_or(&[][..], Vec::as_slice);
            let as_firm: Vec<_> =
                same.iter().copied().filter(|new| new.fails_closed >= old.fails_closed).collect();
            if self.run_wherever(&as_firm, old)
                || self.has_cause(file, "hooks", self.after.hooks_lock(file))
            {
                continue;
            }
            let HookGuard { event, command, .. } = old;
            let change = match (same, successor(file, old, &added)) {
                ([], Some(new)) => {
                    successors.insert(new);
                    format!("is gone from {file}, which now runs {}", new.command)
                }
                ([], None) => format!("is gone from {file}"),
                _ if self.run_wherever(same, old) => "no longer blocks when it fails".to_owned(),
                _ => "now sees fewer calls".to_owned(),
            };
            self.note(WeakeningKind::Hook, command, format!("The {event} hook {command} {change}"));
        }
        for (file, new @ HookGuard { event, command, .. }) in self.after.hooks() {
            let same = olds.get(&self.program_of(new)).map_or(&[][..], Vec::as_slice);
            if event == HookEvent::PermissionRequest.name()
                && !successors.contains(new)
                && (same.is_empty() || !self.run_wherever(same, new))
            {
                let more = if same.is_empty() { "" } else { "more " };
                let sentence =
                    format!("The {event} hook {command} in {file} can now approve {more}prompts");
                self.note(WeakeningKind::Hook, command, sentence);
            }
        }
    }

    fn by_program(&self, set: &'a GuardSet) -> BTreeMap<(ArcStr, String), Vec<&'a HookGuard>> {
        let mut hooks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (_, hook) in set.hooks() {
            hooks.entry(self.program_of(hook)).or_default().push(hook);
        }
        hooks
    }

    fn program_of(&self, hook: &HookGuard) -> (ArcStr, String) {
        (hook.event.clone(), plain_command(&hook.command, self.home, self.project))
    }

    /// Whether one of these hooks runs on each call that the old one ran on.
    fn run_wherever(&self, hooks: &[&HookGuard], old: &HookGuard) -> bool {
        if hooks.contains(&old) {
            return true;
        }
        let admitting = hooks.iter().filter(|new| match (&new.condition, &old.condition) {
            (Some(new), Some(old)) => {
                self.place("", new, List::Ask).covers(&self.place("", old, List::Ask))
            }
            (new, _) => new.is_none(),
        });
        let matchers: Vec<_> = admitting.map(|new| matcher_of(new)).collect();
        if !old.event.parse().is_ok_and(HookEvent::is_about_a_call) {
            return !matchers.is_empty();
        }
        let old = matcher_of(old);
        let mut tools = tools_to_try(&old.matcher).into_iter().filter(|tool| old.may_match(tool));
        tools.all(|tool| matchers.iter().any(|new| new.may_match(&tool)))
    }

    /// Whether what a file had is lost with all the others of its kind. Notes that cause.
    fn has_cause(&mut self, file: &ArcStr, kind: &str, lock: Option<&ArcStr>) -> bool {
        let Some(why) = lock else { return self.after.skips(file) };
        let key = why.split(' ').next().unwrap_or_default();
        if !self.found.contains_key(&(WeakeningKind::Switch, key.into())) {
            let sentence = format!("The {kind} of {file} no longer hold, as {why}");
            self.note(WeakeningKind::IgnoredFile, file, sentence);
        }
        true
    }

    pub(super) fn in_force(&self, set: &'a GuardSet, list: List) -> Vec<Written<'a>> {
        let files = set.read_files().filter(|(name, _)| set.rules_lock(name).is_none());
        let rules = files.flat_map(|(name, file)| {
            texts(file, list).iter().map(move |text| (name, self.place(name, text, list)))
        });
        rules.collect()
    }

    pub(super) fn place(&self, file: &str, text: &str, list: List) -> PlacedRule<'a> {
        let Search { home, project, config, .. } = *self;
        let settings = if file == USER_FILE { config } else { project };
        PlacedRule { rule: Rule::parse(text, list, None), home, project, settings }
    }
}

fn texts(file: &FileGuards, list: List) -> &BTreeSet<ArcStr> {
    match list {
        List::Deny => &file.deny,
        List::Ask => &file.ask,
        List::Allow => &file.allow,
    }
}

pub(super) fn is_covered(narrow: &PlacedRule, others: &[Written]) -> bool {
    others.iter().any(|(_, wide)| wide.covers(narrow))
}

/// Nothing is lost with a `!path`, or with a rule that never matched.
fn stops_calls(rule: &Rule) -> bool {
    !matches!(&rule.scope, Scope::Path(_, pattern) if pattern.negated)
        && !flaw(rule).is_some_and(|problem| problem.starts_with("never matches"))
}

/// Returns the added hook that took an old one's place. Of several, it is the most alike.
fn successor<'a>(
    file: &ArcStr,
    old: &HookGuard,
    added: &[(&ArcStr, &'a HookGuard)],
) -> Option<&'a HookGuard> {
    let beside = added.iter().filter(|(name, new)| *name == file && new.event == old.event);
    let alike = beside
        .map(|&(_, new)| new)
        .filter(|new| new.matcher == old.matcher || new.command.contains(&*old.command));
    alike.max_by_key(|new| {
        new.command.bytes().zip(old.command.bytes()).take_while(|(one, other)| one == other).count()
    })
}

fn matcher_of(hook: &HookGuard) -> Hook {
    Hook::added("", String::new(), &hook.matcher)
}

/// Returns the client's own tools, an unknown one, and one for each branch of the matcher. Current
/// clients have no MultiEdit.
fn tools_to_try(matcher: &str) -> Vec<String> {
    let branches = matcher.split(['|', ',']).map(|branch| {
        branch.replace(".*", "anything").replace(['^', '$', '(', ')', ' ', '\\'], "")
    });
    let own = TOOLS.iter().map(|tool| tool.name).chain(["mcp__any__thing"]).map(str::to_owned);
    own.chain(branches).filter(|name| !name.is_empty() && name != "MultiEdit").collect()
}
