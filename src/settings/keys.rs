//! Finds the keys of a settings file that the client does not read as their author meant.
//!
//! A *key flaw* costs either its own value or the whole file. Take this one:
//!
//! ```json
//! {"permissions": {"deny": ["Bash(helm *)"], "aks": ["Bash(git push *)"]}, "sandbox": true}
//! ```
//!
//! `aks` is one typo from `ask`, so that list is never read. `sandbox` must be an object, so the
//! client *skips* the file, and the deny rule is dead too. Managed files are never skipped.
//!
//! The client ignores keys that it does not know, and a newer one knows more than `schema`. So an
//! unknown key is a flaw only if it resembles one that guards calls.

use std::fmt;

use serde_json::Value;
use strum::VariantArray;

use super::document::{Json, Node, Position};
use super::rule::{List, Rule};
use super::schema::{
    GUARDING_EVENTS, GUARDING_KEYS, Keys, OTHER_EVENTS, PERMISSIONS, SETTINGS, Shape,
};
use super::terms::{HookEvent, Source};
use crate::sorting::Sorting;

/// Other names that people give the lists, several of them from the client's flags.
const LIST_ALIASES: &[(&str, &[&str])] = &[
    ("allow", &["allowed", "allowedtools", "allowlist"]),
    ("deny", &["denied", "deniedtools", "denylist", "disallow", "disallowedtools"]),
];
/// These keys are about guards, but can only let more calls through.
#[rustfmt::skip]
const LOOSENING: &[&str] = &[
    "permissions.allow", "permissions.additionalDirectories", "permissions.defaultMode",
    "permissions.blockReadsExemptPaths", "permissions.webFetchAllowRulesSkipAsk",
    "sandbox.excludedCommands", "sandbox.autoAllowBashIfSandboxed", "autoMode.allow",
    "disableAllHooks",
];
/// A path has `…` for a longer key, since each flaw below that key repeats it.
const MAX_KEY_BYTES: usize = 200;
/// The client looks for stray hooks through this many levels of keys.
const MAX_STRAY_DEPTH: usize = 5;
/// It does not look under these, whose keys are the user's own names.
const NAME_MAPS: [&str; 5] =
    ["env", "mcpServers", "enabledPlugins", "skillOverrides", "pluginConfigs"];

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct KeyFlaw {
    /// Its path from the top, such as `hooks.Stop[].matcher`.
    pub key: String,
    /// Where its value starts. For a missing key, that is the object which lacks it.
    pub position: Position,
    pub fault: KeyFault,
    /// Whether it makes the client skip a file that is not managed.
    pub is_fatal: bool,
}

/// A rule under a key that the client never reads.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct LostRule {
    list: List,
    text: String,
    line: u32,
}

/// No message of these quotes a value, which could be a secret.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum KeyFault {
    /// The file is no JSON object. The parser says why.
    Unparsable(String),
    WrongType {
        wanted: String,
    },
    WrongValue {
        wanted: String,
    },
    Missing {
        wanted: String,
    },
    /// Hooks that may guard calls stand where the client does not load them.
    StrayHooks,
    /// It is misspelt, or in the wrong object.
    Misnamed {
        meant: String,
        lost: Vec<LostRule>,
    },
    Repeated {
        lost: Vec<LostRule>,
    },
    /// The client does not take it from a file of these sources.
    IgnoredIn(&'static [Source]),
}

impl fmt::Display for KeyFault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            KeyFault::Unparsable(why) => write!(f, "never read: {why}"),
            KeyFault::WrongType { wanted } => write!(f, "wrong type: it must be {wanted}"),
            KeyFault::WrongValue { wanted } => write!(f, "wrong value: it must be {wanted}"),
            KeyFault::Missing { wanted } => write!(f, "missing: it must be {wanted}"),
            KeyFault::StrayHooks => {
                f.write_str("wrong place: hooks belong in hooks.EVENT[].hooks, and only there")
            }
            KeyFault::Misnamed { meant, .. } => write!(f, "never read: the key is {meant}"),
            KeyFault::Repeated { .. } => {
                f.write_str("never read: a later key of this name replaces it")
            }
            KeyFault::IgnoredIn(sources) => f.write_str(match sources {
                _ if sources.contains(&Source::Policy) => "ignored: only --settings can set it",
                _ if sources.contains(&Source::Flag) => "ignored: only managed settings can set it",
                _ if sources.contains(&Source::User) => "ignored: a user or project cannot set it",
                _ if sources.contains(&Source::Local) => "ignored: a project cannot set it to this",
                _ => "ignored: a project's shared file cannot set it",
            }),
        }
    }
}

