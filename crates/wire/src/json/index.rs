//! One pass over JSON text that checks its syntax and notes where its values are. It copies and decodes nothing.

use std::borrow::Cow;

use super::string::{check_string, unescape};
use super::{Raw, RawValue};

/// Valid JSON text, with the place of each key and value in the order of the text.
pub struct Index<'a> {
    text: &'a str,
    entries: Vec<Entry>,
    depth: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    end: u32,
    /// The entry after this one and all that is inside it.
    next: u32,
    kind: Kind,
    has_escape: bool,
}

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `null`.
    Null,
    /// `true` or `false`.
    Boolean,
    /// A number.
    Number,
    /// A string.
    String,
    /// An array.
    Array,
    /// An object.
    Object,
}

/// One key or value in an [`Index`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    index: &'a Index<'a>,
    at: u32,
}

/// `text` without the space around it, if it is one JSON value.
pub fn checked(text: &str) -> Option<&str> {
    Index::down_to(text, 0).map(|_| text.trim_ascii())
}

impl<'a> Index<'a> {
    /// `None` unless `text` is one JSON value, of less than 4 GiB.
    pub fn new(text: &'a str) -> Option<Self> {
        Self::down_to(text, usize::MAX)
    }

    /// The same, but arrays and objects look empty below `levels` of them. All of the text is still checked.
    pub(crate) fn down_to(text: &'a str, levels: usize) -> Option<Self> {
        u32::try_from(text.len()).ok()?;
        let (entries, open) = (Vec::with_capacity(16), Vec::with_capacity(8));
        let mut scan =
            Scan { bytes: text.as_bytes(), levels, entries, open, in_object: Vec::with_capacity(16) };
        let depth = scan.run()?;
        Some(Self { text, entries: scan.entries, depth })
    }

    /// The whole value.
    pub fn root(&self) -> Node<'_> {
        Node { index: self, at: 0 }
    }

    /// The most arrays and objects that lie inside one another.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Whether any object has two members of one name.
    pub fn has_duplicate_key(&self) -> bool {
        /// Up to this many, comparing each pair is quicker than sorting.
        const FEW: usize = 16;
        let mut keys = Vec::new();
        let nodes = (0..self.entries.len() as u32).map(|at| Node { index: self, at });
        nodes.filter(|node| node.kind() == Kind::Object).any(|object| {
            keys.clear();
            keys.extend(object.members().map(|(key, _)| key.string()));
            if keys.len() <= FEW {
                return (1..keys.len()).any(|at| keys[..at].contains(&keys[at]));
            }
            keys.sort_unstable();
            keys.windows(2).any(|pair| pair[0] == pair[1])
        })
    }
}

impl<'a> Node<'a> {
    #[inline]
    fn entry(self) -> &'a Entry {
        &self.index.entries[self.at as usize]
    }

    /// A number that no other node of its index has.
    #[inline]
    pub fn id(self) -> u32 {
        self.at
    }

    /// Its type.
    #[inline]
    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    /// Its JSON text.
    #[inline]
    pub fn text(self) -> &'a str {
        &self.index.text[self.entry().start as usize..self.entry().end as usize]
    }

    /// A copy of its JSON text.
    pub fn to_raw(self) -> Raw {
        RawValue::valid(self.text().to_owned())
    }

    /// The value of a string, with U+FFFD for half a surrogate pair. Of any other type it is the JSON text.
    #[inline]
    pub fn string(self) -> Cow<'a, str> {
        let Entry { start, end, kind, has_escape, .. } = *self.entry();
        let quotes = usize::from(kind == Kind::String);
        let inside = &self.index.text[start as usize + quotes..end as usize - quotes];
        if has_escape { unescape(inside).unwrap_or_else(Cow::Owned) } else { Cow::Borrowed(inside) }
    }

    /// An array's items. Any other type has none.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        self.children(Kind::Array)
    }

    /// An object's keys and values. Any other type has none.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> + Clone {
        let mut children = self.children(Kind::Object);
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    #[inline]
    fn children(self, of: Kind) -> impl Iterator<Item = Self> + Clone {
        let (mut at, end) = (self.at + 1, if self.kind() == of { self.entry().next } else { 0 });
        std::iter::from_fn(move || {
            let child = (at < end).then_some(Self { at, ..self })?;
            at = child.entry().next;
            Some(child)
        })
    }
}

