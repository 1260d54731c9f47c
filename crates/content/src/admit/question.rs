//! A server's questions: elicitation, sampling and roots.

use hostward_wire::json::RawValue;
use hostward_wire::method;

use super::shape::{Fields, ROLE, Shape};
use super::{Admission, Pass};
use crate::admitted::note;
use crate::json::{Json, Members, Object, list};
use crate::{Admitted, Trust};

/// Why a server's question cannot be put to anyone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum QuestionError {
    /// Its method is not one of the three.
    #[error("the server asked for a kind of input that the protocol does not have")]
    UnknownKind,
    /// A required field is missing or of the wrong type.
    #[error("the server's request for input is malformed")]
    Malformed,
    /// Its URL is not a plain web address.
    #[error(
        "the server asked to open a URL that is not http or https, or that holds hidden characters or a secret"
    )]
    UnsafeUrl,
    /// A question cannot be paged, so it must fit whole.
    #[error("the server's request for input is larger than max_result ({0} bytes)")]
    TooLarge(usize),
}

const TYPE: (&str, Shape) =
    ("type", Shape::Word(&["object", "string", "number", "integer", "boolean", "array", "null"]));
const TITLE: (&str, Shape) = ("title", Shape::Text);
const DESCRIPTION: (&str, Shape) = ("description", Shape::Text);
const ENUM: (&str, Shape) = ("enum", Shape::List(&Shape::Data));
const CHOICES: Shape = Shape::List(&Shape::Record(&[TYPE, ("const", Shape::Data), TITLE]));

const FORM_FIELD: Shape = Shape::Record(&[
    TYPE,
    TITLE,
    DESCRIPTION,
    ("default", Shape::Data),
    ("format", Shape::Word(&["email", "uri", "date", "date-time"])),
    ("minLength", Shape::Number),
    ("maxLength", Shape::Number),
    ("minimum", Shape::Number),
    ("maximum", Shape::Number),
    ("minItems", Shape::Number),
    ("maxItems", Shape::Number),
    ENUM,
    ("enumNames", Shape::List(&Shape::Text)),
    ("oneOf", CHOICES),
    ("anyOf", CHOICES),
    ("items", Shape::Record(&[TYPE, ENUM, ("anyOf", CHOICES)])),
]);

const FORM: Shape =
    Shape::Record(&[TYPE, ("properties", Shape::Map(&FORM_FIELD)), ("required", Shape::List(&Shape::Text))]);

/// `includeContext` is absent on purpose: it asks for what other servers said.
const SAMPLING: Fields = &[
    ("temperature", Shape::Number),
    ("stopSequences", Shape::List(&Shape::Text)),
    ("metadata", Shape::Map(&Shape::Data)),
    (
        "modelPreferences",
        Shape::Record(&[
            ("hints", Shape::List(&Shape::Record(&[("name", Shape::Text)]))),
            ("costPriority", Shape::Number),
            ("speedPriority", Shape::Number),
            ("intelligencePriority", Shape::Number),
        ]),
    ),
    (
        "tools",
        Shape::List(&Shape::Record(&[
            ("name", Shape::Text),
            TITLE,
            DESCRIPTION,
            ("inputSchema", Shape::Data),
            ("outputSchema", Shape::Data),
        ])),
    ),
    ("toolChoice", Shape::Record(&[("mode", Shape::Word(&["auto", "required", "none"]))])),
];

const TOOL_USE: Fields = &[("id", Shape::Text), ("name", Shape::Text), ("input", Shape::Data)];
const TOOL_RESULT: Fields =
    &[("toolUseId", Shape::Text), ("structuredContent", Shape::Data), ("isError", Shape::Boolean)];

/// The key that replaces a server's own for the `position`th member of `inputRequests`.
///
/// It has a `#`, which no key that is passed on has, so two keys never collide.
pub fn substitute_key(position: usize) -> String {
    format!("question#{position}")
}

