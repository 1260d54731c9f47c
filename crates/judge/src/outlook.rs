//! What the judge would say of something on offer at the worst moment, for a picture of the setup.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use hostward_content::Masker;
use hostward_rules::config::{Access, Server, ToolRule};
use hostward_rules::{Catalog, Config};
use hostward_wire::json::Object;

use crate::rules::Case;
use crate::{
    Action, Context, Fact, Facts, Kind, Policy, Principal, Reason, Rules, Subject, Verdict, request,
};

/// A tool, or a pattern of resources or prompts.
#[derive(Clone, Copy)]
pub struct Offered<'a> {
    /// Its server.
    pub server: &'a Server,
    /// Its rule, if it is a tool.
    pub tool: Option<&'a ToolRule>,
    /// Whether it may be used.
    pub access: Access,
    /// Whether a caller can put text of its own into a request for it.
    pub takes_text: bool,
}

/// How a request is judged in a context that holds third-party text and secrets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Outlook {
    /// A flow rule asks about it, since it could act or carry something away.
    pub is_way_out: bool,
    /// That rule is `after-secret`.
    pub is_after_secret: bool,
    /// The config waives that question.
    pub is_waived: bool,
}

impl Offered<'_> {
    /// Judges a request that meets its constraints, after the servers in `secret_sources` have returned secrets.
    /// Grants are left out, and so is a policy, which can only be stricter.
    pub fn outlook(
        self,
        config: &Config,
        catalog: &Catalog,
        masker: &Masker,
        secret_sources: &[&str],
    ) -> Outlook {
        if self.access == Access::Deny {
            return Outlook::default();
        }
        let (rules, facts) =
            (Rules { config, catalog, policy: &Policy::Absent, masker }, self.facts(secret_sources));
        let under = |access| {
            let tool = self
                .tool
                .map(|rule| Cow::Owned(ToolRule { access, constraints: Vec::new(), ..rule.clone() }));
            request(&Case { rules: &rules, facts: &facts, server: self.server, access, tool })
        };
        let question = match under(Access::Auto) {
            Verdict::Ask(question) => Some(question),
            verdict => verdict.reason().would_have_asked().cloned(),
        };
        Outlook {
            is_way_out: question.is_some(),
            is_after_secret: question == Some(Reason::AfterSecret),
            is_waived: question.is_some() && matches!(under(self.access), Verdict::Allow(_)),
        }
    }

    /// A resource with text of the caller's is judged as a prompt with arguments is.
    fn facts(self, secret_sources: &[&str]) -> Facts {
        let mut context = Context::opaque();
        secret_sources.iter().for_each(|server| context.learn(Fact::Secret((*server).to_owned())));
        let (kind, name) =
            self.tool.map_or((Kind::Prompt, String::new()), |rule| (Kind::Tool, rule.name.clone()));
        let arguments = Object::from_iter(self.takes_text.then(|| (String::new(), "text".into())));
        Facts {
            principal: Principal::local(),
            subject: Subject { server: self.server.name.to_string(), kind, name },
            action: Action::Call,
            arguments: Arc::new(arguments.into()),
            answers: Object::new(),
            handles: None,
            drifted: false,
            outcome_unknown: false,
            paths: Default::default(),
            local: None,
            context: Arc::new(context),
            grants: Vec::new(),
            now: UNIX_EPOCH,
        }
    }
}
