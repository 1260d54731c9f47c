//! Getting to the page that one wanted.

use super::webdriver::Browser;
use super::{Console, home};

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn every_address_leads_where_the_person_was_going() {
    let home = home("0s", "");
    let (console, browser) = (Console::start(&home), Browser::start());
    let open = |path: &str| browser.open(&format!("{}{path}", console.origin));
    open("/of-an-earlier-start/record?tool=first");
    browser.sees("It will bring you to this page");
    browser.open(&console.link);
    browser.find("//input[@value = 'first']");

    open("/");
    browser.sees("Nothing is waiting");
    open("/activity?tool=second");
    browser.find("//input[@value = 'second']");
    browser.evaluate("location.assign('call?id=0')");
    browser.press("Back to the console");
    browser.find("//input[@value = 'second']");
    open("/no/such/thing");
    browser.press("Back to the console");
    browser.sees("Nothing is waiting");

    browser.press("Sign out");
    browser.sees("Open the console from its link");
}

#[test]
#[cfg(target_os = "linux")]
fn the_browser_is_opened_only_on_a_display() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use crate::support::{Home, Running, eventually};

    let home = Home::new();
    let program = home.write("browser", "#!/bin/sh\necho \"$1\" >> opened\n");
    fs::set_permissions(&program, fs::Permissions::from_mode(0o700)).unwrap();
    let start = |display: &str, args: &[&str]| {
        let mut command = home.command(args);
        command.env("BROWSER", &program).env("DISPLAY", display).env_remove("WAYLAND_DISPLAY");
        let mut console = Running::start(&mut command);
        (console.url(), console)
    };
    let _quiet = [start("", &["console"]), start(":9", &["console", "--no-browser"])];
    let (link, _console) = start(":9", &["console"]);
    let opened = || fs::read_to_string(home.path("opened")).ok().filter(|lines| lines.contains(&link));
    assert_eq!(eventually("the browser", opened).trim(), link);
}
