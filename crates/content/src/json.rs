//! Reading and writing JSON as text, so that large values are never built and digits never parsed.

use std::borrow::Cow;

use hostward_wire::json::Raw;
use serde::Deserializer;
use serde_json::value::RawValue;

/// Bounds recursion over JSON that was found inside a string, which no transport has measured.
pub(crate) const MAX_DEPTH: usize = 128;

/// The text of one valid JSON value, with no space around it.
#[derive(Clone, Copy)]
pub(crate) struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub(crate) fn of(raw: &'a RawValue) -> Self {
        Self(raw.get())
    }

    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text.trim_start_matches('\u{FEFF}')).ok().map(Self::of)
    }

    /// For text that this crate wrote or has already parsed.
    pub(crate) fn written(text: &'a str) -> Self {
        Self(text)
    }

    pub(crate) fn text(self) -> &'a str {
        self.0
    }

    pub(crate) fn cursor(self) -> Cursor<'a> {
        Cursor { text: self.0, at: 0 }
    }

    pub(crate) fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub(crate) fn is_boolean(self) -> bool {
        matches!(self.0, "true" | "false")
    }

    pub(crate) fn is_number(self) -> bool {
        self.0.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    }

    pub(crate) fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    pub(crate) fn is_container(self) -> bool {
        self.0.starts_with(['{', '['])
    }

    /// A string's value, if it has one: half a surrogate pair has none.
    pub(crate) fn exact_string(self) -> Option<Cow<'a, str>> {
        let inside = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if inside.contains('\\') {
            serde_json::from_str(self.0).ok().map(Cow::Owned)
        } else {
            Some(inside.into())
        }
    }

    /// A string's value. Half a surrogate pair, which JavaScript leaves when it cuts a string, is replaced.
    pub(crate) fn string(self) -> Option<Cow<'a, str>> {
        if !self.is_string() {
            return None;
        }
        let lossy =
            || serde_json::Deserializer::from_str(self.0).deserialize_bytes(Lossy).ok().map(Cow::Owned);
        self.exact_string().or_else(lossy)
    }

    pub(crate) fn items(self) -> Option<impl Iterator<Item = Self>> {
        let mut cursor = self.cursor();
        cursor.enter(b'[').then(|| std::iter::from_fn(move || cursor.has_next().then(|| cursor.value())))
    }

    pub(crate) fn members(self) -> Option<Members<'a>> {
        let mut cursor = self.cursor();
        let next = |cursor: &mut Cursor<'a>| Some((cursor.next_key()?.string()?, cursor.value()));
        cursor.enter(b'{').then(|| Members(std::iter::from_fn(|| next(&mut cursor)).collect()))
    }
}

/// An object's members, with keys decoded.
#[derive(Default)]
pub(crate) struct Members<'a>(pub(crate) Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Members<'a> {
    /// The first member of that name. A null counts as absent, since many servers write one for "not set".
    pub(crate) fn get(&self, name: &str) -> Option<Json<'a>> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| *value).filter(|value| !value.is_null())
    }

    pub(crate) fn string(&self, name: &str) -> Option<Cow<'a, str>> {
        self.get(name)?.string()
    }

    pub(crate) fn object(&self, name: &str) -> Option<Self> {
        self.get(name)?.members()
    }
}

/// A position in valid JSON.
#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    /// The first byte of the next value or closing bracket.
    pub(crate) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' | b',' | b':' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Steps into the next value if it starts with `bracket`.
    pub(crate) fn enter(&mut self, bracket: u8) -> bool {
        let found = self.peek() == Some(bracket);
        self.at += usize::from(found);
        found
    }

    /// Whether the entered list or object has more; if not, steps out of it.
    pub(crate) fn has_next(&mut self) -> bool {
        !(self.enter(b']') || self.enter(b'}') || self.peek().is_none())
    }

    pub(crate) fn next_key(&mut self) -> Option<Json<'a>> {
        self.has_next().then(|| self.value())
    }

    /// Takes the next value whole, without recursion.
    pub(crate) fn value(&mut self) -> Json<'a> {
        self.peek();
        let (start, mut depth) = (self.at, 0_usize);
        while let Some(byte) = self.peek() {
            self.token(byte);
            match byte {
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
        Json(&self.text[start..self.at])
    }

    /// The next key or scalar at any depth, with its offset.
    pub(crate) fn next_scalar(&mut self) -> Option<(usize, Json<'a>)> {
        while matches!(self.peek()?, b'{' | b'[' | b'}' | b']') {
            self.at += 1;
        }
        Some((self.at, self.value()))
    }

    fn token(&mut self, first: u8) {
        let rest = &self.text.as_bytes()[self.at + 1..];
        let is_escaped =
            |quote: usize| rest[..quote].iter().rev().take_while(|b| **b == b'\\').count() % 2 == 1;
        let length = match first {
            b'{' | b'[' | b'}' | b']' => Some(0),
            b'"' => memchr::memchr_iter(b'"', rest).find(|quote| !is_escaped(*quote)).map(|quote| quote + 1),
            _ => rest.iter().position(|byte| matches!(byte, b',' | b']' | b'}' | ..=b' ')),
        };
        self.at += 1 + length.unwrap_or(rest.len());
    }
}

/// An object being written.
pub(crate) struct Object(String);

impl Object {
    pub(crate) fn new() -> Self {
        Self(String::from("{"))
    }

    /// Adds a member whose key needs no escaping and whose value is JSON text.
    pub(crate) fn json(mut self, key: &str, json: &str) -> Self {
        // Room for what usually follows a large value, so that it is not copied again.
        self.0.reserve(json.len() + 256);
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
    ["[", &items.join(","), "]"].concat()
}

pub(crate) fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// Writes a comma unless a list or object has just been opened.
pub(crate) fn separate(out: &mut String) {
    if !out.ends_with(['{', '[']) {
        out.push(',');
    }
}

struct Lossy;

impl serde::de::Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}
