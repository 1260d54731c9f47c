//! The state folder, the key and the config change under a running gateway.

use std::fs::{self, File};
use std::time::SystemTime;

use super::office::{COLLEAGUE, NO_WAIT, Office, close, ending, ends, exported, mail};
use crate::support::{Client, Home, eventually};

fn awaits(client: &mut Client, to: &str, expected: &str) {
    eventually(expected, || (ending(&mail(to).by(client)) == expected).then_some(()));
}

fn awaits_log(client: &mut Client, part: &str) {
    client.process.as_mut().unwrap().wait_for(part, |output| output.stderr.contains(part).then_some(()));
}

#[test]
fn writes_stop_while_the_state_is_away_and_go_on_when_it_is_back() {
    let office = Office::new(NO_WAIT);
    let mut client = office.mute_client();
    let (state, aside) = (office.path(Home::STATE), office.path("aside"));
    for gone in [state.clone(), state.join("master.key")] {
        awaits(&mut client, COLLEAGUE, "ok");
        let acts = office.acts().len();
        fs::rename(&gone, &aside).unwrap();
        let refusal = ends(mail(COLLEAGUE).by(&mut client), "denied store").to_string();
        assert!(refusal.contains("put it back, or restart"), "{refusal}");
        assert!(office.acts().len() == acts && !gone.exists());
        fs::rename(&aside, &gone).unwrap();
    }
    awaits(&mut client, COLLEAGUE, "ok");
    assert!(close(client).contains("was deleted or replaced"));
    assert_eq!(exported(&office).iter().filter(|record| record["status"] == "ok").count(), 3);
    office.run(&["audit", "verify"]).ok();
}

#[test]
fn a_new_database_is_used_only_after_a_restart() {
    let office = Office::new(NO_WAIT);
    let client = &mut office.mute_client();
    ends(mail(COLLEAGUE).by(client), "ok");
    for name in ["hostward.db", "hostward.db-wal", "hostward.db-shm"] {
        fs::remove_file(office.path(Home::STATE).join(name)).unwrap();
    }
    ends(mail(COLLEAGUE).by(client), "denied store");
    office.run(&["audit", "list"]).ok();
    ends(mail(COLLEAGUE).by(client), "denied store");
    let client = &mut office.mute_client();
    ends(mail(COLLEAGUE).by(client), "ok");
    eventually("the record", || exported(&office).iter().any(|it| it["status"] == "ok").then_some(()));

    fs::remove_dir_all(office.path(Home::STATE)).unwrap();
    office.run(&["audit", "list"]).ok();
    ends(mail(COLLEAGUE).by(client), "denied store");
    assert_eq!(office.acts().len(), 2);
}

#[test]
fn a_lost_key_is_named_and_not_replaced() {
    let home = Home::new();
    home.run(&["audit", "list"]).ok();
    let key = home.path(Home::STATE).join("master.key");
    fs::remove_file(&key).unwrap();
    for command in [&["audit", "list"][..], &["doctor"], &["serve"], &["secret", "list"]] {
        home.run(command).notes("master.key is missing");
    }
    assert!(!key.exists());
    home.run(&["uninstall", "--yes", "--delete-state"]).ok();
}

#[test]
fn a_change_that_keeps_a_files_size_and_time_is_seen_and_an_emptied_file_is_named() {
    let office = Office::new(&format!("{NO_WAIT}\npolicy = \"policy.cedar\""));
    let config = office.path(Home::CONFIG);
    let (lock, policy) = (config.with_file_name("hostward.lock"), config.with_file_name("policy.cedar"));
    let save = |path, text: &str| {
        fs::write(path, text).unwrap();
        File::options().write(true).open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    };
    save(&policy, "permit (principal, action, resource);");
    let files =
        [(&config, "*@acme", "*@acne"), (&policy, "permit", "forbid"), (&lock, "\"office\"", "\"offic3\"")];
    files.iter().for_each(|(path, ..)| save(path, &fs::read_to_string(path).unwrap()));
    let client = &mut office.mute_client();
    for (path, old, new) in files {
        awaits(client, COLLEAGUE, "ok");
        let text = fs::read_to_string(path).unwrap();
        save(path, &text.replace(old, new));
        eventually("the change", || (ending(&mail(COLLEAGUE).by(client)) != "ok").then_some(()));
        save(path, &text);
    }
    awaits(client, COLLEAGUE, "ok");
    save(&config, "");
    awaits_log(client, "hostward.toml is now empty");
}

#[test]
fn a_config_that_waits_for_another_file_loads_once_that_is_there() {
    let office = Office::new(NO_WAIT);
    let client = &mut office.mute_client();
    ends(mail(COLLEAGUE).by(client), "ok");
    office.write(Home::CONFIG, format!("policy = \"late.cedar\"\n{}", office.read(Home::CONFIG)));
    awaits_log(client, "keeping the last good config");
    office.write(
        office.path(Home::CONFIG).with_file_name("late.cedar"),
        "forbid (principal, action, resource);",
    );
    eventually("the policy", || (ending(&mail(COLLEAGUE).by(client)) != "ok").then_some(()));
}
