//! When a server starts, rests and stops.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use hostward_wire::Era;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::backoff::Backoff;
use crate::error::CONNECTING;
use crate::link::{Habits, Link};
use crate::negotiate::Negotiation;
use crate::subscription::{self, Topics};
use crate::transport::Dialer;
use crate::{Delivery, Error, Fault, Handshake, Spec, credentials};

/// What all the clones of a client share.
pub(crate) struct Supervisor {
    pub(crate) spec: Arc<Spec>,
    pub(crate) topics: Topics,
    pub(crate) stopping: CancellationToken,
    state: Mutex<State>,
    /// Held for the whole life of a connection, so that a process has ended before the next one starts.
    dialer: tokio::sync::Mutex<Dialer>,
    tasks: TaskTracker,
}

/// A connection whose handshake is done.
#[derive(Clone)]
pub(crate) struct Session {
    pub(crate) link: Arc<Link>,
    pub(crate) handshake: Arc<Handshake>,
}

struct State {
    phase: Phase,
    backoff: Backoff,
    /// Every link that is still in use. An HTTP call may outlive its session.
    links: Vec<Weak<Link>>,
    era_hint: Option<Era>,
    /// That of the credentials which the connection was made with.
    identity: Option<u64>,
    leases: usize,
    idle_since: Instant,
}

type Started = Option<Result<Session, Error>>;

enum Phase {
    Stopped,
    Starting(watch::Receiver<Started>),
    Running { session: Session, since: Instant },
    Resting { cause: Error, until: Instant },
}

impl Supervisor {
    pub(crate) fn new(spec: Spec) -> Arc<Self> {
        let spec = Arc::new(spec);
        Arc::new(Self {
            state: Mutex::new(State {
                phase: Phase::Stopped,
                backoff: Backoff::default(),
                links: Vec::new(),
                era_hint: spec.era_hint,
                identity: None,
                leases: 0,
                idle_since: Instant::now(),
            }),
            dialer: Dialer::new(spec.clone(), Arc::new(Habits::default())).into(),
            spec,
            topics: Topics::default(),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
        })
    }

    pub(crate) fn stop_on_drop(&self) -> DropGuard {
        self.stopping.clone().drop_guard()
    }

    pub(crate) fn enter(&self) {
        self.state.lock().leases += 1;
    }

    pub(crate) fn leave(&self) {
        let mut state = self.state.lock();
        state.leases -= 1;
        state.idle_since = Instant::now();
    }

    pub(crate) fn running(&self) -> Option<Session> {
        match &self.state.lock().phase {
            Phase::Running { session, .. } if session.link.is_open() => Some(session.clone()),
            _ => None,
        }
    }

    /// Retires a connection that was made under another login, or other scopes, than the present ones.
    pub(crate) async fn follow_credentials(&self, method: &'static str) -> Result<(), Error> {
        let Some(source) = &self.spec.credentials else { return Ok(()) };
        let unsent = |error| Error::unsent(&self.spec, method, credentials::failure(error));
        let identity = source.identity().await.map_err(unsent)?;
        let mut state = self.state.lock();
        if state.identity.replace(identity) != Some(identity) {
            match &state.phase {
                Phase::Running { session, .. } => session.link.retire(),
                Phase::Resting { .. } => state.phase = Phase::Stopped,
                Phase::Stopped | Phase::Starting(_) => {}
            }
        }
        Ok(())
    }

