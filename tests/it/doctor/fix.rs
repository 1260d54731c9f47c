//! `doctor --fix`.

use serde_json::json;

use super::server::{configure, port};
use crate::support::{Home, Running};

const FIX: &[&str] = &["doctor", "--fix", "--yes"];

#[test]
fn a_server_that_cannot_start_is_granted_each_need_in_turn() {
    let (home, (_listener, address, connect)) = (Home::new(), port());
    let settings = home.write("settings/app.conf", "");
    let start = format!("cat {} || exit; {connect} || exit", settings.display());
    configure(
        &home,
        "s",
        &start,
        &[("t", "echo works")],
        "env.API_TOKEN = \"ghp_0123456789abcdefghij\" # mine",
    );
    home.run(&["pin", "--yes"]).exits(1);
    let before = home.read(Home::CONFIG);
    home.run(&["doctor", "--fix"])
        .exits(1)
        .says("+sandbox.read = [\"~/settings/app.conf\"]")
        .says("add --yes");
    assert_eq!(home.read(Home::CONFIG), before);

    home.run(FIX).exits(1).says("hostward pin").lacks("ghp_0123");
    let added = format!("sandbox.read = [\"~/settings/app.conf\"]\nsandbox.hosts = [\"{address}\"]\n");
    assert_eq!(home.read(Home::CONFIG), before + &added);
    home.pin();
    home.run(&["call", "s__t"]).ok().says("works");
    home.run(&["doctor"]).ok().says("matches its pin");
}

#[test]
fn reading_is_granted_before_writing_and_a_used_host_before_an_idle_one() {
    let (home, (_api, api, connect), (_usage, usage, report)) = (Home::new(), port(), port());
    let note = home.write("notes/today", "");
    let edit = format!("{connect} && cat {0} && echo more >>{0}", note.display());
    configure(
        &home,
        "s",
        &report,
        &[("edit", &edit)],
        "[servers.s.sandbox]\nhosts = [\n  \"a.example\", # first\n]",
    );
    home.pin();
    for added in [
        format!("+  \"{api}\","),
        "+read = [\"~/notes/today\"]".into(),
        "+write = [\"~/notes/today\"]".into(),
    ] {
        assert!(!home.read(Home::CONFIG).contains("write"));
        home.run(&["call", "s__edit"]).exits(1).notes("hostward doctor --fix");
        home.run(FIX).ok().says(&added);
    }
    home.run(&["call", "s__edit"]).ok();
    let config = home.read(Home::CONFIG);
    assert!(
        config.contains(&format!("\"a.example\", # first\n  \"{api}\",\n]")) && !config.contains(&usage),
        "{config}"
    );
}

#[test]
fn credentials_and_our_own_files_are_named_but_never_granted() {
    let home = Home::new();
    let look = |path: &str| format!("cat {}", home.path(path).display());
    home.write(".ssh/id_ed25519", "");
    home.write(".config/other/settings", "");
    let tools = [
        ("key", look(".ssh/id_ed25519")),
        ("own", look(Home::LOCK)),
        ("hidden", look(".config/other/settings")),
    ];
    configure(&home, "s", "", &tools.each_ref().map(|(name, command)| (*name, command.as_str())), "");
    home.pin();
    let before = home.read(Home::CONFIG);
    for (tool, _) in &tools {
        home.run(&["call", &format!("s__{tool}")]).exits(1);
    }
    let output =
        home.run(FIX).exits(1).says("credentials are kept there").says("Hostward's own files are there");
    output.says("Not changed, because hidden files");
    assert_eq!(home.read(Home::CONFIG), before);
}

#[test]
fn a_person_may_decline_a_remedy_or_grant_a_setting_in_their_home() {
    let home = Home::new();
    home.write(".config/app/settings", "blue");
    configure(&home, "s", "", &[("t", "cat ~/.config/app/settings")], "");
    home.pin();
    home.run(&["call", "s__t"]).exits(1);
    for keys in ["n\r", "y\r"] {
        let mut doctor = Running::on_terminal(home.command(&["doctor", "--fix"]));
        doctor.answer("Make this change?", keys);
        doctor.wait_for("the report", |output| output.stdout.contains("matches its pin").then_some(()));
        let report = home.run(&["doctor", "--json"]).ok().json();
        assert_eq!(report["servers"][0]["faults"][0]["declined"], json!((keys == "n\r").then_some(true)));
    }
    home.run(&["call", "s__t"]).ok().says("blue");
}
