//! What only a database across a connection can do.

use std::io::{Read, Write as _};
use std::net::{Shutdown, TcpListener};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use hostward_store::*;

use crate::cluster::{Cluster, PASSWORD, url_at};
use crate::db::{Db, MINUTE, eventually};
use crate::processes;
use crate::samples::*;

const SOCKET: &str = ".s.PGSQL.5432";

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
    let (cluster, front) = (Cluster::start(), tempfile::tempdir().unwrap());
    let cut_next_commit = relay(front.path(), &cluster.folder);
    let db = Db::at(url_at(front.path(), "postgres"));
    let store = db.open_with(|options| options.lease = 60 * MINUTE);
    let approved_write = Write { consent: Some(approved(&store, "7").await), ..write(&store, "7") };
    cut_next_commit.store(true, Ordering::SeqCst);
    assert!(store.begin(approved_write.clone()).await.is_err());
    assert!(matches!(
        store.operations(9).await.unwrap()[..],
        [Operation { state: OperationState::NotSent, .. }]
    ));
    assert!(matches!(store.begin(approved_write).await, Ok(Begin::ApprovalGone)));

    for name in ["first", "second"] {
        cut_next_commit.store(true, Ordering::SeqCst);
        store.record(record(name)).await.unwrap();
        eventually(async || !cut_next_commit.load(Ordering::SeqCst)).await;
    }
    eventually(async || store.flush().await.is_ok()).await;
    assert_eq!(intact_rows(&store).await, 2);
    assert_eq!(store.usage(None).await.unwrap().iter().map(|tool| tool.calls).collect::<Vec<_>>(), [1, 1]);
}

/// Relays a socket. While the flag is set, the next write's `COMMIT` reaches the server after its client is cut off.
fn relay(front: &Path, back: &Path) -> Arc<AtomicBool> {
    let (listener, back) = (UnixListener::bind(front.join(SOCKET)).unwrap(), back.join(SOCKET));
    let flag = Arc::new(AtomicBool::new(false));
    let armed = Arc::clone(&flag);
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut server = UnixStream::connect(&back).unwrap();
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || std::io::copy(&mut from, &mut to));
            let (mut buffer, mut writing) = ([0; 8192], false);
            while let Ok(length @ 1..) = client.read(&mut buffer) {
                let text = String::from_utf8_lossy(&buffer[..length]);
                writing = text.contains("pg_advisory") || writing && !text.contains("READ ONLY");
                if writing && text.contains("COMMIT\0") && armed.swap(false, Ordering::SeqCst) {
                    client.shutdown(Shutdown::Both).unwrap();
                }
                server.write_all(&buffer[..length]).unwrap();
            }
            drop(server.shutdown(Shutdown::Write));
        }
    });
    flag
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
    for name in ["server", "other"] {
        let request = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout data/{name}.key \
             -out data/{name}.crt -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        );
        cluster.run("/usr/bin/openssl", &request);
    }
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    cluster.configure(&format!("listen_addresses = '127.0.0.1'\nport = {port}\nssl = on"));
    cluster.control("restart");
    let db = Db::at(format!("postgres://hostward:{PASSWORD}@127.0.0.1:{port}/postgres?sslmode=verify-full"));
    for (trusted, expected) in [("server", "Ok(())"), ("other", "invalid peer certificate")] {
        let file = cluster.folder.join(format!("data/{trusted}.crt"));
        let said = processes::command(&db, "check").env("SSL_CERT_FILE", file).output().unwrap().stderr;
        let said = String::from_utf8_lossy(&said);
        assert!(said.contains(expected), "{said}");
    }
}
