//! A 2025-11-25 server that is cheap to run, and whose tools misbehave on request.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::SocketAddr;

use hostward_bench::{Result, listen};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::costly;

/// The tools that do something. Any others are never called.
pub(crate) const TOOLS: [&str; 14] = [
    "echo",
    "write",
    "text",
    "structured",
    "projected",
    "handles",
    "deep",
    "gather",
    "ask",
    "hang",
    "die",
    "flood",
    "spew",
    "unruled",
];
/// One item of a large result.
pub(crate) const ITEM: &str =
    r#"{"key":"PAY-1234","summary":"Refunds are retried after a timeout, and then paid twice","votes":123}"#;

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Server {
    /// How many tools it lists
    #[arg(long, default_value_t = TOOLS.len())]
    tools: usize,
    /// Each page of the list is empty, and leads to another
    #[arg(long)]
    endless: bool,
    /// Bytes added to each description
    #[arg(long, default_value_t = 0)]
    padding: usize,
    /// It lists the costly tools too
    #[arg(long)]
    costly: bool,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<&'a RawValue>,
    method: Option<&'a str>,
    result: Option<&'a RawValue>,
    #[serde(default)]
    params: Params<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params<'a> {
    name: &'a str,
    arguments: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments<'a> {
    text: &'a str,
    count: usize,
}

impl Server {
    pub(crate) fn on_stdio(self) -> Result {
        let (mut input, mut output) = (BufReader::new(io::stdin()), BufWriter::new(io::stdout().lock()));
        let (mut line, mut gathered, mut questions) = (Vec::new(), Vec::new(), 0..);
        while input.read_until(b'\n', &mut line)? > 0 {
            let message: Message<'_> = serde_json::from_slice(&line)?;
            let count = message.params.arguments.count;
            match message.params.name {
                "die" => return Ok(()),
                "hang" => {}
                "spew" => return spew(&mut output, message.params.arguments.text),
                "gather" => {
                    gathered.extend(self.answer(&message));
                    if gathered.len() >= count {
                        gathered.drain(..).try_for_each(|answer| writeln!(output, "{answer}"))?;
                    }
                }
                // Whatever is answered, it asks again.
                name if name == "ask" || message.result.is_some() => {
                    writeln!(output, "{}", question(questions.next()))?;
                }
                name => {
                    if name == "flood" {
                        flood(&mut output, count)?;
                    }
                    self.answer(&message).iter().try_for_each(|answer| writeln!(output, "{answer}"))?;
                }
            }
            if input.buffer().is_empty() {
                output.flush()?;
            }
            line.clear();
        }
        Ok(())
    }

    /// `die` breaks its connection.
    pub(crate) async fn on_http(address: SocketAddr) -> Result {
        listen::serve(address, async |_, body| {
            let message: Message<'_> = serde_json::from_slice(&body)?;
            match message.params.name {
                "die" => Err("asked to".into()),
                "hang" => std::future::pending().await,
                _ => Ok(Self { tools: TOOLS.len(), endless: false, padding: 0, costly: false }
                    .answer(&message)
                    .map(Into::into)),
            }
        })
        .await
    }

    fn answer(self, Message { id, method, params, .. }: &Message<'_>) -> Option<String> {
        let id = (*id)?;
        let result = match (*method)? {
            "tools/call" => call(params),
            "tools/list" if self.endless => json!({ "tools": [], "nextCursor": id.get() }).to_string(),
            "tools/list" => {
                let more = costly::definitions().filter(|_| self.costly);
                json!({ "tools": (0..self.tools).map(|at| self.tool(at)).chain(more).collect::<Value>() })
                    .to_string()
            }
            "initialize" => json!({
                "protocolVersion": "2025-11-25",
                "capabilities": { "tools": { "listChanged": true } },
                "serverInfo": { "name": "stress", "version": "1" },
            })
            .to_string(),
            "ping" => "{}".into(),
            _ => {
                return Some(format!(
                    r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":-32601,"message":"no"}}}}"#
                ));
            }
        };
        Some(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#))
    }

    fn tool(self, at: usize) -> Value {
        let name = TOOLS.get(at).map_or_else(|| format!("other_{at}"), ToString::to_string);
        let description = format!(
            "The {name} search of the tracker. It returns the issues that match, newest first.{}",
            " ".repeat(self.padding)
        );
        let properties = json!({
            "text": { "type": "string", "description": "What to look for." },
            "count": { "type": "integer", "minimum": 0, "description": "How many to return." },
        });
        json!({ "name": name, "description": description, "inputSchema": { "type": "object", "properties": properties } })
    }
}

fn call(Params { name, arguments: Arguments { text, count } }: &Params<'_>) -> String {
    let items = || format!(r#"{{"items":[{}]}}"#, vec![ITEM; *count].join(","));
    let as_text = |text: &str| format!(r#"{{"content":[{{"type":"text","text":{}}}]}}"#, json!(text));
    let structured = |json: String| format!(r#"{{"content":[],"structuredContent":{json}}}"#);
    match *name {
        "text" | "cut" | "extracted" | "rescanned" => as_text(&items()),
        "structured" | "projected" | "handles" | "checked" | "rendered" => structured(items()),
        "deep" => structured("[".repeat(*count) + &"]".repeat(*count)),
        _ => costly::result(name, *count).unwrap_or_else(|| as_text(text)),
    }
}

fn question(id: Option<u64>) -> Value {
    let schema = json!({ "type": "object", "properties": { "name": { "type": "string" } } });
    let params = json!({ "message": "Name?", "requestedSchema": schema });
    json!({ "jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": params })
}

/// Every kind of line that nobody asked for, `count` times.
fn flood(output: &mut impl Write, count: usize) -> Result {
    const NOISE: &str = concat!(
        r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"error","data":"again"}}"#,
        "\n",
        r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":0,"progress":1}}"#,
        "\n",
        r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#,
        "\n",
        r#"{"jsonrpc":"2.0","id":"stray","result":{}}"#,
        "\nthis is not JSON\n",
    );
    let mut errors = BufWriter::new(io::stderr().lock());
    for _ in 0..count {
        output.write_all(NOISE.as_bytes())?;
        errors.write_all(b"warning: again\n")?;
    }
    Ok(errors.flush()?)
}

/// Bytes that never make a message, until the pipe closes.
fn spew(output: &mut dyn Write, kind: &str) -> Result {
    let (byte, output): (_, &mut dyn Write) = match kind {
        "blank" => (b'\n', output),
        "unending" => (b'[', output),
        _ => (b'x', &mut io::stderr()),
    };
    loop {
        output.write_all(&[byte; 16 << 10])?;
    }
}
