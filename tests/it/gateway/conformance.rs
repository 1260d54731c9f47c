//! The official conformance suite, aimed at the gateway with the fixture behind it.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use super::ALLOW;
use crate::support::{Home, Running, serve_http, tool};

const OPEN: &str = r#"prefix = ""
may_request = ["elicitation", "sampling", "roots"]
resources."*" = {}
prompts."*" = {}
# Scenarios leave this call unanswered and make it again. A write would join the earlier one.
tools.test_input_required_result_elicitation.effect = "read"
"#;

#[test]
#[ignore = "needs Node and the conformance suite"]
fn passes_the_server_scenarios_of_2025_11_25() {
    // The last looks at a stream, and a quick call is answered with plain JSON.
    let unscored = [("server-session-lifecycle", 3), ("json-schema-2020-12", 8), ("server-sse-polling", 0)];
    for era in ["legacy", "modern"] {
        assert_passes("2025-11-25", era, (30, 69), &unscored);
    }
}

#[test]
#[ignore = "needs Node and the conformance suite"]
fn passes_the_server_scenarios_of_2026_07_28() {
    let unscored = [
        ("http-header-validation", 14),
        ("http-custom-header-server-validation", 10),
        ("json-schema-2020-12", 8),
        ("tasks-lifecycle", 9),
        ("tasks-capability-negotiation", 5),
        ("tasks-wire-fields", 4),
        ("tasks-request-state-removal", 3),
        ("tasks-mrtr-input", 4),
        ("tasks-request-headers", 5),
        ("tasks-dispatch-and-envelope", 9),
        ("tasks-required-task-error", 3),
        ("tasks-mrtr-composition", 2),
        // The suite skips this one for every server.
        ("tasks-status-notifications", 0),
    ];
    assert_passes("2026-07-28", "modern", (37, 120), &unscored);
}

/// Some scenarios pass with nothing checked, so `required` counts both them and the checks that succeed.
fn assert_passes(revision: &str, server_era: &str, required: (usize, usize), unscored: &[(&str, usize)]) {
    let home = Home::new();
    home.fixture("s", &["conformance", "--era", server_era], &format!("{ALLOW}{OPEN}"));
    home.pin();
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    // The suite gives some calls half a second, which must not include the server's start.
    crate::support::Mcp::modern().http(&url).call("test_simple_text", serde_json::json!({}));

    let mut suite = home.program(tool("node/bin/node"));
    suite.args(["--require", concat!(env!("CARGO_MANIFEST_DIR"), "/crates/client/tests/it/loopback.cjs")]);
    suite.arg(tool("npm/node_modules/.bin/conformance"));
    Running::start(suite.args(["server", "--url", &url, "--requirements", revision, "-o", "out"]))
        .finish()
        .ok();

    let mut successes = BTreeMap::new();
    for folder in fs::read_dir(home.path("out")).unwrap().map(Result::unwrap) {
        let checks: Vec<Value> = serde_json::from_str(&home.read(folder.path().join("checks.json"))).unwrap();
        let with = |status: &'static str| checks.iter().filter(move |check| check["status"] == status);
        assert_eq!(with("FAILURE").chain(with("WARNING")).collect::<Vec<_>>(), Vec::<&Value>::new());
        let name = folder.file_name().into_string().unwrap();
        let scenario = &name["server-".len()..name.len() - "-2026-01-01T00-00-00-000Z".len()];
        successes.insert(scenario.to_owned(), with("SUCCESS").count());
    }
    for (scenario, expected) in unscored {
        assert_eq!(successes.remove(*scenario), Some(*expected), "{scenario}");
    }
    assert_eq!((successes.len(), successes.values().sum()), required, "{successes:?}");
}
