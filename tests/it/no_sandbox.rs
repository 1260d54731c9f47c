//! A machine that cannot confine a server, as macOS and Windows cannot.

use std::thread;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;

use crate::support::{Home, Running, fixture};

const CURSOR: &str = ".cursor/mcp.json";
const SEARCH: [&str; 4] = ["call", "tracker__search_issues", "--args", r#"{"jql":"project = PAY"}"#];

/// Runs `test` on a thread whose child processes find neither namespaces nor Landlock.
fn without_sandbox(test: fn(Home)) {
    let filtered = move || {
        let missing = [libc::SYS_unshare, libc::SYS_landlock_create_ruleset].map(|call| (call, Vec::new()));
        let (absent, arch) = (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH.try_into());
        let filter = SeccompFilter::new(missing.into(), SeccompAction::Allow, absent, arch.unwrap());
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        test(Home::empty());
    };
    thread::spawn(filtered).join().unwrap();
}

fn entries() -> String {
    json!({ "mcpServers": { "tracker": { "command": fixture(), "args": ["tracker"] } } }).to_string()
}

#[test]
fn init_says_so_and_asks_and_then_pins_rules_and_the_record_serve() {
    without_sandbox(|home| {
        home.write(CURSOR, entries());
        let init = |keys| {
            let mut init = Running::on_terminal(home.command(&["init"]));
            init.answer("without a sandbox?", keys);
            init.finish().says("This machine has no sandbox").says("enabled = false")
        };
        init("\r").exits(1);
        home.run(&["init"]).exits(1);
        assert!(!home.path(Home::CONFIG).exists() && home.read(CURSOR) == entries());

        init("y\r").ok();
        assert_ne!(home.run(&[&SEARCH[..], &["--yes"]].concat()).code, Some(0), "it is not pinned yet");
        home.pin();
        home.run(&[&SEARCH[..], &["--yes"]].concat()).ok().says("PAY-415");
        home.configure("[servers.tracker.tools.search_issues]\naccess = 'deny'");
        assert_ne!(home.run(&[&SEARCH[..], &["--yes"]].concat()).code, Some(0));
        home.run(&["audit", "list"]).ok().says("search_issues");
        home.run(&["audit", "verify"]).ok();
    });
}

#[test]
fn someone_elses_entry_keeps_its_sandbox() {
    without_sandbox(|home| {
        let file = home.write("code/app/.mcp.json", entries());
        home.run(&["init", "--yes", "--from", file.to_str().unwrap()]).ok().says("will not start");
        assert!(!home.read(Home::CONFIG).contains("enabled = false"));
    });
}

#[test]
fn add_turns_the_sandbox_off_only_if_agreed() {
    without_sandbox(|home| {
        let program = fixture();
        home.run(&["add", "kept", "--", program.to_str().unwrap(), "tracker"]).ok().says("will not start");
        assert!(!home.read(Home::CONFIG).contains("enabled = false"));
        home.run(&["add", "tracker", "--yes", "--", program.to_str().unwrap(), "tracker"]).ok();
        home.run(&["pin", "tracker", "--yes", "--quiet"]).ok();
        home.run(&["add", "boxed", "--", "docker", "run", "image"]).ok().lacks("will not start");
    });
}