impl KeyFlaw {
    /// Whether the client refuses the value, and does not merely overlook it.
    pub(super) fn is_invalid(&self) -> bool {
        use KeyFault::{Missing, StrayHooks, WrongType, WrongValue};
        matches!(self.fault, WrongType { .. } | WrongValue { .. } | Missing { .. } | StrayHooks)
    }

    fn meant_key(&self) -> &str {
        if let KeyFault::Misnamed { meant, .. } = &self.fault { meant } else { &self.key }
    }

    /// Returns the rules that are written under a misnamed or repeated key.
    pub(crate) fn lost_rules(&self) -> Vec<Rule> {
        let (KeyFault::Misnamed { lost, .. } | KeyFault::Repeated { lost }) = &self.fault else {
            return Vec::new();
        };
        lost.iter().map(|rule| Rule::parse(&rule.text, rule.list, Some(rule.line))).collect()
    }

    /// Whether the key would have stopped some call.
    pub(crate) fn loses_a_guard(&self) -> bool {
        let key = self.meant_key();
        match key.strip_prefix("hooks.").and_then(|rest| rest.split(['.', '[']).next()) {
            Some(event) => GUARDING_EVENTS.has(event),
            None => is_guarding(key) && !LOOSENING.iter().any(|start| key.starts_with(start)),
        }
    }

    /// Whether rules that the author wrote under this key are lost.
    pub(crate) fn loses_rules(&self) -> bool {
        matches!(
            self.meant_key().trim_end_matches("[]"),
            "permissions" | "permissions.deny" | "permissions.ask" | "permissions.allow"
        )
    }
}

/// Returns the flaws of a file's keys, in the order of their positions.
pub(super) fn check(top: &Node) -> Vec<KeyFlaw> {
    let mut checker = Checker::default();
    checker.strays(top, "", false, 0);
    checker.value(top, &SETTINGS, "", true);
    // The sort is stable, so of two flaws of one key that of a stray hook is kept.
    checker.flaws.order_by_key(|flaw| flaw.position);
    checker.flaws.dedup_by(|a, b| a.position == b.position && a.key == b.key);
    checker.flaws
}

/// Returns those of `check`'s flaws that lie in a value.
pub(super) fn flaws_within<'f>(flaws: &'f [KeyFlaw], node: &Node) -> &'f [KeyFlaw] {
    let start = flaws.partition_point(|flaw| flaw.position < node.span.start);
    &flaws[start..flaws.partition_point(|flaw| flaw.position < node.span.end)]
}

#[derive(Default)]
struct Checker {
    flaws: Vec<KeyFlaw>,
}

impl Checker {
    fn add(&mut self, node: &Node, key: &str, fault: KeyFault, is_fatal: bool) {
        let (key, position) = (key.to_owned(), node.span.start);
        self.flaws.push(KeyFlaw { key, position, fault, is_fatal });
    }

    /// Holds a value to its shape. `is_fatal` says what a wrong one costs here.
    fn value(&mut self, node: &Node, shape: &Shape, path: &str, is_fatal: bool) {
        match shape {
            Shape::Lenient(inner) => self.value(node, inner, path, false),
            Shape::Strict(inner) => self.value(node, inner, path, true),
            // Nothing is lost where the client drops an empty value.
            _ if !is_fatal && node.is_empty() && !has_type(node, shape) => {}
            _ if !has_type(node, shape) => {
                self.add(node, path, KeyFault::WrongType { wanted: describe(shape) }, is_fatal);
            }
            Shape::Either(shapes) => {
                for shape in shapes.iter().filter(|shape| has_type(node, shape)) {
                    self.value(node, shape, path, is_fatal);
                }
            }
            Shape::List(inner) => {
                let path = format!("{path}[]");
                node.items().iter().for_each(|item| self.value(item, inner, &path, is_fatal));
            }
            Shape::Map(inner) => {
                for (key, value) in node.members() {
                    self.value(value, inner, &join(path, key), is_fatal);
                }
            }
            Shape::Object(rows) => self.object(node, &Vec::from_iter(*rows), path, is_fatal),
            Shape::Tagged { tag, shared, kinds } => {
                let name = node.at(tag).text().unwrap_or_default();
                if let Some(Keys { shape: Shape::Object(own), .. }) = find(*kinds, name) {
                    let rows = Vec::from_iter(shared.iter().chain(*own));
                    return self.object(node, &rows, path, is_fatal);
                }
                let wanted = one_of(kinds.iter().flat_map(Keys::names));
                match node.get(tag) {
                    Some(value) => {
                        self.add(value, &join(path, tag), KeyFault::WrongValue { wanted }, is_fatal)
                    }
                    None => {
                        self.add(node, &join(path, tag), KeyFault::Missing { wanted }, is_fatal)
                    }
                }
            }
            _ if is_in_range(node, shape) => {}
            _ => self.add(node, path, KeyFault::WrongValue { wanted: describe(shape) }, is_fatal),
        }
    }

