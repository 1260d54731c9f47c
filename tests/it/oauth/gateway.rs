//! Logins under a running gateway, and its callers' own accounts.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use super::Scene;
use super::provider::TOKEN;
use crate::support::{Client, Mcp, Running, eventually, http, serve_http, text};

/// Stands for a load balancer's address. Nothing is sent to it.
const PUBLIC: &str = "https://gateway.example";

#[test]
fn five_calls_from_two_processes_at_expiry_cause_one_refresh() {
    let scene = Scene::pinned();
    let mut gateways = [(); 2].map(|()| Mcp::modern().stdio(&scene.home, &[]));
    gateways.iter_mut().for_each(|gateway| drop(gateway.tools()));
    scene.provider.world().first_token_expires = true;
    scene.provider.world().refresh_takes = Duration::from_secs(1);
    scene.log_in(&["forge"], "ann");

    let calls =
        [0, 1, 0, 1, 0].map(|at| (at, gateways[at].start("tools/call", json!({ "name": "forge__whoami" }))));
    for (at, id) in calls {
        assert_eq!(text(&gateways[at].response(&id)["result"]), "ann may read");
    }
    assert_eq!(scene.provider.count("refresh_token"), 1);
}

#[test]
fn a_gateway_that_stops_during_a_refresh_keeps_the_login() {
    let scene = Scene::pinned();
    scene.provider.world().access_tokens.clear();
    scene.provider.world().refresh_takes = Duration::from_secs(1);
    let mut client = Mcp::modern().stdio(&scene.home, &[]);
    let id = client.start("tools/call", json!({ "name": "forge__whoami" }));
    eventually("the refresh", || (scene.provider.count("refresh_token") == 1).then_some(()));
    client.notify("notifications/cancelled", json!({ "requestId": id }));
    client.process.take().unwrap().finish().ok();
    scene.home.run(&["call", "forge__whoami"]).ok().says("ann may");
}

#[test]
fn nothing_fetched_under_one_login_or_set_of_scopes_is_served_under_another() {
    let scene = Scene::new();
    scene.home.configure("dangerous_unpinned = true");
    scene.log_in(&["forge"], "ann");
    let mut client = Mcp::modern().stdio(&scene.home, &[]);
    let read =
        |client: &mut Client| client.request("resources/read", json!({ "uri": "me://name" })).to_string();
    assert!(read(&mut client).contains("ann may read") && read(&mut client).contains("ann may read"));
    assert_eq!(scene.provider.count("resources/read by ann"), 1, "the resource is cached");

    scene.provider.world().access_tokens.clear();
    scene.provider.world().refresh_tokens.values_mut().for_each(|consent| consent.scope = "less".into());
    assert_eq!(text(&client.call("forge__whoami", json!({}))), "ann may less");
    assert!(read(&mut client).contains("ann may less"));

    scene.log_in(&["forge"], "bob");
    eventually("the new login", || read(&mut client).contains("bob may").then_some(()));
    scene.home.run(&["logout", "forge"]).ok();
    eventually("the catalog to go", || {
        client.tools().iter().all(|name| !name.starts_with("forge")).then_some(())
    });
    assert!(!read(&mut client).contains("may read"));
}

/// Two replicas, with the callers `cat` and `dan`.
struct Team {
    replicas: [(Running, String); 2],
    scene: Scene,
}

impl Team {
    fn new() -> Self {
        let scene = Scene::pinned();
        scene.home.configure(&format!("[http]\npublic_url = '{PUBLIC}'"));
        scene
            .home
            .configure("[clients]\ncat.token = 'cat-0123456789abcdef'\ndan.token = 'dan-0123456789abcdef'");
        Self { replicas: [(); 2].map(|()| serve_http(&scene.home, &[])), scene }
    }

    fn client(&self, mcp: Mcp, name: &str) -> Client {
        mcp.token(&format!("{name}-0123456789abcdef")).http(&self.replicas[0].1)
    }

