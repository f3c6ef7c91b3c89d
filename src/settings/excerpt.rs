//! Cuts a settings file down to what bears on calls, for evidence and for the digest of a policy.
//!
//! A value is kept with its secrets masked, or left out, or *blanked*. It is blanked if it would be
//! left out but has a key flaw, which the evidence must show as the machine does. Blanking keeps
//! the keys, the types and which values are wrong:
//!
//! ```text
//! {"env": {"KEY": "k"}, "deny": ["Bash(rm *)"], "tui": "big", "disableAllHooks": true}
//! {"deny": ["x"], "tui": "", "disableAllHooks": true, "otherKeysLeftOut": true}
//! ```
//!
//! Each value stays on its line, and the excerpt of an excerpt is the same.

use std::borrow::Cow;

use foldhash::HashSet;
use serde_json::{Value, json};

use super::document::{self, Json, Member, Node};
use super::extensions::{Frontmatter, hooks_frontmatter};
use super::file::UNREADABLE;
use super::hooks::with_arguments;
use super::keys::{self, KeyFlaw, flaws_within};
use super::schema::SETTINGS;
use super::terms::HookEvent;

const NOT_JSON: &str = "This file held no JSON object on its machine.\n";
const UNREADABLE_FRONTMATTER: &str = "---\nhooks: [\n---\n";

/// These keys of a settings file are kept, besides `hooks`.
#[rustfmt::skip]
const TOP_KEYS: &[&str] = &[
    "permissions", "sandbox", "autoMode", "disableAutoMode", "useAutoModeDuringPlan",
    "disableAllHooks", "enabledPlugins", "allowManagedPermissionRulesOnly", "allowManagedHooksOnly",
    "managedSourcesBehavior", "wslInheritsWindowsSettings", "skipDangerousModePermissionPrompt",
    "enableAllProjectMcpServers", "strictPluginOnlyCustomization",
];
/// These keys of a hook hold what it runs.
const HOOK_PROGRAMS: &[&str] = &["command", "url", "prompt"];
#[rustfmt::skip]
const HOOK_KEYS: &[&str] =
    &["type", "if", "server", "tool", "async", "asyncRewake", "timeout", "once", "matcher"];
/// Evidence keeps these too; `name` is a plugin's. The digest leaves them out, because stored
/// digests were made without them.
const UNDIGESTED_TOP_KEYS: &[&str] = &["pluginRedirects", "name"];
const UNDIGESTED_HOOK_KEYS: &[&str] = &["args", "onFailure", "statusMessage", "shell"];

pub(crate) type Mask = fn(&str) -> Cow<'_, str>;

/// Returns what evidence holds of a file, or None if nothing in it bears on a call.
pub(crate) fn excerpt(name: &str, bytes: &[u8], mask: Mask) -> Option<String> {
    let Ok(text) = document::decode(bytes) else { return Some(UNREADABLE.to_owned()) };
    if name.ends_with("/.git") {
        let link = text.lines().next().filter(|line| line.starts_with("gitdir: "));
        Some(link.map_or_else(String::new, |link| format!("{link}\n")))
    } else if name.ends_with(".md") {
        let kept = of_frontmatter(hooks_frontmatter(&text)?, mask);
        Some(kept.unwrap_or_else(|| UNREADABLE_FRONTMATTER.to_owned()))
    } else if text == UNREADABLE {
        Some(text)
    } else {
        let is_list = name.ends_with("/installed_plugins.json");
        let part = if is_list { Part::Installations } else { Part::Settings };
        Some(of_json(&text, part, mask, false).unwrap_or_else(|| NOT_JSON.to_owned()))
    }
}

/// Returns what the digest of a policy covers of a file, which is the same for its excerpt. It is
/// null if the file is no JSON object.
pub(super) fn digested_part(bytes: &[u8], mask: Mask) -> Value {
    let text = document::decode(bytes).ok();
    let kept = text.and_then(|text| of_json(&text, Part::Settings, mask, true));
    kept.and_then(|kept| serde_json::from_str(&kept).ok()).unwrap_or_default()
}

/// Returns the start of a skill or agent, if it has hooks.
pub(crate) fn hooks_part(markdown: &[u8]) -> Option<String> {
    Some(format!("---{}\n---\n", hooks_frontmatter(&document::decode(markdown).ok()?)?))
}

/// The hooks are written as JSON, which is YAML too.
fn of_frontmatter(yaml: &str, mask: Mask) -> Option<String> {
    let Frontmatter { name, hooks } = serde_saphyr::from_str(yaml).ok()?;
    let kept = of_json(&json!({ "hooks": hooks }).to_string(), Part::Settings, mask, false)?;
    let kept: Value = serde_json::from_str(&kept).ok()?;
    Some(format!("---\nname: {}\nhooks: {}\n---\n", json!(name), kept["hooks"]))
}

fn of_json(text: &str, part: Part, mask: Mask, is_for_digest: bool) -> Option<String> {
    let top = document::parse(text).ok()?;
    let flaws = if is_for_digest { Vec::new() } else { keys::check(&top) };
    let mut writer = ExcerptWriter { flaws, mask, is_for_digest, text: String::new(), line: 1 };
    writer.value(&top, part, "");
    Some(writer.text + "\n")
}

/// What a value is, which decides what is kept of it.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Settings,
    Hooks,
    /// The client's list of installed plugins.
    Installations,
    Masked,
    Blanked,
}

enum Kept {
    As(Part),
    Replaced(Value),
}

struct ExcerptWriter {
    flaws: Vec<KeyFlaw>,
    mask: Mask,
    is_for_digest: bool,
    text: String,
    line: u32,
}

