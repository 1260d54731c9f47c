//! Writes through one replica and through two, with PostgreSQL 2 ms away.

#[expect(clippy::unwrap_used, reason = "it is shared with the store's tests")]
#[path = "../../../../crates/store/tests/it/cluster.rs"]
mod cluster;
#[expect(clippy::unwrap_used, reason = "it is shared with the store's tests")]
#[path = "../../../../crates/store/tests/it/relay.rs"]
mod relay;

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use hostward_bench::Result;
use hostward_bench::programs::Programs;

use self::cluster::Cluster;
use self::relay::Relay;
use crate::site::{Gateway, Site, server};

const DISTANCE: Duration = Duration::from_millis(2);
const MAX_ROUND_TRIPS: f64 = 6.0;
const MIN_GAIN: f64 = 1.7;
/// One replica and two take turns, so that a change in the machine's speed touches both.
const TURNS: u32 = 3;
const TURN: Duration = Duration::from_secs(2);
/// Enough writes in flight for each replica to use up a small machine's cores. That row has no target.
const CROWD: usize = 32;

pub(crate) async fn run(programs: &Programs, in_flight: usize) -> Result<bool> {
    let database = Cluster::start();
    database.configure("fsync = on");
    database.control("restart");
    let relay = Relay::start(&database.folder, DISTANCE);
    let config = format!("store.url = \"{}\"\n{}", relay.url(), server(programs, "s", ""));
    let site = Site::new(programs, &config)?;
    let replicas = [site.serve().await?, site.serve().await?];
    let mut made = load(&replicas, in_flight).await?.0;

    let before = relay.round_trips();
    let (writes, took) = load(&replicas[..1], 1).await?;
    let trips = (relay.round_trips() - before) as f64 / writes as f64;
    let each = took.as_secs_f64() * 1e3 / writes as f64;
    println!("One at a time: {trips:.1} round trips a write, its record included, and {each:.1} ms\n");
    made += writes;

    println!("| In flight on each | Writes a second, one replica | Two replicas | Gain |\n|---|---|---|---|");
    let gain = compare(&replicas, in_flight, &mut made).await?;
    compare(&replicas, CROWD, &mut made).await?;

    drop(replicas);
    site.run("audit verify").await?;
    let stored = database.query(
        "SELECT COUNT(*), COUNT(DISTINCT same_write), (SELECT COUNT(*) FROM audit WHERE name = 's__write')
         FROM operations WHERE state = 'done'",
    );
    if stored != format!("{made}|{made}|{made}") {
        return Err(format!("{made} writes were made, but done|distinct|recorded is {stored}").into());
    }
    println!("\nEach of {made} writes is journalled and recorded once, and the record verifies.");
    let held = trips <= MAX_ROUND_TRIPS && gain >= MIN_GAIN;
    if !held {
        println!(
            "Miss: the targets are {MAX_ROUND_TRIPS} round trips, and a gain of {MIN_GAIN} in the first row."
        );
    }
    Ok(held)
}

/// Prints a row, and gives how many times the writes of one replica two make.
async fn compare(replicas: &[Gateway; 2], in_flight: usize, made: &mut usize) -> Result<f64> {
    let mut rates = [0.0; 2];
    for _ in 0..TURNS {
        for (last, rate) in rates.iter_mut().enumerate() {
            let (writes, took) = load(&replicas[..=last], in_flight).await?;
            *rate += writes as f64 / took.as_secs_f64() / f64::from(TURNS);
            *made += writes;
        }
    }
    let [one, two] = rates;
    println!("| {in_flight} | {one:.0} | {two:.0} | {:.2} |", two / one);
    Ok(two / one)
}

/// Keeps `in_flight` writes going on each replica for a turn, and gives how many were made, in what time.
async fn load(replicas: &[Gateway], in_flight: usize) -> Result<(usize, Duration)> {
    let began = Instant::now();
    // The replica's number is among the arguments, so that no two calls are the same write.
    let caller = async |(number, replica): (usize, &Gateway)| -> Result<usize> {
        let mut writes = 0;
        while began.elapsed() < TURN {
            replica.client.echo("s__write", number).await?;
            writes += 1;
        }
        Ok(writes)
    };
    let callers = replicas.iter().enumerate().flat_map(|replica| std::iter::repeat_n(replica, in_flight));
    Ok((try_join_all(callers.map(caller)).await?.into_iter().sum(), began.elapsed()))
}
