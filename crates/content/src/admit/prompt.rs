//! Prompts.

use hostward_wire::code;
use hostward_wire::json::RawValue;

use super::{Admission, Pass};
use crate::admitted::{complete, note_block, text_block};
use crate::json::{Json, Members, Object};
use crate::reply::{Material, text_of};
use crate::{Admitted, Trust};

impl Admission<'_> {
    /// Admits a finished `prompts/get` result. Only a trusted server's messages keep the assistant's role.
    pub fn prompt_result(&self, result: &RawValue) -> Admitted {
        let mut pass = Pass::new(self, result.get().len());
        let members = Json::of(result).members().unwrap_or_default();
        let Some(given) = members.get("messages").and_then(Json::items) else {
            return pass.fail_malformed(result);
        };
        let given = given.map(|message| message.members().unwrap_or_default());
        let (mut result, mut messages) = (complete(), Vec::new());
        if let Some(projection) = self.projection() {
            let texts = given.filter_map(|message| text_of(&message.object("content")?)).collect();
            let material = Material::new(None, texts);
            match projection.apply_as_text(&material, &mut pass) {
                Ok((text, _)) => {
                    messages.extend(pass.within_room(&text).map(|shown| message("user", &text_block(shown))));
                }
                Err(failure) => return pass.fail_request(code::INTERNAL_ERROR, failure, &material.prose()),
            }
        } else {
            given.for_each(|message| pass.prompt_message(&message, &mut messages));
            let description = members.get("description").filter(|text| text.is_string());
            result = result.maybe("description", description.and_then(|text| pass.body(text)));
        }
        messages.extend(pass.notes().map(|notes| message("user", &note_block(&notes))));
        pass.finish(result.list("messages", &messages), false)
    }
}

impl Pass<'_> {
    fn prompt_message(&mut self, given: &Members<'_>, messages: &mut Vec<String>) {
        let Some(block) = self.block(&given.object("content").unwrap_or_default()) else { return };
        let role = match given.string("role").as_deref() {
            Some("user") => "user",
            Some("assistant") if self.admission.boundary.trust == Trust::Trusted => "assistant",
            _ => {
                self.note("Messages that the server wrote in another role are shown in the user's.");
                let warning =
                    "The server wrote the next message for another role. The assistant did not say it.";
                messages.push(message("user", &note_block(warning)));
                "user"
            }
        };
        messages.push(message(role, &block));
    }
}

fn message(role: &str, block: &str) -> String {
    Object::new().string("role", role).json("content", block).end()
}
