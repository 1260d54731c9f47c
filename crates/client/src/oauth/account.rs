//! One caller's tokens for one server, kept fresh and in step with other processes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::challenge::Bearer;
use super::discovery::{Discovered, discover};
use super::registration::Registration;
use super::saved::Saved;
use super::tokens::Party;
use super::{Error, Grant, Login, Settings, Vault, VaultLock};
use crate::{Challenge, Consulted, Credentials, Fault, HeaderValue};

/// How long another process's login or logout can go unnoticed.
const RECHECK: Duration = Duration::from_secs(1);

/// One caller's standing with one server. Clones share it.
#[derive(Clone)]
pub struct Account(Arc<Shared>);

struct Shared {
    settings: Settings,
    vault: Arc<dyn Vault>,
    /// The record, and when the read that found it began.
    known: Mutex<Option<(Arc<Saved>, Instant)>>,
    /// Queues this process's changes, so that only one of them waits for the vault's lock.
    turn: tokio::sync::Mutex<()>,
}

/// The record, read under the lock.
pub(super) struct Held<'a> {
    account: &'a Account,
    pub(super) saved: Saved,
    lock: Box<dyn VaultLock>,
    _turn: tokio::sync::MutexGuard<'a, ()>,
}

impl Account {
    /// Does no I/O.
    pub fn new(settings: Settings, vault: Arc<dyn Vault>) -> Self {
        Self(Arc::new(Shared { settings, vault, known: Mutex::default(), turn: Default::default() }))
    }

    /// Waits for a refresh that is under way. A process that exits during one loses the login.
    pub async fn settled(&self) {
        drop(self.0.turn.lock().await);
    }

    pub(super) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(super) async fn reload(&self) -> Result<Arc<Saved>, Error> {
        let began = Instant::now();
        let record = self.0.vault.load().await.map_err(vault_failed)?;
        Ok(self.remember(Saved::read(record.as_deref(), self.settings())?, began))
    }

    /// A slow read must not replace what a later read or write has found.
    fn remember(&self, saved: Saved, at: Instant) -> Arc<Saved> {
        let mut known = self.0.known.lock();
        known.take_if(|(_, since)| *since <= at);
        known.get_or_insert_with(|| (Arc::new(saved), at)).0.clone()
    }

    pub(super) async fn hold(&self) -> Result<Held<'_>, Error> {
        let turn = self.0.turn.lock().await;
        let lock = self.0.vault.lock().await.map_err(vault_failed)?;
        Ok(Held { account: self, saved: Saved::clone(&*self.reload().await?), lock, _turn: turn })
    }

    /// The record as of a moment ago. Most servers have no login, and their calls never wait for the vault twice.
    async fn current(&self) -> Result<Arc<Saved>, Error> {
        match &mut *self.0.known.lock() {
            Some((saved, at)) if at.elapsed() < RECHECK => return Ok(saved.clone()),
            Some((saved, at)) if saved.login.is_none() => {
                *at = Instant::now();
                let account = self.clone();
                tokio::spawn(async move { account.reload().await.map(drop) });
                return Ok(saved.clone());
            }
            _ => {}
        }
        self.reload().await
    }

    /// The record, with a token that has not expired if one can be had without a person.
    async fn fresh(&self) -> Result<Arc<Saved>, Error> {
        let saved = self.current().await?;
        match &saved.login {
            Some(login) if login.is_due() && self.can_renew(Some(login)) => {
                match self.renew(saved.clone()).await {
                    Err(_) if !login.has_expired() => Ok(saved),
                    renewed => renewed,
                }
            }
            _ => Ok(saved),
        }
    }

    fn can_renew(&self, login: Option<&Login>) -> bool {
        self.settings().grant == Grant::ClientCredentials
            || login.is_some_and(|login| login.refresh_token.is_some())
    }

    /// Replaces the token in `stale`, unless someone else has by the time that the lock is ours.
    ///
    /// It runs in a task of its own: a refresh token works once, so a caller that gives up must not lose the next.
    async fn renew(&self, stale: Arc<Saved>) -> Result<Arc<Saved>, Error> {
        let account = self.clone();
        let task = tokio::spawn(async move {
            let (settings, mut held) = (account.settings(), account.hold().await?);
            let saved = &mut held.saved;
            if saved.login.as_ref().map(Login::version) != stale.login.as_ref().map(Login::version) {
                return Ok(Arc::new(held.saved));
            }
            if settings.grant == Grant::ClientCredentials {
                saved.log_in(as_itself(settings, saved).await?, settings);
            } else if let Some(login @ Login { refresh_token: Some(token), .. }) = &saved.login {
                saved.login = login.refresh(settings, token).await?;
            }
            held.save().await
        });
        task.await.map_err(|_| Fault::Closed)?
    }

    /// Whether to send the request again. A token that is refused though new is not renewed once more.
    async fn answer(&self, challenge: Challenge) -> Result<bool, Error> {
        let Bearer { wanted, insufficient_scope } = Bearer::parse(&challenge.www_authenticate);
        let steps_up = challenge.status == 403;
        if steps_up && !insufficient_scope {
            return Ok(false);
        }
        let mut saved = self.reload().await?;
        if saved.login.is_some() && header(&saved) != challenge.sent {
            return Ok(true);
        }
        let mut noted = Saved::clone(&saved);
        noted.note(&wanted);
        if noted.wanted != saved.wanted {
            let mut held = self.hold().await?;
            held.saved.note(&wanted);
            noted.wanted = held.save().await?.wanted.clone();
            saved = Arc::new(noted);
        }
        let unattended = self.settings().grant == Grant::ClientCredentials;
        if let Some(login) = saved.login.as_ref().filter(|_| steps_up) {
            // Asking again for what was already asked for would loop.
            if self.settings().scopes.is_some() || login.party.scopes.covers(&saved.wanted.scopes) {
                let what =
                    "the server wants a scope that the login was not granted or `oauth.scopes` leaves out";
                return Err(
                    Error::with(what, challenge.www_authenticate).without([login.access_token.as_str()])
                );
            }
            if !unattended {
                return Err(Fault::Login { more_scopes: true }.into());
            }
        }
        let may_renew = self.can_renew(saved.login.as_ref()) && (challenge.attempt == 0 || steps_up);
        if may_renew && self.renew(saved).await?.login.is_some() {
            return Ok(true);
        }
        if unattended { Ok(false) } else { Err(Fault::Login { more_scopes: false }.into()) }
    }
}

