//! Reading and writing JSON as text, so that large values are never built and digits never parsed.

mod cursor;
mod write;

use std::borrow::Cow;

use hostward_wire::json::{RawValue, checked, unescape};

pub(crate) use self::cursor::Cursor;
pub(crate) use self::write::{Object, list, push_quoted, quote, separate};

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
        checked(text.trim_start_matches('\u{FEFF}')).map(Self)
    }

    /// For text that this crate wrote or has already parsed.
    pub(crate) fn written(text: &'a str) -> Self {
        Self(text)
    }

    pub(crate) fn text(self) -> &'a str {
        self.0
    }

    pub(crate) fn cursor(self) -> Cursor<'a> {
        Cursor::new(self.0)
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
        unescape(self.inside_quotes()?).ok()
    }

    /// A string's value. Half a surrogate pair, which JavaScript leaves when it cuts a string, is replaced.
    pub(crate) fn string(self) -> Option<Cow<'a, str>> {
        Some(unescape(self.inside_quotes()?).unwrap_or_else(Cow::Owned))
    }

    /// `text` as a JSON string. That is this value's own text if [`Self::string`] lent `text`.
    pub(crate) fn requoted(self, text: &str) -> Cow<'a, str> {
        let is_own = self.inside_quotes().is_some_and(|inside| std::ptr::eq(inside, text));
        if is_own { self.0.into() } else { quote(text).into() }
    }

    fn inside_quotes(self) -> Option<&'a str> {
        self.0.strip_prefix('"')?.strip_suffix('"')
    }

    pub(crate) fn items(self) -> Option<impl Iterator<Item = Self>> {
        let mut cursor = self.cursor();
        cursor.enter(b'[').then(|| std::iter::from_fn(move || cursor.has_next().then(|| cursor.value())))
    }

    pub(crate) fn members(self) -> Option<Members<'a>> {
        self.cursor().members()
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
