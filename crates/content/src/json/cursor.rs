use hostward_wire::json::string_end;

use super::{Json, Members};

/// A position in valid JSON.
#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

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
        let next = self.peek();
        let closes = matches!(next, Some(b']' | b'}'));
        self.at += usize::from(closes);
        next.is_some() && !closes
    }

    pub(crate) fn next_key(&mut self) -> Option<Json<'a>> {
        self.has_next().then(|| self.value())
    }

    /// Takes the next value if it is an object.
    pub(crate) fn members(&mut self) -> Option<Members<'a>> {
        let next = |cursor: &mut Self| Some((cursor.next_key()?.string()?, cursor.value()));
        self.enter(b'{').then(|| Members(std::iter::from_fn(|| next(self)).collect()))
    }

    /// Takes the next value whole, without recursion.
    pub(crate) fn value(&mut self) -> Json<'a> {
        let first = self.peek();
        let (bytes, start) = (self.text.as_bytes(), self.at);
        self.at = match first {
            Some(b'"') => string_end(bytes, start + 1),
            Some(b'{' | b'[') => container_end(bytes, start + 1),
            Some(_) => literal_end(bytes, start + 1),
            None => start,
        };
        Json(&self.text[start..self.at])
    }

    /// The next key or scalar at any depth, with its offset.
    pub(crate) fn next_scalar(&mut self) -> Option<(usize, Json<'a>)> {
        while matches!(self.peek()?, b'{' | b'[' | b'}' | b']') {
            self.at += 1;
        }
        Some((self.at, self.value()))
    }
}

// Each of these takes the offset after a value's first byte, and gives the offset after its last.

fn literal_end(bytes: &[u8], at: usize) -> usize {
    let length = bytes[at..].iter().position(|byte| matches!(byte, b',' | b']' | b'}' | ..=b' '));
    length.map_or(bytes.len(), |length| at + length)
}

fn container_end(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 1_usize;
    while let Some(byte) = bytes.get(at).filter(|_| depth > 0) {
        at += 1;
        match byte {
            b'"' => at = string_end(bytes, at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    at
}
