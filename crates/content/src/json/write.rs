use hostward_wire::json::Raw;
use serde_json::value::RawValue;

/// An object being written.
pub(crate) struct Object(String);

impl Object {
    pub(crate) fn new() -> Self {
        Self(String::with_capacity(256) + "{")
    }

    /// Adds a member whose key needs no escaping and whose value is JSON text.
    pub(crate) fn json(mut self, key: &str, json: &str) -> Self {
        // Room for what usually follows a large value, so that it is not copied again.
        if json.len() > 256 {
            self.0.reserve(json.len() + 512);
        }
        separate(&mut self.0);
        self.0.extend(["\"", key, "\":", json]);
        self
    }

    pub(crate) fn string(self, key: &str, text: &str) -> Self {
        self.json(key, &quote(text))
    }

    pub(crate) fn maybe(self, key: &str, json: Option<impl AsRef<str>>) -> Self {
        match json {
            Some(json) => self.json(key, json.as_ref()),
            None => self,
        }
    }

    pub(crate) fn end(self) -> String {
        self.0 + "}"
    }

    /// Parsing what was written costs one more scan, and means that a slip here can never corrupt a stream.
    pub(crate) fn into_raw(self) -> Raw {
        RawValue::from_string(self.end()).unwrap_or_default()
    }
}

pub(crate) fn list(items: &[String]) -> String {
    let mut out = String::with_capacity(items.iter().map(|item| item.len() + 1).sum::<usize>() + 2);
    out.push('[');
    for item in items {
        separate(&mut out);
        out.push_str(item);
    }
    out + "]"
}

pub(crate) fn quote(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    push_quoted(&mut out, text);
    out
}

pub(crate) fn push_quoted(out: &mut String, text: &str) {
    if text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        out.push_str(&serde_json::to_string(text).unwrap_or_default());
    } else {
        out.extend(["\"", text, "\""]);
    }
}

/// Writes a comma unless a list or object has just been opened.
pub(crate) fn separate(out: &mut String) {
    if !out.ends_with(['{', '[']) {
        out.push(',');
    }
}
