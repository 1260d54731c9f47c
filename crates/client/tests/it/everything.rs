//! The TypeScript SDK's reference server, over both HTTP transports.

use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use hostward_client::{Client, ListKind, Spec, Transport, TransportKind};
use hostward_wire::Capabilities;

use crate::support::{accept, asking, node, resume, start, until};

#[tokio::test]
#[ignore = "needs Node and server-everything"]
async fn is_found_listed_and_answered_on_either_transport() {
    for (mode, path, transport) in
        [("streamableHttp", "mcp", TransportKind::Http), ("sse", "sse", TransportKind::Sse)]
    {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = tokio::process::Command::from(node("mcp-server-everything"));
        command.arg(mode).env("PORT", address.port().to_string()).stdout(Stdio::null()).stderr(Stdio::null());
        let _server = command.kill_on_drop(true).spawn().expect("Node is missing: run .ci/install");
        until(|| TcpStream::connect(address).is_ok()).await;

        let spec = Spec::new("everything", Transport::http(format!("http://{address}/{path}")));
        let client = Client::new(Spec { may_request: Capabilities::FORM, ..spec });
        assert_eq!(client.connect().await.unwrap().transport, transport);
        assert!(client.list(ListKind::Tools).await.unwrap().items.len() > 10);
        let (asked, mut exchange) = start(&client, asking("trigger-elicitation-request")).questions().await;
        exchange.answer(&accept(&asked)).await;
        assert!(resume(exchange).result().await.to_string().contains("Ada"));
        client.shutdown().await;
    }
}