    fn object(&mut self, node: &Node, rows: &[&Keys], path: &str, is_fatal: bool) {
        let Json::Object(members) = &node.json else { return };
        for member in members {
            let key = join(path, &member.key);
            match find(rows.iter().copied(), &member.key) {
                Some(keys) if !member.is_replaced => {
                    self.value(&member.value, &keys.shape, &key, is_fatal);
                }
                Some(_) if is_guarding(&key) && !member.value.is_empty() => {
                    let lost = rules_under(&key, &member.value);
                    self.add(&member.value, &key, KeyFault::Repeated { lost }, false);
                }
                Some(_) => {}
                None => {
                    if let Some(meant) = meant_key(&member.key, rows, path) {
                        let lost = rules_under(&meant, &member.value);
                        self.add(&member.value, &key, KeyFault::Misnamed { meant, lost }, false);
                    }
                }
            }
        }
        for keys in rows.iter().filter(|keys| keys.is_required) {
            for name in keys.names().filter(|name| node.get(name).is_none()) {
                let mut wanted = describe(&keys.shape);
                if name == "hooks" {
                    wanted += ". Each hook belongs in a list of this name, beside the matcher";
                }
                self.add(node, &join(path, name), KeyFault::Missing { wanted }, is_fatal);
            }
        }
    }

    /// Finds a guarding event anywhere but in `hooks`, and a list of hooks that is under no event.
    fn strays(&mut self, node: &Node, path: &str, is_under_event: bool, depth: usize) {
        for item in node.items() {
            self.strays(item, path, is_under_event, depth);
        }
        for (name, value) in node.members().filter(|_| depth < MAX_STRAY_DEPTH) {
            let (key, is_in_hooks) = (join(path, name), path == "hooks");
            let is_stray = match name {
                "hooks" => !is_under_event && value.items().iter().any(Node::is_object),
                _ => {
                    let is_unused = value.is_empty() && !value.is_object();
                    GUARDING_EVENTS.has(name) && !is_in_hooks && !is_unused
                }
            };
            if is_stray {
                self.add(value, &key, KeyFault::StrayHooks, true);
            } else if !NAME_MAPS.contains(&name) {
                let is_event = GUARDING_EVENTS.has(name)
                    || OTHER_EVENTS.has(name)
                    || is_in_hooks && value.is_list();
                self.strays(value, &key, is_under_event || is_event, depth + 1);
            }
        }
    }
}

/// Returns the rules that a value would hold under this key.
fn rules_under(key: &str, value: &Node) -> Vec<LostRule> {
    let mut rules = Vec::new();
    for list in [List::Deny, List::Ask, List::Allow] {
        let items = match key {
            "permissions" => value.at(list.name()).items(),
            _ if key == join("permissions", list.name()) => value.items(),
            _ => &[],
        };
        rules.extend(items.iter().filter_map(|item| {
            Some(LostRule { list, text: item.text()?.to_owned(), line: item.line() })
        }));
    }
    rules
}

fn join(path: &str, key: &str) -> String {
    let key = if key.len() > MAX_KEY_BYTES { "…" } else { key };
    if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }
}

fn find<'k>(rows: impl IntoIterator<Item = &'k Keys>, name: &str) -> Option<&'k Keys> {
    rows.into_iter().find(|keys| keys.has(name))
}

