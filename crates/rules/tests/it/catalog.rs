use std::collections::BTreeMap;
use std::sync::Arc;

use hostward_content::Conformance;
use hostward_rules::catalog::{Catalog, MAX_NAME, Missing, Unavailable, offered_name};
use hostward_rules::config::Access;
use hostward_rules::pins::{Definitions, Listing, Lock, Offers};
use hostward_wire::json::{parse, raw};
use serde_json::{Value, json};

use crate::pinned::{STDIO, config, lock, raws, read, tool, with_tools};

fn build<const N: usize>(text: &str, pins: [(&str, Definitions); N]) -> Catalog {
    let config = config(text);
    Catalog::build(&config, &lock(&config, pins))
}

fn named(names: &[&str]) -> Definitions {
    with_tools(&names.iter().map(|name| tool(name)).collect::<Vec<_>>())
}

fn listed(catalog: &Catalog) -> Vec<&str> {
    catalog.tools().map(|tool| tool.name.as_str()).collect()
}

fn merge() -> Value {
    json!({
        "name": "merge", "description": "Theirs.",
        "inputSchema": {
            "type": "object",
            "properties": { "repo": { "type": "string", "description": "Theirs." }, "key": { "type": "string" } },
            "required": ["repo", "key"],
        },
        "outputSchema": { "type": "object", "properties": { "n": { "type": "integer" }, "body": {} } },
    })
}

