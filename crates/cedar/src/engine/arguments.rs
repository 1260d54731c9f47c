//! The arguments that one policy reads: their Cedar types, from the pinned schemas, and their values.

use std::collections::BTreeMap;

use cedar_policy::RestrictedExpression;
use hostward_rules::arguments::Parameters;
use hostward_rules::suggest::nearest;
use serde_json::{Map, Value, json};

use super::error::Fault;
use super::syntax::Usage;

/// References and wrappers followed to find one value's type. It ends a cycle of them.
const MAX_INDIRECTIONS: usize = 16;

/// The members of an object that a policy reads.
#[derive(Debug, Default)]
pub(crate) struct Fields(BTreeMap<String, Field>);

#[derive(Debug)]
struct Field {
    shape: Shape,
    required: bool,
}

#[derive(Debug)]
enum Shape {
    /// Only tested with `has`, so any value will do.
    Presence,
    One(Scalar),
    Set(Scalar),
    Record(Fields),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Scalar {
    String,
    Long,
    Decimal,
    Boolean,
}

/// A place in a JSON Schema.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    root: &'a Value,
    at: &'a Value,
    nullable: bool,
}

impl Fields {
    /// Types what `usage` reads. `objects` describe the object in each request that the policy covers.
    pub(crate) fn new(usage: &Usage, objects: &[Part<'_>]) -> Result<Self, Fault> {
        let field = |(name, usage): (&String, &Usage)| {
            let parts: Vec<_> = objects.iter().filter_map(|object| object.member(name)).collect();
            if parts.is_empty() {
                return Err(unknown(name, objects));
            }
            let required = parts.len() == objects.len()
                && parts.iter().all(|part| !part.nullable)
                && objects.iter().all(|object| object.requires(name));
            Ok((name.clone(), Field { shape: Shape::new(name, usage, &parts)?, required }))
        };
        usage.members.iter().map(field).collect::<Result<_, _>>().map(Self)
    }

    /// The record's type in Cedar's JSON schema form.
    pub(crate) fn cedar_type(&self) -> Value {
        let attribute = |(name, field): (&String, &Field)| {
            let mut attribute = match &field.shape {
                Shape::Presence => Scalar::Boolean.cedar_type(),
                Shape::One(scalar) => scalar.cedar_type(),
                Shape::Set(scalar) => json!({ "type": "Set", "element": scalar.cedar_type() }),
                Shape::Record(fields) => fields.cedar_type(),
            };
            attribute["required"] = field.required.into();
            (name.clone(), attribute)
        };
        json!({ "type": "Record", "attributes": self.0.iter().map(attribute).collect::<Map<_, _>>() })
    }

    /// `None` when a value is not of its type. Leaving it out instead would slip it past a `forbid`.
    pub(crate) fn convert(&self, object: &Map<String, Value>) -> Option<RestrictedExpression> {
        let mut members = Vec::new();
        for (name, field) in &self.0 {
            let Some(value) = object.get(name).filter(|value| !value.is_null()) else { continue };
            let converted = match &field.shape {
                Shape::Presence => RestrictedExpression::new_bool(true),
                Shape::One(scalar) => scalar.convert(value)?,
                Shape::Set(scalar) => RestrictedExpression::new_set(
                    value.as_array()?.iter().map(|one| scalar.convert(one)).collect::<Option<Vec<_>>>()?,
                ),
                Shape::Record(fields) => {
                    fields.convert(value.as_object().filter(|inner| fields.is_spelled_in(inner))?)?
                }
            };
            members.push((name.clone(), converted));
        }
        RestrictedExpression::new_record(members).ok()
    }

    /// A server that ignores case would take another spelling for a member. The names of the arguments
    /// themselves were checked for this when they were parsed.
    fn is_spelled_in(&self, object: &Map<String, Value>) -> bool {
        let known: Parameters = self.0.keys().map(String::as_str).collect();
        object.keys().all(|name| known.miscased(name).is_none())
    }
}

impl Shape {
    fn new(name: &str, usage: &Usage, parts: &[Part<'_>]) -> Result<Self, Fault> {
        if !usage.whole {
            let presence = usage.members.is_empty();
            return if presence { Ok(Self::Presence) } else { Fields::new(usage, parts).map(Self::Record) };
        }
        let types: Option<Vec<_>> = parts.iter().map(Part::value_type).collect();
        match types.as_deref().filter(|_| usage.members.is_empty()) {
            Some([first @ (is_set, scalar), rest @ ..]) if rest.iter().all(|other| other == first) => {
                Ok(if *is_set { Self::Set(*scalar) } else { Self::One(*scalar) })
            }
            Some(_) => Err(Fault::new(
                format!("`{name}` has different types in the tools that this policy covers"),
                "name one tool in the scope: `resource == Tool::\"SERVER/TOOL\"`",
            )
            .at(name)),
            None => Err(Fault::new(
                format!(
                    "`{name}` is an object or a list of objects or lists, which cannot be compared whole"
                ),
                "test an object's members one by one",
            )
            .at(name)),
        }
    }
}

impl Scalar {
    fn cedar_type(self) -> Value {
        match self {
            Self::String => json!({ "type": "String" }),
            Self::Long => json!({ "type": "Long" }),
            Self::Boolean => json!({ "type": "Boolean" }),
            Self::Decimal => json!({ "type": "Extension", "name": "decimal" }),
        }
    }

