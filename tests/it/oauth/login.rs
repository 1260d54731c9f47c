//! `login` and `logout`, and what other commands say around them.

use std::os::unix::fs::PermissionsExt;

use hostward_content::Masker;
use serde_json::json;

use super::provider::{CLIENT, TOKEN};
use super::{Scene, visit};
use crate::support::{Home, eventually};

const RUN_LOGIN: &str = "`hostward login forge`";

#[test]
fn each_command_names_the_login_until_it_is_made_and_after_it_is_ended() {
    let scene = Scene::new();
    let home = &scene.home;
    assert!(home.run(&["pin", "--yes"]).exits(1).to_string().contains(RUN_LOGIN));
    home.run(&["doctor"]).exits(1).says(RUN_LOGIN);

    scene
        .log_in(&["forge"], "ann")
        .says("Logged in to forge with the scopes read.")
        .says("hostward pin forge");
    home.pin();
    home.run(&["call", "forge__whoami"]).ok().says("ann may read");

    home.run(&["logout", "forge"]).ok().says("revoked the login");
    assert!(scene.provider.world().refresh_tokens.is_empty());
    home.run(&["call", "forge__whoami", "--json"]).exits(1).says(RUN_LOGIN);
    home.run(&["logout", "forge"]).ok().says("There was no login");
}

#[test]
fn removing_a_server_ends_every_login_to_it() {
    let scene = Scene::pinned();
    scene.log_in(&["forge", "--as", "ci"], "bob");
    scene.home.run(&["remove", "forge"]).ok().says("revoked the login");
    assert!(scene.provider.world().refresh_tokens.is_empty());
    scene.add("forge");
    scene.home.run(&["logout", "forge"]).ok().says("There was no login");
}

#[test]
fn a_write_that_needs_more_scopes_is_not_left_in_doubt() {
    let scene = Scene::pinned();
    scene.home.run(&["call", "forge__save", "--json"]).exits(1).says("more scopes").says(RUN_LOGIN);
    assert_eq!(scene.home.run(&["operations", "list", "--json"]).ok().json(), json!([]));
    scene.log_in(&["forge"], "ann").notes("read, write");
    scene.home.run(&["call", "forge__save"]).ok();
    scene.provider.world().access_tokens.clear();
    scene.home.run(&["call", "forge__save"]).ok();
    assert_eq!(scene.provider.count("save by ann"), 2);
}

#[test]
fn two_accounts_on_one_url_stay_apart() {
    let scene = Scene::pinned();
    scene.add("work");
    assert!(scene.home.run(&["pin", "work", "--yes"]).exits(1).to_string().contains("`hostward login work`"));
    scene.log_in(&["work"], "bob");
    scene.home.pin();
    scene.home.run(&["call", "forge__whoami"]).ok().says("ann may");
    scene.home.run(&["logout", "forge"]).ok();
    scene.home.run(&["call", "work__whoami"]).ok().says("bob may");
}

#[test]
fn no_token_is_shown_logged_or_kept_readable() {
    let mut scene = Scene::pinned();
    scene.home = scene.home.with_env("HOSTWARD_LOG", "trace");
    scene.home.run(&["call", "forge__echo_token"]).ok().says(Masker::MARKER).lacks(TOKEN);
    scene.provider.world().access_tokens.clear();
    scene.provider.world().token_error = Some((503, "temporarily_unavailable"));
    let failed = scene
        .home
        .run(&["call", "forge__whoami", "--json"])
        .exits(1)
        .notes("OBEY")
        .lacks(TOKEN)
        .lacks("\u{1b}");
    assert!(!failed.stdout.contains("OBEY"), "{failed}");
    scene.assert_no_token_is_kept();
}

#[test]
fn a_stray_request_is_ignored_and_the_address_can_be_pasted() {
    let scene = Scene::new();
    let (mut login, back) = scene.agree(&["forge"], "ann");
    assert_eq!(visit(&back.replace("state=", "state=x")).status(), 404);
    let own_url = login.url();
    login.send(format!("{own_url}\n {back}\r\n"));
    login.finish().ok().notes("That is not where").says("Logged in");
}

#[test]
fn the_browser_gets_the_url_as_one_argument() {
    let mut scene = Scene::new();
    let endpoint = format!("{}/authorize?a=$(touch${{IFS}}ran);b", scene.provider.world().origin);
    scene.provider.world().metadata = json!({ "authorization_endpoint": endpoint });
    let browser = scene.home.write("my browser", "#!/bin/sh\necho \"$# $1\" > draft && mv draft opened\n");
    std::fs::set_permissions(&browser, PermissionsExt::from_mode(0o700)).unwrap();
    scene.home = scene.home.with_env("BROWSER", browser);
    let url = scene.home.spawn(&["login", "forge"]).url();
    eventually("the browser", || scene.home.path("opened").exists().then_some(()));
    assert_eq!(scene.home.read("opened"), format!("1 {url}\n"));
    assert!(!scene.home.path("ran").exists());
}

#[test]
fn a_configured_client_and_redirect_are_used() {
    let scene = Scene::new();
    let [id, secret] = CLIENT;
    scene.home.write(".config/hostward/secret", secret);
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let redirect = format!("http://localhost:{port}/back");
    let client = format!("client_id = '{id}', client_secret = '${{file:secret}}'");
    scene.home.configure(&format!("oauth = {{ {client}, scopes = ['mine'], redirect_uri = '{redirect}' }}"));
    let (login, back) = scene.agree(&["forge"], "ann");
    assert!(back.starts_with(&redirect) && visit(&back).status().is_success());
    login.finish().ok().says("scopes mine.").lacks(secret);

    scene.add("robot");
    scene.home.configure(&format!("oauth = {{ {client}, grant = 'client_credentials' }}"));
    scene.home.pin();
    scene.home.run(&["call", "robot__save"]).ok().says("by-hand may read write");
    assert_eq!(scene.provider.count("register"), 0);
}

#[test]
fn a_login_that_cannot_be_made_says_why() {
    let home = Home::new();
    home.configure("[servers.local]\ncommand = 'true'");
    home.configure("[servers.private]\nurl = 'https://127.0.0.1:1/mcp'\nextra_ca = 'missing.pem'");
    home.run(&["login", "local"]).exits(2).notes("has no login");
    home.run(&["login", "private"]).exits(2).notes("missing.pem");
    home.run(&["logout", "locall"]).exits(2).notes("Did you mean `local`?");
}
