//! The files of each release, kept in `tests/samples`, must still open whole.
//!
//! Only what never expires is looked at, so the result does not depend on the date.

use std::path::{Path, PathBuf};
use std::{env, fs};

use hostward_rules::Config;
use serde_json::{Value, json};

use crate::agent::model::{Model, Turn, call, say};
#[cfg(target_os = "linux")]
use crate::postgres::cluster::{Cluster, PASSWORD};
use crate::support::{Home, Mcp, Running, fixture, text};

pub(crate) const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples");
/// The sample from whose config a new one starts.
const LATEST: &str = "0.4";
const TYPED: [&str; 4] =
    ["config/hostward.toml", "config/shared.toml", "config/policy.cedar", "config/server/script.json"];
const GENERATED: [&str; 4] =
    ["config/hostward.lock", "state/master.key", "state/secrets", "state/hostward.db"];
const SECRET: &str = "a-sample-secret";

#[test]
fn every_stored_sample_opens_whole() {
    let samples = samples_with("config");
    assert!(samples.contains(&Path::new(SAMPLES).join(LATEST)));
    for sample in samples {
        eprintln!("opening {}", sample.display());
        let home = user(&sample, &[TYPED, GENERATED].concat());
        open_whole(&home);
    }
}

#[cfg(unix)]
#[test]
fn what_init_wrote_works_unchanged() {
    let home = imported_user();
    home.run(&["pin", "--check", "--quiet"]).ok();
    let written = home.read(".claude.json");
    home.run(&["init", "--yes"]).ok().says("nothing to import");
    assert_eq!(home.read(".claude.json"), written);

    let mut client = Mcp::legacy().to(start_entry(&home, "hostward"));
    assert!(
        text(&client.call("My-Tracker__search_issues", json!({ "jql": "project = PAY" })))
            .contains("PAY-415")
    );
    home.run(&["init", "--split", "--yes"]).ok();
    let mut client = Mcp::legacy().to(start_entry(&home, "My Tracker"));
    assert!(text(&client.call("search_issues", json!({ "jql": "project = PAY" }))).contains("PAY-415"));
}

#[cfg(unix)]
#[test]
fn what_init_wrote_can_be_taken_back() {
    for command in [["init", "--undo"], ["uninstall", "--yes"]] {
        let home = imported_user();
        home.write(".claude.json", home.read(".claude.json").replace("dark", "light"));
        home.run(&command).ok();
        let original =
            home.read(format!("{}/backups/1/2-.claude.json", Home::STATE)).replace("dark", "light");
        assert_eq!(parse(&home.read(".claude.json")), parse(&original));
    }
}

/// With `HOSTWARD_NEW_SAMPLE=NAME`, this also stores what it made.
#[test]
fn a_new_sample_can_be_made() {
    let home = user(&Path::new(SAMPLES).join(LATEST), &TYPED);
    work(&home);
    if let Some(name) = env::var_os("HOSTWARD_NEW_SAMPLE") {
        copy(&home.path(""), &Path::new(SAMPLES).join(name), &[TYPED, GENERATED].concat());
    }
    open_whole(&user(&home.path(""), &[TYPED, GENERATED].concat()));
}

/// `postgres.sql` is a plain dump of what [`work`] left in PostgreSQL, under its sample's config and key. With
/// `HOSTWARD_NEW_SAMPLE=NAME`, this first adds one to that sample.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs PostgreSQL"]
fn every_stored_postgres_database_opens_whole() {
    let on_postgres = |sample: &Path| {
        let (home, database) = (user(sample, &[&TYPED, &GENERATED[..3]].concat()), Cluster::start());
        let (config, url) = (home.read("config/hostward.toml"), database.url("postgres"));
        let url = url.replace(PASSWORD, "${env:DATABASE}");
        home.write("config/hostward.toml", format!("{config}\n[store]\nurl = '{url}'\n"));
        (home.with_env("DATABASE", PASSWORD), database)
    };
    if let Some(sample) = env::var_os("HOSTWARD_NEW_SAMPLE").map(|name| Path::new(SAMPLES).join(name)) {
        let (home, database) = on_postgres(&sample);
        work(&home);
        let dump =
            database.run("pg_dump", &format!("--no-owner --no-privileges {}", database.url("postgres")));
        fs::write(sample.join("postgres.sql"), dump).unwrap();
    }
    for sample in samples_with("postgres.sql") {
        let (home, database) = on_postgres(&sample);
        database.query(&fs::read_to_string(sample.join("postgres.sql")).unwrap());
        let chain = "SELECT seq, hash FROM audit ORDER BY seq";
        let recorded = database.query(chain);
        open_whole(&home);
        assert!(!recorded.is_empty() && database.query(chain).starts_with(&recorded));
        assert!(!home.path("state/hostward.db").exists());
        database.query("UPDATE audit SET name = 'other' WHERE seq = 1");
        home.run(&["audit", "verify"]).exits(1).says("row 1 was edited");
    }
}

