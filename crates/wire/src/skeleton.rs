use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Id;

/// What is known of a message that was too large to keep.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Oversized {
    /// Its id, so that the one request that it concerns can be failed.
    pub id: Option<Id>,
    /// Whether it has a method, which makes it a request or a notification and not a response.
    pub has_method: bool,
}

/// The id of a response whose envelope is sound, though its payload may not be JSON in UTF-8.
pub fn answered_id(bytes: &[u8]) -> Option<Id> {
    let mut skeleton = Skeleton::default();
    skeleton.feed(bytes);
    let envelope: Value = serde_json::from_slice(&skeleton.kept).ok()?;
    let is_response = envelope["jsonrpc"] == "2.0" && envelope.get("method").is_none();
    Id::from_value(&envelope["id"]).filter(|_| is_response)
}

/// The top level of a JSON object, with every nested value emptied as its bytes stream past.
///
/// Some SDKs write `id` after `result`, so the start of a message does not say whose it is.
#[derive(Debug, Default)]
pub(crate) struct Skeleton {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

/// Far above any real envelope. A longer top level is cut, and then tells nothing.
const MAX_KEPT: usize = 4096;

impl Skeleton {
    pub(crate) fn feed(&mut self, mut bytes: &[u8]) {
        loop {
            if self.in_string && !self.escaped && (self.depth > 1 || self.kept.len() == MAX_KEPT) {
                bytes = &bytes[memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len())..];
            }
            let Some((&byte, rest)) = bytes.split_first() else { return };
            bytes = rest;
            let depth_before = self.depth;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' if !self.in_string => self.depth += 1,
                b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if self.depth.min(depth_before) <= 1 && self.kept.len() < MAX_KEPT {
                self.kept.push(byte);
            }
        }
    }

    pub(crate) fn finish(&self) -> Oversized {
        #[derive(Deserialize)]
        struct Top<'a> {
            #[serde(borrow)]
            id: Option<&'a RawValue>,
            method: Option<&'a RawValue>,
        }
        serde_json::from_slice(&self.kept).map_or_else(
            |_| Oversized::default(),
            |top: Top| Oversized {
                id: top.id.and_then(|id| Id::from_json(id.get())),
                has_method: top.method.is_some(),
            },
        )
    }
}

/// Collects one message's bytes up to a limit, and past it only its [`Skeleton`].
#[derive(Debug)]
pub(crate) struct Bounded {
    max: usize,
    bytes: Vec<u8>,
    skipped: Option<Skeleton>,
}

impl Bounded {
    pub(crate) fn new(max: usize) -> Self {
        Self { max, bytes: Vec::new(), skipped: None }
    }

    pub(crate) fn extend(&mut self, more: &[u8]) {
        if self.skipped.is_none() && self.bytes.len() + more.len() <= self.max {
            return self.bytes.extend_from_slice(more);
        }
        let skeleton = self.skipped.get_or_insert_default();
        skeleton.feed(&std::mem::take(&mut self.bytes));
        skeleton.feed(more);
    }

    pub(crate) fn take(&mut self) -> Result<Vec<u8>, Oversized> {
        self.skipped
            .take()
            .map_or_else(|| Ok(std::mem::take(&mut self.bytes)), |skeleton| Err(skeleton.finish()))
    }
}
