//! What keeps replicas from waiting for each other, and what still holds now that they do not.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use hostward_store::*;
use tokio::task::JoinSet;

use crate::cluster::Cluster;
use crate::db::{DAY, Db, MINUTE, SECOND, eventually, start};
use crate::relay::Relay;
use crate::samples::*;

on_both!(
    of_racing_replicas_one_starts_each_write,
    taint_survives_a_racing_renewal,
    bare_taint_reaches_a_clean_or_unknown_context,
    an_approval_is_spent_or_taken_back
);

/// Runs `work` for each number at once.
async fn crowd<F: Future<Output: Send> + Send + 'static>(
    count: usize,
    work: impl FnMut(usize) -> F,
) -> Vec<F::Output> {
    (0..count).map(work).collect::<JoinSet<_>>().join_all().await
}

async fn of_racing_replicas_one_starts_each_write(db: Db) {
    let replicas = [db.open(), db.open(), db.open()];
    for replica in &replicas {
        replica.check().await.unwrap();
    }
    let begun = crowd(300, |number| {
        let store = replicas[number % 3].clone();
        async move { store.begin(write(&store, &(number / 3).to_string())).await.unwrap() }
    });
    assert_eq!(begun.await.iter().filter(|it| matches!(it, Begin::Started(_))).count(), 100);
}

async fn taint_survives_a_racing_renewal(db: Db) {
    let (one, other) = (db.open(), db.open());
    for number in 0..20 {
        let key = ContextKey::new("ada", number.to_string());
        let taint = Learned { taint: true, facts: vec!["seen".into()], ..Learned::default() };
        let (learned, opened) = tokio::join!(one.learn(&key, taint), other.open_context(&key, true));
        learned.and(opened).unwrap();
        assert!(other.open_context(&key, true).await.unwrap().tainted);
    }
}

async fn bare_taint_reaches_a_clean_or_unknown_context(db: Db) {
    let (one, other) = (db.open(), db.open());
    assert!(!one.open_context(&context(), true).await.unwrap().tainted);
    for key in [context(), ContextKey::new("ada", "unknown")] {
        one.learn(&key, Learned { taint: true, ..Learned::default() }).await.unwrap();
        assert!(other.open_context(&key, true).await.unwrap().tainted);
    }
}

