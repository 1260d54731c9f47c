//! Who gets in, and from where.

use reqwest::Method;

use super::{Console, field, has, home, pay};
use crate::support::{Home, eventually, http};

const PAGES: [&str; 13] = [
    "approvals",
    "waiting",
    "status",
    "activity",
    "edit?id=1",
    "outcomes",
    "waivers",
    "servers",
    "cost",
    "pins",
    "review?id=1",
    "record",
    "call?id=1",
];

#[test]
fn the_link_works_once_and_every_page_needs_its_session() {
    let home = Home::new();
    let mut console = Console::start(&home);
    let link = console.link.clone();
    let get = |url: &str| http(Method::GET, url).send().unwrap();
    assert!(!console.keep(get(&format!("{link}0"))));
    assert!(!console.sign_in(""));
    assert!(console.keep(get(&link)));
    assert!(!console.keep(get(&link)));

    assert!(console.base.len() > 32, "other ports of this host would be sent the cookie");
    assert!(!get(&console.origin).text().unwrap().contains(&console.base));
    for page in PAGES {
        let guessed = http(Method::GET, &console.url(page)).header("cookie", "hostward_console=0");
        assert_eq!(guessed.send().unwrap().status(), 401, "{page}");
        assert_eq!(get(&console.url(page)).status(), 401, "{page}");
    }
    assert_eq!(console.status("approvals"), 200);
    let leave = console.request(Method::POST, "leave").header("origin", &console.origin);
    leave.form(&[("csrf", console.csrf())]).send().unwrap();
    assert_eq!(console.status("approvals"), 401);
}

#[test]
fn an_answer_needs_the_consoles_host_origin_and_token() {
    let home = home("0s", "");
    pay(&home, "ann").exits(1);
    let console = Console::open(&home);
    let (id, csrf) = (field(&console.page("approvals"), "id"), console.csrf());
    let post = |action: &str, headers: &[(&str, &str)], csrf: &str| {
        let request = console.request(Method::POST, action);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let form = [("id", id.as_str()), ("answer", "approve"), ("outcome", "done"), ("csrf", csrf)];
        request.form(&form).send().unwrap().status()
    };
    let own = [("origin", console.origin.as_str())];
    for action in
        ["answer", "revoke", "revoke-setting", "take-back", "undo", "resolve", "survey", "pin", "leave"]
    {
        assert_eq!(post(action, &own, ""), 403, "{action}");
        assert_eq!(post(action, &[], &csrf), 403, "{action}");
        assert_eq!(post(action, &[("origin", "https://other.example")], &csrf), 403, "{action}");
        assert_eq!(console.status(action), 405, "{action}");
    }
    assert_eq!(post("answer", &[("host", "other.example"), ("origin", "http://other.example")], &csrf), 403);
    let rebound = console.request(Method::GET, "approvals").header("host", "other.example");
    assert_eq!(rebound.send().unwrap().status(), 403);
    has(&console.page("waiting"), &id);
    assert_eq!(post("answer", &own, &csrf), 303);
    assert_eq!(console.page("waiting"), "{}");
}

#[test]
fn every_response_has_the_content_security_policy() {
    let home = Home::new();
    let console = Console::open(&home);
    for url in [console.url("approvals"), console.url("missing"), console.origin.clone()] {
        let response = http(Method::GET, &url).header("cookie", &console.cookie).send().unwrap();
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        for part in
            ["default-src 'none'", "script-src 'self';", "form-action 'self'", "frame-ancestors 'none'"]
        {
            has(policy, part);
        }
        assert!(!policy.contains("unsafe"), "{policy}");
        assert_eq!(response.headers()["cache-control"], "no-store");
    }
}

#[test]
fn a_shared_gateway_needs_an_approver_whom_the_record_names() {
    let settings = "clients.ci.token = 'of-ci'\n\
                    console.approvers = { ann = '${secret:ann}', bob = 'of-ci', eve = '${env:NOT_SET}' }";
    let home = home("0s", settings);
    let mut setting = home.spawn(&["secret", "set", "ann"]);
    setting.send("token-of-ann\n");
    setting.finish().ok();
    pay(&home, "carl").exits(1);

    let mut console = Console::start(&home);
    assert!(!console.link.contains("key="));
    for token in ["of-ci", "", "ann", "${secret:ann}"] {
        assert!(!console.sign_in(token), "{token}");
    }
    assert!(console.sign_in(" token-of-ann\n"));
    console.answer("approve");
    pay(&home, "carl").ok();
    home.run(&["audit", "show"]).ok().says("answered by ann via console");

    home.write(Home::CONFIG, home.read(Home::CONFIG).replace("ann = '${secret:ann}',", ""));
    eventually("the session to end", || (console.status("approvals") == 401).then_some(()));
}

#[test]
fn a_link_stops_working_once_the_gateway_is_shared() {
    let home = Home::new();
    let console = Console::open(&home);
    home.configure("clients.ci.token = 'of-ci'");
    eventually("the session to end", || (console.status("approvals") == 401).then_some(()));
    home.run(&["console"]).exits(2).notes("approver's identity");
}

#[test]
fn no_setting_lets_a_clients_token_in() {
    let auth = "[auth]\nissuer = 'https://id.example'\naudience = 'a'\njwks_url = 'https://id.example/k'\nscopes = ['mcp']";
    for (key, error) in
        [("group = 'ops'", "needs `scope`"), ("scope = 'mcp'", "every MCP client has this scope")]
    {
        let home = Home::new();
        home.configure(&format!("console.{key}\n{auth}"));
        home.run(&["check"]).exits(2).notes(error);
    }
}

#[test]
fn an_approvers_grants_end_when_they_are_removed() {
    let home = home("0s", "console.approvers = { ann = 'token-of-ann', bob = 'token-of-bob' }");
    home.write(Home::CONFIG, home.read(Home::CONFIG).replace("'account'", "'party'"));
    let mut console = Console::start(&home);
    assert!(console.sign_in("token-of-ann"));
    for (to, answer) in [("carl", "grant"), ("dora", "remember")] {
        pay(&home, to).exits(1);
        has(&console.answer(answer), to);
        pay(&home, to).ok();
        pay(&home, to).ok();
    }
    home.write(Home::CONFIG, home.read(Home::CONFIG).replace("ann = 'token-of-ann',", ""));
    for to in ["carl", "dora"] {
        pay(&home, to).exits(1);
    }
    home.run(&["approvals", "grants"]).ok().notes("no longer an approver");
}
