//! Why a part of a call does not pass: what the client cannot analyse, and which allow rule comes
//! nearest. And why a deny or ask rule that looks as if it matched does not.

use super::decision::{CommandNeed, Need, PartVerdict, Reason};
use super::flaws::{flaw, flaw_in};
use super::opaque;
use super::programs::{basename, is_safe_assignment};
use super::request::Request;
use super::rule::{Access, CommandPattern, List, PathPattern, Rule, Scope, host, split};
use crate::settings::Layer;
use crate::tool::Dialect;

/// A rule that names the part is nearer than any that only starts like it.
const NAMES_IT: usize = usize::MAX;

pub(crate) struct NearMiss<'p> {
    pub layer: &'p Layer,
    pub rule: &'p Rule,
    /// The rule names the part, but something else comes first.
    pub is_overruled: bool,
    /// It completes a sentence that starts with the rule.
    pub why: String,
}

/// How near a rule comes, and why it misses.
type Nearness = Option<(usize, String)>;

impl<'p> Request<'p, '_> {
    /// Says what keeps the client from analysing a part.
    pub(crate) fn why_unanalysable(&self, part: &PartVerdict) -> String {
        let trouble = match (self.line(), &part.need) {
            (Some(line), need) if self.tool.dialect() == Some(Dialect::Bash) => {
                &opaque::trouble(line, need)
            }
            (_, Need::Command(_)) => "tell what it runs, or which files it takes and where",
            _ => "follow more than `;`, `|` and literal arguments",
        };
        format!("the client cannot {trouble}")
    }

    /// The rules of files that the client ignores are tried too, since their author counts on them.
    pub(crate) fn nearest_allow_rule(&self, part: &PartVerdict) -> Option<NearMiss<'p>> {
        let layers = self.policy.layers.iter();
        let rules = layers.flat_map(|layer| layer.file.rules.iter().map(move |rule| (layer, rule)));
        let misses =
            rules.filter(|(_, rule)| rule.list == List::Allow).filter_map(|(layer, rule)| {
                let (nearness, why) = self.nearness(layer, rule, part)?;
                Some((nearness, NearMiss { layer, rule, is_overruled: nearness == NAMES_IT, why }))
            });
        misses.min_by_key(|(nearness, _)| std::cmp::Reverse(*nearness)).map(|(_, miss)| miss)
    }

    /// Says why a deny or ask rule misses, if the call has all of its words, or would match the
    /// rule's rewrite.
    pub(crate) fn why_stop_misses(&self, layer: &Layer, rule: &Rule) -> Option<String> {
        if self.hit(rule, Some(layer)).is_some() {
            return None;
        }
        let flaw = flaw_in(rule, layer.source);
        let rewritten = flaw.as_ref().and_then(|flaw| flaw.rewritten(rule.list));
        if rewritten.is_some_and(|rewritten| self.hit(&rewritten, Some(layer)).is_some()) {
            return flaw.map(|flaw| flaw.to_string());
        }
        let (pattern, line) = (self.command_pattern(rule)?, self.line()?);
        let sample = pattern.sample(" ");
        let wanted =
            Vec::from_iter(sample.split_whitespace().map(|word| word.trim_end_matches(':')));
        let index = line.commands.iter().position(|command| {
            let words = Vec::from_iter(command.words.iter().map(|word| &*word.text));
            words.first().map(|program| basename(program)) == wanted.first().copied()
                && wanted.iter().skip(1).all(|word| words.contains(word))
        })?;
        match flaw {
            Some(flaw) => Some(flaw.to_string()),
            None => {
                let need = CommandNeed { line: line.clone(), index, skipped: 0 };
                Some(command_nearness(pattern, &need)?.1)
            }
        }
    }

    fn nearness(&self, layer: &Layer, rule: &Rule, part: &PartVerdict) -> Nearness {
        let (tool, specifier) = split(&rule.text);
        match (&rule.scope, &part.need) {
            _ if rule.covers_call(self.call) => self.overruled(layer, rule, part),
            (Scope::Command(dialect, pattern), Need::Command(need))
                if self.tool.dialect() == Some(*dialect) =>
            {
                let written = need.written().join(" ");
                if pattern.matches(&written, &written) {
                    self.overruled(layer, rule, part)
                } else if let Some(flaw) = flaw(rule) {
                    Some((command_nearness(pattern, need)?.0, flaw))
                } else {
                    command_nearness(pattern, need)
                }
            }
            (Scope::Path(access, pattern), Need::Path(needed, path)) => {
                let names_it =
                    self.path_matches(pattern, Some(layer), &path.to_lowercase(), |_, _| false);
                match (names_it, access, needed) {
                    (true, Access::Read, Access::Edit) => {
                        Some((NAMES_IT - 1, "allows reading it, and this writes".into()))
                    }
                    (true, Access::Edit, Access::Read) if self.tool.is_shell() => {
                        Some((NAMES_IT - 1, "names it, but a command needs a Read rule".into()))
                    }
                    (true, ..) => self.overruled(layer, rule, part),
                    _ if access == needed => self.path_nearness(layer, rule, pattern, path),
                    _ => None,
                }
            }
            (Scope::WholeTool, Need::Path(..)) if matches!(tool, "Read" | "Edit" | "Write") => {
                let is_for_it =
                    matches!(part.need, Need::Path(Access::Read, _)) == (tool == "Read");
                is_for_it.then(|| (1, "is only for the tool of that name; add a path".into()))
            }
            (Scope::Domain(allowed), _) => {
                let host = host(self.call)?;
                let labels = shared(allowed.rsplit('.'), host.rsplit('.'));
                (labels >= 2).then(|| (labels, format!("does not cover the host {host}")))
            }
            (Scope::WholeTool, _) if tool.starts_with("mcp__") => {
                let is_same_server = shared(tool.split("__"), self.call.tool.split("__")) >= 2;
                is_same_server.then(|| (1, "names another tool of the server".into()))
            }
            (Scope::Nothing, _) if specifier.is_some() && tool == self.call.tool => {
                Some((1, flaw(rule)?))
            }
            _ => None,
        }
    }

    /// The rule names the part, and yet the part does not pass.
    fn overruled(&self, layer: &Layer, rule: &Rule, part: &PartVerdict) -> Nearness {
        let but = match (layer.why_ignored(rule), part.reason) {
            (Some(why), _) => &format!("is ignored: {why}"),
            (_, Reason::DenyRule) => "deny rules come first",
            (_, Reason::AskRule) => "ask rules come first",
            _ if self.suspends(rule) && self.policy.switches.classifies_all_shell => {
                "classifyAllShell suspends every shell rule in auto mode"
            }
            _ if self.suspends(rule) => "auto mode suspends a rule that grants any code",
            (_, Reason::UnanalysableCommand) => "no pattern approves such a command",
            (_, Reason::NoAllowRule) => "the command is not written just as the rule is",
            _ => "no allow rule approves this",
        };
        Some((NAMES_IT, format!("matches, but {but}")))
    }

    fn path_nearness(
        &self,
        layer: &Layer,
        rule: &Rule,
        pattern: &PathPattern,
        path: &str,
    ) -> Nearness {
        let anchor = *self.anchors(pattern.anchor, Some(layer)).first()?;
        let named = format!("{}/{}", anchor.trim_end_matches('/'), pattern.sample("*"));
        let depth = shared(named.to_lowercase().split('/'), path.to_lowercase().split('/'));
        // A rule such as `/tmp/**` is often meant to start at the root.
        let from_root = pattern.names(path.to_lowercase().trim_start_matches('/'), false)
            || self.path_matches(pattern, Some(layer), &rooted(anchor, path), |_, _| false);
        match flaw(rule) {
            Some(flaw) if from_root => Some((NAMES_IT - 2, flaw)),
            None if from_root => {
                Some((NAMES_IT - 2, format!("starts at {anchor}; only // starts at the root")))
            }
            _ => (depth > 1).then(|| (depth, format!("covers other paths under {anchor}"))),
        }
    }
}

