//! Several real processes on one database. Each is this test program, running [`child`].

use std::env;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use hostward_store::*;

use crate::db::{Db, MINUTE, options};
use crate::samples::*;

const WRITES: usize = 30;

on_both!(racing_processes_migrate_once_and_send_each_write_once, a_killed_holder_blocks_nothing_for_long);

/// Runs the current test again in another process, where it must call [`child`] first.
pub(crate) fn command(db: &Db, role: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
    command.env("STORE_TEST_ROLE", role).env("STORE_TEST_FOLDER", db.folder.path());
    command.envs(db.url.iter().map(|url| ("STORE_TEST_URL", url)));
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    command
}

/// In a process that [`command`] started, plays its role and exits.
pub(crate) async fn child() {
    let (Ok(role), Ok(folder)) = (env::var("STORE_TEST_ROLE"), env::var("STORE_TEST_FOLDER")) else { return };
    let store = Store::open(options(folder.as_ref(), env::var("STORE_TEST_URL").ok())).unwrap();
    match &*role {
        "check" => eprintln!("{:?}", store.check().await),
        "race" => race(&store).await,
        _ => {
            let _lease = store.lease_credentials(&credential()).await.unwrap();
            let running = started(&store, write(&store, "7")).await;
            eprintln!("{}", running.id());
            std::io::stdin().lines().count();
        }
    }
    std::process::exit(0);
}

/// Each write is left with its outcome unknown, so no process may send it again.
async fn race(store: &Store) {
    for number in 0..WRITES {
        if let Begin::Started(_) = store.begin(write(store, &number.to_string())).await.unwrap() {
            eprintln!("{number}");
        }
        record_many(store, 1).await;
    }
}

fn lines(child: &mut Child) -> impl Iterator<Item = String> + use<> {
    BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap)
}

async fn racing_processes_migrate_once_and_send_each_write_once(db: Db) {
    let mut sent = Vec::new();
    for mut racer in [(); 3].map(|()| command(&db, "race").spawn().unwrap()) {
        let said: Vec<_> = lines(&mut racer).collect();
        assert!(racer.wait().unwrap().success(), "{said:?}");
        sent.extend(said.iter().map(|line| line.parse::<usize>().unwrap()));
    }
    sent.sort_unstable();
    assert_eq!(sent, Vec::from_iter(0..WRITES));
    let store = db.open();
    assert_eq!(store.operations(999).await.unwrap().len(), WRITES);
    assert_eq!(intact_rows(&store).await, 3 * WRITES as u64);
}

async fn a_killed_holder_blocks_nothing_for_long(db: Db) {
    let (store, later) = (db.open(), db.open_after(MINUTE));
    store.put_credentials(&credential(), &"stale".into()).await.unwrap();
    let mut holder = command(&db, "hold").spawn().unwrap();
    let id = lines(&mut holder).next().unwrap();
    holder.kill().unwrap();
    holder.wait().unwrap();

    assert!(matches!(store.begin(write(&store, "7")).await, Ok(Begin::Running(_))));
    assert_eq!(later.join(&id).await.unwrap().operation.state, OperationState::Unknown);
    assert!(later.lease_credentials(&credential()).await.unwrap().put(&"fresh".into()).await.unwrap());
}
