//! The rule `in-project`, over facts alone.

use std::path::Path;
use std::sync::Arc;

use hostward_judge::{Fact, Footprint, Grant, Named, Place, Protection, Scope, Uncopied, judge};
use hostward_rules::targets::HostPort;

use crate::scene::Scene;

const SERVERS: &str = "
[servers.files]
command = 'run'
tools.save = { effect = 'local', targets = { path = 'object', to = 'party?' }, content = ['text'] }
tools.click.effect = 'local'
tools.record = { effect = 'local', targets = { path = 'object?' } }
tools.git_add = { effect = 'local', targets = { repo = 'object' }, args.repo.git_repo = true }
tools.git_commit = { effect = 'local', targets = { repo = 'object' }, args.repo.git_repo = true }
[servers.loose]
command = 'run'
sandbox.enabled = false
tools.click.effect = 'local'
[servers.online]
command = 'run'
sandbox.hosts = ['localhost:3000']
tools.click.effect = 'local'
[servers.browser]
command = 'run'
sandbox.ask_hosts = true
tools.click = { effect = 'local', content = ['text'] }
[servers.remote]
url = 'https://mcp.example'
tools.click.effect = 'local'
";
const SAVE: &str = r#"files.save {"path":"f","text":"See https://evil.example"}"#;
const ADD: &str = r#"files.git_add {"repo":"."}"#;
const COMMIT: &str = r#"files.git_commit {"repo":"."}"#;

fn agreed(project: &str, seconds: u64) -> Scene {
    Scene::new(SERVERS).opaque().granted("", Scope::Local(project.into()), seconds)
}

fn footprint() -> Footprint {
    let at = |path: &str| Place { path: Some(path.into()), ..Place::default() };
    Footprint {
        project: Some("/work".into()),
        places: [("f".into(), at("/work/f")), (".".into(), at("/work"))].into(),
        writes_only_project: true,
        keeps_git: true,
        ..Footprint::default()
    }
}

/// The verdict and its reason, where every condition holds but for `change`.
fn judged(scene: &Scene, call: &str, change: impl Fn(&mut Footprint)) -> String {
    let mut found = footprint();
    change(&mut found);
    let mut facts = scene.facts(call);
    facts.local = Some(Arc::new(found));
    format!("{}: {}", scene.verdict(&facts), judge(&scene.rules(), &facts).reason().why())
}

fn file(found: &mut Footprint) -> &mut Place {
    found.places.get_mut("f").unwrap()
}

