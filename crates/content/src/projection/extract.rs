use std::time::{Duration, Instant};

use regex::{Regex, RegexBuilder};

use crate::json::{Object, quote, separate};
use crate::path::Step;
use crate::{FieldRule, Path, RuleError};

/// A match of one byte makes a record that names every group.
const MAX_RECORD_BYTES: usize = 64 << 20;
/// One search takes linear time, but each may read to the end of the text, and the engine counts no steps. So all the
/// searches together get this long, and a microsecond for each byte: many times what one pass takes.
const LEAST_TIME: Duration = Duration::from_secs(2);

/// Turns prose into a list of records: one for each match, with a member for each named group.
#[derive(Debug, Clone)]
pub struct Extract {
    regex: Regex,
}

impl Extract {
    /// Compiles `source`, which needs at least one named group.
    pub fn new(source: &str) -> Result<Self, RuleError> {
        let regex = RegexBuilder::new(source).crlf(true).build().map_err(|cause| RuleError::regex(&cause))?;
        let extract = Self { regex };
        if extract.groups().next().is_none() {
            return Err(RuleError::new(
                "`extract` has no named group",
                "name each field, like (?<id>[0-9]+)",
            ));
        }
        Ok(extract)
    }

    /// The records as JSON. A group that took no part in a match is null. `None` if they are over budget.
    pub(super) fn records(&self, prose: &str) -> Option<String> {
        self.records_within(prose, MAX_RECORD_BYTES, LEAST_TIME + Duration::from_micros(prose.len() as u64))
    }

    fn records_within(&self, prose: &str, max_bytes: usize, max_time: Duration) -> Option<String> {
        let (mut records, began) = (String::from("["), Instant::now());
        for found in self.regex.captures_iter(prose) {
            if records.len() > max_bytes || began.elapsed() >= max_time {
                return None;
            }
            if found.get_match().is_empty() {
                continue;
            }
            let record = self.groups().fold(Object::new(), |record, group| {
                record.json(group, &found.name(group).map_or("null".into(), |text| quote(text.as_str())))
            });
            separate(&mut records);
            records.push_str(&record.end());
        }
        Some(records + "]")
    }

    pub(super) fn keep_all(&self) -> Vec<(Path, FieldRule)> {
        let path = |group: &str| Path { steps: vec![Step::Any, Step::Name(group.to_owned())] };
        self.groups().map(|group| (path(group), FieldRule::Text)).collect()
    }

    pub(super) fn check_path(&self, path: &Path) -> Result<(), RuleError> {
        let is_group =
            |step: &Step| *step == Step::Any || self.groups().any(|group| step.name() == Some(group));
        match &path.steps[..] {
            [record, field] if record.name().is_none() && is_group(field) => Ok(()),
            _ => {
                let paths: Vec<String> =
                    self.keep_all().iter().map(|(path, _)| format!("`{path}`")).collect();
                Err(RuleError::new(
                    format!("`{path}` is not a field of the records that `extract` makes"),
                    format!("they have {}", paths.join(", ")),
                ))
            }
        }
    }

    fn groups(&self) -> impl Iterator<Item = &str> {
        self.regex.capture_names().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_many_records_or_too_long_a_search_gives_none() {
        let extract = Extract::new("(?<letter>.)").unwrap();
        assert_eq!(extract.records_within("a", 20, Duration::MAX).unwrap(), r#"[{"letter":"a"}]"#);
        assert_eq!(extract.records_within("aaa", 20, Duration::MAX), None);
        assert_eq!(extract.records_within("a", 20, Duration::ZERO), None);
    }
}
