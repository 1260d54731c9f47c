//! Ten rounds of calls amid trouble, after each of which the gateway must be back where it was.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::future::{select_all, try_join_all};
use hostward_bench::Result;
use hostward_bench::proc::Process;
use hostward_bench::programs::Programs;
use hostward_bench::server::free_address;
use serde_json::Value;
use tokio::time::sleep;

use crate::client::{Client, Request};
use crate::cost::{self, Costs, mark};
use crate::server::Server;
use crate::site::{Gateway, RULES, Site, server};
use crate::trouble::Trouble;

const ROUNDS: u32 = 10;
const IN_FLIGHT: usize = 32;
/// Longer than the config lets a call hang or a session idle.
const SETTLE: Duration = Duration::from_secs(3);
/// How many times its usual latency a call may take beside a bad server.
const MAX_SLOWDOWN: u32 = 3;
/// For a command that a person waits for, in CPU time.
const INTERACTIVE: Duration = Duration::from_secs(1);
/// Servers that write blank lines, one line without end, and to stderr.
const SPEWING: [&str; 3] = ["blank", "unending", "stderr"];

pub(crate) async fn run(programs: &Programs, calls: u32) -> Result<bool> {
    let site = Site::new(programs, &config(programs)?)?;
    let Gateway { client, process, .. } = &site.serve().await?;
    let (trouble, mut held, mut first) = (Trouble::new(client), Vec::new(), Costs::new());
    println!("| Calls | CPU µs a call | Memory, MiB | Descriptors | Processes |\n|---|---|---|---|---|");
    for round in 1..=ROUNDS {
        let (each, cpu) = (calls.div_ceil(ROUNDS), process.cpu()?);
        tokio::select! {
            done = load(client, each) => done?,
            Err(error) = trouble.make() => return Err(error),
        }
        let micros = ((process.cpu()? - cpu) / each).as_micros();
        sleep(SETTLE).await;
        let now @ Held { memory_kib, descriptors, processes } = Held::by(*process)?;
        println!("| {} | {micros} | {} | {descriptors} | {processes} |", round * each, memory_kib / 1024);
        held.push(now);
        if round == 1 {
            first = read_the_record(&site, each).await?;
        }
    }
    let flat = is_flat(&held);
    println!("\nNo reply was crossed or lost, amid {}.{}\n", trouble.summary(), mark(flat));
    let last = read_the_record(&site, calls).await?;
    let interactive = last.iter().all(|(title, cost)| title.contains("verify") || cost.cpu <= INTERACTIVE);
    let in_proportion = cost::compare(&first, &last);
    println!("{}", mark(interactive));
    Ok(beside_a_flood(client, *process).await? && flat && interactive && in_proportion)
}

fn config(programs: &Programs) -> Result<String> {
    let web = free_address()?;
    tokio::spawn(Server::on_http(web));
    let on_http = |name| format!("[servers.{name}]\nurl = \"http://{web}/mcp\"\n{RULES}");
    let on_stdio = |name| server(programs, name, "");
    let impatient = "tools.hang.timeout = \"500ms\"\n";
    let healthy = ["good", "dying", "flooding"].into_iter().chain(SPEWING).map(on_stdio).collect::<String>();
    Ok(format!(
        "http.session_idle = \"1s\"\n{healthy}{}{}{impatient}{}{impatient}",
        on_http("web"),
        on_stdio("hanging"),
        on_http("broken")
    ))
}

/// Of each thousand calls, one is a write and a hundred go to a server on HTTP.
async fn load(client: &Client, calls: u32) -> Result {
    let left = Cell::new(calls);
    let caller = async |_| {
        while let Some(call) = left.get().checked_sub(1) {
            left.set(call);
            let tool = match call % 1000 {
                1 => "good__write",
                number if number % 10 == 0 => "web__echo",
                _ => "good__echo",
            };
            client.echo(tool, 0).await?;
        }
        Result::Ok(())
    };
    try_join_all((0..IN_FLIGHT).map(caller)).await.map(drop)
}

#[derive(Clone, Copy)]
struct Held {
    memory_kib: u64,
    descriptors: u64,
    processes: u64,
}

impl Held {
    fn by(gateway: Process) -> Result<Self> {
        Ok(Self {
            memory_kib: gateway.status_kib("RssAnon")?,
            descriptors: gateway.descriptors()? as u64,
            processes: gateway.descendants(|_| true)?.len() as u64,
        })
    }
}

/// The least of the last three rounds is within a tenth of the most of the first three. A leak raises the least,
/// while a server that happens to be up, or a buffer not yet returned, does not.
fn is_flat(rounds: &[Held]) -> bool {
    let measures: [fn(&Held) -> u64; 3] = [|it| it.memory_kib, |it| it.descriptors, |it| it.processes];
    measures.into_iter().all(|measure| {
        let early = rounds.iter().take(3).map(measure).max();
        rounds.iter().rev().take(3).map(measure).min() <= early.map(|most| most + most / 10)
    })
}

async fn read_the_record(site: &Site, calls: u32) -> Result<Costs> {
    let costs = vec![
        ("`audit list`", site.run("audit list").await?),
        (
            "`audit list`, with a filter that nothing matches",
            site.run("audit list --principal nobody").await?,
        ),
        ("`report`", site.run("report").await?),
        ("`audit verify`", site.run("audit verify --json").await?),
    ];
    let rows = serde_json::from_str::<Value>(&site.printed()?)?["rows"].as_u64().unwrap_or_default();
    if rows < calls.into() {
        return Err(format!("{calls} calls left only {rows} audit records").into());
    }
    Ok(costs)
}

/// One caller's latency, alone and then while four other servers write as fast as they are read.
async fn beside_a_flood(client: &Client, gateway: Process) -> Result<bool> {
    let median = async || {
        let (mut latencies, start, cpu) = (Vec::new(), Instant::now(), gateway.cpu()?);
        for _ in 0..500 {
            sleep(Duration::from_millis(2)).await;
            let sent = Instant::now();
            client.echo("good__echo", 0).await?;
            latencies.push(sent.elapsed());
        }
        latencies.sort();
        Result::Ok((
            latencies[latencies.len() / 2],
            100.0 * (gateway.cpu()? - cpu).div_duration_f64(start.elapsed()),
        ))
    };
    let (calm, calm_share) = median().await?;
    let spew = async |kind| {
        client.send(Request::call(&format!("{kind}__spew"), 0, &format!(r#"{{"text":"{kind}"}}"#), "")?).await
    };
    let (flooded, share) = tokio::select! {
        measured = median() => measured?,
        ended = client.echo("flooding__flood", usize::MAX) => return Err(format!("the flood ended: {ended:?}").into()),
        (ended, ..) = select_all(SPEWING.map(|kind| Box::pin(spew(kind)))) => return Err(format!("a flood ended: {ended:?}").into()),
    };
    let holds = flooded <= calm * MAX_SLOWDOWN;
    println!("Median latency alone: {calm:.0?}, with the gateway at {calm_share:.0}% of a core.");
    println!("Beside four endless floods: {flooded:.0?}, at {share:.0}%.{}", mark(holds));
    Ok(holds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_rise_is_not_flat_and_a_blip_is() {
        let flat = |counts: [u64; 10]| {
            is_flat(&counts.map(|descriptors| Held { memory_kib: 1000, descriptors, processes: 4 }))
        };
        assert!(flat([50, 58, 50, 50, 90, 50, 50, 58, 50, 90]));
        assert!(!flat([50, 52, 54, 56, 58, 60, 62, 64, 66, 68]));
    }
}
