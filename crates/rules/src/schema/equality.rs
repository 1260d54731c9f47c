//! Equality as JSON Schema has it: `1` is `1.0`, and the order of keys does not count.

use std::collections::HashSet;
use std::fmt::Write;

use hostward_wire::json::{Index, Kind, Node};
use serde_json::Value;

use super::budget::{Budget, Exhausted, Metered};
use crate::decimal::Decimal;

/// The values of an `enum` or a `const`. Finding one takes no longer for there being many.
pub(super) struct Choices {
    /// Sorted. Nearly all choices are strings, which are compared as they are.
    strings: Vec<String>,
    others: HashSet<String>,
    has_containers: bool,
}

impl Choices {
    pub(super) fn new(values: &[Value]) -> Self {
        let mut strings: Vec<_> = values.iter().filter_map(Value::as_str).map(str::to_owned).collect();
        strings.sort_unstable();
        let others = values.iter().filter(|value| !value.is_string()).filter_map(|value| {
            let text = value.to_string();
            fingerprint(Index::new(&text)?.root(), &mut Budget::new(usize::MAX)).ok()
        });
        let has_containers = values.iter().any(|value| value.is_array() || value.is_object());
        Self { strings, others: others.collect(), has_containers }
    }

    pub(super) fn contains(&self, value: Node<'_>, budget: &mut Budget) -> Metered<bool> {
        Ok(match value.kind() {
            Kind::String => {
                budget.read(value.text())?;
                let text = value.string();
                self.strings.binary_search_by(|choice| choice.as_str().cmp(&text)).is_ok()
            }
            Kind::Array | Kind::Object if !self.has_containers => false,
            _ => self.others.contains(&fingerprint(value, budget)?),
        })
    }
}

pub(super) fn has_repeats(array: Node<'_>, budget: &mut Budget) -> Metered<bool> {
    let mut seen = HashSet::new();
    for item in array.items() {
        if !seen.insert(fingerprint(item, budget)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Reads a number. One whose exponent does not fit in 64 bits cannot be judged.
pub(super) fn decimal(number: Node<'_>, budget: &mut Budget) -> Metered<Decimal> {
    budget.spend(4 + number.text().len() / 2)?;
    Decimal::new(number.text()).ok_or(Exhausted)
}

/// Text that two values share exactly if they are equal.
fn fingerprint(value: Node<'_>, budget: &mut Budget) -> Metered<String> {
    let mut text = String::new();
    budget.spend(8)?;
    write(value, &mut text, budget).map(|()| text)
}

fn write(value: Node<'_>, out: &mut String, budget: &mut Budget) -> Metered<()> {
    budget.spend(4)?;
    match value.kind() {
        Kind::Null | Kind::Boolean => out.push_str(value.text()),
        Kind::Number => _ = write!(out, "{}", decimal(value, budget)?),
        Kind::String => {
            budget.read(value.text())?;
            let text = value.string();
            _ = write!(out, "\"{}:{text}", text.len());
        }
        Kind::Array => {
            out.push('[');
            value.items().try_for_each(|item| write(item, out, budget))?;
        }
        Kind::Object => {
            let mut members: Vec<_> = value.members().collect();
            members.sort_by_cached_key(|(key, _)| key.string());
            out.push('{');
            for (key, member) in members {
                write(key, out, budget)?;
                write(member, out, budget)?;
            }
        }
    }
    out.push(';');
    Ok(())
}
