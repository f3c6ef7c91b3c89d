//! Masks the texts and the JSON of one record. In JSON, a value's place can give it away.

use std::ops::Range;

use serde_json::{Map, Value};

use super::known::{rename_keys, with_masks};
use super::likeness::{generated_words, is_plain, is_readable};
use super::names::{SecretKind, kind_of, kind_of_words, word_places, words};
use super::{arguments, dotenv, embedded, survey};
use crate::call::Call;
use crate::denial::MASK;
use crate::words::is_among;

/// A text that still changes after this many passes is masked whole.
const PASSES: usize = 8;

/// A member whose key ends in one of these describes a field of a form, in free words.
const DESCRIBING_KEYS: &[&str] = &[
    "element",
    "label",
    "selector",
    "locator",
    "field",
    "placeholder",
    "target",
    "name",
    "description",
];
/// A member with such a key says, by being true, that its object holds a secret.
const FLAGS: &[&str] = &["secret", "sensitive", "masked", "secure", "encrypted"];
/// The member that then holds the secret has a key that ends in one of these.
const VALUE_KEYS: &[&str] =
    &["value", "values", "val", "text", "data", "plaintext", "keys", "v", "input"];

/// A member with such a key holds a command line, or its words.
const COMMAND_KEYS: &[&str] = &["args", "argv", "command", "cmd"];

/// A quick look that spares most calls the copy that masking makes. The call's `subject` is masked
/// anyway, so it counts only if it could be the name of another member's value.
pub(crate) fn may_hold_secret(call: &Call, subject: Option<&str>) -> bool {
    survey::has_keyword(&call.tool)
        || call
            .input
            .iter()
            .any(|(key, member)| !is_harmless(member, subject) || survey::has_keyword(key))
}

fn is_harmless(member: &Value, subject: Option<&str>) -> bool {
    match member {
        Value::String(text) if subject == Some(text) && text.contains([' ', '/']) => true,
        Value::String(text) => !survey::has_keyword(text) && !text.contains(['{', '[']),
        other => other.is_number(),
    }
}

/// Repeats `pass` until it changes nothing, and returns None if the first did not.
///
/// A mask changes how the text around it reads: it can take away a quote or an operator, end a
/// word, or bring a value within reach of a name. So one pass can lay bare a secret for the next.
pub(super) fn settle(text: &str, mut pass: impl FnMut(&str) -> Option<String>) -> Option<String> {
    let mut masked = pass(text).filter(|masked| masked != text)?;
    for _ in 1..PASSES {
        match pass(&masked).filter(|again| *again != masked) {
            Some(again) => masked = again,
            None => return Some(masked),
        }
    }
    Some(MASK.to_owned())
}

/// Masks the texts of one record, and remembers what it took out of them.
#[derive(Default)]
pub(super) struct Masker {
    pub found: Vec<String>,
}

impl Masker {
    /// Returns None if there is nothing new to mask.
    pub(super) fn text(&mut self, text: &str) -> Option<String> {
        for (mut value, length) in embedded::json_in(text) {
            let is_whole = length == text.len()
                && serde_json::to_string(&value).is_ok_and(|compact| compact == text);
            let found_before = self.found.len();
            self.json(&mut value, None);
            // Any other JSON keeps its layout: what its structure showed is masked as known.
            if is_whole {
                return (self.found.len() > found_before).then(|| value.to_string());
            }
        }
        settle(text, |text| {
            self.replace(text, [survey::secrets(text), arguments::in_lists(text)].concat())
        })
    }

    pub(super) fn replace(&mut self, text: &str, mut secrets: Vec<Range<usize>>) -> Option<String> {
        secrets.retain(|secret| {
            text.get(secret.clone()).is_some_and(|secret| !secret.is_empty() && secret != MASK)
        });
        self.found.extend(secrets.iter().map(|secret| text[secret.clone()].to_owned()));
        with_masks(text, secrets)
    }

    /// Returns a call's input, masked. A tool such as `set_secret` names the value that it takes.
    pub(super) fn input(&mut self, call: &Call) -> Value {
        let mut input = call.input.clone();
        self.object(&mut input, None, tool_kind(&call.tool));
        Value::Object(input)
    }

    /// `name` is the kind of the secret's name that the value lies under, if any.
    pub(super) fn json(&mut self, value: &mut Value, name: Option<SecretKind>) {
        match value {
            Value::String(text) if name.is_some_and(|kind| !is_readable(text, kind)) => {
                self.found.push(std::mem::replace(text, MASK.to_owned()));
            }
            Value::String(text) => {
                if let Some(masked) = self.text(text) {
                    *text = masked;
                }
            }
            Value::Number(number)
                if name.is_some_and(|kind| !is_readable(&number.to_string(), kind)) =>
            {
                self.found.push(number.to_string());
                *value = MASK.into();
            }
            Value::Array(items) => self.list(items, name),
            Value::Object(members) => self.object(members, name, None),
            _ => {}
        }
    }

