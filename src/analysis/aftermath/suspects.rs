//! Finds out which parts of a denied call were refused. Those are the *suspects*.
//!
//! They are the parts that the rule matches, or else those that the message names most plainly, or
//! else the weightiest. If "Lint failed" stops `git add . && git commit | tail`, the message names
//! no part, and `git commit` outweighs the others.

use arcstr::ArcStr;

use super::message::{Echo, Message};
use crate::analysis::goal::{DenialRule, HeldRule, RefusedPart};
use crate::call::Call;
use crate::denial::{Blocker, Cause, Denial};
use crate::effect::{Action, Analysis, Part, Touch, Weight, weights};
use crate::path::{Place, below};
use crate::settings::Machine;
use crate::tool::{Tool, ToolKind};

/// A line with none of these is one command.
const SEPARATORS: [char; 6] = [';', '&', '|', '\n', '(', '`'];

/// Names the rule or hook that stopped a call, and then the part that it refused.
pub(crate) fn attribute(denial: &mut Denial, machine: &Machine) {
    let call = denial.detail.call.clone();
    machine.attribute(denial, call.as_deref());
    find_refused_part(denial, machine);
}

/// Sets the refused part of a denial that was not judged. Its rule must have been named.
pub(crate) fn find_refused_part(denial: &mut Denial, machine: &Machine) {
    let (Some(tool), Some(line)) = (&denial.tool, &denial.subject) else { return };
    if !Tool::named(tool).is_shell() || !line.contains(SEPARATORS) {
        return;
    }
    let (call, rule) = (Call::from_subject(tool, line), DenialRule::of(denial, machine));
    let place = Place::new(denial.cwd.as_deref().or(denial.project.as_deref()), None);
    let (analysis, rule) = (Analysis::of(&call, &place), rule.as_ref().map(DenialRule::held));
    denial.refused_part = Suspects::new(denial, &call, &analysis, rule).refused_text();
}

/// Returns the suspects as they stand before any later call.
pub(crate) fn suspects_of<'a>(
    denial: &'a Denial,
    call: &'a Call,
    analysis: &'a Analysis,
    rule: Option<HeldRule<'a>>,
) -> Vec<RefusedPart<'a>> {
    let suspects = Suspects::new(denial, call, analysis, rule);
    let open = suspects.open(&vec![false; suspects.parts.len()]);
    let parts = suspects.parts.into_iter().enumerate();
    parts.filter(|(at, _)| open.binary_search(at).is_ok()).map(|(_, part)| part).collect()
}

pub(super) struct Suspects<'a> {
    pub denial: &'a Denial,
    pub call: &'a Call,
    pub message: Message<'a>,
    /// Every part of the call. `open` picks the suspects among them.
    pub parts: Vec<RefusedPart<'a>>,
}

/// How plainly a message points at one part, the least plainly first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Blame {
    None,
    /// The message names the part's action or its file.
    Mentioned,
    MentionedWithFile,
    /// It has the part's very words.
    Quoted,
    /// It objects to the `cd` or the `sleep`, and may quote the rest of the line too.
    Scene,
}

