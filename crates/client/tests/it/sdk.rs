//! The official Rust SDK as an independent server, in each era over each transport.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hostward_client::{Client, Event, ListKind, Request, Resume, Spec, Transport};
use hostward_wire::{Capabilities, Era, json};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, InputRequiredResult,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{from_value, json};

use crate::support::{accept, asking, form, listen, piped, soon};

/// Asks for a name, reports progress, and counts its greetings.
#[derive(Clone, Default)]
struct Greeter(Arc<AtomicUsize>);

impl ServerHandler for Greeter {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = json!({ "name": "greet", "inputSchema": { "type": "object" } });
        Ok(ListToolsResult::with_all_items(vec![from_value(tool).unwrap()]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let answer = if context.protocol_version() != Some(ProtocolVersion::V_2026_07_28) {
            json!(context.peer.create_elicitation(from_value(form("Name?")).unwrap()).await.unwrap())
        } else if request.request_state.as_deref() == Some("asked") {
            json!(request.input_responses)["who"].take()
        } else {
            let requests = json!({ "who": { "method": "elicitation/create", "params": form("Name?") } });
            return Ok(InputRequiredResult::new(from_value(requests).unwrap(), Some("asked".into())).into());
        };
        self.0.fetch_add(1, Ordering::Relaxed);
        let progress = ProgressNotificationParam::new(context.meta.get_progress_token().unwrap(), 1.0);
        context.peer.notify_progress(progress).await.unwrap();
        let greeting = format!("Hello, {}", answer["content"]["name"].as_str().unwrap());
        Ok(CallToolResult::success(vec![ContentBlock::text(greeting)]).into())
    }
}

/// Left to itself, the client finds the modern era.
const ERAS: [(Option<Era>, Era); 2] = [(None, Era::Modern), (Some(Era::Legacy), Era::Legacy)];

#[tokio::test]
async fn over_stdio() {
    for (era, expected) in ERAS {
        let ((spec, mut launches), greeter) = (piped(), Greeter::default());
        let server = greeter.clone();
        tokio::spawn(async move {
            let mut peer = launches.next().await;
            let (mut near, far) = tokio::io::duplex(4096);
            tokio::spawn(async { server.serve(far).await.unwrap().waiting().await });
            tokio::io::copy_bidirectional(&mut tokio::io::join(&mut peer.input, &mut peer.output), &mut near)
                .await
        });
        soon(greet(Spec { era, ..spec }, expected, &greeter)).await;
    }
}

#[tokio::test]
async fn over_http() {
    for (era, expected) in ERAS {
        let greeter = Greeter::default();
        let (server, sessions) = (greeter.clone(), Arc::new(LocalSessionManager::default()));
        let service = StreamableHttpService::new(
            move || Ok(server.clone()),
            sessions,
            StreamableHttpServerConfig::default(),
        );
        let address = listen(axum::Router::new().route_service("/mcp", service)).await;
        let spec = Spec::new("greeter", Transport::http(format!("http://{address}/mcp")));
        soon(greet(Spec { era, ..spec }, expected, &greeter)).await;
    }
}

async fn greet(spec: Spec, era: Era, greeter: &Greeter) {
    let client = Client::new(Spec { may_request: Capabilities::FORM, ..spec });
    assert_eq!(client.connect().await.unwrap().revision.era(), era);
    assert_eq!(client.list(ListKind::Tools).await.unwrap().items.len(), 1);
    let mut request = Request { progress: true, ..asking("greet") };
    let (mut exchange, mut progress) = (client.request(request.clone()).await.unwrap(), 0);
    let result = loop {
        match exchange.next().await.unwrap() {
            Event::Progress(_) => progress += 1,
            Event::InputRequired(asked) => match &asked.resume {
                Resume::Parked => exchange.answer(&accept(&asked)).await,
                Resume::Resend(state) => {
                    request.request_state = state.clone();
                    request.input_responses = Some(json::raw(&accept(&asked)));
                    exchange = client.request(request.clone()).await.unwrap();
                }
            },
            Event::Complete(result) => break result,
            other => panic!("{other:?}"),
        }
    };
    assert!(result.get().contains("Hello, Ada"));
    assert_eq!((progress, greeter.0.load(Ordering::Relaxed)), (1, 1));
    client.shutdown().await;
}
