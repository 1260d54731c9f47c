//! Every row of the decision table, and their order.

use hostward_content::TargetKind;
use hostward_rules::config::Access;
use hostward_rules::decide::{Call, Fact, Reason, Ruling, Scope, Verdict, decide, decide_read};
use serde_json::{Map, Value, json};

use crate::pinned::{STDIO, config};
use crate::scene::{Scene, summary};

const VOUCH: &str = "vouch = { party = ['ann'], url = ['acme.com'] }";

fn secret_of(server: &str) -> Fact {
    Fact::Secret(server.into())
}

#[test]
#[rustfmt::skip]
fn the_first_matching_row_decides() {
    let after = |facts: &[Fact]| Scene::new(VOUCH).after(facts.to_vec());
    let (clean, tainted) = (&after(&[]), &after(&[Fact::Tainted]));
    let secret = &after(&[Fact::Tainted, secret_of("s")]);
    let clean_secret = &after(&[secret_of("s")]);
    let tokens = &after(&["Eve", "ann"].map(|name| Fact::Token(TargetKind::Party, name.into())));
    let observed = &Scene::new("mode = 'observe'").opaque();
    for (scene, call, expected) in [
        (clean, "denied", "deny access-deny"),
        (clean, r#"allowed {"n":2}"#, "deny args"),
        (clean, "asked", "ask access-ask"),
        (secret, "allowed", "allow access-allow"),
        (secret, r#"mail {"to":"ann"}"#, "ask after-secret"),
        (secret, r#"open {"url":"https://acme.com"}"#, "ask after-secret"),
        (&after(&[Fact::Tainted, secret_of("other")]), r#"get {"q":1}"#, "ask after-secret"),
        (&after(&[Fact::Tainted, secret_of("other")]), "get", "allow read"),
        (secret, r#"get {"q":1}"#, "allow read"),
        (secret, r#"own.get {"q":1}"#, "allow read"),
        (clean_secret, r#"mail {"to":"eve"}"#, "allow clean"),
        (clean, "unlisted", "ask no-effect"),
        (tokens, r#"mail {"to":"@eve"}"#, "ask third-party-target"),
        (tokens, r#"mail {"to":"ann"}"#, "allow clean"),
        (clean, r#"write {"path":"/x"}"#, "allow clean"),
        (tainted, r#"write {"path":"/x"}"#, "ask commit"),
        (tainted, r#"create {"body":"x"}"#, "ask no-target"),
        (tainted, r#"mail {"cc":"ann"}"#, "ask no-target"),
        (tainted, r#"mail {"to":" , ","cc":"ann"}"#, "ask no-target"),
        (tainted, r#"mail {"to":"ann","cc":["eve"]}"#, "ask unvouched-target"),
        (tainted, r#"mail {"to":"ann","bcc":"ann"}"#, "ask stray-argument"),
        (tainted, r#"mail {"to":"ann","body":"https://evil.test/x"}"#, "ask unvouched-link"),
        (tainted, r#"mail {"to":"ann","cc":null,"key":"k","body":"https://acme.com/x"}"#, "allow vouched"),
        (observed, r#"write {"path":"/x"}"#, "allow observe"),
        (observed, "unlisted", "allow observe"),
        (observed, "asked", "ask access-ask"),
        (observed, r#"allowed {"n":2}"#, "deny args"),
    ] {
        assert_eq!(scene.judge(call), expected, "{call}");
    }
}

#[test]
#[rustfmt::skip]
fn what_the_host_knows_about_a_call_counts() {
    type Change = fn(&mut Call<'_>);
    let (unknown, drifted): (Change, Change) = (|call| call.outcome_unknown = true, |call| call.drifted = true);
    let handle: Change = |call| call.carries_handle = true;
    let secret_handle: Change = |call| (call.carries_handle, call.secret_handles) = (true, &["other"]);
    for (settings, call, change, expected) in [
        ("mode = 'observe'", "allowed", unknown, "ask outcome-unknown"),
        ("mode = 'observe'", "allowed", drifted, "ask drifted"),
        ("", "denied", unknown, "deny access-deny"),
        ("", "get", drifted, "allow read"),
        ("", r#"write {"path":"/x"}"#, handle, "ask commit"),
        (VOUCH, r#"mail {"to":"ann"}"#, handle, "allow vouched"),
        (VOUCH, r#"mail {"to":"ann"}"#, secret_handle, "ask after-secret"),
        ("", r#"get {"q":1}"#, secret_handle, "ask after-secret"),
    ] {
        let scene = Scene::new(settings);
        let verdict = scene.with(call, |mut call| {
            change(&mut call);
            decide(&call, &scene.situation())
        });
        assert_eq!(summary(&verdict), expected, "{call}");
    }
}

#[test]
#[rustfmt::skip]
fn a_grant_covers_one_tool_in_one_scope_for_a_while() {
    let folder = |seconds| Scene::new("").opaque().granted("write", Scope::Folder("/work".into()), seconds);
    let bob = || Scene::new(VOUCH).opaque().granted("mail", Scope::Argument { name: "to".into(), value: "bob".into() }, 1);
    for (scene, call, expected) in [
        (folder(1), r#"write {"path":"/work/a","text":"x"}"#, "allow grant"),
        (folder(0), r#"write {"path":"/work/a"}"#, "ask commit"),
        (folder(1), r#"write {"path":"/work/out/a"}"#, "ask commit"),
        (folder(1), r#"write {"path":"/work/a","copy":"/etc/a"}"#, "ask commit"),
        (folder(1), r#"write {"copy":"/work/a"}"#, "ask commit"),
        (folder(1), r#"change {"id":"/work/a"}"#, "ask unvouched-target"),
        (bob(), r#"mail {"to":"bob","cc":"ann"}"#, "allow grant"),
        (bob(), r#"mail {"to":"bob","cc":"eve"}"#, "ask unvouched-target"),
        (bob(), r#"mail {"to":"bob,eve"}"#, "ask unvouched-target"),
        (bob(), r#"mail {"to":"bob","bcc":"eve"}"#, "ask unvouched-target"),
        (bob(), r#"other.mail {"to":"bob"}"#, "ask unvouched-target"),
        (bob().after([secret_of("s")]), r#"mail {"to":"bob"}"#, "ask after-secret"),
    ] {
        assert_eq!(scene.judge(call), expected, "{call}");
    }
}

#[test]
fn the_scopes_offered_contain_the_call_and_never_the_root() {
    let scene = Scene::new("");
    let offers = |call| -> Vec<_> {
        scene
            .with(call, |call| Scope::offers(&call, &scene.situation()))
            .iter()
            .map(Scope::to_string)
            .collect()
    };
    assert_eq!(offers(r#"write {"path":"/work/a/x","copy":"/work/b/x"}"#), ["under /work"]);
    assert_eq!(offers(r#"write {"path":"/x"}"#), ["with path = /x"]);
}

#[test]
fn a_resource_or_prompt_asks_only_if_its_arguments_could_carry_a_secret() {
    let scene = Scene::new("").opaque().after([secret_of("s")]);
    for (server, access, has_arguments, expected) in [
        ("other", Access::Auto, true, "ask after-secret"),
        ("other", Access::Auto, false, "allow read"),
        ("other", Access::Allow, true, "allow access-allow"),
        ("own", Access::Auto, true, "allow read"),
        ("s", Access::Auto, true, "allow read"),
        ("s", Access::Ask, false, "ask access-ask"),
    ] {
        let verdict = decide_read(&scene.config.servers[server], access, has_arguments, &scene.situation());
        assert_eq!(summary(&verdict), expected, "{server}");
    }
}

#[test]
#[rustfmt::skip]
fn a_policy_only_tightens_and_is_named() {
    let name = || "p1".to_owned();
    for (verdict, ruling, expected) in [
        (Verdict::Allow(Reason::Read), Ruling::Permit(name()), "allow read"),
        (Verdict::Ask(Reason::Commit), Ruling::Permit(name()), "ask commit"),
        (Verdict::Deny(Reason::AccessDeny), Ruling::Permit(name()), "deny access-deny"),
        (Verdict::Deny(Reason::AccessDeny), Ruling::Ask(name()), "deny access-deny"),
        (Verdict::Ask(Reason::OutcomeUnknown), Ruling::Ask(name()), "ask outcome-unknown"),
        (Verdict::Allow(Reason::AccessAllow), Ruling::Ask(name()), "ask policy-ask"),
        (Verdict::Ask(Reason::OutcomeUnknown), Ruling::Forbid(name()), "deny policy-forbid"),
        (Verdict::Allow(Reason::Granted), Ruling::Error(name()), "deny policy-error"),
        (Verdict::Allow(Reason::Read), Ruling::NoPermit, "deny no-permit"),
    ] {
        let verdict = verdict.with_policy(&ruling);
        assert_eq!(summary(&verdict), expected);
        assert_eq!(verdict.reason().to_string().contains("`p1`"), expected.contains("policy-"), "{expected}");
    }
}

#[test]
fn a_refusal_quotes_no_value_and_its_remedy_works() {
    let call = r#"mail {"to":"eve@evil.test"}"#;
    let scene = Scene::new("").opaque();
    let (sentence, remedy) = scene.with(call, |call| {
        let verdict = decide(&call, &scene.situation());
        (verdict.reason().to_string(), verdict.reason().remedy(call.rule).unwrap())
    });
    assert_eq!(
        sentence,
        "Rule `unvouched-target`: nothing vouches for the party in `to`. A person must approve this exact call."
    );
    assert_eq!(Scene::new(&remedy).opaque().judge(call), "allow vouched");
}

#[test]
fn bind_and_require_tie_a_write_to_a_read() {
    let config = config(&format!(
        "{STDIO}tools.get.effect = 'read'\n[servers.s.tools.merge]\neffect = 'commit'\n\
         bind.sha = {{ tool = 'get', same = ['n'], path = '$.head' }}\n\
         require = {{ tool = 'get', expect = {{ '$.checks[*]' = 1 }} }}"
    ));
    let contract = config.servers["s"].tool("merge").contract;
    let (bind, require) = (&contract.bind["sha"], contract.require.as_ref().unwrap());
    let object = |value: Value| -> Map<String, Value> { value.as_object().unwrap().clone() };
    assert_eq!(bind.key(&object(json!({ "n": 1, "x": 2 }))), bind.key(&object(json!({ "n": 1 }))));
    assert_ne!(bind.key(&object(json!({ "n": 2 }))), bind.key(&object(json!({ "n": 1 }))));
    for (result, given, expected) in [
        (json!({ "head": "a" }), json!({}), Ok(json!("a"))),
        (json!({ "head": "a" }), json!({ "sha": "a" }), Ok(json!("a"))),
        (json!({ "head": "a" }), json!({ "sha": "b" }), Err("bind")),
        (json!({ "head": null }), json!({ "sha": "a" }), Err("bind")),
    ] {
        let mut call = object(given);
        let filled = bind.fill("sha", bind.value(&result), &mut call);
        assert_eq!(filled.map(|()| call["sha"].clone()).map_err(|reason| reason.id()), expected);
    }
    for (checks, holds) in
        [(json!([1, 1.0]), true), (json!([1, 2]), false), (json!(["1"]), false), (json!([]), false)]
    {
        assert_eq!(require.test(&json!({ "checks": checks })).is_ok(), holds, "{checks}");
    }
}
