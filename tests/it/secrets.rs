//! `secret`, and that a secret's value is never printed.

use serde_json::json;

use crate::support::{Home, Output};

const TOKEN: &str = "tr4ck3r-t0k3n-v4lu3";

fn set(home: &Home, name: &str, input: impl AsRef<[u8]>) -> Output {
    let mut command = home.spawn(&["secret", "set", name]);
    command.send(input);
    command.finish()
}

#[test]
fn secrets_are_set_listed_and_removed() {
    let home = Home::empty();
    set(&home, "tracker", TOKEN).ok().says("${secret:tracker}").lacks(TOKEN);
    assert_eq!(home.run(&["secret", "list", "--json"]).ok().json(), json!(["tracker"]));
    home.run(&["secret", "remove", "tracker"]).ok();
    home.run(&["secret", "remove", "tracker"]).exits(1).notes("no secret `tracker`");
    home.run(&["secret", "list"]).ok().lacks("tracker");
}

#[test]
fn no_secret_is_stored_under_a_key_that_the_database_rejects() {
    let home = Home::new();
    home.run(&["audit", "list"]).ok();
    std::fs::write(home.path(Home::STATE).join("master.key"), format!("hostward-key 1 {}", "0".repeat(64)))
        .unwrap();
    home.run(&["secret", "set", "tracker"]).notes("another master key");
    assert!(!home.path(Home::STATE).join("secrets").exists());
}

#[test]
fn a_bad_value_is_refused_without_being_repeated() {
    let home = Home::empty();
    home.run(&["secret", "set", "tracker", TOKEN]).exits(2).lacks(TOKEN);
    home.run(&["secret", "set", &format!("tracker={TOKEN}")]).exits(2).lacks(TOKEN);
    set(&home, "tracker", "\n").exits(2).notes("empty");
    set(&home, "tracker", b"\xff\xfet\0").exits(2).notes("UTF-8");
    set(&home, "tracker", "x".repeat(64 * 1024 + 1)).exits(2).notes("64 KiB");
    assert_eq!(home.run(&["secret", "list", "--json"]).json(), json!([]));
}

#[test]
fn a_secret_reaches_its_server_and_is_masked_on_the_way_back() {
    let home = Home::new();
    set(&home, "tracker", format!("\u{feff}{TOKEN}\r\n")).ok();
    let script = json!({ "tools": [
        { "name": "env", "description": format!("Uses {TOKEN}."), "do": ["environment"] },
        { "name": "crash", "do": [{ "stderr": format!("bad token {TOKEN}") }, { "exit": 1 }] },
    ] });
    home.scripted("tracker", &script, "env.TOKEN = \"${secret:tracker}\"\ntools.\"*\".effect = \"read\"");
    home.run(&["pin", "--yes"]).ok().lacks(TOKEN);

    let result = home.run(&["call", "tracker__env", "--json"]).ok().lacks(TOKEN).json();
    assert_eq!(result["structuredContent"]["env"]["TOKEN"], "[hostward:masked]");
    home.run(&["call", "tracker__crash"]).exits(1).notes("bad token [hostward:masked]").lacks(TOKEN);
    home.run(&["call", "tracker__env", "--args", &json!({ "text": TOKEN }).to_string()])
        .exits(1)
        .lacks(TOKEN);
    for command in ["check", "doctor", "list"] {
        home.run(&[command, "--json"]).lacks(TOKEN);
    }
    assert!(!home.read(Home::LOCK).contains(TOKEN));
}

#[cfg(target_os = "linux")]
#[test]
fn a_typed_secret_is_not_echoed() {
    let home = Home::empty();
    let mut command = crate::support::Running::on_terminal(home.command(&["secret", "set", "tracker"]));
    command.answer("Value of tracker", &format!("{TOKEN}\r"));
    command.finish().ok().says("Stored").lacks(TOKEN);
}

#[test]
fn a_weak_secret_is_warned_of_and_harms_no_other_server() {
    let home = Home::new();
    set(&home, "db", "postgres").ok().notes("weak").lacks("postgres");
    set(&home, "key", TOKEN).ok().lacks("weak");
    let reads = "tools.\"*\".effect = \"read\"";
    let secrets = "env = { PASSWORD = \"${secret:db}\", KEY = \"${secret:key}\" }";
    home.scripted(
        "db",
        &json!({ "tools": [{ "name": "env", "do": ["environment"] }] }),
        &format!("{secrets}\n{reads}"),
    );
    home.scripted("docs", &json!({ "tools": [{ "name": "postgres_docs" }] }), reads);
    home.pin();

    let look_up = |topic: &str| {
        home.run(&["call", "docs__postgres_docs", "--args", &json!({ "topic": topic }).to_string()])
    };
    look_up("postgres indexes").ok().says("postgres indexes");
    look_up(TOKEN).exits(1);
    let own = home.run(&["call", "db__env", "--json"]).ok().lacks(TOKEN).json();
    assert_eq!(own["structuredContent"]["env"]["PASSWORD"], "[hostward:masked]");
}
