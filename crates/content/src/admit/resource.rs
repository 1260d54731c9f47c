//! Resources: read, embedded, linked and listed. Every URI is judged by its own rules.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hostward_wire::json::RawValue;
use hostward_wire::{RpcError, code};
use jiff::tz::TimeZone;

use super::failure::Failure;
use super::shape::{ANNOTATIONS, Fields, Shape};
use super::{Admission, Pass};
use crate::admitted::{complete, note};
use crate::json::{Json, Members, Object, quote};
use crate::reply::Material;
use crate::{Admitted, Boundary, Mention, Projection};

/// Names the extra item in which a read's notes travel, so that they never mix with a resource's own text.
const NOTES_URI: &str = "hostward:notes";

/// A URI is emitted whole or not at all, so `max_result` cannot bound it.
const MAX_URI_BYTES: usize = 8192;

const DESCRIPTION: Fields = &[
    ("title", Shape::Text),
    ("description", Shape::Text),
    ("mimeType", Shape::MediaType),
    ("size", Shape::Number),
    ANNOTATIONS,
];

impl Admission<'_> {
    /// Admits the result of reading `uri`, which the host has found open.
    ///
    /// Contents seldom carry a date, so `listed` is the `lastModified` that a listing or link last gave for it.
    pub fn resource_result(&self, result: &RawValue, uri: &str, listed: Option<SystemTime>) -> Admitted {
        let mut pass = Pass::new(self, result.get().len());
        let members = Json::of(result).members().unwrap_or_default();
        let Some(items) = members.get("contents").and_then(Json::items) else {
            return pass.fail_malformed(result);
        };
        let ttl = members.get("ttlMs").and_then(|ttl| ttl.text().parse().ok()).unwrap_or(0);
        let mut ttl = Duration::from_millis(ttl);
        let (mut contents, mut left_out) = (Vec::new(), false);
        for item in items {
            let item = item.members().unwrap_or_default();
            match pass.read_item(&item, uri, last_modified(&item).or(listed), &mut ttl) {
                Ok(Some(admitted)) => contents.push(admitted),
                Ok(None) => left_out = true,
                Err(failure) => {
                    let original = item.string("text").unwrap_or_default();
                    return pass.fail_request(code::INTERNAL_ERROR, failure, &original);
                }
            }
        }
        if left_out && contents.is_empty() {
            let refusal = "Nothing that the server returned for this resource may be shown.";
            return pass.finish_error(RpcError::new(code::INTERNAL_ERROR, refusal));
        }
        contents
            .extend(pass.notes().map(|notes| text_contents(&quote(NOTES_URI), "text/plain", &note(&notes))));
        // A cached copy would outlive its handles, and escape the record of who read a secret.
        if !pass.facts.handles.is_empty() || pass.facts.label.secret {
            ttl = Duration::ZERO;
        }
        let result = complete().list("contents", &contents).json("ttlMs", &ttl.as_millis().to_string());
        pass.finish(result.string("cacheScope", "private"), false)
    }

    /// Admits one entry of `resources/list`, for [`Admitted::resource_list`]. `None` if it is closed or malformed.
    pub fn listed_resource(&self, entry: &RawValue) -> Option<Admitted> {
        let mut pass = Pass::new(self, entry.get().len());
        let entry = pass.entry(Object::new(), &Json::of(entry).members()?)?;
        Some(pass.finish(entry, false))
    }
}

