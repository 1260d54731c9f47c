//! `hostward undo`.

use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use super::*;
use crate::support::eventually;

#[track_caller]
fn approved(client: &mut Client, call: Call) {
    ends(call.approved(client), "ok");
}

fn id(edit: &Value) -> &str {
    edit["id"].as_str().unwrap()
}

#[test]
fn every_byte_comes_back_after_edits_moves_and_new_files() {
    let desk = Desk::new("", "");
    let program = desk.home.write("app/src/run", [0, 159, 146, 150, 255]);
    fs::set_permissions(program, fs::Permissions::from_mode(0o751)).unwrap();
    fs::create_dir(desk.app.join("src/empty")).unwrap();
    let (mut client, before) = (desk.client(), desk.contents());
    for call in [
        write("README.md", "One\r\nPRIVATE \u{1b}[2J"),
        write("src/run", "text"),
        write("new/deep/file", "new"),
        mkdir("new/other"),
        mkdir("src"),
        rename("src", "new/src"),
        write("new/src/main.rs", ""),
        rename("new/deep/file", "README.md"),
    ] {
        approved(&mut client, call);
    }
    let edits = desk.edits();
    assert_eq!(edits.len(), 7, "a call that changed nothing is not listed");
    assert_eq!(edits[6]["changes"], json!([{ "path": "README.md", "kind": "changed" }]));
    let listing = desk.run(&["undo"]).ok().says("write on files").says("changed new/src/main.rs");
    listing
        .says("moved src to new/src")
        .says("moved new/deep/file to README.md, replacing it")
        .lacks("removed");
    desk.run(&["undo", "--diff", id(&edits[6])]).ok().says("-Two").says("+PRIVATE").lacks("\u{1b}");
    desk.run(&["undo", "--diff"]).ok().says("was a file of 5 bytes (mode 751)");
    let stored = contents(&desk.home.path(Home::STATE)).into_values();
    assert!(
        !stored
            .map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned())
            .any(|it| it.contains("fn main"))
    );

    let elsewhere =
        |args: &[&str]| Running::start(desk.home.command(args).current_dir(desk.home.path("notes"))).finish();
    elsewhere(&["undo", "--since", "1h", "--yes"]).ok().says("no edit to undo here");
    desk.run(&["undo", "--since", "1h"]).exits(1).notes("--yes");
    desk.run(&["undo", "--since", edits[1]["time"].as_str().unwrap(), "--yes"]).ok();
    assert_eq!((desk.edits().len(), desk.home.read("app/new/deep/file").as_str()), (5, "new"));
    let report = elsewhere(&["undo", "--all", "--since", "1h", "--yes", "--json"]).ok().json();
    assert_eq!(report[4]["outcome"], "restored");
    assert_eq!(desk.contents(), before);
    assert_eq!(decisions(&desk.home).iter().filter(|it| it["method"] == "hostward/undo").count(), 7);
}

#[test]
fn a_file_that_was_changed_since_is_refused_and_no_link_is_followed() {
    let desk = Desk::new("", "");
    let mut client = desk.client();
    for call in
        [write("README.md", "Edited"), mkdir("made"), write("src/main.rs", "Nothing\n"), write("other", "")]
    {
        approved(&mut client, call);
    }
    desk.home.write("app/README.md", "Mine");
    desk.home.write("app/made/mine", "");
    fs::rename(desk.app.join("src"), desk.home.path("notes/src")).unwrap();
    symlink("../notes/src", desk.app.join("src")).unwrap();
    let (mut expected, notes) = (desk.contents(), contents(&desk.home.path("notes")));
    let output = desk.run(&["undo", "--since", "1h", "--yes"]).exits(1).notes("3 edits not undone");
    output.says("README.md changed since").says("made/mine changed since").says("src/main.rs changed since");
    expected.remove(&desk.app.join("other")).unwrap();
    assert_eq!((desk.contents(), contents(&desk.home.path("notes"))), (expected, notes));
}

#[test]
fn a_refused_undo_names_the_later_edits_that_are_in_its_way() {
    let desk = Desk::new("", "");
    let (mut client, before) = (desk.client(), desk.contents());
    for call in [write("README.md", "One"), write("other", ""), write("README.md", "Two")] {
        approved(&mut client, call);
    }
    let edits = desk.edits();
    desk.run(&["undo", id(&edits[2])]).exits(1).says(&format!("First undo {}.", id(&edits[0])));
    for edit in [0, 2, 1] {
        desk.run(&["undo", id(&edits[edit])]).ok();
    }
    assert_eq!(desk.contents(), before);
}

#[test]
fn an_edit_is_undone_after_a_kill_in_its_middle_unless_its_file_was_changed_later() {
    let desk = Desk::new("", "");
    let kill_during = |path: &str| {
        let (mut client, stall) =
            (desk.client(), call("files__stall", json!({ "path": path, "content": "Hal" })));
        stall.answering(&stall.by(&mut client), &accept(true)).start(&mut client);
        eventually("the edit", || (fs::read(desk.app.join(path)).ok()? == b"Hal").then_some(()));
        client.process.take().unwrap().kill();
    };
    let before = desk.contents();
    kill_during("README.md");
    assert_eq!(desk.edits()[0]["interrupted"], true);
    desk.run(&["undo", "--diff"]).ok().says("+Hal");
    approved(&mut desk.client(), write("README.md", "Whole"));
    desk.run(&["undo", "--since", "1h", "--yes"]).ok().says("brings that back");
    assert_eq!(desk.contents(), before);
    desk.run(&["undo", id(&desk.edits()[0])]).ok();
    assert_eq!(desk.home.read("app/README.md"), "Hal");

    kill_during("src/main.rs");
    let servers_end = SystemTime::now() + Duration::from_secs(5);
    eventually("a change that the server cannot have made", || {
        (desk.home.write("app/src/main.rs", "Mine").metadata().unwrap().modified().unwrap() > servers_end)
            .then_some(())
    });
    desk.run(&["undo", id(&desk.edits()[0])]).exits(1).says("src/main.rs changed since");
    assert_eq!(desk.home.read("app/src/main.rs"), "Mine");
}

#[test]
fn copies_are_bounded_and_expire() {
    let desk = Desk::new("undo.max_size = '3KB'", "");
    desk.home.write("app/a", "a".repeat(1500));
    desk.home.write("app/b", "b".repeat(1500));
    let mut client = desk.client();
    approved(&mut client, write("a", &"c".repeat(1500)));
    desk.run(&["undo", "--diff"]).ok().says("too large to keep");
    asks(&mut client, &write("b", ""), "`undo.max_size`");
    desk.run(&["undo", id(&desk.edits()[0])]).ok();
    asks(&mut client, &write("b", "x"), "first-local");

    let desk = Desk::new("undo.expires = '1s'", "");
    approved(&mut desk.client(), write("a", ""));
    eventually("the copy's expiry", || desk.edits().is_empty().then_some(()));
}
