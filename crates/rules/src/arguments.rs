//! A call's arguments, parsed once: the value that is validated, judged, shown, hashed and sent.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use hostward_wire::json::{self, Object, RawValue};
use serde_json::Value;

use crate::targets::{Target, links};

/// One JSON object whose names every parser reads the same way.
#[derive(Debug, serde::Deserialize)]
#[serde(from = "Object")]
pub struct Arguments {
    value: Value,
    /// Finding links takes many passes over a text, and one held call is judged several times.
    links: Mutex<HashMap<String, Arc<[Target]>>>,
}

/// The argument names that a tool's schema and rules speak of.
#[derive(Clone, Debug, Default)]
pub struct Parameters {
    exact: HashSet<String>,
    by_fold: HashMap<String, String>,
}

/// Why arguments were refused. A model may read it: only pinned names are quoted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArgumentError {
    /// They repeat a key, are nested too deeply, or hold a string that is not Unicode.
    #[error("the arguments cannot be read: {0}")]
    Unreadable(String),
    /// They are an array or a scalar.
    #[error("the arguments must be a JSON object")]
    NotAnObject,
    /// A server that ignores case would take this name for one that the rules know.
    #[error("an argument's name differs only by case from `{0}`; spell it exactly so, once")]
    Miscased(String),
    /// A server that ignores case would keep only one of the two.
    #[error("two arguments have names that differ only by case; send one of them")]
    Twins,
}

impl Arguments {
    /// Parses the `arguments` of a call. Absent and `null` both mean none.
    ///
    /// Some servers match names whatever their case, so `Repo` could carry a value past a rule on `repo`.
    /// Names that are pinned as spelled, such as `-a` beside `-A`, are always accepted.
    pub fn parse(raw: Option<&RawValue>, parameters: &Parameters) -> Result<Self, ArgumentError> {
        let parsed = raw.map(|raw| json::parse(raw.get())).transpose();
        let object = match parsed.map_err(|error| ArgumentError::Unreadable(error.to_string()))? {
            None | Some(Value::Null) => Object::new(),
            Some(Value::Object(object)) => object,
            Some(_) => return Err(ArgumentError::NotAnObject),
        };
        let mut seen = HashSet::new();
        for folded in object.keys().filter(|name| !parameters.contains(name)).map(|name| fold(name)) {
            if let Some(pinned) = parameters.by_fold.get(&folded) {
                return Err(ArgumentError::Miscased(pinned.clone()));
            }
            if !seen.insert(folded) {
                return Err(ArgumentError::Twins);
            }
        }
        Ok(object.into())
    }

    /// The arguments as a JSON value, which is always an object.
    pub fn as_value(&self) -> &Value {
        &self.value
    }

    /// The links in one argument.
    pub fn links(&self, name: &str) -> Arc<[Target]> {
        let mut found = self.links.lock().unwrap_or_else(PoisonError::into_inner);
        found.entry(name.to_owned()).or_insert_with(|| links(name, &self.value[name]).into()).clone()
    }

    /// One argument's value, to expand the handles in it.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.links = Mutex::default();
        self.value.get_mut(name)
    }

    /// Sets an argument that the host fills. Its name comes from the tool's rule, so it is one of the [`Parameters`].
    pub fn fill(&mut self, name: &str, value: Value) {
        self.links = Mutex::default();
        self.value[name] = value;
    }
}

impl Clone for Arguments {
    fn clone(&self) -> Self {
        Object::clone(self).into()
    }
}

impl PartialEq for Arguments {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for Arguments {}

impl serde::Serialize for Arguments {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}

/// For arguments that the host composed, or that it parsed before.
impl From<Object> for Arguments {
    fn from(object: Object) -> Self {
        Self { value: Value::Object(object), links: Mutex::default() }
    }
}

impl Deref for Arguments {
    type Target = Object;

    fn deref(&self) -> &Object {
        static NONE: LazyLock<Object> = LazyLock::new(Object::new);
        self.value.as_object().unwrap_or_else(|| &NONE)
    }
}

impl Parameters {
    /// Whether this exact name is one of them.
    pub fn contains(&self, name: &str) -> bool {
        self.exact.contains(name)
    }

    /// The one that `name` is not, but differs from only by case.
    pub fn miscased(&self, name: &str) -> Option<&str> {
        self.by_fold.get(&fold(name)).filter(|_| !self.contains(name)).map(String::as_str)
    }
}

impl<'a> FromIterator<&'a str> for Parameters {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let mut all = Self::default();
        for name in names {
            all.exact.insert(name.to_owned());
            all.by_fold.entry(fold(name)).or_insert_with(|| name.to_owned());
        }
        all
    }
}

/// Equal for any two names that a case-blind parser could confuse: the long s and `s`, the Kelvin sign and `k`,
/// the sharp s and `ss`, and both Turkish letters and `i`, whose lower case leaves a combining dot.
fn fold(name: &str) -> String {
    let folded = name.chars().flat_map(char::to_lowercase).flat_map(char::to_uppercase);
    folded.filter(|&letter| letter != '\u{307}').collect()
}
