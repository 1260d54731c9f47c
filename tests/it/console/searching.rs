//! Finding a moment in a long record.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hostward_store::Record;

use super::{Console, add_records};
use crate::support::Home;

const DAY: u64 = 86_400;

/// 3,600 records, one every 20 seconds from the start of yesterday. The one at 04:05 is the only mail.
///
/// The user's zone is one where it is now past noon and before one, so that no test sees the day change.
fn long_record() -> Home {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let hour = now % DAY / 3600;
    let home = Home::new().with_env("TZ", format!("HERE{}", hour.cast_signed() - 12));
    let yesterday = now - now % 3600 - 12 * 3600 - DAY;
    let record = |number: u64| {
        let name = if number == 735 { "mail__send_email".into() } else { format!("mail__read_{number:04}") };
        let record = Record { server: "mail".into(), context: "chat".into(), name, ..Record::default() };
        (UNIX_EPOCH + Duration::from_secs(yesterday + 20 * number), record)
    };
    add_records(&home, (0..3600).map(record));
    home
}

#[test]
fn audit_list_pages_and_takes_times_as_people_type_them() {
    let home = long_record();
    let list = |args: &[&str]| home.run(&[&["audit", "list"], args].concat());
    list(&[]).ok().says("TIME (HERE)").says("read_3550").lacks("read_3549").notes("--before 3551");
    list(&["--before", "3551"]).ok().says("read_3549").lacks("read_3550");
    list(&["--after", "0", "-n", "2"]).ok().says("read_0001").lacks("read_0002").notes("--after 2");
    list(&["--tool", "send_email"]).ok().says(" 04:05:00 ").lacks("read_");
    let minute = list(&["--since", "yesterday 04:05", "--until", "04:05", "--json"]).ok().json();
    assert_eq!((minute.as_array().unwrap().len(), &minute[2]["name"]), (3, &"mail__send_email".into()));
    list(&["--until", "yesterday"]).ok().says("read_3599");
    list(&["--since", "04:05"]).ok().notes("No record matches");
    list(&["--since", "today", "--until", "yesterday 4am"]).exits(2).notes("not after its start");
    list(&["--until", "soon"]).exits(2).notes("such as 04:05, yesterday");
    home.run(&["activity", "yesterday", "--tool", "send_email"]).ok().says("04:05:00  send_email on mail");
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_person_finds_an_early_moment() {
    let home = long_record();
    let (_console, browser) = Console::in_browser(&home);
    browser.press("Record");
    browser.sees("read_3400");
    for (way, row) in
        [("Older", "read_3200"), ("Oldest", "read_0000"), ("Newer", "read_0399"), ("Newest", "read_3599")]
    {
        browser.press(way);
        browser.sees(row);
    }
    browser.enter("since", "yesterday 04:05");
    browser.sees("mail__send_email");
    browser.enter("until", "04:05");
    browser.find("//tbody[count(tr) = 3]");
    browser.sees("Times are in HERE");
    browser.press("Clear the filters");
    browser.sees("read_3599");
    browser.enter("tool", "send_email");
    browser.find("//tbody[count(tr) = 1]");

    browser.press("Activity");
    browser.sees("read_3599 on mail");
    browser.press("Yesterday");
    browser.sees("00:00:00 read_0000 on mail");
}
