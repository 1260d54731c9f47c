//! The official conformance suite, run against `examples/conformance_driver.rs`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::node;

#[test]
#[ignore = "needs Node and the conformance suite"]
fn passes_the_client_scenarios_of_2025_11_25() {
    assert_passes(
        "2025-11-25",
        &[("initialize", 1), ("tools_call", 2), ("elicitation-sep1034-client-defaults", 5), ("sse-retry", 3)],
    );
}

#[test]
#[ignore = "needs Node and the conformance suite"]
fn passes_the_client_scenarios_of_2026_07_28() {
    assert_passes(
        "2026-07-28",
        &[
            ("tools_call", 2),
            ("request-metadata", 8),
            ("sep-2322-client-request-state", 5),
            ("http-standard-headers", 9),
            ("http-custom-headers", 18),
            ("http-invalid-tool-headers", 12),
            ("json-schema-ref-no-deref", 1),
        ],
    );
}

/// A client that does nothing passes some scenarios, so each comes with the number of checks that must succeed.
fn assert_passes(revision: &str, scenarios: &[(&str, usize)]) {
    let found: Vec<_> = scenarios.iter().map(|(name, _)| (*name, successes(revision, name))).collect();
    assert_eq!(found, scenarios);
}

/// Run singly, a scenario also fails on a warning, a timeout or the driver's exit code.
fn successes(revision: &str, scenario: &str) -> usize {
    let results = tempfile::tempdir().unwrap();
    let output = node("conformance")
        .args(["client", "--scenario", scenario, "--spec-version", revision, "--timeout", "120000", "-o"])
        .arg(results.path())
        // The suite hands its command to a shell, which then finds the path in one piece.
        .args(["--command", "\"$DRIVER\""])
        .env("DRIVER", driver())
        .output()
        .expect("Node is missing: run .ci/install");
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{scenario} failed at {revision}:\n{report}");
    let checks: Vec<Value> =
        serde_json::from_slice(&std::fs::read(checks_in(results.path())).unwrap()).unwrap();
    checks.iter().filter(|check| check["status"] == "SUCCESS").count()
}

/// The suite writes one folder, nested as the scenario's name is.
fn checks_in(folder: &Path) -> PathBuf {
    let checks = folder.join("checks.json");
    if checks.is_file() {
        return checks;
    }
    checks_in(&folder.read_dir().unwrap().next().expect("the suite wrote no checks").unwrap().path())
}

fn driver() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let mut places = test.ancestors().map(|folder| folder.join("examples/conformance_driver"));
    places
        .find(|path| path.is_file())
        .expect("run `cargo build -p hostward-client --example conformance_driver`")
}
