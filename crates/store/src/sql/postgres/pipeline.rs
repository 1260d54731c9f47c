//! Many requests in one round trip.

use std::collections::{HashMap, HashSet};
use std::pin::pin;

use futures_util::future::FutureExt;
use futures_util::stream::TryStreamExt;
use tokio_postgres::{Client, Statement};

use super::values::Value;
use crate::sql::{Answer, Row};
use crate::{Error, Result};

pub(super) enum Request {
    /// Statements with no parameters, whose rows are not wanted.
    Script(String),
    Statement(String, Vec<Value>),
}

/// What has been prepared on a connection.
#[derive(Default)]
pub(super) struct Statements(HashMap<String, Statement>);

impl Statements {
    /// Sends every request before it waits for any. A new statement is run from its text and prepared beside that,
    /// so that it costs no round trip of its own.
    pub(super) async fn run(&mut self, client: &Client, requests: &[Request]) -> Vec<Result<Answer>> {
        let mut new = HashSet::new();
        let exchanges = requests.iter().map(|request| {
            let (prepared, prepares) = match request {
                Request::Script(_) => (None, false),
                Request::Statement(sql, _) => {
                    let prepared = self.0.get(sql).cloned();
                    let prepares = prepared.is_none() && new.insert(sql);
                    (prepared, prepares)
                }
            };
            (
                in_order(answer(client, request, prepared)),
                prepares.then(|| in_order(prepare(client, request))),
            )
        });
        let mut answers = Vec::with_capacity(requests.len());
        for (answer, preparing) in exchanges.collect::<Vec<_>>() {
            let (answer, mut prepared) = (answer.await, Ok(()));
            if let Some(preparing) = preparing {
                prepared = preparing.await.map(|statement| self.0.extend(statement));
            }
            // A failure to prepare ends the transaction like any other.
            answers.push(answer.and_then(|answer| prepared.map(|()| answer)));
        }
        answers
    }
}

/// The client queues a request when it is first polled, so polling it now fixes its place.
fn in_order<F: Future>(request: F) -> impl Future<Output = F::Output> {
    let mut request = Box::pin(request);
    let early = (&mut request).now_or_never();
    async move {
        match early {
            Some(output) => output,
            None => request.await,
        }
    }
}

async fn answer(client: &Client, request: &Request, prepared: Option<Statement>) -> Result<Answer> {
    let rows = match (request, prepared) {
        (Request::Script(sql), _) => {
            return Ok(client.batch_execute(sql).await.map(|()| Answer::default())?);
        }
        (Request::Statement(_, values), Some(statement)) => client.query_raw(&statement, values).await?,
        (Request::Statement(sql, values), None) => {
            client.query_typed_raw(&numbered(sql), values.iter().map(|value| (value, value.kind()))).await?
        }
    };
    let (mut rows, mut answer) = (pin!(rows), Answer::default());
    while let Some(row) = rows.try_next().await? {
        let cells = (0..row.len()).map(|column| row.try_get(column)).collect::<Result<_, _>>();
        answer.rows.push(Row::new(cells.map_err(|_| Error::Damaged("database"))?));
    }
    Ok(Answer { changed: rows.rows_affected().unwrap_or(0), ..answer })
}

async fn prepare(client: &Client, request: &Request) -> Result<Option<(String, Statement)>> {
    let Request::Statement(sql, values) = request else { return Ok(None) };
    let kinds: Vec<_> = values.iter().map(Value::kind).collect();
    Ok(Some((sql.clone(), client.prepare_typed(&numbered(sql), &kinds).await?)))
}

fn numbered(sql: &str) -> String {
    sql.replace('?', "$")
}
