//! The one page for all that is remembered or waived.

use super::{Console, has, home, pay};
use crate::support::Home;

#[test]
fn a_waiver_in_the_config_is_revoked_and_that_is_recorded() {
    let home = home("0s", "mode = 'observe' # while I try it");
    let (console, waiver) = (Console::open(&home), [("id", "mode = \"observe\"")]);
    pay(&home, "ann").ok();
    has(&console.submit("revoke-setting", &waiver), "The config waives nothing");
    has(&home.read(Home::CONFIG), "mode = \"enforce\" # while I try it");
    pay(&home, "ann").exits(1);
    home.run(&["audit", "list", "--principal", "una"]).says("revocation of mode");

    let config = home.read(Home::CONFIG);
    for id in [waiver[0].1, "audit.payloads = true"] {
        has(&console.submit("revoke-setting", &[("id", id)]), "That did not work");
    }
    assert_eq!(home.read(Home::CONFIG), config);
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_person_revokes_a_grant_and_a_waiver_and_tells_denials_apart() {
    let home = home("0s", "");
    home.configure("tools.lose.access = 'allow'");
    for (to, answer) in [("ann", &["approve", "--for", "1h"][..]), ("bob", &["deny"]), ("carl", &["deny"])] {
        pay(&home, to).exits(1);
        let held = home.run(&["approvals", "list", "--json"]).json();
        home.run(&[&["approvals"], answer, &[held[0]["id"].as_str().unwrap()]].concat()).ok();
    }
    home.run(&["approvals", "list"]).notes(r#"{"to":"bob"} stands denied"#);
    let (_console, browser) = Console::in_browser(&home);
    browser.press("Waivers");
    browser.sees("may run without asking with to = ");
    browser.press("Revoke");
    browser.sees("Nothing is remembered");
    browser.sees("servers.bank.tools.lose.access = \"allow\"");
    browser.press("Revoke");
    browser.sees("The config waives nothing");
    home.run(&["explain", "bank__lose"]).says("no-effect");

    browser.sees(r#"{"to":"carl"}"#);
    browser.press("Take back");
    browser.find("//article//dd[. = '\"bob\"']");
}
