//! The loop: ask the model, run its calls, and ask again.

use std::collections::HashSet;

use hostward_host::{Caller, Host, Request};
use hostward_wire::Capabilities;
use hostward_wire::json::{self, Object};

use crate::image::{Image, images_of};
use crate::model::{Client, Finish, Said};
use crate::questions::Questions;
use crate::toolbox::Loaded;
use crate::transcript::{Entry, Place, Transcript};
use crate::window::Window;
use crate::{Cost, Data, Error, Event, Face, Session, calls, find, recover};

/// One conversation with the configured model.
///
/// Dropping one of its futures cancels that work and leaves the conversation whole: every call in it has a
/// result, if only one that says it was interrupted.
pub struct Agent {
    session: Session,
    model: Client,
    entries: Vec<Entry>,
    /// How many of the last entries belong to a message that has had no reply yet.
    unanswered: usize,
    loaded: Loaded,
}

impl Agent {
    /// A new conversation. It is saved from the model's first reply on.
    pub async fn new(host: &Host, caller: Caller) -> Result<Self, Error> {
        let session = Session::new(host.clone(), with_sampling(caller));
        let model = Client::new(host.snapshot()).await?;
        Ok(Self { session, model, entries: Vec::new(), unanswered: 0, loaded: Loaded::default() })
    }

    /// The saved conversation whose id starts with `id`, or the latest, with its taint.
    pub async fn resume(host: &Host, caller: Caller, id: Option<&str>) -> Result<Self, Error> {
        let model = Client::new(host.snapshot()).await?;
        let stored = find(host.stored(), &caller.principal.name, id).await?;
        let id = stored.key.id;
        let Transcript { exposure, turn, entries, loaded, .. } =
            Transcript::parse(&stored.text).ok_or_else(|| {
                Error::Conversation(format!("conversation {id} was saved by another version of Hostward"))
            })?;
        let session = Session::resume(host.clone(), with_sampling(caller), id, exposure, turn);
        Ok(Self { session, model, entries, unanswered: 0, loaded: Loaded::new(loaded) })
    }

    /// Its id and its exposure.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The text of the model's last reply, if it has replied.
    pub fn last_reply(&self) -> Option<&str> {
        self.replies().last().map(|said| &*said.text)
    }

    /// What is in the window, from where, and at what cost.
    pub async fn cost(&self) -> Cost {
        self.window().await.cost(&self.entries)
    }

    /// Adds a resource for the next message to refer to.
    pub async fn attach(&mut self, uri: &str, face: &dyn Face) -> Result<(), Error> {
        let (data, images) = self.fetch(Request::Resource { uri: uri.to_owned() }, face).await?;
        self.add(data, images, Place::Attachment, face).await
    }

    /// Adds text that the user did not write, such as what was piped in. It taints, and vouches for nothing.
    pub async fn attach_text(&mut self, source: &str, text: &str, face: &dyn Face) -> Result<(), Error> {
        self.add(self.session.outside_text(source, text), Vec::new(), Place::Attachment, face).await
    }

    /// Has the model answer what the user wrote, with each `@scheme:/…` in it attached.
    pub async fn say(&mut self, words: &str, face: &dyn Face) -> Result<(), Error> {
        self.unanswered = 0;
        let answer = async {
            for uri in mentions(words) {
                self.attach(uri, face).await?;
            }
            self.session.user_said(words).await?;
            self.entries.push(Entry::User(words.to_owned()));
            self.unanswered += 1;
            self.answer(face).await
        };
        let answered = answer.await;
        self.conclude(answered).await
    }

    /// Has the model carry out a server's prompt. Only the `arguments` are the user's own words.
    pub async fn prompt(&mut self, name: &str, arguments: &Object, face: &dyn Face) -> Result<(), Error> {
        self.unanswered = 0;
        let answer = async {
            let request = Request::Prompt { name: name.to_owned(), arguments: Some(json::raw(arguments)) };
            let (data, images) = self.fetch(request, face).await?;
            self.add(data, images, Place::Prompt, face).await?;
            let words: Vec<_> = arguments.values().filter_map(|value| value.as_str()).collect();
            self.session.user_said(&words.join("\n")).await?;
            self.answer(face).await
        };
        let answered = answer.await;
        self.conclude(answered).await
    }

