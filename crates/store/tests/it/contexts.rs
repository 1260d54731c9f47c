use hostward_store::*;

use crate::db::{DAY, Db, MINUTE, start};
use crate::samples::*;

on_both!(
    taint_is_shared_and_ends_only_by_reset,
    handles_belong_to_their_context_and_expire,
    an_editors_marks_are_shared_while_its_conversation_is_live,
    limits_fail_closed,
    many_facts_are_kept_up_to_the_limit,
    a_reader_gets_every_mark_and_only_the_facts_that_it_lacks,
    facts_and_handles_are_bounded_in_bytes,
    the_oldest_trimmed_results_make_room,
    a_saved_conversation_keeps_its_context,
    conversations_are_listed_newest_first,
    notices_are_counted_and_bounded,
);

fn exposure() -> Learned {
    Learned { taint: true, secret: Some("vault".into()), facts: vec!["fact".into()], ..Learned::default() }
}

async fn taint_is_shared_and_ends_only_by_reset(db: Db) {
    let (store, other) = (db.open(), db.open());
    assert!(store.open_context(&ContextKey::new("ada", "unknown"), false).await.unwrap().tainted);
    let clean = store.open_context(&context(), true).await.unwrap();
    assert!(!clean.tainted);
    store.learn(&context(), exposure()).await.unwrap();
    let Context { tainted, secrets, facts, .. } = other.open_context(&context(), true).await.unwrap();
    assert!(tainted && secrets == ["vault"] && facts == ["fact"]);
    assert_eq!(other.contexts(1).await.unwrap()[0].facts, 1);

    let consent = approved(&store, "7").await;
    other.reset_context(&context()).await.unwrap();
    assert_eq!(store.open_context(&context(), false).await.unwrap(), clean);
    assert!(!store.spend(consent).await.unwrap());
    assert!(db.open_after(31 * DAY).open_context(&context(), false).await.unwrap().tainted);
}

async fn an_editors_marks_are_shared_while_its_conversation_is_live(db: Db) {
    db.open().learn(&ContextKey::new("ada", "editor/codex/one"), exposure()).await.unwrap();
    for (live_for, marks) in [(DAY, 0), (7 * DAY, 1)] {
        let later = db.open_with(|options| {
            options.clock = Clock::new(|| start() + 2 * DAY);
            options.editor_live_for = live_for;
        });
        let shared = later.open_context(&ContextKey::new("ada", ContextKey::SHARED), false).await.unwrap();
        assert_eq!(shared.secrets.len(), marks);
    }
}

async fn handles_belong_to_their_context_and_expire(db: Db) {
    let (store, other) = (db.open(), db.open());
    let (key, stranger) = (digest(&store, "head"), ContextKey::new("eve", "chat"));
    let observations = ["old", "new"].map(|value| Observation { key, value: value.into() }).into();
    let learned =
        Learned { handles: vec![handle("h")], observations, ttl: Some(MINUTE), ..Learned::default() };
    store.learn(&context(), learned).await.unwrap();
    store.open_context(&stranger, true).await.unwrap();
    assert_eq!(other.handle(&context(), "h").await.unwrap(), Some(handle("h")));
    assert_eq!(other.observation(&context(), key).await.unwrap().as_deref(), Some("new"));
    assert_eq!(other.handle(&stranger, "h").await.unwrap(), None);
    let later = db.open_after(MINUTE);
    assert_eq!(later.handle(&context(), "h").await.unwrap(), None);
    assert_eq!(later.sweep(None).await.unwrap(), Swept { records: 0, others: 2 });
}

async fn limits_fail_closed(db: Db) {
    let store = db.open_with(|options| (options.max_handles, options.max_facts) = (1, 1));
    store.open_context(&context(), true).await.unwrap();
    let handles = Learned { handles: vec![handle("a"), handle("b")], ..Learned::default() };
    assert_eq!(store.learn(&context(), handles).await, Err(Error::Limit { name: "max_handles", limit: 1 }));
    assert_eq!(store.handle(&context(), "a").await.unwrap(), None);
    store
        .learn(&context(), Learned { facts: vec!["a".into(), "b".into()], ..Learned::default() })
        .await
        .unwrap();
    assert!(store.open_context(&context(), true).await.unwrap().tainted);
}

async fn many_facts_are_kept_up_to_the_limit(db: Db) {
    let store = db.open_with(|options| options.max_facts = 2500);
    store.open_context(&context(), true).await.unwrap();
    for (count, kept, tainted) in [(2500, 2500, false), (4000, 2500, true)] {
        let facts = (0..count).map(|number| number.to_string()).collect();
        store.learn(&context(), Learned { facts, ..Learned::default() }).await.unwrap();
        let found = store.open_context(&context(), false).await.unwrap();
        assert_eq!((found.facts.len(), found.tainted), (kept, tainted));
    }
}

