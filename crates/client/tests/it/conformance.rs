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

#[test]
#[ignore = "needs Node and the conformance suite"]
fn passes_the_auth_scenarios_of_2025_11_25() {
    assert_passes(
        "2025-11-25",
        &[
            ("auth/metadata-default", 15),
            ("auth/metadata-var1", 15),
            ("auth/metadata-var2", 15),
            ("auth/metadata-var3", 15),
            ("auth/basic-cimd", 10),
            ("auth/scope-from-www-authenticate", 11),
            ("auth/scope-from-scopes-supported", 11),
            ("auth/scope-omitted-when-undefined", 11),
            ("auth/scope-step-up", 20),
            ("auth/scope-retry-limit", 10),
            ("auth/token-endpoint-auth-basic", 16),
            ("auth/token-endpoint-auth-post", 16),
            ("auth/token-endpoint-auth-none", 16),
            ("auth/pre-registration", 10),
        ],
    );
}

#[test]
#[ignore = "needs Node and the conformance suite"]
fn passes_the_auth_scenarios_of_2026_07_28() {
    assert_passes(
        "2026-07-28",
        &[
            ("auth/metadata-default", 16),
            ("auth/metadata-var1", 16),
            ("auth/metadata-var2", 16),
            ("auth/metadata-var3", 16),
            ("auth/basic-cimd", 10),
            ("auth/scope-from-www-authenticate", 12),
            ("auth/scope-from-scopes-supported", 12),
            ("auth/scope-omitted-when-undefined", 12),
            ("auth/scope-step-up", 22),
            ("auth/scope-retry-limit", 11),
            ("auth/token-endpoint-auth-basic", 17),
            ("auth/token-endpoint-auth-post", 17),
            ("auth/token-endpoint-auth-none", 17),
            ("auth/pre-registration", 10),
            ("auth/resource-mismatch", 2),
            ("auth/offline-access-scope", 10),
            ("auth/offline-access-not-supported", 12),
            ("auth/authorization-server-migration", 24),
            ("auth/iss-supported", 12),
            ("auth/iss-not-advertised", 12),
            ("auth/iss-supported-missing", 8),
            ("auth/iss-wrong-issuer", 8),
            ("auth/iss-unexpected", 8),
            ("auth/iss-normalized", 8),
            ("auth/metadata-issuer-mismatch", 3),
        ],
    );
}

#[test]
#[ignore = "needs Node and the conformance suite"]
fn passes_the_auth_scenario_of_a_server_without_resource_metadata() {
    assert_passes("2025-03-26", &[("auth/2025-03-26-oauth-metadata-backcompat", 9)]);
}

#[test]
#[ignore = "needs Node and the conformance suite"]
fn passes_the_auth_scenario_of_client_credentials() {
    assert_passes("2026-07-28", &[("auth/client-credentials-basic", 5)]);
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
        // Otherwise a scenario of an extension is skipped at any revision.
        .arg("--force")
        // The suite hands its command to a shell, which then finds the path in one piece.
        .args(["--command", "\"$DRIVER\""])
        .env("DRIVER", driver())
        .output()
        .expect("Node is missing: run .ci/install");
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{scenario} failed at {revision}:\n{report}");
    let checks: Vec<Value> =
        serde_json::from_slice(&std::fs::read(checks_in(results.path())).unwrap()).unwrap();
    // This one is repeated for each request, and whether a background request gets in before the exit is chance.
    let (requests, others): (Vec<_>, Vec<_>) = checks
        .iter()
        .filter(|check| check["status"] == "SUCCESS")
        .partition(|check| check["id"] == "valid-bearer-token");
    others.len() + requests.len().min(1)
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
