//! The pure parts of `bind`, `require` and `verify`. The host makes the reads.

use hostward_wire::json;
use serde_json::{Map, Value};

use super::Reason;
use crate::config::{Bind, Check, Lookup, Server};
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

    /// The value to remember from the read's result. `None` means forget the last one, which is now stale.
    pub fn value<'v>(&self, result: &'v Value) -> Option<&'v Value> {
        self.path.select(result).pop().filter(|value| !value.is_null())
    }

    /// Sets `argument` to the remembered value. The error is the reason for a denial.
    pub fn fill(
        &self,
        argument: &str,
        remembered: Option<&Value>,
        call: &mut Map<String, Value>,
    ) -> Result<(), Reason> {
        let (name, tool) = (argument.to_owned(), self.lookup.tool.clone());
        match (remembered, call.get(argument).filter(|given| !given.is_null())) {
            (None, _) => Err(Reason::BindMissing { argument: name, tool }),
            (Some(bound), Some(given)) if !same_value(bound, given) => {
                Err(Reason::BindDiffers { argument: name, tool })
            }
            (Some(bound), _) => {
                call.insert(name, bound.clone());
                Ok(())
            }
        }
    }
}

impl Check {
    /// Whether each path reaches at least one value in `result`, and only the expected one. The error is
    /// the reason for a denial when this is a `require`.
    pub fn test(&self, result: &Value) -> Result<(), Reason> {
        let unmet = self.expect.iter().find(|(path, expected)| {
            let found = path.select(result);
            found.is_empty() || !found.iter().all(|value| same_value(value, expected))
        });
        unmet.map_or(Ok(()), |(path, expected)| {
            Err(Reason::Require { tool: self.lookup.tool.clone(), expected: format!("{path} = {expected}") })
        })
    }
}

impl Server {
    /// The binds that take their value from the read `tool`, whose results the host must therefore remember.
    pub fn binds_reading<'a>(&'a self, tool: &'a str) -> impl Iterator<Item = &'a Bind> {
        let contracts = self.tools.iter().filter_map(|(_, entry)| entry.contract.as_ref());
        contracts.flat_map(|contract| contract.bind.values()).filter(move |bind| bind.lookup.tool == tool)
    }
}
