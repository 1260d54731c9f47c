//! Requests over HTTP, sent through a pool or on a bare socket that a test can neglect.

use std::cell::Cell;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use hostward_bench::Result;
use hostward_bench::link::{Link, headers};
use http::HeaderMap;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

const META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}"#;
/// After this, a reply is lost.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Client {
    address: SocketAddr,
    link: Link,
    last_id: Cell<u64>,
}

pub(crate) struct Request {
    headers: HeaderMap,
    body: String,
}

impl Request {
    /// `params` is the members of an object, each followed by a comma.
    pub(crate) fn new(method: &'static str, id: u64, params: &str) -> Self {
        let body =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{{params}{META}}}}}"#);
        Self { headers: headers(method), body }
    }

    /// `more` is further members of `params`, in the same form.
    pub(crate) fn call(tool: &str, id: u64, arguments: &str, more: &str) -> Result<Self> {
        let mut request =
            Self::new("tools/call", id, &format!(r#""name":"{tool}","arguments":{arguments},{more}"#));
        request.headers.insert("mcp-name", tool.parse()?);
        Ok(request)
    }

    pub(crate) fn counted(tool: &str, count: usize) -> Result<Self> {
        Self::call(tool, 0, &format!(r#"{{"count":{count}}}"#), "")
    }

    /// Makes it part of a conversation, which the gateway stores.
    pub(crate) fn in_context(self, id: &str) -> Self {
        let named = format!(r#""_meta":{{"hostward/context":"{id}","#);
        Self { body: self.body.replace(r#""_meta":{"#, &named), ..self }
    }

    pub(crate) fn listen() -> Self {
        Self::new("subscriptions/listen", 0, r#""notifications":{"toolsListChanged":true},"#)
    }

    /// Opens a session of 2025-11-25.
    pub(crate) fn initialize() -> Self {
        let mut headers = headers("initialize");
        headers.remove("mcp-protocol-version");
        let info = json!({ "name": "stress", "version": "1" });
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info });
        let body = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params });
        Self { headers, body: body.to_string() }
    }

    pub(crate) fn to_http(&self) -> Result<String> {
        let mut text = format!("POST /mcp HTTP/1.1\r\ncontent-length: {}\r\n", self.body.len());
        for (name, value) in &self.headers {
            text.extend([name.as_str(), ": ", value.to_str()?, "\r\n"]);
        }
        Ok(text + "\r\n" + &self.body)
    }
}

impl Client {
    pub(crate) fn new(address: SocketAddr) -> Self {
        Self { address, link: Link::http(address, "/mcp"), last_id: Cell::new(0) }
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    /// The body of the response, after its status if that is not 200.
    pub(crate) async fn send(&self, request: Request) -> Result<String> {
        let reply = timeout(PATIENCE, self.link.send(request.headers, Bytes::from(request.body)));
        match reply.await.map_err(|_| "a reply never came")? {
            Ok(body) => Ok(String::from_utf8(body.into())?),
            Err(error) => Ok(error.to_string()),
        }
    }

    /// Sends a request whose response must have `words` in it, `times` over.
    pub(crate) async fn expect(&self, request: Request, words: &str, times: usize) -> Result {
        let reply = self.send(request).await?;
        match reply.matches(words).count() {
            found if found >= times => Ok(()),
            found => Err(format!("{found} of {times} {words:?} in {reply:.600}").into()),
        }
    }

    /// Calls a tool that answers with its `text`. No two calls have the same, so a crossed reply is seen.
    pub(crate) async fn echo(&self, tool: &str, count: usize) -> Result {
        self.last_id.update(|id| id + 1);
        let id = self.last_id.get();
        let text = format!(r#""text":"{tool} {id}""#);
        let reply =
            self.send(Request::call(tool, id, &format!(r#"{{{text},"count":{count}}}"#), "")?).await?;
        if reply.contains(&format!(r#""id":{id},"#)) && reply.contains(&text) {
            return Ok(());
        }
        Err(format!("wrong reply to {tool} {id}: {reply:.600}").into())
    }

    /// How many calls [`Client::echo`] has begun.
    pub(crate) fn echoes(&self) -> u64 {
        self.last_id.get()
    }

    /// Writes to a connection of its own, and reads nothing.
    pub(crate) async fn open(&self, text: &str) -> Result<TcpStream> {
        let mut stream = TcpStream::connect(self.address).await?;
        stream.write_all(text.as_bytes()).await?;
        Ok(stream)
    }
}

/// Reads until `words` have come, pausing after each read, and gives all that was read.
pub(crate) async fn read_until(stream: &mut TcpStream, words: &str, pause: Duration) -> Result<String> {
    let (mut all, mut chunk) = (String::new(), vec![0; 32 << 10]);
    loop {
        let read = timeout(PATIENCE, stream.read(&mut chunk)).await;
        let count = read.map_err(|_| format!("{words:?} never came after {all:.600}"))??;
        let searched = all.len().saturating_sub(words.len());
        all += str::from_utf8(&chunk[..count])?;
        if all[searched..].contains(words) {
            return Ok(all);
        } else if count == 0 {
            return Err(format!("a stream ended before {words:?}: {all:.600}").into());
        } else if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
    }
}