/// The samples that have this file. There is at least one.
pub(crate) fn samples_with(file: &str) -> Vec<PathBuf> {
    let samples = fs::read_dir(SAMPLES).unwrap().map(|entry| entry.unwrap().path());
    let samples: Vec<_> = samples.filter(|sample| sample.join(file).exists()).collect();
    assert!(!samples.is_empty(), "no sample has {file}");
    samples
}

/// Leaves a secret, pins, a saved conversation, a write in doubt and a held call.
fn work(home: &Home) {
    let mut secret = home.spawn(&["secret", "set", "office"]);
    secret.send(SECRET);
    secret.finish().ok();
    home.pin();
    // The call is held in a saved conversation, because every other context expires.
    let turns = [call("office__look", json!({})), post(), say("Still open.")];
    converse(home, &Model::scripted("openai", turns), &["Any news?"]);
    home.run(&["call", "office__pay"]).exits(1);
}

fn open_whole(home: &Home) {
    home.run(&["check"]).ok().lacks("warning:");
    Config::parse(&home.read("config/shared.toml"), &home.path("config/shared.toml"), None).unwrap();
    home.run(&["pin", "--check", "--quiet"]).ok();
    // Only the stored value is refused as an argument.
    home.run(&["call", "office__look", "--args", &json!({ "text": SECRET }).to_string()])
        .exits(1)
        .notes("secret");

    home.run(&["audit", "verify"]).ok().says("intact");
    home.run(&["audit", "list", "--status", "unknown"]).ok().says("office__pay");
    home.run(&["call", "office__pay"]).exits(1).notes("outcome-unknown");

    let held = home.run(&["approvals", "list", "--json"]).ok().json();
    let held = held.as_array().unwrap().iter().find(|held| held.to_string().contains("The minutes")).unwrap();
    home.run(&["approvals", "approve", held["id"].as_str().unwrap()]).ok();
    let model = Model::scripted("openai", [post()]);
    converse(home, &model, &["--continue", "And now?"]);
    let sent = model.last().body.to_string();
    assert!(
        ["Any news?", "PAY-7 is open", "Still open.", "Posted"].iter().all(|text| sent.contains(text)),
        "{sent}"
    );
    home.run(&["audit", "show"]).ok().says("answered by ada");
    home.run(&["audit", "verify"]).ok().says("intact");
}

fn post() -> Turn {
    call("office__post", json!({ "to": "board", "text": "The minutes" }))
}

/// The model's port changes, so its table goes in a copy of the config.
fn converse(home: &Home, model: &Model, args: &[&str]) {
    home.write("config/agent.toml", format!("{}\n{}", home.read("config/hostward.toml"), model.table));
    home.run(&[&["run", "--config", "config/agent.toml"], args].concat()).ok();
}

fn user(sample: &Path, files: &[&str]) -> Home {
    let home = Home::empty();
    copy(sample, &home.path(""), files);
    let (config, state) = (home.path("config/hostward.toml"), home.path("state"));
    home.with_env("HOSTWARD_CONFIG", config)
        .with_env("HOSTWARD_HOME", state)
        .with_env("FIXTURE", fixture())
        .with_env("USER", "ada")
}

/// The home folder that version 0.1 left after `init` and `pin`, moved to a new place.
#[cfg(unix)]
fn imported_user() -> Home {
    let home = Home::empty().with_env("FIXTURE", fixture());
    let state = |file| format!("{}/{file}", Home::STATE);
    let state = ["master.key", "secrets", "backups/1/manifest.json", "backups/1/2-.claude.json"].map(state);
    for file in state.iter().map(String::as_str).chain([".claude.json", Home::CONFIG, Home::LOCK]) {
        let bytes = fs::read(Path::new(SAMPLES).join("0.1/home").join(file)).unwrap();
        match String::from_utf8(bytes) {
            Ok(text) => {
                home.write(file, text.replace("/tmp/hostward-sample/", home.path("").to_str().unwrap()))
            }
            Err(binary) => home.write(file, binary.into_bytes()),
        };
    }
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_hostward"), home.path("hostward")).unwrap();
    home
}

/// Starts one of Claude Code's entries as it is written.
#[cfg(unix)]
fn start_entry(home: &Home, key: &str) -> Running {
    let entry = parse(&home.read(".claude.json"))["mcpServers"][key].take();
    let args = entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
    Running::start(home.program(entry["command"].as_str().unwrap()).args(args))
}

#[cfg(unix)]
fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

pub(crate) fn copy(from: &Path, to: &Path, files: &[&str]) {
    for file in files {
        fs::create_dir_all(to.join(file).parent().unwrap()).unwrap();
        fs::copy(from.join(file), to.join(file)).unwrap();
    }
}
