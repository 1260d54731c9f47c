//! Groups the values of a result by the path that would keep them.

use indexmap::IndexMap;

use crate::Path;
use crate::json::{Cursor, Json};
use crate::path::Step;

/// More than anyone would review.
const MAX_FIELDS: usize = 500;

/// Whatever lies deeper is one value.
const MAX_STEPS: usize = 16;

#[derive(Default)]
pub(super) struct Survey<'a> {
    pub(super) columns: IndexMap<Path, Column<'a>>,
    pub(super) has_more: bool,
}

#[derive(Default)]
pub(super) struct Column<'a> {
    pub(super) values: Vec<Json<'a>>,
    pub(super) place: Place,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// How many lists enclose the value.
    pub(super) lists: usize,
    /// Whether a key on the way to it is data, which only `*` can match.
    pub(super) under_any_key: bool,
}

pub(super) fn of(source: Json<'_>) -> Survey<'_> {
    let mut survey = Survey::default();
    survey.visit(&mut source.cursor(), &mut Path { steps: Vec::new() }, Place::default());
    survey
}

impl<'a> Survey<'a> {
    fn visit(&mut self, cursor: &mut Cursor<'a>, path: &mut Path, place: Place) {
        let is_object = cursor.peek() == Some(b'{');
        if path.steps.len() == MAX_STEPS || !(cursor.enter(b'{') || cursor.enter(b'[')) {
            return self.record(path, cursor.value(), place);
        }
        while cursor.has_next() {
            let (step, place) = match is_object.then(|| cursor.value().string()).flatten() {
                Some(key) if is_field_name(&key) => (Step::Name(key.into_owned()), place),
                Some(_) => (Step::Any, Place { under_any_key: true, ..place }),
                None => (Step::Any, Place { lists: place.lists + 1, ..place }),
            };
            path.steps.push(step);
            self.visit(cursor, path, place);
            path.steps.pop();
        }
    }

    fn record(&mut self, path: &Path, value: Json<'a>, place: Place) {
        if let Some(column) = self.columns.get_mut(path) {
            column.values.push(value);
            column.place.under_any_key |= place.under_any_key;
        } else if self.columns.len() < MAX_FIELDS {
            self.columns.insert(path.clone(), Column { values: vec![value], place });
        } else {
            self.has_more = true;
        }
    }
}

/// A name in a path counts as the operator's word and never taints, so only a key that looks like code is copied.
fn is_field_name(key: &str) -> bool {
    key.len() <= 48
        && key.starts_with(|c: char| c.is_ascii_alphabetic() || matches!(c, '_' | '@' | '$'))
        && key.bytes().skip(1).all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.'))
}
