//! Who may call over HTTP.

use std::io::Read;

use reqwest::Method;
use serde_json::json;

use super::{ALLOW, edit};
use crate::support::{Home, Mcp, Running, eventually, serve_http};

fn status(url: &str, token: Option<&str>) -> u16 {
    let mut client = token.into_iter().fold(Mcp::modern(), Mcp::token).http(url);
    let list = client.message("tools/list", json!({}));
    client.post(&list).send().unwrap().status().as_u16()
}

#[test]
fn without_clients_a_private_token_is_made_kept_and_required() {
    let home = Home::new();
    let (gateway, url) = serve_http(&home, &[]);
    let file = home.path(Home::STATE).join("gateway.token");
    let token = home.read(&file).trim().to_owned();
    gateway.output().notes(file.to_str().unwrap()).lacks(&token);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    assert_eq!(
        [None, Some(""), Some(&token[1..]), Some(&token)].map(|token| status(&url, token)),
        [401, 401, 401, 200]
    );

    home.write(&file, format!("\u{feff}{token}\r\n"));
    let (_second, url) = serve_http(&home, &[]);
    assert_eq!(status(&url, Some(&token)), 200);
    home.write(&file, "\n");
    home.run(&["serve", "--http", "127.0.0.1:0"]).exits(2).notes("the token is empty");
}

#[test]
fn a_token_that_cannot_work_stops_the_start() {
    for (clients, problem) in [
        ("a.token = \"${secret:missing}\"", "missing"),
        ("a.token = \"same-token\"\nb.token = \"same-token\"", "the same token"),
    ] {
        let home = Home::new();
        home.configure(&format!("[clients]\n{clients}"));
        home.run(&["serve", "--http", "127.0.0.1:0"])
            .exits(2)
            .notes("clients.a.token")
            .notes(problem)
            .lacks("same-token");
    }
}

#[test]
fn no_auth_is_refused_off_loopback_before_anything_is_read_or_bound() {
    Home::empty().run(&["serve", "--http", "0.0.0.0:0", "--no-auth"]).exits(2).notes("--no-auth is refused");
}

#[test]
fn tokens_follow_the_config_and_a_withdrawn_one_loses_its_stream() {
    let home = Home::new();
    home.configure("[clients.ci]\ntoken = \"first-token\"");
    let (_gateway, url) = serve_http(&home, &[]);
    let mut stream = Mcp::legacy().token("first-token").http(&url).http(Method::GET).send().unwrap();
    assert_eq!(stream.status(), 200);
    edit(&home, "first-token", "second-token");
    eventually("the new token", || (status(&url, Some("second-token")) == 200).then_some(()));
    assert_eq!(status(&url, Some("first-token")), 401);
    let mut heard = String::new();
    stream.read_to_string(&mut heard).unwrap();
    assert!(!heard.contains("data:"), "{heard}");
    assert!(!home.path(Home::STATE).join("gateway.token").exists());
}

#[test]
fn a_callers_token_never_reaches_a_server() {
    let home = Home::new();
    let file = home.script("s", &json!({ "log": "log", "tools": [{ "name": "echo" }] }));
    let (_server, upstream) = Running::http_fixture(&["scripted", file.to_str().unwrap()]);
    home.configure(&format!(
        "[servers.s]\nurl = \"{upstream}\"\n{ALLOW}[clients.ci]\ntoken = \"inbound-token\""
    ));
    home.pin();
    let (_gateway, url) = serve_http(&home, &[]);
    Mcp::modern().token("inbound-token").http(&url).call("s__echo", json!({}));
    let log = home.read("s/log");
    assert!(log.contains("tools/call") && !log.contains("inbound-token"));
}
