use std::ops::{BitAnd, BitOr};

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::{Revision, meta, method};

/// What a client can be asked for. Only what can be relayed has a place here, so nothing else is ever declared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Capabilities(u8);

impl Capabilities {
    /// Nothing.
    pub const NONE: Self = Self(0);
    /// Elicitation by form.
    pub const FORM: Self = Self(1);
    /// Elicitation by URL.
    pub const URL: Self = Self(1 << 1);
    /// Sampling.
    pub const SAMPLING: Self = Self(1 << 2);
    /// Tools within sampling.
    pub const SAMPLING_TOOLS: Self = Self(1 << 3);
    /// Roots.
    pub const ROOTS: Self = Self(1 << 4);
    /// The tasks extension.
    pub const TASKS: Self = Self(1 << 5);

    const NAMES: [(Self, &'static str); 6] = [
        (Self::FORM, "elicitation.form"),
        (Self::URL, "elicitation.url"),
        (Self::SAMPLING, "sampling"),
        (Self::SAMPLING_TOOLS, "sampling.tools"),
        (Self::ROOTS, "roots"),
        (Self::TASKS, "tasks"),
    ];

    /// Reads a client's capabilities object. An `elicitation` that names no mode means forms.
    pub fn from_value(declared: &Value) -> Self {
        let (elicitation, sampling) = (&declared["elicitation"], &declared["sampling"]);
        let url = elicitation["url"].is_object();
        Self::FORM.when(elicitation["form"].is_object() || (elicitation.is_object() && !url))
            | Self::URL.when(url)
            | Self::SAMPLING.when(sampling.is_object())
            | Self::SAMPLING_TOOLS.when(sampling["tools"].is_object())
            | Self::ROOTS.when(declared["roots"].is_object())
            | Self::TASKS.when(declared["extensions"][meta::TASKS_EXTENSION].is_object())
    }

    /// What a server's request needs of the client, or `None` if it is not one that a client can be asked.
    pub fn needed_for(method: &str, params: &Value) -> Option<Self> {
        match (method, params["mode"].as_str()) {
            (method::ELICIT, None | Some("form")) => Some(Self::FORM),
            (method::ELICIT, Some("url")) => Some(Self::URL),
            (method::SAMPLE, _) => {
                Some(Self::SAMPLING | Self::SAMPLING_TOOLS.when(!params["tools"].is_null()))
            }
            (method::ROOTS_LIST, _) => Some(Self::ROOTS),
            _ => None,
        }
    }

    /// The part that `revision` can express.
    #[must_use]
    pub fn within(self, revision: Revision) -> Self {
        self & (Self::SAMPLING
            | Self::ROOTS
            | Self::FORM.when(revision >= Revision::V2025_06_18)
            | (Self::URL | Self::SAMPLING_TOOLS).when(revision >= Revision::V2025_11_25)
            | Self::TASKS.when(revision >= Revision::V2026_07_28))
    }

    /// These capabilities if `condition` holds, else none.
    #[must_use]
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    /// These capabilities, less `other`.
    #[must_use]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether all of `other` is here.
    pub fn contains(self, other: Self) -> bool {
        self & other == other
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// A name for each, for messages and the record.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMES.into_iter().filter(move |(one, _)| self.contains(*one)).map(|(_, name)| name)
    }

    /// The capabilities object.
    pub fn to_value(self) -> Value {
        let mut declared = json!({});
        for (capability, path) in [
            (Self::FORM, &["elicitation", "form"][..]),
            (Self::URL, &["elicitation", "url"]),
            (Self::SAMPLING, &["sampling"]),
            (Self::SAMPLING_TOOLS, &["sampling", "tools"]),
            (Self::ROOTS, &["roots"]),
            (Self::TASKS, &["extensions", meta::TASKS_EXTENSION]),
        ] {
            if self.contains(capability) {
                *path.iter().fold(&mut declared, |parent, key| &mut parent[key]) = json!({});
            }
        }
        declared
    }
}

impl BitOr for Capabilities {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Capabilities {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Serialize for Capabilities {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}
