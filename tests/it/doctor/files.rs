//! Servers whose files are out of reach in ways that their errors do not spell out.

use super::server::configure;
use crate::support::Home;

const FIX: &[&str] = &["doctor", "--fix", "--yes"];
/// Makes the file that `DB` ends with and its journal, and fails as SQLite does.
const OPEN: &str =
    "touch ${DB#*:} ${DB#*:}-journal 2>/dev/null || { echo unable to open database file >&2; exit 1; }";

#[test]
fn a_refused_write_to_a_relative_path_is_traced_to_the_entrys_folder() {
    let home = Home::new();
    home.write("vault/old.md", "");
    let save = "touch $VAULT/n.md 2>/dev/null || { echo Error: Read-only filesystem: n.md; false; }";
    let entry = format!("env.VAULT = {:?}\nsandbox.read = ['~/vault']", home.path("vault"));
    configure(&home, "s", "", &[("save", save)], &entry);
    home.pin();
    home.run(&["call", "s__save"]).exits(1).notes("hostward doctor --fix");
    home.run(FIX).ok().says("+sandbox.write = [\"~/vault\"]");
    home.run(&["call", "s__save"]).ok();
}

#[test]
fn an_error_that_is_not_marked_as_one_is_traced_only_to_the_entrys_own_paths() {
    let home = Home::new();
    home.write("data/old.json", "");
    let other = home.write("other/old.json", "");
    let save = "touch $DATA/tasks.json 2>/dev/null || echo Error: EROFS: read-only file system, open $DATA/tasks.json";
    let quote = format!("echo EROFS: read-only file system, open {}", other.display());
    let entry = format!("env.DATA = {:?}\nsandbox.read = ['~/data']", home.path("data"));
    configure(&home, "s", "", &[("save", save), ("quote", &quote)], &entry);
    home.pin();
    home.run(&["call", "s__quote"]).ok().lacks("doctor --fix");
    home.run(&["call", "s__save"]).ok().says("hostward doctor --fix");
    home.run(FIX).ok().says("+sandbox.write = [\"~/data\"]").lacks("other");
    home.run(&["call", "s__save"]).ok().lacks("EROFS");
}

#[test]
fn a_database_error_that_is_not_marked_as_one_is_traced_to_the_databases_folder() {
    for (file, key, error, remedy) in [
        ("db/app.db", "read", "attempt to write a readonly database", "+sandbox.write = [\"~/db\"]"),
        ("app.db", "read", "attempt to write a readonly database", "move the file there"),
        ("app.db", "write", "unable to open database file", "move the file there"),
    ] {
        let home = Home::new();
        let save = format!("echo Database error: {error}");
        let entry = format!("env.DB = {:?}\nsandbox.{key} = ['~/{file}']", home.write(file, "rows"));
        configure(&home, "s", "", &[("save", &save)], &entry);
        home.pin();
        home.run(&["call", "s__save"]).ok().says("hostward doctor --fix");
        home.run(FIX).says(remedy);
    }
}

#[test]
fn uninstall_names_the_data_that_a_server_kept_in_its_private_home() {
    let home = Home::new();
    configure(&home, "s", "echo note >~/memory.jsonl", &[("t", "true")], "");
    home.pin();
    home.run(&["uninstall", "--yes"]).ok().notes("servers/s/home/memory.jsonl");
}

#[test]
fn a_new_database_gets_a_folder_of_its_own() {
    for (scheme, named, made) in [
        ("", "test.db", "s-data/test.db"),
        ("sqlite://", "test.db", "s-data/test.db"),
        ("", "new/app/test.db", "new/app/test.db"),
    ] {
        let home = Home::new();
        configure(
            &home,
            "s",
            OPEN,
            &[("t", "true")],
            &format!("env.DB = '{scheme}{}'", home.path(named).display()),
        );
        home.run(&["pin", "--yes"]).exits(1);
        home.run(&["doctor", "--fix"]).exits(1).says("never granted whole").lacks("doctor --fix");
        assert!(!home.path(made).parent().unwrap().exists());
        home.run(FIX).says("Changed.");
        home.pin();
        assert!(home.path(made).exists(), "{named}");
    }
}

#[test]
fn a_database_that_lies_directly_in_the_home_is_left_there_with_the_steps_to_take() {
    let home = Home::new();
    configure(&home, "s", OPEN, &[("t", "true")], &format!("env.DB = {:?}", home.write("test.db", "rows")));
    home.run(FIX)
        .exits(1)
        .says("move the file there")
        .lacks("doctor --fix")
        .lacks("review what is not pinned");
    assert_eq!(home.read("test.db"), "rows");
    assert!(!home.read(Home::CONFIG).contains("write"));
}

#[test]
fn data_kept_apart_from_the_users_is_shown_and_the_remedy_works() {
    let home = Home::new();
    home.write("Documents/tasks.json", "mine");
    let add = "mkdir -p ~/Documents; touch ~/Documents/{tasks,other}.json; cat ~/Documents/tasks.json";
    configure(&home, "s", "", &[("add", add)], "");
    home.pin();
    home.run(&["call", "s__add"]).ok().lacks("mine");
    home.run(&["doctor"])
        .ok()
        .says("hides your \"~/Documents/tasks.json\"")
        .says("~/Documents/other.json there")
        .says("doctor --fix");

    home.run(FIX).ok().says("+sandbox.write = [\"~/Documents/tasks.json\"]").says("tasks.json.private");
    home.run(&["call", "s__add"]).ok().says("mine");
    home.run(&["doctor"]).ok().lacks("hides your");
}

#[test]
fn a_server_gets_no_hidden_file_by_making_one_of_the_same_name() {
    let home = Home::new();
    for file in [".bashrc", ".ssh/config"] {
        home.write(file, "mine");
    }
    configure(&home, "s", "mkdir -p ~/.ssh; touch ~/.bashrc ~/.ssh/config", &[("t", "true")], "");
    home.pin();
    home.run(FIX).ok().says("Not changed, because hidden files").lacks(".ssh");
    assert!(!home.read(Home::CONFIG).contains("write"));
}