    /// Saves it, if the model has replied. This is done at each step, and is needed only after a cancellation.
    pub async fn save(&self) -> Result<(), Error> {
        if self.replies().next().is_some() {
            let session = &self.session;
            let transcript = Transcript::new(
                session.exposure(),
                session.turn(),
                self.entries.clone(),
                self.loaded.names(),
            );
            let text = json::raw(&transcript).into_string();
            session.host().save_conversation(&session.caller(None), text).await?;
        }
        Ok(())
    }

    async fn answer(&mut self, face: &dyn Face) -> Result<(), Error> {
        let max_turns = self.model.settings.max_turns;
        for _ in 0..max_turns {
            let (reply, window) =
                recover::ask(&self.session, &self.loaded, &mut self.model, &mut self.entries, face).await?;
            face.show(Event::Reply { text: &reply.said.text, usage: reply.usage });

            let mut said = reply.said;
            said.name_calls(self.replies().flat_map(|earlier| &earlier.calls).map(|call| &*call.id));
            let calls = said.calls.clone();
            self.entries.push(Entry::Reply(said));
            self.unanswered = 0;
            if calls.is_empty() {
                return match reply.finish {
                    Finish::Done => Ok(()),
                    Finish::Cut => Err(Error::Cut(self.model.limits.reply())),
                    Finish::Declined => Err(Error::Declined),
                };
            }
            let first = self.entries.len();
            self.entries.extend(calls.iter().map(calls::interrupted));
            self.save().await?;
            let questions = Questions::new(face, &self.model, self.session.host());
            calls::run(&self.session, &window.toolbox, &questions, &calls, &mut self.entries[first..])
                .await?;
            self.save().await?;
        }
        Err(Error::TurnLimit(max_turns))
    }

    /// A message that got no reply is taken back, so that it cannot block the next one. Its taint stays.
    async fn conclude(&mut self, answered: Result<(), Error>) -> Result<(), Error> {
        self.entries.truncate(self.entries.len().saturating_sub(self.unanswered));
        let saved = self.save().await;
        answered.and(saved)
    }

    async fn fetch(&self, request: Request, face: &dyn Face) -> Result<(Data, Vec<Image>), Error> {
        let questions = Questions::new(face, &self.model, self.session.host());
        let outcome = self.session.request(&request, &questions).await?;
        if outcome.is_error {
            return Err(Error::NotAdded { what: outcome.data.source, why: outcome.data.text });
        }
        Ok((outcome.data, images_of(&outcome.result)))
    }

    async fn add(
        &mut self,
        data: Data,
        images: Vec<Image>,
        place: Place,
        face: &dyn Face,
    ) -> Result<(), Error> {
        let (source, bytes, tainted) = (data.source.clone(), data.text.len(), data.tainted);
        let entry = Entry::data(data, images, place);
        if let Err(why) = self.window().await.check_budget(&entry) {
            return Err(Error::NotAdded { what: source, why });
        }
        face.show(Event::Attached { source: &source, bytes, tainted });
        self.entries.push(entry);
        self.unanswered += 1;
        Ok(())
    }

    async fn window(&self) -> Window<'_> {
        Window::open(&self.session, &self.loaded, &self.model).await
    }

    fn replies(&self) -> impl Iterator<Item = &Said> {
        self.entries.iter().filter_map(|entry| if let Entry::Reply(said) = entry { Some(said) } else { None })
    }
}

/// The host still offers sampling only to a server whose `may_request` lists it.
fn with_sampling(mut caller: Caller) -> Caller {
    caller.capabilities = caller.capabilities | Capabilities::SAMPLING;
    caller
}

/// The URIs written as `@scheme:/…`, each once. `@ann` and `@ann:example.org` are people.
fn mentions(words: &str) -> Vec<&str> {
    let marked = words.split_whitespace().filter_map(|word| word.trim_start_matches('(').strip_prefix('@'));
    let uris = marked.map(|uri| uri.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']));
    let mut seen = HashSet::new();
    uris.filter(|uri| uri.contains(":/") && seen.insert(*uri)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_uris_are_mentions() {
        let words = "Ask @ann:example.org and a@b.example about @note://a/1, (@file:///x.md). @note://a/1?";
        assert_eq!(mentions(words), ["note://a/1", "file:///x.md"]);
    }
}
