//! JSON as the boundary needs it: every digit kept, duplicate keys refused, depth bounded.

mod index;
mod raw;
mod string;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Serialize;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

pub use self::index::{Index, Kind, Node, checked};
pub use self::raw::RawValue;
pub use self::string::{string_end, unescape, well_formed};

/// One valid JSON value, as the text that it arrived in.
pub type Raw = Box<RawValue>;

/// A JSON object that remembers the order of its keys.
pub type Object = serde_json::Map<String, Value>;

/// Parses JSON that a decision may rest on.
///
/// Parsers disagree on which of two equal keys wins, so a duplicate is an error. Its message does not quote the key.
pub fn parse(text: &str) -> Result<Value, serde_json::Error> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let input = text.as_bytes().as_ptr_range();
    let value = Strict { input: &input }.deserialize(&mut parser)?;
    parser.end()?;
    Ok(value)
}

/// Serialises a value that has only string keys, as every type of ours does. Anything else gives `null`.
pub fn raw<T: Serialize + ?Sized>(value: &T) -> Raw {
    serde_json::to_string(value).map(RawValue::valid).unwrap_or_default()
}

/// Appends the serialised value to `out`, under the same condition as [`raw`].
pub fn write<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) {
    let start = out.len();
    if serde_json::to_writer(&mut *out, value).is_err() {
        out.truncate(start);
        out.extend_from_slice(b"null");
    }
}

/// The same text for equal values, whatever their key order. Numbers keep their spelling, so no two collide.
pub fn canonical(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// Whether no value in `json` is nested in more than `max` arrays and objects. Linear, and never recursive.
pub fn depth_within(json: &[u8], max: usize) -> bool {
    // Counting brackets is vectorised, and settles most messages.
    if memchr::memchr2_iter(b'{', b'[', json).nth(max).is_none() {
        return true;
    }
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(&byte) = json.get(at) {
        at += 1;
        match byte {
            b'{' | b'[' if depth == max => return false,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b'"' => at = string_end(json, at),
            _ => {}
        }
    }
    true
}

/// Builds a [`Value`], refusing duplicate keys.
#[derive(Clone, Copy)]
struct Strict<'a> {
    input: &'a Range<*const u8>,
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut array = Vec::new();
        while let Some(item) = items.next_element_seed(self)? {
            array.push(item);
        }
        Ok(Value::Array(array))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut object = Object::new();
        while let Some(key) = members.next_key_seed(KeyInInput(self.input))? {
            let Some(key) = key else {
                return members.next_value::<String>()?.parse().map(Value::Number).map_err(de::Error::custom);
            };
            if object.insert(key.into_owned(), members.next_value_seed(self)?).is_some() {
                return Err(de::Error::custom("duplicate key"));
            }
        }
        Ok(Value::Object(object))
    }
}

/// Reads a key, or `None` for the one that `serde_json` makes up to hand over a number's digits.
///
/// The made-up key is told from an object that spells the same name by not lying in the input.
struct KeyInInput<'a>(&'a Range<*const u8>);

impl<'de> DeserializeSeed<'de> for KeyInInput<'_> {
    type Value = Option<Cow<'de, str>>;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for KeyInInput<'_> {
    type Value = Option<Cow<'de, str>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_borrowed_str<E>(self, key: &'de str) -> Result<Self::Value, E> {
        Ok(self.0.contains(&key.as_ptr()).then_some(Cow::Borrowed(key)))
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(Some(Cow::Owned(key.to_owned())))
    }
}