    fn list(&mut self, items: &mut [Value], name: Option<SecretKind>) {
        // An option names the item after it, and so does the first of a pair. Any other name may.
        let is_pair = items.len() == 2;
        let mut named = None;
        for item in items {
            let text = item.as_str().unwrap_or_default();
            let is_option = text.starts_with('-');
            let kind = match named.take() {
                Some((kind, is_certain)) if !is_option && (is_certain || !is_plain(text)) => {
                    Some(kind)
                }
                _ => name,
            };
            if !text.contains(['=', ' ', '/']) {
                let is_field = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
                named = kind_of(text).map(|kind| {
                    (if is_option || is_pair { kind } else { SecretKind::Possible }, !is_field)
                });
            }
            self.json(item, kind);
        }
    }

    /// `value_kind` is what is known from outside about a member such as `value`.
    fn object(
        &mut self,
        members: &mut Map<String, Value>,
        name: Option<SecretKind>,
        value_kind: Option<SecretKind>,
    ) {
        let value_kind =
            value_kind.or_else(|| members.iter().find_map(|(key, member)| label(key, member)));
        let program = members.get("command").and_then(Value::as_str).unwrap_or_default().to_owned();
        let tool = members.get("tool_name").and_then(Value::as_str).and_then(tool_kind);
        for (key, member) in members.iter_mut() {
            match member {
                Value::Array(items) if is_among(key, COMMAND_KEYS) => {
                    self.command_line(&program, items);
                }
                Value::String(text) if !is_among(key, COMMAND_KEYS) => {
                    if let Some(masked) = self.replace(text, dotenv::values(text, 0..text.len())) {
                        *text = masked;
                    }
                }
                // A hook's event holds a call in this form.
                Value::Object(input) if key == "tool_input" => {
                    self.object(input, name, tool);
                    continue;
                }
                _ => {}
            }
            let kind = match (kind_of(key), value_kind) {
                (_, Some(kind)) if ends_in(key, VALUE_KEYS) => Some(kind),
                (Some(SecretKind::Possible) | None, _) if name.is_some() => name,
                (kind, _) => kind,
            };
            self.json(member, kind);
            // The secret that the object holds may be in any member, even among other words.
            if let (None, Some(_), Value::String(text)) = (kind, value_kind, member)
                && let Some(masked) = self.replace(text, generated_words(text).collect())
            {
                *text = masked;
            }
        }
        rename_keys(members, |key| self.text(key));
    }

    /// Masks a list of arguments as the command line that they make.
    fn command_line(&mut self, program: &str, arguments: &mut [Value]) {
        let words = arguments.iter().map(|argument| argument.as_str().unwrap_or_default());
        let secrets = arguments::secrets_of(program, &Vec::from_iter(words));
        for (argument, secrets) in arguments.iter_mut().zip(secrets) {
            if let Some(masked) = argument.as_str().and_then(|text| self.replace(text, secrets)) {
                *argument = masked.into();
            }
        }
    }
}

fn ends_in(key: &str, list: &[&str]) -> bool {
    words(key).last().is_some_and(|last| is_among(last, list))
}

fn tool_kind(tool: &str) -> Option<SecretKind> {
    let stores = ["secret", "secrets", "vault", "credential"];
    words(tool).any(|word| is_among(word, &stores)).then_some(SecretKind::Password)
}

/// Returns the kind of secret that this member says its object holds.
fn label(key: &str, member: &Value) -> Option<SecretKind> {
    let text = match member {
        Value::Bool(true) if ends_in(key, FLAGS) => return Some(SecretKind::Password),
        Value::String(text) if text == "SecureString" => return Some(SecretKind::Password),
        Value::String(path) if key.ends_with("path") && dotenv::is_env_file(path) => {
            return Some(SecretKind::Possible);
        }
        Value::String(text) if text.len() <= 100 => text,
        _ => return None,
    };
    let is_about_secret = words(key).next().is_some_and(|first| is_among(first, &["secret"]));
    if is_about_secret && words(key).count() == 2 && ends_in(key, &["name", "id"]) {
        return Some(SecretKind::Password);
    }
    let is_name = ends_in(key, &["name", "key"]) || !text.contains([' ', '/', '.', '=']);
    let mut kind = if is_name && !ends_in(key, VALUE_KEYS) { kind_of(text) } else { None };
    if matches!(kind, None | Some(SecretKind::Possible)) && ends_in(key, DESCRIBING_KEYS) {
        let lower = text.to_ascii_lowercase();
        let words: Vec<_> = word_places(text).map(|place| &lower[place]).collect();
        let mut names = (1..=words.len()).filter_map(|end| kind_of_words(&words[..end], false));
        kind = names.find(|&kind| kind != SecretKind::Possible).or(kind);
    }
    kind
}
