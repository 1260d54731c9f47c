use hostward_wire::json::{Raw, RawValue};

/// Room for what usually follows a large value, so that it is not copied again.
const TAIL_BYTES: usize = 384;

/// An object being written.
pub(crate) struct Object(String);

impl Object {
    pub(crate) fn new() -> Self {
        Self(String::with_capacity(256) + "{")
    }

    /// Goes on with an object that this crate wrote.
    pub(crate) fn reopen(mut object: String) -> Self {
        object.pop();
        Self(object)
    }

    /// Adds a member whose key needs no escaping and whose value is JSON text.
    pub(crate) fn json(mut self, key: &str, json: &str) -> Self {
        if json.len() > TAIL_BYTES {
            self.0.reserve(json.len() + TAIL_BYTES);
        }
        separate(&mut self.0);
        self.0.extend(["\"", key, "\":", json]);
        self
    }

    pub(crate) fn string(self, key: &str, text: &str) -> Self {
        self.json(key, &quote(text))
    }

    /// Adds a list of JSON texts, each of which is copied once.
    pub(crate) fn list(self, key: &str, items: &[String]) -> Self {
        let mut object = self.json(key, "");
        push_list(&mut object.0, items);
        object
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
    let mut out = String::new();
    push_list(&mut out, items);
    out
}

fn push_list(out: &mut String, items: &[String]) {
    out.reserve(items.iter().map(|item| item.len() + 1).sum::<usize>() + TAIL_BYTES);
    out.push('[');
    for item in items {
        separate(out);
        out.push_str(item);
    }
    out.push(']');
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
