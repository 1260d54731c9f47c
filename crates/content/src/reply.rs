use std::borrow::Cow;
use std::cell::OnceCell;

use hostward_wire::json::RawValue;
use serde_json::Value;

use crate::json::{Json, Members, quote};
use crate::{Masker, Projection};

const FIELDS: [&str; 3] = ["content", "structuredContent", "isError"];

/// A tool's result as the server sent it, for the host's own checks. Nothing read here may be emitted.
pub struct Reply<'a> {
    pub(crate) blocks: Vec<Members<'a>>,
    pub(crate) structured: Option<Json<'a>>,
    is_error: bool,
}

impl<'a> Reply<'a> {
    /// `None` if `result` is not an object, its `content` is not a list, or it has one of its fields twice.
    pub fn parse(result: &'a RawValue) -> Option<Self> {
        let mut cursor = Json::of(result).cursor();
        let (mut result, mut blocks) = (Members::default(), Vec::new());
        cursor.enter(b'{').then_some(())?;
        let mut seen = FIELDS.map(|_| false);
        // The blocks are read where they stand, so that a large text is scanned once.
        while let Some(key) = cursor.next_key().and_then(Json::string) {
            if let Some(at) = FIELDS.iter().position(|field| *field == key)
                && std::mem::replace(&mut seen[at], true)
            {
                return None;
            }
            if key == "content" && cursor.enter(b'[') {
                while cursor.has_next() {
                    blocks.push(cursor.members().unwrap_or_else(|| {
                        cursor.value();
                        Members::default()
                    }));
                }
            } else {
                result.0.push((key, cursor.value()));
            }
        }
        if result.get("content").is_some() {
            return None;
        }
        let is_error = result.get("isError").is_some_and(|flag| flag.text() != "false");
        Some(Self { blocks, structured: result.get("structuredContent"), is_error })
    }

    /// Whether the server marked it as an error.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// The JSON text of `structuredContent`.
    pub fn structured(&self) -> Option<&'a str> {
        self.structured.map(Json::text)
    }

    /// The whole value that paths address, for `bind`, `require`, `verify` and `mints`.
    ///
    /// Of the tool's `projection` only `extract` matters. `None` for an error, a duplicate key or excess depth.
    pub fn source(&self, projection: Option<&Projection>) -> Option<Value> {
        if self.is_error {
            return None;
        }
        let source = self.material();
        let records = projection.map_or(Ok(None), |it| it.records(&source, &Masker::default())).ok()?;
        hostward_wire::json::parse(&records.unwrap_or_else(|| source.opened())).ok()
    }

    pub(crate) fn material(&self) -> Material<'a> {
        Material::new(self.structured, self.blocks.iter().filter_map(text_of).collect())
    }
}

/// The string of a text block.
pub(crate) fn text_of<'a>(block: &Members<'a>) -> Option<Json<'a>> {
    block.string("type").filter(|kind| kind == "text")?;
    block.get("text").filter(|text| text.is_string())
}

/// What a result, resource or prompt offers to a projection.
pub(crate) struct Material<'a> {
    pub(crate) structured: Option<Json<'a>>,
    strings: Vec<Json<'a>>,
    /// The text usually repeats `structuredContent`, and is then never decoded.
    decoded: OnceCell<Vec<Cow<'a, str>>>,
}

impl<'a> Material<'a> {
    pub(crate) fn new(structured: Option<Json<'a>>, strings: Vec<Json<'a>>) -> Self {
        Self { structured, strings, decoded: OnceCell::new() }
    }

    /// As JSON: `structuredContent`, else the first object or list in a text block, else the text as one value.
    pub(crate) fn json(&self) -> Cow<'_, str> {
        if let Some(json) = self.structured.or_else(|| self.json_blocks().next()) {
            return json.text().into();
        }
        let prose = self.prose();
        Json::parse(&prose).map_or_else(|| quote(&prose), |scalar| scalar.text().to_owned()).into()
    }

    /// [`Material::json`], or the JSON inside it if it is a wrapper.
    pub(crate) fn opened(&self) -> String {
        let json = self.json();
        open_wrapper(Json::written(&json)).map_or_else(|| json.to_string(), |(_, inner)| inner)
    }

    /// Whether [`Material::json`] had to choose among several blocks.
    pub(crate) fn has_unused_json(&self) -> bool {
        self.structured.is_none() && self.strings.len() > 1 && self.json_blocks().nth(1).is_some()
    }

    /// As text: the text blocks, else what `structuredContent` holds.
    pub(crate) fn prose(&self) -> Cow<'_, str> {
        match (self.texts(), self.structured) {
            ([only], _) => Cow::Borrowed(only),
            ([], Some(json)) => text_in(json),
            (texts, _) => texts.join("\n").into(),
        }
    }

    pub(crate) fn texts(&self) -> &[Cow<'a, str>] {
        self.decoded.get_or_init(|| self.strings.iter().filter_map(|string| string.string()).collect())
    }

    fn json_blocks(&self) -> impl Iterator<Item = Json<'_>> {
        self.texts().iter().filter_map(|text| Json::parse(text)).filter(|json| json.is_container())
    }
}

/// The string that a value is or wraps, else its JSON text.
pub(crate) fn text_in(json: Json<'_>) -> Cow<'_, str> {
    json.string().or_else(|| Some(only_string(json)?.1)).unwrap_or(json.text().into())
}

/// The key and the inner JSON of an object whose one member is a string that holds an object or a list.
pub(crate) fn open_wrapper(json: Json<'_>) -> Option<(Cow<'_, str>, String)> {
    let (key, text) = only_string(json)?;
    let inner = Json::parse(&text).filter(|inner| inner.is_container())?;
    Some((key, inner.text().to_owned()))
}

fn only_string(json: Json<'_>) -> Option<(Cow<'_, str>, Cow<'_, str>)> {
    let mut cursor = json.cursor();
    let key = cursor.enter(b'{').then(|| cursor.next_key()).flatten()?;
    let value = (cursor.peek() == Some(b'"')).then(|| cursor.value()).filter(|_| !cursor.has_next())?;
    Some((key.string()?, value.string()?))
}