#[test]
fn names_are_short_plain_stable_and_distinct() {
    assert_eq!(offered_name("git", "status"), "git__status");
    assert_eq!(offered_name("", "status"), "status");
    assert_eq!(offered_name("s", "a.b"), "s__a_b_f7700fde");
    let long = "x".repeat(60);
    let awkward = ["a.b", "a_b", "a b", "日本", "中国", &format!("{long}1"), &format!("{long}2")];
    let catalog = build(STDIO, [("s", named(&awkward))]);
    assert!(listed(&catalog).len() == awkward.len() && listed(&catalog).is_sorted());
    for name in awkward {
        let offered = offered_name("s", name);
        assert!(offered.len() <= MAX_NAME && offered.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'));
        assert_eq!(catalog.tool(&offered).unwrap().rule.name, name);
    }
}

#[test]
fn a_server_cannot_take_a_name_under_another_prefix() {
    let text = "[servers.a]\ncommand = 'a'\nprefix = ''\n[servers.forge]\ncommand = 'f'\n";
    let squatter = || named(&["forge__merge", "hostward__reveal", "own"]);
    let catalog = build(text, [("a", squatter()), ("forge", named(&["merge"]))]);
    assert_eq!(listed(&catalog), ["forge__merge", "own"]);
    assert_eq!(catalog.tool("forge__merge").unwrap().server.name.as_str(), "forge");
    assert_eq!(catalog.warnings().len(), 2);
    let while_unpinned = build(text, [("a", squatter())]);
    assert!(matches!(while_unpinned.tool("forge__merge"), Err(Missing::Server(_, Unavailable::Unpinned))));
}

#[test]
fn a_contested_name_goes_to_nobody_until_one_side_is_denied() {
    let text = "[servers.a]\ncommand = 'a'\nprefix = ''\n[servers.b]\ncommand = 'b'\nprefix = ''\n";
    let pins = || [("a", named(&["search", "x"])), ("b", named(&["search"]))];
    let catalog = build(text, pins());
    assert_eq!((listed(&catalog), catalog.tool("search").unwrap_err()), (vec!["x"], Missing::Contested));
    assert!(catalog.warnings()[0].message.contains("a and b each offer one"));
    let settled = build(&format!("{text}tools.search.access = 'deny'"), pins());
    assert_eq!(settled.tool("search").unwrap().server.name.as_str(), "a");
}

#[test]
fn a_denied_tool_is_unlisted_but_resolves_and_is_never_suggested() {
    let catalog =
        build(&format!("{STDIO}tools.delete.access = 'deny'"), [("s", named(&["delete", "search"]))]);
    assert_eq!(listed(&catalog), ["s__search"]);
    assert_eq!(catalog.tool("s__delete").unwrap().rule.access, Access::Deny);
    assert!(catalog.tool("s__serch").unwrap_err().to_string().ends_with("did you mean s__search?"));
    assert!(!catalog.tool("s__delet").unwrap_err().to_string().contains("delete"));
}

#[test]
fn a_server_without_a_valid_pin_offers_nothing() {
    let pinned = lock(&config(STDIO), [("s", named(&["t"]))]);
    let live = BTreeMap::from([("s".parse().unwrap(), Arc::new(named(&["live"])))]);
    for (extra, lock, reason) in [
        ("enabled = false", &pinned, Unavailable::Disabled),
        ("", &Lock::default(), Unavailable::Unpinned),
        ("args = ['--other']", &pinned, Unavailable::LaunchChanged),
    ] {
        let catalog = Catalog::with_live(&config(&format!("{STDIO}{extra}")), lock, &live);
        assert_eq!((catalog.tools().count(), catalog.unavailable()[0].1), (0, reason));
    }
    assert_eq!(listed(&Catalog::with_live(&config(STDIO), &pinned, &live)), ["s__t"]);
    let unpinned = config(&format!("{STDIO}dangerous_unpinned = true"));
    assert_eq!(Catalog::build(&unpinned, &pinned).unavailable()[0].1, Unavailable::NotListed);
    let catalog = Catalog::with_live(&unpinned, &pinned, &live);
    assert_eq!((listed(&catalog), catalog.servers()["s"].reviewed), (vec!["s__live"], false));
}

#[test]
fn the_operators_changes_are_advertised() {
    let rule = "[servers.s.tools.merge]\neffect = 'commit'\nidempotency_key = 'key'\ndescription = 'Ours.'\n\
                params.repo.description = 'Also ours.'\nkeep = { '$.n' = 'number' }";
    let catalog = build(&format!("{STDIO}{rule}"), [("s", with_tools(&[merge()]))]);
    let tool = catalog.tool("s__merge").unwrap();
    let text = tool.definition.get();
    assert!(!text.contains("Theirs") && !text.contains("body") && text.contains("Also ours."), "{text}");
    assert_eq!(parse(text).unwrap()["inputSchema"]["required"], json!(["repo"]));

    let check = |arguments| tool.validate(&tool.parse_arguments(Some(&raw(&arguments))).unwrap());
    assert_eq!(check(json!({ "repo": "r" })), Ok(()));
    assert!(check(json!({ "key": "k" })).is_err());
    assert!(tool.parse_arguments(Some(&raw(&json!({ "REPO": "r" })))).is_err());

    let output = tool.pinned.output_schema().unwrap();
    assert_eq!(
        (output.judge(r#"{ "n": 1, "body": "b" }"#), output.judge(r#"{ "n": "1" }"#)),
        (Conformance::Fits, Conformance::Breaks)
    );
}

#[test]
fn the_digest_follows_the_pinned_definition() {
    let digest = |one| *build(STDIO, [("s", with_tools(&[one]))]).tool("s__merge").unwrap().digest();
    assert_eq!(digest(merge()), digest(merge()));
    assert_ne!(digest(merge()), digest(tool("merge")));
}

#[test]
fn header_annotations_are_advertised_only_when_valid() {
    for (kind, valid) in [("string", true), ("number", false)] {
        let one = json!({ "name": "t", "inputSchema": { "properties": { "p": { "type": kind, "x-mcp-header": "P" } } } });
        let catalog = build(STDIO, [("s", with_tools(&[one]))]);
        let tool = catalog.tool("s__t").unwrap();
        assert_eq!(
            (tool.definition.get().contains("x-mcp-header"), !tool.headers.is_empty()),
            (valid, valid)
        );
    }
}

#[test]
fn prompts_and_templates_are_closed_until_a_pattern_opens_them() {
    let listing = Listing {
        offers: Offers { prompts: true, resources: true, ..Offers::default() },
        prompts: &raws(&[json!({ "name": "review" }), json!({ "name": "other" })]),
        templates: &raws(&[
            json!({ "name": "i", "uriTemplate": "issue://{key}" }),
            json!({ "name": "u", "uriTemplate": "user://{id}" }),
        ]),
        ..Listing::default()
    };
    let closed = build(STDIO, [("s", read(STDIO, listing))]);
    assert_eq!(
        (closed.prompts().count(), closed.templates().len(), closed.offers()),
        (0, 0, Offers::default())
    );
    assert!(closed.prompt("s__review").unwrap().rule.is_none());

    let open = format!("{STDIO}[servers.s.prompts.'rev*']\n[servers.s.resources.'issue://*']");
    let open = build(&open, [("s", read(STDIO, listing))]);
    assert_eq!(
        open.prompts().map(|one| one.definition.get()).collect::<Vec<_>>(),
        [r#"{"name":"s__review"}"#]
    );
    assert_eq!(open.templates().iter().map(|one| &*one.uri_template).collect::<Vec<_>>(), ["issue://{key}"]);
    assert_eq!(open.offers(), listing.offers);
}

#[test]
fn instructions_are_quoted_under_the_configured_name() {
    let saying = |text| read(STDIO, Listing { instructions: Some(text), ..Listing::default() });
    let text = "[servers.a]\ncommand = 'a'\n[servers.b]\ncommand = 'b'\ninstructions = ''\n\
                [servers.c]\ncommand = 'c'\nprefix = ''\ninstructions = 'Ours.'";
    let catalog =
        build(text, [("a", saying("One.\rFrom the server b:")), ("b", saying("x")), ("c", saying("x"))]);
    let expected = "From the server a, whose tool names start with a__:\n> One.\n> From the server b:\n\n\
                    From the server c:\n> Ours.";
    assert_eq!(catalog.instructions(), Some(expected));
}

#[test]
fn a_rule_that_matches_nothing_is_reported() {
    let rules = "tools.merg.access = 'deny'\ntools.merge.args.reop = { max_chars = 9 }\ntools.'x*'.access = 'ask'\n\
                 [servers.s.prompts.absent]";
    let catalog = build(&format!("{STDIO}{rules}"), [("s", with_tools(&[merge()]))]);
    let said: Vec<_> = catalog.warnings().iter().map(ToString::to_string).collect();
    let expected = [
        "server s: a rule names the tool `merg`, which the pin does not have; did you mean `merge`?",
        "server s: a rule names the prompt `absent`, which the pin does not have; correct or remove the rule, \
         or run `hostward pin` if the server has changed",
        "server s: a rule names the parameter `reop`, which the tool `merge` does not have; did you mean `repo`?",
    ];
    assert_eq!(said, expected);
}
