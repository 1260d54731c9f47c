//! What the store refuses, and what it keeps to itself.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use hostward_store::*;

use crate::db::{Db, MINUTE, SECOND, eventually};
use crate::samples::*;

on_both!(
    writes_stop_while_the_key_is_away,
    a_journal_that_was_restored_in_place_takes_no_write,
    a_locked_database_refuses_writes_and_keeps_records,
    a_newer_format_or_another_key_is_refused,
    nothing_private_is_readable_at_rest,
);

async fn a_locked_database_refuses_writes_and_keeps_records(db: Db) {
    let store = db.open_with(|options| (options.busy_timeout, options.max_queued_records) = (SECOND / 20, 2));
    store.check().await.unwrap();
    let advisory = "SELECT pg_advisory_lock(x'686f737477617264'::bigint)";
    let lock = db.sql(if db.url.is_some() { advisory } else { "BEGIN IMMEDIATE" }).await;
    let refused = if db.url.is_some() {
        store.hold(hold(&store, "7")).await.map(drop)
    } else {
        store.begin(write(&store, "7")).await.map(drop)
    };
    assert_eq!(refused, Err(Error::Locked));
    assert_eq!(db.open().operations(9).await.unwrap(), []);
    for expected in [Ok(()), Ok(()), Err(Error::Locked)] {
        assert_eq!(store.record(record("get_pr")).await, expected);
    }
    assert_eq!(store.audit_failure(), Some(Error::Locked));

    drop(lock);
    eventually(async || store.audit_failure().is_none()).await;
    assert_eq!(intact_rows(&store).await, 2);
    assert_eq!(store.prior(&write(&store, "7")).await.unwrap(), Prior::Clear);
}

async fn writes_stop_while_the_key_is_away(db: Db) {
    let (store, key) = (db.open(), db.folder.path().join("master.key"));
    store.check().await.unwrap();
    let original = fs::read(&key).unwrap();
    fs::write(&key, format!("hostward-key 1 {}", "0".repeat(64))).unwrap();
    assert_eq!(store.begin(write(&store, "7")).await.unwrap_err(), Error::Gone(key.clone()));
    fs::remove_file(&key).unwrap();
    assert_eq!(store.begin(write(&store, "7")).await.unwrap_err(), Error::Gone(key.clone()));
    fs::write(&key, original).unwrap();
    assert!(matches!(store.begin(write(&store, "7")).await, Ok(Begin::Started(_))));
}

