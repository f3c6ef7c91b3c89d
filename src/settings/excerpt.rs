//! Cuts a file down to its permission, hook and sandbox parts. Each value stays on its line.

use std::borrow::Cow;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::extensions::{Frontmatter, hooks_frontmatter};
use super::object::{Document, Object, read};
use super::vocabulary::HookEvent;

/// It stands for a file that cannot be parsed, and so could hold anything. It cannot be parsed
/// either, so that the file is still named as broken.
pub(crate) const UNREADABLE: &str = "This file could not be read on its machine.\n";
const UNREADABLE_FRONTMATTER: &str = "---\nhooks: [\n---\n";

/// These keys of a settings file are kept, besides `permissions` and `hooks`.
const KEPT: [&str; 13] = [
    "sandbox",
    "autoMode",
    "disableAutoMode",
    "useAutoModeDuringPlan",
    "disableAllHooks",
    "enabledPlugins",
    "allowManagedPermissionRulesOnly",
    "allowManagedHooksOnly",
    "managedSourcesBehavior",
    "wslInheritsWindowsSettings",
    "skipDangerousModePermissionPrompt",
    "enableAllProjectMcpServers",
    "strictPluginOnlyCustomization",
];
/// Of a hook, these keys are kept besides what it runs.
const HOOK_KEYS: [&str; 8] =
    ["type", "if", "server", "tool", "async", "asyncRewake", "timeout", "once"];
const HOOK_PROGRAMS: [&str; 3] = ["command", "url", "prompt"];
/// No settings are nested deeper, and each level parses its text again.
const MAX_DEPTH: usize = 12;

pub(crate) type Mask = fn(&str) -> Cow<'_, str>;

/// Returns None if nothing in the file bears on a call. The excerpt of an excerpt is the same.
pub(crate) fn excerpt(name: &str, bytes: &[u8], mask: Mask) -> Option<String> {
    let Ok(document) = Document::decode(bytes) else { return Some(UNREADABLE.to_owned()) };
    if name.ends_with("/.git") {
        let link = document.text.lines().next().filter(|line| line.starts_with("gitdir: "));
        Some(link.map_or_else(String::new, |link| format!("{link}\n")))
    } else if name.ends_with(".md") {
        Some(of_frontmatter(hooks_frontmatter(&document.text)?, mask))
    } else if name.ends_with("/installed_plugins.json") {
        Some(of_json(&document, ValueKind::Installations, mask))
    } else {
        Some(of_json(&document, ValueKind::Settings, mask))
    }
}

/// Returns the start of a skill or agent, if it has hooks.
pub(crate) fn hooks_part(markdown: &[u8]) -> Option<String> {
    Some(format!("---{}\n---\n", hooks_frontmatter(&Document::decode(markdown).ok()?.text)?))
}

/// JSON is YAML too.
fn of_frontmatter(yaml: &str, mask: Mask) -> String {
    let rewrite = || {
        let Frontmatter { name, hooks } = serde_saphyr::from_str(yaml).ok()?;
        let document = Document::decode(json!({ "hooks": hooks }).to_string().as_bytes()).ok()?;
        let kept: Value =
            serde_json::from_str(&of_json(&document, ValueKind::Settings, mask)).ok()?;
        Some(format!("---\nname: {}\nhooks: {}\n---\n", json!(name), kept["hooks"]))
    };
    rewrite().unwrap_or_else(|| UNREADABLE_FRONTMATTER.to_owned())
}

fn of_json(document: &Document, part: ValueKind, mask: Mask) -> String {
    let Ok(top) = document.top() else { return UNREADABLE.to_owned() };
    let mut writer = ExcerptWriter { document, mask, text: String::new(), line: 1 };
    writer.object(&top, part, 0);
    writer.text + "\n"
}

/// What a value is, which decides what is kept of it.
#[derive(Clone, Copy, PartialEq)]
enum ValueKind {
    Settings,
    Permissions,
    /// The client saves approved commands as allow rules, with any secret in them.
    AllowRules,
    Hooks,
    Installations,
    Other,
}

enum Kept {
    As(ValueKind),
    Replaced(Value),
}

struct ExcerptWriter<'a> {
    document: &'a Document,
    mask: Mask,
    text: String,
    line: u32,
}

