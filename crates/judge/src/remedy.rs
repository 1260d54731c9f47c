//! For `explain`: the config lines that would change a verdict.

use hostward_content::{visible, visible_line};
use hostward_rules::config::ToolRule;
use toml_edit::{Array, Key};

use crate::Reason;

impl Reason {
    /// TOML for the operator that would change this outcome for the tool, if a line of config can.
    /// It may quote an argument's value, so it is not for a model.
    pub fn remedy(&self, rule: &ToolRule) -> Option<String> {
        let allow = "access = \"allow\"  # waives every flow rule for this tool";
        let lines = match self {
            Self::OutcomeUnknown | Self::Drifted | Self::Secret | Self::MaskMarker | Self::Task | Self::Resumed(_) => return None,
            Self::PolicyForbid(policy) | Self::PolicyError(policy) | Self::PolicyAsk(policy) => {
                return Some(format!("# in the policy file, change `{}`", visible_line(policy)));
            }
            Self::ProtectedPath | Self::Unprotected | Self::Unconfined => return None,
            Self::NoPermit => {
                let tool = format!("{}/{}", rule.server, rule.name);
                return Some(format!("# in the policy file, add a permit for Tool::{tool:?}"));
            }
            Self::OpenHost(target) => {
                let (server, host) = (&rule.server, &target.value);
                return Some(format!("[servers.{server}.sandbox]\n# add \"{host}\" to hosts"));
            }
            Self::FirstLocal => return Some("# no line is needed: approve one such call with `--remember project`".to_owned()),
            Self::NotLocal(unmet) => return unmet.remedy(rule),
            Self::Observed(_) => return Some("mode = \"enforce\"".to_owned()),
            Self::ThirdPartyTarget(target) | Self::UnvouchedTarget(target) | Self::UnvouchedLink(target) => {
                if target.can_be_listed() {
                    let entry = format!("[vouch]\n{} = {}", target.kind, Array::from_iter([&target.value]));
                    return Some(visible(&entry).into_owned());
                }
                allow.to_owned()
            }
            Self::AccessDeny | Self::AccessAsk | Self::AccessAllow => "access = \"auto\"".to_owned(),
            Self::Constraint(violation) if violation.key == "optional" => {
                format!("args.{}.optional = true", Key::new(&violation.argument))
            }
            Self::Constraint(violation) => format!("# widen args.{}.{}", Key::new(&violation.argument), violation.key),
            Self::BindMissing { argument, .. } | Self::BindDiffers { argument, .. } => {
                format!("# remove bind.{}", Key::new(argument))
            }
            Self::Require { .. } => "# change require.expect".to_owned(),
            Self::NoEffect => "effect = \"read\"  # if it is one; otherwise \"local\", \"fetch\", \"send\" or \"commit\"".to_owned(),
            Self::NoTarget => {
                "targets.ARGUMENT = \"party\"  # or channel, url, account, object; end it with ? if it may be absent"
                    .to_owned()
            }
            Self::StrayArgument(name) => {
                let content = Array::from_iter(rule.contract.content.iter().chain([name]));
                format!("content = {content}  # or under targets, if it says whom the call reaches")
            }
            Self::AfterSecret | Self::Commit | Self::UnseenAnswer => allow.to_owned(),
            Self::Read | Self::Clean | Self::Granted { .. } | Self::InProject { .. } | Self::Vouched => "access = \"ask\"".to_owned(),
        };
        let table = format!("[servers.{}.tools.{}]\n{lines}", rule.server, Key::new(&rule.name));
        Some(visible(&table).into_owned())
    }
}
