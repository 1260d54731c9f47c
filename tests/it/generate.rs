//! `generate`, and that the manual's reference is what it prints.

use std::fs;

use crate::support::Home;

#[test]
fn the_reference_lists_every_command_and_flag() {
    let stored = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/3-reference/cli.md")).unwrap();
    let printed = Home::empty().run(&["generate", "reference"]).ok().lacks("`: \n").lacks("`: . ").stdout;
    assert!(
        printed.lines().eq(stored.lines()),
        "docs/3-reference/cli.md is out of date. Run: cargo run -q -- generate reference > docs/3-reference/cli.md"
    );
}

#[test]
fn help_lists_each_command_once_with_the_first_steps_first() {
    let help = Home::empty().run(&["--help"]).ok().says("Getting started:\n  demo ").says("--config").stdout;
    let reference = Home::empty().run(&["generate", "reference"]).ok().stdout;
    let commands = reference.lines().filter_map(|line| line.strip_prefix("### hostward ")?.split(' ').next());
    for command in commands {
        assert_eq!(help.matches(&format!("\n  {command} ")).count(), 1, "{command} in {help}");
    }
    assert!(help.find("Every day:").unwrap() < help.find("\n  serve ").unwrap());
}

#[test]
fn each_shell_gets_a_script() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        Home::empty().run(&["generate", "completions", shell]).ok().says("approvals").says("dry-run");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn bash_completes_commands_and_flags() {
    let home = Home::empty();
    home.write("completions", home.run(&["generate", "completions", "bash"]).ok().stdout);
    for (line, expected) in [("appr", "approvals\n"), ("audit ver", "verify\n"), ("pin --ch", "--check\n")] {
        let script = format!(
            r#"source ./completions; COMP_WORDS=(hostward {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _hostward hostward "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        let completed = crate::support::Running::start(home.program("bash").args(["-c", &script])).finish();
        assert_eq!(completed.ok().stdout, expected);
    }
}

#[test]
fn each_command_gets_a_man_page() {
    let home = Home::empty();
    home.run(&["generate", "man", "man/man1"]).ok();
    assert!(home.read("man/man1/hostward.1").contains(r"hostward\-approvals(1)"));
    assert!(home.read("man/man1/hostward-approvals-approve.1").contains(r"\-\-scope"));
    assert!(!home.path("man/man1/hostward-demo-serve.1").exists());
    home.run(&["generate", "man", "man/man1/hostward.1"]).exits(1).notes("Name another folder");
}

#[test]
fn the_schema_needs_no_config() {
    let schema = Home::empty().run(&["generate", "schema"]).ok().json();
    assert_eq!(schema["title"], "hostward.toml");
    assert!(schema["properties"]["servers"].is_object());
}