impl<'a> Suspects<'a> {
    pub(super) fn new(
        denial: &'a Denial,
        call: &'a Call,
        analysis: &'a Analysis,
        rule: Option<HeldRule<'a>>,
    ) -> Suspects<'a> {
        let parts = analysis.parts();
        let message =
            Message::new(denial.message.as_deref().unwrap_or_default(), echo(call, &parts));
        let is_about_host = message.quotes("domain:")
            || denial.rule.as_ref().is_some_and(|rule| rule.contains("domain:"));
        let parts = weights(&parts).into_iter().zip(parts).map(|(weight, part)| RefusedPart {
            aims: part.aims(),
            part,
            call,
            weight,
            rule,
            is_named: false,
            is_ruled: false,
            is_about_path: false,
            is_about_host,
            is_by_hook: is_by_hook(denial),
            is_by_deny_rule: denial.blocker == Blocker::DenyRule,
            lacked_allow_rule: denial.cause == Some(Cause::NoAllowRule),
        });
        let mut suspects = Suspects { denial, call, message, parts: parts.collect() };
        match rule {
            Some(rule) if rule.tool().is_shell() => suspects.apply_command_rule(rule),
            Some(rule) if rule.tool().takes_path() => suspects.apply_path_rule(rule),
            _ => {}
        }
        if !suspects.has_named() {
            suspects.apply_message();
        }
        suspects
    }

    /// Returns the text of the first suspect, if the denied call is a line of several commands.
    pub(super) fn refused_text(&self) -> Option<ArcStr> {
        // A hook may have rewritten the line that the record has.
        let line = self.denial.subject.as_deref().filter(|line| line.contains(SEPARATORS));
        let line = line.filter(|&line| self.call.text("command") == Some(line))?;
        let open = self.open(&vec![false; self.parts.len()]).into_iter();
        let part = open.map(|at| &self.parts[at].part).min_by_key(|part| part.name() == "cd")?;
        // A command inside `sh -c` or a script is not always in the line as it stands.
        let own = part.step.run().map(|run| run.source()).filter(|own| line.contains(own));
        let text = own.or(line.get(part.step.span.clone()))?;
        (!text.is_empty() && text != line).then(|| text.into())
    }

    pub(super) fn has_named(&self) -> bool {
        self.parts.iter().any(|refused| refused.is_named)
    }

    pub(super) fn is_by_hook(&self) -> bool {
        is_by_hook(self.denial)
    }

    pub(super) fn is_by_failed_check(&self) -> bool {
        self.is_by_hook() && self.message.reports_failed_check()
    }

    /// Returns the indices of the suspects. A part that has since run plainly is `cleared`.
    pub(super) fn open(&self, cleared: &[bool]) -> Vec<usize> {
        let has_named = self.has_named();
        let candidates = (0..self.parts.len()).filter(|&at| self.parts[at].is_named == has_named);
        let open = candidates.clone().filter(|&at| !cleared[at]);
        if has_named && self.denial.rule.is_some() {
            return open.collect();
        }
        // Once a weighty part has run, a slight one is no likelier to have been the trouble.
        let least = candidates.map(|at| self.parts[at].weight).max().min(Some(Weight::Acts));
        let heaviest = open.clone().map(|at| self.parts[at].weight).max().max(least);
        open.filter(|&at| Some(self.parts[at].weight) == heaviest).collect()
    }

    fn apply_command_rule(&mut self, rule: HeldRule) {
        for refused in &mut self.parts {
            refused.is_ruled = rule.matches_step(refused.part.step);
            refused.is_named = refused.is_ruled
                || refused.part.wrappers.iter().any(|step| rule.matches_step(step));
        }
    }

    fn apply_path_rule(&mut self, rule: HeldRule) {
        let line = self.call.text("command");
        let word = line.and_then(|line| line.get(rule.hit(self.call)?)).unwrap_or_default();
        let is_alone = self.parts.len() == 1;
        for refused in &mut self.parts {
            let mut matched: Vec<_> = refused.part.touched().collect();
            matched.retain(|touch| word.contains(touch.target.name()));
            matched.retain(|touch| !rule.rule.is_about_reading() || !touch.action.changes_files());
            refused.is_about_path = is_alone || !matched.is_empty();
            refused.is_named = refused.is_about_path;
            if !matched.is_empty() {
                refused.aims = matched;
            }
        }
    }

    fn apply_message(&mut self) {
        let blames: Vec<_> = self.parts.iter().map(|refused| self.blame(refused)).collect();
        let plainest = blames.iter().copied().max().unwrap_or(Blame::None);
        for (at, blame) in blames.into_iter().enumerate() {
            let touches = self.parts[at].part.touched();
            // A message that repeats the command names all its files, and so none.
            let touches = touches.filter(|_| blame != Blame::Quoted);
            let named: Vec<_> =
                touches.filter(|touch| self.message.names_file(touch.target.name())).collect();
            let is_about_path = self.is_about_path(&self.parts[at], &named);
            let refused = &mut self.parts[at];
            // A message on `curl | sh` may name only the first, though the harm is in the second.
            let runs_download = refused.aims.iter().any(|aim| aim.action == Action::Execute);
            refused.is_named = plainest > Blame::None && (blame == plainest || runs_download);
            refused.is_about_path = is_about_path;
            if !named.is_empty() && named.len() < refused.part.touches.len() {
                let gravest = named.iter().map(|touch| touch.action).max();
                refused.aims =
                    named.into_iter().filter(|touch| Some(touch.action) == gravest).collect();
            }
        }
    }

    /// `named` are the part's touches whose files the message names.
    fn is_about_path(&self, refused: &RefusedPart, named: &[&Touch]) -> bool {
        let cwd = &refused.part.step.cwd;
        if refused.aims.iter().any(|aim| below(cwd, &aim.target.path).is_some()) {
            return false;
        }
        // A rule that stops a mere look is most likely about the path.
        let only_looks = refused.weight == Weight::Looks || refused.part.command.is_none();
        matches!(self.denial.cause, Some(Cause::OutsideWorkingDir | Cause::ProtectedPath))
            || matches!(Tool::named(&self.call.tool).kind, ToolKind::Read | ToolKind::Mcp)
            || !named.is_empty() && self.is_by_hook()
            || refused.is_by_deny_rule && refused.rule.is_none() && only_looks
    }

    fn blame(&self, refused: &RefusedPart) -> Blame {
        let (message, part, name) = (&self.message, &refused.part, refused.part.name());
        // A person may name anything.
        let Some(command) =
            part.command.as_ref().filter(|_| self.denial.blocker != Blocker::UserRejected)
        else {
            return Blame::None;
        };
        if let Some(word @ ("cd" | "sleep" | "location")) = name.rsplit('-').next() {
            return match message.mentions(word) {
                // The client may list the `cd` among other parts that need approval.
                true if self.lists_parts() => Blame::Quoted,
                true => Blame::Scene,
                false => Blame::None,
            };
        }
        // A hook names the tests and linters that it ran, which are not what it refused.
        if refused.weight < Weight::Grave && name != "git" && self.is_by_failed_check() {
            return Blame::None;
        }
        let words: Vec<_> = command.run.words().iter().map(|word| &*word.text).collect();
        if (words.len() > 1 || message.mentions(name) && self.lists_parts())
            && message.quotes(&words.join(" "))
        {
            return Blame::Quoted;
        }
        let action = match command.words().first() {
            Some(subcommand) if command.invocation.program.name_words > 0 => subcommand,
            _ => name,
        };
        let names_action = refused.weight > Weight::Filler
            && (message.mentions(action) || part.is_privileged() && message.mentions("sudo"));
        match (names_action, part.touched().any(|touch| message.names_file(touch.target.name()))) {
            (true, true) => Blame::MentionedWithFile,
            (false, false) => Blame::None,
            _ => Blame::Mentioned,
        }
    }

    fn lists_parts(&self) -> bool {
        self.message.quotes("requires approval: ") || self.message.quotes("require approval: ")
    }
}

