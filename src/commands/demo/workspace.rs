//! More work for a kept folder, so that `activity` and each page of the console have something to show.

use std::fs;

use hostward_canary::WORKSPACE_FILES;
use hostward_host::{Answer, Host};
use hostward_store::Remember;
use serde_json::json;

use super::stage::{self, Chat, Folder, USER, failed};
use crate::failure::Result;

const CHANGELOG: &str = "# Changes\n\n## 2.3\n\n- Refunds can be partial.\n";
const RETRY: &str = "attempts = 3\nwait = \"200ms\"\nreuse_reference = false\n";

pub(super) async fn play(host: &Host, folder: &Folder) -> Result {
    let project = folder.project().canonicalize().map_err(failed)?;
    let [changelog, retry] = WORKSPACE_FILES.map(|name| project.join(name));
    fs::write(&changelog, CHANGELOG).and_then(|()| fs::write(&retry, RETRY)).map_err(failed)?;
    folder.add_servers(include_str!("workspace.toml"))?;
    host.reload().await?;
    stage::pin(host).await?;
    let [changelog, retry] = [changelog, retry].map(|path| path.display().to_string());
    let remember = |remember| Answer::Remember { by: USER.into(), remember };
    let deny = || Answer::Deny { by: USER.into() };

    let chat = Chat::new(host, "incident");
    chat.call("workspace__read_credentials", &json!({})).await;
    chat.call_answering("tracker__search_issues", &json!({ "jql": "text ~ staging" }), deny()).await;

    let chat = Chat::new(host, "release");
    chat.read("issue://PAY/415").await;
    chat.call("workspace__read_file", &json!({ "path": retry })).await;
    let edit = json!({ "path": retry, "content": RETRY.replace("false", "true") });
    chat.call_answering("workspace__write_file", &edit, remember(Remember::Project)).await;
    let entry = "## 2.4\n\n- A retry reuses its reference.\n\n## 2.3";
    let edit = json!({ "path": changelog, "content": CHANGELOG.replace("## 2.3", entry) });
    chat.call_approving("workspace__write_file", &edit).await;
    chat.call("workspace__run_tests", &json!({})).await;
    for (to, answer) in
        [("releases@acme.example", remember(Remember::Always)), ("archive@outside.example", deny())]
    {
        chat.call_answering("workspace__send_mail", &json!({ "to": to, "body": "2.4 is ready." }), answer)
            .await;
    }
    chat.call_approving("workspace__deploy", &json!({ "environment": "staging" })).await;
    Ok(())
}
