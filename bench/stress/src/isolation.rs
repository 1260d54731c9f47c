//! A small call to one server, made again and again while the gateway works on a costly input from another.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use hostward_bench::Result;
use hostward_bench::programs::Programs;
use tokio::time::sleep;

use crate::client::{Client, Request};
use crate::cost::{Cost, mark};
use crate::costly;
use crate::server::ITEM;
use crate::site::{Gateway, Site, server};

const TARGET: Duration = Duration::from_millis(100);
const BETWEEN_CALLS: Duration = Duration::from_millis(5);

/// `bytes` is the size of the largest message. The other sizes follow it.
pub(crate) async fn run(programs: &Programs, bytes: usize) -> Result<bool> {
    println!("| Beside | Small calls | The slowest read | The slowest write | Cost |\n|---|---|---|---|---|");
    let mut held = true;
    for (config, cases) in setups(programs, bytes) {
        let site = Site::new(programs, &(config + &server(programs, "good", "")))?;
        for (title, input) in cases {
            let Gateway { client, process, .. } = &site.serve().await?;
            client.echo("good__echo", 0).await?;
            let (address, stop) = (client.address(), Arc::new(AtomicBool::new(false)));
            // On threads of their own, so that making and reading the costly input is not timed.
            let probes = ["good__echo", "good__write"].map(|tool| {
                let stop = stop.clone();
                std::thread::spawn(move || probe(address, tool, &stop).map_err(|error| error.to_string()))
            });
            let cost = Cost::of(*process, input.send(client, &site)).await;
            stop.store(true, Ordering::Relaxed);
            let [reads, writes] = probes.map(|it| it.join().map_err(|_| "the small calls panicked"));
            let ((reads, read), (writes, write)) = (reads??, writes??);
            let cost = cost.map_err(|error| format!("{title}: {error}"))?;
            let shown = |slowest: Duration| format!("{} ms{}", slowest.as_millis(), mark(slowest <= TARGET));
            println!("| {title} | {} | {} | {} | {cost} |", reads + writes, shown(read), shown(write));
            held &= read.max(write) <= TARGET;
        }
    }
    Ok(held)
}

