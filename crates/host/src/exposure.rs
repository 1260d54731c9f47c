//! For a face that holds a conversation's messages: keeping its context true to them.

use std::collections::HashSet;

use hostward_content::Handle;
use hostward_judge::Fact;
use hostward_store::{ContextKey, Learned};
use serde::{Deserialize, Serialize};

use crate::context::{StoredContext, to_stored};
use crate::{Caller, Error, Host, Released};

/// The reasons for caution that a conversation's messages carry: taint, secrets and third parties' addresses.
///
/// A context can expire or be reset while a model still reads those messages, so this is kept beside them.
/// It holds nothing that vouches.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Exposure(HashSet<Fact>);

impl Exposure {
    /// Notes that a third party's text entered.
    pub fn taint(&mut self) {
        self.0.insert(Fact::Tainted);
    }

    /// Notes that `content` entered.
    pub fn add(&mut self, content: &Released) {
        let (label, server) = (content.label(), content.server().unwrap_or_default());
        self.0.extend(label.tainted.then_some(Fact::Tainted));
        self.0.extend(label.secret.then(|| Fact::Secret(server.to_owned())));
        self.0.extend(content.tokens().iter().map(|token| Fact::Token(token.kind, token.value.clone())));
    }

    /// Adds all that `other` holds.
    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Whether a third party's text has entered.
    pub fn is_tainted(&self) -> bool {
        self.0.contains(&Fact::Tainted)
    }

    /// The servers whose confidential results have entered.
    pub fn secret_sources(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|fact| if let Fact::Secret(server) = fact { Some(&**server) } else { None })
    }
}

fn is_caution(fact: &Fact) -> bool {
    matches!(fact, Fact::Tainted | Fact::Secret(_) | Fact::Token(..))
}

impl Host {
    /// Opens the caller's context and stores the user's words. Afterwards the context and `exposure` each hold
    /// all that the other did.
    pub async fn enter(&self, caller: &Caller, exposure: &mut Exposure) -> Result<(), Error> {
        let mut context = StoredContext::open(self, &self.snapshot(), caller).await?;
        let stored: HashSet<Fact> = context.stored_facts().await?.filter(is_caution).collect();
        let mut lost = Vec::new();
        for fact in exposure.0.difference(&stored).filter(|fact| is_caution(fact)).cloned() {
            match fact {
                Fact::Secret(server) => {
                    context.learn([], Learned { secret: Some(server), ..Learned::default() }).await?;
                }
                other => lost.push(other),
            }
        }
        context.learn(lost, Learned::default()).await?;
        exposure.0.extend(stored);
        Ok(())
    }

    /// Saves the messages of the caller's conversation. While they are saved, its context does not expire.
    pub async fn save_conversation(&self, caller: &Caller, text: String) -> Result<(), Error> {
        let key = ContextKey::new(&caller.principal.name, caller.context_id());
        Ok(self.store().save_conversation(&key, text).await?)
    }

    /// A keyed hash of `parts` in hexadecimal, which no server can predict, for a fence around its text.
    pub fn fence_tag(&self, parts: &[&[u8]]) -> String {
        self.store().keys().hash("fence", parts).to_string()
    }

    /// Gives the caller's context handles for text that has left its model's window.
    pub async fn set_aside(&self, caller: &Caller, handles: &[Handle]) -> Result<(), Error> {
        let mut context = StoredContext::open(self, &self.snapshot(), caller).await?;
        let learned = Learned { handles: handles.iter().map(to_stored).collect(), ..Learned::default() };
        Ok(context.learn([], learned).await?)
    }
}
