//! What only a database across a connection can do.

use std::net::TcpListener;
use std::sync::atomic::Ordering;
use std::time::Duration;

use hostward_store::*;
use tokio_postgres::NoTls;

use crate::cluster::{Cluster, PASSWORD};
use crate::db::{Db, MINUTE, eventually};
use crate::processes;
use crate::relay::Relay;
use crate::samples::*;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_restart_loses_and_repeats_nothing() {
    let cluster = Cluster::start();
    let db = Db::at(cluster.url("postgres"));
    let store = db.open();
    let running = started(&store, write(&store, "7")).await;
    cluster.control("restart");
    assert!(matches!(store.begin(write(&store, "7")).await, Ok(Begin::Running(_))));

    cluster.control("stop");
    assert!(matches!(store.begin(write(&store, "8")).await, Err(Error::Postgres(_))));
    assert!(running.finish(Outcome::Done, None).await.is_err());
    store.record(record("merge_pr")).await.unwrap();
    assert!(store.flush().await.is_err());

    cluster.control("start");
    assert_eq!(intact_rows(&store).await, 1);
    let later = db.open_after(MINUTE);
    assert!(matches!(later.begin(write(&later, "7")).await, Ok(Begin::Unknown(_))));
    assert_eq!(later.prior(&write(&later, "8")).await.unwrap(), Prior::Clear);

    let wrong = Db::at(cluster.url("postgres").replace(PASSWORD, "hunter3"));
    let message = wrong.open().check().await.unwrap_err().to_string();
    assert!(message.contains("password authentication failed") && !message.contains("hunter"), "{message}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_that_loses_its_answer_sends_and_records_nothing_twice() {
    let cluster = Cluster::start();
    let relay = Relay::start(&cluster.folder, Duration::ZERO);
    let (db, cut_next_commit) = (Db::at(relay.url()), &relay.cuts_next_commit);
    let store = db.open_with(|options| options.lease = 60 * MINUTE);
    let approved_write = Write { consent: Some(approved(&store, "7").await), ..write(&store, "7") };
    cut_next_commit.store(true, Ordering::SeqCst);
    assert!(store.begin(approved_write.clone()).await.is_err());
    assert!(matches!(
        store.operations(9).await.unwrap()[..],
        [Operation { state: OperationState::NotSent, .. }]
    ));
    assert!(matches!(store.begin(approved_write).await, Ok(Begin::ApprovalGone)));

    cut_next_commit.store(true, Ordering::SeqCst);
    assert!(store.begin(write(&store, "8")).await.is_err());
    let is_not_sent = |operation: &Operation| operation.state == OperationState::NotSent;
    eventually(async || {
        let all = store.operations(9).await.unwrap();
        all.len() == 2 && all.iter().all(is_not_sent)
    })
    .await;

    for name in ["first", "second"] {
        cut_next_commit.store(true, Ordering::SeqCst);
        store.record(record(name)).await.unwrap();
        eventually(async || !cut_next_commit.load(Ordering::SeqCst)).await;
    }
    eventually(async || store.flush().await.is_ok()).await;
    assert_eq!(intact_rows(&store).await, 2);
    assert_eq!(store.usage(None).await.unwrap().iter().map(|tool| tool.calls).collect::<Vec<_>>(), [1, 1]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_full_disk_refuses_the_write_and_keeps_its_approval() {
    let db = Db::postgres().await;
    let store = db.open();
    let approved_write = Write { consent: Some(approved(&store, "7").await), ..write(&store, "7") };
    db.sql(
        "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
         CREATE TRIGGER no_room BEFORE INSERT ON operations EXECUTE FUNCTION no_room()",
    )
    .await;
    let (refused, beside) = tokio::join!(store.begin(approved_write.clone()), store.hold(hold(&store, "8")));
    assert_eq!(refused.unwrap_err(), Error::DiskFull);
    assert_eq!(store.pending_approvals().await.unwrap(), [beside.unwrap()]);
    db.sql("DROP TRIGGER no_room ON operations").await;
    assert!(matches!(store.begin(approved_write).await, Ok(Begin::Started(_))));
}

#[tokio::test]
#[ignore = "needs PostgreSQL and OpenSSL"]
async fn tls_is_verified() {
    processes::child().await;
    let cluster = Cluster::start();
    let request =
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1";
    let issued = "-CA data/authority.crt -CAkey data/authority.key -addext basicConstraints=CA:FALSE";
    for (name, more) in [("authority", "-days 9"), ("other", "-days 9"), ("server", issued)] {
        let files = format!("-subj /CN={name} -keyout data/{name}.key -out data/{name}.crt");
        cluster.run("/usr/bin/openssl", &format!("{request} {files} {more}"));
    }
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    cluster.configure(&format!("listen_addresses = '127.0.0.1'\nport = {port}\nssl = on"));
    cluster.control("restart");
    let file = |name| format!("{}/data/{name}.crt", cluster.folder.display());
    let url = |host, query: &str| {
        format!("postgres://hostward:{PASSWORD}@{host}:{port}/postgres?hostaddr=127.0.0.1&{query}")
    };
    let mut db = Db::sqlite();
    let (accepted, refused) = ("Ok(())", "invalid peer certificate");
    for (query, trusted, expected) in [
        ("sslmode=verify-full", "authority", accepted),
        ("sslrootcert=system", "authority", accepted),
        ("sslmode=verify-full", "other", refused),
        (&format!("sslrootcert={}", file("other")), "authority", refused),
    ] {
        db.url = Some(url("127.0.0.1", query));
        let said =
            processes::command(&db, "check").env("SSL_CERT_FILE", file(trusted)).output().unwrap().stderr;
        let said = String::from_utf8_lossy(&said);
        assert!(said.contains(expected), "{query}: {said}");
    }

    let assert_check = async |host, mode, trusted, expected| {
        let query = format!("sslrootcert={}&sslmode={mode}", file(trusted).replace('/', "%2F"));
        let said = format!("{:?}", db.open_with(|it| it.url = Some(url(host, &query).into())).check().await);
        assert!(said.contains(expected), "{host} {query}: {said}");
    };
    assert_check("127.0.0.1", "verify-full", "authority", accepted).await;
    assert_check("db.test", "verify-full", "authority", refused).await;
    assert_check("db.test", "verify-ca", "authority", accepted).await;
    assert_check("db.test", "verify-ca", "other", refused).await;
    assert_check("127.0.0.1", "require", "absent", "RootCertificates").await;
    cluster.configure("ssl_cert_file = 'other.crt'\nssl_key_file = 'other.key'");
    cluster.control("restart");
    assert_check("127.0.0.1", "verify-full", "other", accepted).await;
    assert_check("127.0.0.1", "verify-full", "authority", refused).await;
    cluster.configure("ssl = off");
    cluster.control("restart");
    assert_check("127.0.0.1", "prefer", "other", "does not support TLS").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn any_text_is_kept_in_any_encoding() {
    const TEXT: &str = "é € … 日本語 🙂 \0";
    for encoding in ["LATIN1", "WIN1252", "EUC_JP", "SQL_ASCII"] {
        let db = Db::postgres_with(&format!("ENCODING '{encoding}' TEMPLATE template0")).await;
        let (store, key) = (db.open(), ContextKey::new(TEXT, TEXT));
        assert!(!store.open_context(&key, true).await.unwrap().tainted);
        assert_eq!(store.contexts(9).await.unwrap()[0].key, key);
        let record = Record { server: TEXT.into(), ..record(&TEXT.repeat(99)) };
        store.record(record.clone()).await.unwrap();
        let found = store.audit_list(Filter { server: Some(TEXT.into()), ..Filter::default() }, 9).await;
        assert_eq!(found.unwrap()[0].record, record);
        assert_eq!(intact_rows(&store).await, 1);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_from_before_the_scoped_locks_can_no_longer_write() {
    let cluster = Cluster::start();
    Db::at(cluster.url("postgres")).open().check().await.unwrap();
    let (older, connection) = tokio_postgres::connect(&cluster.url("postgres"), NoTls).await.unwrap();
    tokio::spawn(connection);
    for table in ["operations", "contexts"] {
        let refusal = older.batch_execute(&format!("INSERT INTO {table} DEFAULT VALUES")).await.unwrap_err();
        assert!(refusal.as_db_error().unwrap().message().contains("upgrade this replica"), "{refusal:?}");
    }
}
