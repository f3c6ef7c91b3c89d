//! The options that describe a change to the settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::input;
use crate::permission::flaw;
use crate::settings::rule::{List, Rule, Scope, same_rule, split};
use crate::settings::{Changes, Machine, Mode, SettingsFile, Source};
use crate::tool::{Tool, ToolKind};

#[derive(Debug, clap::Args)]
pub(crate) struct ChangeArgs {
    /// Add a deny rule, such as 'Bash(git push *)'
    #[arg(long, value_name = "RULE", help_heading = "Change")]
    deny: Vec<String>,
    /// Add an ask rule
    #[arg(long, value_name = "RULE", help_heading = "Change")]
    ask: Vec<String>,
    /// Add an allow rule
    #[arg(long, value_name = "RULE", help_heading = "Change")]
    allow: Vec<String>,
    /// Take a rule out of every list of every settings file
    #[arg(long, value_name = "RULE", help_heading = "Change")]
    without: Vec<String>,
    /// Use this permission mode, whichever a session was in
    #[arg(long, value_parser = mode(), help_heading = "Change")]
    mode: Option<Mode>,
    /// Put this file in the place of the managed settings
    #[arg(long, value_name = "FILE", help_heading = "Change")]
    pub policy: Option<PathBuf>,
}

fn mode() -> impl TypedValueParser<Value = Mode> {
    let others = ["acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"];
    let default = PossibleValue::new("default").alias("manual");
    PossibleValuesParser::new([default].into_iter().chain(others.map(PossibleValue::new)))
        .try_map(|name| name.parse::<Mode>())
}

impl ChangeArgs {
    fn added(&self) -> impl Iterator<Item = (List, &String)> {
        let lists = [(List::Deny, &self.deny), (List::Ask, &self.ask), (List::Allow, &self.allow)];
        lists.into_iter().flat_map(|(list, rules)| rules.iter().map(move |rule| (list, rule)))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.added().next().is_none()
            && self.without.is_empty()
            && self.mode.is_none()
            && self.policy.is_none()
    }

    /// Returns the change, and a warning for each rule that may not do what it seems to. A rule
    /// that can match nothing is refused, since it would look like a harmless one.
    pub(crate) fn read(&self) -> Result<(Changes, Vec<String>)> {
        let (mut changes, mut warnings) = (Changes::default(), Vec::new());
        for (list, text) in self.added() {
            let (rule, given) = (Rule::parse(text, list, None), format!("--{}", list.name()));
            match doubt(&rule) {
                Some(doubt) if is_void(&rule) => bail!("{given} '{text}' {doubt}"),
                doubt => warnings.extend(doubt.map(|why| format!("Warning: {text} {why}."))),
            }
            changes.add(list, text);
        }
        changes.removed = self.without.iter().map(Into::into).collect();
        changes.mode = self.mode;
        if let Some(path) = &self.policy {
            changes.managed = Some(Arc::new(read_policy(path, &mut warnings)?));
        }
        Ok((changes, warnings))
    }

    /// Refuses to take out a rule that no settings file has, once they are all read.
    pub(crate) fn check_removed(&self, changes: &Changes, machines: &[Arc<Machine>]) -> Result<()> {
        if self.without.is_empty() {
            return Ok(());
        }
        let files = machines.iter().flat_map(|machine| machine.files()).map(|(_, file)| file);
        let files: Vec<_> = files.chain(changes.managed.clone()).collect();
        let rules = files.iter().flat_map(|file| &file.rules).map(|rule| rule.text.as_str());
        for text in &self.without {
            let alike = rules.clone().find(|rule| letters(rule).eq(letters(text)));
            let hint = alike.map(|rule| format!("; there is '{rule}'"));
            ensure!(
                rules.clone().any(|rule| same_rule(rule, text)),
                "--without '{text}': no settings file that was read has this rule{}",
                hint.unwrap_or_default()
            );
        }
        Ok(())
    }
}

/// Refuses a file in which rules are lost, since it would look like a harmless change.
fn read_policy(path: &Path, warnings: &mut Vec<String>) -> Result<SettingsFile> {
    let name = path.display();
    let file = input::resolve(path).ok().and_then(|path| SettingsFile::read(&path));
    let file = file.with_context(|| format!("--policy {name}: no such file"))?;
    if let Some(problem) = &file.problem {
        bail!("--policy {name}: {problem}");
    }
    for flaw in file.key_flaws(Source::Policy) {
        let (key, line, fault) = (&flaw.key, flaw.position.line, &flaw.fault);
        ensure!(!flaw.loses_rules(), "--policy {name}:{line}: {key}: {fault}");
        warnings.push(format!("Warning: {key} ({name}:{line}): {fault}."));
    }
    if file.rules.is_empty() {
        warnings.push(format!("Warning: {name} has no rules in permissions.deny, .ask or .allow."));
    }
    warnings.extend(file.rules.iter().filter_map(|rule| {
        let line = rule.line.unwrap_or(1);
        Some(format!("Warning: {} ({name}:{line}) {}.", rule.text, doubt(rule)?))
    }));
    Ok(file)
}

fn letters(rule: &str) -> impl Iterator<Item = char> {
    rule.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}

fn is_tool_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || "_-*".contains(c))
        && (name.starts_with("mcp__") || name.starts_with(|c: char| c.is_uppercase() || c == '*'))
}

fn is_void(rule: &Rule) -> bool {
    !is_tool_name(split(&rule.text).0)
        || matches!(rule.scope, Scope::Nothing) && !rule.tests_parameter()
        || rule.holds_several()
}

/// Completes a sentence that starts with the rule.
fn doubt(rule: &Rule) -> Option<String> {
    let (name, specifier) = split(&rule.text);
    let tool = Tool::named(name);
    let is_unlisted = tool.name.is_empty() && tool.kind != ToolKind::Mcp && !name.contains('*');
    match flaw(rule) {
        _ if specifier.is_some() && is_unlisted && is_tool_name(name) => {
            Some(format!("is about {name}, which is no known tool"))
        }
        Some(flaw) => Some(flaw),
        None if !is_tool_name(name) => {
            Some("names no tool; a rule looks like Bash(git push *) or Read(.env)".into())
        }
        None if is_unlisted => Some("is no known tool".into()),
        None if is_void(rule) => Some("never matches".into()),
        None => None,
    }
}
