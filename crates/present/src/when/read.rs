//! The forms in which a moment can be typed.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan, Zoned};

use super::When;

const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

pub(super) fn when(text: &str, now: &Zoned) -> Option<When> {
    ago(text, now).or_else(|| iso(text)).or_else(|| in_words(&text.to_lowercase(), now))
}

fn lasting(start: Zoned, length: Span) -> Option<When> {
    Some(When { end: start.checked_add(length).ok()?, start, is_daily: false })
}

/// `2h`, `3 days ago`, `an hour ago`, `last week`, `now`.
fn ago(text: &str, now: &Zoned) -> Option<When> {
    if text.eq_ignore_ascii_case("now") {
        return lasting(now.clone(), Span::new());
    }
    // `1M` is a month and `1m` a minute, so the case counts.
    let text = text.strip_suffix(" ago").unwrap_or(text);
    let one = ["a ", "an ", "last "].into_iter().find_map(|word| text.strip_prefix(word));
    let span = crate::units::parse_span(&one.map_or(text.to_owned(), |unit| format!("1{unit}"))).ok()?;
    lasting(now.saturating_sub(span), Span::new())
}

fn iso(text: &str) -> Option<When> {
    text.get(4..5).filter(|dash| *dash == "-")?;
    if let Ok(moment) = text.parse::<Timestamp>() {
        return lasting(moment.to_zoned(TimeZone::UTC), Span::new());
    }
    let length = match text.len() {
        10 => 1.day(),
        16 => 1.minute(),
        _ => Span::new(),
    };
    lasting(text.parse::<DateTime>().ok()?.to_zoned(TimeZone::UTC).ok()?, length)
}

/// A day, a time, or both in either order.
fn in_words(text: &str, now: &Zoned) -> Option<When> {
    let text = text.replace(" am", "am").replace(" pm", "pm");
    let mut words: Vec<_> = text.split([' ', ',']).filter(|word| !["", "at", "on"].contains(word)).collect();
    let now = match words.pop_if(|word| *word == "utc") {
        Some(_) => now.with_time_zone(TimeZone::UTC),
        None => now.clone(),
    };
    let on = |date: Date, time, length| {
        lasting(date.to_datetime(time).to_zoned(now.time_zone().clone()).ok()?, length)
    };
    let Some((place, (time, length))) =
        words.iter().enumerate().find_map(|(at, word)| Some((at, clock(word)?)))
    else {
        return on(day(&words, now.date())?, Time::midnight(), 1.day());
    };
    words.remove(place);
    if !words.is_empty() {
        return on(day(&words, now.date())?, time, length);
    }
    let latest = if time <= now.time() { now.date() } else { now.date().yesterday().ok()? };
    Some(When { is_daily: true, ..on(latest, time, length)? })
}

/// `04:05`, `4:05:09`, `4pm` or `noon`, with how exact that is.
fn clock(word: &str) -> Option<(Time, Span)> {
    let word = match word {
        "noon" => "12:00",
        "midnight" => "0:00",
        other => other,
    };
    let half =
        [("am", 0), ("pm", 12)].into_iter().find_map(|(name, hours)| Some((word.strip_suffix(name)?, hours)));
    let numbers = half.map_or(word, |(digits, _)| digits).split(':').map(|number| number.parse().ok());
    let (hour, minute, second, length) = match numbers.collect::<Option<Vec<i8>>>()?[..] {
        [hour] if half.is_some() => (hour, 0, 0, 1.minute()),
        [hour, minute] => (hour, minute, 0, 1.minute()),
        [hour, minute, second] => (hour, minute, second, 1.second()),
        _ => return None,
    };
    let hour = match half {
        Some((_, hours)) => (1..=12).contains(&hour).then_some(hour % 12 + hours)?,
        None => hour,
    };
    Some((Time::new(hour, minute, second, 0).ok()?, length))
}

/// Without a year or a date, it is the latest such day.
fn day(words: &[&str], today: Date) -> Option<Date> {
    let latest = |name, from: Date| {
        let back = (from.weekday().to_monday_one_offset() - place_in(WEEKDAYS, name)?).rem_euclid(7);
        from.checked_sub(back.days()).ok()
    };
    match *words {
        ["today"] => Some(today),
        ["yesterday"] => today.yesterday().ok(),
        [name] => latest(name, today),
        ["last", name] => latest(name, today.yesterday().ok()?),
        [name, _, _, ..] if place_in(WEEKDAYS, name).is_some() => day(&words[1..], today),
        [one, other] => date(one, other, today.year())
            .filter(|date| *date <= today)
            .or_else(|| date(one, other, today.year() - 1)),
        [one, other, year] if year.len() == 4 => date(one, other, year.parse().ok()?),
        _ => None,
    }
}

/// `30 dec` or `december 30th`.
fn date(one: &str, other: &str, year: i16) -> Option<Date> {
    let (month, day) =
        [(one, other), (other, one)].into_iter().find_map(|(it, day)| Some((place_in(MONTHS, it)?, day)))?;
    let digits =
        ["st", "nd", "rd", "th", "."].into_iter().find_map(|end| day.strip_suffix(end)).unwrap_or(day);
    Date::new(year, month, digits.parse().ok()?).ok()
}

/// From 1. Three letters are enough.
fn place_in(names: &str, word: &str) -> Option<i8> {
    (1..)
        .zip(names.split(' '))
        .find_map(|(place, name)| (word.len() >= 3 && name.starts_with(word)).then_some(place))
}