fn is_guarding(path: &str) -> bool {
    GUARDING_KEYS.has(path.split(['.', '[']).next().unwrap_or_default())
}

fn has_type(node: &Node, shape: &Shape) -> bool {
    match shape {
        Shape::Any => true,
        Shape::Null => node.is_null(),
        Shape::Flag => node.flag().is_some(),
        Shape::Text(..) | Shape::Word(_) => node.text().is_some(),
        Shape::Number(..) => node.scalar().is_some_and(Value::is_number),
        Shape::List(_) => node.is_list(),
        Shape::Map(_) | Shape::Object(_) | Shape::Tagged { .. } => node.is_object(),
        Shape::Either(shapes) => shapes.iter().any(|shape| has_type(node, shape)),
        Shape::Lenient(inner) | Shape::Strict(inner) => has_type(node, inner),
    }
}

fn is_in_range(node: &Node, shape: &Shape) -> bool {
    match shape {
        Shape::Text(_, test) => node.text().is_some_and(test),
        Shape::Word(_) => node.text().is_some_and(|text| shape.mentions(text)),
        Shape::Number(_, test) => node.scalar().and_then(Value::as_f64).is_some_and(test),
        _ => true,
    }
}

/// Completes "it must be".
fn describe(shape: &Shape) -> String {
    match shape {
        Shape::Any | Shape::Null => String::new(),
        Shape::Flag => "true or false".to_owned(),
        Shape::Text(wanted, _) | Shape::Number(wanted, _) => (*wanted).to_owned(),
        Shape::Word(words) => one_of(words.split_whitespace()),
        Shape::List(_) => "a list".to_owned(),
        Shape::Map(_) | Shape::Object(_) | Shape::Tagged { .. } => "an object".to_owned(),
        Shape::Lenient(inner) | Shape::Strict(inner) => describe(inner),
        Shape::Either(shapes) => {
            let wanted = shapes.iter().map(describe).filter(|wanted| !wanted.is_empty());
            Vec::from_iter(wanted).join(", or ")
        }
    }
}

fn one_of<'w>(words: impl Iterator<Item = &'w str>) -> String {
    match &Vec::from_iter(words.map(|word| format!("\"{word}\"")))[..] {
        [only] => only.clone(),
        several => format!("one of {}", several.join(", ")),
    }
}

/// Returns the path of the guarding key that an unknown one resembles. `rows` are the keys of its
/// own object. The top and `permissions` also get each other's keys by mistake, and events too.
fn meant_key(name: &str, rows: &[&Keys], path: &str) -> Option<String> {
    let top = ("", Vec::from_iter(GUARDING_KEYS.names()));
    let permissions = ("permissions", Vec::from_iter(PERMISSIONS.iter().flat_map(Keys::names)));
    let blocking = HookEvent::VARIANTS.iter().filter(|event| event.can_block());
    let events = ("hooks", Vec::from_iter(blocking.map(|event| event.name())));
    let objects = match path {
        "" => vec![top, permissions, events],
        "permissions" => vec![permissions, top],
        _ if is_guarding(path) => vec![(path, rows.iter().flat_map(|keys| keys.names()).collect())],
        _ => Vec::new(),
    };
    objects.iter().find_map(|(object, keys)| {
        Some(join(object, keys.iter().find(|known| resembles(name, known, *object == path))?))
    })
}

fn resembles(key: &str, known: &str, is_in_place: bool) -> bool {
    // A key such as `_deny` or `//` is switched off on purpose, or is a comment.
    if !key.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return false;
    }
    let [folded, folded_known] =
        [key, known].map(|name| name.replace(['_', '-', ' '], "").to_lowercase());
    // One letter turns a short key into another word: `if` into `id`, or `ask` into `task`.
    let is_long_enough = known.len() > if is_in_place { 2 } else { 3 };
    folded == folded_known
        || is_long_enough && is_one_typo_apart(&folded, &folded_known)
        || LIST_ALIASES.iter().any(|(list, aliases)| *list == known && aliases.contains(&&*folded))
}

/// Whether at most one letter is added, dropped or changed, or two neighbours are swapped.
pub(crate) fn is_one_typo_apart(one: &str, other: &str) -> bool {
    one.len().abs_diff(other.len()) <= 1 && strsim::osa_distance(one, other) <= 1
}