impl ExcerptWriter {
    fn go_to(&mut self, node: &Node) {
        while self.line < node.line() {
            self.text.push('\n');
            self.line += 1;
        }
    }

    /// `key` is the nearest key above the value.
    fn value(&mut self, node: &Node, part: Part, key: &str) {
        self.go_to(node);
        match &node.json {
            Json::Object(members) => self.object(node, members, part),
            Json::List(items) => {
                self.text.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.text.push_str(if index == 0 { "" } else { "," });
                    self.value(item, part, key);
                }
                self.text.push(']');
            }
            Json::Scalar(value) if part == Part::Blanked => {
                let is_wrong = flaws_within(&self.flaws, node).iter().any(KeyFlaw::is_invalid);
                self.text += &blanked(value, is_wrong).to_string();
            }
            Json::Scalar(Value::String(text)) if part != Part::Installations => {
                self.text += &self.masked(key, text).to_string();
            }
            Json::Scalar(value) => self.text += &value.to_string(),
        }
    }

    /// Under a key that the client does not know, only the key may show that a text is a secret.
    fn masked(&self, key: &str, text: &str) -> Value {
        if SETTINGS.mentions(key) {
            return json!((self.mask)(text));
        }
        let member = (self.mask)(&json!({ key: text }).to_string()).into_owned();
        let member: Value = serde_json::from_str(&member).unwrap_or_default();
        member.get(key).cloned().unwrap_or_else(|| json!(""))
    }

    fn object(&mut self, object: &Node, members: &[Member], part: Part) {
        // A repeated key is a flaw only while both members are there, so this goes by name.
        let flawed = members.iter().filter(|member| self.has_flaw(&member.value));
        let flawed: HashSet<_> = flawed.map(|member| &member.key).collect();
        let is_hook = part == Part::Hooks
            && HOOK_PROGRAMS.iter().chain(&["type", "tool"]).any(|key| object.get(key).is_some());
        let (mut separator, mut has_others) = ("", false);
        self.text.push('{');
        for Member { key, value, .. } in members {
            let kept = match is_hook {
                true => self.keep_of_hook(object, key, value),
                false => self.keep(key, value, part),
            };
            let Some(kept) = kept.or(flawed.contains(key).then_some(Kept::As(Part::Blanked)))
            else {
                has_others |= key != "$schema" && !value.is_null();
                continue;
            };
            self.text.push_str(std::mem::replace(&mut separator, ","));
            self.go_to(value);
            self.text += &format!("{}:", json!((self.mask)(key)));
            match kept {
                Kept::As(part) => self.value(value, part, key),
                Kept::Replaced(value) => self.text += &value.to_string(),
            }
        }
        // Any key at all makes a server's policy replace the managed files.
        if part == Part::Settings && has_others {
            self.text += &format!("{separator}\"otherKeysLeftOut\":true");
        }
        self.text.push('}');
    }

    fn has_flaw(&self, node: &Node) -> bool {
        !flaws_within(&self.flaws, node).is_empty()
    }

    fn keep(&self, key: &str, value: &Node, part: Part) -> Option<Kept> {
        match (part, key) {
            (Part::Blanked, _) => Some(Kept::As(part)),
            (_, "env" | "headers") => None,
            (Part::Settings, _)
                if key == "hooks" || key.parse().is_ok_and(HookEvent::can_block) =>
            {
                Some(Kept::As(Part::Hooks))
            }
            (Part::Settings, "policyHelper") => {
                value.is_object().then(|| Kept::Replaced(json!({})))
            }
            (Part::Settings, _) => {
                self.is_listed(key, TOP_KEYS, UNDIGESTED_TOP_KEYS).then_some(Kept::As(Part::Masked))
            }
            (Part::Installations, _) => {
                (key == "installPath" || value.scalar().is_none()).then_some(Kept::As(part))
            }
            _ => Some(Kept::As(part)),
        }
    }

    /// A secret is told by the option before it, so a command is masked together with its `args`.
    /// If that hides anything, the whole line takes the command's place and `args` is emptied.
    fn keep_of_hook(&self, hook: &Node, key: &str, value: &Node) -> Option<Kept> {
        match (key, value.text()) {
            ("hooks", _) => Some(Kept::As(Part::Hooks)),
            (_, Some(program)) if HOOK_PROGRAMS.contains(&key) => {
                let line = with_arguments(program, hook);
                let is_joined = self.is_for_digest || (self.mask)(&line) != line;
                Some(Kept::Replaced(json!((self.mask)(if is_joined { &line } else { program }))))
            }
            _ if !self.is_listed(key, HOOK_KEYS, UNDIGESTED_HOOK_KEYS) => None,
            ("args", _) => {
                let line = with_arguments(hook.at("command").text().unwrap_or_default(), hook);
                let is_joined = (self.mask)(&line) != line;
                match (self.has_flaw(value), is_joined) {
                    (true, _) => None,
                    (false, true) => Some(Kept::Replaced(json!([]))),
                    (false, false) => Some(Kept::As(Part::Masked)),
                }
            }
            _ => Some(Kept::As(Part::Masked)),
        }
    }

    fn is_listed(&self, key: &str, always: &[&str], undigested: &[&str]) -> bool {
        always.contains(&key) || !self.is_for_digest && undigested.contains(&key)
    }
}

/// Returns a value of the same type that tells nothing. Wherever the schema limits a string or a
/// number, `""` and `-0.5` are wrong, while `"x"` and `1` are right.
fn blanked(value: &Value, is_wrong: bool) -> Value {
    match value {
        Value::String(_) if is_wrong => json!(""),
        Value::String(text) if !SETTINGS.mentions(text) => json!("x"),
        Value::Number(_) if is_wrong => json!(-0.5),
        Value::Number(_) => json!(1),
        _ => value.clone(),
    }
}
