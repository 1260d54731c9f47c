//! Moments as a person reads and types them. Both are in this machine's time zone, so that what is shown can be
//! typed back. Only ISO 8601 is in UTC, unless it names an offset.

mod read;

use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::SystemTime;
use std::{env, fs};

use hostward_store::Time;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan, Zoned};

const HINT: &str = "write how long ago, such as 2h or 7d, a time or a day, such as 04:05, yesterday or \
                    30 Dec 4pm, or a UTC time, such as 2026-03-01 or 2026-03-01T14:05:00Z";

static ZONE: LazyLock<TimeZone> = LazyLock::new(|| system_zone().unwrap_or(TimeZone::UTC));

/// A moment, or a stretch such as a minute or a day.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct When {
    start: Zoned,
    end: Zoned,
    /// It is a time without a day, and so far the latest one that has begun.
    is_daily: bool,
}

impl FromStr for When {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        read::when(text.trim(), &Timestamp::now().to_zoned(ZONE.clone())).ok_or(HINT)
    }
}

impl When {
    /// When it begins.
    pub fn start(&self) -> Time {
        time(&self.start)
    }

    /// Whether it is a stretch. `2h` is only the moment two hours ago.
    pub fn has_length(&self) -> bool {
        self.start < self.end
    }

    /// When it is over. A time without a day is the first that ends after `since`.
    fn end_after(&self, since: Option<&Self>) -> Time {
        let next = since.filter(|_| self.is_daily).and_then(|since| {
            let day = since.start.with_time_zone(self.end.time_zone().clone());
            let same_day = day.with().time(self.end.time()).build().ok()?;
            if same_day > since.start { Some(same_day) } else { same_day.checked_add(1.day()).ok() }
        });
        time(next.as_ref().unwrap_or(&self.end))
    }
}

/// From the start of `since` to the end of `until`, so that `yesterday` for both is that whole day.
pub fn period(since: Option<&When>, until: Option<&When>) -> Result<(Option<Time>, Option<Time>), String> {
    match (since.map(When::start), until.map(|until| until.end_after(since))) {
        (Some(start), Some(end)) if end <= start => Err(format!(
            "the period would end at {}, which is not after its start at {}",
            full(end),
            full(start)
        )),
        period => Ok(period),
    }
}

/// `30 Dec 2026 04:05:09`.
pub fn full(time: Time) -> String {
    local(time).strftime("%d %b %Y %H:%M:%S").to_string()
}

/// `Wed 30 Dec 2026`.
pub fn day(time: Time) -> String {
    local(time).strftime("%a %-d %b %Y").to_string()
}

/// `04:05:09`.
pub fn clock(time: Time) -> String {
    local(time).strftime("%H:%M:%S").to_string()
}

/// The zone of those, such as `CET`.
pub fn zone() -> String {
    ZONE.to_offset_info(Timestamp::now()).abbreviation().to_owned()
}

fn local(time: Time) -> Zoned {
    Timestamp::try_from(SystemTime::from(time)).unwrap_or(Timestamp::MAX).to_zoned(ZONE.clone())
}

fn time(zoned: &Zoned) -> Time {
    SystemTime::from(zoned.timestamp()).into()
}

/// As the C library finds it: `TZ` names a file or spells out a rule, and otherwise there is `/etc/localtime`.
fn system_zone() -> Option<TimeZone> {
    let name = env::var("TZ").unwrap_or_else(|_| "/etc/localtime".to_owned());
    let name = name.trim_start_matches(':');
    let file = Some(Path::new("/usr/share/zoneinfo").join(name)).filter(|file| file.is_file());
    let listed = file.and_then(|file| TimeZone::tzif(name, &fs::read(file).ok()?).ok());
    listed.or_else(|| TimeZone::posix(name).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It is Wednesday, 10:00 in a zone that is two hours ahead of UTC.
    fn typed(text: &str) -> Option<When> {
        let now: Timestamp = "2026-12-30T08:00:00Z".parse().unwrap();
        read::when(text, &now.to_zoned(TimeZone::fixed(jiff::tz::offset(2))))
    }

    fn utc(time: Time) -> String {
        crate::units::moment(time)
    }

    #[test]
    fn times_are_read_as_people_type_them() {
        for (text, start, seconds) in [
            ("04:05", "2026-12-30 02:05:00", 60),
            ("4:05:09", "2026-12-30 02:05:09", 1),
            ("4pm", "2026-12-29 14:00:00", 60),
            ("12:30 AM", "2026-12-29 22:30:00", 60),
            ("04:05 UTC", "2026-12-30 04:05:00", 60),
            ("noon", "2026-12-29 10:00:00", 60),
            ("today", "2026-12-29 22:00:00", 86_400),
            ("Yesterday", "2026-12-28 22:00:00", 86_400),
            ("yesterday at 23:59", "2026-12-29 21:59:00", 60),
            ("4 pm yesterday", "2026-12-29 14:00:00", 60),
            ("monday", "2026-12-27 22:00:00", 86_400),
            ("last wed", "2026-12-22 22:00:00", 86_400),
            ("31 Dec", "2025-12-30 22:00:00", 86_400),
            ("March 1st, 2026", "2026-02-28 22:00:00", 86_400),
            ("Tue 29 Dec 2026", "2026-12-28 22:00:00", 86_400),
            ("03 Dec 2026 04:05:09", "2026-12-03 02:05:09", 1),
            ("2h", "2026-12-30 06:00:00", 0),
            ("3 days ago", "2026-12-27 08:00:00", 0),
            ("an hour ago", "2026-12-30 07:00:00", 0),
            ("last week", "2026-12-23 08:00:00", 0),
            ("now", "2026-12-30 08:00:00", 0),
            ("2026-03-01", "2026-03-01 00:00:00", 86_400),
            ("2026-03-01 14:05", "2026-03-01 14:05:00", 60),
            ("2026-03-01 14:05:09", "2026-03-01 14:05:09", 0),
            ("2026-03-01 14:05:09Z", "2026-03-01 14:05:09", 0),
            ("2026-03-01T14:05:09+02:00", "2026-03-01 12:05:09", 0),
        ] {
            let when = typed(text).unwrap_or_else(|| panic!("{text}"));
            let length = when.end.duration_since(&when.start).as_secs();
            assert_eq!((utc(when.start()).as_str(), length), (start, seconds), "{text}");
        }
        for text in
            ["", "soon", "25:00", "13pm", "30 Feb", "4", "1/2/2026", "today yesterday", "04:05 06:07", "é:é"]
        {
            assert_eq!(typed(text), None, "{text}");
        }
    }

    #[test]
    fn a_period_ends_at_the_first_such_time_after_its_start() {
        let end =
            |since, until| period(typed(since).as_ref(), typed(until).as_ref()).map(|it| utc(it.1.unwrap()));
        assert_eq!(end("09:00", "18:00").unwrap(), "2026-12-30 16:01:00");
        assert_eq!(end("23:00", "01:00").unwrap(), "2026-12-29 23:01:00");
        assert_eq!(end("yesterday", "yesterday").unwrap(), "2026-12-29 22:00:00");
        assert!(end("today", "monday").is_err());
    }
}
