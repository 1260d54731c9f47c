//! Content blocks, as tool results, prompts and sampling requests carry them.

use super::Pass;
use super::shape::{ANNOTATIONS, Shape};
use crate::json::{Members, Object};

impl Pass<'_> {
    /// One block, rebuilt. `None` if it is left out, which a note then explains.
    pub(super) fn block(&mut self, block: &Members<'_>) -> Option<String> {
        let kind = block.string("type").unwrap_or_default();
        let rebuilt = Object::new().string("type", &kind);
        let rebuilt = match &*kind {
            "text" => {
                let text = self.required(block.get("text").filter(|text| text.is_string()))?;
                rebuilt.json("text", &self.body(text)?)
            }
            "image" | "audio" => {
                let media_type = self.field(block, "mimeType", &Shape::MediaType);
                let media_type = self.required(media_type)?;
                rebuilt.json("data", &self.base64(block.get("data"))?).json("mimeType", &media_type)
            }
            "resource" => {
                let contents = self.required(block.object("resource"))?;
                rebuilt.json("resource", &self.embedded(&contents, block)?)
            }
            "resource_link" => {
                let link = self.entry(rebuilt, block)?.end();
                // Half a link is of no use, so one that does not fit goes behind the handle whole.
                return self.within_room(&link).is_some_and(|shown| shown == link).then_some(link);
            }
            _ => return self.required(None),
        };
        Some(self.fields(rebuilt, block, &[ANNOTATIONS]).end())
    }

    pub(super) fn required<T>(&mut self, part: Option<T>) -> Option<T> {
        if part.is_none() {
            self.note("Content that is malformed, or of an unknown kind, was left out.");
        }
        part
    }
}
