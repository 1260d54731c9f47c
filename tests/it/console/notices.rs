//! The webhook and the desktop notification.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{has, home, pay};
use crate::support::{Home, Stub};

#[test]
fn a_webhook_is_told_once_and_gets_no_argument() {
    let hook = Stub::start();
    let home = home("0s", &format!("approvals.webhook = '{}/key-in-path'", hook.url));
    pay(&home, "private-payee").exits(1);
    pay(&home, "private-payee").exits(1);
    let bodies: Vec<Value> =
        hook.requests.lock().iter().map(|(_, body)| serde_json::from_slice(body).unwrap()).collect();
    let [body] = bodies.as_slice() else { panic!("{bodies:?}") };
    assert_eq!(body["id"], home.run(&["approvals", "list", "--json"]).json()[0]["id"]);
    assert_eq!([&body["server"], &body["tool"], &body["rule"]], ["bank", "pay", "commit"]);
    assert!(!body.to_string().contains("private-payee"), "{body}");

    hook.answer(500, "");
    let failed = pay(&home, "another").exits(1).notes("approvals.webhook").notes("HTTP 500");
    assert!(!failed.stderr.contains("key-in-path"));
    assert_eq!(home.run(&["approvals", "list", "--json"]).json().as_array().unwrap().len(), 2);
}

#[test]
fn a_desktop_notification_has_no_markup_and_no_argument() {
    let home = Home::new();
    home.configure("approvals = { wait = '0s', desktop = true }");
    home.scripted("bank", &json!({ "tools": [{ "name": "pay.example" }] }), "");
    home.pin();
    let tool = home.run(&["list", "--json"]).json()["tools"][0]["name"].take();
    let program =
        home.write("bin/notify-send", "#!/bin/sh\nprintf '%s\\n' \"$@\" >> \"$HOME/told\"\necho noise\n");
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    let path = home.path("bin");
    let home = home.with_env("PATH", path);

    home.run(&["call", tool.as_str().unwrap(), "--args", r#"{"to":"private-payee"}"#])
        .exits(1)
        .lacks("noise");
    let told = home.read("told");
    has(&told, "\n--\n");
    has(&told, "\nA call of pay_example on bank is held");
    assert!(!told.contains("private-payee"), "{told}");
}
