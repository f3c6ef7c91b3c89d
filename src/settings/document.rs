//! JSON that keeps what an ordinary parser drops: where each value stands, and repeated keys.

use std::fmt;
use std::ops::Range;

use foldhash::HashSet;
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::file_system::MAX_BYTES;
use crate::json::without_lone_surrogates;

/// A deeper value reads as null. No setting lies so deep, and each level parses its text again.
const MAX_DEPTH: usize = 16;

/// Both numbers start at 1, and a column counts characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub(super) const START: Position = Position { line: 1, column: 1 };
}

#[derive(Debug)]
pub(super) struct Node {
    pub span: Range<Position>,
    pub json: Json,
}

#[derive(Debug)]
pub(super) enum Json {
    /// Null, a Boolean, a number or a string.
    Scalar(Value),
    List(Vec<Node>),
    Object(Vec<Member>),
}

#[derive(Debug)]
pub(super) struct Member {
    pub key: String,
    pub value: Node,
    /// A later member has the same key, so the client never sees this one.
    pub is_replaced: bool,
}

static ABSENT: Node =
    Node { span: Position::START..Position::START, json: Json::Scalar(Value::Null) };

/// Returns the text as the client reads it: UTF-8, or little-endian UTF-16 after its byte order
/// mark. A decoder would also take big-endian text and a second mark, which the client does not.
pub(super) fn decode(bytes: &[u8]) -> Result<String, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("larger than {} MiB", MAX_BYTES >> 20));
    }
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => {
            let units = rest.as_chunks().0.iter().copied().map(u16::from_le_bytes);
            String::from_utf16_lossy(&Vec::from_iter(units)).into()
        }
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest),
    };
    Ok(without_lone_surrogates(&text).into_owned())
}

/// Parses a JSON object. An empty text is an empty object, as it is to the client.
pub(super) fn parse(text: &str) -> Result<Node, String> {
    let text = if text.trim().is_empty() { "{}" } else { text };
    let top = serde_json::from_str(text).map_err(|error| why_invalid(text, &error))?;
    let top = Cursor { rest: text, position: Position::START }.node(top, 0);
    if top.is_object() { Ok(top) } else { Err("not a JSON object".to_owned()) }
}

/// Adds a cause that an editor would not show.
fn why_invalid(text: &str, error: &serde_json::Error) -> String {
    let cause = if text.contains('\0') {
        "; it has NUL bytes, as UTF-16 does, so save it as UTF-8"
    } else if text.starts_with('\u{feff}') {
        "; it starts with two byte order marks"
    } else if text.lines().any(|line| line.trim_start_matches([' ', '\t']).starts_with('\u{a0}')) {
        "; it is indented with no-break spaces, as text copied from a page is"
    } else {
        ""
    };
    format!("not valid JSON: {error}{cause}")
}

/// Returns where a text stops being JSON.
pub(super) fn error_position(text: &str) -> Position {
    let Err(error) = serde_json::from_str::<&RawValue>(text) else { return Position::START };
    let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let column = line.char_indices().take_while(|(at, _)| *at < error.column()).count();
    Position { line: error.line().max(1) as u32, column: column.max(1) as u32 }
}

impl Node {
    pub(super) fn get(&self, key: &str) -> Option<&Node> {
        self.members().find_map(|(name, value)| (name == key).then_some(value))
    }

    /// Follows a path such as `permissions.deny`. What is absent reads as null.
    pub(super) fn at(&self, path: &str) -> &Node {
        path.split('.').try_fold(self, Node::get).unwrap_or(&ABSENT)
    }

    /// Returns the members that the client sees.
    pub(super) fn members(&self) -> impl Iterator<Item = (&str, &Node)> {
        let members = if let Json::Object(members) = &self.json { &members[..] } else { &[] };
        let seen = members.iter().filter(|member| !member.is_replaced);
        seen.map(|member| (member.key.as_str(), &member.value))
    }

    pub(super) fn items(&self) -> &[Node] {
        if let Json::List(items) = &self.json { items } else { &[] }
    }

    /// Returns the strings of a list.
    pub(super) fn texts(&self) -> Vec<String> {
        self.items().iter().filter_map(Node::text).map(str::to_owned).collect()
    }

    pub(super) fn scalar(&self) -> Option<&Value> {
        if let Json::Scalar(value) = &self.json { Some(value) } else { None }
    }

    pub(super) fn text(&self) -> Option<&str> {
        self.scalar()?.as_str()
    }

    pub(super) fn flag(&self) -> Option<bool> {
        self.scalar()?.as_bool()
    }

    pub(super) fn is_null(&self) -> bool {
        self.scalar().is_some_and(Value::is_null)
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self.json, Json::List(_))
    }

    pub(super) fn is_object(&self) -> bool {
        matches!(self.json, Json::Object(_))
    }

    /// Whether it is null, `[]` or `{}`.
    pub(super) fn is_empty(&self) -> bool {
        match &self.json {
            Json::Scalar(value) => value.is_null(),
            Json::List(items) => items.is_empty(),
            Json::Object(members) => members.is_empty(),
        }
    }

    pub(super) fn line(&self) -> u32 {
        self.span.start.line
    }
}

/// Moves through a text once, and counts lines and columns on the way.
struct Cursor<'a> {
    rest: &'a str,
    position: Position,
}

impl Cursor<'_> {
    /// `raw` is a slice of the text, so its address tells where it stands.
    fn node(&mut self, raw: &RawValue, depth: usize) -> Node {
        let text = raw.get();
        let start = self.move_to(text.as_ptr().addr());
        let json = match text.bytes().next() {
            _ if depth > MAX_DEPTH => Json::Scalar(Value::Null),
            Some(b'{') => Json::Object(self.members(text, depth + 1)),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
                Json::List(items.into_iter().map(|item| self.node(item, depth + 1)).collect())
            }
            _ => Json::Scalar(serde_json::from_str(text).unwrap_or_default()),
        };
        Node { span: start..self.move_to(text.as_ptr().addr() + text.len()), json }
    }

    fn members(&mut self, text: &str, depth: usize) -> Vec<Member> {
        let pairs = serde_json::Deserializer::from_str(text).deserialize_map(Pairs);
        let mut members = Vec::new();
        for (key, raw) in pairs.unwrap_or_default() {
            members.push(Member { key, value: self.node(raw, depth), is_replaced: false });
        }
        let mut later_keys = HashSet::default();
        for Member { key, is_replaced, .. } in members.iter_mut().rev() {
            *is_replaced = !later_keys.insert(&*key);
        }
        members
    }

    fn move_to(&mut self, address: usize) -> Position {
        let (passed, rest) = self.rest.split_at(address - self.rest.as_ptr().addr());
        for character in passed.chars() {
            self.position = match character {
                '\n' => Position { line: self.position.line + 1, column: 1 },
                _ => Position { column: self.position.column + 1, ..self.position },
            };
        }
        self.rest = rest;
        self.position
    }
}

/// Reads an object as a list, because a map would keep only the last of a repeated key.
struct Pairs;

impl<'a> Visitor<'a> for Pairs {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
