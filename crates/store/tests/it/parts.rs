//! Texts that are too long for one transaction.

use std::pin::pin;
use std::task::{Context, Waker};

use hostward_store::{Begin, Error, Handle, Learned, Outcome, Store, Write};

use crate::db::{DAY, Db};
use crate::samples::{context, handle, hold, started, write};

const MIB: usize = 1 << 20;

on_both!(
    a_long_handle_is_whole_and_counts_once,
    a_handle_that_lost_a_part_is_gone,
    many_handles_are_refused_together,
    long_payloads_are_whole_until_they_expire,
    a_long_question_is_whole_and_counts_against_the_limit,
    a_refused_question_takes_no_room,
    a_refused_handle_removes_no_other,
    a_long_handle_is_stored_in_a_context_that_had_expired,
    only_settled_writes_lose_long_payloads_early,
    a_write_is_journalled_between_the_parts_of_a_text,
);

/// Its characters straddle the ends of parts.
fn long(bytes: usize) -> String {
    (0..bytes / 13).map(|at| format!("é\"{at:07}€")).collect()
}

async fn learn(store: &Store, handles: &[Handle]) -> Result<(), Error> {
    store.learn(&context(), Learned { handles: handles.to_vec(), ..Learned::default() }).await
}

async fn is_whole(store: &Store, handle: &Handle) -> bool {
    store.handle(&context(), &handle.id).await.unwrap().as_ref() == Some(handle)
}

async fn a_long_handle_is_whole_and_counts_once(db: Db) {
    let store = db.open_with(|options| options.max_handles = 2);
    let handles = [("a", false), ("b", true), ("c", false)].map(|(id, reveal_only)| Handle {
        text: long(MIB),
        reveal_only,
        ..handle(id)
    });
    for handle in &handles {
        learn(&store, std::slice::from_ref(handle)).await.unwrap();
        assert!(is_whole(&db.open(), handle).await);
    }
    assert_eq!(store.contexts(1).await.unwrap()[0].handles, 3);
    assert!(!db.contents().contains("0000042"));

    let swap =
        "UPDATE rests SET sealed = (SELECT sealed FROM handles WHERE filled < 300000) WHERE filled < 300000";
    db.sql(swap).await;
    assert!(matches!(store.handle(&context(), "b").await, Err(Error::Damaged(_))));
}

async fn a_handle_that_lost_a_part_is_gone(db: Db) {
    let store = db.open_with(|options| options.max_stored = MIB as u64);
    let (over, next) =
        (Handle { text: long(2 * MIB), ..handle("a") }, Handle { text: long(MIB / 2), ..handle("b") });
    learn(&store, std::slice::from_ref(&over)).await.unwrap();
    assert!(is_whole(&store, &over).await);
    learn(&store, std::slice::from_ref(&next)).await.unwrap();
    assert!(is_whole(&store, &next).await && store.handle(&context(), "a").await.unwrap().is_none());
}

async fn many_handles_are_refused_together(db: Db) {
    let store = db.open_with(|options| options.max_handles = 9);
    let handles: Vec<_> =
        (0..10).map(|id| Handle { text: long(100_000), ..handle(&id.to_string()) }).collect();
    assert!(matches!(learn(&store, &handles).await, Err(Error::Limit { name: "max_handles", .. })));
    learn(&store, &handles[1..]).await.unwrap();
    assert!(!is_whole(&store, &handles[0]).await);
    for handle in &handles[1..] {
        assert!(is_whole(&store, handle).await);
    }
}

async fn long_payloads_are_whole_until_they_expire(db: Db) {
    let (store, arguments, result) = (db.open(), Some(long(MIB)), Some(long(5 * MIB)));
    let running = started(&store, Write { arguments: arguments.clone(), ..write(&store, "7") }).await;
    let id = running.id().to_owned();
    assert!(store.unsettled_operations().await.unwrap()[0].arguments == arguments);
    running.finish(Outcome::Done, result.clone()).await.unwrap();
    assert!(store.join(&id).await.unwrap().result == result);
    assert!(
        matches!(store.begin(write(&store, "7")).await, Ok(Begin::Undelivered(it)) if it.result == result)
    );

    let later = db.open_after(DAY);
    assert_eq!(later.sweep(None).await.unwrap().others, 20);
    assert!(later.operation(&id).await.unwrap().arguments == arguments);
    assert_eq!(db.open_after(8 * DAY).sweep(None).await.unwrap().others, 4);
    drop((store, later));
    assert!(db.contents().len() < MIB);
}

