//! One suite, run on SQLite and on PostgreSQL.

#![allow(clippy::disallowed_methods, reason = "tests bring their own clients and programs")]
#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

/// Runs each of these `async fn(Db)` on a fresh database of both kinds.
macro_rules! on_both {
    ($($name:ident),+ $(,)?) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $name() {
                $crate::processes::child().await;
                super::$name($crate::db::Db::sqlite()).await;
            }
        )+}
        mod postgres {$(
            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn $name() {
                $crate::processes::child().await;
                super::$name($crate::db::Db::postgres().await).await;
            }
        )+}
    };
}

mod approvals;
mod audit;
mod cluster;
mod contexts;
mod credentials;
mod db;
mod distance;
mod failures;
mod journal;
mod outages;
mod parts;
mod processes;
mod relay;
mod samples;
