//! A server's command line, and what it says when it fails.

use std::path::Path;

use hostward_rules::profile::Package;
use hostward_sandbox::{Complaint, Plan, container_launcher};

/// A package is made only of the line's own words, and an argument after the server's own stays the server's.
/// The input is a program and its arguments, one to a line.
pub fn launch(input: &[u8]) -> bool {
    let words: Vec<_> = str::from_utf8(input).unwrap_or_default().lines().collect();
    let Some((program, args)) = words.split_first() else { return false };
    let is_contained = container_launcher(program, args).is_some();
    let Some(package) = Package::parse(Path::new(program), args) else { return is_contained };
    assert!(package.spec.contains(&package.name));
    assert!(package.version().is_none_or(|version| package.spec.contains(version)));
    for word in [&package.spec].into_iter().chain(&package.executable).chain(&package.options) {
        assert!(args.iter().any(|arg| arg.contains(word)), "{word:?}");
    }
    assert!(args.ends_with(&Vec::from_iter(package.args.iter().map(String::as_str))));
    let longer = Package::parse(Path::new(program), &[args, &["other-package"]].concat()).unwrap();
    assert_eq!((&longer.spec, longer.args.last().unwrap().as_str()), (&package.spec, "other-package"));
    true
}

/// A server's complaint casts few suspicions, and none without a sandbox. Paths in it are looked up, never opened.
pub fn complaint(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let arguments: Vec<_> = text.lines().take(1).map(str::to_owned).collect();
    let complaint = Complaint { text, arguments: &arguments, ..Complaint::default() };
    let mut plan = Plan::new("server", "/nowhere/server", "/nowhere/state");
    plan.policy.enabled = false;
    assert!(plan.suspects(&complaint).is_empty());
    plan.policy.enabled = true;
    let suspects = plan.suspects(&complaint);
    assert!(suspects.len() <= 3);
    Complaint::is_in(text) || !suspects.is_empty()
}