async fn a_long_question_is_whole_and_counts_against_the_limit(db: Db) {
    let store = db.open_with(|options| options.max_stored = 2 * MIB as u64);
    let [first, second] = ["1", "2"].map(|name| {
        let mut hold = hold(&store, name);
        hold.question.arguments = long(MIB);
        hold
    });
    let held = store.hold(first.clone()).await.unwrap();
    assert!(held.question == first.question && store.hold(first).await.unwrap() == held);
    assert!(matches!(store.hold(second).await, Err(Error::Limit { name: "max_stored", .. })));
    store.sweep(None).await.unwrap();
    assert!(db.open().pending_approvals().await.unwrap() == [held]);

    db.sql("DELETE FROM parts WHERE LENGTH(sealed) > 262144").await;
    assert!(matches!(store.pending_approvals().await, Err(Error::Damaged(_))));
}

async fn a_refused_question_takes_no_room(db: Db) {
    let store = db.open_with(|it| (it.max_held_approvals, it.max_stored) = (1, 2 * MIB as u64));
    let (first, mut second) = (store.hold(hold(&store, "1")).await.unwrap(), hold(&store, "2"));
    second.question.arguments = long(MIB);
    assert!(matches!(store.hold(second.clone()).await, Err(Error::Limit { name: "max_held_approvals", .. })));
    store.withdraw(&first.id).await.unwrap();
    store.hold(second).await.unwrap();
}

async fn a_refused_handle_removes_no_other(db: Db) {
    let store = db.open_with(|it| (it.max_handles, it.max_stored) = (1, MIB as u64));
    learn(&store, &[handle("a")]).await.unwrap();
    assert!(learn(&store, &[Handle { text: long(2 * MIB), ..handle("b") }]).await.is_err());
    assert!(is_whole(&store, &handle("a")).await && db.contents().len() < 2 * MIB);
}

async fn a_long_handle_is_stored_in_a_context_that_had_expired(db: Db) {
    db.open().open_context(&context(), true).await.unwrap();
    let (later, handles) = (db.open_after(400 * DAY), [Handle { text: long(MIB), ..handle("a") }]);
    learn(&later, &handles).await.unwrap();
    assert!(is_whole(&later, &handles[0]).await);
}

async fn only_settled_writes_lose_long_payloads_early(db: Db) {
    let (store, text) = (db.open_with(|options| options.max_stored = MIB as u64), Some(long(MIB)));
    let mut ids = Vec::new();
    for name in ["undelivered", "delivered"] {
        let running = started(&store, Write { arguments: text.clone(), ..write(&store, name) }).await;
        ids.push(running.id().to_owned());
        running.finish(Outcome::Done, text.clone()).await.unwrap();
    }
    store.delivered(&ids[1]);
    assert_eq!(store.sweep(None).await.unwrap().others, 8);
    assert!(store.join(&ids[0]).await.unwrap().result == text);
    assert!(store.operation(&ids[1]).await.unwrap().arguments.is_none());

    db.open_after(2 * DAY).sweep(Some(DAY)).await.unwrap();
    drop(store);
    assert!(db.contents().len() < MIB);
}

/// A job goes to the database when its caller is polled, so this counts turns and no time.
async fn a_write_is_journalled_between_the_parts_of_a_text(db: Db) {
    let (store, handles) = (db.open(), [Handle { text: long(MIB), ..handle("a") }]);
    let mut storing = pin!(learn(&store, &handles));
    for name in ["1", "2"] {
        assert!(storing.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        started(&store, write(&store, name)).await.finish(Outcome::Done, None).await.unwrap();
        assert!(store.handle(&context(), "a").await.unwrap().is_none());
    }
    storing.await.unwrap();
    assert!(is_whole(&store, &handles[0]).await);
}