    fn via(&self, replica: usize, url: &str) -> reqwest::blocking::Response {
        let local = url.replacen(PUBLIC, self.replicas[replica].1.trim_end_matches("/mcp"), 1);
        assert_ne!(local, url);
        http(Method::GET, &local).header("host", "gateway.example").send().unwrap()
    }

    /// Follows a link as `user`, a step on each replica, and gives the code on the last page.
    fn browse(&self, link: &str, user: &str) -> String {
        let login_url = self.via(0, link).headers()["location"].to_str().unwrap().to_owned();
        let back = self.scene.consent(&login_url, user);
        let page = self.via(1, &back).text().unwrap();
        assert_eq!(
            [self.via(1, link).status(), self.via(0, &back).status()],
            [400; 2],
            "each step works once"
        );
        page.lines().next().unwrap().strip_prefix("Confirmation code: ").unwrap().to_owned()
    }

    /// Calls `tool` as someone who logs in as `user` when asked.
    fn call(&self, client: &mut Client, tool: &str, user: &str) -> String {
        let mut code = String::new();
        text(&client.call_answering(tool, json!({}), |question| match question["params"]["url"].as_str() {
            Some(link) => {
                code = self.browse(link, user);
                json!({ "action": "accept" })
            }
            None => typed(&format!(" {} ", code.to_uppercase())),
        }))
    }
}

fn eliciting(mcp: Mcp) -> Mcp {
    mcp.can(json!({ "elicitation": { "form": {}, "url": {} } }))
}

fn typed(code: &str) -> Value {
    json!({ "action": "accept", "content": { "code": code } })
}

#[test]
fn callers_connect_their_own_accounts_across_replicas() {
    let team = Team::new();
    let mut cat = team.client(eliciting(Mcp::modern()), "cat");
    let mut dan = team.client(eliciting(Mcp::legacy()), "dan");
    assert_eq!(team.call(&mut cat, "forge__whoami", "catherine"), "catherine may read");
    assert_eq!(team.call(&mut dan, "forge__whoami", "daniel"), "daniel may read");
    assert_eq!(team.call(&mut cat, "forge__save", "catherine"), "catherine may read write");
    assert_eq!(team.scene.provider.count("save by catherine"), 1);

    let mut elsewhere = Mcp::modern().token("dan-0123456789abcdef").http(&team.replicas[1].1);
    assert_eq!(text(&elsewhere.call("forge__whoami", json!({}))), "daniel may read");
    assert!(!cat.received().contains(TOKEN) && !dan.received().contains(TOKEN));
    team.replicas.iter().for_each(|(replica, _)| drop(replica.output().lacks(TOKEN)));
    team.scene.assert_no_token_is_kept();
}

#[test]
fn a_link_that_is_passed_on_connects_nobody() {
    let team = Team::new();
    let mut code = String::new();
    let mut cat = team.client(eliciting(Mcp::modern()), "cat");
    let sender = cat.call_answering("forge__whoami", json!({}), |question| {
        if let Some(link) = question["params"]["url"].as_str() {
            code = team.browse(link, "daniel");
        }
        typed("0000000000")
    });
    let mut dan = team.client(eliciting(Mcp::modern()), "dan");
    let receiver = dan.call_answering("forge__whoami", json!({}), |_| typed(&code));
    for result in [sender, receiver] {
        assert!(text(&result).contains("confirmation code was wrong"), "{result}");
    }
    let declined = cat.call_answering("forge__whoami", json!({}), |_| json!({ "action": "decline" }));
    assert!(text(&declined).contains("did not agree"), "{declined}");
    assert_eq!(team.scene.provider.count("whoami by daniel"), 0);
}

#[test]
fn the_operator_logs_in_for_a_caller_that_cannot_be_asked() {
    let team = Team::new();
    let mut cat = team.client(Mcp::modern(), "cat");
    assert!(text(&cat.call("forge__whoami", json!({}))).contains("`hostward login forge --as cat`"));
    team.scene.log_in(&["forge", "--as", "cat"], "catherine");
    assert_eq!(text(&cat.call("forge__whoami", json!({}))), "catherine may read");
    team.scene.home.run(&["call", "forge__whoami"]).ok().says("ann may");
}