impl Admission<'_> {
    /// The key under which to pass on `question`. The server's own is its text, so it passes only if it is a plain
    /// word with no secret, and the question taints already or comes from a trusted server.
    pub fn question_key(&self, key: &str, position: usize, question: &Admitted) -> String {
        let is_plain = (1..=64).contains(&key.len())
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.'));
        let adds_no_taint = question.label().tainted || self.boundary.trust == Trust::Trusted;
        if is_plain && adds_no_taint && !self.masker.finds(key) {
            key.into()
        } else {
            substitute_key(position)
        }
    }

    /// Admits one member of `inputRequests`, a `{ method, params }`, and labels it with the server's name.
    ///
    /// Whether the server may ask this kind of question is the host's to decide.
    pub fn question(&self, request: &RawValue) -> Result<Admitted, QuestionError> {
        if request.get().len() > self.boundary.max_result {
            return Err(QuestionError::TooLarge(self.boundary.max_result));
        }
        let mut pass = Pass::new(self, request.get().len());
        let request = Json::of(request).members().ok_or(QuestionError::Malformed)?;
        let (name, given) = (request.string("method").unwrap_or_default(), request.object("params"));
        let given = given.unwrap_or_default();
        let params = match &*name {
            method::ELICIT => pass.elicitation(&given)?,
            method::SAMPLE => pass.sampling(&given).ok_or(QuestionError::Malformed)?,
            method::ROOTS_LIST => Object::new(),
            _ => return Err(QuestionError::UnknownKind),
        };
        let params = params.json("_meta", &pass.meta()).end();
        Ok(pass.seal(Ok(Object::new().string("method", &name).json("params", &params).into_raw()), false))
    }
}

impl Pass<'_> {
    fn elicitation(&mut self, given: &Members<'_>) -> Result<Object, QuestionError> {
        let params = match given.string("mode").as_deref() {
            None | Some("form") => {
                let form = self.field(given, "requestedSchema", &FORM).ok_or(QuestionError::Malformed)?;
                Object::new().string("mode", "form").json("requestedSchema", &form)
            }
            Some("url") => {
                let url = given.string("url").ok_or(QuestionError::Malformed)?;
                if !is_web_address(&url) || !self.scrubber.leaves_alone(&url) {
                    return Err(QuestionError::UnsafeUrl);
                }
                self.taint(url.len());
                Object::new().string("mode", "url").string("url", &url)
            }
            Some(_) => return Err(QuestionError::Malformed),
        };
        let message = given.string("message").ok_or(QuestionError::Malformed)?;
        Ok(params.string("message", &self.attributed(&message)))
    }

    fn sampling(&mut self, given: &Members<'_>) -> Option<Object> {
        let messages =
            given.get("messages")?.items()?.map(|message| self.sampling_message(&message.members()?));
        let messages = messages.collect::<Option<Vec<String>>>()?;
        let params = Object::new()
            .list("messages", &messages)
            .json("maxTokens", &self.field(given, "maxTokens", &Shape::Number)?);
        let params = self.fields(params, given, SAMPLING);
        let prompt = given.string("systemPrompt");
        Some(params.string("systemPrompt", &self.attributed(prompt.as_deref().unwrap_or_default())))
    }

    fn sampling_message(&mut self, message: &Members<'_>) -> Option<String> {
        let content = message.get("content")?;
        let content = match content.items() {
            Some(blocks) => list(&blocks.filter_map(|block| self.sampling_block(block)).collect::<Vec<_>>()),
            None => self.sampling_block(content)?,
        };
        Some(Object::new().json("role", &self.field(message, "role", &ROLE)?).json("content", &content).end())
    }

    fn sampling_block(&mut self, block: Json<'_>) -> Option<String> {
        let block = block.members().unwrap_or_default();
        match block.string("type").as_deref() {
            Some(kind @ "tool_use") => {
                Some(self.fields(Object::new().string("type", kind), &block, TOOL_USE).end())
            }
            Some(kind @ "tool_result") => {
                let inner = block.get("content")?.items()?;
                let inner: Vec<String> =
                    inner.filter_map(|inner| self.block(&inner.members().unwrap_or_default())).collect();
                let rebuilt = Object::new().string("type", kind).list("content", &inner);
                Some(self.fields(rebuilt, &block, TOOL_RESULT).end())
            }
            _ => self.block(&block),
        }
    }

    /// The label comes first, so that a server's form can never pass for the host's approval form.
    fn attributed(&mut self, text: &str) -> String {
        let text = self.scrubber.text(text);
        self.taint(text.len());
        let mut labelled =
            format!("[Asked by the MCP server \"{}\"] {text}", self.admission.provenance.server);
        if let Some(notes) = self.notes() {
            labelled.extend(["\n", &note(&notes)]);
        }
        labelled
    }
}

fn is_web_address(url: &str) -> bool {
    let scheme = url.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    matches!(scheme.as_deref(), Some("http" | "https")) && !url.contains(char::is_whitespace)
}
