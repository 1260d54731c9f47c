//! The sections that concern the host as a whole.

use hostward_content::TargetKind;

use super::{Node, Table};
use crate::config::launch::web_url;
use crate::config::{
    Approvals, Audit, Client, ContextMode, Contexts, Http, Interpolated, InvalidName, Limits, Mode, PROJECT,
    Undo, Via,
};
use crate::targets::Vouch;

pub(super) fn mode(node: &Node<'_>) -> Option<Mode> {
    let mode = node.choice(&[("enforce", Mode::Enforce), ("observe", Mode::Observe)])?;
    if mode == Mode::Observe {
        node.warn(
            "the flow rules only record their questions, so writes run unasked",
            "remove the key to enforce them",
        );
    }
    Some(mode)
}

pub(super) fn approvals(table: &Table<'_>) -> Approvals {
    let default = Approvals::default();
    let via = |node: &Node<'_>| node.choice(&[("client", Via::Client), ("queue", Via::Queue)]);
    let webhook = |node: &Node<'_>| {
        let url =
            Some(node.interpolated()?).filter(|url| url.literal().is_none_or(|url| web_url(url).is_some()));
        node.or_error(
            url,
            "not an http or https URL",
            "write the URL, or \"${secret:NAME}\" if it holds a key",
        )
    };
    Approvals {
        desktop: table.read("desktop", Node::boolean).unwrap_or_default(),
        webhook: table.read("webhook", webhook),
        via: table.read("via", |node| node.list(via)).unwrap_or(default.via),
        wait: table.read("wait", Node::duration_or_zero).unwrap_or(default.wait),
        expires: table.read("expires", Node::duration).unwrap_or(default.expires),
    }
}

pub(super) fn contexts(table: &Table<'_>) -> Contexts {
    Contexts { ttl: table.read("ttl", Node::duration).unwrap_or(Contexts::default().ttl) }
}

pub(super) fn undo(table: &Table<'_>) -> Undo {
    let default = Undo::default();
    Undo {
        max_size: table.read("max_size", Node::size).unwrap_or(default.max_size),
        expires: table.read("expires", Node::duration).unwrap_or(default.expires),
    }
}

/// One entry of `protect`, with `~/` filled in, and `${project}/` as the `/` that anchors a pattern.
pub(super) fn protected(node: &Node<'_>) -> Option<String> {
    let text = node.str()?.trim();
    if text.starts_with("~/") {
        return Some(node.file_path()?.to_string_lossy().into_owned());
    }
    let pattern = match text.strip_prefix(PROJECT) {
        Some("" | "/") => "*",
        rest => rest.or(text.strip_prefix('.').filter(|rest| rest.starts_with('/'))).unwrap_or(text),
    };
    let is_plain = !pattern.is_empty() && !pattern.starts_with(['!', '#']) && !pattern.contains("${");
    node.or_error(
        is_plain.then(|| pattern.to_owned()),
        "not a path to protect",
        "write a pattern as in .gitignore, such as \"deploy/\" or \"*.tf\", without `!`",
    )
}

pub(super) fn audit(table: &Table<'_>) -> Audit {
    Audit {
        payloads: table.read("payloads", Node::boolean).unwrap_or_default(),
        count_tokens: table.read("count_tokens", Node::boolean).unwrap_or_default(),
        retain: table.read("retain", Node::duration),
    }
}

