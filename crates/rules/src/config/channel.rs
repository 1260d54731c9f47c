//! `[servers.NAME.resources.PATTERN]` and `[servers.NAME.prompts.PATTERN]`: closed until a pattern opens them.

use hostward_content::Boundary;

use super::server::{holds_against, prevailing};
use super::{Access, Server};
use crate::glob::Glob;
use crate::uri::{Closed, Uri, UriPattern, UriTemplate};

/// What the config says about the resources or prompts that match one pattern.
#[derive(Debug, Clone)]
pub struct ChannelRule<P> {
    /// What it applies to.
    pub pattern: P,
    /// Whether they may be read. The server's `access` is for tools and plays no part.
    pub access: Access,
    /// What of them may enter context.
    pub boundary: Boundary,
}

/// The rule for the resources whose URIs match a pattern.
pub type ResourceRule = ChannelRule<UriPattern>;

/// The rule for the prompts whose names match a pattern.
pub type PromptRule = ChannelRule<Glob>;

impl ResourceRule {
    fn key(&self) -> (&Glob, Access) {
        (self.pattern.glob(), self.access)
    }
}

impl Server {
    /// The rule that opens `uri`.
    pub fn resource(&self, uri: &str) -> Result<&ResourceRule, Closed> {
        let uri = Uri::parse(uri)?;
        let matching = self.resources.iter().filter(|rule| rule.pattern.matches(&uri));
        let rule = prevailing(matching, |rule| rule.key()).ok_or(Closed::NoPattern)?;
        let evaded = |other: &ResourceRule| {
            (other.pattern.specificity() > rule.pattern.specificity()
                || holds_against(other.key(), rule.key()))
                && !other.pattern.matches(&uri)
                && other.pattern.resembles(&uri)
        };
        if rule.access == Access::Deny {
            Err(Closed::Denied)
        } else if self.resources.iter().any(evaded) {
            Err(Closed::Respelled)
        } else {
            Ok(rule)
        }
    }

    /// The rule under which a template is listed, if some URI that it yields could be open.
    /// Each read is still matched on its own.
    pub fn resource_template(&self, template: &UriTemplate) -> Option<&ResourceRule> {
        self.resources
            .iter()
            .find(|rule| match rule.access {
                Access::Deny => rule.pattern.covers(template),
                _ => rule.pattern.overlaps(template),
            })
            .filter(|rule| rule.access != Access::Deny)
    }

    /// The rule that opens the prompt that the server calls `name`.
    pub fn prompt(&self, name: &str) -> Option<&PromptRule> {
        let matching = self.prompts.iter().filter(|rule| rule.pattern.matches(name));
        prevailing(matching, |rule| (&rule.pattern, rule.access)).filter(|rule| rule.access != Access::Deny)
    }

    /// The resource rules that open something, most specific first.
    pub fn open_resources(&self) -> impl Iterator<Item = &ResourceRule> {
        self.resources.iter().filter(|rule| rule.access != Access::Deny)
    }

    /// The prompt rules that open something, most specific first.
    pub fn open_prompts(&self) -> impl Iterator<Item = &PromptRule> {
        self.prompts.iter().filter(|rule| rule.access != Access::Deny)
    }
}