async fn the_oldest_trimmed_results_make_room(db: Db) {
    let store = db.open_with(|options| (options.max_handles, options.max_rest_bytes) = (1, 25_000));
    let rest = |id| Handle { text: "x".repeat(10_000), reveal_only: true, ..handle(id) };
    let (ada, earlier, eve) =
        (context(), ContextKey::new(context().principal, "earlier"), ContextKey::new("eve", "chat"));
    let made = [
        (&eve, rest("a"), true),
        (&ada, handle("b"), true),
        (&earlier, rest("c"), false),
        (&ada, rest("d"), true),
        (&ada, rest("e"), true),
        (&ada, rest("f"), true),
    ];
    for (key, handle, _) in &made {
        let learned = Learned { handles: vec![handle.clone()], ttl: Some(MINUTE), ..Learned::default() };
        store.learn(key, learned).await.unwrap();
    }
    for (key, handle, stays) in &made {
        assert!(
            store.handle(key, &handle.id).await.unwrap().as_ref() == stays.then_some(handle),
            "{}",
            handle.id
        );
    }
    assert_eq!(store.handle(&earlier, "f").await.unwrap(), None);
    store.reset_context(&ada).await.unwrap();
    assert_eq!(store.handle(&ada, "f").await.unwrap(), None);
    assert_eq!(db.open_after(MINUTE).sweep(None).await.unwrap(), Swept { records: 0, others: 1 });
}

async fn a_saved_conversation_keeps_its_context(db: Db) {
    let store = db.open();
    for (id, saved_first) in [("a", true), ("b", false)] {
        let key = ContextKey::new("ada", id);
        if saved_first {
            store.save_conversation(&key, "hello".into()).await.unwrap();
        }
        assert!(!store.open_context(&key, true).await.unwrap().tainted);
        store.learn(&key, exposure()).await.unwrap();
        if !saved_first {
            store.save_conversation(&key, "hello".into()).await.unwrap();
        }
        let later = db.open_after(400 * DAY);
        later.sweep(Some(DAY)).await.unwrap();
        let Context { tainted, secrets, .. } = later.open_context(&key, true).await.unwrap();
        assert_eq!((tainted, secrets), (true, vec!["vault".to_owned()]));
        assert!(later.delete_conversation(&key).await.unwrap());
        assert_eq!(db.open_after(431 * DAY).contexts(9).await.unwrap(), []);
    }
}

async fn conversations_are_listed_newest_first(db: Db) {
    for (minute, (principal, id)) in (0..).zip([("ada", "b"), ("ada", "a"), ("ada", "b"), ("eve", "c")]) {
        let key = ContextKey::new(principal, id);
        db.open_after(minute * MINUTE).save_conversation(&key, format!("{id}{minute}")).await.unwrap();
    }
    let store = db.open();
    let listed = store.conversations("ada", 9).await.unwrap();
    assert_eq!(listed.iter().map(|saved| &saved.text).collect::<Vec<_>>(), ["b2", "a1"]);
    assert_eq!(store.conversation(&listed[1].key).await.unwrap().as_ref(), Some(&listed[1]));
    assert_eq!(store.conversation(&ContextKey::new("eve", "a")).await.unwrap(), None);
}

async fn notices_are_counted_and_bounded(db: Db) {
    let store = db.open();
    for host in 0..25 {
        store.notice("forge", NoticeKind::BlockedHost, &format!("{host}.example")).await.unwrap();
    }
    for _ in 0..2 {
        store.notice("forge", NoticeKind::Drift, "get_pr").await.unwrap();
    }
    assert_eq!(store.notices("forge").await.unwrap().len(), 21);
    store.clear_notices("forge", NoticeKind::BlockedHost).await.unwrap();
    assert!(matches!(store.notices("forge").await.unwrap()[..], [Notice { count: 2, .. }]));
}

async fn a_reader_gets_every_mark_and_only_the_facts_that_it_lacks(db: Db) {
    let (store, other, key) = (db.open(), db.open(), context());
    let learn = async |fact: &str| {
        other.learn(&key, Learned { facts: vec![fact.into()], ..Learned::default() }).await.unwrap();
    };
    store.learn(&key, exposure()).await.unwrap();
    let first = store.open_context(&key, false).await.unwrap().bookmark;
    learn("fact").await;
    learn("later").await;
    let second = store.open_context_since(&key, false, &first).await.unwrap();
    assert!(second.bookmark.continues(&first) && second.facts == ["later"] && second.secrets == ["vault"]);

    other.reset_context(&key).await.unwrap();
    learn("anew").await;
    let third = store.open_context_since(&key, false, &second.bookmark).await.unwrap();
    assert!(!third.bookmark.continues(&second.bookmark) && third.facts == ["anew"]);
}

async fn facts_and_handles_are_bounded_in_bytes(db: Db) {
    let (store, key) = (db.open_with(|it| (it.max_stored, it.max_fact_bytes) = (25_000, 25_000)), context());
    store.open_context(&key, true).await.unwrap();
    for id in ["a", "b", "c", "d"] {
        let text = id.repeat(10_000);
        let (facts, handles) = (vec![text.clone()], vec![Handle { text, ..handle(id) }]);
        store.learn(&key, Learned { facts, handles, ..Learned::default() }).await.unwrap();
    }
    assert!(
        store.handle(&key, "a").await.unwrap().is_none() && store.handle(&key, "c").await.unwrap().is_some()
    );
    let Context { tainted, facts, .. } = store.open_context(&key, false).await.unwrap();
    assert!(tainted && facts.len() == 2);
}
