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

/// Work on more bytes than this has workers of its own, so that it never holds up work that takes milliseconds.
const BRIEF: usize = 1 << 20;
/// For each of the two. Each thread may hold a large tree, so this bounds memory too.
const THREADS: usize = 2;

/// Those of [`Lane::Brief`] and [`Lane::Long`]. They are started by a request, and stopped by [`stop_idle_workers`].
static WORKERS: Mutex<[Option<Runtime>; 2]> = Mutex::new([None, None]);

thread_local! {
    /// Where the code on this thread is running.
    static LANE: Cell<Lane> = const { Cell::new(Lane::Serving) };
    /// Where the scope that is being polled has asked to be. `None` outside a scope.
    static WANTED: Cell<Option<Lane>> = const { Cell::new(None) };
}

/// Work only ever moves down this list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    Serving,
    Brief,
    Long,
}

/// Lets `future` be moved by [`heavy`]. A scope that heavy work makes is heavy from the start.
pub fn scope<F>(future: F) -> Scope<F>
where
    F: Future<Output: Send> + Send + 'static,
{
    Scope(State::Here(Some(Box::pin(future)), LANE.get()))
}

/// Moves the rest of the enclosing [`scope`] to a worker, for work that costs as much as parsing `bytes`. Outside a
/// scope it does nothing.
pub async fn heavy(bytes: usize) {
    let lane = if bytes > BRIEF { Lane::Long } else { Lane::Brief };
    poll_fn(|context| match WANTED.get() {
        Some(wanted) if LANE.get() < lane => {
            WANTED.set(Some(wanted.max(lane)));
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
        heavy(bytes).await;
    }
}

/// Runs `work` on `bytes` on a worker, for a task that must itself stay where it is.
pub fn run<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = T> + Send {
    scope(async move {
        heavy(bytes).await;
        work()
    })
}

/// Ends the workers that have no work. An allocator keeps memory for each thread until that thread ends.
pub fn stop_idle_workers() {
    for workers in WORKERS.lock().iter_mut() {
        let idle = workers.take_if(|workers| workers.metrics().num_alive_tasks() == 0);
        idle.into_iter().for_each(Runtime::shutdown_background);
    }
}

/// If there can be no workers, it stays on its own runtime.
fn spawn<F>(visitor: Visitor<F>) -> AbortOnDropHandle<Visit<F>>
where
    F: Future<Output: Send> + Send + 'static,
{
    let mut all = WORKERS.lock();
    let workers = &mut all[usize::from(visitor.lane == Lane::Long)];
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
    /// With the lane that it needs.
    Here(Option<Pin<Box<F>>>, Lane),
    Moved(AbortOnDropHandle<Visit<F>>),
}

/// How a stay in one lane ends.
enum Visit<F: Future> {
    Done(F::Output),
    Leaving(Option<Pin<Box<F>>>, Lane),
}

/// Polls `future` in `lane`, and gives it up if it asks for another.
fn visit<F: Future>(
    future: &mut Option<Pin<Box<F>>>,
    lane: Lane,
    context: &mut Context<'_>,
) -> Poll<Visit<F>> {
    let Some(here) = future else { return Poll::Pending };
    let _restore = Restore(LANE.replace(lane), WANTED.replace(Some(lane)));
    match (here.as_mut().poll(context), WANTED.get()) {
        (Poll::Pending, Some(wanted)) if wanted > lane => Poll::Ready(Visit::Leaving(future.take(), wanted)),
        (polled, _) => polled.map(Visit::Done),
    }
}

impl<F> Future for Scope<F>
where
    F: Future<Output: Send> + Send + 'static,
{
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        loop {
            let ended = match &mut self.0 {
                State::Here(future, lane) if *lane > LANE.get() => Visit::Leaving(future.take(), *lane),
                State::Here(future, _) => ready!(visit(future, LANE.get(), context)),
                State::Moved(task) => {
                    match ready!(Pin::new(task).poll(context)).map_err(|error| error.try_into_panic()) {
                        Ok(ended) => ended,
                        Err(Ok(panic)) => std::panic::resume_unwind(panic),
                        // Only dropping this scope cancels its task.
                        Err(Err(_)) => return Poll::Pending,
                    }
                }
            };
            match ended {
                Visit::Done(output) => return Poll::Ready(output),
                Visit::Leaving(future, lane) => {
                    self.0 = State::Moved(spawn(Visitor { future, lane, home: Handle::current() }));
                }
            }
        }
    }
}

/// Puts the thread's state back, also after a panic.
struct Restore(Lane, Option<Lane>);

impl Drop for Restore {
    fn drop(&mut self) {
        LANE.set(self.0);
        WANTED.set(self.1);
    }
}

/// A future on a worker, which is polled and dropped within its own runtime.
struct Visitor<F> {
    future: Option<Pin<Box<F>>>,
    lane: Lane,
    home: Handle,
}

impl<F: Future> Future for Visitor<F> {
    type Output = Visit<F>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Visit<F>> {
        let Self { future, lane, home } = self.get_mut();
        let _entered = home.enter();
        visit(future, *lane, context)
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
        let blocked = tokio::spawn(run(0, move || start.send(()).is_ok() && released.recv().is_ok()));
        started.await.unwrap();
        stop_idle_workers();
        release.send(()).unwrap();
        assert!(blocked.await.unwrap());
        stop_idle_workers();
        assert_ne!(run(0, here).await, here());
    }

    #[tokio::test]
    async fn a_task_that_moved_work_spawns_runs_at_home_unless_it_is_a_scope() {
        let spawning = scope(async {
            heavy(0).await;
            (tokio::spawn(async { here() }), tokio::spawn(scope(async { here() })))
        });
        let (plain, scoped) = spawning.await;
        assert_eq!(plain.await.unwrap(), here());
        assert_ne!(scoped.await.unwrap(), here());
    }

    #[tokio::test]
    async fn brief_work_goes_on_while_every_long_worker_is_busy() {
        let mut busy = Vec::new();
        for _ in 0..THREADS {
            let ((start, started), (release, released)) = (oneshot::channel(), mpsc::channel());
            let task = tokio::spawn(scope(async move {
                heavy(0).await;
                heavy(BRIEF + 1).await;
                start.send(()).is_ok() && released.recv().is_ok()
            }));
            started.await.unwrap();
            busy.push((task, release));
        }
        assert_ne!(run(BRIEF, here).await, here());
        for (task, release) in busy {
            assert!(release.send(()).is_ok() && task.await.unwrap());
        }
    }

    #[tokio::test]
    async fn an_inner_scope_moves_alone() {
        let (inner, outer) = scope(async { (run(0, here).await, here()) }).await;
        assert!(inner != here() && outer == here());
    }

    #[tokio::test]
    async fn dropping_a_scope_drops_its_moved_work() {
        let ((start, started), (held, dropped)) = (oneshot::channel(), oneshot::channel::<()>());
        let task = tokio::spawn(scope(async move {
            heavy(0).await;
            let _held = (held, start.send(()));
            std::future::pending::<()>().await;
        }));
        started.await.unwrap();
        task.abort();
        assert!(dropped.await.is_err());
    }
}
