//! The client: it sends 2026-07-28 requests, and checks every reply.

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use hostward_bench::link::{Link, headers};
use http::HeaderMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::timeout;

use crate::Result;
use crate::stage::{PREFIX, Subject};
use crate::tools::{ISSUES, KEPT, Tool};

const META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":{"name":"load","version":"1"}}"#;
/// How long a load waits for its last replies.
const PATIENCE: Duration = Duration::from_secs(30);

/// Each request has an id and a query of its own, so a crossed reply is seen and no write repeats another.
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

pub(crate) struct Client {
    link: Link,
    subject: Subject,
    calls: Cell<u64>,
}

#[derive(Deserialize)]
struct Reply<'a> {
    id: u64,
    #[serde(borrow)]
    result: Outcome<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome<'a> {
    is_error: bool,
    #[serde(borrow)]
    content: Vec<Block<'a>>,
    structured_content: Option<&'a RawValue>,
    tools: Vec<Named<'a>>,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(borrow)]
    text: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Named<'a> {
    name: &'a str,
}

impl Client {
    pub(crate) fn new(link: Link, subject: Subject) -> Self {
        Self { link, subject, calls: Cell::new(0) }
    }

    /// How many tool calls it has made.
    pub(crate) fn calls(&self) -> u64 {
        self.calls.get()
    }

    /// Keeps calls in flight for `length`, and gives the latency of each. Every caller makes at least one.
    pub(crate) async fn load(&self, tool: Tool, in_flight: usize, length: Duration) -> Result<Vec<Duration>> {
        let name = format!("{}{}", self.prefix(), tool.name());
        let mut headers = headers("tools/call");
        headers.insert("mcp-name", name.parse()?);
        let end = Instant::now() + length;
        let caller = async |_| {
            let mut latencies = Vec::new();
            while latencies.is_empty() || Instant::now() < end {
                latencies.push(self.call(tool, &name, headers.clone()).await?);
            }
            Result::Ok(latencies)
        };
        let callers = timeout(length + PATIENCE, try_join_all((0..in_flight).map(caller)));
        Ok(callers.await.map_err(|_| "a reply never came")??.concat())
    }

    /// Asks for the list, and checks that it has `count` of the upstream's tools.
    pub(crate) async fn list(&self, count: usize) -> Result {
        let request = format!(r#"{{"jsonrpc":"2.0","id":0,"method":"tools/list","params":{{{META}}}}}"#);
        let reply = timeout(PATIENCE, self.link.send(headers("tools/list"), request.into())).await??;
        check(&reply, 0, |result| {
            result.tools.iter().filter(|tool| tool.name.starts_with(self.prefix())).count() == count
        })
    }

    async fn call(&self, tool: Tool, name: &str, headers: HeaderMap) -> Result<Duration> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let query = format!("refunds that were sent twice since build {id}");
        let params = format!(r#"{{"name":"{name}","arguments":{{"query":"{query}","limit":5}},{META}}}"#);
        let request = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#);
        self.calls.update(|calls| calls + 1);
        let start = Instant::now();
        let reply = self.link.send(headers, request.into()).await?;
        let latency = start.elapsed();
        check(&reply, id, |result| self.is_expected(tool, &query, result)).map(|()| latency)
    }

    fn is_expected(&self, tool: Tool, query: &str, result: &Outcome<'_>) -> bool {
        let says = |text: &str| matches!(&result.content[..], [only] if only.text == text);
        let holds = |json: &str| result.structured_content.is_some_and(|sent| sent.get() == json);
        match tool {
            Tool::Small | Tool::Write => says(query),
            Tool::Text | Tool::Escaped => says(&ISSUES),
            Tool::Projected | Tool::Both if self.subject == Subject::Hostward => holds(&KEPT) && says(&KEPT),
            Tool::Structured | Tool::Projected | Tool::Validated | Tool::Both => holds(&ISSUES),
        }
    }

    fn prefix(&self) -> &'static str {
        if matches!(self.subject, Subject::Peer | Subject::Hostward) { PREFIX } else { "" }
    }
}

fn check(reply: &[u8], id: u64, is_expected: impl FnOnce(&Outcome<'_>) -> bool) -> Result {
    match serde_json::from_slice::<Reply<'_>>(reply) {
        Ok(reply) if reply.id == id && !reply.result.is_error && is_expected(&reply.result) => Ok(()),
        _ => Err(format!("wrong reply to request {id}: {:.500}", String::from_utf8_lossy(reply)).into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_crossed_refused_or_unprojected_reply_is_wrong() {
        let client = Client::new(Link::http(([127, 0, 0, 1], 0).into(), "/"), Subject::Hostward);
        let passes = |tool, id: u64, result| {
            let reply = json!({ "id": id, "result": result }).to_string();
            check(reply.as_bytes(), 7, |result| client.is_expected(tool, "mine", result)).is_ok()
        };
        assert!(passes(Tool::Small, 7, json!({ "content": [{ "text": "mine" }] })));
        assert!(!passes(Tool::Small, 8, json!({ "content": [{ "text": "mine" }] })));
        assert!(!passes(Tool::Small, 7, json!({ "content": [{ "text": "another's" }] })));
        assert!(!passes(Tool::Small, 7, json!({ "content": [{ "text": "mine" }], "isError": true })));

        let whole = json!({ "structuredContent": ISSUES.parse::<serde_json::Value>().unwrap() });
        assert!(passes(Tool::Structured, 7, whole.clone()));
        assert!(!passes(Tool::Projected, 7, whole));
    }
}