impl ExcerptWriter<'_> {
    fn go_to(&mut self, value: &RawValue) {
        while self.document.line(value).is_some_and(|line| self.line < line) {
            self.text.push('\n');
            self.line += 1;
        }
    }

    fn value(&mut self, value: &RawValue, part: ValueKind, depth: usize) {
        self.go_to(value);
        if depth > MAX_DEPTH {
            self.text.push_str("null");
        } else if let Some(object) = read::<Object>(value) {
            self.object(&object, part, depth);
        } else if let Some(items) = read::<Vec<&RawValue>>(value) {
            self.text.push('[');
            for (index, item) in items.into_iter().enumerate() {
                self.text.push_str(if index == 0 { "" } else { "," });
                self.value(item, part, depth + 1);
            }
            self.text.push(']');
        } else if let (ValueKind::AllowRules, Some(rule)) = (part, read::<String>(value)) {
            self.text.push_str(&json!((self.mask)(&rule)).to_string());
        } else {
            self.text.push_str(value.get());
        }
    }

    fn object(&mut self, object: &Object, part: ValueKind, depth: usize) {
        let mut members: Vec<_> = object.0.iter().collect();
        members.sort_by_key(|(_, value)| value.get().as_ptr());
        let (mut separator, mut has_others) = ("", false);
        self.text.push('{');
        for (key, value) in members {
            let Some(kept) = self.keep(object, key, value, part) else {
                has_others |= key != "$schema" && value.get() != "null";
                continue;
            };
            self.text.push_str(std::mem::replace(&mut separator, ","));
            self.go_to(value);
            self.text.push_str(&format!("{}:", json!(key)));
            match kept {
                Kept::As(part) => self.value(value, part, depth + 1),
                Kept::Replaced(value) => self.text.push_str(&value.to_string()),
            }
        }
        // Any key at all makes a server's policy replace the managed files.
        if part == ValueKind::Settings && has_others {
            self.text.push_str(&format!("{separator}\"otherKeysLeftOut\":true"));
        }
        self.text.push('}');
    }

    fn keep(&self, object: &Object, key: &str, value: &RawValue, part: ValueKind) -> Option<Kept> {
        let is_hook = |key: &&str| object.0.contains_key(*key);
        match (part, key) {
            (_, "env" | "headers") => None,
            (ValueKind::Settings, "permissions") => Some(Kept::As(ValueKind::Permissions)),
            (ValueKind::Settings, "hooks") => Some(Kept::As(ValueKind::Hooks)),
            // An event out of its place can make the client skip the whole file.
            (ValueKind::Settings, _) if key.parse::<HookEvent>().is_ok() => {
                Some(Kept::As(ValueKind::Hooks))
            }
            (ValueKind::Settings, "policyHelper") if value.get().starts_with('{') => {
                Some(Kept::Replaced(json!({})))
            }
            // A value of the wrong type makes the client skip the whole file.
            (ValueKind::Settings, "model") if read::<Option<String>>(value).is_none() => {
                Some(Kept::Replaced(json!(false)))
            }
            (ValueKind::Settings, _) => KEPT.contains(&key).then_some(Kept::As(ValueKind::Other)),
            (ValueKind::Permissions, "allow") => Some(Kept::As(ValueKind::AllowRules)),
            (ValueKind::Hooks, _) if HOOK_PROGRAMS.iter().chain(&["type", "tool"]).any(is_hook) => {
                self.keep_of_hook(object, key)
            }
            (ValueKind::Hooks, _) => Some(Kept::As(ValueKind::Hooks)),
            (ValueKind::Installations, _) => {
                let is_wanted = key == "installPath" || value.get().starts_with(['{', '[']);
                is_wanted.then_some(Kept::As(ValueKind::Installations))
            }
            _ => Some(Kept::As(ValueKind::Other)),
        }
    }

    /// A secret is told by the option before it, so the arguments join their command.
    fn keep_of_hook(&self, hook: &Object, key: &str) -> Option<Kept> {
        if HOOK_PROGRAMS.contains(&key) {
            let line = [vec![hook.get(key)?], hook.texts("args")].concat().join(" ");
            Some(Kept::Replaced(json!((self.mask)(&line))))
        } else if key == "hooks" || key == "matcher" {
            Some(Kept::As(ValueKind::Hooks))
        } else {
            HOOK_KEYS.contains(&key).then_some(Kept::As(ValueKind::Other))
        }
    }
}
