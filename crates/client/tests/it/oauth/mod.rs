//! OAuth against a loopback authorization server. The conformance suite covers the variants of discovery.

mod login;
mod provider;
mod renewal;
mod tls;

use std::sync::Arc;
use std::time::{Duration, Instant};

use hostward_client::oauth::{Account, MemoryVault, Settings};
use hostward_client::{Client, Error, Event, Fault, Request, Spec, Transport};
use hostward_wire::{json, method};
use provider::{Provider, consent};
use serde_json::json;

const REDIRECT: &str = "http://127.0.0.1:1/callback";

/// One process's view of an account.
struct User {
    account: Account,
    client: Client,
    vault: Arc<MemoryVault>,
}

impl User {
    fn new(provider: &Provider) -> Self {
        Self::with(provider, Arc::default(), |_| {})
    }

    fn with(provider: &Provider, vault: Arc<MemoryVault>, adjust: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = Settings::new(provider.url().parse().unwrap());
        adjust(&mut settings);
        let mut spec = Spec::new("forge", Transport::http(settings.url.as_str()));
        spec.extra_ca = settings.extra_ca.clone();
        let account = Account::new(settings, vault.clone());
        spec.credentials = Some(Arc::new(account.clone()));
        Self { account, client: Client::new(spec), vault }
    }

    /// Meets the server's challenge, and then gives the error that a login starts with.
    async fn cannot_begin(&self) -> String {
        assert!(self.needs_login().await);
        self.account.begin(REDIRECT).await.err().expect("the login began").for_operator()
    }

    async fn log_in(&self, user: &str) {
        let _ = self.client.connect().await;
        let pending = self.account.begin(REDIRECT).await.unwrap();
        let back = consent(pending.url(), user).await;
        let login = self.account.redeem(pending, back.query().unwrap()).await.unwrap();
        self.account.adopt(login).await.unwrap();
    }

    async fn call(&self, tool: &str) -> Result<String, Error> {
        let deadline = Instant::now() + Duration::from_secs(60);
        let mut request = Request::new(method::TOOLS_CALL, json::raw(&json!({ "name": tool })), deadline);
        request.name = Some(tool.into());
        let Event::Complete(result) = self.client.request(request).await?.next().await? else { panic!() };
        Ok(json::parse(result.get()).unwrap()["content"][0]["text"].as_str().unwrap().to_owned())
    }

    async fn needs_login(&self) -> bool {
        self.call("whoami")
            .await
            .is_err_and(|error| matches!(error.fault(), Fault::Login { more_scopes: false }))
    }
}
