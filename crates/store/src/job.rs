//! A caller's work, on its way through a database thread.

use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::sync::oneshot;

use crate::sql::{Access, Later, Lock, Tx};
use crate::{Error, Result};

pub(crate) struct Needs {
    pub(crate) access: Access,
    /// In their order.
    pub(crate) locks: Vec<Lock>,
    /// It looks at no answer before its commit, and can be run again after a rollback. Such jobs share a round trip.
    pub(crate) is_one_trip: bool,
}

/// Work whose answer is held back until its transaction has committed.
pub(crate) trait Job: Send {
    fn needs(&self) -> &Needs;
    /// Sends the statements, and says whether their changes should be kept.
    fn run(&mut self, tx: &mut Tx<'_>) -> Result<()>;
    /// Reads what they came to.
    fn collect(&mut self, tx: &mut Tx<'_>);
    fn answer(self: Box<Self>, committed: Result<()>);
}

pub(crate) fn new<T: Send + 'static>(
    needs: Needs,
    work: impl FnMut(&mut Tx<'_>) -> Result<Later<T>> + Send + 'static,
) -> (Box<dyn Job>, Answer<T>) {
    let (reply, receiver) = oneshot::channel();
    (
        Box::new(Call { needs, work: Box::new(work), later: None, result: Err(Error::Closed), reply }),
        Answer(receiver),
    )
}

/// What a job comes to. Dropping this does not stop the job.
pub(crate) struct Answer<T>(oneshot::Receiver<Result<T>>);

impl<T> Future for Answer<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        Pin::new(&mut self.0).poll(context).map(|answer| answer.unwrap_or(Err(Error::Closed)))
    }
}

type Work<T> = dyn FnMut(&mut Tx<'_>) -> Result<Later<T>> + Send;

struct Call<T> {
    needs: Needs,
    work: Box<Work<T>>,
    later: Option<Later<T>>,
    result: Result<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl<T: Send + 'static> Job for Call<T> {
    fn needs(&self) -> &Needs {
        &self.needs
    }

    fn run(&mut self, tx: &mut Tx<'_>) -> Result<()> {
        self.later = Some((self.work)(tx).inspect_err(|error| self.result = Err(error.clone()))?);
        Ok(())
    }

    fn collect(&mut self, tx: &mut Tx<'_>) {
        if let Some(later) = self.later.take() {
            self.result = later.get(tx);
        }
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        if let Err(Err(error)) = self.reply.send(committed.and(self.result)) {
            tracing::warn!(%error, "a change to the store failed with nobody waiting for it");
        }
    }
}
