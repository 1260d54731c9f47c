//! A stand-in for a model's server, in either API. It refuses the histories that the real ones refuse.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::{io, thread};

use parking_lot::Mutex;
use serde_json::{Value, json};

pub(crate) const APIS: [&str; 2] = ["openai", "anthropic"];

/// How the stand-in answers one request.
pub(crate) enum Turn {
    Say(String),
    /// Each tool's name, and its arguments as text.
    Call(Vec<(&'static str, String)>),
    /// A call that the length limit cuts before its arguments.
    Cut(&'static str),
    /// A status, header lines and a body.
    Http(u16, &'static str, String),
    /// A whole call, and then the connection closes with no reason for stopping.
    Break(&'static str, Value),
    /// An error event within a successful response.
    Overloaded,
    /// Some text, and then nothing until the client leaves.
    Hang,
}

pub(crate) fn say(text: &str) -> Turn {
    Turn::Say(text.to_owned())
}

pub(crate) fn call(tool: &'static str, arguments: Value) -> Turn {
    Turn::Call(vec![(tool, arguments.to_string())])
}

/// One request.
#[derive(Clone)]
pub(crate) struct Seen {
    /// The request line and the headers, in lower case.
    pub(crate) head: String,
    pub(crate) body: Value,
}

impl Seen {
    /// The text of each message in `role`. Anthropic's results count as `tool`.
    pub(crate) fn texts(&self, role: &str) -> Vec<String> {
        let mut texts: Vec<_> =
            self.body["system"].as_str().map(|text| ("system", text)).into_iter().collect();
        for message in self.body["messages"].as_array().unwrap() {
            let role = message["role"].as_str().unwrap();
            texts.extend(message["content"].as_str().map(|text| (role, text)));
            for block in message["content"].as_array().into_iter().flatten() {
                texts.extend(block["text"].as_str().map(|text| (role, text)));
                texts.extend(block["content"].as_str().map(|text| ("tool", text)));
            }
        }
        texts.into_iter().filter(|(has, _)| *has == role).map(|(_, text)| text.to_owned()).collect()
    }

    pub(crate) fn last_result(&self) -> String {
        self.texts("tool").pop().unwrap_or_default()
    }

    /// Each call must have a new id, an object for arguments, and a result before anything else is said.
    fn is_valid(&self) -> bool {
        let (mut ids, mut open) = (Vec::new(), Vec::new());
        for message in self.body["messages"].as_array().unwrap() {
            let list = |key: &str| message[key].as_array().into_iter().flatten();
            let answered =
                list("content").map(|block| &block["tool_use_id"]).chain([&message["tool_call_id"]]);
            for id in answered.filter(|id| !id.is_null()) {
                let Some(at) = open.iter().position(|call| *call == id) else { return false };
                open.remove(at);
            }
            if message["role"] != "tool" && !open.is_empty() {
                return false;
            }
            for call in list("tool_calls").chain(list("content").filter(|block| block["type"] == "tool_use"))
            {
                let written =
                    call["function"]["arguments"].as_str().and_then(|text| serde_json::from_str(text).ok());
                if ids.contains(&&call["id"]) || !written.unwrap_or_else(|| call["input"].clone()).is_object()
                {
                    return false;
                }
                ids.push(&call["id"]);
                open.push(&call["id"]);
            }
        }
        open.is_empty() && self.body["stream"] == true
    }
}

pub(crate) struct Model {
    /// The `[model]` table that points at it.
    pub(crate) table: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Model {
    /// Answers each request as `brain` says, given how many came before.
    pub(crate) fn start(
        api: &'static str,
        mut brain: impl FnMut(usize, &Seen) -> Turn + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1/", listener.local_addr().unwrap());
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        thread::spawn(move || {
            for (number, stream) in listener.incoming().flatten().enumerate() {
                let Ok(request) = receive(&stream) else { continue };
                log.lock().push(request.clone());
                let path = if api == "openai" { "post /v1/chat/completions " } else { "post /v1/messages " };
                let turn = match request.head.starts_with(path) && request.is_valid() {
                    true => brain(number, &request),
                    false => Turn::Http(400, "", format!("invalid request: {}", request.body["messages"])),
                };
                let _ = respond(stream, api, turn);
            }
        });
        Self { table: format!("[model]\napi = \"{api}\"\nurl = \"{url}\"\nname = \"stand-in\"\n"), seen }
    }

    /// Takes these turns in order, and then says "Done."
    pub(crate) fn scripted(api: &'static str, turns: impl Into<Vec<Turn>>) -> Self {
        let mut turns = turns.into().into_iter();
        Self::start(api, move |_, _| turns.next().unwrap_or_else(|| say("Done.")))
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }

    pub(crate) fn last(&self) -> Seen {
        self.seen().pop().unwrap()
    }
}

fn receive(stream: &TcpStream) -> io::Result<Seen> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    Ok(Seen { body: serde_json::from_reader(reader.take(length.unwrap_or(0)))?, head })
}

fn respond(mut stream: TcpStream, api: &str, turn: Turn) -> io::Result<()> {
    let hangs = matches!(turn, Turn::Hang);
    let reply = if api == "openai" { openai } else { anthropic };
    let events = match turn {
        Turn::Http(status, headers, body) => {
            return write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}");
        }
        Turn::Say(text) => reply(&text, &[], Some(["stop", "end_turn"])),
        Turn::Call(calls) => reply("", &calls, Some(["tool_calls", "tool_use"])),
        Turn::Cut(tool) => reply("", &[(tool, String::new())], Some(["length", "max_tokens"])),
        Turn::Break(tool, arguments) => reply("Half a thought", &[(tool, arguments.to_string())], None),
        Turn::Hang => reply("Let me think", &[], None),
        Turn::Overloaded => event(&json!({ "type": "error", "error": { "message": "Overloaded" } })),
    };
    stream.set_nodelay(true)?;
    write!(stream, "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n")?;
    write!(stream, "connection: close\r\n\r\n")?;
    // Chunks of an odd size cut events, line ends and characters.
    for piece in events.as_bytes().chunks(7) {
        stream.write_all(&[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat())?;
    }
    if hangs {
        return io::copy(&mut stream, &mut io::sink()).map(drop);
    }
    stream.write_all(b"0\r\n\r\n")
}

fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(9).map(String::from_iter).collect()
}

fn event(data: &Value) -> String {
    let name = data["type"].as_str().map(|name| format!("event: {name}\r\n")).unwrap_or_default();
    format!("{name}data: {data}\r\n\r\n")
}

/// Like some local servers, both APIs here use the same call ids in every reply.
fn openai(text: &str, calls: &[(&str, String)], stop: Option<[&str; 2]>) -> String {
    let chunk = |delta, stop: Option<&str>| {
        event(&json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": stop }] }))
    };
    let mut out = format!(": waiting\n\n{}", chunk(json!({ "role": "assistant", "content": null }), None));
    out.extend(pieces(text).iter().map(|piece| chunk(json!({ "content": piece }), None)));
    for (index, (name, arguments)) in calls.iter().enumerate() {
        let first = json!({ "index": index, "id": format!("call_{index}"), "type": "function", "function": { "name": name } });
        let rest = pieces(arguments)
            .into_iter()
            .map(|piece| json!({ "index": index, "function": { "arguments": piece } }));
        out.extend(
            [first].into_iter().chain(rest).map(|piece| chunk(json!({ "tool_calls": [piece] }), None)),
        );
    }
    if let Some([stop, _]) = stop {
        let usage = json!({ "choices": [], "usage": { "prompt_tokens": 30, "completion_tokens": 4 } });
        out.extend([chunk(json!({}), Some(stop)), event(&usage), "data: [DONE]\n\n".into()]);
    }
    out
}

fn anthropic(text: &str, calls: &[(&str, String)], stop: Option<[&str; 2]>) -> String {
    let thinking = vec![
        json!({ "type": "thinking_delta", "thinking": "Hmm." }),
        json!({ "type": "signature_delta", "signature": "signed" }),
    ];
    let text = pieces(text).iter().map(|piece| json!({ "type": "text_delta", "text": piece })).collect();
    let mut blocks = vec![
        (json!({ "type": "thinking", "thinking": "" }), thinking),
        (json!({ "type": "text", "text": "" }), text),
    ];
    for (at, (name, arguments)) in calls.iter().enumerate() {
        let deltas = pieces(arguments)
            .into_iter()
            .map(|piece| json!({ "type": "input_json_delta", "partial_json": piece }));
        blocks.push((
            json!({ "type": "tool_use", "id": format!("toolu_{at}"), "name": name, "input": {} }),
            deltas.collect(),
        ));
    }
    let usage = json!({ "input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 1 });
    let mut events =
        vec![json!({ "type": "message_start", "message": { "usage": usage } }), json!({ "type": "ping" })];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        events.extend(
            deltas
                .iter()
                .map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    if let Some([_, stop]) = stop {
        events.push(json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": 4 } }));
        events.push(json!({ "type": "message_stop" }));
    }
    events.iter().map(event).collect()
}
