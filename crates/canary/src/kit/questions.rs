//! Mid-call questions, asked the same way in both eras and inside a task.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hostward_wire::json::Object;
use hostward_wire::{Capabilities, Era};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::call::supply;
use super::{Call, Stop, random_id};

/// What earlier rounds of a modern call established. It travels in `requestState`.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Rounds {
    pub(crate) answers: Object,
    /// The keys of the questions that ended the previous round.
    pub(crate) asked: Vec<String>,
}

impl Call {
    pub(crate) fn earlier_rounds(&self) -> Result<Rounds, Stop> {
        let Some(state) = self.params.get("requestState") else { return Ok(Rounds::default()) };
        state.as_str().and_then(Rounds::open).ok_or_else(|| Stop::invalid("requestState was altered"))
    }

    /// Asks `questions`, each `{method, params}` under its key, and adds the replies to `answers`.
    /// A modern call ends here with `input_required`, and comes back with the replies.
    pub(crate) async fn ask(&self, mut questions: Object, answers: &mut Object) -> Result<(), Stop> {
        for question in questions.values() {
            self.require(
                Capabilities::needed_for(method_of(question), &question["params"]).unwrap_or_default(),
            )?;
        }
        if let Some(task) = self.task.get() {
            answers.extend(task.ask(questions).await);
            return Ok(());
        }
        if self.era == Era::Legacy {
            for (key, question) in questions {
                answers.insert(key, self.ask_legacy(&question).await?);
            }
            return Ok(());
        }
        take_answers(&mut questions, &self.params["inputResponses"], answers);
        if questions.is_empty() {
            return Ok(());
        }
        let state = Rounds { answers: answers.clone(), asked: questions.keys().cloned().collect() }.seal();
        let result =
            json!({ "resultType": "input_required", "inputRequests": questions, "requestState": state });
        Err(Stop::Verbatim(self.complete(result)))
    }

    async fn ask_legacy(&self, question: &Value) -> Result<Value, Stop> {
        let mut params = question.get("params").cloned().unwrap_or_else(|| json!({}));
        if params["mode"] == "url" {
            supply(&mut params, "elicitationId", || random_id().into());
        }
        self.peer.request(method_of(question), &params, &self.sink).await.map_err(Stop::Error)
    }
}

/// Leaves in `questions` only those that neither `answers` nor the new `responses` settle.
pub(super) fn take_answers(questions: &mut Object, responses: &Value, answers: &mut Object) {
    questions.retain(|key, _| {
        if responses[key].is_object() {
            answers.entry(key).or_insert_with(|| responses[key].clone());
        }
        !answers.contains_key(key)
    });
}

fn method_of(question: &Value) -> &str {
    question["method"].as_str().unwrap_or_default()
}

/// The state holds only the client's own answers, so a forger gains nothing. An unkeyed checksum shows
/// whether it arrived intact, and stays good when the server restarts.
impl Rounds {
    fn seal(&self) -> String {
        let body = URL_SAFE_NO_PAD.encode(json!(self).to_string());
        format!("{body}.{}", checksum(&body))
    }

    fn open(state: &str) -> Option<Self> {
        let (body, _) = state.split_once('.').filter(|(body, sum)| checksum(body) == *sum)?;
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(body).ok()?).ok()
    }
}

fn checksum(body: &str) -> String {
    hex::encode(&Sha256::digest(body)[..8])
}
