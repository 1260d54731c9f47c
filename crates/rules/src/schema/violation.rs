//! Words a failed validation from the schema alone.
//!
//! The schema is pinned, but the value is not: it may hold an expanded handle or a server's reply. So no value
//! is quoted, and a key only where the schema has the same name.

use std::collections::HashSet;
use std::fmt;

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use serde_json::Value;

use super::keywords::{subschemas, unescape};
use super::members;

const MAX_LISTED: usize = 5;
/// Characters quoted from the schema at one place.
const MAX_QUOTED: usize = 300;

/// How a value fails a schema, in words that a model may read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Violations {
    listed: Vec<String>,
    more: usize,
}

impl Violations {
    pub(crate) fn whole(reason: &str) -> Self {
        Self { listed: vec![reason.to_owned()], more: 0 }
    }

    pub(super) fn describe<'a>(
        mut errors: impl Iterator<Item = ValidationError<'a>>,
        schema: &Value,
        instance: &Value,
    ) -> Self {
        let mut wording = Wording { schema, instance, names: HashSet::new() };
        wording.learn_names(schema);
        let listed = errors.by_ref().take(MAX_LISTED).map(|error| wording.sentence(&error, true)).collect();
        Self { listed, more: errors.count() }
    }
}

impl fmt::Display for Violations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.listed.join("; "))?;
        if self.more > 0 {
            write!(f, "; and {} more", self.more)?;
        }
        Ok(())
    }
}

struct Wording<'a> {
    schema: &'a Value,
    instance: &'a Value,
    names: HashSet<&'a str>,
}

impl<'a> Wording<'a> {
    fn learn_names(&mut self, schema: &'a Value) {
        self.names.extend(members(&schema["properties"]));
        subschemas(schema).into_iter().for_each(|(.., inner)| self.learn_names(inner));
    }

    fn sentence(&self, error: &ValidationError<'_>, with_alternatives: bool) -> String {
        let demand = match error.kind() {
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } if with_alternatives => {
                let firsts = context.iter().filter_map(|errors| errors.first()).take(MAX_LISTED);
                let reasons: Vec<_> = firsts.map(|error| self.sentence(error, false)).collect();
                format!("fits none of its alternatives ({})", reasons.join(", or "))
            }
            Kind::AdditionalProperties { .. } => self.only_listed_properties(error),
            kind => demand(kind),
        };
        format!("{} {demand}", self.place(error.instance_path().as_str()))
    }

    fn only_listed_properties(&self, error: &ValidationError<'_>) -> String {
        let parent =
            error.schema_path().as_str().rsplit_once('/').and_then(|(at, _)| self.schema.pointer(at));
        match parent.filter(|parent| parent.get("patternProperties").is_none()) {
            Some(parent) => {
                format!("may have only the properties {}", quote(&members(&parent["properties"]).collect()))
            }
            None => demand(error.kind()),
        }
    }

    /// A JSONPath, with `*` for a key that the schema does not name.
    fn place(&self, pointer: &str) -> String {
        let (mut path, mut value) = (String::from("$"), self.instance);
        for step in pointer.split('/').skip(1).map(unescape) {
            if let (Value::Array(_), Ok(index)) = (value, step.parse::<usize>()) {
                path += &format!("[{index}]");
                value = &value[index];
            } else {
                path.push('.');
                path += if self.names.contains(step.as_str()) { &step } else { "*" };
                value = &value[&step];
            }
        }
        path
    }
}

fn demand(kind: &Kind) -> String {
    match kind {
        Kind::Required { property } => format!("lacks the required property {}", quote(property)),
        Kind::Type { kind: TypeKind::Single(one) } => format!("must be of type {one}"),
        Kind::Type { kind: TypeKind::Multiple(set) } => {
            format!("must be of type {}", set.iter().map(|one| one.as_str()).collect::<Vec<_>>().join(" or "))
        }
        Kind::Enum { options } => format!("must be one of {}", quote(options)),
        Kind::Constant { expected_value } => format!("must be {}", quote(expected_value)),
        Kind::Pattern { pattern } => format!("must match the pattern {}", quote(&pattern.as_str().into())),
        Kind::BacktrackLimitExceeded { .. } => "takes too long to match against its pattern".into(),
        Kind::Minimum { limit } => format!("must be at least {}", quote(limit)),
        Kind::Maximum { limit } => format!("must be at most {}", quote(limit)),
        Kind::ExclusiveMinimum { limit } => format!("must be greater than {}", quote(limit)),
        Kind::ExclusiveMaximum { limit } => format!("must be less than {}", quote(limit)),
        Kind::MultipleOf { multiple_of } => format!("must be a multiple of {}", quote(multiple_of)),
        Kind::MinLength { limit } => format!("must have at least {limit} characters"),
        Kind::MaxLength { limit } => format!("must have at most {limit} characters"),
        Kind::MinItems { limit } => format!("must have at least {limit} items"),
        Kind::MaxItems { limit } => format!("must have at most {limit} items"),
        Kind::AdditionalItems { limit } => format!("must have at most {limit} items"),
        Kind::MinProperties { limit } => format!("must have at least {limit} properties"),
        Kind::MaxProperties { limit } => format!("must have at most {limit} properties"),
        Kind::UniqueItems => "must not repeat an item".into(),
        Kind::AdditionalProperties { .. } | Kind::UnevaluatedProperties { .. } => {
            "has a property that the schema does not list".into()
        }
        Kind::FalseSchema => "is not allowed".into(),
        Kind::AnyOf { .. } | Kind::OneOfNotValid { .. } => "fits none of its alternatives".into(),
        Kind::OneOfMultipleValid { .. } => "must fit only one of its alternatives".into(),
        other => format!("breaks the schema's `{}` rule", other.keyword()),
    }
}

fn quote(from_schema: &Value) -> String {
    crate::pins::excerpt(&from_schema.to_string(), MAX_QUOTED)
}