#[tokio::test]
async fn an_older_copy_of_the_database_is_refused_until_the_latest_is_back() {
    let (db, aside) = (Db::sqlite(), tempfile::tempdir().unwrap());
    let (file, [old, latest]) =
        (db.folder.path().join("hostward.db"), ["old", "latest"].map(|it| aside.path().join(it)));
    let take_copy =
        async |to: &std::path::Path| drop(db.sql(&format!("VACUUM INTO '{}'", to.display())).await);
    let put_back = |copy: &std::path::Path| {
        ["db", "db-wal", "db-shm"]
            .into_iter()
            .for_each(|ending| drop(fs::remove_file(file.with_extension(ending))));
        fs::copy(copy, &file).unwrap();
    };
    let (writer, bystander) = (db.open(), db.open());
    writer.check().await.unwrap();
    take_copy(&old).await;
    let Ok(Begin::Started(started)) = writer.begin(write(&writer, "7")).await else { panic!() };
    started.finish(Outcome::Unknown, None).await.unwrap();
    bystander.check().await.unwrap();
    take_copy(&latest).await;

    put_back(&old);
    for store in [&writer, &bystander] {
        assert_eq!(store.prior(&write(store, "7")).await, Err(Error::Behind));
    }
    put_back(&latest);
    assert!(matches!(writer.begin(write(&writer, "7")).await, Ok(Begin::Unknown(_))));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_postgres_database_that_was_emptied_is_refused() {
    let db = Db::postgres().await;
    let store = db.open();
    let Ok(Begin::Started(started)) = store.begin(write(&store, "7")).await else { panic!() };
    started.finish(Outcome::Unknown, None).await.unwrap();
    db.sql(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
         WHERE datname = current_database() AND pid <> pg_backend_pid();
         DROP SCHEMA public CASCADE; CREATE SCHEMA public",
    )
    .await;
    eventually(async || store.prior(&write(&store, "7")).await == Err(Error::Behind)).await;
}

async fn a_journal_that_was_restored_in_place_takes_no_write(db: Db) {
    let store = db.open();
    let started = started(&store, write(&store, "7")).await;
    started.finish(Outcome::Unknown, None).await.unwrap();
    db.sql("DELETE FROM operations").await;
    assert_eq!(store.begin(write(&store, "7")).await.unwrap_err(), Error::Behind);
}

async fn a_newer_format_or_another_key_is_refused(db: Db) {
    db.open().check().await.unwrap();
    let key = db.folder.path().join("master.key");
    fs::write(&key, format!("hostward-key 1 {}", "0".repeat(64))).unwrap();
    assert_eq!(db.open().check().await, Err(Error::KeyMismatch { what: "database", key }));
    db.sql("UPDATE store SET version = 5").await;
    assert_eq!(db.open().check().await, Err(Error::Newer { what: "database", found: 5, supported: 4 }));
}

async fn nothing_private_is_readable_at_rest(db: Db) {
    const PRIVATE: &str = "a-private-marker";
    let (store, text) = (db.open(), || PRIVATE.to_owned());
    let handles = vec![Handle { id: text(), text: text(), ..Handle::default() }];
    let observations = vec![Observation { key: digest(&store, "head"), value: text() }];
    let learned = Learned { facts: vec![text()], handles, observations, ..Learned::default() };
    store.learn(&context(), learned).await.unwrap();
    approved(&store, PRIVATE).await;
    let [principal, server, tool, by] = ["ada", "files", "write", "grace"].map(String::from);
    store
        .grant(NewGrant {
            principal,
            server,
            tool,
            scope: PRIVATE.into(),
            by,
            ttl: MINUTE,
            bounds: Bounds::default(),
        })
        .await
        .unwrap();
    started(&store, write(&store, PRIVATE)).await.finish(Outcome::Done, Some(text())).await.unwrap();
    let payloads = Payloads { arguments: Some(text()), result: Some(text()), withheld: Some(text()) };
    store.record(Record { payloads: Some(payloads.into()), ..record("get_pr") }).await.unwrap();
    store.put_credentials(&credential(), &PRIVATE.into()).await.unwrap();
    store.put_once("login", PRIVATE, &PRIVATE.into(), MINUTE).await.unwrap();
    store.save_conversation(&context(), text()).await.unwrap();
    Secrets::open(db.folder.path()).unwrap().set("token", &PRIVATE.into()).unwrap();
    store.flush().await.unwrap();

    let contents = db.contents();
    assert!(contents.contains("forge --stdio"), "the search sees what is not encrypted");
    assert!(!contents.contains(PRIVATE) && !contents.contains(&hex::encode(PRIVATE)));
    for file in db.folder.path().read_dir().unwrap().map(Result::unwrap) {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{file:?}");
    }
}

#[test]
fn secrets_and_the_key_survive_an_editor_and_refuse_newer_formats() {
    let folder = tempfile::tempdir().unwrap();
    let secrets = Secrets::open(folder.path()).unwrap();
    secrets.set("token", &"value".into()).unwrap();
    assert!(matches!(secrets.set("../x", &"value".into()), Err(Error::SecretName(_))));
    let read = || Secrets::open(folder.path())?.get("token");
    for path in ["secrets", "master.key"].map(|name| folder.path().join(name)) {
        let text = fs::read_to_string(&path).unwrap();
        fs::write(&path, text.replacen(" 1 ", " 2 ", 1)).unwrap();
        assert!(matches!(read(), Err(Error::Newer { found: 2, .. })));
        fs::write(&path, &text[..text.len() - 9]).unwrap();
        assert!(matches!(read(), Err(Error::Damaged(_))));
        fs::write(&path, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
        assert_eq!(plain(read()).unwrap(), "value");
    }
    assert!(secrets.remove("token").unwrap() && secrets.list().unwrap().is_empty());
}

#[test]
fn a_seal_opens_only_where_it_was_made() {
    let [keys, other] = [(); 2].map(|()| Keys::load(tempfile::tempdir().unwrap().path()).unwrap());
    let sealed = keys.sealer().seal("state", &[b"ab", b"c"], b"plain");
    assert_eq!(keys.sealer().open("state", &[b"ab", b"c"], &sealed).unwrap(), b"plain");
    assert_eq!(keys.sealer().open("state", &[b"a", b"bc"], &sealed), None);
    assert_eq!(keys.sealer().open("cursor", &[b"ab", b"c"], &sealed), None);
    assert_eq!(other.sealer().open("state", &[b"ab", b"c"], &sealed), None);
}

#[tokio::test]
async fn a_bad_url_is_not_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let absent = crate::cluster::url_at(folder.path(), "absent");
    for url in [
        "hunter2",
        "mysql://ada:hunter2@/x",
        "postgres://ada:x@/?hunter2=1",
        "postgres://ada:hunter2@/?sslkey=k",
        &absent,
    ] {
        let message = Db::at(url.into()).open().check().await.unwrap_err().to_string();
        assert!(message.contains("`[store] url`") && !message.contains("hunter2"), "{message}");
    }
    let options = crate::db::options(folder.path(), Some(absent));
    assert!(!format!("{options:?}").contains("hunter2"));
}
