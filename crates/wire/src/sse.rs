//! Server-sent events, as the WHATWG HTML standard frames them, with a bound on each event.

use std::time::Duration;

use crate::skeleton::Bounded;
use crate::{Message, Oversized};

/// A comment that keeps an idle stream open.
pub const KEEP_ALIVE: &[u8] = b":\n\n";

/// Bounds every line but `data`. A longer one is ignored.
const MAX_FIELD: usize = 4096;
const BOM: &[u8] = b"\xef\xbb\xbf";

/// One event. Unlike a browser's, it is reported even with no data: MCP primes a stream that way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// Its type; `None` means `message`.
    pub name: Option<String>,
    /// Where a later request can resume from.
    pub id: Option<String>,
    /// How long to wait before reconnecting.
    pub retry: Option<Duration>,
    /// Its `data` lines, joined.
    pub data: Result<Vec<u8>, Oversized>,
}

/// Appends `message` as one event. An `id` must be the caller's own, with no line break in it.
pub fn encode(message: &Message, id: Option<&str>, out: &mut Vec<u8>) {
    if let Some(id) = id {
        out.extend_from_slice(format!("id: {id}\n").as_bytes());
    }
    out.extend_from_slice(b"event: message\ndata: ");
    message.encode(out);
    out.extend_from_slice(b"\n\n");
}

/// Cuts a byte stream into events. An event that the stream ends in the middle of is never reported.
#[derive(Debug)]
pub struct Decoder {
    name: Option<String>,
    id: Option<String>,
    retry: Option<Duration>,
    data: Bounded,
    has_data: bool,
    /// The current line so far, until it proves to be data.
    field: Vec<u8>,
    place: Place,
    after_cr: bool,
    first_line: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Field,
    DataStart,
    Data,
}

impl Decoder {
    /// A decoder for events with at most `max_bytes` of data.
    pub fn new(max_bytes: usize) -> Self {
        Self {
            name: None,
            id: None,
            retry: None,
            data: Bounded::new(max_bytes),
            has_data: false,
            field: Vec::new(),
            place: Place::Field,
            after_cr: false,
            first_line: true,
        }
    }

    /// Takes bytes from the front of `input` until an event ends. `None` means that all of them were taken.
    pub fn next(&mut self, input: &mut &[u8]) -> Option<Event> {
        while !input.is_empty() {
            if std::mem::take(&mut self.after_cr) {
                *input = input.strip_prefix(b"\n").unwrap_or(input);
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', input) else {
                self.extend_line(std::mem::take(input));
                break;
            };
            self.extend_line(&input[..end]);
            self.after_cr = input[end] == b'\r';
            *input = &input[end + 1..];
            if let Some(event) = self.end_line() {
                return Some(event);
            }
        }
        None
    }

    fn extend_line(&mut self, mut bytes: &[u8]) {
        while self.place == Place::Field && self.field.len() <= MAX_FIELD {
            let Some((&byte, rest)) = bytes.split_first() else { return };
            bytes = rest;
            self.field.push(byte);
            if self.first_line && self.field == BOM {
                self.first_line = false;
                self.field.clear();
            } else if self.field == b"data:" {
                self.start_data();
            }
        }
        if self.place == Place::DataStart && !bytes.is_empty() {
            bytes = bytes.strip_prefix(b" ").unwrap_or(bytes);
            self.place = Place::Data;
        }
        if self.place == Place::Data {
            self.data.extend(bytes);
        }
    }

    fn start_data(&mut self) {
        if std::mem::replace(&mut self.has_data, true) {
            self.data.extend(b"\n");
        }
        self.place = Place::DataStart;
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = std::mem::take(&mut self.field);
        self.first_line = false;
        if line.is_empty() {
            return self.end_event();
        }
        if self.place == Place::Field && line.len() <= MAX_FIELD {
            let line = String::from_utf8_lossy(&line);
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            match field {
                "data" => self.start_data(),
                "event" => self.name = Some(value.to_owned()).filter(|name| !name.is_empty()),
                "id" if !value.contains('\0') => self.id = Some(value.to_owned()),
                "retry" => self.retry = value.parse().ok().map(Duration::from_millis).or(self.retry),
                _ => {}
            }
        }
        self.place = Place::Field;
        None
    }

    fn end_event(&mut self) -> Option<Event> {
        let event = Event {
            name: self.name.take(),
            id: self.id.take(),
            retry: self.retry.take(),
            data: self.data.take(),
        };
        (std::mem::take(&mut self.has_data) || event.id.is_some() || event.retry.is_some()).then_some(event)
    }
}
