//! What is read of a model's server, without one. It is public for the fuzz targets.

use hostward_rules::config::ModelApi;
use serde_json::Value;

use super::client::read_event;
use super::draft::Draft;
use super::{ModelError, Said};
use crate::Tool;

/// The id, name and arguments with which each call in a streamed reply is sent back, after the reply was saved and loaded.
pub fn calls(api: ModelApi, events: &[Value]) -> Result<Vec<(String, String, Value)>, ModelError> {
    let mut draft = Draft::default();
    events.iter().try_for_each(|event| read_event(api, event, &mut draft))?;
    let mut said = draft.into_reply()?.said;
    said.name_calls(std::iter::empty());
    let said: Said = serde_json::to_value(said)
        .and_then(serde_json::from_value)
        .map_err(|_| ModelError::Malformed("a reply that cannot be saved"))?;
    let calls = said.pieces(true).into_iter().filter_map(|piece| match piece {
        super::said::Piece::Call(call) => Some((call.id.clone(), call.as_history())),
        _ => None,
    });
    Ok(calls.map(|(id, (name, arguments))| (id, name.to_owned(), arguments)).collect())
}

/// How many readings a server's refusal has.
pub fn readings(message: &str) -> usize {
    ModelError::Broken(message.to_owned()).complaints().len()
}

/// A tool's schema in the form that every provider takes, and as it is first sent.
pub fn schemas(schema: Value) -> [Value; 2] {
    let accepted = crate::schema::accepted(Tool { name: String::new(), description: String::new(), schema });
    [crate::schema::portable(&accepted.schema, 8), accepted.schema]
}