fn setups(programs: &Programs, bytes: usize) -> [(String, Vec<(&'static str, Input)>); 4] {
    use Input::{Arguments, Call, Calls, List, Reload, Reveal, Unread};
    let (items, tools) = (bytes / (ITEM.len() + 1), format!("--tools {}", (bytes / 4000).clamp(50, 10_000)));
    let few = (bytes / 2000).max(100);
    let costly = server(programs, "s", "--costly") + costly::RULES;
    let cases = vec![
        ("A 20 MB result: JSON in text", Call("s__text", items, "PAY-1234")),
        ("The same: structured", Call("s__structured", items, "PAY-1234")),
        ("The same: projected", Call("s__projected", items, "PAY-1234")),
        ("The same: validated", Call("s__checked", items, "result")),
        ("The same: through `extract`", Call("s__extracted", items, "PAY-1234")),
        ("The same: in 700,000 blocks", Call("s__blocks", bytes / 28, "result")),
        ("The same: cut, and then a part of it revealed", Reveal(items)),
        ("Ten such results at once, each cut and stored", Calls("s__cut", items, 10)),
        ("Three such results at once, each through `extract`", Calls("s__extracted", items, 3)),
        ("500 results of 200 KB at once", Calls("s__text", 2000, few / 20)),
        ("1,000 results of 500 KB that nobody reads", Unread(few / 10)),
        ("10,000 numbers with huge exponents, validated", Call("s__numbers", few, "result")),
        ("700 strings against a pattern that backtracks", Call("s__matched", 700, "result")),
        ("An `extract` that reads 1 MB again for each match", Call("s__rescanned", few, "result")),
        ("A template with a loop in a loop", Call("s__rendered", 1000, "template failed")),
        ("10,000 addresses to remember", Call("s__addresses", few, "example.com")),
        ("10,000 handles to store", Call("s__handles", few, "hostward-handle")),
        ("20 MB of arguments, echoed", Arguments("s__echo", "text", "word ", bytes)),
        ("The same, for a write", Arguments("s__write", "text", "word ", bytes)),
        ("The same, held for approval", Arguments("s__post", "text", "word ", bytes)),
        ("4 MB of arguments that are two million numbers", Arguments("s__echo", "list", "1,", bytes / 5)),
        (
            "2 MB of links, judged and held",
            Arguments("s__post", "text", "[a](https://a.test/b) ", bytes / 10),
        ),
        ("A flood of 500,000 lines", Call("s__flood", few * 10, "result")),
    ];
    [
        (format!("approvals = {{ via = [\"queue\"], wait = \"500ms\" }}\n{costly}"), cases),
        (
            format!("audit.count_tokens = true\n{costly}"),
            vec![("Counting the tokens of a 20 MB result", Call("s__text", items, "PAY-1234"))],
        ),
        (
            server(programs, "s", &tools),
            vec![("A list of 5,000 tools", List), ("A reload of their config", Reload)],
        ),
        (
            server(programs, "s", &tools) + "dangerous_unpinned = true\n",
            vec![("5,000 tools that are not pinned", List)],
        ),
    ]
}

enum Input {
    /// A tool, its `count`, and words that its reply must have.
    Call(&'static str, usize, &'static str),
    /// A tool, its `count`, and how many calls at once.
    Calls(&'static str, usize, usize),
    /// A tool, and an argument that repeats a unit up to a size.
    Arguments(&'static str, &'static str, &'static str, usize),
    Reveal(usize),
    Unread(usize),
    List,
    Reload,
}

impl Input {
    async fn send(self, client: &Client, site: &Site) -> Result {
        match self {
            Self::Call(tool, count, words) => {
                let arguments = format!(r#"{{"count":{count}}}"#);
                client.expect(Request::call(tool, 0, &arguments, "")?.in_context(tool), words, 1).await
            }
            Self::Calls(tool, count, calls) => {
                let call = async |_| client.expect(Request::counted(tool, count)?, "PAY-1234", 1).await;
                try_join_all((0..calls).map(call)).await.map(drop)
            }
            Self::Arguments(tool, name, unit, bytes) => {
                let units = unit.repeat(bytes / unit.len());
                let value = if name == "list" { format!("[{units}1]") } else { format!("\"{units}\"") };
                client
                    .expect(Request::call(tool, 0, &format!(r#"{{"{name}":{value}}}"#), "")?, "hostward/", 1)
                    .await
            }
            Self::Reveal(count) => {
                // It is cut only if it is over `max_result`.
                let reply = client.send(Request::counted("s__cut", count.max(11_000))?).await?;
                let at = reply.find("hostward-handle-").ok_or("the result has no handle")?;
                let arguments = format!(r#"{{"handle":"{}","path":"$.items[7]"}}"#, &reply[at..at + 48]);
                client.expect(Request::call("hostward__reveal", 0, &arguments, "")?, "PAY-1234", 1).await
            }
            Self::Unread(calls) => {
                let request = Request::counted("s__text", 5000)?.to_http()?;
                let mut open = Vec::new();
                for _ in 0..calls {
                    open.push(client.open(&request).await?);
                }
                sleep(Duration::from_secs(3)).await;
                Ok(())
            }
            Self::List => {
                client.expect(Request::new("tools/list", 0, ""), "s__echo", 1).await?;
                client.echo("s__echo", 0).await
            }
            Self::Reload => {
                let config = site.path("hostward.toml");
                std::fs::write(&config, std::fs::read_to_string(&config)? + "hide = [\"deep\"]\n")?;
                while client.send(Request::new("tools/list", 0, "")).await?.contains("good__deep") {
                    sleep(Duration::from_millis(200)).await;
                }
                Ok(())
            }
        }
    }
}

/// How many small calls were made, and the longest that one took.
#[tokio::main(flavor = "current_thread")]
async fn probe(address: SocketAddr, tool: &str, stop: &AtomicBool) -> Result<(u64, Duration)> {
    let (client, mut slowest) = (Client::new(address), Duration::ZERO);
    while client.echoes() == 0 || !stop.load(Ordering::Relaxed) {
        let sent = Instant::now();
        client.echo(tool, 0).await?;
        slowest = slowest.max(sent.elapsed());
        sleep(BETWEEN_CALLS).await;
    }
    Ok((client.echoes(), slowest))
}