/// Returns an absolute path as if it lay in a folder, in lower case.
fn rooted(folder: &str, path: &str) -> String {
    format!("{folder}{path}").to_lowercase()
}

/// Returns how many items the two start with alike.
fn shared<'a>(one: impl Iterator<Item = &'a str>, other: impl Iterator<Item = &'a str>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).count()
}

fn command_nearness(pattern: &CommandPattern, need: &CommandNeed) -> Nearness {
    let sample = pattern.sample("*");
    let (wanted, written): (Vec<_>, _) = (sample.split(' ').collect(), need.written());
    let program = wanted.first()?;
    let start = written.iter().position(|word| basename(word) == basename(program))?;
    let same = 1 + shared(wanted[1..].iter().copied(), written[start + 1..].iter().copied());
    let first = need.command().words.get(need.skipped)?;
    let why = match (wanted.get(same), written.get(start + same)) {
        _ if first.is_assignment() && !is_safe_assignment(first) => {
            let name = first.text.split('=').next().unwrap_or_default();
            format!("does not cover a command that sets {name} first")
        }
        _ if written[0] != *program => {
            format!("starts with `{program}`, and the command with `{}`", written[0])
        }
        (None, Some(more)) => format!("has no final ` *`, and the command goes on with `{more}`"),
        (Some(word), None) if *word != "*" => format!("goes on with `{word}`"),
        (Some(word), Some(other)) if *word != "*" => {
            format!("has `{word}` where the command has `{other}`")
        }
        _ => "does not match the rest of the command".into(),
    };
    // Of two rules that share as many words, the one that leaves fewer unmatched is nearer.
    let is_used_up = wanted.get(same).is_none_or(|word| *word == "*");
    Some((2 * same + usize::from(is_used_up), why))
}
