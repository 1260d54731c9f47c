//! Every pairing of eras and transports, with the official Rust SDK as the client and a question in each call.

use std::process::Stdio;

use rmcp::model::{CallToolRequestParams, ClientConfig, ElicitRequestParams, ElicitResult, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RequestContext};
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{from_value, json};

use super::{ALLOW, greeting_tool, named};
use crate::support::{Home, PATIENCE, Running, serve_http, text};

/// Each server's name is its era and its transport.
const SERVERS: [&str; 4] = ["legacy-stdio", "modern-stdio", "legacy-http", "modern-http"];

/// Answers with the question itself, so that the result shows what was asked.
struct Parrot;

impl ClientHandler for Parrot {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.capabilities = from_value(json!({ "elicitation": { "form": {} } })).unwrap();
        info
    }

    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        Ok(from_value(named(json!(question)["message"].as_str().unwrap())).unwrap())
    }
}

#[test]
fn a_question_crosses_every_pairing_and_the_server_acts_once() {
    let (home, mut remote) = (Home::new(), Vec::new());
    for name in SERVERS {
        let file = home.script(name, &json!({ "tools": [greeting_tool()] }));
        let (era, transport) = name.split_once('-').unwrap();
        let args = ["scripted", file.to_str().unwrap(), "--era", era];
        if transport == "stdio" {
            home.fixture(name, &args, ALLOW);
        } else {
            let (server, url) = Running::http_fixture(&args);
            home.configure(&format!("[servers.{name}]\nurl = \"{url}\"\n{ALLOW}"));
            remote.push(server);
        }
    }
    home.pin();
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    let pairings = async {
        for revision in [ProtocolVersion::V_2025_11_25, ProtocolVersion::V_2026_07_28] {
            let mut command = tokio::process::Command::from(home.command(&["serve"]));
            let mut child =
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
            greet_all(&home, (child.stdout.take().unwrap(), child.stdin.take().unwrap()), &revision).await;
            assert!(child.wait().await.unwrap().success());
            greet_all(&home, StreamableHttpClientTransport::from_uri(url.as_str()), &revision).await;
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(PATIENCE, pairings).await }).unwrap();
}

async fn greet_all<E, A>(
    home: &Home,
    transport: impl IntoTransport<RoleClient, E, A>,
    revision: &ProtocolVersion,
) where
    E: std::error::Error + Send + Sync + 'static,
{
    let lifecycle = match *revision == ProtocolVersion::V_2026_07_28 {
        true => ClientLifecycleMode::Discover { preferred_versions: vec![revision.clone()] },
        false => ClientLifecycleMode::Initialize,
    };
    let client = Parrot.serve_with_lifecycle(transport, lifecycle).await.unwrap();
    assert_eq!(client.peer_info().unwrap().protocol_version, *revision);
    assert_eq!(client.list_all_tools().await.unwrap().len(), SERVERS.len() + 1);
    for server in SERVERS {
        let before = home.records(server, "calls").len();
        let result = client.call_tool(CallToolRequestParams::new(format!("{server}__greet"))).await.unwrap();
        assert_eq!(text(&json!(result)), format!("Hello, [Asked by the MCP server \"{server}\"] Name?"));
        assert_eq!(home.records(server, "calls").len(), before + 1, "{revision} to {server}");
    }
    client.cancel().await.unwrap();
}
