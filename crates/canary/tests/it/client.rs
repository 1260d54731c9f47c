//! A client that declares every capability, accepts every question and keeps all that it reads.

use std::time::Duration;

use hostward_canary::{Options, Server, serve_http, serve_streams};
use hostward_wire::{Era, Revision, meta};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

pub(crate) const ERAS: [Era; 2] = [Era::Modern, Era::Legacy];
const DEADLINE: Duration = Duration::from_secs(60);

pub(crate) struct Client {
    stream: BufReader<DuplexStream>,
    era: Era,
    last_id: u64,
    /// The result of discovery or `initialize`.
    pub(crate) greeting: Value,
    pub(crate) transcript: String,
}

impl Client {
    pub(crate) async fn connect(server: Server, era: Era) -> Self {
        let (ours, theirs) = tokio::io::duplex(1 << 20);
        let (input, output) = tokio::io::split(theirs);
        tokio::spawn(serve_streams(input, output, server, Options::default()));
        let stream = BufReader::new(ours);
        let mut client = Self { stream, era, last_id: 0, greeting: Value::Null, transcript: String::new() };
        let reply = match era {
            Era::Modern => client.request("server/discover", json!({})).await,
            Era::Legacy => client.request("initialize", initialize()).await,
        };
        client.greeting = reply["result"].clone();
        client
    }

    /// Sends a request without waiting, and returns its id.
    pub(crate) async fn start(&mut self, method: &str, mut params: Value) -> u64 {
        self.last_id += 1;
        params["_meta"] = json!({ "progressToken": 1 });
        if self.era == Era::Modern {
            params["_meta"][meta::PROTOCOL_VERSION] = json!(Revision::MODERN);
            params["_meta"][meta::CLIENT_CAPABILITIES] = capabilities();
            params["_meta"][meta::LOG_LEVEL] = "debug".into();
        }
        self.send(json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params })).await;
        self.last_id
    }

    /// The whole response, or null if the server hung up first.
    pub(crate) async fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start(method, params).await;
        while let Some(message) = self.next().await {
            if message["method"].is_null() && message["id"] == id {
                return message;
            }
        }
        Value::Null
    }

    /// The next line, which is null if it is not JSON. A request in it has been answered.
    pub(crate) async fn next(&mut self) -> Option<Value> {
        let mut line = String::new();
        tokio::time::timeout(DEADLINE, self.stream.read_line(&mut line)).await.unwrap().unwrap();
        self.transcript += &line;
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        if message["method"].is_string() && !message["id"].is_null() {
            self.send(json!({ "jsonrpc": "2.0", "id": message["id"], "result": accept() })).await;
        }
        (!line.is_empty()).then_some(message)
    }

    /// Calls a tool, follows its rounds or its task, and returns the last result.
    pub(crate) async fn call(&mut self, name: &str, arguments: Value) -> Value {
        let mut params = json!({ "name": name, "arguments": arguments });
        let mut result = self.request("tools/call", params.clone()).await["result"].clone();
        while result["resultType"] == "input_required" {
            params["inputResponses"] = answers(&result);
            params["requestState"] = result["requestState"].clone();
            result = self.request("tools/call", params.clone()).await["result"].clone();
        }
        while result["status"] == "working" || result["status"] == "input_required" {
            let task = json!({ "taskId": result["taskId"], "inputResponses": answers(&result) });
            self.request("tasks/update", task.clone()).await;
            tokio::time::sleep(Duration::from_millis(5)).await;
            result = self.request("tasks/get", task).await["result"].clone();
        }
        result
    }

    /// Every page of a list.
    pub(crate) async fn list(&mut self, method: &str, key: &str) -> Vec<Value> {
        let (mut all, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.request(method, params).await["result"].clone();
            all.extend(page[key].as_array().unwrap().iter().cloned());
            let Some(cursor) = page.get("nextCursor") else { return all };
            params = json!({ "cursor": cursor });
        }
    }

    pub(crate) async fn tool(&mut self, name: &str) -> Option<Value> {
        self.list("tools/list", "tools").await.into_iter().find(|tool| tool["name"] == name)
    }

    async fn send(&mut self, message: Value) {
        self.stream.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }
}

/// A legacy session with a server on a loopback port.
pub(crate) struct Http {
    pub(crate) client: reqwest::Client,
    pub(crate) origin: String,
    pub(crate) session: String,
}

impl Http {
    pub(crate) async fn connect(server: Server) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(serve_http(listener, server, Options::default()));
        let client = reqwest::Client::builder().no_proxy().timeout(DEADLINE).build().unwrap();
        let body = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": initialize() });
        let reply = client.post(format!("{origin}/mcp")).json(&body).send().await.unwrap();
        Self { session: reply.headers()["mcp-session-id"].to_str().unwrap().into(), client, origin }
    }

    pub(crate) fn call(&self, name: &str) -> reqwest::RequestBuilder {
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": name } });
        self.client.post(format!("{}/mcp", self.origin)).header("mcp-session-id", &self.session).json(&body)
    }
}

fn initialize() -> Value {
    json!({ "protocolVersion": Revision::LATEST_LEGACY, "capabilities": capabilities() })
}

fn capabilities() -> Value {
    json!({
        "elicitation": { "form": {}, "url": {} }, "sampling": { "tools": {} }, "roots": {},
        "extensions": { meta::TASKS_EXTENSION: {} },
    })
}

fn accept() -> Value {
    json!({ "action": "accept", "content": { "name": "Ada" } })
}

pub(crate) fn answers(result: &Value) -> Value {
    result["inputRequests"].as_object().into_iter().flatten().map(|(key, _)| (key, accept())).collect()
}