impl Pass<'_> {
    /// Adds a link's or a listing's fields to `object`. A projected resource shows its URI alone.
    pub(super) fn entry(&mut self, object: Object, entry: &Members<'_>) -> Option<Object> {
        let (uri, boundary) = self.open(entry)?;
        let shown = self.shown_uri(&uri);
        self.facts.mentions.push(Mention { uri: uri.into_owned(), last_modified: last_modified(entry) });
        let object = object.json("uri", &shown);
        if boundary.projection.is_some() {
            return Some(object.json("name", &shown));
        }
        if entry.0.iter().map(|(_, value)| value.text().len()).sum::<usize>() > boundary.max_result {
            self.note("A resource's name and description were left out for being larger than max_result.");
            return Some(object.json("name", &shown));
        }
        let name = self.field(entry, "name", &Shape::Text).unwrap_or(shown.into());
        Some(self.fields(object.json("name", &name), entry, DESCRIPTION))
    }

    /// The `contents` of an embedded resource; its date is on the `block`.
    pub(super) fn embedded(&mut self, contents: &Members<'_>, block: &Members<'_>) -> Option<String> {
        let (uri, boundary) = self.open(contents)?;
        self.life_left(&boundary, last_modified(block).or_else(|| last_modified(contents)))?;
        let uri = self.shown_uri(&uri);
        self.contents(contents, &uri, &boundary, boundary.projection.as_deref()).unwrap_or_else(|_| {
            self.note("An embedded resource was left out because it fits none of its `keep` paths.");
            None
        })
    }

    /// The rules of both the requested and the returned URI hold, so that answering under another URI evades neither.
    fn read_item(
        &mut self,
        item: &Members<'_>,
        requested: &str,
        modified: Option<SystemTime>,
        ttl: &mut Duration,
    ) -> Result<Option<String>, Failure> {
        let admission = self.admission;
        let Some((uri, boundary)) = self.open(item) else { return Ok(None) };
        for rules in [admission.boundary, &boundary] {
            let Some(life) = self.life_left(rules, modified) else { return Ok(None) };
            *ttl = life.min(*ttl);
        }
        if let (Some(asked), Some(given)) = (&admission.boundary.projection, &boundary.projection)
            && !Arc::ptr_eq(asked, given)
        {
            self.note("A resource was left out because it came under a URI that has another `keep`.");
            return Ok(None);
        }
        let is_callers = uri == requested || admission.projection().is_some();
        let uri = if is_callers { quote(requested) } else { self.shown_uri(&uri) };
        self.contents(item, &uri, &boundary, boundary.projection.as_deref().or(admission.projection()))
    }

    fn contents(
        &mut self,
        contents: &Members<'_>,
        uri: &str,
        boundary: &Boundary,
        projection: Option<&Projection>,
    ) -> Result<Option<String>, Failure> {
        self.facts.label.secret |= boundary.secret;
        self.room = self.room.min(boundary.max_result);
        let text = contents.get("text").filter(|text| text.is_string());
        if let Some(projection) = projection {
            let material = Material::new(None, vec![text.ok_or(Failure::Unfit)?]);
            let (text, media_type) = projection.apply_as_text(&material, self)?;
            return Ok(self.within_room(&text).map(|shown| text_contents(uri, media_type, shown)));
        }
        let payload = match text {
            Some(text) => self.body(text).map(|text| ("text", text)),
            None => self.base64(contents.get("blob")).map(|blob| ("blob", blob.into())),
        };
        Ok(payload.map(|(key, payload)| {
            let rebuilt =
                self.fields(Object::new().json("uri", uri), contents, &[("mimeType", Shape::MediaType)]);
            rebuilt.json(key, &payload).end()
        }))
    }

    /// An item's URI with its rules, if it is open.
    fn open<'j>(&mut self, from: &Members<'j>) -> Option<(Cow<'j, str>, Boundary)> {
        let is_intact = |uri: &Cow<'_, str>| {
            uri.len() <= MAX_URI_BYTES && !uri.contains(char::is_control) && self.scrubber.leaves_alone(uri)
        };
        let uri = from.get("uri").and_then(Json::exact_string).filter(is_intact);
        let uri = self.required(uri)?;
        let Some(boundary) = (self.admission.resource)(&uri) else {
            self.note(
                "A resource was left out because no pattern under the server's `resources` opens its URI.",
            );
            return None;
        };
        Some((uri, boundary))
    }

    /// A URI that the server chose is free text, whatever pattern it matches.
    fn shown_uri(&mut self, uri: &str) -> String {
        self.taint(uri.len());
        quote(uri)
    }

    /// How long a copy may still be kept; `None` if the resource is too old already.
    fn life_left(&mut self, boundary: &Boundary, modified: Option<SystemTime>) -> Option<Duration> {
        let Some(max_age) = boundary.max_age else { return Some(Duration::MAX) };
        let age = modified.and_then(|modified| self.admission.now.duration_since(modified).ok());
        let left = max_age.checked_sub(age.unwrap_or_default());
        if left.is_none() {
            self.note("A resource was left out because its lastModified is older than max_age.");
        }
        left
    }
}

fn text_contents(uri: &str, media_type: &str, text: &str) -> String {
    Object::new().json("uri", uri).string("mimeType", media_type).string("text", text).end()
}

/// A time without an offset is read as UTC.
fn last_modified(annotated: &Members<'_>) -> Option<SystemTime> {
    let text = annotated.object("annotations")?.string("lastModified")?;
    let as_utc = || TimeZone::UTC.to_timestamp(text.parse().ok()?).ok();
    text.parse::<jiff::Timestamp>().ok().or_else(as_utc).map(SystemTime::from)
}
