//! Long texts and names, on a small screen.

use serde_json::json;

use super::{Console, home};

const NAMES: [&str; 2] = ["github-enterprise-production-europe-1", "github-enterprise-production-europe-2"];

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn long_arguments_names_and_folders_are_usable_on_a_phone() {
    let home = home("0s", "");
    for name in NAMES {
        let rules = "tools.save = { effect = 'commit', targets = { path = 'object' }, content = ['text'] }";
        home.scripted(name, &json!({ "tools": [{ "name": "save" }] }), rules);
    }
    home.pin();
    let folder = home.path(NAMES[0]).join("a-folder-with-a-long-name/and-another-one-inside-it");
    home.write(folder.join("old.txt"), "");
    let text: String = (1..=3000).map(|line| format!("line {line}\n")).collect();
    let arguments = json!({ "path": folder.join("new.txt"), "text": text }).to_string();
    home.run(&["call", &format!("{}__save", NAMES[0]), "--args", &arguments]).exits(1);

    let (console, browser) = Console::in_browser(&home);
    browser.become_a_phone();
    browser.sees("3,001 lines in all");
    browser.sees("line 3000");
    let button = browser.evaluate("document.querySelector('.primary').getBoundingClientRect().bottom");
    assert!(button.as_f64().unwrap() < 2.0 * 740.0, "{button}");

    let call = home.run(&["audit", "list", "--json"]).json()[0]["call"].take();
    let call = format!("call?id={}", call.as_str().unwrap());
    for page in ["approvals", "activity", "outcomes", "waivers", "cost", "pins", "record", &call, "servers"] {
        browser.open(&console.url(page));
        browser.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)");
        let cut_off = "[...document.querySelectorAll('header *, main *')].filter(it => !it.closest('.unseen, svg') \
                       && (it.getBoundingClientRect().right > 361 || it.scrollWidth > it.clientWidth + 10 && it.clientWidth))";
        assert_eq!(
            browser.text(&format!("{cut_off}.map(it => it.outerHTML.slice(0, 200)).join()")),
            "",
            "{page}"
        );
        assert_eq!(browser.text("getComputedStyle(document.body).backgroundColor"), "rgb(19, 22, 24)");
        if page == "approvals" {
            browser.sees(&format!("Any call of this tool under {}", folder.display()));
        }
    }
    for name in NAMES {
        browser.find(&format!("//*[@class = 'picture']//h2[. = '{name}']"));
        browser.sees(&home.path(name).display().to_string());
    }
}
