//! Which pattern applies to a URI, a prompt or a tool.

use hostward_rules::config::Access;
use hostward_rules::uri::{Closed, UriTemplate};

use crate::pinned::{STDIO, config};

#[test]
#[rustfmt::skip]
fn a_uri_is_open_only_in_one_plain_spelling() {
    let config = config(&format!(
        "{STDIO}[servers.s.resources]
        'file:///docs/*' = {{}}
        'file:///docs/hr/*'.access = 'deny'
        'file:///docs/hr/open/*' = {{}}
        '*.env'.access = 'deny'
        'https://*.a.test/*' = {{}}"
    ));
    for (uri, expected) in [
        ("file:///docs/a/b%20c", Ok("file:///docs/*")),
        ("file:///docs/hr/open/a", Ok("file:///docs/hr/open/*")),
        ("https://x.a.test/b", Ok("https://*.a.test/*")),
        ("file:///docsx", Err(Closed::NoPattern)),
        ("https://b.test/.a.test/", Err(Closed::NoPattern)),
        ("file:///docs/hr/pay", Err(Closed::Denied)),
        ("file:///docs/%68r/pay", Err(Closed::Denied)),
        ("file:///docs/prod.env", Err(Closed::Denied)),
        ("file:///docs/HR/pay", Err(Closed::Respelled)),
        ("file:///docs//hr/pay", Err(Closed::Respelled)),
        ("file:///docs/prod.env?x", Err(Closed::Respelled)),
        ("file:///docs/../etc", Err(Closed::DotSegment)),
        ("file:///docs/%2e%2E/etc", Err(Closed::DotSegment)),
        ("file:///docs/a?path=../b", Err(Closed::DotSegment)),
        ("file:///docs/a%2Fb", Err(Closed::EncodedSeparator)),
        ("file:///docs/a%5Cb", Err(Closed::EncodedSeparator)),
        ("file:///docs/%252e", Err(Closed::EncodedSeparator)),
        ("file:///docs/a%00", Err(Closed::NotText)),
        ("file:///docs/%c0%ae", Err(Closed::NotText)),
    ] {
        assert_eq!(config.servers["s"].resource(uri).map(|rule| rule.pattern.as_str()), expected, "{uri}");
    }
}

#[test]
fn a_template_matches_its_expansions() {
    for (template, uri, matches) in [
        ("issue://{project}/{key}", "issue://PAY/1", true),
        ("issue://{project}/{key}", "issue://PAY/1/2", false),
        ("file:///{+path}", "file:///a/b", true),
        ("a://x.y{?q}", "a://x.y", true),
        ("a://x.y{?q}", "a://xzy?q=1", false),
    ] {
        assert_eq!(UriTemplate::parse(template).unwrap().matches(uri), matches, "{template}: {uri}");
    }
    assert!(UriTemplate::parse("a://{x").is_none());
}

#[test]
fn ask_and_deny_yield_only_to_a_pattern_inside_their_own() {
    let entries = "'*'.access = 'deny'\n'issues_*'.access = 'allow'\n'*delete*'.access = 'deny'\n\
                   '*_close'.access = 'ask'\nissues_delete_draft.access = 'auto'";
    let config = config(&format!("{STDIO}[servers.s.tools]\n{entries}\n[servers.s.prompts]\n{entries}"));
    for (name, access) in [
        ("other", Access::Deny),
        ("issues_list", Access::Allow),
        ("issues_delete", Access::Deny),
        ("issues_close", Access::Ask),
        ("issues_delete_draft", Access::Auto),
    ] {
        assert_eq!(config.servers["s"].tool(name).access, access, "{name}");
        assert_eq!(
            config.servers["s"].prompt(name).map_or(Access::Deny, |rule| rule.access),
            access,
            "{name}"
        );
    }
}

#[test]
fn a_tool_takes_each_key_from_its_narrowest_entry_and_every_constraint() {
    let config = config(&format!(
        "{STDIO}[servers.s.tools]
        '*' = {{ effect = 'commit', timeout = '5s', secret = true, args.a.max = 1 }}
        get = {{ effect = 'read', args.b.max = 1 }}"
    ));
    let rule = config.servers["s"].tool("get");
    assert!(rule.is_read() && rule.boundary.secret);
    assert_eq!((rule.timeout.as_secs(), rule.constraints.len()), (5, 2));
}
