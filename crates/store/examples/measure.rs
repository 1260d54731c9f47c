//! Measures the store on SQLite, in a temporary folder: `cargo run --release -p hostward-store --example measure`.
//! It reads CPU time and memory from `/proc`, so it needs Linux.

use std::sync::Arc;
use std::time::Instant;

use hostward_store::{
    Begin, ContextKey, Filter, Options, Outcome, Record, Status, Store, Upstream, Verdict, Write, call_id,
};
use tokio::task::JoinSet;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const RECORDS: u32 = 1_000_000;
const WRITES: u32 = 1600;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let folder = tempfile::tempdir()?;
    Store::open(Options::new(folder.path()))?.check().await?;
    let store = timed("open", async {
        let store = Store::open(Options::new(folder.path()))?;
        store.check().await.map(|()| store)
    })
    .await?;
    let status = std::fs::read_to_string("/proc/self/status")?;
    status.lines().filter(|line| line.starts_with("RssAnon")).for_each(|line| println!("{line}"));

    for in_flight in [1, 32] {
        println!("writes a second, {in_flight} in flight: {:.0}", write_rate(&store, in_flight).await?);
    }
    println!("µs of CPU a record: {:.1}", record_cost(&store).await?);
    let size = std::fs::metadata(folder.path().join("hostward.db"))?.len();
    println!("bytes a record: {}", size / u64::from(RECORDS));

    timed("list the newest", store.audit_list(Filter::default(), 50)).await?;
    let nothing = Filter { status: Some(Status::Timeout), ..Filter::default() };
    timed("list with no match", store.audit_list(nothing, 50)).await?;
    timed("usage", store.usage(None)).await?;
    let verified = timed("verify", store.audit_verify()).await?;
    assert_eq!((verified.rows, verified.damage), (RECORDS.into(), Vec::new()));
    Ok(())
}

async fn timed<T>(name: &str, work: impl Future<Output = T>) -> T {
    let (start, cpu) = (Instant::now(), cpu_micros());
    let output = work.await;
    println!("{name}: {:.1?}, {:.1} ms of CPU", start.elapsed(), (cpu_micros() - cpu) / 1e3);
    output
}

/// Of every thread, so the writer's share is counted.
fn cpu_micros() -> f64 {
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let stats = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    stats.filter_map(|stat| stat.split(' ').next()?.parse::<f64>().ok()).sum::<f64>() / 1e3
}

async fn write_rate(store: &Store, in_flight: u32) -> Result<f64> {
    let (start, mut callers) = (Instant::now(), JoinSet::new());
    for _ in 0..in_flight {
        callers.spawn(write(store.clone(), WRITES / in_flight));
    }
    callers.join_all().await.into_iter().collect::<Result>()?;
    Ok(f64::from(WRITES) / start.elapsed().as_secs_f64())
}

async fn write(store: Store, times: u32) -> Result {
    for _ in 0..times {
        let call = call_id();
        let write = Write {
            context: ContextKey::new("local", "gateway"),
            identity: store.keys().hash("arguments", &[call.as_bytes()]),
            call,
            server: "forge".into(),
            tool: "comment_pr".into(),
            arguments: Some(r#"{"number":7,"body":"Looks right."}"#.into()),
            idempotent: false,
            consent: None,
            record: None,
        };
        let Begin::Started(started) = store.begin(write).await? else { return Err("not started".into()) };
        let id = started.id().to_owned();
        started.finish(Outcome::Done, Some(r#"{"content":[]}"#.into())).await?;
        store.delivered(&id);
    }
    Ok(())
}

async fn record_cost(store: &Store) -> Result<f64> {
    let upstream = Upstream {
        project: None,
        launch: "npx -y @example/forge@1.4.0".into(),
        client: "3f9a1c0b7d2e4a65".into(),
        trust: "untrusted".into(),
        config_digest: store.keys().hash("config", &[]).to_string(),
        revision: "2025-11-25".into(),
        transport: "stdio".into(),
        capabilities_sent: vec!["elicitation".into()],
        capabilities_seen: vec!["tools".into(), "resources".into(), "prompts".into()],
    };
    let record = Record {
        principal: "local".into(),
        caller: "2025-11-25 stdio".into(),
        context: "gateway".into(),
        server: "forge".into(),
        upstream: Some(Arc::new(upstream)),
        method: "tools/call".into(),
        name: "get_pr".into(),
        verdict: Some(Verdict::Allow),
        rule: "read".into(),
        arguments_hash: Some(store.keys().hash("arguments", &[])),
        status: Status::Ok,
        bytes_before: 2400,
        bytes_after: 310,
        latency_us: 840,
        ..Record::default()
    };
    let cpu = cpu_micros();
    for _ in 0..RECORDS {
        store.record(Record { call: call_id(), ..record.clone() }).await?;
    }
    store.flush().await?;
    Ok((cpu_micros() - cpu) / f64::from(RECORDS))
}
