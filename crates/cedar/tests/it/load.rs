//! Files that are refused, and the manual's examples.

use hostward_cedar::Principal;
use hostward_cedar::Ruling;
use miette::Diagnostic;

use crate::fixture::{load, tool};

#[test]
#[rustfmt::skip]
fn a_policy_that_would_not_do_what_it_says_is_refused_at_its_place() {
    let when = |condition: &str| format!("forbid (principal, action, resource) when {{ {condition} }};");
    let refund = |condition: &str| when(condition).replace("resource)", "resource == Tool::\"shop/refund\")");
    let permit = |annotation: &str| format!("{annotation} permit (principal, action, resource);");
    let mut wrong = Vec::new();
    for (policy, message, help, underline) in [
        (when("context.tainted &&"), "unexpected token `}`", "expected", "}"),
        (when("context.taint"), "attribute `taint` in context", "did you mean `tainted`?", "context.taint"),
        (when(r#"action == Action::"cal""#), "unrecognized action", "call", r#"Action::"cal""#),
        (when(r#"context.effect == Effect::"comit""#), "not declared as a valid eid", "commit", r#"Effect::"comit""#),
        (when(r#"context.effect == "commit""#), "not compatible", "compatible types", r#"context.effect == "commit""#),
        (when(r#"resource in Server::"froge""#), "the config has no server `froge`", "did you mean `forge`?", "froge"),
        (when(r#"resource == Tool::"forge/merge""#), "`forge` has no pinned tool `merge`", "did you mean `merge_pr`?", "forge/merge"),
        (when(r#"resource == Tool::"forge__get_pr""#), "does not name a server", r#"Tool::"SERVER/NAME""#, "forge__get_pr"),
        (when(r#"resource == Prompt::"forge/x""#), "has no pinned prompt `x`", "hostward pin", "forge/x"),
        (when("context.tainted || context.arguments has rpeo"), "has an argument `rpeo`", "did you mean `repo`?", "rpeo"),
        (when(r#"context.arguments.repo == "a""#), "optional attribute", "has repo", "context.arguments.repo"),
        (when("context.arguments has number && context.arguments.number > 1"), "`number` has different types", "name one tool", "number"),
        (when("context.arguments == {}"), "cannot be used whole", "one argument at a time", "context"),
        (refund(r#"context.arguments.note == "a""#), "optional attribute", "has note", "context.arguments.note"),
        (refund("context.arguments.amount > 5"), "expected", "", "context.arguments.amount"),
        (refund("context.arguments.options == {force: true}"), "cannot be compared whole", "one by one", "options"),
        (when("false"), "policy is impossible", "docs/4-teams/policy.md", &when("false")),
        (permit("@Ask"), "unknown annotation `@Ask`", "use `@id`, `@ask` or `@doc`", "@Ask"),
        (permit("@ask(\"false\")"), "`@ask` takes no value", "alone", "@ask"),
        (permit("@id(\"first\")"), "another policy has the id `first`", "its own", "first"),
        (format!("@ask {}", when("true")), "means nothing on a `forbid`", "write `permit`", "@ask"),
        ("permit (principal == ?principal, action, resource);".into(), "nothing links templates", "the entity itself", "?principal"),
    ] {
        let text = format!("// é\n@id(\"first\") permit (principal, action, resource);\n{policy}\n");
        let error = load(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).expect_err(&policy);
        let label = error.labels().unwrap().next().unwrap();
        let found = (error.to_string(), error.help().unwrap().to_string(), &text[label.offset()..][..label.len()]);
        if !(found.0.starts_with("policy.cedar:3: ") && found.0.contains(message) && found.1.contains(help) && found.2 == underline) {
            wrong.push(found.0.clone() + " | " + &found.1 + " | " + found.2);
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_wrong_policy_is_reported() {
    let error = load(&"@x permit (principal, action, resource);\n".repeat(3)).unwrap_err();
    let others: Vec<_> = error.related().unwrap().map(ToString::to_string).collect();
    assert_eq!(
        others,
        ["policy.cedar:2: unknown annotation `@x`", "policy.cedar:3: unknown annotation `@x`"]
    );
}

#[test]
fn nesting_is_bounded() {
    let chain = |length| {
        let tests = vec!["context.arguments has repo"; length].join(" || ");
        load(&format!("permit (principal, action, resource) when {{ {tests} }};"))
    };
    let anyone = Principal { name: "local", groups: &[], scopes: &[] };
    let deepest = (1..=32).rev().find_map(|length| chain(length).ok()).unwrap();
    assert_eq!(deepest.judge(&anyone, tool("shop__refund"), &Default::default(), true), Ruling::NoPermit);
    let error = chain(10_000).unwrap_err().to_string();
    assert!(error.contains("depth"), "{error}");
}

#[test]
fn the_manuals_policies_load() {
    let page = include_str!("../../../../docs/4-teams/policy.md");
    let blocks: Vec<_> =
        page.split("```cedar\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        load(block).unwrap();
    }
}
