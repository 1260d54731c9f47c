//! The console in a real browser.

use super::webdriver::Browser;
use super::{Console, MARKUP, bank, has, home};
use crate::support::Home;

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_person_approves_a_call_and_a_pin_and_markup_stays_text() {
    let home = home("5m", "");
    let (console, browser) = (Console::start(&home), Browser::start());
    let shows_inert_markup = || {
        has(
            browser.evaluate("document.body.innerText").as_str().unwrap(),
            "<script>document.title='ran'</script>",
        );
        assert_eq!(browser.evaluate("document.querySelectorAll('main img, main script').length"), 0);
        has(browser.evaluate("document.title").as_str().unwrap(), "Hostward");
    };
    browser.open(&console.link);
    browser.find("//h2[. = 'Nothing is waiting']");

    // The page is not loaded again: the call arrives on it.
    let call = home.spawn(&["call", "bank__pay", "--args", r#"{"to":"ann"}"#]);
    browser.find("//article//dd[. = '\"ann\"']");
    // The second half of a double click that began on the page before.
    let click = "new MouseEvent('click', { detail: 2, bubbles: true, cancelable: true })";
    let is_acted_on = browser.evaluate(&format!("document.querySelector('.primary').dispatchEvent({click})"));
    assert_eq!(is_acted_on.as_bool(), Some(false));
    assert!(home.records("bank", "paid.jsonl").is_empty());
    browser.press("Approve once");
    call.finish().ok();
    assert_eq!(home.records("bank", "paid.jsonl").len(), 1);

    browser.find("//p[starts-with(., 'Approved pay on bank')]");
    browser.press("Record");
    browser.press("bank__pay");
    browser.find("//dd[contains(., 'answered by una via console')]");
    shows_inert_markup();

    let _repeated = home.spawn(&["call", "bank__pay", "--args", r#"{"to":"ann"}"#]);
    browser.press("Approvals");
    browser.press("Deny");
    browser.find("//p[starts-with(., 'Denied pay on bank')]");
    assert_eq!(home.records("bank", "paid.jsonl").len(), 1);

    home.script("bank", &bank(MARKUP));
    browser.press("Pins");
    browser.press("Compare");
    browser.find("//del[contains(., 'Pays.')]");
    shows_inert_markup();
    browser.press("Pin as shown");
    browser.find("//p[starts-with(., 'Pinned bank')]");
    has(&home.read(Home::LOCK), "planted");
    home.run(&["pin", "--check", "--quiet"]).ok();
}
