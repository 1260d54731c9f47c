//! Moving heavy work off the thread that serves requests.
//!
//! A request runs in a [`scope`], on the thread that polls it. Once it awaits [`heavy`], the whole future moves to a
//! few worker threads and ends there. It takes what it owns along, so nothing is copied, and later steps need not
//! know that their input is large. Tasks, timers and sockets that it makes still belong to the runtime that it left.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::task::AbortOnDropHandle;

/// Bytes that can be searched, escaped or copied in about a millisecond.
pub const SCAN: usize = 256 << 10;
/// Bytes that can be built into a tree, validated, projected or judged in about a millisecond.
pub const PARSE: usize = 32 << 10;

/// Each may hold a large tree, so this bounds memory too. Two slow requests leave a thread for the rest.
const THREADS: usize = 3;

/// Started by a heavy request, and stopped by [`stop_idle_workers`].
static WORKERS: Mutex<Option<Runtime>> = Mutex::new(None);

thread_local! {
    static PLACE: Cell<Place> = const { Cell::new(Place::Unscoped) };
}

/// Where the code on this thread is running.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Unscoped,
    Scoped,
    /// In a scope that has asked to be moved.
    Leaving,
    Worker,
}

/// Lets `future` be moved by [`heavy`]. A scope that heavy work makes is heavy from the start.
pub fn scope<F>(future: F) -> Scope<F>
where
    F: Future<Output: Send> + Send + 'static,
{
    Scope(State::Here { future: Some(Box::pin(future)), is_heavy: PLACE.get() == Place::Worker })
}

/// Moves the rest of the enclosing [`scope`] to a worker. Outside a scope it does nothing.
pub async fn heavy() {
    poll_fn(|context| match PLACE.get() {
        Place::Scoped | Place::Leaving => {
            PLACE.set(Place::Leaving);
            // A combinator between here and the scope may poll only what was woken.
            context.waker().wake_by_ref();
            Poll::Pending
        }
        _ => Poll::Ready(()),
    })
    .await;
}

/// [`heavy`], if `bytes` is over `limit`, which is usually [`SCAN`] or [`PARSE`].
pub async fn above(limit: usize, bytes: usize) {
    if bytes > limit {
        heavy().await;
    }
}

/// Runs `work` on a worker, for a task that must itself stay where it is.
pub fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> impl Future<Output = T> + Send {
    scope(async {
        heavy().await;
        work()
    })
}

/// Ends the workers if they have no work. An allocator keeps memory for each thread until that thread ends.
pub fn stop_idle_workers() {
    let idle = WORKERS.lock().take_if(|workers| workers.metrics().num_alive_tasks() == 0);
    idle.into_iter().for_each(Runtime::shutdown_background);
}

/// If there can be no workers, it stays on its own runtime.
fn spawn<F>(visitor: Visitor<F>) -> AbortOnDropHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let mut workers = WORKERS.lock();
    if workers.is_none() {
        *workers =
            Builder::new_multi_thread().worker_threads(THREADS).thread_name("hostward-heavy").build().ok();
    }
    let runtime = workers.as_ref().map_or(&visitor.home, Runtime::handle).clone();
    AbortOnDropHandle::new(runtime.spawn(visitor))
}

/// The future of [`scope`]. Dropping it drops the work, which a worker does as soon as that next waits.
#[must_use]
pub struct Scope<F: Future>(State<F>);

enum State<F: Future> {
    Here { future: Option<Pin<Box<F>>>, is_heavy: bool },
    Moved(AbortOnDropHandle<F::Output>),
}

impl<F> Future for Scope<F>
where
    F: Future<Output: Send> + Send + 'static,
{
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        if let State::Here { future, is_heavy } = &mut self.0 {
            let Some(here) = future else { return Poll::Pending };
            if PLACE.get() == Place::Worker {
                return here.as_mut().poll(context);
            }
            if !*is_heavy {
                let _restore = Restore(PLACE.replace(Place::Scoped));
                let polled = here.as_mut().poll(context);
                if polled.is_ready() || PLACE.get() != Place::Leaving {
                    return polled;
                }
            }
            let visitor = Visitor { future: future.take(), home: Handle::current() };
            self.0 = State::Moved(spawn(visitor));
        }
        let State::Moved(task) = &mut self.0 else { return Poll::Pending };
        match ready!(Pin::new(task).poll(context)).map_err(|error| error.try_into_panic()) {
            Ok(output) => Poll::Ready(output),
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // Only dropping this scope cancels its task.
            Err(Err(_)) => Poll::Pending,
        }
    }
}

/// Puts the place back, also after a panic.
struct Restore(Place);

impl Drop for Restore {
    fn drop(&mut self) {
        PLACE.set(self.0);
    }
}

/// A future on a worker, which is polled and dropped within its own runtime.
struct Visitor<F> {
    future: Option<Pin<Box<F>>>,
    home: Handle,
}

impl<F: Future> Future for Visitor<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let Self { future, home } = self.get_mut();
        let _here = (home.enter(), Restore(PLACE.replace(Place::Worker)));
        future.as_mut().map_or(Poll::Pending, |future| future.as_mut().poll(context))
    }
}

impl<F> Drop for Visitor<F> {
    fn drop(&mut self) {
        let _entered = self.home.enter();
        self.future = None;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread::{self, ThreadId};

    use tokio::sync::oneshot;

    use super::*;

    fn here() -> ThreadId {
        thread::current().id()
    }

    async fn thread_after(bytes: usize) -> ThreadId {
        above(PARSE, bytes).await;
        tokio::task::yield_now().await;
        here()
    }

    #[tokio::test]
    async fn only_large_work_in_a_scope_moves() {
        assert_eq!(scope(thread_after(PARSE)).await, here());
        assert_ne!(scope(thread_after(PARSE + 1)).await, here());
        assert_eq!(thread_after(PARSE + 1).await, here());
    }

    #[tokio::test]
    async fn the_serving_thread_goes_on_while_work_blocks() {
        let ((start, started), (release, released)) = (oneshot::channel(), mpsc::channel());
        let blocked = tokio::spawn(run(move || start.send(()).is_ok() && released.recv().is_ok()));
        started.await.unwrap();
        stop_idle_workers();
        release.send(()).unwrap();
        assert!(blocked.await.unwrap());
        stop_idle_workers();
        assert_ne!(run(here).await, here());
    }

    #[tokio::test]
    async fn a_task_that_moved_work_spawns_runs_at_home_unless_it_is_a_scope() {
        let spawning = scope(async {
            heavy().await;
            (tokio::spawn(async { here() }), tokio::spawn(scope(async { here() })))
        });
        let (plain, scoped) = spawning.await;
        assert_eq!(plain.await.unwrap(), here());
        assert_ne!(scoped.await.unwrap(), here());
    }

    #[tokio::test]
    async fn an_inner_scope_moves_alone() {
        let (inner, outer) = scope(async { (run(here).await, here()) }).await;
        assert!(inner != here() && outer == here());
    }

    #[tokio::test]
    async fn dropping_a_scope_drops_its_moved_work() {
        let ((start, started), (held, dropped)) = (oneshot::channel(), oneshot::channel::<()>());
        let task = tokio::spawn(scope(async move {
            heavy().await;
            let _held = (held, start.send(()));
            std::future::pending::<()>().await;
        }));
        started.await.unwrap();
        task.abort();
        assert!(dropped.await.is_err());
    }
}
