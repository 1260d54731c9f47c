use hostward_store::*;
use tokio::task::JoinSet;

use crate::db::{Db, MINUTE, SECOND};
use crate::samples::*;

on_both!(
    credentials_are_kept_by_their_whole_key,
    five_callers_refresh_once,
    a_late_refresh_overwrites_nothing,
    a_single_use_value_is_taken_once,
);

async fn credentials_are_kept_by_their_whole_key(db: Db) {
    let (store, key) = (db.open(), credential());
    let other = CredentialKey { terms: "those".into(), ..credential() };
    store.put_credentials(&key, &"first".into()).await.unwrap();
    assert_eq!(plain(store.credentials(&other).await), None);
    store.put_credentials(&other, &"second".into()).await.unwrap();
    assert_eq!(store.list_credentials().await.unwrap(), [key.clone(), other.clone()]);
    assert!(store.delete_credentials(&other).await.unwrap());
    assert_eq!(plain(store.credentials(&key).await).unwrap(), "first");

    db.sql("UPDATE credentials SET principal = 'eve'").await;
    let moved = store.credentials(&CredentialKey { principal: "eve".into(), ..key }).await;
    assert_eq!(moved.unwrap_err(), Error::Damaged("credential"));
}

async fn five_callers_refresh_once(db: Db) {
    let stores = [db.open(), db.open()];
    stores[0].put_credentials(&credential(), &"stale".into()).await.unwrap();
    let mut callers = JoinSet::new();
    for store in stores.into_iter().cycle().take(5) {
        callers.spawn(async move {
            let lease = store.lease_credentials(&credential()).await.unwrap();
            let stale = plain(store.credentials(&credential()).await).unwrap() == "stale";
            if stale {
                tokio::time::sleep(SECOND / 10).await;
                assert!(lease.put(&"fresh".into()).await.unwrap());
            }
            u32::from(stale)
        });
    }
    assert_eq!(callers.join_all().await.into_iter().sum::<u32>(), 1);
}

async fn a_late_refresh_overwrites_nothing(db: Db) {
    let (store, later, key) = (db.open(), db.open_after(MINUTE), credential());
    store.put_credentials(&key, &"stale".into()).await.unwrap();
    let lapsed = store.lease_credentials(&key).await.unwrap();
    let current = later.lease_credentials(&key).await.unwrap();
    assert!(!lapsed.put(&"lapsed".into()).await.unwrap());
    store.put_credentials(&key, &"login".into()).await.unwrap();
    assert!(!current.put(&"slow".into()).await.unwrap());
    assert_eq!(plain(store.credentials(&key).await).unwrap(), "login");

    let lease = store.lease_credentials(&key).await.unwrap();
    store.delete_credentials(&key).await.unwrap();
    assert!(!lease.put(&"after logout".into()).await.unwrap());
    assert_eq!(store.list_credentials().await.unwrap(), []);
}

async fn a_single_use_value_is_taken_once(db: Db) {
    let (store, other) = (db.open(), db.open());
    store.put_once("login", "state", &"verifier".into(), MINUTE).await.unwrap();
    assert_eq!(plain(store.take_once("link", "state").await), None);
    assert_eq!(plain(db.open_after(MINUTE).take_once("login", "state").await), None);
    let (a, b) = tokio::join!(store.take_once("login", "state"), other.take_once("login", "state"));
    assert_eq!(plain(a).xor(plain(b)).unwrap(), "verifier");
}
