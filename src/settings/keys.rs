//! Keys of a settings file that the client does not read as their author meant.
//!
//! The client has hundreds of keys, and ignores those that it does not know. So an unknown key is
//! no flaw here, unless it is one typo away from a key that guards something.

use serde_json::Value;
use serde_json::value::RawValue;
use strum::VariantArray;

use super::object::{Document, Object, read};
use super::vocabulary::HookEvent;

#[rustfmt::skip]
const TOP_KEYS: &[&str] = &[
    "permissions", "hooks", "sandbox", "disableAllHooks", "disableAutoMode", "enabledPlugins",
    "allowManagedPermissionRulesOnly", "allowManagedHooksOnly", "allowedMcpServers",
    "deniedMcpServers",
];
#[rustfmt::skip]
const PERMISSION_KEYS: &[&str] = &[
    "allow", "ask", "deny", "defaultMode", "additionalDirectories", "disableAutoMode",
    "disableBypassPermissionsMode", "denyInsteadOfPrompting",
    "blockReadsOutsideWorkingDirectories", "blockWritesOutsideWorkingDirectories",
];
#[rustfmt::skip]
const SANDBOX_KEYS: &[&str] = &[
    "enabled", "autoAllowBashIfSandboxed", "allowUnsandboxedCommands", "excludedCommands",
    "network", "filesystem",
];
/// Other names that people give the lists, several of them from the client's flags.
const LIST_ALIASES: &[(&str, &[&str])] = &[
    ("allow", &["allowed", "allowedtools", "allowlist"]),
    ("deny", &["denied", "deniedtools", "denylist", "disallow", "disallowedtools"]),
];

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct KeyFlaw {
    /// Its path from the top, such as `permissions.denny`.
    pub key: String,
    pub line: Option<u32>,
    pub problem: String,
}

/// Returns the keys that are misspelt or in the wrong object.
pub(super) fn unread(document: &Document, top: &Object) -> Vec<KeyFlaw> {
    let events: Vec<_> = HookEvent::VARIANTS.iter().map(|event| event.name()).collect();
    let mut flaws = Vec::new();
    // Each scope is a path and its keys. The first is the object's own.
    let mut check = |object: &Object, scopes: &[(&str, &[&str])]| {
        let (path, known) = scopes[0];
        for (key, value) in object.0.iter().filter(|(key, _)| !known.contains(&key.as_str())) {
            let meant = scopes.iter().find_map(|(scope, keys)| {
                let known = keys.iter().find(|known| resembles(key, known, *scope == path))?;
                Some(format!("{scope}{known}"))
            });
            flaws.extend(meant.map(|meant| KeyFlaw {
                key: format!("{path}{key}"),
                line: document.line(value),
                problem: format!("never read: the key is {meant}"),
            }));
        }
    };
    let (at_top, in_permissions) = (("", TOP_KEYS), ("permissions.", PERMISSION_KEYS));
    let in_hooks = ("hooks.", &events[..]);
    check(top, &[at_top, in_permissions, in_hooks]);
    check(&top.object("permissions"), &[in_permissions, at_top]);
    check(&top.object("sandbox"), &[("sandbox.", SANDBOX_KEYS)]);
    let hooks = top.object("hooks");
    check(&hooks, &[in_hooks]);
    for event in &events {
        for group in hooks.items(event).into_iter().filter_map(read::<Object>) {
            check(&group, &[(&format!("hooks.{event}[]."), &["matcher", "hooks"])]);
        }
    }
    for &event in HookEvent::VARIANTS.iter().filter(|&&event| event != HookEvent::PreToolUse) {
        flaws.extend(without_hooks(document, top, event));
    }
    // `fatal` names this one.
    flaws.retain(|flaw| flaw.key != HookEvent::PreToolUse.name());
    flaws
}

/// Returns the keys for which the client skips a file, unless it is managed. Only these few are
/// checked.
pub(super) fn fatal(document: &Document, top: &Object) -> Vec<KeyFlaw> {
    let mut flaws = without_hooks(document, top, HookEvent::PreToolUse);
    flaws.extend(top.0.get(HookEvent::PreToolUse.name()).map(|value| KeyFlaw {
        key: HookEvent::PreToolUse.name().to_owned(),
        line: document.line(value),
        problem: "never read: the key is hooks.PreToolUse".to_owned(),
    }));
    let mut check = |object: &Object, path: &str, key: &str, wanted: &str, fits: &Fits| {
        let is_wrong = |value: &&&RawValue| read(value).is_some_and(|it| !is_null_or(&it, fits));
        flaws.extend(object.0.get(key).filter(is_wrong).map(|value| KeyFlaw {
            key: format!("{path}{key}"),
            line: document.line(value),
            problem: format!("wrong type: it must be {wanted}"),
        }));
    };
    check(top, "", "permissions", "an object", &Value::is_object);
    check(top, "", "model", "a string", &Value::is_string);
    check(top, "", "disableAllHooks", "true or false", &Value::is_boolean);
    let (permissions, hooks) = (top.object("permissions"), top.object("hooks"));
    for key in ["allow", "ask", "deny", "additionalDirectories"] {
        check(&permissions, "permissions.", key, "a list", &Value::is_array);
    }
    for event in HookEvent::VARIANTS {
        check(&hooks, "hooks.", event.name(), "a list", &Value::is_array);
    }
    flaws
}

/// Returns the items of an event that are a hook themselves, and not a list of hooks.
fn without_hooks(document: &Document, top: &Object, event: HookEvent) -> Vec<KeyFlaw> {
    let commands = top.object("hooks").items(event.name()).into_iter().filter_map(|group| {
        let Object(group) = read(group)?;
        if group.contains_key("hooks") { None } else { group.get("command").copied() }
    });
    let flaw = |command| KeyFlaw {
        key: format!("hooks.{}[].command", event.name()),
        line: document.line(command),
        problem: "never runs: a hook belongs in a list named hooks, beside the matcher".to_owned(),
    };
    commands.map(flaw).collect()
}

type Fits = dyn Fn(&Value) -> bool;

fn is_null_or(value: &Value, fits: &Fits) -> bool {
    value.is_null() || fits(value)
}

fn resembles(key: &str, known: &str, is_in_place: bool) -> bool {
    // A key such as `_deny` or `//` is switched off on purpose, or is a comment.
    if !key.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return false;
    }
    let folded = key.replace(['_', '-', ' '], "").to_lowercase();
    let is_alias =
        |(list, aliases): &(&str, &[&str])| *list == known && aliases.contains(&&*folded);
    let known = known.to_lowercase();
    // One letter turns a short key into another word, and `task` may be a key of another object.
    let is_near =
        (is_in_place || known.len() > 3) && is_one_slip_apart(folded.as_bytes(), known.as_bytes());
    folded == known || is_near || LIST_ALIASES.iter().any(is_alias)
}

/// Whether one letter is added, dropped or changed, or two neighbours are swapped.
pub(crate) fn is_one_slip_apart(mut one: &[u8], mut other: &[u8]) -> bool {
    while !one.is_empty() && one.first() == other.first() {
        (one, other) = (&one[1..], &other[1..]);
    }
    while !one.is_empty() && one.last() == other.last() {
        (one, other) = (&one[..one.len() - 1], &other[..other.len() - 1]);
    }
    match (one, other) {
        ([a, b], [c, d]) => a == d && b == c,
        _ => one.len() <= 1 && other.len() <= 1,
    }
}
