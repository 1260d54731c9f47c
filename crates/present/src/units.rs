//! Times and amounts, as a person reads and types them.

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use bytesize::ByteSize;
use hostward_store::Time;

use crate::when::When;

/// `2026-03-01 14:05:09`, in UTC.
pub fn moment(time: Time) -> String {
    humantime::format_rfc3339_seconds(time.into()).to_string().replace('T', " ").replace('Z', "")
}

/// `3m ago` or `in 14m`.
pub fn relative(time: Time) -> String {
    let rough = |span: Duration| match span.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    };
    match SystemTime::from(time).elapsed() {
        Ok(past) => format!("{} ago", rough(past)),
        Err(future) => format!("in {}", rough(future.duration())),
    }
}

/// `812 B`, `13.4 kB`.
pub fn bytes(size: u64) -> String {
    ByteSize(size).display().si().to_string()
}

/// `12,345`.
pub fn number(number: u64) -> String {
    match number {
        small @ ..1_000 => small.to_string(),
        large => format!("{},{:03}", self::number(large / 1_000), large % 1_000),
    }
}

/// `a, b and 3 more`.
pub fn some_of(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let listed: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}

/// Reads a length of time, such as `15m`.
pub fn parse_span(text: &str) -> Result<Duration, &'static str> {
    let span = humantime::parse_duration(text).ok().filter(|span| !span.is_zero());
    span.ok_or("write a length of time, such as 15m, 2h or 7d")
}

/// Reads a starting point, as [`When`] does.
pub fn parse_since(text: &str) -> Result<Time, &'static str> {
    text.parse().map(|when: When| when.start())
}