/// It never recurses, and a level that is not indexed costs one byte.
struct Scan<'a> {
    bytes: &'a [u8],
    levels: usize,
    entries: Vec<Entry>,
    /// The entries of the arrays and objects that have not ended.
    open: Vec<usize>,
    /// The same for every level: whether it is an object.
    in_object: Vec<bool>,
}

impl Scan<'_> {
    /// Gives the depth.
    fn run(&mut self) -> Option<usize> {
        let (mut at, mut depth) = (0, 0);
        loop {
            if self.in_object.last() == Some(&true) {
                let start = self.past_space(at);
                let end = self.expect(b'"', start).and_then(|_| self.string(start))?;
                at = self.expect(b':', self.past_space(end))?;
            }
            let start = self.past_space(at);
            at = match *self.bytes.get(start)? {
                b'"' => self.string(start)?,
                bracket @ (b'{' | b'[') => {
                    self.enter(start, bracket == b'{');
                    depth = depth.max(self.in_object.len());
                    at = self.past_space(start + 1);
                    if !matches!(self.bytes.get(at)?, b'}' | b']') {
                        continue;
                    }
                    at
                }
                _ => self.literal(start)?,
            };
            loop {
                at = self.past_space(at) + 1;
                match (self.bytes.get(at - 1), self.in_object.last()) {
                    (Some(b','), Some(_)) => break,
                    (Some(b'}'), Some(true)) | (Some(b']'), Some(false)) => self.leave(at),
                    (None, None) => return Some(depth),
                    _ => return None,
                }
            }
        }
    }

    #[inline(always)]
    fn past_space(&self, mut at: usize) -> usize {
        while self
            .bytes
            .get(at)
            .is_some_and(|byte| *byte <= b' ' && matches!(byte, b' ' | b'\t' | b'\n' | b'\r'))
        {
            at += 1;
        }
        at
    }

    #[inline(always)]
    fn expect(&self, byte: u8, at: usize) -> Option<usize> {
        (self.bytes.get(at) == Some(&byte)).then_some(at + 1)
    }

    #[inline(always)]
    fn string(&mut self, start: usize) -> Option<usize> {
        let (end, has_escape) = check_string(self.bytes, start + 1)?;
        self.note(Kind::String, start, end, has_escape);
        Some(end)
    }

    fn literal(&mut self, start: usize) -> Option<usize> {
        let (kind, length) = match &self.bytes[start..] {
            [b'n', b'u', b'l', b'l', ..] => (Kind::Null, 4),
            [b't', b'r', b'u', b'e', ..] => (Kind::Boolean, 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Kind::Boolean, 5),
            rest => (Kind::Number, rest.len() - after_number(rest)?.len()),
        };
        self.note(kind, start, start + length, false);
        Some(start + length)
    }

    fn enter(&mut self, start: usize, is_object: bool) {
        if self.in_object.len() <= self.levels {
            self.open.push(self.entries.len());
        }
        self.note(if is_object { Kind::Object } else { Kind::Array }, start, start, false);
        self.in_object.push(is_object);
    }

    fn leave(&mut self, end: usize) {
        self.in_object.pop();
        if self.in_object.len() <= self.levels
            && let Some(at) = self.open.pop()
        {
            let next = self.entries.len() as u32;
            self.entries[at] = Entry { end: end as u32, next, ..self.entries[at] };
        }
    }

    #[inline(always)]
    fn note(&mut self, kind: Kind, start: usize, end: usize, has_escape: bool) {
        if self.in_object.len() <= self.levels {
            let next = self.entries.len() as u32 + 1;
            self.entries.push(Entry { start: start as u32, end: end as u32, next, kind, has_escape });
        }
    }
}

fn after_number(bytes: &[u8]) -> Option<&[u8]> {
    fn after_digits(bytes: &[u8]) -> Option<&[u8]> {
        let count = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(&bytes[count..])
    }
    let unsigned = bytes.strip_prefix(b"-").unwrap_or(bytes);
    let mut rest = unsigned.strip_prefix(b"0").or_else(|| after_digits(unsigned))?;
    if let [b'.', fraction @ ..] = rest {
        rest = after_digits(fraction)?;
    }
    match rest {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => after_digits(exponent),
        _ => Some(rest),
    }
}
