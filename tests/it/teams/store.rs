//! `[store] url`, as far as it goes without a database.

use reqwest::Method;

use crate::support::{Home, http, serve_http};

/// A URL that names a socket in an empty folder.
fn nowhere(home: &Home, password: &str) -> String {
    format!("[store]\nurl = 'postgres://hostward:{password}@/hostward?host={}'", home.path("").display())
}

#[test]
fn a_missing_password_stops_what_needs_the_store_and_never_falls_back() {
    let home = Home::new();
    home.configure(&nowhere(&home, "${secret:database}"));
    home.run(&["check"]).ok().notes("hostward secret set database");
    for command in [&["serve"][..], &["list"], &["approvals", "list"], &["audit", "list"]] {
        home.run(command).exits(2).notes("store.url").notes("hostward secret set database");
    }
    assert!(!home.path(Home::STATE).join("hostward.db").exists());
}

#[test]
fn a_gateway_without_its_database_is_alive_and_not_ready() {
    let home = Home::new();
    home.configure(&nowhere(&home, "swordfish"));
    let (mut gateway, url) = serve_http(&home, &[]);
    let status = |path| {
        http(Method::GET, &url.replace("/mcp", path)).header("host", "10.1.2.3").send().unwrap().status()
    };
    assert_eq!(["/healthz", "/readyz"].map(status), [200, 503]);
    gateway.wait_for("the reason", |output| output.stderr.contains("not ready: PostgreSQL").then_some(()));
    gateway.output().lacks("swordfish");
    home.run(&["approvals", "list"]).notes("PostgreSQL").lacks("swordfish");
}

#[test]
fn a_new_url_is_said_to_need_a_restart() {
    let home = Home::new();
    let (mut gateway, url) = serve_http(&home, &[]);
    home.configure(&nowhere(&home, "swordfish"));
    gateway.wait_for("a warning", |output| output.stderr.contains("store.url needs a restart").then_some(()));
    assert_eq!(http(Method::GET, &url.replace("/mcp", "/readyz")).send().unwrap().status(), 200);
}

#[test]
fn a_wrong_setting_is_named_without_its_value() {
    for (toml, message) in [
        ("[store]\nurl = 'mysql://a:swordfish@b/c'", "not a PostgreSQL URL"),
        ("[telemetry]\notlp_headers = { key = 'swordfish' }", "needs `otlp_url`"),
        ("[telemetry]\nmetrics_token = ['swordfish']", "metrics_token"),
        (
            "[auth]\nissuer = 'https://a.example'\naudience = 'a'\njwks_url = 'http://a.example/keys'",
            "not an https URL",
        ),
        (
            "[auth]\nissuer = 'https://a.example'\njwks_url = 'https://a.example/keys'",
            "`audience` is missing",
        ),
    ] {
        let home = Home::new();
        home.configure(toml);
        home.run(&["check"]).exits(2).notes(message).lacks("swordfish");
    }
}
