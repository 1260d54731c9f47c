use serde::{Serialize, Serializer};
use serde_json::{Number, Value};

/// A request id or progress token. `"1"` and `1` differ, and a number keeps every digit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    /// A number that fits a counter, as nearly all do.
    Small(u64),
    /// Any other number.
    Number(Number),
    /// A string.
    Text(String),
}

impl Id {
    /// Reads an id from one valid JSON value, or gives `None` for anything but a string or a number.
    pub fn from_json(text: &str) -> Option<Self> {
        if text.starts_with('"') {
            return serde_json::from_str(text).ok().map(Self::Text);
        }
        text.parse().map(Self::Small).ok().or_else(|| text.parse().ok().map(Self::Number))
    }

    /// Reads an id from a parsed value.
    pub fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Some(Self::Text(text.clone())),
            Value::Number(number) => {
                Some(number.as_u64().map_or_else(|| Self::Number(number.clone()), Self::Small))
            }
            _ => None,
        }
    }

    /// The counter value of an id that we issued. Some servers return it as a string.
    pub fn counter(&self) -> Option<u64> {
        match self {
            Self::Small(counter) => Some(*counter),
            Self::Text(text) => text.parse().ok(),
            Self::Number(_) => None,
        }
    }
}

impl From<u64> for Id {
    fn from(counter: u64) -> Self {
        Self::Small(counter)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Small(counter) => counter.serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
        }
    }
}
