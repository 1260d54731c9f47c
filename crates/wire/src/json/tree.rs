//! A parsed value that borrows its strings and hashes nothing, for a large payload that is only looked at.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

use super::KeyInInput;

/// One JSON value.
#[derive(Debug)]
pub enum Tree<'a> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number, with every digit.
    Number(Number),
    /// A string, copied only if it has an escape.
    String(Cow<'a, str>),
    /// An array.
    Array(Vec<Self>),
    /// An object.
    Object(Members<'a>),
}

/// An object's members, ordered so that one can be found by bisection.
#[derive(Debug)]
pub struct Members<'a>(Vec<(Cow<'a, str>, Tree<'a>)>);

impl<'a> Tree<'a> {
    /// Accepts what [`parse`](super::parse) does, if no value is in more than `max_depth` arrays and objects.
    pub fn parse(text: &'a str, max_depth: usize) -> Result<Self, serde_json::Error> {
        let mut parser = serde_json::Deserializer::from_str(text);
        let input = text.as_bytes().as_ptr_range();
        let tree = Builder { input: &input, levels: max_depth }.deserialize(&mut parser)?;
        parser.end().map(|()| tree)
    }

    /// An equal value. The order of keys is not kept.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(*value),
            Self::Number(number) => Value::Number(number.clone()),
            Self::String(text) => Value::String(text.to_string()),
            Self::Array(items) => items.iter().map(Self::to_value).collect(),
            Self::Object(members) => {
                Value::Object(members.0.iter().map(|(key, one)| (key.to_string(), one.to_value())).collect())
            }
        }
    }
}

impl<'a> Members<'a> {
    /// The member of that name.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&Tree<'a>> {
        let found = self.0.binary_search_by(|(key, _)| rank(key).cmp(&rank(name)));
        found.ok().map(|index| &self.0[index].1)
    }

    /// All of them.
    pub fn as_slice(&self) -> &[(Cow<'a, str>, Tree<'a>)] {
        &self.0
    }
}

/// Most keys differ in length, which is cheaper to compare than their bytes.
fn rank(key: &str) -> (usize, &str) {
    (key.len(), key)
}

#[derive(Clone, Copy)]
struct Builder<'a> {
    input: &'a Range<*const u8>,
    /// How many more arrays and objects may be entered.
    levels: usize,
}

impl Builder<'_> {
    fn inside(self) -> Self {
        Self { levels: self.levels.saturating_sub(1), ..self }
    }

    /// Depth is judged on leaving, because a number also arrives as a map.
    fn close<'de, E: de::Error>(self, container: Tree<'de>) -> Result<Tree<'de>, E> {
        if self.levels == 0 { Err(E::custom("nested too deeply")) } else { Ok(container) }
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Tree<'de>;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Tree<'de>, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Tree<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Tree<'de>, E> {
        Ok(Tree::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Tree<'de>, E> {
        Ok(Tree::Bool(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Tree<'de>, E> {
        Ok(Tree::Number(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Tree<'de>, E> {
        Ok(Tree::Number(value.into()))
    }

    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<Tree<'de>, E> {
        Ok(Tree::String(Cow::Borrowed(value)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Tree<'de>, E> {
        Ok(Tree::String(Cow::Owned(value.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Tree<'de>, A::Error> {
        let mut array = Vec::new();
        while let Some(item) = items.next_element_seed(self.inside())? {
            array.push(item);
        }
        self.close(Tree::Array(array))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Tree<'de>, A::Error> {
        let mut members: Vec<(Cow<'de, str>, Tree<'de>)> = Vec::new();
        while let Some(key) = access.next_key_seed(KeyInInput(self.input))? {
            let Some(key) = key else {
                return access.next_value::<String>()?.parse().map(Tree::Number).map_err(de::Error::custom);
            };
            members.push((key, access.next_value_seed(self.inside())?));
        }
        members.sort_unstable_by(|(a, _), (b, _)| rank(a).cmp(&rank(b)));
        if members.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(de::Error::custom("duplicate key"));
        }
        self.close(Tree::Object(Members(members)))
    }
}
