//! PostgreSQL. Statements are pipelined, and each [`Lock`] is an advisory lock.

mod connection;
mod pipeline;
mod text;
mod url;
mod values;

use std::time::{Duration, Instant};

use secrecy::SecretString;
use tokio::sync::oneshot;

use self::connection::Connection;
use self::pipeline::{Request, Statements};
use self::text::Alphabet;
use self::values::Value;
use super::{Access, Answer, Driver, Lock, Param, Sent};
use crate::{Error, Options, Result};

/// Each statement after a lock sees every earlier commit, whatever the server's default isolation is.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
const COMMIT: &str = "COMMIT";
const ROLLBACK: &str = "ROLLBACK";
/// It spells "hostward".
const GENERAL_LOCK: u64 = 0x686f_7374_7761_7264;
/// A router can forget an idle connection without telling either end, so one that has been idle this long is tried
/// before work is sent on it.
const TRY_AFTER: Duration = Duration::from_secs(30);
/// A migration may index the whole record, and would start over each time that it was given up.
const MIGRATE_WITHIN: Duration = Duration::from_hours(1);

pub(super) struct Postgres {
    connection: Connection,
    alphabet: Alphabet,
    statements: Statements,
    waiting: Vec<(Request, oneshot::Sender<Result<Answer>>)>,
    /// The first failure in the open transaction. The server answers its `COMMIT` with a rollback, and no error.
    failure: Option<Error>,
    used: Instant,
}

impl Postgres {
    pub(super) fn open(url: &SecretString, options: &Options) -> Result<Self> {
        let connection = Connection::open(url, options.busy_timeout)?;
        // A replica that freezes inside a transaction loses its locks. Commits are durable even where the
        // server's default is not, and a stricter default is kept. `3.sql` looks for `hostward.locks`.
        connection.wait(connection.client.batch_execute(&format!(
            "SET lock_timeout = {}; SET idle_in_transaction_session_timeout = '30s'; SET hostward.locks = 'scoped';
             SELECT set_config('synchronous_commit', 'on', false)
             WHERE current_setting('synchronous_commit') = 'off'",
            options.busy_timeout.as_millis().clamp(1, i32::MAX as u128)
        )))??;
        Ok(Self {
            alphabet: Alphabet::of(&connection)?,
            connection,
            statements: Statements::default(),
            waiting: Vec::new(),
            failure: None,
            used: Instant::now(),
        })
    }

    fn queue(&mut self, request: Request) -> Sent {
        let (reply, answer) = oneshot::channel();
        self.waiting.push((request, reply));
        Sent::Waiting(answer)
    }

    fn script(&mut self, sql: &str) -> Sent {
        self.queue(Request::Script(sql.to_owned()))
    }
}

impl Driver for Postgres {
    fn begin(&mut self, access: Access) -> Result<()> {
        self.script(if access == Access::Read { BEGIN_READ } else { BEGIN_WRITE });
        Ok(())
    }

    fn lock(&mut self, locks: &[Lock]) -> Sent {
        let call = |lock: &Lock| match *lock {
            Lock::General => format!("pg_advisory_xact_lock({GENERAL_LOCK})"),
            Lock::Context(key) | Lock::Principal(key) | Lock::Write(key) | Lock::Call(key) => {
                format!("pg_advisory_xact_lock({key})")
            }
        };
        if locks.is_empty() {
            return Sent::Answered(Answer::default());
        }
        self.script(&format!("SELECT {}", locks.iter().map(call).collect::<Vec<_>>().join(",")))
    }

    fn send(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Sent> {
        let values = params.iter().map(|&param| Value::new(param, &self.alphabet)).collect();
        Ok(self.queue(Request::Statement(sql.to_owned(), values)))
    }

    fn commit(&mut self) -> Result<Sent> {
        Ok(self.script(COMMIT))
    }

    fn flush(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        let (requests, replies): (Vec<_>, Vec<_>) = self.waiting.drain(..).unzip();
        let answers = self.connection.wait(self.statements.run(&self.connection.client, &requests));
        let answers = answers.unwrap_or_else(|error| requests.iter().map(|_| Err(error.clone())).collect());
        for ((request, reply), answer) in requests.iter().zip(replies).zip(answers) {
            let answer = self.failure.take().map_or(answer, Err);
            if !matches!(request, Request::Script(sql) if [COMMIT, ROLLBACK].contains(&sql.as_str())) {
                self.failure = answer.as_ref().err().cloned();
            }
            drop(reply.send(answer));
        }
        self.used = Instant::now();
    }

    fn roll_back(&mut self) -> bool {
        self.waiting.clear();
        self.failure = None;
        self.script(ROLLBACK).wait(self).is_ok()
    }

    fn is_alive(&mut self) -> bool {
        !self.connection.is_closed()
            && (self.used.elapsed() < TRY_AFTER || self.script("").wait(self).is_ok())
    }

    fn skip_locked(&self) -> &'static str {
        "FOR UPDATE SKIP LOCKED"
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql =
            "SELECT 1::bigint FROM pg_tables WHERE schemaname = current_schema() AND tablename::text = ?1";
        Ok(!self.send(sql, &[Param::Text(name)])?.wait(self)?.rows.is_empty())
    }

    fn define(&mut self, version: usize, script: &str) -> Result<()> {
        // Text is ordered by its bytes, as in SQLite. Only comments have characters that an encoding could lack.
        self.script(&script.replace(" TEXT", " TEXT COLLATE \"C\"").replace(|c: char| !c.is_ascii(), ""));
        if version == 3 {
            self.script(include_str!("3.sql"));
        }
        let usual = std::mem::replace(&mut self.connection.patience, MIGRATE_WITHIN);
        self.flush();
        self.connection.patience = usual;
        Ok(())
    }
}
