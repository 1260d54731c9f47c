//! One request's HTTP exchange, run by whoever waits for the answer.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

/// How long a stream may stay open after its answer. One that ends by then leaves its connection for reuse.
const LINGER: Duration = Duration::from_secs(1);

type Work = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Nothing is sent until it is first polled, and dropping it closes the stream.
pub(crate) struct Errand {
    /// Never locked: the mutex only lets an exchange be shared between threads.
    work: Mutex<Work>,
    detached: bool,
}

impl Errand {
    pub(super) fn new(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self { work: Mutex::new(Box::pin(work)), detached: false }
    }

    /// Hands it to a task, since nobody polls a call that waits for a person, and the server may still ping.
    pub(crate) fn detach(self) -> Self {
        if self.detached {
            return self;
        }
        let task = AbortOnDropHandle::new(tokio::spawn(self));
        Self { detached: true, ..Self::new(async move { drop(task.await) }) }
    }

    /// Reads on to the end of a stream whose answer has come.
    pub(crate) fn linger(self) {
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(async move { timeout(LINGER, self).await });
        }
    }
}

impl Future for Errand {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        self.work.get_mut().as_mut().poll(context)
    }
}
