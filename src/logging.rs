//! What the libraries have to tell the operator, on stderr.

use std::env;

use hostward_content::visible;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::FormatFields;
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::failure::{Failure, Result};
use crate::terminal::Tone;

/// Shows events at the level in `$HOSTWARD_LOG`, or else warnings and errors.
pub(crate) fn start() -> Result {
    let level = match env::var("HOSTWARD_LOG") {
        Ok(level) if !level.is_empty() => level.parse().map_err(|_| {
            Failure::usage(format!(
                "HOSTWARD_LOG is {level:?}; set it to off, error, warn, info, debug or trace"
            ))
        })?,
        _ => LevelFilter::WARN,
    };
    // Other crates' events stay out: an HTTP or OAuth library's may hold a token.
    let ours = Targets::new().with_target("hostward", level);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(ours).with(Lines))
        .map_err(Failure::failed)
}

struct Lines;

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let label = match *event.metadata().level() {
            Level::ERROR => Tone::Bad.paint("error:"),
            Level::WARN => Tone::Warn.paint("warning:"),
            Level::INFO => Tone::Dim.paint("info:"),
            _ => Tone::Dim.paint("debug:"),
        };
        let mut text = String::new();
        if DefaultFields::new().format_fields(Writer::new(&mut text), event).is_ok() {
            note!("{label} {}", visible(&text));
        }
    }
}
