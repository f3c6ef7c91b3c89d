//! Lenient JSON: the client's formats are internal, so any field may hold any type, and text
//! may be ill-formed.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use arcstr::ArcStr;
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Any JSON value. Objects are read as `T`, and a value of an unexpected type reads as absent.
#[derive(Debug, Default)]
pub(crate) enum Any<'a, T = IgnoredAny> {
    Text(Cow<'a, str>),
    Object(T),
    List(Box<[Any<'a, T>]>),
    Number(u64),
    True,
    #[default]
    Other,
}

impl<T> Any<'_, T> {
    pub(crate) fn str(&self) -> Option<&str> {
        match self {
            Any::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    pub(crate) fn text(&self) -> Option<ArcStr> {
        self.str().map(ArcStr::from)
    }

    pub(crate) fn is(&self, text: &str) -> bool {
        self.str() == Some(text)
    }

    pub(crate) fn is_true(&self) -> bool {
        matches!(self, Any::True)
    }

    pub(crate) fn number(&self) -> Option<u64> {
        match self {
            Any::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub(crate) fn object(&self) -> Option<&T> {
        match self {
            Any::Object(object) => Some(object),
            _ => None,
        }
    }

    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Any::List(items) => items,
            _ => &[],
        }
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &T> {
        self.items().iter().filter_map(Any::object)
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for Any<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyVisitor(PhantomData))
    }
}

struct AnyVisitor<'a, T>(PhantomData<Any<'a, T>>);

impl<'de: 'a, 'a, T: Deserialize<'de>> Visitor<'de> for AnyVisitor<'a, T> {
    type Value = Any<'a, T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Any::Text(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Any::Text(Cow::Owned(text.to_owned())))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Any::Object)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Any::List)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(if value { Any::True } else { Any::Other })
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Any::Number(number))
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(Any::Other)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(Any::Other)
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Any::Other)
    }
}

/// One member of the object that `json` starts with; None if that is ill-formed.
/// What follows the member is not read.
pub(crate) fn member<'a>(json: &'a [u8], key: &str) -> Option<Any<'a>> {
    struct Seek<'a, 's>(&'s str, &'s mut Option<Any<'a>>);

    impl<'a> Visitor<'a> for Seek<'a, '_> {
        type Value = ();

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
            while let Some(name) = map.next_key::<Any>()? {
                if name.is(self.0) {
                    return map.next_value().map(|value| *self.1 = Some(value));
                }
                map.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }

    let mut found = None;
    // Members that are left unread count as an error.
    let whole = serde_json::Deserializer::from_slice(json).deserialize_map(Seek(key, &mut found));
    found.or(whole.ok().map(|()| Any::Other))
}

/// Splits the string that `bytes` starts with, quotes and all, from the rest.
#[inline(always)]
pub(crate) fn split_string(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let inside = bytes.strip_prefix(b"\"")?;
    let end = memchr::memchr_iter(b'"', inside).find(|&at| !ends_in_escape(&inside[..at]))?;
    Some(bytes.split_at(end + 2))
}

#[inline(always)]
fn ends_in_escape(bytes: &[u8]) -> bool {
    bytes.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// Reads the value that `json` starts with, and returns it with the text after it.
pub(crate) fn split_value<'a, T: Deserialize<'a>>(json: &'a str) -> Option<(T, &'a str)> {
    let mut values = serde_json::Deserializer::from_str(json).into_iter();
    Some((values.next()?.ok()?, &json[values.byte_offset()..]))
}

/// As `split_value`, for a value that may have lone surrogates.
pub(crate) fn first_value<T: DeserializeOwned>(json: &str) -> Option<T> {
    match split_value(json) {
        Some((value, _)) => Some(value),
        None => Some(split_value(&without_lone_surrogates(json))?.0),
    }
}

/// Replaces escaped lone surrogates, which JavaScript writes and `serde_json` refuses, with U+FFFD.
pub(crate) fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    let mut mended = Cow::Borrowed(json);
    let mut next = 0;
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match escaped_unit(json, at) {
            Some(0xD800..0xDC00) if matches!(escaped_unit(json, at + 6), Some(0xDC00..0xE000)) => {
                next = at + 12
            }
            Some(0xD800..0xE000) => mended.to_mut().replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
    }
    mended
}

fn escaped_unit(json: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_is_read_without_what_follows_it() {
        let path =
            |json: &str| member(json.as_bytes(), "path").map(|value| value.str().map(String::from));
        assert_eq!(
            path(r#"{"a":{"path":"inner"},"path":"x\ty","cut":"#),
            Some(Some("x\ty".into()))
        );
        assert_eq!(path(r#"{"a":1}},{"path":"beyond"}"#), Some(None));
        assert_eq!(path(r#"{"path":"\ud83d"}"#), None);
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let json = r#""\ud83d\ude00 \ud83d \ude00 \\ud83d \ud83d\ud83d\ude00""#;
        let text: String = serde_json::from_str(&without_lone_surrogates(json)).unwrap();
        assert_eq!(text, "😀 \u{fffd} \u{fffd} \\ud83d \u{fffd}😀");
    }
}