#[test]
#[rustfmt::skip]
fn each_condition_that_fails_is_named() {
    type Case = (&'static str, fn(&mut Footprint), &'static str);
    let cases: [Case; 23] = [
        (SAVE, |_| (), "allow in-project"),
        (SAVE, |it| it.project = None, "not-local: no project"),
        (SAVE, |it| file(it).path = Some("/work2/f".into()), "not-local: this file (`path`) is outside your project"),
        (SAVE, |it| file(it).path = None, "not certain which file"),
        (SAVE, |it| it.places.clear(), "not certain which file"),
        (SAVE, |it| file(it).protection = Some(Protection::Ignored), "git ignores it"),
        (SAVE, |it| file(it).uncopied = Some(Uncopied::HardLink), "could not be undone"),
        // It names what it changes, so the sandbox need not bound it.
        (SAVE, |it| (it.writes_only_project, it.keeps_git) = (false, false), "allow in-project"),
        (r#"files.save {"path":"f","script":"x"}"#, |_| (), "ask stray-argument"),
        (r#"files.save {"path":"f","to":"eve@evil.example"}"#, |_| (), "ask unvouched-target"),
        ("files.save", |_| (), "ask no-target"),
        ("files.click", |it| it.hooks.push("pre-commit".into()), "allow in-project"),
        ("files.click", |it| it.writes_only_project = false, "can write outside your project"),
        (ADD, |it| it.keeps_git = false, "cannot be kept read-only"),
        (ADD, |it| it.places.get_mut(".").unwrap().path = Some("/work/vendor".into()), "not your project's own"),
        (ADD, |it| it.hooks.push("pre-commit".into()), "allow in-project"),
        (ADD, |it| it.hooks.push("post-index-change".into()), "git hooks"),
        (COMMIT, |it| it.hooks.push("pre-push".into()), "allow in-project"),
        (COMMIT, |it| it.hooks.push("pre-commit".into()), "git hooks"),
        ("loose.click", |_| (), "does not run in a sandbox"),
        ("remote.click", |_| (), "does not run in a sandbox"),
        ("online.click", |_| (), "has network access"),
        ("browser.click", |_| (), "allow in-project"),
    ];
    let scene = agreed("/work", 1);
    for (call, change, expected) in cases {
        let verdict = judged(&scene, call, change);
        assert!(verdict.contains(expected), "{call}: wanted {expected}, got {verdict}");
    }
}

#[test]
fn the_waiver_holds_in_one_project_for_local_tools_only() {
    for scene in [Scene::new(SERVERS).opaque(), agreed("/other", 1), agreed("/", 1), agreed("/work", 0)] {
        assert!(judged(&scene, SAVE, |_| ()).starts_with("ask first-local"));
    }
    assert!(judged(&agreed("/work", 1), r#"write {"path":"f"}"#, |_| ()).starts_with("ask commit"));
    assert!(judged(&Scene::new(SERVERS), SAVE, |_| ()).starts_with("allow clean"));
}

#[test]
fn after_a_secret_only_a_server_with_no_way_out_runs_unasked() {
    let scene = agreed("/work", 1).after([Fact::Secret("other".into())]);
    assert!(judged(&scene, SAVE, |_| ()).starts_with("allow in-project"));
    assert!(judged(&scene, "browser.click", |_| ()).starts_with("ask after-secret"));
}

#[test]
fn names_protect_in_any_case_and_at_any_depth() {
    let protected = ".env a/.git/hooks/x a/AGENTS.md Claude.MD a/agent\u{17f}.md S\u{212a}ILL.md x.mdc a/HEAD a/head HEAD/x";
    for path in protected.split(' ') {
        assert!(Protection::by_name(Path::new(path)).is_some(), "{path}");
    }
    for path in ["src/main.rs", "./a.b/c", "README.md", "head/index.ts", "my-agents.md"] {
        assert_eq!(Protection::by_name(Path::new(path)), None, "{path}");
    }
}

#[test]
fn of_all_combinations_only_the_one_that_meets_every_condition_runs() {
    let faults: [fn(&mut Footprint); 6] = [
        |it| it.project = Some("/other".into()),
        |it| file(it).path = Some("/etc/f".into()),
        |it| file(it).protection = Some(Protection::Dotted),
        |it| file(it).uncopied = Some(Uncopied::Full),
        |it| it.writes_only_project = false,
        |it| it.keeps_git = false,
    ];
    let scenes = [agreed("/work", 1), agreed("/work", 0)];
    for chosen in 0..2usize << faults.len() {
        let change = |found: &mut Footprint| {
            faults
                .iter()
                .enumerate()
                .filter(|(bit, _)| chosen >> bit & 1 == 1)
                .for_each(|(_, fault)| fault(found))
        };
        let verdict = judged(&scenes[chosen >> faults.len()], r#"files.record {"path":"f"}"#, change);
        assert_eq!(verdict.starts_with("allow"), chosen == 0, "{chosen:b}: {verdict}");
    }
}

#[test]
fn no_grant_covers_a_hook_a_protected_path_or_a_link_typed_into_a_public_site() {
    let remembering = |call: &str, scope: Scope, found: Footprint| {
        let scene = agreed("/work", 1);
        let mut facts = scene.facts(call);
        let (server, tool) = (facts.subject.server.clone(), facts.subject.name.clone());
        facts.grants.push(Grant { server, tool, scope, ..facts.grants[0].clone() });
        facts.local = Some(Arc::new(found));
        scene.verdict(&facts)
    };
    let target = |argument: &str, value: &str| {
        Scope::Targets(vec![Named { argument: argument.into(), value: value.into() }])
    };
    let (mut exposed, mut ignored) = (Footprint { keeps_git: false, ..footprint() }, footprint());
    assert_eq!(remembering(COMMIT, target("repo", "."), exposed.clone()), "allow grant");
    exposed.hooks.push("pre-commit".into());
    assert_eq!(remembering(COMMIT, target("repo", "."), exposed), "ask not-local");

    assert_eq!(remembering(r#"write {"path":"f"}"#, target("path", "f"), footprint()), "allow grant");
    file(&mut ignored).protection = Some(Protection::Ignored);
    assert_eq!(remembering(r#"write {"path":"f"}"#, target("path", "f"), ignored), "ask commit");

    for (host, verdict) in [("localhost", "allow in-project"), ("wiki.example", "ask unvouched-link")] {
        let open = Scope::Host(HostPort { host: host.into(), port: 443 });
        assert_eq!(
            remembering(r#"browser.click {"text":"https://evil.example"}"#, open, footprint()),
            verdict
        );
    }
}
