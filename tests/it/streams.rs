//! What every command does with its output: colour, closed pipes and full disks.

use std::io;
use std::process::Stdio;

use serde_json::json;

use crate::support::Home;

fn home() -> Home {
    let home = Home::new();
    home.scripted("s", &json!({ "tools": [{ "name": "look" }] }), "tools.look.effect = \"read\"");
    home.pin();
    home
}

/// A pipe whose reader has gone, as after `| head`.
fn closed() -> Stdio {
    io::pipe().unwrap().1.into()
}

#[test]
fn a_closed_stdout_is_no_error_and_the_call_is_still_recorded() {
    let home = home();
    let commands: [&[&str]; 8] = [
        &["--help"],
        &["check"],
        &["list", "--json"],
        &["call", "s__look"],
        &["audit", "list"],
        &["audit", "export"],
        &["generate", "completions", "zsh"],
        &["generate", "schema"],
    ];
    for args in commands {
        let ended = home.command(args).stdout(closed()).output().unwrap();
        assert_eq!(
            (ended.status.code(), &*String::from_utf8_lossy(&ended.stderr)),
            (Some(0), ""),
            "{args:?}"
        );
    }
    home.run(&["audit", "list", "--status", "ok"]).ok().says("s__look");
}

#[test]
fn a_closed_stderr_keeps_the_exit_status() {
    let home = home();
    for (args, code) in [(["call", "s__absent"], 1), (["pin", "absent"], 2), (["list", "--absent"], 2)] {
        let status =
            home.command(&args).env("HOSTWARD_LOG", "trace").stderr(closed()).output().unwrap().status;
        assert_eq!(status.code(), Some(code), "{args:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_a_full_disk_lost_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let ended = Home::empty().command(&["generate", "schema"]).stdout(full).output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("cannot write the output"));
}

#[cfg(target_os = "linux")]
#[test]
fn colour_is_for_a_terminal_without_no_color() {
    let home = home().with_env("TERM", "xterm-256color").with_env("CLICOLOR", "1");
    home.write("broken.toml", "mood = 1");
    let commands: [&[&str]; 5] = [
        &["--help"],
        &["check"],
        &["check", "--config", "broken.toml"],
        &["pin", "absent"],
        &["pin", "--check"],
    ];
    for args in commands {
        let on_terminal = |no_color| {
            let mut command = home.command(args);
            command.env("NO_COLOR", no_color);
            crate::support::Running::on_terminal(command).finish().stdout
        };
        let (plain, coloured) = (on_terminal("1"), on_terminal(""));
        assert!(has_colour(&coloured), "{args:?}: {coloured:?}");
        assert!(!plain.is_empty() && !has_colour(&plain), "{args:?}: {plain:?}");
        home.run(args).lacks("\u{1b}");
    }
}

/// A spinner still moves the cursor, so only the sequences that end in `m` count.
#[cfg(target_os = "linux")]
fn has_colour(text: &str) -> bool {
    let mut sequences = text.split("\u{1b}[").skip(1);
    sequences.any(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m'))
}
