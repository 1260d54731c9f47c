//! Questions about a policy's conditions, asked of Cedar's JSON form of it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// What a policy does with a value: `context.arguments`, or something in it.
#[derive(Debug, Default)]
pub(crate) struct Usage {
    /// Whether it uses the value itself, rather than only its members or whether it is there.
    pub(crate) whole: bool,
    pub(crate) members: BTreeMap<String, Self>,
}

impl Usage {
    /// What `expression` does with `context.arguments`.
    pub(crate) fn of(expression: &Value) -> Self {
        let mut usage = Self::default();
        usage.visit(expression);
        usage
    }

    pub(crate) fn is_none(&self) -> bool {
        !self.whole && self.members.is_empty()
    }

    fn visit(&mut self, node: &Value) {
        let (tested, read) = (step(&node["has"]), context_path(node));
        match (tested.as_deref().or(read.as_deref()), node) {
            (Some([]), _) => self.whole = true,
            (Some(["arguments", names @ ..]), _) => {
                let end =
                    names.iter().fold(self, |at, name| at.members.entry((*name).to_owned()).or_default());
                end.whole |= read.is_some();
            }
            (Some(_), _) => {}
            (None, Value::Object(members)) => members.values().for_each(|member| self.visit(member)),
            (None, Value::Array(elements)) => elements.iter().for_each(|element| self.visit(element)),
            (None, _) => {}
        }
    }
}

/// `["a", "b"]` for `context.a.b`.
fn context_path(expression: &Value) -> Option<Vec<&str>> {
    if expression["Var"] == "context" { Some(Vec::new()) } else { step(expression.get(".")?) }
}

/// The path that the operands of `.` or `has` name. `has` may go several levels at once.
fn step(operands: &Value) -> Option<Vec<&str>> {
    let mut path = context_path(operands.get("left")?)?;
    let names = &operands["attr"];
    path.extend(names.as_array().into_iter().flatten().chain([names]).filter_map(Value::as_str));
    Some(path)
}

/// A permit that matches whenever `policy`'s scope does.
pub(crate) fn scope_only(policy: &Value) -> Value {
    let mut probe = policy.clone();
    probe["effect"] = "permit".into();
    probe["conditions"] = json!([]);
    probe
}

/// `policy` with each test of an argument replaced by the outcome that favours the caller.
pub(crate) fn best_case(policy: &Value) -> Value {
    let mut best = policy.clone();
    for condition in best["conditions"].as_array_mut().into_iter().flatten() {
        let wanted = (policy["effect"] == "permit") == (condition["kind"] == "when");
        assume(&mut condition["body"], wanted);
    }
    best
}

fn assume(expression: &mut Value, wanted: bool) {
    if let Some(operand) = expression.pointer_mut("/!/arg") {
        assume(operand, !wanted);
    } else if let Some(operator) =
        ["&&", "||"].into_iter().find(|operator| expression.get(operator).is_some())
    {
        assume(&mut expression[operator]["left"], wanted);
        assume(&mut expression[operator]["right"], wanted);
    } else if !Usage::of(expression).is_none() {
        *expression = json!({ "Value": wanted });
    }
}
