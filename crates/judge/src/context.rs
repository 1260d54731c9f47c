//! What has happened in one conversation, as far as the decision cares.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::sync::Arc;

use hostward_content::{TargetKind, Token};
use hostward_rules::config::ToolRule;
use hostward_rules::targets::{Target, Vouch, Words};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::tool::scalar;

/// The sum of the [`Fact`]s learned in one conversation. Their order does not matter.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "Plain", into = "Plain")]
pub struct Context {
    /// Whether the host sees the whole conversation, so that what happened earlier can vouch.
    known: bool,
    tainted: bool,
    secret_sources: BTreeSet<String>,
    /// Every other fact. `words` and `seen` are indexes of these. Copies share all three until one learns more.
    facts: Arc<HashSet<Fact>>,
    words: Arc<Words>,
    seen: Arc<HashSet<String>>,
}

/// A [`Context`] without its indexes.
#[derive(Serialize, Deserialize)]
struct Plain {
    known: bool,
    facts: Vec<Fact>,
}

/// One thing that happened in a context. A store keeps these and replays them.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// Third-party text entered.
    Tainted,
    /// This server returned something confidential.
    Secret(String),
    /// The user wrote this.
    UserText(String),
    /// A `token` field gave the model this third party's value.
    Token(TargetKind, String),
    /// Earlier releases stored an approval's targets. They vouch for nothing now.
    Approved {},
    /// A call created something.
    Minted {
        /// The server that was called.
        server: String,
        /// The new thing's id.
        id: String,
    },
}

/// Where a target came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// `[vouch]` lists it.
    Config,
    /// The user wrote it.
    User,
    /// This context created it on the same server.
    Minted,
    /// A result supplied it, and nothing vouches for it.
    ThirdParty,
    /// Nothing vouches for it.
    Unknown,
}

impl Context {
    /// A new conversation that the host sees all of.
    pub fn clean() -> Self {
        Self {
            known: true,
            tainted: false,
            secret_sources: BTreeSet::new(),
            facts: Arc::default(),
            words: Arc::default(),
            seen: Arc::default(),
        }
    }

    /// A caller whose conversations the host cannot see or tell apart. It is always tainted, and only
    /// `[vouch]` vouches in it.
    pub fn opaque() -> Self {
        Self { known: false, tainted: true, ..Self::clean() }
    }

    /// Adds a fact.
    pub fn learn(&mut self, fact: Fact) {
        match &fact {
            Fact::Tainted => return self.tainted = true,
            Fact::Secret(server) => return self.secret_sources.extend([server.clone()]),
            _ if self.knows(&fact) => return,
            Fact::Token(kind, token) => {
                Arc::make_mut(&mut self.seen).extend([Target::parse("", *kind, token).likeness()])
            }
            _ if !self.known => return,
            Fact::UserText(text) => Arc::make_mut(&mut self.words).add(text),
            Fact::Approved {} => return,
            Fact::Minted { .. } => {}
        }
        Arc::make_mut(&mut self.facts).insert(fact);
    }

    /// Whether it has learned these words, this token or this id.
    pub fn knows(&self, fact: &Fact) -> bool {
        self.facts.contains(fact)
    }

    /// Whether the operator or the user gave exactly this value, so that showing it brings no third party's text.
    pub fn was_given(&self, token: &Token, vouch: &Vouch) -> bool {
        vouch.lists_exactly(token.kind, &token.value) || self.words.has_exactly(&token.value)
    }

    /// Whether third-party text may have entered.
    pub fn is_tainted(&self) -> bool {
        self.tainted
    }

    /// The servers that returned something confidential.
    pub fn secret_sources(&self) -> impl Iterator<Item = &str> {
        self.secret_sources.iter().map(String::as_str)
    }

    pub(crate) fn origin(&self, rule: &ToolRule, target: &Target) -> Origin {
        let minted = || Fact::Minted { server: rule.server.to_string(), id: target.value.clone() };
        // An id is the server's text, so it must not be able to name a person, an account or a host.
        let can_be_minted = matches!(target.kind, TargetKind::Object | TargetKind::Channel)
            && target.is_name()
            && !target.is_link;
        if self.words.name(target) {
            Origin::User
        } else if can_be_minted && self.facts.contains(&minted()) {
            Origin::Minted
        } else if self.seen.contains(&target.likeness()) {
            Origin::ThirdParty
        } else {
            Origin::Unknown
        }
    }
}

impl From<Plain> for Context {
    fn from(Plain { known, facts }: Plain) -> Self {
        let mut context = if known { Self::clean() } else { Self::opaque() };
        facts.into_iter().for_each(|fact| context.learn(fact));
        context
    }
}

impl From<Context> for Plain {
    fn from(Context { known, tainted, secret_sources, facts, .. }: Context) -> Self {
        let marks = secret_sources.into_iter().map(Fact::Secret).chain(tainted.then_some(Fact::Tainted));
        Self { known, facts: marks.chain(Arc::unwrap_or_clone(facts)).collect() }
    }
}

impl Fact {
    /// The ids that `mints` finds in a successful call's result.
    pub fn minted(rule: &ToolRule, result: &Value) -> Vec<Self> {
        let ids = rule.contract.mints.iter().flat_map(|path| path.select(result)).filter_map(scalar);
        ids.map(|id| Self::Minted { server: rule.server.to_string(), id: id.to_owned() }).collect()
    }
}

impl Origin {
    /// Whether a target from here may be reached without a question.
    pub fn vouches(self) -> bool {
        !matches!(self, Self::ThirdParty | Self::Unknown)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Config => "listed under [vouch]",
            Self::User => "from your own words",
            Self::Minted => "created in this conversation",
            Self::ThirdParty => "supplied by a third party in a result",
            Self::Unknown => "chosen by the caller",
        })
    }
}
