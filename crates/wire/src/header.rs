//! The HTTP headers that mirror parts of a request's body (2026-07-28, Streamable HTTP).

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::json::Object;
use crate::method;

/// Mirrors the revision.
pub const PROTOCOL_VERSION: &str = "mcp-protocol-version";
/// Mirrors the method.
pub const METHOD: &str = "mcp-method";
/// Mirrors the parameter that [`name_parameter`] gives.
pub const NAME: &str = "mcp-name";
/// Starts the name of a header that mirrors a tool's argument.
pub const PARAM_PREFIX: &str = "mcp-param-";
/// Names a legacy session.
pub const SESSION_ID: &str = "mcp-session-id";
/// Resumes a legacy stream.
pub const LAST_EVENT_ID: &str = "last-event-id";

const ANNOTATION: &str = "x-mcp-header";
const OPEN: &str = "=?base64?";
const CLOSE: &str = "?=";
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// The parameter of `method` that `Mcp-Name` mirrors, if it has one.
pub fn name_parameter(method: &str) -> Option<&'static str> {
    match method {
        method::TOOLS_CALL | method::PROMPTS_GET => Some("name"),
        method::RESOURCES_READ => Some("uri"),
        method::TASKS_GET | method::TASKS_UPDATE | method::TASKS_CANCEL => Some("taskId"),
        _ => None,
    }
}

/// Any text as a header value, in Base64 where it would not survive as it is.
pub fn encode(value: &str) -> Cow<'_, str> {
    if value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && value.trim() == value
        && wrapped(value).is_none()
    {
        return Cow::Borrowed(value);
    }
    Cow::Owned(format!("{OPEN}{}{CLOSE}", STANDARD.encode(value)))
}

/// The text that a header value stands for, or `None` if it is malformed.
pub fn decode(value: &[u8]) -> Option<Cow<'_, str>> {
    let value = std::str::from_utf8(value).ok().filter(|value| value.is_ascii())?;
    match wrapped(value) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned),
        None => Some(Cow::Borrowed(value)),
    }
}

fn wrapped(value: &str) -> Option<&str> {
    value.strip_prefix(OPEN)?.strip_suffix(CLOSE)
}

/// The arguments of one tool that `x-mcp-header` mirrors into headers.
#[derive(Clone, Debug, Default)]
pub struct ParamHeaders(Vec<Mirrored>);

#[derive(Clone, Debug)]
struct Mirrored {
    header: String,
    path: Vec<String>,
}

/// Why a schema's `x-mcp-header` annotations cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidAnnotation {
    /// The value is not an RFC 9110 token.
    #[error("an x-mcp-header is not a valid header name")]
    Name,
    /// Two are equal but for case.
    #[error("two x-mcp-header annotations name the same header")]
    Repeated,
    /// It stands on a type that has no header form.
    #[error("an x-mcp-header is on a property that is not a string, boolean or integer")]
    Type,
    /// It is under an array, a reference or a combinator.
    #[error("an x-mcp-header is not reached through `properties` alone")]
    Place,
}

impl ParamHeaders {
    /// Finds the annotations in a tool's input schema.
    pub fn from_schema(schema: &Value) -> Result<Self, InvalidAnnotation> {
        let mut found = Self::default();
        found.collect(schema, Some(&[]))?;
        Ok(found)
    }

    /// Whether the tool mirrors nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The headers for these arguments, as lower-case names and encoded values.
    pub fn headers(&self, arguments: &Object) -> Vec<(String, String)> {
        let header = |one: &Mirrored| Some((one.header.clone(), encode(&one.text(arguments)?).into_owned()));
        self.0.iter().filter_map(header).collect()
    }

    /// The name of the first header that is missing, malformed or differs from its argument.
    pub fn mismatch<'h>(
        &self,
        arguments: &Object,
        header: impl Fn(&str) -> Option<&'h [u8]>,
    ) -> Option<&str> {
        let agrees = |one: &&Mirrored| match (one.text(arguments), header(&one.header).map(decode)) {
            (None, None) => true,
            (Some(text), Some(Some(sent))) if one.argument(arguments).is_some_and(Value::is_number) => {
                sent.parse().ok().and_then(integer_text).is_some_and(|sent| sent == text)
            }
            (Some(text), Some(Some(sent))) => sent == text,
            _ => false,
        };
        self.0.iter().find(|one| !agrees(one)).map(|one| one.header.as_str())
    }

    /// `path` is `None` once the way from the root has taken a step other than `properties`.
    fn collect(&mut self, schema: &Value, path: Option<&[String]>) -> Result<(), InvalidAnnotation> {
        if let Value::Array(schemas) = schema {
            return schemas.iter().try_for_each(|schema| self.collect(schema, None));
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                ANNOTATION => self.add(value, &schema["type"], path)?,
                "const" | "default" | "enum" | "examples" => {}
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                    let path = path.filter(|_| keyword == "properties");
                    for (name, schema) in value.as_object().into_iter().flatten() {
                        let path = path.map(|path| [path, std::slice::from_ref(name)].concat());
                        self.collect(schema, path.as_deref())?;
                    }
                }
                _ => self.collect(value, None)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &Value, kind: &Value, path: Option<&[String]>) -> Result<(), InvalidAnnotation> {
        let path = path.filter(|path| !path.is_empty()).ok_or(InvalidAnnotation::Place)?;
        let in_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
        let name = name.as_str().filter(|name| !name.is_empty() && name.bytes().all(in_token));
        let header = format!("{PARAM_PREFIX}{}", name.ok_or(InvalidAnnotation::Name)?.to_ascii_lowercase());
        let kinds = kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice);
        let mut kinds = kinds.iter().filter(|kind| *kind != "null").peekable();
        if kinds.peek().is_none()
            || !kinds.all(|kind| matches!(kind.as_str(), Some("string" | "boolean" | "integer")))
        {
            return Err(InvalidAnnotation::Type);
        }
        if self.0.iter().any(|other| other.header == header) {
            return Err(InvalidAnnotation::Repeated);
        }
        self.0.push(Mirrored { header, path: path.to_vec() });
        Ok(())
    }
}

impl Mirrored {
    fn argument<'a>(&self, arguments: &'a Object) -> Option<&'a Value> {
        let (first, rest) = self.path.split_first()?;
        rest.iter().try_fold(arguments.get(first)?, |value, key| value.get(key))
    }

    fn text<'a>(&self, arguments: &'a Object) -> Option<Cow<'a, str>> {
        match self.argument(arguments)? {
            Value::String(text) => Some(Cow::Borrowed(text)),
            Value::Bool(flag) => Some(Cow::Owned(flag.to_string())),
            Value::Number(number) => number.as_f64().and_then(integer_text).map(Cow::Owned),
            _ => None,
        }
    }
}

/// `42`, `42.0` and `4.2e1` are one integer. Past 2^53 - 1 a number has no header form.
fn integer_text(number: f64) -> Option<String> {
    (number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER).then(|| (number as i64).to_string())
}