pub(super) fn http(table: &Table<'_>) -> Http {
    let host = |node: &Node<'_>| {
        let host = Some(node.host()?.to_string()).filter(|host| !host.contains('*'));
        node.or_error(
            host,
            "wildcards are not accepted here",
            "list each name that the gateway is reached by",
        )
    };
    let origin = |node: &Node<'_>| {
        let text = node.str()?.trim_end_matches('/').to_lowercase();
        let url = url::Url::parse(&text).ok().filter(|url| {
            url.has_host() && url[url::Position::BeforePath..].len() <= 1 && !text.contains(['*', '@'])
        });
        let origin = url.map(|url| url[..url::Position::BeforePath].to_owned());
        node.or_error(
            origin,
            "not an origin",
            "write a scheme and a host, such as \"https://app.example.com\"",
        )
    };
    let public_url = table.read("public_url", super::oauth::secure_url);
    let mut allowed_hosts = table.read("allowed_hosts", |node| node.list(host)).unwrap_or_default();
    allowed_hosts.extend(public_url.as_ref().and_then(|url| url.host_str()).map(str::to_owned));
    Http {
        allowed_hosts,
        allowed_origins: table.read("allowed_origins", |node| node.list(origin)).unwrap_or_default(),
        session_idle: table.read("session_idle", Node::duration).unwrap_or(Http::default().session_idle),
        public_url,
    }
}

pub(super) fn client(node: &Node<'_>) -> Option<(String, Client)> {
    if let Err(error) = InvalidName::check(node.name) {
        node.key_error(error, "rename the client");
    } else if node.name == "local" {
        node.key_error("`local` is the principal of stdio and the command line", "rename the client");
    }
    node.table(|table| {
        let modes = [("tainted", ContextMode::Tainted), ("declared", ContextMode::Declared)];
        let contexts = table.read("contexts", |node| node.choice(&modes)).unwrap_or_default();
        let [groups, scopes] =
            ["groups", "scopes"].map(|key| table.read(key, Node::strings).unwrap_or_default());
        let token = table.require("token", token)?;
        Some((node.name.to_owned(), Client { token, contexts, groups, scopes }))
    })
}

pub(super) fn token(node: &Node<'_>) -> Option<Interpolated> {
    let token = Some(node.interpolated()?).filter(|token| token.literal() != Some(""));
    node.or_error(token, "the token is empty", "write \"${secret:NAME}\", and run `hostward secret set NAME`")
}

pub(super) fn limits(table: &Table<'_>) -> Limits {
    let default = Limits::default();
    let size = |key, default| table.read(key, Node::size).unwrap_or(default);
    let count = |key, default| table.read(key, Node::count).unwrap_or(default);
    // Reading JSON recurses, so its depth can only be lowered.
    let depth = |node: &Node<'_>| {
        let depth = Some(node.count()?).filter(|depth| *depth <= default.max_depth);
        node.or_error(depth, "this limit cannot be raised", format!("write {} or less", default.max_depth))
    };
    Limits {
        max_message: size("max_message", default.max_message),
        max_depth: table.read("max_depth", depth).unwrap_or(default.max_depth),
        max_tools: count("max_tools", default.max_tools),
        max_pages: count("max_pages", default.max_pages),
        max_input_rounds: count("max_input_rounds", default.max_input_rounds),
        max_schema: size("max_schema", default.max_schema),
        max_queued_calls: count("max_queued_calls", default.max_queued_calls),
        max_handles: count("max_handles", default.max_handles),
        max_held_approvals: count("max_held_approvals", default.max_held_approvals),
        max_parked_calls: count("max_parked_calls", default.max_parked_calls),
        max_sessions: count("max_sessions", default.max_sessions),
        max_buffered: size("max_buffered", default.max_buffered),
        max_stored: size("max_stored", default.max_stored),
        max_running_servers: count("max_running_servers", default.max_running_servers),
        max_task_time: table.read("max_task_time", Node::duration).unwrap_or(default.max_task_time),
    }
}

pub(super) fn vouch(table: &Table<'_>) -> Vouch {
    let mut vouch = Vouch::default();
    for kind in TargetKind::ALL {
        table.read(kind.as_str(), |node| match kind {
            TargetKind::Url => node.list(|entry| entry.host().map(|host| vouch.add_host(host))),
            _ => node.list(|entry| entry.str().map(|name| vouch.add_name(kind, name))),
        });
    }
    vouch
}
