//! Asking a caller of a shared gateway to connect their own account: first a link, then the code that it ends on.

use hostward_content::Admitted;
use hostward_store::Status;
use hostward_wire::{Capabilities, method};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Call, Continuation, Flow, Resumed, Step, Stop, Trail, Waiting};
use crate::Principal;

/// No server's question is passed on under a key with a `/`.
const KEY: &str = "hostward/login";
/// How often the code is asked for.
const TRIES: u32 = 3;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct LoginRound {
    /// Zero while the link is the question.
    codes_asked: u32,
}

impl Call {
    /// Turns the lack of a login into a question, where the caller can answer one.
    pub(super) async fn offer_login(&self, outcome: Flow<Step>, trail: &mut Trail) -> Flow<Step> {
        let (principal, server) = (&self.caller.principal.name, self.subject.server().name.as_str());
        if !matches!(outcome, Err(Stop::Login { .. }))
            || *principal == Principal::local().name
            || !self.caller.capabilities.contains(Capabilities::URL | Capabilities::FORM)
            || trail.record.input_rounds as usize >= self.snapshot.config.limits.max_input_rounds
        {
            return outcome;
        }
        let Some(url) = Box::pin(self.host.login_link(principal, server)).await? else { return outcome };
        let message = format!("Hostward: log in to connect your own account on \"{server}\".");
        trail.record.input_rounds += 1;
        Ok(self.ask_login(json!({ "mode": "url", "message": message, "url": url }), 0, trail))
    }

    /// The next question of a login. `None` once the account is connected, and the call can go on.
    pub(super) async fn continue_login(
        &self,
        round: LoginRound,
        resumed: &Resumed,
        trail: &mut Trail,
    ) -> Flow<Option<Step>> {
        let server = self.subject.server();
        let given_up = |why: &str| {
            Stop::failed(format!(
                "Server \"{}\" needs a login, and {why}. The call did not run.",
                server.name
            ))
        };
        let response = resumed.responses.as_ref().and_then(|all| all.get(KEY)).unwrap_or(&Value::Null);
        if response["action"] != "accept" {
            return Err(given_up("the user did not agree to one"));
        }
        if let (Some(code), Some(account)) = (response["content"]["code"].as_str(), &self.upstream.account)
            && let Some(login) =
                self.host.confirmed_login(&self.caller.principal.name, server.name.as_str(), code).await?
        {
            return account.adopt(login).await.map(|()| None).map_err(|error| {
                tracing::warn!("{}", self.host.login_failed(server, &error));
                given_up(&error.to_string())
            });
        }
        let preface = match round.codes_asked {
            0 => "",
            1..TRIES => "that code is wrong or has expired. Again, ",
            _ => return Err(given_up("its confirmation code was wrong")),
        };
        let code = json!({ "type": "string", "title": "Confirmation code" });
        let form = json!({
            "message": format!("Hostward: {preface}type the code that your browser shows once you have logged in to \"{}\".", server.name),
            "requestedSchema": { "type": "object", "properties": { "code": code }, "required": ["code"] },
        });
        Ok(Some(self.ask_login(form, round.codes_asked + 1, trail)))
    }

    fn ask_login(&self, params: Value, codes_asked: u32, trail: &mut Trail) -> Step {
        trail.record.status = Status::NeedsInput;
        let question = Admitted::host_worded(&json!({ "method": method::ELICIT, "params": params }));
        let continuation =
            Continuation::new(trail, &self.snapshot, Waiting::Login(LoginRound { codes_asked }));
        Step::Ask(vec![(KEY.to_owned(), question)], continuation)
    }
}
