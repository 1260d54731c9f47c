//! Sending a request and getting its answer, for the load and for the relay.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::process::Stdio;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use http::header::{ACCEPT, CONTENT_TYPE, HOST};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, StatusCode, Uri};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, oneshot};

use crate::Result;

/// The size of a Linux pipe.
const CHUNK: usize = 64 << 10;

type Waiting = Arc<Mutex<HashMap<u64, oneshot::Sender<Bytes>>>>;

/// A pool of HTTP connections, or the pipes of a child.
#[expect(missing_docs, reason = "only its methods are for callers")]
pub enum Link {
    Http { address: SocketAddr, path: &'static str, idle: Mutex<Vec<SendRequest<Full<Bytes>>>> },
    Pipe { lines: mpsc::UnboundedSender<Bytes>, waiting: Waiting, _child: Box<Child> },
}

impl Link {
    /// Connections are made as they are needed.
    pub fn http(address: SocketAddr, path: &'static str) -> Self {
        Self::Http { address, path, idle: Mutex::default() }
    }

    /// To the upstream server at `address`, or else to a child that is started with this many tools.
    pub fn to_upstream(tools: usize, address: Option<SocketAddr>) -> Result<Self> {
        if let Some(address) = address {
            return Ok(Self::http(address, "/mcp"));
        }
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["upstream", &tools.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn()?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or("the child has no pipes")?;
        let ((lines, queued), waiting) = (mpsc::unbounded_channel(), Waiting::default());
        tokio::spawn(write(stdin, queued));
        tokio::spawn(read(stdout, waiting.clone()));
        Ok(Self::Pipe { lines, waiting, _child: Box::new(child) })
    }

    /// Any HTTP status but 200 is an error, which quotes the body.
    pub async fn send(&self, headers: HeaderMap, body: Bytes) -> Result<Bytes> {
        match self {
            Self::Http { address, path, idle } => {
                let pooled = idle.lock().pop();
                let mut connection = match pooled {
                    Some(connection) => connection,
                    None => connect(*address).await?,
                };
                let answer = post(&mut connection, path, headers, body).await?;
                idle.lock().push(connection);
                Ok(answer)
            }
            Self::Pipe { lines, waiting, .. } => {
                let (id, (sender, answer)) = (id_of(&body)?, oneshot::channel());
                waiting.lock().insert(id, sender);
                lines.send(body)?;
                Ok(answer.await?)
            }
        }
    }
}

/// Those of a 2026-07-28 request.
pub fn headers(method: &'static str) -> HeaderMap {
    let headers = [
        (HOST, "127.0.0.1"),
        (ACCEPT, "application/json, text/event-stream"),
        (CONTENT_TYPE, "application/json"),
        (HeaderName::from_static("mcp-protocol-version"), "2026-07-28"),
        (HeaderName::from_static("mcp-method"), method),
    ];
    headers.into_iter().map(|(name, value)| (name, HeaderValue::from_static(value))).collect()
}

async fn connect(address: SocketAddr) -> Result<SendRequest<Full<Bytes>>> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

async fn post(
    connection: &mut SendRequest<Full<Bytes>>,
    path: &'static str,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Bytes> {
    let mut request = Request::new(Full::new(body));
    *request.method_mut() = Method::POST;
    *request.uri_mut() = Uri::from_static(path);
    *request.headers_mut() = headers;
    connection.ready().await?;
    let (head, body) = connection.send_request(request).await?.into_parts();
    let body = body.collect().await?.to_bytes();
    if head.status != StatusCode::OK {
        return Err(format!("{}: {}", head.status, String::from_utf8_lossy(&body)).into());
    }
    Ok(body)
}

/// Whatever is queued goes out in one write.
async fn write(mut stdin: ChildStdin, mut queued: mpsc::UnboundedReceiver<Bytes>) -> Result {
    let (mut lines, mut batch) = (Vec::new(), Vec::new());
    while queued.recv_many(&mut lines, usize::MAX).await > 0 {
        for line in lines.drain(..) {
            batch.extend_from_slice(&line);
            batch.push(b'\n');
        }
        stdin.write_all(&batch).await?;
        batch.clear();
    }
    Ok(())
}

async fn read(mut stdout: ChildStdout, waiting: Waiting) -> Result {
    let mut buffer = BytesMut::new();
    loop {
        let mut searched = buffer.len();
        buffer.reserve(CHUNK);
        if stdout.read_buf(&mut buffer).await? == 0 {
            return Ok(());
        }
        while let Some(end) = memchr::memchr(b'\n', &buffer[searched..]) {
            let line = buffer.split_to(searched + end + 1).freeze();
            let id = id_of(&line)?;
            if let Some(sender) = waiting.lock().remove(&id) {
                drop(sender.send(line));
            }
            searched = 0;
        }
    }
}

fn id_of(message: &[u8]) -> Result<u64> {
    #[derive(Deserialize)]
    struct Envelope {
        id: u64,
    }
    Ok(serde_json::from_slice::<Envelope>(message)?.id)
}
