//! `hostward explain`.

use std::sync::Arc;

use hostward_host::{Caller, Explanation, Host, Principal, Request, Supposed};
use hostward_rules::Config;
use hostward_rules::config::Contract;

use super::remedy;
use super::request::Arguments;
use crate::failure::Result;
use crate::globals::{Format, Globals};
use crate::terminal::{self, Tone};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The tool's name in `hostward list`
    tool: String,
    #[command(flatten)]
    arguments: Arguments,
    /// Assume that the model has read no third-party text [default: it has, as behind an editor]
    #[arg(long)]
    clean: bool,
    /// Assume that the user typed this in the conversation
    #[arg(long, value_name = "TEXT")]
    user_text: Option<String>,
    /// Who calls. One under [clients] has the groups and scopes that are listed there
    #[arg(long, default_value = "local", value_name = "NAME")]
    principal: String,
    /// A further group of the principal, for the policy; repeat it for more
    #[arg(long, value_name = "NAME")]
    group: Vec<String>,
    /// A further scope of the principal, for the policy; repeat it for more
    #[arg(long, value_name = "NAME")]
    scope: Vec<String>,
    /// Put the suggested line into the config, after asking
    #[arg(long, conflicts_with = "json")]
    write: bool,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        globals.with_host(async |host| self.explain(host, globals.yes).await).await
    }

    async fn explain(&self, host: &Host, yes: bool) -> Result {
        let request = Request::Tool { name: self.tool.clone(), arguments: self.arguments.read()? };
        let principal = self.principal(&host.snapshot().config);
        let supposed = (self.clean || self.user_text.is_some())
            .then(|| Supposed { clean: self.clean, user_text: self.user_text.clone() });
        let explanation =
            host.explain(Caller::new(principal.clone(), "command line"), &request, supposed).await?;
        if self.format.json {
            return terminal::json(&explanation);
        }
        let tool = host.tool(&principal, &self.tool).await.filter(|_| explanation.verdict != "deny");
        self.show(&explanation, tool.as_ref().map(|tool| &tool.rule.contract));
        match explanation.remedy.as_deref() {
            lines if self.write => remedy::write(host.files(), lines, yes).await,
            lines => lines.map_or(Ok(()), |lines| remedy::show(host.files(), lines)),
        }
    }

    fn principal(&self, config: &Config) -> Arc<Principal> {
        let (mut groups, mut scopes) = (self.group.clone(), self.scope.clone());
        if let Some(client) = config.clients.get(&self.principal) {
            groups.extend_from_slice(&client.groups);
            scopes.extend_from_slice(&client.scopes);
        }
        for names in [&mut groups, &mut scopes] {
            names.sort();
            names.dedup();
        }
        Arc::new(Principal { name: self.principal.clone(), groups, scopes })
    }

    fn show(&self, explanation: &Explanation, contract: Option<&Contract>) {
        let Explanation { verdict, rule, why, policy, targets, .. } = explanation;
        let tone = match *verdict {
            "allow" => Tone::Good,
            "ask" => Tone::Warn,
            _ => Tone::Bad,
        };
        say!("{} by the rule `{rule}`: {}.", tone.paint(verdict), Tone::Plain.paint(why));
        if let Some(policy) = policy {
            say!("The policy that applies is `{}`.", Tone::Plain.paint(policy));
        }
        for target in targets {
            say!(
                "{}",
                Tone::Plain.paint(format!("Reaches {} {}: {}", target.kind, target.value, target.origin))
            );
        }
        if let Some(check) = contract.and_then(|contract| contract.require.as_ref()) {
            say!(
                "`require` can still refuse it, once {} has been read.",
                Tone::Plain.paint(&check.lookup.tool)
            );
        }
        let context = match (self.clean, &self.user_text) {
            (true, _) => "a new conversation",
            (false, Some(_)) => "a conversation that third-party text has entered",
            (false, None) => {
                "a conversation behind an editor, which always counts as holding third-party text"
            }
        };
        say!("{}", Tone::Dim.paint(format!("This assumes the caller \"{}\", in {context}.", self.principal)));
    }
}
