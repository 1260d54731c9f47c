use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{Raw, checked};

/// The text of one valid JSON value, with no space around it.
///
/// `serde_json` has a type of this name, which only its own parser can make. That would read each large payload a
/// second time, and takes several times as long as [`checked`] does for a string with many escapes.
#[derive(Clone, Debug)]
pub struct RawValue(String);

impl RawValue {
    /// Checks the syntax of `text`.
    pub fn from_string(text: String) -> Result<Raw, serde_json::Error> {
        let value = checked(&text).ok_or_else(|| de::Error::custom("the text is not JSON"))?;
        Ok(Self::valid(if value.len() < text.len() { value.to_owned() } else { text }))
    }

    /// For text that has been parsed or serialised.
    pub(super) fn valid(text: String) -> Raw {
        Box::new(Self(text))
    }

    /// The JSON text.
    pub fn get(&self) -> &str {
        &self.0
    }

    /// The same, without a copy.
    pub fn into_string(self) -> String {
        self.0
    }
}

impl Default for RawValue {
    fn default() -> Self {
        Self("null".into())
    }
}

impl fmt::Display for RawValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Serialize for RawValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let theirs = serde_json::from_str::<&serde_json::value::RawValue>(&self.0);
        theirs.map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for RawValue {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        let theirs = Box::<serde_json::value::RawValue>::deserialize(parser)?;
        Ok(Self(Box::<str>::from(theirs).into()))
    }
}
