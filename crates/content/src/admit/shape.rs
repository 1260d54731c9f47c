//! Rebuilding protocol objects from tables of their known fields.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::Pass;
use crate::field::is_date;
use crate::json::{Json, Members, Object, list, quote};

/// What a known field may hold. A value of another shape is left out.
pub(super) enum Shape {
    Text,
    Number,
    Boolean,
    /// One of the protocol's own words.
    Word(&'static [&'static str]),
    MediaType,
    Date,
    /// Any JSON, scrubbed.
    Data,
    List(&'static Shape),
    /// An object whose keys the server chooses.
    Map(&'static Shape),
    Record(Fields),
}

pub(super) type Fields = &'static [(&'static str, Shape)];

pub(super) const ROLE: Shape = Shape::Word(&["user", "assistant"]);

pub(super) const ANNOTATIONS: (&str, Shape) = (
    "annotations",
    Shape::Record(&[
        ("audience", Shape::List(&ROLE)),
        ("priority", Shape::Number),
        ("lastModified", Shape::Date),
    ]),
);

const MAX_MEDIA_TYPE_BYTES: usize = 255;

impl Pass<'_> {
    /// Adds to `object` each of `fields` that `from` has in the right shape.
    pub(super) fn fields(&mut self, object: Object, from: &Members<'_>, fields: Fields) -> Object {
        fields.iter().fold(object, |object, (name, shape)| object.maybe(name, self.field(from, name, shape)))
    }

    pub(super) fn field<'j>(
        &mut self,
        from: &Members<'j>,
        name: &str,
        shape: &Shape,
    ) -> Option<Cow<'j, str>> {
        self.rebuild(from.get(name)?, shape)
    }

    pub(super) fn rebuild<'j>(&mut self, json: Json<'j>, shape: &Shape) -> Option<Cow<'j, str>> {
        let string_that =
            |test: &dyn Fn(&str) -> bool| json.string().filter(|text| test(text)).map(|text| quote(&text));
        Some(match shape {
            Shape::Text => json.is_string().then(|| self.data(json))?,
            Shape::Data => self.data(json),
            Shape::Number => {
                (json.is_number() && self.scrubber.leaves_alone(json.text())).then_some(json.text())?.into()
            }
            Shape::Boolean => json.is_boolean().then_some(json.text())?.into(),
            Shape::Word(words) => string_that(&|text| words.contains(&text))?.into(),
            Shape::Date => string_that(&is_date)?.into(),
            Shape::MediaType => {
                let media_type =
                    string_that(&|text| is_media_type(text) && self.scrubber.leaves_alone(text))?;
                self.taint(media_type.len());
                media_type.into()
            }
            Shape::List(item) => {
                let items = json.items()?.filter_map(|json| self.rebuild(json, item));
                list(&items.map(Cow::into_owned).collect::<Vec<_>>()).into()
            }
            Shape::Map(member) => {
                let mut rebuilt = indexmap::IndexMap::new();
                for (key, json) in json.members()?.0 {
                    let key = self.data(Json::written(&quote(&key))).into_owned();
                    if let Some(json) = self.rebuild(json, member) {
                        rebuilt.entry(key).or_insert(json);
                    }
                }
                let members: Vec<String> =
                    rebuilt.iter().map(|(key, json)| format!("{key}:{json}")).collect();
                format!("{{{}}}", members.join(",")).into()
            }
            Shape::Record(fields) => self.fields(Object::new(), &json.members()?, fields).end().into(),
        })
    }

    /// Binary data as JSON. It is decoded so that prose cannot pose as it, and a secret cannot hide in it.
    pub(super) fn base64(&mut self, json: Option<Json<'_>>) -> Option<String> {
        let encoded = json.and_then(Json::string).map(|text| text.replace(['\r', '\n'], ""));
        let decoded =
            encoded.as_ref().and_then(|text| STANDARD_NO_PAD.decode(text.trim_end_matches('=')).ok());
        let (Some(encoded), Some(decoded)) = (encoded, decoded) else {
            self.note("Binary content was left out because it is not valid Base64.");
            return None;
        };
        if self.admission.masker.finds(&decoded) || self.admission.masker.finds(&encoded) {
            self.note("Binary content was left out because it holds a configured secret.");
            return None;
        }
        self.taint(encoded.len());
        Some(["\"", &encoded, "\""].concat())
    }
}

/// `type/subtype`, with optional `; name=value` parameters.
fn is_media_type(text: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_graphic());
    let is_pair = |part: &str, sign| {
        part.trim_matches(' ').split_once(sign).is_some_and(|(a, b)| is_word(a) && is_word(b))
    };
    let mut parts = text.split(';');
    text.len() <= MAX_MEDIA_TYPE_BYTES
        && parts.next().is_some_and(|essence| is_pair(essence, '/'))
        && parts.all(|parameter| is_pair(parameter, '='))
}