impl Credentials for Account {
    fn authorization(&self) -> Consulted<'_, Option<HeaderValue>> {
        Box::pin(async { Ok(header(&*self.fresh().await?)) })
    }

    fn challenged(&self, challenge: Challenge) -> Consulted<'_, bool> {
        Box::pin(async { Ok(self.answer(challenge).await?) })
    }

    fn identity(&self) -> Consulted<'_, u64> {
        Box::pin(async {
            let mut hasher = DefaultHasher::new();
            self.current().await?.login.as_ref().map(|login| (&login.id, &login.granted)).hash(&mut hasher);
            Ok(hasher.finish())
        })
    }

    fn conceal(&self, bytes: Vec<u8>) -> Vec<u8> {
        let saved = self.0.known.lock().as_ref().map(|(saved, _)| saved.clone());
        match saved.as_ref().and_then(|saved| saved.login.as_ref()) {
            Some(login) => login.conceal(bytes),
            None => bytes,
        }
    }
}

impl Held<'_> {
    pub(super) async fn save(self) -> Result<Arc<Saved>, Error> {
        let record = serde_json::to_string(&self.saved).map_err(|error| vault_failed(error.into()))?;
        self.lock.save(record).await.map_err(vault_failed)?;
        Ok(self.account.remember(self.saved, Instant::now()))
    }
}

/// The client credentials grant. Its tokens all stand for the same client, so they continue one login.
async fn as_itself(settings: &Settings, saved: &Saved) -> Result<Login, Error> {
    let client_id =
        settings.client_id.as_ref().ok_or(Error::new("client credentials need `oauth.client_id`"))?;
    let Discovered { authority, resource, scopes } = discover(settings, &saved.wanted).await?;
    saved.check_issuer(&authority.issuer)?;
    let party = Party {
        authority,
        client: Registration::named(client_id),
        resource,
        scopes,
        redirect_uri: String::new(),
    };
    let login = party.as_itself(settings).await?;
    Ok(match &saved.login {
        Some(last) => Login { id: last.id.clone(), refreshes: last.refreshes + 1, ..login },
        None => login,
    })
}

fn header(saved: &Saved) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("Bearer {}", saved.login.as_ref()?.access_token)).ok()?;
    value.set_sensitive(true);
    Some(value)
}

fn vault_failed(error: Box<dyn std::error::Error + Send + Sync>) -> Error {
    Error::caused_by("the saved login could not be read or written", &*error)
}
