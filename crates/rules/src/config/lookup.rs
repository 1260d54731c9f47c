//! The pure parts of `bind`, `require` and `verify`. The host makes the reads.

use hostward_wire::json;
use serde_json::{Map, Value};

use super::{Bind, Check, Lookup, Server};
use crate::constraints::same_value;

impl Lookup {
    /// The read's arguments: those in `same` that the call gives.
    pub fn arguments(&self, call: &Map<String, Value>) -> Map<String, Value> {
        self.same.iter().filter_map(|name| Some((name.clone(), call.get(name)?.clone()))).collect()
    }

    /// Text that is equal for a read and a write exactly when they agree on `same`.
    pub fn key(&self, call: &Map<String, Value>) -> String {
        format!("{}{}", self.tool, json::canonical(&self.arguments(call).into()))
    }
}

impl Bind {
    /// Where the value is remembered within one context and server. Give it the read's arguments to
    /// store a value, and the write's to find it.
    pub fn key(&self, call: &Map<String, Value>) -> String {
        format!("{}{}", self.lookup.key(call), self.path)
    }

    /// Whether the caller left the argument out, or gave it the `bound` value.
    pub fn agrees(bound: &Value, given: Option<&Value>) -> bool {
        given.is_none_or(|given| given.is_null() || same_value(bound, given))
    }

    /// The value to remember from the read's result. `None` means forget the last one, which is now stale.
    pub fn value<'v>(&self, result: &'v Value) -> Option<&'v Value> {
        self.path.select(result).pop().filter(|value| !value.is_null())
    }
}

impl Check {
    /// The first expectation that `result` does not meet, as `PATH = VALUE`. Each path must reach at least one
    /// value, and only the expected one.
    pub fn unmet(&self, result: &Value) -> Option<String> {
        let unmet = self.expect.iter().find(|(path, expected)| {
            let found = path.select(result);
            found.is_empty() || !found.iter().all(|value| same_value(value, expected))
        });
        unmet.map(|(path, expected)| format!("{path} = {expected}"))
    }
}

impl Server {
    /// The binds that take their value from the read `tool`, whose results the host must therefore remember.
    pub fn binds_reading<'a>(&'a self, tool: &'a str) -> impl Iterator<Item = &'a Bind> {
        let contracts = self.tools.with_binds().filter_map(|entry| entry.contract.as_ref());
        contracts.flat_map(|contract| contract.bind.values()).filter(move |bind| bind.lookup.tool == tool)
    }
}
