//! Everything in a machine's settings that can block a call, and the allow rules that cannot work.

use arcstr::ArcStr;
use foldhash::HashSet;

use super::flaws::flaw;
use super::request::Request;
use super::rule::{Access, List, Rule, Scope, split};
use crate::call::Call;
use crate::denial::Denial;
use crate::settings::machine::{Layer, Machine, Project};

/// Stands for any text in a sample call: no pattern matches it but by a wildcard.
const ANYTHING: &str = "\u{e000}";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EntryKind {
    Deny,
    Ask,
    Allow,
    Hook,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub kind: EntryKind,
    /// The rule, or the hook's command.
    pub text: ArcStr,
    pub event: Option<ArcStr>,
    pub source: &'static str,
    pub file: ArcStr,
    pub line: Option<u32>,
    pub flaw: Option<String>,
}

impl Machine {
    /// Covers the machine-wide files and the projects loaded so far.
    pub fn inventory(&self) -> Vec<Entry> {
        // The project without a folder sorts first, so that no one project's rules shadow a machine-wide one.
        self.load_project("");
        let (mut entries, mut seen) = (Vec::new(), HashSet::default());
        for project in self.loaded_projects() {
            for layer in project
                .layers
                .iter()
                .filter(|layer| seen.insert((layer.source, layer.file.name.clone())))
            {
                entries.extend(entries_of(&project, layer));
            }
        }
        entries
    }
}

fn entries_of(project: &Project, layer: &Layer) -> Vec<Entry> {
    let ignored = |why: Option<&str>| why.map(|why| format!("ignored: {why}"));
    let entry = |kind, text: &ArcStr, line, flaw| Entry {
        kind,
        text: text.clone(),
        event: None,
        source: layer.source,
        file: layer.file.name.clone(),
        line,
        flaw,
    };
    let rules = layer.file.rules.iter().filter_map(|rule| {
        let flaw = ignored(layer.rules_ignored).or_else(|| flaw(rule));
        Some(match rule.list {
            List::Deny => entry(EntryKind::Deny, &rule.text, rule.line, flaw),
            List::Ask => entry(EntryKind::Ask, &rule.text, rule.line, flaw),
            List::Allow => entry(
                EntryKind::Allow,
                &rule.text,
                rule.line,
                Some(flaw.or_else(|| shadow(project, layer, rule))?),
            ),
        })
    });
    let hooks = layer.file.hooks.iter().map(|hook| Entry {
        event: Some(hook.event.into()),
        ..entry(EntryKind::Hook, &hook.command, hook.line, ignored(layer.hooks_ignored))
    });
    rules.chain(hooks).collect()
}

/// A rule that stops the most general call of an allow rule stops them all.
fn shadow(project: &Project, layer: &Layer, allow: &Rule) -> Option<String> {
    let (tool, _) = split(&allow.text);
    let nowhere = Denial::default();
    let subject = match &allow.scope {
        Scope::WholeTool => ANYTHING.to_owned(),
        Scope::Command(_, pattern) => pattern.sample(ANYTHING),
        Scope::Path(_, pattern) => {
            let call = Call::new(tool, "");
            let request = Request::new(project, &nowhere, &call);
            let [anchor, _] = request.anchors(pattern.anchor, layer.source);
            format!("{}/{}", if anchor.is_empty() { "." } else { anchor }, pattern.sample(ANYTHING))
        }
        Scope::Domain(host) => format!("https://{}", host.replace('*', ANYTHING)),
        Scope::Agent(name) | Scope::Skill(name) => name.replace([' ', '*'], ANYTHING),
        Scope::Nothing => return None,
    };
    let call = Call::from_subject(&tool.replace('*', ANYTHING), &subject);
    let request = Request::new(project, &nowhere, &call);
    // A bare allow reaches beyond any path, and an Edit rule also lets Write and NotebookEdit through.
    let covers_all = |rule: &Rule| match (&allow.scope, &rule.scope) {
        (Scope::WholeTool, Scope::Path(..)) | (Scope::Path(Access::Edit, _), Scope::WholeTool) => {
            false
        }
        (Scope::Command(_, pattern), Scope::Path(..)) => {
            !pattern.sample(ANYTHING).contains(ANYTHING)
        }
        _ => true,
    };
    [(List::Deny, "deny"), (List::Ask, "ask")].into_iter().find_map(|(list, name)| {
        let (layer, rule) = request.stopped_by(list).find(|(_, rule)| covers_all(rule))?;
        Some(format!("shadowed by the {name} rule {} in {}", rule.text, layer.source))
    })
}