/// Whether a program of the user's own may have refused the call.
fn is_by_hook(denial: &Denial) -> bool {
    matches!(denial.blocker, Blocker::Hook | Blocker::Unknown)
}

/// Where the line is one command, a message that repeats it may well be giving advice.
fn echo<'a>(call: &'a Call, parts: &[Part]) -> Option<Echo<'a>> {
    let line = call.text("command").filter(|_| parts.len() > 1)?;
    let starts = parts.iter().map(|part| part.step.span.start);
    let first = starts.clone().min()?;
    let second = starts.filter(|&start| start > first).min();
    Some(Echo { line, opening: second.and_then(|at| line.get(..=at)).unwrap_or(line) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::denial::Blocker::*;
    use crate::settings::MachineFiles;

    fn denial(blocker: Blocker, line: &str, message: &str) -> Denial {
        let [tool, subject, message] = ["Bash", line, message].map(|text| Some(text.into()));
        Denial { blocker, tool, subject, message, ..Denial::default() }
    }

    fn refused_name(mut denial: Denial) -> String {
        find_refused_part(&mut denial, &Machine::new(MachineFiles::default()));
        denial.command_name().unwrap()
    }

    #[test]
    fn the_refused_part_names_a_line() {
        for (blocker, line, message, name) in [
            (Hook, "git add . && git commit -m x", "The linter failed.", "git commit"),
            (Hook, "npm test && git commit -m x", "npm test failed: no commit", "git commit"),
            (Hook, "make && pip install a", "Use uv, not pip install.", "pip install"),
            (SafetyCheck, "sleep 9; tail log", "Blocked: sleep 9 followed by: tail log", "sleep"),
            (UnansweredPrompt, "cd /srv && make", "cd to '/srv' was blocked.", "cd"),
            (UnansweredPrompt, "cd a && rm b; tsc", "This part requires approval: tsc", "tsc"),
            (UserRejected, "cd web; ls; git push 2>&1 | tail", "", "git push"),
            (UserRejected, "git rm --cached a && echo a >> .gitignore", "", "git rm"),
            (UserRejected, "sh -c 'cd web && go test'", "", "go test"),
            (Unknown, r#"git add -A && tsc "a""#, "Was: git add -A && tsc …\nNo add.", "git add"),
            (UserRejected, "cd web && echo done", "", "echo"),
        ] {
            assert_eq!(refused_name(denial(blocker, line, message)), name, "{line}");
        }
    }

    #[test]
    fn a_rule_finds_its_part_without_any_settings() {
        let denied = denial(DenyRule, "rm old && curl a.test", "");
        assert_eq!(refused_name(Denial { rule: Some("Bash(curl:*)".into()), ..denied }), "curl");
    }
}
