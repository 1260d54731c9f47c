//! Going past each key of `[limits]`, at its default.

use std::time::Duration;

use futures_util::future::select_all;
use hostward_bench::Result;
use hostward_bench::programs::Programs;
use serde_json::{Value, json};

use crate::client::{Client, Request};
use crate::cost::{Cost, mark};
use crate::site::{Gateway, Site, server};

/// Of CPU time, for a refusal and all that led up to it.
const QUICK: Duration = Duration::from_secs(1);

pub(crate) async fn run(programs: &Programs) -> Result<bool> {
    println!("| Limit | Input | Cost |\n|---|---|---|");
    let mut held = true;
    let mut print = |limit: &str, input: &str, cost: Cost| {
        println!("| `{limit}` | {input} | {cost}{} |", mark(cost.cpu <= QUICK));
        held &= cost.cpu <= QUICK;
    };
    for (limit, input, args) in [
        ("max_tools", "A list of 10,001 tools", "--tools 10001"),
        ("max_pages", "A list that never ends", "--endless"),
        ("max_schema", "14 definitions of 1 MB", "--padding 1000000"),
    ] {
        let site = Site::new(programs, &server(programs, "s", args))?;
        let (cost, _) = site.attempt("pin --yes").await?;
        names(limit, &site.printed()?)?;
        print(limit, input, cost);
    }

    let config = format!("approvals = {{ via = [\"queue\"], wait = \"0s\" }}\n{}", server(programs, "s", ""));
    let site = Site::new(programs, &config)?;
    for (limit, input, excess) in CASES {
        let Gateway { client, process, .. } = &site.serve().await?;
        client.echo("s__echo", 0).await?;
        print(limit, input, Cost::of(*process, async { names(limit, &excess.send(client).await?) }).await?);
        client.echo("s__echo", 0).await.map_err(|error| format!("after {limit}: {error}"))?;
    }
    Ok(held)
}

const CASES: [(&str, &str, Excess); 11] = [
    ("max_message", "A request of 40 MB", Excess::LongRequest),
    ("max_message", "A result of 100 MB", Excess::Result("s__structured", 1_000_000)),
    ("max_depth", "A request a million deep", Excess::DeepRequest),
    ("max_depth", "A result a million deep", Excess::Result("s__deep", 1_000_000)),
    ("max_handles", "11 results of 1,000 handles", Excess::Calls("s__handles", 11)),
    ("max_input_rounds", "A server that never stops asking", Excess::Rounds),
    ("max_queued_calls", "1,025 calls that hang", Excess::Hanging(1025, 0)),
    ("max_buffered", "200 requests of 1 MB that hang", Excess::Hanging(200, 1_000_000)),
    ("max_held_approvals", "101 calls that need approval", Excess::Calls("s__unruled", 101)),
    ("max_parked_calls", "257 unanswered questions", Excess::Calls("s__ask", 257)),
    ("max_sessions", "1,025 sessions", Excess::Sessions(1025)),
];

enum Excess {
    LongRequest,
    DeepRequest,
    Result(&'static str, usize),
    Rounds,
    /// How many calls, and the bytes of each.
    Hanging(usize, usize),
    Calls(&'static str, usize),
    Sessions(usize),
}

impl Excess {
    /// The reply that should be the refusal.
    async fn send(self, client: &Client) -> Result<String> {
        let with_text = |json: String| Request::call("s__echo", 0, &format!(r#"{{"text":{json}}}"#), "");
        match self {
            Self::LongRequest => client.send(with_text(format!("\"{}\"", "x".repeat(40_000_000)))?).await,
            Self::DeepRequest => {
                client.send(with_text("[".repeat(1_000_000) + &"]".repeat(1_000_000))?).await
            }
            Self::Result(tool, count) => client.send(Request::counted(tool, count)?).await,
            Self::Rounds => answer_every_question(client).await,
            Self::Hanging(count, bytes) => {
                let arguments = format!(r#"{{"text":"{}"}}"#, "x".repeat(bytes));
                let hang =
                    |_| Box::pin(async { client.send(Request::call("s__hang", 0, &arguments, "")?).await });
                let (first, ..) = select_all((0..count).map(hang)).await;
                // The others have just been hung up on.
                tokio::time::sleep(Duration::from_secs(1)).await;
                first
            }
            Self::Calls(tool, count) => {
                let distinct = |at| Request::call(tool, 0, &format!(r#"{{"text":"{at}","count":1000}}"#), "");
                last_of(client, count, distinct).await
            }
            Self::Sessions(count) => last_of(client, count, |_| Ok(Request::initialize())).await,
        }
    }
}

/// No limit may refuse an earlier one.
async fn last_of(
    client: &Client,
    count: usize,
    request: impl Fn(usize) -> Result<Request>,
) -> Result<String> {
    for at in 1..count {
        let reply = client.send(request(at)?).await?;
        if reply.contains("max_") {
            return Err(format!("request {at} of {count} was refused: {reply}").into());
        }
    }
    client.send(request(count)?).await
}

async fn answer_every_question(client: &Client) -> Result<String> {
    let mut answers = String::new();
    for _ in 0..100 {
        let reply = client.send(Request::call("s__ask", 0, "{}", &answers)?).await?;
        let result = serde_json::from_str::<Value>(&reply)?["result"].take();
        let Some(questions) = result["inputRequests"].as_object() else { return Ok(reply) };
        let accepted: Value =
            questions.keys().map(|key| (key, json!({ "action": "accept", "content": {} }))).collect();
        answers = format!(r#""inputResponses":{accepted},"requestState":{},"#, result["requestState"]);
    }
    Err("the questions never ended".into())
}

fn names(limit: &str, reply: &str) -> Result {
    if reply.contains(limit) { Ok(()) } else { Err(format!("{limit} is not named in {reply:.600}").into()) }
}
