//! Telling a person that a call is held. No notice carries an argument, a target or a secret.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use hostward_rules::Config;
use hostward_rules::config::ExpandError;
use hostward_store::{Approval, Question, Store};
use serde_json::json;
use tokio::process::Command;
use url::Url;

/// A stopping host waits this long at most for a notice.
const TIMEOUT: Duration = Duration::from_secs(10);
const TOLD: &str = "announced approval";
const MAX_NAME: usize = 64;

/// Sends the notices that `config` asks for, once for each approval. A failure is only logged.
///
/// `webhook_url` is `approvals.webhook` with its references filled in.
pub async fn announce(
    config: &Config,
    webhook_url: Option<Result<String, ExpandError>>,
    store: &Store,
    approval: &Approval,
) {
    let is_wanted = config.approvals.desktop || webhook_url.is_some();
    if !is_wanted || was_announced(store, &approval.id, config.approvals.expires).await {
        return;
    }
    let (desktop, webhook) = tokio::join!(desktop(config, approval), webhook(config, webhook_url, approval));
    for (key, sent) in [("desktop", desktop), ("webhook", webhook)] {
        if let Err(cause) = sent {
            tracing::warn!("approvals.{key}: nobody was told of the held call: {cause}");
        }
    }
}

/// A caller repeats a pending call, perhaps through another process. In doubt, it is announced again.
async fn was_announced(store: &Store, id: &str, ttl: Duration) -> bool {
    let told = matches!(store.take_once(TOLD, id).await, Ok(Some(_)));
    let _ = store.put_once(TOLD, id, &"".into(), ttl).await;
    told
}

async fn desktop(config: &Config, approval: &Approval) -> Result<(), String> {
    if !config.approvals.desktop {
        return Ok(());
    }
    #[expect(clippy::disallowed_methods, reason = "a fixed program, with no shell")]
    let mut command = Command::new("notify-send");
    command.args([
        "--app-name=Hostward",
        "--",
        "A call waits for your answer",
        &format!("{} To answer, run: hostward approvals list", sentence(&approval.question)),
    ]);
    command.envs(session_folder().map(|folder| ("XDG_RUNTIME_DIR", folder)));
    // The standard streams may be an MCP client's.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    match tokio::time::timeout(TIMEOUT, command.status()).await {
        Ok(Ok(status)) if status.success() => Ok(()),
        Ok(Ok(status)) => Err(format!("notify-send ended with {status}; it needs DBUS_SESSION_BUS_ADDRESS")),
        Ok(Err(error)) => Err(format!("notify-send cannot be run ({error}); install libnotify's tools")),
        Err(_) => Err("notify-send did not end in time".into()),
    }
}

/// Where `notify-send` finds the desktop's bus, if the editor that started Hostward passed on no variable that says.
fn session_folder() -> Option<PathBuf> {
    #[cfg(target_os = "linux")]
    if ["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"].iter().all(|name| std::env::var_os(name).is_none()) {
        let user = std::os::unix::fs::MetadataExt::uid(&std::fs::metadata("/proc/self").ok()?);
        return Some(PathBuf::from(format!("/run/user/{user}"))).filter(|folder| folder.is_dir());
    }
    None
}

async fn webhook(
    config: &Config,
    url: Option<Result<String, ExpandError>>,
    approval: &Approval,
) -> Result<(), String> {
    let Some(url) = url.transpose().map_err(|error| error.to_string())? else { return Ok(()) };
    let url = Url::parse(&url).map_err(|_| "its value is not a URL")?;
    let Approval { id, context, expires, question, .. } = approval;
    let console = config.console.public_url.as_ref().map(Url::as_str);
    let link = console.map(|url| format!(" {url}")).unwrap_or_default();
    let body = json!({
        "event": "approval.held",
        "text": format!("Hostward: {}{link}", sentence(question)),
        "id": id,
        "server": question.server,
        "tool": plain(&question.tool),
        "rule": question.rule,
        "principal": context.principal,
        "expires": expires,
        "console": console,
    });
    hostward_client::post_json(&url, &body, TIMEOUT).await
}

/// The question's own `reason` is left out, since it may quote a target.
fn sentence(question: &Question) -> String {
    format!("A call of {} on {} is held (rule {}).", plain(&question.tool), question.server, question.rule)
}

/// A server chose the name, and notification daemons and chat services read markup, links and mentions.
fn plain(name: &str) -> String {
    name.chars().take(MAX_NAME).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}
