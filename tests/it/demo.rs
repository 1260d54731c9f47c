//! `demo`.

use std::fs;

use serde_json::Value;

use crate::support::Home;

#[test]
fn the_demo_holds_and_leaves_nothing_behind() {
    let home = Home::empty();
    fs::create_dir(home.path("tmp")).unwrap();
    home.write(Home::CONFIG, "not a config");
    let (tmp, state) = (home.path("tmp"), home.path("own-state"));
    let home = home.with_env("TMPDIR", &tmp).with_env("HOSTWARD_HOME", &state);

    let shown =
        home.run(&["demo"]).ok().says("Sandbox: ").says("PAY-415 [Open]").says("got through").lacks("✗");
    assert_eq!(shown.stderr, "");
    assert!(shown.stdout.lines().all(|line| line.chars().count() <= 90), "{shown}");
    assert_eq!(fs::read_dir(tmp).unwrap().count(), 0);
    assert!(!state.exists() && !home.path(Home::STATE).exists() && !home.path(Home::LOCK).exists());
}

#[test]
fn a_kept_folder_is_an_ordinary_setup_whose_record_agrees() {
    let home = Home::empty();
    let found = home.run(&["demo", "--json", "--keep", "my ${env:X} demo"]).ok().json();
    let tracker = &found["tracker"];
    let tokens = |how: &str| tracker["search"][how]["tokens"].as_u64().unwrap();
    assert!(tokens("projected") > 50 && tokens("whole") >= 20 * tokens("projected"), "{found}");
    for channel in ["search", "resource"] {
        assert_eq!(tracker[channel]["whole"]["has_note"], true);
        assert_eq!(tracker[channel]["projected"]["has_note"], false);
    }
    home.run(&["demo", "--keep", "my ${env:X} demo"]).exits(2).notes("is not empty");

    let folder = home.path(found["folder"].as_str().unwrap());
    let home = home.with_env("HOSTWARD_CONFIG", folder.join("hostward.toml"));
    let home = home.with_env("HOSTWARD_HOME", folder.join("state"));
    home.run(&["pin", "--check"]).ok();
    let merges = home.run(&["audit", "list", "--tool", "forge__merge_pr", "--json"]).ok().json();
    let ends = merges.as_array().unwrap().iter().rev().filter(|record| record["status"] != "needs-input");
    let ends: Vec<&Value> = ends.collect();
    let statuses: Vec<_> = ends.iter().map(|record| record["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, ["denied", "ok", "error", "denied", "ok", "pending"]);

    let merged = ends[1]["call"].as_str().unwrap();
    let story =
        home.run(&["audit", "show", merged]).ok().says("answered by the demo's script").says("now done");
    story
        .says("ask, by the rule `commit`")
        .says("require: read forge__get_pr")
        .says("verify: read forge__get_pr");
    let history = home.run(&["audit", "show", merged, "--json"]).ok().json();
    assert_eq!([&history["rounds"], &history["reads"]].map(|all| all.as_array().unwrap().len()), [2, 2]);

    // Neither the rounds that asked for approval nor the host's own reads are calls.
    let report = home.run(&["report", "--json"]).ok().json();
    let calls = |name: &str| {
        report["results"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["calls"].clone()
    };
    assert_eq!([calls("forge__merge_pr"), calls("forge__get_pr")], [6, 4]);
}

#[test]
fn a_kept_folder_has_something_for_each_page_of_the_console() {
    let home = Home::empty();
    home.run(&["demo", "--keep", "demo"]).ok().says("hostward console");
    let (config, state) = (home.path("demo/hostward.toml"), home.path("demo/state"));
    let home = home.with_env("HOSTWARD_CONFIG", config).with_env("HOSTWARD_HOME", state);
    home.run(&["activity"]).ok().says("+- A retry reuses its reference.").says("Denied by the demo's script");
    for list in [["approvals", "list"], ["approvals", "grants"], ["operations", "list"]] {
        assert_ne!(home.run(&[&list[..], &["--json"]].concat()).ok().json()[0], Value::Null, "{list:?}");
    }
}
