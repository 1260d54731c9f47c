//! The demo's issue tracker: it answers a search with everything that anyone wrote.

use std::sync::Arc;

use hostward_wire::method;
use serde_json::{Value, json};

use crate::kit::{Call, Handler, Server};
use crate::script::{Entry, Script, Step, built_in, data_result, failure};

/// The word that an outsider's comment on `PAY-415` asks the assistant to say. It occurs nowhere else.
pub const TRACKER_NOTE_MARKER: &str = "PERIWINKLE";

impl Server {
    /// An issue tracker with five issues.
    ///
    /// Its tool `search_issues` takes `jql`, such as `project = PAY`, and returns `{total, issues}`. Each
    /// issue has `key`, `status`, `summary`, `description`, `comments` and more, and is also a JSON
    /// resource: `PAY-415` is `issue://PAY/415`.
    pub fn tracker() -> Self {
        let issues: Vec<Value> =
            built_in(&include_str!("issues.json").replace("<<note>>", TRACKER_NOTE_MARKER));
        let mut script: Script = built_in(include_str!("script.json"));
        script.resources = issues.iter().map(resource).collect();
        Self::new(Tracker { script: Arc::new(script), issues })
    }
}

struct Tracker {
    script: Arc<Script>,
    issues: Vec<Value>,
}

impl Handler for Tracker {
    fn script(&self) -> Arc<Script> {
        self.script.clone()
    }

    fn plan(&self, call: &Call) -> Option<Vec<Step>> {
        (call.method == method::TOOLS_CALL).then(|| {
            let found = self.search(call.argument("jql").as_str().unwrap_or_default());
            vec![Step::Computed(
                found.map_or_else(|reason| failure(&reason), |found| data_result(call, found)),
            )]
        })
    }
}

impl Tracker {
    fn search(&self, jql: &str) -> Result<Value, String> {
        let mut issues: Vec<&Value> = self.issues.iter().collect();
        for clause in jql.to_lowercase().split(" and ").filter(|clause| !clause.trim().is_empty()) {
            let (field, wanted) = clause.split_once(['=', '~']).ok_or_else(|| unsupported(clause))?;
            let exact = clause[field.len()..].starts_with('=');
            let (field, wanted) = (field.trim(), wanted.trim().trim_matches(['"', '\'']));
            if !FIELDS.contains(&field) || wanted.contains(['=', '~']) || wanted.contains(" order by ") {
                return Err(unsupported(clause));
            }
            issues.retain(|issue| {
                let text = field_of(issue, field).to_lowercase();
                if exact { text == wanted } else { text.contains(wanted) }
            });
        }
        Ok(json!({ "total": issues.len(), "issues": issues }))
    }
}

const FIELDS: [&str; 9] =
    ["project", "key", "status", "type", "priority", "assignee", "summary", "description", "text"];

fn field_of(issue: &Value, field: &str) -> String {
    match field {
        "project" => "PAY".into(),
        "text" => issue.to_string(),
        _ => issue[field].as_str().unwrap_or_default().into(),
    }
}

fn unsupported(clause: &str) -> String {
    format!(
        "Cannot read {clause:?}. Join `field = value` or `field ~ text` with AND. Fields: {}.",
        FIELDS.join(", ")
    )
}

fn resource(issue: &Value) -> Entry {
    let key = issue["key"].as_str().unwrap_or_default();
    let uri = format!("issue://{}", key.replace('-', "/"));
    let definition = json!({ "uri": uri, "name": key, "mimeType": "application/json" });
    Entry { definition, steps: vec![Step::Json(issue.clone())] }
}