async fn an_approval_is_spent_or_taken_back(db: Db) {
    let (one, other) = (db.open(), db.open());
    for number in 0..20 {
        let arguments = number.to_string();
        let consent = approved(&one, &arguments).await;
        let (id, write) = (consent.id.clone(), Write { consent: Some(consent), ..write(&one, &arguments) });
        let take_back = async {
            if number % 2 == 0 { other.withdraw(&id).await.unwrap() } else { other.reopen(&id).await.is_ok() }
        };
        let (begun, taken_back) = tokio::join!(one.begin(write), take_back);
        assert_ne!(matches!(begun.unwrap(), Begin::Started(_)), taken_back);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_write_waits_for_no_lock_but_its_own() {
    let db = Db::postgres().await;
    let store = db.open_with(|options| options.busy_timeout = SECOND);
    let consent = Some(approved(&store, "7").await);
    let _general = db.sql("SELECT pg_advisory_lock(x'686f737477617264'::bigint)").await;
    for write in [Write { consent, ..write(&store, "7") }, write(&store, "8")] {
        assert_eq!(store.prior_in_context(&write, &Bookmark::default()).await.unwrap().0, Prior::Clear);
        started(&store, write).await.finish(Outcome::Done, None).await.unwrap();
        store.learn(&context(), Learned { facts: vec!["seen".into()], ..Learned::default() }).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_lease_is_renewed_while_calls_and_records_are_stuck() {
    let (db, minutes) = (Db::postgres().await, Arc::new(AtomicU32::new(0)));
    let passed = Arc::clone(&minutes);
    let clock = Clock::new(move || start() + passed.load(Ordering::SeqCst) * MINUTE);
    let owner = db.open_with(|it| (it.clock, it.lease, it.busy_timeout) = (clock, SECOND / 10, 60 * MINUTE));
    let running = started(&owner, write(&owner, "7")).await;
    let general = db.sql("SELECT pg_advisory_lock(x'686f737477617264'::bigint)").await;
    owner.record(record("get_pr")).await.unwrap();
    let meanwhile = async {
        minutes.store(1, Ordering::SeqCst);
        let later = db.open_after(MINUTE);
        eventually(async || later.operation(running.id()).await.unwrap().state == OperationState::Running)
            .await;
        drop(general);
    };
    tokio::join!(biased; owner.check(), meanwhile).0.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_write_that_waited_starts_with_a_whole_lease() {
    let (db, readings) = (Db::postgres().await, Arc::new(AtomicU32::new(0)));
    let counted = Arc::clone(&readings);
    // A day passes between any two readings, so also between a write's statement and its answer.
    let clock = Clock::new(move || start() + counted.fetch_add(1, Ordering::SeqCst) * DAY);
    let owner = db.open_with(|options| (options.clock, options.lease) = (clock, 60 * MINUTE));
    let running = started(&owner, write(&owner, "7")).await;
    let Operation { created, .. } = db.open().operation(running.id()).await.unwrap();
    let later = db.open_with(|options| options.clock = Clock::new(move || (created + DAY).into()));
    assert_eq!(later.operation(running.id()).await.unwrap().state, OperationState::Running);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_burst_shares_its_round_trips() {
    let cluster = Cluster::start();
    let relay = Relay::start(&cluster.folder, Duration::from_millis(2));
    let db = Db::at(relay.url());
    let store = db.open_with(|options| options.lease = 60 * MINUTE);
    record_many(&store, 1).await;
    store.check().await.unwrap();
    let before = relay.round_trips();
    let one = async |store: Store, number: usize| {
        let write = Write { record: Some(record("merge_pr").into()), ..write(&store, &number.to_string()) };
        store.prior_in_context(&write, &Bookmark::default()).await.unwrap();
        started(&store, write).await.finish(Outcome::Done, None).await.unwrap();
    };
    crowd(600, |number| one(store.clone(), number)).await;
    let facts = (0..1000).map(|number| number.to_string()).collect();
    store.learn(&context(), Learned { facts, ..Learned::default() }).await.unwrap();
    let trips = relay.round_trips() - before;
    assert!(trips < 600, "{trips}");
    assert_eq!(cluster.query("SELECT COUNT(*) FROM operations WHERE state = 'done'"), "600");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_conversations_first_write_takes_at_most_six_round_trips() {
    let cluster = Cluster::start();
    let relay = Relay::start(&cluster.folder, Duration::from_millis(20));
    let db = Db::at(relay.url());
    let store = db.open_with(|options| options.lease = 60 * MINUTE);
    store.check().await.unwrap();
    for (facts, most) in [(vec![], 5), (vec!["seen".to_owned()], 6)] {
        let (key, before) = (ContextKey::new("ada", most.to_string()), relay.round_trips());
        let write = Write { context: key.clone(), ..write(&store, &key.id) };
        store.open_context(&key, true).await.unwrap();
        store.prior(&write).await.unwrap();
        started(&store, write).await.finish(Outcome::Done, None).await.unwrap();
        store.learn(&key, Learned { taint: true, facts, ..Learned::default() }).await.unwrap();
        let trips = relay.round_trips() - before;
        assert!(trips <= most, "{trips}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_refused_write_does_not_undo_those_that_shared_its_round_trip() {
    let db = Db::postgres().await;
    let store = db.open();
    store.check().await.unwrap();
    db.sql("ALTER TABLE operations ADD CHECK (tool <> '7')").await;
    let begun = crowd(30, |number| {
        let store = store.clone();
        async move { store.begin(Write { tool: number.to_string(), ..write(&store, "") }).await }
    });
    let begun = begun.await;
    assert_eq!(begun.iter().filter(|it| matches!(it, Ok(Begin::Started(_)))).count(), 29);
    assert_eq!(store.unsettled_operations().await.unwrap().len(), 29);
}
