//! The options that describe a change to the settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::exit::warn;
use crate::analysis::hook_run::HookRunner;
use crate::input::{self, name_of};
use crate::permission::{flaw, hook_flaw, script_words};
use crate::redact::Secrets;
use crate::settings::hooks::Hook;
use crate::settings::rule::{List, Rule, Scope, same_rule, split};
use crate::settings::{Changes, Machine, Mode, SettingsFile, Source};
use crate::shell::line::Line;
use crate::sorting::Sorting;
use crate::tool::{Dialect, Tool, ToolKind};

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
    policy: Option<PathBuf>,
    /// Put this file in the place of each project's .claude/settings.json
    #[arg(long, value_name = "FILE", help_heading = "Change")]
    project_settings: Option<PathBuf>,
    /// Put this file in the place of the user's settings
    #[arg(long, value_name = "FILE", help_heading = "Change")]
    user_settings: Option<PathBuf>,
    /// Add a PreToolUse hook, and really run it on each call that it matches
    #[arg(long, value_name = "COMMAND", help_heading = "Change")]
    hook: Vec<String>,
    /// The tools that --hook runs on, such as 'Edit|Write' [default: all]
    #[arg(long, requires = "hook", help_heading = "Change")]
    matcher: Option<String>,
    /// Really run the command hooks of this machine's settings, before and after the change
    #[arg(long, help_heading = "Change")]
    run_hooks: bool,
}

pub(crate) fn announce_hooks() {
    warn("the hooks really run now, as you and against today's files; Ctrl-C stops them");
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

    /// Returns each file that takes the place of a source's, with its option.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&'static str, Source, &Path)> {
        let all = [
            ("--policy", Source::Policy, &self.policy),
            ("--project-settings", Source::Project, &self.project_settings),
            ("--user-settings", Source::User, &self.user_settings),
        ];
        all.into_iter()
            .filter_map(|(option, source, path)| Some((option, source, path.as_deref()?)))
    }

    pub(crate) fn hook_runner(&self, secrets: Secrets) -> HookRunner {
        HookRunner::new(self.run_hooks, secrets, announce_hooks)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.added().next().is_none()
            && self.without.is_empty()
            && self.mode.is_none()
            && self.hook.is_empty()
            && self.files().next().is_none()
    }

    /// Returns the change, and a warning for each rule that may not do what it seems to.
    pub(crate) fn read(&self) -> Result<(Changes, Vec<String>)> {
        let (mut changes, mut warnings) = (Changes::default(), Vec::new());
        for (list, text) in self.added() {
            checked_rule(list.name(), text, list, &mut warnings)?;
            changes.add(list, text);
        }
        changes.removed = self.without.iter().map(Into::into).collect();
        changes.mode = self.mode;
        for (option, source, path) in self.files() {
            changes.files.push((source, Arc::new(read_file(option, source, path, &mut warnings)?)));
        }
        let matcher = self.matcher.as_deref().unwrap_or_default();
        for command in &self.hook {
            ensure!(!command.trim().is_empty(), "--hook is empty");
            let hook = Hook::added(command, with_absolute_script(command), matcher);
            if let Some(flaw) = hook_flaw(&hook, &[]) {
                bail!("--matcher '{matcher}': the hook {flaw}");
            }
            warnings.extend(bare_script_warning(command));
            changes.add_hook(hook);
        }
        Ok((changes, warnings))
    }

    /// Refuses to take out a rule that no settings file has, once they are all read.
    pub(crate) fn check_removed(&self, changes: &Changes, machines: &[Arc<Machine>]) -> Result<()> {
        if self.without.is_empty() {
            return Ok(());
        }
        let files = machines.iter().flat_map(|machine| machine.files()).map(|(_, file)| file);
        let files: Vec<_> =
            files.chain(changes.files.iter().map(|(_, file)| file.clone())).collect();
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

/// A shell looks for a name without a slash only on the PATH.
fn bare_script_warning(command: &str) -> Option<String> {
    let name = command.split_whitespace().next()?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_only_here = !name.contains(std::path::is_separator)
        && Path::new(name).is_file()
        && !std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    is_only_here.then(|| format!("Warning: {name} is not on the PATH; write --hook ./{name}."))
}

/// A hook starts in the folder of each call, but `./guard.sh` or `python3 guard.py` on our command
/// line means the file in the current one.
fn with_absolute_script(command: &str) -> String {
    let line = Line::parse(Dialect::Bash, command);
    let commands = line.commands.iter().filter(|command| command.after_cd.is_none());
    let mut scripts = Vec::from_iter(commands.flat_map(|command| script_words(&command.words)));
    scripts.retain(|word| !word.unknown && Path::new(&word.text).is_file());
    scripts.order_by_key(|word| std::cmp::Reverse(word.span.start));
    let mut command = command.to_owned();
    for word in scripts {
        if let Ok(path) = std::path::absolute(&word.text)
            && let Ok(quoted) = shlex::try_quote(&name_of(&path))
        {
            command.replace_range(word.span.clone(), &quoted);
        }
    }
    command
}

/// Reads the rule of an option. One that can match nothing is refused, since its empty result would
/// look like good news.
pub(super) fn checked_rule(
    option: &str,
    text: &str,
    list: List,
    warnings: &mut Vec<String>,
) -> Result<Rule> {
    let rule = Rule::parse(text, list, None);
    match doubt(&rule) {
        Some(doubt) if is_void(&rule) => bail!("--{option} '{text}' {doubt}"),
        doubt => warnings.extend(doubt.map(|why| format!("Warning: {text} {why}."))),
    }
    Ok(rule)
}

/// Refuses a file in which rules are lost, since it would look like a harmless change.
fn read_file(
    option: &str,
    source: Source,
    path: &Path,
    warnings: &mut Vec<String>,
) -> Result<SettingsFile> {
    let name = path.display();
    let file = input::resolve(path).ok().and_then(|path| SettingsFile::read(&path));
    let file = file.with_context(|| format!("{option} {name}: no such file"))?;
    if let Some(problem) = &file.problem {
        bail!("{option} {name}: {problem}");
    }
    for flaw in file.key_flaws(source) {
        let (key, line, fault) = (&flaw.key, flaw.position.line, &flaw.fault);
        ensure!(!flaw.loses_rules(), "{option} {name}:{line}: {key}: {fault}");
        ensure!(
            !flaw.is_fatal || source == Source::Policy,
            "{option} {name}:{line}: {key}: {fault}, so Claude Code would skip the whole file"
        );
        let voids_hooks = flaw.is_fatal && key.starts_with("hooks");
        let cost = if voids_hooks { ", so no hook of this file runs" } else { "" };
        warnings.push(format!("Warning: {key} ({name}:{line}): {fault}{cost}."));
    }
    if file.rules.is_empty() && file.hooks.is_empty() {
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

pub(super) fn is_void(rule: &Rule) -> bool {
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