    /// Numbers are never rounded: Cedar refuses a decimal with an exponent or more than four places.
    fn convert(self, value: &Value) -> Option<RestrictedExpression> {
        let digits = || {
            let text = value.as_number()?.as_str();
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            Some((whole, fraction.trim_end_matches('0')))
        };
        Some(match self {
            Self::String => RestrictedExpression::new_string(value.as_str()?.to_owned()),
            Self::Boolean => RestrictedExpression::new_bool(value.as_bool()?),
            Self::Long => {
                let (whole, _) = digits().filter(|(_, fraction)| fraction.is_empty())?;
                RestrictedExpression::new_long(whole.parse().ok()?)
            }
            Self::Decimal => {
                let (whole, fraction) = digits()?;
                RestrictedExpression::new_decimal(format!("{whole}.{fraction:0<1}"))
            }
        })
    }
}

impl<'a> Part<'a> {
    pub(crate) fn root(schema: &'a Value) -> Self {
        Self { root: schema, at: schema, nullable: false }.enter(schema)
    }

    /// Looks through local references, and through the ways of writing "this or null".
    fn enter(self, mut at: &'a Value) -> Self {
        let mut nullable = false;
        for _ in 0..MAX_INDIRECTIONS {
            let branches = ["anyOf", "oneOf", "allOf"].iter().filter_map(|key| at[key].as_array()).flatten();
            let (nulls, others): (Vec<_>, Vec<_>) = branches.partition(|branch| branch["type"] == "null");
            let target = at["$ref"].as_str().and_then(|to| self.root.pointer(to.strip_prefix('#')?));
            nullable |= !nulls.is_empty() || words(&at["type"]).any(|word| word == "null");
            match (target, others.as_slice()) {
                _ if at.get("type").is_some() && (target.is_none() || at.get("properties").is_some()) => {
                    break;
                }
                (Some(inner), _) | (None, &[inner]) => at = inner,
                _ => break,
            }
        }
        Self { at, nullable, ..self }
    }

    fn member(self, name: &str) -> Option<Self> {
        Some(self.enter(self.at["properties"].get(name)?))
    }

    fn requires(self, name: &str) -> bool {
        words(&self.at["required"]).any(|required| required == name)
    }

    /// Whether it is a list, and of what.
    fn value_type(&self) -> Option<(bool, Scalar)> {
        match self.type_name() {
            Some("array") => Some((true, self.enter(&self.at["items"]).scalar()?)),
            _ => Some((false, self.scalar()?)),
        }
    }

    /// A value with no single type is taken to be a string. Anything else then fails to convert.
    fn scalar(self) -> Option<Scalar> {
        match self.type_name() {
            Some("object" | "array") => None,
            Some("integer") => Some(Scalar::Long),
            Some("number") => Some(Scalar::Decimal),
            Some("boolean") => Some(Scalar::Boolean),
            _ => Some(Scalar::String),
        }
    }

    fn type_name(self) -> Option<&'a str> {
        let mut names = words(&self.at["type"]).filter(|name| *name != "null");
        names.next().filter(|_| names.next().is_none())
    }
}

/// A string, or the strings in an array.
fn words(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str)
}

fn unknown(name: &str, objects: &[Part<'_>]) -> Fault {
    let known = objects.iter().filter_map(|object| object.at["properties"].as_object()).flat_map(Map::keys);
    let help = match nearest(name, known.map(String::as_str)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`hostward list --json` shows each tool's arguments".to_owned(),
    };
    Fault::new(format!("nothing that this policy covers has an argument `{name}`"), help).at(name)
}