    /// The running session, or a new one. An error names `method`, if given, as what was not sent.
    pub(crate) async fn session(self: &Arc<Self>, method: Option<&'static str>) -> Result<Session, Error> {
        if let Some(session) = self.running() {
            return Ok(session);
        }
        let closed = || Error::unsent(&self.spec, method.unwrap_or(CONNECTING), Fault::Closed);
        let mut started = {
            let mut state = self.state.lock();
            if self.stopping.is_cancelled() {
                return Err(closed());
            }
            state.account_for_end();
            let now = Instant::now();
            match &state.phase {
                Phase::Running { session, .. } => return Ok(session.clone()),
                Phase::Starting(started) => started.clone(),
                Phase::Resting { cause, until } if *until > now => {
                    return Err(cause.preventing(method, Some(*until - now)));
                }
                Phase::Stopped | Phase::Resting { .. } => {
                    let (announce, started) = watch::channel(None);
                    state.phase = Phase::Starting(started.clone());
                    self.tasks.spawn(self.clone().run(state.era_hint, announce));
                    started
                }
            }
        };
        let outcome = started.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.ok_or_else(closed)?.map_err(|error| error.preventing(method, None))
    }

    pub(crate) async fn shutdown(&self) {
        {
            // Under the lock, so that no start is spawned after the wait below has begun.
            let _state = self.state.lock();
            self.stopping.cancel();
        }
        self.tasks.close();
        self.tasks.wait().await;
        let links = std::mem::take(&mut self.state.lock().links);
        links.iter().filter_map(Weak::upgrade).for_each(|link| link.close(Fault::Closed.into()));
    }

    /// The life of one connection.
    async fn run(self: Arc<Self>, era_hint: Option<Era>, announce: watch::Sender<Started>) {
        let mut dialer = self.dialer.lock().await;
        let life = async {
            let outcome = Negotiation::run(&mut dialer, &self.spec, era_hint).await;
            if let Ok(session) = &outcome {
                // The handshake may itself have obtained the first token.
                let _ = self.follow_credentials(CONNECTING).await;
                subscription::follow_lists(session).await;
            }
            self.state.lock().record_start(&outcome);
            announce.send_replace(Some(outcome.clone()));
            if let Ok(Session { link, .. }) = outcome {
                tokio::select! {
                    () = link.ended() => {}
                    () = link.close_if_hung() => {}
                    () = self.retire_when_idle(&link) => {}
                }
            }
        };
        self.stopping.run_until_cancelled(life).await;
        drop(announce);
        dialer.hang_up().await;
    }

    async fn retire_when_idle(&self, link: &Link) {
        let Some(idle_timeout) = self.spec.idle_timeout else { return std::future::pending().await };
        loop {
            let wait = {
                // A caller takes its lease under this lock before it looks for a session.
                let state = self.state.lock();
                let idle = if state.leases == 0 { state.idle_since.elapsed() } else { Duration::ZERO };
                if state.leases == 0 && idle >= idle_timeout {
                    return link.close(Fault::Stale.into());
                }
                idle_timeout - idle
            };
            tokio::time::sleep(wait.max(Duration::from_millis(10))).await;
        }
    }
}

impl State {
    fn record_start(&mut self, outcome: &Result<Session, Error>) {
        let now = Instant::now();
        self.phase = match outcome {
            Ok(session) => {
                self.links.retain(|link| link.strong_count() > 0);
                self.links.push(Arc::downgrade(&session.link));
                self.era_hint = Some(session.handshake.revision.era());
                Phase::Running { session: session.clone(), since: now }
            }
            // The server is well, and the login or the room for it may come at any moment.
            Err(error)
                if matches!(
                    error.fault(),
                    Fault::Login { .. } | Fault::Limit { name: "max_running_servers", .. }
                ) =>
            {
                Phase::Stopped
            }
            Err(error) => Phase::Resting { cause: error.clone(), until: now + self.backoff.after_failure() },
        };
    }

    /// Moves on from a connection that has ended. Only a failure earns a pause.
    fn account_for_end(&mut self) {
        let Phase::Running { session: Session { link, .. }, since } = &self.phase else { return };
        let Some((failure, at)) = link.ending() else { return };
        self.phase = match failure.fault {
            Fault::Stale => Phase::Stopped,
            _ => Phase::Resting {
                until: at + self.backoff.after_end(at.saturating_duration_since(*since)),
                cause: link.error(CONNECTING, failure, Delivery::No),
            },
        };
    }
}
