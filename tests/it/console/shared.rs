//! A team's console: on PostgreSQL, behind a proxy that ends TLS.

use std::net::TcpListener;

use super::webdriver::Browser;
use super::{Console, home, pay};
use crate::postgres::cluster::{Cluster, PASSWORD};
use crate::support::Home;
use crate::support::nginx::{Nginx, certify};

#[test]
#[ignore = "needs Chromium, nginx and PostgreSQL"]
fn an_approver_follows_a_link_through_the_proxy_and_uses_every_page() {
    let (database, reserved) = (Cluster::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let front = reserved.local_addr().unwrap();
    let settings = format!(
        "store.url = 'postgres://hostward:{PASSWORD}@/postgres?host={}'\n\
         console = {{ public_url = 'https://{front}', approvers.ann = 'token-of-ann' }}",
        database.folder.display()
    );
    let home = home("0s", &settings);
    pay(&home, "carl").exits(1);
    let (console, browser) = (Console::start(&home), Browser::start());
    certify(&home);
    drop(reserved);
    let site = format!(
        "server {{ listen {front} ssl; ssl_certificate tls.crt; ssl_certificate_key tls.key;\n\
         location / {{ proxy_pass {}; proxy_set_header Host $http_host; proxy_buffering off; }} }}",
        console.origin
    );
    let _nginx = Nginx::start(&home, &front.to_string(), &site);

    browser.open(&format!("https://{front}/console/record?tool=pay&since=1h"));
    browser.enter("key", "wrong");
    browser.sees("Not an approver");
    browser.enter("key", "token-of-ann");
    browser.sees("bank__pay carl");
    browser.open(&format!("https://{front}/"));
    browser.press("Approve once");
    browser.sees("Approved pay on bank");
    pay(&home, "carl").ok();
    home.run(&["call", "bank__lose", "--yes"]).exits(1);
    for (control, words) in [
        ("Activity", "Approved by ann via console; it was repeated"),
        ("pay", "to: carl"),
        ("Outcomes", "It may have reached the server"),
        ("It took effect", "is now done"),
        ("Waivers", "Nothing is remembered"),
        ("Servers", "Its own reach"),
        ("Context cost", "bank calls: 3"),
        ("Pins", "bank pinned"),
        ("Compare", "as it was pinned"),
        ("Sign out", "Sign in"),
    ] {
        browser.press(control);
        browser.sees(words);
    }
    home.run(&["audit", "verify"]).ok();
    assert!(!home.path(Home::STATE).join("hostward.db").exists());
}
