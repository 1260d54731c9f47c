//! The upstream's tools, and the large results.
//!
//! Every object in a result has its keys in order, so that a gateway that sorts them returns the same bytes.

use std::sync::LazyLock;

use serde_json::{Value, json};

/// Makes the issues 200 KB of JSON.
const ISSUE_COUNT: usize = 630;

pub(crate) static ISSUES: LazyLock<String> = LazyLock::new(|| issues(issue));

/// What Hostward's `keep` leaves of [`ISSUES`].
pub(crate) static KEPT: LazyLock<String> = LazyLock::new(|| {
    issues(|number| {
        let issue = issue(number);
        json!({ "key": issue["key"], "status": issue["status"], "summary": issue["summary"] })
    })
});

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tool {
    /// A read that answers with its `query`.
    Small,
    /// A write that does the same.
    Write,
    /// [`ISSUES`] as a text block.
    Text,
    /// The same, with some characters as `\u` escapes, as Go writes `<` and Python writes `é`.
    Escaped,
    /// [`ISSUES`] as `structuredContent`.
    Structured,
    /// The same, which Hostward projects.
    Projected,
    /// The same, under an `outputSchema`.
    Validated,
    /// The same, under an `outputSchema` and projected.
    Both,
}

impl Tool {
    pub(crate) const ALL: [Self; 8] = [
        Self::Small,
        Self::Write,
        Self::Text,
        Self::Escaped,
        Self::Structured,
        Self::Projected,
        Self::Validated,
        Self::Both,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Small => "small",
            Self::Write => "write",
            Self::Text => "text",
            Self::Escaped => "escaped",
            Self::Structured => "structured",
            Self::Validated => "validated",
            Self::Projected => "projected",
            Self::Both => "both",
        }
    }
}

/// Each [`Tool`], and then others that are never called, up to `count`.
pub(crate) fn definitions(count: usize) -> Vec<Value> {
    let mut tools = Vec::from(Tool::ALL.map(|tool| {
        let mut definition = definition(tool.name());
        if matches!(tool, Tool::Validated | Tool::Both) {
            definition["outputSchema"] = output_schema();
        }
        definition
    }));
    tools.extend((tools.len()..count).map(|number| definition(&format!("other_{number}"))));
    tools
}

fn definition(name: &str) -> Value {
    json!({
        "name": name,
        "description": format!(
            "The {name} search of the tracker. It takes a query in the tracker's own language, and returns the \
             issues that match, newest first. Give a limit to get fewer, and a state to leave out the rest."
        ),
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": { "type": "string", "maxLength": 200, "description": "What to look for." },
                "limit": { "type": "integer", "minimum": 1, "maximum": 1000, "description": "The most to return." },
                "state": { "enum": ["open", "closed", "all"], "description": "Which issues to search." },
            },
            "required": ["query"],
            "additionalProperties": false,
        },
    })
}

fn output_schema() -> Value {
    let (text, object) = (json!({ "type": "string" }), |properties: Value| {
        let required: Vec<_> =
            properties.as_object().into_iter().flat_map(|members| members.keys()).collect();
        json!({ "type": "object", "properties": properties, "required": required })
    });
    let issue = object(json!({
        "description": text,
        "id": { "type": "integer" },
        "key": text,
        "labels": { "type": "array", "items": text },
        "reporter": object(json!({ "active": { "type": "boolean" }, "name": text })),
        "status": { "enum": ["Open", "Done"] },
        "summary": text,
    }));
    object(json!({ "issues": { "type": "array", "items": issue } }))
}

fn issues(issue: fn(usize) -> Value) -> String {
    json!({ "issues": (0..ISSUE_COUNT).map(issue).collect::<Value>() }).to_string()
}

fn issue(number: usize) -> Value {
    json!({
        "description": "When the acquirer does not answer in time, the worker sends the refund again.\n\
                        Both requests succeed, and the customer is paid twice.",
        "id": 10_000 + number,
        "key": format!("PAY-{number}"),
        "labels": ["payments", "retry"],
        "reporter": { "active": true, "name": "reporter" },
        "status": "Open",
        "summary": "Refunds are retried after a timeout",
    })
}
