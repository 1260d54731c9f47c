//! The same work at the usual size and at ten times it.

use std::fs;
use std::time::Duration;

use futures_util::future::try_join_all;
use hostward_bench::Result;
use hostward_bench::programs::Programs;

use crate::client::{Request, read_until};
use crate::cost::{self, Cost, Costs};
use crate::server::ITEM;
use crate::site::{Gateway, Site, server};

pub(crate) async fn run(programs: &Programs) -> Result<bool> {
    let measure = async |times: usize| {
        let mut costs = many_servers(programs, 10 * times, 100 * times).await?;
        costs.extend(many_tools(programs, 500 * times).await?);
        costs.extend(large_messages(programs, 2_000_000 * times).await?);
        Result::Ok(costs)
    };
    Ok(cost::compare(&measure(1).await?, &measure(10).await?))
}

/// The streams are opened while every server runs.
async fn many_servers(programs: &Programs, count: usize, streams: usize) -> Result<Costs> {
    let config: String = (0..count).map(|at| server(programs, &format!("s{at}"), "--tools 50")).collect();
    let site = Site::new(programs, &config)?;
    let pinned = site.run("pin --yes --quiet").await?;
    let reported = site.run("report").await?;
    let Gateway { client, process, .. } = &site.serve().await?;
    client.expect(Request::new("tools/list", 0, ""), "__echo", count).await?;
    let listed = Cost::so_far(*process)?;

    let call_each = (0..count).map(async |at| client.echo(&format!("s{at}__echo"), 0).await);
    let called = Cost::of(*process, async { try_join_all(call_each).await.map(drop) }).await?;
    let listen = async {
        let mut open = Vec::new();
        for _ in 0..streams {
            let mut stream = client.open(&Request::listen().to_http()?).await?;
            read_until(&mut stream, "acknowledged", Duration::ZERO).await?;
            open.push(stream);
        }
        let config = site.path("hostward.toml");
        fs::write(&config, fs::read_to_string(&config)? + "tools.other_49.access = \"deny\"\n")?;
        for stream in &mut open {
            read_until(stream, "tools/list_changed", Duration::ZERO).await?;
        }
        Ok(())
    };
    let listened = Cost::of(*process, listen).await?;
    let wait = (0..streams).map(|_| client.echo("s0__gather", streams));
    let waited = Cost::of(*process, async { try_join_all(wait).await.map(drop) }).await?;
    Ok(vec![
        ("100 servers of 50 tools: `pin`", pinned),
        ("The same: `report`", reported),
        ("The same: launch and `tools/list`", listed),
        ("Then a call to each, which starts it", called),
        ("Then 1,000 listen streams, each told of a config change", listened),
        ("Then 1,000 calls open on one server", waited),
    ])
}

async fn many_tools(programs: &Programs, count: usize) -> Result<Costs> {
    let site = Site::new(programs, &server(programs, "s", &format!("--tools {count}")))?;
    let pinned = site.run("pin --yes").await?;
    let Gateway { client, process, .. } = &site.serve().await?;
    client.expect(Request::new("tools/list", 0, ""), "\"s__", count).await?;
    client.echo("s__echo", 0).await?;
    Ok(vec![
        ("One server of 5,000 tools: `pin`, with its diff and token counts", pinned),
        ("The same: launch, `tools/list` and a call", Cost::so_far(*process)?),
    ])
}

/// Each on a new gateway, so that its peak is its own.
async fn large_messages(programs: &Programs, bytes: usize) -> Result<Costs> {
    let (site, items) = (Site::new(programs, &server(programs, "s", ""))?, bytes / (ITEM.len() + 1));
    let long = format!(r#"{{"text":"{}"}}"#, ITEM.replace('"', "'").repeat(items));
    let mut costs = Costs::new();
    for (title, request) in [
        ("A 20 MB result: JSON in text", Request::counted("s__text", items)?),
        ("A 20 MB result: structured", Request::counted("s__structured", items)?),
        ("A 20 MB result: projected to two fields", Request::counted("s__projected", items)?),
        ("20 MB of arguments, echoed", Request::call("s__echo", 0, &long, "")?),
    ] {
        let Gateway { client, process, .. } = &site.serve().await?;
        client.echo("s__echo", 0).await?;
        costs.push((title, Cost::of(*process, client.expect(request, "PAY-1234", items)).await?));
    }
    Ok(costs)
}
